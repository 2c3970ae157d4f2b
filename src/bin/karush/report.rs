//! The answer of `solve`, as JSON and as a summary. Multipliers become shadow prices here.

use std::fmt;

use karush::{Constraint, Multipliers, Outcome, Problem, Sense, Solution};
use serde::Serialize;

use crate::certified::Certified;

/// Raised when a key changes its meaning, so that stored solutions can be told apart.
const FORMAT_VERSION: u32 = 1;

/// The most variables, or rows, that the summary lists.
const LISTED: usize = 20;

#[derive(Default, Serialize)]
pub struct Report {
    format_version: u32,
    status: String,
    objective: Option<f64>,
    dual_objective: Option<f64>,
    gap: Option<f64>,
    primal_residual: Option<f64>,
    dual_residual: Option<f64>,
    polished: bool,
    iterations: usize,
    solve_seconds: f64,
    column_names: Vec<String>,
    x: Option<Vec<f64>>,
    column_duals: Option<Vec<f64>>,
    row_names: Vec<String>,
    row_duals: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certified: Option<Certified>,
    /// The summary leaves a ray to the explanation that follows it.
    #[serde(skip)]
    pub omits_ray: bool,
    /// The variable or row whose limits cross. Its two weights cancel, so the duals cannot show it.
    #[serde(skip)]
    crossed: Option<String>,
}

impl Report {
    pub fn new(problem: &Problem, outcome: &Outcome) -> Self {
        let report = Self {
            format_version: FORMAT_VERSION,
            status: outcome.status().to_string(),
            iterations: outcome.statistics().iterations,
            solve_seconds: outcome.statistics().elapsed.as_secs_f64(),
            column_names: problem.variable_names().collect(),
            row_names: problem.constraint_names().collect(),
            ..Self::default()
        };
        match outcome {
            Outcome::Optimal(solution) => report.with_solution(solution, problem.sense()),
            Outcome::Stopped(stopped) => report.with_solution(&stopped.best, problem.sense()),
            // A ray has no sense: a positive entry weighs a lower limit.
            Outcome::Infeasible(proof) => Self {
                crossed: crossed(problem, &proof.multipliers),
                ..report.with_duals(&proof.multipliers, -1.0)
            },
            Outcome::Unbounded(proof) => Self { x: Some(proof.direction.entries().to_vec()), ..report },
            _ => report,
        }
    }

    fn with_solution(self, solution: &Solution, sense: Sense) -> Self {
        Self {
            objective: Some(solution.objective()),
            dual_objective: Some(solution.dual_objective()),
            gap: Some(solution.gap()),
            primal_residual: Some(solution.primal_residual()),
            dual_residual: Some(solution.dual_residual()),
            polished: solution.is_polished(),
            x: Some(solution.point().entries().to_vec()),
            ..self.with_duals(solution.multipliers(), if sense == Sense::Minimize { -1.0 } else { 1.0 })
        }
    }

    fn with_duals(self, multipliers: &Multipliers, sign: f64) -> Self {
        // Adding zero turns −0 into 0.
        let price = |multiplier: f64| sign * multiplier + 0.0;
        Self {
            column_duals: Some(multipliers.of_bounds().map(price).collect()),
            row_duals: Some(multipliers.of_constraints().map(price).collect()),
            ..self
        }
    }
}

fn crossed(problem: &Problem, ray: &Multipliers) -> Option<String> {
    let place = |limits: Constraint| {
        let (lower, upper) = (ray.get(limits.lower()).ok()?, ray.get(limits.upper()).ok()?);
        lower.iter().zip(&upper).position(|(lower, upper)| lower.min(*upper) > 0.0)
    };
    let variable = place(problem.find_variable("x")?.bounds()).and_then(|k| problem.variable_names().nth(k));
    variable.or_else(|| problem.constraint_names().nth(place(problem.find_constraint("rows")?)?))
}

/// Ten significant digits, with an exponent only where one is needed.
fn readable(value: f64) -> String {
    let rounded: f64 = format!("{value:.9e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e12).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{value:.3e}")
    }
}

fn list(f: &mut fmt::Formatter<'_>, heading: &str, names: &[String], values: Option<&[f64]>) -> fmt::Result {
    let Some(values) = values.filter(|values| (1..=LISTED).contains(&values.len())) else { return Ok(()) };
    let width = names.iter().map(|name| name.chars().count()).fold(13, usize::max);
    writeln!(f, "\n{heading}")?;
    names.iter().zip(values).try_for_each(|(name, &value)| {
        writeln!(f, "  {:width$} {}", name.escape_debug().to_string(), readable(value))
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "status          {}", self.status)?;
        for (name, value) in [("objective", self.objective), ("dual objective", self.dual_objective)] {
            value.map_or(Ok(()), |value| writeln!(f, "{name:15} {}", readable(value)))?;
        }
        for (name, value) in [
            ("gap", self.gap),
            ("primal residual", self.primal_residual),
            ("dual residual", self.dual_residual),
        ] {
            value.map_or(Ok(()), |value| writeln!(f, "{name:15} {value:.1e}"))?;
        }
        writeln!(f, "iterations      {} in {:.3} s", self.iterations, self.solve_seconds)?;
        self.certified.iter().try_for_each(|certified| certified.fmt(f))?;
        if let Some(name) = &self.crossed {
            return writeln!(f, "\nThe lower limit of {} is above its upper limit.", name.escape_debug());
        }
        let is_ray = self.objective.is_none();
        if is_ray && self.omits_ray {
            return Ok(());
        }
        list(
            f,
            if is_ray { "improving direction" } else { "variables" },
            &self.column_names,
            self.x.as_deref(),
        )?;
        list(
            f,
            if is_ray { "weights of the contradiction" } else { "shadow prices" },
            &self.row_names,
            self.row_duals.as_deref(),
        )?;
        list(f, "and of the bounds", &self.column_names, self.column_duals.as_deref().filter(|_| is_ray))?;
        if self.column_names.len().max(self.row_names.len()) > LISTED {
            writeln!(f, "\n--json or -o gives every value.")?;
        }
        Ok(())
    }
}
