//! The derivation of the dual. Everything here is symbolic: nothing is solved.
//!
//! `derive` gives a dual with a variable for every multiplier and every slope of an atom. `reduce` then removes those that follow
//! from the others. `docs/duality.md` gives the rules with their signs.

mod adjoint;
mod atoms;
mod bound;
mod cones;
mod curvature;
mod definition;
mod derive;
mod display;
mod fuse;
mod hessian;
mod implied;
mod minorant;
mod names;
mod optimum;
mod prepare;
mod quadratic;
mod reduce;
mod reduction;
mod separable_term;
mod settled;
mod sides;
mod sign;
mod stationarity;
mod steps;
mod symmetry;

pub use bound::SemidefiniteBound;
pub(crate) use fuse::conjugate;
pub(crate) use sides::{Kind, sides};

use crate::compile::{Coordinates, conic_form, has_bounded_norm, lower};
use crate::error::Result;
use crate::linalg::Threads;
use crate::model::expr::Selection;
use crate::model::{Constraint, Expr, Name, Parameter, Problem, ToExpr};
use minorant::Tangents;
use prepare::prepared;
use reduction::Reduction;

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
    /// The primal as it was [prepared](prepare). The recoveries give its variables and multipliers.
    pub(crate) extended: Problem,
    problem: Problem,
    /// What led to that from the [whole](Self::whole) dual.
    reductions: Vec<Reduction>,
    pub(crate) variables: Vec<Recovery>,
    pub(crate) multipliers: Vec<Recovery>,
    tangents: Tangents,
    /// Whether some terms were set apart from the squares because they are convex without them, which a parameter can change.
    has_passing_split: bool,
    notes: Vec<Note>,
    steps: Vec<Step>,
}

/// How some entries of the primal's variables, or of its net multipliers, follow from the dual.
#[derive(Clone)]
pub(crate) struct Recovery {
    /// Where they are added: `start + entries[k]`, among the columns and then the rows.
    pub(crate) start: usize,
    pub(crate) entries: Selection,
    /// They are this expression in the variables of the whole dual,
    pub(crate) value: Expr,
    /// plus this.
    pub(crate) link: Option<Link>,
}

impl Recovery {
    fn new(start: usize, entries: Selection, value: Expr) -> Self {
        Self { start, entries, value, link: None }
    }
}

/// A factor times some entries of the net multiplier of one of the dual's constraints, on one side or both.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) factor: f64,
    pub(crate) constraint: Constraint,
    pub(crate) positions: Selection,
}

/// A line under `where`, which gives something of the primal's in the dual's variables.
#[derive(Clone)]
struct Note {
    name: Name,
    value: Expr,
    /// A matrix and what its inverse multiplies, which is added to the value.
    solved: Option<[Expr; 2]>,
    kind: NoteKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NoteKind {
    Variable,
    /// The value holds its coefficients.
    FeatureVector,
    Multiplier,
}

impl Note {
    fn of_variable(name: Name, value: Expr) -> Self {
        Self { name, value, solved: None, kind: NoteKind::Variable }
    }

    fn of_multiplier(name: Name, value: Expr) -> Self {
        Self { kind: NoteKind::Multiplier, ..Self::of_variable(name, value) }
    }
}

/// How the Lagrangian was minimised over one variable.
#[derive(Clone)]
struct Step {
    variable: String,
    /// In the variables of the whole dual.
    reduced_cost: Expr,
    /// What became of its entries; different ones may fare differently.
    fates: Vec<Fate>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Quadratic,
    Feature,
    /// An atom or a cone of its own took it.
    Claimed,
    Bounded,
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
        let (mut dual, definitions) = Dual::derive(&prepared(&self.with_distinct_names())?, true)?;
        // The dual of an LP or a QP stays one, and so does a kernel's.
        let model = self.model();
        dual.reduce(definitions, !model.is_conic() && model.features.is_empty(), earlier)?;
        if dual.reductions.is_empty() {
            dual.remove(Vec::new(), earlier)?;
        }
        settled::settle_parameters(self, &mut dual.problem)?;
        Ok(Dual { primal: self.clone(), ..dual })
    }

    pub(crate) fn check_convex(&self, threads: Threads) -> Result<()> {
        let explicit = has_bounded_norm(self)?.then(|| Coordinates::new(self, threads)).transpose()?;
        let checked = explicit.as_ref().map_or(self, |explicit| &explicit.problem);
        let conic = conic_form(checked)?.unwrap_or_else(|| checked.clone());
        lower(conic.model(), threads)?.convex(conic.model(), threads).map(drop)
    }
}

impl Dual {
    fn empty(primal: &Problem) -> Self {
        Self {
            primal: primal.clone(),
            extended: primal.clone(),
            problem: primal.with_same_parameters(),
            reductions: Vec::new(),
            variables: Vec::new(),
            multipliers: Vec::new(),
            tangents: Tangents::default(),
            has_passing_split: false,
            notes: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// For a solve, of a problem that is known to be convex. Nothing is done only for the sake of print.
    pub(crate) fn of_convex(primal: &Problem) -> Result<Self> {
        let (mut dual, definitions) = Self::derive(&prepared(primal)?, true)?;
        dual.reduce(definitions, false, None)?;
        Ok(Self { primal: primal.clone(), ..dual })
    }

    /// The same of a conic form. No variable is removed, so rays can be recovered too.
    pub(crate) fn of_conic(conic: &Problem) -> Result<Self> {
        Ok(Self::derive(conic, false)?.0)
    }

    /// Every problem that it holds.
    fn problems(&mut self) -> impl Iterator<Item = &mut Problem> {
        let between = self.reductions.iter_mut().map(|reduction| &mut reduction.before);
        [&mut self.primal, &mut self.extended, &mut self.problem].into_iter().chain(between)
    }

    /// The dual problem. A copy of it refuses a new value for a parameter whose present one went into its form, as a weight of 0
    /// does. [`set_parameter`](Self::set_parameter) takes any.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// Gives a parameter a new value on both sides. The dual is derived again if the value may decide its form, as it may
    /// with atoms, quadratic constraints, or a product in the objective. Its handles stay good unless that form changes,
    /// as when a weight becomes 0.
    ///
    /// # Errors
    /// As for [`Problem::set_parameter`].
    #[track_caller]
    pub fn set_parameter(&mut self, parameter: Parameter, value: impl ToExpr) -> Result<()> {
        if !self.primal.model().is_conic() || self.has_passing_split {
            let mut primal = self.primal.clone();
            primal.set_parameter(parameter, &value)?;
            *self = primal.dual_after(Some(self))?;
            return Ok(());
        }
        let value = value.to_expr();
        for problem in self.problems() {
            problem.set_parameter(parameter, &value)?;
        }
        Ok(())
    }

    /// This dual at the parameter values of a clone of its problem.
    pub(crate) fn with_parameters_of(&self, clone: &Problem) -> Self {
        let mut dual = self.clone();
        for side in dual.problems() {
            for (index, theirs) in clone.model().parameters.iter().enumerate() {
                if side.model().parameter(theirs.key).is_ok_and(|ours| ours.values != theirs.values) {
                    side.edit().parameters[index] = theirs.clone();
                }
            }
        }
        dual
    }

    /// The problem that it is the dual of.
    pub fn primal(&self) -> &Problem {
        &self.primal
    }
}
