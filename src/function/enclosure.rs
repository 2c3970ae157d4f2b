//! A formula's value and gradient throughout a box.

use super::Smooth;
use super::step::{Arithmetic, Elementary, Step};
use super::tape::Tape;
use crate::interval::Interval;

impl Elementary {
    /// The value and the derivative.
    pub(super) fn enclose(self, x: Interval) -> (Interval, Interval) {
        let power = |p: Interval| (x.pow(p), if p == Interval::ZERO { p } else { p * x.pow(p - 1.0) });
        match self {
            Self::Reciprocal => power((-1.0).into()),
            Self::Sqrt => (x.sqrt(), x.sqrt().recip() * 0.5),
            Self::WholePower(n) => power(f64::from(n).into()),
            Self::Power(p) => power(p.into()),
            Self::Exp => (x.exp(), x.exp()),
            Self::Ln => (x.ln(), x.recip()),
            Self::LnOnePlus => Self::Ln.enclose(x + 1.0),
            Self::Sin => (x.cos_sin()[1], x.cos_sin()[0]),
            Self::Cos => (x.cos_sin()[0], -x.cos_sin()[1]),
            Self::Atan => (x.atan(), (x.squared() + 1.0).recip()),
            Self::Sinh => (x.cosh_sinh()[1], x.cosh_sinh()[0]),
            Self::Cosh => (x.cosh_sinh()[0], x.cosh_sinh()[1]),
            Self::Tanh => (x.tanh(), -x.tanh().squared() + 1.0),
        }
    }
}

impl Arithmetic {
    /// The value and the derivatives.
    pub(super) fn enclose(self, a: Interval, b: Interval) -> (Interval, [Interval; 2]) {
        match self {
            Self::Add => (a + b, [Interval::ONE; 2]),
            Self::Sub => (a - b, [Interval::ONE, -Interval::ONE]),
            Self::Mul => (a * b, [b, a]),
            Self::Div => (a / b, [b.recip(), -a / b.squared()]),
        }
    }
}

impl Tape {
    /// `None` unless every step is defined and smooth throughout the box.
    pub(crate) fn enclose(&self, x: &[Interval]) -> Option<(Interval, Vec<Interval>)> {
        let mut steps: Vec<(Interval, [Interval; 2])> = Vec::with_capacity(self.steps.len());
        for (place, step) in self.steps.iter().enumerate() {
            let (value, derivatives) = match *step {
                Step::Argument => (x[place], [Interval::ZERO; 2]),
                Step::Constant(value) => (value.interval(), [Interval::ZERO; 2]),
                Step::Arithmetic(operation, a, b) => {
                    operation.enclose(steps[a as usize].0, steps[b as usize].0)
                }
                Step::Elementary(function, a) => {
                    let (value, derivative) = function.enclose(steps[a as usize].0);
                    (value, [derivative; 2])
                }
            };
            derivatives.iter().chain([&value]).all(|number| number.is_finite()).then_some(())?;
            steps.push((value, derivatives));
        }
        let mut adjoints = vec![Interval::ZERO; steps.len()];
        adjoints[self.result] = Interval::ONE;
        for (place, step) in self.steps.iter().enumerate().rev() {
            let adjoint = adjoints[place];
            step.operands()
                .zip(steps[place].1)
                .for_each(|(operand, derivative)| adjoints[operand] += adjoint * derivative);
        }
        adjoints.truncate(x.len());
        Some((steps[self.result].0, adjoints))
    }
}

impl Smooth {
    /// Whether a whole box is inside the domain. The region is convex, so it is tested at the corners of a simplex around the box.
    pub(crate) fn surrounds(&self, x: &[Interval]) -> bool {
        let mut corner = Vec::from_iter(x.iter().map(|x| x.low()));
        x.iter().enumerate().all(|(j, x)| self.lower[j] < x.low() && x.high() < self.upper[j])
            && self.region.as_ref().is_none_or(|region| {
                region(&corner)
                    && x.iter().enumerate().all(|(j, &own)| {
                        corner[j] = ((own - own.low()) * x.len() as f64 + own.low()).high();
                        let is_inside = own.exact().is_some() || region(&corner);
                        corner[j] = own.low();
                        is_inside
                    })
            })
    }
}
