//! Judges a point or a ray on the problem in blocks as it was stated, by the rules of [`crate::check`].
//!
//! Each process tests its own blocks. What a linking variable or constraint gets from them is added up over the processes, and tested
//! with the master. This module shares only data types with the method.

mod judge;
mod member;
mod optimality;
mod rays;
mod trust;

pub(super) use judge::Judge;
