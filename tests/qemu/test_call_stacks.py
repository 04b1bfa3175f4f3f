"""Call stacks of programs that run on real kernels."""

import re

import pytest

from support import tools, unwinding
from support.board import BOARDS, sqlite_root
from support.unwinding import ISAS, SCENES, assert_known_paths, build_paths, folded, record

ON_BOARDS = [name for name, isa in ISAS.items() if isa.board]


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
    capture = record(board(ISAS[isa].board), tmp_path, program, 1200)
    accuracy = unwinding.compare_stacks(ISAS[isa].arch, capture, program, tmp_path)
    assert accuracy.samples > 50
    assert accuracy.whole >= 0.99 and accuracy.equal >= 0.95 and accuracy.invented < 0.005, accuracy
    assert accuracy.lean_alike >= 0.999, accuracy


@pytest.mark.parametrize("name, arch, flags, libc", [
    ("armv7", "armv7", "-O0", "musl"),
    ("armv7", "armv7", "-O1 -marm -mapcs-frame -fno-omit-frame-pointer", "musl"),
    ("aarch64", "armv7", "-O2", "musl"),
    ("aarch64", "aarch64", "-Os -static -fstack-protector-all", "glibc"),
    ("mips", "mips", "-O0", "musl"),
    ("riscv64", "riscv64", "-Os -msave-restore", "musl"),
    ("riscv64", "riscv64", "-O2 -static", "glibc"),
])
def test_other_ways_to_build(phost, board, tmp_path, name, arch, flags, libc):
    program = build_paths(arch, flags, libc)
    capture = record(board(name), tmp_path, program, *SCENES, options=["-g"])
    assert_known_paths(folded(phost, capture, board(name).root))
    assert_known_paths(folded(phost, capture, without_tables(arch, program, tmp_path)))


@pytest.mark.parametrize("name, flags", [*((name, "-O0") for name in BOARDS),
                                         ("mips", "-O2 -fno-omit-frame-pointer")])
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
        assert "paths: alloca() hides the frame's size" in report.stdout + report.stderr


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


def test_mips16_needs_tables_and_says_so(phost, board, tmp_path):
    program = build_paths("mips", "-O2 -mips16 -minterlink-mips16")
    capture = record(board("mips"), tmp_path, program, "recursion", options=["-g"])
    stacks = folded(phost, capture, board("mips").root)
    assert sum(count for stack, count in stacks.items()
               if re.search(r";main;recursion(;descend){21};at_bottom$", stack)) > 5
    report = phost("report", "--stdio", "-i", capture,
                   "--symfs", without_tables("mips", program, tmp_path))
    assert re.search(r"paths: MIPS16e and microMIPS code needs tables",
                     report.stdout + report.stderr)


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
    assert "libc.so.6: there is no file" in report.stdout + report.stderr
