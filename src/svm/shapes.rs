//! Small functions whose rows have the same labels and weights, and so the same primal but for its points. They share one derived dual.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::engine::Engine;
use super::function::{CLEAR_OF_ZERO, Function};
use super::primal::{Primal, Readout};
use super::rows::Rows;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::linalg::Threads;
use crate::model::{Affine, Expander};
use crate::solve::{Checked, SmallDual};

/// The rows of all the shapes that are kept, at some hundreds of bytes each.
const MOST_KEPT: usize = 100_000;

/// The cost and ν, and then each row's label and weight.
type Key = Vec<u64>;

struct Shape {
    dual: SmallDual,
    /// The bias and the unit of the [`Readout`].
    readout: [Affine; 2],
}

/// Those of one job, with the sum of their rows.
#[derive(Default)]
pub(super) struct Shapes(Mutex<(FxHashMap<Key, Arc<Shape>>, usize)>);

impl<K: Kernel> Engine<K> {
    /// Whether small functions go through their shapes, given their kernel values.
    pub(super) fn uses_shapes(&self) -> bool {
        let is_plain = self.gap.is_none() && self.settings.max_iterations.is_none() && !self.certifies;
        is_plain
            && matches!(self.primal, Primal::SoftMargin | Primal::NuMargin { .. })
            && (self.kernel.is_semidefinite() || self.is_stationary())
    }

    /// `None` unless the rows know their kernel values, and their shape's dual gives an optimal function.
    pub(super) fn solve_by_shape(
        &self,
        rows: &Rows<K::Input>,
        start: Option<&[f64]>,
        shapes: &Shapes,
    ) -> Result<Option<Function>> {
        let Some(values) = &rows.kernel_values else { return Ok(None) };
        let mut order = Vec::from_iter(0..rows.len());
        order.sort_by_key(|&row| rows.signature(row));
        let Some(shape) = self.shape(rows, &order, shapes)? else { return Ok(None) };
        let (values, start) =
            (values.among(&order), start.map(|start| Vec::from_iter(order.iter().map(|&row| start[row]))));
        let read = |Checked { x, measures, steps }| {
            let [bias, unit] =
                shape.readout.each_ref().map(|form| form.forms.column_dot(0, &x) + form.offsets[0]);
            let (betas, mut coefficients) = (shape.dual.coefficients(&x), vec![0.0; order.len()]);
            order.iter().zip(betas).for_each(|(&row, beta)| coefficients[row] = beta / unit);
            // The objectives are to be bounds in spite of rounding, and the slacks must cover what the division rounds off.
            let weights = order.iter().map(|&row| rows.weights[row]);
            let slacks = if unit == 1.0 { 0.0 } else { f64::EPSILON * values.weighed_size(weights, betas) };
            let rounding = f64::EPSILON * order.len() as f64 * measures.objective.abs();
            let bounds = [measures.objective + rounding + slacks, measures.dual_objective - rounding];
            let objectives = bounds.map(|bound| bound / (unit * unit));
            let has_margin = matches!(self.primal, Primal::SoftMargin)
                || (unit > 0.0 && measures.objective.abs() > CLEAR_OF_ZERO * measures.gap);
            (has_margin && self.relative_gap(objectives) <= self.settings.tolerance).then(|| Function {
                coefficients,
                objectives,
                iterations: steps,
                ..Function::constant(0, bias / unit)
            })
        };
        Ok(shape.dual.solve(values.as_slice(), start.as_deref(), self.settings.tolerance, read))
    }

    /// That of the rows in this order.
    fn shape(&self, rows: &Rows<K::Input>, order: &[usize], shapes: &Shapes) -> Result<Option<Arc<Shape>>> {
        // A fold may have a ν of its own.
        let nu = if let Primal::NuMargin { nu } = self.primal { nu } else { 0.0 };
        let mut key = Key::with_capacity(2 + 2 * order.len());
        key.extend([self.cost, nu].map(f64::to_bits));
        order.iter().for_each(|&row| key.extend(rows.signature(row)));
        let kept = || shapes.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shape) = kept().0.get(&key) {
            return Ok(Some(Arc::clone(shape)));
        }
        let (problem, Readout { bias, unit }, _) = self.problem(&rows.subset(order))?;
        let Some(dual) = SmallDual::new(&problem, Threads::AtMost(1))? else { return Ok(None) };
        let mut expander = Expander::new(problem.model());
        let shape = Arc::new(Shape { dual, readout: [expander.affine(&bias)?, expander.affine(&unit)?] });
        let (shapes, total) = &mut *kept();
        if *total > MOST_KEPT {
            (*shapes, *total) = Default::default();
        }
        *total += rows.len();
        shapes.insert(key, Arc::clone(&shape));
        Ok(Some(shape))
    }
}
