//! From a model to a [`Program`](crate::program::Program).
//!
//! Canonicalisation checks the rules of disciplined convex programming (DCP) and replaces each atom by its conic form. Lowering
//! turns the result into numbers. A template is a program that follows the model's parameters.

mod canonicalise;
mod collect;
mod coordinates;
mod domains;
mod exact;
mod forms;
mod hint;
mod kernel_dual;
mod lower;
mod products;
mod rates;
mod refusal;
mod squares;
mod tape;
mod template;

pub(crate) use canonicalise::{
    conic_form, conic_form_with_premises, disciplined_form, exact_conic_form, taken_as_numbers,
};
pub(crate) use coordinates::{Coordinates, has_bounded_norm};
pub(crate) use domains::Domains;
pub(crate) use kernel_dual::as_kernel_qp;
pub(crate) use lower::{lower, lower_affine_rows, lower_objective, multiplied_out, symmetric_part};
pub(crate) use squares::as_squares;
pub(crate) use template::{Change, Template};
