//! Tables as spreadsheets save them.

mod layout;
mod numbers;
mod roles;

use ::csv::StringRecord;
use layout::{Layout, clean, filled, is_missing, records, words};
use numbers::Numbers;

use super::data::Labels;
use super::number::{Parsed, quoted};
use super::{Columns, Data, DataReader};
use crate::error::{Error, Result};
use crate::kernel::Sample;

pub(super) fn parse(reader: &DataReader, text: &str) -> Result<Data> {
    if let Some(mark) = reader.decimal_mark.filter(|mark| !matches!(mark, '.' | ',')) {
        return Err(Error::argument("the decimal mark", "a point or a comma", format!("{mark:?}")));
    }
    // With a last line end, a quote that is never closed always swallows one.
    let text = &(text.trim_start_matches('\u{feff}').to_owned() + "\n");
    let layout = Layout::of(reader, text)?;
    let (mut marks, mut samples, mut labels) =
        (Numbers::new(layout.separator, layout.decimal_mark), Vec::new(), Vec::new());
    let blame = |byte: usize, cause: String| {
        let start = text.len() - text[byte..].trim_start_matches(['\r', '\n']).len();
        Error::parse(1 + text[..start].matches('\n').count(), cause)
    };
    for record in records(text, layout.separator).skip(layout.skipped) {
        let byte = record.position().map_or(0, |position| position.byte() as usize);
        let is_first = samples.is_empty();
        samples.push(sample(&record, &layout, &mut marks, is_first).map_err(|cause| blame(byte, cause))?);
        labels.extend(layout.roles.label.map(|column| (byte, words(&record[column]))));
    }
    if samples.is_empty() {
        return Err(Error::parse(None, "there are no rows of data"));
    }
    // New data may leave the column of labels to be filled in.
    if reader.columns.is_some() && labels.iter().all(|label| label.1.is_empty()) {
        labels.clear();
    }
    let numbers = Vec::from_iter(labels.iter().map(|label| marks.number(&label.1)));
    marks.check().map_err(|cause| Error::parse(None, cause))?;
    let is_numeric =
        labels.iter().zip(&numbers).all(|(label, number)| number.is_ok() || is_missing(&label.1));
    if let Some((byte, _)) =
        labels.iter().find(|label| label.1.is_empty() || (is_numeric && is_missing(&label.1)))
    {
        return Err(blame(*byte, "the label is missing".into()));
    }
    let labels =
        match labels.iter().zip(&numbers).find_map(|(label, number)| Some((label.0, number.as_ref().err()?)))
        {
            _ if labels.is_empty() => Labels::None,
            Some((byte, cause)) => Labels::Text(
                labels.iter().map(|label| label.1.clone()).collect(),
                blame(byte, format!("in the label, {cause}")),
            ),
            None => Labels::Numbers(numbers.into_iter().flatten().collect()),
        };
    let width = layout.roles.features.len() as u32;
    let columns = Columns {
        features: layout.roles.features.into_iter().map(|feature| feature.1).collect(),
        label: layout.roles.label_name,
    };
    Ok(Data {
        points: samples.into(),
        largest_index: width,
        shortest_row: width,
        columns: Some(columns),
        labels,
    })
}

fn sample(record: &StringRecord, layout: &Layout, marks: &mut Numbers, is_first: bool) -> Parsed<Sample> {
    if record.iter().any(|cell| cell.contains('\n')) {
        return Err("a quote is not closed on its line".into());
    }
    if record.len() < layout.width || filled(record) > layout.width {
        return Err(format!("the row has {} columns, and the others have {}", record.len(), layout.width));
    }
    let feature = |(index, (column, name)): (u32, &(usize, String))| {
        let place = || if name.is_empty() { (column + 1).to_string() } else { quoted(name) };
        let cell = clean(&record[*column]);
        let advice = || match (is_first && !is_missing(cell) && !numbers::is_number(cell), layout.has_header)
        {
            (false, _) => "",
            (true, true) => "; if that column holds the labels, name it (`--label-column`)",
            (true, false) => {
                "; if this row is a header, or that column holds the labels, say so (`--header yes`, `--label-column`)"
            }
        };
        Ok((
            index,
            marks.feature(cell).map_err(|cause| format!("in column {}, {cause}{}", place(), advice()))?,
        ))
    };
    Sample::sparse((1..).zip(&layout.roles.features).map(feature).collect::<Parsed<Vec<_>>>()?)
        .map_err(|error| error.to_string())
}
