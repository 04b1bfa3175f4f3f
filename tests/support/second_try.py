"""A pytest plug-in: a test that records a running program gets a second try.

Such a test judges samples, and a busy desk can stall a CPU, real or emulated, for longer than a
ring lasts. Every other test has one try. The summary shows each first try that failed.
"""

import pytest
from _pytest.runner import runtestprotocol

RECORDING_FIXTURES = {"ptarget", "board"}
FIRST_TRY = "first try"


def records(item):
    return item.path.parent.name == "qemu" or RECORDING_FIXTURES & set(item.fixturenames)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    if not records(item):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    failure = next((each.longreprtext for each in reports if each.failed), None)
    # The time limit fires only once.
    if failure and "Failed: Timeout >" not in failure:
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        reports[-1].user_properties.append((FIRST_TRY, failure))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for reports in terminalreporter.stats.values():
        for report in reports:
            if failure := dict(getattr(report, "user_properties", ())).get(FIRST_TRY):
                terminalreporter.section(f"needed a second try: {report.nodeid}", yellow=True)
                terminalreporter.line(failure)
