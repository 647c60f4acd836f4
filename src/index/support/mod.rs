//! What any program needs: bytes, memory, sorting and threads. It knows nothing of sites.

pub(crate) mod buckets;
pub(crate) mod codec;
pub(crate) mod memory;
pub(crate) mod sort;
pub(crate) mod threads;
pub(crate) mod vector;

pub use self::threads::Interrupt;
