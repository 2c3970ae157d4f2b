//! The first stage as a master, and each scenario as a piece that is made when it is needed.

use std::borrow::Cow;

use super::core::{Assembly, Core};
use super::distribution::{Distribution, Place};
use super::time::Stages;
use crate::decomposition::{Compiled, Piece, Pieces};
use crate::error::{Error, Result};
use crate::linalg::{Sparse, Symmetric};
use crate::model::{Multipliers, Point, Problem};
use crate::program::{Candidate, Qp};

pub(super) struct Scenarios {
    core: Core,
    pub(super) distribution: Distribution,
    /// The core's columns and rows of the first stage, and its rows of the second.
    first_columns: Vec<usize>,
    first_rows: Vec<usize>,
    second_rows: Vec<usize>,
    /// The place of each of the core's rows in the second stage, if it is there.
    row_places: Vec<usize>,
    master: Qp,
    /// With all the core's columns, the core's numbers, and a stored entry wherever one is random.
    template: Piece,
    /// Those two in the file's terms.
    pub(super) problems: [Problem; 2],
}

/// The core on some of its columns and rows. The objective has only the terms whose columns are `counted`.
fn part(
    qp: &Qp,
    columns: &[usize],
    rows: &[usize],
    is_counted: impl Fn(usize) -> bool,
    is_curved: impl Fn(usize) -> bool,
) -> Qp {
    let bounds = |all: &[f64]| {
        columns.iter().map(|&j| all[j]).chain(rows.iter().map(|&i| all[qp.columns() + i])).collect()
    };
    let (place, mut curved) = (|j: usize| columns.partition_point(|&own| own < j) as u32, Vec::new());
    qp.hessian.for_each(|i, j, entry| curved.extend(is_curved(j).then(|| (place(i), place(j), entry))));
    Qp {
        hessian: Symmetric::Sparse(Sparse::from_triplets(columns.len(), columns.len(), &curved)),
        linear: columns.iter().map(|&j| if is_counted(j) { qp.linear[j] } else { 0.0 }).collect(),
        matrix: qp.matrix.select(rows, columns),
        lower: bounds(&qp.lower),
        upper: bounds(&qp.upper),
        ..qp.clone()
    }
}

fn named<'a>(names: &'a [String], chosen: &'a [usize]) -> impl Iterator<Item = &'a str> {
    chosen.iter().map(|&k| names[k].as_str())
}

fn in_core(cause: String) -> Error {
    Error::parse(None, cause)
}

impl Scenarios {
    pub(super) fn new(
        core: Core,
        Stages { is_second, .. }: Stages,
        distribution: Distribution,
    ) -> Result<Self> {
        let (qp, n) = (&core.qp, core.qp.columns());
        let (all_columns, first_columns) =
            (Vec::from_iter(0..n), Vec::from_iter((0..n).filter(|&j| !is_second[j])));
        let (second_rows, first_rows): (Vec<_>, Vec<_>) = (0..qp.rows()).partition(|&i| is_second[n + i]);
        let row_places = Vec::from_iter((0..qp.rows()).map(|i| second_rows.partition_point(|&row| row < i)));
        // Products across the stages are convex only together with the first stage's own, so each scenario then has them all.
        let mut is_mixed = false;
        qp.hessian.for_each(|i, j, _| is_mixed |= is_second[i] != is_second[j]);
        let mut master = part(qp, &first_columns, &first_rows, |_| true, |j| !is_second[j] && !is_mixed);
        let mut second = part(qp, &all_columns, &second_rows, |j| is_second[j], |j| is_second[j] || is_mixed);
        let has_random_constant = distribution.places().any(|place| place == Place::Constant);
        (if has_random_constant { &mut master } else { &mut second }).constant = 0.0;
        second.matrix = second.matrix.widened(distribution.places().filter_map(|place| match place {
            Place::Entry { row, column } => Some((row_places[row], column)),
            _ => None,
        }));
        first_columns
            .iter()
            .for_each(|&j| (second.lower[j], second.upper[j]) = (f64::NEG_INFINITY, f64::INFINITY));

        let stated = |qp: &Qp, columns: &[usize], rows: &[usize]| {
            let mut assembly = Assembly::new(core.sense);
            assembly
                .add(qp, named(&core.columns.list, columns), named(&core.rows.list, rows).map(str::to_owned))
                .map_err(in_core)?;
            assembly.finish()
        };
        let problems =
            [stated(&master, &first_columns, &first_rows)?, stated(&second, &all_columns, &second_rows)?];
        let linked_columns = first_columns.iter().copied().zip(0..).collect();
        let template = Piece { qp: second, linked_columns, linked_rows: Vec::new(), weight: 1.0 };
        Ok(Self {
            core,
            distribution,
            first_columns,
            first_rows,
            second_rows,
            row_places,
            master,
            template,
            problems,
        })
    }

    /// How many there are, or how many are drawn.
    pub(super) fn count(&self) -> f64 {
        self.distribution.sample.map_or_else(|| self.distribution.size(), |(draws, _)| draws as f64)
    }

    /// The numbers that one of them holds.
    pub(super) fn numbers(&self) -> usize {
        let qp = &self.template.qp;
        qp.lower.len() + qp.matrix.nonzeros() + qp.hessian.stored()
    }

    /// All of so many in one problem. The names in each end in its number.
    pub(super) fn extensive_form(&self, count: usize) -> Result<Problem> {
        let (Core { columns, rows, sense, .. }, mut mark) = (&self.core, "_".to_owned());
        // No name of the first stage may look like one of a scenario.
        let first_names =
            || named(&columns.list, &self.first_columns).chain(named(&rows.list, &self.first_rows));
        while first_names().any(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(&mark)) {
            mark.push('_');
        }
        let numbered = |name: &str, index: usize| format!("{name}{mark}{}", index + 1);
        let own = |j: usize, index: usize| match self.first_columns.binary_search(&j) {
            Ok(_) => columns.list[j].clone(),
            Err(_) => numbered(&columns.list[j], index),
        };
        let names = Vec::from_iter(
            (0..count).map(|index| Vec::from_iter((0..columns.list.len()).map(|j| own(j, index)))),
        );
        let mut assembly = Assembly::new(*sense);
        let first_rows = named(&rows.list, &self.first_rows).map(str::to_owned);
        assembly.add(&self.master, named(&columns.list, &self.first_columns), first_rows).map_err(in_core)?;
        for (index, names) in names.iter().enumerate() {
            let rows = named(&rows.list, &self.second_rows).map(|name| numbered(name, index));
            assembly.add(&self.piece(index).qp, names.iter().map(String::as_str), rows).map_err(in_core)?;
        }
        assembly.finish()
    }
}

impl Pieces for Scenarios {
    fn master(&self) -> &Qp {
        &self.master
    }

    fn piece(&self, index: usize) -> Cow<'_, Piece> {
        let (mut piece, sign) = (self.template.clone(), self.core.sense.sign());
        let (n, qp) = (piece.qp.columns(), &mut piece.qp);
        let probability = self.distribution.realise(index, |place, value| match place {
            Place::Constant => qp.constant = -sign * value,
            Place::Cost(j) => qp.linear[j] = sign * value,
            Place::Entry { row, column } => {
                let slot = qp.matrix.slot(self.row_places[row], column).expect("it was given a place");
                qp.matrix.values_mut()[slot] = value;
            }
            Place::RightSide(row) => {
                let k = n + self.row_places[row];
                [qp.lower[k], qp.upper[k]] = self.core.right_sides[row].offsets.map(|offset| value + offset);
            }
            Place::Lower(j) => qp.lower[j] = value,
            Place::Upper(j) => qp.upper[j] = value,
        });
        qp.linear.iter_mut().chain([&mut qp.constant]).for_each(|cost| *cost *= probability);
        if qp.hessian.stored() > 0 {
            qp.hessian.scale(probability, &vec![1.0; n]);
        }
        piece.weight = probability;
        Cow::Owned(piece)
    }
}

impl Compiled for Scenarios {
    fn restore(&self, block: Option<usize>, Candidate { x, y }: Candidate) -> (Point, Multipliers) {
        let problem = &self.problems[usize::from(block.is_some())];
        (Point::from_columns(problem, x), Multipliers::from_net(problem, &y))
    }

    fn concavity(&self) -> f64 {
        self.core.concavity
    }
}
