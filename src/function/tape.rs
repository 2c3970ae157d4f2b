//! A formula as a list of steps, differentiated exactly.
//!
//! A formula cannot branch, so one recording serves at every point. The gradient takes one sweep backwards, and the
//! Hessian one sweep each way for every few of its [colours](super::hessian).

use std::ops::{AddAssign, Mul};

use nalgebra::Vector4;

use super::hessian::Plan;
use super::step::{Arithmetic, Elementary, Step};
use super::traced::{MAX_STEPS, Traced, record};
use crate::error::{Error, Result, within_limit};
use crate::linalg::vector::{all_finite, norm_inf};

/// Beyond this size the square of a step's value may overflow or vanish, and its curvature means nothing.
const WILD: f64 = 1e100;

/// The derivatives of a logarithm overflow below this, which counts as the value doing so.
const LEAST_LOGARITHM: f64 = 1e-290;

/// One step's derivatives by its operands `a` and `b`, and the whole formula's derivative by the step.
#[derive(Clone, Copy)]
struct Link {
    place: usize,
    operands: [usize; 2],
    first: [f64; 2],
    /// By `aa`, `ab` and `bb`, each over `factor`. In `ln(Σ exp x)` they would overflow long before their products do.
    second: [f64; 3],
    factor: f64,
    adjoint: f64,
}

pub(crate) struct Tape {
    /// The arguments come first, and every other step is used.
    pub(super) steps: Vec<Step>,
    pub(super) result: usize,
    pub(super) plan: Plan,
}

impl Tape {
    pub(crate) fn record(
        name: &str,
        arity: usize,
        formula: impl FnOnce(&[Traced]) -> Traced,
    ) -> Result<Self> {
        within_limit("the number of a function's arguments", arity, MAX_STEPS)?;
        let (all, result) = record(arity, formula);
        within_limit("the number of operations in a formula", all.len(), MAX_STEPS)?;
        let (steps, result) = without_unused(&all, result as usize);
        if steps.iter().any(|step| matches!(step, Step::Constant(number) if !number.value.is_finite())) {
            let expected = "made of finite constants and its own arguments, on the calling thread";
            return Err(Error::argument(format!("the formula of `{name}`"), expected, "of anything else"));
        }
        Ok(Self { plan: Plan::new(&steps, arity, result)?, steps, result })
    }

    fn values(&self, x: &[f64]) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.steps.len());
        for (place, step) in self.steps.iter().enumerate() {
            values.push(match *step {
                Step::Argument => x[place],
                Step::Constant(number) => number.value,
                Step::Arithmetic(operation, a, b) => operation.value(values[a as usize], values[b as usize]),
                Step::Elementary(function, a) => function.value(values[a as usize]),
            });
        }
        values
    }

    /// The steps that have operands, with their adjoints not yet filled.
    fn links(&self, values: &[f64]) -> Vec<Link> {
        let link = |(place, step): (usize, &Step)| {
            let (y, a, b) = (values[place], step.operands().next()?, step.operands().last()?);
            let (first, second, factor) = match *step {
                Step::Arithmetic(Arithmetic::Add, ..) => ([1.0, 1.0], [0.0; 3], 1.0),
                Step::Arithmetic(Arithmetic::Sub, ..) => ([1.0, -1.0], [0.0; 3], 1.0),
                Step::Arithmetic(Arithmetic::Mul, ..) => ([values[b], values[a]], [0.0, 1.0, 0.0], 1.0),
                Step::Arithmetic(Arithmetic::Div, ..) => {
                    let r = values[b].recip();
                    ([r, -y * r], [0.0, -r, 2.0 * y * r], r)
                }
                Step::Elementary(function, _) => {
                    let (derivative, curvature) = function.derivatives(values[a], y);
                    let is_logarithm = matches!(function, Elementary::Ln | Elementary::LnOnePlus);
                    let (curvature, factor) =
                        if is_logarithm { (-derivative, derivative) } else { (curvature, 1.0) };
                    ([derivative, 0.0], [curvature, 0.0, 0.0], factor)
                }
                Step::Argument | Step::Constant(_) => return None,
            };
            Some(Link { place, operands: [a, b], first, second, factor, adjoint: 0.0 })
        };
        self.steps.iter().enumerate().filter_map(link).collect()
    }

    /// Fills the links' adjoints, and returns those of all steps.
    fn pull_back(&self, links: &mut [Link]) -> Vec<f64> {
        let mut adjoints = vec![0.0; self.steps.len()];
        adjoints[self.result] = 1.0;
        for link in links.iter_mut().rev() {
            link.adjoint = adjoints[link.place];
            (0..2).for_each(|k| adjoints[link.operands[k]] += link.adjoint * link.first[k]);
        }
        adjoints
    }

    /// +∞ where it overflows.
    pub(super) fn value(&self, x: &[f64]) -> f64 {
        let values = self.values(x);
        // What follows an overflow may be NaN, through no fault of the formula.
        let first_fault =
            (!all_finite(&values)).then(|| values.iter().find(|value| !value.is_finite())).flatten();
        let vanishes = |step: &Step| matches!(*step, Step::Elementary(Elementary::Ln, a) if (0.0..LEAST_LOGARITHM).contains(&values[a as usize]));
        if first_fault.map_or_else(|| self.steps.iter().any(vanishes), |value| value.is_infinite()) {
            f64::INFINITY
        } else {
            values[self.result]
        }
    }

    pub(super) fn differentiate(&self, x: &[f64], gradient: &mut [f64], hessian: &mut [f64]) {
        let mut links = self.links(&self.values(x));
        gradient.copy_from_slice(&self.pull_back(&mut links)[..x.len()]);
        let mut tangents = vec![Vector4::<f64>::zeros(); self.steps.len()];
        let mut products = tangents.clone();
        for group in self.plan.readings.chunk_by(|a, b| a.colour / 4 == b.colour / 4) {
            let first = group[0].colour / 4 * 4;
            for (tangent, &colour) in tangents.iter_mut().zip(&self.plan.colours) {
                *tangent = Vector4::from_fn(|lane, _| f64::from(colour == first + lane as u32));
            }
            products.fill(Vector4::zeros());
            multiply(&links, &mut tangents, &mut products);
            for reading in group {
                hessian[reading.entry as usize] = products[reading.row as usize][reading.colour as usize % 4];
            }
        }
    }

    /// For each row of the Hessian, the size of the terms whose rounding it bears: a product with ones in which nothing cancels.
    pub(super) fn curvature_terms(&self, x: &[f64]) -> Vec<f64> {
        let values = self.values(x);
        if norm_inf(&values) > WILD || values.iter().any(|&value| value != 0.0 && value.abs() < WILD.recip())
        {
            return vec![f64::INFINITY; x.len()];
        }
        let mut links = self.links(&values);
        links.iter_mut().for_each(|link| {
            (link.first, link.second, link.factor) =
                (link.first.map(f64::abs), link.second.map(f64::abs), link.factor.abs())
        });
        self.pull_back(&mut links);
        let (mut tangents, mut sizes) = (vec![0.0; values.len()], vec![0.0; values.len()]);
        tangents[..x.len()].fill(1.0);
        multiply(&links, &mut tangents, &mut sizes);
        sizes[..x.len()].to_vec()
    }
}

/// Given directions in the arguments' places of `tangents`, leaves the Hessian's products with them in those of `products`.
fn multiply<V: Copy + AddAssign + Mul<f64, Output = V>>(
    links: &[Link],
    tangents: &mut [V],
    products: &mut [V],
) {
    for &Link { place, operands: [a, b], first, .. } in links {
        let mut tangent = tangents[a] * first[0];
        tangent += tangents[b] * first[1];
        tangents[place] = tangent;
    }
    for &Link { place, operands, first, second, factor, adjoint } in links.iter().rev() {
        for k in 0..2 {
            let mut change = tangents[operands[0]] * second[k];
            change += tangents[operands[1]] * second[k + 1];
            let own = products[place] * first[k];
            products[operands[k]] += own;
            products[operands[k]] += change * (factor * adjoint);
        }
    }
}

/// The arguments and the steps that the result depends on, and its new place. An unused step could spread a NaN.
fn without_unused(all: &[Step], result: usize) -> (Vec<Step>, usize) {
    let mut is_used: Vec<bool> = all.iter().map(|step| matches!(step, Step::Argument)).collect();
    is_used[result] = true;
    for (place, step) in all.iter().enumerate().rev() {
        step.operands().for_each(|operand| is_used[operand] |= is_used[place]);
    }
    let (mut steps, mut places) = (Vec::new(), vec![0; all.len()]);
    for (place, step) in all.iter().enumerate().filter(|(place, _)| is_used[*place]) {
        places[place] = steps.len() as u32;
        steps.push(match *step {
            Step::Arithmetic(operation, a, b) => {
                Step::Arithmetic(operation, places[a as usize], places[b as usize])
            }
            Step::Elementary(function, a) => Step::Elementary(function, places[a as usize]),
            leaf => leaf,
        });
    }
    (steps, places[result] as usize)
}

#[cfg(test)]
mod tests {
    use super::super::{Formula, Real, Smooth};
    use super::*;

    /// Convexity is tested last, so a function that only fails there has the right derivatives.
    fn has_right_derivatives(arity: usize, formula: impl FnOnce(&[Traced]) -> Traced) -> bool {
        let x: Vec<f64> = (0..arity).map(|j| 1.3 + (j as f64).sin()).collect();
        let verdict = Smooth::new("f", arity, Formula::Recorded(Tape::record("f", arity, formula).unwrap()))
            .check_derivatives(&x);
        verdict.err().is_none_or(|error| error.to_string().contains("not convex"))
    }

    #[test]
    fn every_operation_matches_its_differences() {
        let functions: [fn(Traced) -> Traced; 13] = [
            Traced::recip,
            Traced::sqrt,
            |x| x.powi(-3),
            |x| x.powf(1.7),
            Traced::exp,
            Traced::ln,
            Traced::ln_1p,
            Traced::sin,
            Traced::cos,
            Traced::atan,
            Traced::sinh,
            Traced::cosh,
            Traced::tanh,
        ];
        for function in functions {
            assert!(has_right_derivatives(3, |x| function(x[0] / x[1] + 0.5) * -x[2] - x[1] * x[1] / 3.0));
        }
    }

    #[test]
    fn sparse_hessians_take_few_sweeps() {
        type Shape = fn(&[Traced]) -> Traced;
        let cases: [(Shape, usize, u32); 4] = [
            (|x| x.iter().map(|&x| x * x.ln()).sum(), 300, 1),
            (|x| x.windows(2).map(|pair| (pair[0] - pair[1]).cosh()).sum(), 599, 3),
            (|x| x[1..].iter().map(|&other| other * other / x[0]).sum(), 599, 2),
            (|x| x.iter().map(|x| x.exp()).sum::<Traced>().ln(), 300 * 301 / 2, 300),
        ];
        for (formula, entries, colours) in cases {
            let plan = Tape::record("f", 300, formula).unwrap().plan;
            assert_eq!((plan.pattern.len(), plan.readings.last().unwrap().colour + 1), (entries, colours));
            assert!(has_right_derivatives(60, formula));
        }
    }

    #[test]
    fn a_number_from_another_formula_is_refused_and_an_unused_nan_is_harmless() {
        let mut escaped = Traced::from(0.0);
        let outer = Tape::record("f", 1, |x| {
            escaped = (x[0] - 9.0).ln();
            assert!(Tape::record("g", 1, |y| y[0] * x[0]).is_err());
            x[0].powi(2)
        });
        assert_eq!(outer.unwrap().value(&[3.0]), 9.0);
        assert!(Tape::record("h", 1, |x| x[0] + (escaped + 1.0)).is_err());
    }
}
