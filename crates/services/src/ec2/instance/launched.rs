//! Reads new instances back whole, since a launch can take less than it was sent.

use settle_engine::prelude::*;

use super::apply;
use super::changes::{self, Change, Needs};
use super::fleet::Fleet;
use super::settings::Settings;
use crate::ec2::view::{Instance, distinct};

/// Applies what a running instance can be given. Anything else is logged against its instance.
pub(super) async fn read_back(context: &Context<'_>, fleet: &mut Fleet<'_>) -> Result<()> {
    // A template may have brought tags of its own.
    let settings = &Settings { purge_tags: false, ..fleet.wanted.settings.clone() };
    let (mut tried, mut lasting) = (fleet.record.abandoned.clone(), Vec::<Change>::new());
    let look = async || {
        fleet.roster.refresh(context, &distinct(lasting.iter().map(|it| &it.id))).await?;
        lasting = differences(context, settings, fleet).await?;
        let is_fixable = |it: &mut Change| {
            it.call.is_some() && matches!(it.needs(), Needs::Nothing | Needs::Running)
        };
        let fixable = lasting.extract_if(.., is_fixable).filter(|it| tried.insert(it.key()));
        apply::run(context, settings, fleet, fixable.collect()).await?;
        if !lasting.is_empty() {
            context.progress("AWS does not show the new instances as asked yet");
        }
        Ok(lasting.is_empty().then_some(()))
    };
    context.look_for(look).await?;
    for Change { id, option, .. } in lasting {
        let cause = format!("AWS accepted the launch, but shows another `{option}`");
        fleet.roster.log.trouble(&id, Finding::failed(cause));
    }
    Ok(())
}

async fn differences(
    context: &Reader<'_>,
    settings: &Settings,
    fleet: &mut Fleet<'_>,
) -> Result<Vec<Change>> {
    let launched =
        fleet.launched().into_iter().filter(|it| !fleet.roster.log.stuck.contains(&it.id));
    let launched: Vec<Instance> = launched.cloned().collect();
    let launched = Vec::from_iter(&launched);
    let read = fleet.details.read(context, settings, &launched);
    context.optional("read all of a new instance back", read).await?;
    let of = |instance| changes::of(settings, instance, &fleet.details);
    let mut all = Vec::from_iter(launched.into_iter().flat_map(of).filter(|it| it.after != ""));
    for Change { option, .. } in all.extract_if(.., |change| is_imposed(change)) {
        context.warn(format!("AWS has turned `{option}` on by itself."));
    }
    Ok(all)
}

/// An account can encrypt every new volume, and some types are always optimised.
fn is_imposed(change: &Change) -> bool {
    change.before == true
        && (change.option == "ebs_optimized" || change.option.ends_with(".encrypted"))
}
