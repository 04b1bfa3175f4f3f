"""A sample is named from the very file that ran, or not at all."""

import os
import re
import shutil
import time

import pytest

from support import naming, reports, tools
from support.board import free_port
from support.builds import NO_BUILD_ID, build, names_by_process, root_with, symfs
from support.links import finish

LINKINGS = pytest.mark.parametrize("linking", [NO_BUILD_ID, "-Wl,--build-id"])


@pytest.fixture
def record(ptarget, tmp_path):
    def run(script, *options):
        ptarget("record", "-e", "cpu-clock:u", "-o", "run.cap", *options, "--", "sh", "-ec", script,
                cwd=tmp_path)
        return tmp_path / "run.cap"
    return run


def report(phost, data, *options):
    return phost("report", "--stdio", "--no-children", "-i", data, *options)


def test_the_next_build_is_refused_with_the_reason_and_the_fix(phost, record, tmp_path):
    app = naming.install(build(0), tmp_path / "app")
    capture = record("./app 300")
    stale = root_with(tmp_path / "stale", app, build(1))

    refused = report(phost, capture, *symfs(stale))
    assert "work_" not in refused.stdout
    assert re.search(r"app: .*/stale/.*its code differs from the code that ran.*; point --symfs "
                     r"at the image that the board runs", refused.stdout)

    right = root_with(tmp_path / "right", app, build(0))
    followed = report(phost, capture, *symfs(stale, right)).stdout
    assert reports.shares(followed)["work_0"] > 80 and "Unchecked" not in followed


@pytest.mark.parametrize("on_board", ["stripped", "without section headers", "with another RPATH"])
def test_the_original_names_a_file_that_was_stripped(phost, record, tmp_path, on_board):
    """The strings of the dynamic section lie in the code's segment, as they do on ARM and MIPS."""
    original = tools.compile_program(
        tools.native_arch(), "builds/plugin.c",
        f"-O0 -g -DBUILD=0 -DPROGRAM {NO_BUILD_ID} -Wl,-z,noseparate-code,-rpath,/build/staging",
        libc="glibc")
    app = naming.install(original, tmp_path / "app", "--strip-all", "-R", ".comment")
    if on_board == "without section headers":
        naming.without_section_headers(app, app)
    if on_board == "with another RPATH":
        app.write_bytes(app.read_bytes().replace(b"/build/staging", b"$ORIGIN\0XXXXXX"))
    capture = record("./app 200")
    root = root_with(tmp_path / "root", app, original)
    assert names_by_process(phost, capture, *symfs(root)) == [["work_0"]]


@LINKINGS
@pytest.mark.parametrize("how", ["cp next app", "cp -p next app", "mv next app"])
def test_a_replaced_program_keeps_its_own_names(phost, record, tmp_path, linking, how):
    app = naming.install(build(0, linking), tmp_path / "app")
    shutil.copystat(app, naming.install(build(1, linking), tmp_path / "next"))
    capture = record(f"./app 700; {how}; ./app 700")
    old, new = (root_with(tmp_path / f"root{n}", app, build(n, linking)) for n in (0, 1))

    assert names_by_process(phost, capture, *symfs(new, old)) == [["work_0"], ["work_1"]]
    assert names_by_process(phost, capture, *symfs(new)) == [["work_1"]]
    phost("receive", capture, "-o", tmp_path / "perf.data")
    assert names_by_process(phost, tmp_path / "perf.data", *symfs(old)) == [["work_0"]]


@pytest.mark.parametrize("how", ["cp next app", "mv next app"])
def test_a_program_replaced_before_the_agent_looks_has_no_names(phost, record, tmp_path, how):
    app = naming.install(build(0), tmp_path / "app")
    naming.install(build(1), tmp_path / "next")
    capture = record(f"kill -STOP $PPID; ./app 100; {how}; kill -CONT $PPID; ./app 300")
    old, new = (root_with(tmp_path / f"root{n}", app, build(n)) for n in (0, 1))

    assert names_by_process(phost, capture, *symfs(old, new)) == [["work_1"]]
    assert "it was replaced, or out of reach" in report(phost, capture, *symfs(old, new)).stdout


@LINKINGS
def test_containers_with_one_path_each_get_their_own_root(phost, record, tmp_path, linking):
    roots = [root_with(tmp_path / f"c{n}", "app", build(n, linking)) for n in (0, 1)]
    capture = record("unshare -r chroot c0 /app 700; unshare -rm chroot c1 /app 700")
    assert names_by_process(phost, capture, *symfs(*roots)) == [["work_0"], ["work_1"]]


def test_a_short_life_in_a_container_is_not_named_from_the_file_outside(phost, record, tmp_path):
    app = naming.install(build(0), tmp_path / "app")
    root_with(tmp_path / "container", app, build(1))
    capture = record(f"kill -STOP $PPID; unshare -r chroot container {app} 100; kill -CONT $PPID; "
                     "./app 100")
    assert names_by_process(phost, capture) == [["work_0"]]


def test_a_short_life_in_a_container_is_named_through_its_parent(phost, record, tmp_path):
    """The container's shell is still there when the agent comes to look."""
    root = root_with(tmp_path / "container", "app", build(1))
    for name in "sh", "sleep":  # Without /proc, the shell can't run its own sleep.
        naming.install(tools.debian_binary("busybox-static", "amd64") / "bin/busybox", root / name)
    capture = record("exec unshare -r chroot container /sh -c "
                     "'kill -STOP $PPID; /app 100; kill -CONT $PPID; /sleep 1 && true'")
    assert names_by_process(phost, capture, *symfs(root)) == [["work_1"]]


def fetch(ends, tmp_path, *command, agent_options=()):
    link = f"127.0.0.1:{free_port()}"
    (tmp_path / "empty").mkdir()
    options = [*symfs(tmp_path / "empty"), "--buildid-dir", tmp_path / "cache"]
    desk = ends.desk(f"listen:{link}", "--fetch", *options)
    finish(ends.agent(f"tcp:{link}", "-F", 4000, *agent_options, "--", *command))
    finish(desk)
    return desk.said(), options


def test_fetch_brings_files_without_build_ids_from_containers_too(phost, ends, tmp_path):
    deep = "/".join(["a" * 200] * 3)
    for number in 0, 1:
        root_with(tmp_path / f"c{number}", f"{deep}/app", build(number))
    _, options = fetch(ends, tmp_path, "sh", "-c",
                       f"for c in c0 c1; do unshare -r chroot $c /{deep}/app 700; done")
    assert names_by_process(phost, ends.data, *options) == [["work_0"], ["work_1"]]


def test_fetch_brings_any_number_of_files(phost, ends, tmp_path):
    """They have the same code, under as many names. Each works for three periods of CPU time, and
    the rings hold the whole run."""
    count, library = 1700, build(0, library=True).read_bytes()
    folder = tmp_path / ("long-name-" * 10)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.so").write_bytes(library.replace(b"work_0", b"w%05d" % number))
    script = (f"import ctypes as c, time\nfor n in range({count}):\n"
              f"    entry = c.c_void_p.in_dll(c.CDLL(f'{folder}/{{n}}.so'), 'entry')\n"
              "    end = time.thread_time() + 3 / 4000\n"
              "    while time.thread_time() < end:\n"
              "        c.CFUNCTYPE(None, c.c_uint)(entry.value)(100000)")
    said, options = fetch(ends, tmp_path, "/usr/bin/python3", "-c", script,
                          agent_options=["-m", "4M"])

    assert "not fetched" not in said
    printed = phost("script", "-i", ends.data, "-F", "ip,sym,dso", *options).stdout
    hits = set(re.findall(r" (\S+) \(.*/(\d+)\.so\)", printed))
    named = {(int(name[1:]), int(number)) for name, number in hits if re.match(r"w\d+$", name)}
    assert len(named) > 1200 and all(name == number for name, number in named)


def test_stock_perfs_recording_is_checked_by_its_samples_and_marked(phost, tmp_path):
    def variant(flags):
        return tools.compile_program(tools.native_arch(), "split.c", f"{flags} {NO_BUILD_ID}",
                                     libc="glibc")

    app = naming.install(variant("-O1"), tmp_path / "app")
    data = tmp_path / "perf.data"
    reports.perf("record", "-e", "cpu-clock:u", "-o", data, "--", app, 1)

    right = report(phost, data)
    assert "leaf_sixty" in right.stdout and "# Unchecked: the names in app " in right.stdout
    assert "unchecked: the names in app " in phost("script", "-i", data).stderr
    for flags, reason in (("-O0", "are not at the start of an instruction"),
                          ("-O1 -falign-functions=4096", "none of its segments of code fits")):
        stale = root_with(tmp_path / flags, app, variant(flags))
        refused = report(phost, data, *symfs(stale)).stdout
        assert reason in refused and "leaf_" not in refused
        assert "leaf_sixty" in report(phost, data, *symfs(stale, "/")).stdout


@pytest.mark.parametrize("place", ["another file", "the same inode"])
def test_a_build_id_on_the_desk_does_not_spare_a_file_that_check(phost, tmp_path, place):
    def variant(flags):
        return tools.compile_program(tools.native_arch(), "split.c", flags, libc="glibc")

    app = naming.install(variant(f"-O1 {NO_BUILD_ID}"), tmp_path / "app")
    data = tmp_path / "perf.data"
    reports.perf("record", "-e", "cpu-clock:u", "-o", data, "--", "sh", "-c",
                 f"i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; {app} 1")
    other = variant("-O0 -Wl,--build-id")
    if place == "another file":
        options = symfs(root_with(tmp_path / "root", app, other))
    else:
        options = []
        (tmp_path / "app").write_bytes(other.read_bytes())
    os.utime(data, (time.time() + 60,) * 2)  # As if it was copied afterwards.
    refused = report(phost, data, *options).stdout
    assert "are not at the start of an instruction" in refused and "leaf_" not in refused


@pytest.mark.parametrize("recorder, flags", [("ptarget", NO_BUILD_ID), ("perf", "-Wl,--build-id")])
def test_the_advice_on_unchecked_names_works(phost, ptarget, tmp_path, recorder, flags):
    program = {"ptarget": ptarget, "perf": reports.perf}[recorder]
    program("record", "-e", "cpu-clock:u", "-o", tmp_path / "data", "--", build(0, flags), 200)
    printed = report(phost, tmp_path / "data").stdout
    assert "work_0" in printed and "Unchecked" not in printed


def test_a_mapping_in_the_gap_between_segments_does_not_count_against_a_file(names, tmp_path):
    """The kernel maps the whole span first, and frees the gap without a record."""
    program = naming.build(flags=f"{NO_BUILD_ID} -Wl,-z,noseparate-code,-z,max-page-size=65536")
    headers = tools.run("readelf", "-lW", program).stdout
    loads = re.findall(r"LOAD +\w+ (\w+) \w+ \w+ (\w+)", headers)
    span = -(-sum(int(field, 16) for field in loads[-1]) // 4096) * 4096
    recording = naming.Recording()
    recording.mmap(naming.PID, 0x70000000, span, "/app")
    recording.mmap(naming.PID, 0x70007000, 0x1000, "/other")
    recording.hit(0x70000000 + naming.symbols(program)["main"].address)
    assert names(recording, *symfs(root_with(tmp_path / "root", "app", program))) == ["main"]
