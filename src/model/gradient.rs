//! The gradient of an expression at a point.
//!
//! Each round expands an expression down to its curved nodes, and replaces those by their operands, weighed by the
//! nodes' derivatives. There are as many rounds as the nodes nest deep.

use super::expr::Op;
use super::{Expander, Expr, Weight};
use crate::error::Result;

impl Expander<'_> {
    /// One entry for each column; for a feature vector, the coefficients of its gradient. An atom gives one of its
    /// subgradients at a kink, and NaN or an infinity where it has none.
    pub(crate) fn gradient(&mut self, scalar: &Expr) -> Result<Vec<f64>> {
        let (mut gradient, mut rest) = (vec![0.0; self.model().columns()], scalar.clone());
        while !rest.is_data() {
            let terms = self.terms(&std::mem::take(&mut rest))?;
            terms.linear.iter().for_each(|&(_, column, derivative)| gradient[column as usize] += derivative);
            for (node, weights) in
                terms.curved.iter().filter(|term| term.1.iter().any(|weight| weight.value != 0.0))
            {
                if let Op::FeatureNorm(key) = node.op() {
                    self.model()
                        .feature_columns(key.index)
                        .for_each(|j| gradient[j] += 2.0 * weights[0].value * self.point()[j]);
                }
                for (operand, derivatives) in node.op().operands().iter().zip(self.pull(node, weights)?) {
                    if operand.is_data() {
                        continue;
                    }
                    if derivatives.iter().any(|derivative| !derivative.is_finite()) {
                        for key in operand.variables() {
                            gradient[self.model().variable(key)?.span()].fill(f64::NAN);
                        }
                        continue;
                    }
                    rest += Expr::dense(derivatives, operand.dimensions()).inner_product(operand);
                }
            }
        }
        Ok(gradient)
    }

    /// The gradient of a weighted sum of a curved node's entries, by each of its operands.
    fn pull(&mut self, node: &Expr, weights: &[Weight]) -> Result<Vec<Vec<f64>>> {
        let mut dense = vec![0.0; node.len()];
        weights.iter().for_each(|weight| dense[weight.index as usize] += weight.value);
        // Entries go down the columns, so the weights repeat for an atom of each row, or of the whole.
        let weighed = |derivatives: &[f64], factor: f64| -> Vec<f64> {
            derivatives
                .iter()
                .zip(dense.iter().cycle())
                .map(|(derivative, &w)| if w == 0.0 { 0.0 } else { factor * w * derivative })
                .collect()
        };
        Ok(match node.op() {
            Op::Square(x) => vec![weighed(&self.values(x)?, 2.0)],
            Op::Times([a, b]) => vec![weighed(&self.values(b)?, 1.0), weighed(&self.values(a)?, 1.0)],
            Op::QuadForm([x, matrix]) => {
                let at = Expr::vector(self.values(x)?);
                vec![weighed(
                    &self.values(&matrix.product(false, &at).plus(&matrix.product(true, &at)))?,
                    1.0,
                )]
            }
            Op::Atom(atom, operands) => {
                let values =
                    operands.iter().map(|operand| self.values(operand)).collect::<Result<Vec<_>>>()?;
                atom.derivatives(&values).iter().map(|derivatives| weighed(derivatives, 1.0)).collect()
            }
            _ => Vec::new(),
        })
    }
}
