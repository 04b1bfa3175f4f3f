"""From a real kernel to the desk, over the board's serial line and its network."""

import re
import shutil

import pytest

from support.links import assert_same_records, assert_stock_perf_agrees, finish, shares_in
from support.relay import BAUD_115200, SerialRelay, closing
from support.statistics import SPLIT, assert_true_shares


@pytest.mark.parametrize("arch", ["armv7", "mips"])
@pytest.mark.parametrize("link", ["serial", "tcp"])
def test_split_over_a_link(phost, ends, board, arch, link):
    guest = board(arch, icount=3)
    desk_link, board_link = {
        "serial": (f"serial:{guest.serial}", "serial:/dev/desk"),
        "tcp": (f"listen:{guest.desk_port}", f"tcp:10.0.2.100:{guest.desk_port}"),
    }[link]
    desk = ends.desk(desk_link)
    taken = closing(guest.run("ptarget", "record", "-F", 2000, "-o", board_link, "--",
                              "split", 4).stderr)
    assert finish(desk) == taken and taken.lost == 0
    assert_true_shares(phost, ends.data, SPLIT, "--symfs", guest.root)
    assert_stock_perf_agrees(phost, ends.data, taken.samples, "--symfs", guest.root)


def test_a_listener_beyond_loopback_makes_a_token_and_prints_the_command(ends, board):
    guest = board("armv7", icount=3)
    agent = guest.start("ptarget", "record", "-o", f"listen:0.0.0.0:{guest.board_port}", "--",
                        "split", 0.5)
    agent.wait_for("\n")
    token = re.search(rb"phost receive tcp:\S+ --token (\w{20,})", agent.output[b"2"])[1].decode()
    link = f"tcp:127.0.0.1:{guest.board_port}"
    stranger = ends.desk(link)
    assert stranger.wait(timeout=60) == 1 and "token" in stranger.said()
    assert finish(ends.desk(link, "--token", token)) == closing(agent.wait().stderr)


def test_sqlite_with_stacks_over_a_bad_115200_baud_line(phost, ends, board):
    guest = board("armv7", icount=3)
    with SerialRelay(guest.serial, rate=BAUD_115200, damage=2000) as relay:
        desk = ends.desk(relay.desk)
        taken = closing(guest.run("ptarget", "record", "-g", "-F", 400, "-o", relay.agent, "--",
                                  "sqlite3", ":memory:", ".read job.sql").stderr)
        assert finish(desk) == taken and "on the link" not in desk.said()
    assert_same_records(phost, ends.data, relay.up.sent)
    assert ends.data.stat().st_size < 60000 + 200 * taken.samples


def test_a_board_reset_leaves_a_recording(phost, ends, board):
    guest = board("mips", fresh=True)
    root = shutil.copytree(guest.root, ends.folder / "root")
    desk = ends.desk(f"serial:{guest.serial}", "--link-timeout", 8)
    guest.start("ptarget", "record", "-F", 1000, "-o", "serial:/dev/desk", "--", "split", 600)
    ends.wait_for_data()
    guest.runner.terminate()
    assert_stock_perf_agrees(phost, ends.data, finish(desk, status=1).samples, "--symfs", root)
    assert shares_in(phost, ends.data, "--symfs", root).most_common(1)[0][0] == "leaf_sixty"
