//! All segments as a whole: merged, subtracted, compared and stored.

use super::limits::{SEGMENTS_PER_CHECK, keep_pace, too_many};
use super::{Key, Segment, Segments, bytes};
use crate::confusion::{Backlog, Deferred, Merged, WORK_PER_CELL};
use crate::evaluator::{Running, never_added};
use crate::{Error, Result, memory};

/// Copying or writing a segment without cells takes about as long as reading this many scores.
const WORK_PER_SEGMENT: usize = 1 << 10;

impl Segments {
    /// Adds the segments of an update, which may have named the columns in another order.
    pub fn add(&mut self, added: &Self) -> Result<()> {
        match self.columns.places_in(&added.columns) {
            Some(places) if !places.is_sorted() => {
                let mut reordered = self.emptied();
                for (index, (key, segment)) in added.iter().enumerate() {
                    keep_pace(index)?;
                    let key = places.iter().map(|&place| key[place].clone()).collect();
                    reordered.segments.insert(key, segment.clone());
                }
                self.merge(&reordered)
            }
            None if !self.is_empty() => Err(Error::Argument(format!(
                "by has {}, but the segments so far have {}",
                added.columns, self.columns
            ))),
            _ => self.merge(added),
        }
    }

    /// Columns in another order are refused, since the order of merging would then decide that of the keys.
    fn require_combinable(&self, other: &Self) -> Result<()> {
        self.pattern.require_like(&other.pattern)?;
        if self.columns == other.columns || self.is_empty() || other.is_empty() {
            return Ok(());
        }
        Err(Error::Argument(format!(
            "segments with different keys cannot be combined: one has {} and the other {}. Both must name \
             the same columns, in the same order, in their first update",
            self.columns, other.columns
        )))
    }

    /// The part of a merge that can fail. It changes no total, and gives the segments that are new.
    fn make_room(&mut self, other: &Self) -> Result<Vec<(Key, Segment)>> {
        let new = other.segments.keys().filter(|&key| !self.segments.contains_key(key)).count();
        if self.len() + new > self.limit {
            return Err(too_many(self.limit));
        }
        let (mut new, mut growth) = (memory::with_capacity(new)?, 0);
        for (index, (key, added)) in other.iter().enumerate() {
            keep_pace(index)?;
            growth += added.most_growth();
            match self.segments.get_mut(key) {
                Some(own) => {
                    own.make_room(added)?;
                    growth += own.most_growth();
                }
                None => new.push((key.clone(), added.sharing_settings_of(&self.pattern)?)),
            }
        }
        if other.len() >= SEGMENTS_PER_CHECK {
            // The estimate is generous, and a system may refuse outright what it could never back.
            memory::require_spare(growth.min(1 << 30))?;
        }
        Ok(new)
    }
}

impl Deferred for Vec<(Key, Option<Backlog>)> {
    type Merged = Vec<(Key, Option<Merged>)>;

    fn work(&self) -> usize {
        self.iter().flat_map(|(_, backlog)| backlog).map(Deferred::work).sum()
    }

    fn merge(self) -> Result<Self::Merged> {
        let mut merged = memory::with_capacity(self.len())?;
        for (index, (key, backlog)) in self.into_iter().enumerate() {
            keep_pace(index)?;
            merged.push((key, backlog.map(Deferred::merge).transpose()?));
        }
        Ok(merged)
    }
}

impl Running for Segments {
    type Backlog = Vec<(Key, Option<Backlog>)>;

    fn work(&self) -> usize {
        let labels = self.pattern.settings().labels.as_ref().map_or(0, Vec::len);
        let of_segments: usize =
            self.segments.values().map(|segment| WORK_PER_SEGMENT + segment.work()).sum();
        WORK_PER_CELL * labels + of_segments
    }

    fn backlog(&self) -> Option<Self::Backlog> {
        let backlog = |key: &Key| (key.clone(), self.segments.get(key).and_then(Segment::backlog));
        (!self.untidy.is_empty()).then(|| self.untidy.iter().map(backlog).collect())
    }

    fn adopt(&mut self, merged: &Vec<(Key, Option<Merged>)>) {
        for (key, merged) in merged {
            let Some(segment) = self.segments.get_mut(key) else { continue };
            merged.iter().for_each(|merged| segment.adopt(merged));
            if segment.backlog().is_none() {
                self.untidy.remove(key);
            }
        }
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        self.require_combinable(other)?;
        let mut new = self.make_room(other)?.into_iter().peekable();
        if self.is_empty() && !(other.is_empty() && other.columns().is_empty()) {
            self.columns = other.columns.clone();
        }
        for (key, added) in other.iter() {
            let segment = match new.next_if(|(new_key, _)| new_key == key) {
                Some((key, segment)) => self.segments.entry(key).or_insert(segment),
                None => {
                    let own = self.segments.get_mut(key).expect("a segment that is not new");
                    own.merge_with_room(added);
                    own
                }
            };
            if segment.backlog().is_some() {
                self.untidy.insert(key.clone());
            }
        }
        Ok(())
    }

    fn minus(&self, other: &Self) -> Result<Self> {
        self.require_combinable(other)?;
        let mut rest = self.clone();
        for (index, (key, taken)) in other.iter().enumerate() {
            keep_pace(index)?;
            let own = rest.segments.remove(key).ok_or_else(never_added)?;
            let left = own.minus(&taken.sharing_settings_of(&self.pattern)?)?;
            rest.untidy.remove(key);
            if !left.is_empty() {
                rest.segments.insert(key.clone(), left);
            }
        }
        Ok(rest)
    }

    fn equals(&self, other: &Self) -> Result<bool> {
        if self.require_combinable(other).is_err() || !self.segments.keys().eq(other.segments.keys()) {
            return Ok(false);
        }
        for (index, (own, other)) in self.segments.values().zip(other.segments.values()).enumerate() {
            keep_pace(index)?;
            if !own.holds_same(other)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn drain(&mut self) -> Self {
        std::mem::replace(self, self.emptied())
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        bytes::write(self)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        bytes::read(bytes)
    }
}
