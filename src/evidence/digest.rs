//! Hashing a file in the same pass that uses it, so that the bytes used are the bytes hashed.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

pub struct Hashing<R> {
    source: R,
    hasher: Sha256,
    size: u64,
}

impl<R: Read> Hashing<R> {
    pub fn new(source: R) -> Self {
        Self { source, hasher: Sha256::new(), size: 0 }
    }

    /// Reads whatever is left, and gives the size and SHA-256 of the whole.
    pub fn finish(mut self) -> io::Result<(u64, String)> {
        io::copy(&mut self, &mut io::sink())?;
        Ok((self.size, hex::encode(self.hasher.finalize())))
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        self.size += count as u64;
        Ok(count)
    }
}
