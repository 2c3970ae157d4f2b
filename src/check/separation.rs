//! How far each row or column is from being a multiple of another with the same pattern, in a program of any size.
//!
//! Two lines that differ by a share `δ` meet `1/δ` times further away than their entries suggest, and magnify a residual as much.
//!
//! A line is summed up by a few random sums of the logarithms of its entries, each divided by the first. Sorting those brings
//! near multiples together, whatever the units. The bits of a float serve as its logarithm, and sums of them are exact.

use super::{ROUNDING, refill};

const PROJECTIONS: usize = 3;

/// A line's entries are weighed by whole numbers from this to twice this.
const WEIGHT: u64 = 256;

/// Neighbouring seeds give related numbers, so they are multiplied by this.
const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

/// Lines that differ by more than this are not near each other.
const NEAR: f64 = 1e-3;

/// It keeps its storage.
#[derive(Default)]
pub(super) struct Separations {
    /// A hash of each line's pattern, and then its place among the signatures.
    keys: Vec<u32>,
    /// How many lines fall on each hash, up to 2.
    counts: Vec<u8>,
    signatures: Vec<Signature>,
}

#[derive(Clone, Copy, Default)]
struct Signature {
    line: usize,
    length: usize,
    first: f64,
    sums: [u64; PROJECTIONS],
}

impl Signature {
    fn add(&mut self, place: usize, entry: f64) {
        self.first = if self.length == 0 { entry } else { self.first };
        self.length += 1;
        let ratio = entry / self.first;
        // A term for the place and the sign sets other patterns far apart.
        let mut random =
            fastrand::Rng::with_seed(SPREAD.wrapping_mul(2 * place as u64 + u64::from(ratio < 0.0)));
        for sum in &mut self.sums {
            let pattern = random.u64(..);
            let term = (WEIGHT + pattern % WEIGHT).wrapping_mul(ratio.abs().to_bits());
            *sum = sum.wrapping_add(term).wrapping_add(pattern);
        }
    }

    /// The root mean square of the entries' relative differences, roughly.
    fn distance(&self, other: &Self) -> f64 {
        let gaps = self.sums.iter().zip(other.sums).map(|(a, b)| a.wrapping_sub(b).min(b.wrapping_sub(*a)));
        gaps.fold(0, u64::max) as f64 * f64::EPSILON / (4.0 * WEIGHT as f64 * (self.length as f64).sqrt())
    }
}

/// So many hashes that few lines share one by chance.
fn hashes(lines: usize) -> usize {
    (16 * lines).next_power_of_two()
}

impl Separations {
    pub(super) fn reserve(&mut self, lines: usize) {
        self.keys.reserve(lines.saturating_sub(self.keys.len()));
        self.counts.reserve(hashes(lines).saturating_sub(self.counts.len()));
        self.signatures.clear();
        self.signatures.reserve(lines);
    }

    /// Visits each line that is near another, with their distance. `entries` gives the line, place and value of each, and gives
    /// those of any one line in the order of their places.
    pub(super) fn for_each_near(
        &mut self,
        lines: usize,
        entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
        mut visit: impl FnMut(usize, f64),
    ) {
        let (Self { keys, counts, signatures }, entries) = (self, entries.filter(|entry| entry.2 != 0.0));
        // Most lines have a pattern of their own, and need no signature.
        refill(keys, std::iter::repeat_n(0, lines));
        entries.clone().for_each(|(line, place, _)| {
            keys[line] = (SPREAD.wrapping_mul(u64::from(keys[line]) + place as u64 + 1) >> 32) as u32;
        });
        refill(counts, std::iter::repeat_n(0, hashes(lines)));
        let hash = |key: u32| key as usize & (hashes(lines) - 1);
        keys.iter().for_each(|&key| counts[hash(key)] = 2.min(counts[hash(key)] + 1));
        signatures.clear();
        for (line, key) in keys.iter_mut().enumerate() {
            let is_shared = counts[hash(*key)] > 1;
            *key = if is_shared { signatures.len() as u32 } else { u32::MAX };
            signatures.extend(is_shared.then_some(Signature { line, ..Signature::default() }));
        }
        entries.for_each(|(line, place, entry)| {
            signatures
                .get_mut(keys[line] as usize)
                .into_iter()
                .for_each(|signature| signature.add(place, entry));
        });
        signatures.retain(|signature| signature.length > 1);
        signatures.sort_unstable_by_key(|signature| signature.sums[0]);

        let mut previous: &[Signature] = &[];
        for multiples in signatures.chunk_by(|a, b| a.distance(b) <= ROUNDING) {
            let distance = previous.last().map_or(f64::INFINITY, |last| last.distance(&multiples[0]));
            if distance < NEAR {
                previous.iter().chain(multiples).for_each(|signature| visit(signature.line, distance));
            }
            previous = multiples;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn near(rows: &[Vec<f64>]) -> Vec<(usize, f64)> {
        let entries =
            rows.iter().enumerate().flat_map(|(i, row)| row.iter().zip(0..).map(move |(&a, j)| (i, j, a)));
        let mut found = Vec::new();
        Separations::default()
            .for_each_near(rows.len(), entries, |line, distance| found.push((line, distance)));
        found.sort_by_key(|entry| entry.0);
        found
    }

    #[test]
    fn multiples_in_decimals_and_other_patterns_are_not_near() {
        let rows =
            [vec![0.1, 0.7, 0.0], vec![0.3, 2.1, 0.0], vec![0.1, 0.0, 0.7], vec![0.1, -0.700_001, 0.0]];
        assert_eq!(near(&rows), []);
        assert_eq!(near(&[vec![1.0, 2.0, 3.0], vec![1.0, 3.000_001, 2.0]]), []);
    }

    #[test]
    fn the_rows_of_a_band_are_not_near() {
        let entries = (0..2000).flat_map(|i| [(i, i, 1.0), (i, i + 1, -2.0), (i, i + 2, 1.0)]);
        Separations::default().for_each_near(2000, entries, |row, distance| panic!("{row} at {distance}"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_near_multiple_is_found_in_any_units(
            exponents in prop::collection::vec(-9.0..9.0_f64, 2..20),
            factor in -1e3..-1e-3,
            digits in 5..13,
        ) {
            let (row, share) = (Vec::from_iter(exponents.iter().map(|&e| 10_f64.powf(e))), 0.1_f64.powi(digits));
            let mut tilted = Vec::from_iter(row.iter().map(|a| a * factor));
            tilted[1] *= 1.0 + share;
            let found = near(&[row.clone(), tilted, row]);
            prop_assert_eq!(Vec::from_iter(found.iter().map(|entry| entry.0)), [0, 1, 2]);
            prop_assert!(found.iter().all(|entry| (0.02 * share..2.0 * share).contains(&entry.1)));
        }
    }
}
