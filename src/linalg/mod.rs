//! Sparse and dense pieces over faer, and vector kernels over pulp. Nothing here is public.

mod alarm;
pub(crate) mod aligned;
mod definite;
pub(crate) mod dense;
mod dense_ldl;
mod doubled;
mod doubled_ldl;
mod forest;
mod groups;
mod lanczos;
pub(crate) mod lanes;
mod ldl;
mod memory;
mod ordering;
pub(crate) mod packed;
pub(crate) mod padded;
mod root;
pub(crate) mod scalar;
mod sparse;
mod strips;
mod symmetric;
mod threads;
pub(crate) mod vector;

pub(crate) use alarm::{Alarm, Flag};
pub(crate) use definite::{Indefinite, eigenvalue_noise, semidefinite, semidefinite_within};
pub(crate) use dense_ldl::DenseLdl;
pub(crate) use doubled::Doubled;
pub(crate) use doubled_ldl::DoubledLdl;
pub(crate) use forest::Forest;
pub(crate) use groups::Groups;
pub(crate) use lanczos::least_eigenvalue;
pub(crate) use ldl::{Pivoting, SparseLdl};
pub(crate) use memory::{claim, claim_for_factor};
pub(crate) use ordering::Ordering;
pub(crate) use root::Root;
pub(crate) use sparse::{Sparse, Triplet};
pub(crate) use strips::Strips;
pub(crate) use symmetric::{MAX_DENSE_ORDER, Symmetric};
pub(crate) use threads::{CORES, Threads};

/// A factorisation met a pivot that is zero or not finite, or its [`Alarm`] rang.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ZeroPivot;

/// Below this many multiplications plain loops beat the dense kernels, whose first call in a process
/// spends a millisecond on measuring the caches.
pub(crate) const LEAST_DENSE_FLOPS: f64 = 3e5;
