"""Workloads and bounds that hold on a busy machine."""

import math
from collections import Counter

from support import tools

SPLIT = {"leaf_sixty": 60, "leaf_thirty": 30, "leaf_ten": 10}
STANDARD_ERRORS = 5
# In points: the loops of a workload don't run at exactly the same speed.
WORKLOAD_ERROR = 1


def steady_split(libc="musl"):
    """A native split whose seconds are CPU time, so that load doesn't change the sample count."""
    return tools.compile_program(tools.native_arch(), ["split.c", "cpu_time_clock.c"],
                                 "-O2 -g -Wl,--build-id,--wrap=clock_gettime", libc=libc)


def assert_true_shares(phost, data, expected, *options):
    """Each function's share among the expected ones, within the error of its own samples.

    Samples may have unequal weights, as after thinning, so the variance is that of a ratio.
    """
    weights, squares, everything = Counter(), Counter(), 0
    samples = phost("script", "-i", data, "-G", "-F", "period,ip,sym", *options).stdout
    for line in samples.splitlines():
        period, _, name = line.split(maxsplit=2)
        everything += int(period)
        if name in expected:
            weights[name] += int(period)
            squares[name] += int(period) ** 2
    total = weights.total()
    assert total > everything / 2, weights
    for name, percent in expected.items():
        share, others = percent / 100, squares.total() - squares[name]
        error = 100 * math.sqrt((1 - share) ** 2 * squares[name] + share ** 2 * others) / total
        bound = STANDARD_ERRORS * error + WORKLOAD_ERROR
        assert bound < percent, f"too few samples to tell {name} from nothing: {weights}"
        assert abs(100 * weights[name] / total - percent) <= bound, (name, bound, weights)
