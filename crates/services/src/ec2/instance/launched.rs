//! Reads new instances back whole, since a launch can take less than it was sent.

use std::collections::BTreeSet;

use settle_engine::patience::STALE_READS;
use settle_engine::prelude::*;

use super::apply;
use super::changes::{self, Change, Needs};
use super::fleet::Fleet;
use super::options::Settings;
use crate::ec2::view::Instance;

const PAUSE: Duration = Duration::from_secs(2);

/// Applies what a running instance can be given. Anything else is logged against its instance.
pub(super) async fn read_back(
    context: &Context<'_>,
    settings: &Settings,
    fleet: &mut Fleet,
) -> Result<()> {
    // A template may have brought tags of its own.
    let settings = &Settings { purge_tags: false, ..settings.clone() };
    let (lag_ends, mut tried) =
        (context.clock().after(STALE_READS), fleet.record.abandoned.clone());
    loop {
        let may_lag = context.clock().now() < lag_ends;
        let (mut fixable, lasting): (Vec<_>, Vec<_>) =
            differences(context, settings, fleet).await?.into_iter().partition(|(_, change)| {
                change.call.is_some() && matches!(change.needs, Needs::Nothing | Needs::Running)
            });
        fixable.retain(|(id, change)| tried.insert((id.clone(), change.option.clone())));
        if !fixable.is_empty() {
            apply::run(context, settings, fleet, fixable).await?;
        }
        if lasting.is_empty() || !may_lag {
            for (id, Change { option, .. }) in lasting {
                let cause = format!("AWS accepted the launch, but shows another `{option}`");
                fleet.roster.log.trouble(&id, Finding::failed(cause));
            }
            return Ok(());
        }
        context.progress("AWS does not show the new instances as asked yet");
        context.pause(PAUSE).await?;
        let ids: BTreeSet<String> = lasting.into_iter().map(|(id, _)| id).collect();
        fleet.roster.refresh(context, &Vec::from_iter(ids)).await?;
    }
}

async fn differences(
    context: &Reader<'_>,
    settings: &Settings,
    fleet: &mut Fleet,
) -> Result<Vec<(String, Change)>> {
    let launched =
        fleet.launched().into_iter().filter(|it| !fleet.roster.log.stuck.contains(&it.id));
    let launched: Vec<Instance> = launched.cloned().collect();
    let (launched, mut all): (Vec<&Instance>, _) = (launched.iter().collect(), Vec::new());
    if !launched.is_empty() {
        let read = fleet.details.read(context, settings, &launched);
        context.optional("read all of a new instance back", read).await?;
    }
    for instance in launched {
        for change in changes::of(settings, instance, &fleet.details) {
            if is_imposed(&change) {
                context.warn(format!("AWS has turned `{}` on by itself.", change.option));
            } else if change.after != "" {
                all.push((instance.id.clone(), change));
            }
        }
    }
    Ok(all)
}

/// An account can encrypt every new volume, and some types are always optimised.
fn is_imposed(change: &Change) -> bool {
    change.before == true
        && (change.option == "ebs_optimized" || change.option.ends_with(".encrypted"))
}
