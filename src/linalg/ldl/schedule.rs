//! The jobs into which threads divide the supernodes.
//!
//! The light branches of the elimination tree are independent, and each is one job. Each supernode of the trunk above them is a
//! job too: it takes its earlier updates while the source of its last is still being factored.

use super::layout::Layout;

/// A branch has at most this share of the work.
const BRANCH_SHARE: f64 = 1.0 / 64.0;

pub(super) struct Schedule {
    /// The job of each supernode. A branch has the number of its root, and the trunk follows them all, so no job waits for a later one.
    pub(super) jobs: Vec<usize>,
    /// In multiplications.
    pub(super) work: f64,
}

impl Schedule {
    pub(super) fn new(Layout { supernodes, updates, .. }: &Layout) -> Self {
        let count = supernodes.len();
        let own_work = |k: usize| {
            let factoring = supernodes[k].length() * supernodes[k].columns.len() / 2;
            factoring as f64 + updates[k].iter().map(|update| update.work(supernodes)).sum::<f64>()
        };
        // A supernode's parent is the first that it updates, and one more stands above the roots.
        let mut parents = vec![count; count];
        updates.iter().rev().flatten().for_each(|update| parents[update.source] = update.target);
        let mut subtrees = Vec::from_iter((0..count).map(own_work).chain([0.0]));
        (0..count).for_each(|k| subtrees[parents[k]] += subtrees[k]);
        let work = subtrees[count];
        let is_light = |k: usize| k < count && subtrees[k] <= BRANCH_SHARE * work;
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
