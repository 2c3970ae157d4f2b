//! Splits a semidefinite cone whose matrix is block diagonal, in some order of its rows, into a cone for each block.
//!
//! The blocks are the connected components of the entries that have a coefficient or a constant. One of order 1 becomes
//! a plain inequality. The entries between blocks are zero at every point, so any multiplier suits them, and zero keeps
//! the whole multiplier semidefinite.

use super::Reduction;
use crate::cone::Cone;
use crate::linalg::packed::{packed_place, packing};
use crate::linalg::{Sparse, Triplet};
use crate::program::{Candidate, Kind, Qp};

/// What postsolve needs; `None` if nothing was split.
pub(super) struct Split(Option<Origins>);

struct Origins {
    /// The stated row of each row, and how many were stated.
    rows: Vec<usize>,
    stated: usize,
}

pub(super) fn split(mut qp: Qp) -> (Qp, Split) {
    if !qp.has_matrix() {
        return (qp, Split(None));
    }
    let (n, stated) = (qp.columns(), qp.rows());
    let mut in_use: Vec<bool> = qp.lower[n..].iter().map(|&apex| apex != 0.0).collect();
    qp.matrix.entries().for_each(|(i, ..)| in_use[i] = true);
    let (mut rows, mut cones, mut next) = (Vec::new(), Vec::new(), 0);
    for &(start, cone) in &qp.cones {
        rows.extend(next..start);
        let Cone::Semidefinite(order) = cone else {
            cones.push((rows.len(), cone));
            next = start;
            continue;
        };
        next = start + cone.dimension();
        for block in components(order, &in_use[start..next]) {
            match block[..] {
                [only] => qp.upper[n + start + packed_place(only, only).0] = f64::INFINITY,
                _ => cones.push((rows.len(), Cone::Semidefinite(block.len()))),
            }
            rows.extend(packing(block.len()).map(|(i, j, _)| start + packed_place(block[i], block[j]).0));
        }
    }
    rows.extend(next..stated);
    qp.cones = cones;
    if rows.len() == stated {
        return (qp, Split(None));
    }
    (on_rows(qp, &rows), Split(Some(Origins { rows, stated })))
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

/// The program on these rows. They must include every row that has an entry, and be out of order only within a cone.
fn on_rows(qp: Qp, rows: &[usize]) -> Qp {
    let (n, mut places) = (qp.columns(), vec![0; qp.rows()]);
    rows.iter().zip(0..).for_each(|(&row, place)| places[row] = place);
    let entries: Vec<Triplet> =
        qp.matrix.entries().map(|(i, j, value)| (places[i], j as u32, value)).collect();
    let limits = |all: &[f64]| all[..n].iter().copied().chain(rows.iter().map(|&i| all[n + i])).collect();
    let columns: Vec<usize> = (0..n).collect();
    Qp {
        matrix: Sparse::from_triplets(rows.len(), n, &entries),
        lower: limits(&qp.lower),
        upper: limits(&qp.upper),
        smooth: qp.smooth.iter().map(|term| term.renumbered(rows, &columns)).collect(),
        ..qp
    }
}

impl Reduction for Split {
    fn restore(&self, Candidate { x, mut y }: Candidate, _: Kind) -> Candidate {
        if let Some(origins) = &self.0 {
            let split = y.split_off(x.len());
            y.resize(x.len() + origins.stated, 0.0);
            origins.rows.iter().zip(split).for_each(|(&i, multiplier)| y[x.len() + i] = multiplier);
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
        let (qp, postsolve) = split(qp);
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
