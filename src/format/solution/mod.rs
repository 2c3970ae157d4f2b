//! Solution files. karush's JSON is written from a `Record`. That, HiGHS's solution files and plain `name value` lines are read,
//! to be verified.
//!
//! The text tells which it is. Duals in a file are shadow prices, and become the library's multipliers here.
//! `docs/verifying.md` has the details.
//!
//! ```
//! use karush::format::{Format, ProblemReader, solution};
//!
//! let problem = ProblemReader::new().parse("max\n 3 x + 2 y\nst\n cap: x + y <= 4\nend", Format::Lp)?;
//! let claim = solution::parse("x 4\nrow_duals\ncap 3", &problem)?;
//! assert!(problem.verify(&claim, 1e-6)?.is_verified);
//! # Ok::<(), karush::Error>(())
//! ```

mod highs;
mod json;
mod plain;
#[cfg(feature = "serde")]
mod record;
mod stated;

use std::path::Path;

use super::file::{Appetite, extension, read_with};
use super::text::{Encoding, normalized};
use crate::error::{Error, Result};
use crate::model::Problem;
use crate::verify::Claim;
#[cfg(feature = "serde")]
pub use record::Record;
use stated::{List, Stated, Status, lines};

const FORMATS: &str = "karush reads JSON with a list `x`, HiGHS's solution files, and lines of `name value`";

/// Reads a solution of `problem` from a file, plain or gzipped.
///
/// # Errors
/// If it cannot be read, or as for [`parse`]. The error names the file, the line and the cause.
pub fn read(path: impl AsRef<Path>, problem: &Problem) -> Result<Claim> {
    read_encoded(path, problem, Encoding::default())
}

/// The same for a file in another encoding. One whose name ends in `.json` is UTF-8 all the same, as JSON always is.
///
/// # Errors
/// As for [`read`].
pub fn read_encoded(path: impl AsRef<Path>, problem: &Problem, encoding: Encoding) -> Result<Claim> {
    let path = path.as_ref();
    let encoding = if extension(path) == "json" { Encoding::default() } else { encoding };
    read_with(path, encoding, Appetite::SOLUTION, |text| parse(text, problem))
}

/// Reads a solution of `problem` from text. Named entries may come in any order, and one that is left out is 0.
///
/// # Errors
/// If it breaks its format or holds nothing to judge, if a name is unknown or repeated, or if entries without names are too
/// many or too few.
pub fn parse(text: &str, problem: &Problem) -> Result<Claim> {
    let text = &normalized(text);
    let names = [Vec::from_iter(problem.variable_names()), Vec::from_iter(problem.constraint_names())];
    let Stated { status, values, row_duals, column_duals } = if json::is_json(text) {
        json::read(text)?
    } else if let Some(stated) = highs::read(text)? {
        stated
    } else {
        plain::read(text, &names).map_err(|error| match error {
            // A file that fails at once is likely in another format.
            Error::Parse { place, cause } if place.line == lines(text).next().map(|line| line.0) => {
                Error::Parse { place, cause: format!("{cause}; {FORMATS}") }
            }
            error => error,
        })?
    };
    let arrange = |list: Option<List>, names: &[String], kind: &str, sign: f64| {
        let numbers = list.map(|list| list.arranged(names, kind)).transpose()?;
        Ok::<_, Error>(numbers.map(|numbers| Vec::from_iter(numbers.iter().map(|number| sign * number))))
    };
    // A ray has no sense: a positive entry weighs a lower bound.
    let sign = if status == Status::Infeasible { -1.0 } else { -problem.sense().sign() };
    let values = arrange(values, &names[0], "variable", 1.0)?;
    let bounds = arrange(column_duals, &names[0], "variable", sign)?;
    let rows = arrange(row_duals, &names[1], "constraint", sign)?;
    let lack = |what: &str| Error::parse(None, format!("there is nothing to verify: {what}"));
    let claim = match (status, rows) {
        (Status::Infeasible, rows) => {
            Claim::infeasible(rows.ok_or_else(|| lack("its status is infeasible, but it holds no ray"))?)
        }
        (Status::Unbounded, _) => {
            Claim::unbounded(values.ok_or_else(|| lack("its status is unbounded, but it holds no ray"))?)
        }
        (Status::Other, rows) => {
            let point =
                values.ok_or_else(|| lack(&format!("it gives no values of the variables; {FORMATS}")))?;
            match rows {
                Some(rows) => Claim::optimal(point, rows),
                None => Claim::feasible(point),
            }
        }
    };
    Ok(bounds.into_iter().fold(claim, Claim::with_bound_multipliers))
}
