//! From a path to text, and from text to a path.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;

use crate::error::{Error, Result};

/// The most text in a file, once unpacked.
const MAX_BYTES: u64 = 1 << 30;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The extension in lower case, before an optional `.gz`.
pub(super) fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// Hands a file's text to `parse`, and names the file in any error.
pub(super) fn read_with<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let bytes = read_bytes(path).map_err(|error| Error::io(path, "read", &error))?;
    let refuse = |cause: &str| Err(Error::parse(None, cause).in_file(path));
    // A byte-order mark overrides either guess.
    let encoding =
        if str::from_utf8(&bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    let (mut text, _, _) = encoding.decode(&bytes);
    if text.contains('\0') {
        return refuse("it holds binary data, not text");
    }
    if text.trim().is_empty() {
        return refuse("the file is empty");
    }
    if !text.contains('\n') {
        text = text.replace('\r', "\n").into();
    }
    parse(&text).map_err(|error| error.in_file(path))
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

/// Replaces a file all at once, so that a failure leaves the old one whole and no new one behind.
/// A name that ends in `.gz` is gzipped. A device or a pipe is simply written to.
///
/// # Errors
/// If the file cannot be written.
pub fn write_atomically(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    replace(path, contents.as_ref()).map_err(|error| Error::io(path, "write", &error))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let write = |mut file: &File| match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("gz") => {
            let mut packer = GzEncoder::new(file, Compression::default());
            packer.write_all(contents).and_then(|()| packer.try_finish())
        }
        _ => file.write_all(contents),
    };
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&File::create(path)?);
    }
    // Through any link, so that the link stays one.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Made as any new file is, since a temporary file's usual permissions are private.
    let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    write(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(target).map(drop).map_err(|failure| failure.error)
}
