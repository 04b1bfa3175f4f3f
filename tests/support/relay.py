"""A bad line between an agent and the desk: slow, damaging, and cut now and then."""

import os
import random
import re
import select
import socket
import tempfile
import threading
import time
import tty
from collections import namedtuple

BAUD_115200 = 11520
KERNEL_MESSAGE = b"[  123.456789] usb 1-1: device descriptor read/64, error -71\r\n"
Closing = namedtuple("Closing", "samples lost")


def closing(stderr):
    """The counts in the last line of `ptarget record` or `phost receive`."""
    match = re.search(r"(\d+) samples, (?:at least )?(\d+) lost", stderr.splitlines()[-1])
    assert match, stderr
    return Closing(*map(int, match.groups()))


class Direction:
    """One way of the line. `sent` is what went in, before any damage, and `suffix` is added to
    each piece that passes."""

    def __init__(self, rate, damage, seed):
        self.rate, self.damage, self.random = rate, damage, random.Random(seed)
        self.sent, self.pending, self.faults = bytearray(), b"", 0
        self.free_at, self.wired, self.suffix = 0.0, True, b""
        self.next_fault = self._interval()

    def _interval(self):
        return int(self.random.expovariate(1 / self.damage)) if self.damage else float("inf")

    def take(self, data):
        self.sent += data
        out = b""
        while self.next_fault < len(data):
            at = self.next_fault
            flipped = bytes([data[at] ^ 1 << self.random.randrange(8)])
            out += data[:at] + self.random.choice([b"", flipped, data[at:at + 1] + KERNEL_MESSAGE])
            data, self.next_fault = data[at + 1:], self._interval()
            self.faults += 1
        self.next_fault -= len(data)
        out += data + self.suffix
        if self.rate:
            self.free_at = max(self.free_at, time.monotonic() - 0.05) + len(out) / self.rate
        self.pending = out if self.wired else b""


class Relay:
    """rate: bytes a second each way. damage: one byte in this many is dropped, flipped or followed
    by a kernel message. `up` goes to the desk, and `down` to the agent."""

    def __init__(self, rate=None, damage=None, seed=1):
        self.up, self.down = Direction(rate, damage, seed), Direction(rate, damage, seed + 1000)
        self.cuts, self._cut_seconds, self._running = 0, None, True
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        self._close()

    def cut(self, seconds=0.1):
        """Breaks the line, once it is carrying something, and returns when it is back."""
        carried = len(self.up.sent)
        deadline = time.monotonic() + 120
        while len(self.up.sent) < carried + 40:
            assert time.monotonic() < deadline, "the line stays silent"
            time.sleep(0.002)
        self._cut_seconds = seconds
        while self._cut_seconds is not None:
            time.sleep(0.002)
        self.cuts += 1

    def _carry(self, agent, desk):
        """Until a cut, a hang-up or the end."""
        ways = [(self.up, agent, desk), (self.down, desk, agent)]
        while self._running and self._cut_seconds is None:
            now = time.monotonic()
            due = [each for each in ways if now >= each[0].free_at]
            readable, writable, _ = select.select(
                [source for way, source, _ in due if not way.pending],
                [sink for way, _, sink in due if way.pending], [], 0.005)
            for way, source, sink in ways:
                try:
                    if source in readable:
                        data = os.read(source, 128 if way.rate else 65536)
                        if not data:
                            return
                        way.take(data)
                    elif sink in writable:
                        way.pending = way.pending[os.write(sink, way.pending):]
                except BlockingIOError:
                    pass
                except OSError:
                    return


class SerialRelay(Relay):
    """Two ptys, or one and a board's port. Give `agent` and `desk` to the programs as LINK.

    The ports have names of their own. A program that outlives the relay opens its port again, and
    under the kernel's name it would find another test's pty.
    """

    def __init__(self, board_port=None, **options):
        super().__init__(**options)
        self._fds, self._ports = [], tempfile.TemporaryDirectory(prefix="ports-")
        if board_port:
            self._agent = os.open(board_port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            self._fds.append(self._agent)
            tty.setraw(self._agent)
            self.agent = "serial:/dev/desk"
        else:
            self._agent, self.agent = self._make_pty("agent")
        self._desk, self.desk = self._make_pty("desk")

    def _make_pty(self, name):
        master, slave = os.openpty()
        tty.setraw(slave)
        os.set_blocking(master, False)
        self._fds += [master, slave]
        port = os.path.join(self._ports.name, name)
        os.symlink(os.ttyname(slave), port)
        return master, f"serial:{port},115200"

    def _run(self):
        while self._running:
            self._carry(self._agent, self._desk)
            seconds, self._cut_seconds = self._cut_seconds, None
            if seconds is not None:
                self.up.wired = self.down.wired = False
                self.up.pending = self.down.pending = b""
                threading.Timer(seconds, self._plug_in).start()

    def _plug_in(self):
        self.up.wired = self.down.wired = True

    def cut(self, seconds=0.1):
        super().cut(seconds)
        time.sleep(seconds)

    def _close(self):
        self._ports.cleanup()
        for fd in self._fds:
            os.close(fd)


class TcpRelay(Relay):
    """The agent connects to `port`, and the relay to the desk, which listens on `desk_port`."""

    def __init__(self, port, desk_port, **options):
        super().__init__(**options)
        self._listener = socket.create_server(("127.0.0.1", port))
        self._listener.settimeout(0.01)
        self._desk_port = desk_port
        self.agent, self.desk = f"tcp:127.0.0.1:{port}", f"listen:{desk_port}"

    def _run(self):
        while self._running:
            try:
                with self._listener.accept()[0] as agent, \
                        socket.create_connection(("127.0.0.1", self._desk_port)) as desk:
                    agent.setblocking(False)
                    desk.setblocking(False)
                    self._carry(agent.fileno(), desk.fileno())
            except OSError:
                pass
            self.up.pending = self.down.pending = b""
            if self._cut_seconds is not None:
                time.sleep(self._cut_seconds)
                self._cut_seconds = None

    def _close(self):
        self._listener.close()
