//! Fixed buffers, kept for each thread so that a small call on rows in C order allocates nothing.

use std::{any::Any, cell::Cell};

use super::kernel::{MAX_WIDTH, OPERANDS};
use crate::{BLOCK, selection::SelectedBlock, simd::Real};

/// Scores pass through tiles of this many bytes, which leave room in the first-level cache.
pub const TILE_BYTES: usize = 16 << 10;

#[repr(align(64))]
pub struct Aligned<T, const N: usize>(pub [T; N]);

/// With slack for the three rows or columns past the end that a transpose may touch.
pub type Tile<T> = Aligned<T, { TILE_BYTES / 4 + 3 * MAX_WIDTH }>;
pub type Column<T> = Aligned<T, BLOCK>;

/// What a kernel gives for a block: see `Figures`.
pub struct Outputs<T: Real> {
    pub loss: Column<T>,
    pub uniform: Column<T>,
    pub mass: Column<T>,
    pub highest: Column<T>,
}

impl<T: Real> Outputs<T> {
    pub fn as_f32(&mut self) -> Option<&mut Outputs<f32>> {
        (self as &mut dyn Any).downcast_mut()
    }
}

pub struct Buffers<T: Real> {
    pub tiles: [Tile<T>; OPERANDS],
    /// For column-major rows that need more than a tile. They are empty until then.
    pub tall_tiles: [Vec<T>; OPERANDS],
    pub staging: Tile<T>,
    pub picks: Column<T>,
    pub outputs: Outputs<T>,
}

impl<T: Real> Buffers<T> {
    pub fn as_f32(&mut self) -> Option<&mut Buffers<f32>> {
        (self as &mut dyn Any).downcast_mut()
    }
}

pub struct Workspace<T: Real> {
    pub buffers: Buffers<T>,
    pub selected: SelectedBlock,
    pub losses: Column<f64>,
    pub masses: Column<f64>,
}

pub trait Pooled: Real {
    fn with_workspace<R>(work: impl FnOnce(&mut Workspace<Self>) -> R) -> R;
}

macro_rules! pooled {
    ($($real:ty),*) => {$(
        impl Pooled for $real {
            fn with_workspace<R>(work: impl FnOnce(&mut Workspace<Self>) -> R) -> R {
                thread_local!(static IDLE: Cell<Option<Box<Workspace<$real>>>> = const { Cell::new(None) });
                let mut workspace = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_else(allocate);
                let result = work(&mut workspace);
                // This fails only while the thread is ending.
                let _ = IDLE.try_with(|idle| idle.set(Some(workspace)));
                result
            }
        }
    )*};
}
pooled!(f32, f64);

/// Straight onto the heap: a workspace would not fit the stack of a small thread.
#[cold]
fn allocate<T: Real>() -> Box<Workspace<T>> {
    let mut workspace = Box::<Workspace<T>>::new_uninit();
    // SAFETY: a workspace is the vectors written here and arrays of numbers, for which all zero bytes are a value.
    unsafe {
        workspace.as_mut_ptr().write_bytes(0, 1);
        (&raw mut (*workspace.as_mut_ptr()).buffers.tall_tiles).write(Default::default());
        workspace.assume_init()
    }
}
