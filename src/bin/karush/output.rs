//! The files that a command writes: refused before the long work and not after it, and perhaps standard output itself.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use karush::{Error, format};

use crate::failure::{Failure, log, print};

const STANDARD: &str = "/dev/stdout";

/// Refuses one that cannot be written, or that would replace one of the command's `other_files`.
pub fn check(path: &Path, other_files: &[&Path]) -> Result<(), Failure> {
    let is_device = path.exists() && !path.is_file();
    if path == Path::new("-") {
        Err(refusal(path, &format!("for standard output, give {STANDARD}")))
    } else if !is_device && other_files.iter().any(|other| is_same(other, path)) {
        Err(refusal(path, "the command also reads or writes it"))
    } else {
        Ok(format::check_writable(path)?)
    }
}

/// Writes a file. As with all that is printed, a reader of standard output may have seen enough.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
    match format::write_atomically(path, contents) {
        Err(Error::Io { kind: ErrorKind::BrokenPipe, .. }) if path == STANDARD => Ok(()),
        written => Ok(written?),
    }
}

/// Prints a report, to standard error if it would spoil the file that was `written`.
pub fn report(text: &str, written: Option<&Path>) -> Result<(), Failure> {
    if written.is_none_or(|path| path != STANDARD) {
        return print(text);
    }
    text.lines().for_each(log);
    Ok(())
}

pub fn refusal(path: &Path, cause: &str) -> Failure {
    Failure::Refused(format!("{}: cannot write it: {cause}", path.display()))
}

/// Hard links have different names, and are overwritten together.
fn is_same(a: &Path, b: &Path) -> bool {
    resolved(a) == resolved(b)
        || (a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false))
}

/// One name for a file however it is reached, even if it is not there yet.
fn resolved(path: &Path) -> PathBuf {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let through_folder = |_| Ok(folder.canonicalize()?.join(path.file_name().unwrap_or_default()));
    path.canonicalize().or_else(through_folder).unwrap_or_else(|_: std::io::Error| path.to_owned())
}
