//! `openssh_keypair`, by way of `ssh-keygen`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::json;
use tokio::process::Command;

use super::attributes::{Attributes, Changes};
use super::{ATTRIBUTES, write};
use crate::options::{Kind, Options};
use crate::outcome::{Explained, Outcome, Result};
use crate::{Step, Task};

const REGENERATE: &[&str] = &["never", "fail", "partial_idempotence", "full_idempotence", "always"];

pub const KEY_PAIR: Step = Step {
    name: "community.crypto.openssh_keypair",
    options: &[
        ATTRIBUTES,
        &[
            ("path", Kind::Path),
            ("state", Kind::Choice(&["present", "absent"])),
            ("type", Kind::Choice(&["rsa", "ecdsa", "ed25519"])),
            ("size", Kind::Count),
            ("comment", Kind::Text),
            ("force", Kind::Switch),
            ("regenerate", Kind::Choice(REGENERATE)),
            ("backend", Kind::Choice(&["auto", "opensshbin"])),
            ("private_key_format", Kind::Choice(&["auto"])),
            ("passphrase", Kind::Unsupported),
        ],
    ],
    run: |options, task| Box::pin(key_pair(options, task)),
};

/// What a private key says of itself.
struct Key {
    kind: String,
    size: u64,
    fingerprint: String,
    /// Its public key's algorithm and data.
    public: String,
}

async fn key_pair(options: &Options, task: &Task<'_>) -> Result {
    let name = options.required("path")?;
    let (private, public) = (task.path(name), task.path(&format!("{name}.pub")));
    write::require_plain(&private, name)?;
    let kind = options.text("type").unwrap_or("rsa");
    let size = match (kind, options.count("size")) {
        ("ed25519", _) | ("ecdsa", None) => 256,
        (_, size) => size.unwrap_or(4096),
    };
    let (mut key, mut line) = (read(&private, task).await?, public_line(&public));
    let mut changed;
    if options.text("state") == Some("absent") {
        let existing: Vec<_> = [&private, &public].into_iter().filter(|it| it.exists()).collect();
        changed = !existing.is_empty();
        for path in existing.into_iter().filter(|_| !task.check_mode) {
            std::fs::remove_file(path).or_cannot("remove", path)?;
        }
    } else {
        let attributes = Attributes::new(options, options.value("mode"))?;
        let with_mode = |mode: &str| Attributes { mode: Some(mode.into()), ..attributes.clone() };
        let comment = options.text("comment");
        let fits = key.as_ref().map(|key| key.kind == kind && key.size == size);
        changed = is_replaced(fits, private.exists(), options)?;
        if changed && !task.check_mode {
            let made = generate(kind, size, comment.unwrap_or_default(), task).await?;
            write::replace(&private, write::stage(&private, &made[..], &with_mode("0600"))?)?;
            key = read(&private, task).await?;
        }
        if let Some(key) = &key {
            let (data, old_comment) = parts(&line);
            let kept = if data == key.public { old_comment } else { "" };
            let wanted = format!("{} {}", key.public, comment.unwrap_or(kept));
            if wanted.trim_end() != line {
                changed = true;
                if !task.check_mode {
                    line = wanted.trim_end().to_owned();
                    let text = format!("{line}\n");
                    write::replace(
                        &public,
                        write::stage(&public, text.as_bytes(), &with_mode("0644"))?,
                    )?;
                }
            }
        }
        let mut changes = Changes::default();
        for path in [&private, &public].into_iter().filter(|it| it.exists()) {
            attributes.apply(path, task.check_mode, &mut changes)?;
        }
        changed |= changes.outcome(name, false).is_changed();
    }
    Ok(Outcome::settled(changed).and(json!({
        "size": size,
        "type": kind,
        "filename": name,
        "fingerprint": key.map(|key| key.fingerprint).unwrap_or_default(),
        "public_key": parts(&line).0,
        "comment": parts(&line).1,
    })))
}

/// `fits` is whether the key has the wanted type and size, if it can be read.
fn is_replaced(fits: Option<bool>, exists: bool, options: &Options) -> Result<bool> {
    let rule = options.text("regenerate").unwrap_or("partial_idempotence");
    match (fits, if options.switch("force", false) { "always" } else { rule }) {
        _ if !exists => Ok(true),
        (_, "always") | (None, "full_idempotence") => Ok(true),
        (None, _) => Err(Outcome::failed(
            "the key cannot be read: it has a passphrase, others may read it, or it is broken; 'force' replaces it",
        )),
        (Some(false), "fail") => {
            Err(Outcome::failed("the key has another type or size; 'force' replaces it"))
        }
        (Some(fits), rule) => Ok(!fits && rule != "never"),
    }
}

fn public_line(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

/// A public key's algorithm and data, and its comment.
fn parts(line: &str) -> (&str, &str) {
    line.match_indices(' ').nth(1).map_or((line, ""), |(at, _)| (&line[..at], &line[at + 1..]))
}

async fn read(private: &Path, task: &Task<'_>) -> Result<Option<Key>> {
    if !private.exists() {
        return Ok(None);
    }
    let Ok(public) = keygen(&["-y", "-P", "", "-f"], private, task).await? else { return Ok(None) };
    // Asked about the private key, it would describe the public one beside it, which may differ.
    let (_folder, copy) = scratch()?;
    std::fs::write(&copy, &public).or_cannot("write", &copy)?;
    let summary = keygen(&["-l", "-f"], &copy, task).await?.map_err(Outcome::failed)?;
    let words: Vec<_> = summary.split_whitespace().collect();
    let [size, fingerprint, .., kind] = words[..] else { return Ok(None) };
    Ok(Some(Key {
        kind: kind.trim_matches(['(', ')']).to_lowercase(),
        size: size.parse().unwrap_or_default(),
        fingerprint: fingerprint.to_owned(),
        public: parts(public.trim()).0.to_owned(),
    }))
}

async fn generate(kind: &str, size: u64, comment: &str, task: &Task<'_>) -> Result<Vec<u8>> {
    let ((_folder, path), size) = (scratch()?, size.to_string());
    let flags = ["-q", "-N", "", "-t", kind, "-b", &size, "-C", comment, "-f"];
    keygen(&flags, &path, task).await?.map_err(Outcome::failed)?;
    std::fs::read(&path).or_cannot("read", &path)
}

fn scratch() -> Result<(tempfile::TempDir, PathBuf)> {
    let folder = tempfile::tempdir().or_cannot("write in", std::env::temp_dir())?;
    let path = folder.path().join("key");
    Ok((folder, path))
}

/// What it printed, or else its complaint.
async fn keygen(
    flags: &[&str],
    file: &Path,
    task: &Task<'_>,
) -> Result<std::result::Result<String, String>> {
    let mut command = Command::new("ssh-keygen");
    command.args(flags).arg(file).stdin(Stdio::null()).kill_on_drop(true);
    let output = task.unless_interrupted(command.output()).await?.or_cannot("run", "ssh-keygen")?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
}
