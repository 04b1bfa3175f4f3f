"""Reads the text of `report`, ours or stock perf's."""

import functools
import re
from collections import Counter, namedtuple

from support import tools

Table = namedtuple("Table", "event rows")
SEPARATOR = "\x1f"


@functools.cache
def own_processes():
    """The words that hide this machine's processes from a program, for a user who may do that.

    perf looks for a recorded pid among them, and then for that pid's files in the mount namespace
    of whatever it found. A board's 27 may be our kdevtmpfs, which sees no files.
    """
    words = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return words if tools.run(*words, "true", check=False).returncode == 0 else []


def perf(*arguments, **options):
    """Stock perf, called like phost.

    perf 6.1 leaves the flags of a fractal graph's `[...]` entry uninitialised, so it marks that
    entry as inlined by chance. The mark is taken off.
    """
    prefix = [] if arguments[0] in ("record", "stat") else own_processes()
    result = tools.run(*prefix, "perf", *arguments, **options)
    if isinstance(result.stdout, str):
        result.stdout = result.stdout.replace("[...] (inlined)", "[...]")
    return result


def body(text):
    """The lines that aren't comments, without the blanks at their ends or at the end."""
    lines = [line.rstrip() for line in text.splitlines() if not line.startswith("#")]
    return "\n".join(lines).strip("\n").splitlines()


def tables(text, separator=SEPARATOR):
    """The tables of a report made with `-t SEPARATOR -g none`. A row is a list of cells."""
    found = []
    for line in text.split("\n"):
        if title := re.match(r"# Samples: .* of events? '(.*)'", line):
            found.append(Table(title[1], []))
        elif line.strip() and not line.startswith("#"):
            found[-1].rows.append([cell.strip() for cell in line.split(separator)])
    return [table for table in found if table.rows]


def weights(program, *arguments, sort="comm,dso"):
    """For each event with samples, its name and {sort keys: (samples, period)}."""
    result = program("report", "--stdio", "--no-children", "--no-inline", "--no-group", "-g",
                     "none", "-n", "--show-total-period", "-t", SEPARATOR, "--sort", sort,
                     "-w", "0,0,0,99,99,999", *arguments)  # perf may cut names short otherwise.
    found = []
    for event, rows in tables(result.stdout):
        samples, periods = Counter(), Counter()
        for _, count, period, *keys in rows:
            samples[tuple(keys)] += int(count)
            periods[tuple(keys)] += int(period)
        found.append((event, {key: (samples[key], periods[key]) for key in samples}))
    return found


def shares(text):
    """{symbol: percent} from the first column of a report in the default layout."""
    found = Counter()
    for percent, name in re.findall(r"^ +([\d.]+)% .*\[[.k]\] (.*?) *$", text, re.M):
        found[name] += float(percent)
    return found


def record_counts(text):
    """{type: count} from the aggregated part of --stats."""
    aggregated = text.split("Aggregated stats:")[1].split(" stats:")[0]
    return {name: int(count) for name, count in re.findall(r"(\w+) events: +(\d+)", aggregated)}
