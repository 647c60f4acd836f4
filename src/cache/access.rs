//! Who may read the cache: no one who cannot read the database.

use std::fs::File;
use std::io;
use std::path::Path;

pub use platform::{Access, is_own_folder};

/// Opens or makes a file that is only there to be locked. Windows locks none that is open only to append.
pub fn open_lock(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(path)
}

#[cfg(unix)]
mod platform {
    use std::fs::{self, DirBuilder, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown};
    use std::path::Path;

    /// Whether `path` is a folder of this user's, and so not a trap of another's.
    pub fn is_own_folder(path: &Path) -> bool {
        // SAFETY: the call has no conditions.
        let user = unsafe { libc::geteuid() };
        fs::symlink_metadata(path).is_ok_and(|folder| folder.is_dir() && folder.uid() == user)
    }

    /// The database file's owner, group and mode.
    #[derive(Clone)]
    pub struct Access {
        owner: u32,
        group: u32,
        mode: u32,
    }

    impl Access {
        pub fn of(database: &Metadata) -> Self {
            Self { owner: database.uid(), group: database.gid(), mode: database.mode() & 0o066 }
        }

        /// The access for a cache that the folders above `database` do not guard.
        pub fn away_from(self, database: &Path) -> Self {
            let is_open = |folder: &Path| {
                fs::metadata(folder).is_ok_and(|folder| folder.mode() & 0o011 == 0o011)
            };
            if database.ancestors().skip(1).all(is_open) { self } else { Self { mode: 0, ..self } }
        }

        /// Makes a folder, or checks that the one in its place is no more open than the database.
        pub fn create_folder(&self, path: &Path) -> io::Result<()> {
            match DirBuilder::new().mode(0o700).create(path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => created?,
            }
            // The database may have been opened to more users, but a folder made read-only stays so.
            if fs::symlink_metadata(path)
                .is_ok_and(|folder| folder.is_dir() && folder.mode() & 0o200 != 0)
            {
                let _ = self.grant(path);
            }
            self.narrow(path)
        }

        /// Gives a file or folder the database's owner, group and mode, as far as we may.
        pub fn grant(&self, path: &Path) -> io::Result<()> {
            let _ = lchown(path, Some(self.owner), Some(self.group))
                .or_else(|_| lchown(path, None, Some(self.group)));
            fs::set_permissions(
                path,
                Permissions::from_mode(self.allowed(&fs::symlink_metadata(path)?)),
            )
        }

        /// Takes from a folder any permission that the database does not give.
        pub fn narrow(&self, path: &Path) -> io::Result<()> {
            let folder = fs::symlink_metadata(path)?;
            match (folder.mode() & 0o777, self.allowed(&folder)) {
                _ if !folder.is_dir() => Err(io::ErrorKind::NotADirectory.into()),
                (mode, allowed) if mode & !allowed == 0 => Ok(()),
                (mode, allowed) => {
                    fs::set_permissions(path, Permissions::from_mode(mode & allowed))
                }
            }
        }

        fn allowed(&self, file: &Metadata) -> u32 {
            // Under another group, a member or a stranger may be either to the database.
            let for_both = self.mode >> 3 & self.mode & 0o6;
            let mode =
                0o600 | if file.gid() == self.group { self.mode } else { for_both << 3 | for_both };
            if file.is_dir() { mode | (mode & 0o444) >> 2 } else { mode }
        }
    }
}

/// Elsewhere a new file inherits its folder's access list, as the database did.
#[cfg(not(unix))]
mod platform {
    use std::path::Path;
    use std::{fs, io};

    pub fn is_own_folder(path: &Path) -> bool {
        fs::symlink_metadata(path).is_ok_and(|folder| folder.is_dir())
    }

    #[derive(Clone)]
    pub struct Access;

    impl Access {
        pub fn of(_: &fs::Metadata) -> Self {
            Self
        }

        pub fn away_from(self, _: &Path) -> Self {
            self
        }

        pub fn create_folder(&self, path: &Path) -> io::Result<()> {
            fs::create_dir_all(path)
        }

        pub fn grant(&self, _: &Path) -> io::Result<()> {
            Ok(())
        }

        pub fn narrow(&self, _: &Path) -> io::Result<()> {
            Ok(())
        }
    }
}
