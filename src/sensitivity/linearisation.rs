//! The optimality conditions, linearised at a solution and factored.
//!
//! A variable on an active bound moves with it, so the system has only the others, and its multiplier follows from stationarity.

use super::active::{ActiveSet, Forcing};
use super::assemble::assemble;
use super::kink::Kink;
use super::system::System;
use crate::cone::Ties;
use crate::error::{Error, Result};
use crate::linalg::vector::{add_scaled, norm_inf};
use crate::linalg::{Alarm, Threads};
use crate::presolve::flatten;
use crate::program::{Candidate, Program, Qp, Quadratic};

/// A random null vector has entries of about 1. One below this is no part of the null space.
const IN_NULL_SPACE: f64 = 1e-5;

pub(crate) struct Linearisation {
    pub(crate) active: ActiveSet,
    /// The program with the Lagrangian's Hessian. Its squares may have added columns and rows after the stated ones.
    flat: Qp,
    columns: usize,
    /// The columns that no bound holds, which are the system's first unknowns. The releases follow, and then the ties.
    free: Vec<usize>,
    ties: Ties,
    system: System,
}

impl Linearisation {
    /// At a solution of the program.
    pub(crate) fn at(program: &Program, point: &Candidate, threads: Threads, alarm: &Alarm) -> Result<Self> {
        let linear =
            program.linearised(&point.x)?.ok_or_else(|| Error::unfinished("the derivative", None))?;
        let (active, mut flat) = (ActiveSet::at(&linear, point, threads, alarm)?, flatten(&linear)?.0);
        if !program.qp.smooth.is_empty() {
            let mut lagrangian = Quadratic::of(&flat, 0);
            for term in &program.qp.smooth {
                let (first, weight) = (term.columns.start, point.y[point.x.len() + term.row]);
                for (&(i, j), value) in
                    term.pattern().iter().zip(term.derivatives(&point.x[term.columns.clone()])?.hessian)
                {
                    let (i, j) = (first + i as usize, first + j as usize);
                    [(i, j), (j, i)][..1 + usize::from(i != j)]
                        .iter()
                        .for_each(|&(i, j)| lagrangian.add_entry(i, j, weight * value));
                }
            }
            flat.hessian = lagrangian.finish().0;
        }
        Self::new(active, flat, point.x.len(), threads, alarm)
    }

    /// For a quadratic program, with these constraints held whether or not they should be.
    pub(crate) fn holding(
        program: &Program,
        active: &ActiveSet,
        threads: Threads,
        alarm: &Alarm,
    ) -> Result<Self> {
        Self::new(active.clone(), flatten(program)?.0, program.qp.columns(), threads, alarm)
    }

    fn new(active: ActiveSet, flat: Qp, columns: usize, threads: Threads, alarm: &Alarm) -> Result<Self> {
        let rows = active.sides.len() - columns;
        let free = Vec::from_iter((0..flat.columns()).filter(|&j| j >= columns || active.sides[j].is_none()));
        let mut ties = active.ties.clone();
        ties.hold(rows..flat.rows());

        // What a square has added gets the unit of the point as a whole.
        let (root, typical) = (active.objective_unit.sqrt(), active.size);
        let unit = |k: usize, stated: usize, first: usize| {
            if k < stated { active.units[first + k] } else { typical }
        };
        let tie_units = (0..ties.len())
            .map(|t| ties.weights.column(t).next().map_or(typical, |(i, _)| unit(i, rows, columns)));
        let mut scales = Vec::from_iter(free.iter().map(|&j| unit(j, columns, 0) / root));
        scales.resize(free.len() + ties.release_count, 1.0);
        for (tie_unit, release) in tie_units.zip(&ties.releases) {
            release.iter().for_each(|&(own, _)| scales[free.len() + own] = tie_unit / root);
            scales.push(root / tie_unit);
        }
        let matrix = assemble(&flat, &free, &ties, alarm)
            .ok_or_else(|| Error::unfinished("the derivative", alarm.cut_off()))?;
        let system = System::new(matrix, free.len() + ties.release_count, scales, threads, alarm)?;
        Ok(Self { active, flat, columns, free, ties, system })
    }

    /// Whether the active set leaves the point or the multipliers some freedom.
    pub(crate) fn is_singular(&self) -> bool {
        self.system.null_vector.is_some()
    }

    /// What may keep the multipliers, or the first so many columns, from having a derivative.
    pub(crate) fn kinks(&self, columns: usize) -> Vec<Kink> {
        let is_loose = |span: std::ops::Range<usize>| {
            self.system.null_vector.as_ref().is_some_and(|null| norm_inf(&null[span]) > IN_NULL_SPACE)
        };
        let first_tie = self.free.len() + self.ties.release_count;
        let found = [
            (Kink::WeaklyActive, self.active.is_weak),
            (Kink::PointNotUnique, is_loose(0..self.free.partition_point(|&j| j < columns))),
            (Kink::MultipliersNotUnique, is_loose(first_tie..first_tie + self.ties.len())),
        ];
        found.into_iter().filter_map(|(kink, is_there)| is_there.then_some(kink)).collect()
    }

    /// The rate of the solution, and whether it can follow the data exactly.
    pub(crate) fn forward(&mut self, forcing: &Forcing, alarm: &Alarm) -> Result<(Candidate, bool)> {
        let sides = self.active.sides.iter().enumerate();
        let excess =
            sides.map(|(k, side)| side.map_or(0.0, |side| forcing.activities[k] - forcing.limits[side][k]));
        self.respond(&forcing.gradient, &Vec::from_iter(excess), alarm)
    }

    /// The adjoint of [`Self::forward`]: from the derivatives of a loss by the solution to those by each rate of a forcing.
    pub(crate) fn reverse(&mut self, Candidate { x, y }: &Candidate, alarm: &Alarm) -> Result<Forcing> {
        let (Candidate { x: gradient, y: activities }, _) = self.respond(x, y, alarm)?;
        let limits = [0, 1].map(|side| {
            let slopes = activities.iter().zip(&self.active.sides);
            slopes.map(|(slope, own)| if *own == Some(side) { 0.0 - slope } else { 0.0 }).collect()
        });
        Ok(Forcing { gradient, activities, limits })
    }

    /// Takes a Newton step on the optimality conditions with the active constraints held, which is exact for a quadratic program.
    /// Tells whether they can all be.
    pub(crate) fn settle(&mut self, program: &Program, point: &mut Candidate, alarm: &Alarm) -> Result<bool> {
        let linear =
            program.linearised(&point.x)?.ok_or_else(|| Error::unfinished("the derivative", None))?;
        let (Program { qp, squares, .. }, n) = (&*linear, self.columns);
        let (activities, limits) = self.active.complement(qp, point);
        let mut forcing = Forcing { gradient: qp.linear.clone(), activities, limits };
        qp.hessian.add_product(&mut forcing.gradient, &point.x);
        let pulls = squares
            .arguments(&point.x)
            .into_iter()
            .zip(&squares.weights)
            .map(|(argument, weight)| 2.0 * weight * argument);
        squares.forms.add_product(&mut forcing.gradient, &Vec::from_iter(pulls));
        add_scaled(&mut forcing.gradient, 1.0, &point.y[..n]);
        qp.matrix.add_transposed_product(&mut forcing.gradient, &point.y[n..]);
        let (step, is_consistent) = self.forward(&forcing, alarm)?;
        add_scaled(&mut point.x, 1.0, &step.x);
        add_scaled(&mut point.y, 1.0, &step.y);
        self.active.complement(qp, point);
        Ok(is_consistent)
    }

    /// The module's map from `(g, e)` to `(dx, dy)`.
    fn respond(&mut self, gradient: &[f64], excess: &[f64], alarm: &Alarm) -> Result<(Candidate, bool)> {
        let Self { active, flat, columns: n, free, ties, system } = self;
        let held = || (0..*n).filter(|&j| active.sides[j].is_some());
        let (mut dx, mut pull, mut miss) =
            (vec![0.0; flat.columns()], gradient.to_vec(), excess[*n..].to_vec());
        pull.resize(flat.columns(), 0.0);
        miss.resize(flat.rows(), 0.0);
        for j in held().filter(|&j| excess[j] != 0.0) {
            dx[j] = -excess[j];
            flat.hessian.for_column(j, |i, value| pull[i] -= value * excess[j]);
            flat.matrix.column(j).for_each(|(i, value)| miss[i] -= value * excess[j]);
        }
        let mut unknowns = Vec::from_iter(free.iter().map(|&j| -pull[j]));
        unknowns.resize(free.len() + ties.release_count, 0.0);
        unknowns.extend((0..ties.len()).map(|t| -ties.weights.column_dot(t, &miss)));
        system.alarm = alarm.clone();
        let is_consistent = system.solve(&mut unknowns)?;

        free.iter().zip(&unknowns).for_each(|(&j, &value)| dx[j] = value);
        let mut dy = vec![0.0; *n + flat.rows()];
        ties.weights.add_product(&mut dy[*n..], &unknowns[free.len() + ties.release_count..]);
        for j in held() {
            let mut slope = gradient[j] + flat.matrix.column_dot(j, &dy[*n..]);
            flat.hessian.for_column(j, |i, value| slope += value * dx[i]);
            dy[j] = 0.0 - slope;
        }
        dx.truncate(*n);
        dy.truncate(excess.len());
        Ok((Candidate { x: dx, y: dy }, is_consistent))
    }
}
