//! Reads an expression in positive variables as a sum of monomials `c·Π xⱼ^aⱼ`.
//!
//! A maximum or a fractional power of a posynomial is no such sum, but its logarithm is convex in `y = log x` too. It becomes a
//! further factor of a term, as in a generalised geometric program (Boyd, Kim, Vandenberghe and Hassibi, 2007).

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::error::Error;
use crate::linalg::vector::Total;
use crate::linalg::{Sparse, Triplet};
use crate::model::atom::{Atom, AtomKind, Piece, log_sum_exp, max};
use crate::model::expr::Op;
use crate::model::expr::functions::{constant, stack};
use crate::model::{Expander, Expr};

/// A product with more terms than this is not multiplied out.
const MOST_MULTIPLIED: usize = 1000;

#[derive(Clone)]
pub(super) struct Term {
    pub(super) coefficient: f64,
    /// By column, with none that is zero.
    exponents: BTreeMap<usize, f64>,
    /// The logarithm of a further factor, which is convex in `y`.
    rest: Option<Expr>,
}

pub(super) type Signomial = Vec<Term>;

/// Why an expression is no signomial.
pub(super) enum Misfit {
    /// This node, by this rule.
    Node(Expr, &'static str),
    Other(Error),
}

impl From<Error> for Misfit {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Term {
    fn number(coefficient: f64) -> Self {
        Self { coefficient, exponents: BTreeMap::new(), rest: None }
    }

    fn of_logarithm(rest: Expr) -> Self {
        Self { rest: Some(rest), ..Self::number(1.0) }
    }

    pub(super) fn is_monomial(&self) -> bool {
        self.rest.is_none()
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        let mut exponents = self.exponents.clone();
        other.exponents.iter().for_each(|(&j, exponent)| *exponents.entry(j).or_default() += exponent);
        exponents.retain(|_, exponent| *exponent != 0.0);
        let rest = self.rest.iter().chain(&other.rest).cloned().reduce(|a, b| a + b);
        Self { coefficient: self.coefficient * other.coefficient, exponents, rest }
    }

    /// Of its size.
    pub(super) fn power(&self, p: f64) -> Self {
        let exponents = self.exponents.iter().map(|(&j, exponent)| (j, p * exponent)).collect();
        Self {
            coefficient: self.coefficient.abs().powf(p),
            exponents,
            rest: self.rest.as_ref().map(|rest| p * rest),
        }
    }
}

/// The logarithm of each positive term, as `Ay + b`. With a `number`, the data go by `A` and `b` with that after them.
pub(super) fn logarithms(terms: &[Term], y: &Expr, number: Option<usize>) -> Expr {
    let entries =
        (0..).zip(terms).flat_map(|(i, term)| term.exponents.iter().map(move |(&j, &a)| (i, j as u32, a)));
    let named = |letter: char, data: Expr| {
        number.map_or(data.clone(), |number| constant(format!("{letter}{number}"), data))
    };
    let exponents =
        Expr::sparse(Sparse::from_triplets(terms.len(), y.len(), &entries.collect::<Vec<Triplet>>()));
    let offsets = Expr::vector(Vec::from_iter(terms.iter().map(|term| term.coefficient.ln())));
    let rests = stack(terms.iter().map(|term| term.rest.clone().unwrap_or_default()));
    named('A', exponents).product(false, y) + named('b', offsets) + rests
}

/// The logarithm of a posynomial with a term.
pub(super) fn logarithm(terms: &[Term], y: &Expr, number: Option<usize>) -> Expr {
    let each = logarithms(terms, y, number);
    if terms.len() == 1 { each } else { log_sum_exp(each) }
}

/// With like monomials added up.
fn collected(terms: impl IntoIterator<Item = Term>) -> Signomial {
    let (mut places, mut sums) = (FxHashMap::default(), Vec::<(Term, Total)>::new());
    for term in terms {
        let key = Vec::from_iter(term.exponents.iter().map(|(&j, exponent)| (j, exponent.to_bits())));
        let place = if term.is_monomial() { *places.entry(key).or_insert(sums.len()) } else { sums.len() };
        let coefficient = term.coefficient;
        sums.extend((place == sums.len()).then(|| (term, Total::default())));
        sums[place].1.add(coefficient);
    }
    let terms = sums.into_iter().map(|(term, sum)| Term { coefficient: sum.value(), ..term });
    terms.filter(|term| term.coefficient != 0.0).collect()
}

pub(super) fn is_posynomial(terms: &[Term]) -> bool {
    !terms.is_empty() && terms.iter().all(|term| term.coefficient > 0.0)
}

pub(super) struct Reader<'a> {
    pub(super) expander: Expander<'a>,
    /// The logarithms of all the columns.
    pub(super) y: Expr,
    known: FxHashMap<u64, Rc<[Signomial]>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(expander: Expander<'a>, y: Expr) -> Self {
        Self { expander, y, known: FxHashMap::default() }
    }

    /// One for each entry.
    pub(super) fn read(&mut self, expr: &Expr) -> Result<Vec<Signomial>, Misfit> {
        let terms = self.expander.terms(expr)?;
        let mut rows = vec![Vec::new(); expr.len()];
        for (node, weights) in
            terms.curved.iter().rev().filter(|term| term.1.iter().any(|weight| weight.value != 0.0))
        {
            let entries = match self.known.get(&node.serial()) {
                Some(entries) => Rc::clone(entries),
                None => self.read_node(node)?.into(),
            };
            for weight in weights {
                let own = entries[weight.index as usize].iter();
                rows[weight.row as usize].extend(own.map(|term| term.times(&Term::number(weight.value))));
            }
            self.known.insert(node.serial(), entries);
        }
        for &(row, column, coefficient) in &terms.linear {
            rows[row as usize]
                .push(Term { exponents: [(column as usize, 1.0)].into(), ..Term::number(coefficient) });
        }
        let rows = rows.into_iter().zip(terms.constant_values());
        Ok(rows
            .map(|(terms, constant)| collected(terms.into_iter().chain([Term::number(constant)])))
            .collect())
    }

    fn read_node(&mut self, node: &Expr) -> Result<Vec<Signomial>, Misfit> {
        let operands = match node.op() {
            Op::QuadForm([x, matrix]) => return self.read(&x.inner_product(&matrix.product(false, x))),
            Op::Atom(atom, operands) if let Some(quotient) = atom.as_quotient(operands) => {
                return self.read(&quotient);
            }
            op => op.operands().iter().map(|operand| self.read(operand)).collect::<Result<Vec<_>, _>>()?,
        };
        let entry = |k: usize| {
            let own =
                Vec::from_iter(operands.iter().flat_map(|entries| entries[k..].iter().step_by(node.len())));
            match node.op() {
                Op::Atom(..) if !own.iter().all(|terms| is_posynomial(terms)) => {
                    Err("is of something that need not be positive")
                }
                Op::Atom(atom, _) => self.of_atom(&**atom, &own),
                _ => self.product(own[0], own[own.len() - 1]),
            }
        };
        (0..node.len()).map(entry).collect::<Result<_, _>>().map_err(|rule| Misfit::Node(node.clone(), rule))
    }

    fn product(&self, a: &[Term], b: &[Term]) -> Result<Signomial, &'static str> {
        if a.len().min(b.len()) <= 1 || a.len() * b.len() <= MOST_MULTIPLIED {
            Ok(collected(a.iter().flat_map(|first| b.iter().map(|second| first.times(second)))))
        } else if is_posynomial(a) && is_posynomial(b) {
            Ok(vec![Term::of_logarithm(logarithm(a, &self.y, None) + logarithm(b, &self.y, None))])
        } else {
            Err("multiplies long sums that have negative terms")
        }
    }

    /// Of a posynomial.
    fn power(&self, terms: &[Term], p: f64) -> Result<Term, &'static str> {
        match terms {
            [term] if p > 0.0 || term.is_monomial() => Ok(term.power(p)),
            _ if p > 0.0 => Ok(Term::of_logarithm(p * logarithm(terms, &self.y, None))),
            _ => Err("divides by something other than a monomial"),
        }
    }

    /// `own` are the posynomials that go into one entry.
    fn of_atom(&self, atom: &dyn Atom, own: &[&Signomial]) -> Result<Signomial, &'static str> {
        let powers = |p: &dyn Fn(usize) -> f64| {
            (0..own.len()).map(|k| self.power(own[k], p(k))).collect::<Result<Vec<_>, _>>()
        };
        let settings = atom.settings();
        match (atom.kind(), atom.piece(), atom.name()) {
            (Some(AtomKind::Power(p)), ..) => powers(&|_| p),
            (Some(AtomKind::SquareRoot), ..) => powers(&|_| 0.5),
            (Some(AtomKind::Reciprocal), ..) => powers(&|_| -1.0),
            (_, Some(Piece::Abs), _) => Ok(own[0].clone()),
            (_, Some(Piece::Maximum | Piece::Largest(1)), _) => Ok(vec![Term::of_logarithm(max(stack(
                own.iter().map(|terms| logarithm(terms, &self.y, None)),
            )))]),
            (.., "norm" | "norm_p") => {
                let p = settings.first().copied().unwrap_or(2.0);
                Ok(vec![self.power(&powers(&|_| p)?, p.recip())?])
            }
            (.., "geo_mean" | "weighted_geo_mean") => {
                let factors = powers(&|k| settings.get(k).copied().unwrap_or(1.0 / own.len() as f64))?;
                Ok(vec![factors.iter().fold(Term::number(1.0), |product, factor| product.times(factor))])
            }
            _ => Err("is no sum, product, power or maximum, which are all that a geometric program has"),
        }
    }
}
