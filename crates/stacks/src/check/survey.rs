//! Everything that is known before a deployment: AWS's side, the graph, the pacing, the problems.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use settle_engine::prelude::*;
use settle_services::cloudformation::status::{Action, Phase};
use settle_template::concurrency::{Edge, Schedule};
use settle_template::graph::{Graph, Id, Input, Node};
use settle_template::{Template, changed_resources};

use super::access::Access;
use super::report::{Ordering, Report, Summary};
use super::site::Site;
use super::target::{Selection, Target, refusal};
use super::{assets, concurrency, providers, stacks};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Check,
    Deploy { pace: bool, disable_rollback: bool },
}

pub(crate) struct Survey<'a> {
    /// In the assembly's order.
    pub sites: Vec<Site<'a>>,
    /// For each stack, those that must have ended before it starts.
    pub after: Vec<Vec<usize>>,
    pub report: Report,
}

/// What each kind of check looks at.
pub(super) struct Scene<'s, 'a> {
    pub access: &'s Access<'a>,
    pub target: &'s Target,
    pub purpose: Purpose,
    pub sites: &'s [Site<'a>],
    pub graph: &'s Graph<'a>,
}

impl<'a> Scene<'_, 'a> {
    pub fn changing(&self) -> impl Iterator<Item = (Id, &Site<'a>)> {
        self.sites.iter().enumerate().filter(|(_, site)| site.may_change())
    }

    /// The nodes of the chosen stacks.
    pub fn nodes(&self) -> impl Iterator<Item = (Id, &Node)> {
        self.graph.existing().filter(|(_, node)| self.sites[node.stack].selected)
    }
}

impl<'a> Survey<'a> {
    pub async fn new(
        access: &Access<'a>,
        target: &Target,
        selection: &'a Selection,
        purpose: Purpose,
    ) -> Result<Self> {
        let all = selection.assembly.stacks.iter().zip(&selection.selected);
        let mut sites =
            try_join_all(all.map(|(stack, chosen)| Site::observe(access, target, stack, *chosen)))
                .await?;
        if purpose != Purpose::Check
            && let Some(finding) = sites
                .iter()
                .filter(|site| site.selected)
                .find_map(|site| site.context.as_ref().err())
        {
            return Err(finding.clone());
        }
        refuse_namesakes(&sites)?;
        let input = |site: &Site<'a>| Input {
            stack: site.stack,
            values: site.values(&site.parameters),
            environment: sites
                .iter()
                .position(|other| other.place == site.place)
                .unwrap_or_default(),
        };
        let mut graph = Graph::new(sites.iter().map(input).collect()).map_err(refusal)?;
        for (id, node) in graph.existing().filter(|(_, node)| node.parent.is_some()) {
            let nested = node.level.as_ref().map(|level| level.template.clone());
            sites[node.stack]
                .nested
                .extend(nested.map(|it| (graph.logical_path(id).join("/"), it)));
        }

        let mut kept = Schedule::new(&graph, BTreeSet::new());
        for (id, site) in sites.iter_mut().enumerate() {
            if let Some(deployed) = &site.deployed_template
                && !matches!(purpose, Purpose::Deploy { pace: false, .. })
            {
                kept.keep(id, deployed);
            }
            site.paced = kept.templates(id).map_err(refusal)?;
        }
        let kept = kept.edges;
        for (id, site) in sites.iter_mut().enumerate() {
            compare(site, id, &mut graph)?;
        }

        let mut report = Report::default();
        let mut schedule = Schedule::new(&graph, kept.clone());
        let scene = Scene { access, target, purpose, sites: &sites, graph: &graph };
        concurrency::check(&scene, &mut schedule, &mut report).await?;
        for (id, site) in sites.iter_mut().enumerate().filter(|(_, site)| site.may_change()) {
            site.paced = schedule.templates(id).map_err(refusal)?;
        }

        let scene = Scene { access, target, purpose, sites: &sites, graph: &graph };
        providers::check(&scene, &mut report);
        stacks::check(&scene, &mut report).await?;
        assets::check(&scene, &mut report).await?;
        summarise(&scene, &schedule.edges, &kept, &mut report);
        let after =
            |id: usize| sites[id].stack.after.iter().copied().chain(schedule.added(id)).collect();
        Ok(Self { after: (0..sites.len()).map(after).collect(), sites, report })
    }
}

/// CloudFormation would take them for one stack, and the second would delete the first's resources.
fn refuse_namesakes(sites: &[Site<'_>]) -> Result<()> {
    let chosen: Vec<_> = sites.iter().filter(|site| site.selected).collect();
    for (at, site) in chosen.iter().enumerate() {
        for other in &chosen[..at] {
            if other.stack.name == site.stack.name && other.place == site.place {
                return Err(Finding::refused(format!(
                    "{} and {} are both the stack {} in {}",
                    other.stack.id, site.stack.id, site.stack.name, site.place
                ))
                .next_step("Choose one of them, or give each its own name, account or region."));
            }
        }
    }
    Ok(())
}

/// Finds out how much of a stack the deployment can touch.
fn compare(site: &mut Site, id: Id, graph: &mut Graph) -> Result<()> {
    if !site.selected {
        graph.leave(id);
        return Ok(());
    }
    if site.stack.template.is_empty {
        site.unchanged = site.context.is_ok() && site.live().is_none();
        graph.leave(id);
        return Ok(());
    }
    let (Some(live), Some(deployed)) = (site.live(), &site.deployed_template) else {
        return Ok(());
    };
    let paced =
        site.paced.text.as_ref().map(|text| Template::parse(text, &site.stack.template.file));
    let paced = paced.transpose().map_err(refusal)?;
    let wanted = paced.as_ref().unwrap_or(&site.stack.template);

    let is_opaque = |node: &Node| match &node.level {
        Some(level) => level.template.reads_from_outside(),
        None => node.is_nested_stack(),
    };
    let can_drift = !site.parameters.uncertain.is_empty()
        || graph.existing().any(|(_, node)| node.stack == id && is_opaque(node));
    let status = &live.status;
    let is_sound = status.phase == Phase::Succeeded || status.is(Action::Update, Phase::RolledBack);
    let matches = wanted.says_the_same_as(deployed) && site.changed_settings().is_empty();
    let unchanged = matches && is_sound && !can_drift;

    if unchanged {
        graph.leave(id);
    } else if status.phase != Phase::Stuck {
        let before = site.deployed_values();
        let after = site.values(&site.parameters);
        let changed =
            changed_resources((deployed, &before), (wanted, &after), &site.parameters.uncertain);
        graph.update(id, deployed, &changed.map_err(refusal)?);
    }
    (site.matches, site.unchanged) = (matches, unchanged);
    Ok(())
}

fn summarise(scene: &Scene, edges: &BTreeSet<Edge>, kept: &BTreeSet<Edge>, report: &mut Report) {
    let Scene { graph, sites, .. } = scene;
    for (id, site) in sites.iter().enumerate().filter(|(_, site)| site.selected) {
        let members =
            || graph.existing().filter(|(_, node)| node.stack == id && node.parent.is_some());
        report.stacks.push(Summary {
            stack: site.stack.id.clone(),
            resources: members().count(),
            custom_resources: members().filter(|(_, node)| node.is_custom()).count(),
            unchanged: site.unchanged,
        });
    }
    for edge in edges {
        let site = &sites[graph.nodes[edge.node].stack];
        if site.may_change() {
            let (waits, after) = (graph.path(edge.node), graph.path(edge.after));
            report.pacing.push(Ordering {
                stack: site.stack.id.clone(),
                waits,
                after,
                kept: kept.contains(edge),
            });
        }
    }
}
