//! From a model to numbers, with the test of convexity.
//!
//! Parameters are read at their present values, except for a template. There, whatever depends on one is left out of the
//! program, and listed with its place as a number on the tape.

use super::forms::{Recorder, Unit, factors};
use super::tape::Number;
use crate::error::{Error, ModelFault, Result};
use crate::linalg::vector::{Total, all_finite};
use crate::linalg::{Indefinite, MAX_DENSE_ORDER, Sparse, Symmetric, Threads, semidefinite};
use crate::model::expr::Op;
use crate::model::{Epigraph, Expander, Expr, Model, Sense, Terms};
use crate::program::{FeatureColumns, Program, Quadratic, SmoothRow, Squares, concavity, is_dense};

/// Expanding a row takes far more memory than keeping it, so a long constraint goes in parts.
const ROWS_AT_ONCE: usize = 1 << 18;

/// Where a number stands in a program.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Constant,
    Linear(usize),
    Hessian(usize, usize),
    Matrix(usize, usize),
    /// The lower side for 0 and the upper for 1, of a column or a row.
    Bound(usize, usize),
    /// A column's coefficient in a square.
    Form(usize, usize),
    Offset(usize),
    Weight(usize),
}

impl Place {
    pub(super) fn is_in_matrix(self) -> bool {
        matches!(self, Self::Hessian(..) | Self::Matrix(..) | Self::Form(..) | Self::Weight(_))
    }
}

/// A program that may not be convex. Only [`Self::convex`] gives one that a method may have.
pub(crate) struct Lowered {
    pub(super) program: Program,
    /// The terms that are yet to be added to it.
    pub(super) varying: Vec<(Place, Number)>,
    /// Those of the Hessian are semidefinite while these weights are nonnegative; `None` if no signs can show that.
    pub(super) convex_weights: Option<Vec<Number>>,
    /// Every term is convex by its form, so the Hessian needs no test.
    evidently_convex: bool,
    /// How a kernel failed its test on the data.
    indefinite_kernel: Option<Error>,
}

/// The whole problem, as a minimisation, at its parameters' present values. Its constraints must be affine.
pub(crate) fn lower(model: &Model, threads: Threads) -> Result<Lowered> {
    lower_with(&mut Recorder::new(model, false), threads)
}

/// The same, but for the terms that the recorder follows.
pub(super) fn lower_with(recorder: &mut Recorder<'_>, threads: Threads) -> Result<Lowered> {
    let model = recorder.expander.model();
    let mut lowered = Objective::lower(recorder, &model.objective.scaled(model.sense.sign()), threads)?;
    let (n, varying) = (model.columns(), &mut lowered.varying);
    let (mut bounds, mut terms) = (Expander::new(model).bounds()?, Terms::default());
    for (_, block, span) in model.blocks() {
        for (side, bound) in [block.bounds.lower(), block.bounds.upper()].into_iter().enumerate() {
            if let Some(bound) = bound.filter(|bound| recorder.follows(bound)) {
                let places = span.clone().map(|k| Place::Bound(side, k));
                varying.extend(places.zip(recorder.numbers(bound)?.into_iter().cycle()));
                bounds[side][span.clone()].fill(0.0);
            }
        }
    }
    for block in &model.constraints {
        debug_assert!(!block.body.traits().curved);
        if recorder.follows(&block.body) {
            let forms = recorder.expand(&block.body)?;
            for row in block.span() {
                for &(unit, number) in forms.of(row - block.start) {
                    match unit {
                        Unit::Column(j) => varying.push((Place::Matrix(row, j as usize), number)),
                        _ => varying
                            .extend([0, 1].map(|side| (Place::Bound(side, n + row), number.scaled(-1.0)))),
                    }
                }
            }
            continue;
        }
        for first in (0..block.body.len()).step_by(ROWS_AT_ONCE) {
            let (known, start) = (terms.linear.len(), block.start + first);
            terms.constants.clear();
            recorder.expander.expand_entries(
                &block.body,
                first..block.body.len().min(first + ROWS_AT_ONCE),
                &mut terms,
            )?;
            terms.linear[known..].iter_mut().for_each(|term| term.0 += start as u32);
            let mut is_finite = terms.linear[known..].iter().all(|term| term.2.is_finite());
            for bounds in &mut bounds {
                for (bound, constant) in bounds[n + start..].iter_mut().zip(&terms.constants) {
                    let shifted = constant.taken_from(*bound);
                    is_finite &= constant.value().is_finite() && shifted.is_finite() == bound.is_finite();
                    *bound = shifted;
                }
            }
            if !is_finite {
                return Err(Error::Overflow { what: format!("the constraint `{}`", block.name.text) });
            }
        }
    }
    let qp = &mut lowered.program.qp;
    let smooth = |term: &Epigraph| {
        SmoothRow::new(term.row, term.first_column, &term.function, term.weight, &term.start)
    };
    [qp.lower, qp.upper] = bounds;
    qp.cones = model.cones().collect();
    qp.smooth = model.epigraphs.iter().map(smooth).collect();
    qp.matrix = Sparse::from_triplets(model.rows(), n, &terms.linear);
    if !all_finite(qp.matrix.values()) {
        return Err(Error::Overflow { what: "a constraint's coefficient".into() });
    }
    Ok(lowered)
}

/// The constraints alone, with no bounds on the rows that are not affine.
pub(crate) fn lower_affine_rows(model: &Model, threads: Threads) -> Result<Program> {
    let (mut affine, mut curved) = (model.clone(), Vec::new());
    affine.objective = Expr::default();
    for block in affine.constraints.iter_mut().filter(|block| block.body.traits().curved) {
        let weights = Expander::new(model).terms(&block.body)?.curved.into_iter().flat_map(|term| term.1);
        curved.extend(weights.map(|weight| model.columns() + block.start + weight.row as usize));
        block.body = block.body.affine_part();
    }
    let mut program = lower(&affine, threads)?.unchecked();
    for k in curved {
        (program.qp.lower[k], program.qp.upper[k]) = (f64::NEG_INFINITY, f64::INFINITY);
    }
    Ok(program)
}

/// The minimisation of a scalar expression over the model's variables, with no constraint or bound.
pub(crate) fn lower_objective(model: &Model, objective: &Expr, threads: Threads) -> Result<Lowered> {
    Objective::lower(&mut Recorder::new(model, false), objective, threads)
}

/// The Hessian, the linear term and the constant of a scalar expression that is at most quadratic.
pub(crate) fn multiplied_out(
    model: &Model,
    scalar: &Expr,
    threads: Threads,
) -> Result<(Symmetric, Vec<f64>, f64)> {
    total(&lower_objective(model, scalar, threads)?.program)
}

/// The objective with its squares multiplied out.
fn total(program: &Program) -> Result<(Symmetric, Vec<f64>, f64)> {
    let mut total = Quadratic::of(&program.qp, 0);
    total.add_squares(&program.squares, &(0..program.squares.weights.len()).collect::<Vec<_>>())?;
    Ok(total.finish())
}

/// An objective under construction.
struct Objective<'a, 'm> {
    recorder: &'a mut Recorder<'m>,
    threads: Threads,
    quadratic: Quadratic,
    /// All but the quadratic, which replaces this one's at the end.
    lowered: Lowered,
}

impl<'a, 'm> Objective<'a, 'm> {
    fn lower(recorder: &'a mut Recorder<'m>, objective: &Expr, threads: Threads) -> Result<Lowered> {
        objective.check()?;
        let model = recorder.expander.model();
        let mut program = Program::of(Quadratic::new(0).unconstrained());
        program.squares = Squares::none(model.columns());
        for (index, feature) in model.features.iter().enumerate() {
            feature.gram.diagonal()?;
            let (columns, gram) = (model.feature_columns(index), feature.gram.clone());
            program.features.push(FeatureColumns { columns, weight: 0.0, gram });
        }
        let (varying, convex_weights) = (Vec::new(), Some(Vec::new()));
        let lowered =
            Lowered { program, varying, convex_weights, evidently_convex: true, indefinite_kernel: None };
        let mut this = Self { recorder, threads, quadratic: Quadratic::new(model.columns()), lowered };
        this.add_scalar(objective)?;

        let Self { quadratic, mut lowered, .. } = this;
        let Program { qp, squares, features, .. } = &mut lowered.program;
        *qp = quadratic.unconstrained();
        let numbers =
            [&qp.linear[..], &[qp.constant], squares.forms.values(), &squares.offsets, &squares.weights];
        let is_finite = numbers.into_iter().all(all_finite)
            && qp.hessian.is_finite()
            && features.iter().all(|feature| feature.weight.is_finite());
        if is_finite { Ok(lowered) } else { Err(Error::Overflow { what: "the objective".into() }) }
    }

    fn add_scalar(&mut self, scalar: &Expr) -> Result<()> {
        if self.recorder.follows(scalar) {
            let mut curved = Vec::new();
            for &(unit, number) in self.recorder.expand(scalar)?.of(0) {
                match unit {
                    Unit::One => self.add(Place::Constant, number),
                    Unit::Column(j) => self.add(Place::Linear(j as usize), number),
                    Unit::Curved(node, entry) => curved.push((node as usize, (entry as usize, number))),
                }
            }
            return curved.chunk_by(|a, b| a.0 == b.0).try_for_each(|run| {
                self.add_curved(&self.recorder.curved[run[0].0].clone(), run.iter().map(|term| term.1))
            });
        }
        let terms = self.recorder.expander.terms(scalar)?;
        let mut coefficients = vec![Total::default(); self.quadratic.linear.len()];
        terms.linear.iter().for_each(|&(_, column, value)| coefficients[column as usize].add(value));
        self.quadratic.constant = terms.constants[0].value();
        (self.quadratic.linear, self.lowered.program.linear_terms) =
            coefficients.iter().map(|coefficient| (coefficient.value(), coefficient.size)).unzip();
        terms.curved.iter().try_for_each(|(node, weights)| {
            self.add_curved(
                node,
                weights.iter().map(|weight| (weight.index as usize, Number::fixed(weight.value))),
            )
        })
    }

    fn add(&mut self, place: Place, number: Number) {
        match (place, number.as_fixed()) {
            (Place::Constant, Some(value)) => self.quadratic.constant += value,
            (Place::Linear(j), Some(value)) => self.quadratic.linear[j] += value,
            (Place::Hessian(i, j), Some(value)) => self.quadratic.add_entry(i, j, value),
            (Place::Weight(k), Some(value)) => self.lowered.program.squares.weights[k] += value,
            _ => self.lowered.varying.push((place, number)),
        }
    }

    /// Adds the weighted entries of a node that is not affine.
    fn add_curved(
        &mut self,
        node: &Expr,
        weights: impl Iterator<Item = (usize, Number)> + Clone,
    ) -> Result<()> {
        if node.traits().beyond_quadratic {
            let what = "an objective that is not quadratic, in an MPS or LP file,".into();
            return Err(Error::Unsupported { what, advice: "use CBF" });
        }
        let (_, first) = weights.clone().next().expect("a term has a weight");
        let (model, weights) = (self.recorder.expander.model(), weights.filter(|entry| !entry.1.is_zero()));
        match (node.op(), first.as_fixed()) {
            (Op::Square(operand), _) => self.add_squares(operand, weights),
            (Op::QuadForm([operand, matrix]), weight) if !self.recorder.follows(node) => match weight {
                Some(weight) => self.add_form(operand, matrix, weight),
                None => self.add_multiple(node, first),
            },
            (Op::FeatureNorm(key), Some(weight)) if model.feature(*key).is_ok() => {
                self.lowered.program.features[key.index].weight += weight;
                Ok(())
            }
            _ => self.add_products(node, weights),
        }
    }

    /// Squares stay as they are, since multiplying them out could cost accuracy and sparsity.
    fn add_squares(&mut self, operand: &Expr, weights: impl Iterator<Item = (usize, Number)>) -> Result<()> {
        let (fixed, varying) = match self.recorder.follows(operand) {
            true => (Expr::zeros(operand.dimensions()), Some(self.recorder.expand(operand)?)),
            false => (operand.clone(), None),
        };
        let fixed = self.recorder.expander.affine(&fixed)?;
        for (k, weight) in weights {
            let squares = &mut self.lowered.program.squares;
            let square = squares.weights.len();
            squares.forms.push_column(fixed.forms.column(k));
            squares.offsets.push(fixed.offsets[k]);
            squares.weights.push(0.0);
            self.add(Place::Weight(square), weight);
            self.lowered.evidently_convex &= weight.as_fixed().is_some_and(|weight| weight > 0.0);
            for &(unit, number) in varying.iter().flat_map(|forms| forms.of(k)) {
                match unit {
                    Unit::Column(j) => self.add(Place::Form(j as usize, square), number),
                    _ => self.add(Place::Offset(square), number),
                }
            }
        }
        Ok(())
    }

    /// A quadratic form of fixed numbers, which keeps a dense matrix dense.
    fn add_form(&mut self, operand: &Expr, matrix: &Expr, weight: f64) -> Result<()> {
        let (affine, lowered) = (self.recorder.expander.affine(operand)?, &mut self.lowered);
        let Op::Gram(gram) = matrix.op() else {
            lowered.evidently_convex = false;
            let inner = symmetric_part(&mut self.recorder.expander, matrix)?;
            return self.quadratic.add_form(weight, &affine.forms, &affine.offsets, &inner);
        };
        let (inner, fault) = (gram.matrix(self.threads)?, gram.confirm_semidefinite(self.threads).err());
        lowered.evidently_convex &= fault.is_none() && weight >= 0.0;
        lowered.indefinite_kernel = lowered.indefinite_kernel.take().or(fault);
        self.quadratic.add_form(weight, &affine.forms, &affine.offsets, inner)
    }

    /// The same under a weight that varies. Its convexity is tested once, here.
    fn add_multiple(&mut self, form: &Expr, weight: Number) -> Result<()> {
        let (hessian, linear, constant) = multiplied_out(self.recorder.expander.model(), form, self.threads)?;
        match (semidefinite(&hessian, self.threads)?, &mut self.lowered.convex_weights) {
            (Ok(()), Some(weights)) => weights.push(weight),
            (_, weights) => *weights = None,
        }
        let mut add = |place: Place, value: f64| {
            self.lowered.varying.extend((value != 0.0).then_some((place, weight.scaled(value))))
        };
        hessian.for_each(|i, j, value| add(Place::Hessian(i, j), value));
        linear.into_iter().enumerate().for_each(|(j, value)| add(Place::Linear(j), value));
        add(Place::Constant, constant);
        Ok(())
    }

    /// Multiplies out any other quadratic node, term by term.
    fn add_products(&mut self, node: &Expr, weights: impl Iterator<Item = (usize, Number)>) -> Result<()> {
        let [a, b] = factors(node).ok_or_else(|| node.blame(ModelFault::ForeignHandle))?;
        let (left, right) = (self.recorder.expand(&a)?, self.recorder.expand(&b)?);
        let entries = |(first, weight)| (first..a.len()).step_by(node.len()).map(move |k| (k, weight));
        for (k, weight) in weights.flat_map(entries) {
            self.lowered.evidently_convex = false;
            self.quadratic.admit(self.lowered.varying.len() + 2 * left.of(k).len() * right.of(k).len())?;
            for &(first, factor) in left.of(k) {
                let weighed = self.recorder.tape.times(weight, factor);
                for &(second, factor) in right.of(k) {
                    let product = self.recorder.tape.times(weighed, factor);
                    match (first, second) {
                        (Unit::Column(i), Unit::Column(j)) => {
                            self.add(Place::Hessian(i as usize, j as usize), product);
                            self.add(Place::Hessian(j as usize, i as usize), product);
                            self.lowered.convex_weights.take_if(|_| product.varies());
                        }
                        (Unit::Column(j), _) | (_, Unit::Column(j)) => {
                            self.add(Place::Linear(j as usize), product)
                        }
                        _ => self.add(Place::Constant, product),
                    }
                }
            }
        }
        Ok(())
    }
}

/// `(Q + Qᵀ)/2` of a square expression without variables.
pub(crate) fn symmetric_part(expander: &mut Expander<'_>, matrix: &Expr) -> Result<Symmetric> {
    let whole = expander.sparse(matrix)?;
    let (order, part) = (whole.rows(), whole.symmetrised().unwrap_or_else(|| whole.into_owned()));
    let is_full =
        part.nonzeros() > order && order <= MAX_DENSE_ORDER && is_dense(part.nonzeros(), order, order);
    Ok(if is_full { Symmetric::Dense(part.to_dense()) } else { Symmetric::Sparse(part) })
}

impl Lowered {
    /// The program, whether or not it is convex: for writing down, never for solving.
    pub(crate) fn unchecked(self) -> Program {
        self.program
    }

    /// The program, if its objective is convex.
    pub(crate) fn convex(self, model: &Model, threads: Threads) -> Result<Program> {
        let needed = if model.sense == Sense::Minimize { "convex" } else { "concave" };
        let refuse = |cause: String| Err(Error::NotConvex { needed, cause });

        let mut program = self.program;
        for (columns, feature) in program.features.iter().zip(&model.features) {
            if columns.weight < 0.0 {
                return refuse(format!("‖{}‖² has a weight of the wrong sign", feature.name));
            }
            feature.gram.confirm_semidefinite(threads)?;
        }
        if self.evidently_convex {
            return Ok(program);
        }
        let mut verdict = concavity(&program.qp, threads)?;
        let squares = &program.squares;
        let subtracts = squares.weights.iter().any(|&weight| weight < 0.0);
        if !squares.weights.is_empty() && (verdict != Ok(0.0) || subtracts) {
            // The parts are not all convex, but their sum may be.
            (program.qp.hessian, program.qp.linear, program.qp.constant) = total(&program)?;
            program.squares = Squares::none(program.qp.columns());
            // A square that is subtracted is no accident of rounding, so nothing is forgiven.
            verdict = match subtracts {
                true => semidefinite(&program.qp.hessian, threads)?.map(|()| 0.0),
                false => concavity(&program.qp, threads)?,
            };
        }
        match verdict {
            Ok(concavity) => Ok(Program { concavity, ..program }),
            Err(_) if let Some(fault) = self.indefinite_kernel => Err(fault),
            Err(Indefinite(column)) => refuse(format!(
                "its Hessian is not {} semidefinite; it curves the wrong way in a direction that involves `{}`",
                if model.sense == Sense::Minimize { "positive" } else { "negative" },
                model.column_name(column)
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Problem, Relation};

    #[test]
    fn a_long_constraint_keeps_its_rows_in_place() {
        let (count, mut problem) = (ROWS_AT_ONCE + 3, Problem::new());
        let (x, numbers) = (problem.scalar("x"), Expr::vector(Vec::from_iter((1..=count).map(|k| k as f64))));
        problem.constrain("short", Relation::at_most(-x, 0.0));
        problem.constrain("long", Relation::at_most(&numbers * x - 2.0 * &numbers, 0.0));
        let qp = lower(problem.model(), Threads::All).unwrap().unchecked().qp;
        assert!((1..=count).all(|k| qp.matrix.get(k, 0) == k as f64 && qp.upper[1 + k] == 2.0 * k as f64));
    }
}
