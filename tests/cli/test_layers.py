"""`make lint` keeps the layers of docs/architecture.md. Each test breaks a copy of the tree."""

import shutil

import pytest

from support import tools


@pytest.fixture
def tree(tmp_path):
    for folder in ("docs", "host", "shared", "target", "tests", "toolchains"):
        shutil.copytree(tools.ROOT / folder, tmp_path / folder,
                        ignore=shutil.ignore_patterns("node_modules", "released", "images"))
    shutil.copy(tools.ROOT / "Makefile", tmp_path)
    tools.run("git", "init", "-q", cwd=tmp_path)
    return tmp_path


def lint(tree, files):
    """Adds these files, and runs `make lint` without the slow checks of single C files."""
    for name, text in files.items():
        (tree / name).parent.mkdir(exist_ok=True)
        (tree / name).write_text(text + "\n")
    return tools.make("lint", "FILES=Makefile", cwd=tree, check=False)


def test_the_tree_passes(tree):
    result = lint(tree, {})
    assert (result.returncode, result.stdout) == (0, "")


def test_includes_of_earlier_rows_and_mere_mentions_of_a_tag_pass(tree):
    result = lint(tree, {"host/view/text/new.c": '#include "host/view/common/json.h"\n'
                                                 "/* struct buffer { */\n"
                                                 'const char *text = "struct buffer {";\n'
                                                 "struct buffer;"})
    assert (result.returncode, result.stdout) == (0, "")


FAULTS = {
    "upward": (
        {"host/base/new.c": '#include "host/cli/command.h"'},
        "host/base/new.c:1: includes host/cli/command.h, but host/cli/ is in a later row"),
    "relative path": (
        {"host/base/new.c": '#include "../cli/command.h"'},
        "host/base/new.c:1: includes host/cli/command.h"),
    "sibling view": (
        {"host/view/export/new.c": '#include "host/view/page/page.h"'},
        "host/view/page/ is a sibling of host/view/export/"),
    "view and link": (
        {"host/view/tui/new.c": '#include "host/link/receiver.h"'},
        "host/view/tui/new.c:1: includes host/link/receiver.h, which"),
    "view and link, through a header": (
        {"host/view/tui/new.c": '#include "host/live/new.h"',
         "host/live/new.h": '#include "host/link/receiver.h"'},
        "includes host/link/receiver.h through host/live/new.h"),
    "desk and agent": (
        {"host/cli/new.c": '#include "target/new.h"', "target/new.h": ""},
        "host/cli/new.c:1: includes target/new.h, which"),
    "product and tests": (
        {"host/cli/new.c": '#include "tests/unit/new.h"', "tests/unit/new.h": ""},
        "includes tests/unit/new.h, which is no part of the product"),
    "cycle of folders": (
        {"host/base/new.c": '#include "host/perfdata/new.h"',
         "host/perfdata/new.h": '#include "host/base/vec.h"'},
        "host/perfdata/ is in a later row than host/base/"),
    "cycle of files": (
        {"host/base/one.h": '#include "host/base/two.h"',
         "host/base/two.h": '#include "host/base/one.h"'},
        "closes a cycle: host/base/one.h -> host/base/two.h -> host/base/one.h"),
    "folder without a row": (
        {"host/new/new.c": ""},
        "host/new/: has no row in docs/architecture.md"),
    "tag defined twice": (
        {"target/new.c": "struct buffer {\n    int size;\n};"},
        "the tag 'buffer' is also defined at"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_lint_fails(tree, fault):
    files, finding = FAULTS[fault]
    result = lint(tree, files)
    assert result.returncode != 0
    assert finding in result.stdout


def test_lint_fails_on_a_row_whose_folder_is_gone(tree):
    shutil.rmtree(tree / "host/view/common")
    result = lint(tree, {})
    assert result.returncode != 0
    assert "host/view/common/ has a row, but no C file" in result.stdout
