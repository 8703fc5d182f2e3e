import pytest

from ras_cli.tables.reading import scan, spool


@pytest.fixture
def small_pieces(monkeypatch):
    """From its call on, a small feed is set aside on disk and cut into pieces, as a large one is."""

    def shrink():
        monkeypatch.setattr(scan, "PIECE_ROWS", 100)
        monkeypatch.setattr(spool, "RUN_BYTES", 1)

    return shrink
