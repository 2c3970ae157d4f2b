//! The ratio test of Harris (1973), which trades a slight infeasibility for a large pivot.

use super::lu::Entry;
use crate::linalg::vector::larger;

/// An entry of the tableau is no pivot below the first size, or below the second share of the largest in its line.
const LEAST_PIVOT: f64 = 1e-10;
const LEAST_SHARE: f64 = 1e-11;

/// A pivot below this spoils the basis, so at first it is passed over, and a later round mends what that breaks.
pub(super) const SOUND_PIVOT: f64 = 1e-6;

/// How a step may bend the rules.
#[derive(Clone, Copy)]
pub(super) struct Leniency {
    /// By how much a quantity may overshoot.
    pub(super) overshoot: f64,
    /// An entry up to this blocks only a step that nothing else does, and that has no end of its own.
    pub(super) ignored: f64,
}

/// What ends a step.
#[derive(Clone, Copy)]
pub(super) struct Blocker {
    pub(super) variable: usize,
    /// Its entry of the tableau.
    pub(super) pivot: f64,
    pub(super) step: f64,
}

/// Each quantity changes by minus its entry in `line` for each unit of a step, which goes to `target` unless one blocks it.
/// `slack` tells how far a quantity may fall, or with `false` rise.
pub(super) fn ratio_test(
    line: &[Entry],
    target: f64,
    Leniency { overshoot, ignored }: Leniency,
    slack: impl Fn(usize, bool) -> f64,
) -> Option<Blocker> {
    let least =
        LEAST_PIVOT.max(LEAST_SHARE * line.iter().fold(0.0, |most, entry| larger(most, entry.1.abs())));
    let test = |least: f64| two_passes(line, target, overshoot, least, &slack);
    test(least.max(ignored)).or_else(|| target.is_infinite().then(|| test(least))?)
}

/// The first pass finds the longest step that overshoots little, and the second the largest pivot within it.
fn two_passes(
    line: &[Entry],
    target: f64,
    tolerance: f64,
    least: f64,
    slack: impl Fn(usize, bool) -> f64,
) -> Option<Blocker> {
    let eligible = line.iter().filter(|entry| entry.1.abs() > least);
    let slacks =
        eligible.map(|&(k, rate)| (k, rate, larger(0.0, slack(k as usize, (rate > 0.0) == (target > 0.0)))));
    let mut reach = target.abs();
    for (_, rate, slack) in slacks.clone() {
        if slack + tolerance < reach * rate.abs() {
            reach = (slack + tolerance) / rate.abs();
        }
    }
    if reach == target.abs() {
        return None;
    }
    let within = slacks.filter(|&(_, rate, slack)| slack <= reach * rate.abs());
    let (k, pivot, slack) =
        within.reduce(|best, other| if other.1.abs() > best.1.abs() { other } else { best })?;
    Some(Blocker { variable: k as usize, pivot, step: (slack / pivot.abs()).copysign(target) })
}
