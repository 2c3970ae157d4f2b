//! Proved bounds, as JSON and as lines of a summary.

use std::fmt;
use std::time::Instant;

use karush::{Certificate, Sense, Status, Unproved};
use serde::Serialize;

use crate::verdict::Verdict;

#[derive(Serialize)]
pub struct Certified {
    /// JSON has no infinity, so these are also `null` where `proved` says that there is no optimum.
    lower: Option<f64>,
    upper: Option<f64>,
    lower_reason: Option<String>,
    upper_reason: Option<String>,
    proved: Option<String>,
    /// What the proof shows against the status or the verdict beside it.
    pub contradiction: Option<&'static str>,
    seconds: Option<f64>,
    #[serde(skip)]
    pub certificate: Certificate,
}

impl Certified {
    pub fn new(certificate: Certificate) -> Self {
        let reason = |side: &Result<f64, Unproved>| side.as_ref().err().map(Unproved::to_string);
        let (lower, upper) = (certificate.lower.clone().ok(), certificate.upper.clone().ok());
        let proved = (certificate.proves_infeasible().then_some(Status::Infeasible))
            .or(certificate.proves_unbounded().then_some(Status::Unbounded))
            .map(|status| status.to_string());
        let (lower_reason, upper_reason) = (reason(&certificate.lower), reason(&certificate.upper));
        Self {
            lower,
            upper,
            lower_reason,
            upper_reason,
            proved,
            contradiction: None,
            seconds: None,
            certificate,
        }
    }

    /// With the time that the proof takes, and what it shows against the verdict.
    pub fn by(
        sense: Sense,
        verdict: Option<Verdict>,
        prove: impl FnOnce() -> karush::Result<Certificate>,
    ) -> karush::Result<Self> {
        let (started, certificate) = (Instant::now(), prove()?);
        let contradiction = verdict.and_then(|verdict| verdict.contradiction(&certificate, sense));
        Ok(Self { contradiction, seconds: Some(started.elapsed().as_secs_f64()), ..Self::new(certificate) })
    }
}

impl fmt::Display for Certified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = f.width().unwrap_or(16);
        match &self.proved {
            Some(status) => writeln!(f, "{:width$}{status}", "proved")?,
            None => self.certificate.fmt(f)?,
        }
        self.contradiction.map_or(Ok(()), |fact| {
            writeln!(
                f,
                "{:width$}the tests pass to their tolerance, but in exact arithmetic {fact}",
                "the proof wins"
            )
        })
    }
}
