"""Derive the polynomials of exp and atanh by the Remez exchange, and print them as Rust.

python rust/core/scripts/derive_coefficients.py > rust/core/src/simd/coefficients.rs && cargo fmt
"""

from collections.abc import Callable

import mpmath as mp
import numpy as np

mp.mp.dps = 60
Function = Callable[[mp.mpf], mp.mpf]


def minimax(target: Function, weight: Function, low: mp.mpf, high: mp.mpf, terms: int) -> list[mp.mpf]:
    """Coefficients, highest first, of the p that minimises max |weight (p - target)|."""

    def spread(count: int) -> list[mp.mpf]:
        # The shift keeps every point off 0, where the targets are 0/0.
        angles = (mp.pi * (i + 0.4) / count for i in range(count))
        return [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]

    grid, nodes = spread(2000), spread(terms + 1)
    for _ in range(12):
        system = [
            [x**power for power in reversed(range(terms))] + [(-1) ** i / weight(x)]
            for i, x in enumerate(nodes)
        ]
        coefficients = list(mp.lu_solve(system, [target(x) for x in nodes]))[:terms]
        peaks: list[tuple[mp.mpf, mp.mpf]] = []
        for x in grid:
            error = weight(x) * (mp.polyval(coefficients, x) - target(x))
            if not peaks or mp.sign(error) != mp.sign(peaks[-1][1]):
                peaks.append((x, error))
            elif abs(error) > abs(peaks[-1][1]):
                peaks[-1] = (x, error)
        while len(peaks) > terms + 1:
            peaks.pop(0 if abs(peaks[0][1]) < abs(peaks[-1][1]) else -1)
        nodes = [x for x, _ in peaks]
    return coefficients


def exp_polynomial(terms: int) -> list[mp.mpf]:
    reach = mp.log(2) / 2 * mp.mpf("1.0001")
    return minimax(lambda r: mp.expm1(r) / r, lambda r: abs(r) / mp.exp(r), -reach, reach, terms)


def quarter_polynomial() -> list[mp.mpf]:
    reach = mp.mpf("0.1251")
    leading, *others = minimax(lambda r: 2**r, lambda r: 2**-r, -reach, reach, 4)
    return [coefficient / leading for coefficient in others]


def remainder_polynomial(terms: int) -> list[mp.mpf]:
    reach = mp.log(2) / 2 * mp.mpf("1.0001")

    def target(r: mp.mpf) -> mp.mpf:
        return (mp.expm1(r) - r) / r**2

    return minimax(target, lambda r: 1 / target(r), -reach, reach, terms)


def atanh_polynomial(terms: int) -> list[mp.mpf]:
    reach = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1) * mp.mpf("1.0001")

    def target(square: mp.mpf) -> mp.mpf:
        s = mp.sqrt(square)
        return (mp.atanh(s) - s) / s**3

    return minimax(target, lambda square: square, mp.mpf(0), reach**2, terms)


def constant(name: str, bits: int, coefficients: list[mp.mpf]) -> str:
    rounded = [np.dtype(f"float{bits}").type(float(c)) for c in coefficients]
    literals = ", ".join(np.format_float_scientific(c, trim="0", exp_digits=1) for c in rounded)
    return f"pub const {name}_F{bits}: [f{bits}; {len(rounded)}] = [{literals}];"


if __name__ == "__main__":
    print("//! Minimax polynomials, highest power first. Written by `scripts/derive_coefficients.py`.")
    print("\n/// exp(r) = 1 + r p(r) for |r| <= ln(2) / 2.")
    print(constant("EXP", 32, exp_polynomial(5)))
    print(constant("EXP", 64, exp_polynomial(10)))
    print("\n/// A multiple of 2^r for |r| <= 1/8. The leading coefficient, which is 1, is left out.")
    print(constant("QUARTER", 32, quarter_polynomial()))
    print("\n/// exp(r) - 1 - r = r^2 p(r) for |r| <= ln(2) / 2.")
    print(constant("REMAINDER", 32, remainder_polynomial(4)))
    print("\n/// atanh s = s + s^3 p(s^2) for |s| <= (sqrt(2) - 1) / (sqrt(2) + 1).")
    print(constant("ATANH", 32, atanh_polynomial(2)))
    print(constant("ATANH", 64, atanh_polynomial(7)))
