//! The file of a picture: checked before the long work, and written after its result is safe.

use std::path::Path;

use karush::format;
use karush::plot::Picture;

use crate::failure::Failure;
use crate::output;

/// Refuses a file that is no SVG, cannot be written, or is one of the command's `other_files`.
pub fn check(path: &Path, other_files: &[&Path]) -> Result<(), Failure> {
    match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("svg") => output::check(path, other_files),
        _ => Err(output::refusal(path, "a picture's name must end in .svg")),
    }
}

pub fn write(path: &Path, picture: karush::Result<Picture>) -> Result<(), Failure> {
    let picture = picture.map_err(|error| impossible(path, error))?;
    Ok(format::write_atomically(path, picture.to_svg())?)
}

pub fn impossible(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::Refused(format!("{}: cannot draw it: {cause}", path.display()))
}
