"""The kernel, its modules and the vDSO."""

import gzip
import lzma

import pytest

from support import tools
from support.kernels import (FUNCTIONS, MODULE, SLIDE, TEXT, kernel_recording, module,
                             module_recording, vmlinux, vmlinux_recording)
from support.naming import PID, Recording, build, build_id, install, symbols

KALLSYMS = f"""0000000000000000 A fixed_percpu_data
{TEXT:x} T startup_64
{TEXT:x} T _text
{TEXT + 0x100:x} T __do_softirq
{TEXT + 0x100:x} T __softirqentry_text_start
{TEXT + 0x180:x} t $x
{TEXT + 0x200:x} W schedule
{TEXT + 0x300:x} T _etext
{TEXT + 0x400:x} D jiffies
{MODULE + 0x40:x} t hot_loop\t[snd_pcm]
{MODULE:x} t setup\t[snd_pcm]
"""
OFFSETS = [0, 0x100, 0x190, 0x2ff, 0x300, 0x410]
EXPECTED = ["startup_64", "__do_softirq", "__do_softirq", "schedule", None, None]


def saved(tmp_path, contents=KALLSYMS):
    (tmp_path / "kallsyms").write_bytes(contents.encode() if isinstance(contents, str)
                                        else contents)
    return f"--kallsyms={tmp_path}/kallsyms"


@pytest.mark.parametrize("contents", [
    KALLSYMS, KALLSYMS.rstrip(), lzma.compress(KALLSYMS.encode()), gzip.compress(KALLSYMS.encode()),
    f"\ufeff# cat /proc/kallsyms\n\n{KALLSYMS}# ".replace("\n", "\r\r\n"),
    KALLSYMS.replace("\n", "\r")], ids=["plain", "no last newline", "xz", "gzip", "console", "CR"])
def test_kallsyms(names, tmp_path, contents):
    assert names(kernel_recording(TEXT, OFFSETS), saved(tmp_path, contents)) == EXPECTED
    assert names.stderr == ""


def test_kallsyms_from_a_pipe(names):
    assert names(kernel_recording(TEXT, OFFSETS), "--kallsyms=/dev/stdin",
                 input=KALLSYMS) == EXPECTED


def test_a_damaged_line_of_kallsyms_is_named(names, tmp_path):
    found = names(kernel_recording(TEXT, OFFSETS),
                  saved(tmp_path, KALLSYMS.replace(" W sch", "[ 12.5] eth0: up")))
    assert any(found) and all(name in (true, None) for name, true in zip(found, EXPECTED))
    assert "kallsyms: line 7 is no symbol" in names.stderr


@pytest.mark.parametrize("contents, advice", [
    ("0000000000000000 T _text\n0000000000000000 t schedule\n", "kernel.kptr_restrict"),
    ("", "no line names a function"), (KALLSYMS.encode("utf-16"), "plain ASCII text")],
    ids=["zeroed", "empty", "UTF-16"])
def test_useless_kallsyms_is_refused(names, tmp_path, contents, advice):
    result = names.run("report", kernel_recording(TEXT, OFFSETS), saved(tmp_path, contents),
                       check=False)
    assert result.returncode == 1 and advice in result.stderr


def test_the_desks_own_kallsyms_is_never_used(names):
    with open("/proc/kallsyms") as own:
        text = next((int(line.split()[0], 16) for line in own if " _stext" in line), 0) or TEXT
    recording = kernel_recording(text, [0x1000, 0x20000])
    assert names(recording) == [None, None]
    assert "give --kallsyms" in names.report(recording)


def test_kallsyms_of_another_boot_names_the_kernel_but_not_its_modules(names, tmp_path):
    recording = kernel_recording(TEXT + SLIDE, OFFSETS)
    recording.mmap(-1, MODULE, 0x4000, "[snd_pcm]")
    assert names(recording.hit(MODULE), saved(tmp_path)) == [*EXPECTED, None]


def test_kallsyms_of_another_kernel_is_not_used(names, tmp_path):
    assert names(kernel_recording(TEXT + 0x40, [0x100]), saved(tmp_path)) == [None]
    assert "another kernel" in names.stderr


@pytest.mark.parametrize("slide", [0, SLIDE, -0x200000])
def test_vmlinux_is_moved_to_where_kaslr_put_it(names, slide):
    assert names(vmlinux_recording(slide), "-k", vmlinux()) == FUNCTIONS
    assert names.warnings == ""


def test_vmlinux_needs_its_place_only_if_it_is_built_for_kaslr(names, tmp_path):
    def without_anchor(kernel, slide):
        recording = Recording()
        recording.mmap(-1, 0, 0, "[kernel.kallsyms]")
        return recording.hit(*(symbols(kernel)[name].address + slide for name in FUNCTIONS))

    assert names(without_anchor(vmlinux(), 0), "-k", vmlinux()) == FUNCTIONS
    movable = vmlinux("-DKASLR")
    assert names(without_anchor(movable, 0), "-k", movable) == [None, None]
    assert "built for KASLR" in names.report(without_anchor(movable, 0), "-k", movable)
    text = symbols(movable)["_text"].address + SLIDE
    assert names(without_anchor(movable, SLIDE), "-k", movable,
                 saved(tmp_path, f"{text:x} T _text\n")) == FUNCTIONS


@pytest.mark.parametrize("place", ["boot/vmlinux-6.1.0-board", "vmlinux",
                                   "usr/lib/debug/boot/vmlinux-6.1.0-board"])
def test_vmlinux_in_a_root(names, tmp_path, place):
    recording = vmlinux_recording(SLIDE)
    recording.build_id("[kernel.kallsyms]", build_id(vmlinux()), kernel=True)
    install(vmlinux(), tmp_path / place)
    assert names(recording, "--symfs", tmp_path) == FUNCTIONS


def test_vmlinux_of_another_build_is_not_used(names):
    recording = vmlinux_recording(0)
    recording.build_id("[kernel.kallsyms]", "ab" * 20, kernel=True)
    assert names(recording, "-k", vmlinux()) == [None, None]
    assert "is not the recorded abab" in names.stderr


def test_a_boot_image_or_a_stripped_vmlinux_is_an_error(names, tmp_path):
    (tmp_path / "zImage").write_bytes(bytes(4096))
    install(vmlinux(), tmp_path / "stripped", "--strip-all")
    for file, cause in [("zImage", "not a boot image"), ("stripped", "it is stripped")]:
        result = names.run("report", kernel_recording(TEXT, OFFSETS), "-k", tmp_path / file,
                           check=False)
        assert result.returncode == 1 and cause in result.stderr


@pytest.mark.parametrize("ending, command", [("", "cat"), (".xz", "xz"), (".gz", "gzip"),
                                             (".zst", "zstd")])
@pytest.mark.parametrize("recorded_path", [True, False])
def test_a_module_from_its_file(names, tmp_path, ending, command, recorded_path):
    path = f"/lib/modules/6.1.0-board/kernel/sound/snd-pcm.ko{ending}"
    install(module(), tmp_path / path[1:]).write_bytes(
        tools.run(command, input=module().read_bytes(), text=False).stdout)
    recording = module_recording(path if recorded_path else "[snd_pcm]")

    assert names(recording, "--symfs", tmp_path) == FUNCTIONS
    assert "[snd_pcm]" in names.report(recording, "--symfs", tmp_path)


def test_the_boards_kallsyms_goes_before_a_modules_file(names, tmp_path):
    install(module(), tmp_path / "lib/snd-pcm.ko")
    recording = module_recording("/lib/snd-pcm.ko").hit(MODULE + 0x3000)
    assert names(recording, "--symfs", tmp_path, saved(tmp_path)) == ["setup", *["hot_loop"] * 2]


def test_another_module_at_the_same_address_gets_no_names(names, tmp_path):
    assert names(module_recording("[e1000]"), saved(tmp_path)) == [None, None]


def test_a_module_that_the_recording_does_not_map(names, tmp_path):
    recording = Recording()
    recording.mmap(-1, TEXT, 2**64 - 1 - TEXT, "[kernel.kallsyms]_text", TEXT)
    recording.hit(MODULE + 0x48, MODULE + 0x9000)
    assert names(recording, saved(tmp_path)) == ["hot_loop", None]


def test_the_vdso_by_build_id_and_only_for_its_own_word_size(names, tmp_path):
    vdso = build("kernel.c", "-DMODULE -shared -fPIC -nostdlib", name="vdso.so")
    identity = build_id(vdso)
    install(vdso, tmp_path / f".build-id/{identity[:2]}/{identity[2:]}/vdso")
    recording = Recording()
    recording.build_id("[vdso]", identity)
    for start in (0x7fff00000000, 0xf7000000):
        recording.mmap(PID, start, 0x4000, "[vdso]")
        recording.hit(start + symbols(vdso)["first_function"].address)

    assert names(recording, "--buildid-dir", tmp_path) == ["first_function", None]
    assert "doesn't hold the board's vDSO" in names.report(recording)


def test_arms_exception_vectors_do_not_name_a_module(names, tmp_path):
    """They are listed at their offsets, far below the modules and the kernel."""
    kallsyms = tmp_path / "kallsyms"
    below = TEXT - 0x400000
    kallsyms.write_text(f"00001000 t __stubs_start\n000012a0 T vector_fiq_offset\n"
                        f"{TEXT:x} T _text\n{TEXT + 0x100:x} T memcpy\n{TEXT + 0x200:x} T _etext\n"
                        f"{below:x} t probe\t[driver]\n{below + 0x100:x} t remove\t[driver]\n")
    recording = Recording()
    recording.load_kernel(TEXT)
    recording.hit(below + 8, below - 0x1000, TEXT + 0x108)
    assert names(recording, "--kallsyms", kallsyms) == ["probe", None, "memcpy"]
