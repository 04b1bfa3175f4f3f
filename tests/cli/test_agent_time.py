"""Clocks and off-CPU time on the desk's own kernel, against what the workload knows of itself."""

import re
import signal
import subprocess
import time
from collections import Counter

import pytest

from support import reports, tools
from support.links import finish
from support.relay import BAUD_115200, SerialRelay
from support.samples import samples

SECOND = 10 ** 9
UNKNOWN = "[unknown time]"


@pytest.fixture(scope="module")
def timed():
    return tools.compile_program(tools.native_arch(), "timed.c", "-O1 -g -static", "glibc")


def weights_by_frame(phost, data, *options):
    """The weight under each function, and under "" all of it."""
    found = Counter()
    for line in phost("export", "-f", "folded", "-i", data, *options).stdout.splitlines():
        stack, period = line.rsplit(" ", 1)
        found.update(dict.fromkeys(["", *stack.split(";")], int(period)))
    return found


def assert_times_add_up_to_lives(phost, data, threads):
    """By the kernel's own records of each thread's start and end."""
    dump = phost("report", "-D", "-i", data).stdout
    walls = Counter()
    for sample in samples(phost, data, "--event", "wall-time"):
        walls[sample.tid] += sample.period
    for tid in threads:
        born, died = map(int, re.findall(
            rf"(\d+) 0x\w+ \[\w+\]: PERF_RECORD_(?:FORK|EXIT)\(\d+:{tid}\)", dump))
        assert walls[tid] == pytest.approx(died - born, rel=0.001)


def test_times_are_those_that_the_program_reads(phost, ptarget, timed, tmp_path):
    printed = ptarget("record", "-e", "cpu-clock", "--", timed, "spin", 0.1, cwd=tmp_path).stdout
    start, end = map(int, printed.split())
    phost("receive", "ptarget.cap", cwd=tmp_path)
    for reader in phost, reports.perf:
        text = reader("script", "--ns", "-F", "time,ip,sym", cwd=tmp_path).stdout
        times = [int("".join(time)) for time in re.findall(r"(\d+)\.(\d+):.* spin$", text, re.M)]
        assert times and start <= min(times) and max(times) <= end
    assert "use_clockid: 1, clockid: 1" in reports.perf("evlist", "-v", cwd=tmp_path).stdout


@pytest.mark.parametrize("name, clock", [
    ("realtime", time.CLOCK_REALTIME), ("CLOCK_BOOTTIME", time.CLOCK_BOOTTIME),
    ("4", time.CLOCK_MONOTONIC_RAW)])
def test_another_clock_can_be_chosen(phost, ptarget, timed, tmp_path, name, clock):
    start = time.clock_gettime_ns(clock)
    ptarget("record", "-e", "cpu-clock", "--off-cpu", "-k", name, "--", timed, "spin", 0.05,
            cwd=tmp_path)
    end = time.clock_gettime_ns(clock)
    phost("receive", "ptarget.cap", cwd=tmp_path)
    for reader in phost, reports.perf:
        times = reader("script", "--ns", "-F", "time", cwd=tmp_path).stdout.split()
        assert times and all(start < int(re.sub(r"\D", "", each)) < end for each in times)


@pytest.mark.parametrize("arguments, advice", [
    (["-k", "sundial"], "-k takes monotonic"), (["-k", 2], "-k takes monotonic"),
    (["-k", "perf", "--off-cpu"], "leave out -k perf"),
    (["--off-cpu", "-C", 0], "give -C to phost report"),
    (["-r", 0], "from 1 to 99"), (["-r", 100], "from 1 to 99")])
def test_both_ends_refuse_a_bad_clock_or_priority(phost, ptarget, arguments, advice):
    for program, where in (ptarget, []), (phost, ["--console", "/dev/null"]):
        result = program("record", *where, *arguments, "--", "true", check=False)
        assert result.returncode == 2 and advice in result.stderr


@pytest.mark.parametrize("rate", [None, BAUD_115200 // 3], ids=["fast", "slow"])
def test_waits_keep_their_lengths_at_any_speed(phost, ends, timed, rate):
    """The naps make twice what the slow line and the agent's queue take. The ring is large, so
    that a busy desk loses no stacks. Another event runs beside."""
    with SerialRelay(rate=rate) as relay:
        desk = ends.desk(relay.desk)
        agent = ends.agent(relay.agent, "--off-cpu", "-e", "cs", "-c", 1000000, "-m", "64M", "--",
                           timed, "naps", 15 if rate else 1, stdout=subprocess.PIPE)
        truth = [[int(word) for word in agent.stdout.readline().split()] for _ in range(4)]
        relay.up.rate = None
        assert finish(agent) == finish(desk)
    assert ("thinned" in desk.said()) == bool(rate)
    assert_times_add_up_to_lives(phost, ends.data, [tid for tid, _, _ in truth])
    times = weights_by_frame(phost, ends.data)
    # A long nap is mostly sent by itself, so little of this is left to chance.
    assert times["short_nap"] == pytest.approx(sum(row[1] for row in truth), rel=0.1)
    assert times["long_nap"] == pytest.approx(sum(row[2] for row in truth), rel=0.1)


def test_time_adds_up_though_the_agent_was_stopped(phost, ends, timed):
    """Every ring overflows meanwhile, those of the switches too."""
    agent = ends.agent("run.cap", "--off-cpu", "--", timed, "naps", 2, stdout=subprocess.PIPE)
    capture = ends.folder / "run.cap"
    tools.wait_for(lambda: "short_nap" in phost("script", "-i", capture, check=False).stdout)
    agent.send_signal(signal.SIGSTOP)
    truth = [[int(word) for word in agent.stdout.readline().split()] for _ in range(4)]
    agent.send_signal(signal.SIGCONT)
    assert finish(agent).lost > 0
    assert_times_add_up_to_lives(phost, capture, [tid for tid, _, _ in truth])
    times = weights_by_frame(phost, capture)
    assert times[UNKNOWN] > 0
    assert times["short_nap"] <= sum(row[1] for row in truth)
    assert times["long_nap"] <= sum(row[2] for row in truth)


@pytest.mark.parametrize("count, options", [(3, ["--call-graph", "dwarf"]), (300, [])])
def test_threads_that_were_blocked_before_we_came(phost, ptarget, timed, tmp_path, count, options):
    with subprocess.Popen([timed, "stuck", str(count)], stdout=subprocess.PIPE) as hung:
        try:
            hung.stdout.readline()
            tools.wait_for(lambda: tools.run("ps", "-Lo", "state=", "-p", hung.pid).stdout.split()
                           == ["S"] * (count + 1))
            ptarget("record", "--off-cpu", *options, "-p", hung.pid, "--duration", 1, cwd=tmp_path)
        finally:
            hung.kill()
    times = weights_by_frame(phost, tmp_path / "ptarget.cap", "--event", "blocked")
    assert times[""] >= (count + 1) * SECOND
    assert times["wait_for_lock"] / times[""] == pytest.approx(count / (count + 1), abs=0.002)
    assert times["stuck"] / times[""] == pytest.approx(1 / (count + 1), abs=0.002)


def test_threads_beyond_the_accounts_are_told_of(phost, ends, timed):
    agent = ends.agent("run.cap", "--off-cpu", "--call-graph", "fp", "-m", "16M", "-r", 1, "--",
                       timed, "stuck", 8200, stdout=subprocess.PIPE)
    agent.stdout.readline()
    agent.send_signal(signal.SIGINT)
    finish(agent)
    assert "wall time is incomplete" in phost("report", "-i", ends.folder / "run.cap").stderr


def test_the_flight_recorder_has_waits_that_began_before_its_window(phost, ptarget, tmp_path):
    """The shell waits all along, while the commands of its child fill the recorder many times."""
    script = "echo $$; (for i in $(seq 800); do /bin/true; done); :"
    shell = int(ptarget("record", "--off-cpu", "--overwrite=16K", "-m", "16M", "-r", 1, "--", "sh",
                        "-c", script, cwd=tmp_path).stdout)
    waits = samples(phost, tmp_path / "ptarget.cap", "--event", "blocked")
    assert len({wait.tid for wait in samples(phost, tmp_path / "ptarget.cap")}) < 750
    window = max(wait.time for wait in waits) - min(wait.time for wait in waits)
    assert window / 2 < sum(wait.period for wait in waits if wait.tid == shell)


def test_samples_that_the_agent_drops_become_unknown_time(phost, ends, timed):
    """Nobody reads the pipe. The records of many parents fill the agent, and then comes work.
    With :u, no unknown time comes of their short lives."""
    script = f"for i in $(seq 8000); do sh -c '/bin/true; :'; done; {timed} spin 1; touch over"
    agent = ends.agent("-", "--", "sh", "-c", script, stdout=subprocess.PIPE, text=False,
                       pipesize=4096, event="cpu-clock:u")
    tools.wait_for((ends.folder / "over").exists)
    capture = ends.folder / "run.cap"
    capture.write_bytes(agent.stdout.read())
    closed = finish(agent)
    assert "dropped" in agent.said()
    times = weights_by_frame(phost, capture)
    assert times[UNKNOWN] + times["spin"] > 0.9 * SECOND
    # Every sample that the kernel took had a millisecond, and the unknown time took one sample.
    assert times[""] / 10 ** 6 == pytest.approx(closed.samples + closed.lost, rel=0.02)
    assert "Unknown time" in phost("report", "-i", capture).stdout


@pytest.mark.parametrize("rate", [200, 20])
def test_a_scripts_commands_have_the_time_that_the_clock_counted(phost, ptarget, tmp_path, rate):
    """At these rates, few of them or none live for a whole period."""
    capture = tmp_path / "run.cap"
    said = ptarget("record", "-e", "cpu-clock", "-F", rate, "-o", capture, "--", "bash", "-c",
                   "for i in $(seq 3000); do /bin/true; done; times").stdout
    used = sum(map(float, re.findall(r"0m([\d.]+)s", said))) * SECOND
    found = weights_by_frame(phost, capture)
    # The clocks stop before a process frees its memory, which the shell's figure includes.
    assert found[""] > 0.6 * used and found[UNKNOWN] > 0.3 * used


def test_short_lives_under_a_clock_of_one_mode_are_told_of(phost, ptarget, tmp_path):
    capture = tmp_path / "run.cap"
    said = ptarget("record", "-e", "cpu-clock:u", "-F", 200, "-o", capture, "--", "bash", "-c",
                   "for i in $(seq 1000); do /bin/true; done").stderr
    notice, = re.findall(r"leave out up to \d+ ms of tasks that ended", said)
    assert notice in phost("report", "--header-only", "-i", capture).stdout
