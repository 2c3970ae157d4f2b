//! From bytes to text.

use std::borrow::Cow;
use std::char::REPLACEMENT_CHARACTER;
use std::str::FromStr;

use super::number::{Parsed, quoted};
use crate::error::{Error, Result};

/// How a file's bytes stand for text, unless a byte-order mark says otherwise. The default is UTF-8.
///
/// It is parsed from any name that web browsers know, such as `windows-1252`, `latin1`, `shift_jis` or `utf-16le`.
///
/// ```
/// let reader = karush::format::ProblemReader::new().encoding("windows-1252".parse()?);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Default for Encoding {
    fn default() -> Self {
        Self(encoding_rs::UTF_8)
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown = || Error::argument("the encoding", "a known one, such as windows-1252", quoted(name));
        encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).map(Self).ok_or_else(unknown)
    }
}

impl Encoding {
    /// Bad bytes become U+FFFD, so that a comment may hold them. Names and labels must be [`legible`].
    pub(super) fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        self.0.decode(bytes).0
    }
}

/// Refuses a name or a label with bad bytes, which could merge it with another.
pub(super) fn legible(name: &str) -> Parsed<&str> {
    match name.contains(REPLACEMENT_CHARACTER) {
        true => Err(format!("{} holds a {REPLACEMENT_CHARACTER}", quoted(name))),
        false => Ok(name),
    }
}

/// Adds a hint to an error that shows bad bytes.
pub(super) fn advise_encoding(mut error: Error) -> Error {
    if let Error::Parse { cause, .. } = &mut error
        && cause.contains(REPLACEMENT_CHARACTER)
    {
        *cause += ", which stands for bytes that are not valid text; if the file is not UTF-8, name its encoding (`--encoding`)";
    }
    error
}

/// The text without a byte-order mark, and with every line ended as [`str::lines`] expects: by LF or CRLF.
pub(super) fn normalized(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    match text.match_indices('\r').all(|(at, _)| text[at + 1..].starts_with('\n')) {
        true => text.into(),
        false => text.replace("\r\n", "\n").replace('\r', "\n").into(),
    }
}
