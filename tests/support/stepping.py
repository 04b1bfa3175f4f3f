"""Recordings with a sample at every instruction, taken through qemu-user's debugger port. They are
the same in every run."""

import contextlib
import socket
import struct
import subprocess
import tempfile
from collections import namedtuple

from support import perfdata, tools
from support.naming import code_segment, symbols

# What uname says, a word as `struct` has it, and which of the debugger's words each of perf's
# registers is. `sp` and `pc` are perf's numbers.
Cpu = namedtuple("Cpu", "machine word registers sp pc")
CPUS = {
    "armv5": Cpu("armv5tel", "<I", range(16), 13, 15),
    "armv7": Cpu("armv7l", "<I", range(16), 13, 15),
    "aarch64": Cpu("aarch64", "<Q", range(33), 31, 32),
    "mips": Cpu("mips", ">I", [37, *range(1, 32)], 29, 0),
    "mipsel": Cpu("mips", "<I", [37, *range(1, 32)], 29, 0),
    "powerpc": Cpu("ppc", ">I", [*range(32), 96, 97, 3, 100, 99], 1, 32),
    "riscv64": Cpu("riscv64", "<Q", [32, *range(1, 32)], 2, 0),
    "i386": Cpu("i686", "<I", [0, 3, 1, 2, 6, 7, 5, 4, 8], 7, 8),
    "x86_64": Cpu("x86_64", "<Q", [*range(8), 16], 7, 8),
}
READ_MAX = 2048
# A copy ends so far above the first SP, among the auxiliary vector.
ABOVE_START = 128
# Major opcodes, and the bits that jr and jalr have in common.
MIPS_BRANCHES, MIPS_JR, MIPS_JR_MASK = {*range(1, 8), *range(20, 24), 29}, 8, 0xfc00003e
MIPS16_JAL, MIPS16_JR, MIPS16_JR_MASK = 3, 0xe800, 0xf89f


class Debugger:
    """GDB's remote protocol."""

    def __init__(self, connection, cpu):
        self.connection, self.cpu = connection, cpu

    def ask(self, request):
        """The plus sign acknowledges the previous answer."""
        self.connection.sendall(f"+${request}#{sum(request.encode()) % 256:02x}".encode())
        answer = b""
        while answer[-3:-2] != b"#":
            more = self.connection.recv(1 << 16)
            assert more, f"QEMU gave no answer to {request}"
            answer += more
        return answer[answer.index(b"$") + 1:-3].decode()

    def registers(self):
        raw, size = bytes.fromhex(self.ask("g")), struct.calcsize(self.cpu.word)
        return [struct.unpack_from(self.cpu.word, raw, index * size)[0]
                for index in self.cpu.registers]

    def memory(self, start, end):
        return b"".join(bytes.fromhex(self.ask(f"m{at:x},{min(end - at, READ_MAX):x}"))
                        for at in range(start, end, READ_MAX))

    def run_to(self, address):
        for request in f"Z0,{address:x},4", "c", f"z0,{address:x},4":
            self.ask(request)

    def step(self):
        """Returns the registers after it."""
        answer = self.ask("s")
        assert answer.startswith("T05"), f"the program ended or got a signal: {answer}"
        return self.registers()


@contextlib.contextmanager
def debugged(arch, program):
    """The program's path and environment would move its stack, so it gets the same ones always."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as connection:
        port = f"{folder}/port"
        command = [*tools.describe(arch, "QEMU_USER").split(), "-seed", "1", "-g", port]
        with subprocess.Popen([*command, program.name], cwd=program.parent, env={}) as qemu:
            try:
                tools.wait_for(lambda: connection.connect_ex(port) == 0, "QEMU's debugger port")
                connection.settimeout(120)
                yield Debugger(connection, CPUS[arch])
            finally:
                qemu.kill()


def has_delay_slot(debugger, pc):
    """QEMU stops in a MIPS delay slot, where a kernel gives the address of the branch."""
    if debugger.cpu.machine != "mips":
        return False
    code = debugger.memory(pc & ~1, (pc & ~1) + 4)
    if pc & 1:
        half, = struct.unpack_from(debugger.cpu.word[0] + "H", code)
        return half >> 11 == MIPS16_JAL or half & MIPS16_JR_MASK == MIPS16_JR
    word, = struct.unpack(debugger.cpu.word, code)
    return word >> 26 in MIPS_BRANCHES or word & MIPS_JR_MASK == MIPS_JR


def record(arch, folder, program):
    """A recording of a static program as /job/PROGRAM, from main() to exit(). That may take a
    lock, by a loop that never ends if it is stepped through."""
    cpu, functions = CPUS[arch], symbols(program)
    word_size = struct.calcsize(cpu.word)
    data = perfdata.PerfData(big_endian=cpu.word[0] == ">", arch=cpu.machine, word_size=word_size)
    event = data.event("cpu-clock", fields=perfdata.REGS_USER | perfdata.STACK_USER)
    event.registers = (1 << len(cpu.registers)) - 1
    data.comm(1, program.name, misc=perfdata.MISC_EXEC)
    offset, start, length = code_segment(program)
    data.mmap(1, start, length, f"/job/{program.name}", offset)
    with debugged(arch, program) as debugger:
        top = debugger.registers()[cpu.sp] + ABOVE_START
        debugger.run_to(functions["main"][0])
        while (words := debugger.step())[cpu.pc] & ~1 != functions["exit"][0] & ~1:
            stack = debugger.memory(words[cpu.sp], top)
            room = len(stack) + -len(stack) % 8
            data.sample(event, 1, words[cpu.pc], parts={
                perfdata.REGS_USER: data.pack(f"{len(words) + 1}Q", word_size // 4, *words),
                perfdata.STACK_USER: data.pack(f"Q{room}sQ", room, stack, len(stack))})
            if has_delay_slot(debugger, words[cpu.pc]):
                debugger.step()
    return data.write(folder / "perf.data")
