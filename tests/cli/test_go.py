"""Stripped Go programs, named and unwound by their own table."""

import os
import random
import re
import struct

import pytest

from support import go, tools, unwinding
from support.unwinding import folded

ROUNDS = 40_000_000


def record(folder, *command, arch="x86_64"):
    tools.run(tools.agent(arch), "record", "-e", "cpu-clock:u", "-F", 1000, "-m", "32M", "-g", "-o",
              folder / "cap", "--", *command, env={**os.environ, "ROUNDS": str(ROUNDS)})
    return folder / "cap"


def without_section_headers(program, copy):
    """As sstrip leaves a 64-bit file."""
    data = bytearray(program.read_bytes())
    struct.pack_into("<Q", data, 40, 0)
    struct.pack_into("<HH", data, 60, 0, 0)
    copy.write_bytes(data)
    copy.chmod(0o755)
    return copy


def line_of(mark):
    lines = (go.SOURCES / "scenes.go").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"line: {mark}"))


def assert_inlined_calls_and_lines(phost, capture):
    inlined = phost("export", "-f", "folded", "--inline", "-i", capture).stdout
    assert re.search(r"main.main;main.inlined;main.middle[^;]*;main.inner[^;]*;main.spin ", inlined)
    text = phost("script", "--inline", "-F", "ip,sym,srcline", "-i", capture).stdout
    assert re.search(r".*?".join(rf"main\.{name}\b[^\n]*\s+scenes.go:{line_of(name)}\b"
                                 for name in ("inner", "middle", "inlined")), text, re.S)


@pytest.mark.parametrize("has_sections", [True, False])
@pytest.mark.parametrize("format", go.RELEASES)
def test_each_format_gives_names_lines_and_stacks(phost, tmp_path, format, has_sections):
    program = go.build("x86_64", format)
    if not has_sections:
        program = without_section_headers(program, tmp_path / "scenes")
    capture = record(tmp_path, program)
    stacks = folded(phost, capture)
    go.assert_known_paths(stacks)
    assert_inlined_calls_and_lines(phost, capture)
    marker = "runtime.gcBgMarkWorker"
    worker = go.ROOT + rf"([^;]*gowrap\d;)?{marker};runtime.systemstack;{marker}.func"
    assert [stack for stack in stacks if re.match(worker, stack)], stacks


def test_a_32_bit_program(phost, tmp_path):
    capture = record(tmp_path, go.build("i386"))
    go.assert_known_paths(folded(phost, capture))
    assert_inlined_calls_and_lines(phost, capture)


def test_a_stack_that_stops_at_a_switch_is_incomplete(phost, tmp_path):
    """A 32-bit program keeps no frame pointers that could lead on."""
    capture = record(tmp_path, go.build("i386"))
    stacks = folded(phost, capture)
    go.assert_switches_are_no_roots(stacks)
    assert any(stack.startswith("[incomplete];runtime.systemstack;") for stack in stacks), stacks
    assert "the goroutine's callers are missing" in phost("report", "-i", capture).stdout


def test_a_program_with_symbols_and_dwarf_unwinds_alike(phost, tmp_path):
    stacks = folded(phost, record(tmp_path, go.build("x86_64", link_flags="")))
    go.assert_known_paths([stack.replace(".abi0", "") for stack in stacks])


def test_pointers_that_are_only_in_relocations(phost, tmp_path):
    """lld leaves them zero in a position-independent file."""
    program = go.build("x86_64", with_c=True, options=["-buildmode=pie"],
                       link_flags="-s -w -extldflags=-fuse-ld=lld")
    capture = record(tmp_path, program)
    assert go.MAIN + "main.plain;main.spin" in folded(phost, capture)
    assert_inlined_calls_and_lines(phost, capture)


def test_calls_to_c_and_back(phost, tmp_path):
    stacks = folded(phost, record(tmp_path, go.build("x86_64", with_c=True, link_flags="-w")))
    stacks = [stack.replace(".abi0", "") for stack in stacks]
    back = go.MAIN + r"main.callC;.*runtime.cgocall;.*runtime.cgocallback;.*calledBack"
    go.assert_known_paths(stacks, [*go.PATHS, back])
    in_c = [stack for stack in stacks if stack.endswith(";spin_in_c")]
    path = go.MAIN + r"main.callC;.*runtime.cgocall;(runtime.asmcgocall;)+(\w+;)?in_c;spin_in_c"
    assert in_c and all(re.fullmatch(path, stack) for stack in in_c), in_c


def test_a_real_program_has_whole_stacks(phost, tmp_path):
    gofmt = go.build("x86_64", package="cmd/gofmt")
    stacks = folded(phost, record(tmp_path, gofmt, "-l", *[go.real_sources()] * 3))
    assert sum(stacks.values()) > 500
    assert go.whole_and_named(stacks) >= 0.98, stacks


@pytest.mark.parametrize("format", go.RELEASES)
@pytest.mark.parametrize("has_file", [True, False])
def test_goroutines_take_few_words_without_rules(tmp_path, format, has_file, monkeypatch):
    """The agent follows their frame pointers, and the desk finds the stacks that all words give."""
    monkeypatch.setenv("ROUNDS", str(ROUNDS))
    capture = unwinding.record_here(tmp_path, go.build("x86_64", format), mode="dwarf,24576")
    (empty := tmp_path / "empty").mkdir()
    totals = unwinding.replay_with_rules(capture, "/" if has_file else empty, empty)
    assert totals["different"] == 0, totals
    assert totals["walked"] > totals["samples"] / 3, totals


def test_a_damaged_table_is_survived(phost, tmp_path):
    program = go.build("x86_64")
    capture = record(tmp_path, program)
    data = program.read_bytes()
    table = data.index(b"\xf0\xff\xff\xff\0\0\1\x08")
    functions = table + struct.unpack_from("<Q", data, table + 64)[0]
    module = data.index(struct.pack("<Q", 0x400000 + table), table)
    copy = tmp_path / "root" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    dice = random.Random(1)
    for start, size, count in [(table, 72, 2), (module, 360, 8), (table, functions - table, 20000),
                               (functions, len(data) - functions, 20000)] * 8:
        damaged = bytearray(data)
        for _ in range(count):
            damaged[start + dice.randrange(size)] = dice.randrange(256)
        copy.write_bytes(damaged)
        said = phost("report", "--stdio", "--inline", "-i", capture, "--symfs", tmp_path / "root")
        assert "not used" not in said.stderr and "scenes" in said.stdout
