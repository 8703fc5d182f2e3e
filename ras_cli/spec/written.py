"""The kinds of value that people write in costs.yaml and study.yaml."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, WithJsonSchema

from ras_cli.spec import limits
from ras_cli.spec.clock import split_duration

_SCALAR = {"type": ["string", "number", "boolean"]}


def short_for(key: str) -> Callable[[Any], Any]:
    """Let a bare value stand for a mapping with this one key."""
    return lambda value: value if value is None or isinstance(value, dict) else {key: value}


def listed(value: Any) -> Any:
    """Let one value stand for a list of it, and nothing for an empty list."""
    return () if value is None else [value] if isinstance(value, str) else value


def _duration(text: str) -> str:
    split_duration(text)
    return text


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_LENGTH), WithJsonSchema(_SCALAR)
]
Names = Annotated[
    tuple[Name, ...], BeforeValidator(listed), WithJsonSchema({"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]})
]
Duration = Annotated[str, AfterValidator(_duration), WithJsonSchema({"type": ["string", "number"]})]
Number = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Price = Annotated[Number, Field(ge=0, le=1e12)]
