"""Boards whose files have neither build-ids nor section headers, as OpenWrt's."""

import re

import pytest

from support import busybox, naming, tools
from support.board import Board
from support.builds import NO_BUILD_ID, root_with, symfs

CALLERS = {"leaf_sixty": "middle_a", "leaf_thirty": "middle_b", "leaf_ten": "middle_c"}


def install_bare(arch, file, target):
    naming.install(file, target, "--strip-all", "-R", ".note.gnu.build-id", arch=arch)
    naming.without_section_headers(target, target).chmod(0o755)
    assert "Build ID" not in tools.run("readelf", "-n", target, check=False).stdout


def make_root(arch, root):
    """Returns the original of /job/split. On ARM it uses a shared C library."""
    libc = "glibc" if arch == "armv7" else "musl"
    original = tools.compile_program(arch, "split.c", f"-O2 -g {NO_BUILD_ID}", libc=libc)
    install_bare(arch, original, root / "job/split")
    for name in ("ld-linux-armhf.so.3", "libc.so.6") if libc == "glibc" else ():
        found = tools.run(tools.describe(arch, "CROSS") + "gcc", f"-print-file-name={name}").stdout
        install_bare(arch, found.strip(), root / "lib" / name)
    return original


def next_build(original):
    """The same but for one instruction, in a function that never runs twice."""
    image, segment = bytearray(original.read_bytes()), naming.code_segment(original)
    image[naming.symbols(original)["main"].address - segment.address + segment.offset + 2] ^= 1
    return bytes(image)


def stacks(phost, folder, *options):
    """The frames of each stack, outermost first."""
    printed = phost("export", "-f", "folded", "--samples", "-o", "-", *options, cwd=folder).stdout
    rows = [line.rsplit(" ", 1) for line in printed.splitlines() if not line.startswith("#")]
    return [frames.split(";")[1:] for frames, count in rows for _ in range(int(count))]


def assert_true(found, name_of):
    in_leaves = [[name_of(frame) for frame in stack] for stack in found
                 if name_of(stack[-1]) in CALLERS]
    assert len(in_leaves) > 100 and {stack[-1] for stack in in_leaves} == set(CALLERS)
    for stack in in_leaves:
        assert stack[-4:] == ["main", "outer", CALLERS[stack[-1]], stack[-1]], stack
        assert "[incomplete]" not in stack


@pytest.mark.parametrize("arch", ["armv7", "mips"])
def test_fetch_over_a_console_gives_true_stacks_and_the_next_build_none(phost, tmp_path, arch):
    root, empty = tmp_path / "root", tmp_path / "empty"
    empty.mkdir()
    original = make_root(arch, root)
    naming.install(tools.agent(arch), root / "bin/ptarget")
    cache = ["--buildid-dir", tmp_path / "cache"]
    roots = [root] if arch == "armv7" else [busybox.root(arch), root]
    with Board(arch, roots=roots, console=True, icount=2) as board:
        said = phost("record", "--console", board.console, "-g", "--fetch", *symfs(empty), *cache,
                     "-F", 400, "--", "/job/split", 1, cwd=tmp_path, timeout=600).stderr
    assert "fetched /job/split" in said and "not fetched" not in said

    by_start = {f"split+{symbol.address:#x}": name
                for name, symbol in naming.symbols(original).items()}
    assert_true(stacks(phost, tmp_path, *symfs(empty), *cache),
                lambda name: by_start.get(name, name))
    unstripped = root_with(tmp_path / "unstripped", "job/split", original)
    assert_true(stacks(phost, tmp_path, *symfs(unstripped, root)), str)

    (unstripped / "job/split").write_bytes(next_build(original))
    functions = set(naming.symbols(original)) - set(naming.symbols(root / "job/split"))
    for options in [], cache:
        user_frames = phost("script", "-F", "ip,sym,dso", *symfs(unstripped), *options,
                            cwd=tmp_path)
        names = set(re.findall(r" (\S+) \(/job/split\)", user_frames.stdout))
        assert names and not names & functions
        assert "its code differs from the code that ran" in user_frames.stderr


def test_a_brief_program_that_has_just_been_written_is_named(phost, board, tmp_path):
    """Its time is a whole second, as on flash. Here that is so in one tick of each second."""
    arm = board("armv7", icount=3)
    program = arm.put(tools.compile_program("armv7", "touch_pages.c"))
    arm.sh(f"until chmod +x {program}; stat -c %z {program} | grep -q '[.]000000000'; do :; done; "
           f"ptarget record -e faults -c 1 -- {program}")
    capture = arm.get("ptarget.cap", tmp_path / "ptarget.cap")
    assert "[.] touch" in phost("report", "-i", capture, *symfs(arm.root)).stdout
