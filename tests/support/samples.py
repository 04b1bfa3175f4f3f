"""The samples that phost's pipeline makes of a file, by way of `phost script`."""

import re
from collections import namedtuple

Sample = namedtuple("Sample", "comm pid tid time period event ip dso")
LINE = re.compile(r" *(.*?) +(-?\d+)/(-?\d+) +(\d+)\.(\d{9}): +(\d+) +(\S+): +(\w+) \((.*)\)")
SCRIPT = ("script", "--ns", "-G", "-F", "comm,pid,tid,time,period,event,ip,dso")


def parse(text):
    """Times are in nanoseconds."""
    return [Sample(comm, int(pid), int(tid), int(seconds + nanoseconds), int(period), event,
                   int(ip, 16), dso)
            for comm, pid, tid, seconds, nanoseconds, period, event, ip, dso
            in (LINE.fullmatch(line.rstrip()).groups() for line in text.splitlines())]


def samples(phost, path, *options):
    return parse(phost(*SCRIPT, "-i", path, *options).stdout)
