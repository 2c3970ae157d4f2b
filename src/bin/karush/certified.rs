//! Proved bounds, as JSON and as lines of a summary.

use std::fmt;
use std::time::Instant;

use karush::{Certificate, Sense, Status, Unproved};
use serde::Serialize;

#[derive(Serialize)]
pub struct Certified {
    /// JSON has no infinity, so these are also `null` where `proved` says that there is no optimum.
    lower: Option<f64>,
    upper: Option<f64>,
    lower_reason: Option<String>,
    upper_reason: Option<String>,
    proved: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    #[serde(skip)]
    certificate: Certificate,
}

impl Certified {
    pub fn new(sense: Sense, certificate: Certificate) -> Self {
        let reason = |side: &Result<f64, Unproved>| side.as_ref().err().map(Unproved::to_string);
        let (lower, upper) = (certificate.lower.clone().ok(), certificate.upper.clone().ok());
        let proved = lower.filter(|value| value.is_infinite() && lower == upper).map(|value| {
            if (value > 0.0) == (sense == Sense::Minimize) { Status::Infeasible } else { Status::Unbounded }
                .to_string()
        });
        let (lower_reason, upper_reason) = (reason(&certificate.lower), reason(&certificate.upper));
        Self { lower, upper, lower_reason, upper_reason, proved, seconds: None, certificate }
    }

    /// With the time that the proof takes.
    pub fn by(sense: Sense, prove: impl FnOnce() -> karush::Result<Certificate>) -> karush::Result<Self> {
        let (started, certificate) = (Instant::now(), prove()?);
        Ok(Self { seconds: Some(started.elapsed().as_secs_f64()), ..Self::new(sense, certificate) })
    }
}

impl fmt::Display for Certified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.proved {
            Some(status) => writeln!(f, "{:1$}{status}", "proved", f.width().unwrap_or(16)),
            None => self.certificate.fmt(f),
        }
    }
}
