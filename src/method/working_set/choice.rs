//! Which variables are set aside, and which of the others join a round.

use super::WorkingSet;
use crate::linalg::lanes::Real;
use crate::program::GROUPS;

/// So many active variables all join, and their block then serves every later round.
const ALL_AT_ONCE: usize = 3000;

/// The members of a round that must choose.
pub(super) const FIRST_SIZE: usize = 1024;
const LEAST_SIZE: usize = 768;
const MOST_SIZE: usize = 4096;

/// A round's own work should be worth this many rows of the active variables, which passing its changes on will cost.
const ROWS_PER_ROUND: f64 = 80.0;

/// The share of its eagerness that a variable may lose by chance. The most eager are often alike, and one step serves them all.
const LUCK: f64 = 0.8;

/// A variable is set aside if its slope is this share of the violation clear of its level,
const MARGIN: f64 = 0.5;
/// and at most this share of the active ones are left.
const MOST_WANTED: f64 = 0.6;

impl<T: Real> WorkingSet<'_, T> {
    /// Moves the size of the rounds towards a balance, given the work within the last.
    pub(super) fn resize(&mut self, work: f64) {
        let ratio = ROWS_PER_ROUND * self.active.len() as f64 * self.product.cost() / (work + 1.0);
        self.size =
            ((self.size as f64 * ratio.powf(0.25).clamp(0.7, 1.4)) as usize).clamp(LEAST_SIZE, MOST_SIZE);
        if self.crawl.has_taken_newton_step {
            // Those steps need all the free variables at once.
            self.size = self.size.max(2 * self.kept.len()).min(MOST_SIZE);
        }
    }

    /// Drops the variables that no step could use, once they are enough to be worth it.
    pub(super) fn set_aside(&mut self) {
        let margin = MARGIN * self.violation();
        let levels: [f64; GROUPS + 1] = std::array::from_fn(|group| self.level(group));
        let is_wanted = |&(j, rising, falling): &(usize, f64, f64)| {
            let level = levels[usize::from(self.qp.groups[j])];
            rising <= level + margin || falling >= level - margin
        };
        if (self.active.iter().filter(|variable| is_wanted(variable)).count() as f64)
            > MOST_WANTED * self.active.len() as f64
        {
            return;
        }
        self.active.retain(is_wanted);
        self.watch_active();
    }

    /// Lets the values of the points that no active variable uses fall behind.
    pub(super) fn watch_active(&mut self) {
        let mut is_used = vec![false; self.diagonal.len()];
        self.active
            .iter()
            .flat_map(|variable| self.qp.map.column(variable.0))
            .for_each(|(point, _)| is_used[point] = true);
        self.product.watch_only(|point| is_used[point]);
    }

    /// The next members, in order: all that are active if they are few, or else those kept and the most eager each way.
    ///
    /// The most eager all pull one way, and a round of them alone overshoots. The next would overshoot back, so it keeps some of the
    /// last one's idle members. With both sides at hand, thousands of variables can move where dozens could.
    pub(super) fn choose(&self) -> Vec<usize> {
        if self.active.len() <= self.capacity.min(ALL_AT_ONCE) {
            return self.active.iter().map(|variable| variable.0).collect();
        }
        let (size, mut is_chosen) = (self.capacity.min(self.size), vec![false; self.u.len()]);
        let mut vacant = size;
        for earlier in [&self.kept, &self.idle] {
            let spaces = size / 2 - (size - vacant);
            let spread = earlier.iter().step_by(earlier.len().div_ceil(spaces.max(1)).max(1)).take(spaces);
            let active =
                spread.filter(|j| self.active.binary_search_by_key(j, |variable| &variable.0).is_ok());
            vacant -= active.map(|&j| is_chosen[j] = true).count();
        }
        let levels: [f64; GROUPS + 1] = std::array::from_fn(|group| self.level(group));
        let sides = self
            .extremes
            .iter()
            .flat_map(|&(rising, falling)| [rising, falling])
            .filter(|extreme| extreme.is_finite());
        let (share, mut queues) = (vacant / sides.count().max(1), <[Queue; 2 * (GROUPS + 1)]>::default());
        for &(j, rising, falling) in &self.active {
            let (group, luck) = (usize::from(self.qp.groups[j]), 1.0 - LUCK * chance(j, self.rounds));
            queues[2 * group].offer(luck * (rising - levels[group]), j, share);
            queues[2 * group + 1].offer(luck * (levels[group] - falling), j, share);
        }
        for queue in &mut queues {
            queue.trim(share);
            queue.entries.iter().for_each(|entry| is_chosen[entry.1] = true);
        }
        (0..is_chosen.len()).filter(|&j| is_chosen[j]).collect()
    }
}

/// A number between 0 and 1 that looks random, and is the same in every run.
pub(super) fn chance(variable: usize, round: u32) -> f64 {
    let bits = ((variable as u32).wrapping_mul(0x9E37_79B1) ^ round.wrapping_mul(0x85EB_CA6B))
        .wrapping_mul(0xC2B2_AE35);
    f64::from(bits) / f64::from(u32::MAX)
}

/// The variables with the least keys.
struct Queue {
    entries: Vec<(f64, usize)>,
    /// No key from here on can be among them.
    bar: f64,
}

impl Default for Queue {
    fn default() -> Self {
        Self { entries: Vec::new(), bar: f64::INFINITY }
    }
}

impl Queue {
    #[inline]
    fn offer(&mut self, key: f64, variable: usize, count: usize) {
        if key < self.bar {
            self.entries.push((key, variable));
            if self.entries.len() > 2 * count {
                self.trim(count);
            }
        }
    }

    fn trim(&mut self, count: usize) {
        if self.entries.len() > count {
            self.bar = self.entries.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0)).1.0;
            self.entries.truncate(count);
        }
    }
}
