//! From a model to numbers, with the test of convexity.

use crate::error::{Error, ModelFault, Result};
use crate::linalg::vector::{Total, all_finite};
use crate::linalg::{Indefinite, MAX_DENSE_ORDER, Sparse, Symmetric, Threads, semidefinite};
use crate::model::expr::Op;
use crate::model::{Epigraph, Expander, Expr, Model, Sense, Terms, Weight};
use crate::program::{FeatureColumns, Program, Quadratic, SmoothRow, Squares, concavity, is_dense};

/// A program that may not be convex. Only [`Self::convex`] gives one that a method may have.
pub(crate) struct Lowered {
    program: Program,
    /// Every term is convex by its form, so the Hessian needs no test.
    evidently_convex: bool,
    /// How a kernel failed its test on the data.
    indefinite_kernel: Option<Error>,
}

/// The whole problem, as a minimisation, at its parameters' present values. Its constraints must be affine.
pub(crate) fn lower(model: &Model, threads: Threads) -> Result<Lowered> {
    let mut lowered = lower_objective(model, &model.objective.scaled(model.sense.sign()), threads)?;
    let (mut expander, mut terms) = (Expander::new(model), Terms::default());
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    for block in &model.variables {
        expander.push_limits(block, &mut lower, &mut upper)?;
    }
    lower.resize(model.columns(), f64::NEG_INFINITY);
    upper.resize(model.columns(), f64::INFINITY);
    for block in &model.constraints {
        debug_assert!(!block.body.traits().curved);

        let known = terms.linear.len();
        expander.expand(&block.body, &mut terms)?;
        expander.push_limits(block, &mut lower, &mut upper)?;
        let mut is_finite = terms.linear[known..].iter().all(|term| term.2.is_finite());
        for row in block.span() {
            for limit in [&mut lower[model.columns() + row], &mut upper[model.columns() + row]] {
                let shifted = terms.constants[row].taken_from(*limit);
                is_finite &=
                    terms.constants[row].value().is_finite() && shifted.is_finite() == limit.is_finite();
                *limit = shifted;
            }
        }
        if !is_finite {
            return Err(Error::Overflow { what: format!("the constraint `{}`", block.name.text) });
        }
    }
    let qp = &mut lowered.program.qp;
    (qp.lower, qp.upper) = (lower, upper);
    qp.cones = model.cones().collect();
    qp.smooth = smooth_rows(model);
    qp.matrix = Sparse::from_triplets(model.rows(), model.columns(), &terms.linear);
    if !all_finite(qp.matrix.values()) {
        return Err(Error::Overflow { what: "a constraint's coefficient".into() });
    }
    Ok(lowered)
}

/// The rows that hold the user's functions.
pub(super) fn smooth_rows(model: &Model) -> Vec<SmoothRow> {
    let row = |term: &Epigraph| {
        SmoothRow::new(term.row, term.first_column, &term.function, term.weight, &term.start)
    };
    model.epigraphs.iter().map(row).collect()
}

/// The constraints alone, with no limits on the rows that are not affine.
pub(crate) fn lower_affine_rows(model: &Model, threads: Threads) -> Result<Program> {
    let (mut affine, mut curved) = (model.clone(), Vec::new());
    affine.objective = Expr::default();
    for block in affine.constraints.iter_mut().filter(|block| block.body.traits().curved) {
        let weights = Expander::new(model).terms(&block.body)?.curved.into_iter().flat_map(|term| term.1);
        curved.extend(weights.map(|weight| model.columns() + block.start + weight.row as usize));
        block.body = block.body.with_curved_nodes(|node| Expr::zeros(node.dimensions()));
    }
    let mut program = lower(&affine, threads)?.unchecked();
    for k in curved {
        (program.qp.lower[k], program.qp.upper[k]) = (f64::NEG_INFINITY, f64::INFINITY);
    }
    Ok(program)
}

/// The minimisation of a scalar expression over the model's variables, with no constraint or bound.
pub(crate) fn lower_objective(model: &Model, objective: &Expr, threads: Threads) -> Result<Lowered> {
    objective.check()?;
    let n = model.columns();
    let features = model.features.iter().enumerate().map(|(index, feature)| {
        feature.gram.diagonal()?;
        Ok(FeatureColumns { columns: model.feature_columns(index), weight: 0.0, gram: feature.gram.clone() })
    });
    let mut builder = Builder {
        expander: Expander::new(model),
        quadratic: Quadratic::new(n),
        squares: Squares::none(n),
        features: features.collect::<Result<_>>()?,
        evidently_convex: true,
        indefinite_kernel: None,
        threads,
    };
    let terms = builder.expander.terms(objective)?;
    builder.quadratic.constant = terms.constants[0].value();
    let mut slopes = vec![Total::default(); n];
    terms.linear.iter().for_each(|&(_, column, value)| slopes[column as usize].add(value));
    builder.quadratic.linear = slopes.iter().map(|slope| slope.value()).collect();
    let linear_terms = slopes.iter().map(|slope| slope.size).collect();
    for (node, weights) in &terms.curved {
        builder.add(node, weights)?;
    }

    let Builder { quadratic, squares, features, evidently_convex, indefinite_kernel, .. } = builder;
    let qp = quadratic.unconstrained();
    let numbers =
        [&qp.linear[..], &[qp.constant], squares.forms.values(), &squares.offsets, &squares.weights];
    if !(numbers.into_iter().all(all_finite)
        && qp.hessian.is_finite()
        && features.iter().all(|f| f.weight.is_finite()))
    {
        return Err(Error::Overflow { what: "the objective".into() });
    }
    Ok(Lowered {
        program: Program { qp, squares, features, linear_terms, concavity: 0.0 },
        evidently_convex,
        indefinite_kernel,
    })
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

struct Builder<'a> {
    expander: Expander<'a>,
    quadratic: Quadratic,
    squares: Squares,
    features: Vec<FeatureColumns>,
    evidently_convex: bool,
    indefinite_kernel: Option<Error>,
    threads: Threads,
}

impl Builder<'_> {
    fn add(&mut self, node: &Expr, weights: &[Weight]) -> Result<()> {
        if node.traits().beyond_quadratic {
            let what = "an objective that is not quadratic, in an MPS or LP file,".into();
            return Err(Error::Unsupported { what, advice: "use CBF" });
        }
        let entries =
            weights.iter().map(|weight| (weight.index as usize, weight.value)).filter(|entry| entry.1 != 0.0);
        match node.op() {
            Op::Square(operand) => {
                let affine = self.expander.affine(operand)?;
                for (k, weight) in entries {
                    self.evidently_convex &= weight > 0.0;
                    self.squares.forms.push_column(affine.forms.column(k));
                    self.squares.offsets.push(affine.offsets[k]);
                    self.squares.weights.push(weight);
                }
            }
            Op::Times([a, b]) => {
                let (a, b) = (self.expander.affine(a)?, self.expander.affine(b)?);
                for (k, weight) in entries {
                    self.evidently_convex = false;
                    let (left, right) =
                        ((a.forms.column(k), a.offsets[k]), (b.forms.column(k), b.offsets[k]));
                    self.quadratic.add_product(weight, left, right)?;
                }
            }
            Op::QuadForm([operand, matrix]) => {
                let (affine, weight) = (self.expander.affine(operand)?, weights[0].value);
                if let Op::Gram(gram) = matrix.op() {
                    let inner = gram.matrix(self.threads)?;
                    let fault = gram.confirm_semidefinite(self.threads).err();
                    self.evidently_convex &= fault.is_none() && weight >= 0.0;
                    self.indefinite_kernel = self.indefinite_kernel.take().or(fault);
                    self.quadratic.add_form(weight, &affine.forms, &affine.offsets, inner)?;
                } else {
                    self.evidently_convex = false;
                    let inner = symmetric_part(&mut self.expander, matrix)?;
                    self.quadratic.add_form(weight, &affine.forms, &affine.offsets, &inner)?;
                }
            }
            Op::FeatureNorm(key) => {
                self.expander.model().feature(*key).map_err(|_| node.blame(ModelFault::ForeignHandle))?;
                self.features[key.index].weight += weights[0].value;
            }
            _ => return Err(node.blame(ModelFault::ForeignHandle)),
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
