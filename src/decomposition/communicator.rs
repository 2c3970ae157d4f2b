//! What the processes of a run need of each other.

/// How [`Communicator::reduce`] combines the numbers of the processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// The largest of them.
    Maximum,
}

/// The processes that solve a problem together. [`world`](super::world()) gives those that MPI has started.
///
/// Every process makes the same calls in the same order, with slices of the same length, from the thread that began the solve.
pub trait Communicator {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Combines the processes' values, entry by entry, into those of process 0. The others may be left with anything.
    fn reduce(&self, values: &mut [f64], reduction: Reduction);

    /// Gives every process the values of process `from`.
    fn broadcast(&self, values: &mut [f64], from: usize);
}

/// The only process.
pub(super) struct Alone;

impl Communicator for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn reduce(&self, _: &mut [f64], _: Reduction) {}

    fn broadcast(&self, _: &mut [f64], _: usize) {}
}
