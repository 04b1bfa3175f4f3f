"""`--inline` on a large C++ program, beside stock perf: Debian's gold linker with its debug file."""

import re
import shutil
import sys

from bench_host import PHOST, count_samples, measure, show
from support import naming, tools

PACKAGES = "binutils-x86-64-linux-gnu binutils-x86-64-linux-gnu-dbg"
SAMPLES, RATE = 40_000, 10_000
LINK = """while :; do ./gold -r -o linked.o --whole-archive "$(g++ -print-file-name=libstdc++.a)" \
"$(g++ -print-file-name=libc.a)" -z muldefs; done"""


def prepare(folder):
    """Lays the files out so that both perf and addr2line find them, and records."""
    root = tools.debian_binary(PACKAGES, "amd64", dependencies=False)
    gold, debug = root / "usr/bin/x86_64-linux-gnu-ld.gold", root / "usr/lib/debug"
    identity = naming.build_id(gold)
    shutil.copytree(debug / ".dwz", folder / "usr/lib/debug/.dwz")
    shutil.copy(debug / f".build-id/{identity[:2]}/{identity[2:]}.debug", folder / "gold.debug")

    link = folder / "altlink"
    tools.run("objcopy", f"--dump-section=.gnu_debugaltlink={link}", folder / "gold.debug",
              "/dev/null")
    link.write_bytes(bytes(folder) + link.read_bytes())
    tools.run("objcopy", f"--update-section=.gnu_debugaltlink={link}", folder / "gold.debug")
    tools.run("objcopy", "--add-gnu-debuglink=gold.debug", gold, "gold", cwd=folder)
    tools.run("perf", "record", "-N", "-g", "-e", "cpu-clock:u", "-F", RATE, "-o", "perf.data",
              "--", "timeout", 2 * SAMPLES // RATE, "sh", "-c", LINK, cwd=folder, check=False)


def main():
    path = tools.cached("bench-inline", repr((PACKAGES, SAMPLES, LINK)).encode(), prepare)
    path /= "perf.data"
    print(f"gold: {count_samples(path)} samples")
    for arguments in (["report", "--stdio", "--no-inline"], ["report", "--stdio", "--inline"],
                      ["script", "--inline"]):
        print(" ".join(arguments))
        ours = show("phost", measure(PHOST, *arguments, "-i", path))
        theirs = show("perf", measure("perf", *arguments, "-i", path))
        print(f"  times faster than perf: {theirs.seconds / ours.seconds:.1f}", flush=True)

    inlined = len(re.findall(r"\(inlined\)", tools.run(PHOST, "script", "--inline", "-i", path).stdout))
    print(f"inlined frames that phost found: {inlined}")
    return 0 if inlined else 1


if __name__ == "__main__":
    sys.exit(main())
