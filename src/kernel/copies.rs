//! Samples that are equal, as those with categorical features often are. Their kernel values need be computed only once.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::Sample;

/// With a smaller share of copies, sorting them out costs about what it saves.
const LEAST_SHARE: f64 = 0.02;

/// For each sample, an equal one that stands for it.
pub(super) struct Copies(Vec<u32>);

impl Copies {
    /// `None` if there are hardly any.
    pub(super) fn among(samples: &[&Sample]) -> Option<Self> {
        let mut by_hash = FxHashMap::with_capacity_and_hasher(samples.len(), Default::default());
        let original = |(own, sample): (u32, &&Sample)| {
            let mut hasher = FxHasher::default();
            sample.entries().for_each(|(index, value)| (index, value.to_bits()).hash(&mut hasher));
            let first = *by_hash.entry(hasher.finish()).or_insert(own);
            if first != own && samples[first as usize] == *sample { first } else { own }
        };
        let originals = Vec::from_iter((0..).zip(samples).map(original));
        let copies = (0..).zip(&originals).filter(|(own, original)| own != *original).count();
        (copies as f64 >= LEAST_SHARE * samples.len() as f64).then_some(Self(originals))
    }

    /// The distinct samples among these, and the place of each among those.
    pub(super) fn distinct(&self, points: impl Iterator<Item = usize>) -> (Vec<usize>, Vec<usize>) {
        let (mut distinct, mut places) = (Vec::new(), vec![None; self.0.len()]);
        let place = |point: usize| {
            let original = self.0[point] as usize;
            let first = || {
                distinct.push(original);
                distinct.len() as u32 - 1
            };
            *places[original].get_or_insert_with(first) as usize
        };
        let of_points = points.map(place).collect();
        (distinct, of_points)
    }
}
