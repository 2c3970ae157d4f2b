//! The jobs into which threads divide the supernodes.
//!
//! The light branches of the elimination tree are independent, and each is one job. Each supernode of the trunk above them is a
//! job too: it takes its earlier updates while the source of its last is still being factored.

use super::layout::Layout;

/// A branch has at most this share of the work.
const BRANCH_SHARE: f64 = 1.0 / 64.0;

pub(super) struct Schedule {
    /// The job of each supernode. No job depends on one with a higher number.
    pub(super) jobs: Vec<usize>,
    /// In multiplications.
    pub(super) work: f64,
}

impl Schedule {
    pub(super) fn new(Layout { supernodes, updates, .. }: &Layout) -> Self {
        let (count, mut work) = (supernodes.len(), 0.0);
        let (mut parents, mut below) = (vec![count; count], vec![0.0; count]);
        for (k, supernode) in supernodes.iter().enumerate() {
            below[k] = (supernode.length() * supernode.columns.len() / 2) as f64;
            let mut inherited = 0.0;
            for update in &updates[k] {
                below[k] += update.work(supernodes);
                if parents[update.source] == count {
                    (parents[update.source], inherited) = (k, inherited + below[update.source]);
                }
            }
            work += below[k];
            below[k] += inherited;
        }
        let is_light = |k: usize| k < count && below[k] <= BRANCH_SHARE * work;
        let mut jobs = vec![0; count];
        for k in (0..count).rev() {
            jobs[k] = match (is_light(k), is_light(parents[k])) {
                (true, true) => jobs[parents[k]],
                (true, false) => k,
                (false, _) => count + k,
            };
        }
        Self { jobs, work }
    }
}
