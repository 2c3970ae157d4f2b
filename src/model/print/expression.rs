//! One expression as text.

use super::binding::{Binding, Text};
use super::notation::{divisor_of, size_of};
use super::number::{number, sum_of};
use super::{MOST_SHOWN, Printer};
use crate::model::expr::{Expr, Op, Selection};
use crate::model::store::FeatureData;

/// Data with up to this many entries are written out, instead of getting a letter.
const SHORT: usize = 8;

/// The most nodes shown of one expression, which also bounds the depth of the recursion here.
const BUDGET: usize = 400;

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

    pub(super) fn show(&mut self, expr: &Expr, needed: Binding) -> String {
        let (text, binding) = self.render(expr);
        binding.enclosing(&text, needed)
    }

    /// One side of a product. Beside `∘`, a matrix product needs parentheses.
    fn factor(&mut self, expr: &Expr, symbol: &str) -> String {
        let is_loose = symbol == "∘" && !matches!(expr.op(), Op::Times(_) | Op::Scale(..));
        self.show(expr, if is_loose { Binding::Atom } else { Binding::Product })
    }

    pub(super) fn render(&mut self, expr: &Expr) -> Text {
        use Binding::{Atom, Product, Sum};
        let Some(budget) = self.budget.checked_sub(1) else { return ("…".into(), Atom) };
        self.budget = budget;
        if let Some(text) = self.numbers(expr).or_else(|| self.blocks(expr)) {
            return (text, Atom);
        }
        let model = self.model;
        let foreign = || "?".to_owned();
        match expr.op() {
            Op::Uniform(own) => (number(own.value), if own.value < 0.0 { Sum } else { Atom }),
            Op::Constant(constant) => match &constant.name {
                Some(name) => (self.constant_name(name, &constant.entries), Atom),
                None if expr.is_identity() => (self.identity(), Atom),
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
            _ if self.opposite(expr).is_some() => self.sum(expr),
            Op::Times([a, b]) => self.times(a, b),
            Op::Product { .. }
            | Op::Transpose(_)
            | Op::Select(Selection::RowOf(_) | Selection::ColumnOf(_), _) => self.product(expr),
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
                match operand.as_uniform() {
                    Some(1.0) => (self.identity(), Atom),
                    _ => (format!("Diag({})", self.show(operand, Sum)), Atom),
                }
            }
            Op::Select(selection, operand) => {
                let part = format!(
                    "{}[{}]",
                    self.show(operand, Atom),
                    self.indices(selection, operand.dimensions())
                );
                let (rows, columns) = expr.shape();
                let is_block =
                    selection.as_block(operand.shape().0).is_some_and(|[down, _]| down.len() == rows);
                (
                    if columns == 1 || is_block {
                        part
                    } else {
                        format!("reshape({part}, {rows}, {columns})")
                    },
                    Atom,
                )
            }
            Op::Scatter(selection, operand) => (
                format!("({} at [{}])", self.show(operand, Sum), self.indices(selection, expr.dimensions())),
                Atom,
            ),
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
            Op::Atom(atom, operands) => self.of_atom(&**atom, operands),
            Op::Invalid(error) => (format!("?({error})"), Atom),
        }
    }

    /// A divisor comes last, and a scalar first.
    fn times(&mut self, a: &Expr, b: &Expr) -> Text {
        let is_repeated = |term: &(f64, &Expr)| matches!(term.1.op(), Op::Broadcast(_) | Op::Uniform(_));
        let is_scalar = |factor: &Expr| {
            factor.len() == 1 || matches!(terms(factor), (terms, false) if terms.iter().all(is_repeated))
        };
        let text = match (divisor_of(a), divisor_of(b)) {
            (Some(divisor), _) => {
                format!("{}/{}", self.show(b, Binding::Product), self.show(divisor, Binding::Atom))
            }
            (_, Some(divisor)) => {
                format!("{}/{}", self.show(a, Binding::Product), self.show(divisor, Binding::Atom))
            }
            _ => {
                let symbol = if is_scalar(a) || is_scalar(b) { "·" } else { "∘" };
                let (a, b) = if is_scalar(b) && !is_scalar(a) { (b, a) } else { (a, b) };
                format!("{}{symbol}{}", self.factor(a, symbol), self.factor(b, symbol))
            }
        };
        (text, Binding::Product)
    }

    fn sum(&mut self, expr: &Expr) -> Text {
        let (parts, is_cut) = terms(expr);
        let (mut shown, mut binding) = (Vec::new(), Binding::Product);
        for (coefficient, part) in parts {
            let (summed, inner) = if let Op::Sum(operand) = part.op() { ("Σ", operand) } else { ("", part) };
            let (factor, text);
            (factor, (text, binding)) = match part.op() {
                _ if let Some(value) = self.single_number(part) => (value, (String::new(), Binding::Product)),
                _ if let Some((name, operand)) = self.opposite(inner) => (
                    -1.0,
                    (format!("{summed}{name}({})", self.show(&operand, Binding::Sum)), Binding::Product),
                ),
                Op::Sum(operand) => (1.0, self.total(operand)),
                _ => (1.0, (self.show(part, Binding::Product), Binding::Product)),
            };
            shown.push((coefficient * factor, text));
        }
        shown.extend(is_cut.then(|| (1.0, "…".to_owned())));
        let mut shown = collect_like_terms(shown);
        let binding = match shown[..] {
            [(1.0, _)] => binding,
            [(0.0.., _)] => Binding::Product,
            _ => Binding::Sum,
        };
        // A difference reads as one.
        if let [(..0.0, _), (0.0.., _)] = shown[..] {
            shown.reverse();
        }
        (sum_of(shown), binding)
    }

    /// The sum of all the entries of `operand`, as a norm, a trace or an inner product where it is one.
    fn total(&mut self, operand: &Expr) -> Text {
        use Binding::{Atom, Product, Sum};
        match operand.op() {
            Op::Square(inner) => (format!("‖{}‖²", self.show(inner, Sum)), Product),
            _ if let Some(inner) = size_of(operand) => (format!("‖{}‖₁", self.show(inner, Sum)), Atom),
            Op::Select(selection, matrix) if selection.is_diagonal_of(matrix.dimensions()) => {
                (format!("tr({})", self.show(matrix, Sum)), Atom)
            }
            Op::Times([a, b] | [b, a]) if let Op::Broadcast(scalar) = a.op() => {
                self.times(scalar, &b.summed())
            }
            Op::Times([a, b]) if divisor_of(a).or(divisor_of(b)).is_none() => match operand.shape().1 {
                1 => (format!("{}ᵀ{}", self.show(a, Atom), self.show(b, Atom)), Product),
                _ => (format!("⟨{}, {}⟩", self.show(a, Sum), self.show(b, Sum)), Atom),
            },
            _ => (format!("Σ{}", self.show(operand, Atom)), Product),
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

    /// A short vector or a small matrix of plain numbers, written out.
    fn numbers(&mut self, expr: &Expr) -> Option<String> {
        let values =
            self.plain_values(expr).filter(|_| expr.as_uniform().is_none() && !expr.is_identity())?;
        let list = |first: usize, step: usize| {
            Vec::from_iter(values.iter().skip(first).step_by(step).map(|&value| number(value))).join(", ")
        };
        Some(match expr.shape() {
            _ if matches!(*values, [value] if value >= 0.0) => list(0, 1),
            (_, 1) => format!("({})", list(0, 1)),
            (rows, _) => format!("[{}]", Vec::from_iter((0..rows).map(|i| list(i, rows))).join("; ")),
        })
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
pub(super) fn terms(expr: &Expr) -> (Vec<(f64, &Expr)>, bool) {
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
