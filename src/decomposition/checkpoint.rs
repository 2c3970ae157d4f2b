//! The state of a run in one file, to which each process writes its own part.
//!
//! After a header, a table gives the place of each *record*: one for each block, and then the master's. A process reads only those of
//! the blocks that it now has, so a run can resume with any number of processes. All numbers take eight bytes, lowest first.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use flate2::Crc;

use super::team::Team;
use crate::error::{Error, Result};

/// It ends in the version of the format.
const MAGIC: u64 = u64::from_le_bytes(*b"karush\x001");

/// The header has the magic number, the method, the number of blocks and the iterations.
const HEADER: u64 = 4;

/// A line of the table has a record's start, its length, the fingerprint of its data and the checksum of its values.
const LINE: u64 = 4;

/// The next save waits this many times as long as the last one took.
const PATIENCE: u32 = 20;

/// Whose state it is.
#[derive(Clone, Copy)]
pub(super) enum Content {
    Iterate = 1,
    Prices = 2,
}

pub(super) struct Checkpoint<'a> {
    team: Team<'a>,
    path: &'a Path,
    content: Content,
    /// Of the data of each block of this process, and then of the master's.
    fingerprints: Vec<u64>,
    next: Instant,
}

/// A checksum of some numbers.
pub(super) fn fingerprint(numbers: impl IntoIterator<Item = f64>) -> u64 {
    let mut crc = Crc::new();
    crc.update(&Vec::from_iter(numbers.into_iter().flat_map(f64::to_le_bytes)));
    crc.sum().into()
}

fn write_words(file: &mut File, start: u64, mut words: impl Iterator<Item = u64>) -> io::Result<()> {
    file.seek(SeekFrom::Start(8 * start))?;
    let mut buffer = BufWriter::with_capacity(1 << 16, file);
    words.try_for_each(|word| buffer.write_all(&word.to_le_bytes()))?;
    buffer.flush()
}

fn read_words(file: &mut BufReader<File>, start: u64, count: u64) -> io::Result<Vec<u64>> {
    let (place, mut bytes) = (file.stream_position()?, vec![0; 8 * count as usize]);
    file.seek_relative((start.saturating_mul(8).min(i64::MAX as u64) as i64) - place as i64)?;
    file.read_exact(&mut bytes)?;
    Ok(bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect())
}

impl<'a> Checkpoint<'a> {
    /// Refuses a path that cannot be written, before any long work.
    pub(super) fn new(
        team: Team<'a>,
        path: &'a Path,
        content: Content,
        fingerprints: Vec<u64>,
    ) -> Result<Self> {
        let checkpoint = Self { team, path, content, fingerprints, next: Instant::now() };
        checkpoint.open_draft()?;
        checkpoint.by_leader(|| fs::remove_file(checkpoint.draft()))?;
        Ok(checkpoint)
    }

    fn draft(&self) -> PathBuf {
        self.path.with_added_extension("partial")
    }

    fn together<T>(&self, result: io::Result<T>) -> Result<T> {
        self.team.agree(result.map_err(|error| Error::io(self.path, "write", &error)))
    }

    fn by_leader(&self, action: impl FnOnce() -> io::Result<()>) -> Result<()> {
        self.together(if self.team.leads() { action() } else { Ok(()) })
    }

    fn open_draft(&self) -> Result<File> {
        self.by_leader(|| File::create(self.draft()).map(drop))?;
        self.together(OpenOptions::new().write(true).open(self.draft()))
    }

    /// Whether enough time has passed since the last save, in any process.
    pub(super) fn is_due(&self) -> bool {
        self.team.any(Instant::now() >= self.next)
    }

    /// Replaces the file all at once. The records are those of this process's blocks, and then the master's.
    pub(super) fn save(&mut self, iterations: usize, records: &[Vec<f64>]) -> Result<()> {
        let (team, began) = (self.team, Instant::now());
        // The last process writes the master's record, which then follows its own.
        let records = &records[..records.len() - usize::from(team.rank() + 1 < team.size())];
        let mut lengths = vec![0.0; team.size()];
        lengths[team.rank()] = records.iter().map(Vec::len).sum::<usize>() as f64;
        team.sum(&mut lengths);
        let first =
            HEADER + LINE * (team.blocks as u64 + 1) + lengths[..team.rank()].iter().sum::<f64>() as u64;
        let (mut file, mut end) = (self.open_draft()?, first);
        let lines = records.iter().zip(&self.fingerprints).flat_map(|(record, &data)| {
            end += record.len() as u64;
            [end - record.len() as u64, record.len() as u64, data, fingerprint(record.iter().copied())]
        });
        let header = [MAGIC, self.content as u64, team.blocks as u64, iterations as u64];
        let written = write_words(&mut file, 0, header.into_iter().filter(|_| team.leads()))
            .and_then(|()| write_words(&mut file, HEADER + LINE * team.own().start as u64, lines))
            .and_then(|()| {
                write_words(&mut file, first, records.iter().flatten().map(|value| value.to_bits()))
            })
            .and_then(|()| file.sync_all());
        drop(file);
        self.together(written)?;
        self.by_leader(|| fs::rename(self.draft(), self.path))?;
        self.next = Instant::now() + Duration::saturating_mul(began.elapsed(), PATIENCE);
        Ok(())
    }

    /// Fills records of the right lengths, and returns the iterations that they took. There are none if the file is not there.
    pub(super) fn load(&self, records: &mut [Vec<f64>]) -> Result<Option<usize>> {
        if !self.team.any(self.path.exists()) {
            return Ok(None);
        }
        let found = self.read(records).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => Error::parse(None, error.to_string()).in_file(self.path),
            io::ErrorKind::UnexpectedEof => {
                Error::parse(None, "the checkpoint is cut short").in_file(self.path)
            }
            _ => Error::io(self.path, "read", &error),
        });
        self.team.agree(found).map(Some)
    }

    fn read(&self, records: &mut [Vec<f64>]) -> io::Result<usize> {
        let refuse = |cause: String| {
            Err(io::Error::new(io::ErrorKind::InvalidData, cause + "; remove it, or name another file"))
        };
        let (mut file, own, blocks) =
            (BufReader::new(File::open(self.path)?), self.team.own(), self.team.blocks as u64);
        let header = match read_words(&mut file, 0, HEADER) {
            Ok(header) if header[0] == MAGIC => header,
            Ok(header) if header[0] << 8 == MAGIC << 8 => {
                return refuse("it is the checkpoint of a newer version of karush".into());
            }
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
            _ => return refuse("it is not a checkpoint".into()),
        };
        if header[1] != self.content as u64 {
            return refuse("it is the checkpoint of another method".into());
        } else if header[2] != blocks {
            return refuse(format!(
                "it is the checkpoint of a problem with {} blocks, and this one has {blocks}",
                header[2]
            ));
        }
        let mut table = read_words(&mut file, HEADER + LINE * own.start as u64, LINE * own.len() as u64)?;
        table.extend(read_words(&mut file, HEADER + LINE * blocks, LINE)?);
        for (k, (line, record)) in table.chunks(LINE as usize).zip(records).enumerate() {
            let name =
                || if k < own.len() { format!("block {}", own.start + k) } else { "the master".into() };
            if line[1] != record.len() as u64 || line[2] != self.fingerprints[k] {
                return refuse(format!(
                    "it is the checkpoint of another problem, which differs in {}",
                    name()
                ));
            }
            *record = read_words(&mut file, line[0], line[1])?.into_iter().map(f64::from_bits).collect();
            if line[3] != fingerprint(record.iter().copied()) {
                return refuse(format!("the checkpoint is damaged in {}", name()));
            }
        }
        Ok(header[3].min(u32::MAX.into()) as usize)
    }
}
