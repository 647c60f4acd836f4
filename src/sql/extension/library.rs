//! This library as the system's loader sees it.
//!
//! rusqlite keeps one table of SQLite's functions for the whole library. A process can have several
//! SQLites, as Python does with `sqlite3` and apsw, and so each after the first gets a copy of us.

pub use platform::{keep_loaded, load_copy};

#[cfg(unix)]
mod platform {
    use std::ffi::{CStr, CString, OsStr, c_void};
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};
    use std::ptr::NonNull;
    use std::sync::OnceLock;

    use crate::cache::Scratch;

    /// Our file, found before the host can change its working folder.
    static FILE: OnceLock<Option<PathBuf>> = OnceLock::new();

    /// Keeps the library loaded for good. One that is part of the program is so already.
    pub fn keep_loaded() {
        FILE.get_or_init(|| {
            // SAFETY: zeros are a valid `Dl_info`, and the name that it gets ends in NUL.
            let name = unsafe {
                let mut found: libc::Dl_info = std::mem::zeroed();
                libc::dladdr((&raw const FILE).cast(), &mut found);
                CStr::from_ptr(found.dli_fname.as_ref()?)
            };
            // SAFETY: this loads nothing, and adds a reference that is never given back.
            NonNull::new(unsafe {
                libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD)
            })?;
            Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
        });
    }

    /// Loads a copy of the library's file for good, and gives the address of its `symbol`.
    pub fn load_copy(symbol: &CStr) -> Option<NonNull<c_void>> {
        let scratch = Scratch::on_disk().ok()?;
        let copy = scratch.path().join("liblnn");
        std::fs::copy(FILE.get()?.as_ref()?, &copy).ok()?;
        let copy = CString::new(copy.as_os_str().as_bytes()).ok()?;
        // SAFETY: the names end in NUL, and the file is our own library, in a private folder.
        unsafe {
            let library = libc::dlopen(copy.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            NonNull::new(libc::dlsym(NonNull::new(library)?.as_ptr(), symbol.as_ptr()))
        }
    }
}

#[cfg(windows)]
mod platform {
    use std::ffi::{CStr, c_void};
    use std::ptr::{self, NonNull};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, name: *const u16, module: *mut *mut c_void) -> i32;
    }

    pub fn keep_loaded() {
        const PIN: u32 = 1;
        const FROM_ADDRESS: u32 = 4;
        static PLACE: u16 = 0;
        // SAFETY: under these flags the name is any address within the library.
        unsafe { GetModuleHandleExW(PIN | FROM_ADDRESS, &PLACE, &mut ptr::null_mut()) };
    }

    /// Windows cannot remove the file of a loaded library, so a copy would stay behind.
    pub fn load_copy(_: &CStr) -> Option<NonNull<c_void>> {
        None
    }
}
