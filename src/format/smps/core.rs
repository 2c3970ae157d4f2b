//! The core file: one scenario, as an ordinary MPS file.

use rustc_hash::FxHashMap;

use crate::decomposition::quadratic_program;
use crate::error::{Error, Result};
use crate::format::draft::{Draft, Row};
use crate::format::mps;
use crate::format::number::{Parsed, quoted};
use crate::model::{Problem, Sense};
use crate::program::Qp;

/// A row's right-hand side, and its bounds less that.
#[derive(Clone, Copy, Debug)]
pub(super) struct RightSide {
    pub(super) value: f64,
    pub(super) offsets: [f64; 2],
}

pub(super) struct Core {
    /// As a minimisation.
    pub(super) qp: Qp,
    pub(super) sense: Sense,
    pub(super) concavity: f64,
    pub(super) columns: Names,
    pub(super) rows: Names,
    pub(super) right_sides: Vec<RightSide>,
    /// The names of the objective's row and of the set of right-hand sides.
    pub(super) objective: Option<String>,
    pub(super) right_side_set: Option<String>,
}

pub(super) struct Names {
    pub(super) list: Vec<String>,
    numbers: FxHashMap<String, usize>,
    kind: &'static str,
}

impl Names {
    fn new(kind: &'static str, list: Vec<String>) -> Self {
        Self { numbers: list.iter().cloned().zip(0..).collect(), list, kind }
    }

    pub(super) fn find(&self, name: &str) -> Parsed<usize> {
        self.numbers
            .get(name)
            .copied()
            .ok_or_else(|| format!("the core file has no {} {}", self.kind, quoted(name)))
    }
}

impl RightSide {
    /// A row with a range has its right-hand side as a constant, and any other has it as its finite bounds.
    fn of(Row { bounds: (lower, upper), constants, .. }: &Row) -> Self {
        match constants.first() {
            Some(constant) => Self { value: -constant, offsets: [*lower, *upper] },
            None => {
                let value = if lower.is_finite() { *lower } else { *upper };
                Self {
                    value,
                    offsets: [*lower, *upper].map(|bound| if bound.is_finite() { 0.0 } else { bound }),
                }
            }
        }
    }
}

impl Core {
    pub(super) fn parse(text: &str, relax: bool) -> Result<Self> {
        let draft = mps::read_as(text, relax, true)?;
        let columns =
            Names::new("column", draft.columns.iter().map(|column| column.name.to_owned()).collect());
        let rows = Names::new("row", draft.rows.iter().map(|row| row.name.clone()).collect());
        let right_sides = draft.rows.iter().map(RightSide::of).collect();
        let [objective, right_side_set] =
            [draft.objective_name, draft.right_side_set].map(|name| name.map(str::to_owned));
        let problem = draft.into_problem()?;
        if problem.model().nonlinear_constraint().is_some() {
            return Err(Error::parse(None, "a stochastic program must have linear constraints"));
        }
        let (qp, concavity) = quadratic_program(&problem)?;
        Ok(Self {
            qp,
            sense: problem.sense(),
            concavity,
            columns,
            rows,
            right_sides,
            objective,
            right_side_set,
        })
    }

    pub(super) fn is_objective(&self, row: &str) -> bool {
        self.objective.as_deref() == Some(row)
    }
}

/// A problem like those that files give, which is put together from minimisations.
pub(super) struct Assembly<'a>(Draft<'a>);

impl<'a> Assembly<'a> {
    pub(super) fn new(sense: Sense) -> Self {
        let mut draft = Draft::default();
        draft.sense = sense;
        Self(draft)
    }

    /// Adds a program with these names. A column that has been added before keeps its bounds.
    pub(super) fn add(
        &mut self,
        qp: &Qp,
        columns: impl Iterator<Item = &'a str>,
        rows: impl Iterator<Item = String>,
    ) -> Parsed<()> {
        let Self(draft) = self;
        let (known, first_row, sign) = (draft.columns.len(), draft.rows.len(), draft.sense.sign());
        let places = columns.map(|name| draft.column(name)).collect::<Parsed<Vec<_>>>()?;
        for (j, &place) in places.iter().enumerate() {
            if place >= known {
                (draft.columns[place].lower, draft.columns[place].upper) = (Some(qp.lower[j]), qp.upper[j]);
            }
            if qp.linear[j] != 0.0 {
                draft.add_term(None, place, sign * qp.linear[j]);
            }
        }
        let bounds = qp.lower.iter().zip(&qp.upper).skip(qp.columns());
        draft.rows.extend(rows.zip(bounds).map(|(name, (&lower, &upper))| Row {
            name,
            bounds: (lower, upper),
            constants: Vec::new(),
        }));
        qp.matrix.entries().for_each(|(i, j, entry)| draft.add_term(Some(first_row + i), places[j], entry));
        draft.constants.push(sign * qp.constant);
        let mut products = Vec::new();
        qp.hessian.for_each(|i, j, entry| products.extend((i >= j).then_some((i, j, sign * entry))));
        let divisor = |i: usize, j: usize| if i == j { 2.0 } else { 1.0 };
        products.into_iter().try_for_each(|(i, j, entry)| {
            draft.add_product(None, (places[i], places[j]), entry, divisor(i, j))
        })
    }

    pub(super) fn finish(self) -> Result<Problem> {
        self.0.into_problem()
    }
}
