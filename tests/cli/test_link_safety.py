"""What survives a kill or a full disk, who may connect, bad input, and --fetch."""

import os
import re
import resource
import shutil
import signal
import socket

import pytest

from support import processes, reports, tools
from support.board import free_port
from support.links import assert_stock_perf_agrees, finish, samples_in, shares_in
from support.relay import SerialRelay, closing
from support.statistics import steady_split


@pytest.fixture(scope="module")
def split():
    return steady_split()


def connect(port):
    def attempt():
        try:
            return socket.create_connection(("127.0.0.1", port), timeout=30)
        except ConnectionRefusedError:
            return None
    return tools.wait_for(attempt, "the listener")


def test_a_killed_agent_leaves_a_recording(phost, ends, split):
    with SerialRelay() as relay:
        desk = ends.desk(relay.desk, "--link-timeout", 4)
        agent = ends.agent(relay.agent, "-F", 5000, "--", split, 600)
        ends.wait_for_data(12000)
        agent.kill()
        arrived = finish(desk, status=1)
    assert "is cut" in desk.said() and "at least" in desk.said() and arrived.samples > 0
    assert_stock_perf_agrees(phost, ends.data, arrived.samples)


def test_a_new_run_on_the_line_ends_the_old_one(phost, ends, split):
    with SerialRelay() as relay:
        desk, agent = ends.desk(relay.desk), ends.agent(relay.agent, "-F", 5000, "--", split, 600)
        ends.wait_for_data()
        agent.kill()
        agent.wait()
        ends.agent(relay.agent, "--", split, 0.1)
        assert finish(desk, status=1).samples == samples_in(phost, ends.data) > 0
    assert "reset of the board" in desk.said()


def test_a_killed_desk_leaves_a_capture_and_can_take_up_again(phost, ends, split):
    port = free_port()
    desk = ends.desk(f"listen:{port}")
    agent = ends.agent(f"tcp:127.0.0.1:{port}", "-F", 5000, "-m", "1M", "--", split, 600)
    ends.wait_for_data(12000)
    desk.kill()
    desk.wait()
    refused = phost("report", "--stdio", cwd=ends.folder, check=False)
    assert refused.returncode == 1 and "perf.data.part" in refused.stderr
    assert shares_in(phost, ends.part).most_common(1)[0][0] == "leaf_sixty"
    desk = ends.desk(f"listen:{port}")
    ends.wait_for_data(ends.part.stat().st_size + 1000)
    agent.send_signal(signal.SIGINT)
    assert finish(desk) == finish(agent)
    ends.assert_whole(desk)
    assert samples_in(phost, ends.data) == finish(agent).samples


def test_what_an_earlier_receiver_left_is_kept(phost, ends, split):
    left = finish(ends.agent("perf.data.part", "--", split, 0.1))
    finish(ends.agent("new.cap", "--", split, 0.2))
    finish(ends.desk("new.cap"))
    assert samples_in(phost, ends.folder / "perf.data.part.old") == left.samples
    shutil.copy(ends.folder / "perf.data.part.old", ends.part)
    assert finish(ends.desk("perf.data.part")) == left and not ends.part.exists()


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_full_disk_on_the_desk_leaves_a_perf_data(phost, ends, split):
    port = free_port()
    desk = ends.desk(f"listen:{port}", preexec_fn=limit_files(250000))
    ends.agent(f"tcp:127.0.0.1:{port}", "-F", 10000, "--", split, 600)
    arrived = finish(desk, status=1)
    assert "File too large" in desk.said() and arrived.samples > 1000
    assert_stock_perf_agrees(phost, ends.data, arrived.samples)


def test_a_full_disk_on_the_board_leaves_a_capture(phost, ends, split):
    agent = ends.agent("run.cap", "-F", 10000, "--", split, 600, preexec_fn=limit_files(20000))
    tools.wait_for(lambda: "the command runs on" in agent.said())
    agent.terminate()
    assert agent.wait(timeout=100) == 1 and "File too large" in agent.said()
    assert samples_in(phost, ends.folder / "run.cap") > 1000


def test_a_recording_that_never_starts_leaves_the_last_one_alone(ends, split):
    finish(ends.agent("run.cap", "--", split, 0.1))
    before = (ends.folder / "run.cap").read_bytes()
    assert ends.agent("run.cap", "--", "/no/such/program").wait() != 0
    assert (ends.folder / "run.cap").read_bytes() == before


def test_strangers_get_no_data_and_disturb_nothing(ends, split):
    port = free_port()
    link = f"tcp:127.0.0.1:{port}"
    agent = ends.agent(f"listen:{port}", "--token", "sesame", "--", split, 600)
    silent = [connect(port) for _ in range(8)]
    wrong = ends.desk(link, "--token", "sesamE", "-o", "wrong.data")
    none = ends.desk(link, "-o", "none.data")
    for stranger in wrong, none:
        assert stranger.wait(timeout=60) == 1 and "token" in stranger.said()
    desk = ends.desk(link, env={**os.environ, "PTARGET_TOKEN": "sesame"})
    ends.wait_for_data(500)
    silent.append(connect(port))
    silent[-1].sendall(b"GET / HTTP/1.0\r\n\r\n")
    silent[-1].shutdown(socket.SHUT_WR)
    assert silent[-1].recv(100) == b""
    ends.wait_for_data(ends.part.stat().st_size + 1000)
    agent.send_signal(signal.SIGINT)
    assert finish(agent) == finish(desk)
    ends.assert_whole(desk)
    for connection in silent:
        with connection:
            assert connection.recv(100) == b""
    assert not list(ends.folder.glob("wrong.*")) + list(ends.folder.glob("none.*"))


def test_a_second_agent_does_not_take_over_a_desk(ends, split):
    port = free_port()
    link = f"tcp:127.0.0.1:{port}"
    desk, agent = ends.desk(f"listen:{port}"), ends.agent(link, "--", split, 100)
    ends.wait_for_data(500)
    second = ends.agent(link, "--link-timeout", 1, "--", split, 1)
    assert second.wait(timeout=60) == 1 and "samples" not in second.said()
    agent.terminate()
    agent.wait(timeout=60)
    assert finish(desk) == closing(agent.said())


def test_two_receivers_do_not_share_an_output(ends):
    port = free_port()
    ends.desk(f"listen:{port}")
    connect(port).close()
    second = ends.desk(f"listen:{free_port()}")
    assert second.wait(timeout=60) == 1 and "another phost" in second.said()


@pytest.mark.parametrize("link, cause", [
    ("serial:/dev/no-such-port", "No such file"),
    ("serial:/dev/null", "not a serial port"),
    ("tcp:127.0.0.1:{port}", "refused"),
    ("no/such/file", "No such file"),
])
def test_a_link_that_does_not_open_is_one_line_at_either_end(ends, link, cause):
    link = link.format(port=free_port())
    for end in (ends.desk(link, "--link-timeout", 1),
                ends.agent(link, "--link-timeout", 1, "--", "touch", "ran")):
        assert end.wait(timeout=60) == 1
        assert end.said().count("\n") == 1 and link in end.said() and cause in end.said()
    assert sorted(each.name for each in ends.folder.iterdir()) == ["stderr-0", "stderr-1"]


@pytest.mark.parametrize("source", ["/dev/null", "/dev/zero", "/dev/urandom", __file__, "/bin/sh"])
def test_what_is_no_recording_is_refused_in_one_line(phost, ends, source):
    ends.data.write_text("precious")
    for arguments in ("receive", source), ("report", "-i", source):
        result = phost(*arguments, cwd=ends.folder, check=False)
        assert result.returncode == 1 and result.stderr.count("\n") == 1
        assert re.search("not a recording|empty", result.stderr)
    assert [each.read_text() for each in ends.folder.iterdir()] == ["precious"]


def test_a_wrong_baud_rate_is_suspected(ends):
    with SerialRelay() as relay:
        desk = ends.desk(relay.desk)
        processes.wait_until_asleep(desk)
        relay.up.pending = b"\x00\xf8\x80\xfe\x1c\xe0" * 2000
        tools.wait_for(lambda: "baud" in desk.said())
        assert desk.poll() is None
    assert "\x1c" not in desk.said()


def test_fetch_brings_the_files_that_were_hit(phost, ends):
    program = ends.folder / "app"
    shutil.copy(steady_split("glibc"), program)
    (ends.folder / "empty").mkdir()
    symbols = ["--symfs", ends.folder / "empty", "--buildid-dir", ends.folder / "cache"]
    with SerialRelay(damage=20000) as relay:
        desk = ends.desk(relay.desk, "--fetch", *symbols)
        assert finish(ends.agent(relay.agent, "-g", "--", program, 0.5)) == finish(desk)
    assert f"fetched {program}" in desk.said() and re.search(r"fetched \S+/libc\.so", desk.said())
    program.unlink()
    report = phost("report", "--stdio", "-g", "none", "-i", ends.data, *symbols).stdout
    assert reports.shares(report)["__libc_start_main"] > 80 < reports.shares(report)["outer"]


def test_fetch_refuses_a_file_that_was_replaced(ends, split):
    shutil.copy(split, ends.folder / "app")
    port = free_port()
    desk = ends.desk(f"listen:{port}", "--fetch", "--buildid-dir", "cache")
    agent = ends.agent(f"tcp:127.0.0.1:{port}", "--", "sh", "-c", "./app 1; cp /bin/sh app")
    assert finish(agent) == finish(desk)
    assert "app was not fetched" in desk.said()
    assert not [each for each in (ends.folder / "cache").rglob("*") if each.is_file()]
