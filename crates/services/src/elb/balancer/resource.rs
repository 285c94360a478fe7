//! A load balancer, for the driver.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use futures_util::future::try_join;
use settle_engine::lookup::{text, with_tags};
use settle_engine::prelude::*;
use settle_wire::api::elbv2::*;

use super::actions::{Groups, items, shares};
use super::asked::{Asked, PROTECTION};
use super::listeners;
use super::view::{self, ARN, LISTENERS, MORE_CERTIFICATES};
use crate::elb::{attributes, tags};
use crate::subject::Kind;

struct Balancer {
    asked: Asked,
    /// What the task gives by name. It is looked up once, beside the first read.
    named: OnceCell<(Groups, Option<Vec<String>>)>,
    /// The ARNs of the listeners that this task has made, by port.
    new_listeners: RefCell<HashMap<String, Value>>,
    /// Its `State`, as the wait for it last saw it.
    state: RefCell<Option<Value>>,
}

pub(super) async fn run(context: &Context<'_>, asked: Asked) -> Result<()> {
    asked.check()?;
    let (named, new_listeners, state) = Default::default();
    drive(context, &Balancer { asked, named, new_listeners, state }).await
}

impl Driven for Balancer {
    fn describe(&self) -> Description {
        let Asked { name, kind, state, .. } = &self.asked;
        let short = if self.asked.is_application() { "app" } else { "net" };
        let resource = format!("loadbalancer/{short}/{name}/0000000000000000");
        Description {
            id: ARN,
            creation: json!({"Type": kind, "Scheme": "internet-facing"}),
            arn: Some(("elasticloadbalancing", resource)),
            awaited: Some((Kind::LoadBalancer.word(), "")),
            ..Description::new("load balancer", name, Thing::LoadBalancer, json!({"Name": name}))
        }
        .living(*state, &CREATE_LOAD_BALANCER, &DELETE_LOAD_BALANCER)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let Asked { name, kind, state, .. } = &self.asked;
        let found = view::find(reader, name).await?;
        let other = found.as_ref().map(|it| text(&it.members, "Type")).filter(|it| it != kind);
        if let Some(other) = other {
            let cause = format!("Load balancer {name} is of type {other}, not {kind}");
            return Err(Finding::refused(cause).next_step("Use the module for that type."));
        }
        let Some(mut held) = found else {
            self.look_up(reader, None).await?;
            return Ok(None);
        };
        if *state == State::Absent {
            let attributes = view::attributes(reader, &held.id).await;
            held.members
                .extend(unless_absent(&DESCRIBE_LOAD_BALANCERS, attributes)?.unwrap_or_default());
            return Ok(Some(held));
        }
        if let Status::Failed(finding) = view::standing(&held) {
            held.condition = Condition::Failed(finding);
        }
        let vpc = text(&held.members, "VpcId").to_owned();
        let whole = view::whole(reader, &self.asked, held);
        Ok(try_join(whole, self.look_up(reader, Some(&vpc))).await?.0)
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let asked = &self.asked;
        let (target_groups, security_groups) = self.named.get().cloned().unwrap_or_default();
        let mut fields = asked.placement(held, security_groups)?;
        fields.push(tags::TAGGING.field(held, asked.tags.as_ref(), asked.purge_tags));
        fields.push(attributes::field(held, &asked.attributes, &MODIFY_LOAD_BALANCER_ATTRIBUTES));
        fields.extend(listeners::fields(asked, held, &target_groups)?);
        Ok(fields)
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let lifted = members(json!({PROTECTION: false}));
        if held.member(&PROTECTION.replace('.', "_")) == "true"
            && self.asked.attributes.get(PROTECTION) != lifted.get(PROTECTION)
        {
            let cause = format!("Load balancer {} is protected from deletion", self.asked.name);
            return Err(Finding::refused(cause)
                .next_step("To delete it all the same, add `deletion_protection: false`."));
        }
        Ok(vec![attributes::field(held, &lifted, &MODIFY_LOAD_BALANCER_ATTRIBUTES)])
    }

    async fn write(&self, context: &Context<'_>, mut write: Write<'_>) -> Result<Option<Held>> {
        let Some(port) = write.options.first().and_then(|it| listeners::port_in(it)) else {
            return write.send().await;
        };
        let (port, is_new) = (port.to_owned(), write.is(&CREATE_LISTENER));
        if write.operation.input.member("ListenerArn").is_some() {
            let made = self.new_listeners.borrow().get(&port).cloned().unwrap_or_default();
            let arn = write.input.entry("ListenerArn").or_insert(made);
            context.saw(Thing::Listener, arn.as_str().as_slice());
        }
        let actions = ["DefaultActions", "Actions"].map(|it| write.input.get(it).cloned());
        // The reply shows a listener, which has the load balancer's ARN too.
        let listener = write.send().await?.filter(|_| is_new);
        let made = listener.map(|it| (port, it.member("ListenerArn").clone()));
        self.new_listeners.borrow_mut().extend(made);
        // ECS may not see at once that these groups have a load balancer.
        for group in actions.iter().flatten().flat_map(items).flat_map(|it| shares(it).into_keys())
        {
            context.doubts().made(Thing::Listener, group, &[]);
        }
        Ok(None)
    }

    /// ELB takes listeners while it sets a load balancer up, so a refused one costs no wait.
    async fn finish(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        let name = &self.asked.name;
        let impairment = match (view::standing(held), self.asked.wait) {
            (Status::Done(impairment), _) => impairment,
            (_, None) => None,
            (_, Some(timeout)) => {
                Wait::new(format!("load balancer {name}"), timeout)
                    .awaiting(Awaited::new(Kind::LoadBalancer, [name.clone()], "active"))
                    .until(context, async |reader, poll| {
                        let now = view::find(reader, name).await?.filter(|it| it.id == held.id);
                        Ok(match now {
                            Some(now) => {
                                self.state.replace(Some(now.member("State").clone()));
                                view::standing(&now)
                            }
                            None if poll.may_lag => Status::Waiting("AWS does not show it".into()),
                            None => Status::Failed(Finding::failed(format!(
                                "The load balancer {name} was deleted before it was active"
                            ))),
                        })
                    })
                    .await?
            }
        };
        impairment.into_iter().for_each(|it| context.warn(it));
        Ok(())
    }

    fn report(&self, context: &Context<'_>, _: &Held, mut after: Held) {
        if self.asked.state == State::Absent || after.id.is_empty() {
            return;
        }
        if matches!(after.condition, Condition::Foreseen) {
            after.members.retain(|member, _| DESCRIBED.contains(&&**member));
            after.members.extend(members(json!({
                "LoadBalancerName": self.asked.name,
                "DNSName": format!("{}-0000000000.elb.invalid", self.asked.name),
                "CanonicalHostedZoneId": "Z0000000000000",
                LISTENERS: [],
            })));
            after.members.extend(attributes::shown(&self.asked.attributes));
            after.tags.clone_from(&self.asked.tags);
        }
        after.members.extend(self.state.take().map(|state| ("State".to_owned(), state)));
        let listeners = after.members.get_mut(LISTENERS).and_then(Value::as_array_mut);
        for listener in listeners.into_iter().flatten().filter_map(Value::as_object_mut) {
            listener.shift_remove(MORE_CERTIFICATES);
        }
        let result = with_tags(after.with_tags("Tags"));
        if !self.asked.is_application() {
            context.report("load_balancer", result.clone());
        }
        context.report_all(result);
    }
}

/// The members of a creation that a description has too.
const DESCRIBED: &[&str] = &[ARN, "Type", "Scheme", "SecurityGroups", "IpAddressType"];

impl Balancer {
    async fn look_up(&self, reader: &Reader<'_>, vpc: Option<&str>) -> Result<()> {
        let asked = &self.asked;
        if asked.state == State::Present && self.named.get().is_none() {
            let reads =
                try_join(asked.target_groups(reader), asked.security_group_ids(reader, vpc));
            let named = reads.await?;
            self.named.get_or_init(|| named);
        }
        Ok(())
    }
}
