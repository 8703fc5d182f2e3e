"""Whatever stops a command, the project is the one from before or the one from after, and no patient data is left."""

import errno
import json
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from ras_cli import Project
from ras_cli.store.folder import Folder
from ras_cli.store.generation import MADE_BY

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs nameless files and /dev/full")
WRITERS = ["ingest", "train-predictor", "train-policy", "run"]

_watchers = []
sys.addaudithook(
    lambda event, _: _watchers and event in ("os.link", "os.rename", "os.remove", "os.mkdir") and _watchers[0]()
)


@pytest.fixture
def writer(project, trained, instant_training):
    """The command line of a step that changes the project."""
    trained.frame.iloc[20:].to_csv(project.with_name("new.csv"), index=False)
    data = ["new.csv", *trained.settings, "-p", project]
    arguments = {"ingest": data, "train-predictor": ["--seed", 1], "train-policy": ["--budget", 0], "run": data}
    return lambda command: [command, *arguments[command]]


def files(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".lock"
    }


def whole(project):
    """The project's manifest, once every file that it names is found intact."""
    generation = Folder(project).read(cohort=True)
    assert not {"damaged", "missing"} & {generation.state(part) for part in MADE_BY}
    return generation.manifest


@pytest.mark.parametrize("command", WRITERS)
def test_a_kill_at_any_moment_leaves_one_generation_or_the_other(ras, project, writer, command, tmp_path_factory):
    """The folder is copied before each change to the file system, as a kill at that moment would leave it."""
    before, moments = whole(project), []

    def copy_the_folder():
        _watchers.clear()
        moments.append(shutil.copytree(project, tmp_path_factory.mktemp("killed") / "project"))
        _watchers.append(copy_the_folder)

    _watchers.append(copy_the_folder)
    try:
        assert ras(*writer(command)).code == 0
    finally:
        _watchers.clear()
    after = whole(project)
    seen = [whole(moment) for moment in moments]
    assert before != after
    assert seen == [before] * seen.count(before) + [after] * seen.count(after)

    untidy = moments[seen.count(before) - 1]
    assert files(untidy).keys() - files(project).keys()
    Folder(untidy).commit(Folder(project).read(cohort=True))
    assert {path: data for path, data in files(untidy).items() if path.parts[0] != "report"}.items() <= files(
        project
    ).items()


@pytest.mark.parametrize("command", WRITERS[:3])
def test_a_full_disk_at_any_write_leaves_the_project_as_it_was(ras, project, writer, command, monkeypatch):
    before = files(project)
    for room in count():
        writes = count()

        def fsync(descriptor, writes=writes, room=room):
            if next(writes) == room:
                raise OSError(errno.ENOSPC, "full")

        monkeypatch.setattr(os, "fsync", fsync)
        result = ras(*writer(command))
        if result.code == 0:
            break
        assert result.code == 1
        assert result.err.endswith("No space left on device.\n")
        assert files(project) == before
    assert room > 0


@linux_only
def test_output_that_does_not_fit_leaves_the_earlier_file(ras, trained):
    import resource

    Path("risks.csv").write_text("last night")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        result = ras("predict", trained.data, "-p", trained.project, "-o", "risks.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert files(Path()) == {Path("risks.csv"): b"last night"}


@linux_only
def test_a_full_device_is_the_machines_fault(ras, trained):
    result = ras("predict", trained.data, "-p", trained.project, "-o", "/dev/full")
    assert (result.code, result.err) == (1, "error: No space left on device.\n")


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: b"[1]"])
def test_each_damaged_file_gets_one_clear_line(ras, project, trained, damage):
    stored = {path: data for path, data in files(project).items() if path.parts[0] != "report"}
    assert len(stored) >= 5
    for path, data in stored.items():
        (project / path).write_bytes(damage(data))
        result = ras("train-predictor") if path.parts[0] == "cohort" else ras("schedule", trained.data)
        assert (result.code, result.out, result.err.count("\n")) == (3, "", 1)
        assert path.name in result.err
        (project / path).write_bytes(data)


@pytest.mark.parametrize("part", MADE_BY)
def test_the_command_that_status_names_mends_a_damaged_part(ras, project, trained, instant_training, part):
    next(project.glob(f"*/{part}-*")).write_bytes(b"cut")
    command = Project(project).status().next
    assert command == MADE_BY[part]
    assert ras(command, *([trained.data, *trained.settings] if part == "cohort" else [])).code == 0
    whole(project)


def test_a_newer_format_is_neither_read_nor_written_over(ras, project, writer):
    manifest = project / "model" / "manifest.json"
    manifest.write_text(json.dumps({"format": 2, "novelty": True}))
    before = files(project)
    for command in (["status"], writer("ingest"), writer("run")):
        result = ras(*command)
        assert result.code == 3
        assert "Upgrade ras" in result.err
    assert files(project) == before


def test_invalid_input_writes_nothing(ras, project, trained):
    before = files(project)
    Path("broken.csv").write_text(trained.data.read_text() + "1,2\n")
    assert ras("ingest", "broken.csv", *trained.settings, "-p", project).code == 3
    assert ras("run", "broken.csv", *trained.settings).code == 3
    assert files(project) == before
    assert not Path("broken.ras").exists()


def test_a_reader_between_two_writers_sees_whole_generations(project, trained):
    def write(first_row):
        for row in range(first_row, 60, 10):
            Project(project).ingest(trained.frame.iloc[row:], trained.costs)

    with ThreadPoolExecutor(2) as pool:
        writers, sizes = [pool.submit(write, first_row) for first_row in (0, 5)], set()
        while not all(writer.done() for writer in writers):
            sizes.add(whole(project).cohort.rows)
    assert [writer.result() for writer in writers] == [None, None]
    assert len(sizes) > 1
    assert len(list((project / "cohort").iterdir())) == 2


def test_a_second_writer_waits_for_the_first(project):
    waited = []
    with ThreadPoolExecutor(1) as pool:
        with Folder(project).locked():
            second = pool.submit(Project(project, progress=lambda work, share: waited.append(work)).train_policy, 0)
            while not (waited or second.done()):
                os.sched_yield()
            assert Folder(project).read().chosen.cost > 0
        assert second.result().cost == 0


@linux_only
@pytest.mark.parametrize(
    ("command", "sent", "code"),
    [("schedule", signal.SIGKILL, -9), ("predict", signal.SIGINT, 130), ("ingest", signal.SIGTERM, 143)],
)
def test_a_signal_in_the_middle_of_a_feed_leaves_nothing(spawn, project, trained, tmp_path, command, sent, code):
    before = files(tmp_path)
    arguments = trained.settings if command == "ingest" else ["-o", "out.csv"]
    process = spawn(
        command,
        "-",
        "-p",
        project,
        *arguments,
        stdin=-1,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    header, rows = trained.data.read_text().split("\n", 1)
    process.stdin.write(f"{header}\n{rows * 5}")  # more than a pipe holds, so the command is reading when this returns
    process.stdin.flush()
    process.send_signal(sent)
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == code
    assert files(tmp_path) == before
    assert not list((tmp_path / "scratch").iterdir())


def test_a_folder_that_cannot_be_written_is_refused_before_training(ras, trained, instant_training):
    Path("taken").touch()
    result = ras("run", trained.data, *trained.settings, "-p", "taken/adni.ras", "--quiet")
    assert (result.code, instant_training) == (1, [])
    assert result.err.endswith("taken: Not a directory.\n")
