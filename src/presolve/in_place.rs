//! A flat and scaled copy of a program, which follows it in place.
//!
//! Nothing is removed, since a column that is fixed today may be free tomorrow, and the scaling is that of the first values.

use super::flatten::SHORT_FORM;
use super::scaling::{Scaling, equilibrate};
use crate::linalg::{Sparse, Symmetric, Triplet};
use crate::program::{Candidate, Program, Qp};

pub(crate) struct Scaled {
    pub(crate) qp: Qp,
    scaling: Scaling,
    /// The squares that have a column and a row of their own.
    lifted: Vec<usize>,
    /// Where each term of the Hessian, and each entry of the matrix, is stored.
    slots: [Vec<u32>; 2],
}

fn is_short(program: &Program, square: usize) -> bool {
    program.squares.forms.span(square).len() <= SHORT_FORM
}

/// Visits the terms of the Hessian as part 0, and those of the matrix as part 1, always in the same order.
fn each_term(program: &Program, lifted: &[usize], mut visit: impl FnMut(usize, usize, usize, f64)) {
    let (qp, squares) = (&program.qp, &program.squares);
    qp.hessian.for_each(|i, j, value| visit(0, i, j, value));
    qp.matrix.entries().for_each(|(i, j, value)| visit(1, i, j, value));
    for (k, weight) in squares.weights.iter().enumerate().filter(|square| is_short(program, square.0)) {
        for (i, a) in squares.forms.column(k) {
            squares.forms.column(k).for_each(|(j, b)| visit(0, i, j, 2.0 * weight * a * b));
        }
    }
    for ((column, row), &k) in (qp.columns()..).zip(qp.rows()..).zip(lifted) {
        visit(0, column, column, 2.0 * squares.weights[k]);
        visit(1, row, column, -1.0);
        squares.forms.column(k).for_each(|(j, value)| visit(1, row, j, value));
    }
}

impl Scaled {
    /// The program must have none of the user's functions.
    pub(crate) fn new(program: &Program) -> Self {
        let lifted = Vec::from_iter((0..program.squares.weights.len()).filter(|&k| !is_short(program, k)));
        let (n, m) = (program.qp.columns() + lifted.len(), program.qp.rows() + lifted.len());
        let mut terms: [Vec<Triplet>; 2] = Default::default();
        each_term(program, &lifted, |part, i, j, value| terms[part].push((i as u32, j as u32, value)));
        let qp = Qp {
            hessian: Symmetric::Sparse(Sparse::from_triplets(n, n, &terms[0])),
            linear: vec![0.0; n],
            constant: 0.0,
            matrix: Sparse::from_triplets(m, n, &terms[1]),
            lower: vec![0.0; n + m],
            upper: vec![0.0; n + m],
            cones: program.qp.cones.clone(),
            smooth: Vec::new(),
        };
        let scaling = Scaling::identity(&qp);
        let mut scaled = Self { qp, scaling, lifted, slots: Default::default() };
        scaled.follow_vectors(program);
        scaled.scaling = equilibrate(&mut scaled.qp);

        terms.iter_mut().flatten().for_each(|term| term.2 = 1.0);
        let patterns = [Sparse::from_triplets(n, n, &terms[0]), Sparse::from_triplets(m, n, &terms[1])];
        scaled.slots = [0, 1].map(|part| {
            let slot = |&(i, j, _): &Triplet| {
                patterns[part].slot(i as usize, j as usize).expect("it was listed") as u32
            };
            terms[part].iter().map(slot).collect()
        });
        let [hessian, matrix] = patterns;
        (scaled.qp.hessian, scaled.qp.matrix) = (Symmetric::Sparse(hessian), matrix);
        scaled.follow_matrices(program);
        scaled
    }

    /// The scaled objective over the stated one.
    pub(crate) fn objective_scale(&self) -> f64 {
        self.scaling.objective
    }

    pub(crate) fn follow_matrices(&mut self, program: &Program) {
        let (Symmetric::Sparse(hessian), Scaling { columns, rows, objective }) =
            (&mut self.qp.hessian, &self.scaling)
        else {
            unreachable!("it was made sparse")
        };
        let (mut values, mut slots) = (
            [hessian.values_mut(), self.qp.matrix.values_mut()],
            self.slots.each_ref().map(|slots| slots.iter()),
        );
        values.iter_mut().for_each(|values| values.fill(0.0));
        each_term(program, &self.lifted, |part, i, j, value| {
            let slot = *slots[part].next().expect("the pattern is fixed") as usize;
            values[part][slot] +=
                value * columns[j] * if part == 0 { objective * columns[i] } else { rows[i] };
        });
    }

    pub(crate) fn follow_vectors(&mut self, program: &Program) {
        let (Program { qp: stated, squares, .. }, qp) = (program, &mut self.qp);
        let (n, width) = (stated.columns(), qp.columns());
        qp.linear[..n].copy_from_slice(&stated.linear);
        for k in (0..squares.weights.len()).filter(|&k| squares.offsets[k] != 0.0 && is_short(program, k)) {
            squares
                .forms
                .column(k)
                .for_each(|(j, a)| qp.linear[j] += 2.0 * squares.weights[k] * squares.offsets[k] * a);
        }
        qp.linear
            .iter_mut()
            .zip(&self.scaling.columns)
            .for_each(|(q, column)| *q *= self.scaling.objective * column);
        for (limits, own, free) in
            [(&mut qp.lower, &stated.lower, f64::NEG_INFINITY), (&mut qp.upper, &stated.upper, f64::INFINITY)]
        {
            limits[..n].copy_from_slice(&own[..n]);
            limits[n..width].fill(free);
            let (rows, added) = limits[width..].split_at_mut(stated.rows());
            rows.copy_from_slice(&own[n..]);
            added.iter_mut().zip(&self.lifted).for_each(|(limit, &k)| *limit = -squares.offsets[k]);
            limits.iter_mut().zip(self.scaling.units()).for_each(|(limit, unit)| *limit *= unit);
        }
        qp.cones.clone_from(&stated.cones);
    }

    /// Writes the point of this program that stands for one of the stated program.
    pub(crate) fn carry(&self, program: &Program, stated: &Candidate, Candidate { x, y }: &mut Candidate) {
        let (n, width, squares) = (stated.x.len(), x.len(), &program.squares);
        x[..n].copy_from_slice(&stated.x);
        y[..n].copy_from_slice(&stated.y[..n]);
        y[n..width].fill(0.0);
        let (rows, added) = y[width..].split_at_mut(program.qp.rows());
        rows.copy_from_slice(&stated.y[n..]);
        for ((t, y), &k) in x[n..].iter_mut().zip(added).zip(&self.lifted) {
            *t = squares.forms.column_dot(k, &stated.x) + squares.offsets[k];
            *y = 2.0 * squares.weights[k] * *t;
        }
        x.iter_mut().zip(&self.scaling.columns).for_each(|(x, column)| *x /= column);
        for (k, (y, unit)) in y.iter_mut().zip(self.scaling.units()).enumerate() {
            *y = self.qp.clip_multiplier(k, *y) * self.scaling.objective / unit;
        }
    }

    /// The postsolve.
    pub(crate) fn restore(&self, program: &Program, Candidate { x, y }: &Candidate, stated: &mut Candidate) {
        stated.x.resize(program.qp.columns(), 0.0);
        stated.y.resize(program.qp.lower.len(), 0.0);
        let (n, Scaling { columns, rows, objective }) = (stated.x.len(), &self.scaling);
        stated.x.iter_mut().zip(x.iter().zip(columns)).for_each(|(own, (x, column))| *own = x * column);
        let (bounds, others) = stated.y.split_at_mut(n);
        bounds
            .iter_mut()
            .zip(y.iter().zip(columns))
            .for_each(|(own, (y, column))| *own = y / (column * objective));
        others
            .iter_mut()
            .zip(y[x.len()..].iter().zip(rows))
            .for_each(|(own, (y, row))| *own = y * row / objective);
    }
}
