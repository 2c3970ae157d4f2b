//! Geometric programs, which are convex in the logarithms of their variables.
//!
//! With `y = log x`, a monomial's logarithm is affine, and a posynomial's is `log Σ exp(Ay + b)`. The constraint `f ≤ m` becomes
//! `log(f/m) ≤ 0`, so its multiplier is an elasticity.

mod signomial;

use std::fmt;

use nalgebra::DVector;

use crate::duality::{Kind, sides};
use crate::error::{Error, Result};
use crate::model::print::Printer;
use crate::model::{
    Constraint, Expander, Expr, Multipliers, Point, Problem, Relation, Sense, ToExpr, Value, Variable,
};
use crate::solve::Solution;
use signomial::{Misfit, Reader, Signomial, is_posynomial, logarithm, logarithms};

/// A geometric program in convex form, from [`Problem::geometric`].
#[derive(Clone)]
pub struct Geometric {
    stated: Problem,
    convex: Problem,
    /// For each row of the convex form, the column or row that it stands for, and the sign of that side.
    origins: Vec<(usize, f64)>,
}

/// A solution of a geometric program, in its own variables.
#[derive(Clone, Debug)]
pub struct GeometricSolution {
    point: Point,
    multipliers: Multipliers,
    objective: f64,
}

impl Problem {
    /// Reads the problem as a geometric program, in which every variable is positive, at the parameters' present values.
    ///
    /// ```
    /// use karush::prelude::*;
    ///
    /// // The largest rectangle with a perimeter of 8.
    /// let mut problem = Problem::new();
    /// let (width, height) = (problem.scalar("width"), problem.scalar("height"));
    /// problem.maximize(width * height);
    /// let fence = problem.constrain("fence", constraint!(2.0 * (width + height) <= 8.0));
    ///
    /// let solution = problem.geometric()?.solve()?;
    /// assert!((solution.objective() - 4.0).abs() < 1e-6);
    /// // One per cent more fence gives two per cent more area.
    /// assert!((solution.multiplier_scalar(fence)? - 2.0).abs() < 1e-6);
    /// # Ok::<(), karush::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the problem holds a mistake, or is no geometric program. That minimises a posynomial or maximises a monomial, keeps
    /// posynomials below monomials, and equates monomials.
    pub fn geometric(&self) -> Result<Geometric> {
        let model = self.checked()?;
        if model.cones().next().is_some() || !model.features.is_empty() {
            let what = "a cone or a feature vector in a geometric program".into();
            return Err(Error::Unsupported { what, advice: "it takes posynomials and monomials" });
        }
        let mut convex = Self::new();
        let y = convex.vector("y", model.columns()).to_expr();
        let reader = Reader::new(Expander::new(model), y);
        let mut writer =
            Writer { reader, geometric: Geometric { stated: self.clone(), convex, origins: Vec::new() } };
        writer.objective().map_err(|misfit| writer.refusal("the objective".into(), misfit))?;
        for side in sides(&mut Expander::new(model))? {
            let excess = side.body().minus(&side.bound()).scaled(side.kind.sign());
            let names = Vec::from_iter((0..excess.len()).map(|k| side.name().entry(excess.dimensions(), k)));
            let origins = side.entries.iter().map(|entry| (side.start + entry, side.kind.sign()));
            let added = writer.constraint(&excess, side.kind, (side.name().text, names), origins.collect());
            added
                .map_err(|misfit| writer.refusal(format!("the constraint `{}`", side.name().text), misfit))?;
        }
        writer.geometric.convex.checked()?;
        Ok(writer.geometric)
    }
}

struct Writer<'a> {
    reader: Reader<'a>,
    geometric: Geometric,
}

impl Writer<'_> {
    fn objective(&mut self) -> Result<(), Misfit> {
        let model = self.reader.expander.model();
        let terms = self.reader.read(&model.objective)?.swap_remove(0);
        let refuse = |rule| Err(Misfit::Node(model.objective.clone(), rule));
        match (&terms[..], model.sense) {
            ([], _) => return Ok(()),
            _ if !is_posynomial(&terms) => return refuse("is no posynomial, since it has a negative term"),
            ([term], Sense::Maximize) if term.is_monomial() => {}
            (_, Sense::Maximize) => return refuse("is no monomial, and only a monomial may be maximised"),
            _ => {}
        }
        self.geometric.convex.optimize(model.sense, logarithm(&terms, &self.reader.y, Some(1)));
        Ok(())
    }

    /// Adds `excess ≤ 0` or `excess = 0`: as one constraint if each entry compares two monomials, and otherwise one for each.
    fn constraint(
        &mut self,
        excess: &Expr,
        kind: Kind,
        (name, entry_names): (String, Vec<String>),
        origins: Vec<(usize, f64)>,
    ) -> Result<(), Misfit> {
        let mut ratios = Vec::new();
        for ((terms, name), origin) in self.reader.read(excess)?.into_iter().zip(entry_names).zip(origins) {
            let ratio = ratio(terms, kind).map_err(|rule| Misfit::Node(excess.clone(), rule))?;
            ratios.extend((!ratio.is_empty()).then_some((ratio, name, origin)));
        }
        let (Geometric { convex, origins, .. }, y) = (&mut self.geometric, &self.reader.y);
        origins.extend(ratios.iter().map(|ratio| ratio.2));
        let mut add = |name: String, body: &dyn Fn(Option<usize>) -> Expr| {
            let body = body(Some(convex.model().constraints.len() + 2));
            convex.constrain(
                name,
                if kind == Kind::Equal { Relation::equal(body, 0.0) } else { Relation::at_most(body, 0.0) },
            );
        };
        if ratios.len() > 1 && ratios.iter().all(|ratio| ratio.0.len() == 1) {
            let terms = Vec::from_iter(ratios.into_iter().flat_map(|ratio| ratio.0));
            add(name, &|number| logarithms(&terms, y, number));
        } else {
            ratios.into_iter().for_each(|(terms, name, _)| add(name, &|number| logarithm(&terms, y, number)));
        }
        Ok(())
    }

    fn refusal(&self, part: String, misfit: Misfit) -> Error {
        match misfit {
            Misfit::Node(node, rule) => {
                let expression = Printer::for_code(self.reader.expander.model()).expr(&node);
                Error::Composition { part, expression, rule: rule.into() }
            }
            Misfit::Other(error) => error,
        }
    }
}

/// The positive terms of `f − m` over the monomial `m`. There are none if the relation always holds.
fn ratio(terms: Signomial, kind: Kind) -> Result<Signomial, &'static str> {
    let (above, below): (Signomial, Signomial) = terms.into_iter().partition(|term| term.coefficient > 0.0);
    match (&above[..], &below[..]) {
        ([], []) => Ok(above),
        ([], _) if kind != Kind::Equal => Ok(above),
        (_, [divisor])
            if divisor.is_monomial()
                && (kind != Kind::Equal || matches!(&above[..], [one] if one.is_monomial())) =>
        {
            Ok(above.iter().map(|term| term.times(&divisor.power(-1.0))).collect())
        }
        _ if kind == Kind::Equal => {
            Err("is no difference of two monomials, and only monomials may be equated")
        }
        _ => Err("is no posynomial less one monomial, and only a monomial may bound a posynomial from above"),
    }
}

impl Geometric {
    /// The convex form. Its one variable `y` has the logarithms of the scalar variables, in order, and its objective is the
    /// logarithm of the program's. Its [`dual`](Problem::dual) is the entropy dual.
    pub fn problem(&self) -> &Problem {
        &self.convex
    }

    /// Solves the convex form with the default settings, and recovers the solution.
    ///
    /// # Errors
    /// [`Error::NotOptimal`] if there is no optimum, or none was found. Solve [`problem`](Self::problem) for the evidence.
    pub fn solve(&self) -> Result<GeometricSolution> {
        self.recover(&self.convex.solve()?.optimal()?)
    }

    /// The solution that one of the convex form stands for.
    ///
    /// # Errors
    /// If the solution is not one of [`problem`](Self::problem).
    #[track_caller]
    pub fn recover(&self, solution: &Solution) -> Result<GeometricSolution> {
        let (convex, model) = (self.convex.model(), self.stated.model());
        solution.multipliers().check_in(convex)?;
        let point = Point::from_columns(
            &self.stated,
            solution.point().columns_in(convex)?.iter().map(|y| y.exp()).collect(),
        );
        let mut net = vec![0.0; model.columns() + model.rows()];
        for (&(index, sign), multiplier) in
            self.origins.iter().zip(solution.multipliers().net_of_constraints())
        {
            net[index] += sign * multiplier;
        }
        let (objective, multipliers) =
            (self.stated.objective_at(&point)?, Multipliers::from_net(&self.stated, &net));
        Ok(GeometricSolution { point, multipliers, objective })
    }
}

impl GeometricSolution {
    /// The value of a variable.
    ///
    /// # Errors
    /// If the variable is another problem's.
    #[track_caller]
    pub fn value<V: Value>(&self, variable: Variable<V>) -> Result<V> {
        self.point.value(variable)
    }

    /// The values of all the variables.
    pub fn point(&self) -> &Point {
        &self.point
    }

    /// The objective as it was stated.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// For each entry of a constraint, by how many per cent the objective improves if the monomial that bounds it grows by one
    /// per cent. That of an equality is its right side.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn multiplier(&self, constraint: Constraint) -> Result<DVector<f64>> {
        self.multipliers.value(constraint)
    }

    /// The same for a constraint of one entry.
    ///
    /// # Errors
    /// If the constraint is another problem's, or has more.
    #[track_caller]
    pub fn multiplier_scalar(&self, constraint: Constraint) -> Result<f64> {
        self.multipliers.scalar(constraint)
    }
}

impl fmt::Debug for Geometric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.convex)
    }
}
