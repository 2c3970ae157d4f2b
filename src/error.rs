//! The one error type: input that cannot be used. An infeasible or unbounded problem is an answer,
//! not an error; see [`Outcome`](crate::Outcome).

use std::fmt;
use std::panic::Location;
use std::path::{Path, PathBuf};

use crate::status::{Caveat, Status};

/// The result of anything in karush that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input was refused. `{:?}` prints the message as `{}` does, so that `unwrap` and `main` show it.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A mistake in building a model, found where the program made it.
    #[error("{location}: {fault}")]
    #[non_exhaustive]
    Model {
        /// The line of the calling program that built the faulty expression.
        location: &'static Location<'static>,
        /// What is wrong there.
        fault: ModelFault,
    },
    /// A quadratic objective that curves the wrong way.
    #[error("the objective is not {needed}: {cause}")]
    #[non_exhaustive]
    NotConvex {
        /// `"convex"` for a minimisation and `"concave"` for a maximisation.
        needed: &'static str,
        /// The term or the variable that shows it.
        cause: String,
    },
    /// An expression that the rules of disciplined convex programming (DCP) cannot show to be convex where it stands.
    #[error("{part} cannot be shown to be convex: `{expression}` {rule}")]
    #[non_exhaustive]
    Composition {
        /// The objective, or the constraint.
        part: String,
        /// The subexpression at fault.
        expression: String,
        /// The rule that it breaks, and a hint at what to write instead.
        rule: String,
    },
    /// A kernel whose Gram matrix `K` is not positive semidefinite on the data, so that it has no feature space.
    #[error(
        "the kernel is not positive semidefinite on the data: vᵀKv = {value:.3e} for v = {}",
        abridged(direction)
    )]
    #[non_exhaustive]
    IndefiniteKernel {
        /// A vector `v` that shows it, with one entry for each point.
        direction: Vec<f64>,
        /// `vᵀKv`.
        value: f64,
    },
    /// One of your own functions was NaN, not convex, or at odds with its derivatives.
    #[error("at {}, the function `{name}` {cause}", abridged(point))]
    #[non_exhaustive]
    Function {
        /// The name that it was given.
        name: String,
        /// Its arguments.
        point: Vec<f64>,
        /// What is wrong there.
        cause: String,
    },
    /// Something that karush does not do. It is never approximated instead.
    #[error("{what} is not supported: {advice}")]
    #[non_exhaustive]
    Unsupported {
        /// What was asked for.
        what: String,
        /// What can be done instead.
        advice: &'static str,
    },
    /// A setting or an argument outside its range.
    #[error("{name} must be {expected}, not {found}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The setting or argument.
        name: String,
        /// Its range.
        expected: &'static str,
        /// The value given.
        found: String,
    },
    /// Finite data that give a number too large for `f64`.
    #[error("{what} overflows to a number that is not finite; rescale the data")]
    #[non_exhaustive]
    Overflow {
        /// The part of the problem that holds the number.
        what: String,
    },
    /// A size past one of the stated limits.
    #[error("{what} is too large: {size} is over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// What was measured.
        what: &'static str,
        /// Its size.
        size: usize,
        /// The most that is accepted.
        limit: usize,
    },
    /// Something would not fit in memory, such as the factor of the Newton system. Nothing of that size was allocated.
    #[error(
        "{what} needs about {:.2} GB of memory, and {:.2} GB are free; {advice}",
        *needed as f64 / 1e9,
        *available as f64 / 1e9
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// What needs it.
        what: &'static str,
        /// An estimate, in bytes.
        needed: u64,
        /// What the machine, its container and the process's limits leave, in bytes.
        available: u64,
        /// What can be done instead.
        advice: &'static str,
    },
    /// A solution was demanded of a run that ended without one.
    #[error("no optimal solution: the status is {status}{}", caveat.map(|caveat| format!("; {caveat}")).unwrap_or_default())]
    #[non_exhaustive]
    NotOptimal {
        /// The run's [status](crate::Outcome::status).
        status: Status,
        /// What may be the cause.
        caveat: Option<Caveat>,
    },
    /// A question about a solution could not be answered.
    #[error("{what} could not be finished: the status is {status}")]
    #[non_exhaustive]
    Unfinished {
        /// What was asked for.
        what: &'static str,
        /// The limit that was reached, or that the linear algebra broke down.
        status: Status,
    },
    /// A hard margin was asked of classes that overlap in the kernel's feature space.
    #[error("the classes are not separable with this kernel; use a soft margin or a richer kernel")]
    NotSeparable,
    /// One block of a problem in blocks could not be used.
    #[error("block {block}: {cause}")]
    #[non_exhaustive]
    InBlock {
        /// Its index.
        block: usize,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// Another of the processes that solve a problem together has failed.
    #[error("process {process}: {cause}")]
    #[non_exhaustive]
    InProcess {
        /// Its rank.
        process: usize,
        /// The message of its own error.
        cause: String,
    },
    /// Text that does not follow its format.
    #[error("{place}: {cause}")]
    #[non_exhaustive]
    Parse {
        /// The file and the line.
        place: Place,
        /// What is wrong there.
        cause: String,
    },
    /// A file that could not be read or written.
    #[error("{}: cannot {action} it: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// `"read"` or `"write"`.
        action: &'static str,
        /// The operating system's class of the failure.
        kind: std::io::ErrorKind,
        /// The operating system's words.
        cause: String,
    },
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What is wrong with an expression, a constraint or a handle.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelFault {
    /// Operands whose shapes, as (rows, columns), do not fit the operation.
    #[error("cannot {operation} shapes {}×{} and {}×{}", left.0, left.1, right.0, right.1)]
    #[non_exhaustive]
    Shapes {
        /// The operation, as a verb.
        operation: &'static str,
        /// The first operand's shape.
        left: (usize, usize),
        /// The second operand's shape.
        right: (usize, usize),
    },
    /// An objective with more than one entry.
    #[error("the objective must be a scalar, not {}×{}; `sum` adds up its entries", shape.0, shape.1)]
    #[non_exhaustive]
    ObjectiveShape {
        /// Its rows and columns.
        shape: (usize, usize),
    },
    /// A function given a setting outside its range.
    #[error("`{function}` needs {needs}")]
    #[non_exhaustive]
    Argument {
        /// The function's name.
        function: &'static str,
        /// What it takes.
        needs: &'static str,
    },
    /// One of your own functions, given too many or too few arguments.
    #[error("the function `{name}` takes {arity} argument(s), not {given}")]
    #[non_exhaustive]
    Arity {
        /// The function's name.
        name: String,
        /// How many it takes.
        arity: usize,
        /// How many entries its operand has.
        given: usize,
    },
    /// An index past the end.
    #[error("index {index} is out of range for a length of {length}")]
    #[non_exhaustive]
    Index {
        /// The index, counted from 0.
        index: usize,
        /// The length of the axis.
        length: usize,
    },
    /// A NaN anywhere, or an infinity anywhere but in a bound.
    #[error("the number {value} is not allowed here; only a bound may be infinite, and nothing may be NaN")]
    #[non_exhaustive]
    NotFinite {
        /// The number.
        value: f64,
    },
    /// A variable, parameter or constraint of some other problem.
    #[error("this handle belongs to another problem")]
    ForeignHandle,
    /// An expression with variables where only numbers and parameters may stand.
    #[error("{role} may hold numbers and parameters, but no variable")]
    #[non_exhaustive]
    NeedsData {
        /// The operand in question.
        role: &'static str,
    },
    /// A division by an expression with variables.
    #[error("a divisor may hold no variable; try `inv_pos(y)` for 1/y, or `quad_over_lin(x, y)` for x²/y")]
    VariableDivisor,
    /// A parameter given a value that its declared sign rules out.
    #[error("parameter `{name}` is declared {declared}, and cannot take the value {value}")]
    #[non_exhaustive]
    WrongSign {
        /// The parameter's name.
        name: String,
        /// Its sign, in words.
        declared: &'static str,
        /// The offending entry.
        value: f64,
    },
    /// An expression past a limit on size or nesting.
    #[error("{what} is over the limit of {limit}")]
    #[non_exhaustive]
    Limit {
        /// What was measured.
        what: &'static str,
        /// The most that is accepted.
        limit: usize,
    },
}

/// Where in a file a fault lies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file, unless the text came from memory.
    pub path: Option<PathBuf>,
    /// The line, counted from 1, unless the fault is the whole file's.
    pub line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{}:{line}", path.display()),
            (Some(path), None) => write!(f, "{}", path.display()),
            (None, Some(line)) => write!(f, "line {line}"),
            (None, None) => f.write_str("the text"),
        }
    }
}

impl ModelFault {
    /// Blames the line of the user's program that made the current call.
    #[track_caller]
    pub(crate) fn here(self) -> Error {
        Error::Model { location: Location::caller(), fault: self }
    }
}

impl Error {
    pub(crate) fn argument(name: impl Into<String>, expected: &'static str, found: impl ToString) -> Self {
        Self::InvalidArgument { name: name.into(), expected, found: found.to_string() }
    }

    /// For work that a limit, or else rounding, has ended.
    pub(crate) fn unfinished(what: &'static str, cut_off: Option<Status>) -> Self {
        Self::Unfinished { what, status: cut_off.unwrap_or(Status::NumericalError) }
    }

    pub(crate) fn io(path: &Path, action: &'static str, error: &std::io::Error) -> Self {
        Self::Io { path: path.to_owned(), action, kind: error.kind(), cause: error.to_string() }
    }

    pub(crate) fn parse(line: impl Into<Option<usize>>, cause: impl Into<String>) -> Self {
        Self::Parse { place: Place { path: None, line: line.into() }, cause: cause.into() }
    }

    /// Names the file in an error that its text caused.
    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        if let Self::Parse { place, .. } = &mut self {
            place.path = Some(path.to_owned());
        }
        self
    }
}

/// The first entries of a point, in parentheses.
fn abridged(point: &[f64]) -> String {
    const SHOWN: usize = 8;
    let entries = point.iter().take(SHOWN).map(|entry| format!("{entry:?}"));
    format!("({})", entries.chain((point.len() > SHOWN).then(|| "…".into())).collect::<Vec<_>>().join(", "))
}

/// Refuses a size past its limit.
pub(crate) fn within_limit(what: &'static str, size: usize, limit: usize) -> Result<()> {
    if size > limit { Err(Error::TooLarge { what, size, limit }) } else { Ok(()) }
}

/// Refuses anything but a positive, finite number.
pub(crate) fn positive(name: &str, value: f64) -> Result<f64> {
    if value > 0.0 && value.is_finite() {
        Ok(value)
    } else {
        Err(Error::argument(name, "positive and finite", value))
    }
}
