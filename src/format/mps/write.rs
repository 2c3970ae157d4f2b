//! Writes free-format MPS, with `QUADOBJ` if the objective is quadratic.

use crate::error::{Error, Result};
use crate::format::number::{Exact, INFINITE, put};
use crate::format::table::{Table, shortened};
use crate::model::Sense;

pub(in crate::format) fn legal_name(name: &str) -> String {
    let is_illegal = |c: char| c.is_whitespace() || c.is_control() || c == char::REPLACEMENT_CHARACTER;
    let name = shortened(name).replace(is_illegal, "_");
    // Other readers take `$` for a comment and `'` for a marker, and HiGHS these words for sections.
    let is_section = ["NAME", "OBJSENSE", "QSECTION", "QCMATRIX", "CSECTION"]
        .iter()
        .any(|word| name.eq_ignore_ascii_case(word));
    if name.is_empty() || is_section || name.starts_with(['$', '\'']) { format!("_{name}") } else { name }
}

/// A row's type, right-hand side and range.
fn encode(name: &str, lower: f64, upper: f64) -> Result<(char, f64, Option<f64>)> {
    let width = (lower.is_finite() && upper.is_finite()).then_some(upper - lower);
    match width {
        Some(0.0) => Ok(('E', lower, None)),
        Some(width) if !(0.0..INFINITE).contains(&width) => {
            let what = format!("writing the bounds of `{name}` as an MPS range");
            Err(Error::Unsupported { what, advice: "they cross or are 1e20 apart, so use LP format" })
        }
        // The bound nearer zero is written as it is, so that the other loses at most its last digit.
        _ if lower.abs() <= upper.abs() => Ok(('G', lower, width)),
        _ => Ok(('L', upper, width)),
    }
}

pub(in crate::format) fn write(table: &Table) -> Result<String> {
    let (qp, objective) = (&table.qp, &table.objective);
    let [mut rows, mut columns, mut rhs, mut ranges, mut bounds, mut hessian] =
        std::array::from_fn(|_| String::new());
    // HiGHS takes a set with the name of a row or a column for that.
    let (mut row_names, bound_set) =
        (table.row_names.clone(), table.column_names.clone().fresh("BOUND".into()));
    let [rhs_set, range_set] = ["RHS", "RANGE"].map(|name| row_names.fresh(name.into()));
    put!(rows, " N {objective}\n");
    if qp.constant != 0.0 {
        put!(rhs, " {rhs_set} {objective} {}\n", Exact(-qp.constant));
    }
    for (name, lower, upper) in table.row_bounds() {
        let (kind, side, range) = encode(name, lower, upper)?;
        put!(rows, " {kind} {name}\n");
        if side != 0.0 {
            put!(rhs, " {rhs_set} {name} {}\n", Exact(side));
        }
        if let Some(range) = range {
            put!(ranges, " {range_set} {name} {}\n", Exact(range));
        }
    }
    for (j, (name, lower, upper)) in table.column_bounds().enumerate() {
        if qp.linear[j] != 0.0 || qp.matrix.span(j).is_empty() {
            put!(columns, " {name} {objective} {}\n", Exact(qp.linear[j]));
        }
        qp.matrix
            .column(j)
            .for_each(|(i, value)| put!(columns, " {name} {} {}\n", table.rows[i], Exact(value)));
        match (lower, upper) {
            _ if lower == upper => put!(bounds, " FX {bound_set} {name} {}\n", Exact(lower)),
            (f64::NEG_INFINITY, f64::INFINITY) => put!(bounds, " FR {bound_set} {name}\n"),
            (f64::NEG_INFINITY, _) => put!(bounds, " MI {bound_set} {name}\n"),
            // A negative upper bound alone would also free the lower one.
            (0.0, 0.0..) => {}
            _ => put!(bounds, " LO {bound_set} {name} {}\n", Exact(lower)),
        }
        if upper.is_finite() && lower != upper {
            put!(bounds, " UP {bound_set} {name} {}\n", Exact(upper));
        }
        qp.hessian.for_column(j, |i, value| {
            if i >= j {
                put!(hessian, " {name} {} {}\n", table.columns[i], Exact(value));
            }
        });
    }
    let sense = if table.sense == Sense::Maximize { "OBJSENSE\n MAX\n" } else { "" };
    // Without the word FREE, CBC reads short lines as fixed format.
    let mut text = format!("NAME karush FREE\n{sense}ROWS\n{rows}COLUMNS\n{columns}RHS\n{rhs}");
    for (heading, lines) in [("RANGES", ranges), ("BOUNDS", bounds), ("QUADOBJ", hessian)] {
        if !lines.is_empty() {
            put!(text, "{heading}\n{lines}");
        }
    }
    Ok(text + "ENDATA\n")
}
