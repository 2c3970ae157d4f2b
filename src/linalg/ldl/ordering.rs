//! The order of elimination.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::amd;

use crate::error::{Error, Result};
use crate::linalg::Sparse;
use crate::linalg::memory::claim_for_factor;

/// An index with more neighbours than this times the root of the order goes last unexamined. At the usual 10, those just short of
/// it take most of the time, and end up last all the same.
const DENSE: f64 = 3.0;

/// The index of each pivot, and the pivot of each index, by approximate minimum degree.
pub(super) fn for_sparsity(upper: &Sparse) -> Result<(Vec<u32>, Vec<u32>)> {
    let (n, pattern) = (upper.columns(), upper.as_faer().symbolic());
    let mut scratch = MemBuffer::new(amd::order_scratch::<u32>(n, upper.nonzeros()));
    let (mut order, mut position) = (vec![0; n], vec![0; n]);
    let too_large =
        Error::TooLarge { what: "the Newton system", size: upper.nonzeros(), limit: i32::MAX as usize / 3 };
    let control = amd::Control { dense: DENSE, aggressive: true };
    let counts = amd::order(&mut order, &mut position, pattern, control, MemStack::new(&mut scratch))
        .map_err(|_| too_large)?;
    claim_for_factor(counts.n_div)?;
    Ok((order, position))
}
