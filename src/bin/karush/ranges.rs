//! The ranging report, as a table for people.

use std::fmt;

use karush::format::solution::Record;
use karush::{BasisStatus, DataRange, Ranges};

use crate::number::short;

pub struct Ranging<'a> {
    pub record: &'a Record,
    pub ranges: &'a Ranges,
}

/// A heading, or a name with what is said of it.
type Line = [String; 7];

impl fmt::Display for Ranging<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (record, ranges) = (self.record, self.ranges.all());
        let (Some(x), Some(reduced_costs), Some(prices), Some(column_basis), Some(row_basis)) =
            (&record.x, &record.column_duals, &record.row_duals, &record.column_basis, &record.row_basis)
        else {
            return Ok(());
        };
        let columns = record.column_names.iter().enumerate().map(|(j, name)| {
            line(name, column_basis[j], [Some(x[j]), Some(reduced_costs[j])], Some(ranges.costs()[j]))
        });
        table(f, ["variable", "status", "value", "reduced cost", "cost", "least", "most"], columns)?;
        let rows = record.row_names.iter().enumerate();
        let rows = rows.map(|(i, name)| line(name, row_basis[i], [None, Some(prices[i])], ranges.rows()[i]));
        table(f, ["row", "status", "", "shadow price", "limit", "least", "most"], rows)?;
        writeln!(
            f,
            "\nThe basis stays optimal while any one cost or limit moves between its least and its most."
        )
    }
}

fn line(name: &str, status: BasisStatus, [value, dual]: [Option<f64>; 2], range: Option<DataRange>) -> Line {
    let cell = |number: Option<f64>| number.map(short).unwrap_or_default();
    let [present, least, most] =
        range.map_or([None; 3], |range| [range.value, range.least, range.most].map(Some)).map(cell);
    [name.escape_debug().to_string(), status.to_string(), cell(value), cell(dual), present, least, most]
}

/// Words are aligned on the left and numbers on the right. A column without a heading is left out.
fn table(f: &mut fmt::Formatter<'_>, heading: [&str; 7], lines: impl Iterator<Item = Line>) -> fmt::Result {
    let lines = Vec::from_iter([heading.map(String::from)].into_iter().chain(lines));
    if lines.len() == 1 {
        return Ok(());
    }
    let widths: [usize; 7] =
        std::array::from_fn(|k| lines.iter().map(|line| line[k].chars().count()).fold(0, usize::max));
    writeln!(f)?;
    lines.iter().try_for_each(|line| {
        let cells = line.iter().zip(widths).enumerate().filter(|(_, (_, width))| *width > 0);
        let cells = cells.map(
            |(k, (cell, width))| if k < 2 { format!("{cell:width$}  ") } else { format!("{cell:>width$}  ") },
        );
        writeln!(f, "{}", String::from_iter(cells).trim_end())
    })
}
