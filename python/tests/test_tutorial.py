"""docs/tutorial.md, step by step, in a copy of the examples."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


def test_each_command_prints_what_the_page_shows():
    steps = re.findall(r"^\$ lnn (.*)\n((?:[^$].*\n)*)", blocks("console"), re.MULTILINE)
    for line, shown in steps:
        command = [Path(sys.executable).with_name("lnn"), *shlex.split(line)]
        printed = subprocess.check_output(command, encoding="utf-8")
        assert printed.split() == shown.split(), line
    assert len(gpd.read_file("new.gpkg")) == 5
    assert Path("plan.png").read_bytes().startswith(b"\x89PNG")


def test_geopandas_prints_what_the_page_shows():
    steps = doctest.DocTestParser().get_doctest(blocks("pycon"), {}, "tutorial", None, None)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(steps).failed == 0
    assert "Bridge Park" in set(gpd.read_file("cells.gpkg")["name"])
