"""Recordings over every kind of link, good and bad, with this machine as the board."""

import os
import re
import signal
import termios

import pytest

from support import packets, processes, reports, tools
from support.board import free_port
from support.links import (assert_same_records, assert_stock_perf_agrees, finish, samples_in,
                           shares_in)
from support.relay import BAUD_115200, KERNEL_MESSAGE, SerialRelay, TcpRelay, closing
from support.statistics import SPLIT, assert_true_shares, steady_split


@pytest.fixture(scope="module")
def split():
    return steady_split()


def make_relay(kind, **options):
    if kind == "serial":
        return SerialRelay(**options)
    return TcpRelay(free_port(), free_port(), **options)


def test_a_capture_file_reads_directly_and_through_receive(phost, ends, split):
    taken = finish(ends.agent("run.cap", "-F", 10000, "-m", "1M", "--", split, 2))
    ends.data.write_text("an earlier recording")
    desk = ends.desk("run.cap")
    assert finish(desk) == taken
    ends.assert_whole(desk)
    assert (ends.folder / "perf.data.old").read_text() == "an earlier recording"
    assert not list(ends.folder.glob("perf.data.[pt]*"))
    assert_true_shares(phost, ends.data, SPLIT)
    assert shares_in(phost, ends.folder / "run.cap") == shares_in(phost, ends.data)
    assert_stock_perf_agrees(phost, ends.data, taken.samples)


def test_a_pipe_carries_the_stream_and_not_the_workloads_output(ends, split):
    agent = ends.agent("-", "--", "sh", "-c", f"echo hello; {split} 0.2; exit 7")
    desk = ends.desk("-", stdin=agent.stdout)
    assert finish(agent, status=7) == finish(desk)
    assert "hello" in agent.said()


@pytest.mark.parametrize("listener", ["agent", "desk"])
@pytest.mark.parametrize("first", ["agent", "desk"])
def test_either_end_may_listen_and_either_start_first(ends, split, listener, first):
    port = free_port()
    links = {end: f"listen:{port}" if end == listener else f"tcp:localhost:{port}"
             for end in ("agent", "desk")}
    starts = {"agent": lambda: ends.agent(links["agent"], "--", split, 0.2),
              "desk": lambda: ends.desk(links["desk"])}
    early = starts.pop(first)()
    processes.wait_until_asleep(early)
    late = starts.popitem()[1]()
    assert finish(early) == finish(late) and finish(late).samples > 0


def test_a_serial_desk_that_starts_after_the_workload_ended_gets_it_all(ends, split):
    with SerialRelay() as relay:
        relay.up.wired = False
        agent = ends.agent(relay.agent, "-F", 1000, "--link-timeout", 600, "--", split, 0.5)
        tools.wait_for(lambda: packets.END in packets.types_in(relay.up.sent))
        relay.up.wired = True
        desk = ends.desk(relay.desk)
        assert finish(desk) == finish(agent)
    ends.assert_whole(desk)


@pytest.mark.parametrize("kind", ["serial", "tcp"])
def test_damage_in_both_directions_costs_nothing(phost, ends, split, kind):
    with make_relay(kind, rate=BAUD_115200, damage=2000) as relay:
        desk = ends.desk(relay.desk)
        agent = ends.agent(relay.agent, "-g", "-F", 2000, "-m", "32M", "--", split, 3)
        assert finish(agent) == finish(desk)
    ends.assert_whole(desk)
    assert relay.up.faults > 0
    assert_same_records(phost, ends.data, relay.up.sent)


def test_ten_times_the_damage_costs_nothing_and_kernel_messages_are_shown(phost, ends, split):
    with SerialRelay(damage=200) as relay:
        desk = ends.desk(relay.desk)
        assert finish(ends.agent(relay.agent, "-F", 2000, "--", split, 1)) == finish(desk)
    assert relay.down.faults > 0 and KERNEL_MESSAGE.decode().strip() in desk.said()
    assert_same_records(phost, ends.data, relay.up.sent)


@pytest.mark.parametrize("kind", ["serial", "tcp"])
def test_twenty_cuts_cost_nothing(phost, ends, split, kind):
    with make_relay(kind, rate=BAUD_115200) as relay:
        desk = ends.desk(relay.desk)
        agent = ends.agent(relay.agent, "-F", 1000, "--", split, 100)
        ends.wait_for_data(500)
        for _ in range(20):
            relay.cut()
        agent.send_signal(signal.SIGINT)
        agent.wait(timeout=100)
        assert closing(agent.said()) == finish(desk)
    ends.assert_whole(desk)
    assert_same_records(phost, ends.data, relay.up.sent)


def test_a_line_with_only_tx_wired_loses_counted_segmentes(phost, ends, split):
    with SerialRelay(damage=6000, seed=2) as relay:
        relay.down.wired = False
        desk = ends.desk(relay.desk)
        processes.wait_until_asleep(desk)
        agent = ends.agent(relay.agent, "-F", 10000, "--link-timeout", 8, "--", split, 3)
        arrived, taken = finish(desk), finish(agent)
    assert "never answered" in agent.said()
    assert sum(arrived) == sum(taken) and arrived.lost > 0 and arrived.samples > taken.samples / 4
    assert samples_in(phost, ends.data) == arrived.samples


def test_damage_to_a_file_costs_a_bounded_counted_segment(phost, ends, split):
    taken = finish(ends.agent("run.cap", "-F", 10000, "--", split, 2))
    packets.damage_middle_packet(ends.folder / "run.cap")
    arrived = finish(ends.desk("run.cap"))
    assert sum(arrived) == sum(taken) and 0 < arrived.lost - taken.lost < 4000
    assert "lost" in phost("report", "--stdio", "-i", ends.folder / "run.cap").stdout.lower()


def test_a_cooked_terminal_with_flow_control_passes_the_stream_and_is_restored(ends, split):
    with SerialRelay() as relay:
        line = os.open(relay.agent.split(":")[1].split(",")[0], os.O_RDWR | os.O_NOCTTY)
        modes = termios.tcgetattr(line)
        modes[0] |= termios.IXON | termios.IXOFF | termios.ICRNL
        modes[1] |= termios.OPOST | termios.ONLCR | termios.TAB3
        modes[3] |= termios.ICANON | termios.ECHO | termios.ISIG
        termios.tcsetattr(line, termios.TCSANOW, modes)
        before = termios.tcgetattr(line)
        relay.up.suffix = b"\x13\x11"
        desk = ends.desk(relay.desk)
        agent = ends.agent("stdio:", "--", "sh", "-c", f"echo from the workload; {split} 0.5",
                           stdin=line, stdout=line)
        assert finish(agent) == finish(desk) and "from the workload\n" in desk.said()
        assert termios.tcgetattr(line) == before
        os.close(line)


def overload(ends, *command):
    """Returns what arrived, after speeding the line up for what is left in the agent. The line
    is too slow even for a workload that gets a tenth of a CPU."""
    with SerialRelay(rate=BAUD_115200 / 6) as relay:
        desk = ends.desk(relay.desk)
        agent = ends.agent(relay.agent, "-F", 40000, "--", "sh", "-c", '"$@"; touch over', "sh",
                           *command)
        tools.wait_for((ends.folder / "over").exists)
        relay.up.rate = None
        assert finish(agent) == finish(desk)
    assert "thinned" in agent.said() and "would fit" in agent.said() + desk.said()
    return finish(desk)


def test_a_link_that_is_too_slow_keeps_the_shares(phost, ends, split):
    arrived = overload(ends, split, 6)
    assert_true_shares(phost, ends.data, SPLIT)
    assert_stock_perf_agrees(phost, ends.data, arrived.samples)


def test_a_link_that_is_too_slow_keeps_a_busy_phase_its_share(phost, ends, compile_program):
    overload(ends, compile_program(tools.native_arch(), "phases.c"), 5)
    assert_true_shares(phost, ends.data, {"busy_phase": 80, "quiet_phase": 20})


def test_a_storm_of_short_processes_fits_a_console(phost, ends, split):
    """Their mappings alone are several times what the line and the agent's buffer hold."""
    with SerialRelay(rate=BAUD_115200 / 2) as relay:
        desk = ends.desk(relay.desk)
        agent = ends.agent(relay.agent, "--", "sh", "-c",
                           f"for i in $(seq 4000); do ls / >/dev/null; done; {split} 1; touch over")
        tools.wait_for((ends.folder / "over").exists, timeout=300)
        relay.up.rate = None
        arrived = finish(desk)
        assert finish(agent) == arrived and "dropped" not in agent.said()
    (_, found), = reports.weights(phost, "-i", ends.data, sort="comm,dso")
    assert found["split", "split"][1] == pytest.approx(1e9, rel=0.3)
    assert {dso for comm, dso in found if comm == "ls"} >= {"ld-linux-x86-64.so.2", "libc.so.6"}
    assert not [row for row in found if row[1] == "[unknown]" or re.match(r":\d", row[0])]
    assert_stock_perf_agrees(phost, ends.data, arrived.samples)


def test_mappings_that_had_to_go_are_described_afresh(phost, ends, split):
    with SerialRelay() as relay:
        desk = ends.desk(relay.desk, "--link-timeout", 200)
        agent = ends.agent(relay.agent, "-F", 10000, "--link-timeout", 200, "--", "sh", "-c",
                           "echo $$ >pid; while [ ! -e go ]; do sleep 0.02; done; i=0; "
                           "while [ $i -lt 4500 ]; do sh -c '/bin/true; :'; i=$((i + 1)); done; "
                           f"touch full; exec {split} 600")
        pid = processes.pid_in(ends.folder / "pid")
        ends.wait_for_data(1000)
        relay.up.wired = False
        (ends.folder / "go").touch()
        tools.wait_for((ends.folder / "full").exists)
        processes.wait_for_work(pid, 0.5)
        relay.up.wired = True
        tools.wait_for(lambda: phost("script", "-i", ends.part, "--comms", "split").stdout)
        processes.wait_for_work(pid, 1)
        agent.send_signal(signal.SIGINT)
        assert finish(agent) == finish(desk) and "dropped" in agent.said()
    report = phost("report", "--stdio", "-i", ends.data).stdout
    assert "mapping" in report
    # What was thinned before the hole is the shell's weight, and must not fall to split.
    periods = phost("script", "-i", ends.data, "--comms", "split", "-F", "period").stdout.split()
    assert periods[0] == "100000"
    assert_true_shares(phost, ends.data, SPLIT, "--comms", "split")


def test_ctrl_c_on_the_desk_ends_the_recording_cleanly(ends, split):
    with SerialRelay() as relay:
        desk, agent = ends.desk(relay.desk), ends.agent(relay.agent, "-F", 5000, "--", split, 100)
        ends.wait_for_data()
        desk.send_signal(signal.SIGINT)
        agent.wait(timeout=60)
        assert finish(desk) == closing(agent.said()) and "cut" not in desk.said()


def test_progress_shows_on_a_terminal_and_is_cleared(ends, split):
    master, slave = os.openpty()
    agent = ends.agent("-", "--", split, 600)
    desk = ends.desk("-", stdin=agent.stdout, stderr=slave)
    os.close(slave)
    screen = ""
    while " KiB\x1b[K" not in screen:
        screen += os.read(master, 4096).decode()
    agent.terminate()
    screen += tools.run("cat", stdin=master, check=False, text=False).stdout.decode()
    os.close(master)
    assert desk.wait() == 0
    assert closing(screen.split("\r\x1b[K")[-1]) == finish(agent)


@pytest.mark.parametrize("events, is_rounded", [("cpu-clock", True), ("cpu-clock,faults", False)])
def test_times_are_to_the_microsecond_where_all_events_are_clocks(phost, ends, events, is_rounded):
    finish(ends.agent("run.cap", "--", "/usr/bin/python3", "-c", "sum(range(9999999))",
                      event=events))
    script = phost("script", "-F", "time", "--ns", "-i", ends.folder / "run.cap").stdout
    assert script.split() and all(time.endswith("000:") for time in script.split()) == is_rounded


COUNTING = ["sh", "-c", "n=0; while [ $n -lt 100000 ]; do n=$((n+1)); done"]
READING_THE_CLOCK = ["/usr/bin/python3", "-c",
                     "import time\nfor _ in range(5000000): time.monotonic()"]


@pytest.mark.parametrize("options, command, has_vdso", [
    ([], COUNTING, False), (["-g"], COUNTING, True), ([], READING_THE_CLOCK, True),
    (["--overwrite"], COUNTING, True)])
def test_the_vdso_travels_only_if_a_sample_may_need_it(ends, options, command, has_vdso):
    finish(ends.agent("run.cap", *options, "--", *command))
    finish(ends.desk("run.cap"))
    assert (b"linux-vdso.so" in ends.data.read_bytes()) == has_vdso
