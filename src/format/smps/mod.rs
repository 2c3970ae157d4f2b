//! Two-stage stochastic programs in SMPS format: a core file, a time file and a stochastic file.
//!
//! ```
//! use karush::format::ProblemReader;
//!
//! let program = ProblemReader::new().read_stochastic("samples/bakery.cor")?;
//! let solution = program.blocks()?.solve()?.outcome.optimal()?;
//! let as_one = program.extensive_form()?.solve()?.optimal()?;
//! assert!((solution.objective() - as_one.objective()).abs() < 1e-5);
//! # Ok::<(), karush::Error>(())
//! ```

mod core;
mod distribution;
mod lines;
mod scenarios;
mod stochastic;
mod time;

use std::fmt;
use std::path::{Path, PathBuf};

use self::core::Core;
use scenarios::Scenarios;
use time::Stages;

use super::ProblemReader;
use super::file::{self, Appetite};
use crate::decomposition::{BlockProblem, MOST_BLOCKS};
use crate::error::{Error, Result};
use crate::linalg::claim;
use crate::model::Problem;

/// The extensions of the core file, the time file and the stochastic file.
const EXTENSIONS: [[&str; 2]; 3] = [["cor", "core"], ["tim", "time"], ["sto", "stoch"]];

/// About what the extensive form takes for each of a scenario's columns, rows and entries, until it has been written.
const BYTES_PER_NUMBER: f64 = 200.0;

/// Decisions that are made now, and others that are made in each scenario once it is known. The objective is the cost of the first
/// plus the expected cost of the second.
pub struct StochasticProgram(Scenarios);

/// Whether a name is that of a core file: it ends in `.cor` or `.core`, in either case and before an optional `.gz`.
pub fn is_core(path: impl AsRef<Path>) -> bool {
    EXTENSIONS[0].contains(&file::extension(path.as_ref()).as_str())
}

/// The core file, and the time file and the stochastic file that stand beside it under the same name.
pub fn files(core: impl AsRef<Path>) -> [PathBuf; 3] {
    let core = core.as_ref();
    let is_packed = core.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let plain = if is_packed { core.with_extension("") } else { core.to_owned() };
    let beside = |extensions: [&str; 2]| {
        let spellings =
            extensions.into_iter().flat_map(|extension| [extension.to_owned(), extension.to_uppercase()]);
        let mut paths = spellings.flat_map(|extension| {
            ["", ".gz", ".GZ"].map(|packing| plain.with_extension(extension.clone() + packing))
        });
        paths.find(|path| path.exists()).unwrap_or_else(|| plain.with_extension(extensions[0]))
    };
    [core.to_owned(), beside(EXTENSIONS[1]), beside(EXTENSIONS[2])]
}

impl ProblemReader {
    /// Reads a core file, and the other two [files] beside it. No scenario is built yet.
    ///
    /// # Errors
    /// If a file cannot be read, breaks its format or disagrees with another, or there are more than two stages. The error names the
    /// file, the line and the cause.
    pub fn read_stochastic(self, core: impl AsRef<Path>) -> Result<StochasticProgram> {
        let [of_core, of_time, of_distribution] = files(core);
        let core = file::read_with(&of_core, self.encoding, Appetite::PROBLEM, |text| {
            Core::parse(text, self.relax)
        })?;
        let stages =
            file::read_with(&of_time, self.encoding, Appetite::PROBLEM, |text| Stages::parse(text, &core))?;
        let parse = |text: &str| stochastic::parse(text, &core, &stages);
        let distribution = file::read_with(&of_distribution, self.encoding, Appetite::PROBLEM, parse)?;
        Scenarios::new(core, stages, distribution)
            .map(StochasticProgram)
            .map_err(|error| error.in_file(&of_core))
    }
}

impl StochasticProgram {
    /// The number of scenarios in the files' distribution, which may be too large for any integer.
    pub fn distribution_size(&self) -> f64 {
        self.0.distribution.size()
    }

    /// The same program on so many independent draws from the distribution, each with the same probability. Its optimum is only an
    /// estimate of the true one.
    ///
    /// # Errors
    /// If there are to be no draws.
    pub fn sampled(mut self, scenarios: usize, seed: u64) -> Result<Self> {
        self.0.distribution.sample = Some((scenarios, seed));
        if scenarios > 0 {
            Ok(self)
        } else {
            Err(Error::argument("the number of scenarios", "at least 1", 0))
        }
    }

    /// The number of scenarios that are solved for: those of the sample, or else all.
    ///
    /// # Errors
    /// If there are more than 100 million.
    pub fn scenarios(&self) -> Result<usize> {
        let count = self.0.count();
        (count <= MOST_BLOCKS as f64).then_some(count as usize).ok_or_else(|| Error::Unsupported {
            what: format!("listing {count:.3e} scenarios"),
            advice: "the limit is 100 million, so draw a sample (`--scenarios N`, or `sampled`)",
        })
    }

    /// The first stage alone. The outcome of a solve has its variables and rows.
    pub fn first_stage(&self) -> &Problem {
        &self.0.problems[0]
    }

    /// As a problem in blocks, whose master is the first stage. Each block is a scenario, with all the core's columns and its rows of
    /// the second stage.
    ///
    /// # Errors
    /// As for [`scenarios`](Self::scenarios).
    pub fn blocks(&self) -> Result<BlockProblem<'_>> {
        Ok(BlockProblem::of_pieces(self.scenarios()?, &self.0))
    }

    /// As one problem, with a copy of the second stage for each scenario.
    ///
    /// # Errors
    /// As for [`scenarios`](Self::scenarios), or if it would not fit in memory.
    pub fn extensive_form(&self) -> Result<Problem> {
        let count = self.scenarios()?;
        claim("the extensive form", BYTES_PER_NUMBER * count as f64 * self.0.numbers() as f64)?;
        self.0.extensive_form(count)
    }
}

impl fmt::Debug for StochasticProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StochasticProgram").field("scenarios", &self.0.count()).finish_non_exhaustive()
    }
}
