//! Newton's step for a quadratic on a face of its box, along a path that bends at each bound that it meets.
//!
//! On a badly conditioned dual, as with a large `C`, steps of two variables zigzag for millions of rounds, though the free variables
//! hardly change. With `H = LLᵀ`, the step under some equalities is `L⁻ᵀq`, where `q` is `−L⁻¹g` less its projection on their normals
//! times `L⁻¹`. A variable that meets a bound adds one equality, so the whole path takes one factorisation.

use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, MatMut, Par};

use crate::linalg::dense::cholesky;
use crate::linalg::vector::{add_scaled, all_finite, dot};
use crate::program::GROUPS;

/// The path ends after so many bends, so that limits on time are noticed.
const MOST_BENDS: usize = 400;

/// In the units of the working set: the work of setting out, over the square and the cube of the variables, and that of a bend, for each
/// number that it reads.
const SET_UP: [f64; 2] = [150.0, 0.5];
const BEND: f64 = 5.0;

pub(super) struct FreeVariable {
    pub(super) u: f64,
    /// Where its cost stops being one quadratic.
    pub(super) ends: [f64; 2],
    pub(super) slope: f64,
    pub(super) group: usize,
}

pub(super) fn least_work(variables: usize) -> f64 {
    (variables as f64).powi(2) * (SET_UP[0] + SET_UP[1] * variables as f64)
}

/// Moves the variables and keeps their groups' sums, given the lower triangle of the Hessian. Returns the work. Nothing moves if the
/// Hessian is not definite.
pub(super) fn descend(hessian: Mat<f64>, variables: &mut [FreeVariable]) -> f64 {
    let (order, mut work) = (variables.len(), least_work(variables.len()));
    let Some(factor) = cholesky(hessian, Par::Seq) else { return work };
    let divided = |mut column: Vec<f64>| {
        solve_lower_triangular_in_place(
            factor.as_ref(),
            MatMut::from_column_major_slice_mut(&mut column, order, 1),
            Par::Seq,
        );
        column
    };
    let mut q = divided(variables.iter().map(|variable| -variable.slope).collect());
    let of_group =
        |group: usize| Vec::from_iter(variables.iter().map(|variable| f64::from(variable.group == group)));
    let mut equalities = Vec::from_iter((0..GROUPS).map(of_group).filter(|normal| normal.contains(&1.0)));
    let (mut basis, mut moving) = (Vec::<Vec<f64>>::new(), Vec::from_iter(0..order));
    for _ in 0..MOST_BENDS {
        for mut normal in equalities.drain(..).map(divided) {
            // Twice, since the normals may be nearly dependent.
            basis.iter().chain(&basis).for_each(|earlier| project_out(&mut normal, earlier));
            let length = dot(&normal, &normal).sqrt();
            normal.iter_mut().for_each(|entry| *entry /= length);
            project_out(&mut q, &normal);
            basis.push(normal);
        }
        work += BEND * (order * (order + 4 * basis.len())) as f64;
        let mut step = q.clone();
        solve_upper_triangular_in_place(
            factor.transpose(),
            MatMut::from_column_major_slice_mut(&mut step, order, 1),
            Par::Seq,
        );
        if !all_finite(&step) {
            break;
        }
        // The solves keep the sums only as well as the factor is conditioned.
        for group in 0..GROUPS {
            let members = || moving.iter().copied().filter(|&k| variables[k].group == group);
            let mean = members().map(|k| step[k]).sum::<f64>() / members().count() as f64;
            members().for_each(|k| step[k] -= mean);
        }
        let end = |variable: &FreeVariable, step: f64| variable.ends[usize::from(step > 0.0)];
        let reach = |&k: &usize| (((end(&variables[k], step[k]) - variables[k].u) / step[k]).abs(), k);
        let first = moving.iter().map(reach).filter(|reach| reach.0 < 1.0).min_by(|a, b| a.0.total_cmp(&b.0));
        let length = first.map_or(1.0, |first| first.0);
        for &k in &moving {
            let FreeVariable { u, ends, .. } = &mut variables[k];
            *u = (*u + length * step[k]).max(ends[0]).min(ends[1]);
        }
        let Some((_, blocked)) = first else { break };
        variables[blocked].u = end(&variables[blocked], step[blocked]);
        moving.retain(|&k| k != blocked);
        q.iter_mut().for_each(|entry| *entry *= 1.0 - length);
        equalities.push((0..order).map(|k| f64::from(k == blocked)).collect());
    }
    work
}

fn project_out(vector: &mut [f64], unit: &[f64]) {
    add_scaled(vector, -dot(vector, unit), unit);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The least of `½‖u − (3, 1, −1)‖²` with a sum of 3 is at that point, and with `u₀ ≤ 2` too it is at (2, 1.5, −0.5).
    #[test]
    fn the_path_bends_at_a_bound_and_keeps_the_sum() {
        let mut variables =
            [-2.0, 0.0, 2.0].map(|slope| FreeVariable { u: 1.0, ends: [-5.0, 2.0], slope, group: 0 });
        descend(Mat::identity(3, 3), &mut variables);
        let [a, b, c] = variables.map(|variable| variable.u);
        assert!(a == 2.0 && (b - 1.5).abs() < 1e-14 && (c + 0.5).abs() < 1e-14, "{a} {b} {c}");
    }
}
