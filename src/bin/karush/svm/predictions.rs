//! Predictions as text: what `svm-predict` writes, or a table that a spreadsheet can open.

use std::path::Path;

use karush::nalgebra::{DMatrix, DVector};

use crate::number::short;

pub enum Predictions {
    Labels(Vec<String>),
    /// The classes, and a row for each point.
    Probabilities(Vec<String>, DMatrix<f64>),
    /// Whether each point is ordinary, and the probability of that.
    Novelty(Vec<bool>, Option<DVector<f64>>),
    /// With the scale of their noise, if that was asked for.
    Values(DVector<f64>, Option<f64>),
}

impl Predictions {
    /// Each point's class, or its likeliest. A regression has none.
    pub fn labels(&self) -> Vec<&str> {
        match self {
            Self::Labels(labels) => labels.iter().map(String::as_str).collect(),
            Self::Probabilities(classes, rows) => {
                rows.row_iter().map(|row| &*classes[row.transpose().imax()]).collect()
            }
            Self::Novelty(verdicts, _) => {
                verdicts.iter().map(|&is_ordinary| if is_ordinary { "1" } else { "-1" }).collect()
            }
            Self::Values(..) => Vec::new(),
        }
    }

    /// The contents of a file of this name.
    pub fn to_file(&self, path: &Path) -> Vec<u8> {
        let name = path.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.') {
            Some((_, "csv")) => self.table(b',', inert),
            Some((_, "tsv")) => self.table(b'\t', inert),
            _ if matches!(self, Self::Probabilities(..) | Self::Novelty(_, Some(_))) => {
                self.table(b' ', str::to_owned)
            }
            // A lone label needs no quotes, since no table gives one a line end.
            _ => self.rows(str::to_owned).flat_map(|row| (row.concat() + "\n").into_bytes()).collect(),
        }
    }

    fn table(&self, separator: u8, spell: fn(&str) -> String) -> Vec<u8> {
        let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        let written = self.rows(spell).try_for_each(|row| table.write_record(row));
        written.ok().and_then(|()| table.into_inner().ok()).expect("rows of one width are written to memory")
    }

    fn rows(&self, spell: fn(&str) -> String) -> Box<dyn Iterator<Item = Vec<String>> + '_> {
        let labels = self.labels().into_iter().map(spell);
        match self {
            Self::Labels(_) | Self::Novelty(_, None) => Box::new(labels.map(|label| vec![label])),
            Self::Novelty(_, Some(shares)) => {
                let rows =
                    labels.zip(shares).map(|(label, &share)| vec![label, short(share), short(1.0 - share)]);
                Box::new([["label", "normal", "outlier"].map(String::from).into()].into_iter().chain(rows))
            }
            Self::Values(values, _) => Box::new(values.iter().map(|value| vec![value.to_string()])),
            Self::Probabilities(classes, shares) => {
                let header = ["labels".into()].into_iter().chain(classes.iter().map(|class| spell(class)));
                let rows = labels.zip(shares.row_iter()).map(|(label, row)| {
                    [label].into_iter().chain(row.iter().map(|&share| short(share))).collect()
                });
                Box::new([header.collect()].into_iter().chain(rows))
            }
        }
    }
}

/// A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text.
fn inert(label: &str) -> String {
    let is_formula =
        label.trim_start().starts_with(['=', '+', '-', '@']) && !label.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{label}") } else { label.to_owned() }
}
