"""`--inline` on a large C++ program, beside stock perf: GoogleMock running its own tests.

The last line says whether perf found any inlined frames. If not, its times are for less work.
"""

import sys

from bench_host import PHOST, count_samples, measure, show
from support import tools

SECONDS, RATE = 8, 4000
FLAGS = "-O2 -g -fno-omit-frame-pointer -w -pthread"
SOURCES = ["googletest/src/gtest-all.cc", "googlemock/src/gmock-all.cc",
           "googlemock/src/gmock_main.cc", "googlemock/test/gmock-actions_test.cc",
           "googlemock/test/gmock-matchers-containers_test.cc"]


def prepare(folder):
    root = tools.debian_binary("googletest", "amd64", dependencies=False) / "usr/src/googletest"
    includes = [f"-I{root / part / more}" for part in ("googletest", "googlemock")
                for more in ("", "include")]
    tools.run("g++", *FLAGS.split(), *includes, *(root / source for source in SOURCES), "-o",
              folder / "tests", timeout=3600)
    # The limit cuts the garbage that follows frame pointers out of libraries that have none.
    tools.run("perf", "record", "-N", "--call-graph", "fp,16", "-e", "cpu-clock:u", "-F", RATE,
              "-o", "perf.data", "--", "timeout", SECONDS, "sh", "-c",
              "exec ./tests --gtest_repeat=-1 --gtest_filter=-*Death* >/dev/null",
              cwd=folder, check=False)


def main():
    folder = tools.cached("bench-inline", repr((SOURCES, FLAGS, SECONDS, RATE)).encode(), prepare)
    path = folder / "perf.data"
    print(f"{count_samples(path)} samples of a program of "
          f"{(folder / 'tests').stat().st_size >> 20} MB")
    for arguments in (["report", "--stdio", "--no-inline"], ["report", "--stdio", "--inline"],
                      ["script", "--inline"]):
        print(" ".join(arguments))
        ours = show("phost", measure(PHOST, *arguments, "-i", path))
        theirs = show("perf", measure("perf", *arguments, "-i", path))
        print(f"  times faster than perf: {theirs.seconds / ours.seconds:.1f}", flush=True)

    ours, theirs = (tools.run(program, "script", "--inline", "-i", path, timeout=3600)
                    .stdout.count("(inlined)") for program in (PHOST, "perf"))
    print(f"inlined frames: {ours} from phost, {theirs} from perf")
    return 0 if ours else 1


if __name__ == "__main__":
    sys.exit(main())
