"""Builds of one small program or library that differ in an instruction, as a next build does."""

import collections
import re

from support import naming, tools

NO_BUILD_ID = "-Wl,--build-id=none"


def build(number, flags=NO_BUILD_ID, library=False):
    """Its hot function is work_NUMBER. The program takes the milliseconds to work for."""
    kind = "-shared -fPIC" if library else "-DPROGRAM -static"
    return tools.compile_program(tools.native_arch(), "builds/plugin.c",
                                 f"-O0 -g -DBUILD={number} {kind} {flags}", libc="glibc")


def root_with(folder, path, file):
    """A --symfs that holds one file."""
    naming.install(file, folder / str(path).lstrip("/"))
    return folder


def symfs(*roots):
    return [word for root in roots for word in ("--symfs", root)]


def work_by_process(phost, data, *options):
    """For each process with samples in some work_N, in the order of their first: {name: count}"""
    found = collections.defaultdict(collections.Counter)
    printed = phost("script", "-i", data, "-G", "-F", "pid,ip,sym", *options).stdout
    for pid, name in re.findall(r"^ *(\d+) +\w+ (work_\d+)$", printed, re.M):
        found[pid][name] += 1
    return list(found.values())


def names_by_process(phost, data, *options):
    return [sorted(counts) for counts in work_by_process(phost, data, *options)]
