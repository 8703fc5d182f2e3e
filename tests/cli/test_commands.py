import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

from ras_cli.cli.app import app

COMMANDS = get_command(app).commands
HEAVY = {"matplotlib", "pandas", "sklearn", "lightgbm", "torch"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_is_in_the_manual(ras, root, name):
    example = shlex.split(COMMANDS[name].help.partition("Example:")[2])
    flags = {flag for parameter in COMMANDS[name].params for flag in parameter.opts if flag.startswith("-")}
    assert example[example.index("ras") + 1] == name
    assert {word for word in example if word.startswith("--")} <= flags
    assert "Example:" in ras(name, "--help").out
    manual = (root / "docs" / "commands.md").read_text()
    assert not [word for word in (f"ras {name}", *flags) if word not in manual]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--budget lots", "not a budget"),
        ("--budget -1", "not a budget"),
        ("--budget nan", "not a budget"),
        ("--budget 3/fortnight", "/year"),
        ("--device cuda:99", "not available"),
        ("--device abacus", "not available"),
        ("--as-of soon", "--as-of"),
        ("--threads 0", "--threads"),
        ("--format xml", "--format"),
        ("-o visits.xlsx", "no output format"),
        ("-o .", "is a folder"),
        ("--rejects bad.csv", "--skip-invalid"),
        ("--skip-invalid --rejects out.csv -o out.csv", "of its own"),
    ],
)
def test_a_wrong_command_line_is_exit_2(ras, project, trained, arguments, words):
    result = ras("schedule", trained.data, *arguments.split())
    assert (result.code, result.out) == (2, "")
    assert words in result.err


@pytest.mark.parametrize(
    "arguments", ["--alpha 0", "--alpha 2", "--max-missed 1", "--budget 1 --max-missed 0.1", "--mode pretrained"]
)
def test_wrong_training_settings_are_exit_2(ras, project, arguments):
    result = ras("train-policy", *arguments.split())
    assert result.code == 2
    assert arguments.split()[0] in result.err


def test_a_budget_per_time_needs_follow_up(ras, trained_panels):
    result = ras("schedule", trained_panels.data, "-p", trained_panels.project, "--budget", "9/year")
    assert result.code == 2
    assert "--budget 9" in result.err


def test_output_never_replaces_an_input(ras, project, trained):
    Path("today.csv").write_text(trained.data.read_text())
    assert ras("schedule", "today.csv", "-o", "./today.csv").code == 2
    assert Path("today.csv").read_text() == trained.data.read_text()


def test_how_the_project_is_found(ras, project, monkeypatch):
    assert ras("status").out.startswith("adni.ras")
    Path("other.ras").mkdir()
    several = ras("status")
    assert several.code == 2
    assert "adni.ras, other.ras" in several.err
    monkeypatch.setenv("RAS_PROJECT", "adni.ras")
    assert ras("status").code == 0
    assert ras("train-policy", "-p", "mistyped.ras").code == 4
    assert not Path("mistyped.ras").exists()


def test_ingest_says_what_it_understood(ras, trained):
    result = ras("ingest", trained.data, *trained.settings)
    assert (result.code, result.out) == (0, "")
    for words in ("250 patients", "RID", "EXAMDATE", "CDRSB", "dementia", "Hippocampus", "MMSE", "ras train-predictor"):
        assert words in result.err
    assert ras("ingest", trained.data, *trained.settings, "--quiet").err == ""


def test_init_drafts_files_that_wait_for_their_prices(ras, trained):
    assert ras("init", trained.data).code == 0
    assert ras("ingest", trained.data, "--costs", "costs.yaml", "--study", "study.yaml").code == 3


def test_sample_keeps_a_file_that_the_user_changed(ras):
    assert ras("sample", "adni", "--size", 9).code == ras("sample", "adni", "--size", 9).code == 0
    Path("adni.csv").unlink()
    Path("costs.yaml").write_text("FDG: 900")
    refused = ras("sample", "adni")
    assert refused.code == 3
    assert "--force" in refused.err
    assert (Path("costs.yaml").read_text(), Path("adni.csv").exists()) == ("FDG: 900", False)
    assert ras("sample", "adni", "--force").code == 0


@pytest.mark.parametrize("command", ["schedule", "predict"])
def test_every_format_holds_the_same_rows(ras, project, trained, command):
    piped = ras(command, "-", stdin=trained.data.read_text())
    for name in ("out.csv", "out.jsonl", "out.parquet"):
        assert ras(command, trained.data, "-o", name).out == ""
    lines, columns = (
        pd.DataFrame(map(json.loads, Path("out.jsonl").read_text().splitlines())),
        pd.read_parquet("out.parquet"),
    )
    assert Path("out.csv").read_text() == piped.out
    assert "\x1b" not in piped.out + piped.err
    for table in (lines, columns):
        assert list(table) == list(piped.table)
        assert list(table["patient"]) == list(piped.table["patient"])
        assert list(table["risk"]) == pytest.approx(list(piped.table["risk"].astype(float)))


def test_a_terminal_gets_a_table_and_a_progress_bar(ras, project, trained, monkeypatch):
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    result = ras("predict", "-", stdin=trained.frame.assign(RID="[red]\x1b" + trained.frame["RID"]).to_csv(index=False))
    assert "[red]\\x1b" in result.out
    assert f"of {len(trained.frame):,} rows" in result.out
    assert "Scoring" in result.err


def test_a_closed_pipe_ends_quietly(spawn, project, trained):
    process = spawn("predict", trained.data)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


def test_the_whole_job_as_a_process_of_its_own(ras, spawn):
    ras("sample", "adni", "--size", 40)
    process = spawn("run", "adni.csv", "--costs", "costs.yaml", "--quiet")
    table, messages = process.communicate()
    assert (process.returncode, messages, table.count(",true,")) == (0, "", 1)


def test_shell_completion(spawn):
    asking = {"_RAS_COMPLETE": "complete_bash", "COMP_WORDS": "ras train-p", "COMP_CWORD": "1"}
    assert spawn(env=os.environ | asking).communicate()[0].split() == ["train-predictor", "train-policy"]


@pytest.mark.parametrize(
    ("command", "needed"), [("--help", set()), ("status", set()), ("ingest", set()), ("schedule", {"torch"})]
)
def test_a_command_imports_only_what_it_needs(project, trained, command, needed):
    arguments = {"ingest": [trained.data, *trained.settings], "schedule": [trained.data]}.get(command, [])
    line = [sys.executable, "-X", "importtime", "-m", "ras_cli", command, *arguments]
    log = subprocess.run(line, cwd=project.parent, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition("|")[2].strip().partition(".") for entry in log.splitlines()}
    assert {package for package, _, module in imported if module} & HEAVY <= needed
