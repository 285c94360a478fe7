//! Marks that hold for a few seconds, for all of a user's processes on a machine.
//!
//! They are lines of one file in the pacer's folder. A line is appended in one short write, and the
//! last line for a mark counts, so there is nothing to lock or to repair.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use crate::wire::Wire;

/// The file is rewritten when it holds more ended notes than this.
const MOST_ENDED: usize = 256;

/// A mark, and the second at which it ends.
type Note = (u64, i64);

/// This process's own, for when it has no folder.
#[derive(Default)]
pub(crate) struct Notes(Mutex<Vec<Note>>);

impl Wire {
    /// Sets a mark until a moment. One that has passed takes the mark back.
    pub fn note(&self, mark: u64, until: Timestamp) {
        let (now, note) = (self.clock().now().as_second(), (mark, until.as_second()));
        if self.notes_file().is_none_or(|path| append(&path, note, now).is_err()) {
            let mut own = self.own_notes();
            own.retain(|(other, until)| *other != mark && now < *until);
            own.push(note);
        }
    }

    pub fn is_noted(&self, mark: u64, at: Timestamp) -> bool {
        let shared = self.notes_file().map(|path| read(&path)).unwrap_or_default();
        let own = self.own_notes();
        let last = shared.iter().chain(own.iter()).rfind(|(other, _)| *other == mark);
        last.is_some_and(|(_, until)| at.as_second() < *until)
    }

    fn notes_file(&self) -> Option<PathBuf> {
        Some(self.pacer.folder()?.join("notes"))
    }

    fn own_notes(&self) -> MutexGuard<'_, Vec<Note>> {
        self.notes.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read(path: &Path) -> Vec<Note> {
    let note = |line: &str| {
        let (mark, until) = line.split_once(' ')?;
        Some((mark.parse().ok()?, until.parse().ok()?))
    };
    fs::read_to_string(path).unwrap_or_default().lines().filter_map(note).collect()
}

fn append(path: &Path, (mark, until): Note, now: i64) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
    let (all, mut live) = (read(path), String::new());
    // A note that another process adds just now may be lost, which costs only that precaution.
    if all.iter().filter(|(_, until)| *until <= now).count() > MOST_ENDED {
        let ended = |mark: &u64| all.iter().rfind(|it| it.0 == *mark).is_some_and(|it| it.1 <= now);
        live.extend(
            all.iter()
                .filter(|it| now < it.1 && !ended(&it.0))
                .map(|(mark, until)| format!("{mark} {until}\n")),
        );
        file.set_len(0)?;
    }
    file.write_all(format!("{live}{mark} {until}\n").as_bytes())
}
