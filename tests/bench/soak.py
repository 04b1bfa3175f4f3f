"""soak.py SECONDS: records the whole ARM board under a fork loop, over a line that is damaged and
cut. Memory must stay flat at both ends, and every sample must be accounted for."""

import re
import signal
import sys
import tempfile
import time
from contextlib import closing as closed_after
from pathlib import Path

from support import reports, tools
from support.board import profiling_board
from support.links import Ends, finish, samples_in
from support.relay import BAUD_115200, SerialRelay, closing

FORK_LOOP = "while :; do split 0.02 2; sqlite3 :memory: 'select 1' >/dev/null; done"
CUT_EVERY, CUT_SECONDS, ROWS = 10, 2, 10


def peak_kib(status):
    return int(re.search(rb"VmHWM:\s+(\d+)", status)[1])


def soak(ends, board, seconds):
    peaks = []
    board.start("sh", "-c", FORK_LOOP)
    with SerialRelay(board.serial, rate=BAUD_115200, damage=2000) as relay:
        desk = ends.desk(relay.desk)
        agent = board.start("ptarget", "record", "-a", "-g", "-F", 400, "-o", relay.agent)
        start = time.monotonic()
        while len(peaks) < ROWS:
            time.sleep(CUT_EVERY - CUT_SECONDS)
            try:
                relay.cut(CUT_SECONDS)
            except AssertionError:
                print(desk.said()[-2000:], board.sh("dmesg | tail; free; ps | tail").stdout,
                      agent.wait(check=False, timeout=60).stderr)
                raise
            if time.monotonic() - start >= seconds * (len(peaks) + 1) / ROWS:
                peaks.append((peak_kib(board.read(f"/proc/{agent.pid}/status")),
                              peak_kib(Path(f"/proc/{desk.pid}/status").read_bytes())))
                print(f"{time.monotonic() - start:4.0f} s: agent {peaks[-1][0]} KiB, "
                      f"desk {peaks[-1][1]} KiB", flush=True)
        agent.send_signal(signal.SIGINT)
        said = agent.wait().stderr
        arrived = finish(desk)
    print(f"{relay.up.faults + relay.down.faults} faults and {relay.cuts} cuts")
    print(said.splitlines()[-1], desk.said().splitlines()[-1], sep="\n")
    assert arrived == closing(said), "the two ends count differently"
    for reader in ends.phost, reports.perf:
        assert samples_in(reader, ends.data) == arrived.samples
    for early, late in zip(peaks[1], peaks[-1]):
        assert late <= early * 1.05, "memory grew"


def main(seconds):
    with tempfile.TemporaryDirectory() as folder, profiling_board("armv7") as board, \
            closed_after(Ends(tools.host_program(), None, Path(folder))) as ends:
        soak(ends, board, seconds)
    print("flat memory and exact accounting")


if __name__ == "__main__":
    main(int(sys.argv[1]))
