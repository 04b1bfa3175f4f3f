"""An export marks the chains of stacks that stop early, and junk in a kernel's chain is no mark."""

import pytest

from support import perfdata
from support.exports import perf_stacks
from support.named import MILLISECOND, PID, Named
from support.unwinding import folded

MARK = perfdata.CONTEXT[perfdata.USER]
KERNEL_LIMIT = 127
ABI_64, X86_IP = 2, 8


@pytest.fixture
def app(tmp_path):
    return Named(tmp_path, ["main", "work"])


def add_chain(app, event, entries, parts=()):
    """A sample in work(), whose chain has these entries after the sampled address."""
    ip = app.addresses["work"] + 4
    chain = app.data.pack(f"{len(entries) + 3}Q", len(entries) + 2, MARK, ip, *entries)
    app.data.sample(event, PID, ip, parts={perfdata.CALLCHAIN: chain, **dict(parts)})


def with_register(app, event):
    """As perf records -g on AArch64: an export rewrites such chains. Returns a sample's part."""
    event.sample_type |= perfdata.REGS_USER
    event.registers = 1 << X86_IP
    return {perfdata.REGS_USER: app.data.pack("QQ", ABI_64, app.addresses["work"] + 4)}


def export(phost, app, source, name="export.data"):
    target = source.with_name(name)
    phost("export", "--format", "perf", "-i", source, "--symfs", app.root, "-o", target)
    return target


def add_wait(app, switches, entries, parts=()):
    add_chain(app, switches, entries, parts)
    app.data.switch(PID, perfdata.MISC_SWITCH_OUT, time=app.data.time)
    app.data.switch(PID, time=app.data.time + 5 * MILLISECOND)


@pytest.mark.parametrize("has_register", [False, True])
def test_junk_that_looks_like_the_mark(phost, app, has_register):
    """The kernel stores whatever word a false frame pointer leads to, and the mark is just -512."""
    parts = with_register(app, app.event) if has_register else {}
    for _ in range(2):  # The first chain is the longest so far, which takes a path of its own.
        add_chain(app, app.event, [app.addresses["main"] + 4] * 3, parts)
        add_chain(app, app.event, [app.addresses["main"] + 4, MARK], parts)
    for path in app.write(), export(phost, app, app.path):
        assert folded(phost, path, app.root) == {"main;main;main;work": 2, "main;work": 2}
        report = phost("report", "--stdio", "-i", path, "--symfs", app.root)
        assert "exported from" not in report.stdout + report.stderr


def test_junk_is_no_mark_in_a_derived_event(phost, app):
    add_wait(app, app.data.event("off-cpu", chains=True), [app.addresses["main"] + 4, MARK])
    for path in app.write(), export(phost, app, app.path):
        assert set(folded(phost, path, app.root)) == {"main;work"}


def test_a_derived_event_keeps_the_mark(phost, app):
    switches = app.data.event("off-cpu", chains=True)
    add_wait(app, switches, [app.addresses["work"] + 4] * (KERNEL_LIMIT - 1),
             with_register(app, switches))
    once = export(phost, app, app.write())
    for path in app.path, once, export(phost, app, once, "again.data"):
        assert set(folded(phost, path, app.root)) == {"[incomplete]" + ";work" * KERNEL_LIMIT}


def test_a_caller_at_address_zero_hides_no_mark(phost, app):
    """Callers are exported less one, and -1 is among the values that perf keeps for markers."""
    add_chain(app, app.event, [app.addresses["main"] + 4] * (KERNEL_LIMIT - 2) + [0],
              with_register(app, app.event))
    stack = "[unknown];" + "main;" * (KERNEL_LIMIT - 2) + "work"
    exported = export(phost, app, app.write())
    for path in app.path, exported:
        assert folded(phost, path, app.root) == {"[incomplete];" + stack: 1}
    assert perf_stacks(exported, "--symfs", app.root) == {stack: 1}
