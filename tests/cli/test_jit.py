"""Code that is made at run time: its names come with the recording, and stacks cross it."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from support import jit, tools
from support.board import free_port
from support.jit import leaves
from support.links import Ends, finish
from support.relay import SerialRelay
from support.unwinding import folded

SCRIPTS = tools.PROGRAMS / "jit"
RECORD = ["record", "-e", "cpu-clock:u", "-F", 1000, "-m", "32M", "-g"]


@pytest.fixture
def box(tmp_path):
    """A root with the program and a /tmp of its own."""
    (tmp_path / "box/tmp").mkdir(parents=True)
    shutil.copy(jit.build("x86_64"), tmp_path / "box")
    return tmp_path / "box"


def forget_maps(box):
    for told in [*box.glob("tmp/*"), *box.glob("jit-*.dump")]:
        told.unlink()


@pytest.fixture
def run(ptarget, phost, box):
    """run(*arguments): the program's stacks, read when its maps have gone. The agent's priority
    lets it see the process while that lives, however busy the desk is."""
    def record(*arguments, before=(), options=()):
        capture = box.parent / "cap"
        ptarget(*RECORD, "-r", 1, *options, "-o", capture, "--", *before, "chroot", box,
                "/compiler", *arguments)
        forget_maps(box)
        return folded(phost, capture, box)

    return record


@pytest.mark.parametrize("format", ["map", "jitdump"])
def test_stubs_are_named_and_crossed(run, format):
    jit.assert_stubs_are_crossed(run("stubs", format))


def test_a_process_in_namespaces_of_its_own(run):
    jit.assert_stubs_are_crossed(run("stubs", before=["unshare", "--pid", "--mount", "--fork"]))


def test_a_map_that_is_written_at_the_exit(run):
    """The code has gone by then, so stubs are crossed by their size alone."""
    stacks = run("stubs", "late")
    assert leaves(stacks, "main;stubs;py::outer:a b.py;evaluate;py::inner;leaf") > 50, stacks
    assert leaves(stacks, "made_loop") > 50


def test_the_flight_recorder_has_the_names(run):
    jit.assert_stubs_are_crossed(run("stubs", options=["--overwrite"]))


def has_the_crowds_names(stacks):
    return leaves(stacks, "first") > 50 and leaves(stacks, "last") > 50


@pytest.mark.parametrize("format", ["map", "jitdump", "late"])
def test_more_names_than_the_flight_recorder_holds_push_out_no_sample(run, format):
    stacks = run("crowd", format, options=["--overwrite"])
    assert has_the_crowds_names(stacks), stacks


def test_a_dump_has_all_the_names_of_a_process_that_has_ended(ptarget, phost, box):
    capture = box.parent / "cap"
    agent = ptarget.start(*RECORD, "-r", 1, "--overwrite", "-o", capture, "--", "sh", "-c",
                          f"chroot {box} /compiler crowd; echo ended; exec sleep 600")
    try:
        assert agent.stdout.readline() == "ended\n"
        agent.send_signal(signal.SIGUSR2)
        tools.wait_for(lambda: capture.stat().st_size > 600000 and has_the_crowds_names(
            folded(phost, shutil.copy(capture, box.parent / "copy"))), "the names")
    finally:
        agent.terminate()
        agent.communicate()


def test_names_leave_room_for_samples_on_a_slow_line(ptarget, phost, box):
    with closing(Ends(phost, ptarget, box.parent)) as ends, SerialRelay(rate=150000) as relay:
        desk = ends.desk(relay.desk)
        agent = ends.agent(relay.agent, "-F", 1000, "-m", "1M", "-r", 1, "--", "chroot", box,
                           "/compiler", "crowd", event="cpu-clock:u")
        assert finish(agent).lost == finish(desk).lost == 0, agent.said()
    forget_maps(box)
    stacks = folded(phost, ends.data)
    assert has_the_crowds_names(stacks), stacks


@pytest.mark.parametrize("format", ["map", "jitdump"])
def test_a_name_is_that_of_the_samples_time(run, format):
    stacks = run("reuse", format)
    for name in ("first", "second"):
        assert leaves(stacks, f"run_{name};{name}") == leaves(stacks, name) > 100, stacks


def test_a_function_that_was_moved(run):
    assert leaves(run("move", "jitdump"), "main;move;moved") > 100


def test_a_child_has_its_parents_code_and_its_own(run):
    stacks = run("child")
    assert leaves(stacks, "inherited") > 250 and leaves(stacks, "own") > 100, stacks
    assert not leaves(stacks, r"(0x\w+|\[JIT[^;]*)"), stacks


def test_a_map_that_another_process_left_names_nothing(ptarget, phost, box):
    """In its PID namespace the program is always 1."""
    stale = box / "tmp/perf-1.map"
    stale.write_text("1000 7fffffffffff stale\n")
    os.utime(stale, (0, stale.stat().st_mtime - 10))
    ptarget(*RECORD, "-r", 1, "-o", box / "cap", "--", "unshare", "--pid", "--fork", "chroot", box,
            "/compiler", "stubs", "none")
    stacks = folded(phost, box / "cap", box)
    assert leaves(stacks, "leaf") and not [stack for stack in stacks if "stale" in stack], stacks


def test_a_link_in_place_of_the_map_is_not_followed(ptarget, phost, box):
    (box / "tmp/other").write_text("1000 7fffffffffff private\n")
    (box / "tmp/perf-1.map").symlink_to("other")
    os.utime(box / "tmp/other", (0, 2 ** 32))
    ptarget(*RECORD, "-r", 1, "-o", box / "cap", "--", "unshare", "--pid", "--fork", "chroot", box,
            "/compiler", "stubs", "none")
    assert not [stack for stack in folded(phost, box / "cap", box) if "private" in stack]


@pytest.mark.parametrize("format", ["map", "jitdump"])
def test_attaching_and_perf_data(ptarget, phost, box, format):
    with subprocess.Popen(["chroot", box, "/compiler", "forever", format],
                          stdout=subprocess.PIPE) as program:
        try:
            assert program.stdout.readline() == b"ready\n"
            ptarget(*RECORD, "-p", program.pid, "--duration", 1, "-o", box / "cap")
        finally:
            program.kill()
    forget_maps(box)
    phost("receive", box / "cap", "-o", box / "perf.data")
    phost("export", "-f", "perf", "-i", box / "perf.data", "--symfs", box, "-o", box / "out.data")
    for name in ("cap", "perf.data", "out.data"):
        assert leaves(folded(phost, box / name, box), "main;forever;made_before"), name


@pytest.mark.parametrize("scene, format, path", [
    ("stubs", "map", "main;stubs;py::outer:a b.py;evaluate;py::inner;leaf"),
    ("reuse", "jitdump", "main;reuse;run_first;first")])
def test_a_recording_of_stock_perf_with_the_files_in_a_root(phost, box, scene, format, path):
    tools.run("perf", "record", "-e", "cpu-clock:u", "-F", 1000, "-k", "monotonic", "--call-graph",
              "dwarf,2048", "-o", box / "perf.data", "--", "chroot", box, "/compiler", scene,
              format)
    assert leaves(folded(phost, box / "perf.data", box), path) > 50


def test_top_shows_the_names_and_shares_one_object(ptarget, phost, box):
    """An object for each process would make its memory grow with those that have ended."""
    port = free_port()
    top = phost.start("top", f"listen:{port}", "--stdio", "--symfs", box)
    try:
        ptarget(*RECORD, "-r", 1, "-o", f"tcp:127.0.0.1:{port}", "--", "unshare", "--pid",
                "--fork", "chroot", box, "/compiler", "child")
        said = top.communicate(timeout=120)[0]
    finally:
        top.kill()
    assert re.search(r"\[JIT\] +\[\.\] inherited", said) and "[JIT] tid" not in said, said


def whole_share(stacks):
    return 1 - leaves(stacks, r"\[incomplete\];.*") / sum(stacks.values())


def record_real(ptarget, phost, folder, *command):
    """The maps that the runtime writes are deleted before the recording is read."""
    pid = ptarget(*RECORD, "-r", 1, "-o", folder / "cap", "--", "sh", "-c", 'echo $$; exec "$@"',
                  "sh", *command, cwd=folder).stdout.split()[0]
    for told in (Path(f"/tmp/perf-{pid}.map"), folder / f"jit-{pid}.dump"):
        told.unlink(missing_ok=True)
    stacks = folded(phost, folder / "cap")
    assert sum(stacks.values()) > 300
    return stacks


def test_cpython(ptarget, phost, tmp_path):
    python = tools.toolchains("conda", "python=3.12") + "/bin/python"
    stacks = record_real(ptarget, phost, tmp_path, python, "-X", "perf", SCRIPTS / "work.py")
    assert whole_share(stacks) >= 0.95
    assert leaves(stacks, "py::<module>:.*;py::one_round:.*;py::fibonacci:.*;py::fibonacci:.*") > 10


@pytest.mark.parametrize("option", ["--perf-basic-prof", "--perf-prof"])
def test_node(ptarget, phost, tmp_path, option):
    stacks = record_real(ptarget, phost, tmp_path, "node", option, SCRIPTS / "work.js")
    assert whole_share(stacks) >= 0.95
    assert leaves(stacks, r"_start;.*fibonacci [^;]*;.*fibonacci [^;]*") > 10


def build_luajit():
    """Debian's own build writes no perf map."""
    source = tools.debian_source("luajit")

    def fill(entry):
        shutil.copytree(source, entry / "tree")
        tools.run("make", "-C", entry / "tree/src", "luajit", "CCOPT=-O0", "BUILDMODE=static",
                  "XCFLAGS=-DLUAJIT_USE_PERFTOOLS", timeout=1800)

    return tools.cached("luajit", bytes(source), fill) / "tree/src/luajit"


def test_luajit(ptarget, phost, tmp_path):
    stacks = record_real(ptarget, phost, tmp_path, build_luajit(), SCRIPTS / "work.lua")
    assert whole_share(stacks) >= 0.95
    for trace, path in [(1, "docall;lua_pcall"), (2, "auxsort;sort_comp;lua_call")]:
        in_trace = leaves(stacks, f"TRACE_{trace}::.*")
        assert leaves(stacks, f"main;.*;{path};TRACE_{trace}::.*") >= 0.95 * in_trace > 50, stacks
