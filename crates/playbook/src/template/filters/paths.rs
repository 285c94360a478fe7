//! Filters and tests on paths and URLs. A relative path starts from the working folder.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::load::files;
use crate::template::function::{Call, Function, function, worldly};
use crate::template::lookups::matching_files;
use crate::value::{Result, Value, fail};

pub const FILTERS: &[Function] = &[
    function("normpath", "", |call| Ok(normalized(call.subject.as_str()?).into())),
    worldly("realpath", "", |call| Ok(text(&resolved(&path(call)?)))),
    worldly("relpath", "start?", |call| {
        let (target, start) = (path(call)?, files::absolute(Path::new(&*call.text("start", ".")?)));
        let shared =
            target.components().zip(start.components()).take_while(|(a, b)| a == b).count();
        let up = start.components().skip(shared).map(|_| std::path::Component::ParentDir);
        Ok(normalized(
            &up.chain(target.components().skip(shared)).collect::<PathBuf>().to_string_lossy(),
        )
        .into())
    }),
    function("commonpath", "", common_path),
    function("expanduser", "", |call| {
        let variable = |name: &str| call.store().options.environment.get(name);
        Ok(settle_python::expand_user(call.subject.as_str()?, variable).into())
    }),
    function("expandvars", "", |call| {
        let variable = |name: &str| call.store().options.environment.get(name);
        Ok(settle_python::expand_variables(call.subject.as_str()?, variable).into())
    }),
    worldly("fileglob", "", |call| {
        let found = matching_files(
            &Path::new(&glob::Pattern::escape(&files::working_folder().to_string_lossy()))
                .join(call.subject.as_str()?),
        )?;
        let prefix = if call.subject.as_str()?.starts_with('/') {
            0
        } else {
            files::working_folder().join("").as_os_str().len()
        };
        found.iter().map(|path| Ok(Value::from(&path.as_str()?[prefix..]))).collect()
    }),
    function("win_splitdrive", "", |call| {
        Ok(Value::tuple(<[&str; 2]>::from(drive(call.subject.as_str()?)).map(Value::from)))
    }),
    function("win_basename", "", |call| {
        Ok(drive(call.subject.as_str()?).1.rsplit(['/', '\\']).next().unwrap_or_default().into())
    }),
    function("win_dirname", "", |call| {
        let (drive, rest) = drive(call.subject.as_str()?);
        let folder = &rest[..rest.rfind(['/', '\\']).map_or(0, |last| last + 1)];
        let trimmed =
            Some(folder.trim_end_matches(['/', '\\'])).filter(|trimmed| !trimmed.is_empty());
        Ok(format!("{drive}{}", trimmed.unwrap_or(folder)).into())
    }),
    function("urlsplit", "query?", |call| {
        let parts = url_parts(call.subject.as_str()?)?;
        match &*call.text("query", "")? {
            "" => Ok(parts),
            name => parts
                .as_map()?
                .get(name)
                .cloned()
                .map_or_else(|| fail(format!("a URL has no part '{name}'")), Ok),
        }
    }),
    function("urldecode", "", |call| {
        Ok(percent_encoding::percent_decode_str(&call.subject.as_str()?.replace('+', " "))
            .decode_utf8_lossy()
            .as_ref()
            .into())
    }),
];

pub const TESTS: &[Function] = &[
    function("abs is_abs", "", |call| Ok(call.subject.as_str()?.starts_with('/').into())),
    worldly("exists", "", |call| holds(call, Path::exists)),
    worldly("file is_file", "", |call| holds(call, Path::is_file)),
    worldly("directory is_dir", "", |call| holds(call, Path::is_dir)),
    worldly("link is_link", "", |call| holds(call, Path::is_symlink)),
    worldly("link_exists", "", |call| holds(call, |path| path.symlink_metadata().is_ok())),
    worldly("mount is_mount", "", |call| {
        holds(call, |path| match (identity(path), identity(&path.join(".."))) {
            (Some(own), Some(parent)) => !path.is_symlink() && (own.0 != parent.0 || own == parent),
            _ => false,
        })
    }),
    worldly("same_file is_same_file", "f2", |call| {
        match identity(&path(call)?)
            .zip(identity(&files::absolute(Path::new(call.value("f2").as_str()?))))
        {
            Some((first, second)) => Ok((first == second).into()),
            None => fail("one of the files is not there"),
        }
    }),
    worldly("vaulted_file", "", |call| Ok(crate::vault::is_vaulted_file(&path(call)?).into())),
    function("uri", "schemes?", |call| is_uri(call, None).map(Value::from)),
    function("url", "schemes?", |call| {
        let parts = url_parts(call.subject.as_str()?)?;
        let is_located =
            parts.as_map()?["netloc"].truthy()? || parts.as_map()?["scheme"] == "file".into();
        Ok((is_uri(call, None)? && is_located).into())
    }),
    function("urn", "", |call| is_uri(call, Some(vec!["urn".into()].into())).map(Value::from)),
];

fn path(call: &Call<'_, '_>) -> Result<PathBuf> {
    Ok(files::absolute(Path::new(call.subject.as_str()?)))
}

fn text(path: &Path) -> Value {
    path.to_string_lossy().as_ref().into()
}

fn holds(call: &Call<'_, '_>, test: fn(&Path) -> bool) -> Result<Value> {
    let given = call.subject.as_str()?;
    Ok((!given.is_empty() && test(&files::working_folder().join(given))).into())
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// With its links followed, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => resolved(parent).join(name),
        None => path.to_owned(),
    })
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

fn normalized(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut kept = Vec::new();
    for name in names(path) {
        match (name, kept.last()) {
            ("..", Some(last)) if *last != ".." => drop(kept.pop()),
            ("..", None) if !root.is_empty() => {}
            _ => kept.push(name),
        }
    }
    if root.is_empty() && kept.is_empty() {
        ".".into()
    } else {
        format!("{root}{}", kept.join("/"))
    }
}

fn common_path(call: &mut Call<'_, '_>) -> Result<Value> {
    let paths = call
        .subject
        .as_sequence()
        .unwrap_or_default()
        .iter()
        .map(Value::as_str)
        .collect::<Result<Vec<_>>>()?;
    let Some(first) = paths
        .first()
        .filter(|first| paths.iter().all(|path| path.starts_with('/') == first.starts_with('/')))
    else {
        return fail("give a list of paths that are all absolute, or all relative");
    };
    let shared = paths
        .iter()
        .map(|path| names(path).zip(names(first)).take_while(|(a, b)| a == b).count())
        .min();
    let root = if first.starts_with('/') { "/" } else { "" };
    Ok(format!("{root}{}", names(first).take(shared.unwrap_or(0)).collect::<Vec<_>>().join("/"))
        .into())
}

/// `C:` or `\\server\share`, and the rest.
fn drive(path: &str) -> (&str, &str) {
    let separators: Vec<_> = path.match_indices(['/', '\\']).map(|(offset, _)| offset).collect();
    path.split_at(match separators[..] {
        [0, 1, _, end, ..] => end,
        [0, 1, ..] => path.len(),
        _ if path.get(1..2) == Some(":") => 2,
        _ => 0,
    })
}

fn is_uri(call: &Call<'_, '_>, schemes: Option<Value>) -> Result<bool> {
    match schemes.or(call.optional("schemes").cloned()) {
        Some(schemes) if schemes.truthy()? => {
            schemes.contains(&url_parts(call.subject.as_str()?)?.as_map()?["scheme"])
        }
        _ => Ok(true),
    }
}

/// As Python splits a URL: without checking or tidying any part.
fn url_parts(url: &str) -> Result<Value> {
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let (scheme, rest) =
        url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", url));
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (location, path) = rest
        .strip_prefix("//")
        .map_or(("", rest), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
    let (login, address) = location
        .rsplit_once('@')
        .map_or((None, location), |(login, address)| (Some(login), address));
    let (host, port) = match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.trim_start_matches(':')),
        None => address.split_once(':').unwrap_or((address, "")),
    };
    let port = match port.parse::<u16>() {
        Ok(port) => i64::from(port).into(),
        Err(_) if port.is_empty() => Value::Null,
        Err(_) => return fail("the URL's port is not a number up to 65535"),
    };
    let optional = |text: Option<&str>| text.map(Value::from).unwrap_or_default();
    Ok(Value::map([
        ("fragment", fragment.into()),
        ("hostname", optional(Some(host.to_lowercase().as_str()).filter(|host| !host.is_empty()))),
        ("netloc", location.into()),
        ("password", optional(login.and_then(|login| Some(login.split_once(':')?.1)))),
        ("path", path.into()),
        ("port", port),
        ("query", query.into()),
        ("scheme", scheme.to_lowercase().into()),
        ("username", optional(login.and_then(|login| login.split(':').next()))),
    ]))
}
