"""A board as a lab has it: an old kernel, a getty behind ser2net, busybox's telnetd, and adbd."""

import os
import re
import shutil

import pytest

from support import reports, servers, tools
from support.board import Board, free_port
from support.relay import TcpRelay

PASSWORD = "open sesame"
PASSWORD_HASH = "$1$lab$35MQNwBadH0YrH/C2kA9U1"
ADBD_PORT = 5555


def debian_11_kernel():
    """The oldest that Debian still serves. The folder has `image`, and drivers in `root`."""
    package = tools.toolchains("debian", "image", "armhf/bullseye", "linux-image-armmp")

    def fill(entry):
        shutil.copy(next((tools.ROOT / package).glob("boot/vmlinuz-*")), entry / "image")
        modules = entry / "root/.board/modules"
        modules.mkdir(parents=True)
        names = "virtio_mmio virtio_console failover net_failover virtio_net".split()
        for order, name in enumerate(names):
            shutil.copy(next((tools.ROOT / package).rglob(f"{name}.ko")),
                        modules / f"{order}-{name}.ko")

    return tools.cached("kernel-bullseye", package.encode(), fill)


@pytest.fixture(scope="module")
def lab():
    """It has no agent."""
    tools.agent("armv7")
    kernel, adbd_port = debian_11_kernel(), free_port()
    roots = [tools.debian_binary("adbd", "armhf/bookworm-backports"), kernel / "root"]
    with Board("armv7", roots=roots, icount=2, options=[
            "--kernel", kernel / "image", "--forward", f"{adbd_port}:{ADBD_PORT}"]) as board:
        board.adbd_port = adbd_port
        board.put(tools.compile_program("armv7", "split.c"))
        board.put(f"root:{PASSWORD_HASH}:0:0::/job:/bin/sh\n".encode(), "/etc/passwd")
        board.put(b"root:x:0:\n", "/etc/group")
        yield board


def listen(board, port, *command):
    board.start(*command)
    board.sh(f"until grep -q ':{port:04X} 0*:0000 0A' /proc/net/tcp*; do sleep 0.1; done")


@pytest.fixture(scope="module")
def telnetd(lab):
    listen(lab, lab.board_port, "telnetd", "-F", "-p", lab.board_port)
    return lab.board_port


@pytest.fixture(scope="module")
def adb(lab, tmp_path_factory):
    """The environment for the real adb."""
    listen(lab, ADBD_PORT, "/usr/sbin/adbd")
    with servers.adb_server(tmp_path_factory.mktemp("adb")) as env:
        yield env


@pytest.fixture
def getty(lab):
    job = lab.start("sh", "-c", "while :; do getty -L 115200 desk; done")
    yield lab.serial
    job.close()
    lab.run("killall", "getty", check=False)


def with_password(password=PASSWORD):
    return {**os.environ, "PHOST_PASSWORD": password}


def assert_records(phost, lab, folder, *way, env):
    result = phost("record", *way, "-g", "-F", 400, "--", "/job/split", 1, cwd=folder, env=env,
                   timeout=600)
    assert re.search(r"\d+ samples, (at least )?0 lost", result.stderr), result.stderr
    report = phost("report", "--symfs", lab.root, "--stdio", "--no-children", cwd=folder).stdout
    shares = reports.shares(report)
    assert shares["leaf_sixty"] > shares["leaf_thirty"] > shares["leaf_ten"] > 0
    assert "middle_a" in report


def assert_counts(phost, *way, env):
    result = phost("stat", *way, "-x,", "-e", "faults", "--", "sh", "-c", "echo it ran; exit 3",
                   env=env, check=False, timeout=600)
    assert result.returncode == 3, result.stderr
    assert re.search(r"^it ran\n[1-9]\d+,,faults,", result.stderr, re.M), result.stderr


def test_through_telnetd_and_its_login(phost, lab, telnetd, tmp_path):
    way = ["--console", f"telnet:127.0.0.1:{telnetd}", "--login", "root"]
    assert_records(phost, lab, tmp_path, *way, env=with_password())
    assert_counts(phost, *way, env=with_password())
    assert "Linux 5.10." in phost("doctor", *way, env=with_password(), timeout=600).stdout
    wrong = phost("list", *way, env=with_password("guess"), check=False, timeout=600)
    assert wrong.returncode == 1 and "refused the login" in wrong.stderr


def test_a_recording_outlasts_a_session_of_telnetd(phost, lab, telnetd, tmp_path):
    script = "echo started; until [ -e /tmp/done ]; do /job/split 0.2 >/dev/null; done; exit 5"
    with TcpRelay(free_port(), telnetd) as relay:
        desk = phost.start("record", "--console", relay.agent.replace("tcp", "telnet"), "--login",
                           "root", "--link-timeout", 600, "-F", 400, "--", "sh", "-c", script,
                           cwd=tmp_path, env=with_password())
        assert "started\n" in iter(desk.stderr.readline, "")
        relay.cut()
        lab.run("touch", "/tmp/done")
        said = desk.communicate(timeout=300)[1]
    assert desk.returncode == 5 and "resumed 1 time" in said and PASSWORD not in said, said
    samples = re.search(r"phost: ([1-9]\d*) samples, (at least )?0 lost; wrote", said)[1]
    assert f"ptarget: {samples} samples".encode() in relay.down.sent


@pytest.mark.parametrize("protocol", ["tcp", "rfc2217"])
def test_through_ser2net_and_a_getty(phost, lab, getty, tmp_path, protocol):
    with servers.ser2net(protocol, getty, tmp_path) as server:
        way = ["--console", f"{protocol}:{server}", "--login", "root"]
        assert_records(phost, lab, tmp_path, *way, env=with_password())
        lab.sh("until pidof getty; do sleep 0.1; done")


def test_through_adb(phost, lab, adb, tmp_path):
    device = f"127.0.0.1:{lab.adbd_port}"
    tools.run("adb", "connect", device, env=adb)
    tools.run("adb", "-s", device, "wait-for-device", env=adb)
    assert_records(phost, lab, tmp_path, "--adb", device, env=adb)
    assert_counts(phost, "--adb", device, env=adb)
    assert "cpu-clock" in phost("list", "--adb", device, "sw", env=adb).stdout


def test_through_an_adbd_that_has_only_terminals(phost, lab, adb, tmp_path):
    with servers.without_shell_v2(lab.adbd_port) as port:
        device = f"127.0.0.1:{port}"
        tools.run("adb", "connect", device, env=adb)
        tools.run("adb", "-s", device, "wait-for-device", env=adb)
        refusal = tools.run("adb", "-s", device, "shell", "-T", "true", env=adb, check=False)
        assert "only supports allocating a pty" in refusal.stderr
        lab.sh("rm -rf /tmp/.ptarget-0")
        assert_records(phost, lab, tmp_path, "--adb", device, env=adb)
        tools.run("adb", "disconnect", device, env=adb)


def test_a_rate_that_the_uart_lacks_is_refused_and_an_odd_one_is_taken(lab):
    agent, modes = lab.put(tools.agent("armv7"), "agent"), lab.sh("stty -gF /dev/desk").stdout
    result = lab.run(agent, "record", "-o", "serial:/dev/desk,921600", "true", check=False)
    assert result.returncode == 1 and "can't run at that baud rate" in result.stderr
    assert lab.sh("stty -gF /dev/desk").stdout == modes
    lab.run(agent, "record", "-o", "serial:/dev/desk,14400", "--link-timeout", 1, "true")
