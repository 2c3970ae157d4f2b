//! The lines of a time file or a stochastic file.

use crate::error::{Error, Result};
use crate::format::mps::Layout;
use crate::format::number::Parsed;

/// What a reader of one of those files does with each line.
pub(super) trait Reader<'a> {
    /// The words that open a section, in upper case.
    const SECTIONS: &'static [&'static str];

    fn heading(&mut self, section: &'static str, options: &[&'a str]) -> Parsed<()>;

    fn data(&mut self, line: usize, fields: &[&'a str]) -> Parsed<()>;
}

/// Reads as free format if it can, and otherwise as fixed. The reading that got further is the one that was meant.
pub(super) fn read<'a, R: Reader<'a>>(text: &'a str, new: impl Fn() -> R) -> Result<R> {
    let attempt = |layout| read_as(text, layout, new());
    attempt(Layout::Free)
        .or_else(|free| attempt(Layout::Fixed).map_err(|fixed| if fixed.0 > free.0 { fixed } else { free }))
        .map_err(|(line, cause)| Error::parse(line.min(text.lines().count()), cause))
}

fn read_as<'a, R: Reader<'a>>(text: &'a str, layout: Layout, mut reader: R) -> Result<R, (usize, String)> {
    let mut fields = Vec::new();
    for (number, line) in
        (1..).zip(text.lines()).filter(|(_, line)| !line.starts_with('*') && !line.trim().is_empty())
    {
        let words = Vec::from_iter(line.split_whitespace());
        let opens =
            |word: &str| !line.starts_with(char::is_whitespace) && words[0].eq_ignore_ascii_case(word);
        if opens("ENDATA") {
            return Ok(reader);
        }
        let read = match R::SECTIONS.iter().find(|section| opens(section)) {
            Some(section) => reader.heading(section, &words[1..]),
            None => layout
                .split(line, &mut fields)
                .and_then(|()| if fields.is_empty() { Ok(()) } else { reader.data(number, &fields) }),
        };
        read.map_err(|cause| (number, cause))?;
    }
    Err((usize::MAX, "the file ends without ENDATA, so it may be truncated".into()))
}
