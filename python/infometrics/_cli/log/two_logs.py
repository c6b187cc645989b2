"""Opening two logs of the same rows under one set of flags."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from .. import names
from ..errors import InputError
from ..options import LogOptions
from ..tables import LogFile
from .log import Log


def open_both(files: list[list[LogFile]], joined: list[LogFile], options: LogOptions) -> tuple[Log, Log]:
    """A flag serves the log that has its column, or that has scores on its scale."""
    firsts = [each[0] for each in files]
    own = [_for_file(options, file, other, bool(joined)) for file, other in (firsts, firsts[::-1])]
    # Two runs over the same rows have times of their own, so one log gives the periods.
    usual = any(names.is_one_of(name, names.TIME) for name in firsts[0].columns)
    untimed = int(bool(firsts[0].find(options.time) if options.time else usual))
    own[untimed] = replace(own[untimed], every=None, time=None)

    def opened(number: int, other: Log | None = None) -> Log:
        known = other.classes.labels if other and other.layout.true else ()
        return Log(files[number], joined, replace(own[number], known=known))

    def holds_probabilities(number: int) -> bool:
        with suppress(InputError):
            return Log(files[number], joined, _unscaled(own[number])).spot_check.starts_with_probabilities
        return False

    if (options.logits or options.percent) and len(plain := list(filter(holds_probabilities, (0, 1)))) == 1:
        own[plain[0]] = _unscaled(own[plain[0]])
    try:
        baseline = opened(0)
    except InputError:
        # Without the truth, the baseline may have to learn its classes from the candidate.
        with suppress(InputError):
            candidate = opened(1)
            return opened(0, candidate), candidate
        raise
    candidate = opened(1, baseline)
    return opened(0, candidate) if candidate.layout.true and not baseline.layout.true else baseline, candidate


def _unscaled(options: LogOptions) -> LogOptions:
    return replace(options, logits=False, percent=False, probabilities=True)


def _for_file(options: LogOptions, file: LogFile, other: LogFile, is_joined: bool) -> LogOptions:
    def has(each: LogFile, name: str) -> bool:
        return each.find(name) is not None or ("*" in name and bool(names.match_glob(name, each.columns)))

    def is_others(name: str | None) -> bool:
        return name is not None and not has(file, name) and has(other, name)

    flags = ["pred", "confidence", "weight", "group"]
    if not is_joined:
        flags.append("true")
    changes: dict[str, Any] = {flag: None for flag in flags if is_others(getattr(options, flag))}
    for flag in ("score", "ignore", "by"):
        changes[flag] = [name for name in getattr(options, flag) if not is_others(name)]
    return replace(options, **changes)
