//! The file of a picture: checked before the long work, and written after its result is safe.

use std::path::{Path, PathBuf};

use karush::format;
use karush::plot::Picture;

use crate::failure::Failure;

/// Refuses a file that is no SVG, cannot be written, or is one of the command's `other_files`.
pub fn check(path: &Path, other_files: &[&Path]) -> Result<(), Failure> {
    let cause = if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
        "a picture's name must end in .svg".into()
    } else if path.is_dir() {
        "it is a folder".into()
    } else if other_files.iter().any(|other| resolved(other) == resolved(path)) {
        "the command also reads or writes it".into()
    } else if let Err(error) = tempfile::tempfile_in(folder_of(&resolved(path))) {
        format!("its folder takes no new file ({})", error.kind())
    } else {
        return Ok(());
    };
    Err(Failure::Refused(format!("{}: cannot write it: {cause}", path.display())))
}

pub fn write(path: &Path, picture: karush::Result<Picture>) -> Result<(), Failure> {
    let picture = picture.map_err(|error| impossible(path, error))?;
    Ok(format::write_atomically(path, picture.to_svg())?)
}

pub fn impossible(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::Refused(format!("{}: cannot draw it: {cause}", path.display()))
}

/// One name for a file however it is reached, even if it is not there yet.
fn resolved(path: &Path) -> PathBuf {
    let through_folder = |_| Ok(folder_of(path).canonicalize()?.join(path.file_name().unwrap_or_default()));
    path.canonicalize().or_else(through_folder).unwrap_or_else(|_: std::io::Error| path.to_owned())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
