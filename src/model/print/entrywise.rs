//! Problems entry by entry, with every number worked out: the alternate form, `{:#}`.

use std::collections::BTreeMap;
use std::fmt;

use super::number::{number, sum_of};
use super::{Printer, heading, section};
use crate::error::Result;
use crate::model::expr::Op;
use crate::model::{Block, Expr, Limits, Name};

/// A term of a sum: a coefficient, and what it multiplies.
type Term = (f64, String);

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
        let finish = |(sum, constant): (Vec<Term>, f64)| {
            let mut terms = sum.into_iter().chain([(constant, String::new())]).filter(|term| term.0 != 0.0);
            let shown: Vec<Term> = terms.by_ref().take(self.most_entries).collect();
            sum_of(shown.into_iter().chain(terms.next().map(|_| (1.0, "…".to_owned()))))
        };
        Ok(sums.into_iter().zip(terms.constant_values()).map(finish).collect())
    }

    /// For each entry of a curved node, the products that it is the sum of.
    fn curved_entries(&mut self, node: &Expr) -> Result<Vec<Vec<Term>>> {
        let product = |a: &str, b: &str| if a == b { format!("{a}²") } else { format!("{a}·{b}") };
        let pairs =
            |a: &[String], b: &[String]| a.iter().zip(b).map(|(a, b)| vec![(1.0, product(a, b))]).collect();
        Ok(match node.op() {
            Op::Square(operand) => self.factors(operand).map(|factors| pairs(&factors, &factors))?,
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
        let bracketed = |sum: String| if sum.contains([' ', '−']) { format!("({sum})") } else { sum };
        Ok(self.entries(expr)?.into_iter().map(bracketed).collect())
    }

    /// The entries of a block that have a limit, each with its relation.
    fn relations(&mut self, block: &Block) -> Result<Vec<(usize, String)>> {
        if let Limits::Cone(set) = &block.limits
            && let [matrix] = &set.parts[..]
        {
            let (entries, order) = (self.entries(&matrix.transposed())?, matrix.shape().0);
            let rows: Vec<String> = entries.chunks(order).map(|row| row.join(", ")).collect();
            return Ok(vec![(0, format!("[{}] ⪰ 0", rows.join("; ")))]);
        }
        if let Some(cone) = block.limits.cone() {
            let (entries, dimension) = (self.entries(&block.body)?, cone.dimension());
            let copies = entries.chunks(dimension).enumerate();
            return Ok(copies
                .map(|(k, u)| (k * dimension, format!("({}) ∈ {cone}", u.join(", "))))
                .collect());
        }
        let [lower, upper] = self.expander.limits_of(block)?;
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
