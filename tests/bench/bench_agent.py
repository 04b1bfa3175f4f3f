"""What the agent costs, beside stock perf on the same ARM board, and natively."""

import re
import statistics
import sys
import tempfile

from support import tools
from support.board import profiling_board
from support.verdicts import Verdicts

SQLITE = ["sqlite3", ":memory:", ".read job.sql"]
# Exactly 1 kHz would keep step with the kernel's tick, and cost more or less by its phase.
RATE = ["-e", "cpu-clock", "-F", 997]
# The agent's options, and perf's for the same rings and stack copies.
MODES = {"flat": ([], ["-m", "64K"]), "-g": (["-g"], ["-m", "512K", "--call-graph", "dwarf,24576"])}
RELEASE = "e9fa474"  # 0.1.0, whose memory is the limit.
row = Verdicts()


def released_agent():
    def build(folder):
        tools.run("sh", "-c", f'git archive {RELEASE} | tar -x -C "$0"', folder, cwd=tools.ROOT)
        tools.make("ptarget", "ARCH=armv7", cwd=folder)

    return tools.cached("released-agent", RELEASE.encode(), build) / "build/armv7/ptarget"


def agent(options, program="ptarget"):
    return [program, "record", *RATE, *options, "-o", "/dev/null", "--"]


def perf(options):
    """-N spares it copying the files that were hit."""
    return ["perf", "record", "-z", "-N", *RATE, *options, "-o", "/tmp/perf.data", "--"]


def measure(run, stopwatch, recorder, workload, mode="outer"):
    said = run(stopwatch, mode, *recorder, stopwatch, "inner", *workload).stdout
    figures = {name: float(value) for name, value in re.findall(r"(\w+)=([\d.]+)", said)}
    figures["start"] = figures["began"] - figures["launched"]
    return figures


def size():
    kib = tools.agent("armv7").stat().st_size / 1024
    row(kib <= 128, f"the armv7 agent is {kib:.1f} KiB (limit 128, goal 96)")
    kib = tools.minimal_agent("armv7").stat().st_size / 1024
    row(kib <= 80, f"with MINIMAL=1 it is {kib:.1f} KiB (limit 80, goal 64)")


def memory(board, name):
    def peak(recorder, seconds):
        got = measure(board.run, "stopwatch", recorder, ["split", seconds, 1], "peak")
        return got["peak"], got["rings"]

    ours, theirs = MODES[name]
    limit, _ = peak(agent(ours, board.put(released_agent(), "released")), 20)
    (short, rings), (long, _) = peak(agent(ours), 2), peak(agent(ours), 20)
    stock, stock_rings = peak(perf(theirs), 2)
    row(long <= limit and long <= 1.05 * short,
        f"{name}: {short:.0f} KiB at the peak, {rings:.0f} of them rings, and {long:.0f} after ten "
        f"times the samples (limit {limit:.0f}, the release's); "
        f"perf {stock:.0f} KiB, {stock_rings:.0f} of them rings")


def in_turns(board, name, rounds):
    """Each figure's values under the agent and under perf. They take turns, so that the machine's
    moods fall on both alike."""
    ours, theirs = MODES[name]
    runs = [[measure(board.run, "stopwatch", recorder, SQLITE)
             for recorder in (agent(ours), perf(theirs))] for _ in range(rounds)]
    return {figure: [[run[figure] for run in each] for each in zip(*runs)]
            for figure in ("cpu", "start", "took", "ran")}


def times(board, name):
    got = in_turns(board, name, 5)
    cpu, stock_cpu, start, stock_start = map(statistics.median, got["cpu"] + got["start"])
    row(cpu < stock_cpu, f"{name}: {cpu:.2f} s of CPU, {cpu / stock_cpu:.2f} of perf -z's")
    row(start <= stock_start / 10,
        f"{name}: the workload starts after {1000 * start:.0f} ms, "
        f"{start / stock_start:.3f} of perf's")


def slowdown(board, name):
    """With a core to spare, the workload pays only for what the kernel does in its own time. That
    is the same work under both, so we fail if every run of ours is slower than every one of perf's.
    """
    alone = measure(board.run, "stopwatch", [], SQLITE)
    got = in_turns(board, name, 4)
    ran, stock_ran, took, stock_took = ([value / alone[figure] - 1 for value in each]
                                        for figure in ("ran", "took") for each in got[figure])
    row(min(ran) <= max(stock_ran),
        f"{name}: sqlite3's own CPU time grows by {min(ran):.2%} to {max(ran):.2%}, under perf by "
        f"{min(stock_ran):.2%} to {max(stock_ran):.2%}; sharing one core it takes "
        f"{statistics.median(took):.2%} longer, under perf {statistics.median(stock_took):.2%}")


def arm_board(*options):
    board = profiling_board("armv7", roots=[tools.debian_binary("linux-perf", "armv7")],
                            options=["--memory", 1024, *options])
    board.put(tools.compile_program("armv7", "stopwatch.c"))
    return board


def native():
    arch = tools.native_arch()
    with tempfile.TemporaryDirectory() as folder:
        got = measure(tools.run, tools.compile_program(arch, "stopwatch.c"),
                      [tools.agent(arch), "record", *RATE, "-o", f"{folder}/capture", "--"],
                      [tools.compile_program(arch, "split.c"), 10])
    share = got["cpu"] / got["took"]
    row(share < 0.01, f"natively, flat at 1 kHz: {share:.2%} of a core (limit 1%)")


def main():
    size()
    native()
    with arm_board() as board:
        for name in MODES:
            memory(board, name)
            times(board, name)
    # The emulator's speed varies by more than a recorder costs, so here time counts instructions.
    with arm_board("--icount", 1, "--append", "nosmp") as board:
        for name in MODES:
            slowdown(board, name)
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
