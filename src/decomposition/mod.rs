//! Problems in blocks, solved on many threads or by many processes. `docs/decomposition.md` is the manual's page.
//!
//! ```
//! use karush::decomposition::{Block, BlockProblem};
//! use karush::prelude::*;
//!
//! // Three plants, each with a cost of its own, meet a demand of 11 together.
//! let plant = |index: usize| {
//!     let mut problem = Problem::new();
//!     let output = problem.scalar("output");
//!     problem.minimize(0.5 * (index + 1) as f64 * square(output));
//!     Ok(Block::new(problem).share(output))
//! };
//! let run = BlockProblem::new(3, plant).limits(&[11.0], &[11.0]).solve()?;
//! assert!((run.prices[0] + 6.0).abs() < 1e-6 && (run.blocks[1].point.entries()[0] - 3.0).abs() < 1e-6);
//! assert!((run.outcome.optimal()?.objective() - 33.0).abs() < 1e-6);
//! # Ok::<(), karush::Error>(())
//! ```

mod block;
mod check;
mod checkpoint;
mod communicator;
mod driver;
mod interior;
mod lowering;
mod piece;
mod pricing;
mod problem;
mod quadratic;
mod ray_search;
mod run;
mod team;
mod verdict;
mod world;

pub use block::Block;
pub use communicator::{Communicator, Reduction};
pub(crate) use lowering::quadratic_program;
pub(crate) use piece::{Piece, Pieces};
pub use problem::BlockProblem;
pub(crate) use problem::MOST_BLOCKS;
pub(crate) use quadratic::Compiled;
pub use run::{BlockRun, BlockSolution};
pub use verdict::Culprit;
pub use world::world;
