"""The page from a file:// address, in Chromium and in Firefox: its address and history, its search,
what it says of a range, and whether it can be read."""

import pytest

from support import schedules, tools
from support.browser import Browser
from support.firefox import Firefox
from support.named import PID, Named

RARE, LONG = "pthread_mutex_unlock", "sqlite3VdbeRecordCompareWithSkip_and_then_a_good_deal_more"
NAMES = ["main", "parse", "read", "draw", "serve", "malloc", "malloc_trim", "lock", RARE, LONG]
CHOSEN_ROW, CHOSEN_LINE = "tr[aria-selected=true] .name:not(.hint)", ".line[aria-selected=true]"
PHONE = (400, 800)
LEGIBILITY = (tools.ROOT / "tests/support/legibility.js").read_text()


def record(folder, parsing=1500):
    """Four seconds: it parses, then draws, and then another thread serves."""
    app = Named(folder, NAMES)
    app.thread(PID + 1, "a-longish-server")
    app.add("main;parse;read", parsing)
    app.add("main;parse;malloc", 300)
    app.add("main;parse;malloc", 100, offset=9)
    app.add(f"main;parse;lock;{RARE}")
    app.add("main;draw;malloc_trim", 600)
    app.add(f"main;draw;{LONG}", 498)
    app.add(f"serve;lock;{RARE}", tid=PID + 1)
    app.add("serve;read", 1000, tid=PID + 1)
    return app


@pytest.fixture(scope="module")
def pages(phost, ptarget, tmp_path_factory):
    """A folder with a page of each kind."""
    folder = tmp_path_factory.mktemp("pages")

    def export(name, *arguments):
        phost("export", "-o", folder / f"{name}.html", *arguments)

    app, slower, group = record(folder / "a"), record(folder / "b", 2500), record(folder / "c")
    export("app", *app.arguments())
    phost("diff", app.finish().write(), slower.finish().write(), "--symfs", app.root,
          "--fail-above", 5, "--html", folder / "diff.html", check=False)
    others = [group.data.event(name, chains=True) for name in ("page-faults", "context-switches")]
    group.data.group(group.event, *others)
    for event in others:
        group.add("main;parse;read", 4, event=event, period=5)
    export("group", *group.arguments())
    export("schedule", "--deadline", "10ms", *schedules.troubled(folder).arguments())
    service = tools.compile_program(tools.native_arch(), "heap/service.c", libc="glibc")
    ptarget("record", "--heap", "-o", folder / "heap", service, 500, 20000, 500)
    export("heap", "-i", folder / "heap")
    return folder


@pytest.fixture(scope="module", params=[Browser, Firefox], ids=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    browser = request.param(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, pages):
    yield lambda name="app", place="", **looks: browser.open(pages / f"{name}.html", place=place,
                                                             **looks)
    browser.check_quiet()


def address(page):
    return page.value("location.hash")


def cursor(page):
    return page.each(".box.current", "e.ariaLabel")[0].split(",")[0]


def seen(page):
    """All that a shared link must bring back."""
    return page.value("""[document.getElementById('app').innerText, search.value,
        getComputedStyle(document.body).backgroundColor,
        [...document.querySelectorAll('main [aria-selected=true], .box.current')]
          .filter(e => e.checkVisibility()).map(e => e.textContent)]""")


def test_a_link_brings_back_the_place(show):
    page = show()
    bare = seen(page)
    page.drag("#plots", 0.1, 0.9)
    page.click("#threads button", "app")
    page.click(".box", "parse")
    page.press("ArrowDown", "ArrowRight", "t", "/", *"mall", "Enter")
    flame, flame_link = seen(page), address(page)
    assert cursor(page) == "malloc"
    page.press("2")
    page.click("th button", "Function")
    table, table_link = seen(page), address(page)
    assert bare != flame != table
    assert seen(show(place=flame_link)) == flame
    assert seen(show(place=table_link)) == table
    nonsense = "#view=heap&range=9-x&thread=5&zoom=gone&function=%ff&event=cs&theme=red&line=q"
    assert seen(show(place=nonsense)) == bare


def test_back_undoes_a_step_and_typing_is_one(show):
    page = show()
    places = [seen(page)]
    for keys in (["i"], ["ArrowDown", "Enter"], ["/", *"read", "Enter"], ["2"]):
        page.press(*keys)
        places.append(seen(page))
    page.go(-1)
    assert seen(page) == places[3]
    page.go(-1)
    assert seen(page) == places[2]
    page.go(-2)
    assert seen(page) == places[0]
    page.go(4)
    assert seen(page) == places[4]


def test_a_held_key_does_not_flood_the_history(show):
    page = show()
    page.value("""[...Array(1200).keys()].forEach(i => flame.dispatchEvent(
        new KeyboardEvent("keydown", {key: i % 2 ? "ArrowUp" : "ArrowDown"})))""")
    page.press("2")
    tools.wait_for(lambda: "view=functions" in address(page), "the address")


def test_the_cursor_outlasts_a_change_of_tab_or_theme(show):
    page = show()
    page.press(*["ArrowDown"] * 4, "ArrowRight", "t", "4", "1")
    assert cursor(page) == "malloc"
    page.press("3", "n", "ArrowDown")
    line = page.text(CHOSEN_LINE)
    page.press("t", "2")
    assert page.text(CHOSEN_ROW) == "malloc"
    page.press("3")
    assert page.text(CHOSEN_LINE) == line and "40105a" in line
    page = show("diff")
    page.press("2", "ArrowDown", "ArrowDown")
    row = page.text(CHOSEN_ROW)
    page.press("t", "1", "2")
    assert page.text(CHOSEN_ROW) == row != page.texts("td.name")[0]


def test_the_schedule_keeps_its_place(show):
    page = show("schedule")
    page.press("n", "n", "+")
    details = page.text("#schedule-details")
    assert "held by logger" in details
    link = address(page)
    page.go(-2)
    assert page.text("#schedule-stretch") == "28 ms shown"
    assert "a late cycle of 14 ms" in page.text("#schedule-details")
    page.go(-1)
    assert page.text("#schedule-stretch") == "501 ms shown"
    assert "What to mend" in page.text("#schedule-details")
    page = show("schedule", link)
    assert page.text("#schedule-stretch") == "12 ms shown"
    assert page.text("#schedule-details") == details


@pytest.mark.parametrize("place, places", [("", 2), ("#inverted=1", 1)], ids=["down", "up"])
def test_a_match_too_narrow_to_draw_is_marked_and_reached(show, place, places):
    page = show(place=place)
    page.press("/", *" mutex_unlock ", "Enter")
    assert page.text("#matches") == "1 found, in 0.05% of the total"
    assert page.each(".box.match", "[e.ariaLabel, e.offsetWidth]") == [[RARE, 4]] * places
    page.click(".box.match")
    assert page.text(".box.current") == RARE
    visited = set()
    for _ in range(places + 1):
        page.press("n")
        assert page.text(".box.current") == RARE
        visited.add(page.text("#match-place"))
    assert visited == {f"{i + 1} of {places}" for i in range(places)}


def test_matches_out_of_sight_are_told(show):
    page = show(place="#search=malloc")
    assert page.text("#matches") == "2 found, in 25.00% of the total"
    page.click(".box", "draw")
    assert page.text("#matches").endswith("; 1 outside the zoom")
    page.press("n")
    assert cursor(page) == "malloc_trim"
    page.press("n")
    assert cursor(page) == "malloc"
    page.press("2")
    page.drag("#plots", 0.5, 0.9)
    assert page.text("#matches").endswith("; 1 outside the range")
    assert show(place="#search=read&thread=70").text("#matches").endswith("more outside the thread")
    assert show(place="#search=r&view=annotation").text("#matches").endswith("; 4 not annotated")


def test_find_in_flame_graph_finds_that_function_alone(show):
    page = show(place="#view=functions&function=malloc")
    page.click("#neighbours button", "Find in flame graph")
    assert page.text("#matches") == "1 found, in 10.00% of the total"
    assert page.texts(".box.match") == ["malloc"]


def test_trust_and_the_threads_follow_the_range(show):
    def shares():
        return [float(share[:-1]) for share in page.texts("#threads .number")]

    page = show(place="#view=facts")
    assert shares() == pytest.approx([75, 25], abs=0.05)
    page.drag("#plots", 0.5, 0.9)
    assert shares() == pytest.approx([62.5, 37.5], abs=0.5)
    assert "samples add no limit of their own" in page.text("#view-facts")
    page = show(place="#view=facts&range=0-900000")
    assert page.texts("#view-facts h3")[0] == "What limits the chosen range"
    assert page.texts(".limit")[0].startswith("Only 1 sample of cpu-clock: a share can be off")
    assert not page.texts("#view-facts .good")
    assert page.text("#tab-facts .badge") == str(len(page.texts(".limit")))


@pytest.mark.parametrize("name, why", [("main", "no samples of its own"),
                                       (RARE, f"or more of their own. For its listing, run phost "
                                              f"annotate -s '{RARE}'")], ids=["caller", "cold"])
def test_a_function_without_a_listing_says_why(show, name, why):
    page = show(place=f"#view=functions&function={name}")
    page.press("3")
    assert page.text("#listing-name") == name and why in page.text("#listing-problem")
    assert not page.texts(".line")
    page.press("2")
    assert page.text(CHOSEN_ROW) == name


def test_unnamed_code_has_the_colour_of_its_legend(browser, phost, tmp_path):
    program = tmp_path / "root/bin/app"
    app = Named(tmp_path, ["main", "work"])
    app.add("main;work", 200)
    tools.run(tools.describe("x86_64", "CROSS") + "gcc", "-nostdlib", "-static", "-s", "-x",
              "assembler", "-Wl,-Ttext=0x401000,-e,0x401000,--build-id=none", "-", "-o", program,
              input=".cfi_startproc\n.fill 15, 1, 0x90\nret\n.cfi_endproc\n" * 2)
    phost("export", "-o", tmp_path / "page.html", *app.arguments())
    page = browser.open(tmp_path / "page.html")
    legend = dict(page.each("#flame-legend span",
                            "[e.textContent, getComputedStyle(e.firstChild).backgroundColor]"))
    boxes = page.each(".box", "[e.textContent, getComputedStyle(e).backgroundColor]")
    grey = [name for name, colour in boxes if colour == legend["No symbol"]]
    assert len(grey) == 2 and all(name.startswith("app+0x") for name in grey), boxes
    page.drag("#plots", 0.1, 0.9)
    page.press("4")
    assert page.texts(".limit")[0] == "100.00% is in code that has no symbol"


def test_a_page_lists_only_the_keys_that_it_has(show):
    def keys(name):
        page = show(name)
        page.press("?")
        return set(page.texts("#keys dt kbd"))

    assert keys("group") - keys("diff") == {"4", "e", "f", "a", "s", "r"}
    assert {"+", "-"} <= keys("schedule") - keys("app")


def check_legible(page, what, cut_too=True):
    found = page.value(LEGIBILITY)
    assert found["texts"] > 10 and not found["faint"], what
    assert not (cut_too and found["cut"]), (what, found["cut"])


@pytest.mark.parametrize("name", ["app", "group", "diff", "schedule", "heap"])
def test_every_view_is_legible_on_a_phone_in_both_themes(show, name):
    page = show(name, size=PHONE)
    for key, tab in enumerate(page.texts("[role=tab]"), 1):
        page.press(str(key))
        for _ in "light", "dark":
            check_legible(page, tab)
            page.press("t")
    page.press("?")
    check_legible(page, "the keys")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_faded_and_matching_boxes_keep_their_contrast(show, theme):
    for name in "app", "diff":
        page = show(name, f"#theme={theme}")
        page.click(".box", "parse")
        check_legible(page, "zoomed", cut_too=False)
        page.press("/", *"read")
        check_legible(page, "searched", cut_too=False)


@pytest.fixture(scope="module")
def real_pages(phost, testdata, rootfs, pages):
    for name in "sqlite-stack", "group":
        phost("export", "-i", testdata / f"recordings/armv7/{name}.data", "-o",
              pages / f"armv7-{name}.html", "--symfs", rootfs("armv7").path)


def test_stock_perfs_recordings_of_the_arm_board(real_pages, show):
    page = show("armv7-sqlite-stack", f"#theme=dark&search={RARE}")
    assert page.text("#matches").startswith("2 found") and len(page.texts(".box.match")) > 2
    page = show("armv7-sqlite-stack", "#theme=dark&view=functions&function=malloc", size=PHONE)
    check_legible(page, "the table")
    page.value("document.querySelector('[data-key=in-graph]').scrollIntoView()")
    page.click("#neighbours button", "Find in flame graph")
    assert page.text("#matches") == "1 found, in 3.50% of the total"
    page.press("Escape")
    check_legible(page, "the flame graph")
    page = show("armv7-group", "#view=annotation", size=PHONE)
    check_legible(page, "the annotation")
    assert min(page.each(".line .code", "e.offsetWidth")) > 100
