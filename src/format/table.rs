//! A problem as a writer needs it: flat, in its own sense, and with names that the format allows.

use rustc_hash::FxHashMap;

use super::number::INFINITE;
use crate::compile::lower;
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::model::{Expander, Model, Problem, Sense};
use crate::presolve::flatten;
use crate::program::Qp;

/// Most readers take names of 255 bytes, and CBC of 159. This leaves space for a suffix.
const LONGEST_NAME: usize = 140;

pub(super) struct Table {
    pub(super) sense: Sense,
    /// The objective is the problem's own, not negated for a maximum.
    pub(super) qp: Qp,
    pub(super) columns: Vec<String>,
    pub(super) rows: Vec<String>,
    pub(super) objective: String,
    /// The names of the columns, and of the rows and the objective, for a writer that needs more.
    pub(super) column_names: Names,
    pub(super) row_names: Names,
}

/// Hands out names that differ from all before them.
#[derive(Clone, Default)]
pub(super) struct Names(FxHashMap<String, usize>);

impl Names {
    pub(super) fn fresh(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while self.0.contains_key(&name) {
            let uses = self.0.entry(wanted.clone()).or_default();
            *uses += 1;
            name = format!("{wanted}_{uses}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

/// A name cut to the length that all readers take.
pub(super) fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}

/// The model, unless it holds what no file can.
pub(super) fn writable(problem: &Problem) -> Result<&Model> {
    let model = problem.checked()?;
    if let Some(feature) = model.features.first() {
        let what = format!("writing the feature vector `{}` to a file", feature.name);
        return Err(Error::Unsupported { what, advice: "write the problem's dual" });
    }
    model.refuse_functions("a file", "state it with atoms")?;
    Ok(model)
}

impl Table {
    pub(super) fn of(problem: &Problem, legal_name: fn(&str) -> String) -> Result<Self> {
        let model = writable(problem)?;
        if let Some(block) = model.nonlinear_constraint() {
            let curved = Expander::new(model).terms(&block.body)?.curved.into_iter().flat_map(|term| term.1);
            let name = match curved.map(|weight| weight.row as usize).min() {
                Some(row) => problem.constraint_names().nth(block.start + row).unwrap_or_default(),
                None => block.name.text.to_string(),
            };
            let what = format!("writing the nonlinear constraint `{name}` to a file");
            return Err(Error::Unsupported {
                what,
                advice: "MPS and LP take linear and quadratic programs, so use CBF",
            });
        }
        let (mut qp, _) = flatten(&lower(model, Threads::All)?.unchecked())?;
        let sign = model.sense.sign();
        qp.hessian.scale(sign, &vec![1.0; qp.columns()]);
        qp.linear.iter_mut().chain([&mut qp.constant]).for_each(|value| *value *= sign);
        if let Some(bound) =
            qp.lower.iter().chain(&qp.upper).find(|bound| bound.is_finite() && bound.abs() >= INFINITE)
        {
            let what = format!("writing the finite bound {bound:e}");
            return Err(Error::Unsupported {
                what,
                advice: "files read 1e20 and more as infinite, so rescale it",
            });
        }
        let named = |own: &mut dyn Iterator<Item = String>, count: usize, names: &mut Names| -> Vec<String> {
            let auxiliary = (0..).map(|k| format!("square{k}"));
            own.chain(auxiliary).take(count).map(|name| names.fresh(legal_name(&name))).collect()
        };
        let (mut column_names, mut row_names) = (Names::default(), Names::default());
        let columns = named(&mut problem.variable_names(), qp.columns(), &mut column_names);
        let rows = named(&mut problem.constraint_names(), qp.rows(), &mut row_names);
        Ok(Self {
            sense: model.sense,
            qp,
            columns,
            rows,
            objective: row_names.fresh("objective".into()),
            column_names,
            row_names,
        })
    }

    /// Each row's name and bounds.
    pub(super) fn row_bounds(&self) -> impl Iterator<Item = (&str, f64, f64)> {
        let n = self.columns.len();
        self.rows
            .iter()
            .enumerate()
            .map(move |(i, name)| (&**name, self.qp.lower[n + i], self.qp.upper[n + i]))
    }

    /// Each column's name and bounds.
    pub(super) fn column_bounds(&self) -> impl Iterator<Item = (&str, f64, f64)> {
        self.columns.iter().enumerate().map(|(j, name)| (&**name, self.qp.lower[j], self.qp.upper[j]))
    }
}
