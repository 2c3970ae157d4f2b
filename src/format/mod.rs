//! Files in and out: MPS, QPS, CPLEX LP, CBF and SDPA for problems, [`solution`] for their solutions, a
//! [`DataReader`] for data, and [`libsvm`] for models.
//!
//! A file becomes an ordinary [`Problem`] with one vector variable `x`. An MPS or LP file has one constraint `rows`,
//! whose entries keep the file's names. `docs/command-line.md` lists the dialects.
//!
//! ```
//! use karush::format::{Format, ProblemReader};
//!
//! let text = "max\n 3 x + 2 y\nst\n cap: x + y <= 4\nbounds\n x <= 1\nend";
//! let problem = ProblemReader::new().parse(text, Format::Lp)?;
//! assert_eq!(problem.variable_names().collect::<Vec<_>>(), ["x", "y"]);
//! assert!((problem.solve()?.optimal()?.objective() - 9.0).abs() < 1e-6);
//! # Ok::<(), karush::Error>(())
//! ```

mod access;
mod cbf;
mod cone_row;
mod conic;
mod conic_draft;
#[cfg(feature = "tables")]
mod csv;
mod data;
mod data_reader;
mod draft;
mod file;
pub mod libsvm;
mod lp;
mod mps;
mod number;
mod output;
mod sdpa;
pub mod smps;
pub mod solution;
mod table;
mod terms;
mod text;

use std::path::Path;

pub use data::{Columns, Data, TableLayout};
pub use data_reader::DataReader;
#[doc(hidden)]
pub use output::check_writable;
pub use output::write_atomically;
pub use text::Encoding;

use crate::error::{Error, Result};
use crate::model::{Problem, Sense};
use conic::Conic;
use table::Table;

/// A format for problems.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// MPS, and QPS, which adds a quadratic objective. Fixed and free are read, and free is written.
    Mps,
    /// CPLEX LP.
    Lp,
    /// The Conic Benchmark Format.
    Cbf,
    /// Sparse SDPA. It only minimises, so a maximisation must first go through [`as_minimization`].
    Sdpa,
}

impl Format {
    /// The format that a file's extension names, in either case and before an optional `.gz`.
    ///
    /// # Errors
    /// If it names none.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        match file::extension(path.as_ref()).as_str() {
            "mps" | "qps" => Ok(Self::Mps),
            "lp" => Ok(Self::Lp),
            "cbf" => Ok(Self::Cbf),
            "dat-s" => Ok(Self::Sdpa),
            _ => Err(Error::parse(
                None,
                "unknown format: the name must end in .mps, .qps, .lp, .cbf or .dat-s, perhaps with .gz",
            )
            .in_file(path.as_ref())),
        }
    }
}

/// Reads problems, with options.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct ProblemReader {
    relax: bool,
    encoding: Encoding,
}

impl ProblemReader {
    /// A reader that refuses integer variables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether integer and binary variables are read as continuous ones with the same bounds.
    pub fn relax_integers(self, relax: bool) -> Self {
        Self { relax, ..self }
    }

    /// The encoding of a file that has no byte-order mark. The default is UTF-8.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// Reads a file, plain or gzipped, in the format that its extension names.
    ///
    /// # Errors
    /// If it cannot be read, or breaks its format. The error names the file, the line and the cause.
    pub fn read(self, path: impl AsRef<Path>) -> Result<Problem> {
        let format = Format::from_path(&path)?;
        file::read_with(path.as_ref(), self.encoding, file::Appetite::PROBLEM, |text| {
            self.parse(text, format)
        })
    }

    /// Reads text.
    ///
    /// # Errors
    /// If it breaks its format.
    pub fn parse(self, text: &str, format: Format) -> Result<Problem> {
        let text = &text::normalized(text);
        match format {
            Format::Mps => mps::read(text, self.relax)?.into_problem(),
            Format::Lp => lp::read(text, self.relax)?.into_problem(),
            Format::Cbf => cbf::read(text, self.relax),
            Format::Sdpa => sdpa::read(text, self.relax),
        }
    }
}

/// Reads a file with the default [`ProblemReader`].
///
/// # Errors
/// As for [`ProblemReader::read`].
pub fn read(path: impl AsRef<Path>) -> Result<Problem> {
    ProblemReader::new().read(path)
}

/// The problem as text, at its parameters' present values.
///
/// Numbers keep every digit. Names that the format cannot hold are changed as little as they can be.
/// A sum of squares that would fill the Hessian gets auxiliary variables, after the problem's own. So do
/// the atoms and a quadratic objective in CBF and SDPA, which keep no names, and the objective's constant in LP and SDPA.
///
/// # Errors
/// If the problem holds a mistake, or something that the format cannot.
pub fn to_string(problem: &Problem, format: Format) -> Result<String> {
    match format {
        Format::Mps => mps::write(&Table::of(problem, mps::legal_name)?),
        Format::Lp => Ok(lp::write(&Table::of(problem, lp::legal_name)?)),
        Format::Cbf => Ok(cbf::write(&Conic::of(problem)?)),
        Format::Sdpa => sdpa::write(&Conic::of(problem)?),
    }
}

/// The problem itself if it is a minimisation, and otherwise that of minus its objective, whose optimal value has the opposite sign.
///
/// SDPA holds no maximisation, and some readers of MPS ignore the sense.
pub fn as_minimization(problem: &Problem) -> Problem {
    let mut minimization = problem.clone();
    minimization.optimize(Sense::Minimize, problem.model().objective.scaled(problem.sense().sign()));
    minimization
}

/// Writes the problem atomically, in the format that the extension names, and gzipped after `.gz`.
///
/// # Errors
/// As for [`to_string`] and [`write_atomically`].
pub fn write(problem: &Problem, path: impl AsRef<Path>) -> Result<()> {
    write_atomically(&path, to_string(problem, Format::from_path(&path)?)?)
}
