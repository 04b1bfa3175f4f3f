"""The instructions that `phost probe` chooses, against objdump's listing."""

import re

import pytest

from support import tools

# Where the kernel can't probe a return, the instruction before it stands in.
RETURNS = {"x86_64": "ret", "i386": "ret", "aarch64": "ret", "riscv64": "ret", "mips": r"jr\s+ra",
           "armv5": r"bx\w*\s+lr|pop\w*\s.*pc}", "powerpc": "blr"}
PROBED_EARLIER = ("mips", "riscv64")


def points(phost, program, function):
    value = phost("probe", f"{program}:{function}").stdout
    return [(kind, int(address, 16)) for kind, address in re.findall(r",([ert])(0x\w+)", value)]


def listing(arch, program, function):
    text = tools.run(tools.describe(arch, "CROSS") + "objdump", "--no-show-raw-insn",
                     f"--disassemble={function}", program).stdout
    return [(int(at, 16), rest) for at, rest in re.findall(r"^ *(\w+):\t(.*)", text, re.M)]


def build(arch, flags="-O2 -fno-shrink-wrap"):
    return tools.compile_program(arch, "exits.c", flags + " -marm" * (arch == "armv5"))


@pytest.mark.parametrize("arch", RETURNS)
def test_each_return_gets_a_probe(phost, arch):
    for function in "jumps", "chooses", "hands_over":
        code = listing(arch, build(arch), function)
        found = points(phost, build(arch), function)
        assert found[0] == ("e", code[0][0])
        assert sorted(address for kind, address in found if kind == "r") == [
            code[index - (arch in PROBED_EARLIER)][0] for index, (_, text) in enumerate(code)
            if re.match(RETURNS[arch], text)] != []


def test_a_handler_and_a_cold_part_belong_to_the_function(phost):
    arch = tools.native_arch()
    program = tools.compile_program(arch, "throws.cc", "-O2", libc="glibc")
    for function in "throws", "catches":
        code = listing(arch, program, function) + listing(arch, program, function + ".cold")
        assert sorted(points(phost, program, function)[1:]) == sorted(
            ("r", address) for address, text in code if text.startswith("ret"))


@pytest.mark.parametrize("arch, flags, function, message, fix", [
    ("aarch64", "-O2 -fno-tree-ch -falign-loops=1", "loops_from_start", "with a loop", "-O0"),
    ("armv7", "-O2 -mthumb", "jumps", "can't probe Thumb code", "-O2 -marm"),
    ("mips", "-O2 -mips16", "jumps", "can't probe MIPS16e", "-O2 -mno-mips16"),
    ("riscv64", "-O2", "recurses", "Linux can't probe its", "-O0")])
def test_what_is_refused_has_a_fix_that_works(phost, arch, flags, function, message, fix):
    result = phost("probe", f"{build(arch, flags)}:{function}", check=False)
    assert result.returncode == 1 and message in result.stderr and fix.split()[-1] in result.stderr
    assert len(points(phost, build(arch, fix), function)) >= 2


def test_a_file_without_a_fixed_address_is_refused_on_mips(phost):
    library = tools.compile_program("mips", "exits.c", "-O2 -fPIC -shared", libc="glibc")
    assert "different addresses" in phost("probe", f"{library}:jumps", check=False).stderr
