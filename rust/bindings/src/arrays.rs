//! NumPy arrays as the core's views. Only the untyped array is used: the typed accessors ignore
//! byte order, alignment and odd strides.

use std::mem::MaybeUninit;

use infometrics_core::array::View;
use infometrics_core::dtype::{Dtype, Format};
use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::{Element, PyArray1, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::{exceptions::PyTypeError, ffi, prelude::*};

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
    Ok(unsafe {
        let start = (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast_const().cast();
        View::from_raw(name, start, format, array.shape(), array.strides())
    })
}

pub fn array_or_capsule_view<'a>(name: &'static str, object: &'a Bound<PyAny>) -> PyResult<View<'a>> {
    match object.cast_exact() {
        Ok(capsule) => dlpack::view(name, capsule),
        Err(_) => view(name, object.cast()?),
    }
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
