"""A calibrator as strict JSON, and back. Whatever is loaded is checked first."""

from __future__ import annotations

from typing import Any, NamedTuple

from infometrics._base import strict_json
from infometrics._base.strict_json import fields_of, require
from infometrics._inputs.labels import Classes, as_classes
from infometrics._native import MAX_BIAS, MAX_TEMPERATURE

_FORMAT = "infometrics.calibrator"
# Version 2 is for the temperatures beyond this and its reciprocal alone, so that others open everywhere.
_MOST_IN_VERSION_1 = 1e12
_KEYS = ("format", "version", "labels", "from_logits", "clip", "temperature", "bias")


class Parts(NamedTuple):
    labels: Classes
    from_logits: bool
    clip: float | None
    temperature: float
    bias: tuple[float, ...]


def dumps(parts: Parts) -> str:
    values = (_FORMAT, _version_for(parts.temperature), list(parts.labels), *parts[1:])
    return strict_json.write(dict(zip(_KEYS, values, strict=True)))


def loads(text: str | bytes) -> Parts:
    return strict_json.read(text, _load, "calibrator")


def _load(stored: Any) -> Parts:
    require(isinstance(stored, dict) and stored.get("format") == _FORMAT, f'"format" is not "{_FORMAT}"')
    version = stored.get("version")
    require(
        type(version) is int and version in (1, 2),
        f"it has version {version!r:.60}, and this release of infometrics reads versions 1 and 2",
    )
    _, _, labels, from_logits, clip, temperature, bias = fields_of(stored, "a calibrator", _KEYS)
    require(
        isinstance(labels, list) and len(labels) >= 2 and all(isinstance(each, int | str) for each in labels),
        "labels must list two or more integers, bools or strings",
    )
    require(isinstance(from_logits, bool), "from_logits must be true or false")
    require(clip is None or (_is_number(clip) and 0 < clip < 1), "clip must be null, or between 0 and 1")
    require(
        _is_number(temperature) and 1 / MAX_TEMPERATURE <= temperature <= MAX_TEMPERATURE,
        f"temperature must be a number from {1 / MAX_TEMPERATURE:g} to {MAX_TEMPERATURE:g}",
    )
    require(
        version == _version_for(temperature),
        f"it has version {version}, but a temperature of {temperature:g} is stored in the other version",
    )
    require(isinstance(bias, list) and len(bias) == len(labels), "bias must have an entry for each label")
    require(
        all(_is_number(entry) and abs(entry) <= MAX_BIAS for entry in bias),
        f"bias must hold numbers within ±{MAX_BIAS:g}",
    )
    return Parts(as_classes(labels), from_logits, clip, float(temperature), tuple(map(float, bias)))


def _version_for(temperature: float) -> int:
    return 1 if 1 / _MOST_IN_VERSION_1 <= temperature <= _MOST_IN_VERSION_1 else 2


def _is_number(value: object) -> bool:
    return type(value) in (int, float)
