//! The domain of the problem, over which the dual function minimises.
//!
//! An atom's domain is a constraint of the problem, but a term of weight zero leaves the Lagrangian and takes its domain with
//! it. The infimum over that larger set is still a lower bound, and is the right one unless its minimiser lies outside. So the
//! domains are stated as kept constraints only then, and the usual case keeps its closed forms.

use std::sync::Arc;

use super::Lagrangian;
use super::once::cached;
use crate::compile::Domains;
use crate::error::Result;
use crate::model::{Expander, Point};

/// A minimiser that is outside a domain by less than this is as accurate as a solve would be.
const SLIGHT_VIOLATION: f64 = 1e-9;

/// A Lagrangian with the domains of its problem as further constraints, which are kept.
pub(super) struct Restricted {
    pub(super) lagrangian: Lagrangian,
    domains: Domains,
}

impl Restricted {
    pub(super) fn contains(&self, point: &Point) -> bool {
        let mut there = Expander::at(self.lagrangian.problem.model(), point.columns());
        self.domains.violation(&mut there) <= SLIGHT_VIOLATION
    }
}

impl Lagrangian {
    /// There is none if no atom has a domain, or if the user minimises over a variable, and so chooses its set.
    pub(super) fn restricted(&self) -> Result<Option<&Restricted>> {
        let restricted = cached(&self.prepared.restricted, || {
            let domains = Domains::of(&self.problem)?;
            if domains.constraints.is_empty() || !self.oracles.is_empty() {
                return Ok(None);
            }
            let mut lagrangian = Self { prepared: Arc::default(), ..self.clone() };
            let added = domains.impose(&mut lagrangian.problem);
            Ok(Some(Restricted { lagrangian: lagrangian.keeping(added)?, domains }))
        })?;
        Ok(restricted.as_ref())
    }
}
