"""Plausible but wrong names, PLT stubs, mangled names and JIT code."""

import re

import pytest

from support import reports, tools
from support.naming import (LOAD_BASE, PID, Recording, build, code_segment, install, recording_of,
                            symbols, without_section_headers)

CPUS = ["x86_64", "i386", "armv5", "armv7", "aarch64", "mips", "powerpc", "riscv64"]
FUNCTIONS = ["exported", "hidden", "labelled", "main"]


def at_both_ends(program, arch="x86_64", **loading):
    recording, table = Recording(arch), symbols(program)
    bias = recording.load(program, **loading)
    for start, size in (table[name] for name in FUNCTIONS):
        recording.hit(bias + start, bias + start + size - 1)
    return recording, [name for name in FUNCTIONS for _ in range(2)]


@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("files", ["whole", "split", "debug only"])
def test_every_linkers_layout(names, tmp_path, linker, kind, files):
    program = build(flags=f"-fuse-ld={linker} {kind}")
    segment = code_segment(program)
    assert linker != "lld" or segment.offset != segment.address
    if files != "debug only":
        install(program, tmp_path / "usr/bin/app", *(["--strip-all"] if files == "split" else []))
    if files != "whole":
        install(program, tmp_path / "usr/bin/.debug/app", "--only-keep-debug")
    recording, expected = at_both_ends(program)
    assert names(recording, "--symfs", tmp_path) == expected


@pytest.mark.parametrize("page", [4 << 10, 16 << 10, 64 << 10])
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_any_page_size(names, tmp_path, linker, page):
    program = build(flags=f"-fuse-ld={linker} -z max-page-size=65536")
    install(program, tmp_path / "usr/bin/app")
    recording, expected = at_both_ends(program, page=page)
    assert names(recording, "--symfs", tmp_path) == expected


@pytest.mark.parametrize("arch", CPUS)
def test_labels_and_mapping_symbols_are_no_functions(names, tmp_path, arch):
    program = install(build(arch=arch), tmp_path / "usr/bin/app")
    recording, table = Recording(arch), symbols(program)
    start, size = table["labelled"]
    assert start < table["a_label"].address < start + size
    bias = recording.load(program)
    recording.hit(*range(bias + start, bias + start + size), bias + table["sizeless"].address + 6)
    assert names(recording, "--symfs", tmp_path) == ["labelled"] * size + ["sizeless"]


def test_a_thumb_functions_first_instruction(names, tmp_path):
    program = install(build(flags="-mthumb", arch="armv7"), tmp_path / "usr/bin/app")
    recording = recording_of(program, *FUNCTIONS, arch="armv7")
    text = names.run("script", recording, "-G", "-F", "ip,sym,symoff", "--symfs", tmp_path).stdout
    assert re.findall(r"\w+\+0x\w+", text) == [f"{name}+0x0" for name in FUNCTIONS]


@pytest.mark.parametrize("arch", ["x86_64", "armv7", "mips"])
def test_nothing_past_an_exported_symbols_end_gets_its_name(names, tmp_path, arch):
    library = build(flags="-shared -fPIC", arch=arch)
    install(library, tmp_path / "usr/bin/app", "--strip-all", arch=arch)
    recording, table = Recording(arch), symbols(library)
    bias, hidden = recording.load(library), table["hidden"]
    assert table["exported"].address < hidden.address
    recording.hit(bias + table["exported"].address, bias + hidden.address,
                  bias + hidden.address + hidden.size - 4)
    assert names(recording, "--symfs", tmp_path) == ["exported", None, None]


def test_the_stripped_sqlite_library(phost, testdata, rootfs):
    root = rootfs("armv7")
    library = next(root.path.rglob("libsqlite3.so.0.*"))
    exported = symbols(library)
    text = phost("script", "-i", testdata / "recordings/armv7/sqlite-flat.data", "--symfs", root,
                 "-F", "ip,sym,symoff,dso", "--dsos", library.name).stdout
    named = re.findall(r" (sqlite3\w+)\+0x(\w+) ", text)

    assert 100 < len(named) < len(text.splitlines())
    assert all(int(offset, 16) < exported[name].size for name, offset in named)


def stubs_by_objdump(program, arch):
    text = tools.run(tools.describe(arch, "CROSS") + "objdump", "-d", program).stdout
    found = re.findall(r"^(\w+) <(?:\w+\.(?:got2\.)?plt_\w+\.)?(\w+)@(?:plt>|@?GLIBC)", text, re.M)
    return {name: int(address, 16) for address, name in found}


@pytest.mark.parametrize("arch, flags", [
    *((arch, "-no-pie -fno-pie") for arch in CPUS if arch != "mips"),
    *((arch, "-pie") for arch in CPUS if arch not in ("mips", "powerpc")),
    ("mips", "-no-pie -fno-pie -mplt -mno-shared"), ("powerpc", "-shared -fpic -nostartfiles"),
    ("x86_64", "-fuse-ld=lld"), ("x86_64", "-fuse-ld=gold"), ("x86_64", "-z now"),
    ("x86_64", "-fcf-protection -z ibtplt"), ("i386", "-fcf-protection -z ibtplt"),
    ("armv7", "-Wl,--long-plt"), ("aarch64", "-no-pie -z force-bti -z pac-plt")])
def test_plt_stubs(names, tmp_path, arch, flags):
    program = build(flags=flags, arch=arch)
    stubs, wanted = stubs_by_objdump(program, arch), ["getpid", "strlen", "sleep"]
    stripped = install(program, tmp_path / "stripped/usr/bin/app", "--strip-all", arch=arch)
    without_section_headers(stripped, tmp_path / "bare/usr/bin/app")
    install(program, tmp_path / "whole/usr/bin/app")
    recording = Recording(arch)
    bias = recording.load(program)
    recording.hit(*(bias + stubs[name] + offset for name in wanted for offset in (0, 8)))

    for root in ("whole", "stripped", "bare"):
        assert names(recording, "--symfs", tmp_path / root) == [
            f"{name}@plt" for name in wanted for _ in range(2)], root


def every_name_in(names, root, program, section, arch):
    row = re.search(rf" {section} +\w+ +(\w+) \w+ (\w+)", tools.run("readelf", "-SW",
                                                                    program).stdout)
    recording = Recording(arch)
    start = recording.load(install(program, root / "usr/bin/app")) + int(row[1], 16)
    return set(names(recording.hit(*range(start, start + int(row[2], 16), 4)), "--symfs", root))


def test_mips_lazy_stubs(names, tmp_path):
    program = build(flags="-shared -fPIC", arch="mips")
    assert every_name_in(names, tmp_path, program, ".MIPS.stubs", "mips") >= {
        "getpid@plt", "strlen@plt", "sleep@plt"}


def test_mips16e_stubs(names, tmp_path):
    program = build(flags="-mips16 -no-pie -fno-pie -mplt -mno-shared", arch="mips")
    assert "getpid@mips16plt" in tools.run("mips-linux-gnu-objdump", "-d", program).stdout
    assert every_name_in(names, tmp_path, program, ".plt", "mips") >= {
        "getpid@plt", "strlen@plt", "sleep@plt"}


def test_stubs_that_have_no_lazy_slot(names, tmp_path):
    assert every_name_in(names, tmp_path, build(), ".plt.got", "x86_64") == {"__cxa_finalize@plt"}
    assert "strlen@plt" in every_name_in(names, tmp_path, build(flags="-static"), ".plt", "x86_64")


def renamed(tmp_path, name):
    program = build()
    install(program, tmp_path / "usr/bin/app", "--redefine-sym", f"hidden={name}")
    return recording_of(program, "hidden")


@pytest.mark.parametrize("mangled, plain", [
    ("_ZN6shapes3BoxIjE4drawEPKci", "shapes::Box<unsigned int>::draw"),
    ("_ZN6shapes5outerEj.cold", "shapes::outer"),
    ("_ZNSo5flushEv@@GLIBCXX_3.4", "std::ostream::flush@@GLIBCXX_3.4"),
    ("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop_in_place<u8>"),
    ("_ZN3app4work17h0123456789abcdefE.llvm.42", "app::work"),
    ("_RNvNtCs1234_7mycrate6parser5parse", "mycrate::parser::parse"),
    ("_ZN" + "9namespace" * 150 + "1fEv", "namespace::" * 150 + "f"),
    ("_Znot_mangled", "_Znot_mangled")], ids=lambda name: name[:20])
def test_demangling(names, tmp_path, mangled, plain):
    recording = renamed(tmp_path, mangled)
    assert names(recording, "--symfs", tmp_path) == [plain]
    assert names(recording, "--symfs", tmp_path, "--no-demangle") == [mangled]


def test_a_name_that_expands_without_end_stays_mangled(names, tmp_path):
    name = "_Z1fI1aIiE" + "".join(f"S0_IS{n}_S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
    assert names(renamed(tmp_path, f"{name}Evv"), "--symfs", tmp_path) == [f"{name}Evv"]


def test_a_name_cannot_drive_the_terminal(names, tmp_path):
    assert names(renamed(tmp_path, "a\x1b[2Jb"), "--symfs", tmp_path) == ["a?[2Jb"]


def test_aliases_are_chosen_as_perf_chooses(names, tmp_path):
    program = install(build(flags="-static"), tmp_path / "usr/bin/app")
    recording = Recording()
    recording.load(program)
    recording.hit(*sorted({start for start, size in symbols(program).values() if size}))
    ours = names(recording, "--symfs", tmp_path)
    theirs = reports.perf("script", "-i", tmp_path / "perf.data", "-G", "-F", "ip,sym", "--symfs",
                          tmp_path).stdout
    assert len(ours) > 500
    assert ours == [line.split()[1] for line in theirs.splitlines()]


JIT_MAP = """76000000 20 LazyCompile:*first app.js:1
0x76000040 0x20 old code
76000030 20 void Second.run(int)
76000080 10 replaced
76000080 8 replacement
760000a0 10 listed twice
760000a0 10 listed twice
"""


@pytest.mark.parametrize("path", ["//anon", "/memfd:jit-cache (deleted)", "[anon:v8]"])
@pytest.mark.parametrize("text", [JIT_MAP, "\ufeffcode map\n\n" + JIT_MAP.replace("\n", " \r\n")],
                         ids=["plain", "as saved"])
def test_jit_code(names, tmp_path, path, text):
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text(text)
    recording = Recording()
    recording.mmap(PID, LOAD_BASE, 0x1000, path, LOAD_BASE)
    recording.hit(*(LOAD_BASE + offset for offset in (0x1f, 0x20, 0x38, 0x48, 0x58, 0x80, 0x88,
                                                      0xa0)))

    # Such a map has no times, so where two functions overlap it could have been either.
    assert names(recording, "--symfs", tmp_path) == [
        "LazyCompile:*first app.js:1", None, "void Second.run(int)", None, "old code", None,
        "replaced", "listed twice"]
    assert names.stderr == ""


def test_jit_code_without_its_map(names, tmp_path):
    recording = Recording()
    recording.mmap(PID, LOAD_BASE, 0x1000, "//anon")
    report = names.report(recording.hit(LOAD_BASE), "--symfs", tmp_path)
    assert f"[JIT] tid {PID}" in report and f"write /tmp/perf-{PID}.map" in report
