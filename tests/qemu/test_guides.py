"""Each guide's commands, on the demo board. A comment after one is text that it must print."""

import re
import shlex
import subprocess

import pytest

from support import tools

GUIDES = tools.ROOT / "docs/guides"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    tools.agent("armv7")
    with subprocess.Popen([tools.ROOT / "tests/qemu/demo-board", tools.BUILD, folder],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as board:
        try:
            assert b"The board is up" in board.stdout.readline()
            yield folder
        finally:
            board.terminate()


@pytest.mark.parametrize("guide", ["time", "late", "memory"])
def test_a_guide_leads_to_its_cause(phost, demo, guide):
    text = (GUIDES / f"{guide}.md").read_text()
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).splitlines():
        if line.startswith("phost "):
            result = phost(*shlex.split(line)[1:], cwd=demo, check=False, timeout=600)
            assert result.returncode == (3 if " delays " in line else 0), result.stderr
        else:
            assert line.removeprefix("# ") in result.stdout
    assert (demo / f"{guide}.html").exists()
    assert all((GUIDES / link).exists() for link in re.findall(r"\]\((.*?)\)", text))
