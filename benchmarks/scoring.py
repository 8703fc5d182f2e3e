"""Score a population from CSV to Parquet as a whole process, beside pyarrow just reading the file."""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import feeds
from benchmarks.measure import best_of, measure, python, ras

_READ = """
import sys, time, pyarrow.csv
start = time.perf_counter()
rows = len(pyarrow.csv.read_csv(sys.argv[1]))
print(rows, time.perf_counter() - start)
"""


def score(case: str, feed: Path, project: Path, repeats: int, *, pipe: bool = False) -> None:
    reading = best_of(3, python(_READ, feed))  # a first read is slow, which would flatter ras
    rows, read = map(float, reading.stdout.split())
    print(f"{case}: {rows:,.0f} rows; pyarrow reads them in {read:.2f} s, or {reading.wall:.2f} s as a process")
    for command in ("schedule", "predict"):
        line = ras(command, "-" if pipe else feed, "-p", project, "-o", feed.with_name("scored.parquet"))
        usage = best_of(repeats, line, pipe=feed if pipe else None)
        print(f"  {command:<9}{usage} {rows / usage.wall:12,.0f} rows/s {usage.wall / reading.wall:5.1f} x", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=500_000, help="of the paper's process, with 20 rows each")
    parser.add_argument("--long", type=int, default=50_000, help="rows of the one very long history")
    parser.add_argument("--tenfold", action="store_true", help="also ten times the patients (needs 12 GB of disk)")
    parser.add_argument("--train", type=int, metavar="PATIENTS", help="also time `ras run` on this many")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the files and the project here between runs")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve() / "paper"
        project, feed = feeds.trained("paper", folder), feeds.population("paper", options.patients, folder)
        score("A tenth", feeds.population("paper", options.patients // 10, folder), project, options.repeats)
        score("In order", feed, project, options.repeats)
        score("Shuffled", feeds.shuffled(feed), project, options.repeats)
        score("From a pipe", feed, project, options.repeats, pipe=True)
        score("One long history", feeds.with_long_history(feed, options.long), project, options.repeats)
        if options.tenfold:
            score("Ten times", feeds.population("paper", options.patients * 10, folder), project, 1)
        if options.train:
            cohort = feeds.population("paper", options.train, folder)
            print(f"Training on {options.train:,}: {measure(ras('run', cohort, *feeds.settings(folder)), cwd=folder)}")


if __name__ == "__main__":
    main()
