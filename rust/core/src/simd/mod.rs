//! Run-time choice of instruction set, and the vector arithmetic written once for all of them.
//!
//! Every back end computes on the same logical lanes, 16 of float32 or 8 of float64, so those with
//! fused multiply-add (AVX2, AVX-512 and NEON) give the same bits. Vector code has three rules:
//!
//! - A function that is generic over `Simd` must be `#[inline(always)]` up to the nearest
//!   `dispatch!`, or it silently loses the instruction set.
//! - A loop inside `dispatch!` vectorises only if it runs over iterators, not captured slices.
//! - A branch that depends only on types needs a `const` condition. Otherwise every kernel is
//!   compiled with it for every back end, which takes minutes.
//!
//! Under `cargo mutants`, a mutant takes seconds rather than half a minute in a copy whose
//! `dispatch!` has AVX2 alone, with `#[inline(never)]` for `#[inline(always)]` and
//! `-C target-cpu=native`.

mod coefficients;
mod exp;
mod log;
mod real;
mod shifted;
mod short;
#[cfg(test)]
mod tests;
mod transpose;

use fearless_simd::Level;

pub(crate) use exp::{Exponential, NEAR_ZERO, exp, exp_remainder, exp_remainder_near_zero, exp_with};
pub(crate) use log::{
    Halfway, NEGLIGIBLE, PART_UNIT, divergence_parts, half_ln, half_ln_of_normal, ln, ln_1p, ln_either,
};
pub(crate) use real::{
    Bits, Mask, Real, Vector, at_least, at_most, gather_max, gather_min, gather_or, has_few_registers, keep,
    lane_numbers, load, splat,
};
pub(crate) use shifted::{Shifted, Term};
pub(crate) use short::{load_bfloat16, load_float16};
pub(crate) use transpose::Transposition;
#[cfg(target_arch = "x86_64")]
pub(crate) use transpose::four_columns;

use crate::{Error, Result};

#[cfg(target_arch = "x86_64")]
type Baseline = fearless_simd::Sse2;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Baseline = fearless_simd::Fallback;

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub enum Backend {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    /// Every aarch64 CPU has NEON, so none needs this.
    #[cfg(not(target_arch = "aarch64"))]
    Portable(Baseline),
}

impl Backend {
    /// The back ends that this CPU can run, fastest first.
    pub fn available() -> Vec<Self> {
        let level = Level::new();
        let mut found = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            found.extend(level.as_avx512().map(Self::Avx512));
            found.extend(level.as_avx2().map(Self::Avx2));
            found.extend(level.as_sse2().map(Self::Portable));
        }
        #[cfg(target_arch = "aarch64")]
        found.extend(level.as_neon().map(Self::Neon));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        found.push(Self::Portable(Baseline::new()));
        found
    }

    /// The back end that `INFOMETRICS_SIMD` names, or else the fastest.
    pub fn from_environment() -> Result<Self> {
        let available = Self::available();
        let wanted = std::env::var("INFOMETRICS_SIMD").unwrap_or_default();
        let wanted = wanted.trim().to_lowercase();
        // What runs on every aarch64 CPU is NEON, its only back end.
        let any = wanted.is_empty() || (cfg!(target_arch = "aarch64") && wanted == "portable");
        let found = available.iter().find(|backend| any || backend.name() == wanted);
        found.copied().ok_or_else(|| {
            let names: Vec<_> = available.iter().map(|backend| backend.name()).collect();
            Error::Argument(format!("INFOMETRICS_SIMD is {wanted:?}, but this CPU has only {names:?}"))
        })
    }

    /// The proof of AVX2, which a CPU with AVX-512 has as well.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(crate) fn avx2(self) -> Option<fearless_simd::Avx2> {
        match self {
            Self::Avx512(avx512) => Level::Avx512(avx512).as_avx2(),
            Self::Avx2(avx2) => Some(avx2),
            Self::Portable(_) => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            #[cfg(not(target_arch = "aarch64"))]
            Self::Portable(_) => "portable",
        }
    }
}

/// Compiles the expression for every back end and runs the chosen one.
///
/// With `_` for the token, the compiler is left to vectorise plain loops. Those gain little from
/// AVX-512, which therefore shares the code of AVX2. That keeps the build short and the library small.
/// A plain loop that does gain names its token `_simd`.
macro_rules! dispatch {
    ($backend:expr, _ => $body:expr) => {
        match $backend {
            #[cfg(target_arch = "x86_64")]
            backend => match backend.avx2() {
                Some(token) => $crate::simd::dispatch!(@on token, _ => $body),
                None => $crate::simd::plainly(#[inline(always)] || $body),
            },
            #[cfg(not(target_arch = "x86_64"))]
            backend => $crate::simd::dispatch!(backend, _simd => $body),
        }
    };
    ($backend:expr, $simd:pat => $body:expr) => {
        match $backend {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Backend::Avx512(token) => $crate::simd::dispatch!(@on token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Backend::Avx2(token) => $crate::simd::dispatch!(@on token, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Backend::Neon(token) => $crate::simd::dispatch!(@on token, $simd => $body),
            #[cfg(not(target_arch = "aarch64"))]
            $crate::simd::Backend::Portable(token) => $crate::simd::dispatch!(@on token, $simd => $body),
        }
    };
    (@on $token:ident, $simd:pat => $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $body)
    }};
}
pub(crate) use dispatch;

/// Runs a body of `dispatch!` on the instructions that every x86-64 CPU has.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(crate) fn plainly<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Aligns the calling function's stack. Else the vectors that it has no registers for may straddle cache lines.
#[inline(always)]
pub(crate) fn align_stack() {
    #[repr(align(64))]
    struct Line;
    std::hint::black_box(&mut (Line, 0_u8));
}

/// Hints that the cache line at `address`, which need not be valid, will be read soon.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
