"""Source lines and inlined calls. A build without libdw can't pass these."""

import re

import pytest

from support import tools
from support.naming import Recording, build, install, recording_of, symbols
from support.kernels import SLIDE, module, module_recording, vmlinux, vmlinux_recording

FRAMES = ["shapes::Box<unsigned int>::innermost", "shapes::middle", "shapes::outer"]


def line_of(source, function):
    lines = (tools.PROGRAMS / "symbols" / source).read_text().splitlines()
    return f"{source}:{next(n for n, line in enumerate(lines, 1) if f'/* in {function} ' in line)}"


def frames(names, recording, *options):
    """Each frame's function and line."""
    text = names.run("script", recording, "-F", "ip,sym,srcline", "--inline", *options).stdout
    return re.findall(r"^\s*[0-9a-f]+ (.*?)(?: \(inlined\))?\n +(\S+:\d+)", text, re.M)


def check_hot_spot(names, program, root):
    lines = [line_of("inlined.cc", name) for name in ("innermost", "middle", "outer")]
    assert frames(names, recording_of(program, "hot_spot"), "--symfs", root) == list(
        zip(FRAMES, lines))
    assert names.stderr == ""


@pytest.mark.parametrize("flags", ["-gdwarf-5", "-gdwarf-4", "-gdwarf-2", "-no-pie",
                                   "-gsplit-dwarf",
                                   "-fuse-ld=lld -ffunction-sections -Wl,--gc-sections"])
def test_inlined_calls(names, tmp_path, flags):
    check_hot_spot(names, install(build("inlined.cc", flags), tmp_path / "usr/bin/app"), tmp_path)


def test_clang_writes_no_address_index(names, tmp_path):
    (tmp_path / "usr/bin").mkdir(parents=True)
    tools.run("clang++", "-O1", "-g", tools.PROGRAMS / "symbols/inlined.cc", "-o",
              tmp_path / "usr/bin/app")
    check_hot_spot(names, tmp_path / "usr/bin/app", tmp_path)


@pytest.mark.parametrize("compression", ["none", "zlib", "zlib-gnu", "zstd"])
def test_a_compressed_debug_file(names, tmp_path, compression):
    program = build("inlined.cc")
    install(program, tmp_path / "usr/bin/app", "--strip-debug")
    install(program, tmp_path / "usr/bin/.debug/app", "--only-keep-debug",
            f"--compress-debug-sections={compression}")
    check_hot_spot(names, program, tmp_path)


def test_debug_files_that_share_their_dwarf(names, tmp_path):
    program = install(build("inlined.cc"), tmp_path / "usr/bin/app")
    other = install(program, tmp_path / "other")
    shared = tmp_path / "usr/lib/debug/.dwz/package.debug"
    shared.parent.mkdir(parents=True)
    tools.run("dwz", "-m", shared, "-M", "/usr/lib/debug/.dwz/package.debug", program, other)
    aside = shared.rename(tmp_path / "aside")
    assert names(recording_of(program, "hot_spot"), "--symfs", tmp_path, "--inline") == FRAMES[2:]
    assert "add the package's usr/lib/debug/.dwz to a --symfs root" in names.stderr
    aside.rename(shared)
    check_hot_spot(names, program, tmp_path)


@pytest.mark.parametrize("arch", ["x86_64", "armv7", "aarch64", "mips", "powerpc", "riscv64"])
def test_every_line_agrees_with_addr2line(names, tmp_path, arch):
    program = install(build(flags="-O2", arch=arch), tmp_path / "usr/bin/app")
    table, recording = symbols(program), Recording(arch)
    addresses = [address for start, size in (table["hidden"], table["main"])
                 for address in range(start, start + size, 4)]
    bias = recording.load(program)
    text = names.run("script", recording.hit(*(bias + address for address in addresses)), "-G",
                     "-F", "ip,srcline", "--full-source-path", "--symfs", tmp_path).stdout
    theirs = tools.run("addr2line", "-e", program, *map(hex, addresses)).stdout
    assert re.findall(r"/\S+:\d+", text) == re.findall(r"/\S+:\d+", theirs) != []


def test_lines_of_a_moved_kernel_and_of_a_module(names, tmp_path):
    expected = [(name, line_of("kernel.c", name)) for name in ("first_function", "cold_function")]
    install(module(), tmp_path / "snd-pcm.ko")
    assert frames(names, vmlinux_recording(SLIDE), "-k", vmlinux()) == expected
    assert frames(names, module_recording("/snd-pcm.ko"), "--symfs", tmp_path) == expected
