//! IAM's rules for names and paths.

use settle_engine::prelude::*;

pub(super) fn check_name(option: &str, name: &str, longest: usize) -> Result<()> {
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "_+=,.@-".contains(letter);
    refuse_if(
        !(1..=longest).contains(&name.len()) || !name.chars().all(is_legal),
        &format!("`{option}` takes 1 to {longest} letters, digits and _+=,.@-, not {name:?}"),
    )
}

pub(super) fn check_path(path: Option<&str>) -> Result<()> {
    let is_legal = |path: &str| path.starts_with('/') && path.ends_with('/');
    refuse_if(!path.is_none_or(is_legal), "`path` must begin and end with a slash")
}

pub(super) fn between_slashes(path: String) -> String {
    match path.trim_matches('/') {
        "" => "/".into(),
        inner => format!("/{inner}/"),
    }
}

/// The last part of an ARN, such as `role/shop/web`.
pub(super) fn resource(kind: &str, path: Option<&str>, name: &str) -> String {
    format!("{kind}{}{name}", path.unwrap_or("/"))
}
