"""Counts of what was merged, left out or read in a special way. Each key is the rest of a sentence."""

from collections import Counter


def told(counts: Counter[str]) -> list[str]:
    return [f"{what}: {count:,}" for what, count in counts.items() if count]
