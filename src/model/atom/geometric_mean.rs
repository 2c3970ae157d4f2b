//! A geometric mean is a tree of means of two, each of which is a power cone. With the weights `a`, it is the least of
//! `σᵀx` over the `σ` for which the same mean of `σ/a` is at least 1.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use super::{Atom, Conjugator, Curvature, Domain, Homogeneity, Monotonicity, scalar, unfit};
use crate::model::expr::Shape;
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `(Π xᵢ)^(1/n)` over all entries, for `x ≥ 0`. Concave and increasing.
#[track_caller]
pub fn geo_mean(x: impl ToExpr) -> Expr {
    let x = x.to_expr();
    weighted_geo_mean(&x, &vec![1.0; x.len()])
}

/// `Π xᵢ^(wᵢ/Σw)` over all entries, for `x ≥ 0` and positive weights. Concave and increasing.
#[track_caller]
pub fn weighted_geo_mean(x: impl ToExpr, weights: &[f64]) -> Expr {
    let (x, total) = (x.to_expr(), weights.iter().sum::<f64>());
    if x.check().is_ok()
        && (weights.len() != x.len()
            || !weights.iter().all(|&weight| weight > 0.0 && weight / total > f64::EPSILON))
    {
        return unfit(
            "weighted_geo_mean",
            "a finite weight for each entry, positive and not lost in their sum",
        );
    }
    scalar(GeometricMean(weights.iter().map(|weight| weight / total).collect()), [x])
}

/// The weights add up to 1.
struct GeometricMean(Vec<f64>);

impl GeometricMean {
    fn is_even(&self) -> bool {
        self.0.iter().all(|&weight| weight == self.0[0])
    }
}

impl Atom for GeometricMean {
    fn name(&self) -> &'static str {
        if self.is_even() { "geo_mean" } else { "weighted_geo_mean" }
    }

    fn settings(&self) -> Vec<f64> {
        if self.is_even() { Vec::new() } else { self.0.clone() }
    }

    fn curvature(&self) -> Curvature {
        Curvature::Concave
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::Increasing
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn homogeneity(&self, _: usize) -> Option<Homogeneity> {
        Some(Homogeneity { degree: 1.0, is_even: false })
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        let factors = operands[0].iter().zip(&self.0).map(|(x, &weight)| x.powf(weight));
        vec![if operands[0].iter().all(|&x| x >= 0.0) { factors.product() } else { f64::NEG_INFINITY }]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let mean = self.value(operands)[0];
        vec![operands[0].iter().zip(&self.0).map(|(x, weight)| weight * mean / x).collect()]
    }

    fn domain(&self, operands: &[Expr]) -> Vec<Relation> {
        vec![Relation::at_least(&operands[0], 0.0)]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        if self.0.len() == 1 {
            problem.require(Relation::at_least(&operands[0], 0.0));
        }
        let mut means: VecDeque<(Expr, f64)> =
            self.0.iter().enumerate().map(|(k, &weight)| (operands[0].at(k), weight)).collect();
        loop {
            let (first, weight) = means.pop_front().expect("there is an entry");
            let Some((second, other)) = means.pop_front() else { return first };
            let mean = problem.auxiliary(Shape::SCALAR);
            problem.require(Relation::power_cone(first, second, &mean, weight / (weight + other)));
            means.push_back((mean, weight + other));
        }
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let sigma = of.slope(&-&operands[0], Domain::Nonnegative);
        let scale: f64 = self.0.iter().map(|weight| weight.powf(*weight)).product();
        let size = if self.is_even() { self.0.len() as f64 } else { scale.recip() };
        of.gauge(size * weighted_geo_mean(sigma, &self.0), Ordering::Greater, of.weight.clone());
    }
}
