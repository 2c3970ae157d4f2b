//! A number that records what is done to it.
//!
//! The record belongs to the thread, not to the number, which can then be `Copy` and have no lifetime.

use std::cell::RefCell;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};
use std::sync::atomic::{AtomicU64, Ordering};

use num_traits::{One, Zero};

use super::step::{Arithmetic, Elementary, Step};
use crate::interval::Ball;

/// The most operations in a formula. Differentiating takes about 150 bytes for each.
pub(super) const MAX_STEPS: usize = 20_000_000;

/// The [`Real`](crate::Real) that [`Function::convex`](crate::Function::convex) calls a formula with.
///
/// It stands for a value at every point, and has a meaning only during that call and on its thread.
#[derive(Clone, Copy, Debug)]
pub struct Traced(Source);

#[derive(Clone, Copy, Debug)]
enum Source {
    /// Constants are folded, with a bound on what that rounds.
    Constant(Ball),
    Step {
        recording: u64,
        index: u32,
    },
}

struct Recording {
    serial: u64,
    steps: Vec<Step>,
}

thread_local!(static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) });

/// Puts an outer recording back, even if the formula panics.
struct Suspended(Option<Recording>);

impl Drop for Suspended {
    fn drop(&mut self) {
        RECORDING.set(self.0.take());
    }
}

/// The steps of `formula`, which begin with its arguments, and the place of its result. A number that
/// belongs to another recording reads as NaN.
pub(super) fn record(arity: usize, formula: impl FnOnce(&[Traced]) -> Traced) -> (Vec<Step>, u32) {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let serial = NEXT.fetch_add(1, Ordering::Relaxed);
    let _outer = Suspended(RECORDING.replace(Some(Recording { serial, steps: vec![Step::Argument; arity] })));
    let arguments: Vec<Traced> =
        (0..arity as u32).map(|index| Traced(Source::Step { recording: serial, index })).collect();
    let result = formula(&arguments);
    let mut recording = RECORDING.take().expect("an inner recording puts this one back");
    let place = recording.place_of(result);
    (recording.steps, place)
}

impl Recording {
    /// Past the limit nothing more is kept, and the length shows that it was passed.
    fn push(&mut self, step: Step) -> u32 {
        self.steps.extend((self.steps.len() <= MAX_STEPS).then_some(step));
        self.steps.len() as u32 - 1
    }

    fn place_of(&mut self, number: Traced) -> u32 {
        match number.0 {
            Source::Step { recording, index } if recording == self.serial => index,
            Source::Step { .. } => self.push(Step::Constant(f64::NAN.into())),
            Source::Constant(value) => self.push(Step::Constant(value)),
        }
    }
}

impl Traced {
    fn recorded(step: impl FnOnce(&mut Recording) -> Step) -> Self {
        RECORDING.with_borrow_mut(|recording| {
            recording.as_mut().map_or(Self::from(f64::NAN), |recording| {
                let step = step(recording);
                Self(Source::Step { recording: recording.serial, index: recording.push(step) })
            })
        })
    }

    pub(super) fn apply(self, function: Elementary) -> Self {
        match (self.0, function) {
            (Source::Constant(x), _) => {
                Self(Source::Constant(Ball::new(function.value(x.value), function.enclose(x.interval()).0)))
            }
            (_, Elementary::WholePower(0) | Elementary::Power(0.0)) => Self::one(),
            (_, Elementary::WholePower(1) | Elementary::Power(1.0)) => self,
            _ => Self::recorded(|recording| Step::Elementary(function, recording.place_of(self))),
        }
    }

    fn combine(self, operation: Arithmetic, other: Self) -> Self {
        match (self.0, other.0) {
            (Source::Constant(a), Source::Constant(b)) => {
                let (exact, _) = operation.enclose(a.interval(), b.interval());
                Self(Source::Constant(Ball::new(operation.value(a.value, b.value), exact)))
            }
            _ => Self::recorded(|recording| {
                Step::Arithmetic(operation, recording.place_of(self), recording.place_of(other))
            }),
        }
    }
}

impl From<f64> for Traced {
    fn from(value: f64) -> Self {
        Self(Source::Constant(value.into()))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $assigning:ident $assign:ident),+) => {$(
        operators!(@one $operator $method: Traced, Traced);
        operators!(@one $operator $method: Traced, f64);
        operators!(@one $operator $method: f64, Traced);

        impl<T: Into<Self>> $assigning<T> for Traced {
            fn $assign(&mut self, other: T) {
                *self = self.combine(Arithmetic::$operator, other.into());
            }
        }
    )+};
    (@one $operator:ident $method:ident: $left:ty, $right:ty) => {
        impl $operator<$right> for $left {
            type Output = Traced;

            fn $method(self, other: $right) -> Traced {
                Traced::from(self).combine(Arithmetic::$operator, other.into())
            }
        }
    };
}
operators!(Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign, Div div DivAssign div_assign);

impl Neg for Traced {
    type Output = Self;

    fn neg(self) -> Self {
        0.0 - self
    }
}

impl Zero for Traced {
    fn zero() -> Self {
        Self::from(0.0)
    }

    /// Whether it is the constant 0.
    fn is_zero(&self) -> bool {
        matches!(self.0, Source::Constant(Ball::ZERO))
    }
}

impl One for Traced {
    fn one() -> Self {
        Self::from(1.0)
    }
}

impl Sum for Traced {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.reduce(Add::add).unwrap_or_else(Self::zero)
    }
}

impl Product for Traced {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.reduce(Mul::mul).unwrap_or_else(Self::one)
    }
}
