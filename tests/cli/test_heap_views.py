"""Every view of a recording of --heap."""

import gzip
import json
import random
import re

import pytest

from support import heap, tools
from support.board import free_port
from support.browser import Browser
from support.terminal import Terminal

REQUESTS = 3000


def service():
    return tools.compile_program(tools.native_arch(), "heap/service.c", libc="glibc")


@pytest.fixture(scope="module")
def recordings(ptarget, tmp_path_factory):
    """By the bytes that a request leaks."""
    folder = tmp_path_factory.mktemp("heap")
    for name, leaked in ("none", 0), ("leak", 20000):
        ptarget("record", "--heap", "-o", folder / name, service(), REQUESTS, leaked, 3000)
    return folder


@pytest.fixture
def leak(recordings):
    return recordings / "leak"


def test_the_report_opens_with_the_leaking_line(phost, leak):
    line = 1 + next(number for number, text in enumerate(
        (tools.PROGRAMS / "heap/service.c").read_text().splitlines()) if "The leak." in text)
    for options in [], ["--no-children", "-g", "none"]:
        head, tables = phost("report", "-i", leak, *options).stdout.split("Total Lost Samples")
        assert re.search(r"1\. [\d.]+ GiB an hour \(95%: [\d.]+ GiB to [\d.]+ GiB\), [\d.]+ MiB "
                         rf"live, in service \d+\n# +remember_session  service.c:{line}\n"
                         r"# +handle_request .*\n# +serve .*\n# +main ", head)
        assert " 2. " not in head and re.search("as a cache does:\n.*fill_cache < handle_r", head)
        assert re.findall("of event '(.*)'", tables) == ["heap-live", "heap-peak", "heap-allocated"]
        assert re.search(r"% +[\d.]+ MiB +service +service +\[\.\] remember_session", tables)


def test_a_program_that_leaks_nothing_has_no_suspect(phost, recordings):
    assert "No leak suspects" in phost("report", "-i", recordings / "none").stdout


def test_time_gives_what_was_live_at_a_moment(phost, leak):
    printed = phost("script", "-i", leak, "--ns", "-G", "-F", "time,period,ip,sym").stdout
    leaks = re.findall(r"([\d.]+): +(\d+) +\w+ remember_session", printed)
    first, last = len(leaks) // 3, 2 * len(leaks) // 3
    for start in "", leaks[first][0]:
        span = ["--time", f"{start},{leaks[last][0]}"]
        assert heap.sizes(phost, leak, "heap-live", *span)["remember_session"] == \
            sum(int(size) for time, size in leaks if float(time) <= float(leaks[last][0]))
        assert heap.summary(phost, leak, *span)["peak"] < 0.8 * heap.summary(phost, leak)["peak"]
    assert "heap-live" not in phost("report", "-i", leak, "--time", "0,0.001").stdout


def test_annotate_puts_the_bytes_on_the_call(phost, leak):
    listing = phost("annotate", "-i", leak, "--stdio", "--event", "heap-live",
                    "--show-total-period", "remember_session").stdout
    [line] = re.findall(r"^ +[\d.]+ MiB :.*", listing, re.M)
    assert re.search("call.*malloc", line)


def test_exports_have_bytes(phost, leak):
    def export(form):
        return phost("export", "-i", leak, "-f", form, "-o", "-", text=False).stdout

    live = heap.sizes(phost, leak, "heap-live")["remember_session"]
    assert f"handle_request;remember_session {live}\n" in export("folded").decode()
    assert re.search(r"<title>remember_session \([\d.]+ MiB, ", export("svg").decode())
    assert {each["unit"] for each in json.loads(export("speedscope"))["profiles"]} == {"bytes"}
    profile = gzip.decompress(export("pprof"))
    assert all(word in profile
               for word in (b"heap-live", b"heap-peak", b"heap-allocated", b"bytes"))


def test_diff_gates_on_memory(phost, ptarget, recordings, leak, tmp_path):
    none = recordings / "none"
    # With nearly every block sampled, a tenth is far beyond the noise.
    for name in "one", "other":
        ptarget("record", "--heap=256", "-o", tmp_path / name, service(), REQUESTS, 0, 3000)
    assert "Passed. Nothing got larger" in phost("diff", tmp_path / "one", tmp_path / "other",
                                                 "--fail-larger", 10).stdout
    assert "Passed" in phost("diff", leak, none, "--fail-larger", 10).stdout
    failed = phost("diff", none, leak, "--fail-larger", 10, check=False)
    assert failed.returncode == 3 and "10% in size" in failed.stdout
    assert re.search(r"remember_session grew from 0 to [\d.]+ MiB of heap-live", failed.stderr)

    # A baseline in which nothing at all is live still judges.
    ptarget("record", "--heap=1G", "-o", tmp_path / "empty", "true")
    failed = phost("diff", tmp_path / "empty", leak, "--fail-larger", 10, "--json", "--html",
                   tmp_path / "diff.html", check=False)
    assert failed.returncode == 3 and json.loads(failed.stdout)["outcome"] == "failed"


def test_the_page_plots_the_heap_beside_rss(phost, leak, tmp_path):
    phost("export", "-i", leak, "-o", tmp_path / "page.html")
    browser = Browser(tmp_path / "chromium")
    try:
        browser.open(tmp_path / "page.html")
        assert browser.texts("#heap-legend .name")[:2] == [
            "RSS", "remember_session < handle_request"]
        assert len(browser.each("#heap-plot polygon", "0")) >= 2
        rss = browser.each("#heap-plot polyline", "[...e.points].map(point => point.y)")[0]
        assert rss[0] > rss[-1] + 100
        assert re.search("an hour.*remember_session  service.c", browser.text(".suspect"))
        browser.hover("#heap-plot svg")
        assert browser.text("#heap-legend p").startswith("At ")
        browser.click("#heap-legend .entry", "remember_session")
        assert browser.texts(".box.match") == ["remember_session"]
        assert re.search(r"[\d.]+ MiB", browser.text("#totals"))
        browser.check_quiet()
    finally:
        browser.close()


def test_the_browser_opens_with_the_suspects(phost, leak):
    with Terminal(phost, "report", "-i", leak, columns=110) as terminal:
        terminal.expect("Leak suspects", "remember_session  service.c")
        terminal.press("Escape")
        terminal.expect(r"'heap-live', Size: [\d.]+ MiB", r"[\d.]+ MiB .*remember_session",
                        without=["Leak suspects"])
        terminal.press("M")
        terminal.expect("Leak suspects")


def test_top_shows_what_is_live_now(phost, ptarget, tmp_path):
    """So few blocks fit the agent's table. Thinning it would move the estimate either way."""
    port, requests = free_port(), 1000
    top = phost.start("top", "--stdio", "-d", 0.1, "--half-life", 0.2, "--no-children",
                      f"listen:{port}", cwd=tmp_path)
    try:
        ptarget("record", "--heap", "-o", f"tcp:127.0.0.1:{port}", service(), requests, 60000,
                15000)
        printed = top.communicate(timeout=120)[0]
    finally:
        top.kill()
    live = [float(size) for size in re.findall(
        r"of heap-live\n.*% +([\d.]+) MiB .*remember_session", printed)]
    assert len(set(live)) >= 2 and live == sorted(live)
    assert live[-1] == pytest.approx(requests * 60000 / 2 ** 20, rel=0.15)
    assert "Leak suspects" in printed


def test_damaged_records_do_no_harm(phost, leak, tmp_path):
    phost("receive", leak, "-o", tmp_path / "perf.data")
    whole, dice = (tmp_path / "perf.data").read_bytes(), random.Random(1)
    # The fields of each sample of either event, after the header.
    starts = [each.end() for each in re.finditer(rb"\x09\0\0\0\x02\0\x38\0", whole)]
    assert len(starts) > 1000
    for _ in range(12):
        damaged = bytearray(whole)
        for start in dice.sample(starts, 300):
            damaged[start + dice.randrange(48)] = dice.choice([0, 1, 0x7f, 0x80, 0xff])
        (tmp_path / "damaged").write_bytes(damaged)
        assert heap.summary(phost, tmp_path / "damaged")["allocated"] >= 0
