//! The error of exp and log over their stated domains, on every back end.

use fearless_simd::prelude::*;

use super::*;

#[derive(Clone, Copy, Debug)]
enum Function {
    Exp,
    /// 1 where `in_domain` holds.
    ExpDomain,
    ExpRemainder,
    Ln,
    LnOfNormal,
    Ln1p,
    LnOfPositive,
    LnOfNegative,
}

fn apply<T: Real>(backend: Backend, function: Function, arguments: &[f64]) -> Vec<f64> {
    let mut values: Vec<T> = arguments.iter().map(|&x| T::of(x)).collect();
    values.resize(arguments.len().next_multiple_of(T::LANES), T::of(1.0));
    dispatch!(backend, simd => for lanes in values.chunks_exact_mut(T::LANES) {
        let x = Vector::<_, T>::from_slice(simd, lanes);
        match function {
            Function::Exp => exp::<_, T>(x).value(),
            Function::ExpDomain => keep::<_, T>(Exponential::<_, T>::in_domain(exp::<_, T>(x).marks), splat::<_, T>(simd, 1.0)),
            Function::ExpRemainder => exp_remainder::<_, T>(x),
            Function::Ln => ln::<_, T>(x),
            Function::LnOfNormal => half_ln_of_normal::<_, T>(x) * T::of(2.0),
            Function::Ln1p => ln_1p::<_, T>(x),
            Function::LnOfPositive => ln_either::<_, T>(x, Mask::<_, T>::splat(simd, true)),
            Function::LnOfNegative => ln_either::<_, T>(x, Mask::<_, T>::splat(simd, false)),
        }
        .store_slice(lanes);
    });
    values[..arguments.len()].iter().map(|&value| value.into()).collect()
}

/// Evenly spread numbers, and numbers spread evenly over the exponents, from `low` > 0 to `high`.
fn spread(low: f64, high: f64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |by_exponent| match by_exponent {
        true => f64::from_bits(random.u64(low.to_bits()..=high.to_bits())),
        false => low + (high - low) * random.f64(),
    };
    (0..200_000).map(|index| draw(index % 2 == 0)).chain([low, high]).collect()
}

fn either_sign(low: f64, high: f64) -> Vec<f64> {
    [spread(1e-30, high), spread(1e-30, -low).iter().map(|x| -x).collect()].concat()
}

fn assert_error<T: Real>(function: Function, exact: fn(f64) -> f64, arguments: &[f64], bound: f64) {
    for backend in Backend::available() {
        for (&x, found) in arguments.iter().zip(apply::<T>(backend, function, arguments)) {
            let exact = exact(T::of(x).into());
            assert!(
                (found - exact).abs() <= bound * exact.abs() || found == exact,
                "{function:?}({x:e}) is {found:e} on {}, not {exact:e}",
                backend.name()
            );
        }
    }
}

#[test]
fn exp_is_within_its_stated_error() {
    assert_error::<f32>(Function::Exp, f64::exp, &either_sign(-87.0, 88.0), 5e-7);
    assert_error::<f32>(Function::Exp, f64::exp, &either_sign(-20.0, 20.0), 2.5e-7);
    assert_error::<f64>(Function::Exp, f64::exp, &either_sign(-708.0, 709.0), 3e-14);
    assert_error::<f64>(Function::Exp, f64::exp, &either_sign(-20.0, 20.0), 2e-15);
}

#[test]
fn the_shifted_exp_is_within_its_stated_error() {
    for (backend, shift) in Backend::available()
        .into_iter()
        .flat_map(|backend| [0.0, 0.3, -77.7, 9e4].map(|shift| (backend, shift)))
    {
        let edges = [-88.2, -1e30, f64::NEG_INFINITY, f64::NAN];
        let mut logits: Vec<f32> =
            edges.into_iter().chain(either_sign(-86.0, 85.0)).map(|x| (x + shift) as f32).collect();
        logits.truncate(logits.len() / 16 * 16);
        let mut terms = logits.clone();
        let Some(nats) = dispatch!(backend, simd => Shifted::<_, f32>::is_available(simd).then(#[inline(always)] || {
            let [shifted, unshifted] = [shift, 0.0].map(#[inline(always)] |by| Shifted::<_, f32>::by(splat::<_, f32>(simd, by)));
            for lanes in terms.chunks_exact_mut(16) {
                let term = shifted.exp(Vector::<_, f32>::from_slice(simd, lanes));
                assert!(Shifted::<_, f32>::in_domain(term.marks).all_true() || lanes[3].is_nan());
                term.value().store_slice(lanes);
            }
            shifted.nats_above(unshifted)
        })) else {
            continue;
        };
        assert!(terms[..3] == [0.0; 3] && terms[3].is_nan(), "{:?}", &terms[..4]);
        for (&logit, &term) in logits.iter().zip(&terms).skip(edges.len()) {
            let distance = f64::from(logit) + nats;
            let error = f64::from(term) / (18.023_46 * distance.exp()) - 1.0;
            assert!(error.abs() < 5e-7 + 1.4e-8 * distance.abs(), "{logit} by {shift} is off by {error:e}");
        }
    }
}

#[test]
fn the_remainder_of_exp_is_within_its_stated_error() {
    let exact = |x: f64| if x.abs() < 1e-5 { x * x * (0.5 + x / 6.0) } else { x.exp_m1() - x };
    let mut arguments = [either_sign(-1e15, 88.0), either_sign(-2.0, 2.0)].concat();
    arguments.retain(|x| x.abs() > 1e-18);
    assert_error::<f32>(Function::ExpRemainder, exact, &arguments, 1e-5);
}

fn check_logarithms<T: Real>(smallest: f64, bound: f64) {
    let largest = 100_f64.exp2();
    let probabilities =
        [spread(smallest, 1.0), spread(1e-17, 0.5).iter().map(|x| 1.0 - x).collect()].concat();
    assert_error::<T>(Function::Ln, f64::ln, &[spread(smallest, largest), spread(0.5, 2.0)].concat(), bound);
    let normals = [spread(T::SMALLEST_NORMAL, largest), spread(0.5, 2.0)].concat();
    for backend in Backend::available() {
        assert!(
            apply::<T>(backend, Function::LnOfNormal, &normals)
                == apply::<T>(backend, Function::Ln, &normals)
        );
    }
    assert_error::<T>(
        Function::Ln1p,
        f64::ln_1p,
        &[spread(smallest, largest), spread(1e-3, 3.0)].concat(),
        bound,
    );
    assert_error::<T>(Function::LnOfPositive, f64::ln, &probabilities, bound);
    assert_error::<T>(Function::LnOfNegative, |p| (-p).ln_1p(), &probabilities, bound);
}

#[test]
fn logarithms_are_within_their_stated_error() {
    check_logarithms::<f32>(1.5e-45, 4e-7);
    check_logarithms::<f64>(5e-324, 8e-16);
}

fn check_edges<T: Real>(bottom: f64, top: f64) {
    const INFINITY: f64 = f64::INFINITY;
    for backend in Backend::available() {
        let at = |function, arguments: &[f64]| apply::<T>(backend, function, arguments);
        assert_eq!(at(Function::Exp, &[0.0, bottom, -1e30, -INFINITY]), [1.0, 0.0, 0.0, 0.0]);
        assert!(at(Function::Exp, &[f64::NAN, -f64::NAN]).iter().all(|value| value.is_nan()));
        assert_eq!(at(Function::Ln, &[0.0, 1.0]), [-INFINITY, 0.0]);
        assert_eq!(at(Function::Ln1p, &[0.0]), [0.0]);
        assert_eq!(at(Function::LnOfPositive, &[0.0, 1.0]), [-INFINITY, 0.0]);
        assert_eq!(at(Function::LnOfNegative, &[0.0, 1.0]), [0.0, -INFINITY]);
        assert_eq!(at(Function::ExpDomain, &[-INFINITY, 0.0, top - 1.0, INFINITY]), [1.0, 1.0, 1.0, 0.0]);
        let beyond = [spread(top, 1e38), spread(top, 20.0 * top)].concat();
        for (value, in_domain) in at(Function::Exp, &beyond).into_iter().zip(at(Function::ExpDomain, &beyond))
        {
            assert!(value == INFINITY || in_domain == 0.0, "an overflow gave {value} and went unnoticed");
        }
    }
}

#[test]
fn edges_are_exact_and_overflow_is_noticed() {
    check_edges::<f32>(-87.7, 88.8);
    check_edges::<f64>(-708.8, 709.8);
}
