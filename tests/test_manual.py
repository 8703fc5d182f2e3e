"""The manual's commands run, on smaller samples, and its links lead somewhere."""

import re
import shlex
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from ras_cli.samples import adni, panels


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(adni, "generate", partial(adni.generate, patients=60))
    monkeypatch.setattr(panels, "generate", partial(panels.generate, patients=400))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def test_the_readme(ras, root):
    lines = [
        shlex.split(line, comments=True) for block in blocks(root / "README.md", "sh") for line in block.splitlines()
    ]
    for program, *arguments in lines:
        if program == "make":
            assert f"\n{arguments[0]}:" in (root / "Makefile").read_text()
        else:
            result = ras(*arguments)
            assert (program, result.code) == ("ras", 0), result.err
    assert Path("visits.csv").read_text().splitlines()[0] == blocks(root / "README.md", "text")[0].splitlines()[0]
    assert len(pd.read_csv("next-tests.csv")) == 400
    assert Path("adni.ras/report/index.html").exists()


def test_the_python_page(root, tmp_path, monkeypatch, instant_training):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks(root / "docs" / "python.md", "python")[0], names)
    assert names["strategies"]["chosen"].sum() == 1
    assert (names["due"]["next_visit"] <= "2013-03-31").all()


def test_links_lead_to_files(root):
    pages = [root / "README.md", *(root / "docs").glob("*.md")]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert not [(page.name, link) for page, link in links if not (page.parent / link).exists()]
