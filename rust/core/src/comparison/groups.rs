//! The exact totals of each group of one update, until the update has met all its rows.

use foldhash::HashMap;

use super::sums::Sums;
use super::update::{Column, Columns, Terms};
use crate::exact::Exact;
use crate::simd::prefetch;
use crate::spread::weighted;
use crate::{BLOCK, Result, interrupt, memory};

#[derive(Default)]
struct Group {
    weight: Exact,
    /// The weighted sum of each `Column`.
    totals: [Exact; Column::COUNT],
}

#[derive(Default)]
pub(super) struct Groups {
    places: HashMap<i64, usize>,
    groups: Vec<Group>,
    /// What other threads found.
    others: Vec<Self>,
}

impl Groups {
    fn place_of(&mut self, id: i64) -> Result<usize> {
        self.places.try_reserve(1)?;
        let place = *self.places.entry(id).or_insert(self.groups.len());
        if place == self.groups.len() {
            memory::push(&mut self.groups, Group::default())?;
        }
        Ok(place)
    }

    /// Adds up to `BLOCK` rows, but none of weight 0.
    pub fn add(&mut self, ids: &[i64], weights: &[f64], columns: &Columns) -> Result<()> {
        let counted = || weights.iter().copied().enumerate().filter(|&(_, weight)| weight > 0.0);
        // Groups that are interleaved lie anywhere in memory, so they are all found and fetched first.
        let mut places = [0; BLOCK];
        for (index, _) in counted() {
            places[index] = self.place_of(ids[index])?;
            let start = std::ptr::from_ref(&self.groups[places[index]]).cast::<u8>();
            (0..size_of::<Group>()).step_by(64).for_each(|offset| prefetch(start.wrapping_add(offset)));
        }
        for (index, weight) in counted() {
            let group = &mut self.groups[places[index]];
            group.weight.add_f64(weight);
            for (total, column) in group.totals.iter_mut().zip(columns) {
                total.add_scaled(weighted(weight, column[index]));
            }
        }
        Ok(())
    }

    pub fn merge(&mut self, other: Self) {
        self.others.push(other);
    }

    /// Adds each group as one unit of each figure.
    pub fn finish(mut self, figures: &[Terms], sums: &mut Sums) -> Result<()> {
        for other in std::mem::take(&mut self.others) {
            for (&id, &place) in &other.places {
                let own_place = self.place_of(id)?;
                let (own, added) = (&mut self.groups[own_place], &other.groups[place]);
                own.weight.add(&added.weight);
                own.totals.iter_mut().zip(&added.totals).for_each(|(total, added)| total.add(added));
                if place % 4096 == 0 {
                    interrupt::check()?;
                }
            }
        }
        interrupt::for_each(self.groups, |Group { weight, totals }| {
            for &(figure, columns) in figures {
                sums[figure].add_unit(&weight, columns.map(|column| &totals[column as usize]));
            }
        })
    }
}
