//! The `ec2_vpc_igw` module.

use settle_engine::driver::Clue;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{GATEWAY, VPC, name_within};
use crate::ec2::filters::Filters;
use crate::ec2::holders;
use crate::ec2::resource_type::{Repeat, tagged};
use crate::ec2::view::parts;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_igw",
    former_names: &[],
    summary: "Creates, attaches, detaches or deletes an internet gateway.",
    notes: &[
        "A task names its gateway by `internet_gateway_id`, or else by the VPC that it is attached to. With neither, each run creates one more.",
        "A gateway has the tag `settle-unfinished` between its creation and its attachment, and between its detachment and its deletion. If a run is killed there, the next one finds it by that tag.",
        "A deletion waits for the public addresses of what is being deleted. It names any other in the VPC, and leaves the gateway attached.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("gateway_id", "With `state: present`: the gateway's id. In check mode, a new one has a stand-in."),
        ("vpc_id", "The id of its VPC, or null."),
        ("tags", "Its tags."),
    ],
    permissions: permissions!([
        Permission::needed(&ec2::DESCRIBE_INTERNET_GATEWAYS, "always"),
        Permission::needed(&ec2::DESCRIBE_VPCS, "creating, and `force_attach`"),
        Permission::needed(&ec2::CREATE_INTERNET_GATEWAY, "creating"),
        Permission::needed(&ec2::ATTACH_INTERNET_GATEWAY, "`vpc_id`"),
        Permission::needed(&ec2::DETACH_INTERNET_GATEWAY, "`state: absent`, `detach_vpc` and `force_attach`"),
        Permission::needed(&ec2::DELETE_INTERNET_GATEWAY, "`state: absent`"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`; other tasks only mark a gateway as unfinished, and warn if they cannot"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`; other tasks only remove that mark, and warn if they cannot"),
    ], holders::PERMISSIONS),
    example: "\
- amazon.aws.ec2_vpc_igw:
    vpc_id: vpc-0123456789abcdef0
    tags: {Name: shop}
  register: gateway
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The VPC that the gateway is attached to.
        vpc_id: Option<String> => narrows(),
        /// The gateway's id.
        internet_gateway_id: Option<String> => narrows(),
        /// Move the gateway to `vpc_id` if it is attached to another VPC.
        force_attach: bool => default("false"),
        /// Detach the gateway from its VPC, and keep it. Not with `force_attach`.
        detach_vpc: bool => default("false"),
        /// Whether the gateway should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// The gateway's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Remove the tags that `tags` does not list.
        purge_tags: bool => default("true"),
    }
}

parts! {
    Gateway { attachments: Vec<Attachment> }
    Attachment { vpc_id: String, state: String }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    if options.state == State::Absent {
        refuse_if(options.is_unnamed(), "`state: absent` needs `vpc_id` or `internet_gateway_id`")?;
    } else if options.force_attach {
        refuse_if(options.vpc_id.is_none(), "`force_attach` needs `vpc_id`")?;
        refuse_if(options.detach_vpc, "`force_attach` cannot be given with `detach_vpc`")?;
    }
    drive(context, &options).await
}

/// What tasks call the gateway of a VPC.
pub(super) fn name_in_vpc(vpc: &str) -> String {
    name_within(vpc, "igw")
}

pub(super) async fn of_vpc(reader: &Reader<'_>, vpc: &str) -> Result<Option<Held>> {
    let all = GATEWAY.all(reader, &Filters::default().and("attachment.vpc-id", [vpc])).await?;
    Ok(all.into_iter().find(|it| vpc_of(it).is_some()))
}

fn vpc_of(held: &Held) -> Option<String> {
    let attachments = held.view::<Gateway>().ok()?.attachments;
    attachments.into_iter().find(|it| it.state != "detached").map(|it| it.vpc_id)
}

fn with_condition(mut held: Held) -> Held {
    let attachments = held.view::<Gateway>().unwrap_or_default().attachments;
    if let Some(moving) = attachments.iter().find(|it| it.state.ends_with("taching")) {
        held.condition = Condition::Busy(format!("the gateway is {}", moving.state));
    }
    held
}

fn detachment(held: &Held) -> Field {
    let vpc = vpc_of(held);
    Field::new("vpc_id", vpc.clone(), Some(Value::Null))
        .calling(&ec2::DETACH_INTERNET_GATEWAY, json!({"VpcId": vpc}))
}

impl Options {
    fn is_unnamed(&self) -> bool {
        self.vpc_id.is_none() && self.internet_gateway_id.is_none()
    }

    /// The VPC that the gateway is to end up in.
    fn destination(&self) -> Option<&str> {
        self.vpc_id.as_deref().filter(|_| self.state == State::Present && !self.detach_vpc)
    }

    /// Refuses a gateway that belongs to a VPC other than the task's.
    fn check_vpc(&self, held: &Held, step: &str) -> Result<()> {
        match vpc_of(held).zip(self.vpc_id.as_ref()) {
            Some((own, given)) if own != *given => {
                let cause = format!("{} is attached to {own}, not to {given}", held.id);
                Err(Finding::refused(cause).next_step(step))
            }
            _ => Ok(()),
        }
    }

    /// Nothing is created for, or cut off in favour of, a VPC that cannot take the gateway.
    async fn check_destination(&self, reader: &Reader<'_>, is_move: bool) -> Result<()> {
        let Some(vpc) = self.destination() else { return Ok(()) };
        VPC.given(reader, vpc, true).await?.ok_or_else(|| VPC.missing(vpc))?;
        match if is_move { of_vpc(reader, vpc).await? } else { None } {
            Some(other) if self.internet_gateway_id.as_ref() != Some(&other.id) => {
                let cause = format!("{vpc} already has the internet gateway {}", other.id);
                Err(Finding::refused(cause).next_step("Detach that one first."))
            }
            _ => Ok(()),
        }
    }
}

impl Driven for Options {
    fn describe(&self) -> Description {
        let purpose = self.vpc_id.clone().filter(|_| self.internet_gateway_id.is_none());
        let name = self.internet_gateway_id.clone().or(purpose.as_deref().map(name_in_vpc));
        let name = name.unwrap_or_else(|| "without a VPC".into());
        // A VPC without a gateway has none to detach.
        let only_detaches = self.detach_vpc && purpose.is_some() && self.state == State::Present;
        let about = GATEWAY.describe(&name, Repeat::Marked { purpose }, self.is_unnamed());
        match only_detaches {
            true => about,
            false => about.living(
                self.state,
                &ec2::CREATE_INTERNET_GATEWAY,
                &ec2::DELETE_INTERNET_GATEWAY,
            ),
        }
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let found = match (&self.internet_gateway_id, &self.vpc_id) {
            (Some(id), _) => GATEWAY.given(reader, id, self.state == State::Present).await?,
            (None, Some(vpc)) => of_vpc(reader, vpc).await?,
            (None, None) => None,
        };
        Ok(found.map(with_condition))
    }

    async fn find_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        let mut all = GATEWAY.all(reader, &GATEWAY.filters(clue)).await?;
        // Somebody may have put one that was left half made to another use.
        all.retain(|it| matches!(clue, Clue::Id(_)) || self.check_vpc(it, "").is_ok());
        Ok(all.pop().map(with_condition))
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(tagged(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        match &self.internet_gateway_id {
            Some(id) if !held.exists() => return Err(GATEWAY.missing(id)),
            None if !held.exists() && self.detach_vpc && !self.is_unnamed() => {
                return Ok(Vec::new());
            }
            _ if !self.force_attach => {
                self.check_vpc(held, "To move it, set `force_attach: true`.")?
            }
            _ => {}
        }
        let (own, wanted) = (vpc_of(held), self.destination());
        let mut attachment = Field::new("vpc_id", own.clone(), wanted);
        if own.is_some() {
            attachment = attachment.calling(&ec2::DETACH_INTERNET_GATEWAY, json!({"VpcId": own}));
        }
        attachment = attachment.calling(&ec2::ATTACH_INTERNET_GATEWAY, json!({"VpcId": wanted}));
        let attachment = if self.detach_vpc { detachment(held) } else { attachment };
        Ok(vec![GATEWAY.tags(held, self.tags.as_ref(), self.purge_tags), attachment])
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        self.check_vpc(held, "To delete it all the same, leave out `vpc_id`.")?;
        Ok(vec![detachment(held)])
    }

    async fn holders(&self, reader: &Reader<'_>, held: &Held) -> Result<Vec<Holder>> {
        match vpc_of(held) {
            Some(vpc) => holders::of_gateway(reader, &vpc).await,
            None => Ok(Vec::new()),
        }
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        let (held, is_detachment) = (write.held, write.is(&ec2::DETACH_INTERNET_GATEWAY));
        if is_detachment || write.is(&ec2::CREATE_INTERNET_GATEWAY) {
            self.check_destination(context, is_detachment).await?;
        }
        if is_detachment {
            context.doubts().unmade(Thing::Ec2, &held.id);
            let about = self.describe();
            let marking = about.marking().filter(|it| it.purpose.is_some() && held.mark.is_none());
            if let Some(marking) = marking.filter(|_| self.state == State::Absent) {
                marking.put(context, held).await?;
            }
        }
        let is_spare = self.internet_gateway_id.is_none() && (held.is_new || held.mark.is_some());
        let is_taken = |it: &Finding| {
            it.refusal().is_some_and(|it| it.says("already has an internet gateway"))
        };
        match write.send().await {
            // Something else has given the VPC a gateway meanwhile, so the one made for it goes.
            Err(refusal) if is_spare && is_taken(&refusal) => {
                context.doubts().unmade(Thing::Ec2, &held.id);
                let (delete, input) =
                    (&ec2::DELETE_INTERNET_GATEWAY, json!({"InternetGatewayId": held.id}));
                unless_absent(delete, context.write::<IgnoredAny>(delete, input).await)?;
                Err(refusal.into_conflict())
            }
            sent => sent,
        }
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if self.state == State::Absent || after.members.is_empty() {
            return;
        }
        let vpc = if after.exists() { vpc_of(&after) } else { self.destination().map(Into::into) };
        let shown = Value::from(GATEWAY.shown(after));
        let result = json!({"gateway_id": shown["id"], "tags": shown["tags"], "vpc_id": vpc});
        context.report_all(members(result));
    }
}
