//! A change set as the user is shown it, through its nested stacks.

use settle_engine::prelude::*;
use settle_services::cloudformation::change_set::ChangeSet;
use settle_services::cloudformation::changes::{self, Change};
use settle_services::cloudformation::loss::{self, Loss};

use crate::check::site::Site;

#[derive(Debug, Clone, Serialize)]
pub struct Preview {
    pub stack: String,
    /// The account and the region.
    pub environment: String,
    pub creates: bool,
    pub changes: Vec<Change>,
    /// What changes in the stack itself, such as `tags` or `parameter Size`.
    pub settings: Vec<String>,
    pub losses: Vec<Loss>,
}

impl Preview {
    pub(super) async fn new(
        context: &Reader<'_>,
        site: &Site<'_>,
        change_set: Option<&ChangeSet>,
    ) -> Result<Self> {
        let (mut changes, mut losses, mut settings) = (Vec::new(), Vec::new(), Vec::new());
        if let Some(change_set) = change_set {
            changes = changes::list(context, change_set).await?;
            let sides = site.sides(site.stack.template.clone());
            losses = loss::find(context, sides, &site.nested, changes.clone()).await?;
            settings = site.changed_settings();
            settings.extend(site.new_role().map(|arn| format!("execution role {arn}")));
        }
        let protection = site.new_protection().map(|on| if on { "on" } else { "off" });
        settings.extend(protection.map(|state| format!("termination protection {state}")));
        let (stack, environment) = (site.stack.id.clone(), site.place.to_string());
        Ok(Self { stack, environment, creates: site.live().is_none(), changes, settings, losses })
    }
}
