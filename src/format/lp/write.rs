//! Writes CPLEX LP. A two-sided row becomes two, since readers disagree on how to write one.

use super::tokens::{is_arithmetic, is_infinity, keyword};
use crate::format::number::{Exact, put};
use crate::format::table::{Table, shortened};
use crate::model::Sense;

/// A line is broken once it is this long.
const LINE_WIDTH: usize = 90;

/// The variable, fixed at 1, whose cost is the objective's constant. Gurobi and CBC drop a bare number, and GLPK refuses it.
pub(in crate::format) const CONSTANT: &str = "Constant";

/// The first line names that variable after this, so that karush reads back the problem that it wrote.
pub(super) const CONSTANT_NOTE: &str = "\\ The objective's constant is the cost of ";

pub(in crate::format) fn legal_name(name: &str) -> String {
    let legal = |c: char| match c {
        '[' => '(',
        ']' => ')',
        _ if c.is_alphanumeric() || "!\"#$%&(),.;?@_`'{}~".contains(c) => c,
        _ => '_',
    };
    let name: String = shortened(name).chars().map(legal).collect();
    let name = if is_arithmetic(&name) { name.replace(['(', ')', ';', ',', '²', '³'], "_") } else { name };
    let is_reserved = keyword(&name).is_some()
        || is_infinity(&name)
        || ["free", "nan", "int", "pwlobj"].iter().any(|word| name.eq_ignore_ascii_case(word));
    // CPLEX takes these for the exponent of the coefficient before them.
    let is_exponent =
        matches!(name.as_bytes(), [b'e' | b'E'] | [b'e' | b'E', b'e' | b'E' | b'.' | b'0'..=b'9', ..]);
    if is_reserved || is_exponent || name.chars().next().is_none_or(|c| c.is_ascii_digit() || c == '.') {
        format!("_{name}")
    } else {
        name
    }
}

/// Text that is broken into lines between terms.
#[derive(Default)]
struct Page {
    text: String,
    line_start: usize,
    /// Whether the next term opens a sum, and so needs no `+`.
    is_first: bool,
}

impl Page {
    fn open(&mut self, start: &str) {
        self.line_start = self.text.len();
        self.text += start;
        self.is_first = true;
    }

    fn term(&mut self, coefficient: f64, factor: &str) {
        if self.text.len() - self.line_start > LINE_WIDTH {
            self.line_start = self.text.len();
            self.text += "\n  ";
        }
        let is_first = std::mem::take(&mut self.is_first);
        self.text += if coefficient < 0.0 {
            " -"
        } else if is_first {
            ""
        } else {
            " +"
        };
        if coefficient.abs() != 1.0 {
            put!(self.text, " {}", Exact(coefficient.abs()));
        }
        put!(self.text, " {factor}");
    }
}

pub(in crate::format) fn write(table: &Table) -> String {
    let (qp, names, mut page) = (&table.qp, &table.columns, Page::default());
    let constant = (qp.constant != 0.0).then(|| table.column_names.clone().fresh(CONSTANT.into()));
    constant.iter().for_each(|name| put!(page.text, "{CONSTANT_NOTE}{name}\n"));
    page.text += if table.sense == Sense::Minimize { "Minimize\n" } else { "Maximize\n" };
    page.open(&format!(" {}:", table.objective));
    // Every column is listed, since the order of first appearance is the order of the columns.
    names.iter().zip(&qp.linear).for_each(|(name, &cost)| page.term(cost, name));
    constant.iter().for_each(|name| page.term(qp.constant, name));
    if qp.hessian.largest_entry() > 0.0 {
        page.term(1.0, "[");
        page.is_first = true;
        qp.hessian.for_each(|i, j, value| match i.cmp(&j) {
            std::cmp::Ordering::Less => {}
            std::cmp::Ordering::Equal => page.term(value, &format!("{}^2", names[j])),
            std::cmp::Ordering::Greater => page.term(2.0 * value, &format!("{} * {}", names[j], names[i])),
        });
        page.text += " ] / 2";
    }

    page.text += "\nSubject To\n";
    let (rows, mut row_names) = (qp.matrix.transpose(), table.row_names.clone());
    for (i, (name, lower, upper)) in table.row_bounds().enumerate() {
        let mut side = |name: &str, relation: &str, bound: f64| {
            page.open(&format!(" {name}:"));
            rows.column(i).for_each(|(j, value)| page.term(value, &names[j]));
            if let Some(first) = names.first().filter(|_| rows.span(i).is_empty()) {
                page.term(0.0, first);
            }
            put!(page.text, " {relation} {}\n", Exact(bound));
        };
        match (lower.is_finite(), upper.is_finite()) {
            _ if lower == upper => side(name, "=", lower),
            (_, false) => side(name, ">=", lower),
            (false, true) => side(name, "<=", upper),
            (true, true) => {
                side(name, ">=", lower);
                side(&row_names.fresh(format!("{name}.upper")), "<=", upper);
            }
        }
    }

    page.text += "Bounds\n";
    for (name, lower, upper) in table.column_bounds() {
        match (lower, upper) {
            _ if lower == upper => put!(page.text, " {name} = {}\n", Exact(lower)),
            (f64::NEG_INFINITY, f64::INFINITY) => put!(page.text, " {name} free\n"),
            (_, f64::INFINITY) => put!(page.text, " {name} >= {}\n", Exact(lower)),
            (f64::NEG_INFINITY, _) => put!(page.text, " -inf <= {name} <= {}\n", Exact(upper)),
            _ => put!(page.text, " {} <= {name} <= {}\n", Exact(lower), Exact(upper)),
        }
    }
    constant.iter().for_each(|name| put!(page.text, " {name} = 1\n"));
    page.text + "End\n"
}
