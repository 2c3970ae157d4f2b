//! A flat and scaled copy of a program, which follows it in place.
//!
//! Nothing is removed, since a column that is fixed today may be free tomorrow, and the scaling is that of the first values.

use super::Reduction;
use super::flatten::Lifted;
use super::scaling::{Scaling, equilibrate};
use crate::linalg::{Sparse, Symmetric};
use crate::program::{Candidate, Kind, Program, Qp};

pub(crate) struct Scaled {
    pub(crate) qp: Qp,
    scaling: Scaling,
    /// The squares that are multiplied out.
    short: Vec<usize>,
    lifted: Lifted,
    /// Where each term of the Hessian, and each entry of the matrix, is stored.
    slots: [Vec<u32>; 2],
}

/// Visits the terms of the flat Hessian, in an order that depends only on the pattern.
fn each_curvature(
    program: &Program,
    short: &[usize],
    lifted: &Lifted,
    mut visit: impl FnMut(usize, usize, f64),
) {
    let squares = &program.squares;
    program.qp.hessian.for_each(&mut visit);
    for &k in short {
        for (i, a) in squares.forms.column(k) {
            squares.forms.column(k).for_each(|(j, b)| visit(i, j, 2.0 * squares.weights[k] * a * b));
        }
    }
    lifted.curvatures(squares).for_each(|(j, value)| visit(j, j, value));
}

/// The pattern of a matrix with all these places, and where each is stored in it.
fn pattern(matrix: &Sparse, places: impl Iterator<Item = (usize, usize)> + Clone) -> (Sparse, Vec<u32>) {
    let pattern = matrix.widened(places.clone());
    let slots = places.map(|(i, j)| pattern.slot(i, j).expect("it was added") as u32).collect();
    (pattern, slots)
}

impl Scaled {
    /// The program must have none of the user's functions.
    pub(crate) fn new(program: &Program) -> Self {
        let ((short, lifted), mut terms) = (Lifted::long_squares(program), Vec::new());
        each_curvature(program, &short, &lifted, |i, j, value| terms.push((i as u32, j as u32, value)));
        let (n, places) = (lifted.width(), terms.iter().map(|term| (term.0 as usize, term.1 as usize)));
        let hessian = Sparse::from_triplets(n, n, &terms);
        let (wide_hessian, of_hessian) = pattern(&hessian, places);
        let qp = lifted.program(program, (Symmetric::Sparse(hessian), vec![0.0; n], 0.0));
        let places = Vec::from_iter(lifted.entries(program).map(|(i, j, _)| (i, j)));
        let (wide_matrix, of_matrix) = pattern(&qp.matrix, places.iter().copied());

        let mut scaled =
            Self { scaling: Scaling::identity(&qp), qp, short, lifted, slots: [of_hessian, of_matrix] };
        scaled.follow_vectors(program);
        // Stored zeros would mislead the scaling, so the patterns are widened after it.
        scaled.scaling = equilibrate(&mut scaled.qp);
        (scaled.qp.hessian, scaled.qp.matrix) = (Symmetric::Sparse(wide_hessian), wide_matrix);
        scaled.follow_matrices(program);
        scaled
    }

    /// The scaled objective over the stated one.
    pub(crate) fn objective_scale(&self) -> f64 {
        self.scaling.objective
    }

    pub(crate) fn follow_matrices(&mut self, program: &Program) {
        let Symmetric::Sparse(hessian) = &mut self.qp.hessian else { unreachable!("it was made sparse") };
        let (Scaling { columns, rows, objective }, mut slots) = (&self.scaling, self.slots[0].iter());
        let (hessian, matrix) = (hessian.values_mut(), self.qp.matrix.values_mut());
        hessian.fill(0.0);
        each_curvature(program, &self.short, &self.lifted, |i, j, value| {
            hessian[*slots.next().expect("the pattern is fixed") as usize] +=
                value * columns[j] * (objective * columns[i]);
        });
        self.lifted.entries(program).enumerate().for_each(|(k, (i, j, value))| {
            matrix[self.slots[1][k] as usize] = value * columns[j] * rows[i];
        });
    }

    pub(crate) fn follow_vectors(&mut self, program: &Program) {
        let (Program { qp: stated, squares, .. }, qp, scaling) = (program, &mut self.qp, &self.scaling);
        qp.linear[..stated.columns()].copy_from_slice(&stated.linear);
        for &k in self.short.iter().filter(|&&k| squares.offsets[k] != 0.0) {
            let pull = 2.0 * squares.weights[k] * squares.offsets[k];
            squares.forms.column(k).for_each(|(j, a)| qp.linear[j] += pull * a);
        }
        qp.linear.iter_mut().zip(&scaling.columns).for_each(|(q, column)| *q *= scaling.objective * column);
        for (limits, lifted) in [&mut qp.lower, &mut qp.upper].into_iter().zip(self.lifted.limits(program)) {
            limits.clear();
            limits.extend(lifted);
            limits.iter_mut().zip(scaling.units()).for_each(|(limit, unit)| *limit *= unit);
        }
        qp.cones.clone_from(&stated.cones);
    }

    /// Writes the point of this program that stands for one of the stated program.
    pub(crate) fn carry(&self, program: &Program, stated: &Candidate, point: &mut Candidate) {
        self.lifted.carry(&program.squares, stated, point);
        point.x.iter_mut().zip(&self.scaling.columns).for_each(|(x, column)| *x /= column);
        for (k, (y, unit)) in point.y.iter_mut().zip(self.scaling.units()).enumerate() {
            *y = self.qp.clip_multiplier(k, *y) * self.scaling.objective / unit;
        }
    }

    /// The postsolve, in the storage of `stated`.
    pub(crate) fn restore(&self, _: &Program, point: &Candidate, stated: &mut Candidate) {
        stated.copy_from(point);
        let unscaled = self.scaling.restore(std::mem::take(stated), Kind::Point);
        *stated = self.lifted.restore(unscaled, Kind::Point);
    }
}
