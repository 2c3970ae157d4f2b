//! Writes the Conic Benchmark Format, version 3.

use crate::cone::Cone;
use crate::format::conic::{Conic, Row};
use crate::format::number::{Exact, put};
use crate::linalg::packed::packing;
use crate::model::Sense;

/// What a column is in the file.
#[derive(Clone, Copy)]
enum Column {
    Scalar(usize),
    /// `factor` times the entry `(i, j)` of a matrix variable.
    Entry {
        matrix: usize,
        i: usize,
        j: usize,
        factor: f64,
    },
}

/// A section's lines, which follow their count.
#[derive(Default)]
struct Lines {
    count: usize,
    text: String,
}

impl Lines {
    fn push(&mut self, line: std::fmt::Arguments<'_>) {
        self.count += 1;
        put!(self.text, "{line}\n");
    }

    /// `total` stands before the count, in the sections that have one.
    fn write(&self, file: &mut String, keyword: &str, total: Option<usize>) {
        if self.count > 0 {
            let total = total.map_or(String::new(), |total| format!("{total} "));
            put!(*file, "\n{keyword}\n{total}{}\n{}", self.count, self.text);
        }
    }
}

pub(in crate::format) fn write(conic: &Conic) -> String {
    let (kinds, is_variable) = columns_of(conic);
    let [mut matrix_variables, mut matrix_rows, mut cones, mut scalars]: [Lines; 4] = Default::default();
    let [mut h, mut d, mut costs, mut matrix_costs, mut a, mut f, mut b]: [Lines; 7] = Default::default();
    let (mut rows, mut exponents): (Vec<&Row>, Vec<f64>) = Default::default();
    for (name, linear) in
        [("L=", &conic.zero), ("L+", &conic.nonnegative)].into_iter().filter(|part| !part.1.is_empty())
    {
        cones.push(format_args!("{name} {}", linear.len()));
        rows.extend(linear);
    }
    for ((cone, own), is_variable) in conic.cones.iter().zip(is_variable) {
        match *cone {
            Cone::Semidefinite(order) if is_variable => matrix_variables.push(format_args!("{order}")),
            Cone::Semidefinite(order) => {
                let number = matrix_rows.count;
                matrix_rows.push(format_args!("{order}"));
                for (row, (i, j, weight)) in own.iter().zip(packing(order)) {
                    for &(column, value) in &row.terms {
                        let Column::Scalar(column) = kinds[column] else {
                            unreachable!("it would not be a matrix variable")
                        };
                        h.push(format_args!("{number} {column} {i} {j} {}", Exact(value / weight)));
                    }
                    if row.constant != 0.0 {
                        d.push(format_args!("{number} {i} {j} {}", Exact(row.constant / weight)));
                    }
                }
            }
            Cone::SecondOrder(size) => cones.push(format_args!("Q {size}")),
            Cone::Exponential => cones.push(format_args!("EXP 3")),
            Cone::Power(alpha) => {
                exponents.extend((exponents.last() != Some(&alpha)).then_some(alpha));
                cones.push(format_args!("@{}:POW 3", exponents.len() - 1));
            }
        }
        match cone {
            Cone::Semidefinite(_) => {}
            Cone::Exponential => rows.extend(own.iter().rev()),
            Cone::SecondOrder(_) | Cone::Power(_) => rows.extend(own),
        }
    }
    let add_terms = |row: &Row, start: &str, scalar: &mut Lines, of_matrix: &mut Lines| {
        for &(column, value) in &row.terms {
            match kinds[column] {
                Column::Scalar(column) => scalar.push(format_args!("{start}{column} {}", Exact(value))),
                // An entry off the diagonal counts twice in the inner product.
                Column::Entry { matrix, i, j, factor } => {
                    of_matrix.push(format_args!(
                        "{start}{matrix} {i} {j} {}",
                        Exact(value * factor / if i == j { 1.0 } else { 2.0 })
                    ));
                }
            }
        }
    };
    add_terms(&conic.objective, "", &mut costs, &mut matrix_costs);
    for (number, row) in rows.iter().enumerate() {
        add_terms(row, &format!("{number} "), &mut a, &mut f);
        if row.constant != 0.0 {
            b.push(format_args!("{number} {}", Exact(row.constant)));
        }
    }

    let mut file = "VER\n3\n".to_owned();
    if !exponents.is_empty() {
        put!(file, "\nPOWCONES\n{} {}\n", exponents.len(), 2 * exponents.len());
        exponents.iter().for_each(|&alpha| put!(file, "2\n{}\n{}\n", Exact(alpha), Exact(1.0 - alpha)));
    }
    put!(file, "\nOBJSENSE\n{}\n", if conic.sense == Sense::Minimize { "MIN" } else { "MAX" });
    matrix_variables.write(&mut file, "PSDVAR", None);
    let count = kinds.iter().filter(|kind| matches!(kind, Column::Scalar(_))).count();
    (count > 0).then(|| scalars.push(format_args!("F {count}")));
    scalars.write(&mut file, "VAR", Some(count));
    matrix_rows.write(&mut file, "PSDCON", None);
    cones.write(&mut file, "CON", Some(rows.len()));
    matrix_costs.write(&mut file, "OBJFCOORD", None);
    costs.write(&mut file, "OBJACOORD", None);
    if conic.objective.constant != 0.0 {
        put!(file, "\nOBJBCOORD\n{}\n", Exact(conic.objective.constant));
    }
    for (keyword, lines) in [("FCOORD", f), ("ACOORD", a), ("BCOORD", b), ("HCOORD", h), ("DCOORD", d)] {
        lines.write(&mut file, keyword, None);
    }
    file
}

/// Each column's place in the file, and for each cone whether it is a matrix variable: whether each of its entries is a
/// column that no other entry of any matrix has.
fn columns_of(conic: &Conic) -> (Vec<Column>, Vec<bool>) {
    let mut uses = vec![0_usize; conic.columns];
    let matrices = conic.cones.iter().filter(|(cone, _)| matches!(cone, Cone::Semidefinite(_)));
    matrices.flat_map(|(_, rows)| rows).flat_map(|row| &row.terms).for_each(|term| uses[term.0] += 1);
    let (mut entries, mut matrix, mut are_variables) = (vec![None; conic.columns], 0, Vec::new());
    for (cone, rows) in &conic.cones {
        let is_own =
            |row: &Row| row.constant == 0.0 && matches!(row.terms[..], [(column, _)] if uses[column] == 1);
        are_variables.push(matches!(cone, Cone::Semidefinite(_)) && rows.iter().all(is_own));
        if let (&Cone::Semidefinite(order), Some(true)) = (cone, are_variables.last()) {
            for (row, (i, j, weight)) in rows.iter().zip(packing(order)) {
                entries[row.terms[0].0] =
                    Some(Column::Entry { matrix, i, j, factor: weight / row.terms[0].1 });
            }
            matrix += 1;
        }
    }
    let mut scalars = (0..).map(Column::Scalar);
    (entries.into_iter().filter_map(|entry| entry.or_else(|| scalars.next())).collect(), are_variables)
}
