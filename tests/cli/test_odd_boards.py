"""Old and new SDKs, CPUs that lack an instruction, large pages, and ports left in odd modes."""

import fcntl
import os
import re
import struct
import termios

import pytest

from support import reports, tools, uclibc
from support.consoles import Console
from support.statistics import steady_split

TCGETS2, TCSETS2, BOTHER = 0x802c542a, 0x402c542b, 0o10000
TERMIOS2 = struct.Struct("4I20s2I")


def test_an_sdk_with_uclibc_and_old_kernel_headers(phost, tmp_path):
    tools.make("ptarget", f"BUILD={tmp_path}", "CROSS_COMPILE=", f"CC={uclibc.compiler()}",
               "CFLAGS=-O0 -g0 -Werror=implicit-function-declaration")
    agent = tools.Program(tmp_path / tools.native_arch() / "ptarget")
    assert "ok  mlock" in agent("doctor").stdout
    agent("record", "-g", "--", steady_split(), 0.3, cwd=tmp_path)
    report = phost("report", "-i", "ptarget.cap", "--stdio", "--no-children", cwd=tmp_path).stdout
    assert reports.shares(report).most_common(1)[0][0] == "leaf_sixty" and "middle_a" in report


def test_the_rate_does_not_depend_on_the_c_library_s_constants():
    """From glibc 2.42 on, B115200 is 115200."""
    for source in (tools.ROOT / "shared/link").glob("*.c"):
        if re.search(r"\bB\d+\b|cf[gs]et[io]?speed", source.read_text()):
            headers = tools.run("gcc", "-M", "-D_GNU_SOURCE", f"-I{tools.ROOT}", source).stdout
            assert "asm/termbits.h" in headers and "bits/termios" not in headers


def modes_of(port):
    """The flags for output and control, and the rate."""
    fields = TERMIOS2.unpack(fcntl.ioctl(port, TCGETS2, bytes(TERMIOS2.size)))
    return fields[1], fields[2], fields[-1]


@pytest.mark.parametrize("baud, code", [(921600, termios.B921600), (74880, BOTHER)])
def test_a_port_gets_every_mode_that_we_rely_on_and_then_its_own_again(phost, tmp_path, baud, code):
    with Console() as console:
        left = list(TERMIOS2.unpack(fcntl.ioctl(console.port, TCGETS2, bytes(TERMIOS2.size))))
        left[1] |= termios.OPOST | termios.OLCUC
        left[2] = left[2] & ~termios.CBAUD | BOTHER | termios.CRTSCTS | termios.CSTOPB
        fcntl.ioctl(console.port, TCSETS2, TERMIOS2.pack(*left[:-2], 250000, 250000))
        before = modes_of(console.port)
        desk = phost.start("receive", f"serial:{console.path},{baud}", cwd=tmp_path)
        tools.wait_for(lambda: modes_of(console.port)[2] == baud)
        output, control, _ = modes_of(console.port)
        desk.terminate()
        desk.communicate()
        assert control & (termios.CBAUD | termios.CRTSCTS | termios.CSTOPB) == code
        assert not output & termios.OLCUC
        assert modes_of(console.port) == before and before[2] == 250000


def test_the_powerpc_agent_runs_on_an_e500():
    """That core has neither lwsync nor the usual FPU."""
    agent = tools.agent("powerpc")
    code = tools.run("powerpc-linux-gnu-objdump", "-d", agent).stdout
    assert "\thwsync" in code and "\tlwsync" not in code
    for words, text in (["record", "--help"], "usage"), (["doctor"], "Linux"):
        result = tools.run("qemu-ppc", "-cpu", "e500v2", agent, *words, check=False)
        assert result.returncode >= 0 and text in result.stdout, result.stderr


@pytest.mark.parametrize("arch", ["armv5", "armv7"])
def test_the_arm_agents_load_with_pages_of_64_kib(arch):
    headers = tools.run("readelf", "-lW", tools.agent(arch)).stdout
    loads = [[int(word, 16) for word in line.split()[1:6]]
             for line in headers.splitlines() if line.split()[:1] == ["LOAD"]]
    page, end = 65536, 0
    for offset, address, _, _, size in loads:
        assert offset % page == address % page and address // page * page >= end
        end = address + size
    assert len(loads) >= 2 and os.path.getsize(tools.agent(arch)) < loads[1][0] + page
