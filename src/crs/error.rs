//! Why a coordinate system cannot be used. The caller adds the remedy, which depends on the source.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not the code of a geographic or projected system that this version knows")]
    UnknownCode(u32),
    #[error("'{0:.80}' is not an EPSG code or the definition of a geographic or projected system")]
    Unreadable(String),
    #[error("the system '{name:.80}' {problem}")]
    Unsupported { name: String, problem: &'static str },
    #[cfg(feature = "cli")]
    #[error("cannot reproject from {from} to {to}: {reason}")]
    Reprojection { from: String, to: String, reason: String },
}

pub type Result<T> = std::result::Result<T, Error>;
