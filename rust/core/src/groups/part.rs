//! Adds up one update's rows by their buckets.

use std::sync::Arc;

use foldhash::HashMap;

use crate::confusion::Cells;
use crate::exact::Exact;
use crate::simd::prefetch;
use crate::spread::weighted;
use crate::{BLOCK, Result, memory};

struct Bucket<const VALUES: usize> {
    number: u16,
    weight: Exact,
    /// The weighted sum of each value.
    totals: [Exact; VALUES],
}

/// One thread's share, for rows that have so many `VALUES` each.
#[derive(Default)]
pub(crate) struct BucketsPart<const VALUES: usize> {
    places: HashMap<u16, usize>,
    buckets: Vec<Bucket<VALUES>>,
}

impl<const VALUES: usize> BucketsPart<VALUES> {
    fn place_of(&mut self, number: u16) -> usize {
        let place = *self.places.entry(number).or_insert(self.buckets.len());
        if place == self.buckets.len() {
            let totals = std::array::from_fn(|_| Exact::default());
            self.buckets.push(Bucket { number, weight: Exact::default(), totals });
        }
        place
    }

    /// Adds up to `BLOCK` rows to the buckets of these `numbers`, but none of weight 0. A value that they lack is empty.
    pub fn add(&mut self, numbers: &[u16], weights: &[f64], values: [&[f64]; VALUES]) {
        let counted = || weights.iter().copied().enumerate().filter(|&(_, weight)| weight > 0.0);
        // Groups that are interleaved lie anywhere in memory, so they are all found and fetched first.
        let mut places = [0; BLOCK];
        for (index, _) in counted() {
            places[index] = self.place_of(numbers[index]);
            let start = std::ptr::from_ref(&self.buckets[places[index]]).cast::<u8>();
            let offsets = (0..size_of::<Bucket<VALUES>>()).step_by(64);
            offsets.for_each(|offset| prefetch(start.wrapping_add(offset)));
        }
        for (index, weight) in counted() {
            let bucket = &mut self.buckets[places[index]];
            bucket.weight.add_f64(weight);
            for (total, column) in bucket.totals.iter_mut().zip(values) {
                column.get(index).into_iter().for_each(|&value| total.add_scaled(weighted(weight, value)));
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        for added in other.buckets {
            let place = self.place_of(added.number);
            let own = &mut self.buckets[place];
            own.weight.add(&added.weight);
            own.totals.iter_mut().zip(&added.totals).for_each(|(total, added)| total.add(added));
        }
    }

    /// The values take the first columns, and the weight that of this `kind` of row.
    pub fn finish(mut self, kind: usize) -> Result<Arc<Cells>> {
        self.buckets.sort_unstable_by_key(|bucket| bucket.number);
        let mut cells = memory::with_capacity(self.buckets.len() * (VALUES + 1))?;
        for Bucket { number, weight, totals } in self.buckets {
            let sums = totals.into_iter().enumerate().chain([(kind, weight)]);
            let used = sums.filter(|(_, sum)| !sum.is_zero());
            cells.extend(used.map(|(column, sum)| ((number.into(), column as u32), sum)));
        }
        Ok(Arc::new(Cells::Weights(cells)))
    }
}
