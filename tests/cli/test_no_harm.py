"""A failure of the link or the desk harms neither the workload, nor the shell, nor a file."""

import os
import re
import select
import signal
import stat
import subprocess
from contextlib import ExitStack, suppress

import pytest

from support import processes, tools
from support.board import free_port
from support.consoles import LocalShell, mock_adb
from support.links import finish, samples_in
from support.relay import SerialRelay, closing
from support.statistics import steady_split
from support.terminal import Terminal

# It fails at any signal or failed write, and its last output is more than any link buffers.
SURVIVOR = ["sh", "-ec", """echo $$ >pid; echo $PPID >agent
until [ -e go ]; do sleep 0.02; done
yes | head -c ${1:-0}; echo last words >&2; touch finished""", "sh"]
FLOOD = 400_000


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


@pytest.fixture
def environment(ptarget, tmp_path):
    """Of a board that has the agent installed, and of a desk whose adb reaches it."""
    env = mock_adb(tmp_path)
    (tmp_path / "bin/ptarget").symlink_to(ptarget.path)
    return {"PATH": env["PATH"], "HOME": str(tmp_path)}


@pytest.fixture
def console(environment, ends):
    with LocalShell(["/bin/bash", "--norc", "-i"], environment, cwd=ends.folder) as shell:
        yield shell


@pytest.fixture
def record(phost, ends, environment):
    def start(*arguments, **options):
        return ends._start(phost, "record", "-e", "cpu-clock", *arguments, env=environment,
                           **options)
    return start


@pytest.fixture(params=["console", "adb"])
def way(request):
    if request.param == "adb":
        return ["--adb"]
    return ["--console", request.getfixturevalue("console").path]


def let_finish(folder):
    pid = processes.pid_in(folder / "pid")
    (folder / "go").touch()
    tools.wait_for(lambda: not processes.is_alive(pid), "the workload's end")
    assert (folder / "finished").exists()


def wait_for_agent_to_leave(folder):
    pid = processes.pid_in(folder / "agent")
    tools.wait_for(lambda: not processes.is_alive(pid), "the agent's end")


@pytest.mark.parametrize("kind, fate", [("tcp", signal.SIGSTOP), ("serial", signal.SIGKILL)])
def test_the_agent_gives_up_says_what_is_missing_and_awaits_the_workload(ends, stack, kind, fate):
    port, relay = free_port(), stack.enter_context(SerialRelay())
    desk = ends.desk(relay.desk if kind == "serial" else f"listen:{port}")
    processes.wait_until_asleep(desk)
    agent = ends.agent(relay.agent if kind == "serial" else f"tcp:127.0.0.1:{port}", "-F", 5000,
                       "--link-timeout", 2, "--", *SURVIVOR)
    pid = processes.pid_in(ends.folder / "pid")
    ends.wait_for_data(1000)
    desk.send_signal(fate)
    tools.wait_for(lambda: f"runs on unrecorded, as process {pid};" in agent.said())
    desk.kill()
    assert "no answer from the desk for 2 seconds" in agent.said()
    assert re.search(r"[1-9]\d* undelivered", agent.said())
    assert not any("perf_event" in os.readlink(each.path)
                   for each in os.scandir(f"/proc/{agent.pid}/fd"))
    let_finish(ends.folder)
    assert agent.wait(timeout=60) == 1


def test_a_workload_that_runs_on_ends_when_the_user_asks(ends):
    agent = ends.agent("-", "--", *SURVIVOR)
    pid = processes.pid_in(ends.folder / "pid")
    agent.stdout.close()
    tools.wait_for(lambda: "runs on" in agent.said())
    agent.terminate()
    assert agent.wait(timeout=60) == 1 and not processes.is_alive(pid)


def test_a_hangup_ends_the_recording_and_not_the_workload(phost, ends):
    agent = ends.agent("run.cap", "--", *SURVIVOR,
                       preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    processes.pid_in(ends.folder / "pid")
    agent.send_signal(signal.SIGHUP)
    assert agent.wait(timeout=60) == 0 and "runs on" in agent.said()
    let_finish(ends.folder)
    assert "cut" not in phost("report", "--stats", "-i", ends.folder / "run.cap").stderr


@pytest.mark.parametrize("command", ["receive", "top"])
def test_a_desk_whose_terminal_closes_keeps_the_recording_and_the_workload(phost, ends, command):
    port = free_port()
    with Terminal(phost, command, "-o", ends.data, f"listen:{port}") as terminal:
        agent = ends.agent(f"tcp:127.0.0.1:{port}", "--", *SURVIVOR)
        ends.wait_for_data(1000)
        processes.pid_in(ends.folder / "pid")
        desk = os.pidfd_open(terminal.pid())
    # The kernel and each shell above it send a SIGHUP, at any time.
    with suppress(ProcessLookupError):
        while not select.select([desk], [], [], 0.0001)[0]:
            signal.pidfd_send_signal(desk, signal.SIGHUP)
    os.close(desk)
    tools.wait_for(lambda: "runs on" in agent.said())
    let_finish(ends.folder)
    assert agent.wait(timeout=60) == 0 and ends.data.exists()


@pytest.mark.parametrize("view", ["--stdio", "--no-children"])
def test_sighup_to_top_leaves_the_workload_running(phost, ends, view):
    port = free_port()
    with Terminal(phost, "top", view, "-o", ends.data, f"listen:{port}") as terminal:
        agent = ends.agent(f"tcp:127.0.0.1:{port}", "--", *SURVIVOR)
        ends.wait_for_data(1000)
        processes.pid_in(ends.folder / "pid")
        os.kill(terminal.pid(), signal.SIGHUP)
        tools.wait_for(lambda: "runs on" in agent.said() and ends.data.exists())
    let_finish(ends.folder)
    assert agent.wait(timeout=60) == 0


def test_a_pipe_under_ssh_may_close(ends):
    agent = ends.agent("-", "--", *SURVIVOR, FLOOD, stderr=subprocess.STDOUT,
                       env={"PATH": "/usr/bin:/bin", "SSH_CONNECTION": "127.0.0.1 1 127.0.0.1 22"})
    processes.pid_in(ends.folder / "pid")
    agent.stdout.close()
    assert agent.wait(timeout=60) == 1
    let_finish(ends.folder)


def test_a_desk_that_sleeps_neither_blocks_nor_ends_the_workload(record, way, console, ends):
    desk = record(*way, "--link-timeout", 2, "--", *SURVIVOR, FLOOD)
    processes.pid_in(ends.folder / "pid")
    ends.wait_for_data(1000)
    desk.send_signal(signal.SIGSTOP)
    wait_for_agent_to_leave(ends.folder)
    let_finish(ends.folder)
    desk.send_signal(signal.SIGCONT)
    assert desk.wait(timeout=60) == 1 and ends.data.exists()
    assert "no answer from the desk" in desk.said() and "runs on" in desk.said()
    assert console.ask("echo $$") == str(console.pid)


def test_a_killed_desk_leaves_the_workload_and_the_shell(record, way, console, ends):
    modes = console.ask("stty -g")
    desk = record(*way, "--link-timeout", 2, "--", *SURVIVOR, FLOOD)
    processes.pid_in(ends.folder / "pid")
    desk.kill()
    wait_for_agent_to_leave(ends.folder)
    let_finish(ends.folder)
    assert console.ask("stty -g") == modes


def test_a_console_that_hangs_up_leaves_the_workload(record, console, ends):
    record("--console", console.path, "--", *SURVIVOR, FLOOD)
    processes.pid_in(ends.folder / "pid")
    console.hang_up()
    wait_for_agent_to_leave(ends.folder)
    let_finish(ends.folder)


def test_output_that_a_stalled_link_could_not_take_is_counted(record, ends):
    script = "echo $$ >pid; until [ -e go ]; do sleep 0.02; done; " \
             f"yes ==== | head -c {FLOOD}; touch finished"
    desk = record("--adb", "--link-timeout", 600, "--", "sh", "-c", f"({script}); exec sleep 600")
    processes.pid_in(ends.folder / "pid")
    desk.send_signal(signal.SIGSTOP)
    (ends.folder / "go").touch()
    tools.wait_for((ends.folder / "finished").exists)
    desk.send_signal(signal.SIGCONT)
    tools.wait_for(lambda: "were dropped" in desk.said())
    desk.send_signal(signal.SIGINT)
    finish(desk)
    dropped = sum(map(int, re.findall(r"(\d+) bytes of output were dropped", desk.said())))
    assert desk.said().count("=") == pytest.approx((FLOOD - dropped) * 4 / 5, abs=4)


def test_all_output_arrives_and_children_outlive_the_command(record, way, ends):
    script = '"$@" >/dev/null 2>&1 & until [ -s pid ]; do sleep 0.02; done; seq 3000'
    desk = record(*way, "--", "sh", "-c", script, "sh", *SURVIVOR)
    finish(desk)
    assert re.findall(r"^\d+$", desk.said(), re.M) == [str(each) for each in range(1, 3001)]
    let_finish(ends.folder)


@pytest.mark.parametrize("act", [
    "cat /dev/tty; stty raw 9600 <&1; stty sane </dev/tty; cat /dev/tty &",
    "stty sane <$0",
])
def test_a_workload_that_uses_its_terminal_harms_nothing(phost, record, console, ends, act):
    """The second names the console itself. The recording lasts longer than the link's timeout."""
    modes = console.ask("stty -g")
    desk = record("--console", console.path, "--link-timeout", 3, "--", "sh", "-ec",
                  f"{act}\n{steady_split()} 0.1; sleep 3.5; echo it ran", console.ask("tty"))
    assert finish(desk).samples == samples_in(phost, ends.data) > 50
    assert "it ran\n" in desk.said() and console.ask("stty -g") == modes


def test_an_agent_started_on_its_own_console_keeps_the_workload_off_it(console, ends):
    tty, modes = console.ask("tty"), console.ask("stty -g")
    desk = ends.desk(f"serial:{console.path}")
    processes.wait_until_asleep(desk)
    console.type(f"ptarget record -e cpu-clock -o serial:{tty} -- "
                 f"sh -c 'cat /dev/tty; tty <&1 >own'\r".encode())
    finish(desk)
    assert (ends.folder / "own").read_text().strip() not in (tty, "not a tty")
    tools.wait_for(lambda: b"bytes to serial" in console.shown)
    assert console.ask("stty -g") == modes


@pytest.mark.parametrize("option", [[], ["--token", ""]])
def test_an_empty_token_is_no_token(ptarget, phost, tmp_path, option):
    """In a network of its own, which has nothing but loopback."""
    for end in ([ptarget, "record", "-ae", "cpu-clock", "-o"], [phost, "receive"]):
        listener = tools.Program("unshare").start(
            "-n", *end, "listen:0.0.0.0:4000", *option, cwd=tmp_path,
            env={**os.environ, "PTARGET_TOKEN": ""})
        said = listener.stderr.readline()
        listener.kill()
        listener.communicate()
        if said.startswith("unshare:"):
            pytest.skip(said)
        assert re.search(r"--token \w{20}", said)


def test_an_empty_option_leaves_the_token_of_the_environment(ends):
    port = free_port()
    agent = ends.agent(f"listen:{port}", "--token", "", "--", "true",
                       env={**os.environ, "PTARGET_TOKEN": "sesame"})
    stranger = ends.desk(f"tcp:127.0.0.1:{port}", "--token", "")
    assert stranger.wait(timeout=60) == 1 and "token" in stranger.said()
    assert finish(ends.desk(f"tcp:127.0.0.1:{port}", "--token", "sesame")) == finish(agent)


def test_a_second_recording_to_a_capture_file_is_refused(phost, ends):
    first = ends.agent("run.cap", "--", *SURVIVOR)
    processes.pid_in(ends.folder / "pid")
    os.link(ends.folder / "run.cap", ends.folder / "alias.cap")
    for name in "run.cap", "alias.cap":
        second = ends.agent(name, "--", "touch", "ran")
        assert second.wait(timeout=60) == 1 and "another recording is writing it" in second.said()
    let_finish(ends.folder)
    assert finish(first).samples == samples_in(phost, ends.folder / "run.cap")
    assert not (ends.folder / "ran").exists()


def test_a_second_recording_to_a_desks_files_is_refused(phost, record, ends):
    first = record("--adb", "--", *SURVIVOR)
    ends.wait_for_data(1000)
    for second in (record("--adb", "--", "touch", "ran"), ends.desk("perf.data.part"),
                   ends.agent("perf.data.part", "--", "touch", "ran")):
        assert second.wait(timeout=60) == 1 and "is writing it" in second.said()
    let_finish(ends.folder)
    assert finish(first).samples == samples_in(phost, ends.data)
    assert not (ends.folder / "ran").exists()


def test_a_recording_over_a_public_file_is_private(ends):
    for name in "run.cap", "perf.data", "perf.data.tmp":
        (ends.folder / name).write_bytes(b"x" * 1_000_000)
        (ends.folder / name).chmod(0o666)
    assert finish(ends.agent("run.cap", "--", "true")) == finish(ends.desk("run.cap"))
    for name in "run.cap", "perf.data":
        status = (ends.folder / name).stat()
        assert stat.S_IMODE(status.st_mode) == 0o600 and status.st_size < 1_000_000


@pytest.mark.parametrize("options", [["--", "true"], ["-x,", "--", "true"], ["-a", "-I", 10]])
def test_stat_fails_on_a_full_disk(ptarget, options):
    result = ptarget("stat", "-e", "cpu-clock", "-o", "/dev/full", *options, check=False)
    assert result.returncode == 1 and "/dev/full: No space left" in result.stderr


def test_stat_on_a_full_disk_lets_the_command_finish(ptarget, ends):
    counting = ends._start(ptarget, "stat", "-I", 10, "-x,", "-o", "/dev/full", "--", *SURVIVOR)
    tools.wait_for(lambda: "runs on" in counting.said())
    let_finish(ends.folder)
    assert counting.wait(timeout=60) == 1


def assert_dumps_on_request(phost, ends, signal_desk):
    """More often than the request's counter has values."""
    def arrived():
        result = phost("script", "-i", ends.part, "-F", "time", check=False)
        return len(result.stdout.splitlines())

    pid = processes.pid_in(ends.folder / "pid")
    for _ in range(4):
        before = arrived()
        processes.wait_for_work(pid, 0.1)
        signal_desk(signal.SIGUSR2)
        tools.wait_for(lambda: arrived() > before, "a dump")


def test_sigusr2_to_phost_record_fetches_the_last_moments(phost, record, way, ends):
    desk = record(*way, "--overwrite", "--", "sh", "-c", f"echo $$ >pid; exec {steady_split()} 600")
    assert_dumps_on_request(phost, ends, desk.send_signal)
    desk.send_signal(signal.SIGINT)
    assert finish(desk).samples == samples_in(phost, ends.data) > 300


def test_sigusr2_to_phost_receive_crosses_a_bad_line(phost, ends):
    with SerialRelay(damage=300) as relay:
        desk = ends.desk(relay.desk)
        processes.wait_until_asleep(desk)
        agent = ends.agent(relay.agent, "--overwrite", "--", "sh", "-c",
                           f"echo $$ >pid; exec {steady_split()} 600")
        assert_dumps_on_request(phost, ends, desk.send_signal)
        desk.send_signal(signal.SIGINT)
        agent.wait(timeout=60)
        assert finish(desk) == closing(agent.said())


def test_sigusr2_on_a_link_with_no_way_back_says_where_to_send_it(ends):
    agent = ends.agent("-", "--overwrite", "--", *SURVIVOR)
    desk = ends.desk("-", stdin=agent.stdout)
    processes.wait_until_asleep(desk)
    desk.send_signal(signal.SIGUSR2)
    tools.wait_for(lambda: "send SIGUSR2 to ptarget on the board" in desk.said())
    let_finish(ends.folder)
    assert finish(desk) == finish(agent)
