//! Small numbers, which a cell can hold, for the keys of labels.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::{Error, MAX_CLASSES, Result, memory};

/// Keys from 0 up to `direct` are their own numbers. The others follow, as any thread meets them.
pub(crate) struct KeyNumbers {
    direct: u32,
    others: Mutex<Others>,
}

#[derive(Default)]
struct Others {
    numbers: HashMap<i64, u32>,
    keys: Vec<i64>,
}

impl KeyNumbers {
    pub fn new(direct: u32) -> Self {
        Self { direct, others: Mutex::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Others> {
        self.others.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives keys their numbers. From the first key that needs the lock, it holds it until it is dropped.
    pub fn numberer(&self) -> impl FnMut(i64) -> Result<u32> {
        let mut others = None;
        move |key| match key as u64 {
            small if small < self.direct.into() => Ok(small as u32),
            _ => Ok(self.direct + others.get_or_insert_with(|| self.lock()).number(key)?),
        }
    }

    pub fn key(&self, number: u32) -> i64 {
        number.checked_sub(self.direct).map_or(number.into(), |other| self.lock().keys[other as usize])
    }
}

impl Others {
    fn number(&mut self, key: i64) -> Result<u32> {
        if let Some(&number) = self.numbers.get(&key) {
            return Ok(number);
        }
        // The two sides may have different dtypes, and so different keys for the same labels.
        if self.keys.len() == 2 * (MAX_CLASSES + 1) {
            return Err(Error::TooManyClasses);
        }
        self.numbers.try_reserve(1)?;
        memory::push(&mut self.keys, key)?;
        Ok(*self.numbers.entry(key).or_insert(self.keys.len() as u32 - 1))
    }
}
