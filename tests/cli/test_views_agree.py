"""Every view and export gives the same shares, where samples have unequal weights."""

import json
import re
from collections import Counter, namedtuple

import pytest

from support import exports, reports, tools
from support.browser import Browser
from support.links import Ends, finish
from support.relay import SerialRelay
from support.terminal import Terminal

NAMES = ("first_pace", "second_pace")
Run = namedtuple("Run", "phost capture data folder")


def record_thinned(ends, program):
    """Next to nothing passes the line while the program runs."""
    with SerialRelay(rate=2000) as relay:
        desk = ends.desk(relay.desk)
        agent = ends.agent(relay.agent, "-g", "-F", 10000, "--link-timeout", 600, "--", "sh", "-c",
                           '"$@"; touch over', "sh", program, 3)
        tools.wait_for((ends.folder / "over").exists, timeout=200)
        relay.up.rate = None
        finish(agent)
        finish(desk)
    assert "thinned" in agent.said()
    (ends.folder / "run.cap").write_bytes(relay.up.sent)


def record_by_frequency(ends, program):
    ends.ptarget("record", "-e", "faults", "-F", 1000, "-g", "-o", "run.cap", "--", program, 0.6,
                 cwd=ends.folder)
    finish(ends.desk("run.cap"))


@pytest.fixture(params=[record_thinned, record_by_frequency], ids=["thinned", "by-frequency"])
def run(request, phost, ptarget, tmp_path):
    ends = Ends(phost, ptarget, tmp_path)
    try:
        request.param(ends, tools.compile_program(tools.native_arch(), "two_paces.c"))
    finally:
        ends.close()
    return Run(phost, tmp_path / "run.cap", ends.data, tmp_path)


def export(run, format, *options):
    path = run.folder / f"exported.{format}"
    run.phost("export", "-i", run.data, "-f", format, "-o", path, *options)
    return path


def of_leaves(stacks):
    leaves = Counter()
    for stack, weight in stacks.items():
        leaves[stack.split(";")[-1]] += 100 * weight / sum(stacks.values())
    return leaves


def of_table(text):
    return {name: float(share) for share, name in
            re.findall(r"([\d.]+)%.* (\w+_pace)\b", text)}


def in_report(run):
    return of_table(run.phost("report", "-i", run.data, "--no-children", "-g", "none").stdout)


def json_table(run):
    return json.loads(run.phost("report", "-i", run.data, "--json").stdout)["tables"][0]


def in_report_json(run):
    return {entry["symbol"]: entry["percent"] for entry in json_table(run)["entries"]}


def in_call_graph(run):
    text = run.phost("report", "-i", run.data, "--no-children", "-s", "comm", "-g",
                     "folded,0,caller,period").stdout
    return of_leaves({f"{i};{stack}": int(period) for i, (period, stack) in
                      enumerate(re.findall(r"^(\d+) (.+)$", text, re.M))})


def in_script(run):
    periods = Counter()
    text = run.phost("script", "-i", run.data, "-G", "-F", "period,ip,sym").stdout
    for line in text.splitlines():
        periods[line.split()[-1]] += int(line.split()[0])
    return of_leaves(periods)


def in_annotate(run):
    """It rounds each instruction's share, so its periods are summed."""
    total = json_table(run)["period"]
    listings = {name: run.phost("annotate", "-i", run.data, "--show-total-period", name).stdout
                for name in NAMES}
    return {name: 100 * sum(map(int, re.findall(r"^ *(\d+) : ", text, re.M))) / total
            for name, text in listings.items()}


def in_browser(run):
    with Terminal(run.phost, "report", "-i", run.data, "--no-children", columns=120) as terminal:
        return of_table(terminal.expect(*NAMES))


def in_top(run):
    return of_table(run.phost("top", run.capture, "--stdio", "--no-children", "--half-life",
                              0).stdout)


def in_diff(run):
    document = json.loads(run.phost("diff", run.data, run.capture, "--json").stdout)
    return {row["name"]: row["after"]["share"] for row in document["events"][0]["functions"]}


def in_folded(run):
    return of_leaves(exports.folded(export(run, "folded")))


def in_svg(run):
    """By the widths of the boxes, which have a gap after them. The filter takes off the
    kernel's boxes that stand on a function's, so the shares are of what it says that it kept."""
    boxes = exports.svg_boxes(export(run, "svg", "-S", ",".join(NAMES)))
    kept = float(re.search(r"kept ([\d.]+)%", exports.notes("svg", run.folder / "exported.svg"))[1])
    gap = 0.7
    return {title.split()[0]: kept * (width + gap) / (boxes[0][3] + gap)
            for title, _, _, width in boxes}


def in_pprof(run):
    text = exports.pprof("-top", export(run, "pprof"))
    return {name: float(share) for share, name in
            re.findall(r"^ *\S+ +([\d.]+)%.* (\S+)$", text, re.M)}


def in_speedscope(run):
    return of_leaves(exports.speedscope_stacks(json.loads(export(run, "speedscope").read_text())))


def in_firefox(run):
    return of_leaves(exports.firefox_stacks(json.loads(export(run, "firefox").read_text())))


def in_stock_perf(run):
    return of_table(reports.perf("report", "-i", export(run, "perf"), "--stdio", "--no-children",
                                 "-g", "none").stdout)


def in_page(run):
    """Its table, its inverted flame graph and its text for where scripts don't run."""
    path = export(run, "html")
    browser = Browser(run.folder / "chromium")
    try:
        page = browser.open(path)
        page.press("i")
        flame = dict(page.each(".box[aria-level='2']",
                               "[e.textContent, parseFloat(e.style.width)]"))
        page.press("2")
        table = {row[-2]: float(row[0][:-1]) for row in page.rows("#function-table tbody tr")}
    finally:
        browser.close()
    return {"page's flame graph": flame, "page's table": table,
            "page's text": of_table(re.search(r"<pre>(.*?)</pre>", path.read_text(), re.S)[1])}


def test_every_view_and_export_gives_the_same_shares(run):
    views = [in_report, in_report_json, in_call_graph, in_script, in_annotate, in_browser, in_top,
             in_diff, in_folded, in_svg, in_pprof, in_speedscope, in_firefox, in_stock_perf]
    found = {view.__name__: view(run) for view in views} | in_page(run)
    counted = of_leaves(exports.folded(export(run, "folded", "--samples")))
    for name in NAMES:
        shares = {view: shares[name] for view, shares in found.items()}
        assert max(shares.values()) - min(shares.values()) <= 0.1, shares
        # So a view that counted samples would have failed.
        assert abs(counted[name] - shares["in_report"]) > 2, counted
