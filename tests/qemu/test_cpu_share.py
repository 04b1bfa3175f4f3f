"""On a slow core the agent lowers a rate that nobody asked for, and the weights stay true."""

import re

import pytest

from support.relay import closing
from support.statistics import SPLIT, assert_true_shares

SECONDS = 8


def record(guest, *options):
    ran = guest.run("ptarget", "record", "-e", "cpu-clock", "-g", *options, "--", "split", SECONDS)
    return ran.stderr, closing(ran.stderr)


@pytest.mark.parametrize("target", [[], ["-a"]], ids=["command", "system"])
def test_the_default_rate_gives_way(phost, board, tmp_path, target):
    guest = board("armv7", icount=4)
    said, counts = record(guest, *target)
    capture = guest.get("ptarget.cap", tmp_path / "cap")
    assert "lowers the rate" in said and not counts.lost
    assert 100 * SECONDS < counts.samples < 600 * SECONDS
    assert_true_shares(phost, capture, SPLIT, "--symfs", guest.root)
    report = phost("report", "--stdio", "--header", "-i", capture, "--symfs", guest.root)
    assert "lowers the rate" in report.stdout
    weight = int(re.search(r"Event count \(approx.\): (\d+)", report.stdout)[1])
    assert weight == pytest.approx(SECONDS * 1e9, rel=0.1)


def test_a_rate_that_was_given_stays(phost, board, tmp_path):
    """The agent takes a fifth of split's seconds here, so only the periods tell the rate."""
    guest = board("armv7", icount=4)
    said, _ = record(guest, "-F", 1000)
    printed = phost("script", "-G", "-F", "period,ip,sym", "--symfs", guest.root, "-i",
                    guest.get("ptarget.cap", tmp_path / "cap")).stdout
    periods = [int(line.split()[0]) for line in printed.splitlines() if "leaf_" in line]
    assert "lowers the rate" not in said and len(periods) > 1000
    assert periods.count(10 ** 6) > 0.95 * len(periods)


def test_the_agents_own_samples_do_not_keep_it_busy(phost, board, tmp_path):
    """With its own deep stack, each would take longer to code than the period, and it would
    have nine samples in ten. Without, it has about two."""
    guest = board("mips", icount=3)
    guest.run("ptarget", "record", "-a", "-e", "cpu-clock", "-F", 1000, "-g", "--", "split", 2)
    commands = phost("script", "-G", "-F", "comm", "-i",
                     guest.get("ptarget.cap", tmp_path / "cap")).stdout.split()
    assert 0 < commands.count("ptarget") < commands.count("split")
