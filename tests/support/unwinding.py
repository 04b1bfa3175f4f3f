"""Real code with and without its tables, and the unwinder's accuracy on it."""

import functools
import re
import shutil
from collections import namedtuple

from support import tools
from support.naming import without_section_headers

# The CPU to compile for, its flags, and the board that runs the result.
Isa = namedtuple("Isa", "arch flags board")
MIPS16 = "-mips16 -minterlink-mips16"
ISAS = {
    "ARM": Isa("armv7", "-marm", "armv7"),
    "Thumb-2": Isa("armv7", "-mthumb", "armv7"),
    "Thumb-1": Isa("armv5", "-mthumb", "armv7"),
    "MIPS32": Isa("mips", "", "mips"),
    "MIPS16e": Isa("mips", MIPS16, "mips"),
    "MIPS16e-PIC": Isa("mipsel", f"{MIPS16} -fpic -mshared -fno-plt", None),
    "AArch64": Isa("aarch64", "", "aarch64"),
    "RISC-V": Isa("riscv64", "", "riscv64"),
    "PowerPC": Isa("powerpc", "", None),
    "i386": Isa("i386", "", None),
    "x86-64": Isa("x86_64", "", None),
}
# With no board, these sample themselves under qemu-user.
SELF_SAMPLED = ["MIPS16e-PIC", "PowerPC"]
ON_DESK = ["i386", "x86-64"]
# How often the analysed rule must be CFI's. GCC's CFI leaves out Thumb-1 epilogues, so there the
# right rule differs.
LEAST_AGREEMENT = {**dict.fromkeys(ISAS, 0.99), "Thumb-1": 0.97}
TABLES = [".eh_frame", ".eh_frame_hdr", ".ARM.exidx", ".ARM.extab"]
ZLIB_FILES = "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil".split()
HEADERS = tools.PROGRAMS / "unwind/include"
# Enough debug information for CFI, and no more.
WITH_CFI = "-g1"


class Tally(namedtuple("Tally", "same missing different")):
    @property
    def share(self):
        return self.same / sum(self)


Stack = namedtuple("Stack", "end frames")


@functools.cache
def probe():
    with tools.locked(tools.BUILD / "unwind-probe.lock"):
        tools.make("unwind-probe")
    return tools.Program(tools.host_program().path.with_name("unwind-probe"))


def sampler_for(isa):
    return ["unwind/sampler.c"] if isa in SELF_SAMPLED else []


def build_zlib(isa, flags):
    source = tools.debian_source("zlib")
    sources = ["unwind/zlib_work.c", *(source / f"{name}.c" for name in ZLIB_FILES),
               *sampler_for(isa)]
    return tools.compile_program(
        ISAS[isa].arch, sources, f"{ISAS[isa].flags} {flags} {WITH_CFI} -I{source}", name="zlib")


def build_mixed_zlib(arch):
    """A shared library that exports nothing, whose files are MIPS16e and MIPS32 in turn."""
    source = tools.debian_source("zlib")
    flags = f"-Os {WITH_CFI} -fpic -mshared -fvisibility=hidden -minterlink-mips16 -c"
    objects = [tools.compile_program(arch, source / f"{name}.c", flags + " -mips16" * (number % 2),
                                     name=f"{name}.o")
               for number, name in enumerate(ZLIB_FILES)]
    order = "-EL" if arch == "mipsel" else "-EB"
    return tools.compile_program("mips", objects, f"{order} -msoft-float -shared -nostdlib",
                                 libc="glibc", name="libz.so")


def build_lua(isa, flags):
    sources = sorted(each for each in (tools.debian_source("lua5.4") / "src").glob("*.c")
                     if each.name != "luac.c")
    return tools.compile_program(
        ISAS[isa].arch, sources + sampler_for(isa),
        f"{ISAS[isa].flags} {flags} {WITH_CFI} -DLUA_USE_POSIX -I{HEADERS} -lm",
        name="lua")


def strip(arch, program, copy, keep_symbols=False, keep_tables=False):
    """Makes a copy without debug information and, unless they are kept, symbols and tables."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    tools.run(tools.describe(arch, "CROSS") + "objcopy",
              "--strip-debug" if keep_symbols else "--strip-all",
              *(f"--remove-section={name}" for name in TABLES if not keep_tables), program, copy)
    return copy


def compare_rules(arch, program, folder, keep_sections=True):
    """A Tally each for instructions, their rules' forms, returns, modes and functions, and the
    probe's findings."""
    bare = strip(arch, program, folder / "bare")
    if not keep_sections:
        bare = without_section_headers(bare, folder / "barer")
    output = probe()("rules", program, bare, timeout=900).stdout
    totals = [line.split()[1:] for line in output.splitlines() if line.startswith("total ")]
    return {name: Tally(*map(int, counts)) for name, *counts in totals}, output


def cfi_extents(symfs, path):
    """The start and end of each CFI entry that the file's code is unwound by."""
    lines = probe()("cfi", path, symfs).stdout.splitlines()
    return [tuple(int(word, 16) for word in line.split()[1:]) for line in lines]


def read_stacks(recording, symfs):
    """The stacks as recorded and, for full copies, as their lean forms unwind."""
    stacks = {"recorded": [], "lean": []}
    for line in probe()("stacks", recording, symfs).stdout.splitlines():
        kind, end, *frames = line.split()
        stacks[kind].append(Stack(end, frames))
    return stacks["recorded"], stacks["lean"]


def replay_with_rules(recording, symfs, rules_symfs=None):
    """The totals of sending a recording's full copies as lean stacks, with rules and without.
    The rules are made from the files under `rules_symfs`, if those are others."""
    lines = probe()("replay", recording, symfs, rules_symfs or symfs,
                    timeout=900).stdout.splitlines()
    return {line.split()[1]: int(line.split()[2]) for line in lines if line.startswith("total ")}


def assert_rules_change_no_stack(recording, symfs, least_ruled, rules_symfs=None):
    """`least_ruled` is the share of the samples that must have had a rule for every frame."""
    totals = replay_with_rules(recording, symfs, rules_symfs)
    assert totals["different"] == 0, totals
    assert totals["lacking"] <= (1 - least_ruled) * totals["samples"] > 0, totals


def share(flags):
    flags = list(flags)
    return sum(flags) / len(flags)


def record(board, folder, program, *arguments, options=("--call-graph", "dwarf")):
    """Runs a program on a board under ptarget. Returns the capture; board.root is its --symfs."""
    board.run("ptarget", "record", "-e", "cpu-clock", "-F", 997, *options, "-o", "unwind.cap", "--",
              board.put(program), *arguments)
    return board.get("unwind.cap", folder / "unwind.cap")


Accuracy = namedtuple("Accuracy", "samples holes whole equal invented lean_alike")


def compare_stacks(arch, capture, program, folder):
    """Unwinds one capture with the program's CFI, and without any table or symbol. On the desk it
    ran where it is, and elsewhere as /job/PROGRAM."""
    on_desk = arch in (ISAS[isa].arch for isa in ON_DESK)
    ran_in = program.parent.relative_to("/") if on_desk else "job"
    (folder / "full" / ran_in).mkdir(parents=True)
    shutil.copy(program, folder / "full" / ran_in)
    strip(arch, program, folder / "stripped" / ran_in / program.name)
    said, said_lean = read_stacks(capture, folder / "full")
    found, found_lean = read_stacks(capture, folder / "stripped")
    return Accuracy(
        samples=len(said),
        holes=share(stack.end == "hole" for stack in said),
        whole=share(stack.end == "whole" for stack in said),
        equal=share(a == b for a, b in zip(said, found, strict=True)),
        invented=share(b.frames != a.frames[:len(b.frames)] for a, b in zip(said, found)),
        lean_alike=share(a == b for a, b in zip(said + found, said_lean + found_lean, strict=True)))


SCENES = ["signals", "sorting", "recursion", "thread", "shapes"]
SHAPES = "with_alloca;with_varargs;with_large_frame;with_floats;with_early_return;with_switch"
# The alarm may come early.
SIGNALLED = r"main;signals(;interrupted|;.*ualarm.*|;.*setitimer.*|;sigaction.*)?;[^;]+"
# What follows the C library's start-up code, as patterns. The library's own frames may be any.
PATHS = {
    "in_handler": f"{SIGNALLED};handler",
    "in_info_handler": f"{SIGNALLED};info_handler",
    "in_comparison": r"main;sorting(;[^;]+){1,5};compare",
    "at_bottom": r"main;recursion(;descend){21}",
    "in_thread": r"thread_main",
    "in_shapes": f"main;shapes;{SHAPES}",
    "in_dead_end": r"main;dead_end",
}


def build_paths(arch, flags="-O2", libc="musl", more=()):
    return tools.compile_program(arch, ["unwind/paths.c", *more], f"{flags} {WITH_CFI} -lpthread",
                                 libc=libc)


def build_stops(arch, flags=""):
    return tools.compile_program(arch, "unwind/stops.c", f"-O2 {flags} {WITH_CFI}")


def build_fibers(arch, flags):
    """musl has no makecontext()."""
    return tools.compile_program(arch, "unwind/fibers.c", f"-O2 {flags} {WITH_CFI}", libc="glibc")


FIBER_PATH = r"(__start_?context|_*makecontext|libc.so.6\+0x\w+);fiber_main;in_fiber"


def record_here(folder, program, *arguments, mode="lean", arch="x86_64"):
    """Records on the desk. The ring holds the whole run, however late the agent gets to it."""
    tools.run(tools.agent(arch), "record", "-e", "cpu-clock", "-F", 1000, "-m", "32M",
              "--call-graph", mode, "-o", folder / "cap", "--", program, *arguments)
    return folder / "cap"


def folded(phost, recording, *roots):
    """How many samples each stack has, as root;...;leaf without the command."""
    symfs = [word for root in roots for word in ("--symfs", root)]
    text = phost("export", "--format", "folded", "--samples", "-i", recording, *symfs).stdout
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("# "))
    return {stack.split(";", 1)[1]: int(count) for stack, count in lines}


def stacks_of(phost, recording, leaf, *roots):
    """The stacks that end in a function, of which there must be some."""
    stacks = folded(phost, recording, *roots)
    found = {stack for stack in stacks if stack.endswith(";" + leaf) or stack == leaf}
    assert found, f"no stack ends in {leaf}: {list(stacks)}"
    return found


def advice(phost, recording, *roots, options=()):
    """The report's lines on the test's own programs and JIT code, and on flat chains."""
    symfs = [word for root in roots for word in ("--symfs", root)]
    text = phost("report", "--stdio", "-g", "none", "-i", recording, *symfs, *options).stdout
    wanted = r"^# +[\d.]+%  (?:stops|paths|kuser|\[).*|^# Call chains.*"
    return "\n".join(re.findall(wanted, text, re.M))


def assert_known_paths(stacks, paths=PATHS):
    """Every stack that ends in one of the leaves is whole, and just the path that leads there."""
    for leaf, path in paths.items():
        found = [stack for stack in stacks if stack.endswith(";" + leaf)]
        assert found, f"no stack ends in {leaf}: {list(stacks)}"
        assert "handler" not in leaf or any(";interrupted;" in stack for stack in found), found
        for stack in found:
            assert re.fullmatch(r"([^;[]+;){1,4}" + f"{path};{leaf}", stack), stack
