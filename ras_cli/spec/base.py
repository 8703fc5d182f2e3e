"""The base of every model in this package."""

from pydantic import BaseModel, ConfigDict


class Spec(BaseModel):
    """Immutable, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)
