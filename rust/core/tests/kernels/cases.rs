//! Inputs for every kernel, made without a logarithm so that they have the same bits everywhere.

use infometrics_core::Result;
use infometrics_core::array::View;
use infometrics_core::dtype::{Dtype, Format, Stored};
use infometrics_core::labels::{Codebook, Label};
use infometrics_core::parallel::Machine;
use infometrics_core::scores::{Options, Plan};
use infometrics_core::simd::Backend;

/// Both sides of the vector widths, the runs, the hand-overs and the chunk.
pub const WIDTHS: [usize; 26] = [
    1, 2, 3, 4, 5, 7, 8, 9, 10, 16, 17, 31, 48, 49, 64, 65, 191, 192, 193, 208, 257, 1023, 1024, 1039, 1040,
    2100,
];
pub const IGNORE: i64 = -100;

pub trait Float: Stored + Default {
    fn round(value: f64) -> Self;
}

impl Float for f64 {
    fn round(value: f64) -> Self {
        value
    }
}

impl Float for f32 {
    fn round(value: f64) -> Self {
        value as f32
    }
}

impl Float for half::f16 {
    fn round(value: f64) -> Self {
        Self::from_f32(value as f32)
    }
}

impl Float for half::bf16 {
    fn round(value: f64) -> Self {
        Self::from_f32(value as f32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Index,
    Soft,
    Binary,
    Entropy,
    Divergence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Rows,
    Columns,
    /// Unaligned, byte-swapped, with gaps, and the rows backwards.
    Awkward,
    /// The scores in columns, and the targets awkward.
    Mixed,
    /// Columns with no stride between them, as in a data frame.
    Apart,
}

#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub quantity: Quantity,
    pub from_logits: bool,
    pub smoothing: f64,
    pub class_weighted: bool,
    pub clip: Option<f64>,
    pub validate: bool,
}

pub fn variants() -> Vec<Variant> {
    let mut all = Vec::new();
    for from_logits in [false, true] {
        for quantity in
            [Quantity::Index, Quantity::Soft, Quantity::Binary, Quantity::Entropy, Quantity::Divergence]
        {
            let plain = Variant {
                quantity,
                from_logits,
                smoothing: 0.0,
                class_weighted: false,
                clip: None,
                validate: true,
            };
            all.push(plain);
            if matches!(quantity, Quantity::Index | Quantity::Soft | Quantity::Binary) {
                all.push(Variant { clip: Some(1e-3), validate: false, ..plain });
            }
            if matches!(quantity, Quantity::Index | Quantity::Soft) {
                all.extend(
                    [(0.1, false), (0.9, false), (0.0, true), (0.25, true)]
                        .map(|(smoothing, class_weighted)| Variant { smoothing, class_weighted, ..plain }),
                );
            }
        }
    }
    all
}

#[derive(Clone)]
pub struct Case<E> {
    pub variant: Variant,
    pub width: usize,
    pub labels: Vec<i64>,
    pub scores: Vec<E>,
    /// Soft targets, or the p of a divergence.
    pub targets: Vec<E>,
    pub class_weights: Vec<f64>,
}

/// Ordinary, flat, confident and masked rows in turn.
fn row(random: &mut fastrand::Rng, width: usize, logits: bool, kind: usize) -> Vec<f64> {
    let draw = |_| match (logits, kind % 4) {
        (true, 0) => 8.0 * random.f64() - 4.0,
        (true, 1) => 300.0 + f64::from(random.u8(0..2)),
        (true, 2) => 200.0 * random.f64() - 100.0,
        (true, _) => [f64::NEG_INFINITY, random.f64()][random.usize(0..2)],
        (false, 0) => random.f64(),
        (false, 1) => 1.0,
        (false, 2) => f64::from_bits(random.u64(1e-44_f64.to_bits()..1_f64.to_bits())),
        (false, _) => [0.0, random.f64()][random.usize(0..2)],
    };
    let mut values: Vec<f64> = (0..width).map(draw).collect();
    values[random.usize(0..width)] = 1.0;
    let total: f64 = values.iter().sum();
    values.iter().map(|value| if logits { *value } else { value / total }).collect()
}

impl<E: Float> Case<E> {
    pub fn new(variant: Variant, rows: usize, width: usize) -> Self {
        Self::with_ordinary_start(variant, rows, width, 1)
    }

    /// Kernels have quick paths that only a stretch of ordinary rows takes.
    pub fn with_ordinary_start(variant: Variant, rows: usize, width: usize, ordinary: usize) -> Self {
        let mut random = fastrand::Rng::with_seed((rows * 10_000 + width) as u64);
        let mut fill = |logits, period: usize| -> Vec<E> {
            (0..rows)
                .flat_map(|index| {
                    row(&mut random, width, logits, (index + 1).saturating_sub(ordinary) / period)
                })
                .map(E::round)
                .collect()
        };
        let scores = fill(variant.from_logits, 1);
        let targets = fill(variant.from_logits && variant.quantity == Quantity::Divergence, 4);
        let (count, classes) =
            if variant.quantity == Quantity::Binary { (rows * width, 2) } else { (rows, width as i64) };
        let label = |index| match index % 11 {
            3 => 0,
            5 => classes - 1,
            10 => IGNORE,
            _ => random.i64(0..classes),
        };
        let labels = (0..count).map(label).collect();
        let class_weights = (0..width)
            .map(|class| if variant.class_weighted { [0.5, 3.0, 0.0][class % 3] } else { 1.0 })
            .collect();
        Self { variant, width, labels, scores, targets, class_weights }
    }

    pub fn row(&self, row: usize) -> Self {
        let cells = row * self.width..(row + 1) * self.width;
        let (scores, targets) = (self.scores[cells.clone()].into(), self.targets[cells].into());
        let (labels, class_weights) = (vec![self.labels[row]], self.class_weights.clone());
        Self { labels, scores, targets, class_weights, ..*self }
    }

    pub fn with_plan<R>(&self, layout: Layout, work: impl FnOnce(Plan) -> Result<R>) -> Result<R> {
        self.with_weighted_plan(layout, None, work)
    }

    pub fn with_weighted_plan<R>(
        &self,
        layout: Layout,
        weights: Option<&[f64]>,
        work: impl FnOnce(Plan) -> Result<R>,
    ) -> Result<R> {
        let Variant { quantity, from_logits, smoothing, class_weighted, clip, validate } = self.variant;
        let shape = [self.scores.len() / self.width, self.width];
        let of_targets = if layout == Layout::Mixed { Layout::Awkward } else { layout };
        let (scores, targets) =
            (Laid::new(&self.scores, shape, layout), Laid::new(&self.targets, shape, of_targets));
        let (scores, targets) = (scores.view("y_score"), targets.view("y_true"));
        let labels =
            View::from_slice("y_true", &self.labels, &shape[..1 + usize::from(quantity == Quantity::Binary)]);
        let ignore_index = Some(Label::Whole(IGNORE.into()));
        let class_weight =
            class_weighted.then(|| View::from_slice("class_weight", &self.class_weights, &shape[1..]));
        let options = Options {
            from_logits,
            label_smoothing: smoothing,
            class_weight,
            sample_weight: weights.map(|weights| View::from_slice("sample_weight", weights, &shape[..1])),
            clip,
            validate,
            ignore_index,
            ..Options::default()
        };
        let two_classes = Codebook::indices(2).ignoring(ignore_index);
        work(match quantity {
            Quantity::Index => Plan::cross_entropy(&labels, &scores, None, &options),
            Quantity::Soft => Plan::cross_entropy(&targets, &scores, None, &options),
            Quantity::Binary => Plan::binary(&labels, &scores, &two_classes, true, &options),
            Quantity::Entropy => Plan::entropy(&scores, &options),
            Quantity::Divergence => Plan::divergence(&targets, &scores, &options),
        }?)
    }

    pub fn terms(&self, backend: Backend, layout: Layout) -> Result<Vec<f64>> {
        self.with_plan(layout, |plan| {
            let mut terms = vec![f64::NAN; plan.len()];
            plan.terms(Machine { backend, threads: 1 }, 1.0, &mut terms).map(|()| terms)
        })
    }
}

/// A matrix's bytes in some layout.
pub struct Laid {
    bytes: Vec<u8>,
    start: usize,
    format: Format,
    shape: [usize; 2],
    strides: [isize; 2],
    /// Of each column from the first, if they lie apart.
    offsets: Vec<isize>,
}

impl Laid {
    pub fn new<E: Float>(values: &[E], shape: [usize; 2], layout: Layout) -> Self {
        let [size, rows, width] = [size_of::<E>(), shape[0], shape[1]].map(|count| count as isize);
        let (start, strides) = match layout {
            Layout::Rows => (0, [width * size, size]),
            Layout::Columns | Layout::Mixed | Layout::Apart => (0, [size, rows * size]),
            Layout::Awkward => ((rows - 1) * width * (size + 1) + 1, [-width * (size + 1), size + 1]),
        };
        let swapped = layout == Layout::Awkward;
        let mut bytes = vec![0xff_u8; values.len() * (size_of::<E>() + usize::from(swapped))];
        let mut offsets: Vec<isize> = (0..width).map(|column| column * strides[1]).collect();
        if layout == Layout::Apart {
            fastrand::Rng::with_seed(1).shuffle(&mut offsets);
        }
        for (index, &value) in values.iter().enumerate() {
            let place = (start + index as isize / width * strides[0] + offsets[index % shape[1]]) as usize;
            let slot = bytes[place..place + size_of::<E>()].as_mut_ptr().cast::<E>();
            // SAFETY: the slot is as long as the value.
            unsafe { slot.write_unaligned(if swapped { value.swap_bytes() } else { value }) };
        }
        let (first, format) = (offsets[0], Format { dtype: E::DTYPE, swapped });
        let offsets =
            offsets.iter().map(|offset| offset - first).filter(|_| layout == Layout::Apart).collect();
        Self { bytes, start: (start + first) as usize, format, shape, strides, offsets }
    }

    pub fn view(&self, name: &'static str) -> View<'_> {
        let start = std::ptr::with_exposed_provenance(self.bytes.as_ptr().expose_provenance() + self.start);
        let axes = if self.offsets.is_empty() { 2 } else { 1 };
        // SAFETY: `new` wrote every element that these strides and offsets reach.
        unsafe {
            let view = View::from_raw(name, start, self.format, &self.shape[..axes], &self.strides[..axes]);
            if self.offsets.is_empty() { view } else { view.with_columns_at(&self.offsets) }
        }
    }
}

/// The relative and the absolute error that the documentation allows.
pub fn bounds(dtype: Dtype, quantity: Quantity) -> (f64, f64) {
    match (dtype == Dtype::F64, quantity == Quantity::Divergence) {
        (true, false) => (1e-12, 1e-300),
        (true, true) => (1e-12, 1e-13),
        (false, false) => (1e-5, 1e-30),
        (false, true) => (1e-5, 2e-6),
    }
}
