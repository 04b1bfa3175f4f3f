"""The agent on the desk's own kernel."""

import re
import signal

import pytest

from support import reports, tools
from support.board import free_port
from support.builds import build
from support.links import SPLIT, assert_stock_perf_agrees, finish, shares_in
from support.relay import closing
from support.statistics import assert_true_shares, steady_split


@pytest.fixture
def split():
    return steady_split()


def counts_of(text):
    return {cells[2]: float(cells[0]) for cells in (line.split(",") for line in text.splitlines())}


def test_split_through_a_capture_file(phost, ptarget, split, tmp_path):
    said = ptarget("record", "-F", 4000, "--", split, 1, cwd=tmp_path).stderr
    assert_true_shares(phost, tmp_path / "ptarget.cap", SPLIT)
    phost("receive", "ptarget.cap", cwd=tmp_path)
    assert_stock_perf_agrees(phost, tmp_path / "perf.data", closing(said).samples)


@pytest.mark.parametrize("command", [["record", "-o", "/dev/null"], ["stat"]])
def test_the_commands_status_is_passed_on(ptarget, command):
    assert ptarget(*command, "--", "sh", "-c", "exit 7", check=False).returncode == 7


@pytest.mark.parametrize("arguments, status, cause", [
    (["--", "no-such-command"], 1, "no-such-command: command not found"),
    (["-o", "serial:/dev/no-such-port", "--", "true"], 1, "/dev/no-such-port"),
    (["-o", "/no/such/folder/x", "--", "true"], 1, "No such file"),
    (["-p", 2 ** 22 + 1], 1, str(2 ** 22 + 1)),
    (["-e", "no-such-event", "--", "true"], 2, "no-such-event"),
    (["-e", "{cs,faults", "--", "true"], 2, "}"),
    (["-F", 10, "-c", 10, "--", "true"], 2, "one of them"),
    (["--call-graph", "lbr", "--", "true"], 2, "fp, dwarf"),
    ([], 2, "nothing to watch"),
])
def test_bad_input_gets_one_line(ptarget, tmp_path, arguments, status, cause):
    result = ptarget("record", *arguments, check=False, cwd=tmp_path)
    assert result.returncode == status and cause in result.stderr
    assert len(result.stderr.splitlines()) == 1 and not list(tmp_path.iterdir())


def test_a_host_is_found_by_name(ends, split):
    port = free_port()
    desk = ends.desk(f"listen:{port}")
    assert finish(ends.agent(f"tcp:localhost:{port}", "--", split, 0.1)) == finish(desk)


def test_the_flight_recorder_keeps_the_end_with_its_names(phost, ends, split):
    """The second program's samples fill its memory several times over."""
    capture = ends.folder / "last.cap"
    agent = ends.agent(capture, "--overwrite", "-F", 20000, "--call-graph", "dwarf,512", "--",
                       "sh", "-c", f"head -c 50M /dev/zero | md5sum; {split} 4")
    finish(agent)
    assert "overwritten" in agent.said()
    assert capture.stat().st_size < 300_000
    (_, commands), = reports.weights(phost, "-i", capture, sort="comm")
    assert ("md5sum",) not in commands
    assert shares_in(phost, capture).most_common(1)[0][0] == "leaf_sixty"


IDLE_SERVICES = """
import ctypes as c, glob, os, subprocess, sys, time
libraries = [c.CDLL(path) for path in sorted(glob.glob(sys.argv[1] + "/*.so"))]
wake, waker = os.pipe()
children = []
for _ in range(80):
    children.append(os.fork())
    if not children[-1]:
        os.close(waker)
        if os.read(wake, 1):
            c.CFUNCTYPE(None, c.c_uint)(c.c_void_p.in_dll(libraries[-1], "entry").value)(9000000)
            time.sleep(1)
        os._exit(0)
subprocess.run(sys.argv[2:])
os.write(waker, b"!")
children.remove(os.wait()[0])
for child in children:
    os.kill(child, 9)
"""


def test_idle_services_leave_the_flight_recorder_to_the_samples(phost, ends, split, tmp_path):
    """One of them wakes at the end, when its first description has long been overwritten. That
    takes some 80 KB of samples, and a steady timer's take under a byte each."""
    for number in range(100):
        (tmp_path / f"{number:02}.so").write_bytes(build(0, library=True).read_bytes())
    capture = ends.folder / "last.cap"
    agent = ends.agent(capture, "--overwrite=32K", "-F", 20000, "--", "/usr/bin/python3", "-c",
                       IDLE_SERVICES, tmp_path, split, 10)
    finish(agent)
    assert "overwritten" in agent.said()
    (_, found), = reports.weights(phost, "-i", capture, sort="dso")
    assert found[split.name,][0] > 3000 and found["99.so",][0] > 10
    assert ("[unknown]",) not in found


def test_ctrl_c_ends_a_recording_of_the_system(phost, ends):
    agent = ends.agent(ends.folder / "all.cap", "-a")
    tools.wait_for(lambda: (ends.folder / "all.cap").exists()
                   and phost("script", "-i", ends.folder / "all.cap", check=False).stdout)
    agent.send_signal(signal.SIGINT)
    assert finish(agent).samples > 0
    assert "cut" not in phost("report", "--stats", "-i", ends.folder / "all.cap").stderr


def test_stat_counts_what_perf_counts(ptarget):
    """One program's faults vary by a quarter with its random addresses, so those are off."""
    script = "for i in $(seq 100); do /bin/true; done"
    arguments = ["stat", "-x,", "-e", "{task-clock,faults}", "--", "setarch", "-R", "sh", "-c",
                 script]
    ours, theirs = counts_of(ptarget(*arguments).stderr), counts_of(reports.perf(*arguments).stderr)
    assert ours.keys() == theirs.keys() and ours["task-clock"] > 0
    assert ours["faults"] == pytest.approx(theirs["faults"], rel=0.05)


def test_stat_takes_inherit_for_each_event(ptarget):
    script = "for i in 1 2 3 4 5 6 7 8 9; do /bin/ls >/dev/null; done"
    counts = counts_of(ptarget("stat", "-x,", "-e", "faults,minor-faults/no-inherit/", "--", "sh",
                               "-c", script).stderr)
    assert counts["faults"] > 2 * counts["minor-faults/no-inherit/"] > 0


def test_stat_prints_at_intervals(ptarget):
    with ptarget.start("stat", "-a", "-I", 50, "-e", "cpu-clock") as agent:
        text = "".join(agent.stderr.readline() for _ in range(4))
        agent.send_signal(signal.SIGINT)
        agent.communicate()
    times = [float(time) for time in re.findall(r"^ +([\d.]+) +[\d.]+ msec cpu-clock", text, re.M)]
    assert len(times) == 3 and all(time >= 0.05 * (i + 1) for i, time in enumerate(times))
