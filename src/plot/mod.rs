//! Pictures, as SVG. It needs the feature `plot`.
//!
//! | call | draws |
//! | --- | --- |
//! | [`bounds`] | the primal and dual objectives closing on each other |
//! | [`dual_function`] | the dual function along one multiplier |
//! | [`Region`] | the feasible set of two variables, the objective's contours and a path |
//! | [`Boundary`] | a classifier's boundary, margins and support vectors |
//! | [`tuning`] | the errors on a grid of settings |
//!
//! Each gives a [`Picture`].
//!
//! ```
//! let picture = karush::plot::bounds([(0, 9.0, 1.0), (1, 5.0, 3.5), (2, 4.1, 3.9)])?;
//! let svg = picture.title("Three steps").to_svg();
//! assert!(svg.starts_with("<svg"));
//! # Ok::<(), karush::Error>(())
//! ```

mod axis;
mod boundary;
mod bounds;
mod canvas;
mod dual_function;
mod field;
mod mark;
mod page;
mod picture;
mod region;
mod text;
mod tuning;
mod window;

pub use boundary::Boundary;
pub use bounds::bounds;
pub use dual_function::dual_function;
pub use picture::Picture;
pub use region::Region;
pub use tuning::tuning;
