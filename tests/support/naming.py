"""Asks phost for the names of chosen addresses, with binutils as the independent witness."""

import re
import shutil
import struct
from collections import namedtuple

from support import tools
from support.perfdata import KERNEL_START, PerfData

Segment = namedtuple("Segment", "offset address size")
Symbol = namedtuple("Symbol", "address size")
UNAME = {"armv5": "armv5tel", "armv7": "armv7l", "powerpc": "ppc", "i386": "i686"}
PID, LOAD_BASE, OS_RELEASE = 4242, 0x76000000, 4


def build(source="app.c", flags="", arch="x86_64", name="app"):
    """A program of tests/programs/symbols, with a build-id unless the flags say otherwise."""
    return tools.compile_program(
        arch, f"symbols/{source}", f"-O1 -g -fno-toplevel-reorder -Wl,--build-id {flags}",
        libc="glibc", name=name)


def install(source, target, *objcopy, arch="x86_64"):
    """Copies a file, through objcopy if options are given."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if objcopy:
        tools.run(tools.describe(arch, "CROSS") + "objcopy", *objcopy, source, target)
    else:
        shutil.copy(source, target)
    return target


def without_section_headers(source, target):
    """As OpenWrt's sstrip leaves a file."""
    image = bytearray(source.read_bytes())
    offset, size, counts = (0x28, 8, 0x3c) if image[4] == 2 else (0x20, 4, 0x30)
    image[offset:offset + size] = bytes(size)
    image[counts:counts + 4] = bytes(4)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(image)
    return target


def symbols(path):
    """{name: Symbol} from readelf, with the mode bit cleared."""
    rows = re.findall(r"^ *\d+: (\w+) +(\w+) (FUNC|NOTYPE) .* \d+ (\S+)$",
                      tools.run("readelf", "-sW", path).stdout, re.M)
    mode = path.read_bytes()[18:20] in (struct.pack("<H", 40), struct.pack(">H", 8))  # ARM, MIPS
    return {name: Symbol(int(value, 16) & ~mode, int(size, 0)) for value, size, _, name in rows}


def build_id(path):
    found = re.search(r"Build ID: (\w+)", tools.run("readelf", "-n", path).stdout)
    return found and found[1]


def code_segment(path):
    row = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R.E", tools.run("readelf", "-lW",
                                                                      path).stdout)
    return Segment(*(int(field, 16) for field in row.groups()))


class Recording(PerfData):
    """One process, with a sample at each address that a test asks about."""

    def __init__(self, arch="x86_64", release="6.1.0-board"):
        super().__init__(big_endian=arch in ("mips", "powerpc"), arch=UNAME.get(arch, arch))
        self.sections[OS_RELEASE] = self.string(release)
        self.clock = self.event("cpu-clock", chains=True)
        self.comm(PID, "app")

    def load(self, program, path="/usr/bin/app", page=4096, identified=True):
        """Maps a file as the kernel would. Returns what that adds to its addresses."""
        segment = code_segment(program)
        is_fixed = struct.unpack_from(self.order + "H", program.read_bytes(), 16)[0] == 2
        bias = 0 if is_fixed else LOAD_BASE
        start = segment.address & -page
        end = -(-(segment.address + segment.size) // page) * page
        self.mmap(PID, bias + start, end - start, path, segment.offset & -page)
        if identified and build_id(program):
            self.build_id(path, build_id(program))
        return bias

    def load_kernel(self, text, anchor="_text"):
        assert text >= KERNEL_START
        self.mmap(-1, text, 1 << 24, f"[kernel.kallsyms]{anchor}", text)

    def hit(self, *addresses):
        for address in addresses:
            self.sample(self.clock, PID, address)
        return self


def recording_of(program, *functions, arch="x86_64", **loading):
    """With a sample on the first instruction of each function."""
    recording, table = Recording(arch), symbols(program)
    bias = recording.load(program, **loading)
    return recording.hit(*(bias + table[name].address for name in functions))


class Asker:
    def __init__(self, phost, folder):
        self.phost, self.folder = phost, folder
        self.stderr = ""

    @property
    def warnings(self):
        """Standard error, but for the mark on names from files without a recorded identity."""
        return re.sub(r"^phost: unchecked: .*\n", "", self.stderr, flags=re.M)

    def run(self, command, recording, *options, **keywords):
        result = self.phost(command, "-i", recording.write(self.folder / "perf.data"), *options,
                            **keywords)
        self.stderr = result.stderr
        return result

    def __call__(self, recording, *options, **keywords):
        """The name of each sample; None where it has none, or one made from its address."""
        lines = self.run("script", recording, "-G", "-F", "ip,sym", *options, **keywords).stdout
        names = [line.split(None, 1)[1].strip() for line in lines.splitlines() if line.strip()]
        return [None if name == "[unknown]" or "+0x" in name else name for name in names]

    def report(self, recording, *options):
        return self.run("report", recording, "--stdio", "--no-children", "-g", "none",
                        *options).stdout
