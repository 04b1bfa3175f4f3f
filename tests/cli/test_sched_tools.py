"""phost sched and timechart, against stock perf and against a schedule that is known."""

import random
import re
from xml.etree import ElementTree

import pytest

from support import perfdata as pd
from support import reports, traces

NAMES = {0: "swapper", 7: "control", 8: "worker", 9: "worker", 10: "<b>&", 11: "late"}
SLEEPS, WAITS_FOR_IO, PREEMPTED = 1, 2, 256


class Schedule(traces.Trace):
    def __init__(self, wakeup="sched_wakeup", **options):
        events = ["sched_switch", wakeup, "sched_wakeup_new", "sched_stat_runtime",
                  "sched_migrate_task"]
        super().__init__(*(f"sched:{name}" for name in events), **options)
        self.wakeup, self.current = wakeup, [0, 0]
        for pid in (7, 8, 9, 10):
            self.comm(pid, NAMES[pid])

    def note(self, name, cpu, pid, *values, **where):
        self.hit(f"sched:{name}", NAMES[pid].encode(), pid, *values, pid=self.current[cpu], cpu=cpu,
                 **where)

    def wake(self, cpu, pid, **where):
        self.note(self.wakeup, cpu, pid, 120, cpu, **where)

    def run(self, cpu, pid, state=SLEEPS, **where):
        self.note("sched_switch", cpu, self.current[cpu], 120, state if self.current[cpu] else 0,
                  NAMES[pid].encode(), pid, 120, **where)
        self.current[cpu] = pid


def busy_schedule(path, **options):
    trace, chance = Schedule(**options), random.Random(2)
    ready, asleep = [7, 8], [9, 10]
    for step in range(1500):
        cpu, time = chance.randrange(2), trace.time + chance.randrange(1000, 900000)
        old = trace.current[cpu]
        if step == 700:
            trace.fork(11, 11, 7)
            trace.comm(11, "late")
            trace.note("sched_wakeup_new", cpu, 11, 120, cpu)
            ready.append(11)
        elif asleep and chance.random() < 0.4:
            ready.append(asleep.pop(chance.randrange(len(asleep))))
            trace.wake(cpu, ready[-1], time=time)
        elif old and chance.random() < 0.1:
            trace.wake(1 - cpu, old, time=time)
        elif ready and chance.random() < 0.1:
            trace.note("sched_migrate_task", cpu, ready[0], 120, cpu, 1 - cpu, time=time)
        elif old or ready:
            state = chance.choice([0, SLEEPS, WAITS_FOR_IO][not ready:])
            if old:
                trace.note("sched_stat_runtime", cpu, old, 120, chance.randrange(10**6), time=time)
            trace.run(cpu, ready.pop(0) if ready else 0, state, time=time + 100)
            (asleep if state else ready).extend([old] if old else [])
    return trace.write(path)


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return busy_schedule(tmp_path_factory.mktemp("sched") / "perf.data")


def words(text):
    return [line.split() for line in text.splitlines()]


def both(phost, path, options):
    return [program("sched", "-i", path, *options.split()).stdout
            for program in (phost, reports.perf)]


@pytest.mark.parametrize("options", ["latency", "latency -p", "latency -s runtime", "lat -ps pid"])
def test_latency_is_perfs(phost, busy, options):
    ours, theirs = both(phost, busy, options)
    assert ours == theirs and ours.count("avg:") >= 4


@pytest.mark.parametrize("options", ["", "-w", "-nV --state", "-t 7,9 -w", "-C 1"])
def test_timehist_is_perfs(phost, busy, options):
    ours, theirs = ([line.rstrip() for line in text.replace("swapper ", "<idle>  ").splitlines()]
                    for text in both(phost, busy, f"timehist {options}"))
    assert ours == theirs and len(ours) > 50


def test_runs_are_cut_to_the_time(phost, busy):
    """perf adds what it cuts off a run to the wait before it, so waits aren't compared."""
    ours, theirs = ([line[:3] + line[-1:] for line in words(text)]
                    for text in both(phost, busy, "timehist --time 1.1003,1.2007"))
    assert ours == theirs and ours[-1][0] == "1.200700"


@pytest.mark.parametrize("options", ["-sM", "-s --state", "-sM -p 8"])
def test_the_summary_is_perfs(phost, busy, options):
    ours, theirs = both(phost, busy, f"timehist {options}")
    assert sorted(ours.splitlines()) == sorted(theirs.splitlines()) and "worker[8]" in ours


def test_migrations_are_perfs(phost, busy):
    ours, theirs = (words(text.replace("swapper", "<idle>"))
                    for text in both(phost, busy, "timehist -M"))
    assert ours == theirs and any("migrated:" in line for line in ours)


def test_the_map_is_perfs(phost, busy):
    ours, theirs = both(phost, busy, "map --compact")
    assert ours == theirs
    assert list(map(sorted, words(phost("sched", "map", "-i", busy).stdout))) == [
        sorted(line) for line in words(re.sub(r" \(CPU \d\)", "", theirs))]


def test_sched_waking_counts_as_a_wakeup(phost, busy, tmp_path):
    waking = busy_schedule(tmp_path / "perf.data", wakeup="sched_waking", big_endian=True)
    for action in ("latency", "timehist"):
        assert phost("sched", action, "-i", waking).stdout == \
            phost("sched", action, "-i", busy).stdout
    assert phost("sched", "latency", "--as-perf-6.1", "-i", waking).stdout == \
        reports.perf("sched", "-i", busy_schedule(waking, wakeup="sched_waking"), "latency").stdout


def delays(phost, path, *options):
    """{name: (switches, the longest delay in milliseconds)}"""
    text = phost("sched", "latency", "-i", path, *options).stdout
    return {name: (int(count), float(longest)) for name, count, longest
            in re.findall(r"^  (.*):\S+ +\|.*?\| +(\d+) \|.*?max: +(\S+)", text, re.M)}


@pytest.fixture
def gapped(tmp_path):
    """A record each millisecond. `control` waits for 1 ms, for 2, and across a gap."""
    trace = Schedule()
    trace.wake(0, 7)
    trace.run(0, 7)
    trace.run(0, 10, PREEMPTED)
    trace.run(1, 8)
    trace.run(1, 7)
    trace.run(1, 0, 0)
    trace.lost(5, cpu=1, time=trace.time + 50 * 10**6)
    trace.run(1, 7)
    trace.run(1, 0)
    trace.run(0, 0)
    return trace.write(tmp_path / "perf.data")


def test_no_delay_reaches_across_lost_records(phost, gapped):
    assert delays(phost, gapped)["control"] == (2, 2.0)
    lines = words(phost("sched", "timehist", "-i", gapped, "-t", 7).stdout)
    assert lines[-2][1:] == "lost 5 events on cpu 1".split()
    assert lines[-1][-3:] == ["0.000", "0.000", "1.000"]


def test_filters_choose_among_the_delays(phost, gapped):
    assert delays(phost, gapped, "-C", 0, "-c", "control") == {"control": (1, 1.0)}
    assert delays(phost, gapped, "--time", "1.009,", "--pid", 7) == {"control": (1, 2.0)}


def test_the_delays_of_perfs_file_are_an_event_when_asked_for(phost, gapped):
    (_, rows), = reports.weights(phost, "-i", gapped, "--event", "ready", sort="comm")
    assert rows["control", ] == (2, 3 * 10**6)
    assert "ready" not in phost("script", "-i", gapped).stdout


def test_switch_records_alone_give_runs_and_preemptions(phost, tmp_path):
    data = pd.PerfData(cpus=True)
    data.event("dummy", flags=[pd.CONTEXT_SWITCH])
    data.comm(7, "control")
    for old, new, misc in [(0, 7, 0), (7, 8, pd.MISC_PREEMPT), (8, 7, 0), (7, 0, 0)]:
        data.sideband(pd.SWITCH + 1, data.pack("ii", new, new), old, misc=misc | pd.MISC_SWITCH_OUT)
    path = data.write(tmp_path / "perf.data")
    result = phost("sched", "latency", "-i", path)
    assert re.search(r"control:7 +\| +2.000 ms \| +2 \|.*max: +1.000", result.stdout)
    assert "has no wake-ups" in result.stderr and "no samples" not in result.stderr
    data.sideband(pd.SWITCH + 1, data.pack("ii", 0, 0), 7, misc=pd.MISC_SWITCH_OUT, cpu=1)
    summary = words(phost("sched", "timehist", "-s", "-i", data.write(path), "-t", 7).stdout)
    assert summary[5][:4] + summary[5][-1:] == ["control[7]", "-1", "3", "2.000", "1"]


def test_timehist_prints_stacks(phost, tmp_path):
    at = traces.kallsyms(tmp_path / "kallsyms", ["__schedule", "schedule", "do_nanosleep", "enter"])
    trace = Schedule(chains=True)
    trace.run(0, 7)
    trace.run(0, 0, stack=list(at.values()))
    ours, theirs = both(phost, trace.write(tmp_path / "perf.data"),
                        f"timehist --kallsyms {tmp_path}/kallsyms")
    assert words(ours) == words(theirs) and ours.endswith("do_nanosleep <- enter\n")


def chart(phost, path, *options):
    """{row: [(class, width)]}"""
    root = ElementTree.fromstring(phost("timechart", "-i", path, "-o", "-", *options).stdout)
    return {row[0].text: [(bar.get("class"), float(bar.get("width")))
                          for bar in row.findall("{*}rect")] for row in root.findall("{*}g")}


def test_the_timechart_has_each_span_to_scale(phost, gapped):
    rows = chart(phost, gapped, "--time", "1.006,1.011", "-w", 500)
    assert rows["control 7"] == [("ready", 100), ("running", 100), ("ready", 200), ("running", 100)]
    assert rows["CPU 1"] == [("running", 100)] * 2 and "<b>& 10" in rows
    rows = chart(phost, gapped, "-T", "-p", "control", "--highlight", "control")
    assert list(rows) == ["lost", "control 7"] and rows["lost"][0][1] > 800
    assert sum(width for _, width in rows["control 7"]) < 200
    assert "marked" in dict(rows["control 7"])


def test_the_timechart_merges_what_is_narrower_than_a_pixel(phost, busy):
    rows = chart(phost, busy, "-w", 100, "-n", 2)
    assert len(rows) == 4 and all(20 < len(bars) <= 200 for bars in rows.values())


@pytest.mark.parametrize("command, status, message", [
    ("sched latency", 1, "record with --sched"), ("timechart", 1, "record with --sched"),
    ("sched replay", 2, "is not latency"), ("sched latency -s size", 2, "'size' is none of"),
    ("sched map --symbols main", 2, "don't apply"), ("timechart -w 0", 2, "--width takes")])
def test_errors(phost, tmp_path, command, status, message):
    traces.Trace("lock:contention_end").write(tmp_path / "perf.data")
    result = phost(*command.split(), check=False, cwd=tmp_path)
    assert result.returncode == status and message in result.stderr
