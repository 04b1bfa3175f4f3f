"""What `report` and `script` cache or do in batches gives the answers of the long way."""

import random
from collections import Counter

import pytest

from support.perfdata import PerfData

KERNEL_START = 0xffffffff81000000
UNKNOWN_WEIGHT_ADDRESS = 1


def test_functions_that_share_sixteen_bytes(phost, tmp_path):
    dice, names, lines = random.Random(1), [], []
    for number in range(300):
        lines.append(f"{KERNEL_START + len(names):x} T f{number}\n")
        size = dice.choice([1, 2, 5, 15, 16, 17, 40, 300]) if number != 150 else 70000
        names += [f"f{number}+{offset:#x}" for offset in range(size)]
    (tmp_path / "kallsyms").write_text("".join(lines) + f"{KERNEL_START + len(names):x} T _etext\n")
    data = PerfData()
    event = data.event("cpu-clock", chains=True)
    data.mmap(-1, KERNEL_START, len(names), "[kernel.kallsyms]")
    small = [offset for offset, name in enumerate(names) if not name.startswith("f150+")]
    offsets = [*small, *small, *range(0, len(names), 61)]
    dice.shuffle(offsets)
    for offset in offsets:
        data.sample(event, 1, KERNEL_START + offset)
    arguments = "-i", data.write(tmp_path / "perf.data"), "--kallsyms", tmp_path / "kallsyms"

    printed = phost("script", "-F", "ip,sym,symoff", *arguments).stdout.split()[1::2]
    is_right = printed == [names[offset] for offset in offsets]
    assert is_right
    rows = phost("report", "-q", "-g", "none", "-F", "sample,sym", *arguments).stdout.split()
    assert (dict(zip(rows[2::3], map(int, rows[::3])))
            == Counter(names[offset].partition("+")[0] for offset in offsets))


def test_a_mapping_that_is_replaced_between_samples(phost, tmp_path):
    data = PerfData()
    event = data.event("cpu-clock")
    for name in "abab":
        data.mmap(7, 0x1000, 0x1000, f"/missing/{name}")
        for _ in range(50):
            data.sample(event, 7, 0x1100)
    printed = phost("script", "-F", "ip,dso", "-i", data.write(tmp_path / "perf.data")).stdout
    assert printed.split()[1::2] == [f"(/missing/{name})" for name in "abab" for _ in range(50)]


@pytest.mark.parametrize("jobs", [1, 3])
def test_summing_in_batches_agrees_with_a_filter_that_keeps_all(phost, tmp_path, jobs):
    data, dice = PerfData(), random.Random(2)
    events = [data.event(name, chains=True) for name in ("cpu-clock", "page-faults")]
    for pid in 10, 26:
        data.comm(pid, f"job{pid}")
        data.mmap(pid, 0x1000, 0x1000, f"/missing/lib{pid}.so")
    for number in range(20000):
        callers = [dice.choice([0x1200, 0x1300, 0x9000]) for _ in range(dice.randrange(4))]
        leaf = dice.choice([0x1000 + dice.randrange(9), KERNEL_START])
        data.sample(dice.choice(events), dice.choice([10, 26]), [leaf, *callers],
                    period=dice.randrange(1, 9))
        if number % 7000 == 1:  # A sample of no mode, which the batches leave to the long way.
            data.sample(events[0], 10, UNKNOWN_WEIGHT_ADDRESS)
            data.records[-1] = data.records[-1][:4] + bytes(2) + data.records[-1][6:]
    path = data.write(tmp_path / "perf.data")
    plain, filtered = (phost("report", "-q", "-n", "-i", path, "--jobs", jobs, *more).stdout
                       for more in ([], ["--comms", "job10,job26"]))
    assert plain and plain == filtered


@pytest.mark.parametrize("rings", [1, 2, 3, 7])
def test_rings_are_merged_by_time_and_equal_times_keep_their_order(phost, tmp_path, rings):
    data, dice, samples = PerfData(), random.Random(rings), []
    event = data.event("cpu-clock")
    for start in range(10**9, 10**9 + 1000, 100):
        for _ in range(rings):
            for time in sorted(start + dice.randrange(150) for _ in range(dice.randrange(40))):
                samples.append((time, len(samples) + 1))
                data.sample(event, 1, 0x1000, period=len(samples), time=time)
        data.round()
    printed = phost("script", "-F", "period", "-i", data.write(tmp_path / "perf.data")).stdout
    assert list(map(int, printed.split())) == [period for _, period in sorted(samples)]


@pytest.mark.parametrize("options, decimals", [([], 6), (["--ns"], 9)])
def test_each_line_has_its_own_task_time_and_period(phost, tmp_path, options, decimals):
    data, dice, names, expected = PerfData(cpus=True), random.Random(3), {}, []
    events = [data.event(name) for name in ("cpu-clock", "task-clock")]
    for number in range(2000):
        tid, cpu, period = dice.choice([5, 69, 133]), dice.randrange(2), dice.choice([1, 1, 999])
        event, time = dice.choice(events), data.time + dice.randrange(1, 10**8)
        if tid not in names or number % 50 == 0:
            names[tid] = f"name{number}"
            data.comm(5, names[tid], tid, time=time)
        data.sample(event, 5, 0x1000, tid=tid, cpu=cpu, period=period, time=time)
        fraction = f"{time % 10**9:09}"[:decimals]
        expected.append(f"{names[tid]} {tid} [{cpu:03}] {time // 10**9}.{fraction}: {period} "
                        f"{event.name}:")
    printed = phost("script", "-F", "comm,tid,cpu,time,period,event", *options, "-i",
                    data.write(tmp_path / "perf.data")).stdout
    assert [" ".join(line.split()) for line in printed.splitlines()] == expected
