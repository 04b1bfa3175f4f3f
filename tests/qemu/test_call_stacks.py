"""Call stacks of programs that run on real kernels. The boards' clocks count instructions, so a
busy desk changes neither how many samples there are nor where they fall."""

import contextlib
import functools
import re

import pytest

from support import tools, unwinding
from support.board import BOARDS, sqlite_root
from support.unwinding import (FIBER_PATH, ISAS, MIPS16, SCENES, advice, assert_known_paths,
                               build_fibers, build_paths, build_stops, folded, record, stacks_of)

ON_BOARDS = [name for name, isa in ISAS.items() if isa.board]


@pytest.fixture
def board(board):
    return functools.partial(board, icount=3)


def without_tables(arch, program, folder):
    """A root in which /job has the program with its symbols only."""
    unwinding.strip(arch, program, folder / "named/job" / program.name, keep_symbols=True)
    return folder / "named"


@pytest.mark.parametrize("isa", ON_BOARDS)
def test_known_paths_with_and_without_tables(phost, board, tmp_path, isa):
    arch, flags, name = ISAS[isa]
    program = build_paths(arch, f"-O2 {flags}")
    capture = record(board(name), tmp_path, program, *SCENES, options=["-g"])
    assert_known_paths(folded(phost, capture, board(name).root))
    assert_known_paths(folded(phost, capture, without_tables(arch, program, tmp_path)))


@pytest.mark.parametrize("isa", ON_BOARDS)
def test_stripped_real_code_unwinds_as_by_its_cfi(board, tmp_path, isa):
    program = unwinding.build_zlib(isa, "-O2")
    capture = record(board(ISAS[isa].board), tmp_path, program, 1500)
    accuracy = unwinding.compare_stacks(ISAS[isa].arch, capture, program, tmp_path)
    # Of so many samples, the rates in docs/performance.md stay over four deviations from these.
    assert accuracy.samples > 1000
    assert accuracy.whole >= 0.99 and accuracy.equal >= 0.95 and accuracy.invented < 0.005, accuracy
    assert accuracy.lean_alike >= 0.999, accuracy
    for root in "full", "stripped":
        unwinding.assert_rules_change_no_stack(capture, tmp_path / root, 0.7)


@pytest.mark.parametrize("name, source, flags", [
    *((name, "paths", "-O2") for name in BOARDS),
    ("armv7", "paths", "-O1 -marm -mapcs-frame -fno-omit-frame-pointer"),
    ("armv7", "fpu_trap", "-O2 -marm"),
    ("armv7", "fpu_trap", "-O2 -mthumb"),
])
def test_frame_rules_change_no_stack_in_odd_frames(board, tmp_path, name, source, flags):
    program = tools.compile_program(name, f"unwind/{source}.c", f"{flags} -g1")
    capture = record(board(name), tmp_path, program, *SCENES)
    unwinding.assert_rules_change_no_stack(capture, board(name).root, 0.3 * (source == "paths"))
    unwinding.assert_rules_change_no_stack(capture, without_tables(name, program, tmp_path), 0)


@pytest.mark.parametrize("name, arch, flags, libc", [
    ("armv7", "armv7", "-O0", "musl"),
    ("armv7", "armv7", "-O1 -marm -mapcs-frame -fno-omit-frame-pointer", "musl"),
    ("aarch64", "armv7", "-O2", "musl"),
    ("aarch64", "aarch64", "-Os -static -fstack-protector-all", "glibc"),
    ("mips", "mips", "-O0", "musl"),
    ("mips", "mips", f"-O0 {MIPS16}", "musl"),
    ("mips", "mips", f"-Os {MIPS16} -fpic -mshared -fno-plt", "musl"),
    ("riscv64", "riscv64", "-Os -msave-restore", "musl"),
    ("riscv64", "riscv64", "-O2 -static", "glibc"),
])
def test_other_ways_to_build(phost, board, tmp_path, name, arch, flags, libc):
    program = build_paths(arch, flags, libc)
    capture = record(board(name), tmp_path, program, *SCENES, options=["-g"])
    assert_known_paths(folded(phost, capture, board(name).root))
    assert_known_paths(folded(phost, capture, without_tables(arch, program, tmp_path)))


@pytest.mark.parametrize("name, flags", [*((name, "-O0") for name in BOARDS),
                                         ("mips", "-O2 -fno-omit-frame-pointer"),
                                         ("mips", f"-O0 {MIPS16}")])
def test_out_of_system_calls_into_code_with_frame_pointers(phost, board, tmp_path, name, flags):
    program = build_paths(name, flags)
    capture = record(board(name), tmp_path, program, *["system_calls"] * 8, options=["-g"])
    for root in (board(name).root, without_tables(name, program, tmp_path)):
        found = [stack for stack in folded(phost, capture, root) if ";getppid;" in stack]
        callers = {re.sub(r"^[^[]*;main;", "main;", stack.split(";getppid;")[0]) for stack in found}
        whole = {"main;system_calls;asks_kernel", "main;system_calls;asks_above_alloca"}
        if name != "mips":
            assert callers == whole
            continue
        # Only its frame pointer leads past alloca(), and a MIPS system call doesn't save that.
        cut = "[incomplete];asks_above_alloca"
        assert {"main;system_calls;asks_kernel", cut} <= callers <= whole | {cut}
        report = phost("report", "--stdio", "-i", capture, "--symfs", root)
        # asks_kernel() is the same function with a frame of a fixed size.
        assert re.search("paths: alloca.. hides the frame's size.*give the array a fixed size",
                         report.stdout + report.stderr)


@pytest.mark.parametrize("flags", ["-O2", "-O2 -marm -funwind-tables", "-O2 -funwind-tables"])
def test_through_debians_stripped_c_library(phost, board, tmp_path, flags):
    program = build_paths("armv7", flags, "glibc")
    capture = record(board("armv7"), tmp_path, program, *SCENES, options=["-g"])
    unwinding.strip("armv7", program, tmp_path / "exidx/job/paths", keep_symbols=True,
                    keep_tables=True)
    assert_known_paths(folded(phost, capture, tmp_path / "exidx", sqlite_root()))


@pytest.mark.parametrize("name", BOARDS)
def test_through_the_vdso(phost, board, tmp_path, name):
    # musl doesn't use the vDSO of ARM and RISC-V.
    program = build_paths(name, "-O2 -static", "glibc" if name in ("armv7", "riscv64") else "musl")
    capture = record(board(name), tmp_path, program, "clock_reads", options=["-g"])
    root = without_tables(name, program, tmp_path)
    script = phost("script", "-i", capture, "--symfs", root).stdout
    inside = [sample for sample in script.split("\n\n") if "[vdso]" in sample]
    assert any("clock_reads" in sample for sample in inside)
    for sample in inside:
        assert re.search(r"clock_gettime.*\n.* (clock_reads|clock|__clock\w*)\+", sample), sample
        assert " main+" in sample and "[incomplete]" not in sample, sample


def test_signed_return_addresses(phost, board, tmp_path):
    signing = board("aarch64", options=["--cpu", "max,pauth-impdef=on"])
    program = build_paths("aarch64", "-O2 -mbranch-protection=standard")
    assert "paca" in signing.read("/proc/cpuinfo").decode()
    capture = record(signing, tmp_path, program, *SCENES, options=["-g"])
    assert_known_paths(folded(phost, capture, signing.root))
    assert_known_paths(folded(phost, capture, without_tables("aarch64", program, tmp_path)))


def test_thumb1_switch_helpers_and_epilogues(phost, board, tmp_path):
    program = tools.compile_program("armv5", "unwind/thumb1.c", "-Os -mthumb -g1")
    capture = record(board("armv7"), tmp_path, program, options=["-g"])
    for root in (board("armv7").root, without_tables("armv5", program, tmp_path)):
        assert_known_paths(folded(phost, capture, root), {
            "__gnu_thumb1_case_uqi": "main;work;chooses", "lingers": "main;work"})


@pytest.mark.parametrize("flags", ["-O2", "-O0"])
def test_mips_system_call_arguments_that_the_cfi_omits(phost, board, tmp_path, flags):
    program = tools.compile_program("mips", "unwind/mips_arguments.c", f"{flags} -g1")
    capture = record(board("mips"), tmp_path, program, options=["-g"])
    for root in (board("mips").root, without_tables("mips", program, tmp_path)):
        found = [stack for stack in folded(phost, capture, root) if ";asks_kernel;" in stack]
        assert found and all(";main;work;asks_kernel;" in stack for stack in found), found


def test_the_leafs_caller_is_put_back_into_an_aarch64_chain(phost, board, tmp_path):
    program = build_paths("aarch64", "-O2 -fno-omit-frame-pointer")
    capture = record(board("aarch64"), tmp_path, program, "recursion", options=["--call-graph",
                                                                                "fp"])
    for root in (board("aarch64").root, without_tables("aarch64", program, tmp_path)):
        found = [stack for stack in folded(phost, capture, root) if stack.endswith(";at_bottom")]
        assert found
        for stack in found:
            assert re.search(r"main;recursion(;descend){21};at_bottom$", stack), stack


def test_a_short_copy_is_marked_with_its_reason(phost, board, tmp_path):
    capture = record(board("armv7"), tmp_path, build_paths("armv7"), "shapes",
                     options=["--call-graph", "lean,2048"])
    found = [stack for stack in folded(phost, capture, board("armv7").root) if "in_shapes" in stack]
    assert found and all(stack.startswith("[incomplete];with_large_frame;") for stack in found)
    report = phost("report", "--stdio", "-i", capture, "--symfs", board("armv7").root)
    assert "paths: the stack is deeper than its copy" in report.stdout + report.stderr


@pytest.mark.parametrize("name", BOARDS)
def test_an_untouched_page_cuts_only_the_first_copies_and_is_named(phost, board, tmp_path, name):
    capture = record(board(name), tmp_path, build_paths(name), *["untouched"] * 12, options=["-g"])
    options = ["-i", capture, "--symfs", board(name).root]
    report = phost("report", "--stdio", *options).stdout
    assert "a stack page that isn't in memory" in report and "deeper than its copy" not in report
    samples = [each for each in phost("script", *options).stdout.split("\n\n")
               if " in_untouched+" in each]
    assert "[incomplete]" in samples[0]
    assert all(" main+" in each for each in samples[len(samples) // 2:])


def test_a_library_that_is_missing_costs_no_invented_caller(phost, board, tmp_path):
    program = build_paths("armv7", "-O2", "glibc")
    capture = record(board("armv7"), tmp_path, program, "sorting", options=["-g"])
    root = without_tables("armv7", program, tmp_path)
    found = [stack for stack in folded(phost, capture, root) if stack.endswith(";in_comparison")]
    assert found and all(re.fullmatch(r"\[incomplete\];[^;]+;compare;in_comparison", stack)
                         for stack in found), found
    report = phost("report", "--stdio", "-i", capture, "--symfs", root)
    assert re.search("libc.so.6: there is no file.*point --symfs", report.stdout + report.stderr)
    assert_known_paths(folded(phost, capture, root, sqlite_root()),
                       {"in_comparison": unwinding.PATHS["in_comparison"]})


@pytest.mark.parametrize("name", ["armv7", "aarch64", "riscv64"])
def test_a_fibers_root_is_a_root(phost, board, tmp_path, name):
    program = build_fibers(name, "-static")
    capture = record(board(name), tmp_path, program, options=["-g"])
    for root in (board(name).root, without_tables(name, program, tmp_path)):
        for stack in stacks_of(phost, capture, "in_fiber", root):
            assert re.fullmatch(FIBER_PATH, stack)
    # RISC-V's stub is told by where its function starts, which only its table shows.
    unwinding.strip(name, program, tmp_path / "bare/job/fibers", keep_tables=name == "riscv64")
    bare = folded(phost, capture, tmp_path / "bare")
    busiest = max(bare, key=bare.get)
    assert busiest.count(";") == 2 and "[incomplete]" not in busiest, bare


@pytest.mark.parametrize("name", BOARDS)
def test_a_handler_on_a_stack_of_its_own(phost, board, tmp_path, name):
    capture = record(board(name), tmp_path, build_stops(name), "signalled", 1, options=["-g"])
    for stack in stacks_of(phost, capture, "leaf", board(name).root):
        assert re.fullmatch(r"\[incomplete\];kill;[^;]+;handler;leaf", stack)
    assert "without SA_ONSTACK" in advice(phost, capture, board(name).root)


@pytest.mark.parametrize("name, attach", [("armv7", False), ("armv7", True), ("aarch64", False)])
def test_arms_kuser_helpers_have_names_and_callers(phost, board, tmp_path, name, attach):
    arm, program = board(name), tools.compile_program("armv5", "unwind/kuser.c", "-O2 -g1")
    if attach:
        job = arm.start(arm.put(program), "forever")
        job.wait_for("begun")
        arm.run("ptarget", "record", "-e", "cpu-clock", "-g", "-p", job.pid, "--duration", 0.3,
                "-o", "unwind.cap")
        job.close()
        capture = arm.get("unwind.cap", tmp_path / "unwind.cap")
    else:
        capture = record(arm, tmp_path, program, options=["-g"])
    for root in (arm.root, without_tables("armv5", program, tmp_path)):
        stacks = folded(phost, capture, root)
        assert_known_paths(stacks, dict.fromkeys(
            ["__kuser_cmpxchg", "__kuser_cmpxchg64", "__kuser_memory_barrier", "__kuser_get_tls"],
            "main;work;uses_helpers"))
        assert not re.search(r"\[(vectors|unknown)\]:", advice(phost, capture, root))


@pytest.mark.parametrize("arch", ["armv7", "aarch64"])
def test_a_64_bit_kernel_that_calls_itself_armv8l(phost, board, tmp_path, arch):
    wide = board("aarch64")
    agent = wide.put(tools.agent("armv7"), "ptarget32")
    wide.run("linux32", agent, "record", "-e", "cpu-clock", "-g", "-o", "unwind.cap", "--",
             wide.put(build_paths(arch)), "sorting", "recursion", "thread", "shapes")
    capture = wide.get("unwind.cap", tmp_path / "unwind.cap")
    assert "armv8l" in phost("report", "--header-only", "-i", capture).stdout
    assert_known_paths(folded(phost, capture, wide.root), {
        leaf: path for leaf, path in unwinding.PATHS.items() if "handler" not in leaf})


@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
def test_a_sample_in_arms_trap_for_the_fpu(phost, board, tmp_path, mode):
    program = tools.compile_program("armv7", "unwind/fpu_trap.c", f"-O2 -g1 {mode}")
    capture = record(board("armv7"), tmp_path, program, options=["-g"])
    for root in (board("armv7").root, without_tables("armv7", program, tmp_path)):
        trapped = [stack for stack in folded(phost, capture, root)
                   if re.search("saves_floats;(__und_usr|call_fpe|.*vfp)", stack)]
        assert trapped and all(re.match(r"[^[]*;main;takes_turns;saves_floats;", stack)
                               for stack in trapped), trapped


@contextlib.contextmanager
def hidden_addresses(guest):
    guest.sh("echo 2 >/proc/sys/kernel/kptr_restrict")
    try:
        yield
    finally:
        guest.sh("echo 0 >/proc/sys/kernel/kptr_restrict")


@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
def test_arms_trap_for_the_fpu_in_a_kernel_without_symbols(phost, board, tmp_path, mode):
    program = tools.compile_program("armv7", "unwind/fpu_trap.c", f"-O2 -g1 {mode}")
    with hidden_addresses(board("armv7")):
        capture = record(board("armv7"), tmp_path, program, options=["-g"])
    for root in (board("armv7").root, without_tables("armv7", program, tmp_path)):
        trapped = [stack for stack in folded(phost, capture, root) if "saves_floats;[" in stack]
        assert trapped and all(re.match(r"[^[]*;main;takes_turns;saves_floats;", stack)
                               for stack in trapped), trapped


def test_a_kernel_that_hides_its_addresses(phost, board, tmp_path):
    arm, program = board("armv7"), build_paths("armv7")
    with hidden_addresses(arm):
        said = arm.run("ptarget", "record", "-e", "cpu-clock", "-o", "hidden.cap", "--",
                       arm.put(program), "system_calls").stderr
    assert "kernel.kptr_restrict below 2" in said
    report = ["report", "--stdio", "--symfs", arm.root, "-i"]
    hidden = arm.get("hidden.cap", tmp_path / "hidden.cap")
    assert "give --kallsyms" in phost(*report, hidden).stdout
    kallsyms = arm.get("/proc/kallsyms", tmp_path / "kallsyms")
    assert "[k] vector_swi" in phost(*report, hidden, "--kallsyms", kallsyms).stdout
    assert "[k] vector_swi" in phost(*report, record(arm, tmp_path, program, "system_calls",
                                                     options=[])).stdout


@pytest.fixture
def set_chain_limit(board):
    """set_chain_limit(board, frames), until the test ends."""
    changed = set()

    def change(guest, frames):
        changed.add(guest)
        guest.sh(f"echo {frames} >/proc/sys/kernel/perf_event_max_stack")

    yield change
    for each in list(changed):
        change(each, 127)


@pytest.mark.parametrize("name, flags", [("aarch64", ""), ("armv7", "-marm -mapcs-frame")])
def test_a_chain_that_the_kernel_cut_at_its_limit(phost, board, set_chain_limit, tmp_path, name,
                                                  flags):
    """On ARM these are the flags that we advise for a kernel without stack copies."""
    program = build_stops(name, f"{flags} -fno-omit-frame-pointer")

    def chains(levels):
        capture = record(board(name), tmp_path, program, "descend", levels,
                         options=["--call-graph", "fp"])
        return (stacks_of(phost, capture, "leaf", board(name).root),
                advice(phost, capture, board(name).root))

    for limit in 127, 12:
        set_chain_limit(board(name), limit)
        stacks, said = chains(300)
        assert stacks == {"[incomplete];" + "descend;" * (limit - 1) + "leaf"}
    assert not [stack for stack in chains(3)[0] if "[incomplete]" in stack]
    set_chain_limit(board(name), re.search(r"sysctl kernel.perf_event_max_stack=(\d+)", said)[1])
    for stack in chains(300)[0]:
        assert re.fullmatch(r"(?!\[incomplete).*main;(descend;){300}leaf", stack)


def test_no_user_frame_seems_to_call_a_kernel_chain_that_was_cut(phost, board, set_chain_limit,
                                                                 tmp_path):
    wide = board("aarch64")
    set_chain_limit(wide, 3)
    capture = record(wide, tmp_path, build_paths("aarch64"), "system_calls", options=["-g"])
    inside = [stack for stack in folded(phost, capture, wide.root)
              if "el0_svc_common" in stack or "invoke_syscall" in stack]
    assert inside and all(re.fullmatch(r"\[incomplete\](;[^;]+){3}", stack) for stack in inside)
