//! DLPack capsules as the core's views. Making a NumPy array of a small tensor costs more than scoring it.

use std::slice::from_raw_parts;

use infometrics_core::array::View;
use infometrics_core::dtype::{Dtype, Format};
use pyo3::{exceptions::PyTypeError, prelude::*, types::PyCapsule};
use smallvec::SmallVec;

const CPU: i32 = 1;
const SIGNED: u8 = 0;
const UNSIGNED: u8 = 1;
const FLOAT: u8 = 2;
const BFLOAT: u8 = 4;
const BOOL: u8 = 6;

/// `DLTensor` of `dlpack.h`, with which the contents of a capsule named "dltensor" begin.
#[repr(C)]
struct Tensor {
    data: *const u8,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// The capsule is only borrowed, so it frees the tensor itself. What is refused here has to come as an array.
pub fn view<'a>(name: &'static str, capsule: &'a Bound<PyCapsule>) -> PyResult<View<'a>> {
    let refusal = || PyTypeError::new_err(format!("{name} cannot be read through DLPack"));
    // SAFETY: the name is DLPack's promise of this layout, for as long as the capsule is held.
    let tensor = unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref() };
    let dtype = match (tensor.code, tensor.bits, tensor.lanes) {
        (SIGNED, 8, 1) => Dtype::I8,
        (SIGNED, 16, 1) => Dtype::I16,
        (SIGNED, 32, 1) => Dtype::I32,
        (SIGNED, 64, 1) => Dtype::I64,
        (UNSIGNED, 8, 1) => Dtype::U8,
        (FLOAT, 16, 1) => Dtype::F16,
        (FLOAT, 32, 1) => Dtype::F32,
        (FLOAT, 64, 1) => Dtype::F64,
        (BFLOAT, 16, 1) => Dtype::BF16,
        (BOOL, 8, 1) => Dtype::Bool,
        _ => return Err(refusal()),
    };
    let has_strides = tensor.ndim == 0 || (tensor.ndim > 0 && !tensor.strides.is_null());
    if tensor.device_type != CPU || tensor.data.is_null() || !has_strides {
        return Err(refusal());
    }
    let [shape, strides] = [tensor.shape, tensor.strides].map(|start| match tensor.ndim {
        0 => &[][..],
        // SAFETY: each holds `ndim` numbers.
        rank => unsafe { from_raw_parts(start, rank as usize) },
    });
    let size = isize::from(tensor.bits / 8);
    let shape: SmallVec<[usize; 4]> = shape.iter().map(|&len| len as usize).collect();
    let strides: SmallVec<[isize; 4]> =
        strides.iter().map(|&step| (step as isize).wrapping_mul(size)).collect();
    let start = tensor.data.wrapping_add(tensor.byte_offset as usize);
    // SAFETY: the facade exports an alias that nobody else has, so no assignment can take its storage away,
    // and the capsule keeps that alive. As for PyTorch's own operations, no thread may resize it meanwhile.
    Ok(unsafe { View::from_raw(name, start, Format { dtype, swapped: false }, &shape, &strides) })
}
