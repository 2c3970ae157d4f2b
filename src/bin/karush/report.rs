//! The answer of `solve`, as JSON and as a summary.

use std::fmt;

use karush::format::solution::Record;
use karush::{Constraint, Multipliers, Outcome, Problem, Ranges, Status};
use serde::Serialize;

use crate::certified::Certified;
use crate::number::readable;
use crate::ranges::Ranging;

/// The most variables, or rows, that the summary lists.
const LISTED: usize = 20;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub record: Record,
    #[serde(skip_serializing_if = "Option::is_none")]
    certified: Option<Certified>,
    #[serde(skip)]
    ranges: Option<Ranges>,
    /// The summary leaves a ray to the explanation that follows it.
    #[serde(skip)]
    pub omits_ray: bool,
    /// The variable or row whose limits cross. Its two weights cancel, so the duals cannot show it.
    #[serde(skip)]
    crossed: Option<String>,
}

impl Report {
    pub fn new(problem: &Problem, outcome: &Outcome) -> Self {
        let crossed = match outcome {
            Outcome::Infeasible(proof) => crossed(problem, &proof.multipliers),
            _ => None,
        };
        Self { record: Record::new(outcome), certified: None, ranges: None, omits_ray: false, crossed }
    }

    pub fn with_ranges(self, ranges: Ranges) -> Self {
        Self { record: self.record.with_ranges(&ranges), ranges: Some(ranges), ..self }
    }

    /// A proof takes back a status that it contradicts. Limits that disagree by less than the tolerance do not count.
    pub fn add_proof(&mut self, certified: Certified) {
        if certified.contradiction.is_some() && !certified.certificate.proves_infeasible() {
            self.record.status = Status::Inaccurate;
        }
        self.certified = Some(certified);
    }
}

fn crossed(problem: &Problem, ray: &Multipliers) -> Option<String> {
    let place = |limits: Constraint| {
        let (lower, upper) = (ray.value(limits.lower()).ok()?, ray.value(limits.upper()).ok()?);
        lower.iter().zip(&upper).position(|(lower, upper)| lower.min(*upper) > 0.0)
    };
    let variable = place(problem.find_variable("x")?.bounds()).and_then(|k| problem.variable_names().nth(k));
    variable.or_else(|| problem.constraint_names().nth(place(problem.find_constraint("rows")?)?))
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
        let record = &self.record;
        writeln!(f, "status          {}", record.status)?;
        for (name, value) in [("objective", record.objective), ("dual objective", record.dual_objective)] {
            value.map_or(Ok(()), |value| writeln!(f, "{name:15} {}", readable(value)))?;
        }
        for (name, value) in [
            ("gap", record.gap),
            ("primal residual", record.primal_residual),
            ("dual residual", record.dual_residual),
        ] {
            value.map_or(Ok(()), |value| writeln!(f, "{name:15} {value:.1e}"))?;
        }
        writeln!(f, "iterations      {} in {:.3} s", record.iterations, record.solve_seconds)?;
        self.certified.iter().try_for_each(|certified| certified.fmt(f))?;
        if let Some(name) = &self.crossed {
            return writeln!(f, "\nThe lower limit of {} is above its upper limit.", name.escape_debug());
        }
        if let Some(ranges) = &self.ranges {
            return Ranging { record, ranges }.fmt(f);
        }
        let is_ray = record.objective.is_none();
        if is_ray && self.omits_ray {
            return Ok(());
        }
        list(
            f,
            if is_ray { "improving direction" } else { "variables" },
            &record.column_names,
            record.x.as_deref(),
        )?;
        list(
            f,
            if is_ray { "weights of the contradiction" } else { "shadow prices" },
            &record.row_names,
            record.row_duals.as_deref(),
        )?;
        list(
            f,
            "and of the bounds",
            &record.column_names,
            record.column_duals.as_deref().filter(|_| is_ray),
        )?;
        if record.column_names.len().max(record.row_names.len()) > LISTED {
            writeln!(f, "\n--json or -o gives every value.")?;
        }
        Ok(())
    }
}
