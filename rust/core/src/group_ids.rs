//! From a group's id to its bucket. `docs/reference/formats.md` gives the hash, which stored totals depend on.

use crate::array::{Rows, Shape, View};
use crate::labels::Label;
use crate::simd::Backend;
use crate::{BLOCK, Error, Result};

const BUCKET_BITS: u32 = 12;
pub(crate) const BUCKETS: usize = 1 << BUCKET_BITS;

/// FNV-1a, and then SplitMix64's finish, since ids that count up must scatter as random ones do.
pub fn bucket_of_text(text: &[u8]) -> u16 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = text.iter().fold(0xcbf2_9ce4_8422_2325, step);
    let hash = (hash ^ hash >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let hash = (hash ^ hash >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (hash >> (64 - BUCKET_BITS)) as u16
}

/// A whole number goes by its digits, so that workers agree whether they read it as a number or as text.
pub fn bucket_of(id: Label) -> u16 {
    match id {
        Label::Whole(whole) => bucket_of_whole(whole),
        Label::Other(bits) => bucket_of_text(&bits.to_le_bytes()),
        Label::Missing => 0,
    }
}

fn bucket_of_whole(whole: i128) -> u16 {
    // `to_string` would allocate for every row.
    let Ok(mut rest) = u64::try_from(whole.unsigned_abs()) else {
        return bucket_of_text(whole.to_string().as_bytes());
    };
    let mut text = [b'-'; 21];
    let mut start = text.len();
    while rest > 0 || start == text.len() {
        start -= 1;
        (text[start], rest) = (b'0' + (rest % 10) as u8, rest / 10);
    }
    bucket_of_text(&text[start - usize::from(whole < 0)..])
}

pub struct GroupIds<'a> {
    pub numbers: View<'a>,
    /// If the numbers only stand for the ids, the bucket of each.
    pub buckets: Option<&'a [u16]>,
    /// The number that stands for a missing id.
    pub missing: Option<Label>,
}

/// An id for each row.
#[derive(Clone, Debug)]
pub struct GroupColumn<'a> {
    numbers: Rows<'a>,
    buckets: Option<&'a [u16]>,
    missing: Option<i64>,
}

impl<'a> GroupColumn<'a> {
    /// For the rows of `shape`, which is that of the argument named `source`.
    pub(crate) fn new(ids: &GroupIds<'a>, shape: &Shape, source: &str) -> Result<Box<Self>> {
        let GroupIds { numbers, buckets, missing } = ids;
        Ok(Box::new(Self {
            numbers: numbers.ids_for(shape, source)?,
            buckets: *buckets,
            missing: missing.and_then(|label| label.key(numbers.dtype())),
        }))
    }

    pub(crate) fn check(&self, row: usize) -> Result<()> {
        match Some(self.numbers.row(row).key(0)) == self.missing {
            true => Err(Error::Label { name: self.numbers.name, row }),
            false => Ok(()),
        }
    }

    /// Gives `visit` the place of each missing id among up to `BLOCK` rows from `first` on.
    pub(crate) fn for_each_missing(
        &self,
        backend: Backend,
        first: usize,
        count: usize,
        mut visit: impl FnMut(usize),
    ) {
        let Some(missing) = self.missing else { return };
        let mut buffer = [0; BLOCK];
        let keys = self.numbers.keys(backend, first, &mut buffer[..count]);
        keys.iter().enumerate().filter(|&(_, &key)| key == missing).for_each(|(index, _)| visit(index));
    }

    /// The buckets of up to `BLOCK` rows from `first` on.
    pub(crate) fn buckets(&self, backend: Backend, first: usize, count: usize) -> [u16; BLOCK] {
        let (mut buffer, mut found, mut last) = ([0_i64; BLOCK], [0; BLOCK], None);
        for (bucket, &key) in found.iter_mut().zip(self.numbers.keys(backend, first, &mut buffer[..count])) {
            *bucket = match (self.buckets, last) {
                (Some(buckets), _) => buckets.get(key as usize).copied().unwrap_or(0),
                (None, Some((last_key, bucket))) if last_key == key => bucket,
                (None, _) => bucket_of(Label::from_key(self.numbers.dtype(), key)),
            };
            last = Some((key, *bucket));
        }
        found
    }
}

#[test]
fn a_whole_number_shares_the_bucket_of_its_digits() {
    for whole in [0, 7, -7, 10, -100, u64::MAX.into(), -i128::from(u64::MAX), 1 << 64, i128::MIN] {
        assert_eq!(bucket_of(Label::Whole(whole)), bucket_of_text(whole.to_string().as_bytes()));
    }
}
