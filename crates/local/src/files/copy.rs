//! `copy`, and `template`, which is given its file already rendered.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::attributes::{ATTRIBUTES, Attributes, Changes, description};
use super::stat::checksum;
use super::state::make_folders;
use super::write::{replace, require_plain, stage};
use crate::options::{Declared, Kind, Options};
use crate::outcome::{Explained, Outcome, Result};
use crate::{Step, Task, command};

const SHARED: &[Declared] = &[
    ("src", Kind::Path),
    ("dest", Kind::Path),
    ("backup", Kind::Switch),
    ("force", Kind::Switch),
    ("follow", Kind::Switch),
    ("directory_mode", Kind::Any),
    ("validate", Kind::Text),
];

pub const COPY: Step = Step {
    name: "ansible.builtin.copy",
    options: &[
        ATTRIBUTES,
        SHARED,
        &[
            ("content", Kind::Any),
            ("remote_src", Kind::Switch),
            ("decrypt", Kind::Switch),
            ("checksum local_follow", Kind::Unsupported),
        ],
    ],
    run: |options, task| Box::pin(copy(options, task)),
};

pub const TEMPLATE: Step = Step {
    name: "ansible.builtin.template",
    options: &[
        ATTRIBUTES,
        SHARED,
        &[
            // The runner reads these when it renders the file.
            ("trim_blocks lstrip_blocks", Kind::Switch),
            (
                "block_start_string block_end_string variable_start_string variable_end_string comment_start_string comment_end_string",
                Kind::Text,
            ),
            ("newline_sequence", Kind::Choice(&["\n", "\\n"])),
            ("output_encoding", Kind::Choice(&["utf-8", "utf8", "UTF-8"])),
        ],
    ],
    run: |options, task| {
        Box::pin(async {
            if task.content.is_some() {
                copy(options, task).await
            } else {
                Err(Outcome::refused("'src' is needed"))
            }
        })
    },
};

const LARGEST_DIFF: u64 = 104_448;
const DEEPEST: usize = 64;

/// What is written, and the file that it came from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Bytes(&'a [u8], Option<&'a Path>),
    File(&'a Path),
}

impl<'a> Source<'a> {
    fn open(self) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Bytes(bytes, _) => Box::new(bytes),
            Self::File(path) => Box::new(fs::File::open(path)?),
        })
    }

    fn path(self) -> Option<&'a Path> {
        match self {
            Self::Bytes(_, path) => path,
            Self::File(path) => Some(path),
        }
    }

    fn checksum(self, algorithm: &str) -> Result<String> {
        self.open()
            .and_then(|content| checksum(algorithm, content))
            .or_cannot("read", self.path().unwrap_or(Path::new("")))
    }

    /// `None` for what is too long or is not text.
    fn text(self) -> Option<String> {
        let text = io::read_to_string(self.open().ok()?.take(LARGEST_DIFF + 1)).ok()?;
        Some(text).filter(|text| text.len() as u64 <= LARGEST_DIFF && !text.contains('\0'))
    }
}

async fn copy(options: &Options, task: &Task<'_>) -> Result {
    let given = options.required("dest")?;
    let content = options
        .value("content")
        .map(|content| {
            crate::options::text(content).ok_or_else(|| Outcome::refused("'content' must be text"))
        })
        .transpose()?;
    let origin = options.text("src").filter(|path| !path.is_empty()).map(|path| task.path(path));
    let source = match (&content, &origin, &task.content) {
        (Some(content), None, _) => Source::Bytes(content.as_bytes(), None),
        (None, Some(origin), Some(bytes)) => Source::Bytes(bytes, Some(origin)),
        (None, Some(origin), None) if origin.is_dir() => {
            return copy_folder(origin, given, options, task).await;
        }
        (None, Some(origin), None) => Source::File(origin),
        _ => return Err(Outcome::refused("give either 'src' or 'content'")),
    };
    let mut destination = PathBuf::from(given);
    if given.ends_with('/') || task.path(given).is_dir() {
        let name = source.path().and_then(Path::file_name);
        destination
            .push(name.ok_or_else(|| Outcome::refused("with 'content', 'dest' must name a file"))?);
        let attributes = Attributes::new(options, options.value("directory_mode"))?;
        make_folders(&task.path(given), &attributes, task.check_mode, &mut Changes::default())?;
    }
    copy_file(source, &destination.to_string_lossy(), options, task).await
}

async fn copy_file(source: Source<'_>, given: &str, options: &Options, task: &Task<'_>) -> Result {
    let mode = match (options.value("mode"), source.path()) {
        (Some(mode), Some(origin)) if mode == "preserve" => {
            Some((origin.metadata().or_cannot("read", origin)?.mode() & 0o7777).into())
        }
        (mode, _) => mode.cloned(),
    };
    let attributes = Attributes::new(options, mode.as_ref())?;
    let mut path = task.path(given);
    if options.switch("follow", false) {
        path = path.canonicalize().unwrap_or(path);
    }
    let about = json!({"dest": given, "src": source.path().map(Path::to_string_lossy)});
    if path.exists() && !options.switch("force", true) {
        return Ok(Outcome::settled(false).and(about));
    }
    require_plain(&path, given)?;
    let (old, sum) = (path.exists().then_some(Source::File(&path)), source.checksum("sha1")?);
    let mut outcome = if !path.is_symlink()
        && old.and_then(|old| old.checksum("sha1").ok()).as_ref() == Some(&sum)
    {
        let mut changes = Changes::default();
        attributes.apply(&path, task.check_mode, &mut changes)?;
        changes.outcome(given, task.diff).with("path", given)
    } else {
        let diff = task.diff.then(|| json!({"diff": [difference(old, source, given)]}));
        Outcome::settled(true).and(diff.into())
    };
    if !outcome.result.contains_key("path") && !task.check_mode {
        if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
            return Err(Outcome::failed(format!("there is no folder {}", folder.display()))
                .with("checksum", sum));
        }
        let new = stage(&path, source.open().or_cannot("read", "the source")?, &attributes)?;
        if let Some(line) = options.text("validate").filter(|line| !line.is_empty()) {
            let validated = command::validate(line, new.path(), task).await;
            validated.map_err(|failure| {
                let diff = outcome.result.get("diff").map(|diff| json!({"diff": diff}));
                failure.with("checksum", sum.clone()).and(diff.into())
            })?;
        }
        if old.is_some() && options.switch("backup", false) {
            let copy = format!(
                "{given}.{}.{}~",
                std::process::id(),
                jiff::Timestamp::now().strftime("%F@%T%.6f")
            );
            fs::copy(&path, task.path(&copy)).or_cannot("back up", &path)?;
            outcome = outcome.with("backup_file", copy);
        }
        replace(&path, new)?;
    }
    Ok(outcome
        .and(about)
        .with("checksum", sum)
        .with("md5sum", source.checksum("md5")?)
        .and(description(&path)))
}

fn difference(old: Option<Source<'_>>, new: Source<'_>, name: &str) -> Value {
    let texts = old.map_or(Some(String::new()), Source::text).zip(new.text());
    let (before, after) = texts.unwrap_or_else(|| {
        (String::new(), "(not shown: the file is long, or is not text)\n".into())
    });
    json!({"before_header": name, "before": before, "after_header": name, "after": after})
}

/// With a final slash on `src`, the folder's content. Otherwise the folder itself.
async fn copy_folder(origin: &Path, given: &str, options: &Options, task: &Task<'_>) -> Result {
    let mut destination = PathBuf::from(given);
    if !options.required("src")?.ends_with('/') {
        destination.extend(origin.file_name());
    }
    let (mut folders, mut files) = (Vec::new(), Vec::new());
    // Listed first, since the destination may be inside the source.
    list(origin, &destination, 0, &mut folders, &mut files)?;
    let vaulted = |path: &Path| {
        Source::File(path)
            .open()
            .and_then(|file| io::read_to_string(file.take(15)))
            .is_ok_and(|start| start == "$ANSIBLE_VAULT;")
    };
    let decrypts = options.switch("decrypt", true) && !options.switch("remote_src", false);
    if let Some((path, _)) = files.iter().find(|(path, _)| decrypts && vaulted(path)) {
        return Err(Outcome::refused(format!(
            "{} is vaulted, which inside a folder is not supported; copy it by itself",
            path.display()
        )));
    }
    let (attributes, mut changes) =
        (Attributes::new(options, options.value("directory_mode"))?, Changes::default());
    for folder in folders {
        make_folders(&task.folder.join(folder), &attributes, task.check_mode, &mut changes)?;
    }
    let (mut changed, mut diffs) = (changes.outcome(given, false).is_changed(), Vec::new());
    for (path, copy) in files {
        let mut outcome =
            copy_file(Source::File(&path), &copy.to_string_lossy(), options, task).await?;
        changed |= outcome.is_changed();
        diffs.extend(outcome.result.remove("diff"));
    }
    let slash = if options.switch("remote_src", false) || given.ends_with('/') { "" } else { "/" };
    let about = json!({"dest": format!("{given}{slash}"), "src": origin.to_string_lossy()});
    Ok(Outcome::settled(changed).and(about).and(task.diff.then(|| json!({"diff": diffs})).into()))
}

fn list(
    folder: &Path,
    copy: &Path,
    depth: usize,
    folders: &mut Vec<PathBuf>,
    files: &mut Vec<(PathBuf, PathBuf)>,
) -> Result<()> {
    if depth > DEEPEST {
        return Err(Outcome::failed(format!(
            "folders are nested more than {DEEPEST} deep; is there a cycle of links?"
        )));
    }
    folders.push(copy.to_owned());
    let names = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<_> = names.or_cannot("read", folder)?;
    names.sort();
    for name in names {
        match folder.join(&name) {
            inner if inner.is_dir() => list(&inner, &copy.join(name), depth + 1, folders, files)?,
            inner if inner.is_file() => files.push((inner, copy.join(name))),
            inner => {
                return Err(Outcome::failed(format!(
                    "{} is neither a file nor a folder",
                    inner.display()
                )));
            }
        }
    }
    Ok(())
}
