//! The numbers of a table, whose decimal mark may be a point or a comma. The other one may then group thousands.

use crate::format::number::{Parsed, finite, quoted};

pub(super) struct Numbers {
    mark: Option<char>,
    /// The mark was given, or shown beside the other, so the other one can only group thousands.
    is_given: bool,
    /// The mark that tables with this separator usually have.
    usual: char,
    /// Whether some number has shown that the mark does not group thousands.
    is_settled: bool,
    /// Whether any number has had a point or a comma.
    is_met: bool,
}

impl Numbers {
    pub(super) fn new(separator: u8, given: Option<char>) -> Self {
        Self {
            mark: given.or((separator == b',').then_some('.')),
            is_given: given.is_some(),
            usual: if separator == b';' { ',' } else { '.' },
            is_settled: false,
            is_met: false,
        }
    }

    /// A number, or a truth value as spreadsheets and pandas write one.
    pub(super) fn feature(&mut self, cell: &str) -> Parsed<f64> {
        let truth = || ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word));
        self.number(cell).or_else(|cause| truth().map(|truth| truth as f64).ok_or(cause))
    }

    pub(super) fn number(&mut self, cell: &str) -> Parsed<f64> {
        self.marked(cell).or_else(|cause| match tidied(cell) {
            tidy if tidy != cell => self.marked(&tidy).map_err(|_| cause),
            _ => Err(cause),
        })
    }

    fn marked(&mut self, cell: &str) -> Parsed<f64> {
        let Some(mark) = cell.chars().find(|c| matches!(c, '.' | ',')) else { return finite(cell) };
        self.is_met = true;
        let plain =
            |cell: &str| if cell.contains(',') { finite(&cell.replacen(',', ".", 1)) } else { finite(cell) };
        if let Some(given) = self.mark.filter(|&given| self.is_given && given != mark)
            && is_grouped(cell.split(given).next().unwrap_or(cell), mark)
        {
            return plain(&cell.replace(mark, "")).or_else(|_| finite(cell));
        }
        let value = plain(cell).or_else(|_| finite(cell)).map_err(|cause| match mark_shown_by(cell) {
            Some(_) => format!("{cause}; {HINT}"),
            None => cause,
        })?;
        match *self.mark.get_or_insert(mark) {
            own if own == mark => {
                self.is_settled = self.is_settled || !is_grouped(cell, mark);
                Ok(value)
            }
            own => Err(format!(
                "the number {} does not have this table's decimal mark, `{own}`; {HINT}",
                quoted(cell)
            )),
        }
    }

    /// The decimal mark, if any number has had one.
    pub(super) fn mark(&self) -> Option<char> {
        self.mark.filter(|_| self.is_met)
    }

    /// Refuses a table in which an unusual mark may as well be grouping thousands throughout.
    pub(super) fn check(&self) -> Parsed<()> {
        match self.mark {
            Some(mark) if mark != self.usual && !self.is_given && !self.is_settled => Err(format!(
                "each `{mark}` has three digits after it, so it may be grouping thousands; {HINT}"
            )),
            _ => Ok(()),
        }
    }
}

const HINT: &str = "say which the decimal mark is (`--decimal-mark`)";

/// Whether a cell is a number under some choice of marks.
pub(super) fn is_number(cell: &str) -> bool {
    let cell = tidied(cell);
    mark_shown_by(&cell).is_some() || fast_float2::parse::<f64, _>(cell.replacen(',', ".", 1)).is_ok()
}

/// The decimal mark of a number that groups its thousands with the other one, as `1,234.5` does.
pub(super) fn mark_shown_by(cell: &str) -> Option<char> {
    let is_shown = |&(mark, other): &(char, char)| {
        cell.split_once(mark).is_some_and(|(whole, part)| {
            whole.contains(other)
                && is_grouped(whole, other)
                && part.bytes().all(|byte| byte.is_ascii_digit())
        })
    };
    [('.', ','), (',', '.')].into_iter().find(is_shown).map(|(mark, _)| mark)
}

/// With a plain minus sign, and without spaces or apostrophes between thousands.
fn tidied(cell: &str) -> String {
    let cell = cell.replace('−', "-");
    let whole = cell.split(['.', ',']).next().unwrap_or(&cell);
    let grouping = [' ', '\u{a0}', '\u{202f}', '\'', '’']
        .into_iter()
        .find(|&gap| whole.contains(gap) && is_grouped(whole, gap));
    grouping.map_or_else(|| cell.clone(), |gap| cell.replace(gap, ""))
}

/// Whether a whole number could be written so, with this mark between its thousands.
fn is_grouped(cell: &str, mark: char) -> bool {
    let mut groups = cell.trim_start_matches(['+', '-']).split(mark);
    let are_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups
        .next()
        .is_some_and(|first| (1..=3).contains(&first.len()) && are_digits(first) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && are_digits(group))
}
