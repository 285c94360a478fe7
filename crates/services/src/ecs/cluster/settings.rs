//! What UpdateCluster sets.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::Options;
use crate::ecs::namespace;
use crate::ecs::service::fields::laid_over;

const DEFAULTS: &str = "serviceConnectDefaults";
/// Among a found cluster's members: whether its default namespace is the one that the task names.
pub(super) const HAS_NAMESPACE: &str = "hasNamespace";

impl Options {
    fn namespace(&self) -> Option<&str> {
        self.service_connect_defaults.as_ref()?["namespace"].as_str()
    }

    /// ECS creates a namespace that does not exist, so the name is looked up on each read.
    pub(super) async fn note_namespace(&self, reader: &Reader<'_>, held: &mut Held) -> Result<()> {
        let shown = held.member(DEFAULTS)["namespace"].as_str();
        if let Some((name, shown)) = filled(self.namespace()).zip(filled(shown)) {
            let is_same = name == shown
                || namespace::arn(reader, name).await?.is_some_and(|arn| arn == shown);
            held.members.insert(HAS_NAMESPACE.into(), is_same.into());
        }
        Ok(())
    }

    pub(super) fn settings(&self, held: &Held) -> [Field; 3] {
        let settings = self.settings.clone().filter(|it| !it.is_empty()).map(|given| {
            let others = held.member("settings").as_array().into_iter().flatten();
            let others = others.filter(|it| given.iter().all(|own| own["name"] != it["name"]));
            Vec::from_iter(given.iter().chain(others).cloned())
        });
        let configuration = (self.configuration.as_ref().filter(|it| **it != json!({})))
            .map(|given| laid_over(held.member("configuration"), given));
        let shown = held.member(DEFAULTS)["namespace"].as_str().unwrap_or_default();
        let likeness = match held.member(HAS_NAMESPACE).as_bool() {
            Some(is_same) => Some(Likeness::of(is_same)),
            // A reply has the ARN, and only a read can say of what.
            None => filled(self.namespace()).and(filled(Some(shown))).map(|_| Likeness::Same),
        };
        let namespace = Field::new("service_connect_defaults", shown, self.namespace());
        [
            held.field("settings", "settings", settings).unordered(),
            held.field("configuration", "configuration", configuration),
            namespace.taken_as(likeness).sent_as(json!({DEFAULTS: self.service_connect_defaults})),
        ]
        .map(|field| field.set_by(&ecs::UPDATE_CLUSTER))
    }
}
