"""Clocks, CPUs and priorities on real kernels. Where times are compared, the board runs on the
emulator's instruction clock, so that a busy desk changes nothing."""

import re
import signal
from collections import Counter

import pytest

from support import tools
from support.board import profiling_board
from support.relay import closing
from support.samples import samples

SECOND = 10 ** 9
CPU1 = "/sys/devices/system/cpu/cpu1/online"


def boot(*options):
    guest = profiling_board("armv7", options=options)
    guest.put(tools.compile_program("armv7", "timed.c", "-O1 -g"))
    return guest


@pytest.fixture(scope="module")
def one_core():
    with boot("--icount", "3", "--append", "nosmp") as guest:
        yield guest


@pytest.fixture(scope="module")
def coarse_timers():
    with boot("--icount", "3", "--append", "nosmp highres=off") as guest:
        yield guest


@pytest.fixture(scope="module")
def two_cores():
    with boot() as guest:
        yield guest


@pytest.fixture
def record(tmp_path):
    """record(board, *arguments): the capture, and the agent's result."""
    def run(guest, *arguments):
        result = guest.run("ptarget", "record", "-o", "/tmp/it.cap", *arguments)
        return guest.get("/tmp/it.cap", tmp_path / "it.cap"), result

    return run


def time_by_command(phost, capture):
    found = Counter()
    for sample in samples(phost, capture):
        found[sample.comm] += sample.period
    return found


def time_by_frame(phost, capture, root):
    """The weight under each function, and under "" all of it."""
    found = Counter()
    for line in phost("export", "-f", "folded", "-i", capture, "--symfs", root).stdout.splitlines():
        stack, period = line.rsplit(" ", 1)
        found.update(dict.fromkeys(["", *stack.split(";")], int(period)))
    return found


@pytest.mark.parametrize("options", [[], ["-a", "-g", "-e", "task-clock", "-c", 100000]])
def test_two_seconds_are_two_without_fine_timers(phost, coarse_timers, record, options):
    capture, result = record(coarse_timers, *options, "--", "timed", "spin", 2)
    assert "at 250 Hz, the kernel's tick" in result.stderr
    assert time_by_command(phost, capture)["timed"] == pytest.approx(2 * SECOND, rel=0.05)


def test_work_between_ticks_is_unknown_time(phost, coarse_timers, record):
    """A tick ends each nap, and the pulse is over before the next one."""
    capture, result = record(coarse_timers, "--", "sh", "-c", "timed spin 0.01; timed pulse 3")
    times = time_by_frame(phost, capture, coarse_timers.root)
    pulses = int(result.stdout.split()[-1])
    assert times["[unknown time]"] > pulses / 2 and times[""] > pulses


def test_an_idle_board_has_all_its_time(phost, one_core, record):
    """The kernel throttles the clock of a CPU that has no ticks. A pulse seldom sees one."""
    capture, result = record(one_core, "-a", "--", "sh", "-c", "sleep 2; timed pulse 3")
    taken, times = samples(phost, capture), time_by_command(phost, capture)
    assert times.total() == pytest.approx(taken[-1].time - taken[0].time, rel=0.02)
    assert times["timed"] == pytest.approx(int(result.stdout), rel=0.25)
    assert "throttled" not in phost("report", "-i", capture).stdout


def test_bursts_of_a_real_time_task_keep_their_shares(phost, one_core, record):
    capture, result = record(one_core, "-g", "--", "timed", "bursts", 5)
    times = time_by_frame(phost, capture, one_core.root)
    assert closing(result.stderr).lost > 500
    assert times[""] == pytest.approx(1.25 * SECOND, rel=0.05)
    assert times["long_burst"] / times[""] == pytest.approx(0.8, abs=0.04)
    assert times["short_burst"] / times[""] == pytest.approx(0.2, abs=0.04)
    assert times["bursts"] / times[""] > 0.95


def test_what_no_sample_stands_for_is_unknown_time(phost, one_core, record):
    """So small a ring holds a ninth of a long burst, and without stack copies it has no backup."""
    capture, _ = record(one_core, "-m", 1, "-F", 5000, "--", "timed", "bursts", 3)
    times = time_by_frame(phost, capture, one_core.root)
    assert times[""] == pytest.approx(0.75 * SECOND, rel=0.05)
    assert times["short_burst"] / times[""] == pytest.approx(0.2, abs=0.03)
    seconds = re.search(r"Unknown time: ([\d.]+) s", phost("report", "-i", capture).stdout)[1]
    assert float(seconds) == pytest.approx(times["[unknown time]"] / SECOND, abs=0.001)
    assert float(seconds) > 0.4


def test_only_when_asked_does_the_agent_go_before_real_time_tasks(one_core, record):
    """Fields 40 and 41 of /proc/PID/stat are the priority and the policy."""
    script = "timed bursts 2; cut -d' ' -f40,41 /proc/$PPID/stat /proc/$$/stat"
    _, result = record(one_core, "-g", "--", "sh", "-c", script)
    assert result.stdout.splitlines() == ["0 0", "0 0"]
    _, result = record(one_core, "-g", "-r", 60, "--", "sh", "-c", script)
    assert result.stdout.splitlines() == ["60 1", "0 0"]
    assert closing(result.stderr).lost == 0


def test_the_search_for_kernel_names_leaves_the_core_to_the_workload(phost, one_core, tmp_path):
    """For a pipe it begins after a second, and takes most of another on this core."""
    one_core.sh("ptarget record -F 1000 -o - -- timed spin 4 2>/dev/null >/tmp/it.cap")
    taken = samples(phost, one_core.get("/tmp/it.cap", tmp_path / "it.cap"))
    times = [sample.time for sample in taken if sample.time > taken[0].time + SECOND / 2]
    assert times[-1] - times[0] > len(times) * SECOND / 1000 + SECOND / 2, "no search meanwhile"
    assert max(after - before for before, after in zip(times, times[1:])) < SECOND / 40


def test_a_priority_that_is_forbidden_fails_before_the_workload(one_core):
    user = one_core.put(tools.compile_program("armv7", "unprivileged.c"))
    result = one_core.run(user, "ptarget", "record", "-r", 9, "--", "echo", "ran", check=False)
    assert result.returncode == 1 and not result.stdout and "ulimit -r" in result.stderr


@pytest.mark.parametrize("starts_online, options", [
    (False, ["--sample-cpu"]),
    (False, ["-a", "-e", "faults"]),
    (True, ["-a", "-g", "-e", "faults"]),
    (True, ["-C", 1]),
])
def test_a_cpu_is_followed_as_it_comes_and_goes(phost, two_cores, tmp_path, starts_online, options):
    two_cores.sh(f"echo {int(starts_online)} >{CPU1}")
    agent = two_cores.start("ptarget", "record", "-o", "/tmp/it.cap", "-e", "cpu-clock", *options,
                            "--", "sh", "-c", f"echo 0 >{CPU1}; echo 1 >{CPU1}; echo back; "
                            "exec taskset 2 timed spin 1000")
    agent.wait_for("back")

    def has_samples_there():
        capture = two_cores.get("/tmp/it.cap", tmp_path / "it.cap")
        text = phost("script", "-G", "-F", "comm,event,ip,sym", "-C", 1, "-i", capture, "--symfs",
                     two_cores.root, check=False).stdout
        return re.search(r"timed +cpu-clock: +\w+ spin$", text, re.M)

    tools.wait_for(has_samples_there)
    agent.send_signal(signal.SIGINT)
    agent.wait()
    assert has_samples_there()
    assert "unknown id" not in phost("report", "-i", tmp_path / "it.cap").stdout


def test_stat_counts_a_cpu_before_it_went_and_after(two_cores):
    """A CPU's clock runs whenever it is online, and two seconds pass with it so."""
    two_cores.sh(f"echo 1 >{CPU1}")
    said = two_cores.run("ptarget", "stat", "-x,", "-e", "cpu-clock", "-C", 1, "--", "sh", "-c",
                         f"sleep 1; echo 0 >{CPU1}; echo 1 >{CPU1}; sleep 1").stderr
    assert float(said.split(",")[0]) > 1500


def test_a_thread_that_was_blocked_before_we_came(phost, one_core, record):
    job = one_core.start(one_core.put(tools.compile_program("armv7", "timed.c", "-O1 -g -static",
                                                            "glibc"), "hung"), "stuck", 3)
    job.wait_for("ready")
    capture, _ = record(one_core, "--off-cpu", "-p", job.pid, "--duration", 1)
    job.close()
    times = time_by_frame(phost, capture, one_core.root)
    assert times[""] == pytest.approx(4 * SECOND, rel=0.02)
    assert times["wait_for_lock"] / times[""] == pytest.approx(0.75, abs=0.01)
    assert max(time for name, time in times.items() if name.startswith("futex_wait")) == \
        times["wait_for_lock"]
