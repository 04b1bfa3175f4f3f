"""Consoles behind ser2net, a command or a login prompt, with this machine as the board; and `stat`,
`list` and `doctor` on them."""

import os
import random
import re
import shutil
import signal
import socket
import subprocess
import termios
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import processes, servers, tools
from support.board import free_port
from support.consoles import Console, LocalShell, mock_adb, mock_agent
from support.relay import TcpRelay
from support.statistics import steady_split

PACKET_OPEN = 0xf5
PASSWORD = "s3cret \"$pass' word"
LOGIN = """
while printf '\\nboard login: ' && read -r name; do
    [ "$name" ] || continue
    if [ "$name" != guest ]; then
        $ECHO_OFF; printf 'Password: %b' "$NOISE"; read -r word; stty echo; echo
        echo "$name" >>tries
        [ "$name:$word" = "root:$WANTED" ] || { echo Login incorrect; continue; }
    fi
    printf 'Last login: today\\nYour password:\\nis weak\\n'
    HISTFILE=$PWD/history bash --norc -i
done
"""


@pytest.fixture
def board_env(ptarget, tmp_path):
    """The agent is installed there, which spares most tests the upload."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ptarget").symlink_to(ptarget.path)
    yield {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "TMPDIR": str(tmp_path), "HOME": str(tmp_path),
           "TERM": "vt100"}
    processes.end_those_in(tmp_path)


@pytest.fixture
def shell(board_env, tmp_path):
    def start(command=("/bin/dash", "-i"), env=(), **filters):
        return LocalShell(command, {**board_env, **dict(env)}, cwd=tmp_path, **filters)
    return start


@pytest.fixture
def login(shell):
    def start(**env):
        return shell(["/bin/dash", "-c", LOGIN],
                     {"WANTED": PASSWORD, "ECHO_OFF": "stty -echo", **env})
    return start


@pytest.fixture
def run(phost, tmp_path):
    def call(*arguments, password=None, **options):
        if password is not None:
            options["env"] = {**os.environ, "PHOST_PASSWORD": password}
        return phost(*arguments, **{"cwd": tmp_path, "check": False, "timeout": 600,
                                    "start_new_session": True, **options})
    return call


def assert_ran(result):
    assert result.returncode == 0, result.stderr
    assert "it ran\n" in result.stderr and " samples" in result.stderr
    assert "@phost" not in result.stderr


def assert_refused(result, *words, status=1):
    assert result.returncode == status, result.stderr
    assert all(word in result.stderr.splitlines()[-1] for word in words), result.stderr


def read_until(stream, text):
    assert any(text in line for line in iter(stream.readline, "")), f"no {text}"


def damage(seed, one_in):
    dice = random.Random(seed)

    def hit(byte):
        roll = dice.randrange(2 * one_in)
        return [] if roll == 0 else [byte ^ 1 << dice.randrange(8)] if roll == 1 else [byte]
    return lambda data: bytes(each for byte in data for each in hit(byte))


@contextmanager
def scripted_server(greeting):
    """It says this, and then nothing."""
    def serve():
        with listener.accept()[0] as desk:
            desk.sendall(greeting)
            while desk.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", free_port())) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("arguments, message", [
    (["--console", "tcp:host"], "tcp:HOST:PORT"),
    (["--console", "tcp:host:1,9600"], "tcp:HOST:PORT"),
    (["--console", "telnet:"], "telnet:HOST[:PORT]"),
    (["--console", "telnet:host:65536"], "1 to 65535"),
    (["--console", "rfc2217:[::1:7"], "rfc2217:HOST:PORT[,BAUD]"),
    (["--console", "rfc2217:host:7,0"], "baud rate"),
    (["--console", "exec: "], "needs a command"),
    (["--console", "/dev/null", "--login", "a\rb"], "a user's name"),
    (["--ssh", "a", "--login", "root"], "USER@HOST"),
    ([], "give one of"),
])
def test_a_wrong_address_is_refused(run, arguments, message):
    for command in ["record", "true"], ["stat", "true"], ["list"], ["doctor"]:
        assert_refused(run(command[0], *arguments, *command[1:]), message, status=2)


@pytest.mark.parametrize("protocol", ["tcp", "telnet", "rfc2217"])
def test_a_recording_through_ser2net_outlasts_cuts(phost, shell, tmp_path, protocol):
    script = f"echo started; until [ -e done ]; do {steady_split()} 0.05 >/dev/null; done"
    with shell() as console, servers.ser2net(protocol, console.path, tmp_path) as server, \
            TcpRelay(free_port(), int(server.split(":")[1])) as relay:
        desk = phost.start("record", "--console", relay.agent.replace("tcp", protocol), "--",
                           "sh", "-c", script, cwd=tmp_path)
        read_until(desk.stderr, "started")
        for seconds in 0.1, 1.5:
            relay.cut(seconds)
            # Until the desk answers the agent again, a further cut would be part of this one.
            answered = relay.down.sent.count(PACKET_OPEN)
            tools.wait_for(lambda: relay.down.sent.count(PACKET_OPEN) > answered)
        (tmp_path / "done").touch()
        said = desk.communicate(timeout=120)[1]
        assert desk.returncode == 0 and "cut and resumed 2 times" in said, said
        samples = re.search(r"phost: (\d+) samples, 0 lost; wrote", said)[1]
        assert f"ptarget: {samples} samples, 0 lost".encode() in console.shown
        assert console.ask("echo $$") == str(console.pid)


def test_an_upload_outlasts_a_cut(phost, ptarget, shell, tmp_path):
    with shell(env={"PATH": "/usr/bin:/bin"}) as console, \
            servers.ser2net("tcp", console.path, tmp_path) as server, \
            TcpRelay(free_port(), int(server.split(":")[1]), rate=100000) as relay:
        desk = phost.start("record", "--console", relay.agent, "true", cwd=tmp_path)
        read_until(desk.stderr, "sending")
        relay.cut()
        said = desk.communicate(timeout=300)[1]
    assert desk.returncode == 0 and "resumed 1 time" in said, said
    assert next(tmp_path.glob(".ptarget-*/ptarget")).read_bytes() == ptarget.path.read_bytes()


@pytest.mark.parametrize("rate, code", [(",230400", termios.B230400), ("", termios.B57600)])
def test_rfc_2217_sets_the_rate_or_leaves_it(phost, shell, tmp_path, rate, code):
    with shell() as console, servers.ser2net("rfc2217", console.path, tmp_path) as server:
        desk = phost.start("stat", "--console", f"rfc2217:{server}{rate}", "sh", "-c",
                           "echo started; exec sleep 600", cwd=tmp_path)
        read_until(desk.stderr, "started")
        speed = termios.tcgetattr(console.port)[5]
        desk.send_signal(signal.SIGINT)
        assert "task-clock" in desk.communicate(timeout=120)[1] and speed == code


def test_what_is_wrong_with_a_server_is_named(run, shell, tmp_path):
    assert_refused(run("doctor", "--console", f"tcp:127.0.0.1:{free_port()}"), "refused")
    with shell() as console, servers.ser2net("telnet", console.path, tmp_path) as server:
        assert_refused(run("doctor", "--console", f"rfc2217:{server}"), "doesn't offer RFC 2217")
    with shell() as console, servers.ser2net("tcp", console.path, tmp_path) as server, \
            socket.create_connection(server.split(":")) as other:
        other.sendall(b"\r")
        other.recv(1)
        assert_refused(run("doctor", "--console", f"tcp:{server}"), "closed", "already in use")
    agrees, stays_at_9600 = b"\xff\xfd\x2c", b"\xff\xfa\x2c\x65\0\0\x25\x80\xff\xf0"
    with scripted_server(agrees + stays_at_9600) as server:
        assert_refused(run("doctor", "--console", f"rfc2217:{server},921600"), "stays at 9600")


@pytest.mark.parametrize("command", [
    "sh", "bash --norc -i", "socat - EXEC:sh,pty,setsid,ctty,stderr"])
def test_a_command_is_a_console(run, board_env, command):
    assert_ran(run("record", "--console", f"exec:{command}", "echo", "it ran", env=board_env))


def test_an_adb_that_knows_no_options_and_no_exit_status(run, board_env, tmp_path):
    (tmp_path / "bin/adb").write_text("""#!/bin/sh
shift
[ $# = 0 ] && exec socat -,rawer EXEC:sh,pty,setsid,ctty,stderr
sh -c -- "$*" 2>&1 | sed 's/$/\\r/'
""")
    (tmp_path / "bin/adb").chmod(0o755)
    assert_ran(run("record", "--adb", "--", "echo", "it ran", env=board_env))


def test_a_command_that_fails_is_quoted(run):
    assert_refused(run("doctor", "--console", "exec:echo no such board; exit 3"),
                   "status 3: no such board")


def test_a_command_that_ends_is_started_again_and_no_count_is_lost(phost, shell, tmp_path):
    with shell() as console:
        command = f"exec:echo $$ >socat; exec socat - {console.path},rawer"
        desk = phost.start("stat", "--console", command, "-I", 20, "-x,", "-e", "cs",
                           "-o", "counts", "--", "sleep", 600, cwd=tmp_path)
        counts = tmp_path / "counts"
        tools.wait_for(lambda: counts.exists() and counts.read_text())
        console.to_desk = lambda data: b""
        sent = len(console.shown)
        os.kill(processes.pid_in(tmp_path / "socat"), signal.SIGKILL)
        tools.wait_for(lambda: len(console.shown) > sent + 2000)
        console.to_desk = lambda data: data
        desk.send_signal(signal.SIGINT)
        said = desk.communicate(timeout=120)[1]
        assert desk.returncode == 0 and "resumed 1 time" in said, said
        printed = dict(re.findall(r"@phost=\w+ (\d+) +([\d.]+),", console.shown.decode()))
    assert [line.split(",")[0].strip() for line in counts.read_text().splitlines()] == \
        [printed[str(number)] for number in range(len(printed))]


SESSION = ("exec:while [ -e down ]; do sleep 0.1; done; "
           "echo $$ >socat; exec socat - EXEC:sh,pty,setsid,ctty,stderr")


def end_session(folder):
    """Returns when the board's terminal has hung up."""
    socat = processes.pid_in(folder / "socat")
    (folder / "socat").unlink()
    os.kill(socat, signal.SIGKILL)
    tools.wait_for(lambda: not processes.is_alive(socat))


def test_a_recording_outlasts_shells_that_end_with_their_connections(phost, board_env, tmp_path):
    script = (f"grep SigIgn /proc/self/status; until [ -e done ]; do {steady_split()} 0.05 "
              ">/dev/null; n=$(cat round); echo round $n; touch said$n; done; exit 5")
    (tmp_path / "round").write_text("0")
    desk = phost.start("record", "--console", SESSION, "--link-timeout", 600, "sh", "-c", script,
                       cwd=tmp_path, env=board_env)
    ignored = next(line for line in desk.stderr if "SigIgn" in line).split()[-1]
    for number in 1, 2:
        (tmp_path / "down").touch()
        end_session(tmp_path)
        (tmp_path / "round").write_text(str(number))
        tools.wait_for((tmp_path / f"said{number}").exists)
        (tmp_path / "down").unlink()
        read_until(desk.stderr, "bytes of output were dropped")
        read_until(desk.stderr, f"round {number}")
    (tmp_path / "done").touch()
    said = desk.stderr.read()
    assert desk.wait() == 5 and "resumed 2 times" in said and "@phost" not in said, said
    assert re.search(r"phost: [1-9]\d* samples, 0 lost; wrote", said) and not int(ignored, 16) & 1


def lose_a_line(phost, board_env, folder, ending):
    """Starts a recording and cuts it until `down` is removed. At `go`, its command writes 5 bytes.
    Returns phost, whose messages go to `said`, and the command's pid."""
    script = f"echo $$ >pid; until [ -e go ]; do sleep 0.02; done; echo lost; {ending}"
    with open(folder / "said", "w") as said:
        desk = phost.start("record", "--console", SESSION, "--link-timeout", 600, "sh", "-c",
                           script, cwd=folder, env=board_env, stderr=said)
    command = processes.pid_in(folder / "pid")
    (folder / "down").touch()
    end_session(folder)
    return desk, command


def test_lost_output_is_noted_if_a_terminal_is_offered_just_before_the_relay_sleeps(
        phost, board_env, tmp_path):
    """The relay's second read follows its finding that the old terminal is dead."""
    def offer_is_pending():
        pending = re.search(r"ShdPnd:\t(\w+)", Path(f"/proc/{relay}/status").read_text())[1]
        return int(pending, 16) >> signal.SIGURG - 1 & 1

    desk, command = lose_a_line(phost, board_env, tmp_path, "exec sleep 600")
    relay = os.getsid(command)
    tracer = subprocess.Popen(["strace", "-p", str(relay), "-e", "trace=read", "-e",
                               "inject=read:signal=SIGSTOP:when=2"],
                              stderr=subprocess.PIPE, text=True, cwd=tmp_path)
    if "not permitted" in tracer.stderr.readline():
        pytest.skip("needs the right to attach strace")
    (tmp_path / "go").touch()
    read_until(tracer.stderr, "stopped by SIGSTOP")
    (tmp_path / "down").unlink()
    tools.wait_for(offer_is_pending)
    os.kill(relay, signal.SIGCONT)
    tools.wait_for(lambda: " 5 bytes of output were dropped" in (tmp_path / "said").read_text())
    desk.send_signal(signal.SIGINT)
    assert desk.wait(timeout=120) == 0
    tracer.communicate(timeout=120)


def test_lost_output_is_noted_if_the_command_ends_during_the_cut(phost, board_env, tmp_path):
    desk, command = lose_a_line(phost, board_env, tmp_path, "exit 5")
    (tmp_path / "go").touch()
    tools.wait_for(lambda: not processes.stat_fields(command), "the agent to reap its command")
    (tmp_path / "down").unlink()
    assert desk.wait(timeout=120) == 5
    assert " 5 bytes of output were dropped" in (tmp_path / "said").read_text()


def test_a_recording_outlasts_a_cut_while_it_rejoins(phost, board_env, tmp_path):
    """The second session ends at the first key that the desk presses."""
    session = SESSION.replace("exec:", "exec:if [ -e brief ]; then printf '# '; "
                                       "head -c 1 >/dev/null; exec rm brief; fi; ")
    desk = phost.start("record", "--console", session, "--link-timeout", 600, "sh", "-c",
                       "echo started; until [ -e done ]; do sleep 0.02; done; exit 5",
                       cwd=tmp_path, env=board_env)
    read_until(desk.stderr, "started")
    (tmp_path / "brief").touch()
    end_session(tmp_path)
    (tmp_path / "done").touch()
    said = desk.communicate(timeout=120)[1]
    assert desk.returncode == 5 and "resumed 2 times" in said and " 0 lost; wrote" in said, said


def test_an_agent_that_ends_with_its_shell_is_not_waited_for(phost, board_env, tmp_path):
    script = f"{steady_split()} 0.5; echo started $PPID; exec sleep 600"
    desk = phost.start("record", "--console", SESSION, "--link-timeout", 600, "sh", "-c", script,
                       cwd=tmp_path, env=board_env)
    agent = int(next(line for line in desk.stderr if "started" in line).split()[-1])
    tools.wait_for(lambda: (tmp_path / "perf.data.part").stat().st_size > 1000)
    os.kill(processes.pid_in(tmp_path / "socat"), signal.SIGSTOP)
    os.kill(agent, signal.SIGKILL)
    end_session(tmp_path)
    said = desk.communicate(timeout=120)[1]
    assert desk.returncode == 1 and "agent ended with its shell" in said, said
    assert "wrote perf.data" in said


def test_a_count_does_not_wait_for_a_shell_that_has_ended(phost, board_env, tmp_path):
    desk = phost.start("stat", "--console", SESSION, "sh", "-c", "echo started; exec sleep 600",
                       cwd=tmp_path, env=board_env)
    read_until(desk.stderr, "started")
    end_session(tmp_path)
    assert "shell ended with it" in desk.communicate(timeout=120)[1] and desk.returncode == 1


def test_a_new_shell_whose_prompt_comes_late_is_not_taken_for_the_old(phost, board_env, tmp_path):
    """It comes only once the desk types again, as it does to stop the count."""
    session = SESSION.replace("exec:", "exec:[ ! -e late ] || head -c 1 >/dev/null; ")
    desk = phost.start("stat", "--console", session, "sh", "-c", "echo started; exec sleep 600",
                       cwd=tmp_path, env=board_env)
    read_until(desk.stderr, "started")
    (tmp_path / "late").touch()
    end_session(tmp_path)
    desk.send_signal(signal.SIGINT)
    said = desk.communicate(timeout=120)[1]
    assert desk.returncode == 1 and "shell ended with it" in said and "resumed" not in said, said


def test_output_that_ends_like_a_prompt_does_not_end_a_count(phost, shell, tmp_path):
    with shell() as console:
        command = ("exec:[ ! -e cut ] || printf 50%%; echo $$ >socat; "
                   f"exec socat - {console.path},rawer")
        desk = phost.start("stat", "--console", command, "sh", "-c", "echo started; exec sleep 600",
                           cwd=tmp_path)
        read_until(desk.stderr, "started")
        (tmp_path / "cut").touch()
        end_session(tmp_path)
        read_until(desk.stderr, "50%")
        desk.send_signal(signal.SIGINT)
        said = desk.communicate(timeout=120)[1]
    assert desk.returncode == 0 and "seconds time elapsed" in said, said


@pytest.mark.parametrize("noise", ["", "[   12.345678] eth0: link up\\n"])
def test_logs_in_and_out_and_keeps_the_password_to_itself(run, login, tmp_path, noise):
    with login(NOISE=noise) as console:
        command = ("exec:env >desk-env; cat /proc/$PPID/environ >>desk-env; "
                   f"socat - {console.path},rawer")
        result = run("record", "--console", command, "--login", "root", "sh", "-c",
                     "echo it ran", password=PASSWORD)
        assert_ran(result)
        tools.wait_for(lambda: console.shown.endswith(b"login: "))
    assert console.typed.count(PASSWORD.encode()) == 1 and "s3cret" not in result.stderr
    assert (tmp_path / "history").exists() and (tmp_path / "tries").read_text() == "root\n"
    assert not [file for file in tmp_path.iterdir()
                if file.is_file() and b"s3cret" in file.read_bytes()]


def test_a_wrong_password_is_tried_once_and_not_shown(run, login, tmp_path):
    with login(ECHO_OFF="true") as console:
        result = run("doctor", "--console", console.path, "--login", "root", password="wr0ng")
    assert_refused(result, "refused the login as root")
    assert "wr0ng" not in result.stderr and (tmp_path / "tries").read_text() == "root\n"


def test_no_password_is_typed_or_asked_for_unless_the_board_asks(run, login, shell):
    with login() as console:
        assert run("doctor", "--console", console.path, "--login", "guest").returncode == 0
        assert run("doctor", "--console", console.path, "--login", "guest",
                   password=PASSWORD).returncode == 0
        assert_refused(run("doctor", "--console", console.path, "--login", "root"),
                       "PHOST_PASSWORD")
    assert b"s3cret" not in console.typed
    with shell() as console:
        assert run("doctor", "--console", console.path, "--login", "root").returncode == 0
        assert console.ask("echo $$") == str(console.pid)


def test_a_login_prompt_that_comes_after_the_probe_gets_the_password_once(run, shell):
    late = f"read -r enter; read -r name; printf 'Password: '; read -r word; {LOGIN}"
    with shell(["/bin/dash", "-c", late], {"WANTED": PASSWORD, "ECHO_OFF": "true"}) as console:
        result = run("doctor", "--console", console.path, "--login", "root", password=PASSWORD)
    assert result.returncode == 0, result.stderr
    assert console.typed.count(PASSWORD.encode()) == 1


def test_a_shell_may_have_an_empty_prompt(run, shell):
    with shell(env={"PS1": ""}) as console:
        assert_ran(run("record", "--console", console.path, "echo", "it ran"))


def test_the_next_login_waits_for_a_shell_that_is_slow_to_leave(run, shell):
    slow = LOGIN.replace("--norc -i", "--norc -i; stty raw; sleep 2.2; stty -raw")
    with shell(["/bin/dash", "-c", slow]) as console:
        for _ in range(2):
            assert run("doctor", "--console", console.path, "--login", "guest").returncode == 0


def probes_after_the_loader(console):
    return console.typed.partition(b"_answer;exit")[2].count(b"6*7")


def test_a_stall_does_not_prevent_the_logout(run, login):
    def stall_for_one_probe(data):
        held.append(data)
        if probes_after_the_loader(console) == 1:
            return b""
        data, held[:] = b"".join(held), []
        return data

    held = []
    with login() as console:
        console.to_desk = stall_for_one_probe
        result = run("doctor", "--console", console.path, "--login", "guest")
        assert result.returncode == 0 and b" exit\r" in console.typed, result.stderr
        tools.wait_for(lambda: console.shown.endswith(b"login: "))
    assert "log out" not in result.stderr


def test_a_logout_that_fails_is_reported(run, login):
    with login() as console:
        console.to_desk = lambda data: (data.replace(b"2", b"") if probes_after_the_loader(console)
                                        else data)
        result = run("doctor", "--console", console.path, "--login", "guest")
    assert result.returncode == 0 and "guest may still be logged in" in result.stderr


def test_the_password_is_asked_for_without_an_echo(phost, login, shell):
    with login() as console, shell() as desk:
        modes = desk.ask("stty -g")
        desk.type(f"{phost} doctor --console {console.path} --login root\r".encode())
        tools.wait_for(lambda: b"Password of root on" in desk.shown)
        desk.type(PASSWORD.encode() + b"\r")
        tools.wait_for(lambda: b"mlock" in desk.shown and desk.shown[-2:] in (b"# ", b"$ "))
        assert b"s3cret" not in desk.shown and desk.ask("stty -g") == modes


def test_list_and_doctor_arrive_exactly_over_a_damaging_line(run, ptarget, shell, tmp_path):
    with shell(to_desk=damage(1, 500), to_board=damage(2, 2000)) as console:
        modes = console.ask("stty -g")
        for words in ["doctor"], ["list", "sw", "hw", "sched:"]:
            result = run(*words, "--console", f"{console.path},4000000")
            assert result.returncode == 0, result.stderr
            assert result.stdout == ptarget(*words).stdout != ""
        assert b"_again" in console.typed and console.ask("stty -g") == modes
    assert not list(tmp_path.glob(".ptarget-*"))


@pytest.fixture(params=["console", "adb"])
def way(request, shell, tmp_path):
    """The words and the environment."""
    if request.param == "adb":
        yield ["--adb", "serial"], mock_adb(tmp_path)
    else:
        with shell(["/bin/bash", "--norc", "-i"]) as console:
            yield ["--console", console.path], None


def test_stat_keeps_the_counts_apart_and_passes_the_status_on(run, way, tmp_path):
    script = "grep SigIgn /proc/self/status; printf 'it ran'; cat; exit 7"
    result = run("stat", *way[0], "-e", "faults,cs", "-x", "\\t", "-o", "counts",
                 "sh", "-c", script, env=way[1])
    assert result.returncode == 7 and "it ran\n" in result.stderr and "@phost" not in result.stderr
    assert int(re.search(r"SigIgn:\t(\w+)", result.stderr)[1], 16) & 0x80006 == 0
    rows = [line.split("\t") for line in (tmp_path / "counts").read_text().splitlines()]
    assert [row[2] for row in rows] == ["faults", "cs"] and int(rows[0][0]) > 50
    result = run("stat", *way[0], "-e", "odd", "true", env=way[1])
    assert result.returncode == 2 and "odd" in result.stderr


def test_ctrl_c_ends_stat_with_its_counts(phost, way, tmp_path):
    desk = phost.start("stat", *way[0], "sh", "-c", "echo started $$; exec sleep 600", env=way[1],
                       cwd=tmp_path, start_new_session=True)
    pid = int(next(line for line in desk.stderr if "started" in line).split()[-1])
    os.killpg(desk.pid, signal.SIGINT)
    assert "seconds time elapsed" in desk.communicate(timeout=120)[1] and desk.returncode == 0
    assert not processes.is_alive(pid)


def test_ctrl_c_before_the_start_is_answered_keeps_the_counts(phost, shell, tmp_path):
    def spoil_answer(data):
        start = re.search(rb"(#\w{8}) _start j", console.typed)
        return data.replace(start[1], b"#") if start else data

    with shell() as console:
        console.to_desk = spoil_answer
        desk = phost.start("stat", "--console", console.path, "sh", "-c",
                           "echo started; exec sleep 600", cwd=tmp_path)
        read_until(desk.stderr, "started")
        desk.send_signal(signal.SIGINT)
        said = desk.communicate(timeout=120)[1]
    assert desk.returncode == 0 and "seconds time elapsed" in said, said


def test_ctrl_c_before_the_start_arrives_starts_nothing(phost, shell, tmp_path):
    def spoil_start(data):
        if b"_start j" in data and not spoiled:
            spoiled.append(desk.send_signal(signal.SIGINT))
            return data.replace(b"_start", b"")
        return data

    spoiled = []
    with shell(to_board=spoil_start) as console:
        desk = phost.start("stat", "--console", console.path, "touch", "ran", cwd=tmp_path)
        said = desk.communicate(timeout=120)[1]
        assert console.ask("echo $$") == str(console.pid)
    assert desk.returncode == 1 and "interrupted before" in said, said
    assert console.typed.count(b"_start j") == 1 and not (tmp_path / "ran").exists()


def test_the_agent_of_a_killed_stat_ends_and_its_command_runs_on(phost, run, way, tmp_path):
    desk = phost.start("stat", *way[0], "sh", "-c", "echo started $$ $PPID; exec sleep 600",
                       env=way[1], cwd=tmp_path)
    command, agent = next(line for line in desk.stderr if "started" in line).split()[-2:]
    desk.kill()
    desk.wait()
    assert run("doctor", *way[0], env=way[1]).returncode == 0
    tools.wait_for(lambda: not processes.is_alive(agent), "the agent to end")
    assert processes.is_alive(command)


@pytest.mark.usefixtures("board_env")
def test_the_agent_of_a_stat_that_is_killed_during_the_start_ends(phost, ptarget, tmp_path):
    """The start calls stty. This agent lacks its name, as a real one does before its exec."""
    mock_agent(tmp_path, ptarget, "exec sleep 600")
    (tmp_path / "bin/stty").write_text(
        "#!/bin/sh\ntouch starting; until [ -e killed ]; do sleep 0.02; done\n")
    (tmp_path / "bin/stty").chmod(0o755)
    desk = phost.start("stat", "--adb", "--", "true", env=mock_adb(tmp_path), cwd=tmp_path)
    tools.wait_for((tmp_path / "starting").exists)
    desk.kill()
    desk.wait()
    assert any(processes.those_in(tmp_path))
    (tmp_path / "killed").touch()
    tools.wait_for(lambda: not any(processes.those_in(tmp_path)), "the loader and its job to end")


def test_top_logs_in_through_a_server(run, login, tmp_path):
    with login() as console, servers.ser2net("rfc2217", console.path, tmp_path) as server:
        result = run("top", "--console", f"rfc2217:{server}", "--login", "root", "--stdio", "--",
                     steady_split(), 0.5, password=PASSWORD)
    assert result.returncode == 0 and "leaf_sixty" in result.stdout, result.stderr


def test_a_board_whose_programs_are_nan2008_gets_an_agent_that_it_loads(run, shell, tmp_path):
    """Such a kernel refuses the agent as it is built, and so does QEMU's P5600."""
    agent = tools.agent("mipsel")
    header = bytearray(agent.read_bytes()[:64])
    header[37] |= 4
    (tmp_path / "header").write_bytes(header)
    fakes = tmp_path / "fakes"
    fakes.mkdir()
    (fakes / "uname").write_text("#!/bin/sh\necho mips\n")
    (fakes / "dd").write_text(f'#!/bin/sh\nshift; exec {shutil.which("dd")} if=header "$@"\n')
    for fake in fakes.iterdir():
        fake.chmod(0o755)
    with shell(env={"PATH": f"{fakes}:/usr/bin:/bin"}) as console:
        run("doctor", "--console", f"{console.path},4000000")
    [sent] = tmp_path.glob(".ptarget-*/ptarget")
    assert tools.run("qemu-mipsel", "-cpu", "P5600", agent, "--version", check=False).returncode
    assert "ptarget" in tools.run("qemu-mipsel", "-cpu", "P5600", sent, "--version").stdout


def test_a_silent_server_is_not_blamed_on_our_baud_rate(run):
    with Console(to_board=lambda typed: b"") as console:
        assert_refused(run("doctor", "--console", f"exec:socat - {console.path},rawer"),
                       "no answer;", "at the other end")


def test_repeated_counts_are_appended_on_the_desk(phost, shell, tmp_path):
    (tmp_path / "counts").write_text("earlier\n")
    with shell() as console:
        said = phost("stat", "--console", console.path, "-r", 3, "-e", "faults", "-o", "counts",
                     "--append", "--", "echo", "one run", cwd=tmp_path)
    counts = (tmp_path / "counts").read_text()
    assert (said.stdout + said.stderr).count("one run") == 3
    assert counts.startswith("earlier\n") and "(3 runs)" in counts
