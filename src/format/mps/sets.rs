//! The named sets of `RHS`, `RANGES` or `BOUNDS`.
//!
//! By the format, later sets are alternatives to the first, and CPLEX skips them. Gurobi and HiGHS merge them into it. A set that
//! restates something of the first is plainly an alternative. One that does not may as well be its continuation, and is refused.

use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::format::number::quoted;

/// A row or a column, and whether it is a column's upper bound that is meant.
type Target<'a> = (&'a str, bool);

#[derive(Default)]
pub(super) struct Sets<'a> {
    pub(super) first: Option<&'a str>,
    in_first: Vec<Target<'a>>,
    /// Each with its set and its line.
    later: Vec<(&'a str, usize, Target<'a>)>,
}

impl<'a> Sets<'a> {
    /// Notes an entry, and tells whether it counts. One without a set belongs to the first.
    pub(super) fn admit(&mut self, set: Option<&'a str>, line: usize, targets: &[Target<'a>]) -> bool {
        let later = set.filter(|&set| *self.first.get_or_insert(set) != set);
        match later {
            Some(set) => self.later.extend(targets.iter().map(|&target| (set, line, target))),
            None => self.in_first.extend(targets),
        }
        later.is_none()
    }

    /// Refuses a later set that is no alternative to the first.
    pub(super) fn check(&self) -> Result<()> {
        let Some(first) = self.first.filter(|_| !self.later.is_empty()) else { return Ok(()) };
        let in_first = FxHashSet::from_iter(&self.in_first);
        let alternatives = FxHashSet::from_iter(
            self.later.iter().filter(|entry| in_first.contains(&entry.2)).map(|entry| entry.0),
        );
        let Some(&(set, line, _)) = self.later.iter().find(|entry| !alternatives.contains(entry.0)) else {
            return Ok(());
        };
        let (set, first) = (quoted(set), quoted(first));
        let cause = format!(
            "some programs skip the second set {set}, and others merge it into {first}; delete it, or rename it {first}"
        );
        Err(Error::parse(line, cause))
    }
}
