"""The table inside one JSON object: an array of rows, equally long arrays, or a frame from pandas."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from .. import names
from ..errors import InputError, quoted
from ..files import Source
from .arrays import CLASS_LISTS
from .header import choose_table, count_known
from .log_file import check_width

# Numbers are held as marked strings, so that they are written back digit for digit.
_MARK = os.urandom(5).hex()
_MARKED = re.compile(f'"{_MARK}([^"]*)"')
_DECODER = json.JSONDecoder(parse_int=_MARK.__add__, parse_float=_MARK.__add__, strict=False)
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_TRUTH = names.TRUE | names.PROBABLY_TRUE
_DEEPEST, _MOST_KEYS = 4, 200


class Table(NamedTuple):
    keys: list[str]
    rows: Iterable[Any]
    class_names: list[Any] | None = None
    fault: str = ""
    # Its key, if there were others to choose from.
    choice: str = ""
    has_neighbours: bool = False

    def texts(self) -> Iterator[str]:
        return map(_text, self.rows)

    def classes(self) -> Any:
        return json.loads(_text(self.class_names))


def table_in(source: Source, text: str, wanted: Collection[str]) -> Table | None:
    """None if the object is itself a row."""
    root = _DECODER.decode(text)
    tables = dict(_tables(root, (), wanted))
    if not tables or (source.part is None and _is_one_row(source, root, tables.values(), wanted)):
        return None
    path = choose_table(source, "key", {path: table.keys for path, table in tables.items()}, wanted)
    if tables[path].fault:
        raise InputError(f"{source.name}: {tables[path].fault}")
    check_width(source.name, max(len(tables[path].keys), len(tables[path].class_names or ())))
    choice = path if len(tables) > 1 and source.part is None else ""
    return tables[path]._replace(choice=choice, has_neighbours=list(root) != ["classes", "rows"])


def _text(value: object) -> str:
    return _MARKED.sub(lambda number: number[1], _ENCODER.encode(value))


def _is_one_row(
    source: Source, root: dict[str, Any], tables: Iterable[Table], wanted: Collection[str]
) -> bool:
    """A row may hold arrays too, such as its labels and scores. But it lists no class twice."""
    for table in tables:
        for key in filter(lambda key: names.is_one_of(key, _TRUTH), table.keys):
            rows = table.rows if isinstance(table.rows, list) else []
            if len({str(row.get(key)) for row in rows[:1000] if isinstance(row, dict)}) < len(rows[:1000]):
                return False
    if re.search(r"\.(jsonl|ndjson)(\.gz)?$", source.name, re.IGNORECASE):
        return True
    if any(names.is_one_of(key, names.TRUE) for table in tables for key in table.keys):
        return False
    single = [key for key, value in root.items() if not isinstance(value, list | dict)]
    return any(key in wanted or names.is_one_of(key, _TRUTH) for key in single)


def _tables(node: dict[str, Any], path: tuple[str, ...], wanted: Collection[str]) -> list[tuple[str, Table]]:
    if table := _split_frame(node) or _columns(node, wanted):
        return [(".".join(path), table)]
    found = []
    for key, value in node.items() if len(node) <= _MOST_KEYS else ():
        if _holds_objects(value):
            table = Table(_first_keys(value), value, _class_names(node, CLASS_LISTS))
            found.append((".".join((*path, key)), table))
        elif isinstance(value, dict) and len(path) < _DEEPEST:
            found += _tables(value, (*path, key), wanted)
    if not found and len(node) > 1 and all(isinstance(row, dict) for row in node.values()):
        keys = _first_keys(list(node.values()))
        if count_known(keys, wanted) and len({tuple(row) for row in node.values()}) < len(node):
            found.append((".".join(path), Table(keys, _with_index(node.values(), node))))
    return found


def _class_names(node: dict[str, Any], keys: Collection[str]) -> list[Any] | None:
    lists = (value for key, value in node.items() if isinstance(value, list) and names.fold(key) in keys)
    return next((value for value in lists if value and not isinstance(value[0], list | dict)), None)


def _holds_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _first_keys(rows: list[Any]) -> list[str]:
    return list(dict.fromkeys(key for row in rows[:100] if isinstance(row, dict) for key in row))


def _split_frame(node: dict[str, Any]) -> Table | None:
    """`{"columns": [...], "data": [[...], ...]}`"""
    keys, rows = node.get("columns"), node.get("data")
    if not (isinstance(keys, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
        return None
    keys = [str(key).removeprefix(_MARK) for key in keys]
    fits = all(len(row) == len(keys) for row in rows) and len(set(keys)) == len(keys)
    fault = "" if fits else "each row of 'data' must have one value for each of the distinct 'columns'"
    records, index = (dict(zip(keys, row, strict=True)) for row in rows), node.get("index", ())
    return Table(keys, _with_index(records, index) if _has_same_rows(index, rows) else records, None, fault)


def _columns(node: dict[str, Any], wanted: Collection[str]) -> Table | None:
    """Arrays side by side, or objects that each map the same row names to values."""
    arrays: dict[str, Any] = {
        key: value for key, value in node.items() if isinstance(value, list | dict) and value
    }
    longest = max(map(len, arrays.values()), default=0)
    # `labels` is the truth too often to go by its name alone.
    lists_classes = len(arrays.get("labels", ())) < longest and any(
        key != "labels" and names.is_one_of(key, _TRUTH) for key in arrays
    )
    class_lists = CLASS_LISTS | {"labels"} if lists_classes else CLASS_LISTS
    arrays = {key: value for key, value in arrays.items() if names.fold(key) not in class_lists}
    known = [key for key in arrays if key in wanted or names.is_one_of(key, names.USUAL)]
    lead = next((key for key in known if not _holds_objects(arrays[key])), None)
    if lead is None:
        return None
    first = arrays[lead]
    alike = {key: value for key, value in arrays.items() if _has_same_rows(value, first)}
    unlike = [key for key in known if key not in alike and type(arrays[key]) is type(first)]
    if len(alike) < 2 and (not unlike or isinstance(first, dict) or _holds_objects(arrays[unlike[0]])):
        return None
    fault = ""
    if unlike:
        fault = (
            f"{quoted(unlike[0])} has {len(arrays[unlike[0]]):,} rows, but {quoted(lead)} has {len(first):,}"
        )
    places = range(len(first)) if isinstance(first, list) else first
    rows = ({key: column[place] for key, column in alike.items()} for place in places)
    named = _with_index(rows, first) if isinstance(first, dict) else rows
    return Table([*alike, *unlike], named, _class_names(node, class_lists), fault)


def _with_index(rows: Iterable[dict[str, Any]], index: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """The names of the rows are a column, which is named as pandas' `reset_index` would name it."""
    for name, row in zip(index, rows, strict=True):
        yield {"level_0" if "index" in row else "index": name, **row}


def _has_same_rows(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return isinstance(other, dict) and one.keys() == other.keys()
    return isinstance(other, list) and len(one) == len(other)
