"""Off-CPU time and the regression gate, on recordings that the agent makes on the ARM board."""

import json
from collections import Counter

import pytest

from support import tools

RUNS = 7
USER_TIME = ("-e", "cpu-clock:u")


@pytest.fixture
def record(board, tmp_path):
    """record(program, *words): a capture on the desk. The board's root is record.root."""
    arm = board("armv7", icount=3)

    def run(program, *options, seconds):
        arm.run("ptarget", "record", *options, "-o", "run.cap", "--", arm.put(program), seconds)
        return arm.get("run.cap", tmp_path / f"{len(list(tmp_path.glob('*.cap')))}.cap")

    run.root = arm.root
    return run


def test_seventy_asleep_and_thirty_at_work(phost, record):
    capture = record(tools.compile_program("armv7", "sleeper.c"), "--off-cpu", seconds=4)
    shares = Counter()
    for line in phost("export", "-f", "folded", "-i", capture, "--symfs",
                      record.root).stdout.splitlines():
        stack, period = line.rsplit(" ", 1)
        shares.update(dict.fromkeys(stack.split(";"), int(period)))
    assert shares["wait_seventy"] / shares["sleeper"] == pytest.approx(0.7, abs=0.05)
    assert shares["work_thirty"] / shares["sleeper"] == pytest.approx(0.3, abs=0.05)


def test_the_gate_passes_unchanged_runs_and_catches_ten_points(phost, record, tmp_path):
    """With 25 turns in place of 10, leaf_ten's share goes from 10 to 21.7 per cent."""
    def gate(before, after):
        return phost("diff", before, after, "--symfs", record.root, "--fail-above", 5, "--json",
                     check=False)

    source = (tools.PROGRAMS / "split.c").read_text()
    (tmp_path / "slower.c").write_text(source.replace("i < 100000", "i < 250000"))
    usual = tools.compile_program("armv7", "split.c")
    runs = [record(usual, *USER_TIME, seconds=2) for _ in range(RUNS)]
    slower = record(tools.compile_program("armv7", tmp_path / "slower.c"), *USER_TIME, seconds=2)
    pairs = [(before, after) for i, before in enumerate(runs) for after in runs[i + 1:]]
    assert len(pairs) >= 20
    assert [result.stderr for result in (gate(*pair) for pair in pairs) if result.returncode] == []
    result = gate(runs[0], slower)
    assert result.returncode == 3
    assert [row["name"] for row in json.loads(result.stdout)["events"][0]["functions"]
            if row["regression"]] == ["leaf_ten"]
