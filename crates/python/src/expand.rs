//! `os.path.expandvars` and `os.path.expanduser`.

use uzers::os::unix::UserExt;

/// Both, in the order in which Ansible applies them to a path or to a command's word.
pub fn expand<T: AsRef<str>>(text: &str, variable: impl Fn(&str) -> Option<T>) -> String {
    expand_user(&expand_variables(text, &variable), variable)
}

/// Replaces `$NAME` and `${NAME}`. Whatever names no variable stays as it is.
pub fn expand_variables<T: AsRef<str>>(text: &str, variable: impl Fn(&str) -> Option<T>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, tail) = braced.unwrap_or_else(|| {
            let end = after.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            after.split_at(end.unwrap_or(after.len()))
        });
        match variable(name) {
            Some(value) => expanded.extend([before, value.as_ref()]),
            None => expanded.push_str(&rest[..rest.len() - tail.len()]),
        }
        rest = tail;
    }
    expanded + rest
}

/// Replaces a leading `~` or `~user`, unless there is no such user.
pub fn expand_user<T: AsRef<str>>(text: &str, variable: impl Fn(&str) -> Option<T>) -> String {
    let Some(after) = text.strip_prefix('~') else { return text.to_owned() };
    let (name, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
    let home_of = |user: uzers::User| user.home_dir().to_str().map(str::to_owned);
    let home = match (name, variable("HOME")) {
        ("", Some(home)) => Some(home.as_ref().to_owned()),
        ("", None) => uzers::get_user_by_uid(uzers::get_current_uid()).and_then(home_of),
        _ => uzers::get_user_by_name(name).and_then(home_of),
    };
    match home.map(|home| format!("{}{rest}", home.trim_end_matches('/'))) {
        Some(path) if path.is_empty() => "/".to_owned(),
        Some(path) => path,
        None => text.to_owned(),
    }
}
