"""The project folder on disk. Writers lock; readers need no lock and see one whole generation."""

import errno
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ras_cli.core.progress import Progress, silent
from ras_cli.spec.errors import InvalidInput, MissingStep, Problem
from ras_cli.spec.manifest import FORMAT, Manifest
from ras_cli.store import atomic
from ras_cli.store.generation import MADE_BY, Generation, PartName, State, digest, locations

_OURS = re.compile(rf"({'|'.join(MADE_BY)})-[0-9a-f]{{16}}-.+")


class DamagedManifest(InvalidInput):
    """Unlike a newer format, this may be written over."""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.report = path / "report" / "index.html"
        self._manifest = path / "model" / "manifest.json"
        self._report_source = path / "report" / "made-from.txt"
        self._latest: tuple[bytes, Generation] | None = None

    def read(self, *, cohort: bool = False) -> Generation:
        """The current generation, with the patients' files if `cohort`.

        Without them it is kept from call to call while the manifest stays the same, decoded models included.
        """
        parts: list[PartName] = [part for part in MADE_BY if cohort or part != "cohort"]
        while True:
            text = self._manifest_text()
            if not cohort and self._latest and self._latest[0] == text:
                return self._latest[1]
            manifest = self._parse(text)
            files = {}
            for location, sha256 in (file for part in parts for file in locations(manifest, part).items()):
                with suppress(FileNotFoundError):
                    if digest(content := (self.path / location).read_bytes()) == sha256:
                        files[location] = content
            if self._manifest_text() == text:  # otherwise a writer came between, and may have swept files away
                break
        generation = Generation(self.path, manifest, files)
        if not cohort and "damaged" not in map(generation.state, parts):
            self._latest = text, generation
        return generation

    def earlier(self) -> Generation | None:
        """The generation that a new cohort follows, if there is one that can be read."""
        try:
            return self.read()
        except (MissingStep, DamagedManifest):
            return None

    def check_writable(self) -> None:
        """Refuse, before long work and without creating anything, a folder that could not take its result."""
        self.earlier()  # a project of a newer format
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise OSError(errno.EACCES if nearest.is_dir() else errno.ENOTDIR, None, str(nearest))

    @contextmanager
    def locked(self, progress: Progress = silent) -> Iterator[None]:
        """Be the only writer, waiting for any other to finish. The lock ends with the process that holds it."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress("Waiting for another command to finish", 0)
            lock.acquire()
            progress("Waiting for another command to finish", 1)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def editing(self, progress: Progress = silent) -> Iterator[Generation]:
        """The current generation with its cohort, under the lock."""
        self.read()  # so that a mistyped folder is not created by its lock
        with self.locked(progress):
            yield self.read(cohort=True)

    def commit(self, generation: Generation) -> None:
        """Make this the current generation, under the lock: its files first, then the manifest that names them."""
        self._manifest.parent.mkdir(parents=True, exist_ok=True)
        try:
            for part in MADE_BY:
                for location in locations(generation.manifest, part).keys() & generation.files.keys():
                    self._put(self.path / location, generation.files[location], private=part == "cohort")
            atomic.write(self._manifest, generation.manifest.model_dump_json(indent=1).encode())
        finally:
            self._sweep()

    def write_report(self, generation: Generation, files: Mapping[str, str]) -> None:
        """Put these texts in report/, under the lock, and record the generation that they describe."""
        self.report.parent.mkdir(exist_ok=True)
        self._report_source.unlink(missing_ok=True)
        for name, text in files.items():
            atomic.write(self.report.with_name(name), text.encode())
        atomic.write(self._report_source, _identity(generation))

    def report_state(self, generation: Generation) -> State:
        if not (self.report.exists() and self._report_source.exists()):
            return "missing"
        return "ready" if self._report_source.read_bytes() == _identity(generation) else "stale"

    def _manifest_text(self) -> bytes:
        try:
            return self._manifest.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            steps = ", ".join(f"`ras {command}`" for command in MADE_BY.values())
            raise MissingStep(f"{self.path} holds no project. Run {steps}, or `ras run` for all of them.") from None

    def _parse(self, text: bytes) -> Manifest:
        file = str(self._manifest)
        try:
            match json.loads(text):
                case {"format": int(version)} if version > FORMAT:
                    cause = f"the project is in format {version}, and this release reads up to {FORMAT}"
                    raise InvalidInput(Problem(cause, "Upgrade ras", file))
                case fields:
                    return Manifest.model_validate(fields)
        except ValueError:
            remedy = "Restore it from a copy, or run `ras ingest` and train again"
            raise DamagedManifest(Problem("the file is cut short or not a ras manifest", remedy, file)) from None

    @staticmethod
    def _put(path: Path, content: bytes, *, private: bool) -> None:
        path.parent.mkdir(0o700 if private else 0o777, exist_ok=True)
        if not (path.exists() and path.read_bytes() == content):
            atomic.write(path, content, atomic.PRIVATE if private else 0o666)

    def _sweep(self) -> None:
        """Remove the files that the manifest on disk does not name: earlier generations' and failed writers'."""
        current = self.earlier()
        if current is None and self._manifest.exists():
            return  # the files are wanted again if the manifest is restored
        kept = {self.path / at for part in MADE_BY for at in locations(current.manifest, part)} if current else set()
        for path in (path for folder in ("cohort", "model", "report") for path in self.path.glob(f"{folder}/*")):
            if path not in kept and (_OURS.fullmatch(path.name) or path.match(atomic.PARTIAL)):
                path.unlink()


def _identity(generation: Generation) -> bytes:
    return digest(generation.manifest.model_dump_json().encode()).encode()
