//! Kernels and samples under serde. They are read through their constructors, so they are checked as any are.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Laplacian, Linear, Polynomial, Rbf, Sample, Sigmoid, Standard};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    Linear,
    Polynomial { degree: u16, gamma: f64, offset: f64 },
    Rbf { gamma: f64 },
    Laplacian { gamma: f64 },
    Sigmoid { gamma: f64, offset: f64 },
    Precomputed,
}

impl From<Standard> for Stored {
    fn from(kernel: Standard) -> Self {
        match kernel {
            Standard::Linear => Self::Linear,
            Standard::Polynomial(k) => {
                Self::Polynomial { degree: k.degree(), gamma: k.gamma(), offset: k.offset() }
            }
            Standard::Rbf(k) => Self::Rbf { gamma: k.gamma() },
            Standard::Sigmoid(k) => Self::Sigmoid { gamma: k.gamma(), offset: k.offset() },
            Standard::Precomputed => Self::Precomputed,
        }
    }
}

impl Stored {
    fn mismatch(self) -> Error {
        Error::argument("a stored kernel", "of the type that is read", format!("{self:?}"))
    }

    fn standard(self) -> Result<Standard> {
        Ok(match self {
            Self::Linear => Standard::Linear,
            Self::Polynomial { degree, gamma, offset } => Polynomial::new(degree, gamma, offset)?.into(),
            Self::Rbf { gamma } => Rbf::with_gamma(gamma)?.into(),
            Self::Sigmoid { gamma, offset } => Sigmoid::new(gamma, offset)?.into(),
            Self::Precomputed => Standard::Precomputed,
            Self::Laplacian { .. } => return Err(self.mismatch()),
        })
    }
}

/// Each type with its stored form, and the conversion back.
macro_rules! through {
    ($($type:ty: $form:ty, $write:expr, $read:expr;)+) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let write: fn(&Self) -> $form = $write;
                write(self).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let read: fn($form) -> Result<Self> = $read;
                read(<$form>::deserialize(deserializer)?).map_err(D::Error::custom)
            }
        }
    )+};
}

through! {
    Sample: Vec<(u32, f64)>, |sample| sample.entries().collect(), Sample::sparse;
    Standard: Stored, |&kernel| kernel.into(), Stored::standard;
    Linear: Stored, |_| Stored::Linear, |stored| if let Stored::Linear = stored { Ok(Linear) } else { Err(stored.mismatch()) };
    Polynomial: Stored, |&kernel| Standard::from(kernel).into(),
        |stored| if let Standard::Polynomial(kernel) = stored.standard()? { Ok(kernel) } else { Err(stored.mismatch()) };
    Rbf: Stored, |&kernel| Standard::from(kernel).into(),
        |stored| if let Standard::Rbf(kernel) = stored.standard()? { Ok(kernel) } else { Err(stored.mismatch()) };
    Sigmoid: Stored, |&kernel| Standard::from(kernel).into(),
        |stored| if let Standard::Sigmoid(kernel) = stored.standard()? { Ok(kernel) } else { Err(stored.mismatch()) };
    Laplacian: Stored, |kernel| Stored::Laplacian { gamma: kernel.gamma() },
        |stored| if let Stored::Laplacian { gamma } = stored { Laplacian::with_gamma(gamma) } else { Err(stored.mismatch()) };
}
