//! One block's answer to the prices: the minimum of its objective plus the price of its share.

use crate::decomposition::block::Block;
use crate::error::{Error, Result};
use crate::lagrangian::{DualValue, Lagrangian};
use crate::model::expr::Shape;
use crate::model::expr::functions::{dot, sum_squares, times};
use crate::model::{Constraint, Expander, Expr, Multipliers, Parameter, Point, Problem, Relation, Sign};
use crate::solve::{Outcome, Solver, Stopped, solve_directly};
use crate::solver::Settings;

pub(super) enum Response {
    /// Its columns, and how far the true minimum may lie below the value there.
    Minimum(Vec<f64>, f64),
    /// With the checked ray of its own constraints.
    Infeasible(Multipliers),
    /// With a checked ray, if a solve has found one.
    Unbounded(Option<Point>),
    Unknown,
}

/// A compiled block, whose prices are a parameter.
struct Warm {
    solver: Box<Solver>,
    prices: Parameter,
    penalty: Option<Parameter>,
}

enum Way {
    Supplied,
    /// By the dual function of a problem whose only relaxed constraint sets the share to zero. Closed forms go this way.
    Relaxed(Lagrangian, Constraint),
    Solved(Warm),
    /// It has no variable.
    Constant,
}

pub(super) struct Subproblem {
    pub(super) block: Block,
    /// As a vector, with zeros if it has none.
    pub(super) share: Expr,
    way: Way,
    /// With the penalty of the augmented Lagrangian, once that is needed.
    penalised: Option<Warm>,
}

impl Warm {
    /// With `scales`, it also minimises `penalty·‖scales ∘ share‖²`.
    fn new(problem: &Problem, share: &Expr, scales: Option<&[f64]>, settings: &Settings) -> Result<Self> {
        let mut priced = problem.clone();
        let prices = priced.parameter("prices", vec![0.0; share.len()], Sign::Any);
        let penalty = scales.map(|scales| (priced.parameter("penalty", 1.0, Sign::Positive), scales));
        let squares = penalty.map(|(penalty, scales)| penalty * sum_squares(times(scales, share)));
        let objective = problem.model().objective.scaled(problem.sense().sign()) + dot(prices, share);
        priced.minimize(squares.into_iter().fold(objective, |sum, squares| sum + squares));
        Ok(Self {
            solver: Box::new(priced.compile_with(settings)?),
            prices,
            penalty: penalty.map(|penalty| penalty.0),
        })
    }

    /// A solve that falls short of the `settings` still serves if it passes at the `tolerance`.
    fn respond(&mut self, prices: &[f64], settings: &Settings, tolerance: f64) -> Result<Response> {
        self.solver.set_parameter(self.prices, prices)?;
        self.solver.set_settings(settings);
        Ok(match self.solver.solve() {
            Ok(outcome) => response(outcome, tolerance),
            Err(Error::Overflow { .. }) => Response::Unknown,
            Err(error) => return Err(error),
        })
    }
}

fn response(outcome: &Outcome, tolerance: f64) -> Response {
    match outcome {
        Outcome::Infeasible(proof) => Response::Infeasible(proof.multipliers.clone()),
        Outcome::Unbounded(proof) => Response::Unbounded(Some(proof.direction.clone())),
        Outcome::Stopped(Stopped { best, .. }) if best.least_tolerance() > tolerance || best.is_doubted() => {
            Response::Unknown
        }
        Outcome::Optimal(best) | Outcome::Stopped(Stopped { best, .. }) => Response::Minimum(
            best.point().columns().to_vec(),
            (best.objective() - best.dual_objective()).max(0.0),
        ),
    }
}

impl Subproblem {
    pub(super) fn new(block: Block, links: usize, settings: &Settings) -> Result<Self> {
        let share = block
            .share
            .as_ref()
            .map_or_else(|| Expr::zeros(Shape::vector(links)), |share| share.reshape(links, 1));
        let way = if block.minimizer.is_some() {
            Way::Supplied
        } else if block.problem.variable_count() + block.problem.constraint_count() == 0 {
            Way::Constant
        } else {
            let mut tied = block.problem.clone();
            let tie = tied.constrain("share", Relation::equal(&share, 0.0));
            // Nothing is forgiven, since that would be charged for at a solution of the wrong problem.
            let lagrangian = tied.lagrangian()?.with_tolerance(0.0)?.relaxing_only([tie])?;
            match share.traits().curved || lagrangian.is_closed()? {
                true => Way::Relaxed(lagrangian, tie),
                false => Way::Solved(Warm::new(&block.problem, &share, None, settings)?),
            }
        };
        Ok(Self { block, share, way, penalised: None })
    }

    pub(super) fn respond(
        &mut self,
        prices: &[f64],
        settings: &Settings,
        tolerance: f64,
    ) -> Result<Response> {
        let (lagrangian, tie) = match (&mut self.way, &self.block.minimizer) {
            (Way::Solved(warm), _) => return warm.respond(prices, settings, tolerance),
            (Way::Relaxed(lagrangian, tie), _) => (lagrangian, *tie),
            (Way::Supplied, Some(minimizer)) => {
                return Ok(Response::Minimum(
                    minimizer(prices)?.columns_in(self.block.problem.model())?.to_vec(),
                    0.0,
                ));
            }
            _ => return Ok(Response::Minimum(Vec::new(), 0.0)),
        };
        Ok(match lagrangian.dual_function(&Multipliers::zero(&lagrangian.problem).with(tie, prices)?) {
            Ok(DualValue::Finite { minimizer, forgiven: 0.0, .. }) => {
                Response::Minimum(minimizer.columns().to_vec(), 0.0)
            }
            Ok(DualValue::MinusInfinity { .. }) => Response::Unbounded(None),
            Ok(DualValue::PlusInfinity) => {
                match response(&solve_directly(&self.block.problem, settings)?, tolerance) {
                    infeasible @ Response::Infeasible(_) => infeasible,
                    _ => Response::Unknown,
                }
            }
            Ok(_) | Err(Error::NotOptimal { .. } | Error::Overflow { .. }) => Response::Unknown,
            Err(error) => return Err(error),
        })
    }

    /// The same with `penalty·‖scales ∘ share‖²` added. The scales must be the same in every call.
    pub(super) fn respond_penalised(
        &mut self,
        prices: &[f64],
        (penalty, scales): (f64, &[f64]),
        settings: &Settings,
        tolerance: f64,
    ) -> Result<Response> {
        if matches!(self.way, Way::Constant) {
            return self.respond(prices, settings, tolerance);
        }
        let warm = self
            .penalised
            .take()
            .map_or_else(|| Warm::new(&self.block.problem, &self.share, Some(scales), settings), Ok)?;
        let warm = self.penalised.insert(warm);
        warm.penalty.into_iter().try_for_each(|parameter| warm.solver.set_parameter(parameter, penalty))?;
        warm.respond(prices, settings, tolerance)
    }

    /// The largest coefficient in each entry of its share.
    pub(super) fn coefficients(&self) -> Result<Vec<f64>> {
        Ok(Expander::new(self.block.problem.model())
            .terms(&self.share)?
            .largest_coefficients(self.share.len()))
    }

    pub(super) fn point(&self, columns: &[f64]) -> Point {
        Point::from_columns(&self.block.problem, columns.to_vec())
    }

    /// Its objective, as one to minimise, and its share.
    pub(super) fn read(&self, columns: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (problem, point) = (&self.block.problem, self.point(columns));
        let mut expander = problem.expander_at(&point)?;
        Ok((
            problem.sense().sign() * expander.values(&problem.model().objective)?[0],
            expander.values(&self.share)?.to_vec(),
        ))
    }
}
