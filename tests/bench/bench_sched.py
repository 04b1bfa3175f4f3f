"""What --sched costs on one 500-MIPS ARM core: bytes on the line, and latency beside stock perf.
And how long the page takes to draw a million switches."""

import re
import sys
import tempfile
from pathlib import Path

from support import schedules, tools
from support.board import profiling_board
from support.browser import Browser
from support.relay import SerialRelay
from support.verdicts import Verdicts

CONSOLE_BYTES_A_SECOND = 11520
LOOP = ["env", "MAY_IDLE=1", "control_loop"]
OURS = ["ptarget", "record", "--sched", "-o", "/dev/null", "--"]
PERF = ["perf", "sched", "record", "-q", "-o", "/tmp/perf.data"]
row = Verdicts()
phost = tools.host_program()


def sent(board, folder, options, *command):
    """The bytes of a recording, and its switches."""
    board.run("ptarget", "record", *options, "--", *command)
    capture = board.get("ptarget.cap", folder / "ptarget.cap")
    switches = phost("script", "-i", capture, "-G", "--event", "sched:sched_switch").stdout
    return capture.stat().st_size, switches.count("\n")


def measure_bytes(board, folder):
    """By the difference of two runs, which leaves out the mappings and the kernel's symbols."""
    def growth(options, short, long):
        (bytes0, switches0), (bytes1, switches1) = (sent(board, folder, options, *each)
                                                    for each in (short, long))
        return bytes1 - bytes0, switches1 - switches0

    runs = [*LOOP, 100, 999], [*LOOP, 600, 999]
    size, switches = growth(["--sched"], *runs)
    row(size / 5 < CONSOLE_BYTES_A_SECOND,
        f"a quiet board with a 10 ms loop: {size / 5:.0f} bytes a second, all told")
    # The kernel gives no frames of a stack then, and the waits' samples stay in the count.
    board.sh("echo 0 >/proc/sys/kernel/perf_event_max_stack")
    bare = ["--sched", "-F", 1, "--call-graph", "fp"]
    for name, pair in (("a 10 ms loop", runs),
                       ("two threads that take turns", (["wakeups", "thread", 500],
                                                        ["wakeups", "thread", 3000]))):
        size, switches = growth(bare, *pair)
        row(size <= 8 * switches, f"{name}: {size / switches:.1f} bytes a switch, with its wake-up "
                                  "and without its stack (limit 8)")
    board.sh("echo 127 >/proc/sys/kernel/perf_event_max_stack")


def added_latency(board, waker, *recorders):
    """In microseconds, for each recorder."""
    def nanoseconds(*recorder):
        said = board.run(*recorder, "wakeups", waker, 4000).stdout
        return int(re.search(r"mean=(\d+)", said)[1])

    alone = nanoseconds()
    return [(nanoseconds(*words) - alone) / 1000 for words in recorders]


def measure_latency(board):
    for waker in ("thread", "timer"):
        ours, perf = added_latency(board, waker, OURS, [*PERF, "--"])
        row(ours <= perf, f"to a wake-up by a {waker} on a busy CPU, --sched adds {ours:.1f} us, "
                          f"and perf sched record {perf:.1f}")


def measure_idle_latency(board):
    """Plain perf sched record has only two records here, and can't see interrupts."""
    ours, plain, perf = added_latency(board, "idle", OURS, [*PERF, "--"],
                                      [*PERF, "-e", "irq:irq_handler_*", "--"])
    row(ours <= perf, f"on an idle CPU, {ours:.1f} us, and perf with the tracepoints of interrupts "
                      f"{perf:.1f}; without them {plain:.1f}")


def measure_trigger(folder):
    """On a core of half the speed, which the emulator runs about as fast as the line's clock."""
    load = "while :; do ls -l /bin | sort | wc -l >/dev/null; usleep 20000; done"
    with profiling_board("armv7", console=True, icount=2) as board:
        board.put(tools.compile_program("armv7", "control_loop.c"))
        with SerialRelay(board.console, rate=CONSOLE_BYTES_A_SECOND) as line:
            phost("record", "--console", line.desk.removeprefix("serial:"), "--trigger=late=10ms",
                  "--", "sh", "-c", f"({load}) & control_loop 6000 4000 lock; kill $!", cwd=folder,
                  timeout=1800)
        said = phost("delays", "--deadline", "10ms", "--symfs", board.root, cwd=folder,
                     check=False).stdout
    row(said.startswith("1 of") and "1. control waited for a lock in update_state" in said,
        f"one miss in a minute of load, in {len(line.up.sent)} bytes: {said.splitlines()[0]}")


def frame_time(browser, phost, folder, cycles):
    """In milliseconds: the mean of zooming all the way in."""
    story = schedules.Story(folder)
    for _ in range(cycles):
        story.advance(0.9)
        story.release(waits=False)
        story.advance(0.1)
        story.switch_to(schedules.IDLE, schedules.SLEEP)
    phost("export", "-o", folder / "page.html", *story.arguments(), timeout=900)
    browser.open(folder / "page.html")
    return browser.value("""(async () => {
        const frame = () => new Promise(requestAnimationFrame), start = performance.now();
        for (let i = 0; i < 24; i++) {
          document.getElementById("schedule-in").click();
          await frame();
        }
        return (performance.now() - start) / 24;
      })()""")


def measure_page(folder):
    browser = Browser(folder)
    few, many = (frame_time(browser, phost, folder, cycles) for cycles in (5000, 500000))
    browser.close()
    row(many <= 2 * few, f"the page: {many:.0f} ms a frame with a million switches, and {few:.0f} "
                         "with ten thousand (limit twice that)")


def main():
    roots = [tools.debian_binary("linux-perf", "armv7")]
    with tempfile.TemporaryDirectory() as folder:
        with profiling_board("armv7", roots=roots, icount=1, options=["--memory", 512]) as board:
            for source in ("control_loop.c", "wakeups.c"):
                board.put(tools.compile_program("armv7", source))
            measure_latency(board)
            measure_bytes(board, Path(folder))
        with profiling_board("armv7", roots=roots, icount=1,
                             options=["--memory", 512, "--idle", "skip"]) as board:
            board.put(tools.compile_program("armv7", "wakeups.c"))
            measure_idle_latency(board)
        measure_trigger(folder)
        measure_page(Path(folder))
    return row.status()


if __name__ == "__main__":
    sys.exit(main())
