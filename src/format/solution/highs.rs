//! What HiGHS's `writeSolution` writes, in its raw, sparse and pretty styles.

use super::stated::{Entry, List, Stated, Status, lines, split_last};
use crate::error::{Error, Result};
use crate::format::number::quoted;

/// HiGHS calls a column or row without a name by one of these and its index.
const PREFIXES: [&str; 5] = ["HiGHS_R", "c", "r", "C", "R"];

const BASIS_STATUSES: [&str; 6] = ["BS", "LB", "UB", "FX", "FR", "NB"];

type Line<'a> = (usize, &'a str);

/// `None` if the text is not from HiGHS.
pub(super) fn read(text: &str) -> Result<Option<Stated>> {
    let mut lines = lines(text).skip_while(|line| line.1.starts_with('#'));
    match lines.next() {
        Some((_, "Model status")) => raw(&mut lines).map(Some),
        Some((number, "Columns")) => pretty(number, &mut lines).map(Some),
        _ => Ok(None),
    }
}

fn next<'a>(lines: &mut impl Iterator<Item = Line<'a>>, what: &str) -> Result<Line<'a>> {
    lines
        .next()
        .ok_or_else(|| Error::parse(None, format!("the file ends before {what}, so it may be truncated")))
}

/// What follows `start` on the next line.
fn after<'a>(lines: &mut impl Iterator<Item = Line<'a>>, start: &str) -> Result<Line<'a>> {
    let (number, line) = next(lines, &format!("`{start}`"))?;
    let rest = line
        .strip_prefix(start)
        .ok_or_else(|| Error::parse(number, format!("expected `{start}`, found {}", quoted(line))))?;
    Ok((number, rest.trim_start()))
}

fn entry(line: usize, name: &str, value: &str, index: usize) -> Result<Entry> {
    let is_made_up = name.is_empty()
        || PREFIXES
            .iter()
            .any(|prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.parse() == Ok(index)));
    Ok(Entry { index: is_made_up.then_some(index), ..Entry::new(line, name, value)? })
}

fn raw<'a>(lines: &mut impl Iterator<Item = Line<'a>>) -> Result<Stated> {
    let mut stated = Stated { status: Status::named(next(lines, "the status")?.1), ..Stated::default() };
    after(lines, "# Primal solution values")?;
    if next(lines, "the primal values")?.1 != "None" {
        after(lines, "Objective")?;
        let (values, is_sparse) = counted(lines, "# Columns")?;
        stated.values = Some(values);
        if is_sparse {
            return Ok(stated);
        }
        // The rows' activities are computed afresh.
        counted(lines, "# Rows")?;
    }
    after(lines, "# Dual solution values")?;
    if next(lines, "the dual values")?.1 != "None" {
        stated.column_duals = Some(counted(lines, "# Columns")?.0);
        stated.row_duals = Some(counted(lines, "# Rows")?.0);
    }
    Ok(stated)
}

/// A heading with a count, and its lines; and whether those are sparse, which a minus before the count says.
fn counted<'a>(lines: &mut impl Iterator<Item = Line<'a>>, heading: &str) -> Result<(List, bool)> {
    let whole = |number: usize, word: &str| {
        word.parse::<usize>()
            .map_err(|_| Error::parse(number, format!("expected a whole number, found {}", quoted(word))))
    };
    let (start, rest) = after(lines, heading)?;
    let is_sparse = rest.starts_with('-') || rest.ends_with("sparse");
    let count = whole(start, rest.trim_start_matches('-').trim_end_matches("sparse").trim_end())?;
    let entries = (0..count).map(|k| {
        let (number, line) = next(lines, &format!("the last entry of `{heading}`"))?;
        let (line, index) = match split_last(line) {
            (rest, index) if is_sparse => (rest, whole(number, index)?),
            _ => (line, k),
        };
        let (name, value) = split_last(line);
        entry(number, name, value, index)
    });
    let entries = entries.collect::<Result<_>>()?;
    Ok((if is_sparse { List::sparse(start, entries) } else { List::new(start, entries) }, is_sparse))
}

fn pretty<'a>(start: usize, lines: &mut impl Iterator<Item = Line<'a>>) -> Result<Stated> {
    let ([values, column_duals], (start, _)) = table(start, lines, "Rows")?;
    let ([_, row_duals], (_, status)) = table(start, lines, "Model status:")?;
    // With no rows, only the columns tell whether there are duals.
    let row_duals = row_duals.filter(|_| column_duals.is_some());
    Ok(Stated { status: Status::named(status), values, row_duals, column_duals })
}

/// The primal and the dual values of a table, where it has them, and what follows `end` on the line after it.
fn table<'a>(
    start: usize,
    lines: &mut impl Iterator<Item = Line<'a>>,
    end: &str,
) -> Result<([Option<List>; 2], Line<'a>)> {
    let heading = after(lines, "Index")?.1;
    let (has_type, has_name) = (heading.contains("Type"), heading.contains("Name"));
    let (mut sides, mut count) = ([Vec::new(), Vec::new()], 0);
    loop {
        let (number, line) = next(lines, &format!("`{end}`"))?;
        if let Some(rest) = line.strip_prefix(end) {
            return Ok((
                sides.map(|side| (count == 0 || !side.is_empty()).then(|| List::new(start, side))),
                (number, rest),
            ));
        }
        // Any of the status, the primal and the dual may be blank, and a name may look like a number.
        let words = Vec::from_iter(line.split_whitespace());
        let bounds = 1 + usize::from(words.get(1).is_some_and(|word| BASIS_STATUSES.contains(word)));
        let rest = words.get(bounds + 2..).unwrap_or_default();
        let most_numbers = rest.len().saturating_sub(usize::from(has_type) + usize::from(has_name)).min(2);
        let given = match count {
            0 => rest[..most_numbers].iter().take_while(|word| word.parse::<f64>().is_ok()).count(),
            _ => sides.iter().filter(|side| !side.is_empty()).count(),
        };
        let (Ok(index), true) = (words[0].parse(), given <= most_numbers && words.len() >= bounds + 2) else {
            return Err(Error::parse(number, format!("expected a row of the table, found {}", quoted(line))));
        };
        let name = rest.get(given + usize::from(has_type)..).unwrap_or_default().join(" ");
        for (side, value) in sides.iter_mut().zip(&rest[..given]) {
            side.push(entry(number, &name, value, index)?);
        }
        count += 1;
    }
}
