"""Writes the perf.data fuzzer's seeds into a folder."""

import itertools
import sys
from pathlib import Path

from support import perfdata
from support.perfdata import PerfData

PTARGET_FEATURE = 250


def lean_stacks():
    """Two stacks in a stored zstd block: one of a single word, then the same again."""
    start = bytes([7, 1, 0, 64, 0x80, 0xc0, 2])
    code = start + bytes([0x80, 0xc0, 2, 1, 0, 0, 0x80, 0x20, 1, 1, 8, 0x90, 0x20, 0, 0])
    code += start + bytes([0, 1, 0, 0, 1])
    return b"\x28\xb5\x2f\xfd\x00\x38" + (len(code) << 3 | 1).to_bytes(3, "little") + code


def extras():
    parts = {1: b"\x04\x80\x20", 2: bytes(range(6)), 3: b"notice\0", 4: b"\x10\x10name\0module\0",
             5: b"\x7fELF", 6: b"\0", 7: lean_stacks()}
    return b"PTARGET\0\1" + b"".join(bytes([tag, len(part)]) + part for tag, part in parts.items())


def build(big_endian, fields):
    data = PerfData(big_endian, arch="mips" if big_endian else "armv7l", cpus=True, word_size=4)
    clock, switches = (data.event(name, chains=True, fields=fields, read_format=15)
                       for name in ("cpu-clock", "off-cpu"))
    data.group(clock, switches)
    data.build_id("/bin/app", "abcdef")
    data.mmap(-1, perfdata.KERNEL_START, 0x1000, "[kernel.kallsyms]_text", perfdata.KERNEL_START)
    data.comm(7, "app", misc=perfdata.MISC_EXEC)
    data.mmap(7, 0x1000, 0x3000, "/bin/app")
    data.fork(8, 8, 7)
    data.mmap(8, 0x2000, 0x1000, "[vdso]")
    for event in (clock, switches, clock):
        data.sample(event, 8, [perfdata.KERNEL_START, 0x2010, 0x1010], raw=b"raw",
                    read=(2, 1, 1, data.time, clock.id, 5, switches.id))
        data.switch(8, perfdata.MISC_SWITCH_OUT)
        data.round()
        data.switch(8)
    data.lost(2)
    data.exit(8)
    data.sections = {perfdata.SAMPLE_TIME: data.pack("QQ", 10**9, data.time),
                     PTARGET_FEATURE: extras()}
    return data


def main():
    layouts = itertools.product((False, True), (0, 2**24 - 1), (False, True),
                                (None, perfdata.COMPRESSED, perfdata.COMPRESSED2))
    for number, (big_endian, fields, pipe, compression) in enumerate(layouts):
        data = build(big_endian, fields)
        if compression:
            data.compress(compression, 300)
        data.write(Path(sys.argv[1]) / f"seed{number}", pipe)


if __name__ == "__main__":
    main()
