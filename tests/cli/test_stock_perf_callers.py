"""Stock perf sees the callers in the perf.data that `phost receive` writes."""

import shutil
from collections import Counter

import pytest

from support import reports, tools
from support.naming import install

PATHS = {"leaf_sixty": "middle_a", "leaf_thirty": "middle_b", "leaf_ten": "middle_c"}


def split(flags=""):
    return tools.compile_program(tools.native_arch(), ["split.c", "cpu_time_clock.c"],
                                 f"-O2 -g -Wl,--build-id,--wrap=clock_gettime {flags}",
                                 libc="glibc")


def stacks(program, data, *options):
    """Of the samples in a leaf, the first four names."""
    text = program("script", "-i", data, "-F", "ip,sym", "--no-inline", *options).stdout
    found = [tuple(line.split()[1] for line in sample.strip().splitlines()[:4])
             for sample in text.split("\n\n")]
    return Counter(stack for stack in found if stack and stack[0] in PATHS)


def assert_all_reach_main(found):
    assert found.total() > 100
    assert set(found) <= {(leaf, middle, "outer", "main") for leaf, middle in PATHS.items()}


def record(ptarget, tmp_path, mode, flags=""):
    program = install(split(flags), tmp_path / "split")
    ptarget("record", "-e", "cpu-clock", "-m", "32M", "--call-graph", mode, "-o",
            tmp_path / "run.cap", "--", program, 0.3)
    return program, tmp_path / "run.cap", tmp_path / "perf.data"


@pytest.mark.parametrize("mode, flags", [("lean", ""), ("dwarf", ""), ("dwarf", "-no-pie"),
                                         ("dwarf", "-Wl,-z,noseparate-code")])
def test_perf_finds_our_stacks(phost, ptarget, tmp_path, mode, flags):
    _, capture, data = record(ptarget, tmp_path, mode, flags)
    phost("receive", capture, "-o", data)
    assert_all_reach_main(stacks(reports.perf, data))
    assert stacks(reports.perf, data) == stacks(phost, data)
    assert phost("script", "-i", data).stdout == phost("script", "-i", capture).stdout
    assert not list(tmp_path.glob("perf.data.*"))


@pytest.mark.parametrize("mode, reader", [("lean", "phost"), ("dwarf", "perf")])
def test_files_that_come_only_later_still_give_stacks(phost, ptarget, tmp_path, mode, reader):
    _, capture, data = record(ptarget, tmp_path, mode)
    (tmp_path / "empty").mkdir()
    phost("receive", capture, "-o", data, "--symfs", tmp_path / "empty")
    assert_all_reach_main(stacks(phost if reader == "phost" else reports.perf, data))


def test_chains_come_from_the_given_root_and_change_nothing_for_phost(phost, ptarget, tmp_path):
    program, capture, data = record(ptarget, tmp_path, "lean")
    root = tmp_path / "root"
    install(program, root / str(program).lstrip("/"))
    shutil.copy(split("-O1"), program)
    phost("receive", capture, "-o", data, "--symfs", root)

    assert_all_reach_main(stacks(reports.perf, data, "--symfs", root))
    for view in [("script",), ("script", "--symfs", root), ("export", "-f", "folded")]:
        assert phost(*view, "-i", data).stdout == phost(*view, "-i", capture).stdout
    phost("export", "-i", data, "--symfs", root, "-o", tmp_path / "export.data")
    assert stacks(reports.perf, tmp_path / "export.data", "--symfs", root) == \
        stacks(reports.perf, data, "--symfs", root)


def test_perf_finds_them_in_the_arm_boards_code(phost, board, tmp_path):
    arm = board("armv7")
    arm.run("ptarget", "record", "-g", "--", "split", 1)
    phost("receive", arm.get("ptarget.cap", tmp_path / "run.cap"), "-o", tmp_path / "perf.data",
          "--symfs", arm.root)
    found = stacks(reports.perf, tmp_path / "perf.data", "--symfs", arm.root)
    assert found == stacks(phost, tmp_path / "perf.data", "--symfs", arm.root)
    assert ("leaf_sixty", "middle_a", "outer", "main") in found


def test_a_wrong_root_is_refused_before_the_recording(phost, tmp_path):
    result = phost("receive", "-", "--symfs", tmp_path / "missing", cwd=tmp_path, check=False)
    assert result.returncode == 2 and "--symfs" in result.stderr
