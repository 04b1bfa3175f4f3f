"""How true the call stacks are, on zlib and Lua at -O2 and -Os, and how fast code analysis is."""

import functools
import os
import sys
import tempfile
import time
from pathlib import Path

from support import self_sampling, tools, unwinding
from support.board import profiling_board
from support.unwinding import ISAS, Tally
from support.verdicts import Verdicts

LEVELS = ["-O2", "-Os"]
SCRIPT = tools.PROGRAMS / "unwind/work.lua"
row = Verdicts()


def builds(isa):
    """Each program, and its arguments. Under qemu-user, samples come only at the desk's tick."""
    script = SCRIPT.name if ISAS[isa].board else SCRIPT
    milliseconds = 4000 if isa in unwinding.SELF_SAMPLED else 1500
    programs = [(unwinding.build_zlib, []), (unwinding.build_lua, [script])]
    return [(build(isa, level), [*arguments, milliseconds])
            for build, arguments in programs for level in LEVELS]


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
        f"({total['forms'].different / sum(instructions):.2%} in another form) "
        f"and {total['returns'].share:.2%} of returns; {total['functions'].share:.1%} of functions "
        f"have their true bounds; {1e6 * seconds / sum(instructions):.0f} us an instruction")


def stacks(isa, record):
    """The worst of the four programs."""
    found = []
    for program, arguments in builds(isa):
        with tempfile.TemporaryDirectory() as folder:
            capture = record(Path(folder), program, *arguments)
            found.append(unwinding.compare_stacks(ISAS[isa].arch, capture, program, Path(folder)))
    samples, holes, whole, equal, invented, lean = zip(*found)
    row(min(whole) >= 0.99 and min(equal) >= 0.98 and max(invented) < 0.005 and min(lean) >= 0.999,
        f"{isa}, {sum(samples)} samples: {min(whole):.2%} whole with CFI; stripped, "
        f"{min(equal):.2%} equal and {max(invented):.2%} with a wrong frame; "
        f"{min(lean):.2%} alike when lean; {max(holes):.2%} cut short by the kernel")


def main():
    chosen = os.environ.get("BENCH_PARTS", ",".join(ISAS)).split(",")
    for isa in chosen:
        rules(isa)
    for isa in chosen:
        if ISAS[isa].board:
            with profiling_board(ISAS[isa].board, icount=3) as board:
                board.put(SCRIPT)
                stacks(isa, functools.partial(unwinding.record, board))
        elif isa in unwinding.SELF_SAMPLED:
            stacks(isa, functools.partial(self_sampling.record, ISAS[isa].arch))
        else:
            stacks(isa, functools.partial(unwinding.record_here, mode="dwarf", arch=ISAS[isa].arch))
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
