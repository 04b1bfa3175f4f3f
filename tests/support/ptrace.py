"""Boards without perf events, and the workloads and checks for the ptrace sampler."""

import re
from collections import Counter

from support import tools
from support.board import Board

FORCED = ["--sampler", "ptrace"]


def board_without_perf(arch, **options):
    image = tools.toolchains("kernel", arch, "no-perf") + "/image"
    return Board(arch, options=["--kernel", image, *options.pop("options", ())], **options)


def undisturbed(arch):
    return tools.compile_program(arch, "ptrace/undisturbed.c")


def known_times(arch, libc="musl"):
    return tools.compile_program(arch, "ptrace/known_times.c", "-O2 -g -lpthread -ldl", libc=libc)


def milliseconds(phost, recording, *options):
    """The time of each stack, as command;root;...;leaf."""
    text = phost("export", "--format", "folded", "-i", recording, *options).stdout
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("# "))
    return Counter({stack: int(weight) / 1e6 for stack, weight in lines})


def time_in(stacks, pattern):
    return sum(time for stack, time in stacks.items() if re.search(pattern, stack))


def assert_family(stacks, length):
    """Of the scene `family`. A thread among others may be off by the steps that /proc counts in. On
    a slow core the search comes by so seldom that it may never meet the bursts, only their time."""
    bursts = r"^known_times;(.*;in_bursts|\[unknown time)"
    for pattern, share in [("^worker;.*;in_thread", 1), (bursts, 0.25),
                           (";main;family;in_child", 1), (";main;family;in_daemon", 1),
                           (";main;in_new_program", 1)]:
        assert abs(time_in(stacks, pattern) - share * length) < 45 + length / 20, (pattern, stacks)


def assert_halves(stacks, length):
    for pattern in ";in_program(;|$)", r";in_kernel;.*read.*;\[kernel\]$":
        assert abs(time_in(stacks, pattern) - length) < length / 5, (pattern, stacks)


def assert_waits(stacks, printed):
    """Of the scene `waits`, which prints how long each took."""
    took = re.findall(r"(in_\w+)=(\d+)", printed)
    assert len(took) == 3
    for name, microseconds in took:
        found = time_in(stacks, rf";main;waits;{name};.*\[kernel\]$")
        assert abs(found - int(microseconds) / 1000) < int(microseconds) / 5000, (name, stacks)
