//! The order of elimination: by minimum degree, exactly for a [small graph](super::small_graph) and otherwise
//! approximately (Amestoy, Davis and Duff, 1996).

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::amd;

use super::partition::BYTES_PER_ENTRY;
use super::small_graph;
use crate::error::{Error, Result};
use crate::linalg::Sparse;
use crate::linalg::memory::claim_for_factor;

/// An index with more neighbours than this times the root of the order goes last unexamined. At the usual 10, those just short of
/// it take most of the time, and end up last all the same.
const DENSE: f64 = 3.0;

/// The index of each pivot.
pub(super) fn for_sparsity(upper: &Sparse) -> Result<Vec<u32>> {
    small_graph::order(upper).map_or_else(|| minimum_degree(upper), Ok)
}

/// The pivot of each index.
pub(super) fn inverse(order: &[u32]) -> Vec<u32> {
    let mut position = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&index, pivot)| position[index as usize] = pivot);
    position
}

fn minimum_degree(upper: &Sparse) -> Result<Vec<u32>> {
    let (n, size) = (upper.columns(), upper.nonzeros());
    let mut scratch = MemBuffer::new(amd::order_scratch::<u32>(n, size));
    let (mut order, mut position) = (vec![0; n], vec![0; n]);
    let (pattern, control) = (upper.as_faer().symbolic(), amd::Control { dense: DENSE, aggressive: true });
    let counts = amd::order(&mut order, &mut position, pattern, control, MemStack::new(&mut scratch))
        .map_err(|_| Error::TooLarge { what: "the Newton system", size, limit: i32::MAX as usize / 3 })?;
    // Counting a huge factor exactly takes long. This estimate is close, apart from taking the dense indices' rows to be full.
    if claim_for_factor(BYTES_PER_ENTRY * counts.n_div).is_err() {
        let mut degrees = Vec::from_iter((0..n).map(|j| upper.span(j).len()));
        upper.entries().for_each(|(i, ..)| degrees[i] += 1);
        let dense = degrees.iter().filter(|&&degree| degree as f64 >= DENSE * (n as f64).sqrt()).count();
        claim_for_factor(BYTES_PER_ENTRY * (counts.n_div - dense as f64 * n as f64))?;
    }
    Ok(order)
}
