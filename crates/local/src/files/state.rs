//! `file`: makes a path absent, a folder, a link or a touched file, and sets its attributes.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT, utimensat};

use super::attributes::{ATTRIBUTES, Attributes, Changes, description, state};
use crate::options::{Kind, Options};
use crate::outcome::{Explained, Outcome, Result};
use crate::{Step, Task};

pub const FILE: Step = Step {
    name: "ansible.builtin.file",
    options: &[
        ATTRIBUTES,
        &[
            ("path dest name", Kind::Path),
            ("state", Kind::Choice(&["absent", "directory", "file", "hard", "link", "touch"])),
            ("src", Kind::Path),
            ("recurse", Kind::Switch),
            ("force", Kind::Switch),
            ("follow", Kind::Switch),
            ("access_time", Kind::Choice(&["preserve", "now"])),
            ("modification_time", Kind::Choice(&["preserve", "now"])),
            ("access_time_format modification_time_format", Kind::Unsupported),
        ],
    ],
    run: |options, task| Box::pin(async { file(options, task) }),
};

fn file(options: &Options, task: &Task<'_>) -> Result {
    let given = options.required("path")?;
    let (recurses, follows) = (options.switch("recurse", false), options.switch("follow", true));
    let mut path = task.path(given);
    let wanted = options.text("state").unwrap_or(match state(&path) {
        "absent" if recurses => "directory",
        "directory" => "directory",
        _ => "file",
    });
    let is_link = matches!(wanted, "link" | "hard");
    if (recurses && wanted != "directory") || options.text("src").is_some() != is_link {
        return Err(Outcome::refused(
            "'recurse' goes with 'state: directory', and 'src' with 'state: link' or 'hard'",
        ));
    }
    let mut changes = Changes::default();
    if wanted == "absent" {
        remove(&path, task.check_mode, &mut changes)?;
        return Ok(changes.outcome(given, task.diff).with("path", given).with("state", "absent"));
    }
    let attributes = Attributes::new(options, options.value("mode"))?;
    let mut shown = given.to_owned();
    if follows && path.is_symlink() && matches!(wanted, "file" | "directory") {
        path = path.canonicalize().or_cannot("follow the link", &path)?;
        shown = path.to_string_lossy().into_owned();
    }
    match (wanted, state(&path)) {
        ("directory", "absent" | "directory") => {
            make_folders(&path, &attributes, task.check_mode, &mut changes)?
        }
        ("file", "file" | "hard") | ("touch", "file" | "hard" | "directory" | "link") => {}
        ("touch", _) => {
            changes.record("state", "absent", "touch");
            if !task.check_mode {
                fs::File::create_new(&path).or_cannot("make", &path)?;
            }
        }
        ("link" | "hard", _) => link(&path, wanted, options, task, &mut changes)?,
        (_, found) => {
            let failure = Outcome::failed(format!("{given} is {found}, and not {wanted}"));
            return Err(failure.with("path", shown).with("state", found).and(description(&path)));
        }
    }
    let target = if follows { path.canonicalize().ok() } else { Some(path.clone()) };
    // In check mode, what would have been made is not there to look at.
    if let Some(target) = target.filter(|target| target.symlink_metadata().is_ok()) {
        let inside = if recurses { descendants(&target)? } else { Vec::new() };
        for path in [target].iter().chain(&inside) {
            attributes.apply(path, task.check_mode, &mut changes)?;
            touch(path, wanted == "touch", options, task, &mut changes)?;
        }
    }
    let key = if is_link || wanted == "touch" { "dest" } else { "path" };
    let outcome = changes.outcome(&shown, task.diff).with(key, shown).and(description(&path));
    Ok(options.text("src").into_iter().fold(outcome, |outcome, source| outcome.with("src", source)))
}

fn remove(path: &Path, only_looks: bool, changes: &mut Changes) -> Result<()> {
    // With a final slash, the system would look through a link.
    let path = &PathBuf::from_iter(path.components());
    match path.symlink_metadata() {
        Err(error)
            if matches!(
                error.kind(),
                std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(())
        }
        _ if path.canonicalize().is_ok_and(|real| real.parent().is_none())
            && !path.is_symlink() =>
        {
            Err(Outcome::refused(
                "this would remove the root folder; is a variable in the path empty?",
            ))
        }
        file => {
            let is_folder = file.or_cannot("read", path)?.is_dir();
            changes.record("state", state(path), "absent");
            match (only_looks, is_folder) {
                (true, _) => Ok(()),
                (_, true) => fs::remove_dir_all(path).or_cannot("remove", path),
                (_, false) => fs::remove_file(path).or_cannot("remove", path),
            }
        }
    }
}

/// Each folder that it makes on the way gets the attributes too.
pub fn make_folders(
    path: &Path,
    attributes: &Attributes,
    only_looks: bool,
    changes: &mut Changes,
) -> Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        changes.record("state", "absent", "directory");
        if !only_looks {
            fs::create_dir_all(folder).or_cannot("make", folder)?;
            attributes.apply(folder, false, changes)?;
        }
    }
    Ok(())
}

/// All that is under a folder, without following links.
fn descendants(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for entry in fs::read_dir(folder).or_cannot("read", folder)? {
        let path = entry.or_cannot("read", folder)?.path();
        let inside = if state(&path) == "directory" { descendants(&path)? } else { Vec::new() };
        all.extend([path].into_iter().chain(inside));
    }
    Ok(all)
}

fn link(
    path: &Path,
    kind: &str,
    options: &Options,
    task: &Task<'_>,
    changes: &mut Changes,
) -> Result<()> {
    let (source, forces, found) =
        (Path::new(options.required("src")?), options.switch("force", false), state(path));
    let folder = path.parent().unwrap_or(path);
    let target = if kind == "link" { folder } else { task.folder }.join(source);
    if !(target.exists() || (forces && kind == "link")) {
        return Err(Outcome::failed(format!(
            "there is no {}; a link to nothing needs 'force'",
            target.display()
        )));
    }
    let identity = |path: &Path| path.symlink_metadata().ok().map(|file| (file.dev(), file.ino()));
    match (kind, found) {
        ("link", "link")
            if path.read_link().is_ok_and(|old| old.as_os_str() == source.as_os_str()) =>
        {
            return Ok(());
        }
        ("hard", _) if identity(path) == identity(&target) => return Ok(()),
        ("link", "link") => changes.record(
            "src",
            path.read_link().unwrap_or_default().to_string_lossy(),
            source.to_string_lossy(),
        ),
        _ if found == "absent" || forces => changes.record("state", found, kind),
        _ => {
            return Err(Outcome::failed(format!(
                "{} is {found}; replacing it with a link needs 'force'",
                path.display()
            )));
        }
    }
    if task.check_mode {
        return Ok(());
    }
    if found == "directory" {
        fs::remove_dir(path).or_cannot("replace", path)?;
    }
    let make = |new: &Path| {
        if kind == "link" {
            std::os::unix::fs::symlink(source, new)
        } else {
            fs::hard_link(&target, new)
        }
    };
    let new = tempfile::Builder::new()
        .prefix(".settle-")
        .make_in(folder, make)
        .or_cannot("make", path)?;
    new.persist(path).or_cannot("replace", path)
}

fn touch(
    path: &Path,
    by_default: bool,
    options: &Options,
    task: &Task<'_>,
    changes: &mut Changes,
) -> Result<()> {
    let [accessed, modified] = ["access_time", "modification_time"]
        .map(|option| options.text(option).map_or(by_default, |time| time == "now"));
    if !accessed && !modified {
        return Ok(());
    }
    changes.record("time", "earlier", "now");
    let time =
        |is_set| Timespec { tv_sec: 0, tv_nsec: if is_set { UTIME_NOW } else { UTIME_OMIT } };
    let times = Timestamps { last_access: time(accessed), last_modification: time(modified) };
    if task.check_mode {
        Ok(())
    } else {
        utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW).or_cannot("touch", path)
    }
}
