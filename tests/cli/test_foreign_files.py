"""Files as other tools leave them: moved by prelink, with the tables of code that the linker
dropped, and with simpleperf's tracing data."""

import re

import pytest

from support import perfdata, staged, tools, unwinding
from support.naming import (PID, Recording, install, recording_of, symbols,
                            without_section_headers)

SOURCE = tools.PROGRAMS / "symbols/dropped.c"
LIBRARY = "/usr/lib/libmoved.so"
BUILD_ID = "-Wl,--build-id=0x" + "5a" * 20


def compiler(arch):
    return tools.describe(arch, "CROSS") + "gcc"


def places(names, program, arch, root, **loading):
    """The frames and lines of every other address in live_function(), without the addresses."""
    start, size = symbols(program)["live_function"]
    recording = Recording(arch)
    bias = recording.load(program, **loading)
    recording.hit(*range(bias + start, bias + start + size, 2))
    text = names.run("script", recording, "-F", "ip,sym,srcline", "--inline",
                     "--symfs", root).stdout
    return [re.findall(r"^\s*[0-9a-f]+ (\w+).*\n +(\S+:\d+)", sample, re.M)
            for sample in text.strip().split("\n\n")]


def arm_callers(names, program, root, **loading):
    """The stack of a sample in callee(), under live_function() and main(), with no word but the
    return addresses. Each function saves two registers."""
    table, code = symbols(program), tools.run("objdump", "-d", program).stdout

    def after_call(caller, callee):
        body = code.split(f"<{caller}>:")[1]
        return bias + int(re.search(rf"(\w+):.*\tblx?\t\w+ <{callee}[>@]", body)[1], 16) + 4 | 1

    recording = Recording("armv7")
    event = recording.event("task-clock", fields=perfdata.REGS_USER | perfdata.STACK_USER)
    event.registers = 0xffff
    bias = recording.load(program, **loading)
    ip = bias + table["callee"].address
    registers = [0] * 13 + [0x7e000000, after_call("live_function", "callee"), ip]
    stack = recording.pack("2I", 0, after_call("main", "live_function"))
    recording.sample(event, PID, ip, parts={
        perfdata.REGS_USER: recording.pack("17Q", 1, *registers),
        perfdata.STACK_USER: recording.pack("Q8sQ", 8, stack, 8)})
    text = names.run("script", recording, "-F", "ip,sym", "--symfs", root).stdout
    return re.findall(r"^\s*[0-9a-f]+ (\S+)", text, re.M)[:3]


def link_twice(folder, arch, base):
    """One library at its first address and at `base`, as before and after prelink."""
    tools.run(compiler(arch), "-O1", "-g", "-fPIC", "-fvisibility=hidden", "-DLIVE", "-c", SOURCE,
              "-o", folder / "live.o")
    for name, flags in ("before.so", []), ("after.so", [f"-Wl,-Ttext-segment={base:#x}"]):
        tools.run(compiler(arch), "-shared", BUILD_ID, *flags, folder / "live.o", "-o",
                  folder / name)
    return folder / "before.so", folder / "after.so"


def install_moved(folder, arch, before, after, keeps_sections=True):
    root = folder / "root"
    stripped = install(after, root / LIBRARY[1:], "--strip-all", arch=arch)
    if not keeps_sections:
        without_section_headers(stripped, stripped)
    install(before, root / "usr/lib/.debug/libmoved.so", "--only-keep-debug", arch=arch)
    return root


@pytest.mark.parametrize("keeps_sections", [True, False])
@pytest.mark.parametrize("arch, base", [("x86_64", 0x1000), ("armv7", 0x41000000),
                                        ("mips", 0x2a000000)])
def test_a_prelinked_library_has_its_debug_files_names_and_lines(names, tmp_path, arch, base,
                                                                 keeps_sections):
    before, after = link_twice(tmp_path, arch, base)
    install(after, tmp_path / "whole" / LIBRARY[1:])
    expected = places(names, after, arch, tmp_path / "whole", path=LIBRARY)
    assert {frame for sample in expected for frame, _ in sample} == {"live_function", "live_inline"}
    root = install_moved(tmp_path, arch, before, after, keeps_sections)
    assert places(names, after, arch, root, path=LIBRARY) == expected


def test_a_prelinked_library_has_its_debug_files_cfi_and_listing(names, tmp_path):
    before, after = link_twice(tmp_path, "armv7", 0x10000)
    root = install_moved(tmp_path, "armv7", before, after)
    install(after, tmp_path / "whole" / LIBRARY[1:])
    assert arm_callers(names, after, root, path=LIBRARY) == ["callee", "live_function", "main"]
    extents = unwinding.cfi_extents(tmp_path / "whole", LIBRARY)
    assert unwinding.cfi_extents(root, LIBRARY) == extents != []
    recording = recording_of(after, "live_function", arch="armv7", path=LIBRARY)
    moved, whole = (names.run("annotate", recording, "--stdio", "--symfs", each).stdout
                    for each in (root, tmp_path / "whole"))
    assert "live_inline();" in moved and ".word" in moved and moved == whole


def test_a_prelinked_library_has_its_minidebuginfo(names, tmp_path):
    before, after = link_twice(tmp_path, "x86_64", 0x1000)
    tools.run("xz", install(before, tmp_path / "mini", "--only-keep-debug"))
    install(after, tmp_path / LIBRARY[1:], "--strip-all",
            f"--add-section=.gnu_debugdata={tmp_path}/mini.xz")
    recording = recording_of(after, "live_function", "main", path=LIBRARY)
    assert names(recording, "--symfs", tmp_path) == ["live_function", "main"]


@pytest.mark.parametrize("by_debuglink", [True, False])
def test_a_prelinked_library_without_a_build_id(phost, tmp_path, by_debuglink):
    """The other root has the debug file, or an unstripped copy, from before the move."""
    library, other_root = tmp_path / "libstops.so", tmp_path / "other"
    code = tools.compile_program("x86_64", "unwind/stops.c", "-O2 -g -fPIC -c", "glibc")
    (tmp_path / "exports").write_text("{ global: main; local: *; };")
    link = [compiler("x86_64"), "-shared", "-Wl,--build-id=none", code, "-o", library,
            f"-Wl,--version-script={tmp_path}/exports"]
    tools.run(*link)
    before = install(library, other_root / library.relative_to("/"),
                     *["--only-keep-debug"] * by_debuglink)
    tools.run(*link, "-Wl,-Ttext-segment=0x41000000")
    install(library, library, "--strip-all", *[f"--add-gnu-debuglink={before}"] * by_debuglink)
    tools.run(compiler("x86_64"), library, "-o", tmp_path / "app")
    capture = unwinding.record_here(tmp_path, tmp_path / "app", "descend", 2)
    for stack in unwinding.stacks_of(phost, capture, "leaf", other_root, "/"):
        assert stack.endswith(";main;descend;descend;leaf")


def link_with_dropped_code(folder, arch, flags, one_unit):
    """The program without the unused functions, and with them but linked with --gc-sections."""
    programs = []
    for name, units in ("plain", ["-DLIVE"]), (
            "collected", ["-DLIVE -DDROPPED"] if one_unit else ["-DLIVE", "-DDROPPED"]):
        objects = [tools.compile_program(arch, SOURCE, f"-O1 -g -fPIE -c {flags} {unit}", "glibc")
                   for unit in units]
        programs.append(folder / name / "usr/bin/app")
        programs[-1].parent.mkdir(parents=True)
        tools.run(compiler(arch), "-pie", "-Wl,--gc-sections,--build-id", *flags.split(), *objects,
                  "-o", programs[-1])
    assert "dropped_1" not in symbols(programs[1])
    return programs


@pytest.mark.parametrize("one_unit", [True, False])
@pytest.mark.parametrize("arch, flags", [
    ("x86_64", "-fuse-ld=bfd -ffunction-sections"), ("x86_64", "-fuse-ld=bfd -gdwarf-4"),
    ("x86_64", "-fuse-ld=gold"), ("x86_64", "-fuse-ld=gold -gdwarf-3"), ("x86_64", "-fuse-ld=lld"),
    ("x86_64", "-fuse-ld=lld -Wl,-z,dead-reloc-in-nonalloc=.debug_*=0xffffffffffffffff"),
    ("armv7", "-fuse-ld=bfd"), ("armv7", "-fuse-ld=gold"), ("riscv64", "-fuse-ld=bfd")])
def test_dropped_functions_give_no_line_and_no_inlined_call(names, tmp_path, arch, flags, one_unit):
    plain, collected = (places(names, program, arch, program.parents[2])
                        for program in link_with_dropped_code(tmp_path, arch, flags, one_unit))
    assert {frame for sample in plain for frame, _ in sample} == {"live_function", "live_inline"}
    assert collected == plain


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_dropped_functions_give_no_cfi(names, tmp_path, linker):
    plain, collected = link_with_dropped_code(tmp_path, "armv7", f"-fuse-ld={linker}", True)
    root = collected.parents[2]
    assert arm_callers(names, collected, root) == ["callee", "live_function", "main"]
    sizes = [[end - start for start, end in unwinding.cfi_extents(each.parents[2], "/usr/bin/app")]
             for each in (plain, collected)]
    assert sizes[0] == sizes[1] != []


SIMPLEPERF_SPLIT, SIMPLEPERF_SPLIT_END, SIMPLEPERF_TRACING_DATA = 32772, 32773, 32777


@pytest.mark.parametrize("type, piece", [(66, None), (SIMPLEPERF_TRACING_DATA, None),
                                         (SIMPLEPERF_TRACING_DATA, 128)])
def test_simpleperfs_tracing_data_lies_inside_its_record(phost, tmp_path, type, piece):
    data = staged.tracepoint()
    formats, samples = data.sections.pop(staged.TRACING_DATA), data.records
    data.records = []
    data.record(type, data.pack("I", len(formats)) + formats + bytes(-(len(formats) + 4) % 8))
    if piece:
        whole = data.records.pop()
        for at in range(0, len(whole), piece):
            data.record(SIMPLEPERF_SPLIT, whole[at:at + piece])
        data.record(SIMPLEPERF_SPLIT_END, b"")
    data.records += samples
    result = phost("script", "-i", data.write(tmp_path / "perf.data"))
    assert "comm=init prio=-5 why=timer" in result.stdout and "cut" not in result.stderr
