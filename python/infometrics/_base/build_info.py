"""What this installation is and runs on."""

from typing import Any

from infometrics import _native


def build_info() -> dict[str, Any]:
    """A dictionary that describes this build and the CPU that it runs on.

    It holds the `version`, the back end in use (`simd`), and the back ends that this CPU can run
    (`simd_available`).

    Examples:
        >>> import infometrics as im
        >>> info = im.build_info()
        >>> info["simd"] in info["simd_available"]
        True
    """
    simd, available = _native.simd_backends()
    return {"version": _native.VERSION, "simd": simd, "simd_available": available}
