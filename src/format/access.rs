//! Who can use a file.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

/// Makes a new file fit to take the place of the `old` one at `path`, or fails. Access control lists are extended attributes.
#[cfg(target_os = "linux")]
pub(super) fn copy_access(path: &Path, old: &Metadata, new: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    use xattr::FileExt;

    if old.nlink() > 1 {
        return Err(io::ErrorKind::Unsupported.into());
    }
    fchown(new, Some(old.uid()), Some(old.gid()))?;
    let names = |listed: io::Result<xattr::XAttrs>| match listed {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(Vec::new()),
        listed => listed.map(Vec::from_iter),
    };
    // The folder may have given the new file a list that the old one lacks.
    for name in [names(xattr::list(path))?, names(new.list_xattr())?].concat() {
        match (xattr::get(path, &name)?, new.get_xattr(&name)?) {
            (wanted, present) if wanted == present => {}
            (Some(value), _) => new.set_xattr(&name, &value)?,
            (None, _) => new.remove_xattr(&name)?,
        }
    }
    new.set_permissions(old.permissions())
}

/// Other systems keep access control lists where these calls cannot copy them.
#[cfg(not(target_os = "linux"))]
pub(super) fn copy_access(_: &Path, _: &Metadata, _: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
