"""The board runner itself, as users call it."""

import os
import random
import re
import select
import signal
import socket

import pytest

from support import tools
from support.board import BOARDS, RUNNER, Board


def runner(*arguments, **options):
    return tools.run(RUNNER, *arguments, check=False, timeout=1800, **options)


def test_runs_a_command_and_returns_its_files_output_and_status(tmp_path):
    data = random.Random(1).randbytes(300_000)
    (tmp_path / "in put").write_bytes(data)
    (tmp_path / "root/usr/lib").mkdir(parents=True)
    (tmp_path / "root/lib").symlink_to("usr/lib")
    (tmp_path / "note").write_text("placed\n")
    script = 'cp "in put" copy; cat /usr/lib/note; printf "[%s]" "$@" >&2; exit 7'
    result = runner("armv7", "--root", "root", "--file", "in put", "--file", "note:/lib/note",
                    "--get", "copy", "--get", "/proc/version:v", "--get", "absent",
                    "--", "sh", "-c", script, "sh", "a b", "", "'$x\n", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (7, "placed\n")
    assert result.stderr == "[a b][]['$x\n]board: --get absent: No such file or directory\n"
    assert (tmp_path / "copy").read_bytes() == data
    assert (tmp_path / "v").read_text().startswith("Linux version")
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize("arguments, status, message", [
    (["z80", "--", "true"], 125, "unknown CPU 'z80'"),
    (["powerpc", "--", "true"], 125, "no emulated board"),
    (["mips"], 2, "give a command"),
    (["mips", "--file", "absent", "--", "true"], 2, "absent: no such file"),
    (["mips", "--reach", "1,restrict=off", "--", "true"], 2, "not a number"),
    (["mips", "--", "absent"], 127, "absent: No such file"),
    (["aarch64", "--", "reboot", "-f"], 125, "stopped before the command ended"),
    (["aarch64", "--timeout", "1", "--", "sleep", "999"], 124, "stopped after 1 s"),
])
def test_failures_name_their_cause(arguments, status, message):
    result = runner(*arguments)
    assert result.returncode == status
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("arch", BOARDS)
def test_serial_line_and_tcp_work_both_ways(arch):
    with Board(arch) as board, socket.create_server(("127.0.0.1", board.desk_port)) as server:
        board.put(tools.compile_program(arch, "echo_back.c"))

        job = board.start("echo_back", "connect", board.desk_port)
        server.settimeout(120)
        with server.accept()[0] as peer:
            assert_echoes(peer.fileno())
        job.wait()

        job = board.start("echo_back", "listen", board.board_port)
        job.wait_for("ready")
        with socket.create_connection(("127.0.0.1", board.board_port)) as peer:
            assert_echoes(peer.fileno())
        job.wait()

        job = board.start("echo_back", "serial", "/dev/desk")
        job.wait_for("ready")
        with open(board.serial, "r+b", buffering=0) as line:
            assert_echoes(line.fileno())
        job.send_signal(signal.SIGTERM)
        assert job.wait(check=False).returncode == -signal.SIGTERM

        assert b" schedule\n" in board.read("/proc/kallsyms")
        cpus = board.read("/sys/devices/system/cpu/online")
        assert cpus == (b"0\n" if arch == "mips" else b"0-1\n")


def assert_echoes(fd):
    sent, received = bytes(range(256)), b""
    os.write(fd, sent)
    while len(received) < len(sent) and select.select([fd], [], [], 120)[0]:
        received += os.read(fd, 256) or b"end"
    assert received == sent


def test_the_mips_board_has_no_fpu():
    program = tools.compile_program("mips", "split.c", "-O2 -static", libc="glibc")
    result = runner("mips", "--file", program, "--", "split", "0.01")
    assert result.returncode in (127, 128 + signal.SIGILL)
    program = tools.compile_program("mips", "split.c")
    assert runner("mips", "--file", program, "--", "split", "0.01").returncode == 0


def test_the_aarch64_board_runs_32_bit_programs():
    program = tools.compile_program("armv7", "split.c")
    assert runner("aarch64", "--file", program, "--", "split", "0.01").returncode == 0


def test_icount_makes_time_a_count_of_instructions():
    def seconds(shift):
        said = runner("armv7", "--icount", shift, "--append", "nosmp", "--file",
                      tools.compile_program("armv7", "stopwatch.c"), "--", "./stopwatch", "inner",
                      "sh", "-c", "i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done").stdout
        return float(re.search(r"took=([\d.]+)", said)[1])

    assert seconds(3) / seconds(1) == pytest.approx(4, rel=0.1)


def test_the_risc_v_firmware_is_not_the_one_that_hangs(board):
    """OpenSBI 1.1, which comes with QEMU 7.2, sometimes fails to start the second CPU."""
    guest = board("riscv64")
    version = re.search(r"SBI implementation ID=0x1 Version=(\w+)", guest.run("dmesg").stdout)
    assert int(version[1], 16) >= 0x10006
    assert guest.run("nproc").stdout == "2\n"


def test_the_mips_timer_is_not_the_one_that_loses_interrupts(board):
    """On a busy desk, the CPU's own timer leaves holes of up to 27 s in a recording."""
    timer = board("mips").read("/sys/devices/system/clockevents/clockevent0/current_device")
    assert timer == b"pit\n"
