//! From a path to text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::text::{Encoding, advise_encoding, normalized};
use crate::error::{Error, Result};
use crate::linalg::claim;

/// The most text in a file, once unpacked.
const MAX_BYTES: u64 = 1 << 30;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The bytes that reading takes for each line and for each word, at about the most that was measured.
#[derive(Clone, Copy)]
pub(super) struct Appetite {
    line: f64,
    word: f64,
}

impl Appetite {
    pub(super) const PROBLEM: Self = Self { line: 0.0, word: 56.0 };
    pub(super) const ROWS: Self = Self { line: 200.0, word: 32.0 };
    pub(super) const SOLUTION: Self = Self { line: 0.0, word: 110.0 };

    fn for_text(self, text: &str) -> f64 {
        let bytes = text.as_bytes();
        let lines = bytes.iter().filter(|&&byte| byte == b'\n').count();
        let starts_word =
            |(&before, &byte): (&u8, &u8)| (before <= b' ') & (byte > b' ') | (byte == b',') | (byte == b';');
        let words = 1 + bytes
            .iter()
            .zip(bytes.iter().skip(1))
            .map(|pair| usize::from(starts_word(pair)))
            .sum::<usize>();
        self.line * lines as f64 + self.word * words as f64 + text.len() as f64
    }
}

/// The extension in lower case, before an optional `.gz`.
pub(super) fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// Hands a file's text to `parse`, and names the file in any error.
pub(super) fn read_with<T>(
    path: &Path,
    encoding: Encoding,
    appetite: Appetite,
    parse: impl FnOnce(&str) -> Result<T>,
) -> Result<T> {
    let bytes = read_bytes(path).map_err(|error| Error::io(path, "read", &error))?;
    let refuse = |cause: &str| Err(Error::parse(None, cause).in_file(path));
    let blame = |error: Error| match error {
        Error::OutOfMemory { .. } => {
            Error::io(path, "read", &io::Error::new(io::ErrorKind::OutOfMemory, error))
        }
        error => advise_encoding(error).in_file(path),
    };
    let claim_memory = |needed: f64| claim("its content", needed).map_err(blame);
    // A byte decodes to three at most.
    claim_memory(3.0 * bytes.len() as f64)?;
    let decoded = encoding.decode(&bytes);
    let text = normalized(&decoded);
    if text.contains('\0') {
        return refuse("it holds binary data, or UTF-16 that needs `--encoding utf-16le` or `utf-16be`");
    }
    if text.trim().is_empty() {
        return refuse("the file is empty");
    }
    claim_memory(appetite.for_text(&text))?;
    parse(&text).map_err(blame)
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = BufReader::new(File::open(path)?);
    let is_packed = file.fill_buf()?.starts_with(&GZIP_MAGIC);
    let mut source: Box<dyn Read> =
        if is_packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut bytes = Vec::new();
    let beyond =
        (&mut source).take(MAX_BYTES - 1).read_to_end(&mut bytes).and_then(|_| source.read(&mut [0]));
    match beyond {
        Ok(0) => Ok(bytes),
        Ok(_) => {
            Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is too large: the limit is 1 GiB of text"))
        }
        Err(error) if is_packed => {
            Err(io::Error::new(error.kind(), format!("the gzip data are cut short or corrupt ({error})")))
        }
        Err(error) => Err(error),
    }
}
