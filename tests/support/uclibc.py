"""An SDK for this machine like a camera vendor's: uClibc-ng 1.0.35, which has neither getauxval()
nor prlimit(). Of the kernel's headers it has only those that Linux 3.2 had too."""

import re
import shutil
from pathlib import Path

from support import tools

CONFIG = """UCLIBC_HAS_THREADS_NATIVE=n HAS_NO_THREADS=y HAVE_SHARED=n DOPIC=n UCLIBC_HAS_IPV6=y
    DO_C99_MATH=n UCLIBC_HAS_REGEX=n UCLIBC_HAS_CRYPT=n UCLIBC_SUSV3_LEGACY=y UCLIBC_SUSV4_LEGACY=y
    UCLIBC_CTOR_DTOR=y DOSTRIP=n""".split()
# Those that have kept all that the agent uses of them since Linux 3.2, and what they include.
OLD_HEADERS = """netlink types posix_types stddef socket kernel sysinfo const errno limits param
    ioctl falloc sockios prctl""".split()
LAST_SYSTEM_CALL = {"x86_64": 311}  # process_vm_writev, of Linux 3.2


def copy_kernel_headers(include):
    for header in "linux/errno.h", "asm/unistd.h", "asm-generic/errno.h":
        listing = tools.run("gcc", "-M", "-xc", "-", input=f"#include <{header}>").stdout
        folder = Path(re.search(rf"/\S*/{header}", listing)[0]).parent
        shutil.copytree(folder, include / folder.name)


def forget_newer_kernels(include):
    for header in (include / "linux").glob("*.h"):
        if header.stem not in OLD_HEADERS:
            header.unlink()
    last = LAST_SYSTEM_CALL.get(tools.native_arch())
    if last:
        calls = include / "asm/unistd_64.h"
        newer = {name for name, number in re.findall(r"__NR_(\w+) (\d+)", calls.read_text())
                 if int(number) > last}
        for header in calls, include / "bits/sysnum.h":
            header.write_text(re.sub(r"(?m)^#define (?:__NR|SYS)_(\w+) .*",
                                     lambda line: "" if line[1] in newer else line[0],
                                     header.read_text()))


def compiler():
    """The path of the SDK's gcc."""
    package = tools.debian_binary("uclibc-source", "amd64", dependencies=False)

    def build(entry):
        source, include, lib = entry / "source", entry / "include", entry / "lib"
        source.mkdir()
        tools.run("tar", "-xf", next(package.glob("usr/src/*.tar.xz")), "--strip-components=1",
                  cwd=source)
        copy_kernel_headers(include)
        (source / "wanted").write_text("\n".join([
            *CONFIG, f"TARGET_{tools.native_arch()}=y", f'KERNEL_HEADERS="{include}"',
            f'DEVEL_PREFIX="{entry}/"', 'RUNTIME_PREFIX="/"', ""]))
        tools.make("KCONFIG_ALLCONFIG=wanted", "alldefconfig", cwd=source)
        tools.make("install_dev", "PREFIX=", cwd=source)
        shutil.rmtree(source)
        forget_newer_kernels(include)
        (entry / "specs").write_text(
            f"*cpp:\n+ -nostdinc -isystem {include} -isystem include%s\n\n"
            f"*link_libgcc:\n-L{lib}\n\n*libgcc:\nlibgcc.a%s\n\n"
            f"*startfile:\n{lib}/crt1.o {lib}/crti.o\n\n*endfile:\n{lib}/crtn.o\n\n")
        (entry / "gcc").write_text(
            f'#!/bin/sh\nexec gcc -specs={entry}/specs -static -fno-pie -no-pie "$@"\n')
        (entry / "gcc").chmod(0o755)
        # This release defines it only when it is built with its dynamic linker.
        tools.run(entry / "gcc", "-c", "-xc", "-", "-o", "pagesize.o", cwd=lib,
                  input="unsigned long _dl_pagesize;")
        tools.run("ar", "rs", "libc.a", "pagesize.o", cwd=lib)

    return tools.cached("uclibc", Path(__file__).read_bytes(), build) / "gcc"
