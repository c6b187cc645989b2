//! A column of strings that another library lends through Arrow's C stream interface.

use std::ffi::{CStr, c_char, c_int, c_void};

use infometrics_core::string_views::{self, StringViews};
use numpy::PyArrayMethods;
use pyo3::{exceptions::PyValueError, prelude::*, types::PyCapsule};

use crate::arrays::empty;
use crate::machine::run;
use crate::texts::Numbered;

/// `ArrowSchema`
#[repr(C)]
struct Schema {
    format: *const c_char,
    name_and_metadata: [*const c_char; 2],
    flags_and_children: [i64; 2],
    children_and_dictionary: [*mut c_void; 2],
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

/// `ArrowArray`
#[repr(C)]
struct Chunk {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const u8,
    children_and_dictionary: [*mut c_void; 2],
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

/// The start of `ArrowArrayStream`. Its capsule releases it.
#[repr(C)]
struct Stream {
    get_schema: unsafe extern "C" fn(*mut Self, *mut Schema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Self, *mut Chunk) -> c_int,
}

impl Drop for Schema {
    fn drop(&mut self) {
        // SAFETY: the callback is set only while the schema is ours to release.
        self.release.inspect(|release| unsafe { release(self) });
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: the callback is set only while the chunk is ours to release, wherever it has been moved.
        self.release.inspect(|release| unsafe { release(self) });
    }
}

/// Safety: unless `len` is 0, so many aligned values at `start` stay unchanged for `'a`.
unsafe fn slice_at<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: by this function's contract. An empty buffer's address may be null.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}

impl Chunk {
    /// Safety: the chunk holds string views.
    unsafe fn views(&self) -> Option<StringViews<'_>> {
        let (first, end) = (self.offset as usize, (self.offset + self.length) as usize);
        // SAFETY: the buffers of this layout are the validity, the views, those of the long strings, and their
        // sizes. The first two reach to the chunk's end, and all stay unchanged until it is released.
        unsafe {
            let [validity, views, ref buffers @ .., sizes] = *slice_at(self.buffers, self.n_buffers as usize)
            else {
                return None;
            };
            let has_nulls = self.null_count != 0 && !validity.is_null();
            let buffer =
                |(index, &start)| slice_at(start, sizes.cast::<i64>().add(index).read_unaligned() as usize);
            Some(StringViews {
                views: &slice_at(views.cast(), end)[first..],
                validity: has_nulls.then(|| (slice_at(validity, end.div_ceil(8)), first)),
                buffers: buffers.iter().enumerate().map(buffer).collect(),
            })
        }
    }
}

/// The stream's chunks, unless they hold something other than string views.
fn chunks_of(capsule: &Bound<PyCapsule>) -> PyResult<Option<Vec<Chunk>>> {
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<Stream>().as_ptr();
    let check = |status| match status {
        0 => Ok(()),
        _ => {
            Err(PyValueError::new_err(format!("a column could not be read: its stream gave error {status}")))
        }
    };
    // SAFETY: a capsule of this name holds a stream, which the facade has just had made and gives to nobody
    // else. All zero bytes are a schema or a chunk that needs no release, and a schema has a format.
    unsafe {
        let mut schema: Schema = std::mem::zeroed();
        check(((*stream).get_schema)(stream, &raw mut schema))?;
        if CStr::from_ptr(schema.format) != c"vu" {
            return Ok(None);
        }
        let mut chunks = Vec::new();
        loop {
            let mut chunk: Chunk = std::mem::zeroed();
            check(((*stream).get_next)(stream, &raw mut chunk))?;
            if chunk.release.is_none() {
                return Ok(Some(chunks));
            }
            chunks.push(chunk);
        }
    }
}

/// Numbers the strings of a new stream. Gives `None` unless they are views.
#[pyfunction]
pub fn number_views<'py>(stream: &Bound<'py, PyCapsule>) -> PyResult<Option<Numbered<'py>>> {
    let Some(chunks) = chunks_of(stream)? else { return Ok(None) };
    // SAFETY: `chunks_of` has seen their format.
    let views: Option<Vec<_>> = chunks.iter().map(|chunk| unsafe { chunk.views() }).collect();
    let Some(views) = views else { return Ok(None) };
    let rows = views.iter().map(|chunk| chunk.views.len()).sum();
    let numbers = empty(stream.py(), rows)?;
    let mut guard = numbers.readwrite();
    let out = guard.as_slice_mut()?;
    let first_rows = run(stream.py(), Some(1), 4 * rows, |_| string_views::number_views(&views, out))?;
    Ok(Some((numbers, first_rows)))
}
