"""Go programs, by several releases of Go and for each CPU, stripped as a board's are."""

import os
import re
import shutil

from support import tools

SOURCES = tools.PROGRAMS / "go"
# By the format of the table that each writes. Debian's is 1.19.
RELEASES = {"1.2": "1.15.11", "1.16": "1.16.10", "1.18": None, "1.20": "1.26.3"}
TARGETS = {"x86_64": {"GOARCH": "amd64"}, "i386": {"GOARCH": "386"},
           "armv7": {"GOARCH": "arm", "GOARM": "7"}, "aarch64": {"GOARCH": "arm64"},
           "mips": {"GOARCH": "mips", "GOMIPS": "softfloat"}, "riscv64": {"GOARCH": "riscv64"}}
ROOT = "runtime.goexit;"
MAIN = ROOT + "runtime.main;main.main;"
SWITCH = r"runtime\.(systemstack|asmcgocall|sigtramp|nanotime1?|walltime1?|gogo)(;|$)"
# What leads to main.spin in scenes.go.
PATHS = [MAIN + "main.plain", MAIN + "main.inlined", ROOT + "main.worker",
         MAIN + r"main.fault;main.load;runtime.sigpanic;(runtime\.\w+;)+main.rescue"]


def build(arch, format="1.18", package=".", with_c=False, options=(), link_flags="-s -w"):
    """scenes.go, or a package of Go's own such as cmd/gofmt."""
    release = RELEASES[format]
    go = f"{tools.toolchains('conda', f'go-nocgo={release}')}/go/bin/go" if release else "go"
    name = "scenes" if package == "." else os.path.basename(package)
    sources = sorted(SOURCES.iterdir()) if with_c else [SOURCES / "scenes.go"]
    settings = {**TARGETS[arch], "CGO_ENABLED": str(int(with_c)), "GO111MODULE": "off",
                "CC": tools.describe(arch, "CROSS") + "gcc", "GOCACHE": str(tools.CACHE / "go")}
    command = [go, "build", f"-ldflags={link_flags}", *options, "-o", name, package]

    def fill(entry):
        for source in sources:
            shutil.copy(source, entry)
        tools.run(*command, cwd=entry, env={**os.environ, **settings}, timeout=1800)

    inputs = repr((command, settings, [source.read_bytes() for source in sources]))
    return tools.cached(f"go-{name}-{arch}", inputs.encode(), fill) / name


def assert_known_paths(stacks, paths=PATHS):
    """Each path was seen, and no other leads to main.spin."""
    found = [stack.removesuffix(";main.spin") for stack in stacks if stack.endswith(";main.spin")]
    for path in paths:
        assert any(re.fullmatch(path, stack) for stack in found), (path, found)
    for stack in found:
        assert any(re.fullmatch(path, stack) for path in paths), stack


def assert_switches_are_no_roots(stacks):
    assert not [stack for stack in stacks if re.match(SWITCH, stack)]


def whole_and_named(stacks, or_to_a_switch=False):
    """The share of samples whose stack reaches a root, and has a name for every Go function.
    Without the kernel's chain of frame pointers, none can get past a switch of stacks."""
    allowed = rf"^\[incomplete\];(?={SWITCH})" if or_to_a_switch else "^"
    good = sum(count for stack, count in stacks.items()
               if not re.search(r"\[incomplete\]|\[unknown\]|(gofmt|scenes)\+0x",
                                re.sub(allowed, "", stack)))
    return good / sum(stacks.values())


def real_sources():
    """A large package for gofmt to read."""
    root = tools.run("go", "env", "GOROOT").stdout.strip()
    return f"{root}/src/net/http"
