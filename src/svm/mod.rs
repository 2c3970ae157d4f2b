//! Kernel support vector machines for two classes.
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
//! assert!(fit.gap < 1e-7);
//! # Ok::<(), karush::Error>(())
//! ```

mod classifier;
mod model;
mod primal;

pub use classifier::{Classifier, Fit};
pub(crate) use model::Machine;
pub use model::Model;
