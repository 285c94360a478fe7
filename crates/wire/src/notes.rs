//! Notes that hold for a while, for all of a user's processes on a machine.
//!
//! They are lines of one file in the pacer's folder. A line is appended in one short write, and the
//! last line for a mark and a text counts, so there is nothing to lock or to repair.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use crate::wire::Wire;

/// The file is rewritten when it holds this many lines more than twice its notes.
const MOST_ENDED: usize = 256;
/// A larger file is not of settle's making.
const MOST_BYTES: u64 = 8 << 20;
/// No note is made for longer, so one that claims to be is damaged.
const LONGEST_SECONDS: i64 = 24 * 3600 + 1;

#[derive(Clone)]
pub struct Note {
    pub text: String,
    pub written: Timestamp,
    until: Timestamp,
    /// This process wrote it.
    pub is_own: bool,
}

#[derive(Default)]
pub(crate) struct Notes(Mutex<Known>);

/// This process's notes, and the file's as far as it has been read.
#[derive(Default)]
struct Known {
    by_mark: HashMap<u64, Vec<Note>>,
    inode: u64,
    bytes: u64,
    lines: usize,
    /// How many lines the file had to keep, when that was last counted.
    kept: usize,
}

impl Wire {
    /// Notes one line of text under a mark, until a moment within a day. One that has passed takes
    /// the note back.
    pub fn note(&self, mark: u64, text: &str, until: Timestamp) {
        let now = self.clock().now();
        let note = Note { text: text.replace('\n', " "), written: now, until, is_own: true };
        let (mut known, line) = (self.known_notes(), note.line(mark));
        known.add(mark, note);
        // What cannot be shared costs only a precaution.
        let _ = self.notes_file().map(|path| known.append(&path, &line, now));
    }

    /// Those under a mark that held at a moment just past, the latest last.
    pub fn notes(&self, mark: u64, at: Timestamp) -> Vec<Note> {
        let known = self.known_notes();
        known.by_mark.get(&mark).into_iter().flatten().filter(|it| at < it.until).cloned().collect()
    }

    fn notes_file(&self) -> Option<PathBuf> {
        Some(self.pacer.folder()?.join("notes"))
    }

    fn known_notes(&self) -> MutexGuard<'_, Known> {
        let mut known = self.notes.0.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = self.notes_file().map(|path| known.catch_up(&path, self.clock().now()));
        known
    }
}

impl Note {
    fn line(&self, mark: u64) -> String {
        let (written, until) = (self.written.as_millisecond(), self.until.as_millisecond());
        format!("{mark} {written} {until} {}\n", self.text)
    }

    /// Nothing for a line that is damaged, or from a time still to come.
    fn read(line: &str, now: Timestamp) -> Option<(u64, Self)> {
        let mut words = line.splitn(4, ' ');
        let mark = words.next()?.parse().ok()?;
        let mut moment = || Timestamp::from_millisecond(words.next()?.parse().ok()?).ok();
        let (written, until) = (moment()?, moment()?);
        let is_sound = written.as_second() <= now.as_second() + 1
            && until.as_second() - written.as_second() <= LONGEST_SECONDS;
        let note = Self { text: words.next()?.to_owned(), written, until, is_own: false };
        is_sound.then_some((mark, note))
    }
}

impl Known {
    fn add(&mut self, mark: u64, mut note: Note) {
        let notes = self.by_mark.entry(mark).or_default();
        for old in notes.extract_if(.., |old| old.text == note.text) {
            // The file gives this process's own lines back.
            note.is_own |= old.is_own && note.written <= old.written;
        }
        notes.push(note);
    }

    fn catch_up(&mut self, path: &Path, now: Timestamp) -> io::Result<()> {
        let found = fs::metadata(path)?;
        if found.ino() != self.inode || found.len() < self.bytes {
            (self.inode, self.bytes, self.lines) = (found.ino(), 0, 0);
        }
        // Opening a pipe would block.
        if !found.is_file() || found.len() == self.bytes || found.len() > MOST_BYTES {
            return Ok(());
        }
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(self.bytes))?;
        file.take(MOST_BYTES).read_to_end(&mut bytes)?;
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        self.bytes += bytes.len() as u64;
        for line in String::from_utf8_lossy(&bytes).lines() {
            self.lines += 1;
            Note::read(line, now).into_iter().for_each(|(mark, note)| self.add(mark, note));
        }
        Ok(())
    }

    fn append(&mut self, path: &Path, line: &str, now: Timestamp) -> io::Result<()> {
        let is_damaged = fs::metadata(path).is_ok_and(|it| !it.is_file() || it.len() > MOST_BYTES);
        if is_damaged || self.lines > 2 * self.kept + MOST_ENDED {
            self.by_mark.retain(|_, notes| {
                notes.retain(|note| now < note.until);
                !notes.is_empty()
            });
            self.kept = self.by_mark.values().map(Vec::len).sum();
        }
        if !is_damaged && self.lines <= 2 * self.kept + MOST_ENDED {
            let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
            return file.write_all(line.as_bytes());
        }
        // A note that another process adds just now may be lost.
        let live = self.by_mark.iter().flat_map(|(mark, all)| all.iter().map(|it| it.line(*mark)));
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(live.collect::<String>().as_bytes())?;
        Ok(file.persist(path).map(drop)?)
    }
}
