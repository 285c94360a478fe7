//! Checks the uses of the registry's lookups.

use super::Loader;
use crate::refusal::Refusal;
use crate::registry::PluginKind;
use crate::template::{ForeignLookup, unknown_lookup};

impl Loader<'_> {
    pub(super) fn check_lookup(&mut self, ForeignLookup { name, options, place }: &ForeignLookup) {
        let Some(plugin) = self.store.plugins.find(PluginKind::Lookup, name) else {
            return self.unsupported(place, unknown_lookup(name, &self.store).message);
        };
        if self.is_dormant {
            return;
        }
        self.survey.plugins.extend(plugin.names().into_iter().next());
        let options: Vec<_> =
            options.iter().map(|(name, value)| (name.as_str(), value.as_ref())).collect();
        for bad in plugin.check(&options) {
            let refusal = place.invalid(format!("the lookup '{name}': {}", bad.message));
            self.findings.refusals.insert(Refusal { unsupported: bad.unsupported, ..refusal });
        }
    }
}
