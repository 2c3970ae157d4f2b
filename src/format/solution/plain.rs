//! Lines of `name value`, or of bare values. They are the variables', until a line says `row_duals` or `column_duals`.

use rustc_hash::FxHashSet;

use super::stated::{Entry, List, Stated, lines, split_last};
use crate::error::{Error, Result};

/// The lines in which MIPLIB's and SCIP's files state a result.
const REMARKS: [&str; 3] = ["=obj=", "objective value:", "solution status:"];

const SECTIONS: [&str; 2] = ["row_duals", "column_duals"];

/// `names` are the problem's, which may themselves start with `#`.
pub(super) fn read(text: &str, names: &[Vec<String>; 2]) -> Result<Stated> {
    let hashed =
        FxHashSet::from_iter(names.iter().flatten().map(|name| &**name).filter(|name| name.contains('#')));
    let (mut sections, mut current) = ([Some((1, Vec::new())), None, None], 0);
    for (number, line) in lines(text) {
        let line = uncommented(line, &hashed);
        if let Some(k) = SECTIONS.iter().position(|&section| section == line) {
            current = k + 1;
            if sections[current].replace((number, Vec::new())).is_some() {
                return Err(Error::parse(number, format!("`{line}` is repeated")));
            }
        } else if !line.is_empty() && !REMARKS.iter().any(|remark| line.starts_with(remark)) {
            // SCIP follows each value with the variable's cost.
            let (name, value) =
                split_last(line.split_once("(obj:").map_or(line, |(entry, _)| entry.trim_end()));
            sections[current].get_or_insert_default().1.push(Entry::new(number, name, value)?);
        }
    }
    let [values, row_duals, column_duals] = sections;
    let duals = |(line, entries): (usize, Vec<Entry>)| match entries.is_empty() {
        true => List::sparse(line, entries),
        false => List::new(line, entries),
    };
    Ok(Stated {
        values: values.and_then(|(_, entries)| Some(List::new(entries.first()?.line, entries))),
        row_duals: row_duals.map(duals),
        column_duals: column_duals.map(duals),
        ..Stated::default()
    })
}

/// A comment starts at the first `#` that is not part of the line's name.
fn uncommented<'a>(line: &'a str, hashed: &FxHashSet<&str>) -> &'a str {
    let first = line.split_whitespace().next().unwrap_or(line);
    let start = if hashed.contains(first) { first.len() } else { 0 };
    line[start..].find('#').map_or(line, |at| line[..start + at].trim_end())
}
