//! Numbers that start on a cache line, so that no register straddles two.

use std::ops::{Deref, DerefMut};

use super::lanes::Real;

/// In bytes.
pub(crate) const CACHE_LINE: usize = 64;

pub(crate) struct Aligned<T> {
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Real> Aligned<T> {
    pub(crate) fn zeros(len: usize) -> Self {
        let storage = vec![T::zero(); len + CACHE_LINE / size_of::<T>()];
        Self { start: storage.as_ptr().align_offset(CACHE_LINE).min(storage.len() - len), storage, len }
    }

    pub(crate) fn of(values: impl ExactSizeIterator<Item = f64>) -> Self {
        let mut aligned = Self::zeros(values.len());
        aligned.iter_mut().zip(values).for_each(|(slot, value)| *slot = T::of(value));
        aligned
    }

    /// Makes it so many numbers, of any value.
    pub(crate) fn set_len(&mut self, len: usize) {
        if self.start + len > self.storage.len() {
            *self = Self::zeros(len);
        }
        self.len = len;
    }

    /// Makes it so many zeros.
    pub(crate) fn clear(&mut self, len: usize) {
        if self.start + len > self.storage.len() {
            *self = Self::zeros(len);
        } else {
            self.len = len;
            self.fill(T::zero());
        }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..][..self.len]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.len]
    }
}
