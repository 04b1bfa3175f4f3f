"""A booted board that runs many commands, on top of the runner tests/qemu/board."""

import os
import random
import select
import signal
import socket
import struct
import subprocess
import tempfile
import termios
from pathlib import Path

from support import tools

RUNNER = tools.ROOT / "tests/qemu/board"
BOARDS = ["armv7", "aarch64", "mips", "riscv64"]
SERVER_PORT = 7
BOOT_SECONDS = 180
_claims = []


def free_port():
    """A loopback port that no other test, and no outgoing connection, will take."""
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0ptarget-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port


class Job:
    """A request that the board is working on."""

    def __init__(self, port, kind, data, args):
        self.args, self.pid, self.returncode = args, None, None
        self.output = {b"1": bytearray(), b"2": bytearray()}
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.reader = self.socket.makefile("rb")
        self._send(kind, data)

    def _send(self, kind, data):
        self.socket.sendall(kind + struct.pack(">I", len(data)) + data)

    def _receive_until(self, condition, timeout=300):
        while not condition():
            assert self.returncode is None, f"{self.args} ended early: {self.output}"
            self.socket.settimeout(timeout)
            header = self.reader.read(5)
            assert len(header) == 5, f"the board stopped during {self.args}: {self.output}"
            kind, size = struct.unpack(">cI", header)
            data = self.reader.read(size)
            if kind == b"P":
                self.pid = int(data)
            elif kind == b"X":
                self.returncode = int(data)
            else:
                self.output[kind] += data

    def wait_for(self, text):
        """Waits until the command has printed this, on either stream."""
        self._receive_until(lambda: any(text.encode() in each for each in self.output.values()))

    def send_signal(self, number):
        """SIGINT, SIGKILL and SIGTERM are the same everywhere; MIPS has its own SIGUSR2, 17."""
        self._send(b"K", str(int(number)).encode())

    def wait(self, check=True, timeout=300, text=True):
        self._receive_until(lambda: self.returncode is not None, timeout)
        self.close()
        streams = [each.decode(errors="replace") if text else bytes(each)
                   for each in self.output.values()]
        result = subprocess.CompletedProcess(self.args, self.returncode, *streams)
        return tools.checked(result, check)

    def close(self):
        """Kills the command and its children, if it still runs."""
        self.reader.close()
        self.socket.close()


class Board:
    """Commands run as root in /job, which is on PATH. The ARM boards have busybox.

    serial      the desk's end of the board's /dev/desk
    console     the desk's end of the console, with a shell on it, if console=True
    board_port  the desk's tcp:127.0.0.1:PORT reaches the board's listen:0.0.0.0:PORT
    desk_port   the board's tcp:10.0.2.100:PORT, or desk:PORT, reaches the desk's listen:PORT
    root        a folder with all that was put, for --symfs
    kernel      the folder with its image and config, and on mips its vmlinux
    """

    def __init__(self, arch, roots=(), console=False, icount=None, options=()):
        self.arch, self.jobs = arch, []
        self.kernel = Path(tools.toolchains("kernel", arch))
        self._temporary = tempfile.TemporaryDirectory(prefix="board-")
        folder = Path(self._temporary.name)
        self.root, self.serial = folder / "root", folder / "serial"
        self.console = folder / "console" if console else None
        self.root.mkdir()
        self._port, self.board_port, self.desk_port = free_port(), free_port(), free_port()
        server = tools.compile_program(arch, "board_server.c", "-Os")
        command = [
            RUNNER, arch, "--timeout", 3600, "--serial", self.serial,
            # Under --icount the cores take turns, and one that spins for the other takes minutes.
            *([] if icount is None else ["--icount", icount, "--append", "nosmp"]), *options,
            "--forward", f"{self._port}:{SERVER_PORT}", "--forward", self.board_port,
            "--reach", self.desk_port, *(["--console", self.console] if console else []),
            *(word for root in roots for word in ("--root", root)),
            "--file", f"{server}:/sbin/board_server", "--", "board_server", SERVER_PORT]
        self.runner = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL,
                                       stdout=subprocess.PIPE)
        if not select.select([self.runner.stdout], [], [], BOOT_SECONDS)[0] or \
                self.runner.stdout.readline() != b"ready\n":
            self.close()
            raise AssertionError(f"the {arch} board did not boot")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Pulls the plug."""
        self.runner.send_signal(signal.SIGTERM)
        self.runner.wait()
        self.runner.stdout.close()
        self._temporary.cleanup()

    def tidy(self):
        """Ends the jobs and empties the serial line, for the next test."""
        while self.jobs:
            self.jobs.pop().close()
        line = os.open(self.serial, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        while select.select([line], [], [], 0.05)[0] and os.read(line, 65536):
            pass
        termios.tcflush(line, termios.TCIOFLUSH)
        os.close(line)

    def start(self, *command):
        """Starts a command and returns its Job."""
        command = [str(word) for word in command]
        words = b"".join(os.fsencode(word) + b"\0" for word in command)
        job = Job(self._port, b"R", words, command)
        self.jobs.append(job)
        job._receive_until(lambda: job.pid)
        return job

    def run(self, *command, **options):
        """Like tools.run, with check, timeout and text."""
        return self.start(*command).wait(**options)

    def sh(self, script, **options):
        return self.run("sh", "-c", script, **options)

    def put(self, file, path=None):
        """Copies a file, or bytes, to the board as an executable, and returns its path there."""
        path = os.path.join("/job", path or Path(file).name)
        data = file if isinstance(file, bytes) else Path(file).read_bytes()
        copy = self.root / path.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(data)
        Job(self._port, b"W", os.fsencode(path) + b"\0" + data, ["put", path]).wait()
        return path

    def read(self, path):
        """The bytes of a file on the board, such as /proc/kallsyms."""
        return Job(self._port, b"F", os.fsencode(path), ["read", path]).wait(text=False).stdout

    def get(self, path, file):
        """Copies a file from the board, and returns `file`."""
        Path(file).write_bytes(self.read(path))
        return file


def profiling_board(arch, **options):
    """A Board with ptarget and split. The ARM one has Debian's sqlite3 and /job/job.sql too;
    the --symfs for that is sqlite_root()."""
    if arch == "armv7":
        options["roots"] = [sqlite_root(), *options.get("roots", ())]
    programs = [tools.agent(arch), tools.compile_program(arch, "split.c"),
                tools.PROGRAMS / "job.sql"]
    board = Board(arch, **options)
    for program in programs:
        board.put(program)
    return board


def sqlite_root():
    return tools.debian_binary("sqlite3", "armv7")
