//! The standard kernels on numeric samples.

use nalgebra::DMatrix;

use super::panel::{inner_products, squared_distances};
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

    fn block(&self, rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
        inner_products(rows, columns)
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
            return Err(Error::argument("the polynomial kernel's offset", "finite", offset));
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

    fn of_product(&self, product: f64) -> f64 {
        (self.gamma * product + self.offset).powi(self.degree.into())
    }
}

impl Kernel for Polynomial {
    type Input = Sample;

    fn evaluate(&self, u: &Sample, v: &Sample) -> f64 {
        self.of_product(u.dot(v))
    }

    fn block(&self, rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
        inner_products(rows, columns).apply_into(|entry| *entry = self.of_product(*entry))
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

    fn block(&self, rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
        squared_distances(rows, columns).apply_into(|entry| *entry = (-self.gamma * *entry).exp())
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

    fn is_semidefinite(&self) -> bool {
        true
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
}

impl Standard {
    fn chosen(&self) -> &dyn Kernel<Input = Sample> {
        match self {
            Self::Linear => &Linear,
            Self::Polynomial(kernel) => kernel,
            Self::Rbf(kernel) => kernel,
        }
    }
}

impl Kernel for Standard {
    type Input = Sample;

    fn evaluate(&self, u: &Sample, v: &Sample) -> f64 {
        self.chosen().evaluate(u, v)
    }

    fn block(&self, rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
        self.chosen().block(rows, columns)
    }

    fn is_semidefinite(&self) -> bool {
        self.chosen().is_semidefinite()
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
