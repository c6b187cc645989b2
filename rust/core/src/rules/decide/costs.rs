//! The decision of least expected cost, the first on a tie.
//!
//! The plain algorithm, for a row of probabilities p:
//!
//! ```text
//! risk = p × costs, or inf for a decision that a possible class rules out
//! size = p × |costs|
//! give the first decision whose risk - SAME_COST × size is at most the least risk + SAME_COST × size
//! ```
//!
//! Each lane has a row, however many classes there are, so a cost is read once for eight rows. The last step is
//! taken with a tolerance a little below `SAME_COST` and one a little above, and decides only if both agree.

use fearless_simd::{f64x8, prelude::*};

use super::two_classes::with_second_class;
use super::{Form, Scores, UNSURE};
use crate::kernels::check::{Check, as_read, both_classes, logit_or_infinity, probability_or_nan};
use crate::parallel::pieces;
use crate::simd::{Mask, dispatch, exp};
use crate::sweep::fill_tile;
use crate::{Result, memory};

const LANES: usize = 8;
/// The decisions whose sums are kept in registers together.
const PANEL: usize = 6;
/// Up to this many classes, `sweep` fills the tile.
const MOST_NARROW_CLASSES: usize = 32;
const ROWS_PER_NARROW_TILE: usize = 64;

/// Expected costs this close, beside the size of their terms, are equal.
const SAME_COST: f64 = 1e-12;
/// Below this, a probability or a size may have lost its digits to underflow.
const FAINT: f64 = 1e-250;
/// A cost from here up, times a probability that is not faint, does not underflow.
const FAINT_COST: f64 = 1e-40;
/// From this far below the highest, a logit has probability 0 in any float64 softmax.
const NO_CHANCE: f64 = -750.0;

type Lanes = [f64; LANES];

/// A number for each class and decision: the first `PANEL` decisions of every class, then the next, and so on.
#[derive(Debug)]
struct Panels(Vec<[f64; PANEL]>);

#[derive(Debug)]
pub struct CostTable {
    classes: usize,
    decisions: usize,
    /// With 0 in place of inf.
    finite: Panels,
    /// Only if a cost is negative.
    sizes: Option<Panels>,
    /// 1 in place of inf and 0 elsewhere, if any cost is inf.
    ruled_out: Option<Panels>,
    /// The least size that underflow cannot have changed.
    sure_size: f64,
    has_faint_cost: bool,
}

impl CostTable {
    /// `costs` has a row for each class, of one or more decisions. Each is inf, or within ±1e300.
    pub fn new(costs: &[f64], classes: usize) -> Result<Self> {
        let decisions = costs.len() / classes;
        let panels = |entry: fn(f64) -> f64| -> Result<Panels> {
            let mut panels = memory::filled([0.0; PANEL], decisions.div_ceil(PANEL) * classes)?;
            for (class, row) in costs.chunks_exact(decisions).enumerate() {
                for (decision, &cost) in row.iter().enumerate() {
                    panels[decision / PANEL * classes + class][decision % PANEL] = entry(cost);
                }
            }
            Ok(Panels(panels))
        };
        let (is_signed, rules_out) = (costs.iter().any(|&cost| cost < 0.0), costs.contains(&f64::INFINITY));
        Ok(Self {
            classes,
            decisions,
            finite: panels(finite)?,
            sizes: is_signed.then(|| panels(|cost| finite(cost).abs())).transpose()?,
            ruled_out: rules_out.then(|| panels(|cost| f64::from(cost == f64::INFINITY))).transpose()?,
            sure_size: FAINT * costs.iter().fold(1.0, |most, &cost| finite(cost).abs().max(most)),
            has_faint_cost: costs.iter().any(|&cost| cost != 0.0 && cost.abs() < FAINT_COST),
        })
    }

    pub(super) fn work_per_row(&self) -> usize {
        self.classes * self.decisions.div_ceil(LANES)
    }

    pub(super) fn decide(&self, scores: &Scores, form: Form, columns: &mut [u32]) -> Result<()> {
        let (classes, padded) = (self.classes, self.decisions.next_multiple_of(PANEL));
        let at_once = if classes <= MOST_NARROW_CLASSES { ROWS_PER_NARROW_TILE } else { LANES };
        // `fill_tile` needs room beyond the last row.
        let tile_len = (at_once.min(columns.len()).div_ceil(LANES) + 1) * classes;
        let mut room = memory::filled(0.0, (2 * tile_len + 3 * padded + 1) * LANES)?;
        let start = room.as_ptr().align_offset(size_of::<Lanes>()).min(LANES);
        let (tile, rest) = room[start..].as_chunks_mut::<LANES>().0.split_at_mut(tile_len);
        let (staging, sums) = rest.split_at_mut(tile_len);

        for (rows, columns) in pieces(scores.rows.clone(), at_once).zip(columns.chunks_mut(at_once)) {
            let scores = Scores { rows, ..*scores };
            match classes {
                2 => fill_two_classes(&scores, form, tile),
                ..=MOST_NARROW_CLASSES => {
                    let (tile, staging) = (tile.as_flattened_mut(), staging.as_flattened_mut());
                    fill_tile(scores.backend, scores.all, scores.rows.clone(), tile, staging);
                }
                _ => fill_wide(&scores, tile, staging.as_flattened_mut()),
            }
            let groups = tile.chunks_exact_mut(classes).zip(columns.chunks_mut(LANES));
            dispatch!(scores.backend, simd => for (group, columns) in groups {
                let found = self.decide_group(simd, group, scores.from_logits, sums);
                for (column, &found) in columns.iter_mut().zip(found.as_slice()) {
                    *column = if found < self.decisions as f64 { found as u32 } else { UNSURE };
                }
            });
        }
        Ok(())
    }

    /// The decision of each lane's row, or inf where it is unsure. `group` has a vector for each class.
    #[inline(always)]
    fn decide_group<S: Simd>(
        &self,
        simd: S,
        group: &mut [Lanes],
        from_logits: bool,
        sums: &mut [Lanes],
    ) -> f64x8<S> {
        let (zero, infinity) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, f64::INFINITY));
        let (is_sound, is_faint) = to_shares(simd, group, from_logits);
        let (risks, rest) = sums.split_at_mut(self.decisions.next_multiple_of(PANEL));
        let (sizes, chances) = rest.split_at_mut(risks.len());
        self.finite.multiply(simd, group, risks);
        match &self.sizes {
            Some(table) => table.multiply(simd, group, sizes),
            None => sizes.copy_from_slice(risks),
        }
        if let Some(table) = &self.ruled_out {
            table.multiply(simd, group, chances);
            for (risk, &chance) in risks.iter_mut().zip(&*chances) {
                let is_ruled_out = f64x8::load_array(simd, chance).simd_gt(zero);
                is_ruled_out.select(infinity, f64x8::load_array(simd, *risk)).store_slice(risk);
            }
        }

        // The rounding of two products, and of two softmaxes. Long sums stay far below their worst case.
        let error = (1e-13 + 2.0 * f64::EPSILON * self.classes as f64).min(SAME_COST / 2.0);
        let [tight, loose] = [SAME_COST - error, SAME_COST + error];
        let (risks, sizes) = (&risks[..self.decisions], &sizes[..self.decisions]);
        let [mut tight_least, mut loose_least, mut least_size] = [infinity; 3];
        for (&risk, &size) in risks.iter().zip(sizes) {
            let (risk, size) = (f64x8::load_array(simd, risk), f64x8::load_array(simd, size));
            tight_least = tight_least.min(size.mul_add(tight, risk));
            loose_least = loose_least.min(size.mul_add(loose, risk));
            least_size = least_size.min(size);
        }
        let (mut tight_first, mut loose_first) = (infinity, infinity);
        let mut decision = f64x8::splat(simd, self.decisions as f64);
        for (&risk, &size) in risks.iter().zip(sizes).rev() {
            let (risk, size) = (f64x8::load_array(simd, risk), f64x8::load_array(simd, size));
            decision -= 1.0;
            tight_first = size.mul_add(-tight, risk).simd_le(tight_least).select(decision, tight_first);
            loose_first = size.mul_add(-loose, risk).simd_le(loose_least).select(decision, loose_first);
        }

        // A size of 0 is exact unless a term underflowed, which takes a faint probability or a faint cost.
        let mut is_sure = least_size.simd_ge(self.sure_size);
        if !self.has_faint_cost {
            is_sure |= !is_faint;
        }
        if from_logits && self.ruled_out.is_some() {
            is_sure &= !is_faint;
        }
        (is_sure & is_sound & tight_first.simd_eq(loose_first)).select(tight_first, infinity)
    }
}

fn finite(cost: f64) -> f64 {
    if cost.is_finite() { cost } else { 0.0 }
}

impl Panels {
    /// Gives each decision the sum over the classes of its entry times their share.
    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, shares: &[Lanes], out: &mut [Lanes]) {
        for (panel, out) in self.0.chunks_exact(shares.len()).zip(out.as_chunks_mut::<PANEL>().0) {
            let mut sums = [f64x8::splat(simd, 0.0); PANEL];
            for (entries, &share) in panel.iter().zip(shares) {
                let share = f64x8::load_array(simd, share);
                for place in 0..PANEL {
                    sums[place] = share.mul_add(entries[place], sums[place]);
                }
            }
            for place in 0..PANEL {
                sums[place].store_slice(&mut out[place]);
            }
        }
    }
}

/// Turns scores into probabilities, those of logits times some factor, which changes no decision. Gives the
/// rows that are surely good, and those in which a class is faintly possible.
#[inline(always)]
fn to_shares<S: Simd>(simd: S, group: &mut [Lanes], from_logits: bool) -> (Mask<S, f64>, Mask<S, f64>) {
    let (mut is_faint, check) = (Mask::<S, f64>::splat(simd, false), Check::new(group.len(), true));
    if !from_logits {
        let mut total = f64x8::splat(simd, 0.0);
        for lanes in group {
            let score = f64x8::load_array(simd, *lanes);
            total += probability_or_nan::<S, f64>(score);
            is_faint |= score.simd_gt(0.0) & score.simd_lt(FAINT);
            as_read::<S, f64>(score).store_slice(lanes);
        }
        return (check.is_near_one::<S, f64>(total), is_faint);
    }
    let mut top = f64x8::splat(simd, f64::NEG_INFINITY);
    for &lanes in &*group {
        top = top.max(logit_or_infinity::<S, f64>(f64x8::load_array(simd, lanes)));
    }
    for lanes in group {
        let gap = f64x8::load_array(simd, *lanes) - top;
        let share = exp::<S, f64>(gap).value();
        is_faint |= gap.simd_gt(NO_CHANCE) & share.simd_lt(FAINT);
        share.store_slice(lanes);
    }
    (top.is_finite(), is_faint)
}

/// A rule of two classes goes by the second one's score, even where it is given both.
fn fill_two_classes(scores: &Scores, form: Form, tile: &mut [Lanes]) {
    with_second_class(scores, form, |values, _| {
        for (values, [first, second]) in values.chunks(LANES).zip(tile.as_chunks_mut::<2>().0) {
            for (lane, &value) in values.iter().enumerate() {
                [first[lane], second[lane]] = both_classes(value, scores.from_logits);
            }
        }
    });
}

/// Beside the product, moving one score at a time costs nothing.
fn fill_wide(scores: &Scores, tile: &mut [Lanes], staging: &mut [f64]) {
    let staging = &mut staging[..scores.all.width()];
    for (lane, row) in scores.rows.clone().enumerate() {
        scores.all.row(row).read(scores.backend, staging);
        tile.iter_mut().zip(&*staging).for_each(|(lanes, &score)| lanes[lane] = score);
    }
}
