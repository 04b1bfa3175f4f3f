"""What the ptrace sampler costs a program, on one 500-MIPS core of a kernel without perf events."""

import re
import sys

from support import ptrace, tools
from support.board import sqlite_root
from support.verdicts import Verdicts

WORKLOADS = {"a computing loop": ["known_times", "steps", 4000],
             "sqlite3": ["sqlite3", ":memory:", ".read job.sql"]}
# The workload, the agent's options and the limit. Most of what sqlite3 pays for -g is the coding of
# its deep stacks, which is the same under perf events.
RUNS = [("a computing loop", "-F 100", 0.01), ("a computing loop", "-F 100 -g", 0.01),
        ("a computing loop", "-g", 0.05), ("sqlite3", "-F 100", 0.01),
        ("sqlite3", "-F 100 -g", 0.025)]
row = Verdicts()


def seconds(board, workload, *recorder):
    said = board.run(*recorder, "stopwatch", "inner", *WORKLOADS[workload]).stdout
    return float(re.search(r"took=([\d.]+)", said)[1])


def main():
    with ptrace.board_without_perf("armv7", roots=[sqlite_root()], icount=1) as board:
        for file in (tools.agent("armv7"), tools.compile_program("armv7", "stopwatch.c"),
                     ptrace.known_times("armv7"), tools.PROGRAMS / "job.sql"):
            board.put(file)
        board.sh("head -c 1 /dev/urandom")  # The first reader waits for entropy.
        alone = {workload: seconds(board, workload) for workload in WORKLOADS}
        for workload, options, limit in RUNS:
            recorder = ["ptarget", "record", *options.split(), "-o", "/dev/null", "--"]
            share = seconds(board, workload, *recorder) / alone[workload] - 1
            row(share <= limit,
                f"{options}: {workload} takes {share:.2%} longer (limit {limit:.1%})")
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
