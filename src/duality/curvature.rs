//! Sorts the objective's quadratic terms by how each enters the dual.
//!
//! - Squares of a variable's **own** entries are collected into `Σ Dⱼ(xⱼ − cⱼ)²`, and the variable is then
//!   minimised out in closed form. So is a variable whose one term is a small definite `xᵀQx`.
//! - Any other square `w·u²` is the maximum over `ν` of `νu − ν²/4w`: its **conjugate**.
//! - The rest, such as a large sparse `xᵀQx`, is the maximum of its **tangents**, taken at a copy of
//!   the variables. That is Dorn's dual, and nothing is inverted.

use nalgebra::DMatrix;

use super::separable_term::SeparableTerm;
use super::sign::signs;
use crate::compile::{lower_objective, symmetric_part};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::model::expr::functions::constant;
use crate::model::expr::{Op, Selection, Shape};
use crate::model::{Expander, Expr, Name, Problem, ToExpr};

/// `Q` is inverted only if the problem has at most this many columns and rows together, since the
/// dual's Hessian is then dense in all the multipliers,
const INVERTIBLE_SIZE: usize = 100;
/// and only if that loses no more than about six digits.
const INVERTIBLE_CONDITION: f64 = 1e6;

/// A variable's own quadratic term.
#[derive(Clone)]
pub(super) enum Own {
    None,
    /// `Σ Dⱼ(xⱼ − cⱼ)²`, with `D ≥ 0` and `c` of the variable's shape. Which weights are zero never changes.
    Diagonal {
        weights: Expr,
        centre: Expr,
    },
    /// `xᵀQx`, by `Q⁻¹`.
    Inverse(Expr),
}

/// The quadratic terms, sorted.
pub(super) struct Curvature {
    /// For each variable.
    pub(super) own: Vec<Own>,
    /// The weight of each feature vector's `‖w‖²`.
    pub(super) norms: Vec<Expr>,
    /// The least value of the own squares.
    pub(super) constant: Expr,
    /// Whether the tangents' terms might stop being convex without the squares, at other values of the parameters.
    pub(super) has_passing_split: bool,
    /// As (operand, weight, whether the weight is always positive).
    conjugates: Vec<(Expr, Expr, bool)>,
    /// As (node, weight).
    tangents: Vec<(Expr, Expr)>,
}

impl Curvature {
    pub(super) fn sort(expander: &mut Expander<'_>, terms: Vec<(Expr, Expr)>) -> Result<Self> {
        let model = expander.model();
        let mut sorted = Self {
            own: vec![Own::None; model.variables.len()],
            norms: vec![Expr::default(); model.features.len()],
            constant: Expr::default(),
            has_passing_split: false,
            conjugates: Vec::new(),
            tangents: Vec::new(),
        };
        let mut squares = Vec::new();
        for (node, weight) in terms {
            match (node.op(), as_squares(expander, &node, &weight)?) {
                (Op::FeatureNorm(key), _) => sorted.norms[key.index] += weight,
                (_, Some((operand, weight))) if !signs(expander, &weight)?.negative => {
                    squares.push((operand, weight))
                }
                _ => sorted.tangents.push((node, weight)),
            }
        }
        // Tangents lie below a term only if it is convex. If these terms are not, the whole objective is.
        let threads = Threads::All;
        if lower_objective(model, &total(&sorted.tangents), threads)?.convex(model, threads).is_err() {
            sorted.tangents.extend(squares.drain(..).map(|(operand, weight)| (operand.squared(), weight)));
        }
        sorted.has_passing_split = !squares.is_empty()
            && (sorted.tangents.iter())
                .any(|(node, weight)| node.traits().parameters || weight.traits().parameters);
        let mut in_tangents = vec![0_usize; model.variables.len()];
        for (node, _) in &sorted.tangents {
            node.variable_indices().into_iter().for_each(|variable| in_tangents[variable] += 1);
        }
        let mut owned = vec![Vec::new(); model.variables.len()];
        for (operand, weight) in squares {
            let is_positive = signs(expander, &weight)?.is_positive();
            match SeparableTerm::of(expander, &operand)? {
                Some(own) if in_tangents[own.variable] > 0 => {
                    in_tangents[own.variable] += 1;
                    sorted.tangents.push((operand.squared(), weight));
                }
                Some(own) if is_positive || !weight.traits().parameters => {
                    owned[own.variable].push((own, weight))
                }
                _ => sorted.conjugates.push((operand, weight, is_positive)),
            }
        }
        for (variable, terms) in owned.iter().enumerate().filter(|(_, terms)| !terms.is_empty()) {
            sorted.own[variable] =
                sorted.collect(expander, model.variables[variable].body.dimensions(), terms)?;
        }
        for (node, weight) in std::mem::take(&mut sorted.tangents) {
            match small_inverse(expander, &node, &weight)? {
                Some((variable, inverse)) if in_tangents[variable] == 1 => {
                    sorted.own[variable] = Own::Inverse(inverse)
                }
                _ => sorted.tangents.push((node, weight)),
            }
        }
        Ok(sorted)
    }

    /// Completes the square of one variable's terms `weight ∘ (a∘x + b)²`. Multiplying them out instead
    /// would leave constants that cancel.
    fn collect(
        &mut self,
        expander: &mut Expander<'_>,
        shape: Shape,
        terms: &[(SeparableTerm, Expr)],
    ) -> Result<Own> {
        let total = |part: &dyn Fn(&SeparableTerm, &Expr) -> Expr| {
            let spread =
                terms.iter().map(|(own, weight)| part(own, weight).scattered(own.entries.clone(), shape));
            spread.fold(Expr::zeros(shape), |sum, term| sum.plus(&term))
        };
        let weights = total(&|own, weight| weight.times(&own.factor.squared()));
        let mut is_taken = vec![false; shape.len()];
        let mut entries = terms.iter().flat_map(|(own, _)| own.entries.iter());
        let overlap = entries.any(|k| std::mem::replace(&mut is_taken[k], true));
        if !overlap || terms.iter().all(|(own, _)| own.offset.is_zero()) {
            return Ok(Own::Diagonal {
                weights,
                centre: total(&|own, _| -own.offset.times(&own.factor.reciprocal())),
            });
        }
        // The centre is a weighted mean. Where there is no weight, any divisor but zero will do.
        let unweighted: Vec<f64> =
            expander.values(&weights)?.iter().map(|&weight| f64::from(weight == 0.0)).collect();
        let divisor = weights.plus(&Expr::dense(unweighted, shape));
        let centre =
            -total(&|own, weight| weight.times(&own.factor).times(&own.offset)).times(&divisor.reciprocal());
        for (own, weight) in terms {
            let at_centre = own
                .factor
                .times(&centre.selected(own.entries.clone(), own.factor.dimensions()))
                .plus(&own.offset);
            self.constant += weight.inner_product(&at_centre.squared());
        }
        Ok(Own::Diagonal { weights, centre })
    }

    /// Gives the dual a variable for each conjugate and each copy. Returns the terms of the dual
    /// function that these add, and adds to `seeds` the linear terms that replace the quadratic ones. The new slopes are left
    /// for `letters` to name.
    pub(super) fn linearise(
        &self,
        expander: &mut Expander<'_>,
        dual: &mut Problem,
        seeds: &mut Vec<(Expr, Expr)>,
        letters: &mut Vec<(usize, char)>,
    ) -> Result<Expr> {
        let mut value = Expr::default();
        for (operand, weight, is_positive) in &self.conjugates {
            letters.push((dual.model().variables.len(), 'ν'));
            let nu = dual.add_variable::<f64>(Name::new(""), operand.dimensions()).to_expr();
            // A weight that may be zero cannot be divided by, so ν is then measured in units of 2w.
            let (slope, price) = match is_positive {
                true => (nu.clone(), weight.reciprocal().scaled(0.25)),
                false => (weight.times(&nu).scaled(2.0), weight.clone()),
            };
            seeds.push((operand.clone(), slope));
            value -= price.inner_product(&nu.squared());
        }
        let copies = self.copies(expander, dual)?;
        for (node, weight) in &self.tangents {
            // T(x) ≥ T(x̃) + ∇T(x̃)ᵀ(x − x̃), written in the term's own operands.
            let copied = substitute(node, &copies);
            value -= weight.inner_product(&copied);
            match (node.op(), copied.op()) {
                (Op::Square(u), Op::Square(at)) => seeds.push((u.clone(), weight.times(at).scaled(2.0))),
                (Op::Times([a, b]), Op::Times([a_at, b_at])) => {
                    seeds.extend([(a.clone(), weight.times(b_at)), (b.clone(), weight.times(a_at))]);
                }
                (Op::QuadForm([u, matrix]), Op::QuadForm([at, _])) => {
                    let slope = match is_symmetric(expander, matrix)? {
                        true => matrix.product(false, at).scaled(2.0),
                        false => matrix.product(false, at).plus(&matrix.product(true, at)),
                    };
                    seeds.push((u.clone(), weight.times(&slope)));
                }
                _ => value += copied.check().map_or_else(Expr::invalid, |()| Expr::default()),
            }
        }
        Ok(value)
    }

    /// A copy in the dual of each variable that a tangent needs, on just the entries that are curved.
    fn copies(&self, expander: &mut Expander<'_>, dual: &mut Problem) -> Result<Vec<Option<Expr>>> {
        let (model, sum) = (expander.model(), total(&self.tangents));
        if sum.traits().features {
            let what = "a feature vector inside a product or a quadratic form".into();
            return Err(Error::Unsupported { what, advice: "write the term as a sum of squares" });
        }
        let program = lower_objective(model, &sum, Threads::All)?.unchecked();
        let mut is_curved = vec![sum.traits().parameters; model.columns()];
        program.qp.hessian.for_each(|_, j, _| is_curved[j] = true);
        program.squares.forms.entries().for_each(|(j, _, _)| is_curved[j] = true);
        let mut copies = vec![None; model.variables.len()];
        for variable in sum.variable_indices() {
            let (block, shape) = (&model.variables[variable], model.variables[variable].body.dimensions());
            let entries: Selection = (0..shape.len()).filter(|k| is_curved[block.start + k]).collect();
            let copy = dual.add_variable::<f64>(
                block.name.part(shape, &entries, ""),
                block.body.part(&entries).dimensions(),
            );
            copies[variable] = Some(copy.stored().scattered(entries, shape));
        }
        Ok(copies)
    }
}

/// The same expression in the copies of its variables.
fn substitute(expr: &Expr, copies: &[Option<Expr>]) -> Expr {
    expr.rebuilt(
        |node| !node.is_data() && !matches!(node.op(), Op::Variable(_)),
        |leaf| match leaf.op() {
            Op::Variable(key) => copies[key.index].clone().expect("every variable of a tangent has a copy"),
            _ => leaf.clone(),
        },
    )
}

fn total(terms: &[(Expr, Expr)]) -> Expr {
    terms.iter().map(|(node, weight)| weight.times(node).summed()).sum()
}

/// The operand and the weights, if the term is a weighted sum of squares.
fn as_squares(expander: &mut Expander<'_>, node: &Expr, weight: &Expr) -> Result<Option<(Expr, Expr)>> {
    match node.op() {
        Op::Square(operand) => Ok(Some((operand.clone(), weight.clone()))),
        Op::QuadForm([operand, matrix]) if matches!(matrix.op(), Op::Constant(_) | Op::Uniform(_)) => {
            let matrix = expander.sparse(matrix)?;
            let diagonal =
                || Expr::vector((0..operand.len()).map(|j| matrix.get(j, j)).collect::<Vec<f64>>());
            Ok(matrix.entries().all(|(i, j, _)| i == j).then(|| (operand.clone(), weight.times(&diagonal()))))
        }
        _ => Ok(None),
    }
}

/// Whether the matrix is symmetric for every value of its parameters.
fn is_symmetric(expander: &mut Expander<'_>, matrix: &Expr) -> Result<bool> {
    let is_gram = matches!(matrix.op(), Op::Gram(_));
    Ok(is_gram || (!matrix.traits().parameters && expander.sparse(matrix)?.symmetrised().is_none()))
}

/// The variable and `(weight·Q)⁻¹`, if the term is `weight·xᵀQx` and that inverse is harmless.
fn small_inverse(expander: &mut Expander<'_>, node: &Expr, weight: &Expr) -> Result<Option<(usize, Expr)>> {
    let model = expander.model();
    let (Op::QuadForm([operand, matrix]), Some(weight)) = (node.op(), weight.as_uniform()) else {
        return Ok(None);
    };
    let (Op::Variable(key), Op::Constant(data)) = (operand.op(), matrix.op()) else { return Ok(None) };
    if model.columns() + model.rows() > INVERTIBLE_SIZE {
        return Ok(None);
    }
    let mut dense = DMatrix::zeros(operand.len(), operand.len());
    symmetric_part(expander, matrix)?.for_each(|i, j, value| dense[(i, j)] = weight.signum() * value);
    let size = dense.norm();
    let Some(inverse) = dense.cholesky().map(|factor| factor.inverse()) else { return Ok(None) };
    let is_harmless = size * inverse.norm() <= INVERTIBLE_CONDITION && weight != 0.0;
    let inverse = (&inverse + inverse.transpose()) * (weight.signum() / 2.0);
    let inverse =
        data.name.as_ref().map_or_else(|| inverse.to_expr(), |name| constant(format!("{name}⁻¹"), &inverse));
    Ok(is_harmless.then(|| (key.index, inverse.scaled(weight.recip()))))
}
