//! Keys that are written down: in options, variables or files.

use aws_credential_types::Credentials;
use settle_python::{LINE_BREAKS, expand_user, strip};

use super::files::{Flaw, Section, read_sections};
use super::settings::{Environment, Keys, Sourced};
use crate::secret::Secret;

const ACCESS_KEY: &str = "aws_access_key_id";
const SECRET_KEY: &str = "aws_secret_access_key";

impl Keys {
    /// Refuses a key that could sign nothing, and says where it is set.
    pub fn checked(
        access_key: Sourced<String>,
        secret_key: Sourced<String>,
        session_token: Option<Sourced<String>>,
    ) -> Result<Self, String> {
        for Sourced { value, source } in session_token.iter().chain([&access_key]) {
            check_header(value, source)?;
        }
        if access_key.value.contains([' ', '"', '\'']) {
            return Err(format!(
                "{} holds a space or a quote; quotes, and a comment on the same line, count as \
                 part of a value",
                access_key.source
            ));
        }
        // The secret key is not sent, and other services than AWS's allow any letter in it.
        refuse_stray(secret_key.value.chars().find(|it| it.is_control()), &secret_key.source)?;
        Ok(Self {
            access_key: access_key.value,
            secret_key: Secret::new(secret_key.value),
            session_token: session_token.map(|token| Secret::new(token.value)),
        })
    }

    pub(super) fn credentials(&self) -> Credentials {
        let token = self.session_token.as_ref().map(|token| token.expose().to_owned());
        Credentials::new(&self.access_key, self.secret_key.expose(), token, None, "keys")
    }
}

pub(super) fn check_header(text: &str, source: &str) -> Result<(), String> {
    refuse_stray(text.chars().find(|letter| !(' '..='~').contains(letter)), source)
}

/// The same check, for credentials that a program or a cache has supplied.
pub(super) fn check_supplied(credentials: &Credentials, supplier: &str) -> Result<(), String> {
    let part = |text: &str, name| Sourced::new(text.to_owned(), format!("{name} from {supplier}"));
    Keys::checked(
        part(credentials.access_key_id(), "the access key"),
        part(credentials.secret_access_key(), "the secret key"),
        credentials.session_token().map(|token| part(token, "the session token")),
    )
    .map(drop)
}

fn refuse_stray(stray: Option<char>, source: &str) -> Result<(), String> {
    let name = match stray {
        None => return Ok(()),
        Some('\r') => "a carriage return, as a file with Windows line ends leaves behind".into(),
        Some('\n') => "a line break".into(),
        Some(other) => format!("the character U+{:04X}", u32::from(other)),
    };
    Err(format!("{source} holds {name}; remove it, since no request can be signed with it"))
}

pub(super) fn in_environment(environment: &Environment) -> Result<Option<Keys>, String> {
    let Some(access_key) = environment.first(&["AWS_ACCESS_KEY_ID"]) else { return Ok(None) };
    let secret_key = (environment.first(&["AWS_SECRET_ACCESS_KEY"]))
        .ok_or("AWS_ACCESS_KEY_ID is set, and AWS_SECRET_ACCESS_KEY is not")?;
    let token = environment.first(&["AWS_SECURITY_TOKEN", "AWS_SESSION_TOKEN"]);
    Keys::checked(access_key, secret_key, token).map(Some)
}

pub(super) fn has_either_key(section: &Section) -> bool {
    section.has(ACCESS_KEY) || section.has(SECRET_KEY)
}

pub(super) fn in_section(section: &Section) -> Result<Option<Keys>, String> {
    let older = section.has("aws_security_token");
    let Some((access_key, secret_key)) = pair_in(section)? else { return Ok(None) };
    let token = section.get(if older { "aws_security_token" } else { "aws_session_token" })?;
    Keys::checked(access_key, secret_key, token).map(Some)
}

type Pair = (Sourced<String>, Sourced<String>);

fn pair_in(section: &Section) -> Result<Option<Pair>, String> {
    let Some(access_key) = section.optional(ACCESS_KEY)? else { return Ok(None) };
    let secret_key = (section.optional(SECRET_KEY)?)
        .ok_or_else(|| format!("{} has no `{SECRET_KEY}` beside it", access_key.source))?;
    Ok(Some((access_key, secret_key)))
}

/// The files of EC2's first tools and of boto 2, which botocore puts before the machine's role.
pub(super) fn in_older_files(environment: &Environment) -> Result<Option<Keys>, String> {
    if let Some(path) = environment.get("AWS_CREDENTIAL_FILE") {
        let path = expand_user(path, |name| environment.0.get(name));
        let text = std::fs::read_to_string(&path)
            .map_err(|error| format!("cannot read {path} (from AWS_CREDENTIAL_FILE): {error}"))?;
        let last = |key: &str| {
            let mut settings = text.rsplit(LINE_BREAKS).filter_map(|line| line.split_once('='));
            let (_, value) = settings.find(|(name, _)| strip(name) == key)?;
            Some(Sourced::new(strip(value).to_owned(), format!("`{key}` in {path}")))
        };
        if let Some(access_key) = last("AWSAccessKeyId") {
            let secret_key =
                last("AWSSecretKey").ok_or_else(|| format!("{path} has no `AWSSecretKey`"))?;
            return Keys::checked(access_key, secret_key, None).map(Some);
        }
    }
    let named = environment.0.get("BOTO_CONFIG").map(|path| vec![path.as_str()]);
    for path in named.unwrap_or_else(|| vec!["/etc/boto.cfg", "~/.boto"]) {
        let sections = read_sections(path, environment)
            .map_err(|(Flaw::Unreadable(reason) | Flaw::Invalid(reason))| reason)?;
        if let Some((_, section)) = sections.iter().find(|(name, _)| name == "Credentials")
            && let Some((access_key, secret_key)) = pair_in(section)?
        {
            return Keys::checked(access_key, secret_key, None).map(Some);
        }
    }
    Ok(None)
}
