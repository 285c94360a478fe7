//! A file's mode, owner and group.

use std::fs::{Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::mode;
use crate::options::{Declared, Kind, Options};
use crate::outcome::{Explained, Outcome, Result};

pub const ATTRIBUTES: &[Declared] = &[
    ("mode", Kind::Any),
    ("owner", Kind::Text),
    ("group", Kind::Text),
    ("attributes attr selevel serole setype seuser unsafe_writes", Kind::Unsupported),
];

/// What a task asks for. What it leaves out stays as it is.
#[derive(Clone)]
pub struct Attributes {
    pub mode: Option<Value>,
    pub owner: Option<u32>,
    pub group: Option<u32>,
}

/// The fields that a step changes, for its diff.
#[derive(Default)]
pub struct Changes {
    before: Map<String, Value>,
    after: Map<String, Value>,
}

impl Attributes {
    pub fn new(options: &Options, mode: Option<&Value>) -> Result<Self> {
        if mode.is_some_and(|mode| mode::resolve(mode, 0, false).is_none()) {
            return Err(Outcome::refused(
                "a mode is octal, such as '0644', or symbolic, such as 'u=rw,go=r'",
            ));
        }
        let id = |option: &str, find: fn(&str) -> Option<u32>| {
            let id = |name: &str| {
                name.parse().ok().or_else(|| find(name)).ok_or_else(|| {
                    Outcome::failed(format!("there is no {option} '{name}' on this machine"))
                })
            };
            options.text(option).map(id).transpose()
        };
        Ok(Self {
            mode: mode.cloned(),
            owner: id("owner", |name| Some(uzers::get_user_by_name(name)?.uid()))?,
            group: id("group", |name| Some(uzers::get_group_by_name(name)?.gid()))?,
        })
    }

    /// Records what differs and, unless `only_looks`, changes it. A link has no mode of its own.
    pub fn apply(&self, path: &Path, only_looks: bool, changes: &mut Changes) -> Result<()> {
        let file = path.symlink_metadata().or_cannot("read", path)?;
        let (owner, group) =
            (self.owner.filter(|id| *id != file.uid()), self.group.filter(|id| *id != file.gid()));
        owner.into_iter().for_each(|owner| changes.record("owner", file.uid(), owner));
        group.into_iter().for_each(|group| changes.record("group", file.gid(), group));
        if owner.or(group).is_some() && !only_looks {
            lchown(path, owner, group).or_cannot("change the owner of", path)?;
        }
        // A change of owner may have cleared bits.
        let current = path.symlink_metadata().or_cannot("read", path)?.mode() & 0o7777;
        let wanted =
            self.mode.as_ref().and_then(|wanted| mode::resolve(wanted, current, file.is_dir()));
        if let Some(wanted) = wanted.filter(|wanted| *wanted != current && !file.is_symlink()) {
            changes.record("mode", octal(current), octal(wanted));
            if !only_looks {
                std::fs::set_permissions(path, Permissions::from_mode(wanted))
                    .or_cannot("change the mode of", path)?;
            }
        }
        Ok(())
    }
}

impl Changes {
    pub fn record(&mut self, field: &str, before: impl Into<Value>, after: impl Into<Value>) {
        self.before.insert(field.to_owned(), before.into());
        self.after.insert(field.to_owned(), after.into());
    }

    pub fn outcome(mut self, path: &str, with_diff: bool) -> Outcome {
        let outcome = Outcome::settled(!self.after.is_empty());
        self.record("path", path, path);
        if with_diff {
            outcome.with("diff", json!({"before": self.before, "after": self.after}))
        } else {
            outcome
        }
    }
}

pub fn octal(mode: u32) -> String {
    format!("0{:03o}", mode & 0o7777)
}

pub fn names(file: &Metadata) -> (Option<String>, Option<String>) {
    (
        uzers::get_user_by_uid(file.uid()).map(|user| user.name().to_string_lossy().into_owned()),
        uzers::get_group_by_gid(file.gid())
            .map(|group| group.name().to_string_lossy().into_owned()),
    )
}

pub fn state(path: &Path) -> &'static str {
    match path.symlink_metadata() {
        Err(_) => "absent",
        Ok(file) if file.is_symlink() => "link",
        Ok(file) if file.is_dir() => "directory",
        Ok(file) if file.nlink() > 1 => "hard",
        Ok(_) => "file",
    }
}

/// The fields that Ansible adds to a result about a file that exists.
pub fn description(path: &Path) -> Value {
    let Some(file) = path.symlink_metadata().ok().filter(|_| path.exists()) else {
        return Value::Null;
    };
    let (owner, group) = names(&file);
    json!({
        "uid": file.uid(),
        "gid": file.gid(),
        "owner": owner.unwrap_or_else(|| file.uid().to_string()),
        "group": group.unwrap_or_else(|| file.gid().to_string()),
        "mode": octal(file.mode()),
        "state": state(path),
        "size": file.len(),
    })
}
