//! The user's own smooth convex functions: their domains, their derivatives, and the faults they may show.

mod differences;
mod enclosure;
mod hessian;
mod real;
mod step;
mod tape;
mod traced;

use std::sync::Arc;

pub use real::Real;
pub(crate) use tape::Tape;
pub use traced::Traced;

use crate::error::{Error, Result};
use crate::linalg::vector::{all_finite, norm_inf};
use crate::linalg::{Indefinite, Sparse, Symmetric, Threads, Triplet, semidefinite_within};

/// A Hessian may miss being semidefinite by this share of the terms that were added up to it.
const CURVATURE_NOISE: f64 = 1e-9;

type Value = Box<dyn Fn(&[f64]) -> f64 + Send + Sync>;
type Filler = Box<dyn Fn(&[f64], &mut [f64]) + Send + Sync>;

/// A function's value and its first two derivatives, wherever it is defined.
pub(crate) enum Formula {
    Recorded(Tape),
    Supplied { value: Value, gradient: Filler, pattern: Vec<(u32, u32)>, hessian: Filler },
}

#[derive(Clone, Debug)]
pub(crate) struct Derivatives {
    pub(crate) gradient: Vec<f64>,
    /// One for each entry of the pattern.
    pub(crate) hessian: Vec<f64>,
}

type Region = Arc<dyn Fn(&[f64]) -> bool + Send + Sync>;

/// A formula that its user declares convex on its domain.
#[derive(Clone)]
pub(crate) struct Smooth {
    pub(crate) name: Arc<str>,
    formula: Arc<Formula>,
    /// The domain lies strictly within these bounds, and where `region` holds.
    pub(crate) lower: Vec<f64>,
    pub(crate) upper: Vec<f64>,
    pub(crate) region: Option<Region>,
    pub(crate) start: Option<Vec<f64>>,
}

impl Smooth {
    pub(crate) fn new(name: &str, arity: usize, formula: Formula) -> Self {
        let (lower, upper) = (vec![f64::NEG_INFINITY; arity], vec![f64::INFINITY; arity]);
        Self { name: name.into(), formula: Arc::new(formula), lower, upper, region: None, start: None }
    }

    pub(crate) fn arity(&self) -> usize {
        self.lower.len()
    }

    /// The rows and columns of the Hessian's entries, in its lower triangle. Repeats add up.
    pub(crate) fn pattern(&self) -> &[(u32, u32)] {
        match &*self.formula {
            Formula::Recorded(tape) => &tape.plan.pattern,
            Formula::Supplied { pattern, .. } => pattern,
        }
    }

    pub(crate) fn tape(&self) -> Option<&Tape> {
        if let Formula::Recorded(tape) = &*self.formula { Some(tape) } else { None }
    }

    /// The formula as it stands, on the edge of the domain too; +∞ outside.
    pub(crate) fn evaluate(&self, x: &[f64]) -> f64 {
        let is_within = x.iter().enumerate().all(|(j, x)| (self.lower[j]..=self.upper[j]).contains(x));
        let is_defined = is_within && self.region.as_ref().is_none_or(|region| region(x));
        match &*self.formula {
            _ if !is_defined => f64::INFINITY,
            Formula::Recorded(tape) => tape.value(x),
            Formula::Supplied { value, .. } => value(x),
        }
    }

    /// The value at a point that a method may stand on, and +∞ at any other.
    pub(crate) fn value(&self, x: &[f64]) -> Result<f64> {
        let is_inside = x.iter().enumerate().all(|(j, &x)| self.lower[j] < x && x < self.upper[j]);
        match if is_inside { self.evaluate(x) } else { f64::INFINITY } {
            value if value > f64::NEG_INFINITY => Ok(value),
            value => {
                Err(self.fault(x, format!("is {value}; declare its domain, if that point is outside it")))
            }
        }
    }

    /// The derivatives at a point whose value is finite.
    pub(crate) fn derivatives(&self, x: &[f64]) -> Result<Derivatives> {
        let mut derivatives =
            Derivatives { gradient: vec![0.0; self.arity()], hessian: vec![0.0; self.pattern().len()] };
        match &*self.formula {
            Formula::Recorded(tape) => {
                tape.differentiate(x, &mut derivatives.gradient, &mut derivatives.hessian)
            }
            Formula::Supplied { gradient, hessian, .. } => {
                gradient(x, &mut derivatives.gradient);
                hessian(x, &mut derivatives.hessian);
            }
        }
        if all_finite(&derivatives.gradient) && all_finite(&derivatives.hessian) {
            return Ok(derivatives);
        }
        Err(self.fault(
            x,
            "has a derivative that is NaN or infinite; it must be smooth wherever it is defined".into(),
        ))
    }

    /// NaN wherever a method could not stand.
    pub(crate) fn gradient(&self, x: &[f64]) -> Vec<f64> {
        let derivatives = self.value(x).is_ok_and(f64::is_finite).then(|| self.derivatives(x).ok()).flatten();
        derivatives.map_or_else(|| vec![f64::NAN; x.len()], |derivatives| derivatives.gradient)
    }

    /// Refuses a Hessian with negative curvature beyond its rounding.
    pub(crate) fn confirm_convex(&self, x: &[f64], derivatives: &Derivatives) -> Result<()> {
        /// The user has declared it convex, so this only looks for mistakes.
        const HESSIAN_NOISE: f64 = 1e-9;
        let test = |shifts: &[f64]| {
            semidefinite_within(&self.matrix(derivatives, shifts), &|_| HESSIAN_NOISE, Threads::AtMost(1))
        };
        if test(&[])?.is_ok() {
            return Ok(());
        }
        // Supplied terms cannot be seen. Those that cancel are usually products of derivatives, as in `p − p²`.
        let hidden = norm_inf(&derivatives.hessian) + 1e-4 * (1.0 + norm_inf(&derivatives.gradient)).powi(2);
        let terms = self.tape().map_or_else(|| vec![hidden; x.len()], |tape| tape.curvature_terms(x));
        let shifts: Vec<f64> = terms.iter().map(|size| CURVATURE_NOISE * size).collect();
        match if all_finite(&shifts) { test(&shifts)? } else { Ok(()) } {
            Ok(()) => Ok(()),
            Err(Indefinite(j)) => Err(self.fault(
                x,
                format!("is not convex: it curves downwards in a direction that involves its argument {j}"),
            )),
        }
    }

    /// The whole Hessian, with `shifts` added to its diagonal.
    fn matrix(&self, derivatives: &Derivatives, shifts: &[f64]) -> Symmetric {
        let mut entries: Vec<Triplet> = shifts.iter().zip(0..).map(|(&shift, j)| (j, j, shift)).collect();
        for (&(i, j), &value) in self.pattern().iter().zip(&derivatives.hessian) {
            entries.push((i, j, value));
            entries.extend((i != j).then_some((j, i, value)));
        }
        Symmetric::Sparse(Sparse::from_triplets(self.arity(), self.arity(), &entries))
    }

    /// Where a method first evaluates it: at the user's start if that is given, moved inside the bounds.
    pub(crate) fn starting_point(&self) -> Result<Vec<f64>> {
        let inside = |(j, x): (usize, f64)| {
            let (lower, upper) = (self.lower[j], self.upper[j]);
            let inset = |bound: f64| (1e-2 * bound.abs()).max(1.0).min(upper / 2.0 - lower / 2.0);
            match x {
                _ if x <= lower => lower + inset(lower),
                _ if x >= upper => upper - inset(upper),
                _ => x,
            }
        };
        let moved = |x: Vec<f64>| x.into_iter().enumerate().map(inside).collect::<Vec<f64>>();
        let first = moved(self.start.clone().unwrap_or_else(|| vec![0.0; self.arity()]));
        // The origin is where a norm or a quotient fails, so another point is tried without a start.
        let others = self.start.is_none().then(|| moved(vec![1.0; self.arity()]));
        let usable = |x: Vec<f64>| match self.value(&x)? {
            f64::INFINITY => {
                Err(self.fault(&x, "has no finite value to start from; give it a start in its domain".into()))
            }
            _ => self.derivatives(&x).map(|_| x),
        };
        usable(first).or_else(|fault| others.and_then(|x| usable(x).ok()).ok_or(fault))
    }

    /// What stands for 1 beside its values: 1, unless its derivatives are smaller near `start` and far from it too.
    pub(crate) fn unit(&self, start: &[f64]) -> f64 {
        let mut steepest = 0.0_f64;
        for reach in [0.0, 0.5, 2.0, 1e1, 1e2, 1e4, 1e6, 1e9].into_iter().flat_map(|reach| [reach, -reach]) {
            let moved = |(x, k): (&f64, u32)| x + reach * (1.0 + x.abs()) / f64::from(1 + k % 2);
            let gradient = self.gradient(&start.iter().zip(1..).map(moved).collect::<Vec<f64>>());
            steepest = steepest.max(norm_inf(&gradient));
            if steepest >= 1.0 {
                break;
            }
        }
        // A power of two, so that dividing by it rounds nothing.
        if steepest.is_normal() { 0.5_f64.powi(-steepest.min(1.0).log2().round() as i32) } else { 1.0 }
    }

    fn fault(&self, x: &[f64], cause: String) -> Error {
        Error::Function { name: self.name.to_string(), point: x.to_vec(), cause }
    }
}

impl std::fmt::Debug for Smooth {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Function")
            .field("name", &self.name)
            .field("arity", &self.arity())
            .finish_non_exhaustive()
    }
}
