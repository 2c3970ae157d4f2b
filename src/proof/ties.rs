//! Breaking ties without a random generator.

/// Numbers between 0 and 1 with no simple relation among them, to break ties.
pub(crate) fn tie_breakers(count: usize) -> impl Iterator<Item = f64> {
    (1..=count).map(|k| (1e3 * (k as f64 + 0.5).sqrt()).fract())
}
