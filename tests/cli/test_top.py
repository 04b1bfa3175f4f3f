"""`phost top` in tmux, with the real agent on this machine."""

import os
import re
import shutil
import signal
from contextlib import ExitStack

import pytest

from support import listings, packets, reports, tools
from support.board import free_port
from support.consoles import LocalShell, mock_adb
from support.statistics import steady_split
from support.terminal import Terminal

FAST = ["-d", "0.2", "--half-life", "0.2"]


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


@pytest.fixture
def top(phost, stack, tmp_path):
    def start(*options, **settings):
        return stack.enter_context(Terminal(phost, "top", *options, cwd=tmp_path, **settings))
    return start


@pytest.fixture
def agent(ptarget, stack, tmp_path):
    """Starts an agent on a shell command, in which `early` and `late` are copies of split."""
    def start(link, command, *options):
        process = ptarget.start("record", "-e", "cpu-clock:u", *options, "-o", link, "--", "sh",
                                "-c", command, cwd=tmp_path, start_new_session=True)
        stack.callback(end, process)
        return process

    def end(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    for name in ("early", "late"):
        shutil.copy(steady_split("glibc"), tmp_path / name)
    return start


def loopback():
    port = free_port()
    return f"listen:{port}", f"tcp:127.0.0.1:{port}"


def test_a_live_profile_fades_and_is_kept(phost, top, agent, tmp_path):
    desk, board = loopback()
    terminal = top(desk, *FAST, "-o", "kept.data")
    terminal.expect("Waiting for the board")
    running = agent(board, "while [ ! -e next ]; do ./early 0.1; done; exec ./late 600")
    terminal.expect(r"Symbol\n +[\d.]+% +early +\[.\] leaf_sixty",
                    r"^Live +\d+ samples, [1-9]\d*/s +0 lost +link [\d.]+ k?B/s")
    (tmp_path / "next").touch()
    terminal.expect(r"late +\[.\] leaf_sixty", without=["early"])
    assert terminal.press("q").status() == 0
    running.wait(60)

    received = int(re.search(r"(\d+) samples.* 0 lost", terminal.screen("-J"))[1])
    kept = phost("report", "-i", "kept.data", "--stats", cwd=tmp_path).stdout
    assert reports.record_counts(kept)["SAMPLE"] == received
    assert {"early", "late"} <= set(phost("report", "-i", "kept.data", cwd=tmp_path).stdout.split())


def test_trees_zooms_and_annotation_stay_while_it_refreshes(top, agent):
    def after_refreshes():
        for _ in range(3):
            terminal.expect("Live", without=[re.search(r"Live +\d+ ", terminal.expect("Live"))[0]])
        return terminal

    desk, board = loopback()
    terminal = top(desk, "-d", "0.1")
    terminal.expect("Waiting")
    agent(board, "exec ./early 600", "-g")
    terminal.expect("outer")
    terminal.type("/outer").press("Enter", "t", "Enter", "Down").expect_cursor("→ middle_")
    after_refreshes().expect_cursor("→ middle_")
    terminal.expect("Thread: early")
    terminal.type("/sixty").press("Enter", "a")
    after_refreshes().expect("^leaf_sixty ", "sink = sum", r"\d+\.\d\d │")
    terminal.press("q", "f").expect("^Frozen")
    frozen = terminal.screen().splitlines()[:-2]
    terminal.expect(without=[re.search(r"Frozen +\d+ ", terminal.screen())[0]])
    assert terminal.screen().splitlines()[:-2] == frozen
    terminal.press("f").expect("^Live")
    assert terminal.press("C-c").status() == 0


def test_an_idle_board_fades_to_nothing(top, agent, tmp_path):
    desk, board = loopback()
    terminal = top(desk, *FAST)
    terminal.expect("Waiting")
    agent(board, "while [ ! -e next ]; do ./early 0.1; done; exec sleep 600", "-F", 10000)
    terminal.expect(r"Symbol\n.*leaf_sixty")
    terminal.press("a").expect("^leaf_sixty ")
    (tmp_path / "next").touch()
    terminal.expect("^leaf_sixty ", without=["samples of"])
    terminal.press("Tab", "l", "q", "e", ">", "q", "t", "a", "Enter").expect("No recent samples",
                                                                             "^Live")


def test_a_board_that_dies_leaves_its_profile_on_the_screen(phost, top, agent, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    terminal = top("-", "-o", "kept.data", redirect="<fifo")
    running = agent("fifo", "exec ./early 600")
    terminal.expect("leaf_sixty")
    os.killpg(running.pid, signal.SIGKILL)
    terminal.expect("^Cut ", "leaf_sixty")
    assert terminal.press("q").status() == 1 and "cut" in terminal.screen("-J")
    assert "leaf_sixty" in phost("report", "-i", "kept.data", cwd=tmp_path).stdout


def test_losses_and_damage_are_in_the_status_line(top, agent, tmp_path):
    agent("capture", "./early 3", "-F", "4000").wait(120)
    packets.damage_middle_packet(tmp_path / "capture")
    terminal = top("capture")
    terminal.expect(r"^Ended +\d+ samples +[1-9]\d* lost .* 1 bad frame", "leaf_sixty")
    terminal.press("w").expect("Lost")


def test_through_a_console_and_adb(top, ptarget, stack, tmp_path):
    program = listings.split(tools.native_arch())
    env = {"PATH": "/usr/bin:/bin", "TMPDIR": str(tmp_path), "HOME": str(tmp_path)}
    shell = stack.enter_context(LocalShell(["/bin/dash", "-i"], env))
    for way, settings in ((["--console", f"{shell.path},115200"], {}),
                          (["--adb"], {"PATH": mock_adb(tmp_path)["PATH"]})):
        terminal = top(*way, "-e", "cpu-clock:u", "--", "sh", "-c",
                       f"echo from the workload; exec {program} 600", env=settings)
        terminal.expect("leaf_sixty", "^Live", without=["from the workload"])
        terminal.press("w").expect("from the workload", without=["stopped before"])
        assert terminal.press("q", "q").status() == 0
    assert shell.ask("echo back") == "back"


def test_text_without_a_terminal(phost, agent, tmp_path):
    agent("capture", "./early 0.5").wait(120)
    text = phost("top", "capture", "-E", 2, "-d", "early", cwd=tmp_path).stdout
    last = text.strip().split("\n\n")[-1].splitlines()
    assert last[0].startswith("# Ended") and len(last) == 4
    assert re.match(r" +[\d.]+% +early +\[.\] leaf_sixty", last[2])


def test_a_function_is_one_line_though_its_build_id_comes_late(phost, agent, tmp_path):
    agent("capture", "./early 1").wait(120)
    text = phost("top", "capture", "--half-life", 0, cwd=tmp_path).stdout
    assert text.split("# Ended")[1].count("leaf_sixty") == 1


def test_a_link_that_fails_is_told_on_the_plain_terminal(top):
    terminal = top("serial:no-such-port")
    assert terminal.status() == 1 and "no-such-port" in terminal.screen()


@pytest.mark.parametrize("options", [[], ["a", "b"], ["a", "-F", "99"], ["a", "-d", "0"],
                                     ["a", "-KU"],
                                     ["a", "--half-life", "x"], ["a", "-s", "x"], ["tcp:"]])
def test_usage_errors(phost, options):
    assert phost("top", *options, check=False).returncode == 2
