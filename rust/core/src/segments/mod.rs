//! An evaluator's or a comparison's totals for each key.
//!
//! `split` has a `dealer` on each thread score an update's rows where they lie, and deal the results out by their
//! `keys`. That gives segments of their own, and `merging` adds those in one last step: it makes
//! room in every segment, and then adds with nothing left that can fail.

mod bytes;
mod dealer;
mod keys;
mod limits;
mod merging;
mod one_row;
mod plain;
mod segment;
mod source;
mod split;

use std::collections::{BTreeMap, BTreeSet};

pub use keys::{Key, KeyColumn};
pub use one_row::Row;
pub use segment::Segment;
pub use source::Source;
pub use split::Update;

use self::keys::Columns;
use self::limits::keep_pace;
use crate::evaluator::Name;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Segments {
    /// Totals without rows, whose settings every segment shares.
    pattern: Segment,
    /// While there is no segment, these only say in which order the last ones were named.
    columns: Columns,
    /// None is empty. A copy shares each segment until either side changes it.
    segments: BTreeMap<Key, Segment>,
    /// Those that may have a backlog, so that finding one does not take a look at all.
    untidy: BTreeSet<Key>,
    /// The most segments. It is no part of the totals.
    limit: usize,
}

impl Segments {
    pub fn new(pattern: Segment, limit: usize) -> Result<Self> {
        match pattern.is_empty() {
            true => Ok(Self::of_pattern(pattern, limit)),
            false => Err(Error::Argument(
                "pattern holds rows, which belong to no segment; pass an empty one with the same settings"
                    .into(),
            )),
        }
    }

    fn of_pattern(pattern: Segment, limit: usize) -> Self {
        Self {
            pattern,
            columns: Columns::default(),
            segments: BTreeMap::new(),
            untidy: BTreeSet::new(),
            limit,
        }
    }

    /// The same settings, columns and limit, with no segment.
    pub fn emptied(&self) -> Self {
        Self { columns: self.columns.clone(), ..Self::of_pattern(self.pattern.clone(), self.limit) }
    }

    pub fn pattern(&self) -> &Segment {
        &self.pattern
    }

    /// The names of the keys' columns. There are none if a key is one plain value.
    pub fn columns(&self) -> &[Name] {
        self.columns.names()
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// It is never below the segments that there are.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit.max(self.len());
    }

    pub fn len(&self) -> usize {
        self.segments.len()
    }

    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    pub fn get(&self, key: &[Name]) -> Option<&Segment> {
        self.segments.get(&key.iter().map(Name::by_value).collect::<Key>())
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Key, &Segment)> {
        self.segments.iter()
    }

    /// The totals of all rows.
    pub fn total(&self) -> Result<Segment> {
        let mut total = self.pattern.clone();
        for (index, segment) in self.segments.values().enumerate() {
            keep_pace(index)?;
            total.absorb(segment)?;
        }
        Ok(total)
    }
}
