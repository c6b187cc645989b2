//! Numbers strings that lie in Arrow's view layout, as those of polars do.

use foldhash::HashMap;

use crate::labels::{NO_TEXT, Numbering};
use crate::{Error, Result, interrupt};

/// A view begins with its string's length. Up to this many bytes follow in the view itself, padded with zeros.
const MOST_INLINE: usize = 12;

/// One chunk of a column.
pub struct StringViews<'a> {
    pub views: &'a [[u8; 16]],
    /// A bit for each row that is not null, and the place of the first row's.
    pub validity: Option<(&'a [u8], usize)>,
    /// Where the longer strings lie.
    pub buffers: Vec<&'a [u8]>,
}

/// The four bytes of a view from `start` on.
#[inline(always)]
fn field(view: &[u8; 16], start: usize) -> usize {
    u32::from_ne_bytes(std::array::from_fn(|byte| view[start + byte])) as usize
}

impl StringViews<'_> {
    #[inline(always)]
    fn is_null(&self, index: usize) -> bool {
        self.validity.is_some_and(|(bits, first)| bits[(first + index) / 8] >> ((first + index) % 8) & 1 == 0)
    }

    #[inline(always)]
    fn long_string(&self, view: &[u8; 16]) -> Result<&[u8]> {
        let string = self
            .buffers
            .get(field(view, 8))
            .and_then(|bytes| bytes.get(field(view, 12)..)?.get(..field(view, 0)));
        string.ok_or_else(|| Error::Argument("a string of the column lies outside its buffers".into()))
    }
}

/// Fills `numbers`, which has a place for each row, and gives the row at which each number first appears.
pub fn number_views(chunks: &[StringViews], numbers: &mut [u32]) -> Result<Vec<usize>> {
    // A short string's view is all of it, and is quicker to hash and compare than bytes of any length.
    let (mut numbering, mut short) = (Numbering::default(), HashMap::<u128, u32>::default());
    let mut slots = numbers.iter_mut().enumerate();
    for chunk in chunks {
        for ((index, view), (row, number)) in chunk.views.iter().enumerate().zip(&mut slots) {
            let (length, bits) = (field(view, 0), u128::from_ne_bytes(*view));
            *number = if chunk.is_null(index) {
                numbering.number(row, NO_TEXT)?
            } else if length > MOST_INLINE {
                numbering.number(row, chunk.long_string(view)?)?
            } else if let Some(&known) = short.get(&bits) {
                known
            } else {
                short.try_reserve(1)?;
                *short.entry(bits).or_insert(numbering.number(row, &view[4..4 + length])?)
            };
            if row % (1 << 16) == 0 {
                interrupt::check()?;
            }
        }
    }
    Ok(numbering.first_rows)
}

#[test]
fn views_are_numbered_across_chunks_and_never_read_outside_their_buffers() {
    let view = |fields: [u32; 4]| -> [u8; 16] { fields.map(u32::to_ne_bytes).concat().try_into().unwrap() };
    let (short, long) = (view([1, u32::from_ne_bytes(*b"a\0\0\0"), 0, 0]), |offset| view([13, 0, 0, offset]));
    let chunk = |views, validity| StringViews { views, validity, buffers: vec![&[b'x'; 14]] };
    let (views, outside, mut numbers) = ([long(0), short, long(1)], [long(2)], [9; 6]);
    let first_rows = number_views(&[chunk(&views, None), chunk(&views, Some((&[0b1100], 1)))], &mut numbers);
    assert_eq!((first_rows, numbers), (Ok(vec![0, 1, 3]), [0, 1, 0, 2, 1, 0]));
    assert!(number_views(&[chunk(&outside, None)], &mut [0]).is_err());
}
