//! A clique tree for the pattern of a sparse matrix, and the completion of a matrix that is known only on its cliques.
//!
//! The pattern is made chordal by eliminating it. Each index starts a clique, which joins its parent's if an interior-point step
//! would then cost less (Vandenberghe and Andersen, 2015).

use nalgebra::DMatrix;

use crate::error::Result;
use crate::linalg::vector::add_scaled;
use crate::linalg::{Groups, Ordering, Sparse};

/// The cost of a block in multiplications: for any, for the cube of its order, and for each entry of its Schur complement.
const PER_BLOCK: f64 = 3e4;
const PER_CUBE: f64 = 3.0;
const PER_ENTRY: f64 = 100.0;

/// In a list of these, a parent comes before its children.
pub(super) struct Clique {
    /// First the indices that it shares with its parent, and then its own.
    pub(super) indices: Vec<usize>,
    pub(super) shared: usize,
    pub(super) parent: usize,
}

/// The cost of a block of this order, in which so many variables have entries.
pub(super) fn cost(order: usize, variables: usize) -> f64 {
    let (order, variables) = (order as f64, variables as f64);
    PER_BLOCK + PER_CUBE * order.powi(3) + (variables / 6.0 + PER_ENTRY / 2.0) * variables.powi(2)
}

/// For a connected pattern, given by its upper triangle and diagonal.
pub(super) fn clique_tree(upper: &Sparse) -> Result<Vec<Clique>> {
    let (order, parents, counts) = Ordering::by_degree(upper, &[])?.into_tree();
    let (n, triangle) = (order.len(), |count: usize| count * (count + 1) / 2);
    let children = Groups::new(n, (0..n - 1).map(|j| (parents[j] as usize, j)));
    // For each clique, named after its last pivot: how many pivots it has, and how many entries it shares with its children.
    let (mut owners, mut sizes) = (Vec::from_iter(0..n), vec![(1, 0); n]);
    let cost_of = |j: usize, (own, below): (usize, usize)| {
        cost(own + counts[j] as usize, own + below + triangle(counts[j] as usize))
    };
    for j in 0..n {
        let overlap = |child: usize| triangle(counts[child] as usize);
        sizes[j].1 = children.of(j).iter().map(|&child| overlap(child)).sum();
        for &child in children.of(j).iter().rev() {
            let merged = (sizes[j].0 + sizes[child].0, sizes[j].1 + sizes[child].1 - overlap(child));
            if cost_of(j, merged) <= cost_of(j, sizes[j]) + cost_of(child, sizes[child]) {
                (sizes[j], owners[child]) = (merged, j);
            }
        }
    }

    let (mut cliques, mut homes) = (Vec::<Clique>::new(), vec![0; n]);
    for j in (0..n).rev() {
        let parent =
            parents.get(j).filter(|_| j < n - 1).map_or(0, |&parent| homes[order[parent as usize] as usize]);
        if owners[j] == j {
            cliques.push(Clique { indices: Vec::new(), shared: 0, parent });
        }
        let home = if owners[j] == j { cliques.len() - 1 } else { parent };
        homes[order[j] as usize] = home;
    }
    // An index is shared along the way from each of its neighbours' cliques up to its own.
    let mut ways = Vec::from_iter(
        upper.entries().map(|(i, j, _)| if homes[i] < homes[j] { (i, homes[j]) } else { (j, homes[i]) }),
    );
    ways.sort_unstable();
    for (index, mut k) in ways {
        while k != homes[index] && cliques[k].indices.last() != Some(&index) {
            cliques[k].indices.push(index);
            (cliques[k].shared, k) = (cliques[k].shared + 1, cliques[k].parent);
        }
    }
    (0..n).for_each(|index| cliques[homes[index]].indices.push(index));
    Ok(cliques)
}

/// The semidefinite matrix of largest determinant with these `blocks` on the cliques, and the place in it of each index. A clique's own
/// indices depend on the earlier ones only through those that it shares.
pub(super) fn complete(
    cliques: &[Clique],
    blocks: impl Iterator<Item = DMatrix<f64>>,
    order: usize,
) -> (DMatrix<f64>, Vec<usize>) {
    let (mut whole, mut places, mut known) = (DMatrix::zeros(order, order), vec![0; order], 0);
    for (Clique { indices, shared, .. }, block) in cliques.iter().zip(blocks) {
        let (own, links) =
            (indices.len() - shared, Vec::from_iter(indices[..*shared].iter().map(|&i| places[i])));
        let across = block.view((0, *shared), (*shared, own)).into_owned();
        let factor = block.view((0, 0), (*shared, *shared)).into_owned().cholesky();
        let weights = factor.map_or(0.0 * &across, |factor| factor.solve(&across));
        let (earlier, later) = whole.as_mut_slice().split_at_mut(known * order);
        for (column, weights) in later.chunks_exact_mut(order).zip(weights.column_iter()) {
            links.iter().zip(&weights).for_each(|(&link, &weight)| {
                add_scaled(&mut column[..known], weight, &earlier[link * order..][..known])
            });
        }
        for i in 0..known {
            (0..own).for_each(|k| earlier[i * order + known + k] = later[k * order + i]);
        }
        whole.view_mut((known, known), (own, own)).copy_from(&block.view((*shared, *shared), (own, own)));
        indices[*shared..].iter().zip(known..).for_each(|(&i, place)| places[i] = place);
        known += own;
    }
    (whole, places)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The inverse of `0.5^|i − j|` is tridiagonal, so it is the completion of its own band.
    #[test]
    fn a_path_is_cut_into_cliques_and_completed() {
        let n = 600;
        let entries = (0..n as u32).flat_map(|j| [(j.saturating_sub(1), j, 1.0), (j, j, 1.0)]);
        let cliques = clique_tree(&Sparse::from_triplets(n, n, &Vec::from_iter(entries))).unwrap();
        assert!(cliques.len() > 4 && cliques[1..].iter().all(|clique| (1..=2).contains(&clique.shared)));
        assert_eq!(cliques.iter().map(|clique| clique.indices.len() - clique.shared).sum::<usize>(), n);

        let entry = |i: usize, j: usize| 0.5_f64.powi(i.abs_diff(j) as i32);
        let block = |Clique { indices, .. }: &Clique| {
            DMatrix::from_fn(indices.len(), indices.len(), |i, j| entry(indices[i], indices[j]))
        };
        let (whole, places) = complete(&cliques, cliques.iter().map(block), n);
        approx::assert_relative_eq!(
            DMatrix::from_fn(n, n, |i, j| whole[(places[i], places[j])]),
            DMatrix::from_fn(n, n, entry),
            epsilon = 1e-14
        );
    }
}
