"""Time `ras run` as a whole process on the paper's cohort, beside a peer's command; and on real cohorts."""

import shlex
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.feeds import settings
from benchmarks.measure import best_of, measure, ras


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="COMMAND", help="trains a predictor and one policy on one thread")
    parser.add_argument("--data", type=Path, help="the folder that holds pbc/ and sepsis/")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    peer = measure(shlex.split(options.peer)) if options.peer else None
    if peer:
        print(f"{'The peer':<20}{peer}", flush=True)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measure(ras("sample", "paper"), folder)
        cohorts = {folder / "paper.csv": 3}
        if options.data:
            cohorts |= {options.data.resolve() / "pbc/pbc.csv": 3, options.data.resolve() / "sepsis/sepsis.parquet": 1}
        for data, repeats in cohorts.items():
            for threads in (1, 2):
                line = ras("run", data, *settings(data.parent), "--threads", threads, "--device", options.device)
                usage = best_of(repeats, line, folder)
                lead = f"{peer.wall / usage.wall:6.1f} times faster" if peer and data.parent == folder else ""
                print(f"{f'{data.stem}, --threads {threads}':<20}{usage}{lead}", flush=True)


if __name__ == "__main__":
    main()
