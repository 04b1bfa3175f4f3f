"""The page's schedule in Chromium."""

import pytest

from support import schedules
from support.browser import Browser

DETAILS, PLOT = "#schedule-details", "#schedule-rows canvas"
AXIS, ROW, LABELS = 20, 22, 190
CPU_ROW, CONTROL_ROW = 0, 1


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def show(chromium, phost, tmp_path):
    def export(story, **looks):
        phost("export", "-o", tmp_path / "page.html", "--deadline", "10ms", *story.arguments())
        return chromium.open(tmp_path / "page.html", **looks)

    yield export
    chromium.check_quiet()


def settle(page):
    page.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def place(page, row, across):
    return (LABELS + across * (page.box(PLOT)["width"] - LABELS), AXIS + ROW * row + ROW // 2 - 5)


def click(page, row, across):
    settle(page)
    box, (x, y) = page.box(PLOT), place(page, row, across)
    for action in ("mousePressed", "mouseReleased"):
        page.call("Input.dispatchMouseEvent", type=action, x=box["x"] + x, y=box["y"] + y,
                  button="left", clickCount=1)
    return page.text(DETAILS)


def colour(page, row, across):
    """The name of the page's colour at that place, or None."""
    settle(page)
    x, y = place(page, row, across)
    return page.value(f"""(() => {{
        const canvas = document.querySelector("{PLOT}");
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.floor({x}), -{y});
        const pixel = copy.getImageData(0, 0, 1, 1).data;
        return ["card", "user", "third-part", "worse"].find(name => {{
          canvas.style.color = `var(--${{name}})`;
          return getComputedStyle(canvas).color === `rgb(${{pixel.slice(0, 3).join(", ")}})`;
        }}) ?? null;
      }})()""")


def test_a_delay_shows_its_causes_and_stacks(show, tmp_path):
    page = show(schedules.troubled(tmp_path))
    assert page.text("#schedule-verdict").startswith("2 of 41 cycles of control (70) missed")
    assert "What to mend" in page.text(DETAILS)

    page.click("#delay-list button", "control was ready")
    details = page.text(DETAILS)
    assert "a late cycle of 14 ms, at 2.110000" in details and "encode < serve" in details
    assert "was ready while <b>?[1m& (71, real-time priority 60) ran, in encode" in details
    # The plot has the cycle in its middle half: 1 ms of running, and 13 of waiting for the CPU.
    assert [colour(page, CONTROL_ROW, x) for x in (0.1, 0.27, 0.5)] == [
        "card", "third-part", "user"]
    assert page.text("#schedule-stretch") == "28 ms shown"
    assert "was ready for 13 ms" in click(page, CONTROL_ROW, 0.5)
    assert "while <b>?[1m& (71) ran" in page.text(DETAILS)
    assert "encode < serve" in page.text(DETAILS)
    assert "(71) ran for 13 ms on CPU 0" in click(page, CPU_ROW, 0.5)

    page.press("n")
    details = page.text(DETAILS)
    assert "waited for a lock in update, held by logger" in details
    assert "logger ran its own code, in flush" in details and "flush < serve" in details
    assert "blocked for 11 ms, until logger (72) woke it" in click(page, CONTROL_ROW, 0.5)


def test_zooming_and_gaps(show, tmp_path):
    page = show(schedules.troubled(tmp_path), scheme="dark")
    assert page.text("#schedule-stretch") == "501 ms shown"
    assert colour(page, CONTROL_ROW, 0.74) is None
    assert click(page, CONTROL_ROW, 0.74).startswith("A gap of 59 ms")
    assert "a late cycle of 12 ms" in click(page, CONTROL_ROW, 0.47)
    page.press("+")
    settle(page)
    assert page.text("#schedule-stretch") == "12 ms shown"
    page.press("Escape", "Escape")
    settle(page)
    assert page.text("#schedule-stretch") == "501 ms shown" and "What to mend" in page.text(DETAILS)
    page.click("#tab-flame")
    assert page.texts("#flame [role=treeitem]")


def test_a_miss_stands_out_among_more_slices_than_pixels(show, tmp_path):
    story = schedules.Story(tmp_path)
    story.cycles(3000)
    story.preempted_cycle()
    story.cycles(3000)
    page = show(story)
    assert [colour(page, CONTROL_ROW, x) for x in (0.25, 0.501)] == ["card", "worse"]
    assert "a late cycle of 14 ms" in click(page, CONTROL_ROW, 0.5)
