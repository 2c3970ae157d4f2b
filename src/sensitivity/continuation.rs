//! How far an active set holds if the point or the multipliers are not unique.
//!
//! The solution of least norm may meet a limit that another solution avoids. All the changes `(dx, dy)` that keep the linearised
//! conditions after a step `t` of the data form a polyhedron, so the longest step is the optimum of a linear program.

use nalgebra_sparse::{CooMatrix, CscMatrix};

use super::active::{ActiveSet, Forcing, LEAST_DOUBT};
use crate::error::Result;
use crate::presolve::flatten;
use crate::program::{Candidate, FREE, Program};

impl ActiveSet {
    /// That program, for one without cones and a point that is stationary on this active set. Its first variable is the step in
    /// this `way`, from 0 to `longest`.
    pub(crate) fn continuation(
        &self,
        program: &Program,
        point: &Candidate,
        forcing: &Forcing,
        way: f64,
        longest: f64,
    ) -> Result<Program> {
        let (qp, flat, n) = (&program.qp, flatten(program)?.0, point.x.len());
        let (width, rows, mut values) = (flat.columns(), flat.matrix.transpose(), vec![0.0; point.y.len()]);
        qp.write_activities(&mut values, &point.x);
        let normal = |k: usize| match k.checked_sub(n) {
            None => vec![(k, 1.0)],
            Some(row) => rows.column(row).collect(),
        };
        let forgiven =
            |margin: f64, unit: f64| if margin >= -LEAST_DOUBT * unit { margin.max(0.0) } else { margin };

        // The variables are `t`, `dx` and the active part of `dy`. The first rows are those of stationarity.
        let (mut bounds, mut limits) = (vec![FREE; 1 + width], vec![[0.0; 2]; width]);
        bounds[0] = [0.0, longest];
        let mut entries =
            Vec::from_iter(forcing.gradient.iter().enumerate().map(|(j, rate)| (j, 0, way * rate)));
        (0..width).for_each(|j| flat.hessian.for_column(j, |i, value| entries.push((i, 1 + j, value))));
        let mut constrain = |k: usize, rate: f64, own: [f64; 2], multiplier: Option<[f64; 2]>| {
            entries.push((limits.len(), 0, way * rate));
            for (j, value) in normal(k) {
                entries.push((limits.len(), 1 + j, value));
                entries.extend(multiplier.map(|_| (j, bounds.len(), value)));
            }
            limits.push(own);
            bounds.extend(multiplier);
        };
        for (k, &active) in self.sides.iter().enumerate() {
            let is_equality = forcing.keeps_equality(qp, k);
            for (side, (limit, sign)) in [(qp.lower[k], -1.0), (qp.upper[k], 1.0)].into_iter().enumerate() {
                let (rate, mut ends) = (forcing.activities[k] - forcing.limits[side][k], FREE);
                if active == Some(side) {
                    ends[1 - side] = -sign * forgiven(sign * point.y[k], self.price_unit(k));
                    constrain(k, rate, [0.0; 2], Some(if is_equality { FREE } else { ends }));
                } else if limit.is_finite() && !is_equality {
                    ends[side] = sign * forgiven(sign * (limit - values[k]), self.units[k]);
                    constrain(k, rate, ends, None);
                }
            }
        }
        (qp.rows()..flat.rows()).for_each(|row| constrain(n + row, 0.0, [0.0; 2], Some(FREE)));

        let (mut matrix, mut costs) = (CooMatrix::new(limits.len(), bounds.len()), vec![0.0; bounds.len()]);
        entries.into_iter().filter(|entry| entry.2 != 0.0).for_each(|(i, j, value)| matrix.push(i, j, value));
        costs[0] = -1.0;
        let [bounds, limits] =
            [bounds, limits].map(|own| [0, 1].map(|side| Vec::from_iter(own.iter().map(|ends| ends[side]))));
        Program::new(&costs)?.with_bounds(&bounds[0], &bounds[1])?.with_rows(
            &CscMatrix::from(&matrix),
            &limits[0],
            &limits[1],
        )
    }
}
