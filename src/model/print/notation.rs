//! Atoms in the notation of a textbook, where it has one.

use super::Printer;
use super::binding::{Binding, Text};
use super::number::number;
use crate::model::atom::{Atom, AtomKind, Piece, Scope};
use crate::model::expr::{Expr, Op};

/// The operand of `|x|`.
pub(super) fn size_of(expr: &Expr) -> Option<&Expr> {
    matches!(expr.op(), Op::Atom(atom, _) if atom.piece() == Some(Piece::Abs))
        .then(|| &expr.op().operands()[0])
}

/// The `y` of `1/y`, which may be a repeated scalar.
pub(super) fn divisor_of(expr: &Expr) -> Option<&Expr> {
    match expr.op() {
        Op::Broadcast(scalar) => divisor_of(scalar),
        Op::Reciprocal(divisor) => Some(divisor),
        Op::Atom(atom, operands)
            if matches!(atom.kind(), Some(AtomKind::Reciprocal | AtomKind::Power(-1.0))) =>
        {
            Some(&operands[0])
        }
        _ => None,
    }
}

impl Printer<'_> {
    /// The name and the operand of the function that an atom is the negative of, if users know it by that.
    pub(super) fn opposite(&self, node: &Expr) -> Option<(&'static str, Expr)> {
        let Op::Atom(atom, operands) = node.op() else { return None };
        let is_negated = operands[0].split_scale().0.value < 0.0 && matches!(atom.scope(), Scope::Whole);
        match atom.name() {
            _ if self.is_code => None,
            "rel_entropy" if operands[1].as_uniform() == Some(1.0) => Some(("entropy", operands[0].clone())),
            "max" if is_negated => Some(("min", -&operands[0])),
            "lambda_max" if is_negated => Some(("lambda_min", -&operands[0])),
            _ => None,
        }
    }

    pub(super) fn of_atom(&mut self, atom: &dyn Atom, operands: &[Expr]) -> Text {
        let x = &operands[0];
        let text = match (atom.name(), atom.scope()) {
            (_, Scope::Rows(_)) => {
                let lines = match x.op() {
                    Op::Transpose(matrix) => format!("columns of {}", self.show(matrix, Binding::Sum)),
                    _ => format!("rows of {}", self.show(x, Binding::Sum)),
                };
                return self.call(atom, vec![lines]);
            }
            _ if self.is_code || atom.given_name().is_some() => None,
            _ if let Some(quotient) = atom.as_quotient(operands) => return self.render(&quotient),
            ("max", _) if let Some(inner) = size_of(x) => {
                Some(format!("‖{}‖_∞", self.show(inner, Binding::Sum)))
            }
            ("max" | "log_sum_exp", _) if let Some(list) = self.blocks(x).filter(|_| x.shape().1 == 1) => {
                Some(format!("{}{list}", atom.name()))
            }
            ("matrix_fraction", _) => {
                let (x, matrix) = (self.show(x, Binding::Atom), self.show(&operands[1], Binding::Atom));
                let form = format!("{x}ᵀ{matrix}⁻¹ {x}");
                return if operands[0].shape().1 == 1 {
                    (form, Binding::Product)
                } else {
                    (format!("tr({form})"), Binding::Atom)
                };
            }
            _ => None,
        };
        text.map(|text| (text, Binding::Atom)).unwrap_or_else(|| {
            let shown = Vec::from_iter(operands.iter().map(|operand| self.render(operand)));
            self.applied(atom, shown)
        })
    }

    /// An atom of operands that are text already.
    pub(super) fn applied(&mut self, atom: &dyn Atom, operands: Vec<Text>) -> Text {
        let (x, binding) = &operands[0];
        let (tight, setting) =
            (binding.enclosing(x, Binding::Atom), atom.settings().first().copied().unwrap_or(0.0));
        let text = match atom.name() {
            "reciprocal" => return (format!("1/{tight}"), Binding::Product),
            _ if self.is_code => None,
            "abs" => Some(format!("|{x}|")),
            "norm" => Some(format!("‖{x}‖")),
            "norm_p" => Some(format!("‖{x}‖_{}", number(setting))),
            "spectral_norm" => Some(format!("‖{x}‖₂")),
            "nuclear_norm" => Some(format!("‖{x}‖_*")),
            "maximum" if operands[1].0 == "0" => Some(format!("({x})₊")),
            "hypot" => Some(format!("√(1 + {tight}²)")),
            "sqrt" => Some(format!("√({x})")),
            "power" if setting == -1.0 => return (format!("1/{tight}"), Binding::Product),
            "power" if setting > 1.0 => return (format!("|{x}|^{}", number(setting)), Binding::Product),
            "power" => return (format!("{tight}^{}", number(setting)), Binding::Product),
            _ => None,
        };
        text.map_or_else(
            || self.call(atom, operands.into_iter().map(|operand| operand.0).collect()),
            |text| (text, Binding::Atom),
        )
    }

    fn call(&mut self, atom: &dyn Atom, mut shown: Vec<String>) -> Text {
        shown.extend(match &atom.settings()[..] {
            [] => None,
            &[setting] => Some(number(setting)),
            several => Some(format!("({})", Self::list(several.iter().copied().map(number).collect()))),
        });
        let name = atom.given_name().map_or(atom.name().into(), |given| self.function_name(given));
        (format!("{name}({})", shown.join(", ")), Binding::Atom)
    }
}
