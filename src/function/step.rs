//! The operations that a formula is made of, each with its value and its derivatives.

use crate::interval::Ball;

/// Operands are the places of earlier steps.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Argument,
    Constant(Ball),
    Arithmetic(Arithmetic, u32, u32),
    Elementary(Elementary, u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Elementary {
    Reciprocal,
    Sqrt,
    WholePower(i32),
    Power(f64),
    Exp,
    Ln,
    LnOnePlus,
    Sin,
    Cos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
}

impl Arithmetic {
    pub(super) fn value(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
        }
    }
}

impl Elementary {
    pub(super) fn value(self, x: f64) -> f64 {
        match self {
            Self::Reciprocal => x.recip(),
            Self::Sqrt => x.sqrt(),
            Self::WholePower(n) => x.powi(n),
            Self::Power(p) => x.powf(p),
            Self::Exp => x.exp(),
            Self::Ln => x.ln(),
            Self::LnOnePlus => x.ln_1p(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
        }
    }

    /// The first and second derivatives at `x`, where the value is `y`.
    pub(super) fn derivatives(self, x: f64, y: f64) -> (f64, f64) {
        let of_power = |p: f64, lower: f64, lowest: f64| (p * lower, p * (p - 1.0) * lowest);
        match self {
            Self::Reciprocal => (-y * y, 2.0 * y * y * y),
            Self::Sqrt => (0.5 / y, -0.25 / (x * y)),
            Self::WholePower(n) => {
                of_power(n.into(), x.powi(n.saturating_sub(1)), x.powi(n.saturating_sub(2)))
            }
            Self::Power(p) => of_power(p, x.powf(p - 1.0), x.powf(p - 2.0)),
            Self::Exp => (y, y),
            Self::Ln => (x.recip(), -x.powi(-2)),
            Self::LnOnePlus => ((1.0 + x).recip(), -(1.0 + x).powi(-2)),
            Self::Sin => (x.cos(), -y),
            Self::Cos => (-x.sin(), -y),
            Self::Atan => ((1.0 + x * x).recip(), -2.0 * x * (1.0 + x * x).powi(-2)),
            Self::Sinh => (x.cosh(), y),
            Self::Cosh => (x.sinh(), y),
            Self::Tanh => (x.cosh().powi(-2), -2.0 * y * x.cosh().powi(-2)),
        }
    }
}

impl Step {
    pub(super) fn operands(self) -> impl Iterator<Item = usize> {
        let (places, count) = match self {
            Self::Argument | Self::Constant(_) => ([0; 2], 0),
            Self::Elementary(_, a) => ([a; 2], 1),
            Self::Arithmetic(_, a, b) => ([a, b], 2),
        };
        places.into_iter().take(count).map(|place| place as usize)
    }
}
