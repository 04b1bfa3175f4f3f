"""Serial consoles for `phost record --console`: a pty whose far end is a board, a local shell or a
function, with a filter in each direction."""

import os
import pty
import select
import signal
import threading
import tty
from contextlib import suppress

from support import tools


def unchanged(data):
    return data


class Console:
    """path is the port. far_fd is the other end; without one, to_board's result is the answer.

    typed and shown hold all that passed each way, before the filters.
    """

    def __init__(self, far_fd=None, to_board=unchanged, to_desk=unchanged):
        self.to_board, self.to_desk = to_board, to_desk
        self.typed, self.shown = bytearray(), bytearray()
        self._far, self._is_unread = far_fd, False
        self._master, self.port = pty.openpty()
        tty.setraw(self.port)
        os.set_blocking(self._master, False)
        self.path = os.ttyname(self.port)
        self._stop = os.pipe()
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def _relay(self):
        ends = [self._master, self._stop[0]] + ([] if self._far is None else [self._far])
        while self._stop[0] not in (ready := select.select(ends, [], [])[0]):
            if self._master in ready:
                data = os.read(self._master, 4096)
                self.typed += data
                if self._far is None:
                    self._show(self.to_board(data))
                else:
                    os.write(self._far, self.to_board(data))
            if self._far in ready:
                self._show(os.read(self._far, 4096))

    def _show(self, data):
        """As on a UART, what nobody reads is lost. But a UART takes over a second to fill the
        port's buffer, so a reader that only waits for a CPU loses nothing."""
        self.shown += data
        data = self.to_desk(data)
        while data and select.select([], [self._master], [], 0 if self._is_unread else 2)[1]:
            with suppress(BlockingIOError):
                data = data[os.write(self._master, data):]
        self._is_unread = bool(data)

    def type(self, data):
        """Past the filters."""
        os.write(self._far, data)

    def ask(self, command):
        """Types a command at the shell, and returns its output."""
        start = len(self.shown)
        self.type(f'echo "<""<$({command})>"">"\r'.encode())
        tools.wait_for(lambda: b"<<" in self.shown[start:] and b">>" in self.shown[start:],
                       f"the shell's answer to {command}")
        return self.shown[start:].split(b"<<")[1].split(b">>")[0].decode().replace("\r", "")

    def __enter__(self):
        return self

    def _stop_relay(self):
        os.write(self._stop[1], b"x")
        self._thread.join()

    def __exit__(self, *_):
        self._stop_relay()
        for fd in (self._master, self.port, *self._stop):
            os.close(fd)


class LocalShell(Console):
    """A console with a shell of this machine on it."""

    def __init__(self, command, env, cwd=None, **filters):
        self.pid, fd = pty.fork()
        if self.pid == 0:
            for number in signal.SIGINT, signal.SIGHUP, signal.SIGPIPE:
                signal.signal(number, signal.SIG_DFL)
            os.chdir(cwd or ".")
            os.execve(command[0], command, env)
        super().__init__(fd, **filters)

    def hang_up(self):
        """As when a USB gadget's cable is pulled."""
        self._stop_relay()
        os.close(self._far)
        self._far = None

    def __exit__(self, *_):
        super().__exit__()
        if self._far is not None:
            os.close(self._far)
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)


def mock_agent(folder, agent, script):
    """Puts a `ptarget` into folder/bin that has the agent's version, and else runs the script."""
    program = folder / "bin/ptarget"
    program.parent.mkdir(exist_ok=True)
    program.unlink(missing_ok=True)
    program.write_text(f"""#!/bin/sh\n[ "$1" != --version ] || exec '{agent}' "$1"\n{script}\n""")
    program.chmod(0o755)


def mock_adb(folder):
    """An environment whose `adb` notes its arguments in folder/adb.log and, as the real one does,
    gives the words after `shell` to a shell. The device's /data/local/tmp is the folder."""
    program = folder / "bin/adb"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"""#!/bin/sh
echo "$@" >'{folder}/adb.log'
if [ "$1" = -s ]; then
    [ "$2" != absent ] || {{ echo "adb: device '$2' not found" >&2; exit 1; }}
    shift 2
fi
[ "$1 $2" = 'shell -T' ] || exit 1
shift 2
TMPDIR='{folder}' exec sh -c "$*"
""")
    program.chmod(0o755)
    return {**os.environ, "PATH": f"{program.parent}:/usr/bin:/bin"}
