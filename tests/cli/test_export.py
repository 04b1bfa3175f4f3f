"""Each export keeps the samples, and the tool that it is for accepts it."""

import json
import os
import pty
import re
import select
import socket
import struct
import tempfile
from contextlib import contextmanager

import jsonschema
import pytest

from support import perfdata, reports, tools
from support.exports import (FORMATS, firefox_stacks, folded, notes, perf_periods, perf_stacks,
                             pprof, pprof_stacks, speedscope_stacks, svg_boxes)
from support.named import MILLISECOND, PID, Named

NODE_MODULES = tools.ROOT / "tests/node/node_modules"
HOSTILE = "</script><img onerror=alert(1) src=x>\"&'{{data}}; é"
STACKS = {"main;parse;read": 50, "main;parse": 20, "main;draw": 25, "serve;read": 5}


@pytest.fixture
def app(tmp_path):
    app = Named(tmp_path, ["main", "parse", "read", "draw", "serve", HOSTILE])
    app.thread(PID + 1, "server")
    for stack, count in STACKS.items():
        app.add(stack, count, tid=PID + stack.startswith("serve"))
    return app


@pytest.fixture
def export(phost, tmp_path):
    def write(format, *arguments):
        path = tmp_path / f"exported.{format}"
        phost("export", "--format", format, "-o", path, *arguments)
        return path

    return write


@pytest.fixture(scope="module")
def node_modules():
    tools.run(tools.ROOT / "tests/node/install", timeout=900)
    return NODE_MODULES


@pytest.mark.parametrize("options, unit", [([], MILLISECOND), (["--period"], MILLISECOND),
                                           (["--samples"], 1)])
def test_folded_has_the_command_the_stack_and_the_weight(app, export, options, unit):
    assert folded(export("folded", *options, *app.arguments())) == {
        "app;main;parse;read": 50 * unit, "app;main;parse": 20 * unit, "app;main;draw": 25 * unit,
        "server;serve;read": 5 * unit}


def test_samples_are_counted_on_request(app, export):
    app.add("main", period=900 * MILLISECOND)
    assert "main (96 samples, 99.50%)" in [box[0]
                                           for box in svg_boxes(export("svg", *app.arguments()))]
    counting = ["--samples", *app.arguments()]
    assert "main (96 samples, 95.05%)" in [box[0] for box in svg_boxes(export("svg", *counting))]
    assert "of 101 total" in pprof("-top", export("pprof", *counting))


def test_unknown_time_keeps_its_share_and_has_no_listing(app, phost, export):
    app.unknown(25 * MILLISECOND)
    for arguments in app.arguments(), ["-i", export("perf", *app.arguments())]:
        stacks = folded(export("folded", *arguments))
        assert [weight for stack, weight in stacks.items()
                if stack.endswith(";[unknown time]")] == [25 * MILLISECOND]
    top = pprof("-top", export("pprof", *app.arguments()))
    assert re.search(r"20(.00)?% .*\[unknown time\]", top)
    assert "unknown time" not in phost("annotate", *app.arguments()).stdout


def test_samples_without_a_period_are_counted(tmp_path, export):
    app = Named(tmp_path, ["main"])
    app.add("main", 3, period=0)
    assert folded(export("folded", *app.arguments())) == {"app;main": 3}
    for format, stacks in (("speedscope", speedscope_stacks), ("firefox", firefox_stacks)):
        assert stacks(json.loads(export(format, *app.arguments()).read_text())) == {"main": 3}


def test_folded_keeps_events_apart(app, export):
    app.add("main;draw", 3, event=app.data.event("page-faults", chains=True), period=4)
    stacks = folded(export("folded", *app.arguments()))
    assert stacks["app;[cpu-clock];main;draw"] == 25 * MILLISECOND
    assert stacks["app;[page-faults];main;draw"] == 12
    assert folded(export("folded", "--event", "page-faults",
                         *app.arguments())) == {"app;main;draw": 12}


def test_code_without_symbols_is_named_after_its_object(app, export):
    app.data.mmap(PID, 0x7000000, 0x1000, "/lib/libgone.so")
    for address in (0x7000010, 0x7000020, 0x9000000):
        app.data.sample(app.event, PID, address)
    stacks = folded(export("folded", *app.arguments()))
    assert (stacks["app;[libgone.so]"], stacks["app;[unknown]"]) == (2, 1)


def test_pprof_reads_stacks_labels_and_mappings(app, export):
    app.data.build_id("/lib/libgone.so", "ab" * 20)
    app.data.mmap(PID, 0x7000000, 0x1000, "/lib/libgone.so")
    app.data.sample(app.event, PID, 0x7000010, period=MILLISECOND)
    path = export("pprof", "--label", "site=lab 2", *app.arguments())
    assert pprof_stacks(path) == {**STACKS, "[libgone.so]": 1}
    assert pprof_stacks(path, "-tagfocus=thread=server") == {"serve;read": 5}
    raw = pprof("-raw", path)
    assert "samples/count cpu/nanoseconds[dflt]" in raw
    assert "board:[board]" in raw and "site:[lab 2]" in raw
    assert re.search(r"Mappings\n1: 0x401000/0x\w+/0x1000 /bin/app", raw)
    assert f"/lib/libgone.so {'ab' * 20}" in raw
    assert "of 101ms total" in pprof("-top", path)


def test_speedscope_fits_its_own_schema(app, export, node_modules):
    schema = json.loads(
        (node_modules / "speedscope/dist/release/file-format-schema.json").read_text())
    for options, unit in ((["--samples"], 1), ([], MILLISECOND)):
        document = json.loads(export("speedscope", *options, *app.arguments()).read_text())
        jsonschema.validate(document, schema)
        assert speedscope_stacks(document) == {stack: n * unit for stack, n in STACKS.items()}
    del document["profiles"][0]["weights"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema)


def test_firefox_tables_agree(app, export):
    document = json.loads(export("firefox", *app.arguments()).read_text())
    assert firefox_stacks(document) == STACKS
    assert [thread["name"] for thread in document["threads"]] == ["app", "server"]


@contextmanager
def firefox_profiler(node_modules, path):
    """Mozilla's command-line client, which has the web page's loader and upgraders.

    `load` gives its daemon half a second to start, so the daemon is started here. Its symbol server
    is a socket of ours, to which nothing may come.
    """
    program = tools.Program(node_modules / ".bin/profiler-cli")
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        env = {**os.environ, "PROFILER_CLI_SESSION_DIR": folder}

        def ask(*words, check=True):
            result = program(*words, "--session", "test", "--json", env=env, check=check)
            return result.returncode == 0 and json.loads(result.stdout)

        with program.start("--daemon", path, "--session", "test", "--symbol-server",
                           f"http://127.0.0.1:{server.getsockname()[1]}", env=env) as daemon:
            try:
                # A client that finds no session yet deletes the daemon's socket as a stale one.
                tools.wait_for(lambda: os.path.exists(f"{folder}/current.txt"), "the daemon")
                tools.wait_for(lambda: ask("profile", "info", check=False), "the profile to load")
                yield ask
            finally:
                daemon.kill()
        assert not select.select([server], [], [], 0)[0]


def test_the_firefox_profiler_loads_it(app, export, node_modules):
    app.add("main;draw", 3, event=app.data.event("page-faults", chains=True), period=2)
    path = export("firefox", "--comms", "app,server", *app.arguments())
    with firefox_profiler(node_modules, path) as ask:
        threads = [ask("thread", "functions", "--thread", f"t-{i}") for i in range(3)]
    assert {thread["friendlyThreadName"]: {
        row["nameWithLibrary"]: (row["selfSamples"], row["totalSamples"])
        for row in thread["functions"]} for thread in threads} == {
        "app": {"app!read": (50, 50), "app!draw": (25, 25), "app!parse": (20, 70),
                "app!main": (0, 95)},
        "server": {"app!read": (5, 5), "app!serve": (0, 5)},
        "app (page-faults)": {"app!draw": (6, 6), "app!main": (0, 6)}}


def test_svg_boxes_stand_on_their_callers(app, export):
    boxes = {title: box for title, *box in svg_boxes(export("svg", *app.arguments()))}
    whole = boxes["all (100 samples, 100.00%)"]
    parse, read = boxes["parse (70 samples, 70.00%)"], boxes["read (50 samples, 50.00%)"]
    assert read[2] == pytest.approx(whole[2] / 2, abs=1)
    assert read[0] == parse[0] > boxes["draw (25 samples, 25.00%)"][0]
    assert read[1] < parse[1] < whole[1]


@pytest.mark.parametrize("big_endian", [False, True])
def test_perf_reads_what_the_filters_left(tmp_path, export, big_endian):
    app = Named(tmp_path, ["main", "work"], big_endian=big_endian)
    app.thread(PID + 1, "other")
    app.add("main;work", 7)
    app.add("main", 2, tid=PID + 1)
    path = export("perf", "--comms", "app", *app.arguments())
    assert perf_stacks(path, "--symfs", app.root) == {"main;work": 7}


def test_perf_keeps_the_fields_around_a_stack_copy(tmp_path, export):
    app = Named(tmp_path, ["main"])
    app.event.sample_type |= (perfdata.RAW | perfdata.BRANCH_STACK | perfdata.REGS_USER
                              | perfdata.STACK_USER | perfdata.WEIGHT)
    app.add("main", raw=b"abcd")
    body = app.data.records.pop()[8:-24] + struct.pack("<5Q", 0, 8, 0xdead, 8, 4321)
    app.data.record(perfdata.SAMPLE, body, perfdata.USER)
    path = export("perf", *app.arguments())
    assert reports.perf("script", "-i", path, "-F", "weight").stdout.split() == ["4321"]
    assert "STACK_USER" not in reports.perf("evlist", "-v", "-i", path).stdout
    assert b"abcd" in path.read_bytes()


def test_hostile_names_stay_names(app, export):
    app.add(["main", HOSTILE], 100)
    arguments, stack = ["--samples", *app.arguments()], f"main;{HOSTILE}"
    assert folded(export("folded", *arguments))["app;main;" + HOSTILE.replace(";", ":")] == 100
    assert pprof_stacks(export("pprof", *arguments))[stack] == 100
    assert speedscope_stacks(json.loads(export("speedscope", *arguments).read_text()))[stack] == 100
    assert firefox_stacks(json.loads(export("firefox", *arguments).read_text()))[stack] == 100
    assert f"{HOSTILE} (100 samples, 50.00%)" in [box[0]
                                                  for box in svg_boxes(export("svg", *arguments))]
    assert "<img" not in export("html", *app.arguments()).read_text()


def test_waits_are_exported_as_time(app, export):
    app.wait(app.data.event("off-cpu", chains=True, config=3), "main;parse;read", 300 * MILLISECOND)
    arguments = app.arguments()
    wall = folded(export("folded", *arguments))
    assert wall["app;main;parse;read"] == 350 * MILLISECOND
    assert sum(wall.values()) == 400 * MILLISECOND
    assert folded(export("folded", "--period", "--event", "blocked", *arguments)) == {
        "app;main;parse;read": 300 * MILLISECOND}
    assert sum(folded(export("folded", "--samples", *arguments)).values()) == 101
    assert "of 400ms total" in pprof("-top", export("pprof", *arguments))
    assert sum(pprof_stacks(export("pprof", *arguments)).values()) == 101


def waiting_app(folder, **options):
    """Between the start and the end of its long wait lie several rounds of another's records."""
    app = Named(folder, ["main", "work", "nap", "other"], **options)
    switches = app.data.event("off-cpu", chains=True, config=3)
    app.thread(PID + 1, "other")
    app.add("main;work", 200)
    app.wait(switches, "main;work", 100 * MILLISECOND, preempted=True)
    app.add("main;nap", event=switches, period=1, time=2 * 10**9)
    app.data.switch(PID, perfdata.MISC_SWITCH_OUT, time=2 * 10**9)
    app.add("other", 4000, tid=PID + 1)
    app.data.switch(PID, time=7 * 10**9)
    return app


@pytest.fixture
def waiter(tmp_path):
    return waiting_app(tmp_path)


@pytest.mark.parametrize("big_endian", [False, True])
def test_stock_perf_reads_time_off_the_cpu(tmp_path, export, big_endian):
    waiter = waiting_app(tmp_path, big_endian=big_endian)
    path = export("perf", "--comms", "app", *waiter.arguments())
    found = perf_periods(path, "--symfs", waiter.root)
    assert found["blocked"] == {"main;nap": 5 * 10**9}
    assert found["preempted"] == {"main;work": 100 * MILLISECOND}
    assert found["on-cpu"]["main;work"] == pytest.approx(200 * MILLISECOND, abs=MILLISECOND)
    assert found["wall-time"] == found["blocked"] + found["preempted"] + found["on-cpu"]
    report = reports.perf("report", "--stdio", "-i", path)
    assert "of event 'wall-time'" in report.stdout and "order" not in report.stderr


@pytest.mark.parametrize("before, after", [
    ([], []), (["--event", "wall-time"], []), (["--event", "blocked"], []), (["-S", "nap"], []),
    (["--time", "3,4"], []), ([], ["--time", "3,4"]), ([], ["--event", "blocked"])])
def test_an_exported_wait_reads_as_it_was_recorded(waiter, phost, export, before, after):
    def tables(*arguments):
        result = phost("report", "--json", "--percentage", "relative", *arguments)
        assert not result.stderr
        return json.loads(result.stdout)["tables"]

    once = export("perf", *before, *waiter.arguments()).rename(waiter.path.with_name("once.data"))
    twice = export("perf", "-i", once, "--symfs", waiter.root)
    for path in once, twice:
        assert tables("-i", path, "--symfs", waiter.root, *after) == tables(
            *waiter.arguments(), *before, *after) != []


def test_a_release_0_1_0_export_of_waits_opens_whole(waiter, phost):
    """It names a group of four events that follow the last one."""
    waiter.data.groups.append((2, 4))
    result = phost("report", "--stdio", *waiter.arguments())
    assert "wall-time" in result.stdout and not result.stderr


@pytest.mark.parametrize("events, columns", [("wall-time", []),
                                             ("wall-time,blocked", ["wall-time", "blocked"])])
def test_an_event_that_is_filtered_out_has_no_column_of_zeros(waiter, phost, events, columns):
    [table] = json.loads(phost("report", "--json", "--event", events,
                               *waiter.arguments()).stdout)["tables"]
    assert [column["event"] for column in table.get("group", [])] == columns


@pytest.mark.parametrize("exists", [False, True])
def test_a_perf_export_is_as_private_as_perf_data(app, phost, tmp_path, exists):
    path = tmp_path / "out.data"
    if exists:
        path.write_bytes(bytes(10**6))
        path.chmod(0o666)
    phost("export", "-o", path, *app.arguments(), umask=0o022)
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.read_bytes() == phost("export", "-f", "perf", "-o", "-", *app.arguments(),
                                      text=False).stdout
    phost("export", "-o", tmp_path / "page.html", *app.arguments(), umask=0o022)
    assert (tmp_path / "page.html").stat().st_mode & 0o777 == 0o644


def as_written(format, text):
    """Folded stacks have no room for a semicolon, and stock perf escapes a quote."""
    return text.replace(*{"folded": (";", ":"), "perf": ("'", "\\'")}.get(format, ("", "")))


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_names_its_filters_and_what_they_kept(app, export, format):
    app.add("main", 4, event=app.data.event("page-faults", chains=True))
    assert "Filtered" not in notes(format, export(format, *app.arguments()))
    path = export(format, "--time", "1.0445,", "-S", f"read,{HOSTILE}", *app.arguments())
    wanted = (f"Filtered by --time 1.0445, --symbols read,{HOSTILE}, which kept 15.00% of "
              "cpu-clock (15 of 100 samples), none of page-faults")
    assert as_written(format, wanted) in notes(format, path)


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_carries_every_warning_of_the_terminal(app, phost, tmp_path, format):
    """Of the trust, of a file that won't do, and of the reader."""
    (app.root / "bin/junk").write_text("no ELF file")
    app.data.mmap(PID, 0x7000000, 0x1000, "/bin/junk")
    app.data.sample(app.event, PID, 0x7000010, MILLISECOND)
    app.data.lost(12)
    app.add("main", 50)
    app.path.write_bytes(app.data.file_bytes()[:-1500])
    path = tmp_path / "exported"
    said = phost("export", "-f", format, "-o", path, "-i", app.path, "--symfs", app.root).stderr
    assert all(text in said for text in ("warning: ", "not used", "12 samples", "Unresolved"))
    carried = notes(format, path)
    for line in as_written(format, said).splitlines():
        assert line.removeprefix("phost: ").strip() in carried


def test_the_copy_of_a_cut_file_is_still_cut(app, phost, export):
    app.path.write_bytes(app.data.file_bytes()[:-1500])
    report = phost("report", "--stdio", "-i", export("perf", "-i", app.path)).stdout
    assert "The recording stopped before its end" in report


def test_a_report_of_an_export_says_that_it_is_a_part(app, phost, export):
    path = export("perf", "--comms", "server", *app.arguments())
    assert ("# When it was exported: Filtered by --comms server, which kept 5.00% of cpu-clock"
            in phost("report", "--stdio", "-i", path).stdout)
    assert "which kept 5.00%" in notes("svg", export("svg", "-i", path))


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_recording_exports(tmp_path, phost, format):
    result = phost("export", "--format", format, *Named(tmp_path, ["main"]).arguments(),
                   cwd=tmp_path)
    assert "no samples" in result.stderr


@pytest.mark.parametrize("format", FORMATS)
def test_pipes_give_what_files_give(app, phost, export, format):
    arguments = app.arguments()
    piped = phost("export", "--format", format, "-o", "-", *arguments, text=False)
    assert piped.stdout == export(format, *arguments).read_bytes()


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_is_a_failure(app, phost, format):
    result = phost("export", "--format", format, "-o", "/dev/full", *app.arguments(), check=False)
    assert result.returncode == 1 and "/dev/full" in result.stderr


def test_the_file_name_tells_the_format(app, phost, tmp_path):
    phost("export", "-o", tmp_path / "a.svg", *app.arguments())
    assert svg_boxes(tmp_path / "a.svg")
    assert "wrote profile.html" in phost("export", *app.arguments(), cwd=tmp_path).stderr
    assert (tmp_path / "profile.html").read_text().startswith("<!DOCTYPE html>")


@pytest.mark.parametrize("arguments, complaint", [
    (["--format", "png"], "not one of html, folded"), (["-o", "a.bin"], "doesn't tell the format"),
    (["--label", "site"], "KEY=VALUE"), (["-o", "perf.data"], "the recording itself"),
    (["--samples"], "html format"), (["-f", "svg", "--samples", "--period"], "not both")])
def test_misuse_is_refused(app, phost, tmp_path, arguments, complaint):
    result = phost("export", *arguments, *app.arguments(), cwd=tmp_path, check=False)
    assert result.returncode == 2 and complaint in result.stderr
    assert app.path.read_bytes() == app.data.file_bytes()


def test_a_bad_input_leaves_an_earlier_export(phost, tmp_path):
    (tmp_path / "perf.data").write_text("not a recording")
    (tmp_path / "profile.html").write_text("earlier")
    assert phost("export", cwd=tmp_path, check=False).returncode == 1
    assert (tmp_path / "profile.html").read_text() == "earlier"


def test_binary_formats_spare_the_terminal(app, phost):
    ends = pty.openpty()
    result = phost("export", "-f", "pprof", "-o", "-", *app.arguments(), stdout=ends[1],
                   check=False)
    for end in ends:
        os.close(end)
    assert result.returncode == 2 and "terminal" in result.stderr


@pytest.mark.parametrize("name", ["armv7/stack", "armv7/group", "armv7/switches",
                                  "armv7/tracepoint",
                                  "armv7/sqlite-stack", "mips/stack", "mips/pipe",
                                  "x86_64/threads"])
def test_every_format_keeps_the_sample_total(phost, testdata, rootfs, export, name):
    arguments = ["-i", testdata / f"recordings/{name}.data", "--symfs", rootfs(name.split("/")[0])]
    total = reports.record_counts(phost("report", "--stats", *arguments).stdout)["SAMPLE"]
    counting = ["--samples", *arguments]
    assert sum(folded(export("folded", *counting)).values()) == total
    assert sum(pprof_stacks(export("pprof", *arguments)).values()) == total
    for format, stacks in (("speedscope", speedscope_stacks), ("firefox", firefox_stacks)):
        assert sum(stacks(json.loads(export(format, *counting).read_text())).values()) == total
    assert sum(map(int, re.findall(r"<title>all \((\d+)",
                                   export("svg", *arguments).read_text()))) == total
    stats = reports.perf("report", "--stats", "-i", export("perf", *arguments))
    assert reports.record_counts(stats.stdout)["SAMPLE"] == total and not stats.stderr


@pytest.mark.parametrize("arch", ["armv7", "mips", "riscv64"])
def test_stock_perf_shows_our_stacks(testdata, rootfs, export, arch):
    arguments = ["-i", testdata / f"recordings/{arch}/stack.data", "--symfs", rootfs(arch)]
    path = "main;outer;middle_a;leaf_sixty"
    ours = sum(n for stack, n in folded(export("folded", "--samples", *arguments)).items()
               if stack.endswith(path))
    theirs = perf_stacks(export("perf", *arguments), "--symfs", rootfs(arch))
    assert sum(n for stack, n in theirs.items() if stack.endswith(path)) == ours > 100
    assert re.search(r"leaf_sixty \S*split\.c:1\d", pprof("-raw", export("pprof", *arguments)))
