//! Checks convexity by the rules of disciplined convex programming (DCP), and canonicalises: every atom is replaced by its
//! conic form.
//!
//! An expression is a sum of linear terms and weighted atoms. It is convex if each atom with a positive
//! weight is convex and each with a negative weight concave, and if each atom's operands curve the way
//! that its monotonicity allows (Grant, Boyd and Ye, 2006). The weights are numbers, so signs are judged entry
//! by entry, at the parameters' present values.
//!
//! The result extends the problem: the user's variables and constraints keep their places, and with
//! them their multipliers. Squares that the objective adds up stay as they are, for the Hessian.

use rustc_hash::FxHashMap;

use super::collect::collect_norms;
use super::exact::above_form;
use super::hint::hint;
use super::products::{is_quadratic, needs_collecting, with_completed_squares};
use super::refusal::{Converted, Refusal, inexact};
use super::squares::{as_squares, root_as_norm};
use crate::cone::Cone;
use crate::enclosure::{Proved, Unproved, has_nonnegative_rest, signed_weights};
use crate::error::{Error, Result};
use crate::model::atom::{AtomKind, Monotonicity};
use crate::model::expr::functions::stack;
use crate::model::expr::{Op, Selection, Shape};
use crate::model::print::Printer;
use crate::model::{Bounds, Expander, Expr, Problem, Relation, Terms, Weight};

/// The same problem in linear and cone constraints with a quadratic objective; `None` if it is so already.
pub(crate) fn conic_form(problem: &Problem) -> Result<Option<Problem>> {
    Ok(convert(problem, Purpose::Solve).map_err(Refusal::into_error)?.map(|converted| converted.problem))
}

/// The same problem with its atoms, in which each term obeys the rules as it stands: roots of squares have become norms, squares
/// have been completed, and terms of no weight are gone. It must be convex. The norm of a feature vector may be anywhere.
pub(crate) fn disciplined_form(problem: &Problem) -> Result<Problem> {
    let converted = convert(problem, Purpose::Dualise).map_err(Refusal::into_error)?;
    Ok(converted.map_or_else(|| problem.clone(), |converted| converted.problem))
}

/// The expressions whose coefficients that form takes as plain numbers.
pub(crate) fn taken_as_numbers(problem: &Problem) -> Result<Vec<Expr>> {
    let converted = convert(problem, Purpose::Dualise).map_err(Refusal::into_error)?;
    let premises = converted.into_iter().flat_map(|converted| converted.premises);
    Ok(premises
        .filter_map(|premise| if let Premise::Numbers(expr) = premise { Some(expr) } else { None })
        .collect())
}

/// What a conic form took from the present values of an expression's parameters.
pub(crate) enum Premise {
    /// The signs of its atoms' weights.
    Signs(Expr),
    /// That no coefficient is negative, and no linear one positive either.
    Nonnegative(Expr),
    /// All its coefficients.
    Numbers(Expr),
}

/// The conic form, which holds for other values of the parameters as long as its premises do.
pub(crate) fn conic_form_with_premises(problem: &Problem) -> Result<(Problem, Vec<Premise>)> {
    let converted = convert(problem, Purpose::Resolve).map_err(Refusal::into_error)?;
    Ok(converted.map_or_else(|| (problem.clone(), Vec::new()), |done| (done.problem, done.premises)))
}

/// A conic form that rounds no number, and the matrices whose symmetric parts it takes to be positive semidefinite.
pub(crate) fn exact_conic_form(problem: &Problem) -> Result<Proved<(Problem, Vec<Expr>)>> {
    match convert(problem, Purpose::Prove) {
        Ok(None) => Ok(Ok((problem.clone(), Vec::new()))),
        Ok(Some(done)) => Ok(Ok((done.problem, done.semidefinite))),
        Err(Refusal::Proof(reason)) => Ok(Err(reason)),
        Err(Refusal::Problem(Error::Composition { .. }))
            if !matches!(conic_form(problem), Err(Error::Composition { .. })) =>
        {
            Ok(Err(Unproved::Unsupported(
                "an expression whose convexity rests on a rounded sign, or on completing a square",
            )))
        }
        Err(Refusal::Problem(error)) => Err(error),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Solve,
    /// It is to hold for other values of the parameters.
    Resolve,
    Prove,
    /// The atoms stay, for their conjugates.
    Dualise,
}

fn convert(problem: &Problem, purpose: Purpose) -> Converted<Option<Converter>> {
    let model = problem.checked()?;
    if model.is_conic() {
        return Ok(None);
    }
    let problem = &collect_norms(problem)?;
    let (model, mut converter) = (
        problem.model(),
        Converter {
            problem: problem.clone(),
            forms: FxHashMap::default(),
            place: String::new(),
            row: None,
            level: 1.0,
            purpose,
            premises: Vec::new(),
            semidefinite: Vec::new(),
        },
    );
    for (index, block) in model.constraints.iter().enumerate().filter(|(_, block)| block.body.traits().curved)
    {
        converter.place = format!("the constraint `{}`", block.name.text);
        let [lower, upper] = Expander::new(model).bounds_of(block)?;
        let constants = converter.terms(&block.body)?.constant_values();
        let gaps = [&lower, &upper].into_iter().flat_map(|bounds| {
            bounds.iter().zip(&constants).map(|(bound, constant)| (bound - constant).abs())
        });
        converter.level = gaps.filter(|gap| gap.is_normal()).reduce(f64::max).unwrap_or(1.0);
        let need = |row: usize| match (lower[row].is_finite(), upper[row].is_finite(), &block.bounds) {
            (.., Bounds::Cone(_)) => Need::Affine("only affine expressions may be put in a cone"),
            (true, true, _) => Need::Affine(
                "only affine expressions may be equated or bounded on both sides; one inequality may be enough",
            ),
            (true, false, _) => Need::Curved(-1.0),
            (false, has_upper, _) => Need::Curved(f64::from(has_upper)),
        };
        converter.problem.edit().constraints[index].body =
            converter.convert_rows(&block.body, &need, false).map_err(|mut refusal| {
                if let (Refusal::Problem(Error::Composition { part, .. }), Some(row)) =
                    (&mut refusal, converter.row)
                    && block.name.is_listed()
                {
                    *part = format!("the constraint `{}`", block.entry_name(row));
                }
                refusal
            })?;
    }
    (converter.place, converter.level) = ("the objective".into(), 1.0);
    converter.problem.edit().objective =
        converter.convert(&model.objective, Need::Curved(model.sense.sign()), true)?;
    converter.problem.checked()?;
    Ok(Some(converter))
}

/// How an expression may curve where it stands.
#[derive(Clone, Copy)]
enum Need {
    /// Convex for 1, concave for −1, and in any way for 0.
    Curved(f64),
    /// Not at all, for this reason.
    Affine(&'static str),
}

struct Converter {
    problem: Problem,
    /// The conic form of each atom met so far, and whether it may hold squares.
    forms: FxHashMap<(u64, bool), Expr>,
    /// The part of the problem that is being converted, for errors.
    place: String,
    /// After a refusal, the row of that part which is at fault, if only one can be.
    row: Option<usize>,
    /// How large the squares in it are likely to be. Their cone is well shaped only for values near 1.
    level: f64,
    purpose: Purpose,
    premises: Vec<Premise>,
    /// The matrices that a proof has yet to show positive semidefinite.
    semidefinite: Vec<Expr>,
}

impl Converter {
    /// An affine stand-in for `expr`; or a quadratic one, if it is added up in the objective.
    fn convert(&mut self, expr: &Expr, need: Need, in_objective: bool) -> Converted<Expr> {
        self.convert_rows(expr, &|_| need, in_objective)
    }

    fn convert_rows(
        &mut self,
        expr: &Expr,
        need: &dyn Fn(usize) -> Need,
        in_objective: bool,
    ) -> Converted<Expr> {
        if !expr.traits().curved {
            return Ok(expr.clone());
        }
        let terms = self.curved_terms(expr)?;
        let sides = |row: usize| if let Need::Curved(side) = need(row) { Some(side) } else { None };
        if !in_objective
            && self.purpose != Purpose::Prove
            && needs_collecting(&terms, &sides)
            && let Some(completed) = with_completed_squares(self.problem.model(), expr, &sides)?
        {
            let operands =
                terms.iter().filter(|term| is_quadratic(&term.0)).flat_map(|term| term.0.op().operands());
            operands.chain([expr]).for_each(|part| self.assume(Premise::Numbers, part));
            return self.convert_rows(&completed, need, false);
        }
        self.assume(Premise::Signs, expr);
        let weights_vary = self.purpose == Purpose::Resolve
            && Expander::deferring(self.problem.model())
                .terms(expr)?
                .curved
                .iter()
                .any(|term| term.0.takes_parameters() && term.0.traits().curved);
        let mut forms = FxHashMap::default();
        for (node, weights) in terms {
            // Signed so that a convex term needs a positive weight.
            let mut signed = Vec::new();
            for weight in weights.into_iter().filter(|weight| weight.value != 0.0) {
                match need(weight.row as usize) {
                    Need::Curved(0.0) => {}
                    Need::Curved(side) => signed.push(Weight { value: side * weight.value, ..weight }),
                    Need::Affine(reason) => {
                        self.row = Some(weight.row as usize);
                        return Err(self.refuse(&node, format!("is not affine, and {reason}")));
                    }
                }
            }
            if let Some(first) = signed.first() {
                let form = self.convert_term(&node, &signed, weights_vary, in_objective);
                self.row = signed.iter().all(|weight| weight.row == first.row).then_some(first.row as usize);
                forms.insert(node.serial(), form?);
            }
        }
        // A curved node that no weight reaches plays no part.
        Ok(expr.with_curved_nodes(|node| {
            forms.get(&node.serial()).cloned().unwrap_or_else(|| Expr::zeros(node.dimensions()))
        }))
    }

    fn assume(&mut self, premise: fn(Expr) -> Premise, expr: &Expr) {
        self.premises.extend(
            (matches!(self.purpose, Purpose::Resolve | Purpose::Dualise) && expr.traits().parameters)
                .then(|| premise(expr.clone())),
        );
    }

    fn terms(&self, expr: &Expr) -> Result<Terms> {
        // Conic forms use atoms too, in variables that only the extended problem has.
        Expander::new(self.problem.model()).terms(expr)
    }

    /// For a proof the weights are only signs, but exact ones.
    fn curved_terms(&self, expr: &Expr) -> Converted<Vec<(Expr, Vec<Weight>)>> {
        Ok(match self.purpose {
            Purpose::Prove => signed_weights(self.problem.model(), expr)?,
            _ => self.terms(expr)?.curved,
        })
    }

    fn convert_term(
        &mut self,
        node: &Expr,
        weights: &[Weight],
        weights_vary: bool,
        in_objective: bool,
    ) -> Converted<Expr> {
        // With a feature vector, convexity was tested in other variables, where other terms may have been collected.
        let is_kept = self.purpose == Purpose::Dualise && self.problem.model().features.is_empty();
        if (in_objective || is_kept) && !node.traits().beyond_quadratic {
            return Ok(node.clone());
        }

        let equivalent = match node.op() {
            Op::Atom(atom, operands) if atom.kind() == Some(AtomKind::SquareRoot) => {
                if operands[0].traits().curved {
                    self.assume(Premise::Numbers, &operands[0]);
                    let terms = self.terms(&operands[0])?;
                    let forms = terms.curved.iter().filter(|term| matches!(term.0.op(), Op::QuadForm(_)));
                    forms.for_each(|term| self.assume(Premise::Numbers, &term.0.op().operands()[1]));
                }
                match root_as_norm(self.problem.model(), &operands[0])? {
                    Some(_) if self.purpose == Purpose::Prove => {
                        return Err(inexact(
                            "the root of a sum of squares, which `norm` would state exactly",
                        ));
                    }
                    norm => norm,
                }
            }
            Op::QuadForm([x, matrix]) if self.purpose == Purpose::Prove => {
                let (sign, x) =
                    (weights[0].value.signum(), self.convert_operand(x, Monotonicity::Nonmonotonic, 1.0)?);
                if weights.iter().any(|weight| weight.value.signum() != sign) {
                    return Err(inexact("a quadratic form that is used with both signs"));
                }
                self.semidefinite.push(matrix.scaled(sign));
                return Ok(sign * above_form(&mut self.problem, &x, &matrix.scaled(sign))?);
            }
            Op::QuadForm([x, matrix]) => {
                self.assume(Premise::Numbers, matrix);
                let squares =
                    as_squares(self.problem.model(), x, matrix, self.level / weights[0].value.abs())?;
                let (sign, image) = squares.ok_or_else(|| {
                    self.refuse(node, "is neither convex nor concave: its matrix is indefinite".into())
                })?;
                Some(image.squared().summed().scaled(sign))
            }
            _ if self.purpose == Purpose::Dualise => self.simpler_for_dual(node)?,
            _ => None,
        };
        if let Some(equivalent) = equivalent {
            // All its users must want it to curve the same way.
            let sign = weights[0].value.signum();
            let need = if weights.iter().all(|weight| weight.value.signum() == sign) {
                Need::Curved(sign)
            } else {
                Need::Affine("it is used with both signs")
            };
            return self.convert(&equivalent, need, in_objective);
        }

        let curvature = match node.op() {
            Op::Atom(atom, _) => atom.curvature().sign(),
            Op::Square(_) => 1.0,
            Op::FeatureNorm(_) if self.purpose == Purpose::Dualise => 1.0,
            Op::FeatureNorm(_) if self.purpose == Purpose::Prove => {
                return Err(inexact("the norm of a feature vector in a constraint or an atom"));
            }
            Op::FeatureNorm(_) => {
                let what = format!("the norm of a feature vector in {}", self.place);
                return Err(Error::Unsupported {
                    what,
                    advice: "relax that constraint, or make the norm a term of the objective",
                }
                .into());
            }
            _ => {
                let rule = "multiplies two expressions with variables, and is no part of a convex quadratic";
                return Err(self.refuse(node, rule.into()));
            }
        };
        if weights.iter().any(|weight| weight.value * curvature < 0.0) {
            let (is, wanted) = if curvature > 0.0 { ("convex", "concave") } else { ("concave", "convex") };
            let rule =
                "a convex term may only be minimised or bounded from above, and a concave one the reverse";
            return Err(self.refuse(
                node,
                format!("is {is}, but its sign and its place call for a {wanted} term; {rule}"),
            ));
        }
        match node.op() {
            Op::Atom(..) => self.convert_atom(node, in_objective),
            Op::FeatureNorm(_) => Ok(node.clone()),
            _ => self.convert_square(&node.op().operands()[0], weights, weights_vary, in_objective),
        }
    }

    /// An equal term with fewer slopes: a squared norm as squares, or a quotient whose divisor is data.
    fn simpler_for_dual(&self, node: &Expr) -> Result<Option<Expr>> {
        Ok(match node.op() {
            Op::Square(norm)
                if let Op::Atom(atom, operands) = norm.op()
                    && atom.kind() == Some(AtomKind::EuclideanNorm) =>
            {
                Some(atom.scope().sums(&operands[0].squared()))
            }
            Op::Atom(atom, operands) if operands.get(1).is_some_and(Expr::is_data) => {
                let divisors = Expander::new(self.problem.model()).values(&operands[1])?;
                divisors.iter().all(|&divisor| divisor > 0.0).then(|| atom.as_quotient(operands)).flatten()
            }
            _ => None,
        })
    }

    fn convert_atom(&mut self, node: &Expr, in_objective: bool) -> Converted<Expr> {
        let in_objective = in_objective && self.purpose != Purpose::Dualise;
        let (Op::Atom(atom, operands), key) = (node.op(), (node.serial(), in_objective)) else {
            unreachable!("the caller matched an atom")
        };
        if let Some(form) = self.forms.get(&key) {
            return Ok(form.clone());
        }
        let curvature = atom.curvature().sign();
        let convert = |(k, operand)| self.convert_operand(operand, atom.monotonicity(k), curvature);
        let converted: Vec<Expr> = operands.iter().enumerate().map(convert).collect::<Converted<_>>()?;
        let form = if self.purpose == Purpose::Dualise {
            // A node that stays keeps its age, by which the dual orders its terms.
            let is_same = converted.iter().map(Expr::serial).eq(operands.iter().map(Expr::serial));
            if is_same {
                node.clone()
            } else {
                Expr::node(Op::Atom(atom.clone(), converted.into()), node.dimensions())
            }
        } else {
            let form = atom.conic_form(&mut self.problem, &converted);
            form.check()?;
            self.convert(&form, Need::Curved(curvature), in_objective)?
        };
        self.forms.insert(key, form.clone());
        Ok(form)
    }

    fn convert_operand(
        &mut self,
        operand: &Expr,
        monotonicity: Monotonicity,
        curvature: f64,
    ) -> Converted<Expr> {
        let need = match monotonicity {
            _ if !operand.traits().curved => return Ok(operand.clone()),
            Monotonicity::Increasing => Need::Curved(curvature),
            Monotonicity::Decreasing => Need::Curved(-curvature),
            Monotonicity::SignDependent if self.is_nonnegative(operand)? => Need::Curved(curvature),
            Monotonicity::SignDependent if self.is_nonnegative(&operand.scaled(-1.0))? => {
                Need::Curved(-curvature)
            }
            Monotonicity::SignDependent => Need::Affine(
                "it is inside a function that falls and then rises, with no known sign; `pos` gives it one",
            ),
            Monotonicity::Nonmonotonic => {
                Need::Affine("it is inside a function that neither rises nor falls")
            }
        };
        let level = std::mem::replace(&mut self.level, 1.0);
        let form = self.convert(operand, need, false)?;
        self.level = level;
        Ok(form)
    }

    fn convert_square(
        &mut self,
        operand: &Expr,
        weights: &[Weight],
        weights_vary: bool,
        in_objective: bool,
    ) -> Converted<Expr> {
        let x = self.convert_operand(operand, Monotonicity::SignDependent, 1.0)?;
        if in_objective || self.purpose == Purpose::Dualise {
            return Ok(x.squared());
        }
        if self.purpose == Purpose::Prove {
            self.level = 4.0_f64.powi((self.level.log2() / 2.0).round().clamp(-100.0, 100.0) as i32);
        }
        if weights_vary
            || self.purpose == Purpose::Prove
            || weights.iter().any(|weight| weight.row != weights[0].row)
        {
            let t = self.problem.auxiliary(x.dimensions());
            self.problem.require(Relation::in_triples(
                Cone::SecondOrder(3),
                [&t + 1.0, &t - 1.0, 2.0 / self.level.sqrt() * x],
            ));
            return Ok(self.level * t);
        }
        // They are only added up, so one cone bounds their sum, and the first entry carries it.
        let (t, first) = (self.problem.auxiliary(Shape::SCALAR), weights[0]);
        let roots: Vec<f64> =
            weights.iter().map(|weight| 2.0 * (weight.value.abs() / self.level).sqrt()).collect();
        let weighted =
            Expr::vector(roots).times(&x.select(weights.iter().map(|weight| weight.index as usize)));
        self.problem.require(Relation::second_order_cone(&t + 1.0, stack([&t - 1.0, weighted])));
        Ok(t.scaled(self.level / first.value.abs())
            .scattered(Selection::Range { start: first.index as usize, len: 1 }, x.dimensions()))
    }

    /// Whether it is a nonnegative sum of terms that are never negative.
    fn is_nonnegative(&mut self, expr: &Expr) -> Converted<bool> {
        let earlier = self.premises.len();
        self.assume(Premise::Nonnegative, expr);
        let (mut holds, curved) = if self.purpose == Purpose::Prove {
            (has_nonnegative_rest(self.problem.model(), expr)?, self.curved_terms(expr)?)
        } else {
            let terms = self.terms(expr)?;
            let is_constant = terms.linear.iter().all(|term| term.2 == 0.0);
            (is_constant && terms.constant_values().iter().all(|&constant| constant >= 0.0), terms.curved)
        };
        for (node, weights) in &curved {
            holds = holds
                && weights.iter().all(|weight| weight.value >= 0.0)
                && match node.op() {
                    Op::Atom(atom, operands) if atom.is_nonnegative(&vec![false; operands.len()]) => true,
                    Op::Atom(atom, operands) => atom.is_nonnegative(
                        &operands
                            .iter()
                            .map(|operand| self.is_nonnegative(operand))
                            .collect::<Converted<Vec<_>>>()?,
                    ),
                    op => matches!(op, Op::Square(_) | Op::FeatureNorm(_)),
                };
        }
        // Nothing relies on a sign that was not found.
        self.premises.truncate(if holds { usize::MAX } else { earlier });
        Ok(holds)
    }

    fn refuse(&self, node: &Expr, rule: String) -> Refusal {
        // A division by a variable is the cause of whatever it stands in.
        if let Err(division) = node.refuse_division() {
            return division.into();
        }
        let expression = Printer::for_code(self.problem.model()).expr(node);
        let rule = hint(node).map_or(rule.clone(), |hint| format!("{rule}; try {hint}"));
        Error::Composition { part: self.place.clone(), expression, rule }.into()
    }
}
