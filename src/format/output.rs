//! From text to a path, all at once.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use same_file::Handle;
use tempfile::NamedTempFile;

use super::access::copy_access;
use crate::error::{Error, Result};

/// Replaces a file all at once, so that a failure leaves the old one whole and no new one behind. A read-only file is refused.
///
/// The file keeps its owner, group, permissions, access control list, extended attributes and links. If a new file could not have
/// them all, as with a hard link or another user's file, the old one is overwritten once the disk is known to have the space. A
/// crash at that moment can leave it mixed.
///
/// A name that ends in `.gz` is gzipped. A device, a pipe, or the file that standard output goes to is simply written to.
///
/// # Errors
/// If the file cannot be written.
pub fn write_atomically(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    replace(path, contents.as_ref()).map_err(|error| Error::io(path, "write", &error))
}

/// Fails as [`write_atomically`] would for want of a folder or a permission, and changes nothing. The
/// program uses it to refuse long work before it starts.
///
/// # Errors
/// If the file could not be written.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    Destination::of(path).map(drop).map_err(|error| Error::io(path, "write", &error))
}

enum Destination {
    /// It is not opened yet, since a pipe would wait for its reader.
    Device,
    Stream(Handle),
    /// A new file, and the one that it is to replace.
    Draft(NamedTempFile, PathBuf),
    /// A new file that can only test the space, and the one to overwrite.
    InPlace(NamedTempFile, PathBuf),
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let old = fs::metadata(path).ok();
        if let Some(old) = &old {
            if !old.is_file() && !old.is_dir() {
                return Ok(Self::Device);
            }
            if let Some(stream) = stream_into(path) {
                return Ok(Self::Stream(stream));
            }
            // A rename would need only the folder's permission.
            File::options().append(true).open(path)?;
        }
        let target = behind_links(path)?;
        let folder =
            target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if !folder.try_exists()? {
            return Err(io::Error::new(io::ErrorKind::NotFound, "its folder does not exist"));
        }
        // Made as any new file is, since a temporary file's usual permissions are private.
        let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        let is_alike = old.is_none_or(|old| copy_access(&target, &old, draft.as_file()).is_ok());
        Ok(if is_alike { Self::Draft(draft, target) } else { Self::InPlace(draft, target) })
    }
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let contents: Cow<'_, [u8]> = match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("gz") => {
            let mut packer = GzEncoder::new(Vec::new(), Compression::default());
            packer.write_all(contents).and_then(|()| packer.finish())?.into()
        }
        _ => contents.into(),
    };
    match Destination::of(path)? {
        Destination::Device => File::create(path)?.write_all(&contents),
        Destination::Stream(stream) => stream.as_file().write_all(&contents),
        Destination::Draft(draft, target) => {
            draft.as_file().write_all(&contents)?;
            draft.as_file().sync_all()?;
            draft.persist(target).map(drop).map_err(|failure| failure.error)
        }
        Destination::InPlace(trial, target) => {
            // Zeros, since others may be able to read this file.
            io::copy(&mut io::repeat(0).take(contents.len() as u64), &mut trial.as_file())?;
            trial.as_file().sync_all()?;
            trial.close()?;
            overwrite(&mut File::options().write(true).open(target)?, &contents)
        }
    }
}

/// What lies past the old end is written first. That part takes new space, and can be taken back.
fn overwrite(file: &mut File, contents: &[u8]) -> io::Result<()> {
    let old_length = file.seek(SeekFrom::End(0))?;
    let (head, tail) = contents.split_at(old_length.min(contents.len() as u64) as usize);
    if let Err(error) = file.write_all(tail).and_then(|()| file.sync_all()) {
        return file.set_len(old_length).and(Err(error));
    }
    file.rewind()?;
    file.write_all(head)?;
    file.set_len(contents.len() as u64)?;
    file.sync_all()
}

/// Standard output or standard error, if it goes to this file. Replacing that would lose all else that they hold.
fn stream_into(path: &Path) -> Option<Handle> {
    let file = Handle::from_path(path).ok()?;
    [Handle::stdout(), Handle::stderr()].into_iter().flatten().find(|stream| *stream == file)
}

/// Where a chain of links ends, whether or not a file is there yet.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    /// Linux follows no more.
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path = path.parent().unwrap_or(Path::new("")).join(next);
    }
    Err(io::Error::other("its links go round in a circle"))
}
