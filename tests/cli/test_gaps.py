"""Real histories of mapping, forking, exec and replacement, with records lost on the way."""

import random
import re

import pytest

from support import naming, reports, tools
from support.builds import NO_BUILD_ID, build, root_with, symfs

BUILDS, PATHS = 4, 3


@pytest.fixture
def history(tmp_path):
    """The program, and the options that find every build under every path."""
    program = tools.compile_program(tools.native_arch(), "builds/history.c",
                                    f"-O0 -g -no-pie {NO_BUILD_ID}", libc="glibc")
    roots = []
    for number in range(BUILDS):
        plugin = naming.install(build(number, library=True), tmp_path / f"build{number}.so")
        for path in range(PATHS):
            root = root_with(tmp_path / f"root{number}", tmp_path / f"p{path}.so", plugin)
        roots.append(root)
    for path in range(PATHS):
        naming.install(build(path, library=True), tmp_path / f"p{path}.so")
    return program, symfs(*roots, "/")


def samples(program, data, *options):
    """{thread and time: (command, [(address, name)])}"""
    printed = program("script", "--ns", "-F", "comm,tid,time,ip,sym", "-i", data, *options).stdout
    found = {}
    for block in printed.strip().split("\n\n"):
        head, *frames = [line.split() for line in block.splitlines()]
        found[tuple(head[-2:])] = head[0], [tuple(frame[:2]) for frame in frames]
    return found


def judge(program, found):
    """The caller's address tells which build ran. Returns how many are right, and unnamed."""
    vias = {name[-1]: symbol for name, symbol in naming.symbols(program).items() if "via_" in name}
    right = unnamed = 0
    for _, frames in found.values():
        if len(frames) < 2:
            continue
        caller = int(frames[1][0], 16)
        # perf script gives a file's offset, where it knows of the file. In the C library the
        # kernel's chain has junk, whose low bits may be anything.
        truth = [number for number, via in vias.items()
                 if caller < 0x800000 and 0 < (caller - via.address) % 0x400000 <= via.size]
        if truth:
            assert frames[0][1] in (f"work_{truth[0]}", "[unknown]"), frames
            right += frames[0][1] != "[unknown]"
            unnamed += frames[0][1] == "[unknown]"
    return right, unnamed


@pytest.mark.parametrize("seed", [1, 2])
def test_no_name_is_wrong_after_the_kernel_drops_mappings(phost, ptarget, history, tmp_path, seed):
    program, roots = history
    said = ptarget("record", "-e", "cpu-clock:u", "--call-graph", "fp", "-F", 2000, "-o", "run.cap",
                   "--", program, seed, 300, "stalls", cwd=tmp_path).stderr
    assert "dropped some records of tasks and mappings" in said
    found = samples(phost, tmp_path / "run.cap", *roots)
    right, unnamed = judge(program, found)
    assert right > 100 and unnamed > 10
    # The last stall is 50 steps before the end, and by then the process is described afresh.
    assert any(name == "main" for _, frames in list(found.values())[-50:] for _, name in frames)


def test_stock_perf_gives_no_wrong_name_in_a_gap_either(phost, ptarget, history, tmp_path):
    """No file is replaced in so few steps of this seed, so the paths tell the builds."""
    program, _ = history
    ptarget("record", "-e", "cpu-clock:u", "--call-graph", "fp", "-F", 2000, "-o", "run.cap", "--",
            program, 3, 6, "stalls", cwd=tmp_path)
    assert all((tmp_path / f"p{n}.so").read_bytes() == build(n, library=True).read_bytes()
               for n in range(PATHS))
    phost("receive", "run.cap", cwd=tmp_path)
    right, unnamed = judge(program, samples(reports.perf, tmp_path / "perf.data"))
    assert right and unnamed


def test_damage_on_a_one_way_link_takes_names_away_and_changes_none(phost, ptarget, history,
                                                                    tmp_path):
    program, roots = history
    stream = ptarget("record", "-e", "cpu-clock:u", "--call-graph", "fp", "-F", 20000, "-o", "-",
                     "--", program, 4, 1500, cwd=tmp_path, text=False).stdout
    capture = tmp_path / "run.cap"
    capture.write_bytes(stream)
    whole = samples(phost, capture, *roots)
    assert judge(program, whole)[0] > 1000

    dice, lost_names = random.Random(1), 0
    for _ in range(8):
        damaged = bytearray(stream)
        damaged[dice.randrange(len(stream) // 5, len(stream) // 2)] ^= 1 << dice.randrange(8)
        capture.write_bytes(damaged)
        found = samples(phost, capture, *roots)
        for key, (command, frames) in found.items():
            assert command == whole[key][0] or re.fullmatch(r":\d+", command)
            for (_, name), (_, true_name) in zip(frames, whole[key][1]):
                assert name in (true_name, "[unknown]")
                lost_names += name != true_name
        last = list(found.values())[-200:]
        assert any(name == "main" for _, frames in last for _, name in frames)
    assert lost_names
