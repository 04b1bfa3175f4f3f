"""Recordings for CPUs without a board, of programs that sampler.c samples under qemu-user."""

import struct

from support import perfdata, tools
from support.naming import code_segment

COPY_SIZE, REGISTERS = 8192, 37  # As in sampler.c.
# What uname says, how many registers perf has, and which of them is the PC.
SAMPLED_CPUS = {"powerpc": ("ppc", 37, 32), "mips": ("mips", 32, 0), "mipsel": ("mips", 32, 0),
                "aarch64": ("aarch64", 33, 32)}


def sample_itself(arch, program, *arguments, options=()):
    """The registers and the stack of each sample that sampler.c took. The options are QEMU's."""
    dump = tools.run(*tools.qemu_user(arch), *options, program, *arguments, text=False).stdout
    order = ">" if arch in ("powerpc", "mips") else "<"
    return [(list(fields[:-1]), fields[-1])
            for fields in struct.iter_unpack(f"{order}{REGISTERS}Q{COPY_SIZE}s", dump)]


def recording_of_samples(arch, program, samples, machine=None, registers=None, pc=None,
                         path=None):
    """What perf would have written for them."""
    if not machine:
        machine, registers, pc = SAMPLED_CPUS[arch]
    word_size = 8 if arch == "aarch64" else 4
    data = perfdata.PerfData(big_endian=arch in ("powerpc", "mips"), arch=machine,
                             word_size=word_size)
    event = data.event("cpu-clock", fields=perfdata.REGS_USER | perfdata.STACK_USER)
    event.registers = (1 << registers) - 1
    data.comm(1, "paths")
    offset, start, length = code_segment(program)
    data.mmap(1, start, length, path or str(program), offset)
    for words, stack in samples:
        data.sample(event, 1, words[pc], parts={
            perfdata.REGS_USER: data.pack(f"{registers + 1}Q", word_size // 4, *words[:registers]),
            perfdata.STACK_USER: data.pack(f"Q{COPY_SIZE}sQ", COPY_SIZE, stack, COPY_SIZE)})
    return data


def record(arch, folder, program, *arguments):
    """A recording of /job/PROGRAM, whose samples may fall on any instruction."""
    samples = sample_itself(arch, program, *arguments, options=["-singlestep"])
    data = recording_of_samples(arch, program, samples, path=f"/job/{program.name}")
    return data.write(folder / "perf.data")
