//! A remote file of which one block at a time is in memory.

use std::io::{self, Read, Seek, SeekFrom};

use crate::error::Result;

pub(crate) struct Ranges<Fetch> {
    /// Gives some bytes from a position on.
    fetch: Fetch,
    size: u64,
    position: u64,
    block_start: u64,
    block: Vec<u8>,
}

impl<Fetch: FnMut(u64) -> Result<Vec<u8>>> Ranges<Fetch> {
    pub fn new(size: u64, first_block: Vec<u8>, fetch: Fetch) -> Self {
        Self { fetch, size, position: 0, block_start: 0, block: first_block }
    }
}

impl<Fetch: FnMut(u64) -> Result<Vec<u8>>> Read for Ranges<Fetch> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        if !(self.block_start..self.block_start + self.block.len() as u64).contains(&self.position) {
            (self.block_start, self.block) =
                (self.position, (self.fetch)(self.position).map_err(io::Error::other)?);
            if self.block.is_empty() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let count = (&self.block[(self.position - self.block_start) as usize..]).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl<Fetch> Seek for Ranges<Fetch> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
