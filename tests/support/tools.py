"""The programs under test, compilers and Debian's packages, all by way of toolchains/."""

import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
PROGRAMS = ROOT / "tests/programs"
CACHE = Path(os.environ.get("PTARGET_CACHE")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ptarget")


def run(*command, check=True, timeout=120, text=True, **options):
    """subprocess.run that captures output and, when the command fails, shows what it said."""
    command = [str(word) for word in command]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    if text:
        options.setdefault("errors", "replace")
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    return checked(subprocess.run(command, timeout=timeout, text=text, **options), check)


def checked(result, check=True):
    if check and result.returncode != 0:
        raise AssertionError(
            f"{shlex.join(result.args)} exited with {result.returncode}:\n{result.stderr}")
    return result


def wait_for(condition, what="the condition", timeout=120):
    """Returns condition()'s first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Program:
    """A program to call like a function: phost("report", "-i", path).stdout"""

    def __init__(self, path):
        self.path = Path(path)

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def __call__(self, *arguments, **options):
        return run(self.path, *arguments, **options)

    def start(self, *arguments, **options):
        """Starts it in the background, with its output in pipes. The caller must end it."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen([self.path, *map(str, arguments)], **options)


@contextmanager
def locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name, inputs, fill):
    """The cache's folder for these inputs (bytes), which fill(folder) fills the first time."""
    entry = CACHE / "tests" / f"{name}-{hashlib.sha256(inputs).hexdigest()[:12]}"
    with locked(Path(f"{entry}.lock")):
        if not Path(f"{entry}.done").exists():
            shutil.rmtree(entry, ignore_errors=True)
            entry.mkdir()
            fill(entry)
            Path(f"{entry}.done").touch()
    return entry


@functools.cache
def toolchains(script, *arguments):
    return run(ROOT / "toolchains" / script, *arguments, timeout=3600).stdout.strip()


def describe(arch, variable):
    """One variable of toolchains/cpus/ARCH.sh, such as CROSS or QEMU_USER."""
    return toolchains("describe", arch, variable)


def native_arch():
    return toolchains("cpu-of", "gcc")


def qemu_user(arch):
    """The words that run a static program of that CPU on this machine."""
    return [] if arch == native_arch() else describe(arch, "QEMU_USER").split()


def make(*arguments, **options):
    """Runs make in the checkout, apart from any make that runs the tests."""
    env = {name: value for name, value in options.pop("env", os.environ).items()
           if name not in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS")}
    return run("make", "-s", "-j2", *arguments,
               **{"cwd": ROOT, "env": env, "timeout": 3600, **options})


@functools.cache
def agent(arch):
    """The path of that CPU's agent, brought up to date."""
    with locked(BUILD / f"{arch}.lock"):
        make("ptarget", f"ARCH={arch}")
    return BUILD / arch / "ptarget"


def minimal_agent(arch):
    """The path of that CPU's agent of MINIMAL=1."""
    with locked(BUILD / "minimal.lock"):
        make("ptarget", f"ARCH={arch}", "MINIMAL=1", f"BUILD={BUILD}/minimal")
    return BUILD / "minimal" / arch / "ptarget"


def host_program():
    """phost as it was last built; with SANITIZE=1, the sanitized one."""
    return Program(BUILD / ("sanitize" if os.environ.get("SANITIZE") else "host") / "phost")


def compile_program(arch, source, flags=("-O2", "-g"), libc="musl", name=None):
    """Compiles once and returns the program's path, which is shared: don't change the file.

    source: a file, absolute or in tests/programs, or a list of them. C++ needs glibc.
    flags:  a list or a string. They follow the sources, so libraries go here too.
    libc:   "musl" is static and runs on that CPU's board. "glibc" is Debian's compiler as it
            comes: dynamic without -static, and hard-float on MIPS, which the board can't run.
    name:   the program's file name; by default, the first source's without its ending.
    """
    sources = [PROGRAMS / each for each in (source if isinstance(source, list) else [source])]
    flags = shlex.split(flags) if isinstance(flags, str) else [str(flag) for flag in flags]
    name = name or sources[0].stem
    is_cxx = any(each.suffix in (".cc", ".cpp") for each in sources)
    command = [describe(arch, "CROSS") + ("g++" if is_cxx else "gcc")]
    if libc == "musl":
        command.append(f"@{toolchains('sysroot', arch)}/flags")
    else:
        assert libc == "glibc", libc
    command += [*map(str, sources), *flags]
    headers = sorted({header for each in sources for header in each.parent.glob("*.h")})
    inputs = repr((command, name, [each.read_bytes() for each in sources + headers])).encode()
    return cached(f"{name}-{arch}", inputs,
                  lambda entry: run(*command, "-o", entry / name, timeout=900)) / name


def debian_source(name):
    """The folder of an unpacked source package, such as zlib or lua5.4. Don't write there."""
    return Path(toolchains("debian", "source", name))


def debian_binary(name, arch, dependencies=True):
    """A root folder with a package (or several, in one string) and all that it needs to run.

    arch is our name, such as armv7, or Debian's, such as armhf. Don't write there.
    """
    if (ROOT / f"toolchains/cpus/{arch}.sh").exists():
        arch = describe(arch, "DEBIAN_ARCH")
    return Path(toolchains("debian", "root" if dependencies else "binary", arch, *name.split()))
