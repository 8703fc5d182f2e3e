"""Learn when each patient should come back and which tests to do."""

from typing import TYPE_CHECKING, Any

from ras_cli.spec.errors import InvalidInput, MissingStep, RasError, UsageError

if TYPE_CHECKING:
    from ras_cli.steps.project import Project

__version__ = "0.1.0"
__all__ = ["InvalidInput", "MissingStep", "Project", "RasError", "UsageError"]


def __getattr__(name: str) -> Any:
    """`Project` brings in the numerical libraries, which `ras --help` should not wait for."""
    if name != "Project":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ras_cli.steps.project import Project

    return Project
