"""A real terminal: a tmux server of its own, with a shell in it."""

import os
import re
import shlex
import tempfile
import time
from pathlib import Path

from support import tools

CURSOR = re.compile(r"\x1b\[(\d+;)*7[;m]")


class Terminal:
    """Runs one command. After it the shell notes its status and the terminal's modes, and waits."""

    def __init__(self, *command, columns=80, rows=24, env=(), cwd=None, redirect=""):
        self._folder = tempfile.TemporaryDirectory(prefix="tmux")  # A socket's path must be short.
        self.folder = Path(self._folder.name)
        settings = {"LC_ALL": "C.UTF-8", "NO_COLOR": "", **dict(env)}
        words = shlex.join(["env", *(f"{name}={value}" for name, value in settings.items()),
                            "sh", "-c", f'echo $$ >{self.folder}/pid; exec "$@"', "sh",
                            *map(str, command)])
        (self.folder / "script").write_text(
            f"trap : INT; stty -g >{self.folder}/before; {words} {redirect}; status=$?\n"
            f"stty -g >{self.folder}/after; echo $status >{self.folder}/status; exec cat\n")
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", cwd or self.folder,
                  "sh", self.folder / "script")

    def tmux(self, *words, **options):
        env = {name: value for name, value in os.environ.items() if name != "TMUX"}
        return tools.run("tmux", "-u", "-f", "/dev/null", "-S", self.folder / "socket", *words,
                         env=env, **options).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server", check=False)
        self._folder.cleanup()

    def press(self, *keys):
        """By tmux's names, such as Down, BTab and Escape."""
        for key in keys:
            self.tmux("send-keys", key)
        return self

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)
        return self

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)
        return self

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def coloured(self):
        return self.screen("-e")

    def wait(self, condition, what):
        deadline = time.monotonic() + 120
        while not (value := condition()):
            assert time.monotonic() < deadline, f"no {what} on this screen:\n{self.screen()}"
            time.sleep(0.01)
        return value

    def expect(self, *patterns, without=()):
        """Waits for a screen that matches all the patterns and none of `without`."""
        def matching():
            screen = self.screen()
            return (all(re.search(each, screen, re.M) for each in patterns)
                    and not any(re.search(each, screen, re.M) for each in without) and screen)
        return self.wait(matching, f"{patterns} without {without}")

    def expect_cursor(self, pattern):
        """Waits for the row in reverse video, below the title, to match."""
        def matching():
            rows = self.coloured().splitlines()[1:]
            return any(re.search(pattern, re.sub(r"\x1b\[[\d;]*m", "", row))
                       for row in rows if CURSOR.search(row))
        return self.wait(matching, f"cursor on {pattern}")

    def pid(self):
        return int((self.folder / "pid").read_text())

    def status(self):
        """Waits for the end, and checks that the terminal is as it was before."""
        path = self.folder / "status"
        status = self.wait(lambda: path.exists() and path.read_text(), "end")
        assert (self.folder / "after").read_text() == (self.folder / "before").read_text()
        self.wait(lambda: self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n",
                  "normal screen with a cursor")
        return int(status)
