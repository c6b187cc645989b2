//! Minimax polynomials, highest power first. Written by `scripts/derive_coefficients.py`.

/// exp(r) = 1 + r p(r) for |r| <= ln(2) / 2.
pub const EXP_F32: [f32; 5] = [8.290306e-3, 4.1897975e-2, 1.6667637e-1, 4.999915e-1, 9.999997e-1];
pub const EXP_F64: [f64; 10] = [
    2.749195999640463e-7,
    2.7639202724861674e-6,
    2.4801900438893744e-5,
    1.9841173051243994e-4,
    1.388888852881568e-3,
    8.333333382969646e-3,
    4.1666666668204184e-2,
    1.6666666666564564e-1,
    4.999999999999798e-1,
    1.0000000000000056e+0,
];

/// A multiple of 2^r for |r| <= 1/8. The leading coefficient, which is 1, is left out.
pub const QUARTER_F32: [f32; 3] = [4.332424e+0, 1.2492918e+1, 1.8023455e+1];
pub const QUARTER_POWERS_F32: [f32; 4] = [1.0e+0, 1.1892071e+0, 1.4142135e+0, 1.6817929e+0];

/// exp(r) - 1 - r = r^2 p(r) for |r| <= ln(2) / 2.
pub const REMAINDER_F32: [f32; 4] = [8.341268e-3, 4.1833628e-2, 1.6666774e-1, 4.999975e-1];

/// atanh s = s + s^3 p(s^2) for |s| <= (sqrt(2) - 1) / (sqrt(2) + 1).
pub const ATANH_F32: [f32; 2] = [2.0601581e-1, 3.3327797e-1];
pub const ATANH_F64: [f64; 7] = [
    7.398130424041541e-2,
    7.65701057616441e-2,
    9.091782702927524e-2,
    1.111109927690697e-1,
    1.4285714371280928e-1,
    1.9999999999706983e-1,
    3.333333333333367e-1,
];
