//! `svm scale`.

use std::path::PathBuf;

use clap::Args;
use karush::format::libsvm::{Ranges, data_to_string};
use karush::kernel::Dataset;
use karush::svm::Scaling;

use super::Table;
use crate::failure::{Failure, log, print};
use crate::output;

#[derive(Args)]
#[command(allow_negative_numbers = true, args_override_self = true)]
pub struct Scale {
    /// The lower end of the features' interval
    #[arg(short, default_value_t = -1.0)]
    lower: f64,
    /// Its upper end
    #[arg(short, default_value_t = 1.0)]
    upper: f64,
    /// Scale the targets too, to this interval
    #[arg(short = 'y', num_args = 2, value_names = ["LOWER", "UPPER"], action = clap::ArgAction::Set)]
    targets: Option<Vec<f64>>,
    /// Save the ranges to this file
    #[arg(short, value_name = "FILE", conflicts_with = "restore")]
    save: Option<PathBuf>,
    /// Take the ranges and the intervals from this file
    #[arg(short, value_name = "FILE")]
    restore: Option<PathBuf>,
    #[command(flatten)]
    table: Table,
    /// LIBSVM text or a table (.csv, .tsv), plain or gzipped
    data: PathBuf,
}

impl Scale {
    pub fn run(self) -> Result<(), Failure> {
        self.save.iter().try_for_each(|path| output::check(path, &[&self.data]))?;
        let restored = self.restore.as_ref().map(Ranges::read).transpose()?;
        let data = self.table.read(
            &self.data,
            restored.as_ref().and_then(|ranges| ranges.columns.clone()),
            false,
        )?;
        let blame = Failure::about(&self.data);
        let targets = data.targets().map_err(|error| {
            Failure::Refused(format!(
                "{error}; LIBSVM text needs numbers for labels, but `svm tune` scales any table"
            ))
        })?;
        let targets = Dataset::from_rows(targets.iter().map(|&target| [target]))?;
        let of_targets =
            self.targets.as_ref().map(|ends| Scaling::fit(&targets, ends[0], ends[1])).transpose()?;
        let mut own =
            Ranges::new(Scaling::fit(&data.points, self.lower, self.upper).map_err(&blame)?, of_targets);
        own.columns = data.columns.clone();
        let ranges = restored.unwrap_or_else(|| own.clone());
        let is_known =
            |index: u32| ranges.features.ranges().binary_search_by_key(&index, |range| range.0).is_ok();
        if let Some((index, ..)) = own.features.ranges().iter().find(|range| !is_known(range.0)) {
            log(&format!(
                "karush: warning: feature {index} has no saved range, and any such feature is left out"
            ));
        }

        let targets = ranges
            .targets
            .as_ref()
            .or(own.targets.as_ref())
            .map_or(Ok(targets.clone()), |scaling| scaling.apply(&targets))
            .map_err(&blame)?;
        let text = data_to_string(
            &ranges.features.apply(&data.points).map_err(&blame)?,
            &Vec::from_iter(targets.iter().map(|target| target.feature(1))),
        )?;
        if let Some(path) = &self.save {
            ranges.write(path)?;
        }
        print(&text)
    }
}
