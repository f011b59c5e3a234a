//! What can go wrong.

use std::fmt;

use bvh_core::image::ImageError;

/// Why a call was refused, or could not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The machine has no GPU that wgpu can use, not even a software one.
    NoAdapter,
    /// The device was destroyed, reset or unplugged.
    DeviceLost,
    /// The device has no memory left.
    OutOfMemory,
    /// The data needs a larger storage buffer than the device's limits allow.
    TooLarge {
        /// The buffer's bytes.
        needed: u64,
        /// The most that the device binds.
        limit: u64,
    },
    /// One of the caller's buffers is too short.
    BufferTooSmall {
        /// The bytes that are enough.
        needed: u64,
    },
    /// The driver stopped a shader before its end.
    Unfinished,
    /// wgpu refused a call, as it does a buffer without `STORAGE` usage. This is its message.
    Refused(String),
    /// The mesh or the scene is at fault.
    Input(bvh_core::Error),
    /// The image is at fault.
    Image(ImageError),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoAdapter => f.write_str("no GPU adapter was found"),
            Self::DeviceLost => f.write_str("the GPU device was lost"),
            Self::OutOfMemory => f.write_str("the GPU is out of memory"),
            Self::TooLarge { needed, limit } => {
                write!(f, "a buffer of {needed} bytes is needed, and the GPU device allows {limit}")
            }
            Self::BufferTooSmall { needed } => write!(f, "the buffer needs {needed} bytes"),
            Self::Unfinished => f.write_str("the GPU driver stopped a shader before its end"),
            Self::Refused(message) => write!(f, "wgpu refused: {message}"),
            Self::Input(error) => error.fmt(f),
            Self::Image(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<bvh_core::Error> for Error {
    fn from(error: bvh_core::Error) -> Self {
        Self::Input(error)
    }
}

impl From<ImageError> for Error {
    fn from(error: ImageError) -> Self {
        Self::Image(error)
    }
}

impl From<wgpu::Error> for Error {
    fn from(error: wgpu::Error) -> Self {
        match error {
            wgpu::Error::OutOfMemory { .. } => Self::OutOfMemory,
            _ => Self::Refused(error.to_string()),
        }
    }
}
