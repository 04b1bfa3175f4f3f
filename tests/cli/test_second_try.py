"""The suite's own rule on which tests may try again."""

import sys

from support import tools

TESTS = """
import pytest

tries = []

@pytest.fixture
def ptarget(tmp_path):
    assert not list(tmp_path.iterdir())
    (tmp_path / "left").touch()

def test_recovers(ptarget):
    tries.append("recording")
    assert tries.count("recording") == 2, "a stall"

def test_never_works(ptarget):
    assert False

def test_records_nothing():
    tries.append("other")
    assert tries.count("other") == 2
"""


def test_only_a_recording_gets_a_second_try_and_its_first_is_shown(tmp_path):
    (tmp_path / "test_inner.py").write_text(TESTS)
    said = tools.run("env", f"PYTHONPATH={tools.ROOT / 'tests'}", sys.executable, "-m", "pytest",
                     "-p", "support.second_try", "-n", 1, "--basetemp", tmp_path / "inner",
                     cwd=tmp_path, check=False).stdout
    assert "2 failed, 1 passed" in said
    assert "FAILED test_inner.py::test_recovers" not in said
    assert "needed a second try: test_inner.py::test_recovers" in said and "a stall" in said
