"""Made-up samples in a real program, so that reports have known names and exact weights."""

import functools
import random

from support import naming, tools
from support.perfdata import RAW, TRACEPOINT, PerfData

FUNCTIONS = "main outer middle_a middle_b middle_c leaf_sixty leaf_thirty leaf_ten".split()
BASE = 0x10000000
PID = 7
NOWHERE = 0x666
TRACING_DATA = 1


@functools.cache
def program():
    """Its path, and its functions' addresses, which are also their offsets in the file."""
    path = tools.compile_program(tools.native_arch(), "split.c", "-O2 -g -fPIE -pie", libc="glibc")
    rows = (line.split() for line in tools.run("nm", "--defined-only", path).stdout.splitlines())
    return path, {name: int(address, 16) for address, _, name in rows}


@functools.cache
def build_id():
    return naming.build_id(program()[0])


def stack(path):
    """"main outer" is a sample in outer, called by main. "?" is an address in no mapping."""
    return [NOWHERE if name == "?" else BASE + program()[1][name] + 4
            for name in reversed(path.split())]


def start(data, pid=PID, comm="split"):
    data.comm(pid, comm)
    data.mmap(pid, BASE, 0x100000, str(program()[0]))
    data.build_id(str(program()[0]), build_id())


def split(chains=True, **options):
    """Ten samples of period 100 in the shares 60, 30 and 10."""
    data = PerfData(**options)
    event = data.event("cpu-clock", chains=chains)
    start(data)
    for count, path in ((6, "middle_a leaf_sixty"), (3, "middle_b leaf_thirty"),
                        (1, "middle_c leaf_ten")):
        for _ in range(count):
            data.sample(event, PID, stack(f"main outer {path}"), period=100)
    return data


def tangle(seed):
    """Random paths without recursion, whose periods are so unlike that no two sums are equal."""
    chance = random.Random(seed)
    data = PerfData()
    event = data.event("cpu-clock", chains=True)
    start(data)
    for _ in range(60):
        callees = sorted(chance.sample(FUNCTIONS[1:], chance.randrange(5)), key=FUNCTIONS.index)
        data.sample(event, PID, stack(" ".join(["main", *callees])),
                    period=chance.randrange(10**5, 10**7))
    return data


WAKEUP_FORMAT = """name: wake
ID: 9
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:char comm[8];\toffset:8;\tsize:8;\tsigned:0;
\tfield:int prio;\toffset:16;\tsize:4;\tsigned:1;
\tfield:__data_loc char[] why;\toffset:20;\tsize:4;\tsigned:0;

print fmt: """
WAKEUP_PRINT = '"comm=%s prio=%d why=%s", REC->comm, REC->prio, __get_str(why)'


def tracepoint(comm=b"init", print_format=WAKEUP_PRINT, prio=-5, **options):
    """One sample of a tracepoint, with its format."""
    data = PerfData(**options)
    event = data.event("demo:wake", type=TRACEPOINT, config=9, fields=RAW)
    text = (WAKEUP_FORMAT + print_format + "\n").encode()
    data.sections[TRACING_DATA] = (
        b"\x17\x08\x44tracing0.6\0" + data.pack("BBI", data.order == ">", 8, 4096)
        + b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8) + data.pack("II", 0, 1)
        + b"demo\0" + data.pack("IQ", 1, len(text)) + text + bytes(16))
    data.sample(event, PID, NOWHERE,
                raw=data.pack("Hxxi8siI6s", 9, PID, comm, prio, 6 << 16 | 24, b"timer"))
    return data
