import os
import stat

import pytest

from ras_cli.store import atomic


@pytest.fixture(params=["nameless", "named"], autouse=True)
def either_kind_of_system(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


def test_the_old_content_stands_until_the_new_is_complete(tmp_path):
    path = tmp_path / "visits.csv"
    path.write_bytes(b"old")
    with atomic.replacing(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic.replacing(tmp_path / "visits.csv") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "visits.csv"
    path.touch(0o600)
    atomic.write(path, b"new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "latest.csv").symlink_to("monday.csv")
    atomic.write(tmp_path / "latest.csv", b"new")
    assert (tmp_path / "latest.csv").is_symlink()
    assert (tmp_path / "monday.csv").read_bytes() == b"new"


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError) as raised:
        atomic.write(tmp_path / "absent" / "visits.csv", b"")
    assert raised.value.filename == str(tmp_path / "absent" / "visits.csv")
