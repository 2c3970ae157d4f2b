//! The elimination tree of an ordered matrix, and the length of each column of its factor.

use crate::linalg::{Groups, Sparse};

/// The parent of a root.
pub(in crate::linalg) const NONE: u32 = u32::MAX;

pub(in crate::linalg) struct Tree {
    /// For each row, the entries up to the diagonal: their column, and their place among the matrix's values.
    pub(in crate::linalg) rows: Groups<(u32, u32)>,
    pub(in crate::linalg) parents: Vec<u32>,
    /// The entries of each column of the factor, below the diagonal.
    pub(in crate::linalg) counts: Vec<u32>,
}

impl Tree {
    /// For the upper triangle with its indices in this order.
    pub(in crate::linalg) fn new(upper: &Sparse, order: &[u32]) -> Self {
        let (n, position) = (order.len(), inverse(order));
        let moved = upper.entries().enumerate().map(|(place, (i, j, _))| {
            (position[i].max(position[j]) as usize, (position[i].min(position[j]), place as u32))
        });
        let rows = Groups::new(n, moved);
        let (mut parents, mut counts, mut seen_by) = (vec![NONE; n], vec![0; n], vec![NONE; n]);
        // A row of the factor is the union of the paths from its entries up to the diagonal (Liu, 1990).
        for i in 0..n as u32 {
            seen_by[i as usize] = i;
            for &(start, _) in rows.of(i as usize) {
                let mut j = start as usize;
                while std::mem::replace(&mut seen_by[j], i) != i {
                    counts[j] += 1;
                    parents[j] = parents[j].min(i);
                    j = parents[j] as usize;
                }
            }
        }
        Self { rows, parents, counts }
    }

    /// A place for each column, such that each subtree lies together. Siblings keep their order.
    pub(in crate::linalg) fn postorder(&self) -> Vec<u32> {
        let n = self.parents.len();
        let parent = |j: usize| n.min(self.parents[j] as usize);
        // Each holds the size of its subtree, and then the end of the places that its children have left.
        let mut ends = vec![1; n + 1];
        (0..n).for_each(|j| ends[parent(j)] += ends[j]);
        ends[n] = n as u32;
        let mut places = vec![0; n];
        for j in (0..n).rev() {
            places[j] = ends[parent(j)] - 1;
            ends[parent(j)] -= ends[j];
            ends[j] = places[j];
        }
        places
    }
}

/// The pivot of each index.
pub(in crate::linalg) fn inverse(order: &[u32]) -> Vec<u32> {
    let mut position = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&index, pivot)| position[index as usize] = pivot);
    position
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_subtree_lies_together_before_its_root() {
        let edges = [(0, 3), (1, 4), (2, 3), (3, 5), (4, 5), (6, 6)].map(|(i, j)| (i, j, 1.0));
        let tree = Tree::new(&Sparse::from_triplets(7, 7, &edges), &Vec::from_iter(0..7));
        assert_eq!(tree.postorder(), [0, 3, 1, 2, 4, 5, 6]);
    }
}
