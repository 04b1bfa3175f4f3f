"""The link's figures: bytes a sample, a bad line, an overloaded one, and a desk that keeps up."""

import os
import resource
import sys
import tempfile
import time
from contextlib import closing as closed_after
from pathlib import Path

from support import tools
from support.board import free_port, profiling_board, sqlite_root
from support.links import SPLIT, Ends, finish, shares_in
from support.relay import BAUD_115200, SerialRelay, closing
from support.verdicts import Verdicts

SQLITE = ["sqlite3", ":memory:", ".read job.sql"]
row = Verdicts()


def over_the_line(ends, board, options, command, **faults):
    """Returns the counts, and the bytes that the agent put on the line."""
    with SerialRelay(board.serial, rate=BAUD_115200, **faults) as relay:
        desk = ends.desk(relay.desk, "--symfs", sqlite_root())
        taken = closing(board.run("ptarget", "record", *options, "-o", relay.agent, "--",
                                  *command).stderr)
        assert finish(desk) == taken
    return taken, len(relay.up.sent)


def bytes_a_sample(ends, board, name, options, rate, limit, goal):
    """One-time metadata is all that a run with no samples sends."""
    _, metadata = over_the_line(ends, board, [*options, "-c", 10 ** 12], ["sqlite3", "-version"])
    taken, size = over_the_line(ends, board, [*options, "-F", rate], SQLITE)
    each = (size - metadata) / taken.samples
    row(each <= limit and not taken.lost,
        f"{name}, {rate} Hz: {each:.1f} bytes a sample (limit {limit}, goal {goal}), "
        f"{taken.samples} samples, {taken.lost} lost; metadata {metadata} bytes")
    taken, size = over_the_line(ends, board, [*options, "-F", rate], SQLITE, damage=2000)
    row(not taken.lost, f"  with 1 byte in 2,000 damaged: {(size - metadata) / taken.samples:.1f} "
        f"bytes a sample, {taken.lost} lost")


def overload(ends, split):
    rate = BAUD_115200 / 8
    with SerialRelay(rate=rate) as relay:
        desk = ends.desk(relay.desk)
        agent = ends.agent(relay.agent, "-F", 20000, "--", split, 12, 1)
        arrived, taken = finish(desk), finish(agent)
    shares = shares_in(ends.phost, ends.data)
    offered = sum(taken) * len(relay.up.sent) / taken.samples / 12 / rate
    row(arrived == taken and all(abs(shares[name] - SPLIT[name]) <= 3 for name in SPLIT),
        f"{offered:.0f} times what the line carries: split is "
        f"{'/'.join(f'{shares[name]:.1f}' for name in SPLIT)}; {arrived.samples} arrived and "
        f"{arrived.lost} lost of {sum(taken)}")


def cpu_seconds_of(process):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    counts = finish(process)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return counts, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def keep_up(ends, split, name, options):
    port, seconds = free_port(), 4
    desk = ends.desk(f"listen:{port}")
    time.sleep(0.2)
    agent = ends.agent(f"tcp:127.0.0.1:{port}", "-F", "max", "-m", 1024, *options, "--", split,
                       seconds, os.cpu_count() - 1)
    arrived, used = cpu_seconds_of(desk)
    finish(agent)
    row("thinned" not in desk.said() and "dropped" not in desk.said(),
        f"receive on loopback at the highest rate, {name}: {arrived.samples // seconds} samples a "
        f"second, {arrived.lost} lost, {100 * used / seconds:.0f} % of a core")


def main():
    native = tools.native_arch()
    split = tools.compile_program(native, "split.c")
    with tempfile.TemporaryDirectory() as folder, closed_after(
            Ends(tools.host_program(), tools.Program(tools.agent(native)), Path(folder))) as ends:
        with profiling_board("armv7") as board:
            bytes_a_sample(ends, board, "sqlite3 on the ARM board, flat", [], 1000, 4.5, 4)
            bytes_a_sample(ends, board, "sqlite3 on the ARM board, -g", ["-g"], 400, 20, 11)
        overload(ends, split)
        keep_up(ends, split, "flat", [])
        keep_up(ends, split, "-g", ["-g"])
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
