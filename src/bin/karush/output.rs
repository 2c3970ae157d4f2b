//! Refuses a file to write before the long work, and not after it.

use std::path::{Path, PathBuf};

use karush::format;

use crate::failure::Failure;

/// Refuses one that cannot be written, or that would replace one of the command's `other_files`.
pub fn check(path: &Path, other_files: &[&Path]) -> Result<(), Failure> {
    let is_device = path.exists() && !path.is_file();
    if path == Path::new("-") {
        Err(refusal(path, "for standard output, give /dev/stdout"))
    } else if !is_device && other_files.iter().any(|other| resolved(other) == resolved(path)) {
        Err(refusal(path, "the command also reads or writes it"))
    } else {
        Ok(format::check_writable(path)?)
    }
}

pub fn refusal(path: &Path, cause: &str) -> Failure {
    Failure::Refused(format!("{}: cannot write it: {cause}", path.display()))
}

/// One name for a file however it is reached, even if it is not there yet.
fn resolved(path: &Path) -> PathBuf {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let through_folder = |_| Ok(folder.canonicalize()?.join(path.file_name().unwrap_or_default()));
    path.canonicalize().or_else(through_folder).unwrap_or_else(|_: std::io::Error| path.to_owned())
}
