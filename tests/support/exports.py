"""Reads each format of `phost export`. Stacks come as in the folded format."""

import base64
import gzip
import json
import re
from collections import Counter
from xml.etree import ElementTree

from support import reports, tools

FORMATS = ["html", "folded", "svg", "pprof", "speedscope", "firefox", "perf"]
SVG = "{http://www.w3.org/2000/svg}"


def folded(path):
    lines = [line.rsplit(" ", 1) for line in path.read_text().splitlines()]
    assert all(weight == "0" for stack, weight in lines if stack.startswith("# "))
    lines = [line for line in lines if not line[0].startswith("# ")]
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


def perf_periods(path, *arguments):
    """{event: {stack: period}}, as stock perf reads them. It must have nothing to warn of."""
    result = reports.perf("script", "-i", path, "-F", "event,period,ip,sym", "--no-inline",
                          *arguments)
    assert not result.stderr
    found = {}
    for sample in filter(str.strip, result.stdout.split("\n\n")):
        heading, *frames = sample.strip().splitlines()
        period, event = heading.split()
        stack = ";".join(reversed([frame.split(None, 1)[1] for frame in frames]))
        found.setdefault(event.rstrip(":"), Counter())[stack] += int(period)
    return found


def notes(format, path):
    """The text that an export carries beside its samples, from where its readers show it."""
    if format == "html":
        packed = re.search(r'<script id="data".*?>(.*?)</script>', path.read_text())[1]
        content = json.loads(gzip.decompress(base64.b64decode(packed)).split(b"\0")[0])
        return content["recordings"][0]["limits"]
    if format == "folded":
        return "\n".join(re.findall(r"^# \[(.*)\] 0$", path.read_text(), re.M))
    if format == "svg":
        return "\n".join("".join(text.itertext())
                         for text in ElementTree.parse(path).findall(f"{SVG}text[@class='note']"))
    if format == "pprof":
        return pprof("-comments", path)
    if format == "speedscope":
        return json.loads(path.read_text())["name"]
    if format == "firefox":
        return "\n".join(entry["value"] for section in json.loads(path.read_text())["meta"]["extra"]
                         for entry in section["entries"])
    return reports.perf("report", "--header-only", "-i", path).stdout
