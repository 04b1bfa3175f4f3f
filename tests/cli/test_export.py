"""Each export keeps the samples, and the tool that it is for accepts it."""

import json
import os
import pty
import re
import select
import socket
import struct
import tempfile
from collections import Counter
from contextlib import contextmanager
from xml.etree import ElementTree

import jsonschema
import pytest

from support import perfdata, reports, tools
from support.named import MILLISECOND, PID, Named

NODE_MODULES = tools.ROOT / "tests/node/node_modules"
FORMATS = ["html", "folded", "svg", "pprof", "speedscope", "firefox", "perf"]
HOSTILE = "</script><img onerror=alert(1) src=x>\"&'{{data}}; é"
STACKS = {"main;parse;read": 50, "main;parse": 20, "main;draw": 25, "serve;read": 5}
SVG = "{http://www.w3.org/2000/svg}"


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


def folded(path):
    lines = [line.rsplit(" ", 1) for line in path.read_text().splitlines()]
    assert len({stack for stack, _ in lines}) == len(lines)
    return {stack: int(count) for stack, count in lines}


def pprof(*arguments):
    result = tools.run("go", "tool", "pprof", *arguments)
    return result.stdout


def pprof_stacks(path, *arguments):
    found = Counter()
    for trace in pprof("-traces", "-sample_index=samples", *arguments,
                       path).split("-----------+")[1:-1]:
        count, names = re.search(r"^ +(\d+)   (.*)", trace, re.M | re.S).groups()
        found[";".join(reversed([name.strip() for name in names.splitlines()]))] += int(count)
    return found


def speedscope_stacks(document):
    names = [frame["name"] for frame in document["shared"]["frames"]]
    found = Counter()
    for profile in document["profiles"]:
        assert sum(profile["weights"]) == profile["endValue"]
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            found[";".join(names[frame] for frame in stack)] += weight
    return found


def firefox_stacks(document):
    shared = document["shared"]
    tables = [table for table in shared.values() if isinstance(table, dict)]
    for table in tables + [thread["samples"] for thread in document["threads"]]:
        assert {len(each) for each in table.values() if isinstance(each, list)} == {table["length"]}
    stacks = []
    for prefix, frame in zip(shared["stackTable"]["prefix"], shared["stackTable"]["frame"]):
        name = shared["stringArray"][
            shared["funcTable"]["name"][shared["frameTable"]["func"][frame]]]
        stacks.append(name if prefix is None else f"{stacks[prefix]};{name}")
    found = Counter()
    for samples in (thread["samples"] for thread in document["threads"]):
        assert samples["time"] == sorted(samples["time"])
        for stack, weight in zip(samples["stack"], samples["weight"] or [1] * samples["length"]):
            found[stacks[stack]] += weight
    return found


def svg_boxes(path):
    """(title, x, y, width) of each box."""
    return [(box.find(f"{SVG}title").text,
             *(float(box.find(f"{SVG}rect").get(key)) for key in ("x", "y", "width")))
            for box in ElementTree.parse(path).iter(f"{SVG}g")]


def perf_stacks(path, *arguments):
    text = reports.perf("script", "-i", path, "-F", "ip,sym", "--no-inline", *arguments).stdout
    return Counter(";".join(reversed([line.split(None, 1)[1]
                                      for line in sample.strip().splitlines()]))
                   for sample in text.split("\n\n") if sample.strip())


def test_folded_has_the_command_the_stack_and_the_samples(app, export):
    assert folded(export("folded", *app.arguments())) == {
        "app;main;parse;read": 50, "app;main;parse": 20, "app;main;draw": 25,
        "server;serve;read": 5}


def test_folded_counts_periods_on_request(app, export):
    app.add("main", period=7)
    stacks = folded(export("folded", "--period", *app.arguments()))
    assert (stacks["app;main"], stacks["app;main;draw"]) == (7, 25 * MILLISECOND)


def test_folded_keeps_events_apart(app, export):
    app.add("main;draw", 3, event=app.data.event("page-faults", chains=True))
    stacks = folded(export("folded", *app.arguments()))
    assert stacks["app;[cpu-clock];main;draw"] == 25
    assert stacks["app;[page-faults];main;draw"] == 3
    assert folded(export("folded", "--event", "page-faults",
                         *app.arguments())) == {"app;main;draw": 3}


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
    for options, unit in (([], 1), (["--period"], MILLISECOND)):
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
    app.add("main;draw", 3, event=app.data.event("page-faults", chains=True))
    with firefox_profiler(node_modules, export("firefox", *app.arguments())) as ask:
        threads = [ask("thread", "functions", "--thread", f"t-{i}") for i in range(3)]
    assert {thread["friendlyThreadName"]: {
        row["nameWithLibrary"]: (row["selfSamples"], row["totalSamples"])
        for row in thread["functions"]} for thread in threads} == {
        "app": {"app!read": (50, 50), "app!draw": (25, 25), "app!parse": (20, 70),
                "app!main": (0, 95)},
        "server": {"app!read": (5, 5), "app!serve": (0, 5)},
        "app (page-faults)": {"app!draw": (3, 3), "app!main": (0, 3)}}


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
    arguments, stack = app.arguments(), f"main;{HOSTILE}"
    assert folded(export("folded", *arguments))["app;main;" + HOSTILE.replace(";", ":")] == 100
    assert pprof_stacks(export("pprof", *arguments))[stack] == 100
    assert speedscope_stacks(json.loads(export("speedscope", *arguments).read_text()))[stack] == 100
    assert firefox_stacks(json.loads(export("firefox", *arguments).read_text()))[stack] == 100
    assert f"{HOSTILE} (100 samples, 50.00%)" in [box[0]
                                                  for box in svg_boxes(export("svg", *arguments))]
    assert "<img" not in export("html", *arguments).read_text()


def test_waits_are_exported_as_time(app, export):
    app.wait(app.data.event("off-cpu", chains=True, config=3), "main;parse;read", 300 * MILLISECOND)
    arguments = app.arguments()
    wall = folded(export("folded", "--period", *arguments))
    assert wall["app;main;parse;read"] == 350 * MILLISECOND
    assert sum(wall.values()) == 400 * MILLISECOND
    assert folded(export("folded", "--period", "--event", "blocked", *arguments)) == {
        "app;main;parse;read": 300 * MILLISECOND}
    assert sum(folded(export("folded", *arguments)).values()) == 101
    assert "of 400ms total" in pprof("-top", export("pprof", *arguments))
    assert sum(pprof_stacks(export("pprof", *arguments)).values()) == 101
    again = export("perf", *arguments)
    assert folded(export("folded", "--period", "-i", again, "--symfs", app.root)) == wall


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
    (["--label", "site"], "KEY=VALUE"), (["-o", "perf.data"], "the recording itself")])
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
    assert sum(folded(export("folded", *arguments)).values()) == total
    assert sum(pprof_stacks(export("pprof", *arguments)).values()) == total
    for format, stacks in (("speedscope", speedscope_stacks), ("firefox", firefox_stacks)):
        assert sum(stacks(json.loads(export(format, *arguments).read_text())).values()) == total
    assert sum(map(int, re.findall(r"<title>all \((\d+)",
                                   export("svg", *arguments).read_text()))) == total
    stats = reports.perf("report", "--stats", "-i", export("perf", *arguments))
    assert reports.record_counts(stats.stdout)["SAMPLE"] == total and not stats.stderr


@pytest.mark.parametrize("arch", ["armv7", "mips", "riscv64"])
def test_stock_perf_shows_our_stacks(testdata, rootfs, export, arch):
    arguments = ["-i", testdata / f"recordings/{arch}/stack.data", "--symfs", rootfs(arch)]
    path = "main;outer;middle_a;leaf_sixty"
    ours = sum(n for stack, n in folded(export("folded", *arguments)).items()
               if stack.endswith(path))
    theirs = perf_stacks(export("perf", *arguments), "--symfs", rootfs(arch))
    assert sum(n for stack, n in theirs.items() if stack.endswith(path)) == ours > 100
    assert re.search(r"leaf_sixty \S*split\.c:1\d", pprof("-raw", export("pprof", *arguments)))
