"""`phost record` on consoles that misbehave, with this machine as the board, and through adb."""

import fcntl
import os
import random
import re
import shutil
import signal
import subprocess
import termios

import pytest

from support import processes, tools
from support.consoles import Console, LocalShell, mock_adb, mock_agent

BASIC_TOOLS = "sh uname dd grep md5sum id mkdir rmdir chmod rm mv cat".split()
BASH = ["/bin/bash", "--norc", "-i"]
DASH = ["/bin/dash", "-i"]


@pytest.fixture
def record(phost, ptarget, tmp_path):
    def run(*arguments, **options):
        return phost("record", "-o", tmp_path / "perf.data", *arguments, timeout=600,
                     **{"check": False, **options})
    return run


@pytest.fixture
def shell(tmp_path):
    """shell(command, tools=None, **filters): a LocalShell that may have only those tools."""
    def start(command=DASH, only=None, **filters):
        for name in only or ():
            (tmp_path / name).symlink_to(shutil.which(name))
        env = {"PATH": str(tmp_path) if only else "/usr/bin:/bin", "TMPDIR": str(tmp_path),
               "HOME": str(tmp_path), "TERM": "vt100"}
        return LocalShell(command, env, cwd=tmp_path, **filters)
    yield start
    processes.end_those_in(tmp_path)


def assert_refused(result, *words, status=1):
    assert result.returncode == status, result.stderr
    assert all(word in result.stderr.splitlines()[-1] for word in words), result.stderr


def assert_ran(result):
    assert result.returncode == 0, result.stderr
    assert "it ran\n" in result.stderr and " samples" in result.stderr
    assert "@phost" not in result.stderr


@pytest.mark.parametrize("arguments, message", [
    (["--", "true"], "give one of"),
    (["--ssh", "a", "--adb", "--", "true"], "give one of"),
    (["--ssh", "a"], "nothing to record"),
    (["--ssh", "", "true"], "needs a destination"),
    (["--ssh", "a", "-F", "x", "true"], "-F takes"),
    (["--console", "/dev/null,fast", "true"], "baud rate"),
    (["--console", ",9600", "true"], "DEVICE[,BAUD]"),
    (["--console", "/dev/null", "--client", "ssh", "true"], "--client goes with"),
])
def test_a_wrong_command_line_is_refused_before_the_board_is_touched(record, arguments, message):
    assert_refused(record(*arguments), message, status=2)


def test_a_missing_port_and_a_file_that_is_no_port(record, tmp_path):
    assert_refused(record("--console", tmp_path / "ttyUSB9", "true"), "ttyUSB9", "No such file")
    assert_refused(record("--console", "/dev/null", "true"), "not a serial port")


@pytest.mark.parametrize("prompt", [b"\r\nbuildroot login: ", b"\r\nPassword: "])
def test_a_login_prompt_is_named_and_gets_no_name(record, prompt):
    with Console(to_board=lambda typed: prompt) as console:
        assert_refused(record("--console", console.path, "true"), "login prompt")
    assert not console.typed.strip(b"\x11\x15\r")


def test_a_wrong_baud_rate_is_named(record):
    with Console(to_board=lambda typed: b"\x00\xfe\x80x\xf8\x1c\xe0") as console:
        assert_refused(record("--console", f"{console.path},9600", "true"),
                       "9600 baud", "baud rate is probably wrong")


def test_a_silent_line_and_a_boot_loader(phost, tmp_path):
    def boot_loader(typed):
        return typed.replace(b"\r", b"\r\n=> ")

    with Console(to_board=lambda typed: b"") as silent, Console(to_board=boot_loader) as other:
        runs = [phost.start("record", "--console", each.path, "-o", tmp_path / name, "true")
                for name, each in (("silent.data", silent), ("other.data", other))]
        assert "no answer at 115200 baud" in runs[0].communicate()[1]
        assert "no shell answers, only '=>'" in runs[1].communicate()[1]


@pytest.mark.parametrize("hold", [lambda fd: fcntl.flock(fd, fcntl.LOCK_EX),
                                  lambda fd: fcntl.ioctl(fd, termios.TIOCEXCL)],
                         ids=["as picocom does", "as screen does"])
def test_a_locked_port_is_left_alone(record, hold):
    with Console() as console:
        hold(console.port)
        assert_refused(record("--console", console.path, "true"), "held by another program")
    assert not console.typed


def test_a_program_that_has_the_port_open_is_named(record):
    with Console(to_board=lambda typed: b"") as console:
        with subprocess.Popen(["cat"], stdin=console.port) as reader:
            result = record("--console", console.path, "true")
            reader.kill()
    assert_refused(result, f"held by another program, cat (process {reader.pid})")


def test_a_board_without_base64_gunzip_and_stty(record, shell):
    with shell(only=[*BASIC_TOOLS, "echo"]) as console:
        assert_ran(record("--console", f"{console.path},4000000", "echo", "it ran"))


def test_a_board_without_md5sum(record, shell):
    with shell(only=["sh"]) as console:
        assert_refused(record("--console", console.path, "true"), "no md5sum")


def test_a_console_that_drops_and_flips_one_byte_in_300(record, shell, ptarget, tmp_path):
    def damage(seed):
        dice = random.Random(seed)

        def hit(byte):
            roll = dice.randrange(600)
            return [] if roll == 0 else [byte ^ 1 << dice.randrange(8)] if roll == 1 else [byte]
        return lambda data: bytes(each for byte in data for each in hit(byte))

    with shell(BASH, to_board=damage(1)) as console:
        assert_ran(record("--console", f"{console.path},4000000", "echo", "it ran"))
    assert next(tmp_path.glob(".ptarget-*/ptarget")).read_bytes() == ptarget.path.read_bytes()


def test_a_console_that_overruns_is_typed_to_slowly(record, shell, ptarget, tmp_path):
    (tmp_path / "ptarget").symlink_to(ptarget.path)
    with shell(only=[*BASIC_TOOLS, "echo"], to_board=lambda burst: burst[:16]) as console:
        result = record("--console", console.path, "echo", "it ran")
    assert_ran(result)
    assert "sending" not in result.stderr


def test_a_shell_that_is_slower_than_the_probes_gets_each_line_once(record, shell, tmp_path):
    """The first three checksums take longer than the desk waits before it asks again."""
    (tmp_path / "md5sum").write_text(f"""#!/bin/sh
echo >>sums; [ $({shutil.which("wc")} -l <sums) -gt 3 ] || {shutil.which("sleep")} 1.3
exec {shutil.which("md5sum")}""")
    (tmp_path / "md5sum").chmod(0o755)
    with shell(only=[*set(BASIC_TOOLS) - {"md5sum"}, "echo", "base64"]) as console:
        result = record("--console", f"{console.path},4000000", "echo", "it ran")
    assert_ran(result)
    assert "over each line" in result.stderr and b"#probe" in console.typed
    lines = re.findall(rb"#[0-9a-f]{8} [^\r]*", console.typed)
    # The agent's own sum is taken before and after the upload.
    assert len(set(lines)) == len(lines) >= len((tmp_path / "sums").read_text()) - 2


def test_an_answer_that_is_half_there_when_the_desk_probes_is_taken(record, shell):
    def hold_back_half(data):
        nonlocal passed
        start = console.shown.find(b"@phost#")
        is_held = start >= 0 and b"#probe" not in console.typed
        data = bytes(console.shown[passed:start + 10 if is_held else None])
        passed += len(data)
        return data

    with shell() as console:
        passed = 0
        console.to_desk = hold_back_half
        assert_ran(record("--console", f"{console.path},4000000", "echo", "it ran"))
    assert b"#probe" in console.typed and console.typed.count(b"_answer(){") == 1


def test_the_agent_is_heard_though_every_answer_to_its_start_is_lost(record, shell):
    def lose_all_before_a_packet(data):
        start = re.search(rb"#\w{8} _record ", console.typed)
        if not start or b"\xf5" in console.shown[:-len(data)]:
            return data
        text, mark, rest = data.partition(b"\xf5")
        lost.extend(text)
        return mark + rest

    lost = bytearray()
    with shell() as console:
        console.to_desk = lose_all_before_a_packet
        assert_ran(record("--console", f"{console.path},4000000", "echo", "it ran"))
    assert lost.count(b"@phost#") >= 3


def test_ctrl_c_during_the_upload_leaves_a_shell_and_no_file(phost, ptarget, shell, tmp_path):
    def interrupt(data):
        if b"base64 -d>>" in data and not sent:
            sent.append(run.send_signal(signal.SIGINT))
        return data

    sent = []
    with shell(to_board=interrupt) as console:
        run = phost.start("record", "--console", console.path, "true", cwd=tmp_path)
        assert "interrupted" in run.communicate()[1] and run.returncode == 1
        assert console.ask("echo $$") == str(console.pid)
    assert not list(tmp_path.glob(".ptarget-*/*"))


def test_the_loader_of_a_killed_phost_is_taken_over(phost, record, shell, tmp_path):
    with shell(to_board=lambda data: b"base64 -d>>" in data and run.kill() or data) as console:
        run = phost.start("record", "--console", console.path, "true", cwd=tmp_path)
        run.communicate()
        assert_ran(record("--console", console.path, "echo", "it ran"))
        assert console.ask("echo $$") == str(console.pid)


@pytest.mark.parametrize("command", [DASH, BASH])
def test_a_killed_agent_ends_the_recording_and_leaves_a_clean_shell(phost, ptarget, shell, command,
                                                                    tmp_path):
    with shell(command) as console:
        modes = console.ask("stty -g")
        run = phost.start("record", "--console", console.path, "sh", "-c",
                          "echo $PPID >agent; exec sleep 600", cwd=tmp_path)
        agent = processes.pid_in(tmp_path / "agent")
        os.kill(agent, signal.SIGSTOP)
        tools.wait_for(lambda: processes.stat_fields(agent)[0] == "T")
        console.type(b"\xf5'\xf0")  # A late acknowledgement, which would open a quotation.
        os.kill(agent, signal.SIGKILL)
        run.communicate(timeout=120)
        assert run.returncode == 1 and console.ask("stty -g") == modes


def test_adb_gets_its_serial_and_the_status_comes_back(record, tmp_path):
    env = mock_adb(tmp_path)
    assert_ran(record("--adb", "--", "echo", "it ran", env=env))
    assert (tmp_path / "adb.log").read_text().startswith("shell -T sh -c")
    result = record("--adb", "emulator 1", "--", "sh", "-c", "exit 42", env=env)
    assert result.returncode == 42 and "sending" not in result.stderr
    assert (tmp_path / "adb.log").read_text().startswith("-s emulator 1 shell")


def test_the_lines_after_half_a_packet_are_taken_one_by_one(record, ptarget, tmp_path):
    mock_agent(tmp_path, ptarget,
               r"printf '\365\1@phost#01234567 yes yes\nthe next line\n'; exit 3")
    result = record("--adb", "--", "true", env=mock_adb(tmp_path))
    assert result.returncode == 3, result.stderr
    assert "the next line\n" in result.stderr and "@phost" not in result.stderr


def test_failures_of_the_client_and_of_the_agent_are_named(record, tmp_path):
    env = mock_adb(tmp_path)
    assert_refused(record("--adb", "absent", "true", env=env), "adb ended with status 1")
    assert_refused(record("--ssh", "a", "--client", "absent-ssh", "true"), "absent-ssh: not found")
    assert_refused(record("--adb", "--agent", __file__, "true", env=env), "not an agent")
    assert_refused(record("--adb", "--agent", tools.agent("armv7"), "--", "true", env=env),
                   "does not run on this")
    for arguments, word in (["absent-program"], "absent-program"), (["-e", "odd", "true"], "odd"):
        result = record("--adb", "--link-timeout", 600, *arguments, env=env)
        assert result.returncode != 0 and word in result.stderr


def test_a_folder_that_another_user_could_have_filled_is_not_used(record, tmp_path):
    env = mock_adb(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / f".ptarget-{os.geteuid()}").symlink_to("elsewhere")
    assert_refused(record("--adb", "--remote-dir", tmp_path, "true", env=env), "no writable")
    assert not list((tmp_path / "elsewhere").iterdir())
