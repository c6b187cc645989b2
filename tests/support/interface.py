"""The public interface as lines of text: one for each name, parameter and command-line flag."""

import argparse
import dataclasses
import importlib
import inspect

MODULES = [
    "infometrics",
    *(f"infometrics.{name}" for name in ("compat", "dask", "densities", "plot", "prometheus", "sklearn")),
    "infometrics.torchmetrics",
    *(f"infometrics.testing{name}" for name in ("", ".oracle", ".strategies")),
]
OPERATORS = ("__add__", "__radd__", "__sub__", "__eq__", "__hash__", "__array__")


def public_objects(module_name):
    module = importlib.import_module(module_name)
    return {f"{module_name}.{name}": getattr(module, name) for name in module.__all__}


def module_lines(module_name):
    for path, value in public_objects(module_name).items():
        yield path
        if callable(value):
            yield from parameter_lines(path, value)
        if inspect.isclass(value):
            yield from member_lines(path, value)


def parameter_lines(path, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        default = "" if parameter.default is parameter.empty else f"={shown(parameter.default)}"
        start = {
            parameter.KEYWORD_ONLY: "*, ",
            parameter.VAR_KEYWORD: "**",
            parameter.VAR_POSITIONAL: "*",
        }.get(parameter.kind, f"{place}: ")
        if parameter.name != "self":
            yield f"{path}({start}{parameter.name}{default})"


def member_lines(path, kind):
    # scikit-learn adds set_*_request methods, which vary with its version.
    own = [base for base in kind.__mro__ if base.__module__.startswith("infometrics")]
    names = {name for base in own for name in vars(base) if not name.endswith("_request")}
    names |= {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    for name in names:
        member = getattr(kind, name, None)
        if not name.startswith("_"):
            yield f"{path}.{name}"
            if inspect.isroutine(member):
                yield from parameter_lines(f"{path}.{name}", member)
        elif name in OPERATORS and member is not None:
            yield f"{path}.{name}"


def shown(default):
    return f"<{type(default).__name__}>" if " at 0x" in repr(default) else repr(default)


def command_lines(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from command_lines(command)
            continue
        takes = f"takes {1 if action.nargs is None else action.nargs}"
        for flag in action.option_strings or [action.metavar]:
            needed = ", required" * action.required
            yield f"{parser.prog} {flag}: {takes}, default {action.default or None!r}{needed}"
            yield from (f"{parser.prog} {flag} {choice}" for choice in action.choices or ())
