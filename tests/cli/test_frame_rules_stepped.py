"""Frame rules change no stack, at any instruction of a small program and on any CPU."""

import itertools

import pytest

from support import naming, stepping, tools, unwinding
from support.unwinding import ISAS, WITH_CFI, assert_rules_change_no_stack, replay_with_rules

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


@pytest.mark.parametrize("flags", BUILDS)
@pytest.mark.parametrize("isa", ISAS)
def test_with_more_tables_than_the_rules_came_from_or_fewer(tmp_path, isa, flags):
    recording, roots = stepped(tmp_path, isa, f"{flags} -DFIXED_FRAMES")
    for root, rules_root in itertools.permutations(roots):
        assert_rules_change_no_stack(recording, root, LEAST_RULED, rules_root)


@pytest.mark.parametrize("isa", ISAS)
def test_other_tables_may_cut_a_stack_at_alloca_and_invent_nothing(tmp_path, isa):
    """The frame pointer may be sent from its register and read from its slot, or the reverse."""
    recording, roots = stepped(tmp_path, isa, "-O2")
    for root, rules_root in itertools.permutations(roots):
        totals = replay_with_rules(recording, root, rules_root)
        assert totals["invented"] == 0 and totals["different"] < 0.01 * totals["samples"], totals


@pytest.mark.parametrize("flags", BUILDS)
def test_other_tables_cut_no_stack_where_an_epilogue_has_undone_alloca(tmp_path, flags):
    recording, (full, stripped) = stepped(tmp_path, "AArch64", flags)
    assert_rules_change_no_stack(recording, full, LEAST_RULED, stripped)
