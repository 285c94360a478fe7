//! The CDK's settings: a project's cdk.json, over the user's ~/.cdk.json.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::manifest::{self, Tag, read_json};
use crate::Error;

const NAME: &str = "cdk.json";
const USUAL_OUTPUT: &str = "cdk.out";

/// The settings that bear on where or what the CDK deploys. The others steer synthesis, which is
/// over by now, or commands that settle does not stand in for.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    /// A command, or the folder of a ready assembly.
    app: Option<Value>,
    output: Option<String>,
    profile: Option<String>,
    region: Option<String>,
    proxy: Option<String>,
    ca_bundle_path: Option<String>,
    outputs_file: Option<String>,
    tags: Option<Vec<Tag>>,
    rollback: Option<bool>,
    plugin: Option<Value>,
}

pub struct Setting {
    pub value: String,
    /// Such as "`profile` in app/cdk.json".
    pub source: String,
}

#[derive(Default)]
pub struct Project {
    /// What is to be deployed: an assembly, or a template, to which no setting applies.
    pub path: PathBuf,
    pub profile: Option<Setting>,
    pub region: Option<Setting>,
    pub proxy: Option<Setting>,
    pub ca_bundle: Option<PathBuf>,
    pub outputs_file: Option<PathBuf>,
    /// As in the CDK, they stand in for those of each stack.
    pub tags: Option<BTreeMap<String, String>>,
    pub disables_rollback: bool,
}

impl Project {
    /// `path` is a project's folder, an assembly or its manifest, or a template.
    pub fn read(path: &Path, home: Option<&Path>) -> Result<Self, Error> {
        let folder = match path.parent() {
            Some(parent) if path.ends_with(manifest::NAME) => parent,
            _ if path.is_dir() => path,
            _ => return Ok(Self { path: path.into(), ..Self::default() }),
        };
        // A web app's own manifest.json can lie at the top of a project. An assembly has a file
        // named cdk.out, and may have been copied together with its cdk.json.
        let usual = path.join(USUAL_OUTPUT);
        let is_project = usual.is_dir() || (path.join(NAME).exists() && !usual.is_file());
        let root = if is_project { path.into() } else { root_of(folder) };
        let mut files = Vec::new();
        for file in [root.join(NAME)].into_iter().chain(home.map(|home| home.join(".cdk.json"))) {
            if file.exists() {
                files.push((read_json::<File>(&file)?, file.display().to_string()));
            }
        }
        let is_given = |plugins: &Value| plugins.as_array().is_none_or(|it| !it.is_empty());
        if let Some((_, file)) = files.iter().find(|(it, _)| it.plugin.iter().any(is_given)) {
            let message = "`plugin` can choose the account's credentials, and settle runs no plugins. \
                Remove the setting and give --profile, or use `cdk deploy`";
            return Err(Error::new(file, None, message));
        }
        let setting = |name: &str, pick: fn(&File) -> Option<&str>| {
            let (value, file) = files.iter().find_map(|(it, file)| Some((pick(it)?, file)))?;
            let source = format!("`{name}` in {file}");
            (!value.is_empty()).then(|| Setting { value: value.into(), source })
        };
        let within = |setting: Setting| root.join(setting.value);
        let ready = setting("app", |it| it.app.as_ref()?.as_str());
        let output = ready.filter(|app| root.join(&app.value).is_dir());
        let output = output.or_else(|| setting("output", |it| it.output.as_deref()));
        let usual = root.join(USUAL_OUTPUT);
        let path = match output {
            Some(output) if is_project => within(output),
            None if is_project => usual,
            Some(Setting { value, source })
                if is_same(folder, &usual) && !is_same(folder, &root.join(&value)) =>
            {
                let message = format!(
                    "this assembly is left over, since {source} has the app's in {value}; name that, or the project's folder"
                );
                return Err(Error::new(&folder.display().to_string(), None, message));
            }
            _ => path.into(),
        };
        let tags = files.iter().find_map(|(it, _)| it.tags.as_ref()).filter(|it| !it.is_empty());
        Ok(Self {
            path,
            profile: setting("profile", |it| it.profile.as_deref()),
            region: setting("region", |it| it.region.as_deref()),
            proxy: setting("proxy", |it| it.proxy.as_deref()),
            ca_bundle: setting("caBundlePath", |it| it.ca_bundle_path.as_deref()).map(within),
            outputs_file: setting("outputsFile", |it| it.outputs_file.as_deref()).map(within),
            tags: tags
                .map(|tags| tags.iter().map(|it| (it.key.clone(), it.value.clone())).collect()),
            disables_rollback: files.iter().find_map(|(it, _)| it.rollback) == Some(false),
        })
    }
}

/// The nearest folder around an assembly that has a cdk.json, or else the current one, where
/// `cdk deploy --app` would look.
fn root_of(assembly: &Path) -> PathBuf {
    let has_settings = |folder: &&Path| folder.join(NAME).exists();
    let whole = assembly.canonicalize().unwrap_or_default();
    let Some(root) = whole.ancestors().find(has_settings) else { return PathBuf::new() };
    // As the user spelled it, where they did.
    let spelled = assembly.ancestors().find(|folder| is_same(folder, root));
    spelled.unwrap_or(root).into()
}

fn is_same(one: &Path, other: &Path) -> bool {
    let whole = |path: &Path| Path::new(".").join(path).canonicalize().ok();
    whole(one).is_some_and(|one| Some(one) == whole(other))
}
