//! What a module's examples need around them, from `settings/MODULE.yml`.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_engine::Module;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setting {
    /// A world in which the ids that the examples name exist.
    pub world: Value,
    /// The options that name the thing. Every task takes them from the first example.
    pub identity: Vec<String>,
    /// Options that every task gets, such as those for which the examples have a variable.
    pub given: Map<String, Value>,
    /// The same for a task that deletes.
    pub deleting: Map<String, Value>,
    /// What sets apart a second thing, which tasks must leave alone. No write may mention the first value.
    pub bystander: Map<String, Value>,
    /// AWS lets two be made that look alike. The truth has room for one, so no other actor creates
    /// it, and any twin is a task's fault.
    pub has_twins: bool,
    /// Further options that no task leaves out.
    kept: Vec<String>,
}

impl Setting {
    /// With no file, the account is empty and the first option that ends in `name` names the thing.
    #[allow(clippy::panic, reason = "a setting that is skipped would leave its module untested")]
    pub fn of(module: &Module, first: &Map<String, Value>) -> Option<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("settings");
        let file = folder.join(module.short_name()).with_extension("yml");
        let mut setting: Self = match std::fs::read_to_string(&file) {
            Ok(text) => serde_saphyr::from_str(&text)
                .unwrap_or_else(|error| panic!("{}: {error}", file.display())),
            Err(_) => Self::default(),
        };
        if setting.world.is_null() {
            setting.world = json!({});
        }
        if let Err(error) = settle_sandbox::World::parse("world", &setting.world.to_string()) {
            panic!("{}: {error}", file.display());
        }
        if setting.identity.is_empty() {
            let name = module.options.iter().find(|it| it.name.ends_with("name"))?.name;
            let other = format!("{}2", first.get(name)?.as_str()?);
            setting.identity.push(name.into());
            setting.bystander.entry(name).or_insert(other.into());
        }
        Some(setting)
    }

    pub fn keeps(&self, option: &str) -> bool {
        let mut named = self.identity.iter().chain(&self.kept).chain(self.given.keys());
        named.any(|it| it == option)
    }
}
