"""--jobs: any number of threads gives the output of one."""

import random
import resource

import pytest

from support.perfdata import PerfData
from support.statistics import steady_split

MAIN_VIEWS = [["report", "--stdio"], ["script"]]
VIEWS = [*MAIN_VIEWS, ["report", "--stdio", "-g", "fractal,0,callee", "-s", "sym"],
         ["report", "--hierarchy"], ["report", "--stats"], ["report", "-D"],
         ["script", "--deltatime", "--show-task-events", "--inline", "-F", "+dsoff"],
         ["export", "-f", "folded"]]


def assert_same_on_any_number(phost, *arguments, views=VIEWS):
    for view in views:
        one, several = (phost(*view, *arguments, "--jobs", jobs) for jobs in (1, 5))
        is_same = one.stdout == several.stdout  # pytest would take minutes to show the difference.
        assert one.stdout and is_same, view
        assert one.stderr == several.stderr, view


def many_batches():
    """Two rings' records, in rounds, from short processes that map code at one address."""
    data, dice = PerfData(), random.Random(1)
    event = data.event("cpu-clock", chains=True)
    for pid in range(100, 400):
        data.comm(pid, f"job{pid % 3}")
        data.mmap(pid, 0x1000, 0x1000, f"/missing/lib{pid % 7}.so")
        start = data.time
        for tick in [*range(1, 120, 2), *range(2, 121, 2)]:
            stack = [0x1000 + 16 * dice.randrange(4) for _ in range(dice.randrange(1, 6))]
            data.sample(event, pid, stack, period=dice.randrange(1, 9), time=start + tick)
        data.exit(pid)
        if pid % 20 == 0:
            data.round()
    return data


@pytest.mark.parametrize("form", ["file", "pipe", "compressed", "cut"])
def test_more_records_than_wait_between_threads(phost, tmp_path, form):
    data = many_batches()
    if form == "compressed":
        data.compress(piece=30000)
    path = data.write(tmp_path / "perf.data", pipe=form == "pipe")
    if form == "cut":
        path.write_bytes(path.read_bytes()[:-500_001])
    assert_same_on_any_number(phost, "-i", path)


def test_lean_stacks_and_derived_events(phost, ptarget, tmp_path):
    ptarget("record", "-e", "cpu-clock", "-F", 10000, "-g", "--off-cpu", "-m", "32M", "-o",
            tmp_path / "cap", "--", "sh", "-c", f"{steady_split()} 0.3 2; sleep 0.1")
    phost("receive", tmp_path / "cap", "-o", tmp_path / "perf.data")
    assert_same_on_any_number(phost, "-i", tmp_path / "perf.data", views=MAIN_VIEWS)


def test_stack_copies_of_stock_perf(phost, testdata, rootfs):
    assert_same_on_any_number(phost, "-i", testdata / "recordings/armv7/sqlite-stack.data",
                              "--symfs", rootfs("armv7"), views=MAIN_VIEWS)


def test_a_limit_on_addresses_is_not_spent_on_threads(phost, tmp_path):
    path = many_batches().write(tmp_path / "perf.data")
    limited = phost("script", "-i", path,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (40 << 20,) * 2))
    assert limited.stdout.count("cpu-clock") == 36000


def test_a_full_disk_is_a_failure(phost, tmp_path):
    path = many_batches().write(tmp_path / "perf.data")
    with open("/dev/full", "w") as full:
        result = phost("script", "-i", path, "--jobs", 3, stdout=full, check=False)
    assert result.returncode == 1 and "standard output" in result.stderr
