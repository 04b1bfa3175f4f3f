"""Makes a program's Nth allocation or Nth system call of some kind fail, for N = 1, 2, ...

    for fault in allocation_faults(folder):
        tools.run(*fault.prefix, program, ...)

The last run is the first in which nothing was left to fail, and there fault.struck() is false.
"""

import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path

from support import tools

RUNS_MAX = 20000


@dataclass
class Fault:
    name: str
    prefix: list = field(repr=False)
    evidence: Path = field(repr=False)
    pattern: str = field(repr=False)

    def struck(self, pattern=""):
        return self.evidence.exists() and bool(
            re.search(pattern + self.pattern, self.evidence.read_text(errors="replace"), re.M))

    def struck_stderr(self):
        """Then the program had no way to complain."""
        return self.pattern and self.struck(r"^write\w*\(2,")


def sweep(make_fault):
    for number in itertools.count(1):
        assert number < RUNS_MAX, "the sweep doesn't end"
        fault = make_fault(number)
        fault.evidence.unlink(missing_ok=True)
        yield fault
        if not fault.struck():
            return


def allocation_faults(folder):
    """For a dynamically linked program."""
    library = tools.compile_program(tools.native_arch(), "failing_allocator.c", "-O2 -shared -fPIC",
                                    libc="glibc")
    mark = folder / "struck"
    return sweep(lambda number: Fault(
        f"allocation {number}",
        ["env", f"LD_PRELOAD={library}", f"FAIL_ALLOCATION={number}", f"FAIL_MARK={mark}"], mark,
        ""))


def call_faults(folder, calls, error):
    """Each of the system calls has a sweep of its own."""
    log = folder / "strace.log"
    for call in calls:
        yield from sweep(lambda number: Fault(
            f"{call} {number}", ["strace", "-o", log, "-e", f"trace={call}", "-e",
                                 f"inject={call}:error={error}:when={number}"],
            log, r".*\(INJECTED\)$"))


def write_faults(folder):
    return call_faults(folder, ["write", "writev", "pwrite64", "sendto", "fallocate", "ftruncate",
                                "fdatasync", "rename"], "ENOSPC")
