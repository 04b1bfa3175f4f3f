"""record --kmem, -d and -I on the ARM board, whose kernel is Debian's and has tracepoints."""

import re

from support import reports, tools
from support.builds import symfs

FILES, PAGES = 60, 200
# Pipes come and go, while the files and their pages stay.
WORK = (f"mkdir kept; for i in $(seq {FILES}); do : >kept/$i; done; "
        f"dd if=/dev/zero of=kept/1 bs=4096 count={PAGES}; true | true; true | true")


def received(phost, arm, tmp_path):
    phost("receive", arm.get("ptarget.cap", tmp_path / "ptarget.cap"), "-o", tmp_path / "perf.data")
    return tmp_path / "perf.data"


def test_the_kernels_live_allocations_and_perfs_totals(phost, board, tmp_path):
    arm = board("armv7", icount=3)
    arm.run("ptarget", "record", "--kmem", "--", "sh", "-c", WORK)
    arm.sh("rm -r kept")
    recording = received(phost, arm, tmp_path)

    ours = phost("kmem", "stat", "--slab", "--page", "-i", recording).stdout
    theirs = reports.perf("kmem", "--slab", "--page", "-i", recording, "stat").stdout
    totals = [re.findall(r"^(?:Total|Net|Internal) .*", text, re.M) for text in (ours, theirs)]
    assert len(totals[0]) == 12 and totals[0] == totals[1]

    def hits(*options):
        text = phost("kmem", "stat", "--caller", *options, "-i", recording).stdout
        rows = re.findall(r"^ (\w+)\+\w+ +\|.*?\|.*?\| +(\d+) \|", text.split("# Unconf")[0], re.M)
        return {name: sum(int(count) for each, count in rows if each == name) for name, _ in rows}

    allocated, live = hits(), hits("--live")
    assert allocated["alloc_pipe_info"] >= 2 and "alloc_pipe_info" not in live
    assert live["shmem_alloc_inode"] == FILES + 1
    (_, pages), = reports.weights(phost, "-i", recording, "--event", "pages-live", sort="comm")
    assert PAGES <= pages["dd",][0] < 1.1 * PAGES


def test_a_later_file_of_a_long_run_tells_of_the_blocks_that_it_lacks(phost, board, tmp_path):
    arm = board("armv7", icount=3)
    arm.run("ptarget", "record", "--kmem", "--", "sh", "-c", "true | true")
    phost("receive", arm.get("ptarget.cap", tmp_path / "ptarget.cap"), "-o", tmp_path / "part",
          "--switch-output", "16K")
    first, *_, last = sorted(tmp_path.glob("part.*"))
    assert "earlier file" not in phost("kmem", "stat", "-i", first).stderr
    assert "allocated in an earlier file" in phost("kmem", "stat", "-i", last).stderr


def test_top_counts_a_live_block_once(phost, board, tmp_path):
    arm = board("armv7", icount=3)
    with open(tmp_path / "printed", "w") as printed, phost.start(
            "top", "--stdio", "-d", 0.1, "--event", "slab-live", "-S", "shmem_alloc_inode",
            f"listen:{arm.desk_port}", stdout=printed) as top:
        def shown():
            return re.findall(r"([\d.]+ \w*B) .*shmem_alloc", (tmp_path / "printed").read_text())

        try:
            arm.start("ptarget", "record", "--kmem", "-o", f"tcp:10.0.2.100:{arm.desk_port}", "--",
                      "sh", "-c", "mkdir one; exec sleep 600")
            tools.wait_for(lambda: len(shown()) >= 5)
        finally:
            top.kill()
    assert len(set(shown())) == 1


def test_a_page_fault_names_its_variable(phost, board, tmp_path):
    arm = board("armv7", icount=3)
    arm.run("ptarget", "record", "-e", "faults", "-c", 1, "-d", "-W", "-Ipc", "-g", "--",
            arm.put(tools.compile_program("armv7", "touch_pages.c")))
    (_, rows), = reports.weights(phost, "-i", received(phost, arm, tmp_path), *symfs(arm.root),
                                 sort="symbol_daddr")
    assert {f"[.] zeroed+{4096 * page:#x}" for page in range(16)} <= {name for name, in rows}
    pairs = re.findall(r"(\w+) ABI:1 +pc:0x(\w+)",
                       phost("script", "-G", "-F", "ip,iregs", "-i", tmp_path / "perf.data").stdout)
    assert len(pairs) >= 16 and all(ip == pc for ip, pc in pairs)
