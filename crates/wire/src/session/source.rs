//! Chooses where credentials come from, in botocore's order. Nothing is called or run here.

use super::configured::Configured;
use super::container::ADDRESSES as CONTAINER;
use super::files::{Profile, SharedFiles};
use super::keys;
use super::profile_role::ProfileRole;
use super::settings::{Environment, Identity, Keys, Sourced};
use super::sso::Sso;
use super::web_identity::WebIdentity;

pub(super) struct Chain {
    pub source: Source,
    /// In the order in which they are assumed, the first with the source's credentials.
    pub roles: Vec<ProfileRole>,
}

pub(super) enum Source {
    Keys(Keys),
    WebIdentity(WebIdentity),
    Sso(Sso),
    Login { profile: String, session: String },
    Process(Sourced<String>),
    Container,
    Instance,
}

pub(super) fn choose(configured: Configured<'_>) -> Result<Chain, String> {
    let Configured { settings, files, profile } = configured;
    let only = |source| Ok(Chain { source, roles: Vec::new() });
    // When a profile was asked for, the environment's keys and web identity may be another
    // account's.
    let ambient = match &settings.identity {
        Identity::Keys(keys) => return only(Source::Keys(keys.value.clone())),
        Identity::Profile(_) => &Environment::default(),
        Identity::Ambient => &settings.environment,
    };
    if let Some(keys) = keys::in_environment(ambient)? {
        return only(Source::Keys(keys));
    }
    // The file may hold the very role or keys that are meant.
    if let Some(reason) = &files.unreadable {
        return Err(reason.clone());
    }
    let name = settings.profile_name();
    if name != "default" && files.profile(name).is_none() {
        return Err(format!("the profile `{}` {}", name.escape_debug(), files.absence()));
    }
    if has_role(profile) {
        return through_roles(profile, files, &settings.environment);
    }
    if let Some(source) = of_profile(profile, files, ambient)? {
        return only(source);
    }
    only(match keys::in_older_files(&settings.environment)? {
        Some(keys) => Source::Keys(keys),
        None if settings.environment.first(&CONTAINER).is_some() => Source::Container,
        None => Source::Instance,
    })
}

/// The role of a web identity is assumed in another way.
fn has_role(profile: &Profile) -> bool {
    profile.settings.has("role_arn") && !profile.settings.has("web_identity_token_file")
}

fn of_profile(
    profile: &Profile,
    files: &SharedFiles,
    ambient: &Environment,
) -> Result<Option<Source>, String> {
    if let Some(identity) = WebIdentity::find(profile, ambient)? {
        return Ok(Some(Source::WebIdentity(identity)));
    }
    if let Some(sso) = Sso::find(profile, files)? {
        return Ok(Some(Source::Sso(sso)));
    }
    if let Some(keys) = keys::in_section(&profile.saved)? {
        return Ok(Some(Source::Keys(keys)));
    }
    if let Some(session) = profile.settings.optional("login_session")? {
        return Ok(Some(Source::Login { profile: profile.name.clone(), session: session.value }));
    }
    if let Some(command) = profile.settings.lines("credential_process") {
        return Ok(Some(Source::Process(command.clone())));
    }
    Ok(keys::in_section(&profile.configured)?.map(Source::Keys))
}

fn through_roles(
    selected: &Profile,
    files: &SharedFiles,
    environment: &Environment,
) -> Result<Chain, String> {
    let (mut roles, mut further) = (Vec::<ProfileRole>::new(), None);
    let source = loop {
        let profile = further.as_ref().unwrap_or(selected);
        let (name, settings) = (&profile.name, &profile.settings);
        roles.push(ProfileRole::of(profile)?);
        let named = (settings.optional("source_profile")?, settings.optional("credential_source")?);
        let source = match named {
            (Some(source), None) => source.value,
            (None, Some(source)) => break outside_the_files(name, &source.value, environment)?,
            _ => return Err(needs_source(name)),
        };
        let next = files.profile(&source).ok_or_else(|| {
            format!("`{source}`, the `source_profile` of `{name}`, {}", files.absence())
        })?;
        // A source that has keys ends the chain, even if it has a role too.
        let has_keys = keys::has_either_key(&next.settings);
        if roles.iter().any(|role| role.profile == source) && !(source == *name && has_keys) {
            return Err(needs_source(name));
        }
        if has_keys || !has_role(&next) {
            break of_profile(&next, files, &Environment::default())?.ok_or_else(|| {
                format!("`{source}`, the `source_profile` of `{name}`, has no credentials")
            })?;
        }
        further = Some(next);
    };
    roles.reverse();
    Ok(Chain { source, roles })
}

fn outside_the_files(
    profile: &str,
    source: &str,
    environment: &Environment,
) -> Result<Source, String> {
    let lacking = |what: &str| format!("the `credential_source` of `{profile}` is {what}");
    match source {
        "Environment" => (keys::in_environment(environment)?.map(Source::Keys))
            .ok_or_else(|| lacking("the environment, which has no keys")),
        "EcsContainer" => (environment.first(&CONTAINER).map(|_| Source::Container))
            .ok_or_else(|| lacking(&format!("a container, and {} is not set", CONTAINER[0]))),
        "Ec2InstanceMetadata" => Ok(Source::Instance),
        _ => Err(needs_source(profile)),
    }
}

fn needs_source(profile: &str) -> String {
    format!(
        "the role of profile `{profile}` needs either a `source_profile` that leads to credentials, \
         or a `credential_source` of Environment, EcsContainer or Ec2InstanceMetadata"
    )
}
