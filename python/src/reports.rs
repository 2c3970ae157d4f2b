//! The library's reports as dictionaries, with the fields of the classes in `karush._reports`.

use karush::conflict::{self, Limit};
use karush::{Miss, Unproved, Verification};
use pyo3::prelude::*;

use crate::values::Point;

#[derive(IntoPyObject)]
pub struct Certificate {
    lower: f64,
    upper: f64,
    gap: f64,
    why_no_lower: Option<String>,
    why_no_upper: Option<String>,
    proves_infeasible: bool,
    proves_unbounded: bool,
    text: String,
}

impl From<karush::Certificate> for Certificate {
    fn from(proof: karush::Certificate) -> Self {
        let reason = |side: &Result<f64, Unproved>| side.as_ref().err().map(Unproved::to_string);
        Self {
            lower: proof.lower.clone().unwrap_or(f64::NEG_INFINITY),
            upper: proof.upper.clone().unwrap_or(f64::INFINITY),
            gap: proof.gap(),
            why_no_lower: reason(&proof.lower),
            why_no_upper: reason(&proof.upper),
            proves_infeasible: proof.proves_infeasible(),
            proves_unbounded: proof.proves_unbounded(),
            text: proof.to_string(),
        }
    }
}

type Misses = Vec<(String, f64)>;

#[derive(IntoPyObject)]
pub struct GapReport {
    objective: f64,
    dual_objective: f64,
    gap: f64,
    largest_miss: f64,
    primal_feasibility: Misses,
    dual_feasibility: Misses,
    stationarity: Misses,
    complementarity: Misses,
    forgiven: Misses,
    text: String,
}

impl From<Verification> for GapReport {
    fn from(report: Verification) -> Self {
        let pairs = |misses: &[Miss]| misses.iter().map(|miss| (miss.name.clone(), miss.size)).collect();
        Self {
            objective: report.objective,
            dual_objective: report.dual_objective,
            gap: report.gap,
            largest_miss: report.largest_miss(),
            primal_feasibility: pairs(&report.primal_feasibility),
            dual_feasibility: pairs(&report.dual_feasibility),
            stationarity: pairs(&report.stationarity),
            complementarity: pairs(&report.complementarity),
            forgiven: pairs(&report.forgiven),
            text: report.to_string(),
        }
    }
}

#[derive(IntoPyObject)]
pub struct Slater {
    holds: Option<bool>,
    margin: Option<f64>,
    point: Option<Point>,
    text: String,
}

impl From<karush::Slater> for Slater {
    fn from(found: karush::Slater) -> Self {
        use karush::Slater::{Fails, Strict, TightAffine};
        let text = found.to_string();
        match found {
            Strict { point, margin, .. } | TightAffine { point, margin, .. } => {
                Self { holds: Some(true), margin: Some(margin), point: Some(Point(point)), text }
            }
            other => Self { holds: matches!(other, Fails).then_some(false), margin: None, point: None, text },
        }
    }
}

#[derive(IntoPyObject)]
struct Member {
    name: String,
    is_bound: bool,
    relation: &'static str,
    limit: Option<f64>,
}

impl From<&conflict::Member> for Member {
    fn from(member: &conflict::Member) -> Self {
        let (relation, limit) = match member.limit {
            Limit::AtLeast(limit) => (">=", Some(limit)),
            Limit::AtMost(limit) => ("<=", Some(limit)),
            Limit::Equal(limit) => ("==", Some(limit)),
            _ => ("cone", None),
        };
        Self { name: member.name.clone(), is_bound: member.is_bound, relation, limit }
    }
}

#[derive(IntoPyObject)]
pub struct Conflict {
    members: Vec<Member>,
    weights: Vec<f64>,
    shortfall: Option<f64>,
    is_irreducible: bool,
    text: String,
}

impl From<conflict::Conflict> for Conflict {
    fn from(conflict: conflict::Conflict) -> Self {
        Self {
            text: conflict.to_string(),
            members: conflict.members.iter().map(Member::from).collect(),
            weights: conflict.weights,
            shortfall: conflict.shortfall,
            is_irreducible: conflict.is_irreducible,
        }
    }
}

#[derive(IntoPyObject)]
pub struct Remedy {
    members: Vec<Member>,
    distances: Vec<f64>,
    point: Point,
    is_least: bool,
    text: String,
}

impl From<conflict::Remedy> for Remedy {
    fn from(remedy: conflict::Remedy) -> Self {
        let text = remedy.to_string();
        let (members, distances) =
            remedy.changes.iter().map(|change| (Member::from(&change.member), change.distance)).unzip();
        Self { members, distances, point: Point(remedy.point), is_least: remedy.is_least, text }
    }
}
