"""The events in nanoseconds that are derived from an --off-cpu recording."""

from collections import Counter

import pytest

from support import perfdata
from support.perfdata import MISC_PREEMPT, MISC_SWITCH_OUT, PerfData
from support.samples import samples

WORK, SLEEP, UNKNOWN = 0x1100, 0x1200, 1
# As in shared/thread_time.h.
BLOCKED, PREEMPTED, RUNNING, NO_STATE = range(4)
SAMPLED, UNSAMPLED, GOES_ON, ENDS = range(4)
OS_RELEASE = 4  # The feature section.


def recording(timer="cpu-clock", switch_flags=(perfdata.CONTEXT_SWITCH,), **kind):
    data = PerfData()
    data.timer = data.event(timer, chains=True, **kind)
    data.switches = data.event("off-cpu", chains=True, flags=switch_flags)
    return data


def wait(data, start, end, address=SLEEP, pid=7, misc=0, weight=1):
    data.sample(data.switches, pid, address, period=weight, time=start)
    data.switch(pid, MISC_SWITCH_OUT | misc, time=start)
    if end:
        data.switch(pid, time=end)


@pytest.fixture
def times(phost, tmp_path):
    """{(event, address): nanoseconds}"""
    def of(data, events, *options):
        found = Counter()
        path = data.write(tmp_path / "perf.data")
        for sample in samples(phost, path, "--event", events, *options):
            found[sample.event, sample.ip] += sample.period
        return found

    return of


def test_wall_time_is_running_plus_blocked_plus_preempted(times):
    data = recording()
    data.sample(data.timer, 7, WORK, period=200, time=1000)
    wait(data, 1100, 1800)
    wait(data, 1900, 2000, WORK, misc=MISC_PREEMPT)
    assert times(data, "wall-time,on-cpu,blocked,preempted") == {
        ("on-cpu", WORK): 200, ("blocked", SLEEP): 700, ("preempted", WORK): 100,
        ("wall-time", SLEEP): 700, ("wall-time", WORK): 300}
    assert times(data, "cpu-clock,off-cpu-switches") == {
        ("cpu-clock", WORK): 200, ("off-cpu-switches", SLEEP): 1, ("off-cpu-switches", WORK): 1}


def test_a_wait_that_outlasts_the_recording_counts_to_its_end(times):
    data = recording()
    wait(data, 1000, None)
    data.sample(data.timer, 8, WORK, time=5000)
    assert times(data, "blocked")["blocked", SLEEP] == 4000


def test_the_idle_task_and_the_dead_do_not_wait(times):
    data = recording()
    wait(data, 1000, 2000, pid=0)
    data.comm(7, "app", time=2100)
    data.exit(7, time=2200)
    wait(data, 2300, None)
    data.sample(data.timer, 8, WORK, time=9000)
    assert times(data, "wall-time") == {("wall-time", WORK): 1}


def test_a_lost_switch_record_invents_no_time(times):
    data = recording()
    wait(data, 1000, None)
    wait(data, 5000, 5100)
    data.switch(7, MISC_SWITCH_OUT, time=6000)
    data.switch(7, time=9000)
    assert times(data, "blocked")["blocked", SLEEP] == 100


def test_a_thinned_sample_carries_the_waits_that_it_stands_for(times):
    data = recording()
    wait(data, 1000, 1100, weight=4)
    assert times(data, "blocked")["blocked", SLEEP] == 400


def test_cycles_are_turned_into_the_time_spent_running(times):
    data = recording("cycles", type=perfdata.HARDWARE)
    wait(data, 500, 1000)
    wait(data, 1300, 2000)
    data.sample(data.timer, 7, WORK, period=123456, time=2100)
    data.sample(data.timer, 7, WORK, period=123456, time=2500)
    assert times(data, "on-cpu")["on-cpu", WORK] == 300 + 100 + 400


@pytest.mark.parametrize("lost, expected", [(False, 100 + 100 + 900), (True, 300)])
def test_ticks_that_a_clock_skipped_still_count(times, lost, expected):
    data = recording()
    data.sample(data.timer, 7, WORK, period=100, time=1000)
    wait(data, 1050, 2000)
    data.sample(data.timer, 7, WORK, period=100, time=2050)
    if lost:
        data.lost(5, time=2900)
    data.sample(data.timer, 7, WORK, period=100, time=2950)
    assert times(data, "on-cpu")["on-cpu", WORK] == expected


def test_a_time_filter_cuts_waits_to_its_range(times):
    data = recording()
    wait(data, 10**9, 9 * 10**9)
    assert times(data, "blocked", "--time", "2,3 8.5,20") == {("blocked", SLEEP): 15 * 10**8}


def test_another_event_ends_no_wait(times):
    data = recording()
    beside = data.event("cs", chains=True)
    data.sample(data.switches, 7, SLEEP, period=1, time=1000)
    data.sample(beside, 7, SLEEP, time=1001)
    data.switch(7, MISC_SWITCH_OUT, time=1002)
    data.switch(7, time=1500)
    assert times(data, "blocked") == {("blocked", SLEEP): 500}


def account(data, kind, state, nanoseconds, time):
    data.sideband(perfdata.SWITCH, data.pack("QII", nanoseconds, state, kind), 7, time=time)


def test_the_agents_accounts_take_the_place_of_switches(times):
    data = recording()
    account(data, GOES_ON, RUNNING, 0, time=1000)
    data.sample(data.timer, 7, WORK, period=999, time=1100)
    account(data, SAMPLED, RUNNING, 0, time=2000)
    data.sample(data.switches, 7, SLEEP, period=30, time=2000)
    account(data, SAMPLED, BLOCKED, 600, time=2000)
    account(data, UNSAMPLED, PREEMPTED, 50, time=2000)
    data.sample(data.timer, 7, WORK + 1, period=999, time=2100)
    account(data, SAMPLED, RUNNING, 350, time=2100)
    account(data, ENDS, NO_STATE, 1500, time=2500)
    assert times(data, "on-cpu,blocked,preempted") == {
        ("on-cpu", WORK): 100, ("on-cpu", WORK + 1): 350, ("blocked", SLEEP): 600,
        ("preempted", UNKNOWN): 50}
    walls = times(data, "wall-time")
    assert walls.total() == 1500 and walls["wall-time", UNKNOWN] == 50 + 400


def test_a_long_run_whose_samples_were_lost_is_not_given_to_the_next(times):
    data = recording()
    account(data, GOES_ON, RUNNING, 0, time=10**9)
    data.lost(999, time=2 * 10**9)
    data.sample(data.timer, 7, WORK, period=10**6, time=2 * 10**9)
    assert times(data, "on-cpu") == {("on-cpu", WORK): 10**6, ("on-cpu", UNKNOWN): 999 * 10**6}


@pytest.mark.parametrize("release, preempted", [("4.9.84", 100 + 20), ("4.19.0", 0)])
def test_an_old_kernels_stack_tells_preemption_from_blocking(times, tmp_path, release, preempted):
    names = ["_stext", "__schedule", "schedule", "preempt_schedule_irq", "do_work_pending",
             "do_nanosleep", "_etext"]
    at = {name: 0xffffffff81000000 + 0x100 * i for i, name in enumerate(names)}
    (tmp_path / "kallsyms").write_text("".join(f"{at[name]:x} T {name}\n" for name in names))
    data = recording()
    data.sections[OS_RELEASE] = data.string(release)
    account(data, GOES_ON, RUNNING, 0, time=500)
    for start, length, callers in [(1000, 100, ["preempt_schedule_irq", "do_nanosleep"]),
                                   (2000, 20, ["schedule", "do_work_pending"]),
                                   (3000, 3, ["schedule", "do_nanosleep", "do_work_pending"])]:
        wait(data, start, start + length, [at[name] + 8 for name in ["__schedule", *callers]])
    options = "--kallsyms", tmp_path / "kallsyms"
    assert times(data, "preempted", *options).total() == preempted
    assert times(data, "blocked", *options).total() == 123 - preempted


@pytest.mark.parametrize("has_accounts", [True, False])
def test_an_old_kernels_wait_without_named_frames_is_of_no_kind(phost, times, tmp_path,
                                                                has_accounts):
    unnamed = perfdata.KERNEL_START + 0x100
    data = recording()
    data.sections[OS_RELEASE] = data.string("4.9.84")
    if has_accounts:
        account(data, GOES_ON, RUNNING, 0, time=1000)
    wait(data, 1000, 1100, [unnamed, SLEEP])
    wait(data, 1100, 1120)
    assert times(data, "wall-time,blocked,preempted") == {("wall-time", unnamed): 100,
                                                          ("wall-time", SLEEP): 20}
    assert "neither blocked nor preempted" in phost("report", "-i", tmp_path / "perf.data").stderr


def test_the_ptrace_sampler_knows_the_kind_on_any_kernel(times):
    data = recording(switch_flags=())
    data.sections[OS_RELEASE] = data.string("3.10.14")
    account(data, SAMPLED, RUNNING, 0, time=2000)
    data.sample(data.switches, 7, SLEEP, time=2000)
    account(data, SAMPLED, BLOCKED, 600, time=2000)
    assert times(data, "blocked") == {("blocked", SLEEP): 600}


def test_a_restated_wait_keeps_its_stack_unless_records_are_missing(times):
    data = recording()
    account(data, GOES_ON, RUNNING, 0, time=1000)
    wait(data, 1000, None)
    account(data, GOES_ON, BLOCKED, 500, time=1500)
    account(data, GOES_ON, BLOCKED, 100, time=1600)
    account(data, GOES_ON, BLOCKED, 100, time=9000)
    data.switch(7, time=9030)
    assert times(data, "blocked") == {("blocked", SLEEP): 600, ("blocked", UNKNOWN): 30}
