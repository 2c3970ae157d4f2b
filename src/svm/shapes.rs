//! Small functions whose rows have the same labels and weights, and so the same primal but for its points. They share one derived dual.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::engine::Engine;
use super::primal::{Primal, Readout};
use super::rows::Rows;
use super::share::Share;
use crate::error::Result;
use crate::kernel::{Gram, Kernel};
use crate::solve::{Derived, Hints, Solution};

/// With more rows than this, a derivation costs little beside the solve.
const MOST_ROWS: usize = 256;

/// The rows of all the shapes that are kept. Functions come in order of size, so the earlier shapes are seldom missed.
const MOST_KEPT: usize = 20_000;

/// The cost and ν, and then each row's label and weight.
type Key = Vec<u64>;

pub(super) struct Shape {
    derived: Derived,
    pub(super) readout: Readout,
}

/// Those of one job, with the sum of their rows.
#[derive(Default)]
pub(super) struct Shapes(Mutex<(FxHashMap<Key, Arc<Shape>>, usize)>);

/// A solution on the rows in another order. Only its objectives, its coefficients and its readout are these rows' own.
pub(super) struct Borrowed {
    pub(super) shape: Arc<Shape>,
    pub(super) solution: Solution,
    pub(super) is_optimal: bool,
    pub(super) gram: Gram,
    /// The row at each place.
    pub(super) order: Vec<usize>,
}

impl<K: Kernel> Engine<K> {
    /// Solves through the dual of the rows' shape, if they are a case for that.
    pub(super) fn solve_by_shape(
        &self,
        rows: &Rows<K::Input>,
        start: Option<&[f64]>,
        share: &Share<'_>,
    ) -> Result<Option<Borrowed>> {
        let is_plain = self.gap.is_none() && self.settings.max_iterations.is_none() && !self.certifies;
        if !(is_plain
            && rows.len() <= MOST_ROWS
            && matches!(self.primal, Primal::SoftMargin | Primal::NuMargin { .. })
            && (self.kernel.is_semidefinite() || self.is_stationary()))
        {
            return Ok(None);
        }
        let of_row = |row: usize| [rows.targets[row], rows.weights[row]].map(f64::to_bits);
        let mut order = Vec::from_iter(0..rows.len());
        order.sort_by_key(|&row| of_row(row));
        // A fold may have a ν of its own.
        let nu = if let Primal::NuMargin { nu } = self.primal { nu } else { 0.0 };
        let settings = [self.cost, nu].map(f64::to_bits);
        let key = Key::from_iter(settings.into_iter().chain(order.iter().flat_map(|&row| of_row(row))));

        let kept = || share.shapes.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = kept().0.get(&key).cloned();
        let shape = match known {
            Some(shape) => shape,
            None => {
                let (problem, readout, _) = self.problem(&rows.subset(&order))?;
                let Some(derived) = Derived::new(&problem, share.threads)? else { return Ok(None) };
                let (shape, (shapes, total)) = (Arc::new(Shape { derived, readout }), &mut *kept());
                if *total > MOST_KEPT {
                    (*shapes, *total) = Default::default();
                }
                *total += rows.len();
                shapes.insert(key, Arc::clone(&shape));
                shape
            }
        };
        let gram = Gram::sharing(Arc::clone(&self.kernel), &rows.points.subset(order.iter().copied()));
        let start = start.map(|start| Vec::from_iter(order.iter().map(|&row| start[row])));
        let hints = Hints { start: start.as_deref(), pulse: Some(share.pulse), is_optional: true };
        let found = shape.derived.solve_on(&gram, hints, &share.settings(&self.settings))?;
        Ok(found.map(|(solution, is_optimal)| Borrowed { shape, solution, is_optimal, gram, order }))
    }
}

impl Borrowed {
    /// Values by place, put in the order of the rows.
    pub(super) fn by_row(&self, values: &[f64]) -> Vec<f64> {
        let mut placed = vec![0.0; values.len()];
        self.order.iter().zip(values).for_each(|(&row, &value)| placed[row] = value);
        placed
    }
}
