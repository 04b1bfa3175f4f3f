"""Call stacks on the desk's own CPU, under qemu-user, and in recordings of stock perf."""

import struct

import pytest

from support import perfdata, tools, unwinding
from support.naming import code_segment
from support.unwinding import PATHS, SCENES, assert_known_paths, build_paths, folded

COPY_SIZE, REGISTERS = 8192, 37  # As in sampler.c.


def share_with(stacks, name):
    return sum(count for stack, count in stacks.items() if name in stack.split(";")) / sum(
        stacks.values())


def record(agent_arch, capture, program, mode):
    try:
        tools.run(program)
    except OSError:
        pytest.skip(f"this kernel can't run {program}")
    tools.run(tools.agent(agent_arch), "record", "-e", "cpu-clock", "-F", 4000, "--call-graph",
              mode,
              "-o", capture, "--", program, *SCENES)


@pytest.mark.parametrize("arch, flags, libc", [
    ("x86_64", "-O2", "glibc"), ("x86_64", "-O2", "musl"), ("i386", "-O2 -static", "glibc")])
@pytest.mark.parametrize("mode", ["lean", "dwarf"])
def test_known_paths_on_x86(phost, tmp_path, arch, flags, libc, mode):
    record(arch, tmp_path / "cap", build_paths(arch, flags, libc), mode)
    assert_known_paths(folded(phost, tmp_path / "cap"))


def test_a_handlers_stack_stops_at_a_vdso_that_the_agent_could_not_send(phost, tmp_path):
    record("x86_64", tmp_path / "cap", build_paths("i386", "-O2 -static", "glibc"), "lean")
    stacks = folded(phost, tmp_path / "cap")
    assert_known_paths(stacks, {leaf: PATHS[leaf] for leaf in PATHS if "handler" not in leaf})
    assert [stack for stack in stacks if stack.endswith(";in_handler")] == [
        "[incomplete];[vdso];handler;in_handler"]


@pytest.mark.parametrize("arch, machine, registers", [("powerpc", "ppc", 37),
                                                      ("mipsel", "mips", 32)])
def test_known_paths_on_cpus_without_a_board(phost, tmp_path, arch, machine, registers):
    """The program samples itself, and the test makes a recording of that."""
    program = build_paths(arch, more=["unwind/sampler.c"])
    dump = tools.run(*tools.qemu_user(arch), program, "sorting", "recursion", "shapes",
                     text=False).stdout
    data = perfdata.PerfData(big_endian=arch == "powerpc", arch=machine, word_size=4)
    event = data.event("cpu-clock", fields=perfdata.REGS_USER | perfdata.STACK_USER)
    event.registers = (1 << registers) - 1
    data.comm(1, "paths")
    offset, start, length = code_segment(program)
    data.mmap(1, start, length, str(program), offset)
    for words, stack in ((fields[:-1], fields[-1]) for fields in
                         struct.iter_unpack(f"{data.order}{REGISTERS}Q{COPY_SIZE}s", dump)):
        data.sample(event, 1, words[32 if arch == "powerpc" else 0], parts={
            perfdata.REGS_USER: data.pack(f"{registers + 1}Q", 1, *words[:registers]),
            perfdata.STACK_USER: data.pack(f"Q{COPY_SIZE}sQ", COPY_SIZE, stack, COPY_SIZE)})
    paths = {leaf: PATHS[leaf] for leaf in PATHS if "handler" not in leaf and "thread" not in leaf}
    assert_known_paths(folded(phost, data.write(tmp_path / "perf.data")), paths)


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
    ptarget("record", "-e", "cpu-clock", "-F", 10000, "-g", "-o", tmp_path / "cap", "--", "sh",
            "-c",
            "for i in $(seq 200); do /bin/true; done")
    inside = [stack for stack in folded(phost, tmp_path / "cap") if "load_elf_binary" in stack]
    assert inside and not [stack for stack in inside if "[incomplete];[unknown]" in stack]
