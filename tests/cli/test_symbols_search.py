"""The wrong file, or none: where phost looks, and what it refuses."""

import lzma
import os

import pytest

from support import perfdata, tools
from support.naming import (LOAD_BASE, PID, Recording, build, build_id, code_segment, install,
                            recording_of, symbols, without_section_headers)

BOTH = ["exported", "hidden"]
NO_ID = "-Wl,--build-id=none"


def split(program, stripped, debug, *options):
    install(program, debug, "--only-keep-debug", *options)
    install(program, stripped, "--strip-all", f"--add-gnu-debuglink={debug}")


def by_build_id(program):
    identity = build_id(program)
    return f".build-id/{identity[:2]}/{identity[2:]}"


@pytest.mark.parametrize("flags", ["", NO_ID])
@pytest.mark.parametrize("place", [
    "usr/bin/.debug/app", "usr/bin/app.debug", "usr/bin/.debug/other-name.dbg",
    "usr/lib/debug/usr/bin/app.debug", "app.debug"])
def test_a_debug_file_in_a_second_root(names, tmp_path, place, flags):
    program = build(flags=flags)
    split(program, tmp_path / "image/usr/bin/app", tmp_path / "dbg" / place)
    recording = recording_of(program, *BOTH)

    assert names(recording, "--symfs", tmp_path / "image") == [None, None]
    assert names(recording, "--symfs", tmp_path / "image", "--symfs", tmp_path / "dbg") == BOTH
    assert names(recording, "--symfs", tmp_path / "dbg", "--symfs", tmp_path / "image") == BOTH
    assert names.warnings == ""


@pytest.mark.parametrize("place", ["usr/lib/debug/{}.debug", "{}.debug", "usr/bin/.debug/app"])
def test_a_debug_file_that_only_its_build_id_ties_to_the_program(names, tmp_path, place):
    program = build()
    install(program, tmp_path / "usr/bin/app", "--strip-all")
    install(program, tmp_path / place.format(by_build_id(program)), "--only-keep-debug")
    assert names(recording_of(program, *BOTH), "--symfs", tmp_path) == BOTH


@pytest.mark.parametrize("flags", ["", NO_ID])
def test_an_unstripped_copy_in_a_staging_root(names, tmp_path, flags):
    program = build(flags=flags)
    install(program, tmp_path / "target/usr/bin/app", "--strip-all")
    install(build(flags=f"{flags} -DREBUILT"), tmp_path / "stale/usr/bin/app")
    install(program, tmp_path / "staging/usr/bin/app")
    roots = [f"--symfs={tmp_path / root}" for root in ("target", "stale", "staging")]

    assert names(recording_of(program, *BOTH), *roots) == BOTH
    assert "stale/usr/bin/app" in names.stderr


def test_verbose_lists_the_paths_tried(names, tmp_path):
    program = build()
    split(program, tmp_path / "a/usr/bin/app", tmp_path / "b/usr/bin/.debug/app")
    names(recording_of(program, "hidden"), "--symfs", tmp_path / "a", "--symfs", tmp_path / "b",
          "-v")

    assert f"{tmp_path}/a/usr/lib/debug/{by_build_id(program)}.debug: no such file" in names.stderr
    assert f"{tmp_path}/a/usr/bin/app: found" in names.stderr
    assert f"{tmp_path}/b/usr/bin/.debug/app: found" in names.stderr


def test_another_build_is_refused_and_the_search_goes_on(names, tmp_path):
    program, rebuilt = build(), build(flags="-DREBUILT")
    install(rebuilt, tmp_path / "new/usr/bin/app")
    install(program, tmp_path / "old/usr/bin/app")
    recording = recording_of(program, *BOTH)
    complaint = (f"{tmp_path}/new/usr/bin/app: build-id {build_id(rebuilt)} is not the recorded "
                 f"{build_id(program)}")

    assert names(recording, "--symfs", tmp_path / "new") == [None, None]
    assert names.stderr.count(complaint) == 1
    assert f"{complaint}; point --symfs at" in names.report(recording, "--symfs", tmp_path / "new")
    assert names(recording, "--symfs", tmp_path / "new", "--symfs", tmp_path / "old") == BOTH
    assert complaint in names.stderr


def test_without_symfs_the_desks_file_must_be_the_recorded_build_too(names, tmp_path):
    program = build()
    recording = recording_of(program, *BOTH, path=str(install(program, tmp_path / "app")))
    assert names(recording) == BOTH
    install(build(flags=NO_ID), tmp_path / "app")
    assert names(recording) == [None, None]
    assert "has no build-id" in names.stderr


def test_a_file_for_another_cpu_is_refused_where_no_build_id_was_recorded(names, tmp_path):
    install(build(), tmp_path / "usr/bin/app")
    recording = recording_of(build(arch="armv7"), *BOTH, arch="armv7", identified=False)
    assert names(recording, "--symfs", tmp_path) == [None, None]
    assert "another CPU" in names.stderr


def test_a_32_bit_program_on_a_64_bit_kernel(names, tmp_path):
    program = install(build(arch="armv7"), tmp_path / "usr/bin/app")
    recording = recording_of(program, *BOTH, arch="aarch64", identified=False)
    assert names(recording, "--symfs", tmp_path) == BOTH


@pytest.mark.parametrize("style", ["md5", "0x0123456789abcdef"])
def test_a_short_build_id_that_an_older_perf_padded(names, tmp_path, style):
    program = build(flags=f"-Wl,--build-id={style}")
    install(program, tmp_path / by_build_id(program))
    recording = recording_of(program, *BOTH, identified=False)
    recording.build_id("/usr/bin/app", build_id(program).ljust(40, "0"))
    assert names(recording, "--symfs", tmp_path) == BOTH


@pytest.mark.parametrize("flags", ["", NO_ID])
def test_a_debuglink_whose_checksum_differs(names, tmp_path, flags):
    program = build(flags=flags)
    split(program, tmp_path / "a/usr/bin/app", tmp_path / "b/usr/bin/.debug/app.debug")
    swapped = install(build(flags=f"{flags} -DREBUILT"), tmp_path / "a/usr/bin/app.debug",
                      "--only-keep-debug")
    recording = recording_of(program, *BOTH)

    assert names(recording, "--symfs", tmp_path / "a") == [None, None]
    assert f"{swapped}: checksum" in names.report(recording, "--symfs", tmp_path / "a")
    assert names(recording, "--symfs", tmp_path / "a", "--symfs", tmp_path / "b") == BOTH
    assert f"{swapped}: checksum" in names.stderr


def test_links_are_resolved_inside_the_root(names, tmp_path):
    program, root = build(), tmp_path / "root"
    split(program, root / "usr/lib/libc-2.so", root / "usr/lib/.debug/libc-2.so")
    (root / "lib").symlink_to("/usr/lib")
    (root / "usr/lib/libc.so").symlink_to("/lib/../lib/./libc-2.so")
    assert names(recording_of(program, *BOTH, path="/lib/libc.so"), "--symfs", root) == BOTH


@pytest.mark.parametrize("path", ["/absolute", "/relative", "/../outside", "../outside",
                                  "/up/outside", "/loop", "/fifo", "/" + "x" * 3000])
def test_no_path_leads_out_of_the_root(names, tmp_path, path):
    outside, root = install(build(), tmp_path / "outside"), tmp_path / "root"
    root.mkdir()
    for link, target in [("absolute", outside), ("relative", "../outside"), ("up", "../../.."),
                         ("loop", "loop")]:
        (root / link).symlink_to(target)
    os.mkfifo(root / "fifo")
    assert names(recording_of(outside, *BOTH, path=path), "--symfs", root) == [None, None]


def test_a_debuglink_does_not_lead_out_of_the_root(names, tmp_path):
    program, stripped = build(), tmp_path / "root/usr/bin/app"
    split(program, stripped, tmp_path / "xxxxxxxxxdebug")
    stripped.write_bytes(stripped.read_bytes().replace(b"xxxxxxxxxdebug", b"../../../debug"))
    (tmp_path / "xxxxxxxxxdebug").rename(tmp_path / "debug")
    assert names(recording_of(program, *BOTH), "--symfs", tmp_path / "root") == [None, None]


@pytest.mark.parametrize("identified", [True, False])
def test_a_deleted_program_by_its_plain_name(names, tmp_path, identified):
    program = install(build(), tmp_path / "usr/bin/app")
    recording = recording_of(program, *BOTH, path="/usr/bin/app (deleted)", identified=identified)
    assert names(recording, "--symfs", tmp_path) == BOTH


@pytest.mark.parametrize("entry", ["{}", "{}/elf"])
def test_a_replaced_program_from_the_cache(names, tmp_path, entry):
    program = build()
    install(build(flags="-DREBUILT"), tmp_path / "root/usr/bin/app")
    install(program, tmp_path / "cache/phost" / entry.format(by_build_id(program)))
    recording = recording_of(program, *BOTH, path="/usr/bin/app (deleted)")
    root = f"--symfs={tmp_path}/root"

    assert names(recording, root) == [None, None]
    assert names(recording, root, "--buildid-dir", tmp_path / "cache/phost") == BOTH
    assert names(recording, root, env={"XDG_CACHE_HOME": tmp_path / "cache"}) == BOTH


def test_device_and_inode_numbers_of_an_overlay_do_not_matter(names, tmp_path):
    program = install(build(), tmp_path / "usr/bin/app")
    recording, segment = Recording(), code_segment(program)
    body = recording.pack("iiQQQIIQQII", PID, PID, LOAD_BASE + segment.address, 0x1000,
                          segment.offset, 0, 77, 123456, 9, 5, 2)
    recording.sideband(perfdata.MMAP2, body + perfdata.padded("/usr/bin/app"), PID,
                       misc=perfdata.USER)
    recording.hit(LOAD_BASE + symbols(program)["hidden"].address)
    assert names(recording, "--symfs", tmp_path) == ["hidden"]


@pytest.mark.parametrize("arch, hashes", [("x86_64", "gnu"), ("armv7", "gnu"), ("armv7", "sysv"),
                                          ("powerpc", "gnu"), ("mips", "sysv")])
def test_a_library_without_section_headers(names, tmp_path, arch, hashes):
    library = build(flags=f"-shared -fPIC -Wl,--hash-style={hashes}", arch=arch)
    without_section_headers(install(library, tmp_path / "stripped", "--strip-all", arch=arch),
                            tmp_path / "a/usr/bin/app")
    install(library, tmp_path / "b/usr/bin/app")
    recording = recording_of(library, "exported", "labelled", "main", "hidden", arch=arch)

    assert names(recording, "--symfs", tmp_path / "a") == ["exported", "labelled", "main", None]
    assert names(recording, "--symfs", tmp_path / "a", "--symfs", tmp_path / "b")[3] == "hidden"


def test_section_headers_that_were_cut_off(names, tmp_path):
    library = build(flags="-shared -fPIC")
    install(library, tmp_path / "usr/bin/app").write_bytes(library.read_bytes()[:-1000])
    assert names(recording_of(library, "exported"), "--symfs", tmp_path) == ["exported"]


def test_minidebuginfo_joins_the_exported_symbols(names, tmp_path):
    library = build(flags="-shared -fPIC")
    debug = install(library, tmp_path / "debug", "--only-keep-debug")
    mini = install(debug, tmp_path / "mini", "--strip-all", "--keep-symbol=hidden")
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    install(library, tmp_path / "usr/bin/app", "--strip-all",
            f"--add-section=.gnu_debugdata={mini}")
    assert names(recording_of(library, *BOTH), "--symfs", tmp_path) == BOTH


def test_minidebuginfo_that_grows_past_the_limit_is_refused(names, tmp_path):
    library, bomb = build(flags="-shared -fPIC"), tmp_path / "bomb"
    bomb.write_bytes(lzma.compress(bytes(80 << 20), preset=0))
    install(library, tmp_path / "usr/bin/app", "--strip-all",
            f"--add-section=.gnu_debugdata={bomb}")
    assert names(recording_of(library, *BOTH), "--symfs", tmp_path) == ["exported", None]
    assert "grows past the limit" in names.stderr


@pytest.mark.parametrize("contents, reason", [
    (None, "/usr/bin/app is in no --symfs root; point --symfs at"),
    (b"#!/bin/sh\n" * 10, "usr/bin/app: not an ELF file"),
    (b"", "usr/bin/app: not an ELF file"),
    ("stripped", "stripped; add a --symfs root with its debug file")])
def test_the_report_gives_the_reason_and_the_fix(names, tmp_path, contents, reason):
    program = build()
    target = install(program, tmp_path / "usr/bin/app", "--strip-all")
    if contents is None:
        target.unlink()
    elif contents != "stripped":
        target.write_bytes(contents)
    assert reason in names.report(recording_of(program, "hidden"), "--symfs", tmp_path)


def test_a_root_that_is_no_folder_is_an_error(names, tmp_path):
    result = names.run("report", Recording(), "--symfs", tmp_path / "typo", check=False)
    assert result.returncode == 1
    assert f"--symfs {tmp_path}/typo: No such file or directory; give a folder" in result.stderr


def test_files_without_samples_are_not_opened(names, tmp_path):
    program = install(build(), tmp_path / "usr/bin/app")
    recording = recording_of(program, "hidden")
    recording.mmap(PID, 0x1000, 0x1000, "/lib/libidle.so")
    names(recording, "--symfs", tmp_path, "-v")
    assert names.stderr == f"phost: app: tried {program}: found\n"


def test_the_real_vdso_of_a_recording_by_stock_perf(phost, tmp_path):
    source = tmp_path / "clock.c"
    source.write_text(
        "#include <time.h>\nint main(void) { for (int i = 0; i < 4e7; i++) time(0); }")
    program = tools.compile_program("x86_64", source, libc="glibc")
    tools.run("perf", "record", "-N", "-e", "cpu-clock:u", "-o", tmp_path / "perf.data", program)
    report = phost("report", "--stdio", "-i", tmp_path / "perf.data", "-d", "[vdso]").stdout
    assert "[.] __vdso_time" in report or "[.] time" in report
