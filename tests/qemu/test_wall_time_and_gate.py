"""Off-CPU time and the regression gates, on recordings that the agent makes on the ARM board. It
runs on the instruction clock, so the desk's load changes none of its times."""

import itertools
import json
from collections import Counter

import pytest

from support import exports, tools


@pytest.fixture
def arm(board):
    return board("armv7", icount=3)


@pytest.fixture
def record(arm, tmp_path):
    """record(source, *words, options=()): a capture on the desk."""
    numbers = itertools.count()

    def run(source, *words, options=()):
        program = arm.put(tools.compile_program("armv7", source))
        arm.run("ptarget", "record", *options, "-o", "run.cap", "--", program, *words)
        return arm.get("run.cap", tmp_path / f"{next(numbers)}.cap")

    return run


def test_seventy_asleep_and_thirty_at_work(phost, arm, record, tmp_path):
    capture = record("sleeper.c", 1, options=["--off-cpu"])
    for name in ("stacks.folded", "exported.data"):
        phost("export", "-o", tmp_path / name, "-i", capture, "--symfs", arm.root)
    in_perf = exports.perf_periods(tmp_path / "exported.data", "--symfs", arm.root)["wall-time"]
    for stacks in exports.folded(tmp_path / "stacks.folded"), in_perf:
        shares = Counter()
        for stack, period in stacks.items():
            shares.update(dict.fromkeys(stack.split(";"), period / sum(stacks.values())))
        assert shares["wait_seventy"] == pytest.approx(0.7, abs=0.02)
        assert shares["work_thirty"] == pytest.approx(0.3, abs=0.02)


def test_the_gates_fail_only_what_got_slower(phost, arm, record):
    def failures(before, after):
        result = phost("diff", before, after, "--symfs", arm.root, "--json", "--fail-above", 5,
                       "--fail-slower", 10, check=False)
        [event] = json.loads(result.stdout)["events"]
        found = {row["name"] for row in [event, *event["functions"]] if row["regression"]}
        assert result.returncode == (3 if found else 0), result.stderr
        return found

    runs = [record("stages.c", 6, 12, 3) for _ in range(7)]
    assert not any(failures(*pair) for pair in itertools.combinations(runs, 2))
    assert failures(runs[0], record("stages.c", 6, 1, 3)) == set()
    assert failures(runs[0], record("stages.c", 6, 6, 9)) == {"save"}
    doubled = record("stages.c", 12, 24, 6)
    assert failures(runs[0], doubled) == {"cpu-clock", "parse", "draw", "save"}
