//! How a command ends without an answer, and the standard streams, which may be closed or full.

use std::io::{self, Write};
use std::path::Path;

use karush::{Error, Status};

pub enum Failure {
    /// Exit status 1, with a message unless the report has already said why.
    Inconclusive(Option<String>),
    /// Exit status 2.
    Refused(String),
}

impl Failure {
    /// Names the file that an error is about, if the error does not.
    pub fn about(file: &Path) -> impl Fn(Error) -> Self {
        move |error| match error {
            Error::Parse { .. } | Error::Io { .. } => error.into(),
            Error::NotSeparable | Error::NotOptimal { status: Status::TimeLimit, .. } => {
                Self::Inconclusive(Some(format!("{}: {error}", file.display())))
            }
            Error::NotOptimal { .. } => Self::Inconclusive(Some(format!(
                "{}: {error}; centring and scaling the features may help",
                file.display()
            ))),
            // The line of this program that built the model would mean nothing to its user.
            Error::Model { fault, .. } => Self::Refused(format!("{}: {fault}", file.display())),
            _ => Self::Refused(format!("{}: {error}", file.display())),
        }
    }

    pub fn report(self) -> u8 {
        let (status, message) = match self {
            Self::Inconclusive(message) => (1, message),
            Self::Refused(message) => (2, Some(message)),
        };
        message.inspect(|message| log(&format!("karush: {message}")));
        status
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error.to_string())
    }
}

/// Writes to standard output.
pub fn print(text: &str) -> Result<(), Failure> {
    settle(io::stdout().write_all(text.as_bytes()))
}

/// Flushes standard output after a write. A reader that has seen enough, as `head` does, is no failure.
pub fn settle(written: io::Result<()>) -> Result<(), Failure> {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Refused(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error. If that fails there is nowhere left to say so.
pub fn log(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// One JSON object on one line.
pub fn json(report: &impl serde::Serialize) -> String {
    serde_json::to_string(report).expect("reports hold only numbers, strings and lists") + "\n"
}
