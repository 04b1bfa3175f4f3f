"""Code that is in no ordinary file, on real kernels."""

import pytest

from support import jit, tools
from support.board import BOARDS
from support.unwinding import folded, record


@pytest.mark.parametrize("arch", BOARDS)
def test_stubs_are_named_and_crossed(phost, board, tmp_path, arch):
    booted = board(arch, icount=3)
    capture = record(booted, tmp_path, jit.build(arch), "stubs", options=["-g"])
    jit.assert_stubs_are_crossed(folded(phost, capture, booted.root))


@pytest.mark.parametrize("target", ["-p", "-a"])
def test_bpf_programs_that_come_and_go(phost, board, tmp_path, target):
    """The first was loaded before the recording, and the second may take its place."""
    booted = board("aarch64", icount=3)
    booted.sh("rm -f go")
    program = booted.start(booted.put(tools.compile_program("aarch64", "code/runs_bpf.c")))
    program.wait_for("ready")
    booted.run("ptarget", "record", "-e", "cpu-clock,faults", "-F", 1000, "-g", "-o", "bpf.cap",
               *([target, program.pid] if target == "-p" else [target]), "--", "sh", "-c",
               f"touch go; while [ -d /proc/{program.pid} ]; do sleep 0.1; done")
    program.wait()
    capture = booted.get("bpf.cap", tmp_path / "bpf.cap")
    stacks = folded(phost, capture, booted.root)
    for name in ("first", "second"):
        named = rf"bpf_prog_\w+_{name}"
        assert jit.leaves(stacks, f"run_{name};.*{named}") == jit.leaves(stacks, named) > 50, stacks
    phost("receive", capture, "-o", tmp_path / "perf.data")
    assert "_second" in tools.run("perf", "report", "--stdio", "-i", tmp_path / "perf.data").stdout
