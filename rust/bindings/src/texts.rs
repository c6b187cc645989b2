//! Strings of any length: Python's, and NumPy 2's through three C functions that rust-numpy does not wrap.

use std::ffi::{c_int, c_void};

use infometrics_core::Error;
use infometrics_core::labels::{NO_TEXT, Numbering};
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_TYPES};
use numpy::{PyArray1, PyArrayDescrMethods, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::{
    prelude::*,
    types::{PyCapsule, PyList, PyString},
};

use crate::arrays::{Array, empty};
use crate::errors::OrRaise;

/// Each row's number, and the row at which each number first appears.
pub type Numbered<'py> = (Bound<'py, PyArray1<u32>>, Vec<usize>);

/// These loops need the GIL, and give it up after this many rows.
const ROWS_PER_STEP: usize = 1 << 17;

fn let_others_run(py: Python<'_>, done: usize) -> PyResult<()> {
    if done > 0 {
        py.detach(|| ());
    }
    py.check_signals()
}

/// `npy_static_string`
#[repr(C)]
struct Unpacked {
    size: usize,
    bytes: *const u8,
}

type Load = unsafe extern "C" fn(*mut c_void, *const c_void, *mut Unpacked) -> c_int;
type Acquire = unsafe extern "C" fn(*const c_void) -> *mut c_void;
type Release = unsafe extern "C" fn(*mut c_void);

/// Holds an array's strings still: nobody can change or free one until this is dropped.
struct Allocator {
    raw: *mut c_void,
    load: Load,
    release: Release,
}

impl Allocator {
    fn acquire(array: &Array) -> PyResult<Self> {
        let descriptor = array.dtype();
        if descriptor.num() != NPY_TYPES::NPY_VSTRING as c_int || array.ndim() != 1 {
            return Err(PyTypeError::new_err("expected a one-dimensional array of StringDType"));
        }
        let capsule = array.py().import("numpy._core.multiarray")?.getattr("_ARRAY_API")?;
        let table = capsule.cast_into::<PyCapsule>()?.pointer_checked(None)?.cast::<*const c_void>();
        // SAFETY: only NumPy 2 has this dtype, and its table, which lives as long as the process, holds
        // NpyString_load, NpyString_acquire_allocator and NpyString_release_allocator in these slots.
        Ok(unsafe {
            let acquire: Acquire = table.add(316).cast().read();
            let (load, release) = (table.add(313).cast().read(), table.add(318).cast().read());
            Self { raw: acquire(descriptor.as_ptr().cast()), load, release }
        })
    }

    /// The string's bytes or `NO_TEXT`, unless NumPy cannot unpack it.
    ///
    /// Safety: `packed` is an element of the array that this allocator came from.
    #[inline]
    unsafe fn load(&self, packed: *const u8) -> Option<&[u8]> {
        let mut text = Unpacked { size: 0, bytes: std::ptr::null() };
        // SAFETY: by this function's contract.
        match unsafe { (self.load)(self.raw, packed.cast(), &raw mut text) } {
            0 if text.size == 0 => Some(&[]),
            // SAFETY: NumPy gave `size` bytes, which stay while the allocator is held.
            0 => Some(unsafe { std::slice::from_raw_parts(text.bytes, text.size) }),
            1 => Some(NO_TEXT),
            _ => None,
        }
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        // SAFETY: it was acquired once, and is released once.
        unsafe { (self.release)(self.raw) }
    }
}

/// Numbers an array of `StringDType`.
#[pyfunction]
pub fn number_texts<'py>(texts: &Array<'py>) -> PyResult<Numbered<'py>> {
    let numbers = empty(texts.py(), texts.len())?;
    let mut guard = numbers.readwrite();
    let out = guard.as_slice_mut()?;
    let mut numbering = Numbering::default();
    for (step, numbers) in out.chunks_mut(ROWS_PER_STEP).enumerate() {
        let_others_run(texts.py(), step)?;
        // No Python code may run while the allocator is held: it could ask for the same lock.
        let allocator = Allocator::acquire(texts)?;
        // SAFETY: `texts` is an array.
        let start = unsafe { (*_PyArray_GET_ITEM_DATA(texts.as_array_ptr())).data.cast::<u8>() };
        let (rows, stride) = (step * ROWS_PER_STEP..texts.len(), texts.strides()[0]);
        let outcome = rows.zip(numbers).try_for_each(|(row, number)| {
            // SAFETY: the row is within the array.
            let Some(string) = (unsafe { allocator.load(start.offset(row as isize * stride)) }) else {
                return Err(Error::Argument("NumPy could not unpack a string of the array".into()));
            };
            numbering.number(row, string).map(|found| *number = found)
        });
        drop(allocator);
        outcome.or_raise()?;
    }
    Ok((numbers, numbering.first_rows))
}

/// Numbers a list of `str` and `None`. Gives `None` if the list holds anything else.
#[pyfunction]
pub fn number_list<'py>(list: &Bound<'py, PyList>) -> PyResult<Option<Numbered<'py>>> {
    let numbers = empty(list.py(), list.len())?;
    let mut guard = numbers.readwrite();
    let out = guard.as_slice_mut()?;
    let (mut numbering, mut items) = (Numbering::default(), list.iter());
    for (row, number) in out.iter_mut().enumerate() {
        if row % ROWS_PER_STEP == 0 {
            let_others_run(list.py(), row)?;
        }
        // Another thread may have shortened the list.
        let Some(item) = items.next() else { return Ok(None) };
        let string = match item.cast_exact::<PyString>().map(|text| text.to_str()) {
            Ok(Ok(text)) => text.as_bytes(),
            _ if item.is_none() => NO_TEXT,
            _ => return Ok(None),
        };
        *number = numbering.number(row, string).or_raise()?;
    }
    Ok(Some((numbers, numbering.first_rows)))
}
