"""Reads annotated listings, ours and perf's, and makes recordings to annotate."""

import random
import re
from collections import namedtuple

from support import tools
from support.naming import PID, Recording, symbols

Listing = namedtuple("Listing", "event name rows text")
Row = namedtuple("Row", "shares text")
LEAVES = ("leaf_sixty", "leaf_thirty", "leaf_ten")


def parse(text):
    """A Listing for each function; its rows are the instructions, by address."""
    found = []
    for part in text.split("Source code & Disassembly of ")[1:]:
        rows = re.findall(r"^((?: +[\d.]+)+) : +([0-9a-f]+): +(.*?)(?: // .*)?$", part, re.M)
        found.append(Listing(
            re.search(r" for (.*) \(\d+ samples", part)[1], re.search(r" <(.*)>:$", part, re.M)[1],
            {int(address, 16): Row(shares.split(), code) for shares, address, code in rows}, part))
    return found


def hits(listing):
    return {address: row.shares for address, row in listing.rows.items()
            if any(map(float, row.shares))}


def mnemonics(listing):
    return {address: row.text.split()[0] for address, row in listing.rows.items()}


def split(arch, flags="", source="split.c"):
    return tools.compile_program(arch, source, f"-O2 -g -Wl,--build-id {flags}", libc="glibc")


def objdump(arch):
    return tools.describe(arch, "CROSS") + "objdump"


def instructions(program, name, arch):
    """{address: mnemonic}, straight from GNU objdump."""
    start, size = symbols(program)[name]
    text = tools.run(objdump(arch), "-dz", "--no-show-raw-insn", f"--start-address={start}",
                     f"--stop-address={start + size}", program).stdout
    return {int(at, 16): word for at, word in re.findall(r"^ *([0-9a-f]+):\t(\S+)", text, re.M)}


def scattered(program, arch="x86_64", members=(), grouped=True, functions=LEAVES, **loading):
    """Seeded samples of unequal periods all over the functions, fewer in each next one."""
    chance = random.Random(1)
    recording = Recording(arch)
    events = [recording.clock, *(recording.event(name, chains=True) for name in members)]
    if members and grouped:
        recording.group(*events)
    bias = recording.load(program, **loading)
    for rank, name in enumerate(functions):
        code = [at for at, word in instructions(program, name, arch).items() if word[0] != "."]
        for event in events:
            for at in chance.choices(code, k=120 // (rank + 1)):
                recording.sample(event, PID, bias + at, period=chance.randrange(900, 1100))
    return recording


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def spy(folder, real="objdump"):
    """An objdump that notes each run's arguments, as a line of folder/runs."""
    return script(folder / "spy", f'echo "$*" >>{folder}/runs; exec {real} "$@"')
