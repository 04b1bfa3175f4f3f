"""The HTML page for a million samples: its size, and the time until it can be used in Chromium.

One recording is real, of a compiler and an interpreter. The other is made to be the worst: nearly
every stack is new, and every period is different. BENCH_PARTS=real,worst chooses among them.
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path

from bench_host import PHOST, count_samples, recording
from support import tools
from support.browser import Browser
from support.named import PID, Named

MEGABYTES_MAX, SECONDS_MAX = 10, 2
SAMPLES, FUNCTIONS, CALLEES, THREADS = 1_000_000, 20_000, 6, 16
AFTER_PAINT = ("new Promise(done => "
               "requestAnimationFrame(() => setTimeout(() => done(performance.now()))))")


def make_worst(folder):
    generator = random.Random(8)
    names = [f"subsystem_{i % 97}_function_{i}" for i in range(FUNCTIONS)]
    callees = {name: generator.sample(names, CALLEES) for name in names}
    app = Named(folder, names)
    for _ in range(SAMPLES):
        stack = [names[0]]
        for _ in range(generator.randrange(6, 24)):
            stack.append(callees[stack[-1]][int(CALLEES * generator.random() ** 3)])
        app.add(stack, offset=generator.randrange(14),
                period=generator.randrange(900_000, 1_100_000),
                tid=PID + generator.randrange(THREADS))
    app.write()


def inputs(part):
    if part == "real":
        return recording("chains"), "/"
    folder = tools.cached("bench-page", repr((SAMPLES, FUNCTIONS, CALLEES, THREADS)).encode(),
                          make_worst)
    return folder / "perf.data", folder / "root"


def response(browser, action):
    start = browser.value("performance.now()")
    action()
    return (browser.value(AFTER_PAINT) - start) / 1000


def measure(part, browser, page):
    data, root = inputs(part)
    start = time.monotonic()
    tools.run(PHOST, "export", "-i", data, "--symfs", root, "-o", page, timeout=900)
    print(f"{part}: {count_samples(data)} samples, exported in {time.monotonic() - start:.1f} s")
    megabytes = page.stat().st_size / 1e6
    seconds = sorted(browser.open(page).value(AFTER_PAINT) / 1000 for _ in range(3))[1]
    print(f"  {megabytes:.1f} MB (goal {MEGABYTES_MAX}), "
          f"drawn after {seconds:.2f} s (goal {SECONDS_MAX})")
    for name, action in (("invert", lambda: browser.press("i")),
                         ("table", lambda: browser.press("2")),
                         ("range", lambda: browser.drag("#plots", 0.2, 0.7)),
                         ("annotation", lambda: browser.press("3"))):
        print(f"  {name}: {response(browser, action):.2f} s", flush=True)
    browser.check_quiet()
    return megabytes <= MEGABYTES_MAX and seconds <= SECONDS_MAX


def main():
    with tempfile.TemporaryDirectory() as folder:
        browser = Browser(Path(folder) / "chromium")
        try:
            return not all([measure(part, browser, Path(folder) / f"{part}.html")
                            for part in os.environ.get("BENCH_PARTS", "real,worst").split(",")])
        finally:
            browser.close()


if __name__ == "__main__":
    sys.exit(main())
