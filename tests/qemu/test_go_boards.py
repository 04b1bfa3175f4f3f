"""Stripped Go programs on real kernels."""

from pathlib import Path

import pytest

from support import go
from support.board import BOARDS
from support.unwinding import folded


def record(board, folder, *command):
    board.run("ptarget", "record", "-e", "cpu-clock:u", "-F", 997, "-g", "-o", "go.cap", "--",
              *command)
    return board.get("go.cap", folder / "go.cap")


@pytest.mark.parametrize("arch", BOARDS)
def test_known_paths(phost, board, tmp_path, arch):
    booted = board(arch, icount=3)
    capture = record(booted, tmp_path, booted.put(go.build(arch)))
    stacks = folded(phost, capture, booted.root)
    go.assert_known_paths(stacks)
    go.assert_switches_are_no_roots(stacks)
    assert go.whole_and_named(stacks, or_to_a_switch=True) >= 0.95, stacks
    inlined = phost("export", "-f", "folded", "--inline", "-i", capture, "--symfs", booted.root)
    assert ";main.inlined;main.middle" in inlined.stdout


def test_a_real_program_has_whole_stacks(phost, board, tmp_path):
    arm = board("armv7", icount=3)
    source = arm.put(Path(go.real_sources()) / "h2_bundle.go")
    capture = record(arm, tmp_path, arm.put(go.build("armv7", package="cmd/gofmt")), "-l", source)
    stacks = folded(phost, capture, arm.root)
    assert sum(stacks.values()) > 1000
    go.assert_switches_are_no_roots(stacks)
    assert go.whole_and_named(stacks, or_to_a_switch=True) >= 0.98, stacks
