//! The library's errors as the exceptions of `karush.errors`, with their fields as attributes.

use std::io;

use karush::Error;
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub type Result<T> = std::result::Result<T, Failure>;

/// An error from either side, so that `?` takes both.
pub enum Failure {
    Library(Error),
    /// The name of a class in `karush.errors`, and a message.
    Binding(&'static str, String),
    Python(PyErr),
}

impl Failure {
    pub fn argument(message: impl Into<String>) -> Self {
        Self::Binding("ArgumentError", message.into())
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::Binding("InternalError", format!("{cause}; this is a bug in karush, so please report it"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let raised = Python::attach(|py| match failure {
            Failure::Library(error) => translate(py, &error),
            Failure::Binding(class, message) => exception(class, &message, &PyDict::new(py)),
            Failure::Python(error) => Ok(error),
        });
        raised.unwrap_or_else(|error| error)
    }
}

fn translate(py: Python<'_>, error: &Error) -> PyResult<PyErr> {
    let fields = PyDict::new(py);
    macro_rules! class {
        ($class:literal $(, $field:ident)*) => {{
            $(fields.set_item(stringify!($field), $field)?;)*
            $class
        }};
    }
    let class = match error {
        // Its location is a line of this crate. Python's traceback has the user's.
        Error::Model { fault, .. } => return exception("ModelError", &fault.to_string(), &fields),
        Error::Io { kind, path, .. } => {
            let exception = PyErr::from(io::Error::new(*kind, error.to_string()));
            exception.value(py).setattr("path", path)?;
            return Ok(exception);
        }
        Error::Composition { part, expression, rule, .. } => class!("NotConvexError", part, expression, rule),
        Error::IndefiniteKernel { direction, .. } => class!("NotConvexError", direction),
        Error::NotConvex { .. } => class!("NotConvexError"),
        Error::Unsupported { what, .. } => class!("UnsupportedError", what),
        Error::InvalidArgument { name, .. } => class!("ArgumentError", name),
        Error::Overflow { .. } | Error::TooLarge { .. } | Error::NotSeparable => class!("ArgumentError"),
        Error::OutOfMemory { needed, available, .. } => class!("OutOfMemoryError", needed, available),
        Error::NotOptimal { status, .. } => {
            let status = status.to_string();
            class!("NotOptimalError", status)
        }
        Error::Parse { place: karush::Place { path, line, .. }, cause, .. } => {
            class!("ParseError", path, line, cause)
        }
        _ => class!("KarushError"),
    };
    exception(class, &error.to_string(), &fields)
}

fn exception(class: &str, message: &str, fields: &Bound<'_, PyDict>) -> PyResult<PyErr> {
    let class = fields.py().import("karush.errors")?.getattr(class)?;
    Ok(PyErr::from_value(class.call((message,), Some(fields))?))
}
