"""phost diff: matching across rebuilds, and a gate that tells a slowdown from noise."""

import json
import random

import pytest

from support.named import MILLISECOND, PID, Named

USUAL = {"main;parse": 400, "main;draw": 350, "main;draw;blit": 250}
SLOWER = {"main;parse": 600, "main;draw": 350, "main;draw;blit": 250}


def build(folder, stacks, reverse=False, **options):
    names = sorted({name for stack in stacks for name in stack.split(";")}, reverse=reverse)
    app = Named(folder, names, **options)
    for stack, count in stacks.items():
        app.add(stack, count)
    return app


@pytest.fixture
def pair(tmp_path):
    """Two builds, whose functions lie at different addresses."""
    return lambda before, after, **options: (
        build(tmp_path / "before", before), build(tmp_path / "after", after, True, **options))


@pytest.fixture
def diff(phost):
    def run(before, after, *options):
        return phost("diff", before.write(), after.write(), "--symfs-before", before.root,
                     "--symfs-after", after.root, *options, check=False)

    return run


def functions(result, event=0):
    return {row["name"]: row for row in json.loads(result.stdout)["events"][event]["functions"]}


def test_a_planted_slowdown_fails_the_gate(pair, diff):
    apps = pair(USUAL, SLOWER)
    result = diff(*apps, "--fail-above", "5")
    assert result.returncode == 3
    assert "regression: parse grew from 40.00% to 50.00%" in result.stderr
    assert "Total time: 1.000 s -> 1.200 s (+20.0%)" in result.stdout
    [row] = [line.split() for line in result.stdout.splitlines() if line.endswith("parse")]
    assert row[:4] == ["40.00%", "50.00%", "+10.00", "!"]
    assert diff(*apps, "--fail-above", "10.5").returncode == 0
    assert diff(*apps).returncode == 0


def test_json_has_every_function(pair, diff):
    result = diff(*pair({**USUAL, "main;old": 1}, {**SLOWER, "main;new": 1}), "--json",
                  "--fail-above=5")
    document, rows = json.loads(result.stdout), functions(result)
    assert (result.returncode, document["regressions"], document["fail_above"]) == (3, 1, 5)
    assert list(rows)[0] == "parse" and rows["parse"]["regression"]
    assert rows["parse"]["after"] == {"samples": 600, "period": 600 * MILLISECOND,
                                      "share": pytest.approx(100 * 600 / 1201, abs=1e-3)}
    assert rows["old"]["after"]["samples"] == rows["new"]["before"]["samples"] == 0
    assert document["events"][0]["total_change_percent"] == pytest.approx(20, abs=0.1)


def test_an_even_slowdown_shows_in_the_total(pair, diff):
    result = diff(*pair(USUAL, {stack: 2 * n for stack, n in USUAL.items()}), "--fail-above", "5")
    assert result.returncode == 0 and "(+100.0%)" in result.stdout


def test_few_samples_prove_nothing(pair, diff):
    result = diff(*pair({"a": 8, "b": 12}, {"a": 12, "b": 8}), "--fail-above", "5", "--json")
    assert result.returncode == 0 and "too few samples to tell: a grew" in result.stderr
    assert functions(result)["a"]["noise"] > functions(result)["a"]["change"] == 20


def test_a_few_heavy_samples_prove_nothing(pair, diff):
    before, after = pair(USUAL, USUAL)
    after.add("main;parse", 2, period=150 * MILLISECOND)
    result = diff(before, after, "--fail-above", "5", "--json")
    assert result.returncode == 0 and functions(result)["parse"]["change"] > 10


def test_unchanged_pairs_pass_and_slowed_ones_fail(tmp_path, diff):
    """At 300 samples, chance alone often moves a share by more than the limit."""
    generator = random.Random(8)
    apps = [build(tmp_path / side, dict.fromkeys(USUAL, 0)) for side in ("before", "after")]
    opening = list(apps[0].data.records)

    def trial(count, *truths):
        for app, truth in zip(apps, truths):
            app.data.records = list(opening)
            for stack in generator.choices(list(truth), list(truth.values()), k=count):
                app.add(stack)
        return diff(*apps, "--fail-above", "5", "--json")

    unchanged = [trial(300, USUAL, USUAL) for _ in range(20)]
    assert [result.returncode for result in unchanged] == [0] * 20
    assert any(row["change"] > 5 for result in unchanged for row in functions(result).values())
    assert [trial(2000, USUAL, SLOWER).returncode for _ in range(20)] == [3] * 20


def test_names_outlast_what_a_rebuild_changes(pair, diff):
    before = {"fill.constprop.0": 300, "scan": 200, "scan.cold": 100,
              "app::run::h0123456789abcdef": 50}
    after = {"fill.isra.0": 300, "scan.part.0": 300, "app::run::hfedcba9876543210": 50}
    rows = functions(diff(*pair(before, after, program="app-2.0"), "--json"))
    assert {name: row["change"] for name, row in rows.items()} == {"fill": 0, "scan": 0,
                                                                   "app::run": 0}


def test_unnamed_code_is_compared_by_object(pair, diff):
    apps = pair(USUAL, USUAL)
    for app, version, address in zip(apps, ("1.2", "1.3"), (0x7000010, 0x7000800)):
        app.data.mmap(PID, 0x7000000, 0x1000, f"/lib/libz.so.{version}")
        for step in range(500):
            app.data.sample(app.event, PID, address + step, MILLISECOND)
    result = diff(*apps, "--json", "--fail-above", "1")
    assert result.returncode == 0 and functions(result)["[libz.so]"]["after"]["samples"] == 500
    assert "after: Unresolved" in result.stderr


def test_children_catch_a_slowdown_spread_over_callees(pair, diff):
    def stacks(count):
        return {"main;idle": 1000, **{f"main;draw;draw;part{i}": count for i in range(10)}}

    apps = pair(stacks(100), stacks(160))
    assert diff(*apps, "--fail-above", "5").returncode == 0
    result = diff(*apps, "--fail-above", "5", "--children", "--json")
    assert result.returncode == 3 and functions(result)["draw"]["before"]["share"] == 50


def test_events_are_compared_one_by_one(pair, diff):
    before, after = pair(USUAL, USUAL, event="cpu-clock:pppH")
    before.add("main", 5, event=before.data.event("cs", chains=True))
    for app, count in ((before, 100), (after, 900)):
        faults = app.data.event("page-faults", chains=True)
        app.add("main;parse", count, event=faults, period=1)
        app.add("main;draw", 500, event=faults, period=1)
    result = diff(before, after, "--json", "--fail-above", "5")
    assert result.returncode == 3 and "skipped the event 'cs'" in result.stderr
    assert json.loads(result.stdout)["skipped_events"] == [{"name": "cs", "only_in": "before"}]
    assert functions(result, 0)["parse"]["change"] == 0 < functions(result, 1)["parse"]["change"]
    assert diff(before, after, "--fail-above", "5", "--event", "cpu-clock").returncode == 0


def test_a_longer_wait_is_a_regression_of_its_caller(pair, diff):
    apps = pair(*[{"main;work": 500, "main;save;schedule": 0, "main;poll;schedule": 0}] * 2)
    for app, length in zip(apps, (1, 3)):
        switches = app.data.event("off-cpu", chains=True, config=3)
        for _ in range(300):
            app.wait(switches, "main;save;schedule", length * MILLISECOND)
            app.wait(switches, "main;poll;schedule", MILLISECOND)
    result = diff(*apps, "--json", "--fail-above", "5")
    assert json.loads(result.stdout)["events"][0]["name"] == "wall-time"
    assert functions(result)["save"]["regression"] and not functions(result)["poll"]["regression"]


def test_a_gate_that_compared_nothing_does_not_pass(pair, diff):
    apps = pair(USUAL, {"main": 0})
    assert diff(*apps).returncode == 0
    result = diff(*apps, "--fail-above", "5")
    assert result.returncode == 1 and "nothing was compared" in result.stderr


@pytest.mark.parametrize("options", [["--fail-above", "five"], ["--fail-above=-1"], ["third.data"],
                                     ["--fail-above", "nan"], ["--json", "--html", "-"]])
def test_misuse_is_refused(pair, diff, options):
    assert diff(*pair({"a": 1}, {"a": 1}), *options).returncode == 2


def test_a_missing_recording_is_named(phost, tmp_path):
    app = build(tmp_path, USUAL)
    result = phost("diff", app.write(), tmp_path / "gone.data", "--symfs", app.root, check=False)
    assert result.returncode == 1 and "gone.data" in result.stderr
