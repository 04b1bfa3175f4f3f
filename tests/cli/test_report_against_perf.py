"""Stock perf as an independent reader of the corpus and the recordings."""

import csv
import os
import re
from collections import Counter

import pytest

from support import reports, tools
from support.reports import perf


def differences(ours, theirs):
    """The rows that aren't equal, each with our weight and perf's."""
    assert [event for event, _ in ours] == [event for event, _ in theirs]
    return {(event, *key): (rows.get(key), others.get(key))
            for (event, rows), (_, others) in zip(ours, theirs) for key in {*rows, *others}
            if rows.get(key) != others.get(key)}


def corpus_rows():
    table = tools.ROOT / os.environ.get("TESTDATA", "") / "corpus/expected.tsv"
    if not table.is_file():
        return []
    with open(table, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


AS_RECORDED = ["--no-itrace", "--no-branch-stack"]
# The deliberate differences in names, which docs/report.md lists.
RENAMED = [(r"^\[.\] (.*\+)?(0x|0000)[0-9a-f]+$", "unnamed"), (r".*@plt$", "unnamed"),
           (r"^\[.\] memchr$", "unnamed"), (r"\[vdso32\]", "[vdso]"),
           (r"^\[vectors\]$", "[unknown]"),
           (r"^hw-cpu-cycles$", "cycles:HG"), (r"^\[?hi(3516|_).*", "[kernel.kallsyms]")]
CORPUS = corpus_rows()
READABLE = [row["file"] for row in CORPUS if row["perf_6.1_reads_it"] == "yes"]
RECORDINGS = """aarch64/cycles armv7/flat armv7/fp-apcs armv7/fp-gcc armv7/group armv7/sqlite-flat
    armv7/sqlite-stack armv7/stack-exidx armv7/stack armv7/switches armv7/tracepoint
    armv7/two-events mips/flat mips/group mips/stack riscv64/stack x86_64/threads""".split()


@pytest.fixture
def recording(testdata, rootfs):
    """recording(name): the options that read it, with its root and its kernel's symbols."""
    def options(name):
        root = rootfs(name.split("/")[0])
        kernel = ["--kallsyms", root.kallsyms] if root.kallsyms else []
        return ["-i", testdata / "recordings" / f"{name}.data", "--symfs", root, *kernel]

    return options


@pytest.mark.parametrize("row", CORPUS, ids=[row["file"] for row in CORPUS])
def test_corpus_file_gives_its_count_and_a_report(phost, testdata, row):
    path, expected = testdata / "corpus" / row["file"], int(row["samples"])
    counts = reports.record_counts(phost("report", "-i", path, "--stats").stdout)
    assert counts.get("SAMPLE", 0) == expected
    assert 0 not in counts.values()
    report = phost("report", "-i", path, "--stdio")
    if expected:
        assert re.search(r"^ +\d+\.\d\d% ", report.stdout, re.M)
    else:
        assert "no samples" in report.stderr
    lines = phost("script", "-i", path, "-F", "event").stdout.splitlines()
    # A sample that reads its group gives a line for each counter that moved.
    assert len(lines) >= expected if "READ" in row["traits"] else len(lines) == expected
    dump = phost("report", "-i", path, "-D").stdout
    assert dump.count(": PERF_RECORD_SAMPLE(") == expected
    assert phost("evlist", "-i", path, "-v").stdout
    phost("buildid-list", "-i", path)


def test_big_endian_pipe_from_standard_input(phost, recording):
    _, path, *symbols = recording("mips/pipe")
    text = phost("report", *symbols, input=path.read_bytes(), text=False).stdout.decode()
    assert [name for name, _ in reports.shares(text).most_common(3)] == [
        "leaf_sixty", "leaf_thirty", "leaf_ten"]
    count = reports.record_counts(phost("report", "-i", path, "--stats").stdout)["SAMPLE"]
    assert len(phost("script", "-i", path).stdout.splitlines()) == count > 0


def renamed(name):
    for pattern, replacement in RENAMED:
        name = re.sub(pattern, replacement, name)
    return name


def comparable(tables):
    summed = []
    for event, rows in tables:
        samples, periods = Counter(), Counter()
        for keys, (count, period) in rows.items():
            key = tuple(map(renamed, keys))
            samples[key] += count
            periods[key] += period
        summed.append((renamed(event), {key: (samples[key], periods[key]) for key in samples}))
    return summed


@pytest.mark.parametrize("name", READABLE)
def test_corpus_weights_by_command_and_object(phost, testdata, tmp_path, name):
    options = ["-f", "-i", testdata / "corpus" / name, "--symfs", tmp_path]
    assert not differences(comparable(reports.weights(phost, *options)),
                           comparable(reports.weights(perf, *AS_RECORDED, *options)))


@pytest.mark.parametrize("name", RECORDINGS)
def test_recording_weights_by_symbol(phost, recording, name):
    assert not differences(*(
        comparable(reports.weights(program, "-f", *recording(name), sort="comm,dso,sym"))
        for program in (phost, perf)))


@pytest.mark.parametrize("name, command", [
    ("armv7/tracepoint", "script --no-inline"), ("armv7/tracepoint", "script -F +ip,+sym"),
    ("x86_64/threads", "script --no-inline --show-mmap-events"),
    ("aarch64/cycles", "script --no-inline --max-stack 1"), ("armv7/stack", "script -GF ip,uregs"),
    ("armv7/switches", "script -GF comm,pid,tid,cpu,time,period,event,ip,sym,dso"),
    ("armv7/switches", "report --stdio --no-children -g graph,5,callee --max-stack 4 -c rcu_sched"),
    ("mips/group", "report --stdio --group -n -s sym --percent-limit 5"),
    ("armv7/two-events", "report --stdio -s comm --show-total-period"),
    ("x86_64/threads", "report --stats"), ("mips/group", "report --stats")])
def test_text_is_perfs(phost, recording, name, command):
    ours, theirs = (reports.body(program(*command.split(), "-f", *recording(name)).stdout)
                    for program in (phost, perf))
    assert ours == theirs and ours


@pytest.mark.parametrize("command", ["evlist -v", "evlist -g", "buildid-list"])
@pytest.mark.parametrize("name", ["armv7/tracepoint", "mips/group", "x86_64/threads"])
def test_listings_are_perfs(phost, recording, name, command):
    ours, theirs = (reports.body(program(*command.split(), "-f", *recording(name)[:2]).stdout)
                    for program in (phost, perf))
    assert ours == theirs


def test_read_records_and_thread_counts_are_perfs(phost, recording):
    def read_records(program):
        dump = program("report", "-f", "-D", *recording("x86_64/threads")).stdout
        return re.findall(r"^.*PERF_RECORD_READ.*\n(?:\.\.\. .*\n)*", dump, re.M)

    def counts(program):
        text = program("report", "-f", "-T", "--stdio", *recording("x86_64/threads")).stdout
        names, *rows = (line.split() for line in text[text.index("  PID"):].strip().splitlines())
        return [dict(zip(names, row)) for row in rows]

    assert read_records(phost) == read_records(perf) and len(read_records(phost)) == 8
    assert counts(phost) == counts(perf)


@pytest.mark.parametrize("name, reason", [("fp-gcc", "only APCS frames"), ("fp-apcs", None)])
def test_flat_frame_pointer_chains_are_explained(phost, recording, name, reason):
    text = phost("report", *recording(f"armv7/{name}")).stdout
    assert reason in text if reason else "are flat" not in text


def test_stacks_that_stop_early_are_marked_and_summed_up(phost, recording, tmp_path):
    options = recording("armv7/stack")
    whole = re.search(r"# Stacks: ([\d.]+)% are whole", phost("report", *options).stdout)
    assert float(whole[1]) > 95
    without_files = [*options[:2], "--symfs", tmp_path]
    text = phost("report", *without_files).stdout
    assert re.search(r"# Stacks: 0.00% are whole.*\n# +9\d.\d\d%  split: .*--symfs", text)
    assert "---[incomplete]" in text
    assert " [incomplete] " in phost("script", *without_files).stdout
