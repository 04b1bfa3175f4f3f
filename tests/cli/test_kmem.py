"""phost kmem stat and the events of live blocks, on generated files and beside stock perf."""

import random
import re

import pytest

from support import memory_files, reports
from support.memory_files import Allocations


def busy(**options):
    """Blocks that are reused, freed on other CPUs, and freed without having been seen."""
    data, pick, held, pages = Allocations(**options), random.Random(1), [], []
    spare = list(range(0x1000, 0x3000, 0x100))
    data.kfree(0x9000)
    data.free_pages(9000, 2)
    for turn in range(400):
        cache = pick.random() < 0.5
        if spare and pick.random() < 0.55:
            site = pick.randint(1, 6)
            held.append(spare.pop(pick.randrange(len(spare))))
            data.kmalloc(site, held[-1], 20 * site + pick.randrange(9), 32 * site,
                         "kmem_cache_alloc" if cache else "kmalloc", cpu=turn % 2)
            pages.append((100 + 8 * turn, site % 3))
            data.alloc_pages(site, *pages[-1], flags=1 + cache * 2, type=site % 2)
        elif held:
            spare.append(held.pop(pick.randrange(len(held))))
            data.kfree(spare[-1], "kmem_cache_free" if cache else "kfree", cpu=pick.randrange(2))
            data.free_pages(*pages.pop(pick.randrange(len(pages))))
    return data


@pytest.fixture
def stat(phost, tmp_path):
    def run(data, *options, **keywords):
        return phost("kmem", "stat", "-i", data.write(tmp_path / "perf.data"), "--kallsyms",
                     memory_files.kallsyms(tmp_path / "kallsyms"), *options, **keywords)

    return run


@pytest.fixture
def held(phost, tmp_path):
    """held(data, *options): {event: {function: bytes}}, without what was merely allocated."""
    def run(data, *options):
        tables = reports.weights(phost, "-i", data.write(tmp_path / "perf.data"), "--kallsyms",
                                 memory_files.kallsyms(tmp_path / "kallsyms"), *options, sort="sym")
        return {event: {name[4:]: period for (name,), (_, period) in rows.items()}
                for event, rows in tables if event.endswith(("-live", "-unconfirmed"))}

    return run


def stock(tmp_path, *options):
    return reports.perf("kmem", "-f", "-i", tmp_path / "perf.data", *options, "stat",
                        env={"LC_ALL": "C", "PATH": "/usr/bin:/bin"}).stdout


@pytest.mark.parametrize("options", [
    "--slab", "--caller -s callsite", "--alloc -s ptr -l 5", "--caller -s bytes,hit -l 2",
    "--caller -s pingpong,callsite --alloc -s hit,ptr", "--time 1.1,1.3 --caller"])
def test_slab_tables_are_perfs(stat, tmp_path, options):
    ours = stat(busy(), "--raw-ip", *options.split()).stdout
    assert reports.body(ours) == reports.body(stock(tmp_path, "--raw-ip", *options.split()))


def test_page_totals_are_perfs(stat, tmp_path):
    ours, theirs = stat(busy(), "--page").stdout, stock(tmp_path, "--page")
    totals = [re.findall(r"^Total .*", text, re.M) for text in (ours, theirs)]
    assert len(totals[0]) == 6 and totals[0] == totals[1]
    orders = [re.findall(r"^ +\d+ +[\d.].*", text, re.M) for text in (ours, theirs)]
    assert len(orders[0]) == 11 and orders[0] == orders[1]


def test_byte_order_and_word_size_change_nothing(stat):
    options = ["--slab", "--page", "--alloc", "--live"]
    expected = re.sub(r"\| site_\d", "", stat(busy(), *options).stdout)
    assert "Live bytes" in expected
    for form in ({"big_endian": True}, {"big_endian": True, "word_size": 4}):
        assert re.sub(r"\| site_\d", "", stat(busy(**form), *options).stdout) == expected


def test_live_slabs_are_given_as_an_upper_bound(stat):
    assert "upper bound: a bulk free" in stat(busy(), "--live").stderr


def leaky():
    data = Allocations()
    data.kmalloc(1, 0x1000, time=2 * 10**9)
    data.kmalloc(1, 0x2000)
    data.kmalloc(2, 0x3000, 100, 128, pid=8)
    data.alloc_pages(3, 40, order=2)
    data.alloc_pages(4, 50)
    data.kfree(0x3000, time=3 * 10**9)
    data.free_pages(50)
    return data


def test_live_blocks_are_summed_by_call_site(stat, held):
    assert held(leaky()) == {"slab-live": {"site_1": 64}, "pages-live": {"site_3": 16384}}
    text = stat(leaky(), "--slab", "--page", "--live").stdout
    assert re.findall(r"^ (site\S+) +\| +(\d+)/", text, re.M) == [("site_1+10", "64")]
    assert re.findall(r"^ +(\d+) \|.*\| (\w+) +\| (site.*)", text, re.M) == [("16", "K", "site_3")]
    assert "Live bytes: 64 in 2 allocations" in text


def test_time_gives_what_was_live_at_its_end(held):
    assert held(leaky(), "--time", ",2.5")["slab-live"] == {"site_1": 64, "site_2": 128}
    assert held(leaky(), "--time", "2.0005,2.5")["slab-live"] == {"site_1": 32, "site_2": 128}


def test_a_filter_keeps_the_frees_of_other_tasks(stat):
    text = stat(leaky(), "--comms", "other").stdout
    assert re.findall(r"Total bytes (?:allocated|freed): +(\d+)", text) == ["128", "128"]


def test_a_lost_free_is_not_a_leak(stat, held):
    data = Allocations()
    data.kmalloc(1, 0x1000)
    data.lost(3)
    data.kmalloc(2, 0x2000)
    assert held(data) == {"slab-live": {"site_2": 32}, "slab-unconfirmed": {"site_1": 32}}
    result = stat(data, "--live")
    assert "Net total bytes allocated: unknown" in result.stdout
    assert "Frees may have been lost 1 time" in result.stderr


def test_a_ring_that_ended_full_confirms_nothing(held):
    data = Allocations()
    data.kmalloc(1, 0x1000, cpu=1)
    data.kmalloc(2, 0x2000)
    data.sideband(memory_files.LOST_SAMPLES, data.pack("Q", 5), 0)
    assert list(held(data)) == ["slab-unconfirmed"]


def test_blocks_that_are_freed_without_a_record_are_not_leaks(held):
    data = Allocations()
    for site, address in [(1, 0x1000), (1, 0x2000), (2, 0x1000)]:
        data.kmalloc(site, address)
    assert held(data) == {"slab-live": {"site_2": 32}, "slab-unconfirmed": {"site_1": 32}}


def test_sampled_allocations_are_never_live(held):
    data = Allocations()
    data.kmalloc(1, 0x1000, period=10)
    assert list(held(data)) == ["slab-unconfirmed"]


def test_failed_allocations_hold_nothing(stat, held):
    data = Allocations()
    data.kmalloc(1, 0)
    data.kmalloc(1, 16, 0, 0)
    data.alloc_pages(1, 2**64 - 1, order=3)
    assert held(data) == {}
    assert re.search(r"failures +: +1 +\[ +32 KB", stat(data, "--page").stdout)


def test_a_sample_too_short_for_its_format_is_left_out(stat):
    data = leaky()
    data.sample(data.by_name["kfree"], 7, memory_files.CALL, raw=b"1234")
    assert "left out 1 samples" in stat(data).stderr


@pytest.mark.parametrize("options, status, message", [
    ("--page", 1, "has no page allocations; record with --kmem"),
    ("--live", 1, "has no slab frees"),
    ("--caller -s size", 2, "'size' is not a sort key"),
    ("--caller -l many", 2, "--line needs a whole number")])
def test_errors_name_their_cause(stat, options, status, message):
    data = Allocations({"kmalloc": memory_files.ALLOCATION})
    data.kmalloc(1, 0x1000)
    result = stat(data, *options.split(), check=False)
    assert (result.returncode, message in result.stderr) == (status, True), result.stderr


@pytest.mark.parametrize("options, message", [
    ("--kmem -C 0", "must see every free"), ("--kmem --overwrite", "must see every free"),
    ("--off-cpu -d", "none of -d, -W and -I"), ("--kmem --sampler ptrace", "need perf events")])
def test_the_agent_refuses_what_would_mislead(ptarget, tmp_path, options, message):
    result = ptarget("record", *options.split(), "--", "true", check=False, cwd=tmp_path)
    assert result.returncode and message in result.stderr
