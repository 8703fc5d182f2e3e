import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from rich.console import Console

from ras_cli import Project
from ras_cli.report.page import page
from ras_cli.report.terminal import comparison
from ras_cli.report.verdict import verdict
from ras_cli.report.words import number, percent
from ras_cli.spec.evaluation import Estimate, Evaluation

AWKWARD = "<i>a&b</i> $\\frac{$ {{ 1 }} [bold] 肝機能"


def evaluated(trained, tmp_path_factory):
    project = shutil.copytree(trained.project, tmp_path_factory.mktemp("report") / "copy.ras")
    Project(project).evaluate()
    return Evaluation.model_validate_json((project / "report" / "evaluation.json").read_text())


@pytest.fixture(scope="module")
def over_time(trained, tmp_path_factory):
    return evaluated(trained, tmp_path_factory)


@pytest.fixture(scope="module")
def one_visit(trained_panels, tmp_path_factory):
    return evaluated(trained_panels, tmp_path_factory)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("method", ["over_time", "one_visit"])
def test_the_page_stands_alone_and_opens_with_the_verdict(request, method):
    evaluation = request.getfixturevalue(method)
    html, said = page(evaluation), verdict(evaluation)
    parsed = Parsed(html)
    assert not re.search(r"https?:|@import|url\((?!#)|\bnan\b|\bNone\b", html)
    assert all(link.startswith("#") for link in parsed.links)
    assert parsed.tags.count("svg") == 5 and "script" not in parsed.tags
    places = [parsed.text.index(words) for words in (said.do, said.saves, said.gives_up, "Calibration", "Patient flow")]
    assert places == sorted(places)
    assert ("time-only model" in parsed.text) == (method == "over_time")


def test_users_text_stays_text(over_time):
    fields = json.loads(over_time.model_dump_json().replace("Hippocampus", json.dumps(AWKWARD)[1:-1]))
    fields["setting"]["terms"]["currency"] = AWKWARD
    results = fields["held_out"]["results"]
    results.append(next(r for r in results if r["role"] == "full") | {"name": AWKWARD, "kind": "fixed", "role": "own"})
    evaluation = Evaluation.model_validate(fields)
    parsed = Parsed(page(evaluation))
    assert "i" not in parsed.tags
    assert f"The clinic's own: {AWKWARD}" in parsed.text and f"Cost, {AWKWARD}" in parsed.text
    screen = Console(width=300, markup=False)
    with screen.capture() as captured:
        screen.print(comparison(evaluation, str))
    assert AWKWARD in captured.get()


def test_the_report_holds_no_id(ras, project, trained):
    frame = trained.frame
    frame.assign(RID="private-" + frame["RID"]).to_csv("private-cohort.csv", index=False)
    assert "of whom 0 were trained on" in ras("evaluate", "private-cohort.csv").err
    assert not any("private" in file.read_text() for file in (project / "report").iterdir())


@pytest.mark.parametrize(("low", "warned"), [(0.45, False), (0.65, True)])
def test_a_strong_time_only_model_is_a_caution(over_time, low, warned):
    held_out = over_time.held_out.model_copy(update={"time_only": Estimate(value=0.7, low=low, high=0.8)})
    cautions = verdict(over_time.model_copy(update={"held_out": held_out})).cautions
    assert any("Time since the first record" in caution for caution in cautions) == warned


@pytest.mark.parametrize(("high", "warned"), [(0.1, False), (0.01, True)])
def test_tests_that_clearly_add_little_are_a_caution(over_time, high, warned):
    gain = {"differences": {"auroc": Estimate(value=0.005, low=0, high=high)}}
    results = tuple(r.model_copy(update=gain) if r.role == "none" else r for r in over_time.held_out.results)
    held_out = over_time.held_out.model_copy(update={"results": results})
    cautions = verdict(over_time.model_copy(update={"held_out": held_out})).cautions
    assert any("tests add little" in caution for caution in cautions) == warned


@pytest.mark.parametrize(("missed", "warned"), [(0.02, False), (0.2, True)])
def test_alerts_that_even_full_testing_misses_are_a_caution(over_time, missed, warned):
    figures = {"figures": {"missed": Estimate(value=missed, low=0, high=0.4)}}
    results = tuple(r.model_copy(update=figures) if r.role == "full" else r for r in over_time.held_out.results)
    held_out = over_time.held_out.model_copy(update={"results": results})
    cautions = verdict(over_time.model_copy(update={"held_out": held_out})).cautions
    assert any("misses 20% of the alerts" in caution for caution in cautions) == warned


def test_numbers_as_people_read_them():
    assert [number(value) for value in (0, 0.012345, 2.5, 100, 12345.6)] == ["0", "0.0123", "2.5", "100", "12,346"]
    assert [percent(share) for share in (0, 0.004, 0.25, 0.996, 1)] == ["0%", "0.4%", "25%", "99.6%", "100%"]


FRAMES = """
<iframe src="index.html" width="1280"></iframe><iframe src="paper.html" width="680"></iframe><pre></pre>
<script>
const pages = () => [frames[0].document, frames[1].document];
onload = () => document.querySelector("pre").textContent = JSON.stringify(pages().map(d => ({
  overflow: Math.max(...[d.documentElement, ...d.querySelectorAll(".wide")].map(e => e.scrollWidth - e.clientWidth)),
  charts: [...d.querySelectorAll("svg")].map(svg => svg.getBoundingClientRect().height),
  verdict: d.querySelector("#verdict").getBoundingClientRect().bottom,
})));
</script>
"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_in_a_browser_it_fits_a_desktop_and_a_printed_page(over_time, tmp_path):
    html = page(over_time)
    (tmp_path / "index.html").write_text(html)
    (tmp_path / "paper.html").write_text(html.replace("@media print", "@media all"))
    (tmp_path / "frames.html").write_text(FRAMES)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.run([*command, (tmp_path / "frames.html").as_uri()], capture_output=True, text=True, timeout=120)
    desktop, paper = json.loads(re.search("<pre>(.+)</pre>", shown.stdout)[1])
    for layout in (desktop, paper):
        assert layout["overflow"] <= 0
        assert len(layout["charts"]) == 5 and min(layout["charts"]) > 180
        assert layout["verdict"] < 700
