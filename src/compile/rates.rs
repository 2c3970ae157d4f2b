//! How a template's numbers, and so its optimality conditions, move with the parameters: forward, and in reverse.
//!
//! A square `w·r²`, with `r = aᵀx + g`, adds its pull `2wr` times `a` to the gradient.

use std::sync::Arc;

use super::lower::Place;
use super::template::{Need, Template};
use crate::program::Candidate;
use crate::sensitivity::Forcing;

/// The rate of each slot of the tape.
pub(crate) struct Rates(Vec<f64>);

impl Template {
    /// For these rates of some parameters' entries.
    pub(crate) fn rates(&self, of_parameters: &[(usize, Arc<[f64]>)]) -> Rates {
        Rates(self.tape.rates(of_parameters))
    }

    /// What those do to the optimality conditions at a solution.
    pub(crate) fn forcing(&self, point @ Candidate { x, y }: &Candidate, Rates(rates): &Rates) -> Forcing {
        let (squares, n, mut forcing) = (&self.program().squares, x.len(), Forcing::zero(point));
        let (arguments, mut pulls) = (squares.arguments(x), vec![0.0; squares.weights.len()]);
        let Forcing { gradient, activities, limits: bounds } = &mut forcing;
        for &(place, _, number) in &self.varying {
            let rate = number.read(rates);
            match place {
                Place::Constant => {}
                Place::Linear(j) => gradient[j] += rate,
                Place::Hessian(i, j) => gradient[i] += rate * x[j],
                Place::Matrix(i, j) => {
                    gradient[j] += rate * y[n + i];
                    activities[n + i] += rate * x[j];
                }
                Place::Bound(side, k) => bounds[side][k] += rate,
                Place::Form(j, k) => {
                    gradient[j] += 2.0 * squares.weights[k] * arguments[k] * rate;
                    pulls[k] += 2.0 * squares.weights[k] * rate * x[j];
                }
                Place::Offset(k) => pulls[k] += 2.0 * squares.weights[k] * rate,
                Place::Weight(k) => pulls[k] += 2.0 * rate * arguments[k],
            }
        }
        squares.forms.add_product(gradient, &pulls);
        forcing
    }

    /// The adjoint of the two: from the derivatives of a loss by a forcing to those by each parameter.
    pub(crate) fn pull_back(
        &self,
        Candidate { x, y }: &Candidate,
        Forcing { gradient, activities, limits: bounds }: &Forcing,
    ) -> Vec<Vec<f64>> {
        let (squares, n) = (&self.program().squares, x.len());
        let (arguments, mut by_pulls) = (squares.arguments(x), vec![0.0; squares.weights.len()]);
        squares.forms.add_transposed_product(&mut by_pulls, gradient);
        let derivative = |place: Place| match place {
            Place::Constant => 0.0,
            Place::Linear(j) => gradient[j],
            Place::Hessian(i, j) => gradient[i] * x[j],
            Place::Matrix(i, j) => gradient[j] * y[n + i] + activities[n + i] * x[j],
            Place::Bound(side, k) => bounds[side][k],
            Place::Form(j, k) => 2.0 * squares.weights[k] * (arguments[k] * gradient[j] + by_pulls[k] * x[j]),
            Place::Offset(k) => 2.0 * squares.weights[k] * by_pulls[k],
            Place::Weight(k) => 2.0 * arguments[k] * by_pulls[k],
        };
        self.tape.gradient(self.varying.iter().map(|&(place, _, number)| (number, derivative(place))))
    }

    /// For each parameter, whether the conic form has taken in some of its values, so that no rate follows it.
    pub(crate) fn absorbed(&self) -> Vec<bool> {
        self.feeds(|guard| matches!(guard.need, Need::Value(_)))
    }

    /// Whether a parameter leaves the matrices alone, and all the other numbers are linear in it.
    pub(crate) fn is_linear_in(&self, parameter: usize) -> bool {
        let degrees = self.tape.degrees(parameter);
        let varying = self.varying.iter().filter(|term| term.0 != Place::Constant);
        let allowed = varying.map(|&(place, _, number)| (number, u8::from(!place.is_in_matrix())));
        allowed
            .chain(self.guards.iter().map(|guard| (guard.number, 1)))
            .all(|(number, most)| degrees[number.slot()] <= most)
    }

    /// How far the parameters can go at these rates, or with a `way` of −1 against them, before a sign that the conic form relies
    /// on changes, to first order.
    pub(crate) fn reach_of_guards(&self, Rates(rates): &Rates, way: f64) -> f64 {
        let reaches = self.guards.iter().filter_map(|guard| {
            let sign = match guard.need {
                Need::Sign(sign) => sign,
                Need::Nonnegative => 1.0,
                Need::Value(_) => return None,
            };
            let fall = -way * sign * guard.number.read(rates);
            (fall > 0.0).then(|| self.tape.value(guard.number).abs() / fall)
        });
        reaches.fold(f64::INFINITY, f64::min)
    }
}
