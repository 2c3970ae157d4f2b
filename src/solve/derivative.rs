//! The derivative of a compiled problem's solution by its parameters.

use std::fmt;

use super::variation::{Cotangent, Gradient, Tangent, Variation, absorbed_parameter};
use crate::compile::Template;
use crate::error::Result;
use crate::linalg::vector::add_scaled;
use crate::model::{Layout, Multipliers, Point, Problem, Side};
use crate::program::Candidate;
use crate::sensitivity::{Kink, Linearisation};
use crate::solver::Settings;

/// The derivative of a solution by the parameters, as a linear map. [`Solver::derivative`](super::Solver::derivative) gives it.
///
/// ```
/// use karush::prelude::*;
/// use karush::{Cotangent, Tangent};
///
/// let mut problem = Problem::new();
/// let (x, budget) = (problem.vector("x", 2), problem.parameter("budget", 2.0, Sign::Any));
/// problem.minimize(sum_squares(x - [3.0, 1.0]));
/// problem.constrain("cap", constraint!(sum(x) <= budget));
/// let mut solver = problem.compile()?;
/// solver.solve()?.as_optimal()?;
///
/// let mut derivative = solver.derivative()?;
/// let rate = derivative.forward(&Tangent::new().parameter(budget, 1.0))?;
/// let gradient = derivative.reverse(&Cotangent::new().variable(x, [1.0, 0.0]))?;
/// assert!((rate.value(x)?[0] - 0.5).abs() < 1e-9 && (gradient.by(budget)?[0] - 0.5).abs() < 1e-9);
/// # Ok::<(), karush::Error>(())
/// ```
pub struct Derivative<'a> {
    /// As it was solved.
    pub(super) problem: &'a Problem,
    pub(super) template: &'a Template,
    /// Of the template's program.
    pub(super) point: &'a Candidate,
    pub(super) settings: &'a Settings,
    pub(super) linearisation: &'a mut Linearisation,
}

impl Derivative<'_> {
    /// Why the solution may have no derivative. If there is a reason, this is the least-squares derivative.
    ///
    /// It does not see a corner in a function of the parameters alone, or that a parameter can part two limits which meet.
    pub fn kinks(&self) -> Vec<Kink> {
        self.linearisation.kinks(self.problem.model().columns())
    }

    /// The rate at which the solution changes as the parameters move in this direction.
    ///
    /// # Errors
    /// If a parameter is another problem's or is factored into a cone, or a rate has another shape or is not finite.
    /// [`Error::Unfinished`](crate::Error::Unfinished) if the time limit or an interrupt ends the work.
    #[track_caller]
    pub fn forward(&mut self, Tangent(rates): &Tangent) -> Result<Variation> {
        let (model, absorbed, mut numbers) = (self.problem.model(), self.template.absorbed(), Vec::new());
        for (parameter, rate) in rates {
            model.parameter(parameter.key)?;
            if absorbed[parameter.key.index] {
                return Err(absorbed_parameter());
            }
            numbers.push((parameter.key.index, model.numbers(rate, parameter.shape)?));
        }
        let forcing = self.template.forcing(self.point, &self.template.rates(&numbers));
        let (Candidate { x, y }, _) = self.linearisation.forward(&forcing, &self.settings.alarm())?;

        let mut multipliers = Multipliers::zero(self.problem);
        for own in 0..multipliers.lower.len() {
            match self.linearisation.active.sides[self.place(own)] {
                Some(0) => multipliers.lower[own] = 0.0 - y[self.place(own)],
                _ => multipliers.upper[own] = y[self.place(own)],
            }
        }
        Ok(Variation { point: Point::from_columns(self.problem, x[..model.columns()].to_vec()), multipliers })
    }

    /// The gradient of a loss by all the parameters, from its gradient by the solution.
    ///
    /// # Errors
    /// If a handle is another problem's, or the numbers for it have another shape or are not finite. [`Error::Unfinished`](crate::Error::Unfinished) if the
    /// time limit or an interrupt ends the work.
    #[track_caller]
    pub fn reverse(&mut self, cotangent: &Cotangent) -> Result<Gradient> {
        let (model, mut seed) = (self.problem.model(), Candidate::zero(&self.template.program().qp));
        for (bounds, slopes) in &cotangent.variables {
            let (block, span) = model.locate(bounds.target)?;
            let written = model.numbers(slopes, block.layout().shape())?;
            add_scaled(&mut seed.x[span], 1.0, &block.layout().stored_multipliers(&written));
        }
        for (constraint, slopes) in &cotangent.multipliers {
            let (block, span) = model.locate(constraint.target)?;
            // This layout's `stored_multipliers` is the adjoint of the block's `written_multipliers`.
            let adjoint = match block.layout() {
                Layout::Triangle { order, weight } => Layout::Triangle { order, weight: 2.0 / weight },
                layout => layout,
            };
            for (own, slope) in span.zip(adjoint.stored_multipliers(&model.numbers(slopes, adjoint.shape())?))
            {
                let k = self.place(own);
                seed.y[k] += match (constraint.side, self.linearisation.active.sides[k]) {
                    (Some(Side::Cone), _) | (Some(Side::Lower), Some(0)) => -slope,
                    (None, _) | (Some(Side::Upper), Some(1)) => slope,
                    _ => 0.0,
                };
            }
        }
        let adjoint = self.linearisation.reverse(&seed, &self.settings.alarm())?;
        let slopes = self.template.pull_back(self.point, &adjoint).into_iter().zip(self.template.absorbed());
        let slopes = slopes.map(|(slopes, is_absorbed)| (!is_absorbed).then_some(slopes)).collect();
        Ok(Gradient { problem: self.problem.clone(), slopes })
    }

    /// The place in the program of one of the problem's columns and rows.
    fn place(&self, own: usize) -> usize {
        own.checked_sub(self.problem.model().columns()).map_or(own, |row| self.point.x.len() + row)
    }
}

impl fmt::Debug for Derivative<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derivative").field("kinks", &self.kinks()).finish_non_exhaustive()
    }
}
