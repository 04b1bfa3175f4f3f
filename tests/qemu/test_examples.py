"""The demo and the CI example, as users run them."""

import shutil

from support import tools

EXAMPLE = tools.ROOT / "tests/qemu/ci-example"


def test_the_demo_shows_stacks_through_a_stripped_program():
    tools.agent("armv7")
    shown = tools.run(tools.ROOT / "tests/qemu/demo", tools.BUILD, timeout=800).stdout
    assert "libsqlite3.so" in shown and "--sqlite3_step" in shown.replace("%", "")
    assert "record --console" in shown.split("These commands made it:")[1]


def test_the_ci_example_keeps_a_page_and_catches_an_even_slowdown(tmp_path):
    def job(results, *sizes):
        return tools.run(EXAMPLE, "aarch64", "root", results, "baseline", "stages", *sizes,
                         cwd=tmp_path, check=False, timeout=600)

    tools.agent("aarch64")
    (tmp_path / "root/bin").mkdir(parents=True)
    shutil.copy(tools.compile_program("aarch64", "stages.c"), tmp_path / "root/bin")
    first = job("baseline", 10, 20, 5)
    assert first.returncode == 0 and "no baseline" in first.stdout, first.stderr
    assert (tmp_path / "baseline/profile.html").stat().st_size > 10000

    slower = job("slower", 20, 40, 10)
    assert slower.returncode == 3 and "regression: the total grew" in slower.stderr, slower.stderr
    assert (tmp_path / "slower/diff.html").exists()
