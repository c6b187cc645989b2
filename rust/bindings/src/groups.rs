//! The ids that say which rows belong together.

use infometrics_core::group_ids::{GroupIds, bucket_of, bucket_of_text};
use pyo3::{prelude::*, types::PyString};

use crate::arguments::Object;
use crate::arrays::{Array, view};
use crate::labels::numeric_label;

/// A number for each row, the ids that those stand for if they are not the ids, and the number of a missing one.
#[derive(FromPyObject)]
pub struct CodedGroups<'py>(Array<'py>, #[pyo3(from_py_with = buckets_of)] Option<Vec<u16>>, Object<'py>);

impl CodedGroups<'_> {
    pub fn ids(&self) -> PyResult<GroupIds<'_>> {
        let Self(numbers, buckets, missing) = self;
        Ok(GroupIds {
            numbers: view("groups", numbers)?,
            buckets: buckets.as_deref(),
            missing: numeric_label(missing),
        })
    }
}

fn buckets_of(ids: &Object) -> PyResult<Option<Vec<u16>>> {
    let bucket = |id: &Object| match (!id.is_instance_of::<PyString>()).then(|| numeric_label(id)).flatten() {
        Some(number) => Ok(bucket_of(number)),
        // An integer of over 128 bits goes by its digits as well.
        None => Ok(bucket_of_text(id.str()?.to_string_lossy().as_bytes())),
    };
    ids.extract::<Option<Vec<Object>>>()?.map(|ids| ids.iter().map(bucket).collect()).transpose()
}
