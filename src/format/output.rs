//! From text to a path, all at once.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use same_file::Handle;
use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// Replaces a file all at once, so that a failure leaves the old one whole and no new one behind. The file keeps its
/// permissions and any link to it, and one that is read-only is refused.
///
/// A name that ends in `.gz` is gzipped. A device, a pipe, or the file that standard output goes to is simply written to.
///
/// # Errors
/// If the file cannot be written.
pub fn write_atomically(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    replace(path, contents.as_ref()).map_err(|error| Error::io(path, "write", &error))
}

/// Fails as [`write_atomically`] would for want of a folder or a permission, and changes nothing. It lets long work be refused before it starts.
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
        old.map_or(Ok(()), |old| inherit(draft.as_file(), &old))?;
        Ok(Self::Draft(draft, target))
    }
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let write = |mut file: &File| match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("gz") => {
            let mut packer = GzEncoder::new(file, Compression::default());
            packer.write_all(contents).and_then(|()| packer.try_finish())
        }
        _ => file.write_all(contents),
    };
    match Destination::of(path)? {
        Destination::Device => write(&File::create(path)?),
        Destination::Stream(stream) => write(stream.as_file()),
        Destination::Draft(draft, target) => {
            write(draft.as_file())?;
            draft.as_file().sync_all()?;
            draft.persist(target).map(drop).map_err(|failure| failure.error)
        }
    }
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

fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and anyone else's new file is rightly their own.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()));
    }
    file.set_permissions(old.permissions())
}
