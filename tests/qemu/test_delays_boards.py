"""record --sched and phost delays on one core: a stripped control loop knows when and why it was
late. The ARM board's kernel has tracepoints, and the MIPS board's has only switch records."""

import json
import os
import re
import shutil
from types import SimpleNamespace

import pytest

from support import reports, tools
from support.board import profiling_board
from support.consoles import Console

BLAMED = {"preempted": "encode_video", "lock": "update_state", "page-faults": "grow_buffer",
          "sleep": "poll_sensor", "system-call": "read_entropy", "interrupts": None,
          "own-code": "solve_matrix"}
MILLISECOND = 10**6
LOAD = "while :; do ls -l /bin | sort | wc -l >/dev/null; usleep 20000; done"


def put_stripped(board, folder):
    program = tools.compile_program(board.arch, "control_loop.c")
    tools.run(tools.describe(board.arch, "CROSS") + "strip", "-o", folder / program.name, program)
    shutil.copy(program, board.root / board.put(folder / program.name).lstrip("/"))
    return board


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    with profiling_board("armv7", console=True, icount=2) as board:
        board.sh("head -c 1 /dev/urandom")  # The first reader waits for entropy.
        yield put_stripped(board, tmp_path_factory.mktemp("stripped"))


def misses_in(output):
    """When each was due, by its cause. Those that only follow from another have none."""
    return {cause: int(due) for due, cause in re.findall(r"miss (\d+) \d+ ([\w-]+)", output)
            if cause != "none"}


def late_cycles(phost, board, recording, misses):
    """By their true causes, having checked that they are the ones that the program missed."""
    result = phost("delays", "--json", "--deadline", "10ms", "-i", recording, "--symfs", board.root,
                   check=False)
    assert result.returncode == 3, result.stderr
    found = json.loads(result.stdout)
    late = sorted(found["late_cycles"], key=lambda each: each["start_ns"])
    assert [each["comm"] for each in late] == ["control"] * len(misses)
    assert all(abs(each["start_ns"] - due) < MILLISECOND
               for each, due in zip(late, misses.values()))
    return dict(zip(misses, late)), found


def unknowns(found):
    """How each note begins, but for that on the board's other periodic threads."""
    return [" ".join(line.split()[:2]) for line in found["unknown"] if "periodic thr" not in line]


def record(board, tmp_path, *words):
    misses = misses_in(board.run("ptarget", "record", *words).stdout)
    return board.get("ptarget.cap", tmp_path / "ptarget.cap"), misses


def test_every_cause_is_named_with_its_function(phost, arm, tmp_path):
    recording, misses = record(arm, tmp_path, "--sched", "--", "control_loop", 330, 45, *BLAMED)
    assert list(misses) == list(BLAMED)
    late, found = late_cycles(phost, arm, recording, misses)
    assert {cause: [(each["kind"], each.get("function")) for each in cycle["causes"]]
            for cause, cycle in late.items()} == {cause: [(cause, function)]
                                                  for cause, function in BLAMED.items()}
    assert late["preempted"]["causes"][0]["task"]["priority"] == "real-time priority 60"
    assert late["system-call"]["causes"][0]["detail"] == "read"
    assert "arch_timer" in late["interrupts"]["causes"][0]["detail"]
    assert late["own-code"]["causes"][0]["stacks"][0]["frames"][:3] == [
        "solve_matrix", "run_cycle", "main"]

    lock = late["lock"]["causes"][0]
    inner = lock["meanwhile"][0]
    assert (lock["task"]["comm"], inner["function"]) == ("logger", "write_log")
    assert (inner["task"]["comm"], inner["meanwhile"][0]["function"]) == ("flusher", "flush_disk")
    assert not found["gaps"] and not unknowns(found)

    # Without the files no stack leaves the C library, where two of the waits are at one place.
    (tmp_path / "empty").mkdir()
    late_cycles(phost, SimpleNamespace(root=tmp_path / "empty"), recording, misses)

    phost("receive", recording, "-o", tmp_path / "perf.data")
    assert "control" in reports.perf("sched", "latency", "-i", tmp_path / "perf.data").stdout


def test_the_timers_interrupt_is_blamed_after_it_has_woken_the_loop(phost, arm, tmp_path):
    """No exit is recorded then."""
    cause = "interrupts-after-waking"
    recording, misses = record(arm, tmp_path, "--sched", "--", "control_loop", 60, 45, cause)
    cycle = late_cycles(phost, arm, recording, misses)[0][cause]
    blamed, = cycle["causes"]
    assert blamed["kind"] == "interrupts" and "arch_timer" in blamed["detail"]
    assert cycle["small_ns"] < MILLISECOND / 2


def test_the_fields_that_the_agent_fills_in_are_the_kernels(phost, arm, tmp_path):
    """For the threads of a process that ran before the recording, and of one that it started."""
    before = int(arm.sh("MAY_IDLE=1 control_loop 99999 99999 >/dev/null 2>&1 & echo $!").stdout)
    arm.sh(f"until grep -qx control /proc/{before}/comm; do usleep 10000; done")
    threads = map(int, arm.run("ls", f"/proc/{before}/task").stdout.split())
    recording, _ = record(arm, tmp_path, "--sched", "--", "sh", "-c",
                          f"control_loop 30 10 lock; kill {before}; usleep 100000")
    phost("receive", recording, "-o", tmp_path / "perf.data")
    text = reports.perf("script", "-i", tmp_path / "perf.data", "--show-task-events", "-G", "-F",
                        "pid,tid,cpu,period,event,trace").stdout
    processes = dict.fromkeys(threads, before) | {
        int(tid): int(pid) for pid, tid in re.findall(r"FORK\((\d+):(\d+)\)", text)}
    switches = [tuple(map(int, each)) for each in re.findall(
        r"(-?\d+)/(\d+) +\[000\] +1 +sched:sched_switch: .* prev_pid=(\d+)", text)]
    assert len(switches) == text.count("sched:sched_switch:") > 60
    assert all(tid == prev and pid == processes.get(tid, tid) for pid, tid, prev in switches)
    assert len({pid for pid, tid, _ in switches if pid != tid}) == 2


def test_a_pid_namespace_is_refused(arm):
    result = arm.sh("unshare -p -f ptarget record --sched -- true", check=False)
    assert result.returncode == 1 and "outside the container" in result.stderr


def test_switch_records_alone_name_what_they_can(phost, board, tmp_path):
    mips = put_stripped(board("mips", icount=3), tmp_path)
    causes = ["preempted", "lock", "sleep", "own-code"]
    recording, misses = record(mips, tmp_path, "--sched", "--", "control_loop", 100, 20, *causes)
    late, found = late_cycles(phost, mips, recording, misses)
    assert [(late[cause]["causes"][0]["kind"], late[cause]["causes"][0]["function"])
            for cause in causes] == [(cause, BLAMED[cause]) for cause in causes]
    assert "flusher" in late["lock"]["causes"][0]["meanwhile"][0]["text"]
    assert unknowns(found) == ["no wake-ups", "priorities are", "interrupts weren't"]


def test_a_trigger_sends_the_one_miss_under_load_over_the_console(phost, arm, tmp_path):
    line = os.open(arm.console, os.O_RDWR | os.O_NOCTTY)
    with Console(line) as console:
        result = phost("record", "--console", f"{console.path},115200", "--overwrite=32K",
                       "--trigger", "late=10ms", "--", "sh", "-c",
                       f"({LOAD}) & control_loop 900 700 lock; kill $!", cwd=tmp_path, timeout=800)
    os.close(line)
    misses = misses_in(result.stdout + result.stderr)
    late, found = late_cycles(phost, arm, tmp_path / "perf.data", misses)
    assert late["lock"]["causes"][0]["function"] == "update_state"
    assert 10 < found["cycles"] < 700 and re.search(r"thread \d+ was late", result.stderr)


def test_nothing_is_sent_without_a_trigger(phost, arm, tmp_path):
    recording, _ = record(arm, tmp_path, "--trigger", "late=10ms", "--", "control_loop", 50, 99)
    assert phost("script", "-i", recording).stdout == ""


def test_a_thread_can_be_named_and_dumps_have_gaps_between_them(phost, arm, tmp_path):
    recording, misses = record(arm, tmp_path, "--overwrite=16K", "--trigger", "late=10ms,control",
                               "--", "sh", "-c",
                               f"({LOAD}) & control_loop 620 300 own-code preempted; kill $!")
    late, found = late_cycles(phost, arm, recording, misses)
    assert all(cycle["causes"][0]["kind"] == cause for cause, cycle in late.items())
    assert any(misses["own-code"] < gap["start_ns"] < misses["preempted"] for gap in found["gaps"])


def test_what_the_kernel_drops_is_a_gap(phost, arm, tmp_path):
    recording, _ = record(arm, tmp_path, "--sched", "-m", "256K", "--", "sh", "-c",
                          "control_loop 150 999 & usleep 400000; kill -STOP $PPID; usleep 700000; "
                          "kill -CONT $PPID; wait")
    found = json.loads(phost("delays", "--json", "--deadline", "10ms", "-i", recording, "--symfs",
                             arm.root).stdout)
    # The loop may preempt the agent before that has emptied the ring, which then overflows again.
    gap, *later = found["gaps"]
    assert all(each["start_ns"] < gap["start_ns"] + gap["ns"] + 50 * MILLISECOND for each in later)
    assert 400 * MILLISECOND < gap["ns"] < 700 * MILLISECOND and found["cycles"] > 50
    lengths = phost("script", "-i", recording, "--event", "hardirq-time", "-F", "period").stdout
    assert sum(map(int, lengths.split())) < 20 * MILLISECOND


def test_the_guide_to_a_slow_boot(phost, arm, tmp_path):
    guide = (tools.ROOT / "docs/delays.md").read_text().split("## A slow boot")[1]
    arm.put(b"#!/bin/sh\nsleep 100 >/dev/null 2>&1 &\necho $! >/tmp/service\n"
            b"split 0.2\nusleep 300000\n", "/etc/init.d/rcS")
    arm.sh(re.search(r"::sysinit:/usr/bin/(.*)", guide)[1])
    arm.sh("kill $(cat /tmp/service)")
    arm.get("/tmp/boot.cap", tmp_path / "boot.cap")
    (tmp_path / "rootfs").symlink_to(arm.root)
    computed, waited, _ = (phost(*line.split(), cwd=tmp_path).stdout
                           for line in re.findall(r"^phost (.*?) +#", guide, re.M))
    assert re.search(r"% +split +\[\.\] leaf_sixty", computed)
    assert re.search(r"% +usleep", waited) and "do_nanosleep" in waited
    assert (tmp_path / "boot.html").exists()
