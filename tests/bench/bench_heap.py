"""What --heap costs, on an ARM board and beside heaptrack, and whether it agrees with Valgrind."""

import re
import resource
import statistics
import sys
import tempfile

from support import heap, tools
from support.board import profiling_board
from support.verdicts import Verdicts

SQLITE = ["sqlite3", ":memory:", ".read job.sql"]
NATIVE_SQLITE = [*SQLITE[:2], f".read {tools.PROGRAMS}/job.sql"]
OURS = ["ptarget", "record", "--heap", "-o", "/dev/null", "--"]
# Its script only sets these, and has another process interpret and compress what this one writes.
HEAPTRACK = ["env", "LD_PRELOAD=/usr/lib/heaptrack/libheaptrack_preload.so",
             "DUMP_HEAPTRACK_OUTPUT=/dev/null"]
row = Verdicts()


def measure(board, recorder, workload, mode="outer"):
    said = board.run("stopwatch", mode, *recorder, "stopwatch", "inner", *workload).stdout
    return {name: float(value) for name, value in re.findall(r"(\w+)=([\d.]+)", said)}


def size():
    kib = tools.agent("armv7").with_name(heap.LIBRARY).stat().st_size / 1024
    row(kib <= 16, f"the armv7 library is {kib:.1f} KiB (limit 16)")


def slowdown(board):
    """The limit is the library's. The board has one core, so the agent's work shows too."""
    alone = measure(board, [], SQLITE)
    ours = measure(board, OURS, SQLITE)
    took, ran = (ours[figure] / alone[figure] - 1 for figure in ("took", "ran"))
    row(ran <= 0.03, f"on the board, sqlite3's CPU time grows by {ran:.2%} (limit 3%); "
                     f"with the agent on its core it takes {took:.2%} longer")


def cpu_time(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    tools.run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def beside_heaptrack():
    """On the desk, since Debian 12's heaptrack for armhf crashes as it starts."""
    recorders = [["env"], [tools.agent(tools.native_arch()), *OURS[1:]], HEAPTRACK]
    turns = [[cpu_time(*recorder, *NATIVE_SQLITE) for recorder in recorders] for _ in range(15)]
    ours, theirs = (statistics.median(turn[i] / turn[0] for turn in turns) - 1 for i in (1, 2))
    row(ours < theirs, f"natively, the CPU time grows by {ours:.1%} with the agent's, "
                       f"and by {theirs:.1%} under heaptrack's library alone")


def memory(board):
    """The library has no memory but its own few pages and those that it shares with the agent."""
    short, long = (measure(board, OURS, ["service", requests, 2000, 1000], "peak")["peak"]
                   for requests in (3000, 30000))
    row(long <= 1.05 * short, f"with the shared memory the agent has {short:.0f} KiB at the peak, "
                              f"and {long:.0f} KiB in a run ten times as long")


def agreement():
    said = tools.run("valgrind", "--tool=dhat", "--dhat-out-file=/dev/null", *NATIVE_SQLITE).stderr
    with tempfile.NamedTemporaryFile() as capture:
        tools.run(tools.agent(tools.native_arch()), "record", "--heap", "-o", capture.name,
                  *NATIVE_SQLITE)
        found = heap.summary(tools.host_program(), capture.name)
    for name, theirs in ("peak", "At t-gmax"), ("allocated", "Total"):
        truth = int(re.search(rf"{theirs}: +([\d,]+) bytes", said)[1].replace(",", ""))
        row(abs(found[name] / truth - 1) <= 0.1,
            f"natively, sqlite3's {name} is {found[name]:,} bytes, and by Valgrind {truth:,}")


def main():
    size()
    agreement()
    beside_heaptrack()
    with profiling_board("armv7", icount=1, options=["--memory", 512]) as board:
        board.put(tools.agent("armv7").with_name(heap.LIBRARY))
        board.put(tools.compile_program("armv7", "stopwatch.c", libc="glibc"))
        board.put(tools.compile_program("armv7", "heap/service.c", libc="glibc"))
        slowdown(board)
        memory(board)
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
