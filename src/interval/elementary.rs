//! Elementary functions of intervals. The system's library promises no accuracy, so it only suggests.

use std::f64::consts::{LOG2_E, TAU};

use super::Interval;

/// `ln 2` in two parts. The first has 32 bits, so its product with any exponent is exact.
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

/// The error of [`exp_of`], with `u = 2⁻⁵³`: Horner's rule gives `28u·e^0.7 < 57u`, and the reduction and the series' tail
/// under `2u`. This is `128u`.
const EXP_ERROR: f64 = 64.0 * f64::EPSILON;

/// Within this size, `eˣ` is a normal number.
const EXP_REACH: f64 = 708.0;

/// `1/k!`, each correctly rounded, since the factorials are exact.
const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut inverses, mut factorial, mut k) = ([1.0; 14], 1.0, 1);
    while k < inverses.len() {
        factorial *= k as f64;
        inverses[k] = 1.0 / factorial;
        k += 1;
    }
    inverses
};

/// `2ᵏ·eʳ`, with `|r| < 0.35`.
fn exp_of(x: f64) -> Interval {
    match x {
        0.0 => return Interval::ONE,
        _ if x < -EXP_REACH => return Interval::new(0.0, exp_of(-EXP_REACH).high),
        _ if x > EXP_REACH => return Interval::new(exp_of(EXP_REACH).low, f64::INFINITY),
        _ => {}
    }
    let k = (x * LOG2_E + 0.5_f64.copysign(x)) as i64;
    let r = (x - k as f64 * LN_2[0]) - k as f64 * LN_2[1];
    let series = INVERSE_FACTORIALS.iter().rev().fold(0.0, |sum, inverse| sum * r + inverse);
    let value = series * f64::from_bits(((k + 1023) as u64) << 52);
    Interval::new(value * (1.0 - EXP_ERROR), value * (1.0 + EXP_ERROR))
}

impl Interval {
    /// An increasing function, from its enclosures at single numbers.
    fn increasing(self, function: impl Fn(f64) -> Self) -> Self {
        let first = function(self.low);
        if self.low == self.high { first } else { Self::new(first.low, function(self.high).high) }
    }

    /// The root of a function that rises through zero once near `guess`.
    pub(super) fn root_near(guess: f64, function: impl Fn(f64) -> Self) -> Self {
        let margin = 8.0 * EXP_ERROR + 4.0 * f64::EPSILON * guess.abs();
        let (low, high) = (guess - margin, guess + margin);
        let is_bracket = guess.is_finite() && function(low).high <= 0.0 && function(high).low >= 0.0;
        if is_bracket { Self::new(low, high) } else { Self::WHOLE }
    }

    pub(crate) fn exp(self) -> Self {
        self.increasing(exp_of)
    }

    pub(crate) fn ln(self) -> Self {
        self.increasing(|x| if x == 1.0 { Self::ZERO } else { Self::root_near(x.ln(), |y| exp_of(y) - x) })
    }

    pub(crate) fn powi(self, n: i32) -> Self {
        let power = match n.unsigned_abs() {
            0 => Self::ONE,
            n if n % 2 == 0 => self.squared().powi((n / 2) as i32),
            1 => self,
            n => self * self.powi((n - 1) as i32),
        };
        if n < 0 { power.recip() } else { power }
    }

    /// Of a positive number, unless the exponent is whole.
    pub(crate) fn pow(self, exponent: Self) -> Self {
        if let Some(p) = exponent.exact().filter(|&p| f64::from(p as i32) == p) {
            return self.powi(p as i32);
        }
        let logarithm = self.ln();
        if logarithm.is_finite() { (logarithm * exponent).exp() } else { Self::WHOLE }
    }

    /// By their series, which beyond the 48th power add less than 10⁻³³ for an angle of at most 4.
    pub(crate) fn cos_sin(self) -> [Self; 2] {
        let angle = self - Self::around(TAU) * (self.middle() / TAU).round();
        let (mut term, mut sums) =
            (Self::ONE, [Self::within(if angle.size() <= 4.0 { 1e-33 } else { f64::INFINITY }); 2]);
        for k in 0..49 {
            sums[k % 2] += if k % 4 < 2 { term } else { -term };
            term = term * angle / (k + 1) as f64;
        }
        sums.map(|sum| sum.clamped([-1.0, 1.0]))
    }

    pub(crate) fn atan(self) -> Self {
        self.increasing(|x| {
            // This is √(1 + x²)·sin(y − atan x).
            Self::root_near(x.atan().clamp(-1.6, 1.6), |y| {
                let [cos, sin] = Self::from(y).cos_sin();
                sin - cos * x
            })
        })
    }

    pub(crate) fn cosh_sinh(self) -> [Self; 2] {
        let (up, down) = (self.exp(), (-self).exp());
        [(up + down) * 0.5, (up - down) * 0.5]
    }

    pub(crate) fn tanh(self) -> Self {
        (Self::ONE - ((self * 2.0).exp() + 1.0).recip() * 2.0).clamped([-1.0, 1.0])
    }
}
