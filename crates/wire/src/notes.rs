//! Marks that hold for a few seconds, for all of a user's processes on a machine.
//!
//! They are lines of one file in the pacer's folder. A line is appended in one short write, and the
//! last line for a mark counts, so there is nothing to lock or to repair.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use crate::wire::Wire;

/// The file is rewritten when it holds more ended notes than this.
const MOST_ENDED: usize = 256;

/// A larger file is not of settle's making.
const MOST_BYTES: u64 = 8 << 20;
/// No note is made for longer, so one that claims to be is damaged.
const LONGEST_SECONDS: i64 = 601;

/// A mark, and the second at which it ends.
type Note = (u64, i64);

/// This process's own, for when it has no folder.
#[derive(Default)]
pub(crate) struct Notes(Mutex<Vec<Note>>);

impl Wire {
    /// Sets a mark until a moment within ten minutes. One that has passed takes the mark back.
    pub fn note(&self, mark: u64, until: Timestamp) {
        let (now, note) = (self.clock().now().as_second(), (mark, until.as_second()));
        if self.notes_file().is_none_or(|path| append(&path, note, now).is_err()) {
            let mut own = self.own_notes();
            own.retain(|(other, until)| *other != mark && now < *until);
            own.push(note);
        }
    }

    pub fn is_noted(&self, mark: u64, at: Timestamp) -> bool {
        let now = self.clock().now().as_second();
        let shared = self.notes_file().map(|path| read(&path, now)).unwrap_or_default();
        let own = self.own_notes();
        let last = shared.iter().chain(own.iter()).rfind(|(other, _)| *other == mark);
        last.is_some_and(|(_, until)| at.as_second() < *until)
    }

    fn notes_file(&self) -> Option<PathBuf> {
        let path = self.pacer.folder()?.join("notes");
        // Opening a pipe would block.
        fs::metadata(&path).ok().is_none_or(|found| found.is_file()).then_some(path)
    }

    fn own_notes(&self) -> MutexGuard<'_, Vec<Note>> {
        self.notes.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A line that is damaged, or from a time still to come, reads as a note that has ended.
fn read(path: &Path, now: i64) -> Vec<Note> {
    let note = |line: &str| {
        let mut words = line.split(' ');
        let mark = words.next()?.parse().ok()?;
        let (written, until): (i64, i64) =
            (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        (written <= now + 1 && until.saturating_sub(written) <= LONGEST_SECONDS)
            .then_some((mark, until))
    };
    let mut bytes = Vec::new();
    // What cannot be read costs only a precaution.
    let _ = File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).lines().map(|line| note(line).unwrap_or_default()).collect()
}

fn append(path: &Path, (mark, until): Note, now: i64) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
    let (all, mut live) = (read(path, now), String::new());
    // A note that another process adds just now may be lost, which costs only that precaution.
    let is_too_large = file.metadata()?.len() > MOST_BYTES;
    if is_too_large || all.iter().filter(|(_, until)| *until <= now).count() > MOST_ENDED {
        let ended = |mark: &u64| all.iter().rfind(|it| it.0 == *mark).is_some_and(|it| it.1 <= now);
        live.extend(
            all.iter()
                .filter(|it| now < it.1 && !ended(&it.0))
                .map(|(mark, until)| format!("{mark} {now} {until}\n")),
        );
        file.set_len(0)?;
    }
    file.write_all(format!("{live}{mark} {now} {until}\n").as_bytes())
}
