"""Call stacks on the desk's own CPU, under qemu-user, and in recordings of stock perf."""

import random
import re
import struct

import pytest

from support import self_sampling, tools, unwinding
from support.naming import code_segment, symbols
from support.self_sampling import recording_of_samples, sample_itself
from support.unwinding import MIPS16, PATHS, SCENES, assert_known_paths, build_paths, folded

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


def test_a_64_bit_agent_brings_the_32_bit_vdso(phost, tmp_path):
    """Signal handlers return through it."""
    record("x86_64", tmp_path, build_paths("i386", "-O2 -static", "glibc"), "lean")
    phost("receive", tmp_path / "cap", "-o", tmp_path / "perf.data")
    for recording in ("cap", "perf.data"):
        assert_known_paths(folded(phost, tmp_path / recording))
    assert "vmlinux" not in phost("archive", "--json", cwd=tmp_path).stdout


def with_and_without_tables(phost, folder, arch, program, *arguments):
    """A program's stacks by its CFI, and then by its symbols alone. Unless it runs on the desk, it
    samples itself."""
    if arch == "i386":
        recording = unwinding.record_here(folder, program, *arguments, arch=arch)
    else:
        data = recording_of_samples(arch, program, sample_itself(arch, program, *arguments))
        recording = data.write(folder / "perf.data")
    unwinding.strip(arch, program, folder / "named" / program.relative_to("/"), keep_symbols=True)
    return folded(phost, recording), folded(phost, recording, folder / "named")


@pytest.mark.parametrize("arch, flags", [
    ("powerpc", "-O2"), ("powerpc", "-Os"), ("mipsel", "-O2"), ("mipsel", f"-O2 {MIPS16}")])
def test_known_paths_on_cpus_without_a_board(phost, tmp_path, arch, flags):
    program = build_paths(arch, flags, more=["unwind/sampler.c"])
    for stacks in with_and_without_tables(phost, tmp_path, arch, program, *SAMPLED_SCENES):
        assert_known_paths(stacks, SAMPLED_PATHS)


@pytest.mark.parametrize("flags", ["-O2 -fno-pic", "-Os -fpic"])
def test_through_the_stubs_between_mips16e_and_the_fpu(phost, tmp_path, flags):
    program = tools.compile_program(
        "mips", ["unwind/mips16_floats.c", "unwind/mips16_callee.c", "unwind/sampler.c"],
        f"{flags} {MIPS16} -g1 -static -no-pie", libc="glibc")
    for stacks in with_and_without_tables(phost, tmp_path, "mips", program):
        assert_known_paths(stacks, {
            "in_mips16": r"main;work;__(mips16_)?call_stub_\w+;in_mips32",
            "in_large_frame": "main;work;has_large_frame"})


def test_micromips_needs_tables_and_says_so(phost, tmp_path):
    program = build_paths("mips", "-O2 -march=m14kc -mmicromips -minterlink-compressed")
    registers = [symbols(program)["descend"][0] | 1, *[0] * 28, 0x7fff0000, 0, 0]
    data = recording_of_samples("mips", program, [(registers, b"")], path="/paths")
    recording = data.write(tmp_path / "perf.data")
    assert "needs tables" not in unwinding.advice(phost, recording, program.parent)
    unwinding.strip("mips", program, tmp_path / "named/paths", keep_symbols=True)
    assert "microMIPS code needs tables" in unwinding.advice(phost, recording, tmp_path / "named")


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fpic", "-Os"])
def test_known_paths_on_i386_without_tables(phost, tmp_path, flags):
    program = build_paths("i386", flags)
    for stacks in with_and_without_tables(phost, tmp_path, "i386", program, *SAMPLED_SCENES):
        assert_known_paths(stacks, SAMPLED_PATHS)


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fpic", "-Os"])
def test_i386_callees_that_pop_an_argument(phost, tmp_path, flags):
    program = tools.compile_program("i386", "unwind/callee_pops.c", f"{flags} -g1")
    for stacks in with_and_without_tables(phost, tmp_path, "i386", program):
        assert_known_paths(stacks, {"after_direct": "main;realigns;calls_directly",
                                    "after_indirect": "main;realigns;calls_by_pointer"})


@pytest.mark.parametrize("isa", [*unwinding.SELF_SAMPLED, "i386"])
def test_stripped_real_code_unwinds_as_by_its_cfi(tmp_path, isa):
    arch, program = unwinding.ISAS[isa].arch, unwinding.build_zlib(isa, "-O2")
    if isa in unwinding.SELF_SAMPLED:
        recording = self_sampling.record(arch, tmp_path, program, 2000)
    else:
        recording = unwinding.record_here(tmp_path, program, 1000, mode="dwarf", arch=arch)
    accuracy = unwinding.compare_stacks(arch, recording, program, tmp_path)
    # The desk's tick gives 100 samples a second or more. At the rates in docs/performance.md, less
    # than one of them is expected to differ.
    assert accuracy.samples > 150
    assert accuracy.whole >= 0.98 and accuracy.equal >= 0.98, accuracy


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


@pytest.mark.parametrize("order", ["mips", "mipsel"])
def test_functions_of_a_mips16e_library_without_sections_are_told_apart(tmp_path, order):
    """As OpenWrt ships one. It has no direct calls, and here every other file is MIPS32."""
    library = unwinding.build_mixed_zlib(order)
    tallies, _ = unwinding.compare_rules(order, library, tmp_path, keep_sections=False)
    assert sum(tallies["functions"]) > 60
    assert tallies["functions"].share >= 0.98 and tallies["instructions"].share >= 0.99, tallies
    assert not tallies["modes"].different, tallies


def rules_of_debians(arch, library, folder):
    found = tools.run(tools.describe(arch, "CROSS") + "gcc", f"-print-file-name={library}")
    return unwinding.compare_rules(arch, found.stdout.strip(), folder)


def test_i386s_libm_whose_functions_pop_an_argument(tmp_path):
    """Its _Float128 functions return by a hidden pointer."""
    tallies, _ = rules_of_debians("i386", "libm.so.6", tmp_path)
    assert all(tally.share >= 0.99 for tally in tallies.values()), tallies


def test_i386_callees_behind_the_plt_that_pop_or_never_return(tmp_path):
    """Only frames by SP count. The others are exceptions' clean-ups, which always have tables."""
    tallies, findings = rules_of_debians("i386", "libstdc++.so.6", tmp_path)
    assert findings.count(": CFI r4+") < 0.004 * sum(tallies["instructions"])


def test_powerpcs_small_model_of_pic_and_its_call_stubs(tmp_path):
    """With -fpic, a prologue may branch over a word of data."""
    tallies, _ = rules_of_debians("powerpc", "libgomp.so.1", tmp_path)
    assert tallies["instructions"].share >= 0.999 and tallies["functions"].share >= 0.99, tallies


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_powerpcs_return_address_on_its_way_from_r0_to_the_stack(tmp_path, level):
    _, findings = unwinding.compare_rules("powerpc", build_paths("powerpc", level), tmp_path)
    assert "total instructions" in findings and not re.search(r"CFI \S+ r0\+0, ", findings)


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
