//! A convex function of one variable on an interval: what a working-set method lets each variable have to itself.

/// An entropy's slope is infinite at its ends, so the variable stays this share of the interval away from them.
const EDGE: f64 = 1e-14;

/// The share of the way to its end that a variable with an entropy may go in a step.
const REACH: f64 = 0.99;

/// `linear·u + ½square·u² + kink·|u|`, plus `weight·d·log d` for the distance `d` to each end of the interval.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SeparableCost {
    pub(crate) lower: f64,
    pub(crate) upper: f64,
    pub(crate) linear: f64,
    pub(crate) square: f64,
    pub(crate) kink: f64,
    /// The weights at the lower and the upper end.
    pub(crate) entropy: [f64; 2],
}

impl SeparableCost {
    /// The same function of `scale` times the variable.
    pub(crate) fn of_multiple(self, scale: f64) -> Self {
        let (size, [below, above]) = (scale.abs(), self.entropy);
        let mut scaled = Self {
            lower: self.lower * scale,
            upper: self.upper * scale,
            linear: (self.linear - if self.has_entropy() { (below - above) * size.ln() } else { 0.0 })
                / scale,
            square: self.square / (scale * scale),
            kink: self.kink / size,
            entropy: [below / size, above / size],
        };
        if scale < 0.0 {
            (scaled.lower, scaled.upper) = (scaled.upper, scaled.lower);
            scaled.entropy.reverse();
        }
        scaled
    }

    #[inline]
    pub(crate) fn has_entropy(&self) -> bool {
        self.entropy != [0.0; 2]
    }

    /// The least and the most that the variable is given.
    #[inline]
    pub(crate) fn ends(&self) -> (f64, f64) {
        if !self.has_entropy() {
            return (self.lower, self.upper);
        }
        let span = Some(self.upper - self.lower).filter(|span| span.is_finite()).unwrap_or(1.0);
        let edge = |weight: f64, end: f64| {
            if weight > 0.0 { (EDGE * span.max(end.abs())).min(span / 2.0) } else { 0.0 }
        };
        (self.lower + edge(self.entropy[0], self.lower), self.upper - edge(self.entropy[1], self.upper))
    }

    /// The slope of all but the kink.
    #[inline]
    pub(crate) fn smooth_slope(&self, u: f64) -> f64 {
        let slope = self.linear + self.square * u;
        if !self.has_entropy() {
            return slope;
        }
        let of = |weight: f64, distance: f64| if weight > 0.0 { weight * (distance.ln() + 1.0) } else { 0.0 };
        slope + of(self.entropy[0], u - self.lower) - of(self.entropy[1], self.upper - u)
    }

    pub(crate) fn curvature(&self, u: f64) -> f64 {
        let of = |weight: f64, distance: f64| if weight > 0.0 { weight / distance } else { 0.0 };
        self.square + of(self.entropy[0], u - self.lower) + of(self.entropy[1], self.upper - u)
    }

    /// The slopes just above and just below `u`. They are +∞ and −∞ where it cannot go that way.
    #[inline]
    pub(crate) fn slopes(&self, u: f64) -> (f64, f64) {
        let (smooth, (lower, upper)) = (self.smooth_slope(u), self.ends());
        (
            if u < upper { smooth + if u < 0.0 { -self.kink } else { self.kink } } else { f64::INFINITY },
            if u > lower { smooth + if u > 0.0 { self.kink } else { -self.kink } } else { f64::NEG_INFINITY },
        )
    }

    /// The subgradient nearest to zero at `u`, with `pull` added and the ends left aside.
    pub(crate) fn least_slope(&self, u: f64, pull: f64) -> f64 {
        let smooth = pull + self.smooth_slope(u);
        smooth + if u == 0.0 { (-smooth).clamp(-self.kink, self.kink) } else { self.kink.copysign(u) }
    }

    /// Where a Newton step of this length takes `u`. It stops at the kink or an end, and well short of an entropy's.
    #[inline]
    pub(crate) fn stepped(&self, u: f64, length: f64) -> f64 {
        let mut moved = u + length;
        if self.has_entropy() {
            moved = moved.max(u - REACH * (u - self.lower)).min(u + REACH * (self.upper - u));
        }
        moved.max(self.stop(u, false)).min(self.stop(u, true))
    }

    /// Where a move from `u`, upwards or not, meets the kink or an end.
    #[inline]
    pub(crate) fn stop(&self, u: f64, upwards: bool) -> f64 {
        let (lower, upper) = self.ends();
        match upwards {
            true if self.kink > 0.0 && u < 0.0 => upper.min(0.0),
            false if self.kink > 0.0 && u > 0.0 => lower.max(0.0),
            true => upper,
            false => lower,
        }
    }
}
