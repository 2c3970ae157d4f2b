//! Splits a line of data into its fields.

use crate::format::number::Parsed;

/// The columns of the six fields of fixed format, counted from 0.
const FIXED_FIELDS: [(usize, usize); 6] = [(1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, 61)];

/// A `$` that opens the third or the fifth field starts a comment.
const COMMENT_STARTS: [usize; 2] = [14, 39];

/// Punched cards kept a sequence number from here on.
const CARD_WIDTH: usize = 72;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::format) enum Layout {
    /// Fields are parted by blanks.
    #[default]
    Free,
    /// Fields stand in set columns, so names may hold spaces or be left blank.
    Fixed,
}

impl Layout {
    /// Fills `fields` with those that are not blank.
    pub(in crate::format) fn split<'a>(self, line: &'a str, fields: &mut Vec<&'a str>) -> Parsed<()> {
        fields.clear();
        if self == Self::Free {
            fields.extend(line.split_whitespace());
            return Ok(());
        }
        let offset = |column: usize| match line.is_ascii() {
            true => column.min(line.len()),
            false => line.char_indices().nth(column).map_or(line.len(), |(offset, _)| offset),
        };
        let width = COMMENT_STARTS
            .into_iter()
            .find(|&column| line[offset(column)..].starts_with('$'))
            .unwrap_or(CARD_WIDTH);
        let between =
            |start: usize, end: usize| line[offset(start.min(width))..offset(end.min(width))].trim();
        let mut gap_start = 0;
        for (start, end) in FIXED_FIELDS.into_iter().chain([(CARD_WIDTH, CARD_WIDTH)]) {
            // Text between fields would be cut in two, and misread in silence.
            if !between(gap_start, start).is_empty() {
                return Err("a field lies outside the columns of fixed format".into());
            }
            fields.extend(Some(between(start, end)).filter(|field| !field.is_empty()));
            gap_start = end;
        }
        Ok(())
    }
}
