//! Numbers strings that lie in Arrow's view layout, as those of polars do.
//!
//! Hashing and comparing bytes of any length takes several times as long as a few words do. So a string that
//! fits so many words is first looked for in a cache of `Recent` ones, and only a miss goes to the `Numbering`.

use crate::labels::{NO_TEXT, Numbering};
use crate::parallel::pieces;
use crate::{Error, Result, interrupt, memory};

/// A view begins with its string's length. Up to this many bytes follow in the view itself, padded with zeros.
const MOST_INLINE: usize = 12;
/// A longer string is cached as its length and five words, which hold a UUID.
const MOST_CACHED: usize = 40;
const MOST_SLOTS: usize = 1 << 15;
const ROWS_PER_CHECK: usize = 1 << 16;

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
    fn string<'s>(&'s self, view: &'s [u8; 16]) -> Option<&'s [u8]> {
        match field(view, 0) {
            length @ ..=MOST_INLINE => Some(&view[4..4 + length]),
            length => self.buffers.get(field(view, 8))?.get(field(view, 12)..)?.get(..length),
        }
    }
}

#[inline(always)]
fn word(bytes: &[u8], start: usize) -> u64 {
    u64::from_ne_bytes(bytes[start..start + 8].try_into().expect("eight bytes"))
}

/// Each slot has the words of the last string that hashed to it, and that string's number.
struct Recent<const WORDS: usize>(Vec<([u64; WORDS], u32)>);

impl<const WORDS: usize> Recent<WORDS> {
    fn for_rows(rows: usize) -> Result<Self> {
        // No string has these words, since the first holds its length.
        memory::filled(([u64::MAX; WORDS], 0), (rows / 16).min(MOST_SLOTS).next_power_of_two()).map(Self)
    }

    #[inline(always)]
    fn number(&mut self, words: [u64; WORDS], look_up: impl FnOnce() -> Result<u32>) -> Result<u32> {
        // The digits of π keep either factor from being 0 for any likely text.
        let hash = words.as_chunks().0.iter().fold(0_u64, |hash, [first, second]| {
            let product =
                u128::from(first ^ 0x243f_6a88_85a3_08d3) * u128::from(second ^ 0x1319_8a2e_0370_7345);
            hash.rotate_left(7) ^ product as u64 ^ (product >> 64) as u64
        });
        let place = (hash ^ hash >> 32) as usize & (self.0.len() - 1);
        let slot = &mut self.0[place];
        if slot.0.iter().zip(words).fold(0, |differs, (known, word)| differs | known ^ word) != 0 {
            *slot = (words, look_up()?);
        }
        Ok(slot.1)
    }
}

/// Fills `numbers`, which has a place for each row, and gives the row at which each number first appears.
pub fn number_views(chunks: &[StringViews], numbers: &mut [u32]) -> Result<Vec<usize>> {
    let (mut numbering, mut done) = (Numbering::default(), 0);
    let (mut short, mut long) =
        (Recent::<2>::for_rows(numbers.len())?, Recent::<6>::for_rows(numbers.len())?);
    for chunk in chunks {
        for rows in pieces(0..chunk.views.len(), ROWS_PER_CHECK) {
            let numbers = &mut numbers[done + rows.start..done + rows.end];
            for ((view, number), index) in chunk.views[rows.clone()].iter().zip(numbers).zip(rows) {
                let mut look_up = || look_up(&mut numbering, done + index, chunk, index);
                *number = if chunk.is_null(index) {
                    look_up()?
                } else if field(view, 0) <= MOST_INLINE {
                    short.number([word(view, 0), word(view, 8)], look_up)?
                } else if let Some(string) = chunk.string(view).filter(|string| string.len() <= MOST_CACHED) {
                    let at = |start: usize| word(string, start.min(string.len() - 8));
                    long.number([string.len() as u64, at(0), at(8), at(16), at(24), at(32)], look_up)?
                } else {
                    look_up()?
                };
            }
            interrupt::check()?;
        }
        done += chunk.views.len();
    }
    Ok(numbering.first_rows)
}

/// Kept apart, so that the loop over the rows has the registers to itself.
#[inline(never)]
fn look_up(numbering: &mut Numbering, row: usize, chunk: &StringViews, index: usize) -> Result<u32> {
    match if chunk.is_null(index) { Some(NO_TEXT) } else { chunk.string(&chunk.views[index]) } {
        Some(string) => numbering.number(row, string),
        None => Err(Error::Argument("a string of the column lies outside its buffers".into())),
    }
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
