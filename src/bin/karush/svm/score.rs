//! How well predictions match, in LIBSVM's words, which scripts look for.

use crate::number::short;
use serde_json::{Value, json};

pub enum Score {
    Labels { right: usize, rows: usize },
    Values { mean_squared_error: f64, squared_correlation: f64 },
}

impl Score {
    pub fn of_labels(matches: impl ExactSizeIterator<Item = bool>) -> Self {
        Self::Labels { rows: matches.len(), right: matches.filter(|&is_right| is_right).count() }
    }

    pub fn of_values(predicted: &[f64], given: &[f64]) -> Self {
        let mean = |term: &dyn Fn(f64, f64) -> f64| {
            predicted.iter().zip(given).map(|(&ours, &theirs)| term(ours, theirs)).sum::<f64>()
                / given.len() as f64
        };
        let (centre, given_centre) = (mean(&|ours, _| ours), mean(&|_, theirs| theirs));
        let spreads =
            mean(&|ours, _| (ours - centre).powi(2)) * mean(&|_, theirs| (theirs - given_centre).powi(2));
        Self::Values {
            mean_squared_error: mean(&|ours, theirs| (ours - theirs).powi(2)),
            squared_correlation: mean(&|ours, theirs| (ours - centre) * (theirs - given_centre)).powi(2)
                / spreads,
        }
    }

    pub fn json(&self) -> Value {
        match *self {
            Self::Labels { right, rows } => json!({ "accuracy": right as f64 / rows as f64 }),
            Self::Values { mean_squared_error, squared_correlation } => {
                json!({ "mean_squared_error": mean_squared_error, "squared_correlation": squared_correlation })
            }
        }
    }

    pub fn text(&self, is_cross_validated: bool) -> String {
        let (prefix, suffix) = match self {
            _ if is_cross_validated => ("Cross Validation ", String::new()),
            Self::Labels { right, rows } => ("", format!(" ({right}/{rows}) (classification)")),
            Self::Values { .. } => ("", " (regression)".into()),
        };
        match *self {
            Self::Labels { right, rows } => {
                format!("{prefix}Accuracy = {}%{suffix}\n", short(100.0 * right as f64 / rows as f64))
            }
            Self::Values { mean_squared_error: error, squared_correlation: share } => {
                format!(
                    "{prefix}Mean squared error = {}{suffix}\n{prefix}Squared correlation coefficient = {}{suffix}\n",
                    short(error),
                    short(share)
                )
            }
        }
    }
}
