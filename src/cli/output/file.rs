//! The file that `-o` names. It is written under another name and then renamed, so an error leaves
//! what was there, and nobody sees half of it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rusqlite::OptionalExtension;
use tempfile::NamedTempFile;

use crate::cli::database;
use crate::cli::report::Usage;

/// A path that may be written.
#[derive(Clone)]
pub struct Target {
    /// As the user gave it.
    pub name: PathBuf,
    /// Beyond any symbolic link. A device or a pipe has none, since it cannot be replaced.
    replaced: Option<PathBuf>,
}

impl Target {
    /// Refuses a path where a file would destroy one of `inputs`, or data that it does not replace.
    pub fn new(name: &Path, inputs: &[&Path]) -> Result<Self> {
        let check = || -> Result<Option<PathBuf>> {
            let Ok(old) = name.metadata() else {
                let path = std::path::absolute(name)?;
                ensure!(path.parent().is_some_and(Path::is_dir), "its folder does not exist");
                return Ok(Some(path));
            };
            ensure!(!old.is_dir(), "it is a folder");
            // Under /dev, /dev/stdout leads to whatever file the shell has opened.
            if !old.is_file()
                || name.starts_with("/dev/fd")
                || name.parent() == Some("/dev".as_ref())
            {
                return Ok(None);
            }
            let path = name.canonicalize()?;
            if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == path)) {
                bail!(Usage("-o would overwrite a file that the command reads".into()));
            }
            // A rename would not ask whether the file may be written.
            File::options().append(true).open(&path)?;
            check_database(&path, &layer_name(name))?;
            Ok(Some(path))
        };
        let replaced = check().with_context(|| cannot_write(name))?;
        Ok(Self { name: name.into(), replaced })
    }

    pub fn is_device(&self) -> bool {
        self.replaced.is_none()
    }

    /// Its extension in lower case.
    pub fn extension(&self) -> String {
        self.name.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    pub fn layer_name(&self) -> String {
        layer_name(&self.name)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let (mut file, pending) = self.create()?;
        file.write_all(bytes).with_context(|| cannot_write(&self.name))?;
        pending.map_or(Ok(()), Pending::keep)
    }

    /// Opens the file to write to, and unless that is a device, the one to keep afterwards.
    pub(super) fn create(&self) -> Result<(File, Option<Pending>)> {
        let create = || -> Result<_> {
            let Some(path) = &self.replaced else {
                return Ok((File::options().append(true).open(&self.name)?, None));
            };
            let folder = path.parent().context("it has no folder")?;
            // As any new file, and not private as a temporary one is.
            let file = tempfile::Builder::new()
                .prefix("lnn-")
                .suffix(".part")
                .make_in(folder, |path| File::create_new(path))?;
            if let Ok(old) = path.metadata() {
                fs::set_permissions(&file, old.permissions())?;
            }
            Ok((file.as_file().try_clone()?, Some(Pending { file, path: path.clone() })))
        };
        create().with_context(|| cannot_write(&self.name))
    }
}

/// A file that is deleted unless it is kept.
pub struct Pending {
    file: NamedTempFile,
    path: PathBuf,
}

impl Pending {
    pub(super) fn temporary_path(&self) -> &Path {
        self.file.path()
    }

    pub fn keep(self) -> Result<()> {
        let context = cannot_write(&self.path);
        let keep = || -> Result<()> {
            if self.path.exists() {
                self.file.as_file().sync_all()?;
            }
            Ok(self.file.persist(&self.path).map(drop).map_err(|error| error.error)?)
        };
        keep().context(context)
    }
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A GeoPackage's layer is named after its file, as GDAL's is. The format keeps some names for itself.
fn layer_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_reserved =
        ["gpkg", "sqlite_"].iter().any(|start| stem.to_lowercase().starts_with(start));
    if is_reserved { format!("layer_{stem}") } else { stem.into() }
}

/// A database is replaced only if it holds just the layer that would be written.
fn check_database(path: &Path, layer: &str) -> Result<()> {
    if !crate::cli::input::Opened::new(path)?.is_database() {
        return Ok(());
    }
    let others = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name <> ?1 COLLATE NOCASE
                  AND name NOT GLOB 'gpkg_*' AND name NOT GLOB 'rtree_*' AND name NOT GLOB 'sqlite_*'";
    let other: Option<String> =
        database::open_to_read(path)?.query_row(others, [layer], |row| row.get(0)).optional()?;
    if let Some(other) = other {
        bail!(Usage(format!("it holds the table {other}, which would be lost; name a new file")));
    }
    // That log would be played into the new file. The last connection to close removes it.
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    ensure!(!Path::new(&log).exists(), "another program has it open");
    Ok(())
}
