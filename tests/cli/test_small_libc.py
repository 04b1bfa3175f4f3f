"""What our own builds of the agent take in place of parts of musl."""

import re

import pytest

from support import tools

SOURCES = [tools.ROOT / "toolchains/small_libc" / name for name in ("plain.c", "printf.c")]
KNOWN_CONVERSION = r"%%|%[-0]?(\d*|\*)((\.(\d+|\*))?s|(l|ll|z)?[dux]|[cm])"


@pytest.mark.parametrize("arch", ["armv7", "aarch64", "mips"])
def test_it_answers_as_musl_does(arch):
    def answers(sources):
        program = tools.compile_program(arch, ["libc_answers.c", *sources],
                                        "-Os -w -fno-builtin -D_GNU_SOURCE")
        return tools.run(*tools.describe(arch, "QEMU_USER").split(), program).stdout.splitlines()

    assert answers(SOURCES) == answers([])


def test_the_agent_uses_no_conversion_that_it_lacks():
    token = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])'|"((?:\\.|[^"\\])*)\"""", re.DOTALL)
    for folder in "shared", "target":
        for path in (tools.ROOT / folder).rglob("*.[ch]"):
            source = path.read_text()
            assert not re.search(r"\bPRI[a-zX]", source), path
            # Before a blank, it is the unit in a plain text.
            for text in token.findall(source) if "preload" not in path.parts else []:
                assert not re.search("%[^ ]", re.sub(KNOWN_CONVERSION, "", text)), path
