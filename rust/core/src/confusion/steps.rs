//! How far one more row could move NI.
//!
//! The delta method sees only the cells in use. A rare class has few, so the rows that would tell are often
//! not drawn yet, and an interval leaves room for some of them.

use super::margins::margins_in_use;
use super::{Cells, Information, Table};
use crate::{Result, interrupt, memory};

/// What one more row of a class would do.
pub struct Step {
    pub class: u32,
    /// The class's share of the total weight.
    pub prior: f64,
    /// The row's weight, as a share of the total.
    pub share: f64,
    /// What NI gains if it is decided beyond doubt.
    pub rise: f64,
    /// How much lower NI is if it gets the most misleading decision in use instead.
    pub span: f64,
}

impl Table {
    /// For each class that occurs, in order. `squares` has the squared weights of the table's cells.
    pub(crate) fn steps(&self, squares: &Cells, information: &Information) -> Result<Vec<Step>> {
        let ([rows, columns, total], [row_squares, _, all_squares]) =
            (margins_in_use(self.cells())?, margins_in_use(squares)?);
        let (total, squared_total) = (&total[0].1, total[0].1.mul(&total[0].1));
        let (entropy, rest) =
            (information.target.to_f64(), information.conditional.over(&information.target));
        let any_share = all_squares[0].1.over(&squared_total);
        let columns = memory::collect(columns.iter().map(|(column, weight)| (*column, weight.over(total))))?;
        let mut fullest = memory::collect(columns.iter().copied())?;
        fullest.sort_by(|a, b| b.1.total_cmp(&a.1));
        let cells = memory::collect(self.cells().iter().map(|(cell, weight)| (cell, weight.over(total))))?;

        let mut steps = memory::with_capacity(rows.len())?;
        let by_class = cells.chunk_by(|a, b| a.0.0 == b.0.0).zip(rows.iter().zip(&row_squares));
        interrupt::for_each(by_class, |(cells, ((class, weight), (_, squares)))| {
            // The few rows of a rare class may all be light ones, so a row of any class is counted with them.
            let prior = weight.over(total);
            let share = (squares.over(&squared_total) + any_share * any_share) / (prior + any_share);
            let surprise = |part: f64, whole: f64| growth(whole, share) - growth(part, share);
            let in_use = cells.iter().map(|&((_, column), part)| {
                surprise(part, columns[columns.partition_point(|entry| entry.0 < column)].1)
            });
            let is_empty = |column: u32| cells.binary_search_by_key(&column, |cell| cell.0.1).is_err();
            let unused = fullest.iter().find(|entry| is_empty(entry.0)).map(|entry| surprise(0.0, entry.1));
            let (added, worst) = (surprise(prior, 1.0), in_use.chain(unused).fold(0.0, f64::max));
            // Where the weights are too far apart for floats, these are NaN and become 1.
            let [rise, span] = [rest * added, worst].map(|nats| (nats / (entropy + added)).min(1.0));
            steps.push(Step { class: *class, prior, share, rise, span });
        })?;
        Ok(steps)
    }
}

/// What x ln x gains from x to x + `added`.
fn growth(x: f64, added: f64) -> f64 {
    let of_rest = if x > 0.0 { x * libm::log1p(added / x) } else { 0.0 };
    of_rest + added * libm::log(x + added)
}
