"""The terminal browser in tmux, by keys and by what the screen shows."""

import os
import random
import re
import signal
from contextlib import ExitStack

import pytest

from support import kernels, listings, perfdata, reports, staged, tools
from support.naming import install
from support.perfdata import PerfData
from support.terminal import Terminal

COLOUR = re.compile(r"\x1b\[(\d+;)*(3[0-7]|4[0-7])[;m]")


@pytest.fixture
def browse(phost, tmp_path):
    """browse(recording, *options): a Terminal that shows it."""
    with ExitStack() as stack:
        def start(recording, *options, command="report", ready=r"\? keys", **settings):
            recording.write(tmp_path / "perf.data")
            terminal = stack.enter_context(Terminal(phost, command, *options, cwd=tmp_path,
                                                    **settings))
            terminal.expect(ready)
            return terminal
        yield start


def annotated(**options):
    program = listings.split("x86_64")
    return listings.scattered(program, path=str(program), **options)


def three_events(grouped=False):
    """Each event has a hottest function of its own."""
    data = PerfData()
    events = [data.event(name) for name in ("cpu-clock", "task-clock", "page-faults")]
    if grouped:
        data.group(*events)
    staged.start(data)
    for event, hottest in zip(events, listings.LEAVES):
        for name in listings.LEAVES:
            data.sample(event, staged.PID, staged.stack(name), period=8 if name == hottest else 1)
    return data


def test_the_list_and_its_help(browse):
    terminal = browse(staged.split(chains=False))
    terminal.expect(r"^Samples: 10 of event 'cpu-clock'",
                    r"Overhead +Command +Shared Object +Symbol",
                    r"60.00% +split +split +\[.\] leaf_sixty\n +30.00% .* leaf_thirty\n +10.00%")
    terminal.press("Down").expect_cursor("leaf_thirty")
    terminal.press("End").expect_cursor("leaf_ten")
    terminal.press("Home").expect_cursor("leaf_sixty")
    terminal.press("?").expect("annotate", "Shift-Tab", "zoom", "quit", without=["More below"])
    terminal.press("q").expect(without=["Shift-Tab"])
    terminal.press("Enter").expect("Annotate leaf_sixty", r"Zoom into the split \(7\) thread")
    terminal.press("Enter").expect("Percent", "jne")
    terminal.press("q").expect("Overhead")
    assert terminal.press("q").status() == 0


def test_trees_fold_by_callee_and_by_caller(browse):
    terminal = browse(staged.split())
    terminal.expect(r"^\+ +100.00% +0.00% .* main$", without=["→"])
    terminal.type("/outer").press("Enter", "Enter").expect(
        r"^- .* outer\n +60.00% +\+ → middle_a\n +30.00% +\+ → middle_b\n +10.00% +\+ → middle_c")
    terminal.press("Down", "Right").expect(r"- → middle_a\n +60.00% +60.00% +→ leaf_sixty")
    terminal.press("Left").expect(without=["leaf_sixty"])
    terminal.press("Left").expect_cursor("outer")
    terminal.press("c").expect(r"100.00% +← main", without=["middle_a"])
    terminal.press("C").expect(without=["←"])
    terminal.press("c", "e").expect("→ leaf_sixty", "→ leaf_thirty", "→ leaf_ten")
    terminal.press("C", "Escape").expect(r"\] main", without=["→"])
    terminal.press("E", "End").expect("← middle_c")


def test_a_leaf_opens_on_its_callers(browse):
    terminal = browse(staged.split(), "--no-children")
    terminal.press("+").expect(r"leaf_sixty\n +60.00% +- ← middle_a\n.*← outer\n.*← main\n")
    terminal.press("Down", "Down", "a").expect(r"^outer ", "call .*<middle_a>")


@pytest.mark.parametrize("order", ["caller", "callee"])
def test_a_tree_has_the_shares_of_the_text_report(browse, phost, tmp_path, order):
    terminal = browse(staged.tangle(3), "-g", order, "-s", "sym", rows=50)
    arrow = "→" if order == "caller" else "←"
    screen = terminal.type("/middle_a").press("Enter", "Enter").expect(arrow)
    stacks = phost("report", "--no-children", "-s", "sym", "-g", "folded,0,caller,period",
                   cwd=tmp_path)
    paths = [(int(period), path.split(";")) for period, path in
             re.findall(r"^(\d+) (\S+)$", stacks.stdout, re.M)]
    total, sums = sum(period for period, _ in paths), {}
    for period, path in paths:
        path = path if order == "caller" else path[::-1]
        if "middle_a" in path[:-1]:
            name = path[path.index("middle_a") + 1]
            sums[name] = sums.get(name, 0) + period
    shown = re.findall(rf"^ +([\d.]+)%.* {arrow} (\S+)$", screen, re.M)
    assert len(sums) > 1 and {name: share for share, name in shown} == {
        name: f"{100 * period / total:.2f}" for name, period in sums.items()}


def test_search_narrows_while_it_is_typed(browse):
    terminal = browse(staged.split())
    terminal.type("/LEAF_t").expect("leaf_thirty", "leaf_ten", without=["leaf_sixty", "main"])
    terminal.type("x").expect("Nothing matches")
    terminal.press("BSpace", "e", "Enter").expect("Search: LEAF_te", "leaf_ten", without=["thirty"])
    terminal.press("Escape").expect("leaf_sixty", without=["Search"])
    terminal.type("L20").press("Enter").expect("leaf_thirty", without=["leaf_ten"])
    terminal.type("Lmuch").press("Enter").expect("'much' is not a percentage")


def test_zooms_into_a_thread_and_an_object(browse):
    data = staged.split(chains=False)
    staged.start(data, pid=8, comm="worker")
    data.mmap(8, 0x5000, 0x1000, "/lib/libother.so")
    data.sample(data.events[0], 8, staged.stack("outer"), period=2000)
    data.sample(data.events[0], 8, 0x5010, period=1000)
    terminal = browse(data)
    terminal.press("t").expect(r"Thread: worker \(8\)", "50.00% .* outer", "libother",
                               without=["leaf_"])
    terminal.press("F").expect("66.67% .* outer")
    terminal.press("d").expect("DSO: split", "100.00% .* outer", without=["libother"])
    terminal.press("t").expect("leaf_sixty", without=["Thread:", "libother"])
    terminal.press("Escape").expect("libother", without=["DSO:"])
    terminal.press("w").expect("Unresolved: .*", "libother.so")


def test_tab_cycles_through_the_events_and_wraps(browse):
    terminal = browse(three_events())
    for key, event, hottest in [("Tab", "task-clock", "thirty"), ("Tab", "page-faults", "ten"),
                                ("Tab", "cpu-clock", "sixty"), ("BTab", "page-faults", "ten"),
                                ("BTab", "task-clock", "thirty")]:
        terminal.press(key).expect(f"of event '{event}'", f"Symbol\n +80.00% .*leaf_{hottest}")


def test_a_groups_columns(browse):
    terminal = browse(three_events(grouped=True), "--group")
    terminal.expect("cpu-clock +task-clock +page-faults .*\n +80.00% +10.00% +10.00% .* leaf_sixty")
    terminal.press("2").expect("Symbol\n +10.00% +10.00% +80.00% .* leaf_ten")
    terminal.press("a").expect("cpu-clock +task-clock +page-faults", "100.00 +100.00 +100.00")
    terminal.press("q", "g").expect("of event 'cpu-clock'", without=["task-clock"])


def test_time_off_the_cpu(browse):
    data = PerfData()
    clock = data.event("cpu-clock", chains=True)
    switches = data.event("off-cpu", chains=True, flags=[perfdata.CONTEXT_SWITCH])
    staged.start(data)
    data.sample(clock, staged.PID, staged.stack("main leaf_ten"), period=10**9, time=2 * 10**9)
    data.sample(switches, staged.PID, staged.stack("main outer"), time=2 * 10**9 + 1)
    data.switch(staged.PID, perfdata.MISC_SWITCH_OUT, event=switches, time=2 * 10**9 + 2)
    data.switch(staged.PID, event=switches, time=5 * 10**9 + 2)
    terminal = browse(data)
    terminal.expect("wall-time +on-cpu +blocked +preempted", r"75.00% +0.00% +75.00% .* outer",
                    "event 'wall-time', Time: 4.000 s")
    terminal.press("Enter").expect(r"25.00% +25.00% +0.00% .*→ leaf_ten")
    terminal.press("Tab").expect("event 'cpu-clock'")


def test_annotation_by_keys(browse, phost, tmp_path):
    terminal = browse(annotated(), "--objdump", listings.spy(tmp_path), "-s", "sym")
    text = phost("annotate", "leaf_sixty", cwd=tmp_path).stdout
    ranked = sorted(listings.hits(listings.parse(text)[0]).items(),
                    key=lambda hit: -float(hit[1][0]))
    hot = [rf"{share} │.* {address:x}: " for address, (share,) in ranked]

    terminal.press("a").expect(r"^leaf_sixty ", r"18 +sum = sum \* sum \+ i;", r"▸ +\w+: +imul")
    terminal.expect_cursor(hot[0])
    assert re.search(r"\x1b\[31m +[\d.]+", terminal.coloured())
    for key, rank in (("Tab", 1), ("Tab", 2), ("H", 0), ("BTab", -1), ("Tab", 0)):
        terminal.press(key).expect_cursor(hot[rank])
    terminal.press("s").expect(without=["sum ="])
    terminal.type("/jne").press("Enter").expect(r"┌▸ ", r"└ .*↑ jne")
    target = re.search(r"jne +(\w+)", terminal.screen())[1]
    terminal.press("Enter").expect_cursor(rf"▸ +{target}:")
    terminal.press("BSpace").expect_cursor("jne")
    terminal.press("o").expect(r"c3 +← ret")
    terminal.press("t").expect("Period")
    terminal.press("l").expect(r"[\d.]+ split.c:18")
    terminal.press("q", "q").expect("Self")
    terminal.press("a").expect("jne")
    assert (tmp_path / "runs").read_text().count("\n") == 1


def test_calls_are_followed_and_left(browse):
    terminal = browse(annotated(functions=["outer", "leaf_ten"]), "outer", command="annotate")
    terminal.type("/<middle_b>").press("Enter", "Enter").expect("^middle_b ")
    terminal.press("q").expect_cursor("<middle_b>")
    terminal.press(">").expect("^leaf_ten ")
    assert terminal.press("q").status() == 0


def test_annotate_opens_on_the_hottest_function_and_switches_events(browse):
    terminal = browse(three_events(), command="annotate")
    terminal.expect("^leaf_sixty .* of cpu-clock")
    terminal.press("e").expect("^leaf_sixty .* of task-clock")
    terminal.press("Escape").expect("80.00% .* leaf_thirty")


def test_what_cannot_be_annotated_is_explained(browse, tmp_path):
    (tmp_path / "kallsyms").write_text(
        f"{kernels.TEXT:x} T _text\n{kernels.TEXT + 16:x} T schedule\n"
        f"{kernels.TEXT + 64:x} T _etext\n")
    recording = kernels.kernel_recording(kernels.TEXT, [20])
    terminal = browse(recording, "--kallsyms=kallsyms")
    terminal.press("a").expect("Can't annotate", "--vmlinux")
    terminal.press("q", "k").expect(r"DSO: \[kernel")
    terminal = browse(recording, "--kallsyms=kallsyms", command="annotate", ready="vmlinux")
    assert terminal.status() == 1


def test_resizing(browse):
    terminal = browse(staged.split())
    terminal.press("E", "?").resize(120, 40).expect(r"^.{20}│ Up Down")
    for size in ((2, 2), (9, 4), (30, 6)):
        terminal.resize(*size).press("Down", "q", "a", "Tab", "?", "q", "q", "?")
    terminal.resize(80, 24).press("q", "C", "Home").expect("Children +Self", "leaf_ten")
    assert terminal.press("q").status() == 0


def test_no_color_and_an_ascii_locale(browse):
    assert COLOUR.search(browse(annotated()).coloured())
    terminal = browse(annotated(), env={"NO_COLOR": "1", "LC_ALL": "C"})
    assert not COLOUR.search(terminal.coloured())
    terminal.press("Down").expect_cursor("leaf_thirty")
    assert terminal.press("a").expect(r"\^ jne").isascii()
    assert not COLOUR.search(terminal.coloured())


def test_long_wide_and_hostile_names_stay_on_their_lines(browse, tmp_path):
    names = {"leaf_sixty": "long_" * 400 + "end", "leaf_thirty": "関数" * 40,
             "leaf_ten": "%s%n$(touch pwned)'\"\x1b]0;owned\x07\x1b[2J"}
    plain = listings.split("x86_64")
    program = install(plain, tmp_path / "`touch pwned`\x1b[2J",
                      *(f"--redefine-sym={old}={new}" for old, new in names.items()))
    recording = listings.scattered(plain, path=str(program))
    terminal = browse(recording)
    terminal.expect(r"long_long_\w*…\n.*(関数)+.?… ?\n.*%s%n\$\(touch pwned\)'\"\?\]0;")
    terminal.press(*"." * 3).expect(without=[r"\[\.\]"])
    terminal.press("i").expect("More below")
    terminal.press("End").expect("_end")
    terminal.press("q", "End", "a").expect(r"^%s%n\$\(touch pwned", "jne")
    assert "owned" not in terminal.tmux("display", "-p", "#{pane_title}")
    assert not (tmp_path / "pwned").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT])
def test_a_signal_restores_the_terminal(browse, number):
    terminal = browse(staged.split())
    terminal.press("?").expect("Keys")
    os.kill(terminal.pid(), number)
    assert terminal.status() == (128 + number if number == signal.SIGABRT else 0)


def test_it_ends_when_its_terminal_goes(phost, tmp_path):
    staged.split().write(tmp_path / "perf.data")
    with Terminal(phost, "report", cwd=tmp_path) as terminal:
        terminal.expect("leaf_sixty")
        pid = terminal.pid()
    tools.wait_for(lambda: not os.path.exists(f"/proc/{pid}/exe"), "its end")


def test_a_slow_input_shows_progress_and_keys_come_from_the_terminal(phost, tmp_path):
    data = staged.split()
    head = data.pipe_bytes()
    os.mkfifo(tmp_path / "fifo")
    with Terminal(phost, "report", cwd=tmp_path, redirect="<fifo") as terminal:
        with open(tmp_path / "fifo", "wb", buffering=0) as fifo:
            fifo.write(head)
            terminal.wait(lambda: fifo.write(b"".join(data.records[2:]) * 2000)
                          and "Loading" in terminal.screen(), "progress")
        terminal.expect("60.00% .* leaf_sixty")
        assert terminal.press("q").status() == 0 and "Loading" not in terminal.screen()


@pytest.mark.parametrize("options, env", [(["--stdio"], {}), ([], {"TERM": "dumb"}),
                                          ([], {"TERM": "no-such-terminal"})])
def test_text_where_there_is_to_be_no_browser(browse, options, env):
    terminal = browse(staged.split(chains=False), *options, env=env, ready="leaf_ten")
    assert terminal.status() == 0 and reports.shares(terminal.screen())["leaf_sixty"] == 60


def test_random_keys_break_nothing(browse):
    chance = random.Random(7)
    keys = [*"aceEC+-tdkgoFnpVimwsjlbHON<>.,012", "Up", "Down", "Down", "Down", "NPage", "PPage",
            "End",
            "Home", "Left", "Right", "Enter", "Tab", "BTab", "BSpace"]
    for recording in (staged.tangle(1), annotated(members=["task-clock"])):
        terminal = browse(recording, columns=60, rows=12)
        terminal.tmux("send-keys", "--", *chance.choices(keys, k=600))
        assert terminal.press("x", "Q").status() == 0
