"""Tables as lines of text, built column-wise.

pyarrow writes no JSON, and its CSV writer quotes every text cell or none, which suits neither `cut` nor
a comma in an id.
"""

import json
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_NUMBER = r"^[-+]?[0-9]+(\.[0-9]+)?$"


def csv_header(table: pa.Table) -> pa.Buffer:
    return csv_lines(pa.table({name: [name] for name in table.column_names}))


def csv_lines(table: pa.Table) -> pa.Buffer:
    cells = (_csv_cells(column.combine_chunks()).fill_null("") for column in table.columns)
    return raw_lines(pc.binary_join_element_wise(*cells, ","))


def json_lines(table: pa.Table) -> pa.Buffer:
    pieces: list[str | pa.Array] = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        key = f"{',' if pieces else '{'}{json.dumps(name, ensure_ascii=False)}:"
        pieces += [key, _json_values(column.combine_chunks()).fill_null("null")]
    return raw_lines(pc.binary_join_element_wise(*pieces, "}", ""))


def raw_lines(lines: pa.Array) -> pa.Buffer:
    """The bytes of these strings, each ended by a newline."""
    ended = pc.binary_join_element_wise(lines, "\n", "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), "")[0].as_buffer()


def _csv_cells(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type):
        return _quoted(_joined(column, _inert, ";"))
    return _quoted(_inert(column)) if _is_text(column) else _plain(column)


def _inert(text: pa.Array) -> pa.Array:
    """An apostrophe goes before whatever a spreadsheet would run as a formula. All else stays as typed."""
    text = text.cast(pa.string())
    formula = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(formula).as_py():
        return text
    formula = pc.and_not(formula, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)


def _quoted(text: pa.Array) -> pa.Array:
    needed = pc.match_substring_regex(text, '[",\r\n]')
    if not pc.any(needed).as_py():
        return text
    return pc.if_else(needed, pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', ""), text)


def _json_values(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type):
        return pc.binary_join_element_wise("[", _joined(column, _json_values, ","), "]", "")
    if _is_text(column):
        coded = column.cast(pa.string()).dictionary_encode()
        escaped = [json.encoder.encode_basestring(text) for text in coded.dictionary.to_pylist()]
        return pa.array(escaped, pa.string()).take(coded.indices)
    if pa.types.is_temporal(column.type):
        return pc.binary_join_element_wise('"', pc.replace_substring(_plain(column), " ", "T"), '"', "")
    return _plain(column)


def _joined(lists: pa.Array, each: Callable[[pa.Array], pa.Array], separator: str) -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays(lists.offsets, each(lists.values)), separator)


def _plain(column: pa.Array) -> pa.Array:
    """Numbers, truth values and times. A figure that is not defined is left empty."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    text = column.cast(pa.string())
    return pc.replace_substring_regex(text, r"\.0+($|[Z+-])", r"\1") if pa.types.is_timestamp(column.type) else text


def _is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string()) or pa.types.is_dictionary(column.type)
