//! A checkpoint in one file.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Result, Write};
use std::path::{Path, PathBuf};

use super::store::{Stored, Version};

pub(super) fn read(path: &Path) -> Result<Stored> {
    let version = version(path)?;
    let mut bytes = Vec::new();
    if version.is_some() {
        File::open(path)?.read_to_end(&mut bytes)?;
    }
    Ok(Stored { bytes: version.is_some().then_some(bytes), version })
}

/// Returns the new version, or nothing if the file is no longer the one that was read.
pub(super) fn write(path: &Path, bytes: &[u8], expected: &Version) -> Result<Option<Version>> {
    if version(path)? != *expected {
        return Ok(None);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // The name is fixed, so that saves that are killed halfway do not pile up.
    let draft = beside(path, "tmp");
    let write_draft = || {
        let mut file = File::create(&draft)?;
        file.write_all(bytes)?;
        file.sync_all()
    };
    write_draft().inspect_err(|_| drop(fs::remove_file(&draft)))?;
    fs::rename(&draft, path)?;
    File::open(folder)?.sync_all()?;
    version(path).map(Some)
}

pub(super) fn set_aside(path: &Path) -> Result<()> {
    fs::rename(path, beside(path, "set-aside"))
}

fn beside(path: &Path, extension: &str) -> PathBuf {
    path.with_added_extension(extension)
}

fn version(path: &Path) -> Result<Version> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(Some(format!("{:?} {}", metadata.modified()?, metadata.len()))),
        Ok(_) => Err(std::io::Error::other("not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
