//! The identities that simplify one node, whose operands are simple already.
//!
//! Each moves a number, a scalar factor or a sum outwards, or removes a node, so applying them again and again comes to an end.

use super::functions::{column_sums, row_sums, trace};
use super::terms::{Term, common_factor, divided, sum_of_terms, without_factor};
use super::{Expr, Op, Selection};
use crate::model::atom::{Atom, AtomKind};

/// An equal expression, which may be the same again. `terms` are those of each operand.
pub(super) fn rewritten(node: &Expr, terms: &[Vec<Term>]) -> Option<Expr> {
    let shape = node.dimensions();
    let termwise = |apply: &dyn Fn(&Expr) -> Expr| {
        let mut applied = terms[0].iter().map(|(coefficient, term)| apply(term).scaled(*coefficient));
        Some(
            applied
                .next()
                .map_or_else(|| Expr::zeros(shape), |first| applied.fold(first, |sum, term| sum + term)),
        )
    };
    match node.op() {
        Op::Product { .. } | Op::QuadForm(_) | Op::Accumulate { .. } if terms.iter().any(Vec::is_empty) => {
            Some(Expr::zeros(shape))
        }
        Op::Transpose(_) => termwise(&transposed),
        Op::Sum(_) => termwise(&summed),
        Op::Broadcast(_) => termwise(&|term| term.broadcast(shape)),
        // Pieces that are laid out as a matrix stay together.
        Op::Select(selection, whole) if selection.len() == whole.len() && terms[0].iter().any(is_piece) => {
            None
        }
        Op::Select(selection, _) => termwise(&|term| selected(term, selection, node)),
        Op::Scatter(selection, operand) => Some(match operand.op() {
            Op::Broadcast(scalar) if selection.is_diagonal_of(shape) => {
                scalar.times(&Expr::identity(shape.rows))
            }
            Op::Uniform(number) if number.value != 1.0 => {
                Expr::uniform(1.0, operand.dimensions()).scattered(selection.clone(), shape).scaled(*number)
            }
            Op::Scatter(inner, piece)
                if matches!(selection, Selection::Triangle(_) | Selection::List(_))
                    && !selection.is_diagonal_of(shape) =>
            {
                piece.scattered(selection.pick(inner), shape)
            }
            _ => operand.scattered(selection.clone(), shape),
        }),
        Op::Times([a, b])
            if let Some(quotient) = cancelled(a, &terms[1]).or_else(|| cancelled(b, &terms[0])) =>
        {
            Some(quotient)
        }
        Op::Times([a, b]) => {
            let ((p, a), (q, b)) = (without_factor(&terms[0], a), without_factor(&terms[1], b));
            Some(times(&a, &b).scaled(p * q))
        }
        Op::Product { transposed, factors: [matrix, operand] } => {
            let (factor, operand) = without_factor(&terms[1], operand);
            Some(product(matrix, *transposed, &operand).scaled(factor))
        }
        Op::Reciprocal(operand) => Some(operand.reciprocal()),
        Op::Square(operand) => Some(match (without_factor(&terms[0], operand), split_scalar(operand)) {
            (_, Some((scalar, rest))) if scalar.is_data() => scalar.squared().times(&rest.squared()),
            ((factor, operand), _) => operand.squared().scaled(factor * factor),
        }),
        Op::QuadForm([operand, matrix]) => {
            let (factor, operand) = without_factor(&terms[0], operand);
            Some(operand.quadratic_form(matrix).scaled(factor * factor))
        }
        Op::Atom(atom, _) => of_atom(&**atom, node, terms),
        _ => None,
    }
}

fn is_piece(term: &Term) -> bool {
    matches!(term.1.op(), Op::Scatter(Selection::Range { .. }, _))
}

/// A repeated scalar, and what it multiplies.
fn split_scalar(expr: &Expr) -> Option<(&Expr, &Expr)> {
    let Op::Times([a, b]) = expr.op() else { return None };
    match (a.op(), b.op()) {
        (Op::Broadcast(scalar), _) => Some((scalar, b)),
        (_, Op::Broadcast(scalar)) => Some((scalar, a)),
        _ => None,
    }
}

fn transposed(term: &Expr) -> Expr {
    let shape = term.dimensions().transposed();
    match term.op() {
        _ if term.is_plainly_symmetric() => term.clone(),
        _ if let Some((scalar, rest)) = split_scalar(term) => scalar.times(&rest.transposed()),
        Op::Broadcast(scalar) => scalar.broadcast(shape),
        Op::Select(selection, whole) if shape.columns == 1 && selection.len() < whole.len() => {
            whole.selected(selection.clone(), shape)
        }
        Op::Scatter(places @ (Selection::List(_) | Selection::Range { .. }), piece)
            if shape.rows.min(shape.columns) > 1 =>
        {
            piece.scattered(
                places.iter().map(|k| k / shape.columns + shape.rows * (k % shape.columns)).collect(),
                shape,
            )
        }
        // A block of a symmetric matrix is the transpose of the block across the diagonal.
        Op::Select(selection, whole)
            if whole.is_plainly_symmetric()
                && whole.len() > 1
                && let Some([down, across]) = selection.as_block(whole.shape().0)
                && (down.len(), across.len()) == term.shape()
                && shape.rows > 1 =>
        {
            let order = whole.shape().0;
            whole.selected(down.flat_map(|j| across.clone().map(move |i| i + order * j)).collect(), shape)
        }
        _ => term.transposed(),
    }
}

fn summed(term: &Expr) -> Expr {
    match term.op() {
        _ if let Some((scalar, rest)) = split_scalar(term) => scalar.times(&rest.summed()),
        _ if let Some((data, line, is_column)) = split_line(term) => match is_column {
            true => row_sums(data).inner_product(line),
            false => column_sums(data).inner_product(&line.transposed()),
        },
        Op::Transpose(inner) | Op::Scatter(_, inner) => inner.summed(),
        Op::Times([identity, other] | [other, identity]) if identity.is_identity() => trace(other),
        Op::Times([placed, other] | [other, placed])
            if let Op::Scatter(places @ Selection::Range { .. }, piece) = placed.op() =>
        {
            piece.inner_product(&other.selected(places.clone(), piece.dimensions()))
        }
        Op::Times([a, b]) if let (Op::Transpose(a), Op::Transpose(b)) = (a.op(), b.op()) => {
            a.inner_product(b)
        }
        Op::Times([turned, other] | [other, turned])
            if let Op::Transpose(inner) = turned.op()
                && other.is_plainly_symmetric() =>
        {
            inner.inner_product(other)
        }
        // The entries of a reshaped matrix pair up with the other's as well before the reshaping.
        Op::Times([reshaped, other] | [other, reshaped])
            if let Op::Select(selection, whole) = reshaped.op()
                && *selection == Selection::all(whole.len())
                && whole.is_data()
                && !other.is_data() =>
        {
            let other = other.selected(selection.clone(), whole.dimensions());
            whole
                .simple_terms()
                .iter()
                .map(|(coefficient, term)| term.inner_product(&other).scaled(*coefficient))
                .sum()
        }
        Op::Square(operand) if let Op::Transpose(inner) = operand.op() => inner.squared().summed(),
        _ => term.summed(),
    }
}

/// These entries of a term, in the shape of `node`.
fn selected(term: &Expr, selection: &Selection, node: &Expr) -> Expr {
    let (shape, own) = (node.dimensions(), term.dimensions());
    match (term.op(), selection) {
        (
            Op::Scatter(Selection::Range { start, len }, piece),
            &Selection::Range { start: first, len: count },
        ) => {
            if first >= start + len || first + count <= *start {
                return Expr::zeros(shape);
            } else if first >= *start && first + count <= start + len {
                return piece.selected(Selection::Range { start: first - start, len: count }, shape);
            }
        }
        _ if shape == own.transposed() && shape != own && *selection == Selection::transposing(own) => {
            return term.transposed();
        }
        (Op::Transpose(inner), _) if selection.len() < term.len() => {
            let places = selection.iter().map(|k| k / own.rows + own.columns * (k % own.rows));
            return inner.selected(places.collect(), shape);
        }
        _ => {}
    }
    // Of a block of a symmetric matrix and its mirror image, the one in a single column is written.
    match selection.as_block(own.rows).filter(|_| term.is_plainly_symmetric() && shape.columns == 1) {
        Some([down, across]) if down.len() == 1 && across.len() > 1 => {
            term.selected(across.map(|i| i + own.rows * down.start).collect(), shape)
        }
        _ => term.selected(selection.clone(), shape),
    }
}

/// A sum of these terms times the reciprocal of a scalar, if that is a factor of some of them.
fn cancelled(reciprocal: &Expr, terms: &[Term]) -> Option<Expr> {
    let unrepeated =
        |expr: &'_ Expr| if let Op::Broadcast(scalar) = expr.op() { scalar.clone() } else { expr.clone() };
    let (factor, shape) = (unrepeated(reciprocal), reciprocal.dimensions());
    let divisor = match factor.op() {
        Op::Reciprocal(divisor) => unrepeated(divisor).serial(),
        Op::Atom(atom, operands) if atom.kind() == Some(AtomKind::Reciprocal) => {
            unrepeated(&operands[0]).serial()
        }
        _ => return None,
    };
    let (mut divided, mut others) = (Vec::new(), Vec::new());
    for (coefficient, term) in terms {
        let term = unrepeated(term);
        match term.op() {
            _ if term.serial() == divisor => divided.push((*coefficient, Expr::from(1.0))),
            Op::Times([factor, rest] | [rest, factor]) if unrepeated(factor).serial() == divisor => {
                divided.push((*coefficient, rest.clone()))
            }
            _ => others.push((*coefficient, term)),
        }
    }
    let rest =
        if others.is_empty() { Expr::default() } else { sum_of_terms(others, shape).times(reciprocal) };
    (!divided.is_empty()).then(|| rest + sum_of_terms(divided, shape))
}

fn times(a: &Expr, b: &Expr) -> Expr {
    let is_repeated = |factor: &Expr| matches!(factor.op(), Op::Broadcast(_));
    match (split_scalar(a), split_scalar(b)) {
        _ if is_repeated(a) || is_repeated(b) => a.times(b),
        (Some((scalar, rest)), _) => scalar.times(&rest.times(b)),
        (_, Some((scalar, rest))) => scalar.times(&a.times(rest)),
        _ => a.times(b),
    }
}

/// Data, and the column or the row that is repeated to multiply them entry by entry, with whether that is a column.
fn split_line(expr: &Expr) -> Option<(&Expr, &Expr, bool)> {
    match expr.op() {
        Op::Times([data, repeated])
            if let Op::Select(selection, line) = repeated.op()
                && selection.repeated_line().is_some()
                && data.is_data() =>
        {
            Some((data, line, matches!(selection, Selection::RowOf(_))))
        }
        _ => None,
    }
}

/// The sums of the columns of `A∘(v 1ᵀ)` are `Aᵀv`, and those of the rows of `A∘(1 vᵀ)` are `Av`.
fn weighted_column_sums(matrix: &Expr) -> Option<Expr> {
    match matrix.op() {
        Op::Transpose(turned) if let Some((data, row, false)) = split_line(turned) => {
            Some(data.product(false, &row.transposed()))
        }
        _ => split_line(matrix).filter(|split| split.2).map(|(data, column, _)| data.product(true, column)),
    }
}

fn product(matrix: &Expr, transposed: bool, operand: &Expr) -> Expr {
    match (split_scalar(matrix), split_scalar(operand)) {
        _ if matrix.is_identity() => operand.clone(),
        _ if transposed
            && matrix.shape().1 == 1
            && matrix.as_uniform() == Some(1.0)
            && let Some(sums) = weighted_column_sums(operand) =>
        {
            sums.transposed()
        }
        _ if let Some(number) = operand.as_uniform().filter(|_| operand.len() == 1) => {
            if transposed { matrix.transposed() } else { matrix.clone() }.scaled(number)
        }
        _ if operand.is_identity() && transposed => matrix.transposed(),
        _ if operand.is_identity() => matrix.clone(),
        (Some((scalar, rest)), _) => scalar.times(&rest.product(transposed, operand)),
        (_, Some((scalar, rest))) => scalar.times(&matrix.product(transposed, rest)),
        _ => matrix.product(transposed, operand),
    }
}

fn of_atom(atom: &dyn Atom, node: &Expr, terms: &[Vec<Term>]) -> Option<Expr> {
    let operands = node.op().operands();
    let numbers = operands.iter().map(|operand| Some(vec![operand.as_uniform()?; operand.len()].into()));
    if let Some(numbers) = numbers.collect::<Option<Vec<_>>>() {
        let values = atom.value(&numbers);
        return values.iter().all(|value| value.is_finite()).then(|| Expr::dense(values, node.dimensions()));
    }
    if operands.get(1).and_then(Expr::as_uniform).is_some_and(|divisor| divisor > 0.0)
        && let Some(quotient) = atom.as_quotient(operands)
    {
        return Some(quotient);
    }
    operands.iter().enumerate().find_map(|(k, operand)| {
        let homogeneity = atom.homogeneity(k)?;
        let factor = Some(common_factor(&terms[k], homogeneity.is_even)).filter(|&factor| factor != 1.0)?;
        let (mut op, outside) = (node.op().clone(), factor.abs().powf(homogeneity.degree));
        op.operands_mut()[k] = divided(&terms[k], factor, operand);
        outside.is_normal().then(|| Expr::node(op, node.dimensions()).scaled(outside))
    })
}
