//! The Lagrangian as an object.

use std::fmt;

use super::sides::{Kind, sides};
use crate::error::{Error, Result};
use crate::linalg::vector::compensated_sum;
use crate::model::print::Printer;
use crate::model::{Expander, Expr, Limits, Multipliers, Point, Problem, ToExpr};

/// `L(x, λ, μ) = f(x) + λᵀg(x) + μᵀh(x)`, with every constraint and bound relaxed.
///
/// Maximising `f` is minimising `−f`, so for a maximisation the Lagrangian and both its functions
/// are those of `−f`.
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let x = problem.scalar("x");
/// problem.minimize(square(x));
/// let floor = problem.constrain("λ", constraint!(x >= 1.0));
///
/// let lagrangian = problem.lagrangian()?;
/// assert_eq!(lagrangian.to_string(), "L(x; λ) = x² + λ·(1 − x)\nwhere       λ ≥ 0\n");
/// let multipliers = Multipliers::zero(&problem).with(floor, 1.0)?;
/// assert_eq!(lagrangian.value(&Point::zero(&problem).with(x, 3.0)?, &multipliers)?, 7.0);
/// assert_eq!(lagrangian.dual_function(&multipliers)?.value(), 0.75);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone)]
pub struct Lagrangian {
    pub(crate) problem: Problem,
    pub(crate) tolerance: f64,
}

impl Problem {
    /// The Lagrangian, at the parameters' present values. The problem need not be convex.
    ///
    /// # Errors
    /// If the problem holds a mistake.
    pub fn lagrangian(&self) -> Result<Lagrangian> {
        let lagrangian = Lagrangian { problem: self.clone(), tolerance: Lagrangian::DEFAULT_TOLERANCE };
        lagrangian.value(&Point::zero(self), &Multipliers::zero(self))?;
        Ok(lagrangian)
    }
}

impl Lagrangian {
    /// What the solver allows a single row or column by default, so that the points and multipliers it returns pass.
    const DEFAULT_TOLERANCE: f64 = 1e-6;

    /// Sets how much the primal and dual functions forgive before they are infinite; 10⁻⁶ at first.
    /// Computed points and multipliers meet their equations only to rounding.
    ///
    /// # Errors
    /// If the tolerance is negative or not finite.
    pub fn tolerance(self, tolerance: f64) -> Result<Self> {
        if !(tolerance >= 0.0 && tolerance.is_finite()) {
            return Err(Error::argument("the tolerance", "finite and at least 0", tolerance));
        }
        Ok(Self { tolerance, ..self })
    }

    /// `L(x, λ, μ)`.
    ///
    /// # Errors
    /// If the point or the multipliers are another problem's, or an absent limit has a multiplier.
    #[track_caller]
    pub fn value(&self, point: &Point, multipliers: &Multipliers) -> Result<f64> {
        let mut expander = self.problem.expander_at(point)?;
        let terms = self.terms(multipliers)?;
        let values: Result<Vec<f64>> = terms.iter().map(|term| Ok(expander.values(term)?[0])).collect();
        Ok(compensated_sum(values?))
    }

    /// The supremum of `L` over the multipliers: `f(x)` if the point is feasible, and +∞ if not.
    /// A limit may be missed by the tolerance times one plus the size of the value.
    ///
    /// # Errors
    /// If the point is another problem's.
    #[track_caller]
    pub fn primal_function(&self, point: &Point) -> Result<f64> {
        let (mut expander, model) = (self.problem.expander_at(point)?, self.problem.model());
        for (_, block, _) in model.blocks() {
            let values = expander.values(&block.body)?;
            let mut excesses = expander.excesses(block)?.into_iter().zip(values.iter());
            if excesses.any(|((below, above), value)| below.max(above) > self.tolerance * (1.0 + value.abs()))
            {
                return Ok(f64::INFINITY);
            }
        }
        Ok(model.sense.sign() * expander.values(&model.objective)?[0])
    }

    /// The scalar terms of `L` at fixed multipliers: the objective, and one for each block.
    #[track_caller]
    pub(crate) fn terms(&self, multipliers: &Multipliers) -> Result<Vec<Expr>> {
        let model = self.problem.model();
        multipliers.check_in(model)?;
        let (mut terms, mut expander) =
            (vec![model.objective.scaled(model.sense.sign())], Expander::new(model));
        for (_, block, span) in model.blocks() {
            let (mut lower, mut upper, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
            expander.push_limits(block, &mut lower, &mut upper)?;
            for (k, index) in span.clone().enumerate() {
                for (weight, limit) in
                    [(multipliers.lower[index], lower[k]), (-multipliers.upper[index], upper[k])]
                {
                    if weight != 0.0 && limit.is_infinite() {
                        let name = format!("the multiplier of the absent limit of `{}`", block.entry_name(k));
                        return Err(Error::argument(name, "0", weight.abs()));
                    }
                    offsets.extend((weight != 0.0).then_some(weight * limit));
                }
            }
            let net = Expr::dense(
                span.map(|index| multipliers.net(index)).collect::<Vec<f64>>(),
                block.body.dimensions(),
            );
            terms.push(net.times(&block.body).summed().plus(&compensated_sum(offsets).to_expr()));
        }
        Ok(terms)
    }
}

impl fmt::Display for Lagrangian {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (model, mut joint) = (self.problem.model(), self.problem.clone());
        let mut function = model.objective.scaled(model.sense.sign());
        let (mut multipliers, mut signs, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for side in sides(&mut Expander::new(model)).expect("checked when the Lagrangian was made") {
            let g = if side.kind == Kind::Lower {
                side.limit().minus(&side.body())
            } else {
                side.body().minus(&side.limit())
            };
            function += side.add_multiplier(&mut joint).stored().times(&g).summed();
            multipliers.push(side.name().text);
            signs.extend((side.kind != Kind::Equal).then(|| side.name().text));
        }
        for block in model.constraints.iter().filter(|block| matches!(block.limits, Limits::Cone(_))) {
            let written = match &block.limits {
                Limits::Cone(set) if let [matrix] = &set.parts[..] => matrix,
                _ => &block.body,
            };
            function -= joint
                .add_variable::<f64>(block.name.clone(), written.dimensions())
                .to_expr()
                .times(written)
                .summed();
            multipliers.push(block.name.text.clone());
            notes.push(format!("{} is in the dual cone", block.name.text));
        }
        notes.extend((!signs.is_empty()).then(|| format!("{} ≥ 0", Printer::list(signs))));
        let names = model.features.iter().map(|feature| feature.name.clone());
        let variables = names.chain(model.variables.iter().map(|block| block.name.text.clone())).collect();
        let mut printer = Printer::new(joint.model());
        let arguments = [variables, multipliers].into_iter().filter(|list: &Vec<String>| !list.is_empty());
        let arguments: Vec<String> = arguments.map(Printer::list).collect();
        writeln!(f, "L({}) = {}", arguments.join("; "), printer.expr(&function))?;
        printer.notes(f, notes)
    }
}

impl fmt::Debug for Lagrangian {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
