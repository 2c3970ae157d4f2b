//! Kernel machines: a [`Classifier`], a [`Regressor`] and [`OneClass`].
//!
//! Each machine is only its primal, stated in `primal.rs` with the public modelling interface.
//! [`Problem::dual`](crate::Problem::dual) derives what gets solved.
//!
//! ```
//! use karush::prelude::*;
//! use karush::svm::Classifier;
//!
//! // Exclusive or: no line separates it, but a conic does.
//! let points = Dataset::from_rows([[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]])?;
//! let labels = [1.0, 1.0, -1.0, -1.0];
//! let by_line = Classifier::new(Linear).hard_margin().fit(&points, &labels);
//! assert!(matches!(by_line, Err(karush::Error::NotSeparable)));
//!
//! let fit = Classifier::new(Polynomial::quadratic()).hard_margin().fit(&points, &labels)?;
//! assert_eq!(fit.model.predict(&points)?, labels);
//! assert!(fit.gap < 1e-3);
//! # Ok::<(), karush::Error>(())
//! ```

mod any;
mod calibration;
mod classifier;
mod engine;
mod fit;
mod function;
mod intake;
mod machine;
mod memory;
mod model;
mod one_class;
mod pairs;
mod parameters;
mod primal;
mod probability;
mod regressor;
mod rows;
mod scaling;
mod series;
mod share;
mod shared_dual;
mod small_pairs;
mod solving;
mod split;
#[cfg(feature = "serde")]
mod stored;
mod trainer;
mod training;
mod validation;
mod verify;

pub use any::{AnyModel, AnyTask, AnyTrainer};
pub(crate) use classifier::MAX_CLASSES;
pub use classifier::{Classification, Classifier};
pub use fit::Fit;
pub(crate) use intake::Intake;
pub(crate) use machine::{Machine, owners};
pub use model::Model;
pub use one_class::{Novelty, OneClass};
pub(crate) use pairs::{pair_number, pairs};
pub(crate) use parameters::Output;
pub use parameters::{Loss, Parameters};
pub use primal::Terms;
pub(crate) use probability::{Calibration, MARKS};
pub use regressor::{Regression, Regressor};
pub use scaling::{Scaler, Scaling};
pub use trainer::Trainer;
pub use validation::{Grid, Tuning};
pub use verify::{Mismatch, Verification};
