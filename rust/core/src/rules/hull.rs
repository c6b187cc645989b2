//! Without a budget the best cuts are vertices of the ROC convex hull, because NI is convex in the counts.

use std::ops::Range;

use super::judge::{Best, Judge};
use super::pace::{self, Pace};
use super::roc::{Cut, Roc};
use crate::{Result, interrupt, memory};

/// The hull's vertices, both ends included, and the area under the path. The second class's share rises
/// from each edge to the next.
pub fn vertices_and_area(roc: &Roc) -> Result<(Vec<Cut>, f64)> {
    let (mut hull, mut area, mut turns) = (vec![Roc::START], 0.0, Vec::new());
    let mut extend = |cut: Cut| {
        while matches!(hull[..], [.., before, last] if !roc.rises(before, last, cut)) {
            hull.pop();
        }
        memory::push(&mut hull, cut)
    };
    roc.walk(|stretch| {
        area += roc.area(&stretch[1..]);
        // A vertex has the first class just below it and the second just above.
        turns.resize(stretch.len(), Roc::START);
        let mut found = 0;
        for near in stretch.windows(3) {
            turns[found] = near[1];
            found += usize::from((near[0][0] < near[1][0]) & (near[1][1] < near[2][1]));
        }
        turns[..found].iter().copied().try_for_each(&mut extend)
    })?;
    extend(roc.end())?;
    Ok((hull, area))
}

/// The area under the path.
pub fn area(roc: &Roc) -> Result<f64> {
    let mut area = 0.0;
    roc.walk(|stretch| {
        area += roc.area(&stretch[1..]);
        Ok(())
    })?;
    Ok(area)
}

/// The best rule that rejects nothing.
pub fn best_single_cut(judge: &Judge, vertices: &[Cut]) -> Result<Best> {
    let mut best = Best::new();
    interrupt::for_each(vertices, |&cut| {
        best.offer(judge.roc, (cut, cut, judge.band(Roc::START, cut) + judge.band(cut, judge.roc.end())));
    })?;
    Ok(best)
}

/// The best of `best` and all pairs of vertices, in O(H log H) for H vertices.
pub fn best_pair(judge: &Judge, vertices: &[Cut], best: Best) -> Result<Best> {
    let above = pace::collect(vertices.iter().map(|&cut| judge.band(cut, judge.roc.end())))?;
    let mut search = PairSearch { judge, vertices, above, best, pace: Pace::default() };
    let inner = 1..vertices.len() - 1;
    search.divide(inner.clone(), inner)?;
    Ok(search.best)
}

struct PairSearch<'a> {
    judge: &'a Judge<'a>,
    vertices: &'a [Cut],
    /// The value of the band above each vertex.
    above: Vec<f64>,
    best: Best,
    pace: Pace,
}

impl PairSearch<'_> {
    /// On a convex chain the best high cut never moves down as the low cut moves up, so the middle
    /// low cut's partner divides the high cuts between the two halves.
    fn divide(&mut self, lows: Range<usize>, highs: Range<usize>) -> Result<()> {
        if lows.is_empty() {
            return Ok(());
        }
        let middle = lows.start.midpoint(lows.end);
        let low = self.vertices[middle];
        let below = self.judge.band(Roc::START, low);
        let (mut partner, mut peak) = (middle, f64::NEG_INFINITY);
        for index in highs.start.max(middle)..highs.end {
            self.pace.did(1)?;
            let high = self.vertices[index];
            let value = below + self.judge.reject_band(low, high) + self.above[index];
            self.best.offer(self.judge.roc, (low, high, value));
            if value > peak {
                (partner, peak) = (index, value);
            }
        }
        self.divide(lows.start..middle, highs.start..partner + 1)?;
        self.divide(middle + 1..lows.end, partner..highs.end)
    }
}
