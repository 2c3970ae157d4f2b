//! Tables as spreadsheets save them.

mod cells;
mod header;
mod layout;
mod numbers;
mod options;
mod roles;

use ::csv::StringRecord;
use cells::{clean, filled, is_missing, line_at, records, start_of, words};
use layout::Layout;
use numbers::Numbers;
pub(super) use options::Options;

use super::data::{Columns, Data, Labels, TableLayout};
use super::number::{Parsed, quoted};
use super::text::legible;
use crate::error::{Error, Result};
use crate::kernel::Sample;

pub(super) fn parse(options: &Options, text: &str) -> Result<Data> {
    if let Some(mark) = options.decimal_mark.filter(|mark| !matches!(mark, '.' | ',')) {
        return Err(Error::argument("the decimal mark", "a point or a comma", format!("{mark:?}")));
    }
    if let Some(mark) = options.separator.filter(|mark| !mark.is_ascii() || matches!(mark, '"' | '\r' | '\n'))
    {
        return Err(Error::argument(
            "the separator",
            "an ASCII character, and no quote or line end",
            format!("{mark:?}"),
        ));
    }
    // With a last line end, a quote that is never closed always swallows one.
    let text = &(text.to_owned() + "\n");
    let layout = Layout::of(options, text)?;
    let (mut marks, mut samples, mut labels) =
        (Numbers::new(layout.separator, layout.decimal_mark), Vec::new(), Vec::new());
    let blame = |byte: usize, cause: String| Error::parse(line_at(text, byte), cause);
    for record in records(text, layout.separator).skip(layout.titles + usize::from(layout.has_header)) {
        let byte = start_of(&record);
        let is_first = samples.is_empty();
        samples.push(sample(&record, &layout, &mut marks, is_first).map_err(|cause| blame(byte, cause))?);
        if let Some(column) = layout.roles.label {
            labels.push((
                byte,
                words(legible(&record[column]).map_err(|cause| blame(byte, format!("the label {cause}")))?),
            ));
        }
    }
    if samples.is_empty() {
        return Err(Error::parse(None, "there are no rows of data"));
    }
    // New data may leave the column of labels to be filled in.
    if options.columns.is_some() && labels.iter().all(|label| label.1.is_empty()) {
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
    let reading = TableLayout {
        separator: layout.separator.into(),
        decimal_mark: marks.mark(),
        title_rows: layout.titles,
        has_header: layout.has_header,
        row_name_columns: layout.roles.row_names,
        label_column: layout.roles.label.filter(|_| !matches!(labels, Labels::None)).map(|column| column + 1),
    };
    let columns = Columns {
        features: layout.roles.features.into_iter().map(|feature| feature.1).collect(),
        label: layout.roles.label_name,
    };
    Ok(Data {
        points: samples.into(),
        largest_index: width,
        shortest_row: width,
        columns: Some(columns),
        layout: Some(reading),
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
    let feature = |(column, name): &(usize, String)| {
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
        marks.feature(cell).map_err(|cause| format!("in column {}, {cause}{}", place(), advice()))
    };
    Sample::dense(layout.roles.features.iter().map(feature).collect::<Parsed<Vec<_>>>()?)
        .map_err(|error| error.to_string())
}
