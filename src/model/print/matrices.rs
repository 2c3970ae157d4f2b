//! Products of matrices, and matrices that are put together from pieces.

use super::binding::{Binding, Text};
use super::expression::terms;
use super::number::sum_of;
use super::{MOST_SHOWN, Printer};
use crate::model::expr::{Expr, Op, Selection, Shape};

/// The pieces of a sum that places each in its own run of entries, in order, with zeros for the gaps.
pub(super) fn pieces(expr: &Expr) -> Option<Vec<Expr>> {
    let placed = |(coefficient, term): (f64, &Expr)| match term.op() {
        Op::Scatter(Selection::Range { start, .. }, piece) => Some((*start, piece.scaled(coefficient))),
        _ => None,
    };
    let (terms, false) = terms(expr) else { return None };
    let mut placed: Vec<(usize, Expr)> = terms.into_iter().map(placed).collect::<Option<_>>()?;
    placed.sort_by_key(|piece| piece.0);
    let (mut pieces, mut end) = (Vec::new(), 0);
    for (start, piece) in placed.into_iter().chain([(expr.len(), Expr::zeros(Shape::vector(0)))]) {
        pieces.push(Expr::zeros(Shape::vector(start.checked_sub(end)?)));
        end = start + piece.len();
        pieces.push(piece);
    }
    pieces.retain(|piece| piece.len() > 0);
    Some(pieces)
}

/// The matrices that stand side by side in this one, if it was made so.
fn side_by_side(expr: &Expr) -> Option<Vec<Expr>> {
    let whole = match expr.op() {
        Op::Select(selection, whole) if *selection == Selection::all(whole.len()) => whole,
        _ => return None,
    };
    let rows = expr.shape().0;
    let fits =
        |piece: &Expr| piece.shape().0 == rows || (piece.is_zero() && piece.len().is_multiple_of(rows));
    pieces(whole).filter(|pieces| pieces.iter().all(fits))
}

impl Printer<'_> {
    /// `(a, b)` for a vector that is a stack of pieces, and `[A, B; C, D]` for a matrix of blocks.
    pub(super) fn blocks(&mut self, expr: &Expr) -> Option<String> {
        let mut row =
            |blocks: &[Expr]| Self::list(blocks.iter().map(|block| self.show(block, Binding::Sum)).collect());
        if let Op::Transpose(turned) = expr.op() {
            let rows = side_by_side(turned)?.into_iter().map(|column| column.transposed());
            let rows = rows.map(|whole| row(&side_by_side(&whole).unwrap_or_else(|| vec![whole])));
            return Some(format!("[{}]", Vec::from_iter(rows).join("; ")));
        }
        let is_list =
            |pieces: &Vec<Expr>| pieces.iter().all(|piece| piece.shape().1 == 1 && !piece.is_zero());
        match side_by_side(expr) {
            Some(blocks) => Some(format!("[{}]", row(&blocks))),
            None => Some(format!(
                "({})",
                row(&pieces(expr).filter(|pieces| expr.shape().1 == 1 && is_list(pieces))?)
            )),
        }
    }

    /// `shift + matrix⁻¹·operand`.
    pub(crate) fn solution(&mut self, shift: &Expr, [matrix, operand]: &[Expr; 2]) -> String {
        let ((divisor, matrix), (factor, operand)) =
            (matrix.split_common_factor(), operand.split_common_factor());
        let first = (!shift.is_zero()).then(|| (1.0, self.expr(shift)));
        let inverse = format!("{}⁻¹", self.atom(&matrix));
        let text = if operand.is_identity() { inverse } else { format!("{inverse} {}", self.atom(&operand)) };
        sum_of(first.into_iter().chain([(factor / divisor, text)]))
    }

    /// A product of matrices, with every transposition carried out on its factors.
    pub(super) fn product(&mut self, expr: &Expr) -> Text {
        let (mut factors, mut waiting) = (Vec::new(), vec![(expr.clone(), false)]);
        while let Some((node, is_turned)) = waiting.pop() {
            let ones = |length: usize| Expr::uniform(1.0, Shape::vector(length));
            let pair = match node.op() {
                _ if factors.len() + waiting.len() > MOST_SHOWN => None,
                Op::Transpose(inner) if side_by_side(inner).is_none() => {
                    waiting.push((inner.clone(), !is_turned));
                    continue;
                }
                Op::Product { transposed, factors: [matrix, operand] } => {
                    Some([(matrix.clone(), *transposed), (operand.clone(), false)])
                }
                Op::Select(Selection::RowOf(shape), column) => {
                    Some([(column.clone(), false), (ones(shape.columns), true)])
                }
                Op::Select(Selection::ColumnOf(shape), row) => {
                    Some([(ones(shape.rows), false), (row.clone(), false)])
                }
                _ => None,
            };
            match pair {
                Some(pair) if is_turned => waiting.extend(pair.map(|(factor, own)| (factor, !own))),
                Some(pair) => waiting.extend(pair.into_iter().rev()),
                None => factors.push((node, is_turned)),
            }
        }
        let mut text = String::new();
        for (factor, is_turned) in &factors {
            if !text.is_empty() && !text.ends_with('ᵀ') {
                text.push(' ');
            }
            text += &if factors.len() > MOST_SHOWN && !factor.op().operands().is_empty() {
                "…".to_owned()
            } else {
                self.show(factor, Binding::Atom)
            };
            // Beside a vector, data that happen to be symmetric keep the mark, as the general rule has it.
            let is_own_transpose =
                factor.is_plainly_symmetric() && !(factor.is_data() && expr.shape().1 == 1);
            text.extend((*is_turned && !is_own_transpose).then_some('ᵀ'));
        }
        (text, if factors.len() == 1 { Binding::Atom } else { Binding::Product })
    }
}
