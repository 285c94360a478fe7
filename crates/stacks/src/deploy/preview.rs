//! A change set as the user is shown it, through its nested stacks.

use settle_engine::prelude::*;
use settle_services::cloudformation::change_set::ChangeSet;
use settle_services::cloudformation::changes::{self, Change};
use settle_services::cloudformation::loss::{self, Known, Loss, Sides};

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
        let listed = match change_set {
            Some(change_set) => changes::list(context, change_set).await?,
            None => Vec::new(),
        };
        let changes = listed.iter().map(|(path, change)| Change::new(path, change)).collect();
        let losses = match change_set {
            Some(_) => {
                let sides = Sides {
                    deployed: site.deployed_template.as_ref(),
                    wanted: Some(&site.stack.template),
                    before: site.deployed_values(),
                    after: site.values(&site.parameters),
                    nested: &site.nested,
                };
                Box::pin(loss::find(context, sides, Known::Changes(listed))).await?
            }
            None => Vec::new(),
        };
        let mut settings = if change_set.is_some() { site.changed_settings() } else { Vec::new() };
        let role = site.new_role().filter(|_| change_set.is_some());
        settings.extend(role.map(|arn| format!("execution role {arn}")));
        let protection = site.new_protection().map(|on| if on { "on" } else { "off" });
        settings.extend(protection.map(|state| format!("termination protection {state}")));
        Ok(Self {
            stack: site.stack.id.clone(),
            environment: site.place.to_string(),
            creates: site.live().is_none(),
            changes,
            settings,
            losses,
        })
    }
}
