"""Each reason for a stack that stops early or a sample without a name, and its advice followed."""

import re

import pytest

from support import perfdata, tools
from support.naming import PID, Recording, build, install, recording_of, symbols
from support.unwinding import (FIBER_PATH, advice, build_fibers, build_stops, folded, record_here,
                               stacks_of, strip)

WHOLE = r"([^;[]+;){1,4}main;"


@pytest.fixture
def run(phost, tmp_path):
    """run(scene, number, ...): the leaf's stacks, and what the report says of them."""
    def record(*words, mode="lean", flags="", program=None):
        capture = record_here(tmp_path, program or build_stops("x86_64", flags), *words, mode=mode)
        return stacks_of(phost, capture, "leaf"), advice(phost, capture, options=["-S", "leaf"])

    return record


def assert_all(stacks, pattern):
    assert all(re.fullmatch(pattern, stack) for stack in stacks), stacks


@pytest.mark.parametrize("mode", ["lean", "dwarf"])
def test_a_stack_deeper_than_its_copy(run, mode):
    stacks, said = run("wide_frames", 50, mode=mode)
    assert_all(stacks, r"\[incomplete\](;wide_frames)+;leaf")
    larger = re.search(r"deeper than its copy; record with --call-graph (\S+)", said)[1]
    assert_all(run("wide_frames", 50, mode=larger)[0], WHOLE + "(wide_frames;){50}leaf")


def test_a_stack_deeper_than_any_copy(run):
    stacks, said = run("wide_frames", 100, mode="lean,65528")
    assert_all(stacks, r"\[incomplete\](;wide_frames)+;leaf")
    assert "recurse less deeply" in said and "65528" not in said
    assert_all(run("wide_frames", 55, mode="lean,65528")[0], WHOLE + "(wide_frames;){55}leaf")


def test_an_untouched_array_and_a_frame_that_no_copy_spans(run):
    """The first sample is cut before the agent can know of the page."""
    assert "filling the array in the program" in run("far_down", 0)[1]
    stacks, said = run("far_down", 1)
    assert_all(stacks, r"\[incomplete\];far_down;with_array;leaf")
    assert "move large arrays off the stack" in said
    assert "isn't in memory" not in said and "65528" not in said


@pytest.mark.parametrize("mode", ["lean,65528", "dwarf,65528"])
def test_a_handler_on_a_stack_of_its_own(run, mode):
    for place in 1, 2, 3:
        stacks, said = run("signalled", place, mode=mode)
        assert_all(stacks, r"\[incomplete\];kill;[^;]+;handler;leaf")
        assert "without SA_ONSTACK" in said and "-g" not in said and "65528" not in said
    assert_all(run("signalled", 0, mode=mode)[0], WHOLE + "signalled;kill;[^;]+;handler;leaf")


@pytest.mark.parametrize("arch, flags", [("x86_64", ""), ("x86_64", "-static"),
                                         ("i386", "-static")])
def test_a_fibers_root_is_a_root(phost, tmp_path, arch, flags):
    program = install(build_fibers(arch, flags), tmp_path / "fibers")
    capture = record_here(tmp_path, program, arch=arch)
    assert_all(stacks_of(phost, capture, "in_fiber"), FIBER_PATH)
    # Without symbols or tables, nothing but the stub's code shows what it is.
    strip(arch, program, tmp_path / "bare" / program.relative_to("/"))
    bare = folded(phost, capture, tmp_path / "bare", "/")
    busiest = max(bare, key=bare.get)
    assert busiest.count(";") == 2 and "[incomplete]" not in busiest, bare


def test_a_chain_in_a_fiber_names_its_root(phost, tmp_path):
    capture = record_here(tmp_path, build_fibers("x86_64", "-static -fno-omit-frame-pointer"),
                          mode="fp")
    assert all(stack.endswith("__start_context;fiber_main;in_fiber")
               for stack in stacks_of(phost, capture, "in_fiber"))


def test_jit_code_needs_frame_pointers(run):
    stacks, said = run("jit_caller", 0)
    assert_all(stacks, r"\[incomplete\];[^;]+;leaf")
    assert "have the JIT compiler keep them" in said and "--symfs" not in said
    assert_all(run("jit_caller", 1)[0], WHOLE + "jit_caller;[^;]+;leaf")


def test_jit_code_needs_a_perf_map(phost, tmp_path):
    capture, roots = tmp_path / "cap", [tmp_path, "/"]
    said = tools.run(tools.agent("x86_64"), "record", "-e", "cpu-clock", "-o", capture, "--",
                     build_stops("x86_64"), "jit_leaf", 100000).stdout
    pid, line = said.split(" ", 1)
    assert f"have the JIT compiler write /tmp/perf-{pid}.map" in advice(phost, capture, *roots)
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{pid}.map").write_text("1000 10 made_earlier\n")
    assert "copy the map again" in advice(phost, capture, *roots)
    (tmp_path / f"tmp/perf-{pid}.map").write_text("1000 10 made_earlier\n" + line)
    assert "[JIT]" not in advice(phost, capture, *roots)
    assert "made_leaf" in folded(phost, capture, *roots)


@pytest.mark.parametrize("cfi", [0, 1])
def test_assembly_needs_cfi_directives(run, cfi):
    stacks, said = run("assembly", 0, flags=f"-DCFI={cfi}")
    assert_all(stacks, r"\[incomplete\];assembly;leaf")
    assert ".cfi directives" in said and ("with -g" in said) == (cfi == 0)
    assert_all(run("assembly", 0, flags="-DCFI=2")[0], WHOLE + "assembly;leaf")


def test_c_code_that_cannot_be_followed_needs_its_debug_information(phost, tmp_path):
    program = install(build_stops("x86_64", "-fno-asynchronous-unwind-tables"), tmp_path / "stops")
    capture = record_here(tmp_path, program, "realigned", 100)
    bare = tmp_path / "bare"
    strip("x86_64", program, bare / program.relative_to("/"), keep_symbols=True)
    assert stacks_of(phost, capture, "leaf", bare) == {"[incomplete];realigned;leaf"}
    assert re.search("with -g.*give --symfs the unstripped file", advice(phost, capture, bare))
    assert_all(stacks_of(phost, capture, "leaf"), WHOLE + "realigned;leaf")


def test_flat_chains(run):
    said = run("descend", 3, mode="fp")[1]
    assert "built without frame pointers; record with --call-graph lean or dwarf" in said
    for mode in "lean", "dwarf":
        assert_all(run("descend", 3, mode=mode)[0], WHOLE + "(descend;){3}leaf")


@pytest.mark.parametrize("arch, release, expected", [
    ("armv7", "3.10.14", "record with ptarget's -g, which uses ptrace on this kernel"),
    ("armv7", "3.2.0", "build it with -marm -mapcs-frame -fno-omit-frame-pointer"),
    ("armv7", "3.13.0", "record with --call-graph lean or dwarf instead of fp"),
    ("mips", "4.14.90", "record with ptarget's -g, which uses ptrace on this kernel"),
    ("mips", "3.3.8", "user stacks need Linux 3.4 there"),
    ("mips", "5.13.0", "record with --call-graph lean or dwarf instead of fp"),
    ("x86_64", "3.2.0-4-amd64", "build it with -fno-omit-frame-pointer")])
def test_flat_chains_get_advice_that_fits_the_kernel(names, tmp_path, arch, release, expected):
    program = install(build(arch=arch), tmp_path / "usr/bin/app")
    recording = Recording(arch, release)
    recording.hit(recording.load(program) + symbols(program)["main"].address)
    assert re.search(f"Call chains are flat: .*; {expected}\n",
                     names.run("report", recording, "--stdio", "--symfs", tmp_path).stdout)


def test_a_file_without_its_local_symbols(names, tmp_path):
    program = install(build(), tmp_path / "full/usr/bin/app")
    install(program, tmp_path / "part/usr/bin/app", "--discard-all")
    recording = recording_of(program, "hidden")
    assert "put a root with an unstripped copy first" in names.report(recording, "--symfs",
                                                                      tmp_path / "part")
    roots = ["--symfs", tmp_path / "full", "--symfs", tmp_path / "part"]
    assert names(recording, *roots) == ["hidden"]


def test_a_kernel_address_in_no_mapping(names, tmp_path):
    recording = Recording().hit(perfdata.KERNEL_START + 0x1010)
    assert "give --kallsyms" in names.report(recording)
    (tmp_path / "kallsyms").write_text(f"{perfdata.KERNEL_START + 0x1000:x} T work\n"
                                       f"{perfdata.KERNEL_START + 0x1100:x} T rest\n")
    assert names(recording, "--kallsyms", tmp_path / "kallsyms") == ["work"]


def test_an_exported_file_keeps_the_mark_and_stock_perf_reads_it(phost, run, tmp_path):
    stacks, _ = run("wide_frames", 50)
    phost("export", "-i", tmp_path / "cap", "--format", "perf", "-o", tmp_path / "perf.data")
    assert stacks_of(phost, tmp_path / "perf.data", "leaf") == stacks
    assert "a report on that one says why" in advice(phost, tmp_path / "perf.data")
    theirs = tools.run("perf", "script", "-f", "-i", tmp_path / "perf.data", "-F", "ip,sym").stdout
    found = {tuple(re.findall(r"\w+ (\S+)", sample)) for sample in theirs.split("\n\n")
             if re.match(r"\s*\w+ leaf\n", sample)}
    assert found == {tuple(stack.split(";")[:0:-1]) for stack in stacks}


def test_stock_perfs_chain_at_the_kernels_limit(phost, tmp_path):
    program = build_stops("x86_64", "-fno-omit-frame-pointer")
    for limit, levels, is_cut in ("", 500, True), (",20", 30, True), (",40", 30, False):
        tools.run("perf", "record", "-N", "-e", "cpu-clock", f"--call-graph=fp{limit}", "-o",
                  tmp_path / "perf.data", program, "descend", levels)
        stacks = stacks_of(phost, tmp_path / "perf.data", "leaf")
        assert {stack.startswith("[incomplete];descend;") for stack in stacks} == {is_cut}


def chains(names, tmp_path, lengths, release="6.1.0", known=False):
    """Which of these chains, with no limit in their event, end in [incomplete]. Their addresses
    all differ, unless they are `known`: those of a real program with frame pointers."""
    recording = Recording(release=release)
    addresses = range(0x1000, 0x100000, 16)
    if known:
        program = build_stops("x86_64", "-fno-omit-frame-pointer")
        install(program, tmp_path / "usr/bin/app")
        code = tools.run("objdump", "-d", "--disassemble=descend", program).stdout
        addresses = [recording.load(program) + int(after, 16)
                     for after in re.findall(r"call .*\n +(\w+):", code)] * 500
    for length in lengths:
        recording.sample(recording.clock, PID, list(addresses[:length]))
    text = names.run("script", recording, "-F", "ip,sym", "--symfs", tmp_path).stdout
    return ["[incomplete]" in sample for sample in text.strip().split("\n\n")]


def test_a_limit_that_is_not_recorded_is_told_from_the_chains(names, tmp_path):
    assert chains(names, tmp_path, [126, 127, 20, 127]) == [False, True, False, True]
    assert chains(names, tmp_path, [300, 127]) == [False, False]
    # The marker before the user's part counted too.
    assert chains(names, tmp_path, [125, 126], "3.18.0") == [False, True]
    for limit in 4, 64, 512:
        assert chains(names, tmp_path, [limit, 2, limit], known=True) == [True, False, True]
