//! `tempfile`.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use super::description;
use crate::options::{Kind, Options};
use crate::outcome::{Explained, Outcome, Result};
use crate::{Step, Task};

pub const TEMPFILE: Step = Step {
    name: "ansible.builtin.tempfile",
    options: &[&[
        ("state", Kind::Choice(&["file", "directory"])),
        ("path", Kind::Path),
        ("prefix", Kind::Text),
        ("suffix", Kind::Text),
    ]],
    run: |options, task| Box::pin(async { make(options, task) }),
};

fn make(options: &Options, task: &Task<'_>) -> Result {
    if task.check_mode {
        return Ok(Outcome::unchecked("tempfile"));
    }
    let usual = ["TMPDIR", "TEMP", "TMP"]
        .iter()
        .find_map(|name| task.environment.get(*name))
        .map_or("/tmp", String::as_str);
    let folder = task.path(options.text("path").unwrap_or(usual));
    let mut builder = tempfile::Builder::new();
    builder
        .prefix(options.text("prefix").unwrap_or("ansible."))
        .suffix(options.text("suffix").unwrap_or_default())
        .rand_bytes(8)
        .disable_cleanup(true);
    let made = match options.text("state") {
        Some("directory") => builder
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&folder)
            .map(|made| made.path().to_owned()),
        _ => builder.tempfile_in(&folder).map(|made| made.path().to_owned()),
    };
    let path = made.or_cannot("write in", &folder)?;
    Ok(Outcome::settled(true).with("path", path.to_string_lossy()).and(description(&path)))
}
