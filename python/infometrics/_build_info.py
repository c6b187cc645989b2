"""What this installation is and runs on."""

from typing import Any

from infometrics import _native


def build_info() -> dict[str, Any]:
    """The `version`, the back end in use (`simd`) and those that this CPU has (`simd_available`).

    Set `INFOMETRICS_SIMD` before the import to pick another back end.
    """
    simd, available = _native.simd_backends()
    return {"version": _native.VERSION, "simd": simd, "simd_available": available}
