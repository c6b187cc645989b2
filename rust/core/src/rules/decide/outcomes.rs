//! Turns columns of the matrix into the caller's labels, a block at a time, so that no array of columns is made.

use std::ops::Range;

/// An array that gets an item for each row, of any type that is plain bytes.
pub struct Outcomes<'a> {
    /// The item of each column.
    items: &'a [u8],
    size: usize,
    out: &'a mut [u8],
}

impl<'a> Outcomes<'a> {
    /// `items` are those of so many `columns`, and `out` has room for one for each row.
    pub fn new(items: &'a [u8], columns: usize, out: &'a mut [u8]) -> Self {
        Self { items, size: items.len() / columns, out }
    }

    /// A column past the last gets the last one's item.
    pub(super) fn write(&mut self, rows: Range<usize>, columns: &[u32]) {
        let Self { items, size, .. } = *self;
        let out = &mut self.out[rows.start * size..rows.end * size];
        macro_rules! by_size {
            ($($known:literal)*) => {
                match size {
                    $($known => copy_items::<$known>(items, columns, out),)*
                    _ => for (item, &column) in out.chunks_exact_mut(size).zip(columns) {
                        item.copy_from_slice(&items[(column as usize * size).min(items.len() - size)..][..size]);
                    },
                }
            };
        }
        // Numbers, and NumPy's strings of up to 12 letters. A copy of unknown size is a call.
        by_size!(4 8 12 16 20 24 28 32 36 40 44 48);
    }
}

fn copy_items<const SIZE: usize>(items: &[u8], columns: &[u32], out: &mut [u8]) {
    let items = items.as_chunks::<SIZE>().0;
    let Some(last) = items.len().checked_sub(1) else { return };
    for (item, &column) in out.as_chunks_mut::<SIZE>().0.iter_mut().zip(columns) {
        *item = items[(column as usize).min(last)];
    }
}
