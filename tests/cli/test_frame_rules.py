"""The desk sends the agent frame rules, which spare bytes and change no stack."""

import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from support import go, heap, packets, processes, reports, tools, unwinding
from support.links import finish, samples_in
from support.relay import SerialRelay
from support.unwinding import SCENES, assert_known_paths, folded

OPTIONS = ["-F", 1000, "-m", "32M", "-g", "--"]


@pytest.fixture(scope="module")
def lua():
    return [unwinding.build_lua("x86-64", "-O2"), tools.PROGRAMS / "unwind/work.lua"]


def over_a_line(ends, command, *desk_options, meanwhile=None, **faults):
    with SerialRelay(**faults) as relay:
        desk = ends.desk(relay.desk, *desk_options)
        agent = ends.agent(relay.agent, *OPTIONS, *command)
        if meanwhile:
            meanwhile(desk)
        taken = finish(agent)
        assert taken == finish(desk)
    assert samples_in(tools.host_program(), ends.data) == taken.samples


def words_for_each_frame(data):
    """Without rules a lean stack has several words for each frame, and with them about one."""
    words, frames = map(int, unwinding.probe()("words", data, "/").stdout.split())
    return words / frames


def assert_whole(data):
    stacks, _ = unwinding.read_stacks(data, "/")
    assert unwinding.share(stack.end == "whole" for stack in stacks) > 0.99


def rule_maker_of(desk):
    children = Path(f"/proc/{desk.pid}/task/{desk.pid}/children")
    return int(tools.wait_for(children.read_text, "the rule maker"))


@pytest.mark.parametrize("damage", [None, 2000])
def test_a_two_way_link_carries_little_but_return_addresses(ends, lua, damage):
    over_a_line(ends, [*lua, 3000], damage=damage)
    assert_whole(ends.data)
    finish(ends.agent("one-way.cap", *OPTIONS, *lua, 500))
    assert words_for_each_frame(ends.data) < words_for_each_frame(ends.folder / "one-way.cap") / 2


def test_the_rules_of_one_process_serve_the_next_at_other_addresses(ends):
    program = ["sqlite3", ":memory:", "with recursive n(i) as (select 1 union all select i + 1 "
               "from n where i < 30000) select count(hex(i)) from n"]
    script = 'for i in $(seq 150); do "$@"; done >/dev/null'
    over_a_line(ends, ["sh", "-c", script, "sh", *program])
    finish(ends.agent("one-way.cap", *OPTIONS, *program))
    assert words_for_each_frame(ends.data) < words_for_each_frame(ends.folder / "one-way.cap") * 0.6


def test_signals_threads_and_odd_frames_keep_their_paths(phost, ends):
    over_a_line(ends, [unwinding.build_paths("x86_64", libc="glibc"), *SCENES, *SCENES])
    assert_known_paths(folded(phost, ends.data))


def test_a_stack_that_dead_frames_have_cut_short_is_not_whole(phost, ends):
    """Until the desk has sent a rule for the last function, the agent follows the dead ones."""
    over_a_line(ends, [tools.compile_program("x86_64", "code/dead_frames.c", "-O2 -g")])
    stacks = [stack for stack in folded(phost, ends.data) if "over_dead_frames" in stack]
    assert stacks and all("[incomplete]" in stack for stack in stacks), stacks


def test_go_keeps_its_paths_across_its_system_stack(phost, ends, monkeypatch):
    monkeypatch.setenv("ROUNDS", "80000000")
    over_a_line(ends, [go.build("x86_64")])
    stacks = folded(phost, ends.data)
    go.assert_known_paths(stacks)
    assert go.whole_and_named(stacks) > 0.98


def test_allocations_keep_their_callers(phost, ends):
    program = ["sqlite3", ":memory:", f".read {tools.PROGRAMS}/job.sql"]
    with SerialRelay() as relay:
        desk = ends.desk(relay.desk)
        ends.ptarget("record", "--heap", "-o", relay.agent, "--", "sh", "-c",
                     'for i in 1 2 3 4 5; do "$@"; done >/dev/null', "sh", *program)
        finish(desk)
    assert_whole(ends.data)
    assert words_for_each_frame(ends.data) < 2.5
    assert heap.sizes(phost, ends.data, "heap-allocated")


def test_another_build_under_symfs_gives_no_rules_and_costs_no_stack(ends, lua):
    wrong = ends.folder / "root" / lua[0].relative_to("/")
    wrong.parent.mkdir(parents=True)
    shutil.copy(unwinding.build_lua("x86-64", "-Os"), wrong)
    over_a_line(ends, [*lua, 1500], "--symfs", ends.folder / "root")
    assert_whole(ends.data)
    assert words_for_each_frame(ends.data) > 3


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_the_recording_does_not_depend_on_the_rule_maker(ends, lua, fate):
    makers = []

    def meanwhile(desk):
        makers.append(rule_maker_of(desk))
        os.kill(makers[0], fate)

    over_a_line(ends, [*lua, 2000], meanwhile=meanwhile)
    assert_whole(ends.data)
    assert not processes.is_alive(makers[0])


def test_the_rule_maker_ends_with_a_desk_that_is_killed(ends, lua):
    with SerialRelay() as relay:
        desk = ends.desk(relay.desk)
        ends.agent(relay.agent, *OPTIONS, *lua, 60000)
        maker = rule_maker_of(desk)
        desk.kill()
        tools.wait_for(lambda: not processes.is_alive(maker), "the rule maker's end")


def test_a_desk_that_takes_up_a_long_part_file_asks_for_the_mappings_again(ends):
    """The file has more packets than may wait for the rule maker. The test plays the agent."""
    finish(ends.agent("short.cap", *OPTIONS, "true"))
    # Without its last packet of data, the recording hasn't ended.
    start = [each for each in packets.PACKET.findall((ends.folder / "short.cap").read_bytes())
             if packets.type_of(each) <= packets.KEY][:-1]
    first, version, count = start[0], packets.payload_of(start[0])[:1], 40000
    ends.part.write_bytes(b"".join(start + [packets.following(first, packets.KEY, number, version)
                                            for number in range(len(start), count)]))
    probe = packets.following(first, packets.PROBE, count, version + bytes(2))
    ours, theirs = socket.socketpair()
    ours.settimeout(120)

    def asks_for_key():
        ours.sendall(probe)
        answer = b""
        while not packets.PACKET.search(answer):
            answer += (byte := ours.recv(1))
            assert byte, desk.said()
        assert packets.sequence_of(answer) == count
        return packets.payload_of(answer)[0] & packets.NEED_KEY

    with ours, theirs:
        desk = ends.desk("stdio:", stdin=theirs, stdout=theirs)
        theirs.close()
        # A key packet that came at once would find no room either.
        assert not asks_for_key()
        tools.wait_for(asks_for_key, "the request for a key packet")


@pytest.mark.parametrize("name", ["paths", "go", "lua"])
def test_one_runs_stacks_are_the_same_with_rules_and_without(tmp_path, lua, name, monkeypatch):
    monkeypatch.setenv("ROUNDS", "120000000")  # So that samples without rules yet are few.
    command = {"paths": lambda: [unwinding.build_paths("x86_64", libc="glibc"), *SCENES],
               "go": lambda: [go.build("x86_64")], "lua": lambda: [*lua, 1000]}[name]()
    capture = unwinding.record_here(tmp_path, *command, mode="dwarf,24576")
    unwinding.assert_rules_change_no_stack(capture, "/", 0.3)


MANY_MAPPINGS = """
import mmap, os, time
for _ in range(4):
    os.fork()
file = open("/bin/sh", "rb")
kept = [mmap.mmap(file.fileno(), 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC) for _ in range(200)]
while time.process_time() < 0.25:
    pass
try:
    while os.wait():
        pass
except ChildProcessError:
    pass
"""


def test_more_mappings_than_the_agent_keeps_are_not_sent_again_and_again(phost, ends):
    finish(ends.agent("run.cap", *OPTIONS, "/usr/bin/python3", "-c", MANY_MAPPINGS))
    assert_whole(ends.folder / "run.cap")
    counts = reports.record_counts(phost("report", "--stats", "-i", ends.folder / "run.cap").stdout)
    assert 16 * 200 < counts["MMAP2"] < 2 * 16 * 200
