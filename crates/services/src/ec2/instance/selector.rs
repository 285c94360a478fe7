//! Which instances a task means. This is where the module could destroy the wrong things.

use settle_engine::prelude::*;

use super::settings::{Goal, Settings};
use crate::ec2::filters::Filters;
use crate::ec2::view::{self, Instance};

#[derive(Debug)]
pub(super) struct Selector {
    basis: Basis,
    /// The name that the task gives. An instance that has another is never stopped or terminated.
    name: Option<String>,
    disrupts: bool,
}

#[derive(Debug)]
enum Basis {
    /// An empty list of ids or of a filter's values.
    Nothing,
    Ids(Vec<String>, Filters),
    Filters(Filters),
    /// The name, image and network that a launch would have.
    Likeness {
        name: Option<String>,
        by_interfaces: bool,
    },
}

#[derive(Default)]
pub(super) struct Matches {
    pub instances: Vec<Instance>,
    /// Ids that the task gives and cannot act on, each with why.
    pub unusable: Vec<(String, String)>,
}

impl Selector {
    pub fn new(
        ids: Option<Vec<String>>,
        filters: Filters,
        name: Option<String>,
        goal: Goal,
        settings: &Settings,
    ) -> Self {
        let tagged_name = settings.tags.0.get("Name").filter(|name| !name.is_empty()).cloned();
        let network = &settings.network;
        // Beside ids, `tags.Name` only renames. Otherwise it says which instances, as `name` does.
        let name = if ids.iter().flatten().next().is_some() { name } else { tagged_name.clone() };
        let basis = match ids {
            _ if filters.excludes_everything() => Basis::Nothing,
            Some(ids) if !ids.is_empty() => Basis::Ids(ids, filters),
            Some(_) if goal.disrupts() || tagged_name.is_none() => Basis::Nothing,
            _ if !filters.is_empty() => Basis::Filters(filters),
            _ => Basis::Likeness { name: tagged_name, by_interfaces: !network.existing.is_empty() },
        };
        Self { basis, name, disrupts: goal.disrupts() }
    }

    /// It goes by image and subnet alone, which other people's instances share.
    pub fn is_loose(&self) -> bool {
        matches!(self.basis, Basis::Likeness { name: None, by_interfaces: false })
    }

    /// A launched instance could never be one of those that it asks for.
    pub fn rules_out_new(&self) -> bool {
        matches!(self.basis, Basis::Nothing | Basis::Ids(..))
    }

    /// A filter that an instance launched with these settings would not pass.
    pub fn unmet_by(&self, settings: &Settings) -> Option<&str> {
        match &self.basis {
            // A template may bring tags of its own.
            Basis::Filters(filters) if settings.template.is_none() => {
                filters.unmet_by(&settings.tags)
            }
            _ => None,
        }
    }

    pub fn may_disrupt(&self, instance: &Instance) -> bool {
        self.name.as_ref().is_none_or(|name| instance.is_named(name))
    }

    /// Refuses matches of `filters` that the task would rename. Only an id says that that is meant.
    pub fn refuse_to_take_over(&self, instances: &[&Instance]) -> Result<()> {
        let (Basis::Filters(_), Some(name)) = (&self.basis, &self.name) else { return Ok(()) };
        let stranger = |instance: &&Instance| {
            let own = instance.tags.0.get("Name").filter(|own| !own.is_empty() && *own != name)?;
            Some(format!("{} ({own:?})", instance.id))
        };
        let strangers: Vec<String> = instances.iter().filter_map(stranger).collect();
        if strangers.is_empty() {
            return Ok(());
        }
        Err(Finding::refused(format!(
            "`filters` matches instances with other names, which this task would rename {name:?}: {}",
            view::some_of(&strangers)
        ))
        .next_step("Add `tag:Name` to `filters`, or leave out the name. To rename an instance, give `instance_ids`."))
    }

    /// Ends the task if an earlier one would launch instances with all the tags that it selects by.
    pub fn unless_foreseen(&self, context: &Reader<'_>) -> Result<()> {
        let mut tags = match &self.basis {
            Basis::Nothing | Basis::Ids(..) => return Ok(()),
            Basis::Filters(filters) => filters.on_tags().collect(),
            Basis::Likeness { .. } => Vec::new(),
        };
        tags.extend(self.name.iter().map(|name| ("Name", std::slice::from_ref(name))));
        let foreseen = |(key, values): (&str, &[String])| {
            let mut marks = values.iter().map(|value| tagged(key, value));
            marks.find(|mark| context.foreseen(Thing::Ec2, mark).is_some())
        };
        let marks: Option<Vec<String>> = tags.into_iter().map(foreseen).collect();
        marks.iter().flatten().try_for_each(|mark| context.unless_foreseen(Thing::Ec2, mark))
    }

    /// The same for tasks that mean the same instances.
    pub fn key(&self) -> String {
        format!("{:?}", self.basis)
    }

    pub async fn find(
        &self,
        context: &Reader<'_>,
        goal: Goal,
        settings: &Settings,
    ) -> Result<Matches> {
        // What an earlier task launched for this selector must show, or it would be launched twice.
        if let Some(id) = context.doubts().made_as(Thing::Ec2, &self.key()) {
            view::existing(context, &[id]).await?;
        }
        let (filters, name) = match &self.basis {
            Basis::Nothing => return Ok(Matches::default()),
            Basis::Ids(ids, filters) => return self.find_ids(context, goal, ids, filters).await,
            Basis::Filters(filters) => {
                (filters.clone(), self.name.as_ref().filter(|_| self.disrupts))
            }
            Basis::Likeness { name, .. } => {
                (likeness(context, name, settings).await?, name.as_ref())
            }
        };
        if filters.is_empty() {
            return Ok(Matches::default());
        }
        let mut instances = view::matching(context, &filters).await?;
        instances.retain(|it| is_in_play(it, goal) && name.is_none_or(|name| it.is_named(name)));
        Ok(Matches { instances, unusable: Vec::new() })
    }

    async fn find_ids(
        &self,
        context: &Reader<'_>,
        goal: Goal,
        ids: &[String],
        filters: &Filters,
    ) -> Result<Matches> {
        ids.iter().try_for_each(|id| context.unless_foreseen(Thing::Ec2, id))?;
        let (mut instances, unknown) = view::among(context, ids, filters).await?;
        let unknown = unknown.into_iter().map(|id| (id, "there is no such instance".to_owned()));
        let gone = instances.extract_if(.., |it| !is_in_play(it, goal));
        let gone = gone.map(|it| (it.id.clone(), format!("it is {}", it.standing())));
        let unusable = unknown.chain(gone).filter(|_| goal != Goal::Terminated).collect();
        for spared in instances.extract_if(.., |it| self.disrupts && !self.may_disrupt(it)) {
            let name = self.name.as_deref().unwrap_or_default();
            context.warn(format!("{} is not named {name:?}, so it is left alone.", spared.id));
        }
        Ok(Matches { instances, unusable })
    }
}

fn tagged(key: &str, value: &str) -> String {
    format!("instances whose {key} is {value}")
}

/// Tells later tasks in check mode by which tags they would find the new instances.
pub(super) fn would_launch(context: &Reader<'_>, settings: &Settings) {
    for (key, value) in &settings.tags.0 {
        context.would_make(Thing::Ec2, &[&tagged(key, value)]);
    }
}

/// A task that terminates still waits for those that are shutting down.
fn is_in_play(instance: &Instance, goal: Goal) -> bool {
    let state = instance.state();
    state.is_alive() || (goal == Goal::Terminated && state != view::State::Terminated)
}

async fn likeness(
    context: &Reader<'_>,
    name: &Option<String>,
    settings: &Settings,
) -> Result<Filters> {
    let (network, mut filters) = (&settings.network, Filters::default());
    if !network.existing.is_empty() && (name.is_none() || network.subnet.is_none()) {
        let ids = network.existing.iter().map(|interface| &interface.id);
        filters = filters.and("network-interface.network-interface-id", ids);
    } else if settings.template.is_none() {
        filters = filters.and("subnet-id", [network.primary_subnet(context).await?]);
    } else if name.is_some() {
        // A launch goes where the task says, whatever the template says.
        if let Some(subnet) = network.named_subnet() {
            filters = filters.and("subnet-id", [subnet]);
        } else if let Some(zone) = &network.zone {
            filters = filters.and("availability-zone", [zone]);
        }
    }
    for (filter, value) in [("tag:Name", name), ("image-id", &settings.image)] {
        if value.is_some() {
            filters = filters.and(filter, value);
        }
    }
    Ok(filters)
}
