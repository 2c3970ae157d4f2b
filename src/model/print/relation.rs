//! One constraint as text.

use super::expression::terms;
use super::{MOST_SHOWN, Printer};
use crate::cone::Cone;
use crate::model::expr::functions::constant;
use crate::model::expr::{Op, Selection, Shape, sum_of_terms};
use crate::model::{Block, Bounds, Expr, Membership};

impl Printer<'_> {
    pub(crate) fn relation(&mut self, block: &Block) -> String {
        match &block.bounds {
            Bounds::Cone(set) => self.membership(set, &block.body),
            bounds => match as_matrices(&block.body, bounds, block.name.symmetric_order()) {
                Some((body, bounds)) => self.comparison(&body, &bounds),
                None => self.comparison(&block.body, bounds),
            },
        }
    }

    /// A line with its name for each run of a constraint's entries, if its terms fall into runs that do not overlap.
    pub(super) fn relations_by_runs(&mut self, block: &Block) -> Option<Vec<(String, String)>> {
        let (terms, false) = terms(&block.body) else { return None };
        let run = |(_, term): &(f64, &Expr)| match term.op() {
            Op::Scatter(Selection::Range { start, len }, _) => Some([*start, start + len]),
            _ => None,
        };
        let runs = Vec::from_iter(terms.iter().filter_map(run));
        let mut ends = [runs.as_flattened(), &[0, block.body.len()]].concat();
        ends.sort_unstable();
        ends.dedup();
        let is_cut = |[start, end]: &[usize; 2]| ends.iter().any(|other| start < other && other < end);
        if runs.is_empty()
            || ends.len() > MOST_SHOWN
            || runs.iter().any(is_cut)
            || block.bounds.cone().is_some()
        {
            return None;
        }
        let line = |pair: &[usize]| {
            let entries = Selection::Range { start: pair[0], len: pair[1] - pair[0] };
            let part = |whole: &Expr| {
                if whole.len() == 1 { whole.clone() } else { whole.part(&entries).simplified() }
            };
            let name = block.name.part(block.body.dimensions(), &entries, "").text;
            (self.comparison(&part(&block.body), &block.bounds.map(part)), name)
        };
        Some(ends.windows(2).map(line).collect())
    }

    fn comparison(&mut self, body: &Expr, bounds: &Bounds) -> String {
        let is_absent = |bound: &Expr| bound.as_uniform().is_some_and(f64::is_infinite);
        let (symbol, bound) = match bounds {
            Bounds::None | Bounds::Cone(_) => return self.expr(body),
            Bounds::Equal(bound) => ("=", bound),
            Bounds::Lower(bound) => ("≥", bound),
            Bounds::Upper(bound) => ("≤", bound),
            Bounds::Between(lower, upper) if is_absent(upper) => ("≥", lower),
            Bounds::Between(lower, upper) if is_absent(lower) => ("≤", upper),
            Bounds::Between(lower, upper)
                if body.len() > 1 && body.as_variable().is_none() && is_symmetric_range(lower, upper) =>
            {
                let is_negated = terms(body).0.iter().all(|term| term.0 < 0.0);
                return format!(
                    "‖{}‖_∞ ≤ {}",
                    self.expr(&if is_negated { -body } else { body.clone() }),
                    self.expr(upper)
                );
            }
            Bounds::Between(lower, upper) => {
                return format!("{} ≤ {} ≤ {}", self.expr(lower), self.expr(body), self.expr(upper));
            }
        };
        // `a − b ≤ 0` was `a ≤ b` before its variables were brought to one side.
        if let (Op::Add([left, right]), true) = (body.op(), bound.is_zero())
            && let Some((left, right)) = [(left, right), (right, left)]
                .into_iter()
                .find(|(left, right)| is_negative(right) && !is_negative(left))
        {
            return format!("{} {symbol} {}", self.expr(left), self.expr(&-right));
        }
        format!("{} {symbol} {}", self.expr(body), self.expr(bound))
    }

    fn membership(&mut self, set: &Membership, body: &Expr) -> String {
        match (set.cone, &set.parts[..]) {
            (Cone::SecondOrder(_), [t, x]) => format!("‖{}‖ ≤ {}", self.expr(x), self.expr(t)),
            (Cone::Semidefinite(_), [x]) => {
                let (x, symbol) =
                    if x.split_scale().0.value < 0.0 { (-x, '⪯') } else { (x.clone(), '⪰') };
                format!("{} {symbol} 0", self.expr(&if self.is_dual { with_ones_shown(&x) } else { x }))
            }
            (cone, []) => format!("{} ∈ {cone}", self.expr(body)),
            (cone, parts) => {
                let parts: Vec<String> = parts.iter().map(|part| self.expr(part)).collect();
                let cone = if set.is_rotated { "the rotated cone".into() } else { cone.to_string() };
                format!("({}) ∈ {cone}", parts.join(", "))
            }
        }
    }
}

/// A relation between the triangles of symmetric matrices of this order, as one between the matrices.
fn as_matrices(body: &Expr, bounds: &Bounds, order: Option<usize>) -> Option<(Expr, Bounds)> {
    let shape = order.map(|order| Shape::new(order, order))?;
    // A folded matrix has twice its entries off the diagonal, so it compares only with another, or with zero.
    let whole = |triangle: &Expr, is_folded: bool| {
        let matrix = |(coefficient, term): (f64, &Expr)| match term.op() {
            Op::Scatter(Selection::Mirror(_), matrix) if is_folded => Some((coefficient, matrix.clone())),
            Op::Select(Selection::Triangle(_), matrix) if !is_folded => Some((coefficient, matrix.clone())),
            Op::Variable(_) if !is_folded => Some((coefficient, term.mirrored(shape.rows))),
            Op::Broadcast(scalar) if !is_folded => Some((coefficient, scalar.clone())),
            _ => (term.is_zero() || (!is_folded && (term.len() == 1 || term.as_uniform().is_some())))
                .then(|| (coefficient, term.as_uniform().map_or_else(|| term.clone(), Expr::from))),
        };
        let (terms, false) = terms(triangle) else { return None };
        match triangle.traits().infinite {
            true => triangle.as_uniform().map(Expr::from),
            false => Some(sum_of_terms(terms.into_iter().map(matrix).collect::<Option<Vec<_>>>()?, shape)),
        }
    };
    [false, true].into_iter().find_map(|is_folded| {
        let is_possible = [bounds.lower(), bounds.upper()]
            .into_iter()
            .flatten()
            .all(|bound| whole(bound, is_folded).is_some());
        let body = whole(body, is_folded).filter(|_| is_possible)?;
        Some((body, bounds.map(|bound| whole(bound, is_folded).expect("each was tried"))))
    })
}

/// A sum of matrices with each repeated scalar as a multiple of `1 1ᵀ`, since in a matrix inequality it could pass for one of `I`.
fn with_ones_shown(matrix: &Expr) -> Expr {
    let (shape, (terms, is_cut)) = (matrix.dimensions(), terms(matrix));
    let is_repeated = |term: &Expr| matches!(term.op(), Op::Uniform(_) | Op::Broadcast(_)) && !term.is_zero();
    if is_cut || shape.rows == 1 || !terms.iter().any(|term| is_repeated(term.1)) {
        return matrix.clone();
    }
    let ones = constant("(1 1ᵀ)", Expr::uniform(1.0, shape));
    let shown = |term: &Expr| if is_repeated(term) { term.times(&ones) } else { term.clone() };
    sum_of_terms(terms.into_iter().map(|(coefficient, term)| (coefficient, shown(term))), shape)
}

/// Whether it is written with a minus sign first.
fn is_negative(expr: &Expr) -> bool {
    terms(expr)
        .0
        .first()
        .is_some_and(|(coefficient, term)| coefficient * term.as_uniform().unwrap_or(1.0) < 0.0)
}

/// Whether the bounds are `−t` and `t` for one scalar `t`.
fn is_symmetric_range(lower: &Expr, upper: &Expr) -> bool {
    upper.as_repeated().is_some() && (lower + upper).simple_terms().is_empty()
}
