//! The standard kernels on numeric samples.

use nalgebra::DMatrix;

use super::enclosure::ends;
use super::{Dataset, Kernel, Sample};
use crate::error::{Error, Result, positive};

/// `k(u, v) = uᵀv`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Linear;

impl Kernel for Linear {
    type Input = Sample;

    fn evaluate(&self, u: &Sample, v: &Sample) -> f64 {
        u.dot(v)
    }

    fn enclose(&self, u: &Sample, v: &Sample) -> Option<[f64; 2]> {
        ends(u.enclosed_dot(v))
    }

    fn block(&self, rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
        Standard::Linear.block(rows, columns)
    }

    fn is_semidefinite(&self) -> bool {
        true
    }
}

/// `k(u, v) = (γ·uᵀv + offset)^degree`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Polynomial {
    degree: u16,
    gamma: f64,
    offset: f64,
}

impl Polynomial {
    /// `(γ·uᵀv + offset)^degree`. A negative offset need not give a kernel, and is tested on the data.
    ///
    /// # Errors
    /// Unless γ is positive and both numbers are finite.
    pub fn new(degree: u16, gamma: f64, offset: f64) -> Result<Self> {
        if !offset.is_finite() {
            return Err(Error::argument("the kernel's offset", "finite", offset));
        }
        Ok(Self { degree, gamma: positive("gamma", gamma)?, offset })
    }

    /// `(uᵀv)^degree`: the monomials of exactly that degree.
    pub fn homogeneous(degree: u16) -> Self {
        Self { degree, gamma: 1.0, offset: 0.0 }
    }

    /// `(1 + uᵀv)^degree`: the monomials up to that degree.
    pub fn inhomogeneous(degree: u16) -> Self {
        Self { degree, gamma: 1.0, offset: 1.0 }
    }

    /// `(1 + uᵀv)²`, whose boundaries are the conics.
    pub fn quadratic() -> Self {
        Self::inhomogeneous(2)
    }

    /// The exponent.
    pub fn degree(&self) -> u16 {
        self.degree
    }

    /// The factor of `uᵀv`.
    pub fn gamma(&self) -> f64 {
        self.gamma
    }

    /// The constant added to `γ·uᵀv`.
    pub fn offset(&self) -> f64 {
        self.offset
    }
}

impl Kernel for Polynomial {
    type Input = Sample;

    fn evaluate(&self, u: &Sample, v: &Sample) -> f64 {
        (self.gamma * u.dot(v) + self.offset).powi(self.degree.into())
    }

    fn enclose(&self, u: &Sample, v: &Sample) -> Option<[f64; 2]> {
        ends((u.enclosed_dot(v) * self.gamma + self.offset).powi(self.degree.into()))
    }

    fn block(&self, rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
        Standard::from(*self).block(rows, columns)
    }

    fn is_semidefinite(&self) -> bool {
        self.offset >= 0.0
    }
}

/// The Gaussian kernel `k(u, v) = exp(−γ‖u − v‖²)`, where `γ = 1/(2σ²)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rbf {
    gamma: f64,
}

impl Rbf {
    /// `exp(−γ‖u − v‖²)`.
    ///
    /// # Errors
    /// Unless γ is positive and finite.
    pub fn with_gamma(gamma: f64) -> Result<Self> {
        Ok(Self { gamma: positive("gamma", gamma)? })
    }

    /// `exp(−‖u − v‖²/(2σ²))`.
    ///
    /// # Errors
    /// Unless σ, and the γ that it gives, are positive and finite.
    pub fn with_sigma(sigma: f64) -> Result<Self> {
        Self::with_gamma(0.5 / positive("sigma", sigma)?.powi(2))
    }

    /// The factor of `−‖u − v‖²`.
    pub fn gamma(&self) -> f64 {
        self.gamma
    }
}

impl Kernel for Rbf {
    type Input = Sample;

    fn evaluate(&self, u: &Sample, v: &Sample) -> f64 {
        (-self.gamma * u.distance_squared(v)).exp()
    }

    fn enclose(&self, u: &Sample, v: &Sample) -> Option<[f64; 2]> {
        ends((u.enclosed_distance(v, Sample::distance_squared) * -self.gamma).exp())
    }

    fn block(&self, rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
        Standard::from(*self).block(rows, columns)
    }

    fn is_semidefinite(&self) -> bool {
        true
    }
}

/// `k(u, v) = exp(−γ‖u − v‖₁)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Laplacian {
    gamma: f64,
}

impl Laplacian {
    /// `exp(−γ‖u − v‖₁)`.
    ///
    /// # Errors
    /// Unless γ is positive and finite.
    pub fn with_gamma(gamma: f64) -> Result<Self> {
        Ok(Self { gamma: positive("gamma", gamma)? })
    }

    /// The factor of `−‖u − v‖₁`.
    pub fn gamma(&self) -> f64 {
        self.gamma
    }
}

impl Kernel for Laplacian {
    type Input = Sample;

    fn evaluate(&self, u: &Sample, v: &Sample) -> f64 {
        (-self.gamma * u.taxicab_distance(v)).exp()
    }

    fn enclose(&self, u: &Sample, v: &Sample) -> Option<[f64; 2]> {
        ends((u.enclosed_distance(v, Sample::taxicab_distance) * -self.gamma).exp())
    }

    fn is_semidefinite(&self) -> bool {
        true
    }
}

/// `tanh(γ·uᵀv + offset)`. It is seldom positive semidefinite, and so seldom a kernel; see
/// [`Trainer::allow_indefinite`](crate::svm::Trainer::allow_indefinite).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sigmoid {
    gamma: f64,
    offset: f64,
}

impl Sigmoid {
    /// `tanh(γ·uᵀv + offset)`.
    ///
    /// # Errors
    /// Unless γ is positive and both numbers are finite.
    pub fn new(gamma: f64, offset: f64) -> Result<Self> {
        Polynomial::new(1, gamma, offset).map(|_| Self { gamma, offset })
    }

    /// The factor of `uᵀv`.
    pub fn gamma(&self) -> f64 {
        self.gamma
    }

    /// The constant added to `γ·uᵀv`.
    pub fn offset(&self) -> f64 {
        self.offset
    }
}

impl Kernel for Sigmoid {
    type Input = Sample;

    fn evaluate(&self, u: &Sample, v: &Sample) -> f64 {
        (self.gamma * u.dot(v) + self.offset).tanh()
    }

    fn enclose(&self, u: &Sample, v: &Sample) -> Option<[f64; 2]> {
        ends((u.enclosed_dot(v) * self.gamma + self.offset).tanh())
    }

    fn block(&self, rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
        Standard::from(*self).block(rows, columns)
    }
}

/// One of the standard kernels, chosen at run time. These are the ones that a model file can name.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Standard {
    /// See [`Linear`].
    Linear,
    /// See [`Polynomial`].
    Polynomial(Polynomial),
    /// See [`Rbf`].
    Rbf(Rbf),
    /// See [`Sigmoid`].
    Sigmoid(Sigmoid),
    /// LIBSVM's precomputed kernel: feature 0 of a training point is its number `i`, from 1, and feature `i` of any
    /// point is its kernel value with that one.
    Precomputed,
}

impl Kernel for Standard {
    type Input = Sample;

    fn evaluate(&self, u: &Sample, v: &Sample) -> f64 {
        match self {
            Self::Linear => Linear.evaluate(u, v),
            Self::Polynomial(kernel) => kernel.evaluate(u, v),
            Self::Rbf(kernel) => kernel.evaluate(u, v),
            Self::Sigmoid(kernel) => kernel.evaluate(u, v),
            Self::Precomputed => v.feature(u.feature(0) as u32),
        }
    }

    fn enclose(&self, u: &Sample, v: &Sample) -> Option<[f64; 2]> {
        match self {
            Self::Linear => Linear.enclose(u, v),
            Self::Polynomial(kernel) => kernel.enclose(u, v),
            Self::Rbf(kernel) => kernel.enclose(u, v),
            Self::Sigmoid(kernel) => kernel.enclose(u, v),
            Self::Precomputed => None,
        }
    }

    fn block(&self, rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
        self.matrix(&Vec::from_iter(rows.iter()), &Vec::from_iter(columns.iter()), pulp::Arch::new())
    }

    fn is_semidefinite(&self) -> bool {
        match self {
            Self::Linear | Self::Rbf(_) => true,
            Self::Polynomial(kernel) => kernel.is_semidefinite(),
            Self::Sigmoid(_) | Self::Precomputed => false,
        }
    }
}

impl From<Sigmoid> for Standard {
    fn from(kernel: Sigmoid) -> Self {
        Self::Sigmoid(kernel)
    }
}

impl From<Linear> for Standard {
    fn from(_: Linear) -> Self {
        Self::Linear
    }
}

impl From<Polynomial> for Standard {
    fn from(kernel: Polynomial) -> Self {
        Self::Polynomial(kernel)
    }
}

impl From<Rbf> for Standard {
    fn from(kernel: Rbf) -> Self {
        Self::Rbf(kernel)
    }
}
