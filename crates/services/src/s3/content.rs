//! What is uploaded.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use settle_engine::prelude::*;
use sha2::{Digest, Sha256};

pub enum Content {
    Bytes(Bytes),
    /// It is read a part at a time, and never held whole.
    File(File),
}

impl Content {
    pub(super) fn size(&self) -> Result<u64> {
        match self {
            Self::Bytes(bytes) => Ok(bytes.len() as u64),
            Self::File(file) => Ok(file.metadata().map_err(unreadable)?.len()),
        }
    }

    pub(super) fn read(&self, range: Range<u64>) -> Result<Bytes> {
        match self {
            Self::Bytes(bytes) => Ok(bytes.slice(range.start as usize..range.end as usize)),
            Self::File(file) => {
                let mut part = vec![0; (range.end - range.start) as usize];
                file.read_exact_at(&mut part, range.start).map_err(unreadable)?;
                Ok(part.into())
            }
        }
    }
}

fn unreadable(error: io::Error) -> Finding {
    Finding::failed(format!("The file to upload cannot be read: {error}"))
}

/// SHA-256 in base64. A bucket with Object Lock takes no upload without a checksum.
pub fn checksum(bytes: &[u8]) -> String {
    STANDARD.encode(Sha256::digest(bytes))
}
