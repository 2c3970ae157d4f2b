//! The Lagrangian as an object, and the value of its dual function.
//!
//! `table` multiplies the problem out, and `structure` turns that and some multipliers into `coefficients`. `split` finds the
//! independent blocks. `separable` and `vector_atom` minimise a block in closed form, `oracle` asks the user, and `infimum`
//! solves a `part`. `dual_function` adds the minima up, and `charge` keeps their sum a lower bound. `domain` restores
//! the domains of atoms whose weight is zero.

mod charge;
mod coefficients;
mod components;
mod domain;
mod dual_function;
mod infimum;
mod once;
mod oracle;
mod part;
mod separable;
mod split;
mod structure;
mod table;
mod vector_atom;

pub use dual_function::DualValue;
pub(crate) use dual_function::unit_of;
pub(crate) use infimum::{Inquiry, solve_closely};

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::duality::{Kind, sides};
use crate::error::{Error, Result};
use crate::linalg::packed::packing;
use crate::linalg::vector::compensated_sum;
use crate::model::print::{Printer, inert, latex};
use crate::model::{Bounds, Constraint, Expander, Expr, Multipliers, Point, Problem, Side, SideSet, ToExpr};
use domain::Restricted;
use oracle::Oracle;
use split::Split;
use structure::Structure;

/// `L(x, λ, μ) = f(x) + λᵀg(x) + μᵀh(x)`, with every constraint and bound relaxed, unless some are
/// [kept](Self::keeping).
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
    pub(crate) kept: SideSet,
    pub(crate) oracles: Vec<Oracle>,
    pub(crate) prepared: Arc<Prepared>,
    /// Filled when a forgiven reduced cost first has to be charged for. It depends only on the problem.
    pub(crate) primal: Arc<OnceLock<Primal>>,
}

/// What the dual function finds at its first use. It depends on what is kept and what is supplied.
#[derive(Default)]
pub(crate) struct Prepared {
    blocks: OnceLock<(Structure, Option<Split>)>,
    restricted: OnceLock<Option<Restricted>>,
}

/// What a solve of a Lagrangian's problem has found.
pub(crate) enum Primal {
    /// What each column's reduced cost multiplies at a solution.
    Solved(Vec<f64>),
    Infeasible,
    Unsolved,
}

impl Problem {
    /// The Lagrangian, at the parameters' present values. The problem need not be convex.
    ///
    /// # Errors
    /// If the problem holds a mistake.
    pub fn lagrangian(&self) -> Result<Lagrangian> {
        let model = self.checked()?;
        model
            .constraints
            .iter()
            .map(|block| &block.body)
            .chain([&model.objective])
            .try_for_each(Expr::refuse_division)?;
        let lagrangian = Lagrangian {
            problem: self.clone(),
            tolerance: Lagrangian::DEFAULT_TOLERANCE,
            kept: SideSet::default(),
            oracles: Vec::new(),
            prepared: Arc::default(),
            primal: Arc::default(),
        };
        lagrangian.value(&Point::zero(self), &Multipliers::zero(self))?;
        Ok(lagrangian)
    }
}

impl Lagrangian {
    /// What the solver allows a single row or column by default, so that the points and multipliers it returns pass.
    const DEFAULT_TOLERANCE: f64 = 1e-6;

    /// Sets how much the primal and dual functions forgive before they are infinite; 10⁻⁶ at first.
    /// Computed points and multipliers meet their equations only to rounding. Each function states its rule.
    ///
    /// # Errors
    /// If the tolerance is negative or not finite.
    pub fn with_tolerance(self, tolerance: f64) -> Result<Self> {
        if !(tolerance >= 0.0 && tolerance.is_finite()) {
            return Err(Error::argument("the tolerance", "finite and at least 0", tolerance));
        }
        Ok(Self { tolerance, ..self })
    }

    /// Keeps these constraints as constraints: they leave `L`, the dual function minimises subject to them, and their
    /// multipliers are ignored. One side of a two-sided constraint may be kept alone.
    ///
    /// # Errors
    /// If a constraint is another problem's.
    #[track_caller]
    pub fn keeping(mut self, constraints: impl IntoIterator<Item = Constraint>) -> Result<Self> {
        for constraint in constraints {
            self.kept.set(self.problem.model(), constraint, true)?;
        }
        Ok(Self { prepared: Arc::default(), ..self })
    }

    /// Relaxes these constraints, and [keeps](Self::keeping) all other constraints and bounds.
    ///
    /// # Errors
    /// If a constraint is another problem's.
    #[track_caller]
    pub fn relaxing_only(mut self, constraints: impl IntoIterator<Item = Constraint>) -> Result<Self> {
        self.kept = SideSet::all(self.problem.model());
        for constraint in constraints {
            self.kept.set(self.problem.model(), constraint, false)?;
        }
        Ok(Self { prepared: Arc::default(), ..self })
    }

    /// `∇L` by the variables. An atom gives one of its subgradients at a kink; where it has none, as outside its
    /// domain, the variables in it get NaN. A symmetric variable gets the symmetric `G` for which `L` changes by `⟨G, dX⟩`.
    ///
    /// # Errors
    /// As for [`value`](Self::value).
    #[track_caller]
    pub fn gradient(&self, point: &Point, multipliers: &Multipliers) -> Result<Point> {
        let function: Expr = self.terms(multipliers)?.iter().sum();
        Ok(self.as_gradient(self.problem.expander_at(point)?.gradient(&function)?))
    }

    /// Derivatives by the columns, as the entries of the variables.
    pub(crate) fn as_gradient(&self, mut gradient: Vec<f64>) -> Point {
        for block in &self.problem.model().variables {
            // A scalar variable off the diagonal stands for two entries, which share its reduced cost.
            let places = block.name.symmetric_order().into_iter().flat_map(packing);
            for (entry, _) in gradient[block.span()].iter_mut().zip(places).filter(|(_, (i, j, _))| i != j) {
                *entry /= 2.0;
            }
        }
        Point::from_columns(&self.problem, gradient)
    }

    /// `L(x, λ, μ)`.
    ///
    /// # Errors
    /// If the point or the multipliers are another problem's, or an infinite bound has a multiplier.
    #[track_caller]
    pub fn value(&self, point: &Point, multipliers: &Multipliers) -> Result<f64> {
        let mut expander = self.problem.expander_at(point)?;
        let terms = self.terms(multipliers)?;
        let values: Result<Vec<f64>> = terms.iter().map(|term| Ok(expander.values(term)?[0])).collect();
        Ok(compensated_sum(values?))
    }

    /// The supremum of `L` over the multipliers: `f(x)` if the point is feasible and in the atoms' domains, and +∞ if not.
    /// A bound may be missed by the tolerance times one plus the size of the value.
    ///
    /// # Errors
    /// If the point is another problem's.
    #[track_caller]
    pub fn primal_function(&self, point: &Point) -> Result<f64> {
        let (mut expander, model) = (self.problem.expander_at(point)?, self.problem.model());
        let with_domains =
            self.restricted()?.map_or(model, |restricted| restricted.lagrangian.problem.model());
        for (_, block, _) in with_domains.blocks() {
            let values = expander.values(&block.body)?;
            let misses = expander.excesses(block)?.into_iter().map(|(below, above)| below.max(above));
            // A value outside an atom's domain is infinite, and earns no allowance.
            let allowances = values.iter().map(|value| (self.tolerance * (1.0 + value.abs())).min(f64::MAX));
            if misses.zip(allowances).any(|(miss, allowance)| miss > allowance) {
                return Ok(f64::INFINITY);
            }
        }
        Ok(model.sense.sign() * expander.values(&model.objective)?[0])
    }

    /// What `{}` prints, as an `aligned` environment of LaTeX's `amsmath`. Names are escaped.
    pub fn to_latex(&self) -> String {
        latex(&self.to_string())
    }

    /// The scalar terms of `L` at fixed multipliers: the objective, and one for each block.
    #[track_caller]
    pub(crate) fn terms(&self, multipliers: &Multipliers) -> Result<Vec<Expr>> {
        let model = self.problem.model();
        multipliers.check_in(model)?;
        let (mut terms, mut expander) =
            (vec![model.objective.scaled(model.sense.sign())], Expander::new(model));
        for (target, block, span) in model.blocks() {
            let relaxed = |side: Side| f64::from(!self.kept.has(target, side));
            let (on_lower, on_upper) = (relaxed(Side::Lower), relaxed(Side::Upper));
            let ([lower, upper], mut offsets) = (expander.bounds_of(block)?, Vec::new());
            for (k, index) in span.clone().enumerate() {
                for (weight, bound) in [
                    (on_lower * multipliers.lower[index], lower[k]),
                    (-on_upper * multipliers.upper[index], upper[k]),
                ] {
                    if weight != 0.0 && bound.is_infinite() {
                        let name = format!("the multiplier of the absent bound of `{}`", block.entry_name(k));
                        return Err(Error::argument(name, "0", weight.abs()));
                    }
                    offsets.extend((weight != 0.0).then_some(weight * bound));
                }
            }
            let net = Expr::dense(
                span.map(|index| on_upper * multipliers.upper[index] - on_lower * multipliers.lower[index])
                    .collect::<Vec<f64>>(),
                block.body.dimensions(),
            );
            terms.push(net.times(&block.body).summed().plus(&compensated_sum(offsets).to_expr()));
        }
        Ok(terms)
    }
}

impl fmt::Display for Lagrangian {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = self.problem.with_distinct_names();
        let mut relaxed = problem.clone();
        self.kept.restrict(relaxed.edit(), false);
        let (model, mut joint) = (relaxed.model(), problem.clone());
        let mut function = model.objective.scaled(model.sense.sign());
        let (mut multipliers, mut signs, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for side in sides(&mut Expander::new(model)).expect("checked when the Lagrangian was made") {
            let g = if side.kind == Kind::Lower {
                side.bound().minus(&side.body())
            } else {
                side.body().minus(&side.bound())
            };
            function += side.add_multiplier(&mut joint).stored().times(&g).summed();
            multipliers.push(side.name().text);
            signs.extend((side.kind != Kind::Equal).then(|| side.name().text));
        }
        for block in model.constraints.iter().filter(|block| matches!(block.bounds, Bounds::Cone(_))) {
            let written = match &block.bounds {
                Bounds::Cone(set) if let [matrix] = &set.parts[..] => matrix,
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
        let mut rest = problem;
        self.kept.restrict(rest.edit(), true);
        let mut printer = Printer::new(joint.model());
        let kept = rest.model().blocks().filter(|(_, block, _)| !matches!(block.bounds, Bounds::None));
        notes.extend(kept.map(|(_, block, _)| format!("{} is kept", printer.relation(block))));
        let names = model.features.iter().map(|feature| feature.name.clone());
        let variables = names.chain(model.variables.iter().map(|block| block.name.text.clone())).collect();
        let arguments = [variables, multipliers].into_iter().filter(|list: &Vec<String>| !list.is_empty());
        let arguments: Vec<String> = arguments.map(Printer::list).collect();
        writeln!(f, "L({}) = {}", inert(&arguments.join("; ")), inert(&printer.expr(&function)))?;
        printer.notes(f, notes)
    }
}

impl fmt::Debug for Lagrangian {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
