"""`phost archive`, and reading one where nothing else is at hand."""

import gzip
import io
import json
import os
import random
import shutil
import tarfile

import pytest

from support import builds, jit, tools
from support.kernels import (FUNCTIONS, MODULE, SLIDE, TEXT, kernel_recording, module,
                             module_recording, vmlinux, vmlinux_recording)
from support.naming import (LOAD_BASE, PID, Recording, build, build_id, install, recording_of,
                            symbols)

BOTH = ["exported", "hidden"]
SOURCE_LINE = "sink = sink * 33 + i;"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def pack(names, root, tmp_path):
    """pack(recording, *options): its archive. The root and the recording are then deleted."""
    def packed(recording, *options, **keywords):
        archive = tmp_path / "profile.tar.gz"
        packed.result = names.run("archive", recording, "-o", archive, "--symfs", root, *options,
                                  **keywords)
        shutil.rmtree(root)
        (tmp_path / "perf.data").unlink()
        return archive

    return packed


def names_in(phost, archive, *options):
    result = phost("script", "-i", archive, "-G", "-F", "ip,sym", *options)
    assert "not used" not in result.stderr
    return [line.split()[1] for line in result.stdout.splitlines()]


def members(archive):
    with tarfile.open(archive) as tar:
        return [name.removeprefix("phost-archive/") for name in tar.getnames()]


def test_stacks_and_annotation_outlast_the_root(phost, testdata, rootfs, tmp_path):
    root = shutil.copytree(rootfs("armv7").path, tmp_path / "root", symlinks=True)
    kallsyms = install(rootfs("armv7").kallsyms, root / "kallsyms")
    source = ("-i", testdata / "recordings/armv7/sqlite-stack.data", "--symfs", root,
              "--kallsyms", kallsyms)
    views = [("script",), ("export", "-f", "folded"), ("report", "--stdio", "--sort", "dso,sym"),
             ("annotate", "--stdio", "sqlite3VdbeExec")]
    before = [phost(*view, *source).stdout for view in views]
    phost("archive", *source, "-o", tmp_path / "profile.tar.gz")
    shutil.rmtree(root)

    assert "sqlite3_step" in before[0] and "ldr" in before[-1]
    assert [phost(*view, "-i", tmp_path / "profile.tar.gz").stdout for view in views] == before


def test_every_command_reads_the_archive_of_a_capture(phost, ptarget, root, tmp_path):
    program = install(builds.build(1), root / "work")
    ptarget("record", "-e", "cpu-clock", "-g", "-o", tmp_path / "run.cap", "--", program, 200)
    before = phost("script", "-i", tmp_path / "run.cap").stdout
    phost("archive", tmp_path / "run.cap")
    program.unlink()
    archive = tmp_path / "run.cap.tar.gz"

    assert archive.stat().st_mode & 0o777 == 0o600
    assert "work_1" in before and phost("script", "-i", archive).stdout == before
    for command in [("report", "--stdio"), ("annotate", "--stdio", "work_1"),
                    ("export", "-f", "svg", "-o", "-")]:
        assert "work_1" in phost(*command, "-i", archive).stdout
    assert "work_1" in phost("diff", archive, archive).stdout
    assert "cpu-clock" in phost("evlist", "-i", archive).stdout
    assert "work" in phost("buildid-list", "-H", "-i", archive).stdout
    again = phost("archive", "-i", "-", "-o", "-", input=archive.read_bytes(), text=False).stdout
    assert phost("script", input=again, text=False).stdout.decode() == before


@pytest.mark.parametrize("flags, linked", [("", False), (builds.NO_BUILD_ID, True),
                                           (builds.NO_BUILD_ID, False)])
def test_debug_files_come_along(phost, pack, root, flags, linked):
    program = build(flags=flags)
    debug = install(program, root / "usr/lib/debug/opt/real/app.debug",
                    *["--only-keep-debug"] * (linked or not flags))
    install(program, root / "opt/real/app", "--strip-all",
            *[f"--add-gnu-debuglink={debug}"] * linked)
    (root / "usr/bin").mkdir()
    (root / "usr/bin/app").symlink_to("/opt/real/app")
    install(program, root / "usr/bin/not-hit")
    archive = pack(recording_of(program, *BOTH))

    assert names_in(phost, archive) == BOTH
    assert len(members(archive)) == 3
    kinds, listed = zip(*(line.split()[2:] for line in pack.result.stdout.splitlines()))
    assert sorted(kinds) == ["code", "debug", "recording"] and list(listed) == members(archive)


def test_dwarf_that_dwz_has_shared_comes_along(phost, pack, root):
    program = install(build("inlined.cc"), root / "usr/bin/app")
    (root / "shared").mkdir()
    tools.run("dwz", "-m", root / "shared/dwarf", "-M", "/shared/dwarf", program,
              install(program, root / "other"))
    archive = pack(recording_of(program, "hot_spot"))
    result = phost("script", "-i", archive, "--inline")
    assert "(inlined)" in result.stdout and result.stderr == ""


def test_two_builds_under_one_path(phost, pack, root):
    recording = Recording()
    for number, program in enumerate([build(), build(flags="-DREBUILT")]):
        install(program, root / f"{number}/usr/bin/app")
        start = LOAD_BASE + number * 0x100000
        identity = bytes.fromhex(build_id(program))
        recording.sideband(10, recording.pack("IIQQQB3x20sII", PID, PID, start, 0x8000, 0, 20,
                                              identity, 5, 2) + b"/usr/bin/app\0\0\0\0", PID,
                           misc=2 | 1 << 14)
        recording.hit(start + symbols(program)[["hidden", "newcomer"][number]].address)
    archive = pack(recording, *builds.symfs(root / "0", root / "1"))
    assert names_in(phost, archive) == ["hidden", "newcomer"]


@pytest.mark.parametrize("source", ["kallsyms", "named vmlinux", "vmlinux in a root", "module"])
def test_the_kernels_symbols_come_along(phost, pack, root, source):
    if source == "kallsyms":
        archive = pack(kernel_recording(TEXT, [0x10, 0x110]), "--kallsyms", "/dev/stdin",
                       input=f"{TEXT:x} T _text\n{TEXT + 0x10:x} T {FUNCTIONS[0]}\n"
                             f"{TEXT + 0x100:x} t {FUNCTIONS[1]}\n{MODULE:x} t last\n")
    elif source == "module":
        install(module(), root / "lib/modules/6.1.0-board/kernel/sound/snd-pcm.ko")
        archive = pack(module_recording("[snd_pcm]"))
    else:
        kernel = install(vmlinux(), root / "boot/vmlinux-6.1.0-board")
        archive = pack(vmlinux_recording(SLIDE), *["-k", kernel] * (source == "named vmlinux"))
    assert names_in(phost, archive) == FUNCTIONS
    if source != "kallsyms":
        assert "ret" in phost("annotate", "--stdio", "-i", archive, FUNCTIONS[0]).stdout


def test_a_perf_map_comes_along(phost, pack, root):
    (root / f"perf-{PID}.map").write_text("5000 100 compiled_at_run_time\n")
    recording = Recording()
    recording.mmap(PID, 0x5000, 0x1000, "//anon")
    assert names_in(phost, pack(recording.hit(0x5010))) == ["compiled_at_run_time"]


def test_a_jitdump_comes_along(phost, root, tmp_path):
    (root / "tmp").mkdir()
    shutil.copy(jit.build("x86_64"), root)
    tools.run("perf", "record", "-e", "cpu-clock:u", "-F", 1000, "-k", "monotonic", "-o",
              tmp_path / "perf.data", "--", "chroot", root, "/compiler", "reuse", "jitdump")
    phost("archive", "--symfs", root, cwd=tmp_path)
    shutil.rmtree(root)
    assert {"first", "second"} <= set(names_in(phost, tmp_path / "perf.data.tar.gz"))


@pytest.mark.parametrize("asked", [False, True])
def test_sources_go_in_only_when_asked_for(phost, pack, root, asked):
    """The source is still on this machine, but an archive's paths alone don't lead there."""
    archive = pack(recording_of(install(build(), root / "usr/bin/app"), "hidden"),
                   *["--sources"] * asked)
    listing = phost("annotate", "--stdio", "-i", archive)
    assert any(name.endswith("symbols/app.c") for name in members(archive)) == asked
    assert (SOURCE_LINE in listing.stdout) == asked
    assert ("is not in the archive" in listing.stdout + listing.stderr) != asked
    assert SOURCE_LINE in phost("annotate", "--stdio", "-i", archive, "--prefix", "/").stdout


def test_what_is_missing_is_named_and_can_be_added_later(phost, pack, tmp_path):
    archive = pack(recording_of(build(), *BOTH), "--json")
    listed = json.loads(pack.result.stdout)
    assert [each["path"] for each in listed["missing"]] == ["/usr/bin/app"]
    assert [each["name"] for each in listed["members"]] == members(archive) == ["perf.data"]
    assert "not packed: /usr/bin/app" in pack.result.stderr
    assert "/usr/bin/app is not in the archive" in phost("report", "-i", archive).stdout
    install(build(), tmp_path / "later/usr/bin/app")
    assert names_in(phost, archive, "--symfs", tmp_path / "later") == BOTH


def test_filters_choose_the_files(pack, root):
    recording = recording_of(install(build(), root / "usr/bin/app"), "hidden")
    recording.mmap(PID, 0x5000, 0x1000, "//anon")
    (root / f"perf-{PID}.map").write_text("5000 100 secret\n")
    archive = pack(recording.hit(0x5010), "--dsos", "app")
    assert members(archive) == ["perf.data", "root/usr/bin/app"]
    assert "the recording is packed whole" in pack.result.stderr


def test_a_recorded_path_stays_inside_the_archive(phost, pack, root):
    archive = pack(recording_of(install(build(), root / "app"), *BOTH, path="/../../x/../app"))
    assert members(archive) == ["perf.data", "root/app"]
    assert names_in(phost, archive) == BOTH


def test_a_file_that_shrinks_a_thousandfold_is_still_read(phost, pack, root):
    os.truncate(install(build(), root / "usr/bin/app"), 90 << 20)
    archive = pack(recording_of(build(), *BOTH))
    assert names_in(phost, archive) == BOTH
    assert tools.run("tar", "-tzf", archive).stderr == ""


def test_bad_outputs(names, root, tmp_path):
    recording = recording_of(install(build(), root / "usr/bin/app"), *BOTH)
    for output, status, cause in [(tmp_path / "perf.data", 2, "the recording itself"),
                                  (root / "usr/bin/app", 1, "one of the files to pack"),
                                  (tmp_path / "a.tar.xz", 2, "is a tar.gz"),
                                  ("/dev/full", 1, "No space left")]:
        result = names.run("archive", recording, "--symfs", root, "-o", output, check=False)
        assert (result.returncode, cause in result.stderr) == (status, True), result.stderr
    assert (root / "usr/bin/app").read_bytes() == build().read_bytes()


def tar_with(*entries):
    """A recording, and then members as (name, type, size), without their contents."""
    recording = recording_of(build(), *BOTH).file_bytes()
    tar = b""
    for name, kind, size in [("perf.data", tarfile.REGTYPE, len(recording)), *entries]:
        member = tarfile.TarInfo(name)
        member.type, member.size = kind, size
        member.linkname = "perf.data" if kind in (tarfile.SYMTYPE, tarfile.LNKTYPE) else ""
        tar += member.tobuf(tarfile.GNU_FORMAT) + (b"" if tar else recording)
        tar += bytes(-len(tar) % 512)
    return tar + bytes(1024)


@pytest.mark.parametrize("entries, cause", [
    ([("../escaped", tarfile.REGTYPE, 0)], "leads outside"),
    ([("root/../../escaped", tarfile.REGTYPE, 0)], "leads outside"),
    ([("{}/escaped", tarfile.REGTYPE, 0)], "leads outside"),
    ([("root/usr", tarfile.SYMTYPE, 0)], "a link or a device"),
    ([("root/app", tarfile.LNKTYPE, 0)], "a link or a device"),
    ([("kallsyms", tarfile.FIFOTYPE, 0)], "a link or a device"),
    ([("root/huge", tarfile.REGTYPE, 1 << 40)], "the limit for an archive of its size"),
    ([("root/short", tarfile.REGTYPE, 1 << 20)], "damaged"),
    ([("folder", tarfile.DIRTYPE, 0)] * 20000, "over 20000 members")],
    ids=lambda value: value if isinstance(value, str) else value[0][0])
def test_a_bad_member_is_refused_and_nothing_is_left(phost, tmp_path, entries, cause):
    archive, scratch = tmp_path / "bad.tar.gz", tmp_path / "deep/tmp"
    scratch.mkdir(parents=True)
    tar = tar_with(*((name.format(tmp_path), kind, size) for name, kind, size in entries[:1]))
    header = len(tar) - 1024 - 512
    members = tar[header:-1024] * len(entries)
    archive.write_bytes(gzip.compress(tar[:header] + members + bytes(1024)))
    result = phost("report", "-i", archive, check=False, cwd=scratch,
                   env={**os.environ, "TMPDIR": str(scratch)})
    assert result.returncode == 1 and cause in result.stderr
    assert sorted(tmp_path.rglob("*")) == [archive, scratch.parent, scratch]


def test_what_is_no_archive_of_ours_is_refused(phost):
    other = io.BytesIO()
    with tarfile.open(fileobj=other, mode="w:gz") as tar:
        tar.add(__file__, "notes.txt")
    for contents, cause in [
            (other.getvalue(), "holds no perf.data"),
            (gzip.compress(recording_of(build(), *BOTH).file_bytes()), "zcat"),
            (gzip.compress(gzip.compress(tar_with())), "no archive"),
            (gzip.compress(tar_with()) + gzip.compress(bytes(1 << 20)) * 200, "the limit")]:
        result = phost("report", input=contents, text=False, check=False)
        assert result.returncode == 1 and cause in result.stderr.decode()


def test_damage_gives_an_error_or_the_same_names(phost, pack, root):
    archive = pack(recording_of(install(build(), root / "usr/bin/app"), *BOTH))
    whole, chance = archive.read_bytes(), random.Random(1)
    right = phost("script", "-i", archive).stdout
    for _ in range(40):
        damaged, at = bytearray(whole), chance.randrange(len(whole))
        damaged[at] ^= 1 << chance.randrange(8)
        archive.write_bytes(damaged if chance.random() < 0.7 else whole[:at])
        result = phost("script", "-i", archive, check=False)
        assert (result.returncode, result.stdout) in [(0, right), (1, "")]

    # Under a right checksum, the damage reaches the tar and its members.
    plain = gzip.decompress(whole)
    for _ in range(40):
        damaged = bytearray(plain)
        for _ in range(4):
            damaged[chance.randrange(4096)] = chance.randrange(256)
        archive.write_bytes(gzip.compress(damaged))
        assert phost("script", "-i", archive, check=False).returncode in (0, 1)
