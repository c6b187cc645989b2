"""Prints each requirement of the package and its extras, pinned to the oldest version that it allows."""

import re
import tomllib
from itertools import chain
from pathlib import Path


def minimums() -> dict[str, str]:
    """The pins, such as `dask[array]==2025.1`, by what stands before the version."""
    text = (Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8")
    project = tomllib.loads(text)["project"]
    pins: dict[str, str] = {}
    # torchmetrics is left out, as it would bring PyTorch.
    extras = (needs for name, needs in project["optional-dependencies"].items() if name != "torchmetrics")
    for need in chain(project["dependencies"], *extras):
        floor = re.fullmatch(r"([\w.\[\],-]+)>=([\d.]+)", need)
        if floor is None:
            raise SystemExit(f"{need} must have the form name>=version")
        name, pin = floor[1], f"{floor[1]}=={floor[2]}"
        if pins.setdefault(name, pin) != pin:
            raise SystemExit(f"{name} has two different minimums")
    return pins


if __name__ == "__main__":
    print(*minimums().values(), sep="\n")
