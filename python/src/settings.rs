//! A solve's settings, from Python's keywords.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use karush::{Method, Through};
use pyo3::prelude::*;

use crate::error::{Failure, Result};
use crate::worker;

const SIDES: [(&str, Through); 3] =
    [("auto", Through::Auto), ("primal", Through::Primal), ("dual", Through::Dual)];

#[pyclass(frozen, eq, module = "karush._native")]
#[derive(Clone, PartialEq)]
pub struct Settings {
    pub inner: karush::Settings,
    /// Whether the method needs only a few dozen steps.
    pub is_second_order: bool,
}

#[pymethods]
impl Settings {
    #[new]
    #[pyo3(signature = (*, tolerance=None, max_iterations=None, time_limit=None, method="auto", through="auto", threads=None, kernel_memory=None, vertex=false))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        tolerance: Option<f64>,
        max_iterations: Option<i64>,
        time_limit: Option<f64>,
        method: &str,
        through: &str,
        threads: Option<i64>,
        kernel_memory: Option<i64>,
        vertex: bool,
    ) -> Result<Self> {
        let method = choose("method", method, Method::NAMED)?;
        let mut inner = karush::Settings::new()
            .method(method)
            .vertex(vertex)
            .through(choose("through", through, &SIDES)?);
        inner = tolerance.into_iter().fold(inner, karush::Settings::tolerance);
        inner = count("max_iterations", max_iterations)?
            .into_iter()
            .fold(inner, karush::Settings::max_iterations);
        inner = count("threads", threads)?.into_iter().fold(inner, karush::Settings::threads);
        inner =
            count("kernel_memory", kernel_memory)?.into_iter().fold(inner, karush::Settings::kernel_memory);
        inner = time_limit.map(duration).transpose()?.into_iter().fold(inner, karush::Settings::time_limit);
        Ok(Self { inner, is_second_order: matches!(method, Method::Auto | Method::InteriorPoint) })
    }
}

impl Settings {
    /// Runs a job with these settings, under which Ctrl-C stops it.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&karush::Settings) -> karush::Result<T> + Send + 'static,
    ) -> Result<T> {
        let flag = Arc::<AtomicBool>::default();
        let settings = self.inner.clone().interrupt_on(Arc::clone(&flag));
        worker::run_until(py, &flag, move || job(&settings))
    }
}

/// An observer that shows each iterate to a Python function, which returns whether to stop.
pub fn observer<S, T>(function: Py<PyAny>, convert: impl Fn(&S) -> T) -> impl FnMut(&S) -> ControlFlow<()>
where
    T: for<'py> IntoPyObject<'py> + Send + 'static,
{
    let function = Arc::new(function);
    move |iterate| {
        let (function, iterate) = (Arc::clone(&function), convert(iterate));
        match worker::call_back(move |py| function.call1(py, (iterate,))?.is_truthy(py)) {
            Some(false) => ControlFlow::Continue(()),
            Some(true) | None => ControlFlow::Break(()),
        }
    }
}

/// The option that goes by this word.
pub fn choose<T: Copy>(name: &str, word: &str, options: &[(&str, T)]) -> Result<T> {
    options.iter().find(|option| option.0 == word).map(|option| option.1).ok_or_else(|| {
        let words = Vec::from_iter(options.iter().map(|option| format!("'{}'", option.0)));
        Failure::argument(format!("{name} must be one of {}, not '{word}'", words.join(", ")))
    })
}

fn count(name: &str, value: Option<i64>) -> Result<Option<usize>> {
    let refuse = |value| Failure::argument(format!("{name} must be at least 0, not {value}"));
    value.map(|value| value.try_into().map_err(|_| refuse(value))).transpose()
}

fn duration(seconds: f64) -> Result<Duration> {
    match seconds >= 0.0 {
        true => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        false => Err(Failure::argument(format!("time_limit must be at least 0 seconds, not {seconds}"))),
    }
}
