//! One expression as text.

use super::number::{number, sum_of};
use super::{MOST_SHOWN, Printer};
use crate::model::atom::Piece;
use crate::model::expr::{Expr, Op, Selection};
use crate::model::store::FeatureData;

/// Vectors up to this long are written out, instead of getting a letter.
const SHORT: usize = 8;

/// The most nodes shown of one expression, which also bounds the depth of the recursion here.
const BUDGET: usize = 400;

/// How tightly a piece of text holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Sum,
    Product,
    Atom,
}

impl Printer<'_> {
    pub(crate) fn expr(&mut self, expr: &Expr) -> String {
        self.budget = BUDGET;
        self.show(expr, Binding::Sum)
    }

    /// The expression, in parentheses unless it is a single symbol.
    pub(crate) fn atom(&mut self, expr: &Expr) -> String {
        self.budget = BUDGET;
        self.show(expr, Binding::Atom)
    }

    fn show(&mut self, expr: &Expr, needed: Binding) -> String {
        let (text, binding) = self.render(expr);
        if binding < needed { format!("({text})") } else { text }
    }

    /// One side of a product. Beside `∘`, a matrix product needs parentheses.
    fn factor(&mut self, expr: &Expr, symbol: &str) -> String {
        let is_loose =
            symbol == "∘" && matches!(expr.op(), Op::Product { .. } | Op::Transpose(_) | Op::Reciprocal(_));
        self.show(expr, if is_loose { Binding::Atom } else { Binding::Product })
    }

    fn render(&mut self, expr: &Expr) -> (String, Binding) {
        use Binding::{Atom, Product, Sum};
        let Some(budget) = self.budget.checked_sub(1) else { return ("…".into(), Atom) };
        self.budget = budget;
        if let Some(text) = self.numbers(expr) {
            return (text, Atom);
        }
        let model = self.model;
        let foreign = || "?".to_owned();
        match expr.op() {
            Op::Uniform(own) => (number(own.value), if own.value < 0.0 { Sum } else { Atom }),
            Op::Constant(constant) => match &constant.name {
                Some(name) => (self.constant_name(name, &constant.entries), Atom),
                None => (self.unnamed(expr), Atom),
            },
            Op::Gram(gram) => {
                (self.letter(expr, "K", &format!("the Gram matrix of {} points", gram.order())), Atom)
            }
            Op::Parameter(key) => {
                (model.parameter(*key).map_or_else(|_| foreign(), |data| data.name.clone()), Atom)
            }
            Op::Variable(key) => {
                (model.variable(*key).map_or_else(|_| foreign(), |block| block.name.text.clone()), Atom)
            }
            Op::FeatureValues(key, points) => {
                let values = |w: &FeatureData| match w
                    .gram
                    .offset_of(points)
                    .filter(|_| w.gram.order() > expr.len())
                {
                    Some(start) => format!("⟨{}, Φ(x[{start}..{}])⟩", w.name, start + expr.len()),
                    None => format!("⟨{}, Φ(xᵢ)⟩", w.name),
                };
                (model.feature(*key).map_or_else(|_| foreign(), values), Atom)
            }
            Op::FeatureNorm(key) => {
                (model.feature(*key).map_or_else(|_| foreign(), |w| format!("‖{}‖²", w.name)), Atom)
            }
            // Only a proof can tell these from 1 and 0.
            Op::Scale(factor, operand) if factor.value == 1.0 => self.render(operand),
            Op::Add([zero, rest] | [rest, zero]) if zero.is_zero() => self.render(rest),
            Op::Add(_) | Op::Scale(..) | Op::Sum(_) => self.sum(expr),
            Op::Times([a, b]) => {
                let is_scalar = |e: &Expr| e.len() == 1 || matches!(e.op(), Op::Broadcast(_));
                let symbol = if is_scalar(a) || is_scalar(b) { "·" } else { "∘" };
                let repeated = if let Op::Broadcast(scalar) = a.op() { scalar } else { a };
                match repeated.op() {
                    Op::Reciprocal(divisor) => {
                        (format!("{}/{}", self.show(b, Product), self.show(divisor, Atom)), Product)
                    }
                    _ => (format!("{}{symbol}{}", self.factor(a, symbol), self.factor(b, symbol)), Product),
                }
            }
            Op::Product { transposed, factors: [matrix, operand] } => {
                let joint = if *transposed { "ᵀ" } else { " " };
                (format!("{}{joint}{}", self.show(matrix, Atom), self.show(operand, Atom)), Product)
            }
            Op::Broadcast(operand) => self.render(operand),
            Op::Select(Selection::Mirror(_), operand) if matches!(operand.op(), Op::Variable(_)) => {
                self.render(operand)
            }
            Op::Select(selection, operand)
                if let Op::Variable(key) = operand.op()
                    && let Ok(block) = model.variable(*key)
                    && selection.len() == 1
                    && block.name.symmetric_order().is_some() =>
            {
                (block.entry_name(selection.get(0)), Atom)
            }
            Op::Select(selection, operand) if *selection == Selection::all(operand.len()) => {
                let (rows, columns) = expr.shape();
                (format!("reshape({}, {rows}, {columns})", self.show(operand, Sum)), Atom)
            }
            Op::Select(selection, operand) if selection.is_diagonal_of(operand.dimensions()) => {
                (format!("diag({})", self.show(operand, Sum)), Atom)
            }
            Op::Scatter(selection, operand) if selection.is_diagonal_of(expr.dimensions()) => {
                (format!("Diag({})", self.show(operand, Sum)), Atom)
            }
            Op::Select(selection, operand) => (
                format!("{}[{}]", self.show(operand, Atom), self.indices(selection, operand.dimensions())),
                Atom,
            ),
            Op::Scatter(selection, operand) => (
                format!("({} at [{}])", self.show(operand, Sum), self.indices(selection, expr.dimensions())),
                Atom,
            ),
            Op::Transpose(operand)
                if let Op::Product { transposed: true, factors: [right, left] } = operand.op() =>
            {
                (format!("{} {}", self.show(&left.transposed(), Atom), self.show(right, Atom)), Product)
            }
            Op::Transpose(operand) => (format!("{}ᵀ", self.show(operand, Atom)), Atom),
            Op::Accumulate { upwards, operand } => (
                format!(
                    "{}cumulative_sum({})",
                    if *upwards { "reversed_" } else { "" },
                    self.show(operand, Sum)
                ),
                Atom,
            ),
            Op::Reciprocal(operand) => (format!("1/{}", self.show(operand, Atom)), Product),
            Op::Square(operand) => (format!("{}²", self.show(operand, Atom)), Atom),
            Op::QuadForm([operand, matrix]) => {
                let vector = self.show(operand, Atom);
                (format!("{vector}ᵀ {} {vector}", self.show(matrix, Atom)), Product)
            }
            Op::Atom(atom, operands) => {
                let mut shown = Vec::from_iter(operands.iter().map(|operand| self.show(operand, Sum)));
                shown.extend(match &atom.settings()[..] {
                    [] => None,
                    &[setting] => Some(number(setting)),
                    several => {
                        Some(format!("({})", Self::list(several.iter().copied().map(number).collect())))
                    }
                });
                let name = atom.given_name().map_or(atom.name().into(), |given| self.function_name(given));
                (format!("{name}({})", shown.join(", ")), Atom)
            }
            Op::Invalid(error) => (format!("⟨{error}⟩"), Atom),
        }
    }

    fn sum(&mut self, expr: &Expr) -> (String, Binding) {
        let (parts, is_cut) = terms(expr);
        let mut shown = Vec::new();
        for (coefficient, part) in parts {
            match part.op() {
                _ if let Some(value) = self.single_number(part) => {
                    shown.push((coefficient * value, String::new()))
                }
                Op::Sum(operand) => shown.push((coefficient, self.total(operand))),
                _ => shown.push((coefficient, self.show(part, Binding::Product))),
            }
        }
        shown.extend(is_cut.then(|| (1.0, "…".to_owned())));
        let shown = collect_like_terms(shown);
        let binding = if shown.len() == 1 && shown[0].0 >= 0.0 { Binding::Product } else { Binding::Sum };
        (sum_of(shown), binding)
    }

    /// The sum of all the entries of `operand`, as a norm or an inner product where it is one.
    fn total(&mut self, operand: &Expr) -> String {
        match operand.op() {
            Op::Square(inner) => format!("‖{}‖²", self.show(inner, Binding::Sum)),
            Op::Atom(atom, inner) if atom.piece() == Some(Piece::Abs) => {
                format!("‖{}‖₁", self.show(&inner[0], Binding::Sum))
            }
            Op::Times([a, b]) if let Op::Broadcast(scalar) = a.op() => {
                let rest = self.show(&b.summed(), Binding::Product);
                match scalar.op() {
                    Op::Reciprocal(divisor) => format!("{rest}/{}", self.show(divisor, Binding::Atom)),
                    _ => format!("{}·{rest}", self.show(scalar, Binding::Product)),
                }
            }
            Op::Times([a, b]) if operand.shape().1 == 1 => {
                format!("{}ᵀ{}", self.show(a, Binding::Atom), self.show(b, Binding::Atom))
            }
            _ => format!("Σ{}", self.show(operand, Binding::Atom)),
        }
    }

    /// The entries of data in which no name would be lost by working them out.
    fn plain_values(&mut self, expr: &Expr) -> Option<std::sync::Arc<[f64]>> {
        let is_named = |node: &&Expr| {
            matches!(node.op(), Op::Gram(_) | Op::Parameter(_))
                || matches!(node.op(), Op::Constant(c) if c.name.is_some())
        };
        let is_plain =
            expr.is_data() && expr.len() <= SHORT && !expr.nodes_where(|_| true).iter().any(is_named);
        is_plain.then(|| self.expander.values(expr).ok()).flatten()
    }

    fn single_number(&mut self, expr: &Expr) -> Option<f64> {
        expr.as_uniform()
            .or_else(|| (expr.len() == 1).then(|| self.plain_values(expr)).flatten().map(|values| values[0]))
    }

    /// A short vector of plain numbers, written out.
    fn numbers(&mut self, expr: &Expr) -> Option<String> {
        let values =
            self.plain_values(expr).filter(|_| expr.as_uniform().is_none() && expr.shape().1 == 1)?;
        let list = values.iter().map(|&value| number(value)).collect::<Vec<_>>().join(", ");
        Some(if matches!(*values, [value] if value >= 0.0) { list } else { format!("({list})") })
    }

    fn unnamed(&mut self, expr: &Expr) -> String {
        match expr.shape() {
            (rows, 1) => self.letter(expr, "abcdefgh", &format!("a vector of {rows} numbers")),
            (rows, columns) => self.letter(expr, "ABCDEFGH", &format!("a {rows}×{columns} matrix")),
        }
    }
}

fn collect_like_terms(terms: Vec<(f64, String)>) -> Vec<(f64, String)> {
    let mut collected: Vec<(f64, String)> = Vec::new();
    for (coefficient, text) in terms {
        // A term that was cut short may only look like another.
        match collected.iter_mut().find(|term| term.1 == text && !text.contains(['…', '['])) {
            Some(term) => term.0 += coefficient,
            None => collected.push((coefficient, text)),
        }
    }
    collected.retain(|term| term.0 != 0.0);
    collected
}

/// The first terms of a sum, each with its coefficient, and whether there are more.
fn terms(expr: &Expr) -> (Vec<(f64, &Expr)>, bool) {
    let (mut terms, mut waiting) = (Vec::new(), vec![(1.0, expr)]);
    while terms.len() < MOST_SHOWN
        && let Some((coefficient, node)) = waiting.pop()
    {
        match node.op() {
            Op::Add([left, right]) => waiting.extend([(coefficient, right), (coefficient, left)]),
            Op::Scale(factor, operand) => waiting.push((coefficient * factor.value, operand)),
            _ => terms.push((coefficient, node)),
        }
    }
    (terms, !waiting.is_empty())
}
