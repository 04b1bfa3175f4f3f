"""What a sample costs on a two-way link at 1,000 Hz, with every byte counted, over real programs.
And whether frame rules change any stack."""

import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support import tools, unwinding
from support.links import Ends, finish
from support.relay import SerialRelay
from support.verdicts import Verdicts
from support.workloads import WORKLOADS

# The most bytes for a sample, and the least share of whole stacks.
LIMITS = {"sqlite3": (45, 0.99), "Lua": (45, 0.99), "Python": (45, 0.99), "cc1plus": (45, 0.97),
          "gofmt": (45, 0.9), "pipelines": (100, 0.9)}
# Fast enough for all of them without rules too, so that none is thinned.
LINE_BYTES_A_SECOND = 1000000
row = Verdicts()


def over_a_line(ends, command, *options):
    """The bytes for each sample, up and down."""
    with SerialRelay(rate=LINE_BYTES_A_SECOND) as relay:
        desk = ends.desk(relay.desk)
        taken = finish(ends.agent(relay.agent, "-F", 1000, *options, "--", *command))
        assert finish(desk) == taken
    return len(relay.up.sent) / taken.samples, len(relay.down.sent) / taken.samples


def with_stacks(ends, name, command):
    limit, least_whole = LIMITS[name]
    up, down = over_a_line(ends, command, "-g")
    stacks, _ = unwinding.read_stacks(ends.data, "/")
    whole = unwinding.share(stack.end == "whole" for stack in stacks)
    row(up <= limit and whole >= least_whole,
        f"{name}, -g: {up:.1f} bytes a sample (limit {limit}), and {down:.1f} towards the board; "
        f"{whole:.1%} of {len(stacks)} stacks are whole (at least {least_whole:.0%})")
    return up


def without_rules(ends, name, command):
    capture = ends.folder / "one-way.cap"
    taken = finish(ends.agent(capture, "-F", 1000, "-g", "--", *command))
    print(f"       {name}, -g into a file: {capture.stat().st_size / taken.samples:.1f}")


def same_stacks(ends, name, command):
    capture = ends.folder / "copies.cap"
    finish(ends.agent(capture, "-F", 1000, "--call-graph", "dwarf,24576", "--", *command))
    totals = unwinding.replay_with_rules(capture, "/")
    row(not totals["different"], f"{name}: of one run's {totals['samples']} stacks, rules change "
        f"{totals['different']}; {totals['whole']} are whole, and without them "
        f"{totals['whole_without']}")


def main():
    agent = tools.Program(tools.agent(tools.native_arch()))
    with tempfile.TemporaryDirectory() as folder, closing(
            Ends(tools.host_program(), agent, Path(folder))) as ends:
        commands = {name: make(ends.folder) for name, make in WORKLOADS.items()}
        sizes = {name: with_stacks(ends, name, command) for name, command in commands.items()}
        mean = statistics.geometric_mean(sizes[name] for name in sizes if name != "pipelines")
        row(mean <= 20, f"geometric mean, without the pipelines: {mean:.1f} (limit 20, goal 11)")
        for name in ("sqlite3", "Lua", "Python"):
            flat, _ = over_a_line(ends, commands[name])
            row(flat <= 4.5, f"{name}, flat: {flat:.2f} bytes a sample (limit 4.5, goal 4)")
        for name, command in commands.items():
            without_rules(ends, name, command)
            same_stacks(ends, name, command)
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
