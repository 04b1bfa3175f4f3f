"""Code that is in no ordinary file, on real kernels."""

import pytest

from support import jit
from support.board import BOARDS
from support.unwinding import folded, record


@pytest.mark.parametrize("arch", BOARDS)
def test_stubs_are_named_and_crossed(phost, board, tmp_path, arch):
    booted = board(arch, icount=3)
    capture = record(booted, tmp_path, jit.build(arch), "stubs", options=["-g"])
    jit.assert_stubs_are_crossed(folded(phost, capture, booted.root))
