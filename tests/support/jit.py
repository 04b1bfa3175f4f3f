"""tests/programs/jit/compiler.c, and what its stacks must be."""

import re

from support import tools


def build(arch):
    return tools.compile_program(arch, "jit/compiler.c", "-O2 -g1 -fno-optimize-sibling-calls")


def leaves(stacks, pattern):
    """How many samples have a stack that ends so."""
    return sum(count for stack, count in stacks.items() if re.search(f"(^|;){pattern}$", stack))


def assert_stubs_are_crossed(stacks):
    through_stubs = leaves(stacks, "main;stubs;py::outer:a b.py;evaluate;py::inner;leaf")
    assert through_stubs == leaves(stacks, "leaf") > 50, stacks
    assert leaves(stacks, "main;stubs;made_loop") == leaves(stacks, "made_loop") > 50, stacks
    assert not [stack for stack in stacks if "[incomplete]" in stack and "stubs" in stack], stacks
