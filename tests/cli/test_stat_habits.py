"""stat -r, --append, --delay, record and report."""

import re
import signal
import statistics

import pytest

from support import reports, tools

# Each run adds a line to a file, and takes more page faults than the one before.
GROWING = 'echo >>runs; for run in $(seq $(wc -l <runs)); do /bin/true; /bin/true; done'


def counts(text):
    """{event: count as printed} from the table."""
    return {event: count.replace(",", "") for count, event in re.findall(
        r"^ *([\d.,]+|<not \w+>) +(?:msec)? +([a-z][\w:-]+)(?: +#.*| *)$", text, re.M)}


def test_repeats_give_the_mean_and_its_standard_error(ptarget, tmp_path):
    def faults(*options):
        return ptarget("stat", "-x,", "-e", "faults", *options, "--", "sh", "-c", GROWING,
                       cwd=tmp_path).stderr.split(",")

    singles = [int(faults()[0]) for _ in range(5)]
    (tmp_path / "runs").unlink()
    mean, _, _, error, *_ = faults("-r", 5)
    assert (tmp_path / "runs").read_text() == "\n" * 5
    # A process's faults vary by a few with the layout of its addresses.
    assert int(mean) == pytest.approx(statistics.mean(singles), rel=0.05)
    assert float(error.rstrip("%")) == pytest.approx(
        100 * statistics.stdev(singles) / 5 ** 0.5 / statistics.mean(singles), rel=0.15)


def test_every_run_starts_as_the_first_does(ptarget, tmp_path):
    result = ptarget("stat", "-a", "-r", 3, "-o", tmp_path / "counts", "--", "sh", "-c",
                     "echo $(grep SigIgn /proc/self/status; ls /proc/self/fd); exit 5", check=False,
                     preexec_fn=lambda: signal.signal(signal.SIGQUIT, signal.SIG_IGN))
    lines, table = result.stdout.splitlines(), (tmp_path / "counts").read_text()
    assert result.returncode == 5 and len(lines) == 3 and len(set(lines)) == 1
    assert "'system wide' (3 runs):" in table
    assert re.search(r"[\d.]+ \+- [\d.]+ seconds time elapsed  \( \+- +[\d.]+% \)", table)


def test_an_interrupted_run_is_left_out_of_the_mean(ptarget, tmp_path):
    script = "echo >>runs; if [ $(wc -l <runs) = 3 ]; then kill -INT $PPID; exec sleep 600; fi"
    assert "(2 runs)" in ptarget("stat", "-r", 9, "--", "sh", "-c", script, cwd=tmp_path).stderr


def test_append_keeps_what_the_file_has(ptarget, tmp_path):
    for options, lines in [(["--append"], 1), (["--append"], 2), ([], 1)]:
        ptarget("stat", "-x,", "-e", "cs", "-o", tmp_path / "counts", *options, "true")
        assert len((tmp_path / "counts").read_text().splitlines()) == lines


def test_a_delay_leaves_out_counts_and_time(ptarget):
    text = ptarget("stat", "--delay", 600000, "-e", "faults", "sleep", 0.1).stderr
    assert counts(text) == {"faults": "<not counted>"} and " 0.000000000 seconds" in text


def test_saved_counts_read_the_same_everywhere(phost, ptarget, tmp_path):
    printed = ptarget("stat", "record", "--", "ls", "/", cwd=tmp_path).stderr
    table = printed[printed.index("\n Performance counter stats for 'ls /'"):]
    for program in (ptarget, phost):
        assert program("stat", "report", cwd=tmp_path).stderr == table
    theirs = counts(reports.perf("stat", "report", "-i", tmp_path / "perf.data").stderr)
    for event in ("task-clock", "page-faults"):
        assert theirs[event] == counts(table)[event]


@pytest.mark.parametrize("options", [[], ["-a", "-I", 30]])
def test_the_desk_reads_perfs_counts(phost, ptarget, tmp_path, options):
    printed = tools.run("perf", "stat", "record", "-o", "perf.data", "-e", "faults,cs",
                        *options, "sleep", 0.1, cwd=tmp_path).stderr.replace(",", "")
    ours = phost("stat", "report", "-x,", cwd=tmp_path).stderr
    rows = [re.findall(r"(\d+)[ ,]+(faults|cs)", text) for text in (printed, ours)]
    assert len(rows[0]) >= 2 and rows[0] == rows[1]
    assert "try phost stat report" in ptarget("stat", "report", cwd=tmp_path, check=False).stderr


def test_a_cut_file_is_refused(phost, ptarget, tmp_path):
    ptarget("stat", "record", "-e", "cs", "true", cwd=tmp_path)
    whole = (tmp_path / "perf.data").read_bytes()
    for size in (0, 20, 1100, len(whole) - 30, len(whole) - 1):
        (tmp_path / "perf.data").write_bytes(whole[:size])
        for program in (ptarget, phost):
            result = program("stat", "report", cwd=tmp_path, check=False)
            assert result.returncode == 1 and "perf.data" in result.stderr


@pytest.mark.parametrize("words, status, message", [
    ("-r 101 true", 2, "up to 100"), ("-r 2 -I 10 true", 2, "no -I"),
    ("record -r 2 true", 2, "one run"), ("record -o /dev/full true", 1, "No space left")])
def test_errors(ptarget, tmp_path, words, status, message):
    result = ptarget("stat", *words.split(), check=False, cwd=tmp_path)
    assert result.returncode == status and message in result.stderr
