"""phost delays and the Perfetto export, on generated schedules whose every time is known."""

import json
import random

import pytest

from support import perfdata as pd, perfetto, schedules, tools
from support.named import MILLISECOND
from support.samples import samples
from support.schedules import CONTROL, HOG, IDLE, LOGGER, SLEEP, TAKER, Story

CLEAN_NAME = "<b>?[1m&"
OS_RELEASE = 4  # The feature section.


@pytest.fixture
def delays(phost):
    def run(story, *options, status=3):
        result = phost("delays", "--json", *story.arguments(), *options, check=False)
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout)

    return run


def causes(delay):
    return [(each["kind"], each.get("function"), round(each["ns"] / MILLISECOND, 1))
            for each in delay.get("causes", delay.get("meanwhile"))]


def with_one(tmp_path, tell):
    story = Story(tmp_path)
    story.cycles(12)
    tell(story)
    story.cycles(12)
    return story


def test_late_cycles_are_divided_and_their_causes_ranked(delays, tmp_path):
    found = delays(schedules.troubled(tmp_path), "--deadline", "10ms")
    preempted, locked = found["late_cycles"]
    assert (preempted["start_ns"], preempted["ns"]) == (2110 * MILLISECOND, 14 * MILLISECOND)
    assert causes(preempted) == [("preempted", "encode", 13)]
    assert preempted["causes"][0]["task"] == {
        "comm": CLEAN_NAME, "pid": CONTROL, "tid": HOG, "priority": "real-time priority 60"}
    assert preempted["usual_ns"] == MILLISECOND
    assert causes(locked) == [("lock", "update", 11)]
    assert locked["causes"][0]["task"]["tid"] == LOGGER
    assert causes(locked["causes"][0]) == [("own-code", "flush", 11)]
    assert [each["kind"] for each in found["findings"]] == ["preempted", "lock"]
    control = found["threads"][0]
    assert (control["tid"], control["period_ns"], control["late"]) == (CONTROL, 10 * MILLISECOND, 2)
    assert [control["cycles"][key] / MILLISECOND for key in ("p50_ns", "max_ns")] == [1, 14]
    assert control["worst_delay"]["ns"] == 13 * MILLISECOND
    assert found["gaps"] == [{"start_ns": 2341 * MILLISECOND, "ns": 59 * MILLISECOND}]


def test_both_byte_orders_give_the_same(delays, tmp_path):
    little, big = (delays(schedules.troubled(tmp_path, big_endian=order), "--deadline", "10ms")
                   for order in (False, True))
    assert [(each["comm"], each["priority"], each["delays"]) for each in big["threads"]] == \
        [(each["comm"], each["priority"], each["delays"]) for each in little["threads"]]


def test_the_first_screen_says_what_to_mend(phost, tmp_path):
    result = phost("delays", "--deadline", "10ms", *schedules.troubled(tmp_path).arguments(),
                   check=False)
    screen = "\n".join(result.stdout.splitlines()[:24])
    assert result.returncode == 3 and "\x1b" not in result.stdout
    assert screen.startswith("2 of 41 cycles of control (70) missed the deadline of 10.0 ms.")
    for text in (f"1. control was ready while {CLEAN_NAME} (71, real-time priority 60) ran, in "
                 "encode", "2. control waited for a lock in update, held by logger (72, nice 0)",
                 "futex_wait [k] < pthread_mutex_lock < update < main",
                 "100% of that time, logger ran its own code, in flush", "1 gap of 59.0 ms"):
        assert text in screen


@pytest.mark.parametrize("stack, kind, function", [
    ("main;solve", "own-code", "solve"), ("main;solve;sys_read", "system-call", "solve"),
    ("main;solve;do_page_fault", "page-faults", "solve")])
def test_running_long_is_told_from_the_usual_work(delays, tmp_path, stack, kind, function):
    def tell(story):
        story.release()
        story.work("main;filter", 1)
        story.work(stack, 11)
        story.work("main;filter", 1)  # It catches up with the period that began meanwhile.
        story.sleep()

    late, = delays(with_one(tmp_path, tell), "--deadline", "10ms")["late_cycles"]
    assert causes(late) == [(kind, function, 11)] and late["usual_ns"] == 2 * MILLISECOND


def test_a_kernel_stack_that_stops_early_goes_with_its_like(delays, tmp_path):
    def tell(story):
        story.release()
        story.work("main;solve;clear_page", 5)
        story.work("main;solve;do_page_fault", 8)
        story.sleep()

    late, = delays(with_one(tmp_path, tell), "--deadline", "10ms")["late_cycles"]
    assert causes(late) == [("page-faults", "solve", 11)]


def test_a_late_timer_counts_from_when_it_was_due(delays, tmp_path):
    def tell(story):
        story.await_period(before=1)
        story.interrupt(8)
        story.advance(5)
        story.release(waits=False)
        story.work("main;filter", 1)
        story.sleep()

    late, = delays(with_one(tmp_path, tell), "--deadline", "10ms")["late_cycles"]
    assert causes(late) == [("interrupts", None, 7), ("unexplained", None, 5)]
    assert late["causes"][0]["text"] == "was held up by interrupts: softirq NET_RX"


def test_lost_records_are_a_gap_and_never_a_cause(delays, tmp_path):
    def tell(story):
        story.release()
        story.wake(HOG)
        story.switch_to(HOG)
        story.gap(45)
        story.switch_to(CONTROL, "serve;futex_wait;__schedule")
        story.sleep()

    found = delays(with_one(tmp_path, tell), "--deadline", "10ms", status=0)
    assert not found["findings"] and [each["ns"] for each in found["gaps"]] == [45 * MILLISECOND]
    assert found["threads"][0]["delays"]["max_ns"] == 0


def test_a_hang_at_the_end_is_late(delays, tmp_path):
    story = Story(tmp_path)
    story.cycles(12)
    story.release()
    story.switch_to(LOGGER, "main;update;pthread_mutex_lock;futex_wait;__schedule")
    story.work("serve;flush", 30)
    story.switch_to(IDLE, "serve;futex_wait;__schedule")
    late, = delays(story, "--deadline", "10ms")["late_cycles"]
    assert late["cut"] and causes(late) == [("lock", "update", 30)]
    assert "holder is unknown" in late["causes"][0]["text"]


@pytest.mark.parametrize("stack", ["main;update;sem_wait", "main;update"])
def test_a_futex_alone_has_a_waker_and_no_holder(delays, tmp_path, stack):
    def tell(story):
        story.release()
        story.switch_to(LOGGER, f"{stack};futex_wait;__schedule")
        story.work("serve;flush", 11)
        story.wake(CONTROL)
        story.switch_to(CONTROL, "serve;futex_wait;__schedule")
        story.sleep()

    late, = delays(with_one(tmp_path, tell), "--deadline", "10ms")["late_cycles"]
    assert causes(late) == [("other-task", "update", 11)]
    assert late["causes"][0]["text"] == "waited for logger (72, nice 0) in update"


@pytest.mark.parametrize("last, expected", [
    (LOGGER, [("last held by logger (72, nice 0)", 12)]),
    (TAKER, [("whose holder is unknown", 9), ("held by taker (73, nice 0)", 3)])])
def test_a_lock_that_changed_hands_is_not_all_its_last_holders(delays, tmp_path, last, expected):
    """The hog releases it and wakes the logger, but another thread may take it first."""
    locking = "main;update;pthread_mutex_lock;futex_wait;__schedule"

    def tell(story):
        story.release()
        story.switch_to(LOGGER, locking)
        story.switch_to(HOG, locking)
        story.work("serve;encode", 9)
        story.wake(LOGGER)
        story.switch_to(last, "serve;futex_wait;__schedule")
        story.work("serve;flush", 3)
        story.wake(CONTROL)
        story.switch_to(CONTROL, "serve;futex_wait;__schedule")
        story.sleep()

    late, = delays(with_one(tmp_path, tell), "--deadline", "10ms")["late_cycles"]
    assert [(each["text"], each["ns"]) for each in late["causes"]] == [
        (f"waited for a lock in update, {holder}", time * MILLISECOND) for holder, time in expected]


@pytest.mark.parametrize("has_interrupts", [True, False])
def test_own_code_is_a_fact_only_where_interrupts_were_recorded(delays, tmp_path, has_interrupts):
    story = Story(tmp_path, has_interrupts=has_interrupts)
    story.cycles(12)
    story.release()
    story.work("main;solve", 12)
    story.sleep()
    story.cycles(12)
    assert delays(story, "--deadline", "10ms")["findings"][0]["text"] == (
        "ran its own code longer than usual, in solve"
        + ("" if has_interrupts else ", or was held up by interrupts there"))


@pytest.mark.parametrize("by_interrupt, is_sampled", [(True, False), (True, True), (False, False)])
def test_the_rest_of_a_waking_interrupt_is_not_taken_for_another_task(delays, tmp_path,
                                                                      by_interrupt, is_sampled):
    def tell(story):
        story.switch_to(LOGGER)
        story.await_period()
        story.wake(CONTROL, by_interrupt)
        if is_sampled:
            story.work("serve;flush", 1)
        else:
            story.advance(0.9)
        story.switch_to(CONTROL)
        story.work("main;filter", 1)
        story.sleep()

    late, = delays(with_one(tmp_path, tell), "--deadline", "1500us", "--comms",
                   "control")["late_cycles"]
    cause, = late["causes"]
    assert cause["kind"] == "preempted"
    assert ("or was held up by interrupts" in cause["text"]) == (by_interrupt and not is_sampled)


def test_an_old_kernels_wait_without_named_frames_has_no_cause(phost, tmp_path):
    data = pd.PerfData(cpus=True)
    waits = data.event("sched-wait", chains=True, config=pd.CONFIGS["cs"],
                       flags=[pd.CONTEXT_SWITCH])
    data.sections[OS_RELEASE] = data.string("4.9.84")
    data.comm(7, "control")
    data.mmap(7, 0x1000, 0x1000, "/bin/app")

    def wait(address, start, end):
        data.sample(waits, 7, [pd.KERNEL_START + 0x100, address], time=start * MILLISECOND)
        data.switch(7, pd.MISC_SWITCH_OUT, time=start * MILLISECOND)
        data.switch(7, time=end * MILLISECOND)

    for start in range(2000, 2400, 20):
        if start == 2200:
            wait(0x1200, start + 1, start + 13)
        wait(0x1100, start + (14 if start == 2200 else 1), start + 20)
    path = data.write(tmp_path / "perf.data")
    found = json.loads(phost("delays", "--json", "--deadline", "10ms", "-i", path,
                             check=False).stdout)
    assert [(each["kind"], each["ns"]) for each in found["findings"]] == [
        ("unexplained", 12 * MILLISECOND)]
    assert "blocked or preempted" in found["findings"][0]["text"]
    assert not samples(phost, path, "--event", "blocked")
    assert samples(phost, path, "--event", "wait-time")


@pytest.mark.parametrize("seed", range(6))
def test_exactly_the_late_cycles_are_blamed_however_the_loop_sleeps(delays, tmp_path, seed):
    dice, story, late = random.Random(seed), Story(tmp_path), []
    for _ in range(200):
        if seed % 2:
            story.advance(7)
        story.release(waits=not seed % 2)
        start, own, other = story.time, dice.choice([1, 1, 1, 2]), dice.choice([0] * 20 + [6, 17])
        story.work("main;filter", own)
        if other:
            story.wake(HOG)
            story.switch_to(HOG)
            story.work("serve;encode", other)
            story.switch_to(CONTROL, "serve;futex_wait;__schedule")
        story.switch_to(IDLE, SLEEP)
        late += [(start, story.time - start)] * (own + other > 10)
    found = delays(story, "--deadline", "10ms")["late_cycles"]
    assert sorted((each["start_ns"], each["ns"]) for each in found) == late
    for each in found:
        parts = each["usual_ns"] + each["small_ns"] + sum(cause["ns"] for cause in each["causes"])
        assert abs(parts - each["ns"]) < 10 and each["causes"][0]["kind"] == "preempted"


def test_the_gate_and_the_filters(phost, delays, tmp_path):
    story = schedules.troubled(tmp_path)
    assert delays(story, "--deadline", "15ms", status=0)["late"] == 0
    assert delays(story, status=0)["late"] == 2
    assert delays(story, "--deadline", "0.0125s")["late"] == 1
    for filter in (["--time", "2.2,2.3"], ["--symbols", "flush"]):
        late, = delays(story, "--deadline", "10ms", *filter)["late_cycles"]
        assert late["causes"][0]["kind"] == "lock"
    nobody = phost("delays", "--deadline", "10ms", "--comms", "nobody", *story.arguments(),
                   check=False)
    assert nobody.returncode == 1 and "no cycle could be held" in nobody.stderr
    for bad in ("10", "0ms", "ms", "1.2.3ms", "-1ms", "10msec"):
        refused = phost("delays", f"--deadline={bad}", *story.arguments(), check=False)
        assert refused.returncode == 2 and "with its unit" in refused.stderr


def test_a_recording_without_switches_is_refused(phost, tmp_path):
    data = pd.PerfData()
    data.sample(data.event("cpu-clock"), 7, 0x1000)
    path = data.write(tmp_path / "perf.data")
    assert "record with --sched" in phost("delays", "-i", path, check=False).stderr
    assert "with --sched" in phost("export", "--deadline", "1ms", "-i", path, "-o",
                                   tmp_path / "page.html", check=False).stderr


@pytest.mark.parametrize("options, complaint", [
    (["--trigger", "late=10"], "--trigger takes"), (["--trigger", "soon"], "--trigger takes"),
    (["--overwrite=1K"], "from 16K to 64M"), (["--sched", "-C", "0"], "leave out -C")])
def test_the_agent_refuses_bad_options(ptarget, options, complaint):
    result = ptarget("record", *options, "--", "true", check=False)
    assert result.returncode == 2 and complaint in result.stderr


def test_what_a_stalled_link_drops_is_a_gap(phost, ptarget, tmp_path):
    """The reader pauses until the workload has switched far more often than the buffers hold."""
    (tmp_path / "switch.py").write_text(
        "import os\n(a, b), (c, d) = os.pipe(), os.pipe()\n"
        "source, sink = (a, d) if os.fork() else (c, b)\nif sink == b: os.write(b, b'x')\n"
        "for _ in range(60000): os.write(sink, os.read(source, 1))\n")
    work = ("until [ -s reader ]; do sleep 0.1; done; kill -STOP $(cat reader); "
            "end=$(($(wc -c <capture) + 150000)); /usr/bin/python3 switch.py; "
            "kill -CONT $(cat reader); "
            "until [ $(wc -c <capture) -gt $end ]; do sleep 0.1; done; sleep 1")
    line = ('"$0" record --sched -m 16M -o - -- taskset -c 0 sh -c "$1" | '
            "sh -c 'echo $$ >reader; exec cat' >capture")
    tools.run("sh", "-c", line, ptarget, work, cwd=tmp_path)
    result = phost("delays", "--json", "-i", tmp_path / "capture")
    assert json.loads(result.stdout)["gaps"] and "the link was too slow" in result.stdout


def test_waits_are_events_like_any_other(phost, tmp_path):
    arguments = schedules.troubled(tmp_path).arguments()
    folded = phost("export", "-f", "folded", "--event", "blocked", *arguments).stdout
    assert f";update;pthread_mutex_lock;futex_wait;__schedule {11 * MILLISECOND}" in folded
    assert "waker=72" in phost("script", "--event", "blocked", *arguments).stdout
    folded = phost("export", "-f", "folded", "--event", "ready", *arguments).stdout
    assert folded.startswith(f"control;main;filter {13 * MILLISECOND}\n#")


def test_perfetto_gets_the_same_slices(phost, tmp_path):
    story = schedules.troubled(tmp_path)
    phost("export", "-o", tmp_path / "trace.pftrace", "--deadline", "10ms", *story.arguments())
    trace = perfetto.Trace(tmp_path / "trace.pftrace")

    def milliseconds(slices):
        return [((start - story.start) / MILLISECOND, (end - start) / MILLISECOND, what)
                for start, end, what in slices if end > start]

    runs = milliseconds(trace.runs[0])
    assert [each for each in runs if each[2] != CONTROL] == [
        (111, 13, HOG), (231, 11, LOGGER), (341, 59, 1 << 22)]
    assert sum(length for _, length, tid in runs if tid == CONTROL) == 42
    assert (story.start + 242 * MILLISECOND, LOGGER, CONTROL) in trace.wakeups
    late = milliseconds(trace.slices["Late cycles"])
    assert [each[:2] for each in late] == [(110, 14), (230, 12)]
    assert "waited for a lock in update" in trace.slices["Late cycles"][1][2]
    assert [each[:2] for each in milliseconds(trace.slices["Gaps"])] == [(341, 59)]
    assert trace.stacks == {"main;filter": 42, "serve;encode": 13, "serve;flush": 11}
    assert trace.threads[HOG] == CLEAN_NAME
