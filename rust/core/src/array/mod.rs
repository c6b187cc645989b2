//! Arrays that belong to the caller, read where they lie.

mod address;
mod read;
mod rows;

use std::{fmt, marker::PhantomData};

use smallvec::{SmallVec, smallvec};

use address::Address;
pub use address::Axis;
pub use read::Run;
pub use rows::{Grid, Rows};

use crate::dtype::{Dtype, Format, Stored};
use crate::{Error, Result};

/// An array of any shape, strides, alignment and byte order, with its argument's name.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub name: &'static str,
    start: Address<'a>,
    format: Format,
    shape: Shape,
    strides: SmallVec<[isize; 4]>,
    /// In place of the last stride.
    offsets: Option<&'a [isize]>,
}

impl<'a> View<'a> {
    /// # Safety
    /// Every element that `shape` and `strides` (in bytes) reach from `start` is readable for `'a`.
    pub unsafe fn from_raw(
        name: &'static str,
        start: *const u8,
        format: Format,
        shape: &[usize],
        strides: &[isize],
    ) -> Self {
        Self {
            name,
            start: Address(start, PhantomData),
            format,
            shape: Shape(SmallVec::from_slice(shape)),
            strides: SmallVec::from_slice(strides),
            offsets: None,
        }
    }

    /// This one-dimensional array as the first column of a table, whose columns begin so many bytes from it.
    ///
    /// # Safety
    /// The first offset is 0. At each, a column of this one's format, length and stride is readable for `'a`, and
    /// its provenance is exposed.
    pub unsafe fn with_columns_at(mut self, offsets: &'a [isize]) -> Self {
        self.shape.0.push(offsets.len());
        self.strides.push(0);
        Self { offsets: Some(offsets), ..self }
    }

    /// A slice as an array in C order. Panics unless `shape` has as many elements.
    pub fn from_slice<E: Stored>(name: &'static str, values: &'a [E], shape: &[usize]) -> Self {
        assert_eq!(values.len(), shape.iter().product::<usize>());
        let mut strides = smallvec![0; shape.len()];
        let mut step = size_of::<E>() as isize;
        for (stride, &len) in strides.iter_mut().zip(shape).rev() {
            *stride = step;
            step *= len as isize;
        }
        let format = Format { dtype: E::DTYPE, swapped: false };
        Self {
            name,
            start: Address(values.as_ptr().cast(), PhantomData),
            format,
            shape: Shape(SmallVec::from_slice(shape)),
            strides,
            offsets: None,
        }
    }

    fn axis(&self, index: usize) -> Axis<'a> {
        match self.offsets {
            Some(offsets) if index + 1 == self.strides.len() => Axis::uneven(offsets),
            _ => Axis::even(self.shape.0[index], self.strides[index]),
        }
    }

    fn axes(&self) -> impl Iterator<Item = Axis<'a>> {
        (0..self.strides.len()).map(|index| self.axis(index))
    }

    fn rows_over(&self, leading: impl Iterator<Item = Axis<'a>>, columns: Axis<'a>) -> Rows<'a> {
        Rows::new(self.name, self.start, self.format, leading, columns)
    }

    pub fn dtype(&self) -> Dtype {
        self.format.dtype
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Every element as a row of its own, in C order.
    pub fn elements(&self) -> Rows<'a> {
        self.rows_over(self.axes(), Axis::SINGLE)
    }

    /// The rows whose columns lie along `axis`.
    pub fn rows(&self, axis: usize) -> Rows<'a> {
        let others = self.axes().enumerate().filter(|&(index, _)| index != axis);
        self.rows_over(others.map(|(_, other)| other), self.axis(axis))
    }

    /// This one-dimensional array as each of `count` rows.
    pub fn repeated(&self, count: usize) -> Rows<'a> {
        self.rows_over([Axis::even(count, 0)].into_iter(), self.axis(0))
    }

    /// The elements, if there is one for each row of `shape`. Axes of length 1 make no difference.
    pub fn one_per_row(&self, shape: &Shape) -> Option<Rows<'a>> {
        let own = self.shape.0.iter().copied().filter(|&len| len != 1);
        let fits = own.eq(shape.0.iter().copied().filter(|&len| len != 1));
        fits.then(|| self.elements())
    }

    /// The elements repeated to fill `shape`, with the first axes aligned.
    pub fn spread(&self, shape: &Shape) -> Option<Rows<'a>> {
        let mut axes = Vec::new();
        for (index, &len) in shape.0.iter().enumerate() {
            match self.axes().nth(index).unwrap_or(Axis::SINGLE) {
                axis if axis.len == len => axes.push(axis),
                Axis { len: 1, .. } => axes.push(Axis::even(len, 0)),
                _ => return None,
            }
        }
        (self.shape.0.len() <= axes.len()).then(|| self.rows_over(axes.into_iter(), Axis::SINGLE))
    }

    /// An id for each row of `shape`: one each, one for all, or repeated along the axes where they have length 1.
    pub(crate) fn ids_for(&self, shape: &Shape, source: &str) -> Result<Rows<'a>> {
        // Unlike a weight, a single id is natural: the whole update is one text.
        let is_explicit = self.shape.0.is_empty() || self.shape.0.len() == shape.0.len();
        self.spread(shape).filter(|_| is_explicit).map_or_else(|| self.matching(shape, source), Ok)
    }

    /// `one_per_row`, or an error that says where `shape` comes from.
    pub fn matching(&self, shape: &Shape, source: &str) -> Result<Rows<'a>> {
        self.one_per_row(shape).ok_or_else(|| {
            Error::Argument(format!(
                "{} has shape {}, but {source} calls for shape {shape}",
                self.name,
                self.shape()
            ))
        })
    }
}

#[derive(Debug)]
pub struct Shape(pub SmallVec<[usize; 4]>);

// The derived versions are slow enough to show in a call on a few rows.
impl Clone for Shape {
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().eq(&other.0)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lens: Vec<_> = self.0.iter().map(usize::to_string).collect();
        write!(out, "({}{})", lens.join(", "), if lens.len() == 1 { "," } else { "" })
    }
}
