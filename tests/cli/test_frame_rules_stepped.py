"""Frame rules change no stack, at any instruction of a small program and on any CPU."""

import pytest

from support import naming, stepping, tools, unwinding
from support.unwinding import ISAS, WITH_CFI, assert_rules_change_no_stack

BUILDS = ["-O2", "-O0", "-Os -fno-omit-frame-pointer"]
# The program has three rounds, and the rules are made as it runs.
LEAST_RULED = 1 / 3


def stepped(folder, isa, flags, libc="musl"):
    """A recording, and two roots: one has the program as it was built, and one has it without
    symbols and tables."""
    arch = ISAS[isa].arch
    if arch == "i386":
        flags += " -mpreferred-stack-boundary=2"  # A main() that realigns the stack has no rule.
    program = tools.compile_program(arch, "unwind/frames.c",
                                    f"{ISAS[isa].flags} {flags} {WITH_CFI}", libc=libc)
    naming.install(program, folder / "full/job/frames")
    unwinding.strip(arch, program, folder / "stripped/job/frames")
    return stepping.record(arch, folder, program), [folder / "full", folder / "stripped"]


def assert_whole_with_rules_and_without(recording, root):
    assert_rules_change_no_stack(recording, root, LEAST_RULED)
    stacks, _ = unwinding.read_stacks(recording, root)
    assert {stack.end for stack in stacks} == {"whole"}


@pytest.mark.parametrize("flags", BUILDS)
@pytest.mark.parametrize("isa", ISAS)
def test_with_the_files_that_the_rules_came_from(tmp_path, isa, flags):
    recording, roots = stepped(tmp_path, isa, flags)
    for root in roots:
        assert_whole_with_rules_and_without(recording, root)


def test_up_to_glibcs_start_on_powerpc(tmp_path):
    """Its outermost frame has a return address of zero, and holds that of its callee."""
    recording, roots = stepped(tmp_path, "PowerPC", "-O2 -static", "glibc")
    for root in roots:
        assert_whole_with_rules_and_without(recording, root)
