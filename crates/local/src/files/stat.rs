//! `stat`.

use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use rustix::fs::{Access, access};
use serde_json::{Value, json};

use super::attributes::{names, octal};
use crate::options::{Kind, Options};
use crate::outcome::{Explained, Outcome, Result};
use crate::{Step, Task};

pub const STAT: Step = Step {
    name: "ansible.builtin.stat",
    options: &[&[
        ("path dest name", Kind::Path),
        ("follow", Kind::Switch),
        ("get_checksum", Kind::Switch),
        (
            "checksum_algorithm checksum checksum_algo",
            Kind::Choice(&["md5", "sha1", "sha224", "sha256", "sha384", "sha512"]),
        ),
        ("get_mime mime mime_type mime-type", Kind::Switch),
        ("get_attributes attr attributes", Kind::Switch),
    ]],
    run: |options, task| Box::pin(stat(options, task)),
};

const PERMISSIONS: [&str; 12] =
    ["xoth", "woth", "roth", "xgrp", "wgrp", "rgrp", "xusr", "wusr", "rusr", "", "isgid", "isuid"];

/// What each letter of `lsattr` is called.
const FLAGS: &[(char, &str)] = &[
    ('A', "noatime"),
    ('a', "append"),
    ('c', "compressed"),
    ('C', "nocow"),
    ('d', "nodump"),
    ('D', "dirsync"),
    ('e', "extents"),
    ('E', "encrypted"),
    ('i', "immutable"),
    ('I', "indexed"),
    ('j', "journalled"),
    ('N', "inline"),
    ('S', "synchronous"),
];

async fn stat(options: &Options, task: &Task<'_>) -> Result {
    let given = options.text("path").ok_or_else(|| Outcome::refused("'path' is needed"))?;
    let path = task.path(given);
    let absent = || Ok(Outcome::settled(false).with("stat", json!({"exists": false})));
    let file = match if options.switch("follow", false) {
        path.metadata()
    } else {
        path.symlink_metadata()
    } {
        _ if given.is_empty() => return absent(),
        Err(error) if error.kind() == ErrorKind::NotFound => return absent(),
        file => file.or_cannot("read", &path)?,
    };
    let (kind, may) = (file.file_type(), |what| access(&path, what).is_ok());
    let time = |seconds: i64, nanoseconds: i64| seconds as f64 + nanoseconds as f64 * 1e-9;
    let mut stat = json!({
        "exists": true, "path": given, "mode": octal(file.mode()),
        "isdir": kind.is_dir(), "ischr": kind.is_char_device(), "isblk": kind.is_block_device(), "isreg": kind.is_file(),
        "isfifo": kind.is_fifo(), "islnk": kind.is_symlink(), "issock": kind.is_socket(),
        "uid": file.uid(), "gid": file.gid(), "size": file.len(), "inode": file.ino(), "dev": file.dev(), "nlink": file.nlink(),
        "atime": time(file.atime(), file.atime_nsec()), "mtime": time(file.mtime(), file.mtime_nsec()), "ctime": time(file.ctime(), file.ctime_nsec()),
        "blocks": file.blocks(), "block_size": file.blksize(), "device_type": file.rdev(),
        "readable": may(Access::READ_OK), "writeable": may(Access::WRITE_OK), "executable": may(Access::EXEC_OK),
    });
    for (bit, name) in PERMISSIONS.into_iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        stat[name] = (file.mode() >> bit & 1 == 1).into();
    }
    let (owner, group) = names(&file);
    owner.into_iter().for_each(|name| stat["pw_name"] = name.into());
    group.into_iter().for_each(|name| stat["gr_name"] = name.into());
    if let (true, Ok(target)) = (kind.is_symlink(), path.read_link()) {
        stat["lnk_source"] = path
            .canonicalize()
            .unwrap_or_else(|_| path.with_file_name(&target))
            .to_string_lossy()
            .into();
        stat["lnk_target"] = target.to_string_lossy().into();
    }
    if kind.is_file() && may(Access::READ_OK) && options.switch("get_checksum", true) {
        let algorithm = options.text("checksum_algorithm").unwrap_or("sha1");
        stat["checksum"] = std::fs::File::open(&path)
            .and_then(|file| checksum(algorithm, file))
            .or_cannot("read", &path)?
            .into();
    }
    if options.switch("get_mime", true) {
        let answer = ask(&["file", "--brief", "--mime-type", "--mime-encoding"], &path, task).await;
        let (kind, charset) =
            answer.trim().split_once("; charset=").unwrap_or(("unknown", "unknown"));
        (stat["mimetype"], stat["charset"]) = (kind.into(), charset.into());
    }
    if options.switch("get_attributes", true) {
        let answer = ask(&["lsattr", "-vd"], &path, task).await;
        let mut words = answer.split_whitespace();
        stat["version"] = words.next().into();
        let flags = words.next().unwrap_or_default().replace('-', "");
        let named = |flag| FLAGS.iter().find(|(letter, _)| *letter == flag).map(|(_, name)| *name);
        stat["attributes"] = flags.chars().filter_map(named).collect::<Value>();
        stat["attr_flags"] = flags.into();
    }
    Ok(Outcome::settled(false).with("stat", stat))
}

/// What a system tool says of the file, or nothing where there is no such tool.
async fn ask(words: &[&str], path: &Path, task: &Task<'_>) -> String {
    let mut command = tokio::process::Command::new(words[0]);
    let output =
        command.args(&words[1..]).arg(path).env_clear().envs(&task.environment).output().await;
    output
        .ok()
        .filter(|output| output.status.success())
        .map(|output| String::from_utf8_lossy(&output.stdout).into())
        .unwrap_or_default()
}

pub fn checksum(algorithm: &str, mut content: impl Read) -> io::Result<String> {
    let mut buffer = vec![0; 1 << 16];
    macro_rules! digest {
        ($library:ident :: $name:ident) => {{
            use $library::Digest;
            let mut hasher = $library::$name::new();
            while let count @ 1.. = content.read(&mut buffer)? {
                hasher.update(&buffer[..count]);
            }
            Ok(hex::encode(hasher.finalize()))
        }};
    }
    match algorithm {
        "md5" => digest!(md5::Md5),
        "sha224" => digest!(sha2::Sha224),
        "sha256" => digest!(sha2::Sha256),
        "sha384" => digest!(sha2::Sha384),
        "sha512" => digest!(sha2::Sha512),
        _ => digest!(sha1::Sha1),
    }
}
