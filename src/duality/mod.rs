//! The derivation of the dual. Everything here is symbolic: nothing is solved.
//!
//! `docs/duality.md` gives the rules with their signs.

mod adjoint;
mod atoms;
mod bound;
mod cones;
mod curvature;
mod derive;
mod fuse;
mod minorant;
mod separable_term;
mod sides;
mod sign;
mod stationarity;
mod steps;

pub use bound::SemidefiniteBound;
pub(crate) use fuse::conjugate;
pub(crate) use sides::{Kind, sides};

use std::fmt;

use crate::compile::{Coordinates, conic_form, conic_form_sparing, has_bounded_norm, lower};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::model::expr::{Op, Selection};
use crate::model::print::{Printer, latex};
use crate::model::{Constraint, Expander, Expr, Name, Parameter, Problem, Target, ToExpr};

/// A problem's Lagrange dual, with the recovery of the primal solution from it.
///
/// The dual is an ordinary [`Problem`] with the opposite sense and the same optimal value. Its
/// variables are named after the primal's constraints, and its constraints after the primal's
/// variables. A name that the primal repeats gets a number, as in `cap#2`. It keeps the primal's parameters.
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let x = problem.vector("x", 2);
/// problem.minimize(0.5 * sum_squares(x));
/// problem.constrain("λ", constraint!(sum(x) >= 2.0));
///
/// let dual = problem.dual()?;
/// let of_dual = dual.problem().solve()?.optimal()?;
/// assert!((of_dual.objective() - 1.0).abs() < 1e-7);
/// let of_primal = dual.recover(&of_dual)?;
/// assert!((of_primal.value(x)?[0] - 1.0).abs() < 1e-7);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone)]
pub struct Dual {
    pub(crate) primal: Problem,
    /// The primal with cones for the atoms that have no conjugate. The recoveries give its variables and multipliers.
    pub(crate) extended: Problem,
    problem: Problem,
    pub(crate) variables: Vec<Recovery>,
    pub(crate) multipliers: Vec<Recovery>,
    tangents: Vec<Tangent>,
    steps: Vec<Step>,
}

/// How some entries of the primal's variables, or of its net multipliers, follow from the dual.
#[derive(Clone)]
pub(crate) struct Recovery {
    /// Where they are added: `start + entries[k]`, among the columns and then the rows.
    pub(crate) start: usize,
    pub(crate) entries: Selection,
    /// They are this expression in the dual's variables,
    pub(crate) value: Expr,
    /// plus this.
    pub(crate) link: Option<Link>,
    /// How to show it, if it is worth showing.
    caption: Option<Caption>,
}

impl Recovery {
    fn new(start: usize, entries: Selection, value: Expr) -> Self {
        Self { start, entries, value, link: None, caption: None }
    }
}

/// A factor times some entries of the net multiplier of one of the dual's constraints, on one side or both.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) factor: f64,
    pub(crate) constraint: Constraint,
    pub(crate) positions: Selection,
}

#[derive(Clone)]
enum Caption {
    /// `name = factor·value`.
    Equals(Name, f64),
    /// `name = Σ valueᵢΦ(xᵢ)`.
    Expands(String),
}

/// A term `⟨weight, node⟩` of the objective that is minimised, and its slopes in the dual's variables.
#[derive(Clone)]
struct Tangent {
    node: Expr,
    weight: Expr,
    slopes: Expr,
}

/// How the Lagrangian was minimised over one variable.
#[derive(Clone)]
struct Step {
    variable: String,
    /// In the dual's variables.
    slope: Expr,
    /// What became of its entries; different ones may fare differently.
    fates: Vec<Fate>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Quadratic,
    Feature,
    /// An atom or a cone of its own took it.
    Claimed,
    Limited,
    Free,
}

impl Problem {
    /// Derives the Lagrange dual, with every constraint and bound relaxed.
    ///
    /// # Errors
    /// If the problem holds a mistake, is not convex, or has a [`Function`](crate::Function) of your own.
    pub fn dual(&self) -> Result<Dual> {
        self.dual_after(None)
    }

    fn dual_after(&self, earlier: Option<&Dual>) -> Result<Dual> {
        self.check_convex(Threads::All)?;
        Ok(Dual { primal: self.clone(), ..Dual::through_conjugates(&self.with_distinct_names(), earlier)? })
    }

    pub(crate) fn check_convex(&self, threads: Threads) -> Result<()> {
        let explicit = has_bounded_norm(self)?.then(|| Coordinates::new(self, threads)).transpose()?;
        let checked = explicit.as_ref().map_or(self, |explicit| &explicit.problem);
        let conic = conic_form(checked)?.unwrap_or_else(|| checked.clone());
        lower(conic.model(), threads)?.convex(conic.model(), threads).map(drop)
    }
}

impl Dual {
    /// Through conjugates, wherever a term of the objective has one.
    pub(crate) fn of_convex(primal: &Problem) -> Result<Self> {
        Self::through_conjugates(primal, None)
    }

    fn through_conjugates(primal: &Problem, earlier: Option<&Self>) -> Result<Self> {
        let has_conjugate = |node: &Expr| {
            let weight = Expr::uniform(1.0, node.dimensions());
            matches!(node.op(), Op::FeatureNorm(_))
                || fuse::conjugate(&mut Expander::new(primal.model()), node, &weight).is_some()
        };
        // The problem is convex, so the rules can only have failed on the root of a norm.
        let spared = conic_form_sparing(primal, &has_conjugate).map_err(|error| match error {
            Error::Composition { expression, .. } => Error::Unsupported {
                what: format!("`{expression}` in a derived dual"),
                advice: "use the squared norm of a feature vector, not its root",
            },
            other => other,
        })?;
        Ok(Self { primal: primal.clone(), ..Self::derive(spared.as_ref().unwrap_or(primal), earlier)? })
    }

    /// The dual problem.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// Gives a parameter a new value on both sides. The dual of a linear or quadratic program stands as it is. That
    /// of a problem with atoms is derived again, since signs decide its form. Its handles stay good unless that form changes,
    /// as when a weight becomes 0.
    ///
    /// # Errors
    /// As for [`Problem::set_parameter`].
    #[track_caller]
    pub fn set_parameter(&mut self, parameter: Parameter, value: impl ToExpr) -> Result<()> {
        if !self.primal.model().is_conic() {
            let mut primal = self.primal.clone();
            primal.set_parameter(parameter, &value)?;
            *self = primal.dual_after(Some(self))?;
            return Ok(());
        }
        self.primal.set_parameter(parameter, &value)?;
        self.extended.set_parameter(parameter, &value)?;
        self.problem.set_parameter(parameter, &value)
    }

    /// This dual at the parameter values of a clone of its problem.
    pub(crate) fn with_parameters_of(&self, clone: &Problem) -> Self {
        let mut dual = self.clone();
        for side in [&mut dual.primal, &mut dual.extended, &mut dual.problem] {
            for (index, theirs) in clone.model().parameters.iter().enumerate() {
                if side.model().parameter(theirs.key).is_ok_and(|ours| ours.values != theirs.values) {
                    side.edit().parameters[index] = theirs.clone();
                }
            }
        }
        dual
    }

    /// What `{}` prints, as an `aligned` environment of LaTeX's `amsmath`. Names are escaped.
    pub fn to_latex(&self) -> String {
        latex(&self.to_string())
    }

    /// The problem that it is the dual of.
    pub fn primal(&self) -> &Problem {
        &self.primal
    }
}

/// `{}` keeps matrices and sums whole, unless the primal was written entry by entry. `{:#}` always
/// writes every entry out.
impl fmt::Display for Dual {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indexed = (!f.alternate()).then(|| Printer::if_indexed(self.problem.model())).flatten();
        let by_entries = f.alternate() || indexed.is_some();
        let mut printer = indexed.unwrap_or_else(|| Printer::new(self.problem.model()));
        let mut notes = Vec::new();
        for recovery in self.variables.iter().chain(&self.multipliers) {
            let value = &recovery.value;
            match &recovery.caption {
                Some(Caption::Equals(name, factor)) if by_entries => {
                    let entries =
                        printer.entries(&value.scaled(*factor)).unwrap_or_default().into_iter().enumerate();
                    notes.extend(
                        entries.map(|(k, entry)| format!("{} = {entry}", name.entry(value.dimensions(), k))),
                    );
                }
                Some(Caption::Equals(name, factor)) => {
                    notes.push(format!("{} = {}", name.text, printer.expr(&value.scaled(*factor))));
                }
                Some(Caption::Expands(name)) => {
                    notes.push(format!("{name} = Σ {}ᵢΦ(xᵢ)", printer.atom(value)))
                }
                None => {}
            }
        }
        if by_entries {
            return printer.problem_by_entries(f, notes);
        }
        // A bound that stands for a variable's stationarity shows that variable's name, as a constraint would.
        let bound_names = |target: Target| {
            let linked = self
                .variables
                .iter()
                .filter(|r| r.link.as_ref().is_some_and(|link| link.constraint.target == target));
            linked
                .filter_map(|r| Some(self.extended.model().variable_at(r.start)?.name.text.clone()))
                .collect()
        };
        printer.problem(f, bound_names, notes)
    }
}

impl fmt::Debug for Dual {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
