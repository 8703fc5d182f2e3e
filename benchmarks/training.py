"""Time `ras run` as a whole process on the paper's cohort, beside a peer's command; and on real cohorts."""

import shlex
from argparse import ArgumentParser
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory

from benchmarks.feeds import settings
from benchmarks.measure import Command, measure, ras


def race(lines: dict[str, Command], repeats: int, folder: Path) -> None:
    """The commands take turns, so that a slow spell of the machine falls on all alike. Prints the median of each."""
    rounds = [[measure(line, folder) for line in lines.values()] for _ in range(repeats)]
    first = median_low(usages[0].wall for usages in rounds)
    for name, usages in zip(lines, zip(*rounds, strict=True), strict=True):
        ranked = sorted(usages, key=lambda usage: usage.wall)
        middle, spread = ranked[(repeats - 1) // 2], f"{ranked[0].wall:.1f} to {ranked[-1].wall:.1f} s"
        print(f"{name:<20}{middle} {first / middle.wall:5.1f} times as fast ({spread})", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="COMMAND", help="trains a predictor and one policy on one thread")
    parser.add_argument("--data", type=Path, help="the folder that holds pbc/ and sepsis/")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    def runs(data: Path) -> dict[str, Command]:
        line = ras("run", data, *settings(data.parent), "--device", options.device)
        return {f"{data.stem}, --threads {threads}": [*line, "--threads", threads] for threads in (1, 2)}

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measure(ras("sample", "paper"), folder)
        peer = {"The peer": shlex.split(options.peer)} if options.peer else {}
        race(peer | runs(folder / "paper.csv"), 3, folder)
        if options.data:
            race(runs(options.data.resolve() / "pbc/pbc.csv"), 3, folder)
            race(runs(options.data.resolve() / "sepsis/sepsis.parquet"), 1, folder)


if __name__ == "__main__":
    main()
