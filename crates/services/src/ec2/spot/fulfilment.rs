//! Follows spot requests to running instances, and tags each thing as it appears.

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::view::{self, Request};
use crate::ec2::batches::in_batches;
use crate::ec2::tag;
use crate::ec2::view::{self as instances, Instance, State, some_of};
use crate::subject::Kind;

pub(super) const SUBJECT: &str = "spot requests to be fulfilled";

pub(super) struct Fulfilment<'a> {
    pub requests: &'a mut Vec<Request>,
    tags: TagChanges,
    /// None when IAM does not let it look.
    instances: Option<BTreeMap<String, Instance>>,
    /// Resources that were sent the tags, and those that need nothing more.
    sent: BTreeSet<String>,
    settled: BTreeSet<String>,
    refusals: Vec<String>,
}

/// What one look shows.
struct Progress {
    untagged: Vec<String>,
    waiting: Vec<String>,
    failures: Vec<String>,
}

impl<'a> Fulfilment<'a> {
    pub fn new(tags: &Tags, requests: &'a mut Vec<Request>) -> Self {
        Self {
            requests,
            tags: TagChanges { set: tags.clone(), remove: Vec::new() },
            instances: Some(BTreeMap::new()),
            sent: BTreeSet::new(),
            settled: BTreeSet::new(),
            refusals: Vec::new(),
        }
    }

    pub async fn run(&mut self, context: &Context<'_>, timeout: Duration) -> Result<()> {
        let deadline = context.clock().after(timeout);
        loop {
            let awaited = Awaited::new(Kind::Spot, view::ids(&*self.requests), "fulfilled");
            let wait = Wait::new(SUBJECT, timeout).ending_at(deadline).awaiting(awaited);
            let look = async |context: &Reader<'_>, _| Ok(self.observe(context).await?.status());
            let untagged = wait.until(context, look).await?;
            if untagged.is_empty() {
                return Ok(());
            }
            self.tag(context, &untagged).await?;
        }
    }

    pub async fn tag_what_shows(&mut self, context: &Context<'_>) -> Result<()> {
        let untagged = self.observe(context).await?.untagged;
        self.tag(context, &untagged).await
    }

    /// The instances that are not known to be terminated.
    pub fn billing(&self) -> Vec<String> {
        let mut ids = view::instance_ids(self.requests);
        ids.retain(|id| self.instance(id).is_none_or(|instance| instance.state().is_alive()));
        ids
    }

    fn instance(&self, id: &str) -> Option<&Instance> {
        self.instances.as_ref()?.get(id)
    }

    async fn tag(&mut self, context: &Context<'_>, ids: &[String]) -> Result<()> {
        ids.iter().for_each(|id| context.doubts().made(Thing::Ec2, id, &[]));
        let write = async |batch: &[String]| {
            tag::calls::write(context, batch, &self.tags).await?;
            self.sent.extend(batch.iter().cloned());
            Ok(())
        };
        for (id, finding) in in_batches(&ec2::CREATE_TAGS, ids, write).await? {
            if finding.is_denied() {
                context.warn(format!("ec2:CreateTags is denied, so settle could not tag {id}."));
            } else {
                self.refusals.push(format!("{id} was not tagged. {}", finding.cause));
            }
            self.settled.insert(id);
        }
        Ok(())
    }

    /// Every resource that should carry the tags and is not known to.
    fn unsettled(&self) -> Vec<String> {
        let mut ids = self.billing();
        for instance in self.billing().iter().filter_map(|id| self.instance(id)) {
            ids.extend(instance.block_device_mappings.iter().map(|it| it.ebs.volume_id.clone()));
            let interfaces = instance.network_interfaces.iter();
            ids.extend(interfaces.map(|it| it.network_interface_id.clone()));
        }
        ids.extend(view::ids(self.requests.iter().filter(|it| !self.tags.shown_in(&it.tags))));
        ids.retain(|id| !self.tags.is_empty() && !self.settled.contains(id));
        instances::distinct(ids)
    }

    async fn read_tags(&mut self, context: &Reader<'_>) -> Result<()> {
        let ids = self.unsettled();
        match context.optional("read the tags back", tag::calls::read(context, &ids)).await? {
            Some(mut tags) => {
                tags.retain(|_, tags| self.tags.shown_in(tags));
                self.settled.extend(tags.into_keys());
            }
            None => self.settled.extend(self.sent.iter().cloned()),
        }
        Ok(())
    }

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Progress> {
        let requests = view::with_ids(context, &view::ids(&*self.requests)).await?;
        view::update(self.requests, requests);
        let ids = view::instance_ids(self.requests);
        let loss = "see the instances start, or tag their volumes and network interfaces";
        let seen = context.optional(loss, instances::with_ids(context, &ids)).await?;
        match seen.zip(self.instances.as_mut()) {
            Some((seen, known)) => known.extend(seen.into_iter().map(|it| (it.id.clone(), it))),
            None => self.instances = None,
        }
        self.read_tags(context).await?;
        Ok(self.progress())
    }

    fn progress(&self) -> Progress {
        let (mut waiting, mut failures) = (Vec::new(), self.refusals.clone());
        for request in self.requests.iter() {
            let Some(id) = request.instance() else {
                let list = if request.is_over() { &mut failures } else { &mut waiting };
                list.push(request.standing());
                continue;
            };
            match self.instance(id) {
                None if self.instances.is_none() => {}
                None => waiting.push(format!("AWS does not show {id} yet")),
                Some(it) if !it.state().is_alive() => {
                    failures.push(format!("{id} is {}", it.standing()));
                }
                Some(it) if it.state() == State::Pending => {
                    waiting.push(format!("{id} is pending"))
                }
                Some(it) if it.root_device_type == "ebs" && it.block_device_mappings.is_empty() => {
                    waiting.push(format!("{id} shows no volumes yet"));
                }
                Some(_) => {}
            }
        }
        let mut untagged = self.unsettled();
        let sent = untagged.extract_if(.., |id| self.sent.contains(id));
        waiting.extend(sent.map(|id| format!("{id} does not show its tags yet")));
        Progress { untagged, waiting, failures }
    }
}

impl Progress {
    /// It is done with what to tag next, which is nothing when all is done.
    fn status(self) -> Status<Vec<String>> {
        let Self { untagged, waiting, failures } = self;
        if !untagged.is_empty() || (waiting.is_empty() && failures.is_empty()) {
            Status::Done(untagged)
        } else if !waiting.is_empty() {
            Status::Waiting(some_of(&[waiting, failures].concat()))
        } else {
            let cause = "The spot requests did not all give a running, tagged instance";
            Status::Failed(Finding::failed(cause).evidence(failures))
        }
    }
}
