"""phost against stock perf and samply, on recordings of a compiler and an interpreter at work.

BENCH_SCALE=0.1 takes a tenth of the samples, for tuning. BENCH_PARTS=flat,chains,... chooses among
flat, chains, copies, script, scaling, objects, mappings, threads and huge. At full size perf needs
gigabytes for `chains`.
"""

import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from support import tools
from support.perfdata import PerfData

SCALE = float(os.environ.get("BENCH_SCALE", 1))
PHOST = tools.host_program().path
REPORT = ["report", "--stdio", "--no-inline"]
SAMPLE, FIRST_OF_RECORDER = 9, 64

# The samples wanted, their rate on each CPU, and how perf records them.
RECORDINGS = {
    "flat": (1_080_000, 20_000, []),
    "chains": (1_000_000, 20_000, ["-g"]),
    "copies": (41_000, 999, ["--call-graph", "dwarf"]),
}

INTERPRETER_JOB = """
import difflib, json, re, textwrap, inspect
text = inspect.getsource(difflib)
while True:
    words = sorted(re.findall(r"\\w+", text), key=str.lower)
    json.loads(json.dumps({word: textwrap.wrap(word * 20, 30) for word in words[::20]}))
    difflib.SequenceMatcher(None, text[:3000], text[1000:4000]).ratio()
"""
# One core compiles this project again and again, and the other interprets.
WORK = """
timeout "$1" /usr/bin/python3 -c "$2" &
timeout "$1" sh -c 'while :; do for file in host/*/*.c; do
    /usr/bin/gcc -O2 -g -D_GNU_SOURCE -DVERSION=0 -I. -w -S -o /dev/null "$file"; done; done'
wait
"""

Cost = namedtuple("Cost", "seconds cpu_seconds megabytes")
failures = []


def count_samples(path):
    return int(re.search(r"SAMPLE events: +(\d+)", tools.run(PHOST, "report", "--stats", "-i",
                                                             path, timeout=600).stdout)[1])


def recording(name):
    """Records once. On a busy machine the work gets fewer samples, so it then records longer."""
    wanted, rate, options = RECORDINGS[name]
    wanted *= SCALE

    def record(folder):
        seconds = wanted / rate / 2
        for _ in range(3):
            tools.run("perf", "record", "-N", "-e", "cpu-clock", "-F", rate, "-m", 1024, *options,
                      "-o", folder / "perf.data", "--", "sh", "-c", WORK, "work", f"{seconds:.2f}",
                      INTERPRETER_JOB, cwd=tools.ROOT, timeout=3600)
            samples = count_samples(folder / "perf.data")
            if samples >= 0.95 * wanted:
                return
            seconds *= 1.02 * wanted / samples

    return tools.cached(f"bench-{name}", repr((wanted, rate, WORK)).encode(), record) / "perf.data"


def cost_of(command):
    """One run with an empty home, and so with no cache of earlier results."""
    with tempfile.TemporaryDirectory() as home:
        peak = Path(home) / "peak"
        start = time.perf_counter()
        before = os.times()
        tools.run("/usr/bin/time", "-f", "%M", "-o", peak, *command, stdout=subprocess.DEVNULL,
                  env={"PATH": os.environ["PATH"], "HOME": home}, timeout=3600)
        seconds, after = time.perf_counter() - start, os.times()
        return Cost(seconds, sum(after[2:4]) - sum(before[2:4]), int(peak.read_text()) / 1024)


def measure_in_turns(*commands):
    """Each one's median of seven runs, or of three if slow. They take turns, so that the machine's
    moods fall on all alike."""
    rounds, start = [], time.perf_counter()
    while len(rounds) < 3 or (len(rounds) < 7 and time.perf_counter() - start < 45):
        rounds.append([cost_of(command) for command in commands])
    return [sorted(costs)[len(costs) // 2] for costs in zip(*rounds)]


def measure(*command):
    return measure_in_turns(command)[0]


def show(name, cost):
    print(f"  {name:<16}{cost.seconds:8.3f} s {cost.cpu_seconds:8.2f} s of CPU "
          f"{cost.megabytes:8.0f} MB")
    return cost


def judge(what, value, must, goal=None, at_most=False):
    holds = value <= must if at_most else value >= must
    target = f"{'at most' if at_most else 'must reach'} {must}" + (f", goal {goal}" if goal else "")
    print(f"  {what}: {value:.1f} ({target}) {'ok' if holds else 'MISSED'}", flush=True)
    if not holds:
        failures.append(what)


def newest_perf():
    return tools.debian_binary("linux-perf", "amd64/bookworm-backports", False) / "usr/bin/perf"


def race(arguments, name, must, goal):
    """Against the faster of the two perfs."""
    path = recording(name)
    print(f"{arguments[0]}, {name}: {count_samples(path)} samples, {path.stat().st_size >> 20} MB")
    arguments = [*arguments, "-i", path]
    ours, on_one, stock, newest = measure_in_turns(
        [PHOST, *arguments], [PHOST, *arguments, "--jobs", 1], ["perf", *arguments],
        [newest_perf(), *arguments])
    show("phost", ours)
    show("phost --jobs 1", on_one)
    theirs = min(show("perf", stock), show("backports' perf", newest))
    judge("times faster than perf", theirs.seconds / ours.seconds, must, goal)
    return ours, theirs


def flat():
    race(REPORT, "flat", 12, 25)


def chains():
    ours, theirs = race(REPORT, "chains", 40, 100)
    judge("times less memory", theirs.megabytes / ours.megabytes, 20)


def copies():
    race(REPORT, "copies", 15, 60)
    if not shutil.which("samply"):
        print("  samply isn't on PATH; conda-forge has it")
        return
    with tempfile.TemporaryDirectory() as folder:
        ours, samply = measure_in_turns(
            [PHOST, *REPORT, "-i", recording("copies")],
            ["samply", "import", "--save-only", "-o", f"{folder}/out.json", recording("copies")])
    judge("times faster than samply", show("samply import", samply).seconds / ours.seconds, 2)


def script():
    race(["script", "--no-inline"], "chains", 7, 10)


def write_repeated(source, target, times):
    """Writes a recording that many times in a row, each later than the last, as a longer run of the
    same work would be. It takes the fields that recording() asks for, with the time last."""
    whole = source.read_bytes()
    start, size = struct.unpack_from("<QQ", whole, 40)
    data, stamps, at = bytearray(whole[start:start + size]), [], 0
    while at < size:
        kind, _, length = struct.unpack_from("<IHH", data, at)
        if kind < FIRST_OF_RECORDER:
            stamps.append(at + 24 if kind == SAMPLE else at + length - 8)
        at += length
    words = memoryview(data).cast("Q")
    stamps = [at // 8 for at in stamps if words[at // 8]]
    span = max(words[at] for at in stamps) - min(words[at] for at in stamps) + 10**6
    rest = bytearray(whole[start + size:])
    for entry in range(int.from_bytes(whole[72:104], "little").bit_count()):
        offset, = struct.unpack_from("<Q", rest, 16 * entry)
        struct.pack_into("<Q", rest, 16 * entry, offset + size * (times - 1))
    with open(target, "wb") as out:
        out.write(whole[:48] + struct.pack("<Q", size * times) + whole[56:start])
        for _ in range(times):
            out.write(data)
            for at in stamps:
                words[at] += span
        out.write(rest)


def repeated(name, times):
    """The costs of a recording and of its repetition, which must have that many more samples."""
    path = recording(name)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        longer = Path(folder) / "perf.data"
        write_repeated(path, longer, times)
        samples = count_samples(longer)
        print(f"report, {name} {times} times over: {samples} samples, "
              f"{longer.stat().st_size >> 20} MB")
        assert samples == times * count_samples(path)
        once, often = measure_in_turns([PHOST, *REPORT, "-i", path], [PHOST, *REPORT, "-i", longer])
        return show("once", once), show(f"{times} times", often)


def scaling():
    for name in ("flat", "chains"):
        once, tenfold = repeated(name, 10)
        judge("times the time", tenfold.seconds / once.seconds, 11, at_most=True)
        judge("times the memory", tenfold.megabytes / once.megabytes, 1.5, at_most=True)


def with_many_objects(path, processes):
    """Each process has unnamed JIT code at the same address, which is an object of its own."""
    data = PerfData()
    event = data.event("cpu-clock", chains=True)
    for pid in range(100, 100 + processes):
        data.comm(pid, "job")
        data.mmap(pid, 0x1000, 0x1000, "//anon")
        data.mmap(pid, 0x2000, 0x1000, "/missing/lib.so")
        data.sample(event, pid, [0x1100, 0x2100])
        data.exit(pid)
    return data.write(path)


def objects():
    print("report, 10,000 and 100,000 objects")
    with tempfile.TemporaryDirectory() as folder:
        few, many = measure_in_turns(*(
            [PHOST, *REPORT, "-i", with_many_objects(Path(folder) / str(count), count)]
            for count in (10_000, 100_000)))
    judge("times the time", show("many", many).seconds / show("few", few).seconds, 15, at_most=True)


def with_many_mappings(path, count):
    """One process gets them from the top down, as Linux hands them out."""
    data = PerfData()
    event = data.event("cpu-clock")
    for start in range(0x70000000, 0x70000000 - count * 0x1000, -0x1000):
        data.mmap(100, start, 0x1000, "/missing/lib.so")
    data.sample(event, 100, [0x70000100])
    return data.write(path)


def mappings():
    print("report, 6,000 and 60,000 mappings of one process")
    with tempfile.TemporaryDirectory() as folder:
        few, many = measure_in_turns(*(
            [PHOST, *REPORT, "-i", with_many_mappings(Path(folder) / str(count), count)]
            for count in (6_000, 60_000)))
    judge("times the time", show("many", many).seconds / show("few", few).seconds, 15, at_most=True)


def threads():
    """The 20 outermost functions each have every stack in their graphs."""
    print("report, 200,000 distinct stacks on 4 and on 16 threads")
    data = PerfData()
    event = data.event("cpu-clock", chains=True)
    data.mmap(100, 0x10000, 0x10000, "/missing/app")
    for number in range(200_000):
        inner = [0x10000 + 4 * (number // 60 ** level % 60 + 60 * level) for level in range(3)]
        data.sample(event, 100, inner + list(range(0x18000, 0x18000 + 80, 4)))
    with tempfile.TemporaryDirectory() as folder:
        path = data.write(Path(folder) / "perf.data")
        few, many = measure_in_turns(*([PHOST, *REPORT, "-i", path, "--jobs", jobs]
                                       for jobs in (4, 16)))
    judge("times the memory", show("16", many).megabytes / show("4", few).megabytes, 1.5,
          at_most=True)


def huge():
    once, all_of_it = repeated("copies", (4200 << 20) // recording("copies").stat().st_size + 1)
    judge("times the memory", all_of_it.megabytes / once.megabytes, 1.5, at_most=True)


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the large copies are removed.
    parts = {part.__name__: part for part in (flat, chains, copies, script, scaling, objects,
                                              mappings, threads, huge)}
    for perf in ("perf", newest_perf()):
        print(tools.run(perf, "--version").stdout.strip())
    for name in os.environ.get("BENCH_PARTS", ",".join(parts)).split(","):
        parts[name]()
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
