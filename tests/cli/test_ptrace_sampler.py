"""The ptrace sampler on this machine, where threads run beside the tracer on other cores."""

import errno
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from support import processes, ptrace, reports, tools
from support.consoles import mock_adb
from support.links import finish
from support.ptrace import FORCED, milliseconds, time_in
from support.statistics import SPLIT, assert_true_shares, steady_split
from support.terminal import Terminal

PERF_EVENT_OPEN, PTRACE = 298, 101
# The agent's CPU and the program's.
PAIRS = [("x86_64", "x86_64"), ("x86_64", "i386"), ("i386", "i386")]


@pytest.fixture
def record(ptarget, tmp_path):
    def run(*words, agent=ptarget):
        result = tools.run(agent, "record", *FORCED, "-o", tmp_path / "cap", *words)
        return result, tmp_path / "cap"

    return run


@pytest.fixture
def running(tmp_path):
    """Starts a command that the test's end kills."""
    started = []

    def start(*command):
        started.append(subprocess.Popen(list(map(str, command)), cwd=tmp_path))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def without(call, error):
    return [tools.compile_program("x86_64", "ptrace/without.c"), call, error]


def tracer_of(agent):
    """Another child, which tries whether it may trace, comes and goes before it."""
    def find():
        children = Path(f"/proc/{agent.pid}/task/{agent.pid}/children").read_text().split()
        with suppress(FileNotFoundError, ProcessLookupError):
            return [int(pid) for pid in children if processes.is_alive(pid)
                    and Path(f"/proc/{pid}/comm").read_text() == "ptrace-sampler\n"]

    return tools.wait_for(find, "the tracer")[0]


@pytest.mark.parametrize("agent, arch", PAIRS)
def test_calls_signals_and_job_control_are_unchanged(record, agent, arch):
    counts = {"waits": 100000 if arch == "x86_64" else 10000, "signals": 1500, "signal_stack": 1500,
              "job_control": 100, "transfers": 200, "file_transfers": 60, "messages": 20,
              "frames": 60}
    for scene, count in counts.items():
        for mode in "-g", "--off-cpu":
            result, _ = record(mode, "-F", 1000 if scene == "waits" else 4000, "--",
                               ptrace.undisturbed(arch), scene, count, agent=tools.agent(agent))
            assert result.stdout == f"{scene} ok\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make the program")
@pytest.mark.parametrize("agent, arch", PAIRS)
def test_a_set_user_id_program_gets_its_privileges_under_an_ordinary_user(agent, arch):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(tools.agent(agent), folder / "ptarget")
        for program, mode in ("undisturbed", 0o755), ("id", 0o4755):
            Path(shutil.copy(ptrace.undisturbed(arch), folder / program)).chmod(mode)
        result = tools.run(tools.compile_program("x86_64", "unprivileged.c"), "./ptarget", "record",
                           *FORCED, "-F", 4000, "--", "./undisturbed", "set_user_id", 200,
                           cwd=folder)
    assert result.stdout == "set_user_id ok\n"


@pytest.mark.parametrize("agent, arch", PAIRS)
def test_each_word_size_has_whole_stacks(phost, record, agent, arch):
    _, capture = record("-g", "--", ptrace.known_times(arch), "new_program", 300,
                        agent=tools.agent(agent))
    found = time_in(milliseconds(phost, capture), "^known_times;_start.*;main;in_new_program")
    assert found == pytest.approx(300, abs=40)


@pytest.mark.parametrize("options", [[], ["-g"], ["--call-graph", "dwarf"]])
def test_shares_are_true_and_stock_perf_reads_them(phost, record, tmp_path, options):
    _, capture = record(*options, "-F", 1999, "--", steady_split(), 1)
    phost("receive", capture, "-o", tmp_path / "perf.data")
    assert_true_shares(phost, tmp_path / "perf.data", SPLIT)
    ours, theirs = (reports.shares(program("report", "--stdio", "--no-children", "-g", "none", "-i",
                                           tmp_path / "perf.data").stdout)
                    for program in (phost, reports.perf))
    for name in SPLIT:
        assert theirs[name] == pytest.approx(ours[name], abs=0.02)


def test_threads_children_and_daemons_are_followed(phost, record):
    _, capture = record("-g", "--", ptrace.known_times("x86_64"), "family", 400)
    stacks = milliseconds(phost, capture)
    for place in "^worker;.*;in_thread", ";in_child", ";in_daemon", ";main;in_new_program":
        assert time_in(stacks, place) > 200, (place, stacks)
    _, capture = record("-g", "-i", "--", ptrace.known_times("x86_64"), "family", 50)
    assert not time_in(milliseconds(phost, capture), ";in_")


@pytest.mark.parametrize("scene", ["brief_threads", "brief_children"])
@pytest.mark.parametrize("options", [[], ["--off-cpu"]])
def test_lives_shorter_than_a_period_add_up(phost, record, scene, options):
    _, capture = record("-F", 100, *options, "--", ptrace.known_times("x86_64"), scene, 1500)
    total = milliseconds(phost, capture, "--event", "cpu-clock").total()
    assert total == pytest.approx(1500, abs=150)


def test_a_process_gets_no_time_after_its_end(phost, record):
    program = ptrace.known_times("x86_64")
    _, capture = record("--", "sh", "-c", f"for i in $(seq 20); do {program} new_program 25; done")
    stacks = milliseconds(phost, capture)
    assert time_in(stacks, "^known_times;") < 20 * 25 * 1.15, stacks


def test_a_process_has_its_own_limits_again_afterwards(record, running):
    process = running("sleep", 600)
    limits = Path(f"/proc/{process.pid}/limits")
    before = limits.read_text()
    result, _ = record("-p", process.pid, "--", "sh", "-c",
                       f"until grep 'file locks *1[0-9]\\{{9\\}} ' {limits}; do sleep 0.01; done")
    assert result.stdout and limits.read_text() == before


def test_a_daemon_that_an_attached_process_starts_is_followed(phost, ends, tmp_path):
    with subprocess.Popen([ptrace.known_times("x86_64"), "late_daemon", "400"],
                          stdin=subprocess.PIPE) as process:
        agent = ends.agent("cap", *FORCED, "-F", 20, "-p", process.pid)
        tracer_of(agent)
        process.communicate(b"!")
    finish(agent)
    assert time_in(milliseconds(phost, tmp_path / "cap"), ";in_daemon") > 200


@pytest.fixture
def libraries():
    return [tools.compile_program("x86_64", "ptrace/plugin.c", "-O2 -shared -fPIC", libc="glibc",
                                  name=name) for name in ("one.so", "two.so")]


def test_a_caller_in_the_place_of_another_library_has_its_own_name(phost, record, libraries):
    _, capture = record("-g", "--", ptrace.known_times("x86_64", "glibc"), "callbacks", 30,
                        *libraries)
    printed = phost("script", "-i", capture, "-F", "ip,sym,dso").stdout
    assert set(re.findall(r"in_(\w+)_plugin .*\n.* call \(.*/(\w+)\.so\)", printed)) == \
        {("first", "one"), ("second", "two")}


def test_a_caller_does_not_get_the_name_of_a_library_that_was_seen_to_go(phost, record, libraries):
    """The page faults use up the agent's time for reading the mappings again."""
    _, capture = record("-g", "--", ptrace.known_times("x86_64", "glibc"), "rare_callbacks", 15,
                        *libraries)
    printed = phost("script", "-i", capture, "-F", "ip,sym,dso").stdout
    named = set(re.findall(r"in_(\w+)_plugin .*\n.* call \(.*/(\w+)\.so\)", printed))
    assert named and named <= {("first", "one"), ("second", "two")}


def test_a_library_in_the_place_of_another_has_its_own_name(phost, record, libraries):
    _, capture = record("--", ptrace.known_times("x86_64", "glibc"), "plugins", 300, *libraries)
    found = dict(reports.weights(phost, "-i", capture, sort="dso"))["cpu-clock"]
    assert min(found["one.so",][1], found["two.so",][1]) > 200e6, found


def test_attaching_samples_and_leaves_the_process_alone(phost, record, running):
    process = running(steady_split(), 600)
    processes.wait_for_work(process.pid, 0.1)
    before = processes.cpu_seconds(process.pid)
    _, capture = record("-g", "-p", process.pid, "--", steady_split(), 0.5)
    used = processes.cpu_seconds(process.pid) - before
    stacks = milliseconds(phost, capture)
    assert time_in(stacks, ";main;outer;middle_a;leaf_sixty") and stacks.total() < 1000 * used + 30
    tools.wait_for(lambda: "TracerPid:\t0" in Path(f"/proc/{process.pid}/status").read_text())
    processes.wait_for_work(process.pid, 0.1)


def test_a_hang_from_before_the_recording_has_its_stack(phost, record, running):
    process = running(ptrace.known_times("x86_64"), "waits", 2000000)
    processes.wait_until_asleep(process)
    _, capture = record("--off-cpu", "-p", process.pid, "--duration", 0.5)
    stacks = milliseconds(phost, capture, "--event", "blocked")
    assert time_in(stacks, ";main;waits;in_sleep;") == stacks.total() > 0


def test_the_workload_survives_agents_that_are_killed_in_its_calls(ends, running):
    """Most of the time, the tracer is having it make the rest of a write."""
    process = running(ptrace.undisturbed("x86_64"), "transfers", 2000000000)
    for _ in range(10):
        agent = ends.agent("/dev/null", *FORCED, "--off-cpu", "-F", 4000, "-p", process.pid)
        tracer = tracer_of(agent)
        processes.wait_for_work(process.pid, 0.03)
        agent.kill()
        tools.wait_for(lambda: not processes.is_alive(tracer), "the tracer's end")
    processes.wait_for_work(process.pid, 0.1)
    assert process.poll() is None


def test_the_time_of_a_full_queue_goes_to_no_sample_after_one_in_the_kernel(phost, ends, tmp_path):
    """The shell computes while the agent is stopped, and is then nearly always in a call."""
    agent = ends.agent("cap", *FORCED, "-g", "-m", "128K", "--", "sh", "-c",
                       "echo $$ >pid; trap 'exec dd if=/dev/urandom of=/dev/null bs=4M' USR1; "
                       "while :; do :; done")
    pid = processes.pid_in(tmp_path / "pid")
    tracer_of(agent)
    agent.send_signal(signal.SIGSTOP)
    processes.wait_for_work(pid, 1.5)
    os.kill(pid, signal.SIGUSR1)
    processes.wait_for_work(pid, 0.05)
    agent.send_signal(signal.SIGCONT)
    processes.wait_for_work(pid, 0.3)
    agent.terminate()
    finish(agent)
    assert time_in(milliseconds(phost, tmp_path / "cap"), "unknown time") > 1000


def test_a_stopped_agent_does_not_stop_the_workload(phost, ends, tmp_path):
    agent = ends.agent("cap", *FORCED, "-g", "-m", "128K", "--", "sh", "-c",
                       f"echo $$ >pid; exec {steady_split()} 600")
    pid = processes.pid_in(tmp_path / "pid")
    tracer_of(agent)
    agent.send_signal(signal.SIGSTOP)
    processes.wait_for_work(pid, 1.5)
    agent.send_signal(signal.SIGCONT)
    processes.wait_for_work(pid, 0.3)
    used = processes.cpu_seconds(pid)
    agent.terminate()
    assert finish(agent).lost > 0
    stacks = milliseconds(phost, tmp_path / "cap")
    assert time_in(stacks, "unknown time") > 300 and stacks.total() > 1000 * used - 100


def test_a_tracer_that_is_killed_is_replaced(ends, tmp_path):
    agent = ends.agent("cap", *FORCED, "--", steady_split(), 600)
    first = tracer_of(agent)
    os.kill(first, signal.SIGKILL)
    tools.wait_for(lambda: "the tracer was killed" in agent.said())
    assert tracer_of(agent) != first
    agent.terminate()
    finish(agent)


@pytest.mark.parametrize("error, reason", [(errno.ENOSYS, "this kernel has no perf events"),
                                           (errno.EACCES, "perf events are forbidden")])
def test_auto_turns_to_ptrace_and_perf_does_not(ptarget, tmp_path, error, reason):
    command = [*without(PERF_EVENT_OPEN, error), ptarget, "record", "-o", tmp_path / "cap"]
    result = tools.run(*command, "--", "sh", "-c", "exit 7", check=False)
    assert result.returncode == 7
    assert result.stderr.splitlines()[:-1] == [f"ptarget: {reason}, so sampling by ptrace"]
    result = tools.run(*command, "--sampler", "perf", "--", "true", check=False)
    assert result.returncode == 1 and reason in result.stderr and "ptrace" not in result.stderr


@pytest.mark.parametrize("sandbox, options, status, reason", [
    (None, ["-e", "cycles"], 1, "it samples CPU time and nothing else"),
    (None, ["-e", "cpu-clock,faults"], 1, "it samples CPU time and nothing else"),
    (None, ["-s"], 1, "need perf events"),
    (None, ["--sampler", "gdb"], 2, "--sampler takes auto, perf or ptrace"),
    (errno.EPERM, [], 1, "ptrace is forbidden here"),
    (errno.ESRCH, [], 1, "it needs Linux 3.4")])
def test_refusals_give_the_reason(ptarget, tmp_path, sandbox, options, status, reason):
    result = tools.run(*(without(PTRACE, sandbox) if sandbox else []), ptarget, "record", *FORCED,
                       *options, "--", "touch", "ran", cwd=tmp_path, check=False)
    assert result.returncode == status and reason in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_64_bit_program_is_not_stopped_by_a_32_bit_agent(phost, record):
    result, capture = record("-g", "--", steady_split(), 0.3, agent=tools.agent("i386"))
    assert "use the 64-bit ptarget" in result.stderr
    stacks = milliseconds(phost, capture)
    assert time_in(stacks, "unknown time") == stacks.total() > 200


def test_top_shows_it_live(phost, ptarget, tmp_path):
    with Terminal(phost, "top", "--adb", *FORCED, "-F", 9000, "-d", "0.2", "--", steady_split(),
                  600, cwd=tmp_path, env={"PATH": mock_adb(tmp_path)["PATH"]}) as terminal:
        terminal.expect(r"[\d.]+% +split +\[.\] leaf_sixty")
        terminal.press("w").expect("sampling at 4000 Hz, the most that ptrace can")
        assert terminal.press("q", "q").status() == 0
