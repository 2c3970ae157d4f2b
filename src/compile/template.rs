//! A program that follows its model's parameters, without lowering or allocating again.

use std::ops::Range;

use super::canonicalise::Premise;
use super::forms::{Recorder, Unit};
use super::lower::{Lowered, Place, lower_with};
use super::tape::{Number, Tape};
use crate::cone::Cone;
use crate::error::Result;
use crate::linalg::vector::norm_inf;
use crate::linalg::{Sparse, Symmetric, Threads, semidefinite};
use crate::model::Model;
use crate::program::{Candidate, Program};

/// A weighted atom must be this many gaps, for its value to have three digits.
const CLEAR_OF_GAP: f64 = 1e3;

/// A number that the conic form relied on.
#[derive(Clone)]
pub(super) struct Guard {
    pub(super) number: Number,
    pub(super) need: Need,
}

#[derive(Clone, Copy)]
pub(super) enum Need {
    Value(f64),
    Sign(f64),
    Nonnegative,
}

/// What new values did to a template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    Vectors,
    Matrices,
    /// It no longer stands for the model, which must be lowered again. That also names any number that has overflowed.
    Everything,
}

#[derive(Clone)]
pub(crate) struct Template {
    program: Program,
    pub(super) tape: Tape,
    /// Each with its index among the stored values, if its place is in a matrix.
    pub(super) varying: Vec<(Place, usize, Number)>,
    pub(super) guards: Vec<Guard>,
    /// The bounds and the cones as they are when all are on, and which sides are.
    bounds: [Vec<f64>; 2],
    cones: Vec<(usize, Cone)>,
    is_on: Vec<[bool; 2]>,
    /// Which were on at the last update.
    switched: Vec<[bool; 2]>,
    /// The Hessian is semidefinite while these are nonnegative.
    convex_weights: Option<Vec<Number>>,
}

impl Template {
    /// The model must be conic, with no feature vector. `premises` are those of its conic form.
    pub(crate) fn new(model: &Model, premises: &[Premise], threads: Threads) -> Result<Self> {
        let mut recorder = Recorder::new(model, true);
        let Lowered { mut program, mut varying, mut convex_weights, .. } =
            lower_with(&mut recorder, threads)?;
        if convex_weights.is_some() && semidefinite(&program.qp.hessian, threads)?.is_err() {
            convex_weights = None;
        }
        varying.sort_by_key(|term| term.0);
        let runs = varying.chunk_by(|a, b| a.0 == b.0);
        let slots = widen_patterns(&mut program, runs.clone().map(|run| run[0].0));
        let mut template = Self {
            guards: guards(&mut recorder, premises)?,
            tape: recorder.tape,
            varying: Vec::new(),
            bounds: [program.qp.lower.clone(), program.qp.upper.clone()],
            cones: program.qp.cones.clone(),
            is_on: vec![[true; 2]; program.qp.lower.len()],
            switched: vec![[true; 2]; program.qp.lower.len()],
            convex_weights,
            program,
        };
        for (run, slot) in runs.zip(slots) {
            let (place, stored) =
                (run[0].0, stored(&mut template.program, &mut template.bounds, run[0].0, slot));
            // An absent bound stays so, whatever is added to its row.
            if stored.is_finite() {
                let sum = template.tape.sum(run.iter().map(|term| term.1).chain([Number::fixed(*stored)]));
                *stored = template.tape.value(sum);
                template.varying.extend(sum.varies().then_some((place, slot, sum)));
            }
        }
        [template.program.qp.lower, template.program.qp.upper] = template.bounds.clone();
        Ok(template)
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// Sets which of the two sides of some columns or rows count, from the next update.
    pub(crate) fn switch(&mut self, span: Range<usize>, is_on: [bool; 2]) {
        self.is_on[span].fill(is_on);
    }

    /// Takes the switches, and the values that the model's parameters now have.
    pub(crate) fn update(&mut self, model: &Model) -> Change {
        self.switched.copy_from_slice(&self.is_on);
        self.follow_parameters(model)
    }

    /// The same with the switches of the last update.
    pub(crate) fn follow_parameters(&mut self, model: &Model) -> Change {
        self.tape.replay(model);
        let holds = |guard: &Guard| match (self.tape.value(guard.number), &guard.need) {
            (value, Need::Value(old)) => value == *old,
            (value, Need::Sign(sign)) => sign * value > 0.0,
            (value, Need::Nonnegative) => value >= 0.0,
        };
        if !self.guards.iter().all(holds) {
            return Change::Everything;
        }
        let mut change = Change::Vectors;
        for &(place, slot, number) in &self.varying {
            let value = self.tape.value(number);
            if !value.is_finite() {
                return Change::Everything;
            }
            let old = std::mem::replace(stored(&mut self.program, &mut self.bounds, place, slot), value);
            if old != value && place.is_in_matrix() {
                change = Change::Matrices;
            }
        }
        let qp = &mut self.program.qp;
        for (k, is_on) in self.switched.iter().enumerate() {
            qp.lower[k] = if is_on[0] { self.bounds[0][k] } else { f64::NEG_INFINITY };
            qp.upper[k] = if is_on[1] { self.bounds[1][k] } else { f64::INFINITY };
        }
        qp.cones.clear();
        qp.cones.extend(self.cones.iter().filter(|cone| self.switched[qp.linear.len() + cone.0][0]));
        change
    }

    /// Whether the signs of its weights show the objective to be convex.
    pub(crate) fn is_evidently_convex(&self) -> bool {
        let is_nonnegative = |&weight: &Number| self.tape.value(weight) >= 0.0;
        self.convex_weights.as_ref().is_some_and(|weights| weights.iter().all(is_nonnegative))
            && self.program.squares.weights.iter().all(|&weight| weight >= 0.0)
    }

    /// The derivative of the Lagrangian by each entry of a parameter, at a solution with this gap; `None` if the conic form
    /// has absorbed some of it, or an atom's weight is so small that the gap hides the atom's value.
    pub(crate) fn derivatives(&self, solution: &Candidate, gap: f64, parameter: usize) -> Option<Vec<f64>> {
        let derivatives = self.derivatives_on_tape(solution).swap_remove(parameter);
        let least_weight = CLEAR_OF_GAP * gap / (1.0 + norm_inf(&derivatives));
        let hides = |guard: &Guard| match guard.need {
            Need::Value(_) => true,
            Need::Sign(_) => self.tape.value(guard.number).abs() < least_weight,
            Need::Nonnegative => false,
        };
        (!self.feeds(hides)[parameter]).then_some(derivatives)
    }

    /// For each parameter, whether any of the chosen guards depends on it.
    pub(super) fn feeds(&self, is_chosen: impl Fn(&Guard) -> bool) -> Vec<bool> {
        self.tape.sources(self.guards.iter().filter(|guard| is_chosen(guard)).map(|guard| guard.number))
    }

    fn derivatives_on_tape(&self, Candidate { x, y }: &Candidate) -> Vec<Vec<f64>> {
        let squares = &self.program.squares;
        let arguments = squares.arguments(x);
        let pull = |k: usize| 2.0 * squares.weights[k] * arguments[k];
        let derivative = |place: Place| match place {
            Place::Constant => 1.0,
            Place::Linear(j) => x[j],
            Place::Hessian(i, j) => 0.5 * x[i] * x[j],
            Place::Matrix(i, j) => y[x.len() + i] * x[j],
            Place::Bound(0, k) => -y[k].min(0.0),
            Place::Bound(_, k) => -y[k].max(0.0),
            Place::Form(j, k) => pull(k) * x[j],
            Place::Offset(k) => pull(k),
            Place::Weight(k) => arguments[k].powi(2),
        };
        self.tape.gradient(self.varying.iter().map(|&(place, _, number)| (number, derivative(place))))
    }
}

fn stored<'a>(
    program: &'a mut Program,
    bounds: &'a mut [Vec<f64>; 2],
    place: Place,
    slot: usize,
) -> &'a mut f64 {
    let Program { qp, squares, .. } = program;
    let Symmetric::Sparse(hessian) = &mut qp.hessian else { unreachable!("a template's is sparse") };
    match place {
        Place::Constant => &mut qp.constant,
        Place::Linear(j) => &mut qp.linear[j],
        Place::Hessian(..) => &mut hessian.values_mut()[slot],
        Place::Matrix(..) => &mut qp.matrix.values_mut()[slot],
        Place::Bound(side, k) => &mut bounds[side][k],
        Place::Form(..) => &mut squares.forms.values_mut()[slot],
        Place::Offset(k) => &mut squares.offsets[k],
        Place::Weight(k) => &mut squares.weights[k],
    }
}

/// Has the matrices store these places, even while they are zero. Returns the index of each among its matrix's values.
fn widen_patterns(program: &mut Program, places: impl Iterator<Item = Place>) -> Vec<usize> {
    let entries = Vec::from_iter(places.map(|place| match place {
        Place::Hessian(i, j) => Some((0, i, j)),
        Place::Matrix(i, j) => Some((1, i, j)),
        Place::Form(j, k) => Some((2, j, k)),
        _ => None,
    }));
    let Program { qp, squares, .. } = program;
    if let Symmetric::Dense(dense) = &qp.hessian {
        qp.hessian = Symmetric::Sparse(Sparse::from_dense(dense.as_ref()));
    }
    let Symmetric::Sparse(hessian) = &mut qp.hessian else { unreachable!("it was made sparse") };
    let mut matrices = [hessian, &mut qp.matrix, &mut squares.forms];
    for (part, matrix) in matrices.iter_mut().enumerate() {
        let own = entries.iter().flatten().filter(|entry| entry.0 == part);
        **matrix = matrix.widened(own.map(|&(_, i, j)| (i, j)));
    }
    let slot = |(part, i, j): (usize, usize, usize)| matrices[part].slot(i, j).expect("it was added");
    entries.into_iter().map(|entry| entry.map_or(0, slot)).collect()
}

fn guards(recorder: &mut Recorder<'_>, premises: &[Premise]) -> Result<Vec<Guard>> {
    let mut guards = Vec::new();
    for premise in premises {
        let (Premise::Signs(expr) | Premise::Nonnegative(expr) | Premise::Numbers(expr)) = premise;
        let forms = recorder.expand(expr)?;
        for &(unit, number) in forms.terms().iter().filter(|term| term.1.varies()) {
            let value = recorder.tape.value(number);
            let need = match (premise, unit) {
                (Premise::Numbers(_), _) | (Premise::Nonnegative(_), Unit::Column(_)) => Need::Value(value),
                (Premise::Nonnegative(_), _) => Need::Nonnegative,
                // An atom of no weight is left out, and its domain with it.
                (Premise::Signs(_), Unit::Curved(..)) if value == 0.0 => Need::Value(0.0),
                (Premise::Signs(_), Unit::Curved(..)) => Need::Sign(value.signum()),
                (Premise::Signs(_), _) => continue,
            };
            guards.push(Guard { number, need });
        }
    }
    Ok(guards)
}
