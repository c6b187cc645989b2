"""JSON for stored objects: one key to a line, and read with no NaN, no repeated key and no stray key."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar

Loaded = TypeVar("Loaded")


def write(stored: Mapping[str, object]) -> str:
    import json  # only now, to keep `import infometrics` cheap

    lines = [f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in stored.items()]
    return "{\n" + ",\n".join(lines) + "\n}"


def read(text: str | bytes, load: Callable[[Any], Loaded], name: str) -> Loaded:
    """What `load` makes of the parsed text. Any complaint becomes a `ValueError` about a `name`."""
    import json

    if not isinstance(text, str | bytes | bytearray):
        raise TypeError(f"text must be the JSON of a {name}, not {type(text).__name__}")
    try:
        return load(json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=without_repeats))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"text is not a valid {name}: {error}") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not strict JSON")


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return unique


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def fields_of(value: Any, name: str, keys: tuple[str, ...]) -> list[Any]:
    require(
        isinstance(value, dict) and set(value) == set(keys),
        f"{name} must have just the keys {', '.join(keys)}",
    )
    return [value[key] for key in keys]
