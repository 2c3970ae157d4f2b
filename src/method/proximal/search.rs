//! The exact minimum of a convex piecewise quadratic along a line.

/// Most kinks lie beyond this many Newton steps, and never need sorting.
const NEAR: f64 = 2.0;

/// An entry less its lower limit, and less its upper one.
#[derive(Clone, Copy, Default)]
pub(super) struct Excess {
    pub(super) below: f64,
    pub(super) above: f64,
}

impl Excess {
    /// How far outside its limits the entry is.
    #[inline]
    pub(super) fn outside(self) -> f64 {
        match self {
            Self { above: above @ 0.0.., .. } => above,
            Self { below: below @ ..0.0, .. } => below,
            _ => 0.0,
        }
    }

    #[inline]
    pub(super) fn binds(self) -> bool {
        self.above >= 0.0 || self.below <= 0.0
    }

    #[inline]
    pub(super) fn moved(self, change: f64) -> Self {
        Self { below: self.below + change, above: self.above + change }
    }

    /// Whether a change takes it to another piece.
    #[inline]
    pub(super) fn crosses(self, change: f64) -> bool {
        let piece = |Self { below, above }| (above >= 0.0, below <= 0.0);
        self.below != self.above && piece(self) != piece(self.moved(change))
    }
}

/// The steps at which the curvature along a line changes, and by how much.
pub(super) struct Kinks(Vec<(f64, f64)>);

impl Kinks {
    pub(super) fn new(entries: usize) -> Self {
        Self(Vec::with_capacity(2 * entries))
    }

    /// The best step, and whether a kink lies before it. `smooth` is the curvature without the penalties, and each entry
    /// comes with its rate of change and its penalty.
    pub(super) fn search(
        &mut self,
        mut slope: f64,
        smooth: f64,
        entries: impl Iterator<Item = (Excess, f64, f64)>,
    ) -> (f64, bool) {
        if !(slope < 0.0 && smooth > 0.0) {
            return (0.0, false);
        }
        let (kinks, mut curvature) = (&mut self.0, smooth);
        kinks.clear();
        for (Excess { below, above }, change, penalty) in entries {
            // How far it is from entering its interval, and from leaving it on the other side.
            let (enters, leaves) = if change > 0.0 { (-below, -above) } else { (above, below) };
            let (speed, weight) = (change.abs(), penalty * change * change);
            if enters > 0.0 || leaves <= 0.0 || below == above {
                curvature += weight;
            }
            if below != above && weight > 0.0 {
                kinks.extend((enters > 0.0).then(|| (enters / speed, -weight)));
                kinks.extend((leaves > 0.0 && leaves.is_finite()).then(|| (leaves / speed, weight)));
            }
        }
        let (mut at, mut near) = (0.0, 0);
        for k in 0..kinks.len() {
            if kinks[k].0 <= NEAR {
                kinks.swap(near, k);
                near += 1;
            }
        }
        for kinks in <[_; 2]>::from(kinks.split_at_mut(near)) {
            kinks.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            for &(step, weight) in &*kinks {
                if slope + curvature * (step - at) >= 0.0 {
                    break;
                }
                (slope, curvature, at) =
                    (slope + curvature * (step - at), (curvature + weight).max(smooth), step);
            }
            if at - slope / curvature <= NEAR {
                break;
            }
        }
        (at - slope / curvature, at > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slope_vanishes_at_the_step() {
        for smooth in [1e-3, 0.1, 10.0] {
            let entry = |k: f64| {
                (Excess { below: 3.0 * k.sin() + 1.0, above: 3.0 * k.sin() - k % 3.0 }, (k * k).cos(), k)
            };
            let entries = || (1..30).map(f64::from).map(entry);
            let slope = |t: f64| {
                entries()
                    .map(|(excess, change, penalty)| penalty * change * excess.moved(t * change).outside())
                    .sum::<f64>()
                    + smooth * t
                    - 20.0 / smooth
                    - 200.0
            };
            let (step, has_met_kink) = Kinks::new(30).search(slope(0.0), smooth, entries());
            assert!(has_met_kink && slope(step).abs() < 1e-8, "{step} {}", slope(step));
        }
    }
}
