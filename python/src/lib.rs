//! `karush._native`: the library's types as Python objects.
//!
//! This layer converts arrays and errors, and keeps the interpreter responsive. Names, shapes and documentation for users are in
//! the Python package around it, and `karush/_native.pyi` declares what is exported here.

mod arrays;
mod batch;
mod conic;
mod dual;
mod error;
mod expr;
mod features;
mod files;
mod lagrangian;
mod outcome;
mod plot;
mod problem;
mod reports;
mod resolve;
mod settings;
mod svm;
mod values;
mod worker;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        batch::Batch,
        conic::{ConicSolver, Program},
        dual::Dual,
        expr::{Constraint, Expr, Parameter, Variable},
        features::{Expansion, FeatureVector, Kernel, Points},
        files::{read, read_data},
        lagrangian::Lagrangian,
        outcome::{Outcome, Solution},
        plot::Picture,
        problem::Problem,
        resolve::Solver,
        settings::Settings,
        svm::Machine,
        values::{Multipliers, Point},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `karush` program, and gives its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| karush_command::exit_status(arguments.into_iter()))
    }
}
