//! The pieces of the stored formats, which `docs/reference/formats.md` describes. Everything is little-endian.
//!
//! Each value has one encoding, so equal totals give equal bytes. A reader refuses any other
//! encoding, a wrong checksum, missing or extra bytes, invalid settings, and totals that contradict
//! each other. It allocates only for what it has read, never by a stated length. The checksum finds
//! accidents; it does not authenticate.
//!
//! The tests in `tests/stored/` try truncations, flipped bits, and seeded changes with the checksum
//! repaired. `make fuzz-decoder MINUTES=3` runs all four decoders under cargo-fuzz, which needs a
//! nightly Rust.

use crate::exact::Exact;
use crate::{Error, Result};

/// No sum of 2^63 products of two floats has a limb further than this from the units' place.
const FURTHEST_LIMB: i32 = 40;
/// The same for the squares of such sums.
const FURTHEST_WIDE_LIMB: i32 = 72;

/// What surrounds a stored value: a magic number and a version before it, and a CRC-32 after.
pub struct Envelope {
    pub magic: [u8; 4],
    /// The oldest and the newest version that this release reads.
    pub versions: std::ops::RangeInclusive<u16>,
    pub holds: &'static str,
}

pub struct Writer(Vec<u8>);

impl Writer {
    /// A value should be written in the oldest version that can hold it, which most releases can read.
    pub fn new(envelope: &Envelope, version: u16) -> Self {
        Self([&envelope.magic[..], &version.to_le_bytes()].concat())
    }

    /// Makes room for this many more bytes and the checksum.
    pub fn reserve(&mut self, count: usize) -> Result<()> {
        Ok(self.0.try_reserve_exact(count + 4)?)
    }

    /// Makes room for at least this many more bytes, in steps that stay cheap however often it is asked.
    pub fn grow(&mut self, count: usize) -> Result<()> {
        Ok(self.0.try_reserve(count)?)
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    pub fn u8(&mut self, value: u8) {
        self.0.push(value);
    }

    pub fn u32(&mut self, value: u32) {
        self.bytes(&value.to_le_bytes());
    }

    pub fn u64(&mut self, value: u64) {
        self.bytes(&value.to_le_bytes());
    }

    pub fn exact(&mut self, value: &Exact) {
        let (low, limbs) = value.limbs();
        self.bytes(&[low as i8 as u8, limbs.len() as u8]);
        limbs.iter().for_each(|&limb| self.u64(limb));
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.u32(crc32fast::hash(&self.0));
        self.0
    }
}

/// Allocates only for what it has already read, never by a length that it was told.
pub struct Reader<'b> {
    rest: &'b [u8],
    holds: &'static str,
    /// The version that the bytes were written in.
    pub version: u16,
}

impl<'b> Reader<'b> {
    pub fn new(envelope: &Envelope, bytes: &'b [u8]) -> Result<Self> {
        let mut reader = Self { rest: bytes, holds: envelope.holds, version: 0 };
        if reader.array()? != envelope.magic {
            return Err(reader.error("they do not start with its magic number"));
        }
        reader.version = u16::from_le_bytes(reader.array()?);
        if !envelope.versions.contains(&reader.version) {
            let (version, (oldest, newest)) = (reader.version, envelope.versions.clone().into_inner());
            return Err(reader.error(&format!(
                "they have format version {version}, and this release reads from {oldest} up to {newest}. Upgrade infometrics if a newer one wrote them"
            )));
        }
        match reader.rest.split_last_chunk() {
            Some((body, &checksum))
                if crc32fast::hash(&bytes[..bytes.len() - 4]) == u32::from_le_bytes(checksum) =>
            {
                Ok(Self { rest: body, ..reader })
            }
            _ => Err(reader.error("the checksum is wrong, so they were truncated or altered")),
        }
    }

    pub fn error(&self, reason: &str) -> Error {
        Error::Argument(format!("these bytes do not hold {}: {reason}", self.holds))
    }

    pub fn require(&self, holds: bool, reason: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.error(reason)) }
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'b [u8]> {
        self.rest.split_off(..count).ok_or_else(|| self.error("they are truncated"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(N)?);
        Ok(array)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn flag(&mut self) -> Result<bool> {
        let byte = self.u8()?;
        self.require(byte < 2, "a flag is neither 0 nor 1").map(|()| byte == 1)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn exact(&mut self) -> Result<Exact> {
        self.exact_within(FURTHEST_LIMB)
    }

    /// A sum of squares.
    pub fn wide_exact(&mut self) -> Result<Exact> {
        self.exact_within(FURTHEST_WIDE_LIMB)
    }

    fn exact_within(&mut self, furthest: i32) -> Result<Exact> {
        let (low, count) = (i32::from(self.u8()? as i8), self.u8()?);
        let limbs = (0..count).map(|_| self.u64()).collect::<Result<smallvec::SmallVec<[_; 4]>>>()?;
        let value = Exact::from_limbs(low, &limbs);
        self.require(value.limbs() == (low, &limbs[..]), "a sum is not in its shortest form")?;
        self.require(low >= -furthest && low + i32::from(count) <= furthest, "a sum is out of range")?;
        Ok(value)
    }

    pub fn finish(&self) -> Result<()> {
        self.require(self.rest.is_empty(), "more bytes follow its end")
    }
}

#[test]
fn every_version_in_the_range_is_read_and_no_other() {
    let envelope = Envelope { magic: *b"TEST", versions: 2..=3, holds: "a test" };
    let found =
        |version| Reader::new(&envelope, &Writer::new(&envelope, version).finish()).map(|it| it.version);
    assert_eq!([1, 2, 3, 4].map(|version| found(version).ok()), [None, Some(2), Some(3), None]);
}
