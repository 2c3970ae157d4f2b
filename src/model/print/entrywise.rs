//! Problems entry by entry, with every number worked out: the alternate form, `{:#}`.

use std::collections::BTreeMap;
use std::fmt;

use super::binding::Binding;
use super::notation::divisor_of;
use super::number::{number, sum_of};
use super::{Printer, heading, section};
use crate::error::Result;
use crate::model::expr::Op;
use crate::model::{Block, Bounds, Expr, Name};

/// A term of a sum: a coefficient, and what it multiplies.
type Term = (f64, String);

/// Whether it needs no parentheses as a factor.
fn is_single(sum: &str) -> bool {
    !sum.contains([' ', '−', '/', '^'])
}

impl Printer<'_> {
    /// Writes the objective, then each scalar constraint and bound, then the notes.
    pub(crate) fn problem_by_entries(
        mut self,
        f: &mut fmt::Formatter<'_>,
        notes: Vec<String>,
    ) -> fmt::Result {
        let model = self.model;
        let mut sections = || -> Result<_> {
            let mut lines = Vec::new();
            for block in &model.constraints {
                lines.extend(
                    self.relations(block)?
                        .into_iter()
                        .map(|(k, line)| format!("{line}    ({})", block.member_name(k))),
                );
            }
            for block in &model.variables {
                lines.extend(self.relations(block)?.into_iter().map(|(_, line)| line));
            }
            Ok((self.entries(&model.objective)?, lines))
        };
        match sections() {
            Ok((objective, lines)) => [(heading(model), objective), ("subject to", lines), ("where", notes)]
                .into_iter()
                .try_for_each(|(heading, mut lines)| {
                    let count = lines.len();
                    lines.truncate(self.most_entries);
                    section(f, heading, lines, count)
                }),
            Err(error) => writeln!(f, "a problem that cannot be worked out: {error}"),
        }
    }

    /// Each entry of an expression as a sum.
    pub(crate) fn entries(&mut self, expr: &Expr) -> Result<Vec<String>> {
        let most = self.most_entries;
        let finish = |sum: Vec<Term>| {
            let mut terms = sum.into_iter().filter(|term| term.0 != 0.0);
            let shown: Vec<Term> = terms.by_ref().take(most).collect();
            sum_of(shown.into_iter().chain(terms.next().map(|_| (1.0, "…".to_owned()))))
        };
        Ok(self.sums(expr)?.into_iter().map(finish).collect())
    }

    /// The terms of each entry.
    fn sums(&mut self, expr: &Expr) -> Result<Vec<Vec<Term>>> {
        let mut terms = self.expander.terms(expr)?;
        let mut sums: Vec<Vec<Term>> = vec![Vec::new(); expr.len()];
        for (row, column, coefficient) in terms.like_terms() {
            sums[row as usize].push((coefficient, self.model.column_name(column as usize)));
        }
        for (node, weights) in terms.curved.iter().rev() {
            let factors = self.curved_entries(node)?;
            for weight in weights {
                let products = factors[weight.index as usize]
                    .iter()
                    .map(|(value, text)| (weight.value * value, text.clone()));
                sums[weight.row as usize].extend(products);
            }
        }
        sums.iter_mut()
            .zip(terms.constant_values())
            .for_each(|(sum, constant)| sum.push((constant, String::new())));
        Ok(sums)
    }

    /// For each entry of a curved node, the products that it is the sum of.
    fn curved_entries(&mut self, node: &Expr) -> Result<Vec<Vec<Term>>> {
        let product = |a: &str, b: &str| if a == b { format!("{a}²") } else { format!("{a}·{b}") };
        let pairs =
            |a: &[String], b: &[String]| a.iter().zip(b).map(|(a, b)| vec![(1.0, product(a, b))]).collect();
        Ok(match node.op() {
            Op::Square(operand) => self.factors(operand).map(|factors| pairs(&factors, &factors))?,
            Op::Times([a, b] | [b, a])
                if let Some(divisor) = divisor_of(b).filter(|divisor| divisor.len() == b.len()) =>
            {
                let dividends =
                    if matches!(a.op(), Op::Square(_)) { self.entries(a)? } else { self.factors(a)? };
                let quotients = dividends.into_iter().zip(self.factors(divisor)?);
                quotients.map(|(a, divisor)| vec![(1.0, format!("{a}/{divisor}"))]).collect()
            }
            Op::Atom(atom, operands) if let Some(quotient) = atom.as_quotient(operands) => {
                self.sums(&quotient)?
            }
            Op::Atom(atom, operands) if operands.iter().all(|operand| operand.len() == node.len()) => {
                let entries =
                    operands.iter().map(|operand| self.entries(operand)).collect::<Result<Vec<_>>>()?;
                let text =
                    |sum: &String| (sum.clone(), if is_single(sum) { Binding::Atom } else { Binding::Sum });
                let entry =
                    |k: usize| self.applied(&**atom, entries.iter().map(|sums| text(&sums[k])).collect()).0;
                (0..node.len()).map(entry).map(|entry| vec![(1.0, entry)]).collect()
            }
            Op::Times([a, b]) => pairs(&self.factors(a)?, &self.factors(b)?),
            Op::QuadForm([x, matrix]) => {
                let (x, mut triangle) = (self.factors(x)?, BTreeMap::new());
                for (i, j, value) in self.expander.sparse(matrix)?.entries() {
                    *triangle.entry((i.min(j), i.max(j))).or_insert(0.0) += value;
                }
                vec![triangle.into_iter().map(|((i, j), value)| (value, product(&x[i], &x[j]))).collect()]
            }
            _ => {
                let (whole, shape) = (self.atom(node), node.dimensions());
                (0..node.len()).map(|k| vec![(1.0, Name::new(&whole).entry(shape, k))]).collect()
            }
        })
    }

    /// Each entry of an expression, fit to be multiplied.
    fn factors(&mut self, expr: &Expr) -> Result<Vec<String>> {
        let bracketed = |sum: String| if is_single(&sum) { sum } else { format!("({sum})") };
        Ok(self.entries(expr)?.into_iter().map(bracketed).collect())
    }

    /// The entries of a block that have a bound, each with its relation.
    fn relations(&mut self, block: &Block) -> Result<Vec<(usize, String)>> {
        if let Bounds::Cone(set) = &block.bounds
            && let [matrix] = &set.parts[..]
        {
            let (entries, order) = (self.entries(&matrix.transposed())?, matrix.shape().0);
            let rows: Vec<String> = entries.chunks(order).map(|row| row.join(", ")).collect();
            return Ok(vec![(0, format!("[{}] ⪰ 0", rows.join("; ")))]);
        }
        if let Some(cone) = block.bounds.cone() {
            let (entries, dimension) = (self.entries(&block.body)?, cone.dimension());
            let copies = entries.chunks(dimension).enumerate();
            return Ok(copies
                .map(|(k, u)| (k * dimension, format!("({}) ∈ {cone}", u.join(", "))))
                .collect());
        }
        let [lower, upper] = self.expander.bounds_of(block)?;
        let relation = |(k, body): (usize, String)| match (lower[k].is_finite(), upper[k].is_finite()) {
            _ if lower[k] == upper[k] => Some((k, format!("{body} = {}", number(lower[k])))),
            (true, true) => Some((k, format!("{} ≤ {body} ≤ {}", number(lower[k]), number(upper[k])))),
            (true, false) => Some((k, format!("{body} ≥ {}", number(lower[k])))),
            (false, true) => Some((k, format!("{body} ≤ {}", number(upper[k])))),
            (false, false) => None,
        };
        Ok(self.entries(&block.body)?.into_iter().enumerate().filter_map(relation).collect())
    }
}
