"""`phost record` on the ARM board: its busybox console, and a real ssh server."""

import os
import random
import re
import signal

import pytest

from support import reports, tools
from support.board import Board
from support.consoles import Console

ODD_WORDS = ["a b", "", "'", '"$HOME"', "`id`;*", "\\n%s", "-x", "two\nlines\n", "\x03\x04\x15\t",
             "é€", "@phost!0", "x" * 5000]
SAVE_WORDS = ["sh", "-c", 'printf "%s\\0" "$@" >/job/words; exit 5', "sh", *ODD_WORDS]


@pytest.fixture(scope="module")
def arm():
    """A board with no agent on it."""
    tools.agent("armv7")
    root = tools.debian_binary("dropbear-bin", "armv7")
    with Board("armv7", roots=[root], console=True, icount=2) as board:
        board.put(tools.compile_program("armv7", "split.c"))
        yield board


@pytest.fixture
def console(arm):
    line = os.open(arm.console, os.O_RDWR | os.O_NOCTTY)
    with Console(line) as relay:
        yield relay
    os.close(line)


@pytest.fixture(scope="module")
def ssh(arm, tmp_path_factory):
    """The words that reach the board's dropbear."""
    key = tmp_path_factory.mktemp("ssh") / "key"
    tools.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    arm.put(b"root::0:0::/home/root:/bin/sh\n", "/etc/passwd")
    arm.put(key.with_suffix(".pub").read_bytes(), "/home/root/.ssh/authorized_keys")
    arm.sh("chmod go-w /home/root; dropbearkey -t ed25519 -f /etc/host-key")
    arm.start("dropbear", "-FEs", "-r", "/etc/host-key", "-p", arm.board_port).wait_for("Not back")
    return ["--ssh", "root@127.0.0.1", "--client",
            f"ssh -F none -p {arm.board_port} -i {key} -o IdentityAgent=none -o BatchMode=yes "
            f"-o StrictHostKeyChecking=no -o UserKnownHostsFile={key}.hosts -o LogLevel=error"]


@pytest.fixture(params=["console", "ssh"])
def way(request):
    found = request.getfixturevalue(request.param)
    return found if request.param == "ssh" else ["--console", f"{found.path},115200"]


def assert_split(phost, arm, folder):
    report = phost("report", "--symfs", arm.root, "--stdio", "--no-children", cwd=folder).stdout
    shares = reports.shares(report)
    assert shares["leaf_sixty"] > shares["leaf_thirty"] > shares["leaf_ten"] > 0
    return report


def test_uploads_over_a_bad_console_once_and_gives_the_shell_back(phost, arm, console, tmp_path):
    dice = random.Random(1)
    state = "echo $$ $PWD; stty -g; set | grep -v '^_=\\|RANDOM\\|LINENO\\|EPOCH' | md5sum"
    before = console.ask(state)
    arm.sh("rm -rf /tmp/.ptarget-0")
    console.to_board = console.to_desk = (
        lambda data: bytes(byte for byte in data if dice.randrange(2000)))
    command = ["record", "--console", console.path, "-g", "-F", 400, "--"]

    first = phost(*command, "./split", 2, cwd=tmp_path, timeout=600)
    assert "sending" in first.stderr and re.search(r"\d+ samples.* 0 lost", first.stderr)
    assert arm.read("/tmp/.ptarget-0/ptarget") == tools.agent("armv7").read_bytes()
    assert "middle_a" in assert_split(phost, arm, tmp_path)

    console.to_board = console.to_desk = lambda data: data
    typed = len(console.typed)
    script = "echo from the workload; echo '<1>from the kernel' >/dev/kmsg; ./split 1"
    second = phost(*command, "sh", "-c", script, cwd=tmp_path)
    assert "sending" not in second.stderr and len(console.typed) - typed < 10000
    assert "from the workload\n" in second.stderr and "from the kernel\n" in second.stderr
    assert_split(phost, arm, tmp_path)
    assert console.ask(state) == before


def test_arguments_and_status_arrive_exactly(phost, arm, way, tmp_path):
    arm.sh("rm -f words")
    result = phost("record", *way, "--", *SAVE_WORDS, cwd=tmp_path, check=False, timeout=600)
    assert result.returncode == 5, result.stderr
    assert arm.read("/job/words").decode().split("\0")[:-1] == ODD_WORDS


def test_record_options_arrive(phost, way, tmp_path):
    phost("record", *way, "-e", "{cpu-clock,faults}", "-e", "cs", "-aF99", "--duration", "0.3",
          cwd=tmp_path, timeout=600)
    events = phost("evlist", "-F", cwd=tmp_path).stdout
    assert "cpu-clock: sample_freq=99" in events and "faults" in events and "cs" in events


def test_rotated_files_add_up_and_each_has_its_names(phost, arm, ssh, tmp_path):
    said = phost("record", *ssh, "-g", "--symfs", arm.root, "--switch-output", "500ms", "--",
                 "/job/split", 2, cwd=tmp_path, timeout=600).stderr
    scripts = [phost("script", "-i", file, "--symfs", arm.root, "-F", "comm,ip,sym").stdout
               for file in tmp_path.iterdir()]
    assert len(scripts) >= 4 and not any("[unknown]" in script for script in scripts)
    assert f"phost: {sum(script.count(2 * chr(10)) for script in scripts)} samples," in said


def test_ctrl_c_stops_cleanly(phost, arm, way, tmp_path):
    run = phost.start("record", *way, "--", "sh", "-c",
                      "/job/split 1; echo running; exec /job/split 600",
                      cwd=tmp_path, start_new_session=True)
    assert "running\n" in iter(run.stderr.readline, "")
    os.killpg(run.pid, signal.SIGINT)
    assert re.search(r"\d+ samples.* 0 lost", run.communicate(timeout=120)[1])
    assert_split(phost, arm, tmp_path)
    tools.wait_for(lambda: not arm.run("pidof", "split", "ptarget", check=False).stdout)


def test_the_workload_survives_an_ssh_that_dies(phost, arm, ssh, tmp_path):
    """It then writes more than a pipe holds."""
    arm.sh("rm -f /job/go /job/finished")
    script = ("echo running; until [ -e /job/go ]; do sleep 0.1; done; "
              "printf '%70000s\\n' ''; touch /job/finished")
    run = phost.start("record", *ssh, "--", "sh", "-ec",
                      f"echo $PPID >/job/agent; {script}", cwd=tmp_path, start_new_session=True)
    assert "running\n" in iter(run.stderr.readline, "")
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    arm.sh("while [ -d /proc/$(cat agent) ]; do sleep 0.1; done; touch go")
    tools.wait_for(lambda: not arm.run("pidof", "ptarget", check=False).stdout)
    arm.run("test", "-e", "finished")


@pytest.mark.parametrize("has_ptys", [True, False])
def test_a_workload_cannot_take_the_console(phost, arm, console, tmp_path, has_ptys):
    """Without ptys, it has a pipe and no terminal at all."""
    modes = console.ask("stty -g")
    script = "cat /dev/tty; stty sane </dev/tty; test -t 1; echo terminal $?; /job/split 0.5"
    arm.sh("true" if has_ptys else "mv /dev/ptmx /dev/ptmx.away")
    result = phost("record", "--console", console.path, "--", "sh", "-c", script, cwd=tmp_path,
                   check=False, timeout=600)
    arm.sh("true" if has_ptys else "mv /dev/ptmx.away /dev/ptmx")
    assert result.returncode == 0 and f"terminal {int(not has_ptys)}\n" in result.stderr
    assert_split(phost, arm, tmp_path)
    assert console.ask("stty -g") == modes


@pytest.mark.parametrize("mount", ["noexec", "ro", "size=16k"])
def test_no_writable_executable_folder(phost, arm, console, tmp_path, mount):
    arm.run("mount", "-t", "tmpfs", "-o", mount, "none", "/tmp")
    result = phost("record", "--console", console.path, "true", cwd=tmp_path, check=False)
    left = arm.sh("ls -A /tmp; umount /tmp").stdout
    assert result.returncode == 1 and "no writable, executable folder" in result.stderr
    assert left == "" and console.ask("echo $0") == "/bin/sh"


def test_a_real_login_prompt(phost, arm, console, tmp_path):
    os.write(console.port, b"login\r")
    tools.wait_for(lambda: b"login:" in console.shown)
    result = phost("record", "--console", console.path, "true", cwd=tmp_path, check=False)
    arm.sh("kill $(pidof login)")
    assert result.returncode == 1 and "login prompt" in result.stderr
