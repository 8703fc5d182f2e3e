"""Help with names that are nearly right."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    by_lower = {other.lower(): other for other in known}
    return next((by_lower[match] for match in get_close_matches(name.lower(), by_lower, 1, likeness)), None)


def did_you_mean(name: str, known: Iterable[str], otherwise: str) -> str:
    """A remedy that offers the nearest name, if any is near."""
    return f"The nearest name is {match}" if (match := nearest(name, known)) else otherwise


def some(names: Iterable[str], most: int = 12) -> str:
    """A list short enough for one message."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
