"""phost diff: matching across rebuilds, and a gate that tells a slowdown from noise."""

import json
import random
import shlex
import subprocess

import pytest

from support import perfdata, reports, tools
from support.named import MILLISECOND, PID, TEXT, TEXT_OFFSET, Named, assemble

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
def runs(pair):
    """The same, as recordings of whole commands."""
    return lambda before, after: [app.finish() for app in pair(before, after)]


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


def scaled(factor):
    return {stack: round(factor * count) for stack, count in USUAL.items()}


def verdicts(result):
    return {name: "regression" if row["regression"] else row["verdict"]
            for name, row in functions(result).items()}


def test_it_says_when_only_shares_can_be_compared(pair, diff):
    apps = pair(USUAL, scaled(2))
    result = diff(*apps, "--fail-above", "5")
    assert result.returncode == 0 and "(+100.0%)" in result.stdout
    assert "Only shares can be compared" in result.stdout and "by shares alone" in result.stdout
    result = diff(*apps, "--fail-slower", "10", "--json")
    assert result.returncode == 1 and "--fail-slower needs times" in result.stderr
    assert json.loads(result.stdout)["outcome"] == "undecided"
    assert diff(*apps, "--fail-slower", "10", "--by", "time").returncode == 3


def test_a_faster_program_passes(runs, diff):
    apps = runs({"steady": 300, "tuned": 600, "other": 150},
                {"steady": 303, "tuned": 60, "other": 150})
    result = diff(*apps, "--fail-above", "5", "--fail-slower", "5", "--json")
    assert result.returncode == 0 and not json.loads(result.stdout)["findings"]
    assert list(verdicts(result).items()) == [
        ("tuned", "shrank"), ("steady", "within noise"), ("other", "within noise")]
    assert diff(*apps, "--fail-above", "5", "--by", "share").returncode == 3


def test_verdicts_and_order_go_by_time(runs, diff):
    apps = runs({"a": 1790, "b": 200, "c": 10}, {"a": 2220, "b": 2200, "c": 580})
    result = diff(*apps, "--json")
    assert list(verdicts(result).items()) == [("b", "grew"), ("c", "grew"), ("a", "grew")]
    row = functions(result)["a"]
    assert row["change"] < -40 and row["period_noise"] < row["period_change"] == 430 * MILLISECOND
    [line] = [line.split() for line in diff(*apps).stdout.splitlines() if line.endswith("] a")]
    assert line[:8] == ["1.790", "s", "2.220", "s", "+430.0", "ms", "+24.0%", "*"]


def test_an_even_slowdown_fails_by_time_and_never_reads_as_passed(runs, diff):
    apps = runs(USUAL, scaled(2))
    result = diff(*apps, "--fail-above", "5")
    assert result.returncode == 0 and "Passed" not in result.stdout
    assert "Slower. The total of cpu-clock grew by 100.0%" in result.stdout
    result = diff(*apps, "--fail-slower", "50", "--json")
    assert result.returncode == 3 and json.loads(result.stdout)["regressions"] == 4
    assert "regression: the total grew from 1.000 s to 2.000 s" in result.stderr
    assert diff(*apps, "--fail-slower", "101").returncode == 0


def test_the_total_fails_where_no_function_does(runs, diff):
    apps = runs(*[{f"f{i}": count for i in range(100)} for count in (10, 13)])
    result = diff(*apps, "--fail-slower", "10", "--json")
    assert result.returncode == 3 and json.loads(result.stdout)["events"][0]["regression"]
    assert set(verdicts(result).values()) == {"within noise"}


def test_a_function_fails_where_the_total_does_not(runs, diff):
    apps = runs({"slowed": 1000, "tuned": 9000, "trifle": 5},
                {"slowed": 1500, "tuned": 8000, "trifle": 80, "new": 300})
    result = diff(*apps, "--fail-slower", "10", "--json")
    assert result.returncode == 3 and verdicts(result) == {
        "slowed": "regression", "new": "regression", "tuned": "shrank", "trifle": "grew"}


def test_a_slowdown_within_the_noise_passes_with_a_notice(runs, diff):
    result = diff(*runs({"a": 20}, {"a": 30}), "--fail-slower", "10")
    assert result.returncode == 0 and "too few samples to tell: the total grew" in result.stderr


@pytest.mark.parametrize("lost, status", [(0, 3), (200, 0), (500, 1)])
def test_lost_samples_are_no_speed(runs, diff, lost, status):
    before, after = runs(USUAL, scaled(1.2))
    before.data.lost(lost)
    assert diff(before, after, "--fail-slower", "10").returncode == status


def test_unknown_time_counts_in_the_total_and_blames_no_function(runs, diff):
    before, after = runs(USUAL, USUAL)
    for _ in range(500):
        after.unknown(MILLISECOND)
    result = diff(before, after, "--fail-above", "5", "--fail-slower", "10", "--json")
    assert result.returncode == 3 and json.loads(result.stdout)["regressions"] == 1
    assert verdicts(result)["[unknown time]"] == "grew"


def test_only_events_that_measure_time_can_be_slower(runs, diff):
    apps = runs(USUAL, USUAL)
    for app, count in zip(apps, (100, 900)):
        app.add("main;parse", count, event=app.data.event("page-faults", chains=True), period=1)
    assert diff(*apps, "--fail-slower", "10").returncode == 0
    assert diff(*apps, "--fail-slower", "10", "--event", "page-faults").returncode == 3


def test_one_longer_wait_is_slower(pair, diff):
    apps = pair(*[{"main;work": 500, "main;save": 0}] * 2)
    for app, length in zip(apps, (300, 900)):
        app.wait(app.data.event("off-cpu", chains=True, config=3), "main;save",
                 length * MILLISECOND)
    result = diff(*(app.finish() for app in apps), "--fail-slower", "10", "--json")
    assert verdicts(result) == {"main": "regression", "save": "regression", "work": "within noise"}


def test_a_part_of_a_run_has_only_shares(runs, diff, phost, tmp_path):
    before, after = runs(USUAL, USUAL)
    assert "since both sides ran a whole command" in diff(before, after, "-S", "parse").stdout
    assert "cut down by --time" in diff(before, after, "--time", "1.1,1.5").stdout
    phost("export", "-o", tmp_path / "part.data", "-S", "parse", *after.arguments())
    (tmp_path / "cut.data").write_bytes(after.path.read_bytes()[:-300])
    for name, reason in (("part.data", "was exported with filters"), ("cut.data", "is cut short")):
        assert f"{name} {reason}" in phost("diff", before.path, tmp_path / name).stdout


@pytest.mark.parametrize("recorder, words, reason", [
    ("ptarget", "-- ./split 0.05", None),
    ("ptarget", "--duration 600 sh -c ./split\\ 0.05 --overwrite", None),
    ("ptarget", "-a ./split 0.05", None),
    ("ptarget", "--duration 0.1 -- ./split 600", "was stopped by --duration"),
    ("ptarget", "--overwrite -- ./split 0.05", "last moments"),
    ("ptarget", "-a -- sleep 0.05", "as long as a sleep"),
    ("ptarget", "-p {idle} -- ./split 0.05", "the start of a command"),
    ("perf", "./split 0.05", None),
    ("perf", "-a -- ./split 0.05", None),
    ("perf", "-D 10 -- ./split 0.05", "(-D)")])
def test_it_knows_a_whole_command(phost, ptarget, tmp_path, recorder, words, reason):
    (tmp_path / "split").symlink_to(tools.compile_program(tools.native_arch(), "split.c"))
    record = ptarget if recorder == "ptarget" else reports.perf
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
        record("record", "-e", "cpu-clock", "-o", "run", *([] if record is ptarget else ["-B"]),
               *shlex.split(words.format(idle=idle.pid)), cwd=tmp_path)
    document = json.loads(phost("diff", "run", "run", "--json", cwd=tmp_path).stdout)
    assert document["compared_by"] == ("share" if reason else "time"), document["basis"]
    assert (reason or "whole command") in document["basis"]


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


def compiled(folder, sources, counts, flags="-O2"):
    """A whole run of a real program. Each function of `sources` holds a label `at_NAME`, and
    `counts` has the samples of each NAME."""
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(
            '#define KEEP __attribute__((noipa, used))\n'
            '#define AT(name) { __asm__("nop\\n.globl at_" #name "\\nat_" #name ": nop"); }\n'
            + text)
    app = Named(folder, ["main"])
    program = app.root / "bin/app"
    tools.run(tools.describe("x86_64", "CROSS") + "gcc", *flags.split(), "-nostdlib", "-static",
              f"-Wl,-Ttext={TEXT:#x},-e,{TEXT:#x}", *sources, "-o", program, cwd=folder)
    app.addresses = {name.removeprefix("at_"): int(address, 16) for address, _, name in
                     map(str.split, tools.run("nm", program).stdout.splitlines())}
    tools.run("objcopy", "--wildcard", "--strip-symbol=at_*", program)
    for name, count in counts.items():
        app.add(name, count, offset=0)
    return app.finish()


def samples_by_name(result):
    return {name: (row["before"]["samples"], row["after"]["samples"])
            for name, row in functions(result).items()}


def test_overloads_are_told_apart(tmp_path, diff):
    source = """KEEP void work(int) AT(int) KEEP void work(double) AT(double)
                struct S { void get(); void get() const; };
                KEEP void S::get() AT(get) KEEP void S::get() const AT(const)
                template <class T> KEEP T twice(T) { AT(one) return 0; }
                template <class T> KEEP T twice(T, T) { AT(two) return 0; }
                template int twice(int); template int twice(int, int);"""
    same = {"one": 1, "two": 2, "alone": 9}
    before = compiled(tmp_path / "before", {"a.cc": source + "KEEP void alone(int) AT(alone)"},
                      {"int": 600, "double": 200, "get": 5, **same})
    after = compiled(tmp_path / "after", {"a.cc": "KEEP void alone(long) AT(alone)" + source},
                     {"int": 200, "double": 600, "const": 5, **same})
    result = diff(before, after, "--fail-above", "5", "--json")
    assert result.returncode == 3 and samples_by_name(result) == {
        "work(int)": (600, 200), "work(double)": (200, 600), "S::get()": (5, 0),
        "S::get() const": (0, 5), "twice<int>(int)": (1, 1), "twice<int>(int, int)": (2, 2),
        "alone": (9, 9)}
    assert "_Z4workd" in functions(diff(before, after, "--json", "--no-demangle"))


def test_static_functions_of_one_name_are_told_apart(tmp_path, diff):
    sources = {name: f"KEEP static void step(void) AT({label})" for name, label in
               (("read.c", "read"), ("net/util.c", "net"), ("disk/util.c", "disk"))}
    sources["main.c"] = """KEEP void step(void) AT(step)
                           KEEP static void piece(void) __asm__("step.cold");
                           static void piece(void) AT(cold)"""
    before = compiled(tmp_path / "before", sources, {"read": 600, "net": 200, "disk": 7, "step": 3})
    sources = {"new.c": "KEEP static void step(void) AT(new)", **sources}
    after = compiled(tmp_path / "after", sources,
                     {"read": 200, "net": 600, "disk": 7, "step": 1, "cold": 2, "new": 4})
    result = diff(before, after, "--fail-above", "5", "--json")
    assert result.returncode == 3 and samples_by_name(result) == {
        "step (read.c)": (600, 200), "step (util.c) [all of that name]": (207, 607),
        "step": (3, 3), "step (new.c)": (0, 4)}


@pytest.mark.parametrize("flags, expected", [
    ("-O2 -g", {"step (net/util.c)": (600, 600), "step (disk/util.c)": (200, 200)}),
    ("-O2", {"step (util.c) [all of that name]": (800, 800)})])
def test_a_relink_does_not_swap_static_functions(tmp_path, diff, flags, expected):
    sources = [("net/util.c", "KEEP static void step(void) AT(net)"),
               ("disk/util.c", 'KEEP static void step(void) { AT(disk) __asm__("pause"); }')]
    apps = [compiled(tmp_path / side, dict(order), {"net": 600, "disk": 200}, flags)
            for side, order in (("before", sources), ("after", sources[::-1]))]
    assert samples_by_name(diff(*apps, "--fail-above", "5", "--json")) == expected


def test_static_functions_are_told_apart_after_link_time_optimization(tmp_path, diff):
    sources = {f"{name}.c": f"KEEP static void step(void) AT({name})" for name in "ab"}
    apps = [compiled(tmp_path / side, sources, counts, "-O2 -flto") for side, counts in
            (("before", {"a": 600, "b": 200}), ("after", {"a": 200, "b": 600}))]
    assert sorted(samples_by_name(diff(*apps, "--json")).values()) == [(200, 600), (600, 200)]


def test_the_kernels_static_functions_are_told_apart_by_size(tmp_path, phost):
    start = perfdata.KERNEL_START + 0x1000
    (tmp_path / "kallsyms").write_text("".join(
        f"{start + offset:x} t {name}\n" for offset, name in
        ((0, "_text"), (16, "show"), (48, "show"), (112, "_etext"))))
    for side, counts in (("before", (6, 2)), ("after", (2, 6))):
        data = perfdata.PerfData()
        event = data.event("cpu-clock")
        data.mmap(-1, start, 0x1000, "[kernel.kallsyms]_text", start)
        for offset in [20] * counts[0] + [60] * counts[1]:
            data.sample(event, PID, start + offset)
        data.write(tmp_path / side)
    result = phost("diff", "before", "after", "--kallsyms", "kallsyms", "--json", cwd=tmp_path)
    assert samples_by_name(result) == {"show (32 bytes)": (6, 2), "show (64 bytes)": (2, 6)}


def test_functions_of_one_name_in_two_objects_are_told_apart(pair, diff):
    apps = pair({"step": 600}, {"step": 200})
    for app, version, count in zip(apps, ("1.2", "1.3"), (200, 600)):
        assemble(["step"], app.root / f"lib/libz.so.{version}")
        app.data.mmap(PID, 0x7000000, 0x1000, f"/lib/libz.so.{version}", TEXT_OFFSET)
        for _ in range(count):
            app.data.sample(app.event, PID, 0x7000004, MILLISECOND)
    rows = json.loads(diff(*apps, "--json").stdout)["events"][0]["functions"]
    assert [(row["name"], row["object"][:4], row["change"]) for row in rows] == [
        ("step", "libz", 50), ("step", "app", -50)]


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
                                     ["--fail-above", "nan"], ["--json", "--html", "-"],
                                     ["--fail-slower=-1"], ["--fail-slower", "inf"],
                                     ["--by", "luck"], ["--by", "share", "--fail-slower", "5"]])
def test_misuse_is_refused(pair, diff, options):
    assert diff(*pair({"a": 1}, {"a": 1}), *options).returncode == 2


def test_a_missing_recording_is_named(phost, tmp_path):
    app = build(tmp_path, USUAL)
    result = phost("diff", app.write(), tmp_path / "gone.data", "--symfs", app.root, check=False)
    assert result.returncode == 1 and "gone.data" in result.stderr


def test_fields_for_a_program_are_in_perfs_order(diff, pair):
    both = pair({"main;parse": 750, "main;gone": 250}, {"main;parse": 400, "main;new": 600})
    printed = diff(*both, "-t|").stdout
    assert [line.split("|") for line in reports.body(printed)] == [
        ["", "+60.00%", "app", "[.] new"], ["75.00", "-35.00%", "app", "[.] parse"],
        ["25.00", "", "app", "[.] gone"]]
