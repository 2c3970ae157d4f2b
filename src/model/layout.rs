//! How the entries that a block stores stand for those that its user wrote.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::expr::{Selection, Shape};
use super::{Block, Bounds};
use crate::cone::Cone;
use crate::linalg::packed::packing;

/// The stored entries are a linear map `T` of the written ones, so a stored multiplier `λ` is written `Tᵀλ`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Layout {
    Plain(Shape),
    /// A symmetric matrix's lower triangle, row by row, with the entries off the diagonal times `weight`.
    Triangle {
        order: usize,
        weight: f64,
    },
    /// A vector with `(a + b, a − b)/√2` for its first two entries.
    Rotated(usize),
}

impl Block {
    pub(crate) fn layout(&self) -> Layout {
        match (&self.bounds, self.name.symmetric_order()) {
            (Bounds::Cone(set), _) if set.is_rotated => Layout::Rotated(self.body.len()),
            (Bounds::Cone(set), _) if let Cone::Semidefinite(order) = set.cone => {
                Layout::Triangle { order, weight: SQRT_2 }
            }
            (_, Some(order)) => Layout::Triangle { order, weight: 1.0 },
            _ => Layout::Plain(self.body.dimensions()),
        }
    }
}

impl Layout {
    /// As written.
    pub(crate) fn shape(self) -> Shape {
        match self {
            Self::Plain(shape) => shape,
            Self::Triangle { order, .. } => Shape::new(order, order),
            Self::Rotated(length) => Shape::vector(length),
        }
    }

    /// Gives each written entry the number of the stored entry that stands for it.
    pub(crate) fn spread(self, stored: &[f64]) -> Vec<f64> {
        match self {
            Self::Triangle { order, .. } => Selection::Mirror(order).iter().map(|k| stored[k]).collect(),
            _ => stored.to_vec(),
        }
    }

    pub(crate) fn written_multipliers(self, mut stored: Vec<f64>) -> Vec<f64> {
        match self {
            Self::Plain(_) => stored,
            Self::Rotated(_) => rotated(stored),
            Self::Triangle { order, weight } => {
                stored
                    .iter_mut()
                    .zip(packing(order))
                    .filter(|(_, (i, j, _))| i != j)
                    .for_each(|(entry, _)| *entry *= weight / 2.0);
                self.spread(&stored)
            }
        }
    }

    /// Only the symmetric part of a matrix counts.
    pub(crate) fn stored_multipliers(self, written: &[f64]) -> Vec<f64> {
        match self {
            Self::Plain(_) => written.to_vec(),
            Self::Rotated(_) => rotated(written.to_vec()),
            Self::Triangle { order, weight } => packing(order)
                .map(|(i, j, _)| {
                    (written[i + order * j] + written[j + order * i]) / if i == j { 2.0 } else { weight }
                })
                .collect(),
        }
    }
}

/// The rotation is its own inverse and its own transpose.
fn rotated(mut entries: Vec<f64>) -> Vec<f64> {
    (entries[0], entries[1]) =
        (FRAC_1_SQRT_2 * (entries[0] + entries[1]), FRAC_1_SQRT_2 * (entries[0] - entries[1]));
    entries
}
