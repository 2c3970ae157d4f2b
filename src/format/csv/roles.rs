//! Which of a table's columns are features, and which holds the labels.

use super::options::Options;
use crate::error::{Error, Result};
use crate::format::number::quoted;

pub(super) struct Roles {
    pub(super) label: Option<usize>,
    /// How many columns name the rows.
    pub(super) row_names: usize,
    pub(super) label_name: String,
    /// Each feature's column and name.
    pub(super) features: Vec<(usize, String)>,
}

impl Roles {
    pub(super) fn of(options: &Options, header: Option<&[String]>, width: usize) -> Result<Self> {
        let expected = options.columns.as_ref().map(|columns| &columns.features[..]);
        let by_name = expected.filter(|names| header.is_some() && names.iter().all(|name| !name.is_empty()));
        // R and pandas write the rows' own names first, under an empty heading, which pandas fills in if it reads that back.
        let is_row_name = |&(column, name): &(usize, &String)| {
            ((column == 0 && name.is_empty()) || name.starts_with("Unnamed: 0"))
                && width > column + 2 - usize::from(expected.is_some())
        };
        let guessed = || header.into_iter().flatten().enumerate().take_while(is_row_name).count();
        let start = options.row_name_columns.unwrap_or_else(guessed).min(width);
        let names = header.map_or_else(|| vec![String::new(); width], <[String]>::to_vec);
        let label = match (&options.label_column, by_name) {
            (Some(name), _) => Some(column_called(name, &names)?),
            (None, Some(expected))
                if names[start..].split_last().is_some_and(|(_, rest)| rest == expected) =>
            {
                Some(width - 1)
            }
            (None, Some(_)) => {
                let own = options.columns.as_ref().and_then(|columns| place_of(&columns.label, names.iter()));
                own.filter(|&column| column >= start)
            }
            (None, None) => {
                expected.is_none_or(|expected| start + expected.len() != width).then(|| width - 1)
            }
        };
        let label_name = label.map_or_else(String::new, |column| names[column].clone());
        let others = names.into_iter().enumerate().skip(start).filter(|column| Some(column.0) != label);
        let features = Vec::from_iter(others);
        let is_miscounted = by_name.is_none() && expected.is_some_and(|names| names.len() != features.len());
        if features.is_empty() || is_miscounted {
            let wanted = expected.map_or("at least one".into(), |expected| expected.len().to_string());
            let cause = format!("the table has {} column(s) of features, and needs {wanted}", features.len());
            return Err(Error::parse(None, cause));
        }
        let features = if let Some(expected) = by_name { picked(features, expected)? } else { features };
        Ok(Self { label, row_names: start, label_name, features })
    }
}

/// By its name, or else its number from 1.
fn column_called(name: &str, names: &[String]) -> Result<usize> {
    let numbered = name.parse::<usize>().ok().filter(|number| (1..=names.len()).contains(number));
    let column = place_of(name, names.iter()).or(numbered.map(|number| number - 1));
    column.ok_or_else(|| Error::parse(None, format!("no column is named {}", quoted(name))))
}

/// The columns of the training data, in its order.
fn picked(mut columns: Vec<(usize, String)>, expected: &[String]) -> Result<Vec<(usize, String)>> {
    let take = |name: &String| {
        let place = place_of(name, columns.iter().map(|column| &column.1));
        place.map(|place| columns.remove(place)).ok_or_else(|| {
            Error::parse(None, format!("the column {} of the training data is missing", quoted(name)))
        })
    };
    expected.iter().map(take).collect()
}

/// The place of the name, or failing that of one that differs only by case.
fn place_of<'a>(name: &str, mut names: impl Iterator<Item = &'a String> + Clone) -> Option<usize> {
    names
        .clone()
        .position(|own| own == name)
        .or_else(|| names.position(|own| own.to_uppercase() == name.to_uppercase()))
}
