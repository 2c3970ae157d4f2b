//! Lowers a model once, with a note of every number that its parameters decide.

use super::forms::{Forms, MAX_TERMS, Recorder, Unit};
use super::tape::Number;
use super::{Guard, Need, Place, Template};
use crate::compile::canonicalise::Premise;
use crate::compile::lower::{multiplied_out, smooth_rows};
use crate::error::{Result, within_limit};
use crate::linalg::{Sparse, Symmetric, Threads, semidefinite};
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Model};
use crate::program::{Program, Qp, Squares};

type Entry = (u32, u32, Number);

struct Builder<'a> {
    model: &'a Model,
    recorder: Recorder<'a>,
    threads: Threads,
    varying: Vec<(Place, Number)>,
    /// The objective's terms, as (column, 0) for the linear ones.
    constant: Vec<Number>,
    linear: Vec<Entry>,
    /// The Hessian's terms from matrices that were found semidefinite, with the weights of those; and its other terms.
    definite: Vec<Entry>,
    weights_of_definite: Vec<Number>,
    others: Vec<Entry>,
    forms: Vec<Entry>,
    offsets: Vec<Number>,
    weights: Vec<Number>,
}

impl Template {
    /// The model must be conic, with no feature vector. `premises` are those of its conic form.
    pub(crate) fn new(model: &Model, premises: &[Premise], threads: Threads) -> Result<Self> {
        let mut builder = Builder {
            model,
            recorder: Recorder::new(model),
            threads,
            varying: Vec::new(),
            constant: Vec::new(),
            linear: Vec::new(),
            definite: Vec::new(),
            weights_of_definite: Vec::new(),
            others: Vec::new(),
            forms: Vec::new(),
            offsets: Vec::new(),
            weights: Vec::new(),
        };
        builder.add_objective()?;
        let ((matrix, limits), guards) = (builder.rows()?, builder.guards(premises)?);
        let (program, are_others_convex) = builder.program(matrix, &limits)?;
        let Builder { recorder, varying, weights_of_definite, .. } = builder;
        Ok(Self {
            is_on: vec![[true; 2]; program.qp.lower.len()],
            cones: program.qp.cones.clone(),
            program,
            tape: recorder.tape,
            varying,
            guards,
            limits,
            weights_of_definite,
            are_others_convex,
        })
    }
}

impl Builder<'_> {
    fn add_objective(&mut self) -> Result<()> {
        let objective = self.recorder.expand(&self.model.objective.scaled(self.model.sense.sign()))?;
        self.constant.push(objective.constant(0));
        self.linear.extend(objective.columns(0).map(|(j, number)| (j, 0, number)));
        let curved = objective.of(0).iter().filter_map(|&(unit, weight)| match unit {
            Unit::Curved(node, entry) => Some((node as usize, entry as usize, weight)),
            _ => None,
        });
        for run in Vec::from_iter(curved).chunk_by(|a, b| a.0 == b.0) {
            let node = self.recorder.curved[run[0].0].clone();
            if matches!(node.op(), Op::QuadForm(_)) && !node.traits().parameters {
                self.add_fixed_form(&node, run[0].2)?;
                continue;
            }
            let operands = node.op().operands().iter().map(|operand| self.recorder.expand(operand));
            let operands = operands.collect::<Result<Vec<Forms>>>()?;
            for &(_, k, weight) in run {
                match node.op() {
                    Op::Square(_) => {
                        let square = self.weights.len() as u32;
                        self.forms.extend(operands[0].columns(k).map(|(j, number)| (j, square, number)));
                        self.offsets.push(operands[0].constant(k));
                        self.weights.push(weight);
                    }
                    Op::QuadForm([x, _]) => {
                        for place in 0..x.len() * x.len() {
                            let weight = self.recorder.tape.times(weight, operands[1].constant(place));
                            self.add_product(
                                weight,
                                (&operands[0], place % x.len()),
                                (&operands[0], place / x.len()),
                            )?;
                        }
                    }
                    _ => self.add_product(weight, (&operands[0], k), (&operands[1], k))?,
                }
            }
        }
        Ok(())
    }

    fn add_fixed_form(&mut self, node: &Expr, weight: Number) -> Result<()> {
        let (hessian, linear, constant) = multiplied_out(self.model, node, self.threads)?;
        let is_definite = weight.varies() && semidefinite(&hessian, self.threads)?.is_ok();
        self.weights_of_definite.extend(is_definite.then_some(weight));
        let entries = if is_definite { &mut self.definite } else { &mut self.others };
        hessian.for_each(|i, j, value| entries.push((i as u32, j as u32, weight.scaled(value))));
        self.linear.extend(
            (0..).zip(linear).filter(|term| term.1 != 0.0).map(|(j, value)| (j, 0, weight.scaled(value))),
        );
        self.constant.push(weight.scaled(constant));
        Ok(())
    }

    fn add_product(&mut self, weight: Number, left: (&Forms, usize), right: (&Forms, usize)) -> Result<()> {
        let tape = &mut self.recorder.tape;
        for &(first, a) in left.0.of(left.1).iter().filter(|_| !weight.is_zero()) {
            let weighed = tape.times(weight, a);
            for &(second, b) in right.0.of(right.1) {
                match (first, second, tape.times(weighed, b)) {
                    (Unit::Column(i), Unit::Column(j), number) => {
                        self.others.extend([(i, j, number), (j, i, number)])
                    }
                    (Unit::Column(j), _, number) | (_, Unit::Column(j), number) => {
                        self.linear.push((j, 0, number))
                    }
                    (.., number) => self.constant.push(number),
                }
            }
            within_limit("the Hessian", self.others.len(), MAX_TERMS)?;
        }
        Ok(())
    }

    /// The matrix, and the lower and upper limits of the columns and the rows.
    fn rows(&mut self) -> Result<(Sparse, [Vec<f64>; 2])> {
        let (model, mut entries, mut limits) = (self.model, Vec::new(), Expander::new(self.model).limits()?);
        for (_, block, span) in model.blocks() {
            let body =
                (span.start >= model.columns()).then(|| self.recorder.expand(&block.body)).transpose()?;
            for (row, k) in (block.start as u32..).zip(0..span.len()) {
                entries
                    .extend(body.iter().flat_map(|body| body.columns(k)).map(|(j, number)| (row, j, number)));
            }
            for (side, limit) in [block.limits.lower(), block.limits.upper()].into_iter().enumerate() {
                let varying = limit.filter(|limit| limit.traits().parameters);
                let numbers = varying.map(|limit| self.recorder.numbers(limit)).transpose()?;
                for (k, index) in span.clone().enumerate() {
                    let own = numbers
                        .as_ref()
                        .map_or(Number::fixed(limits[side][index]), |numbers| numbers[k % numbers.len()]);
                    if limits[side][index].is_finite() {
                        let shift = body.as_ref().map(|body| body.constant(k).scaled(-1.0));
                        let shifted = self.recorder.tape.sum(shift.into_iter().chain([own]));
                        limits[side][index] = self.note(Place::Limit(side, index), shifted);
                    }
                }
            }
        }
        Ok((self.matrix((model.rows(), model.columns()), entries, Place::Matrix), limits))
    }

    /// The number's present value. If it varies, its place is kept.
    fn note(&mut self, place: Place, number: Number) -> f64 {
        self.varying.extend(number.varies().then_some((place, number)));
        self.recorder.tape.value(number)
    }

    /// Adds up repeated entries. One that varies is stored even while it is zero.
    fn matrix(
        &mut self,
        (rows, columns): (usize, usize),
        mut entries: Vec<Entry>,
        place: fn(usize) -> Place,
    ) -> Sparse {
        entries.sort_by_key(|entry| (entry.1, entry.0));
        let (mut matrix, mut column) = (Sparse::with_capacity(rows, columns, entries.len()), Vec::new());
        let mut runs = entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).peekable();
        for j in 0..columns as u32 {
            while let Some(run) = runs.next_if(|run| run[0].1 == j) {
                let sum = self.recorder.tape.sum(run.iter().map(|entry| entry.2));
                if !sum.is_zero() {
                    let value = self.note(place(matrix.nonzeros() + column.len()), sum);
                    column.push((run[0].0 as usize, value));
                }
            }
            matrix.push_column(column.drain(..));
        }
        matrix
    }

    fn vector(&mut self, numbers: Vec<Number>, place: fn(usize) -> Place) -> Vec<f64> {
        numbers.into_iter().enumerate().map(|(k, number)| self.note(place(k), number)).collect()
    }

    /// With whether the Hessian's other terms are fixed and semidefinite.
    fn program(&mut self, matrix: Sparse, [lower, upper]: &[Vec<f64>; 2]) -> Result<(Program, bool)> {
        use std::mem::take;
        let (model, n) = (self.model, self.model.columns());
        let (mut terms, mut linear) = (take(&mut self.linear), vec![Number::fixed(0.0); n]);
        terms.sort_by_key(|term| term.0);
        for run in terms.chunk_by(|a, b| a.0 == b.0) {
            linear[run[0].0 as usize] = self.recorder.tape.sum(run.iter().map(|term| term.2));
        }
        let are_others_convex = !self.others.iter().any(|entry| entry.2.varies()) && {
            let fixed = self.matrix((n, n), self.others.clone(), Place::Hessian);
            semidefinite(&Symmetric::Sparse(fixed), self.threads)?.is_ok()
        };
        let (curvatures, forms) =
            ([take(&mut self.others), take(&mut self.definite)].concat(), take(&mut self.forms));
        let (constant, offsets, weights) = (
            self.recorder.tape.sum(take(&mut self.constant)),
            take(&mut self.offsets),
            take(&mut self.weights),
        );

        let qp = Qp {
            hessian: Symmetric::Sparse(self.matrix((n, n), curvatures, Place::Hessian)),
            linear: self.vector(linear, Place::Linear),
            constant: self.note(Place::Constant, constant),
            matrix,
            lower: lower.clone(),
            upper: upper.clone(),
            cones: model.cones().collect(),
            smooth: smooth_rows(model),
        };
        let squares = Squares {
            forms: self.matrix((n, weights.len()), forms, Place::Form),
            offsets: self.vector(offsets, Place::Offset),
            weights: self.vector(weights, Place::Weight),
        };
        Ok((
            Program { qp, squares, features: Vec::new(), linear_terms: Vec::new(), concavity: 0.0 },
            are_others_convex,
        ))
    }

    fn guards(&mut self, premises: &[Premise]) -> Result<Vec<Guard>> {
        let mut guards = Vec::new();
        for premise in premises {
            let (Premise::Signs(expr) | Premise::Nonnegative(expr) | Premise::Numbers(expr)) = premise;
            let forms = self.recorder.expand(expr)?;
            for &(unit, number) in forms.terms().iter().filter(|term| term.1.varies()) {
                let value = self.recorder.tape.value(number);
                let need = match (premise, unit) {
                    (Premise::Numbers(_), _) | (Premise::Nonnegative(_), Unit::Column(_)) => {
                        Need::Value(value)
                    }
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
}
