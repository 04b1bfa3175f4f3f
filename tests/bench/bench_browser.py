"""How soon the browser answers a key with a million samples loaded, and top's memory over time.

The samples are made up: walks through a random call graph over phost's own functions, 20 frames
deep on average, in two events and eight threads. BENCH_STACKS (50000) is how many distinct ones
there are, which is what the browser's work grows with. BENCH_TOP_SECONDS (60) is how long top runs.
"""

import fcntl
import os
import pty
import random
import re
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from support import listings, tools
from support.naming import PID, Recording, symbols

PHOST = tools.host_program().path
SAMPLES, BUDGET_MS, ROUNDS = 1_000_000, 50, 3
STACKS = int(os.environ.get("BENCH_STACKS", 50_000))
TOP_SECONDS = float(os.environ.get("BENCH_TOP_SECONDS", 60))
TIME_OFFSET = 32  # In a sample: after the header, the identifier, the address and the thread.
DOWN, PAGE_DOWN, END, HOME = "\x1bOB", "\x1b[6~", "\x1bOF", "\x1bOH"
KEYS = [("down", DOWN), ("page down", PAGE_DOWN), ("end", END), ("home", HOME),
        ("expand the root", "\r"), ("expand its whole tree", "\re"), ("turn to callers", "c"),
        ("turn to callees", "c"), ("expand all", "E"), ("page down, all expanded", PAGE_DOWN),
        ("collapse all", "C"), ("next event", "\t"), ("previous event", "\x1b[Z"),
        ("search", "/p"), ("end the search", "\x15\r"), ("zoom into a thread", HOME + "t"),
        ("zoom out of it", "t"), ("zoom into an object", "d"), ("zoom out of that", "d"),
        ("own time only", "o"), ("annotate (objdump ran before)", "a"),
        ("next hot instruction", "\t"),
        ("back", "q"), ("with children", "o"), ("warnings", "w"), ("close them", "q")]


def write_recording(path):
    chance = random.Random(1)
    recording = Recording()
    events = [recording.clock, recording.event("task-clock", chains=True)]
    bias = recording.load(PHOST, path=str(PHOST))
    functions = sorted(each for each in symbols(PHOST).values() if each.size > 16)
    callees = {each: chance.choices(functions, k=4) for each in functions}
    first = len(recording.records)
    for _ in range(STACKS):
        function, stack = functions[0], []
        for _ in range(chance.randint(8, 32)):
            which = min(3, int(chance.expovariate(1)))
            stack.append(bias + function.address + 4 * which + 1)
            function = callees[function][which]
        stack.append(bias + function.address + chance.randrange(function.size))
        recording.sample(chance.choice(events), PID, stack[::-1], tid=PID + chance.randrange(8))
    distinct, recording.records[first:] = recording.records[first:], []
    for number in range(SAMPLES):
        record = distinct[number % STACKS]
        recording.records.append(record[:TIME_OFFSET] + struct.pack("<Q", recording.tick(None))
                                 + record[TIME_OFFSET + 8:])
        if number % 1000 == 0:
            recording.round()
    return recording.write(path)


class Screen:
    def __init__(self, *command):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
            os.execve(command[0], list(map(str, command)), {**os.environ, "TERM": "xterm"})

    def drawn(self, quiet=0.4):
        """What it draws until it falls silent, and when that was."""
        text, last = b"", time.monotonic()
        while select.select([self.fd], [], [], quiet)[0]:
            text += os.read(self.fd, 1 << 16)
            last = time.monotonic()
        return text, last

    def milliseconds(self, keys):
        start = time.monotonic()
        os.write(self.fd, keys.encode())
        return 1000 * (self.drawn()[1] - start)

    def quit(self):
        os.write(self.fd, b"Q")
        os.waitpid(self.pid, 0)


def keys(folder):
    path = write_recording(folder / "perf.data")
    start = time.monotonic()
    screen = Screen(PHOST, "report", "-i", path)
    while b"keys" not in (drawn := screen.drawn())[0]:
        pass
    print(f"{SAMPLES} samples, {STACKS} distinct stacks: on the screen in {drawn[1] - start:.2f} s")
    rounds = [[screen.milliseconds(text) for _, text in KEYS] for _ in range(ROUNDS)]
    screen.quit()
    medians = [sorted(times)[ROUNDS // 2] for times in zip(*rounds)]
    for (name, _), median in zip(KEYS, medians):
        print(f"  {name:32} {median:6.1f} ms  {median / BUDGET_MS:.2f} of {BUDGET_MS} ms")
    return max(medians) <= BUDGET_MS


def top_memory():
    """Short-lived processes, whose stacks lie at ever new addresses."""
    split = listings.split(tools.native_arch())
    work = f"while :; do {split} 0.01; ls -lR /usr/include/linux; done"
    agent = tools.Program(tools.agent(tools.native_arch())).start(
        "record", "-g", "-F", 4000, "--duration", TOP_SECONDS + 5, "-o", "-", "--",
        "timeout", TOP_SECONDS + 5, "sh", "-c", f"{work} >/dev/null", stderr=subprocess.DEVNULL)
    top = subprocess.Popen([PHOST, "top", "-", "--half-life", "1"], stdin=agent.stdout,
                           stdout=subprocess.DEVNULL)
    peaks = []
    for _ in range(3):
        time.sleep(TOP_SECONDS / 3)
        peaks.append(int(re.search(r"VmHWM:\s+(\d+)",
                                   Path(f"/proc/{top.pid}/status").read_text())[1]))
    top.wait()
    agent.wait()
    print(f"top's peak memory after each third of {TOP_SECONDS:.0f} s: {peaks} kB; "
          f"the last is {peaks[2] / peaks[1]:.2f} of the second")
    return peaks[2] <= 1.15 * peaks[1]


def main():
    with tempfile.TemporaryDirectory() as folder:
        return 0 if all([keys(Path(folder)), not TOP_SECONDS or top_memory()]) else 1


if __name__ == "__main__":
    sys.exit(main())
