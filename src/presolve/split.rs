//! Splits a semidefinite cone whose matrix is sparse into smaller ones.
//!
//! The blocks are the connected components of the entries that have a coefficient or a constant. One of order 1 becomes
//! a plain inequality. The entries between blocks are zero at every point, so any multiplier suits them, and zero keeps
//! the whole multiplier semidefinite.
//!
//! A sparse block is semidefinite if and only if it is a sum of semidefinite matrices on its [cliques](super::cliques) (Agler and
//! others, 1988). This is chordal decomposition. For each entry that a clique shares with its parent, a new variable says how much
//! of it the clique takes. Postsolve completes the cliques' multipliers.

use nalgebra::DMatrix;
use rustc_hash::FxHashMap;

use super::Reduction;
use super::cliques::{Clique, clique_tree, complete, cost};
use crate::cone::Cone;
use crate::error::Result;
use crate::linalg::packed::{packed_place, packing};
use crate::linalg::{Sparse, Triplet};
use crate::program::{Candidate, Kind, Qp, Quadratic};

/// A block is cut into cliques if it has this order, at most this share of its entries, and then costs at most this share.
const LEAST_ORDER: usize = 50;
const MOST_DENSITY: f64 = 0.2;
const MOST_COST: f64 = 0.1;

/// More than the rounding of a completion, as a share of its entries.
const ROUNDING: f64 = 1e-13;

/// What postsolve needs; `None` if nothing was split.
pub(super) struct Split(Option<Origins>);

#[derive(Default)]
struct Origins {
    /// The stated row of each row, if it has one; and how many columns and rows were stated.
    rows: Vec<Option<usize>>,
    stated: (usize, usize),
    decomposed: Vec<Decomposed>,
}

struct Decomposed {
    /// The first stated row of its cone, and the block's indices in that.
    start: usize,
    block: Vec<usize>,
    cliques: Vec<Clique>,
    /// The first new row of each clique.
    firsts: Vec<usize>,
}

pub(super) fn split(mut qp: Qp, may_decompose: bool) -> Result<(Qp, Split)> {
    if !qp.has_matrix() {
        return Ok((qp, Split(None)));
    }
    let (n, stated) = (qp.columns(), qp.rows());
    let mut in_use: Vec<bool> = qp.lower[n..].iter().map(|&apex| apex != 0.0).collect();
    qp.matrix.entries().for_each(|(i, ..)| in_use[i] = true);
    let mut origins = Origins { stated: (n, stated), ..Origins::default() };
    let (mut cones, mut overlaps, mut next, mut by_rows) = (Vec::new(), Vec::new(), 0, None);
    for &(start, cone) in &qp.cones {
        let rows = &mut origins.rows;
        rows.extend((next..start).map(Some));
        let Cone::Semidefinite(order) = cone else {
            cones.push((rows.len(), cone));
            next = start;
            continue;
        };
        next = start + cone.dimension();
        for block in components(order, &in_use[start..next]) {
            let row = |i: usize, j: usize| start + packed_place(block[i], block[j]).0;
            let cliques = match may_decompose && block.len() >= LEAST_ORDER {
                true => cheaper_cliques(
                    block.len(),
                    &row,
                    &in_use,
                    by_rows.get_or_insert_with(|| qp.matrix.transpose()),
                )?,
                false => None,
            };
            let Some(cliques) = cliques else {
                match block[..] {
                    [_] => qp.upper[n + row(0, 0)] = f64::INFINITY,
                    _ => cones.push((rows.len(), Cone::Semidefinite(block.len()))),
                }
                rows.extend(packing(block.len()).map(|(i, j, _)| Some(row(i, j))));
                continue;
            };
            let mut firsts = Vec::new();
            for Clique { indices, shared, parent } in &cliques {
                firsts.push(rows.len());
                cones.push((rows.len(), Cone::Semidefinite(indices.len())));
                let above = FxHashMap::from_iter(cliques[*parent].indices.iter().zip(0..));
                for (i, j, _) in packing(indices.len()) {
                    if i.max(j) < *shared {
                        overlaps.push([
                            rows.len(),
                            firsts[*parent] + packed_place(above[&indices[i]], above[&indices[j]]).0,
                        ]);
                    }
                    rows.push((i.max(j) >= *shared).then(|| row(indices[i], indices[j])));
                }
            }
            origins.decomposed.push(Decomposed { start, block, cliques, firsts });
        }
    }
    origins.rows.extend((next..stated).map(Some));
    qp.cones = cones;
    if origins.rows.len() == stated && overlaps.is_empty() {
        return Ok((qp, Split(None)));
    }
    Ok((on_rows(qp, &origins.rows, &overlaps), Split(Some(origins))))
}

/// The cliques of a block whose entries are in these rows, if they cost far less than the whole.
fn cheaper_cliques(
    order: usize,
    row: &dyn Fn(usize, usize) -> usize,
    in_use: &[bool],
    by_rows: &Sparse,
) -> Result<Option<Vec<Clique>>> {
    let mut pattern = Sparse::zeros(order, 0);
    for j in 0..order {
        pattern.push_column((0..=j).filter(|&i| i == j || in_use[row(j, i)]).map(|i| (i, 1.0)));
    }
    if pattern.nonzeros() as f64 > MOST_DENSITY * (order * order / 2) as f64 {
        return Ok(None);
    }
    let variables = |rows: &mut dyn Iterator<Item = usize>| {
        let mut columns = Vec::from_iter(rows.flat_map(|i| by_rows.column(i)).map(|entry| entry.0));
        columns.sort_unstable();
        columns.dedup();
        columns.len()
    };
    let cliques = clique_tree(&pattern)?;
    let mut overlaps = vec![0; cliques.len()];
    for (k, Clique { shared, parent, .. }) in cliques.iter().enumerate() {
        [k, *parent].into_iter().for_each(|k| overlaps[k] += shared * (shared + 1) / 2);
    }
    let costs = cliques.iter().zip(overlaps).map(|(Clique { indices, shared, .. }, overlaps)| {
        let own = packing(indices.len()).filter(|&(i, j, _)| i.max(j) >= *shared);
        cost(indices.len(), overlaps + variables(&mut own.map(|(i, j, _)| row(indices[i], indices[j]))))
    });
    let whole = cost(order, variables(&mut pattern.entries().map(|(i, j, _)| row(i, j))));
    Ok((costs.sum::<f64>() <= MOST_COST * whole).then_some(cliques))
}

/// The connected components of a packed pattern, each in increasing order.
fn components(order: usize, in_use: &[bool]) -> Vec<Vec<usize>> {
    let (mut unseen, mut components): (Vec<usize>, _) = ((0..order).rev().collect(), Vec::new());
    while let Some(first) = unseen.pop() {
        let (mut component, mut visited) = (vec![first], 0);
        while let Some(&i) = component.get(visited) {
            component.extend(unseen.extract_if(.., |&mut j| in_use[packed_place(i, j).0]));
            visited += 1;
        }
        component.sort_unstable();
        components.push(component);
    }
    components
}

/// The program on these rows, with a new variable for each overlap: the first row takes it from the second. The rows must include
/// every one that has an entry, and be out of order only within a cone.
fn on_rows(qp: Qp, rows: &[Option<usize>], overlaps: &[[usize; 2]]) -> Qp {
    let (n, mut places) = (qp.columns(), vec![0; qp.rows()]);
    rows.iter().zip(0..).for_each(|(row, place)| row.iter().for_each(|&row| places[row] = place));
    let mut entries: Vec<Triplet> =
        qp.matrix.entries().map(|(i, j, value)| (places[i], j as u32, value)).collect();
    for (&[own, parent], j) in overlaps.iter().zip(n as u32..) {
        entries.extend([(own as u32, j, 1.0), (parent as u32, j, -1.0)]);
    }
    let limits = |all: &[f64], free: f64| {
        let columns = all[..n].iter().copied().chain(overlaps.iter().map(|_| free));
        columns.chain(rows.iter().map(|row| row.map_or(0.0, |i| all[n + i]))).collect()
    };
    let mut smooth = qp.smooth.clone();
    smooth.iter_mut().for_each(|term| term.row = places[term.row] as usize);
    let (hessian, linear, constant) = Quadratic::of(&qp, overlaps.len()).finish();
    Qp {
        hessian,
        linear,
        constant,
        matrix: Sparse::from_triplets(rows.len(), n + overlaps.len(), &entries),
        lower: limits(&qp.lower, f64::NEG_INFINITY),
        upper: limits(&qp.upper, f64::INFINITY),
        smooth,
        cones: qp.cones,
    }
}

impl Reduction for Split {
    fn restore(&self, Candidate { mut x, mut y }: Candidate, _: Kind) -> Candidate {
        let Some(Origins { rows, stated: (n, m), decomposed }) = &self.0 else { return Candidate { x, y } };
        let split = y.split_off(x.len());
        x.truncate(*n);
        y.truncate(*n);
        y.resize(n + m, 0.0);
        rows.iter().zip(&split).for_each(|(row, &multiplier)| row.iter().for_each(|i| y[n + i] = multiplier));
        for Decomposed { start, block, cliques, firsts } in decomposed {
            let row = |i: usize, j: usize| {
                let (place, weight) = packed_place(block[i], block[j]);
                (n + start + place, weight)
            };
            // The cliques disagree a little on what they share. Each entry is its owner's, and a shift keeps the blocks definite.
            let mut shift = 0.0_f64;
            for (Clique { indices, .. }, first) in cliques.iter().zip(firsts) {
                let pairs = packing(indices.len())
                    .zip(&split[*first..])
                    .map(|((i, j, _), own)| (own, y[row(indices[i], indices[j]).0]));
                let (miss, size) = pairs.fold((0.0, 0.0_f64), |(miss, size), (own, kept)| {
                    (miss + (own - kept).powi(2), size.max(own.abs()))
                });
                shift = shift.max(miss.sqrt() + ROUNDING * size);
            }
            let blocks = cliques.iter().map(|Clique { indices, .. }| {
                DMatrix::from_fn(indices.len(), indices.len(), |i, j| {
                    let (place, weight) = row(indices[i], indices[j]);
                    shift * f64::from(i == j) - y[place] / weight
                })
            });
            let (whole, places) = complete(cliques, blocks, block.len());
            for (i, j, weight) in packing(block.len()) {
                y[row(i, j).0] = -weight * whole[(places[j], places[i])];
            }
        }
        Candidate { x, y }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::Symmetric;

    /// A row, the matrix `[[x, 0, 1], [0, 2x − 3, 0], [1, 0, 4x]]`, and a second-order cone of one row.
    #[test]
    fn blocks_become_cones_and_rows_and_their_multipliers_go_back() {
        let (root, free) = (std::f64::consts::SQRT_2, f64::INFINITY);
        let qp = Qp {
            hessian: Symmetric::Sparse(Sparse::zeros(1, 1)),
            linear: vec![1.0],
            constant: 0.0,
            matrix: Sparse::row([5.0, 1.0, 0.0, 2.0, 0.0, 0.0, 4.0, 6.0]).transpose(),
            lower: vec![-free, 7.0, 0.0, 0.0, 3.0, -root, 0.0, 0.0, 8.0],
            upper: vec![free, 9.0, 0.0, 0.0, 3.0, -root, 0.0, 0.0, 8.0],
            cones: vec![(1, Cone::Semidefinite(3)), (7, Cone::SecondOrder(1))],
            smooth: Vec::new(),
        };
        let (qp, postsolve) = split(qp, true).unwrap();
        assert_eq!(qp.cones, [(1, Cone::Semidefinite(2)), (5, Cone::SecondOrder(1))]);
        assert_eq!(qp.matrix, Sparse::row([5.0, 1.0, 0.0, 4.0, 2.0, 6.0]).transpose());
        assert_eq!(qp.lower, [-free, 7.0, 0.0, -root, 0.0, 3.0, 8.0]);
        assert_eq!(qp.upper, [free, 9.0, 0.0, -root, 0.0, free, 8.0]);
        let candidate = Candidate { x: vec![1.5], y: vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0] };
        assert_eq!(
            postsolve.restore(candidate, Kind::Point).y,
            [1.0, 2.0, 3.0, 0.0, 6.0, 4.0, 0.0, 5.0, 7.0]
        );
    }
}
