//! The order in which the pivots of a sparse symmetric matrix are eliminated.
//!
//! It is by minimum degree: exactly for a [small graph](small_graph), and otherwise approximately (Amestoy, Davis and Duff,
//! 1996). A factor that this leaves costly is also ordered by [nested dissection](dissection), and the cheaper order wins.
//! Last, pivots that would be zero wait for [partners].

mod coarsening;
mod dissection;
mod graph;
mod partners;
mod separator;
mod small_graph;
mod tree;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use fastrand::Rng;
use graph::Graph;
pub(super) use tree::{NONE, Tree, inverse};

use super::memory::claim_for_factor;
use super::{Alarm, Sparse};
use crate::error::{Error, Result};

/// A value of a factor, with its share of the padding and the indices.
pub(super) const BYTES_PER_ENTRY: f64 = 10.0;

/// An index with more neighbours than this times the root of the order goes last unexamined. At the usual 10, those just short of
/// it take most of the time, and end up last all the same.
const DENSE: f64 = 3.0;

/// The most neighbours of an index that goes first. Joining them takes the square of this.
const MOST_NEIGHBOURS: usize = 32;

/// Pivots with columns this short keep their places, and only the graph that they leave is dissected.
const SHORT_COLUMN: u32 = 4;

/// Dissection takes about as long as so many multiplications for each edge do in fifteen factorisations. It is tried once if the
/// factor takes the first number, and again, with other random choices, if it still takes the next.
const WORTH_DISSECTING: [f64; 3] = [3e3, 1e4, 3e4];

/// Delaying pivots may raise the multiplications by this factor. It seldom adds more than a tenth.
const MOST_FOR_DELAYS: f64 = 2.0;

pub(crate) struct Ordering {
    /// The index of each pivot.
    pub(super) order: Vec<u32>,
    pub(super) tree: Tree,
    /// The multiplications in a factorisation.
    pub(super) flops: f64,
    /// How many pivots were taken before any degree was updated.
    taken_first: usize,
}

impl Ordering {
    fn new(upper: &Sparse, order: Vec<u32>, taken_first: usize) -> Self {
        let tree = Tree::new(upper, &order);
        let flops = tree.counts.iter().map(|&count| f64::from(count).powi(2) / 2.0).sum();
        Self { order, tree, flops, taken_first }
    }

    /// For the upper triangle of a matrix, with its diagonal. The indices that `go_first`, no two of which are neighbours, do
    /// so unless they have many neighbours.
    pub(crate) fn by_degree(upper: &Sparse, go_first: &[u32]) -> Result<Self> {
        if go_first.is_empty()
            && let Some(order) = small_graph::order(upper)
        {
            return Ok(Self::new(upper, order, 0));
        }
        let (n, mut order) = (upper.columns(), Vec::with_capacity(upper.columns()));
        let graph = Graph::new(n, upper.entries().map(|(i, j, _)| (i, j)));
        let degree = |node: u32| graph.around(node as usize).len();
        let mut is_first = vec![false; n];
        // An index with fewer neighbours than any of its neighbours would go before them anyway.
        let is_least =
            |&node: &u32| graph.around(node as usize).iter().all(|&other| degree(other) > degree(node));
        let least = (0..n as u32).filter(|_| go_first.is_empty()).filter(is_least);
        for node in go_first.iter().copied().chain(least).filter(|&node| degree(node) <= MOST_NEIGHBOURS) {
            is_first[node as usize] = true;
            order.push(node);
        }
        let (taken_first, (rest, indices)) = (order.len(), graph.without(&is_first));
        drop(graph);
        order.extend(approximate_minimum_degree(&rest)?.iter().map(|&node| indices[node as usize]));
        Ok(Self::new(upper, order, taken_first))
    }

    /// The index of each pivot, its parent in the elimination tree, and the length of its column below the diagonal.
    pub(crate) fn into_tree(self) -> (Vec<u32>, Vec<u32>, Vec<u32>) {
        (self.order, self.tree.parents, self.tree.counts)
    }

    /// The best of this order and those by nested dissection, as far as they are worth seeking for many factorisations.
    pub(crate) fn or_dissected(self, upper: &Sparse, alarm: &Alarm) -> Self {
        if self.flops < WORTH_DISSECTING[0] * upper.nonzeros() as f64 / 2.0 {
            return self;
        }
        let Tree { parents, counts, .. } = &self.tree;
        let n = parents.len();
        let mut is_kept = Vec::from_iter((0..n).map(|j| j < self.taken_first || counts[j] <= SHORT_COLUMN));
        (0..n).filter(|&j| parents[j] != NONE).for_each(|j| is_kept[parents[j] as usize] &= is_kept[j]);
        let (core, pivots) = self.graph().without(&is_kept);
        let kept = Vec::from_iter((0..n).filter(|&j| is_kept[j]).map(|j| self.order[j]));
        let indices = Vec::from_iter(pivots.iter().map(|&j| self.order[j as usize]));

        let (mut best, mut random) = (self, Rng::with_seed(0));
        for threshold in WORTH_DISSECTING {
            if best.flops > threshold * core.neighbours.len() as f64 && !alarm.has_rung() {
                let dissected = dissection::order(&core, &indices, &mut random, alarm);
                let other = Self::new(upper, [&kept[..], &dissected].concat(), 0);
                best = if other.flops < best.flops { other } else { best };
            }
        }
        best
    }

    /// The same order, but that the indices whose diagonal entry `is_zero` wait for [partners] if that costs little.
    pub(crate) fn with_partners(self, upper: &Sparse, is_zero: &[bool]) -> Self {
        if !is_zero.contains(&true) {
            return self;
        }
        let pivots = partners::order(&self.graph(), |pivot| is_zero[self.order[pivot] as usize]);
        if pivots.is_sorted() {
            return self;
        }
        let delayed = Self::new(upper, pivots.iter().map(|&pivot| self.order[pivot as usize]).collect(), 0);
        if delayed.flops <= MOST_FOR_DELAYS * self.flops { delayed } else { self }
    }

    /// Of the matrix, with its nodes numbered as pivots.
    fn graph(&self) -> Graph {
        let (n, rows) = (self.order.len(), &self.tree.rows);
        Graph::new(n, (0..n).flat_map(|i| rows.of(i).iter().map(move |entry| (i, entry.0 as usize))))
    }
}

fn approximate_minimum_degree(graph: &Graph) -> Result<Vec<u32>> {
    let (n, size) = (graph.len(), graph.neighbours.len());
    let mut scratch = MemBuffer::new(amd::order_maybe_unsorted_scratch::<u32>(n, size));
    let (mut order, mut position) = (vec![0; n], vec![0; n]);
    let pattern = SymbolicSparseColMatRef::new_unsorted_checked(n, n, &graph.starts, None, &graph.neighbours);
    let control = amd::Control { dense: DENSE, aggressive: true };
    let counts =
        amd::order_maybe_unsorted(&mut order, &mut position, pattern, control, MemStack::new(&mut scratch))
            .map_err(|_| Error::TooLarge { what: "the Newton system", size, limit: i32::MAX as usize / 3 })?;
    // Counting a huge factor exactly takes long. This estimate is close, apart from taking the dense indices' rows to be full.
    if claim_for_factor(BYTES_PER_ENTRY * counts.n_div).is_err() {
        let dense =
            (0..n).filter(|&node| graph.around(node).len() as f64 >= DENSE * (n as f64).sqrt()).count();
        claim_for_factor(BYTES_PER_ENTRY * (counts.n_div - dense as f64 * n as f64))?;
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrix(n: u32, edges: impl Iterator<Item = (u32, u32)>) -> Sparse {
        let entries = edges.chain((0..n).map(|j| (j, j))).map(|(i, j)| (i.min(j), i.max(j), 1.0));
        Sparse::from_triplets(n as usize, n as usize, &Vec::from_iter(entries))
    }

    /// A binary tree has an order with no fill, though its own is the worst.
    #[test]
    fn a_small_tree_gets_no_fill_and_a_large_one_next_to_none() {
        for n in [511, 16_383] {
            let mut ordering =
                Ordering::by_degree(&matrix(n, (1..n).map(|j| ((j - 1) / 2, j))), &[]).unwrap();
            assert!(ordering.tree.counts.iter().sum::<u32>() < n + n / 1000);
            ordering.order.sort_unstable();
            assert!(ordering.order.into_iter().eq(0..n));
        }
    }

    #[test]
    fn what_must_go_first_does_so_even_at_a_cost() {
        let star = matrix(5, (1..5).map(|j| (0, j)));
        let ordering = Ordering::by_degree(&star, &[0]).unwrap();
        assert_eq!((ordering.order[0], &ordering.tree.counts[..]), (0, &[4, 3, 2, 1, 0][..]));
    }

    #[test]
    fn dissection_beats_minimum_degree_on_a_cube() {
        let side: u32 = 24;
        let along = |step: u32| {
            (0..side.pow(3)).filter(move |j| !(j / step).is_multiple_of(side)).map(move |j| (j - step, j))
        };
        let cube = matrix(side.pow(3), [1, side, side * side].into_iter().flat_map(along));
        let by_degree = Ordering::by_degree(&cube, &[]).unwrap();
        let (before, mut dissected) = (by_degree.flops, by_degree.or_dissected(&cube, &Alarm::default()));
        assert!(dissected.flops < 0.7 * before, "{} for {before}", dissected.flops);
        dissected.order.sort_unstable();
        assert!(dissected.order.into_iter().eq(0..side.pow(3)));
    }
}
