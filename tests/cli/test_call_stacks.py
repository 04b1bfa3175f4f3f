"""Call stacks on the desk's own CPU, under qemu-user, and in recordings of stock perf."""

import random
import re
import struct

import pytest

from support import perfdata, tools, unwinding
from support.naming import code_segment
from support.unwinding import PATHS, SCENES, assert_known_paths, build_paths, folded

COPY_SIZE, REGISTERS = 8192, 37  # As in sampler.c.
# What uname says, how many registers perf has, and which of them is the PC.
SAMPLED_CPUS = {"powerpc": ("ppc", 37, 32), "mips": ("mips", 32, 0), "mipsel": ("mips", 32, 0),
                "aarch64": ("aarch64", 33, 32)}
SAMPLED_SCENES = ["sorting", "recursion", "shapes"]
SAMPLED_PATHS = {leaf: PATHS[leaf] for leaf in PATHS
                 if "handler" not in leaf and "thread" not in leaf}


def share_with(stacks, name):
    return sum(count for stack, count in stacks.items() if name in stack.split(";")) / sum(
        stacks.values())


def record(agent_arch, folder, program, mode):
    try:
        tools.run(program)
    except OSError:
        pytest.skip(f"this kernel can't run {program}")
    return unwinding.record_here(folder, program, *SCENES, mode=mode, arch=agent_arch)


@pytest.mark.parametrize("arch, flags, libc", [
    ("x86_64", "-O2", "glibc"), ("x86_64", "-O2", "musl"), ("i386", "-O2 -static", "glibc")])
@pytest.mark.parametrize("mode", ["lean", "dwarf"])
def test_known_paths_on_x86(phost, tmp_path, arch, flags, libc, mode):
    record(arch, tmp_path, build_paths(arch, flags, libc), mode)
    assert_known_paths(folded(phost, tmp_path / "cap"))


def test_a_handlers_stack_stops_at_a_vdso_that_the_agent_could_not_send(phost, tmp_path):
    record("x86_64", tmp_path, build_paths("i386", "-O2 -static", "glibc"), "lean")
    stacks = folded(phost, tmp_path / "cap")
    assert_known_paths(stacks, {leaf: PATHS[leaf] for leaf in PATHS if "handler" not in leaf})
    assert [stack for stack in stacks if stack.endswith(";in_handler")] == [
        "[incomplete];[vdso];handler;in_handler"]
    # test_known_paths_on_x86 follows this.
    assert "record with the ptarget for the program's own CPU" in unwinding.advice(
        phost, tmp_path / "cap")


def sample_itself(arch, program, *arguments):
    """The registers and the stack of each sample that sampler.c took."""
    dump = tools.run(*tools.qemu_user(arch), program, *arguments, text=False).stdout
    order = ">" if arch in ("powerpc", "mips") else "<"
    return [(list(fields[:-1]), fields[-1])
            for fields in struct.iter_unpack(f"{order}{REGISTERS}Q{COPY_SIZE}s", dump)]


def recording_of_samples(arch, program, samples, machine=None, registers=None, pc=None):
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
    data.mmap(1, start, length, str(program), offset)
    for words, stack in samples:
        data.sample(event, 1, words[pc], parts={
            perfdata.REGS_USER: data.pack(f"{registers + 1}Q", word_size // 4, *words[:registers]),
            perfdata.STACK_USER: data.pack(f"Q{COPY_SIZE}sQ", COPY_SIZE, stack, COPY_SIZE)})
    return data


@pytest.mark.parametrize("arch", ["powerpc", "mipsel"])
def test_known_paths_on_cpus_without_a_board(phost, tmp_path, arch):
    program = build_paths(arch, more=["unwind/sampler.c"])
    data = recording_of_samples(arch, program, sample_itself(arch, program, *SAMPLED_SCENES))
    assert_known_paths(folded(phost, data.write(tmp_path / "perf.data")), SAMPLED_PATHS)


@pytest.mark.parametrize("arch", ["powerpc", "mips"])
def test_a_fibers_root_where_no_board_runs_glibc(phost, tmp_path, arch):
    program = tools.compile_program(arch, ["unwind/fibers.c", "unwind/sampler.c"],
                                    "-O2 -g1 -static", libc="glibc")
    data = recording_of_samples(arch, program, sample_itself(arch, program))
    for stack in unwinding.stacks_of(phost, data.write(tmp_path / "perf.data"), "in_fiber"):
        assert re.fullmatch(unwinding.FIBER_PATH, stack)


@pytest.mark.parametrize("bits", [36, 39, 42, 47, 48])
def test_signed_return_addresses_of_each_width(phost, tmp_path, bits):
    """Debian's kernel has 48 bits, so the test signs the return addresses of a plain run."""
    program = build_paths("aarch64", more=["unwind/sampler.c"])
    _, start, length = code_segment(program)
    chance = random.Random(bits)

    def sign(word):
        signature = (chance.getrandbits(55 - bits) | 1) << bits
        return word | signature if 0 <= word - start < length else word

    def sign_all(stack):
        return b"".join(struct.pack("<Q", sign(word)) for word, in struct.iter_unpack("<Q", stack))

    samples = [([*registers[:30], sign(registers[30]), *registers[31:]], sign_all(stack))
               for registers, stack in sample_itself("aarch64", program, *SAMPLED_SCENES)]
    data = recording_of_samples("aarch64", program, samples)
    data.mmap(1, (1 << bits) - 0x10000, 0x1000, "[vdso]", time=1)
    assert_known_paths(folded(phost, data.write(tmp_path / "perf.data")), SAMPLED_PATHS)
    recorded, lean = unwinding.read_stacks(tmp_path / "perf.data", "/")
    assert lean == recorded


@pytest.mark.parametrize("machine, registers", [("armv8l", 33), ("armv7l", 33), ("armv8l", 16)])
def test_an_arm_process_on_a_64_bit_kernel_that_gives_no_register_15(phost, tmp_path, machine,
                                                                     registers):
    program = build_paths("armv7", more=["unwind/sampler.c"])
    samples = [([*words[:15], *[0] * 15, words[14], words[13], words[15]], stack)
               for words, stack in sample_itself("armv7", program, *SAMPLED_SCENES)]
    data = recording_of_samples("armv7", program, samples, machine, registers, pc=32)
    assert_known_paths(folded(phost, data.write(tmp_path / "perf.data")), SAMPLED_PATHS)


@pytest.mark.parametrize("isa", unwinding.ISAS)
def test_the_analysed_rule_is_the_compilers_at_every_instruction(tmp_path, isa):
    program = unwinding.build_zlib(isa, "-O2")
    tallies, _ = unwinding.compare_rules(unwinding.ISAS[isa].arch, program, tmp_path)
    assert sum(tallies["instructions"]) > 5000
    assert tallies["instructions"].share >= unwinding.LEAST_AGREEMENT[isa], tallies


def test_a_long_thumb1_function_jumps_by_bl(tmp_path):
    """Lua's interpreter loop is one of 10 KiB."""
    tallies, _ = unwinding.compare_rules("armv5", unwinding.build_lua("Thumb-1", "-Os"), tmp_path)
    assert tallies["instructions"].share >= 0.99 and tallies["returns"].share >= 0.98, tallies
    # Its main() follows ARM code that ends in a call, and nothing calls it directly.
    assert not tallies["modes"].different, tallies


def test_stripped_sqlite_reaches_the_start_of_main(phost, testdata, rootfs):
    stacks = folded(phost, testdata / "recordings/armv7/sqlite-stack.data", rootfs("armv7"))
    assert share_with(stacks, "__libc_start_main") >= 0.95


@pytest.mark.parametrize("name", ["armv7/stack", "armv7/stack-exidx", "mips/stack",
                                  "riscv64/stack"])
def test_stock_perfs_stack_copies_give_the_true_paths(phost, testdata, rootfs, name):
    stacks = folded(phost, testdata / f"recordings/{name}.data", rootfs(name.split("/")[0]))
    for leaf, middle in ("sixty", "a"), ("thirty", "b"), ("ten", "c"):
        found = [stack for stack in stacks if stack.endswith(f";leaf_{leaf}")]
        assert found and all(stack.endswith(f";main;outer;middle_{middle};leaf_{leaf}")
                             and "[incomplete]" not in stack for stack in found), found


def test_a_sample_within_an_exec_has_no_frames_of_the_old_program(phost, ptarget, tmp_path):
    ptarget("record", "-e", "cpu-clock", "-F", 10000, "-g", "-m", "32M", "-o", tmp_path / "cap",
            "--", "sh", "-c", "for i in $(seq 200); do /bin/true; done")
    inside = [stack for stack in folded(phost, tmp_path / "cap") if "load_elf_binary" in stack]
    assert inside and not [stack for stack in inside if "[incomplete];[unknown]" in stack]
