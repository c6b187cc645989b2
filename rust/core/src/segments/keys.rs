//! The keys of segments, and the numbers that stand for them during an update.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use super::limits::too_many;
use crate::array::{Rows, Shape, View};
use crate::evaluator::Name;
use crate::labels::{IGNORED, Label};
use crate::simd::Backend;
use crate::{BLOCK, Error, Result, memory};

/// A value for each column: a whole number, a text or a missing one, which sort in that order.
pub type Key = Arc<[Name]>;

/// The number of a row that is in no segment. No key has it.
pub(super) const NOWHERE: u32 = u32::MAX;

/// The most places in a table that spares small values the hashing.
const MOST_DIRECT: usize = 1 << 16;
/// How many of a later column's integers count as small. The table has them all for each key so far.
const SMALL_VALUES: usize = 256;

/// The names of the columns that make a key, or none for a key that is one plain value.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Columns(Arc<[Name]>);

impl Columns {
    pub fn new(names: Vec<Name>) -> Result<Self> {
        let mut sorted: Vec<_> = names.iter().collect();
        sorted.sort_unstable();
        let are_labels = names.iter().all(|name| matches!(name, Name::Whole(_) | Name::Text(_)));
        if !are_labels || sorted.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Error::Argument(
                "the columns of by must have distinct strings or integers as names".into(),
            ));
        }
        Ok(Self(names.into()))
    }

    pub fn names(&self) -> &[Name] {
        &self.0
    }

    /// The values in a key.
    pub fn width(&self) -> usize {
        self.0.len().max(1)
    }

    /// Where each of these stands among the others, if those are the same columns.
    pub fn places_in(&self, others: &Self) -> Option<Vec<usize>> {
        let place = |name| others.0.iter().position(|other| other == name);
        self.0.iter().map(place).collect::<Option<Vec<_>>>().filter(|places| places.len() == others.0.len())
    }
}

fn shown(name: &Name) -> String {
    match name {
        Name::Text(text) => format!("'{text:.60}'"),
        Name::Whole(whole) => whole.to_string(),
        other => format!("{other:?}"),
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.names() {
            [] => out.write_str("keys without a name"),
            names => write!(out, "the columns [{}]", names.iter().map(shown).collect::<Vec<_>>().join(", ")),
        }
    }
}

/// One column of keys, as the caller holds it.
pub struct KeyColumn<'a> {
    pub numbers: View<'a>,
    /// If the numbers only stand for the values, the value of each. They are distinct.
    pub values: Option<&'a [Name]>,
}

/// A column with a value for each row.
pub(super) struct KeyRows<'a> {
    numbers: Rows<'a>,
    /// Whether it was given as one value for all rows.
    is_single: bool,
    values: Option<&'a [Name]>,
}

impl<'a> KeyRows<'a> {
    pub fn new(column: &KeyColumn<'a>, name: Option<&Name>, shape: &Shape) -> Result<Self> {
        let source =
            name.map_or("the batch".into(), |name| format!("for its column {} the batch", shown(name)));
        let numbers = column.numbers.ids_for(shape, &source)?;
        let is_single = column.numbers.elements().len() == 1 && !numbers.is_empty();
        Ok(Self { numbers, is_single, values: column.values })
    }

    fn value_of(&self, number: i64) -> Result<Name> {
        let value = match (self.values, Label::from_key(self.numbers.dtype(), number)) {
            (Some(values), _) => values.get(number as usize).map(Name::by_value),
            (None, Label::Whole(whole)) => Some(Name::Whole(whole)),
            (None, Label::Missing) => Some(Name::Missing),
            (None, Label::Other(_)) => None,
        };
        value.filter(is_key).ok_or_else(|| Error::Argument("by holds a fraction, which is no key".into()))
    }
}

/// The key of every row, if one was given for all.
pub(super) fn only_key(columns: &[KeyRows]) -> Option<Key> {
    let value =
        |column: &KeyRows| column.is_single.then(|| column.value_of(column.numbers.row(0).key(0)).ok())?;
    columns.iter().map(value).collect()
}

pub(super) fn is_key(value: &Name) -> bool {
    matches!(value, Name::Whole(_) | Name::Text(_) | Name::Missing)
}

/// Numbers the keys as far as one column: each is a number from the columns before, and this one's value.
struct Prefixes {
    /// For each number from before, a row of so many small values.
    direct: Vec<u32>,
    small_values: usize,
    others: HashMap<(u32, i64), u32>,
    /// What each number stands for.
    parts: Vec<(u32, i64)>,
}

impl Prefixes {
    fn new(column: &KeyRows, is_first: bool) -> Self {
        let places = column.numbers.len().min(MOST_DIRECT);
        let small_values =
            column.values.map_or(if is_first { places } else { SMALL_VALUES }, <[Name]>::len).min(places);
        let direct = vec![NOWHERE; if is_first { small_values } else { places }];
        Self { direct, small_values, others: HashMap::default(), parts: Vec::new() }
    }

    #[inline(always)]
    fn direct_place(&self, (before, value): (u32, i64)) -> Option<usize> {
        let place = (u64::from(before) * self.small_values as u64).wrapping_add(value as u64);
        ((value as u64) < self.small_values as u64 && place < self.direct.len() as u64)
            .then_some(place as usize)
    }

    #[inline(always)]
    fn find(&self, part: (u32, i64)) -> Option<u32> {
        match self.direct_place(part) {
            Some(place) => Some(self.direct[place]).filter(|&number| number != NOWHERE),
            None => self.others.get(&part).copied(),
        }
    }

    #[cold]
    fn add(&mut self, part: (u32, i64), limit: usize) -> Result<u32> {
        let number = self.parts.len() as u32;
        if self.parts.len() >= limit.min(NOWHERE as usize) {
            return Err(too_many(limit));
        }
        memory::push(&mut self.parts, part)?;
        match self.direct_place(part) {
            Some(place) => self.direct[place] = number,
            None => {
                self.others.try_reserve(1)?;
                self.others.insert(part, number);
            }
        }
        Ok(number)
    }
}

/// Numbers the keys of the rows that count, in order of appearance. It stops as soon as there are too many.
pub(super) struct Numbering<'k> {
    columns: &'k [KeyRows<'k>],
    prefixes: Vec<Prefixes>,
    limit: usize,
}

impl<'k> Numbering<'k> {
    pub fn new(columns: &'k [KeyRows<'k>], limit: usize) -> Self {
        let prefixes = columns.iter().enumerate().map(|(place, column)| Prefixes::new(column, place == 0));
        Self { columns, prefixes: prefixes.collect(), limit }
    }

    /// The keys seen so far.
    pub fn len(&self) -> usize {
        self.prefixes.last().map_or(0, |last| last.parts.len())
    }

    /// Numbers up to `BLOCK` rows from `first` on, which have these classes. `numbers` must hold zeros.
    pub fn number(
        &mut self,
        backend: Backend,
        first: usize,
        classes: &[u32],
        numbers: &mut [u32],
    ) -> Result<()> {
        let mut buffer = [0_i64; BLOCK];
        for (column, prefixes) in self.columns.iter().zip(&mut self.prefixes) {
            let values = column.numbers.keys(backend, first, &mut buffer[..classes.len()]);
            for ((number, &value), &class) in numbers.iter_mut().zip(values).zip(classes) {
                let part = (*number, value);
                *number = match class {
                    IGNORED => NOWHERE,
                    _ => prefixes.find(part).map_or_else(|| prefixes.add(part, self.limit), Ok)?,
                };
            }
        }
        Ok(())
    }

    pub fn key(&self, mut number: u32) -> Result<Key> {
        let mut values = Vec::with_capacity(self.columns.len());
        for (column, prefixes) in self.columns.iter().zip(&self.prefixes).rev() {
            let value;
            (number, value) = prefixes.parts[number as usize];
            values.push(column.value_of(value)?);
        }
        Ok(values.into_iter().rev().collect())
    }
}
