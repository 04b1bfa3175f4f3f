"""What phost says of a recording of --heap."""

import collections
import json
import math
import re

# The sum of some samples' periods, and its standard error.
Estimate = collections.namedtuple("Estimate", "bytes error")
LIBRARY = "libptarget-heap.so"
SERVICE_STACK = ["remember_session", "handle_request", "serve", "main"]
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"


def summary(phost, data, *options):
    """The member `heap` of the report, with its `trust`."""
    report = json.loads(phost("report", "--json", "-g", "none", "-i", data, *options).stdout)
    return {**report["heap"], "trust": report["trust"]}


def by_function(phost, data, event, *options):
    """An Estimate for each function that allocates."""
    printed = phost("script", "-i", data, "--event", event, "-G", "-F", "period,ip,sym", *options)
    periods = collections.defaultdict(list)
    for period, name in re.findall(r"^ *(\d+) +[0-9a-f]+ (.+)$", printed.stdout, re.M):
        periods[name].append(int(period))
    return {name: Estimate(sum(each), math.sqrt(sum(period ** 2 for period in each)))
            for name, each in periods.items()}


def sizes(phost, data, event, *options):
    return {name: each.bytes for name, each in by_function(phost, data, event, *options).items()}


def assert_near(estimate, truth):
    assert abs(estimate.bytes - truth) <= 5 * estimate.error, (estimate, truth)


def names(trend):
    return [frame["symbol"] for frame in trend["stack"]]
