//! The element types that arrays may hold.

use half::{bf16, f16};

pub(crate) const WHOLE_LIMIT: i64 = 1 << 52;
pub(crate) const MISSING_KEY: i64 = i64::MAX;
pub(crate) const EXPONENT_FIELD: i64 = 0x7ff << 52;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

impl Dtype {
    pub fn size(self) -> usize {
        with_stored!(self, E => size_of::<E>())
    }

    #[inline(always)]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub dtype: Dtype,
    /// The bytes are in the opposite order to this machine's.
    pub swapped: bool,
}

/// A type for which every bit pattern is a value.
pub trait Stored: Copy + 'static {
    const DTYPE: Dtype;
    fn swap_bytes(self) -> Self;
    fn value(self) -> f64;
    /// See `labels::Label::from_key`.
    fn key(self) -> i64;
    /// The value as a class index, and whether it is a whole number below `count` (at most 2^24).
    fn index(self, count: u32) -> (u32, bool);

    /// The value if it is a whole number below 2^24, and otherwise some number from 2^24 up.
    #[inline(always)]
    fn index_or_large(self) -> u32 {
        let key = self.key();
        match Self::DTYPE {
            dtype if dtype.is_float() => {
                let (index, is_index) = self.index(1 << 24);
                if is_index { index } else { u32::MAX }
            }
            Dtype::I64 | Dtype::U64 => key as u32 | 0_u32.wrapping_sub(u32::from((key >> 32) as u32 != 0)),
            _ => key as u32,
        }
    }
}

/// A NumPy bool, which can hold any byte.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Truth(u8);

impl Stored for Truth {
    const DTYPE: Dtype = Dtype::Bool;
    #[inline(always)]
    fn swap_bytes(self) -> Self {
        self
    }
    #[inline(always)]
    fn value(self) -> f64 {
        self.0.min(1).into()
    }
    #[inline(always)]
    fn key(self) -> i64 {
        self.0.min(1).into()
    }
    #[inline(always)]
    fn index(self, count: u32) -> (u32, bool) {
        self.0.min(1).index(count)
    }
}

macro_rules! integers {
    ($($name:ty, $unsigned:ty, $dtype:ident;)*) => {$(
        impl Stored for $name {
            const DTYPE: Dtype = Dtype::$dtype;
            #[inline(always)]
            fn swap_bytes(self) -> Self {
                <$name>::swap_bytes(self)
            }
            #[inline(always)]
            fn value(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn key(self) -> i64 {
                self as i64
            }
            #[inline(always)]
            fn index(self, count: u32) -> (u32, bool) {
                // Comparing at the element's own width keeps the most lanes in a vector.
                let count = u64::from(count).min(<$name>::MAX as u64) as $unsigned;
                (self as $unsigned as u32, (self as $unsigned) < count)
            }
        }
    )*};
}
integers! { i8, u8, I8; i16, u16, I16; i32, u32, I32; i64, u64, I64; u8, u8, U8; u16, u16, U16; u32, u32, U32; u64, u64, U64; }

macro_rules! floats {
    ($($name:ty, $dtype:ident, $widen:expr;)*) => {$(
        impl Stored for $name {
            const DTYPE: Dtype = Dtype::$dtype;
            #[inline(always)]
            fn swap_bytes(self) -> Self {
                Self::from_bits(self.to_bits().swap_bytes())
            }
            #[inline(always)]
            fn value(self) -> f64 {
                $widen(self)
            }
            #[inline(always)]
            fn key(self) -> i64 {
                float_key(self.value())
            }
            #[inline(always)]
            fn index(self, count: u32) -> (u32, bool) {
                // Unlike a saturating cast, rounding by addition vectorises.
                const ROUNDER: f64 = (1_u64 << 52) as f64;
                let (value, rounded) = (self.value(), self.value() + ROUNDER);
                let whole = rounded - ROUNDER == value;
                (rounded.to_bits() as u32, whole & (value >= 0.0) & (value < f64::from(count)))
            }
        }
    )*};
}
floats! {
    f16, F16, f16::to_f64_const;
    bf16, BF16, widen_bfloat16;
    f32, F32, f64::from;
    f64, F64, std::convert::identity;
}

/// See `Stored::key`.
#[inline(always)]
pub(crate) fn float_key(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    if value.abs() < WHOLE_LIMIT as f64 && value as i64 as f64 == value {
        value as i64
    } else if value.is_nan() {
        MISSING_KEY
    } else if (0..WHOLE_LIMIT).contains(&bits) {
        // A subnormal's bits would pass for a whole number, so it borrows those of a NaN.
        (bits + EXPONENT_FIELD).min(MISSING_KEY - 1)
    } else {
        bits
    }
}

/// A plain shift, which vectorises; `half` also quiets NaN, which does not.
#[inline(always)]
fn widen_bfloat16(value: bf16) -> f64 {
    f32::from_bits(u32::from(value.to_bits()) << 16).into()
}

/// Evaluates the expression with `$element` as the type that a dtype names.
macro_rules! with_stored {
    ($dtype:expr, $element:ident => $body:expr) => {
        with_stored!(@each $dtype, $element, $body, Bool: $crate::dtype::Truth,
            I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64,
            F16: half::f16, BF16: half::bf16, F32: f32, F64: f64)
    };
    (@each $dtype:expr, $element:ident, $body:expr, $($variant:ident: $stored:ty),*) => {
        match $dtype {
            $($crate::dtype::Dtype::$variant => {
                type $element = $stored;
                $body
            })*
        }
    };
}
pub(crate) use with_stored;

/// An integer type that holds the keys of some dtypes. The narrower it is, the more fit a vector.
pub trait Key: Stored + Default + Ord + Into<i64> + std::ops::BitOr<Output = Self> + Send {
    /// Holds a place in a dense table that these keys index.
    type Place: Copy + Default + Into<u32> + Send;

    fn wrapping(wide: i64) -> Self;

    fn wrapping_sub(self, other: Self) -> Self;

    /// The sum of each key times its step. Shifts would be widened to 32-bit lanes, and products are not.
    fn place(keys: [Self; 2], steps: [u32; 2]) -> Self::Place;
}

macro_rules! keys {
    ($($name:ty => $place:ty),*) => {$(
        impl Key for $name {
            type Place = $place;

            #[inline(always)]
            fn wrapping(wide: i64) -> Self {
                wide as Self
            }

            #[inline(always)]
            fn wrapping_sub(self, other: Self) -> Self {
                <$name>::wrapping_sub(self, other)
            }

            #[inline(always)]
            fn place([first, second]: [Self; 2], [high, low]: [u32; 2]) -> $place {
                (first as $place).wrapping_mul(high as $place) | (second as $place).wrapping_mul(low as $place)
            }
        }
    )*};
}
keys!(u8 => u16, i32 => u32, i64 => u32);
