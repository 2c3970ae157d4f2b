//! Values that are computed at their first use.

use std::sync::OnceLock;

use crate::error::Result;

/// Fills a cell without holding its lock: `make` may wait on rayon, whose other jobs may want the same cell.
pub(super) fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
