"""How true the call stacks are, on zlib and Lua at -O2 and -Os, and how fast code analysis is."""

import os
import sys
import tempfile
import time
from pathlib import Path

from support import tools, unwinding
from support.board import profiling_board
from support.unwinding import ISAS, Tally
from support.verdicts import Verdicts

LEVELS = ["-O2", "-Os"]
# How to build each program, and its arguments on a board.
PROGRAMS = [(unwinding.build_zlib, [1500]), (unwinding.build_lua, ["work.lua", 1500])]
row = Verdicts()


def builds(isa):
    return [(build(isa, level), arguments) for build, arguments in PROGRAMS for level in LEVELS]


def rules(isa):
    """The analysed rule against the compiler's, at every instruction."""
    tallies, seconds = [], 0
    for program, _ in builds(isa):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            tallies.append(unwinding.compare_rules(ISAS[isa].arch, program, Path(folder))[0])
            seconds += time.perf_counter() - start
    total = {name: Tally(*map(sum, zip(*(each[name] for each in tallies)))) for name in tallies[0]}
    instructions = total["instructions"]
    row(instructions.share >= unwinding.LEAST_AGREEMENT[isa],
        f"{isa}: the rule is CFI's at {instructions.share:.2%} of {sum(instructions)} instructions "
        f"and {total['returns'].share:.2%} of returns; {total['functions'].share:.1%} of functions "
        f"have their true bounds; {1e6 * seconds / sum(instructions):.0f} us an instruction")


def stacks(isa, board):
    """The worst of the four programs."""
    found = []
    for program, arguments in builds(isa):
        with tempfile.TemporaryDirectory() as folder:
            capture = unwinding.record(board, Path(folder), program, *arguments)
            found.append(unwinding.compare_stacks(ISAS[isa].arch, capture, program, Path(folder)))
    samples, holes, whole, equal, invented, lean = zip(*found)
    row(min(whole) >= 0.99 and min(equal) >= 0.95 and max(invented) < 0.005 and min(lean) >= 0.999,
        f"{isa}, {sum(samples)} samples: {min(whole):.2%} whole with CFI; stripped, "
        f"{min(equal):.2%} equal and {max(invented):.2%} with a wrong frame; "
        f"{min(lean):.2%} alike when lean; {max(holes):.2%} cut short by the kernel")


def main():
    chosen = os.environ.get("BENCH_PARTS", ",".join(ISAS)).split(",")
    for isa in chosen:
        rules(isa)
    for isa in chosen:
        if ISAS[isa].board:
            with profiling_board(ISAS[isa].board) as board:
                board.put(tools.PROGRAMS / "unwind/work.lua")
                stacks(isa, board)
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
