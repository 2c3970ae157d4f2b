//! Tables as spreadsheets save them.

mod layout;

use ::csv::StringRecord;
use layout::{Layout, clean, filled, is_missing, records};

use super::data::Labels;
use super::number::{Parsed, finite, quoted};
use super::{Columns, Data, DataReader};
use crate::error::{Error, Result};
use crate::kernel::Sample;

pub(super) fn parse(reader: &DataReader, text: &str) -> Result<Data> {
    // With a last line end, a quote that is never closed always swallows one.
    let text = &(text.trim_start_matches('\u{feff}').to_owned() + "\n");
    let layout = Layout::of(reader, text)?;
    let (mut marks, mut samples, mut labels) = (Marks::new(layout.separator), Vec::new(), Vec::new());
    let blame = |byte: usize, cause: String| {
        let start = text.len() - text[byte..].trim_start_matches(['\r', '\n']).len();
        Error::parse(1 + text[..start].matches('\n').count(), cause)
    };
    for record in records(text, layout.separator).skip(layout.skipped) {
        let byte = record.position().map_or(0, |position| position.byte() as usize);
        samples.push(sample(&record, &layout, &mut marks).map_err(|cause| blame(byte, cause))?);
        labels.extend(layout.label.map(|column| (byte, clean(&record[column]).to_owned())));
    }
    if samples.is_empty() {
        return Err(Error::parse(None, "there are no rows of data"));
    }
    let numbers = Vec::from_iter(labels.iter().map(|label| marks.number(&label.1)));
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
            _ if layout.label.is_none() => Labels::None,
            Some((byte, cause)) => Labels::Text(
                labels.iter().map(|label| label.1.clone()).collect(),
                blame(byte, format!("in the label, {cause}")),
            ),
            None => Labels::Numbers(numbers.into_iter().flatten().collect()),
        };
    let width = layout.features.len() as u32;
    let columns = Columns {
        features: layout.features.into_iter().map(|feature| feature.1).collect(),
        label: layout.label_name,
    };
    Ok(Data {
        points: samples.into(),
        largest_index: width,
        shortest_row: width,
        columns: Some(columns),
        labels,
    })
}

fn sample(record: &StringRecord, layout: &Layout, marks: &mut Marks) -> Parsed<Sample> {
    if record.iter().any(|cell| cell.contains('\n')) {
        return Err("a quote is not closed on its line".into());
    }
    if record.len() < layout.width || filled(record) > layout.width {
        return Err(format!("the row has {} columns, and the others have {}", record.len(), layout.width));
    }
    let feature = |(index, (column, name)): (u32, &(usize, String))| {
        let place = || if name.is_empty() { (column + 1).to_string() } else { quoted(name) };
        marks
            .number(clean(&record[*column]))
            .map(|value| (index, value))
            .map_err(|cause| format!("in column {}, {cause}", place()))
    };
    Sample::sparse((1..).zip(&layout.features).map(feature).collect::<Parsed<Vec<_>>>()?)
        .map_err(|error| error.to_string())
}

/// The decimal mark. A table must keep to one, or the other may be grouping thousands.
struct Marks {
    seen: Option<char>,
}

impl Marks {
    fn new(separator: u8) -> Self {
        Self { seen: (separator == b',').then_some('.') }
    }

    fn number(&mut self, cell: &str) -> Parsed<f64> {
        let Some(mark) = cell.chars().find(|c| matches!(c, '.' | ',')) else { return finite(cell) };
        let value = if mark == '.' {
            finite(cell)
        } else {
            finite(&cell.replacen(',', ".", 1)).or_else(|_| finite(cell))
        }?;
        match *self.seen.get_or_insert(mark) {
            seen if seen == mark => Ok(value),
            seen => {
                Err(format!("the number {} does not have this table's decimal mark, `{seen}`", quoted(cell)))
            }
        }
    }
}
