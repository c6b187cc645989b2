//! NumPy arrays as the core's views. Only the untyped array is used: the typed accessors ignore
//! byte order, alignment and odd strides.

use std::mem::MaybeUninit;

use infometrics_core::array::View;
use infometrics_core::dtype::{Dtype, Format};
use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::{Element, PyArray1, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::{exceptions::PyTypeError, ffi, intern, prelude::*, types::PyCapsule};

use crate::{dlpack, machine::run};

pub type Array<'py> = Bound<'py, PyUntypedArray>;

pub fn view<'a>(name: &'static str, array: &'a Array) -> PyResult<View<'a>> {
    let descriptor = array.dtype();
    let dtype = match (descriptor.kind(), descriptor.itemsize()) {
        (b'b', 1) => Dtype::Bool,
        (b'i', 1) => Dtype::I8,
        (b'i', 2) => Dtype::I16,
        (b'i', 4) => Dtype::I32,
        (b'i', 8) => Dtype::I64,
        (b'u', 1) => Dtype::U8,
        (b'u', 2) => Dtype::U16,
        (b'u', 4) => Dtype::U32,
        (b'u', 8) => Dtype::U64,
        (b'f', 2) => Dtype::F16,
        (b'f', 4) => Dtype::F32,
        (b'f', 8) => Dtype::F64,
        (b'V', 2) if is_bfloat16(&descriptor) => Dtype::BF16,
        _ => {
            return Err(PyTypeError::new_err(format!("{name} has dtype {descriptor}, which cannot be read")));
        }
    };
    let format = Format { dtype, swapped: descriptor.is_native_byteorder() == Some(false) };
    // SAFETY: NumPy keeps every element that shape and strides reach alive while `array` is held.
    Ok(unsafe { View::from_raw(name, start_of(array), format, array.shape(), array.strides()) })
}

pub fn array_or_capsule_view<'a>(name: &'static str, object: &'a Bound<PyAny>) -> PyResult<View<'a>> {
    match object.cast_exact() {
        Ok(capsule) => dlpack::view(name, capsule),
        Err(_) => view(name, object.cast()?),
    }
}

/// An argument that may hold a score for each class.
pub enum Scores<'py> {
    Array(Array<'py>),
    Capsule(Bound<'py, PyCapsule>),
    /// The facade's `Columns`, with each one's distance in bytes from the first.
    Columns(Vec<Array<'py>>, Vec<isize>),
}

impl<'py> FromPyObject<'_, 'py> for Scores<'py> {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(capsule) = object.cast_exact::<PyCapsule>() {
            return Ok(Self::Capsule(capsule.to_owned()));
        } else if let Ok(array) = object.cast::<PyUntypedArray>() {
            return Ok(Self::Array(array.to_owned()));
        }
        let columns: Vec<Array> = object.getattr(intern!(object.py(), "columns"))?.extract()?;
        let first = columns.first().filter(|first| first.ndim() == 1);
        let is_like = |own: &Array, first: &Array| {
            (own.shape(), own.strides()) == (first.shape(), first.strides())
                && own.dtype().is_equiv_to(&first.dtype())
        };
        let Some(first) = first.filter(|first| columns.iter().all(|own| is_like(own, first))) else {
            return Err(PyTypeError::new_err("the columns must have one axis, length, stride and dtype"));
        };
        let offset = |own| start_of(own).expose_provenance().wrapping_sub(start_of(first).addr()) as isize;
        let offsets = columns.iter().map(offset).collect();
        Ok(Self::Columns(columns, offsets))
    }
}

impl Scores<'_> {
    #[inline]
    pub fn view(&self, name: &'static str) -> PyResult<View<'_>> {
        match self {
            Self::Array(array) => view(name, array),
            Self::Capsule(capsule) => dlpack::view(name, capsule),
            Self::Columns(columns, offsets) => {
                // SAFETY: the columns are held, and `extract` found them alike and exposed them.
                Ok(unsafe { view(name, &columns[0])?.with_columns_at(offsets) })
            }
        }
    }
}

fn start_of(array: &Array) -> *const u8 {
    // SAFETY: this reads a field of a live array.
    unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast_const().cast() }
}

/// The facade's stand-in, or ml_dtypes' type. Printing the dtype to see would take longer than a small call.
fn is_bfloat16(descriptor: &Bound<'_, PyArrayDescr>) -> bool {
    match descriptor.names() {
        Some(fields) => fields == ["bfloat16"],
        None => descriptor.typeobj().name().is_ok_and(|name| name == "bfloat16"),
    }
}

pub fn optional_view<'a>(name: &'static str, array: Option<&'a Array>) -> PyResult<Option<View<'a>>> {
    array.map(|array| view(name, array)).transpose()
}

/// A new array, through Python so that a size that cannot be had raises rather than panics.
pub fn empty<T: Element>(py: Python<'_>, len: usize) -> PyResult<Bound<'_, PyArray1<T>>> {
    Ok(py.import("numpy")?.call_method1("empty", (len, T::get_dtype(py)))?.cast_into()?)
}

/// A view of NumPy's bools. They can hold any byte, as those of NumPy 1.24.0 do, and a Rust `bool` must not.
pub fn bytes_of<'py>(bools: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<u8>>> {
    Ok(bools.cast::<PyArray1<bool>>()?.call_method1("view", ("u1",))?.cast_into()?)
}

/// The bytes as a Python object. A large one is filled without the GIL, and may raise `MemoryError`.
pub fn bytes_object(py: Python<'_>, bytes: Vec<u8>) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: a null source leaves the new object's bytes unwritten, and nobody else has it until they are.
    let (object, target) = unsafe {
        let made = ffi::PyBytes_FromStringAndSize(std::ptr::null(), bytes.len() as isize);
        let object = Bound::from_owned_ptr_or_err(py, made)?;
        (object, std::slice::from_raw_parts_mut(ffi::PyBytes_AsString(made).cast(), bytes.len()))
    };
    run(py, Some(1), bytes.len(), move |_| {
        target.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = MaybeUninit::new(byte));
        Ok(())
    })?;
    Ok(object)
}
