//! Writes sparse SDPA, which only minimises, has no constant, and has only matrix inequalities.

use crate::cone::{Cone, MAX_MATRIX_ORDER};
use crate::error::{Error, Result, within_limit};
use crate::format::conic::{Conic, Row};
use crate::format::number::{Exact, put};
use crate::linalg::packed::packing;
use crate::model::Sense;

pub(in crate::format) fn write(conic: &Conic) -> Result<String> {
    if conic.sense == Sense::Maximize {
        return Err(Error::Unsupported {
            what: "writing a maximisation as SDPA, which only minimises,".into(),
            advice: "use CBF, or negate the objective and with it the optimal value (`--minimize`, or `format::as_minimization`)",
        });
    }
    let (objective, mut sizes) = (&conic.objective, Vec::new());
    let mut costs = vec![0.0; conic.columns];
    objective.terms.iter().for_each(|&(j, cost)| costs[j] = cost);
    // The constant becomes the least value of one more variable.
    let floor = (objective.constant != 0.0)
        .then(|| Row { terms: vec![(costs.len(), 1.0)], constant: -objective.constant });
    costs.extend(floor.as_ref().map(|_| 1.0));
    let mirrored = conic.zero.iter().flat_map(|row| [row.clone(), row.scaled(-1.0)]);
    let diagonal: Vec<Row> = conic.nonnegative.iter().cloned().chain(mirrored).chain(floor).collect();

    let mut entries = String::new();
    let mut add = |block: usize, i: usize, j: usize, row: &Row, weight: f64| {
        let terms = row.terms.iter().map(|&(column, value)| (column + 1, value)).chain([(0, -row.constant)]);
        for (matrix, value) in terms.filter(|term| term.1 != 0.0) {
            put!(entries, "{matrix} {block} {} {} {}\n", j + 1, i + 1, Exact(value / weight));
        }
    };
    for (cone, rows) in &conic.cones {
        let block = sizes.len() + 1;
        match *cone {
            Cone::Semidefinite(order) => {
                sizes.push(order.to_string());
                rows.iter()
                    .zip(packing(order))
                    .for_each(|(row, (i, j, weight))| add(block, i, j, row, weight));
            }
            // ‖x‖ ≤ t exactly if the arrow [t, xᵀ; x, tI] is semidefinite.
            Cone::SecondOrder(order) => {
                within_limit("a second-order cone in an SDPA file", order, MAX_MATRIX_ORDER)?;
                sizes.push(order.to_string());
                (0..order).for_each(|i| add(block, i, i, &rows[0], 1.0));
                (1..order).for_each(|i| add(block, i, 0, &rows[i], 1.0));
            }
            _ => {
                return Err(Error::Unsupported {
                    what: format!("writing {cone} as SDPA"),
                    advice: "use CBF",
                });
            }
        }
    }
    sizes.extend((!diagonal.is_empty() || sizes.is_empty()).then(|| format!("-{}", diagonal.len().max(1))));
    diagonal.iter().enumerate().for_each(|(i, row)| add(sizes.len(), i, i, row, 1.0));

    let costs: Vec<String> = costs.into_iter().map(|cost| Exact(cost).to_string()).collect();
    Ok(format!("{}\n{}\n{}\n{}\n{entries}", costs.len(), sizes.len(), sizes.join(" "), costs.join(" ")))
}
