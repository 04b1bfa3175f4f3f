"""`-a -g` with defaults, beside a forking script and Lua, on one 500-MIPS ARM core with a console.
"""

import re
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support import tools, unwinding
from support.board import profiling_board
from support.links import Ends, finish
from support.relay import BAUD_115200, SerialRelay
from support.verdicts import Verdicts

SECONDS = 20
LOAD = f"""
while :; do ls -l /bin | sort | wc -l >/dev/null; done &
script=$!
lua work.lua 99999 &
sleep {SECONDS}
kill $script $!
"""
row = Verdicts()


def add_busybox(root):
    """The board's own, under the path that its recordings have."""
    (root / "bin").mkdir()
    shutil.copy(next(tools.debian_binary("busybox-static", "armv7", False).glob("**/bin/busybox")),
                root / "bin")


def record(board, ends, name, *desk_options):
    with SerialRelay(board.serial, rate=BAUD_115200) as relay:
        desk = ends.desk(relay.desk, *desk_options)
        ran = board.run("stopwatch", "outer", "ptarget", "record", "-a", "-g", "-o", relay.agent,
                        "--", "stopwatch", "inner", "sh", "load.sh", timeout=1800)
        arrived = finish(desk)
    took = {key: float(value) for key, value in re.findall(r"(\w+)=([\d.]+)", ran.stdout)}
    share, rate = took["cpu"] / took["took"], arrived.samples / took["took"]
    line = len(relay.up.sent) / took["took"]
    stacks, _ = unwinding.read_stacks(ends.data, board.root)
    row(share <= 0.05 and rate >= 100 and not arrived.lost and line <= BAUD_115200,
        f"{name}: the agent takes {share:.1%} of the core (limit 5 %, goal 2 %) for {rate:.0f} "
        f"samples a second; {line:.0f} bytes a second, {arrived.lost} lost; "
        f"{unwinding.share(each.end == 'whole' for each in stacks):.1%} of the stacks are whole")


def main():
    lua = unwinding.build_lua("Thumb-2", "-O2")
    with tempfile.TemporaryDirectory() as folder, closing(
            Ends(tools.host_program(), None, Path(folder))) as ends:
        with profiling_board("armv7", icount=1) as board:
            board.put(unwinding.strip("armv7", lua, ends.folder / "lua"))
            board.put(tools.compile_program("armv7", "stopwatch.c"))
            board.put(tools.PROGRAMS / "unwind/work.lua")
            board.put(LOAD.encode(), "load.sh")
            add_busybox(board.root)
            record(board, ends, "with the files on the desk", "--symfs", board.root)
            record(board, ends, "without them")
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
