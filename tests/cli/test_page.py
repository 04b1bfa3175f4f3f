"""The HTML page in Chromium, by clicks and keys. No test may log an error or touch the network."""

import random

import pytest

from support.browser import Browser
from support.named import MILLISECOND, PID, Named

HOSTILE = "</script><img onerror=alert(1) src=x>{{data}}"
NAMES = ["main", "parse", "read", "draw", "serve", HOSTILE]
ROWS = "#function-table tbody tr"
CHOSEN_LINE = ".line[aria-selected=true]"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.check_quiet()


@pytest.fixture
def show(browser, phost, tmp_path):
    def export(app, *options, **looks):
        phost("export", "-o", tmp_path / "page.html", *app.arguments(), *options)
        return browser.open(tmp_path / "page.html", **looks)

    return export


@pytest.fixture
def app(tmp_path):
    """A second of samples: it parses in the first half, and then draws and serves."""
    app = Named(tmp_path, NAMES)
    app.thread(PID + 1, "server")
    app.add("main;parse;read", 300)
    app.add("main;parse;parse", 150, offset=9)
    app.add("main;parse", 50, offset=2)
    app.add("main;draw", 400)
    app.add("serve;read", 100, tid=PID + 1)
    return app


def boxes(page):
    """The flame graph's rows, as (name, per cent of the width)."""
    rows = {}
    for level, *box in page.each(".box", "[e.ariaLevel, e.textContent, parseFloat(e.style.width)]"):
        rows.setdefault(level, []).append((box[0], round(box[1])))
    return list(rows.values())


def shares(page):
    return {row[-2]: row[:-2] for row in page.rows(ROWS)}


def totals(page):
    return dict(page.rows("#totals div"))


def test_the_flame_graph_zooms_and_inverts(app, show):
    page = show(app)
    assert totals(page)["Samples"] == "1,000" and totals(page)["Total time"] == "1 s"
    assert boxes(page)[2:4] == [[("main", 90), ("serve", 10)],
                                [("parse", 50), ("draw", 40), ("read", 10)]]
    page.hover(".box", "draw")
    assert "400 samples" in page.text("#tooltip") and "40.00%" in page.text("#tooltip")
    page.click(".box", "parse")
    assert boxes(page)[3:] == [[("parse", 100)], [("read", 60), ("parse", 30)]]
    page.click("#unzoom")
    page.click("#invert")
    assert sorted(boxes(page)[1]) == [("draw", 40), ("parse", 20), ("read", 40)]
    page.click(".box", "read")
    assert boxes(page)[2] == [("parse", 75), ("serve", 25)]


def test_the_flame_graph_works_by_keys(app, show):
    page = show(app)
    page.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight")
    assert page.text("#tooltip strong") == "draw"
    page.press("ArrowLeft", "Enter")
    assert boxes(page)[3] == [("parse", 100)]
    page.press("Backspace")
    assert boxes(page)[3] == [("parse", 56), ("draw", 44)]
    page.press("Escape", "i")
    assert len(boxes(page)[1]) == 3
    page.press("ArrowDown", "f")
    assert page.text("#neighbours h2") in ("draw", "read")


def test_search_marks_boxes_and_filters_the_table(app, show):
    page = show(app)
    page.press("/", *"PARS")
    assert page.texts(".box.match") == ["parse", "parse"]
    assert page.text("#matches") == "1 found, in 50.00% of the total"
    page.press("Escape", "/", *"/^(re|dr)/", "Enter", "2")
    assert sorted(shares(page)) == ["draw", "read"]
    page.press("Escape", "/", *"/(/")
    assert page.text("#matches") == "None found" and not shares(page)


def test_the_table_sorts_and_shows_callers_and_callees(app, show):
    page = show(app)
    page.click("#tab-functions")
    assert shares(page)["parse"] == ["20.00%", "50.00%", "200 ms", "200"]
    page.click("th button", "Total")
    assert list(shares(page))[:2] == ["main", "parse"]
    page.press("Enter")
    assert list(shares(page))[0] == "serve"
    page.click("th button", "Function")
    assert list(shares(page)) == ["draw", "main", "parse", "read", "serve"]
    page.click(f"{ROWS} td", "read")
    assert page.rows("[aria-label=Callers] button") == [["parse", "75.00%"], ["serve", "25.00%"]]
    page.click("[aria-label=Callers] button", "parse")
    assert page.rows("[aria-label=Callees] button") == [["read", "60.00%"], ["parse", "30.00%"]]
    page.press("ArrowUp")
    assert page.text("#neighbours h2") == "main"


def test_a_range_or_a_thread_filters_every_view(app, show):
    page = show(app)
    page.drag("#plots", 0.55, 0.85)
    assert int(totals(page)["Samples"]) == pytest.approx(300, abs=3)
    assert boxes(page)[-1] == [("draw", 100)]
    page.press("2")
    assert sorted(shares(page)) == ["draw", "main"]
    page.click("#threads button", "server")
    assert page.text("#empty") == "No samples in this range and thread."
    page.press("r", "Escape")
    assert sorted(shares(page)) == ["read", "serve"]
    page.click("#clear-filter")
    assert totals(page)["Samples"] == "1,000"
    page.drag("#plots", 0.46, 0.7)
    page.press("3")
    page.click("#hot-functions button", "parse")
    assert page.rows(".line.hot") == [["100.00%", "401012", "nop"]]


def test_the_range_moves_by_keys(app, show):
    page = show(app)
    page.press("r", "ArrowRight")
    assert int(totals(page)["Samples"]) == pytest.approx(100, abs=2)
    page.press(*["ArrowRight"] * 5, shift=True)
    assert int(totals(page)["Samples"]) == pytest.approx(200, abs=2)
    page.press(*["ArrowRight"] * 28)
    assert boxes(page)[-1] == [("draw", 100)]


def test_the_annotation_finds_hot_lines_and_follows_jumps(app, show):
    page = show(app)
    page.press("2", "/", *"parse", "Enter", "Enter")
    assert page.text("#listing-name") == "parse"
    assert page.rows(CHOSEN_LINE) == [["75.00%", "401019", "nop"]]
    page.press("n")
    assert page.rows(CHOSEN_LINE) == [["25.00%", "401012", "nop"]]
    assert len(set(page.each(".line .heat", "getComputedStyle(e).backgroundColor"))) == 3
    page.press("End", "Enter")
    assert page.rows(CHOSEN_LINE)[0][1] == "401010"
    assert page.each(".jumps path", "e.getBBox().height")[0] == pytest.approx(14 * 20, abs=4)


def test_a_missing_objdump_is_explained(app, show):
    page = show(app, "--objdump", "/nowhere/objdump")
    page.press("3")
    assert "/nowhere/objdump" in page.text("#listing-problem")


def test_events_switch_and_a_group_has_columns(app, show):
    faults, switches = (app.data.event(name, chains=True) for name in ("page-faults", "cs"))
    app.data.group(app.event, faults)
    app.add("main;draw", 4, event=faults, period=5)
    app.add("serve", 2, event=switches, period=1)
    page = show(app)
    page.press("2")
    assert page.texts("th.group")[:2] == ["cpu-clock", "page-faults"]
    assert shares(page)["draw"] == ["40.00%", "40.00%", "100.00%", "100.00%"]
    page.press("e")
    assert totals(page)["Total count"] == "20"
    page.value("document.getElementById('event').focus()")
    page.press("ArrowDown")
    assert shares(page) == {"serve": ["100.00%", "100.00%", "2", "2"]}


def test_wall_time_is_split_into_its_parts(tmp_path, show):
    app = Named(tmp_path, ["main", "work", "nap", "schedule"])
    switches = app.data.event("off-cpu", chains=True, config=3)
    app.add("main;work", 200)
    app.wait(switches, "main;work;schedule", 100 * MILLISECOND, preempted=True)
    app.wait(switches, "main;nap;schedule", 700 * MILLISECOND)
    page = show(app)
    assert boxes(page)[3] == [("nap", 70), ("work", 30)]
    page.press("2")
    assert page.texts("th.group")[:4] == ["wall-time", "on-cpu", "blocked", "preempted"]
    assert shares(page)["main"] == ["0.00%", "100.00%", "20.00%", "70.00%", "10.00%"]
    page.drag("#plots", 0.5, 0.75)
    assert float(totals(page)["Total time"].removesuffix(" ms")) == pytest.approx(250, abs=3)


def test_wall_time_without_one_of_its_parts_is_not_drawn_as_the_others(app, show):
    switches = app.data.event("off-cpu", chains=True, config=3)
    app.wait(switches, "main;draw", 100 * MILLISECOND)
    assert "blocked" in show(app).text("#timeline-legend")
    assert "blocked" not in show(app, "--event", "wall-time,blocked").text("#timeline-legend")


def test_facts_and_limits_are_shown(app, show):
    app.data.lost(12)
    page = show(app)
    assert page.text("#subtitle") == "board · x86_64"
    assert page.text("#tab-facts .badge") == "3"
    page.click("#tab-flame")
    page.press("ArrowLeft")
    lost, files, mappings = page.texts(".limit")
    assert "12 samples" in lost and files.startswith("Unchecked: the names in")
    assert mappings.startswith("Unchecked: records were lost")
    assert "1000 samples" in page.text("#view-facts")


def test_hostile_names_stay_text(tmp_path, show):
    app = Named(tmp_path / "<img src=x>", NAMES, hostname=HOSTILE, event=HOSTILE)
    app.data.comm(PID, "<img src=x>")
    app.add(["main", HOSTILE], 10)
    page = show(app)
    page.hover(".box", HOSTILE)
    assert page.text("#tooltip strong") == page.text("#event") == HOSTILE
    for key, selector in (("2", "#neighbours h2"), ("3", "#listing-name"), ("4", "#view-facts")):
        page.press(key)
        assert HOSTILE in page.text(selector)
        assert page.value("document.querySelectorAll('img').length") == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_and_the_user(app, show, scheme):
    def is_dark():
        return int(page.each("body",
                             "getComputedStyle(e).backgroundColor.match(/\\d+/)[0]")[0]) < 99

    page = show(app, scheme=scheme)
    assert is_dark() == (scheme == "dark")
    page.click("#theme")
    assert is_dark() != (scheme == "dark")
    page.press("t", "?")
    assert is_dark() == (scheme == "dark") and page.texts("dialog h2") == ["Keys"]
    page.press("Escape")
    assert not page.texts("dialog h2")


def test_an_empty_profile_says_so(tmp_path, show):
    page = show(Named(tmp_path, NAMES))
    page.press("2", "e", "/", "x", "Enter", "i", "3", "n")
    assert page.text("#empty") == "This profile has no samples."


def test_without_scripts_the_top_functions_show(app, phost, browser, tmp_path):
    phost("export", "-o", tmp_path / "page.html", *app.arguments())
    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    try:
        text = browser.open(tmp_path / "page.html", ready="true").text("#fallback pre")
    finally:
        browser.call("Emulation.setScriptExecutionDisabled", value=False)
    assert ["20.00%", "app", "parse"] in [line.split() for line in text.splitlines()]


def test_too_many_stacks_keep_their_leaves(tmp_path, show):
    generator = random.Random(8)
    names = [f"f{i}" for i in range(300)]
    app = Named(tmp_path, ["main", "hot", "leaf", *names])
    app.add("main;hot", 2000)
    stacks = [["main", *generator.choices(names, k=100), "leaf"] for _ in range(6000)]
    for stack in stacks:
        app.add(stack)
    page = show(app)
    page.press("2")
    assert shares(page)["leaf"][0] == "75.00%" and shares(page)["main"][1] == "100.00%"
    page.press("End")
    assert len(shares(page)) > 200
    assert float(shares(page)["f7"][1][:-1]) == pytest.approx(
        100 * sum("f7" in stack for stack in stacks) / 8000, abs=0.01)
    page.press("/", *"[rare", "Enter")
    assert page.text("#matches").endswith("; 1 outside the table")
    page.press("4")
    assert "[rare calls]" in page.texts(".limit")[-1]


def test_a_comparison_is_coloured_by_change(tmp_path, phost, browser):
    apps = [Named(tmp_path / side, NAMES) for side in ("before", "after")]
    for app, parsing, serving in zip(apps, (400, 1000), (100, 0)):
        app.add("main;parse", parsing)
        app.add(["main", HOSTILE], 500)
        app.add("main;serve", serving)
    result = phost("diff", *(app.write() for app in apps), "--symfs", apps[0].root, "--fail-above",
                   "5", "--html", tmp_path / "diff.html", check=False)
    page = browser.open(tmp_path / "diff.html")
    assert result.returncode == 3 and "parse +26.67" in page.text("#verdict")
    assert totals(page)["Change"] == "+50.0%"
    colours = dict(page.each(".box", "[e.textContent, e.style.background]"))
    assert "--worse" in colours["parse"] and "--better" in colours[HOSTILE]
    page.click("#by-before")
    assert boxes(page)[2] == [(HOSTILE, 50), ("parse", 40), ("serve", 10)]
    page.press("i")
    assert boxes(page)[1] == [(HOSTILE, 50), ("parse", 40), ("serve", 10)]
    page.press("2")
    row = page.rows("#change-table tbody tr")[0]
    assert row[:3] + row[4:8] == ["40.00%", "66.67%", "+26.67", "Regression", "400 ms", "1 s",
                                  "parse"]
    page.press("Enter")
    assert page.texts(".box.match") == ["parse"]


@pytest.fixture
def compare_runs(tmp_path, phost, browser):
    def compare(before, after, *options):
        apps = [Named(tmp_path / side, NAMES) for side in ("before", "after")]
        for app, counts in zip(apps, (before, after)):
            for name, count in counts.items():
                app.add(["main", name], count)
        phost("diff", *(app.finish().write() for app in apps), "--symfs", apps[0].root, *options,
              "--html", tmp_path / "diff.html", check=False)
        return browser.open(tmp_path / "diff.html")

    return compare


def test_whole_runs_are_coloured_and_ordered_by_time(compare_runs):
    page = compare_runs({"parse": 1790, "draw": 200, "serve": 500, "read": 700},
                        {"parse": 2220, "draw": 4200, "serve": 510, "read": 400},
                        "--fail-above", "5")
    assert "Judged by time" in page.text("#basis") and "draw" in page.text("#verdict.bad")
    colours = dict(page.each(".box", "[e.textContent, e.style.background]"))
    assert "--worse" in colours["parse"] and "--better" in colours["read"]
    assert colours["serve"] == "var(--unknown)"
    page.hover(".box", "serve")
    assert "+10 ms, within noise" in page.text("#tooltip")
    page.press("2")
    assert [[row[-2], row[2], row[5]] for row in page.rows("#change-table tbody tr")] == [
        ["draw", "+4 s", "Regression"], ["parse", "+430 ms", "Grew"], ["read", "−300 ms", "Shrank"],
        ["serve", "+10 ms", "Within noise"]]
    assert page.texts("#change-table td.good") == ["−300 ms", "−42.9%", "Shrank"]


def test_a_run_that_took_twice_as_long_is_not_green(compare_runs):
    page = compare_runs({"parse": 500, "draw": 500}, {"parse": 1000, "draw": 1000},
                        "--fail-above", "5")
    assert page.text("#verdict.bad").startswith("Slower")


def test_a_comparison_says_what_it_left_out(compare_runs):
    page = compare_runs({"parse": 500, "draw": 500}, {"parse": 900, "draw": 100}, "--time", "0,9",
                        "-S", "parse")
    assert "Only shares can be compared" in page.text("#basis")
    assert "After: Filtered by --time 0,9 --symbols parse, which kept 90.00%" in page.text("#part")


def test_a_filtered_page_says_so_above_every_view(app, show):
    assert not show(app).texts("#part p")
    page = show(app, "-S", "draw")
    for key in "1234":
        page.press(key)
        assert page.texts("#part p") == [
            "Filtered by --symbols draw, which kept 40.00% of cpu-clock (400 of 1000 samples)"]


def test_a_page_of_a_cut_file_does_not_claim_that_nothing_was_lost(app, phost, browser, tmp_path):
    app.path.write_bytes(app.data.file_bytes()[:30001])
    said = phost("export", "-o", tmp_path / "page.html", "-i", app.path, "--symfs", app.root).stderr
    page = browser.open(tmp_path / "page.html")
    assert "cut short" in page.text("#part")
    page.press("4")
    facts = dict(zip(page.texts("#view-facts dt"), page.texts("#view-facts dd")))
    assert facts["Samples reported lost"].startswith("Unknown")
    assert sorted(page.texts(".limit")) == sorted(said.replace("phost: ", "").splitlines()) != []
