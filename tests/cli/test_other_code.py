"""Code that isn't where a plain file was mapped: in a zip, or moved to anonymous memory. And stacks
that go on beyond their copy."""

import random
import re
import shutil
import struct
import subprocess
import zipfile

import pytest

from support import tools
from support.jit import leaves
from support.unwinding import folded

# With this priority the agent sees a mapping while its process lives, however busy the desk is.
RECORD = ["record", "-e", "cpu-clock:u", "-F", 1000, "-m", "32M", "-g", "-r", 1]


def build(source, flags="", **options):
    return tools.compile_program("x86_64", f"code/{source}", f"-O1 {flags}", libc="glibc",
                                 **options)


def moves_text(kind):
    if kind == "program":
        return build("moves_text.c")
    library = build("moves_text.c", "-shared -fPIC -Dmain=library_main", name="libmoved.so")
    return build("calls_library.c", str(library))


@pytest.mark.parametrize("kind, options", [("program", []), ("library", []), ("library", ["-d"])])
def test_moved_text_keeps_its_names(ptarget, phost, tmp_path, kind, options):
    ptarget(*RECORD, *options, "-o", tmp_path / "cap", "--", moves_text(kind), "copy")
    stacks = folded(phost, tmp_path / "cap")
    assert leaves(stacks, "_start;.*main;outer;hot") > 0.8 * sum(stacks.values()), stacks


@pytest.mark.parametrize("kind", ["program", "library"])
def test_other_code_in_the_place_of_text_has_none_of_its_names(ptarget, phost, tmp_path, kind):
    ptarget(*RECORD, "-o", tmp_path / "cap", "--", moves_text(kind), "other")
    stacks = folded(phost, tmp_path / "cap")
    assert leaves(stacks, r"\[JIT\] tid \d+") > 100 and not leaves(stacks, "hot"), stacks


def test_text_that_was_moved_before_the_recording(ptarget, phost, tmp_path):
    with subprocess.Popen([moves_text("program"), "forever"], stdout=subprocess.PIPE) as program:
        try:
            assert program.stdout.readline() == b"ready\n"
            ptarget(*RECORD, "-p", program.pid, "--duration", 1, "-o", tmp_path / "cap")
        finally:
            program.kill()
    stacks = folded(phost, tmp_path / "cap")
    assert leaves(stacks, "_start;.*main;outer;hot") > 0.8 * sum(stacks.values()), stacks


def test_each_rotated_file_has_the_names_of_moved_text(ptarget, phost, tmp_path):
    """The page is a segment of its own, so nothing is left of that mapping."""
    program = build("moves_text.c", "-DOWN_SEGMENT -Wl,--section-start=moved=0x100000")
    ptarget(*RECORD, "-o", tmp_path / "cap", "--", program, "copy")
    phost("receive", "cap", "--switch-output", "4K", cwd=tmp_path)
    files = [folded(phost, file) for file in tmp_path.glob("perf.data.*")]
    assert len(files) > 2
    assert sum(leaves(stacks, "hot") for stacks in files) == \
        leaves(folded(phost, tmp_path / "cap"), "hot") > 100


def test_moved_text_in_a_recording_of_stock_perf(phost, tmp_path):
    tools.run("perf", "record", "-e", "cpu-clock:u", "-F", 1000, "-o", tmp_path / "perf.data", "--",
              moves_text("program"), "copy")
    assert leaves(folded(phost, tmp_path / "perf.data"), "hot") > 100


def zipped_library(name):
    return build("zipped.c", f"-g -shared -fPIC -nostdlib -DNAME={name}", name=f"lib{name}.so")


def make_apk(path, *names):
    """Stripped libraries, stored on page boundaries. Returns the arguments that run them."""
    arguments = []
    with zipfile.ZipFile(path, "w") as apk:
        apk.writestr("classes.dex", bytes(9000), zipfile.ZIP_DEFLATED)
        apk.comment = b"a comment"
        for name in names:
            library = zipped_library(name)
            tools.run("strip", library, "-o", path.with_name("stripped"))
            member = zipfile.ZipInfo(f"lib/x86_64/{library.name}")
            start = apk.fp.tell() + 30 + len(member.filename) + 4
            member.extra = struct.pack("<HH", 0xd935, -start % 4096) + bytes(-start % 4096)
            apk.writestr(member, path.with_name("stripped").read_bytes())
            entry = re.search(r"(\w+) T entry", tools.run("nm", library).stdout)[1]
            arguments += [start + -start % 4096, int(entry, 16)]
    return arguments


@pytest.fixture
def apk(ptarget, tmp_path):
    """A recording of two libraries in one zip, and a folder with their unstripped files."""
    arguments = make_apk(tmp_path / "base.apk", "shade", "mix")
    ptarget(*RECORD, "-o", tmp_path / "cap", "--", build("maps_zip.c"), tmp_path / "base.apk",
            *arguments)
    (tmp_path / "unstripped").mkdir()
    for name in ("shade", "mix"):
        shutil.copy(zipped_library(name), tmp_path / "unstripped")
    return tmp_path / "base.apk"


def test_libraries_in_a_zip(phost, apk, tmp_path):
    stacks = folded(phost, tmp_path / "cap", "/", tmp_path / "unstripped")
    for name in ("shade", "mix"):
        assert leaves(stacks, f"_start;.*;main;entry;{name}") > 100, stacks
    said = phost("report", "--stdio", "-g", "none", "-i", tmp_path / "cap").stdout
    assert re.search(r"libshade.so +\[\.\] entry", said) and "unchecked" not in said


@pytest.mark.parametrize("filter", [[], ["--dsos", "libshade.so"]])
def test_an_archive_has_the_zip(phost, apk, tmp_path, filter):
    phost("archive", "-i", tmp_path / "cap", "-o", tmp_path / "all.tar.gz", "--symfs", "/",
          "--symfs", tmp_path / "unstripped", *filter)
    apk.unlink()
    shutil.rmtree(tmp_path / "unstripped")
    assert leaves(folded(phost, tmp_path / "all.tar.gz"), "main;entry;shade") > 100


def test_another_version_of_the_zip_is_refused(phost, apk, tmp_path):
    old = tmp_path / "old" / apk.relative_to("/")
    old.parent.mkdir(parents=True)
    shutil.copy(apk, old)
    make_apk(apk, "mix", "shade")
    said = phost("report", "--stdio", "-g", "none", "-i", tmp_path / "cap")
    assert "its code differs" in said.stderr and "libmix" not in said.stdout
    assert leaves(folded(phost, tmp_path / "cap", "/", tmp_path / "old", tmp_path / "unstripped"),
                  "main;entry;shade") > 100


def test_a_zip_in_a_recording_of_stock_perf_may_be_damaged(phost, tmp_path):
    apk = tmp_path / "base.apk"
    arguments = make_apk(apk, "shade")
    tools.run("perf", "record", "-e", "cpu-clock:u", "-F", 1000, "-o", tmp_path / "perf.data", "--",
              build("maps_zip.c"), apk, *arguments)
    said = phost("report", "--stdio", "-i", tmp_path / "perf.data").stdout
    assert "libshade.so" in said
    whole, dice = apk.read_bytes(), random.Random(1)
    directory = whole.index(b"PK\1\2")
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[dice.randrange(directory, len(whole))] = dice.choice([0, 1, 0x7f, 0xff])
        apk.write_bytes(damaged)
        assert "# Samples" in phost("report", "--stdio", "-i", tmp_path / "perf.data").stdout


def test_frame_pointers_lead_beyond_the_copy(ptarget, phost, tmp_path):
    program = build("deep_frames.c", "-fno-omit-frame-pointer")
    ptarget(*RECORD, "-o", tmp_path / "cap", "--", program)
    phost("receive", tmp_path / "cap", "-o", tmp_path / "perf.data")
    for recording in ("cap", "perf.data"):
        stacks = folded(phost, tmp_path / recording)
        for path, leaf in [("outer;with_array", "at_bottom"), ("interrupted;[^;]+", "in_handler")]:
            whole = leaves(stacks, f"^[^;[]+;main;{path};{leaf}")
            assert whole == leaves(stacks, leaf) > 50, stacks


def test_code_without_frame_pointers_gains_no_callers(ptarget, phost, tmp_path):
    ptarget(*RECORD, "-o", tmp_path / "cap", "--", build("deep_frames.c"))
    stacks = folded(phost, tmp_path / "cap")
    cut = leaves(stacks, r"\[incomplete\];with_array;at_bottom")
    assert cut == leaves(stacks, "at_bottom") > 50


def test_a_chain_of_junk_reaches_neither_phost_nor_stock_perf(ptarget, phost, tmp_path):
    ptarget(*RECORD, "-o", tmp_path / "cap", "--", build("junk_chain.c"))
    phost("receive", tmp_path / "cap", "-o", tmp_path / "perf.data")
    stacks = folded(phost, tmp_path / "perf.data")
    seen = tools.run("perf", "script", "-i", tmp_path / "perf.data", "-F", "ip,sym").stdout
    assert len(re.findall(r" spin\s+\w+ outer\s+\w+ main\n", seen)) == \
        leaves(stacks, "main;outer;spin") == leaves(stacks, "spin") > 50
