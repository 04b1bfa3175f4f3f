"""What the fingerprint of a large library costs the agent, on the ARM board at 500 MIPS."""

import re
import sys

from support import tools
from support.board import profiling_board
from support.verdicts import Verdicts

row = Verdicts()


def record(board, build_id, runs):
    """The agent's CPU time, and its closing line. Each run of sqlite3 maps the library again."""
    library = tools.compile_program("armv7", "large_library.c",
                                    f"-shared -fPIC -Wl,--build-id={build_id}", libc="glibc")
    board.put(library, "/job/large.so")
    script = "LD_PRELOAD=/job/large.so sqlite3 :memory: 'select 1'; " * runs + "split 1"
    result = board.run("stopwatch", "outer", "ptarget", "record", "-e", "cpu-clock", "-F", 997,
                       "-g", "-o", "/dev/null", "--", "stopwatch", "inner", "sh", "-c", script)
    return float(re.search(r"cpu=([\d.]+)", result.stdout)[1]), result.stderr.splitlines()[-1]


def main():
    with profiling_board("armv7", icount=1) as board:
        board.put(tools.compile_program("armv7", "stopwatch.c"))
        costs = {}
        for runs in 1, 10:
            (plain, _), (cpu, said) = record(board, "sha1", runs), record(board, "none", runs)
            costs[runs] = cpu - plain
            row(" 0 lost" in said, f"20 MB, mapped {runs} times: {1000 * costs[runs]:.0f} ms of "
                                   f"CPU more than with a build-id; {said}")
        row(costs[10] < 1.5 * costs[1], f"ten mappings cost {costs[10] / costs[1]:.2f} times one")
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
