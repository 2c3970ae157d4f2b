//! Sparse SDPA: minimise `cᵀx` subject to `Σ xᵢFᵢ − F₀ ⪰ 0`, in diagonal blocks.

mod read;
mod write;

pub(super) use read::read;
pub(super) use write::write;
