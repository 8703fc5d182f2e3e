"""costs.yaml and study.yaml as people type them. Every scalar stays text until its model says what it is."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, MappingNode, Node, SequenceNode, YAMLError
from ruamel.yaml.reader import ReaderError

from ras_cli.spec import costs, limits, study
from ras_cli.spec.base import Spec
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.tables.names import did_you_mean

Settings = str | Path | Mapping[str, Any]
Keys = tuple[str | int, ...]
Model = TypeVar("Model", bound=Spec)

_INNER: dict[str, type[Spec]] = {
    "tests": costs.Listing,
    "outcome": study.Outcome,
    "exit": study.Exit,
    "interval": study.Interval,
    "long": study.Long,
    "columns": study.Feeds,
    "protocols": study.OwnProtocol,
}
"""The model of what stands under each key."""
_CAUSES = {
    "missing": "is missing",
    "model_type": "must be a set of keys and values",
    "dict_type": "must be a set of keys and values",
    "tuple_type": "must be a list",
    "string_type": "must be one name",
    "float_parsing": "must be a plain number, such as 12.50",
    "float_type": "must be a plain number, such as 12.50",
    "finite_number": "must be a plain number, such as 12.50",
    "bool_parsing": "must be true or false",
    "too_short": "is empty",
}


@dataclass
class Document:
    """The content of a settings file, and the line of each key."""

    name: str
    content: Any = field(default_factory=dict)
    lines: dict[Keys, int] = field(default_factory=dict)

    def problem(self, keys: Keys, cause: str, remedy: str) -> Problem:
        """One that points at these keys, or at as many of them as were written. A short form leaves out the first."""
        nearest = (path[:end] for path in (keys, keys[1:]) for end in range(len(path), 0, -1))
        return Problem(
            cause, remedy, self.name, next((self.lines[path] for path in nearest if path in self.lines), None)
        )

    def find(self, name: str) -> Keys:
        """Where a name is first written, as a key or as a value."""
        places = (
            keys
            for keys in self.lines
            if keys and "<<" not in keys and name in (keys[-1], reduce(getitem, keys, self.content))
        )
        return next(places, ())

    def validate(self, model: type[Model], content: Any) -> Model:
        try:
            return model.model_validate(content)
        except ValidationError as error:
            problems = {details["loc"][:4]: self._explain(details, model) for details in reversed(error.errors())}
            raise InvalidInput(*sorted(problems.values(), key=lambda problem: problem.line or 0)[:20]) from None

    def _explain(self, error: ErrorDetails, model: type[Spec]) -> Problem:
        keys = tuple(key for key in error["loc"] if not re.match(r"\*$|\[key]|literal\[|constrained-", str(key)))
        path = ".".join(key for key in keys if isinstance(key, str)) or "the file"
        if error["type"] == "extra_forbidden":
            fields = (_INNER[str(keys[0])] if len(keys) > 1 else model).model_fields
            known = [about.alias or name for name, about in fields.items()]
            remedy = did_you_mean(str(keys[-1]), known, f"The settings here are {', '.join(known)}")
            return self.problem(keys, f"{path} is not a setting", remedy)
        if error["type"] == "value_error":
            return self.problem(keys, f"{path}: {error['ctx']['error']}", "Correct it")
        if error["type"] == "too_long":
            return self.problem(keys, f"{path} has more than {error['ctx']['max_length']} entries", "Keep fewer")
        if error["input"] is None or error["type"] == "missing":
            return self.problem(keys, f"{path} has no value", "Fill it in")
        return self.problem(
            keys, f"{path} {_CAUSES.get(error['type'], error['msg'].removeprefix('Input '))}", "Correct it"
        )


def load(settings: Settings | None, kind: str) -> Document:
    if settings is None or isinstance(settings, Mapping):
        return Document(kind, _as_text(settings or {}))
    document = Document(str(settings))
    if not Path(settings).exists() or Path(settings).is_dir():
        raise InvalidInput(
            Problem("there is no such file", "Check the path, or draft one with `ras init`", document.name)
        )
    with Path(settings).open("rb") as file:
        content = file.read(limits.YAML_BYTES + 1)
    try:
        if len(content) > limits.YAML_BYTES:
            raise RecursionError
        root = YAML(typ="safe", pure=True).compose(content)
        document.content = (root and _content(root, (), document)) or {}
    except RecursionError:
        cause = f"the file is over {limits.YAML_BYTES >> 10} KiB, or nests or repeats itself without end"
        raise InvalidInput(Problem(cause, f"Check that it is the {kind} file", document.name)) from None
    except ReaderError:
        raise InvalidInput(Problem("the file is not UTF-8 text", "Save it as UTF-8", document.name)) from None
    except YAMLError as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        remedy = "Indent with spaces, put a space after each colon, and close every bracket and quote"
        cause = f"this is not YAML: {getattr(error, 'problem', 'it cannot be read')}"
        raise InvalidInput(Problem(cause, remedy, document.name, mark and mark.line + 1)) from None
    return document


def _as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _as_text(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_as_text(item) for item in value]
    return None if value is None else str(value)


def _content(node: Node, keys: Keys, document: Document) -> Any:
    document.lines.setdefault(keys, node.start_mark.line + 1)
    if len(document.lines) > limits.YAML_VALUES or len(keys) > 20:
        raise RecursionError
    if isinstance(node, SequenceNode):
        return [_content(item, (*keys, index), document) for index, item in enumerate(node.value)]
    if not isinstance(node, MappingNode):
        return None if str(node.tag).endswith(":null") else node.value
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        name, line = key.value.strip() if isinstance(key.value, str) else "?", key.start_mark.line + 1
        if name in mapping:
            raise InvalidInput(Problem(f"{name} is given twice", "Keep one of them", document.name, line))
        document.lines[(*keys, name)] = line
        mapping[name] = _content(value, (*keys, name), document)
    return mapping.pop("<<") | mapping if isinstance(mapping.get("<<"), dict) else mapping
