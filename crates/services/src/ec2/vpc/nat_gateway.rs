//! The `ec2_vpc_nat_gateway` module.

use std::cell::RefCell;

use settle_engine::driver::Clue;
use settle_engine::lookup::text;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::NAT_GATEWAY;
use super::standing::{self, NatGateway};
use crate::ec2::address;
use crate::ec2::filters::Filters;
use crate::ec2::resource_type::{Repeat, tagged};
use crate::ec2::selectors::refuse_empty;
use crate::subject::Kind as Subject;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_nat_gateway",
    former_names: &[],
    summary: "Creates, tags or deletes a NAT gateway.",
    notes: &[
        "It returns when the gateway is available, or has gone. One that fails does so with EC2's reason, and an address that the task allocated for it is released.",
        "A task names its gateway by `nat_gateway_id`, or by its subnet and its address, or with `if_exist_do_not_create` by its subnet alone. Otherwise each run creates one more, and each is billed by the hour.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("nat_gateway_id", "The gateway's id. In check mode, a new one has a stand-in. The other keys of DescribeNatGateways are there too, in snake case."),
        ("state", "Such as `available` or `deleted`."),
        ("subnet_id", "The id of its subnet."),
        ("vpc_id", "The id of its VPC."),
        ("connectivity_type", "`public` or `private`."),
        ("nat_gateway_addresses", "Its addresses, each with `allocation_id`, `public_ip`, `private_ip` and `network_interface_id`."),
        ("tags", "Its tags."),
    ],
    permissions: &[
        Permission::needed(&ec2::CREATE_NAT_GATEWAY, "creating"),
        Permission::needed(&ec2::DELETE_NAT_GATEWAY, "`state: absent`"),
        Permission::needed(&ec2::DESCRIBE_NAT_GATEWAYS, "always"),
        Permission::optional(&ec2::DESCRIBE_NETWORK_INTERFACES, "naming what holds up `release_eip`"),
        Permission::optional(&ec2::DESCRIBE_INSTANCES, "the same"),
        Permission::needed(&ec2::DESCRIBE_ADDRESSES, "`eip_address`, `release_eip`, and allocating an address"),
        Permission::needed(&ec2::ALLOCATE_ADDRESS, "creating a public gateway that is given no address"),
        Permission::needed(&ec2::RELEASE_ADDRESS, "`release_eip`, and taking back the new address of a gateway that fails"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`; other tasks only mark a new address as unfinished, and warn if they cannot"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`; other tasks only remove that mark, and warn if they cannot"),
    ],
    example: "\
- amazon.aws.ec2_vpc_nat_gateway:
    subnet_id: subnet-0123456789abcdef0
    if_exist_do_not_create: true
    tags: {Name: shop}
  register: way_out

- amazon.aws.ec2_vpc_nat_gateway:
    subnet_id: subnet-0123456789abcdef0
    release_eip: true
    state: absent
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Whether the gateway should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// The id of a gateway that exists.
        nat_gateway_id: Option<String> => narrows(),
        /// The gateway's subnet. With `state: absent` and no id, it names the only gateway there.
        subnet_id: Option<String>,
        /// The id of its Elastic IP. A public gateway that is given none gets a new one.
        allocation_id: Option<String> => narrows(),
        /// The same, by the address itself.
        eip_address: Option<String> => narrows(),
        /// If the account does not have `eip_address`, allocate a new address.
        default_create: bool => default("false"),
        /// A `private` gateway has no Elastic IP, and does not reach the internet.
        connectivity_type: String => default("public").choices(&["public", "private"]),
        /// Take the gateway that the subnet has, whatever its address.
        if_exist_do_not_create: bool => default("false"),
        /// With `state: absent`, release its Elastic IPs too. The task then always waits.
        release_eip: bool => default("false"),
        /// With false, return as soon as EC2 shows that it has begun.
        wait: Option<bool>,
        /// Seconds after which the outcome is unknown.
        wait_timeout: u64 => default("320"),
        /// EC2 creates one gateway for a token, however often it is asked.
        client_token: Option<String>,
        /// The gateway's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Remove the tags that `tags` does not list.
        purge_tags: bool => default("true"),
    }
}

struct Gateway {
    options: Options,
    /// The address that this task has allocated.
    allocated: RefCell<Option<String>>,
    /// As EC2 last showed it, which it goes on doing for an hour after its end.
    last_seen: RefCell<Option<Held>>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    options.subnet_id = filled(options.subnet_id);
    let is_unnamed =
        filled(options.nat_gateway_id.as_ref()).is_none() && options.subnet_id.is_none();
    refuse_if(is_unnamed, "The task needs `subnet_id` or `nat_gateway_id`")?;
    refuse_empty(&[("nat_gateway_id", &options.nat_gateway_id)])?;
    let is_absent = options.state == State::Absent;
    if is_absent {
        refuse_empty(&[
            ("allocation_id", &options.allocation_id),
            ("eip_address", &options.eip_address),
        ])?;
    }
    options.allocation_id = filled(options.allocation_id);
    options.eip_address = filled(options.eip_address);
    let has_address = options.allocation_id.is_some() || options.eip_address.is_some();
    let is_private = options.connectivity_type == "private";
    refuse_if(!is_absent && is_private && has_address, "A private gateway takes no Elastic IP")?;
    if let Some(ip) = options.eip_address.as_ref().filter(|_| !is_absent) {
        refuse_if(
            options.allocation_id.is_some(),
            "Give `allocation_id` or `eip_address`, not both",
        )?;
        options.allocation_id = address::id_of(context, ip).await?;
        if options.allocation_id.is_none() && !options.default_create {
            let step = "To allocate another address, set `default_create: true`.";
            return Err(Finding::refused(format!("There is no Elastic IP {ip}")).next_step(step));
        }
        options.eip_address = None;
    }
    let gateway = Gateway { options, allocated: RefCell::default(), last_seen: RefCell::default() };
    let ending = drive(context, &gateway).await;
    let last = gateway.last_seen.take().map(|it| it.view::<NatGateway>()).transpose()?;
    match (ending, gateway.allocated.take(), last) {
        (Ok(()), _, Some(last)) if is_absent && gateway.options.release_eip => {
            for it in last.nat_gateway_addresses.iter().filter(|it| !it.allocation_id.is_empty()) {
                address::release(context, &it.allocation_id, &it.network_interface_id).await?;
            }
            Ok(())
        }
        (Err(failure), Some(id), Some(last)) if last.state == "failed" => {
            Err(address::take_back(context, &id, failure).await)
        }
        (ending, ..) => ending,
    }
}

impl Gateway {
    fn is_absent(&self) -> bool {
        self.options.state == State::Absent
    }

    fn is_another(&self) -> bool {
        let Options { nat_gateway_id, allocation_id, if_exist_do_not_create, .. } = &self.options;
        !self.is_absent()
            && nat_gateway_id.is_none()
            && allocation_id.is_none()
            && !if_exist_do_not_create
    }

    /// Whether it has the address that the task gives, if that gives one.
    fn has_address(&self, held: &Held) -> bool {
        let Some(asked) = self.options.allocation_id.as_ref().or(self.options.eip_address.as_ref())
        else {
            return true;
        };
        let own = held.view::<NatGateway>().unwrap_or_default().nat_gateway_addresses;
        own.iter().any(|it| it.allocation_id == *asked || it.public_ip == *asked)
    }

    fn seen(&self, reader: &Reader<'_>, found: Option<Held>) -> Option<Held> {
        let Options { wait, release_eip, .. } = self.options;
        self.last_seen.replace(Some(found.clone()?));
        let waits = wait != Some(false) || (self.is_absent() && release_eip);
        let held = standing::judged(reader, found?, standing::of_nat_gateway, waits)?;
        // EC2 removes one that has failed by itself.
        let has_gone = self.is_absent() && matches!(held.condition, Condition::Failed(_));
        (!has_gone).then_some(held)
    }

    async fn in_subnet(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let filters = Filters::default().and("subnet-id", &self.options.subnet_id);
        let mut all = NAT_GATEWAY.all(reader, &filters).await?;
        all.retain(|it| !matches!(text(&it.members, "State"), "deleted" | "failed"));
        let is_live = |it: &Held| it.member("State") != "deleting";
        let takes_any = self.options.if_exist_do_not_create && !self.is_absent();
        if !takes_any || all.iter().any(|it| is_live(it) && self.has_address(it)) {
            all.retain(|it| self.has_address(it));
        }
        // One that is being deleted matters only for as long as it keeps the address.
        if all.iter().any(is_live) || !(self.is_absent() || self.options.allocation_id.is_some()) {
            all.retain(is_live);
        }
        NAT_GATEWAY.one_of(all, "Give the `nat_gateway_id` of the one that you mean.")
    }
}

impl Driven for Gateway {
    fn describe(&self) -> Description {
        let Options { nat_gateway_id, allocation_id, connectivity_type, .. } = &self.options;
        let subnet = self.options.subnet_id.as_deref().unwrap_or_default();
        let name =
            match (nat_gateway_id, allocation_id.as_ref().or(self.options.eip_address.as_ref())) {
                (Some(id), _) => id.clone(),
                (None, Some(address)) => format!("in {subnet} with {address}"),
                (None, None) => format!("in {subnet}"),
            };
        Description {
            creation: json!({
                "SubnetId": subnet,
                "AllocationId": allocation_id,
                "ConnectivityType": connectivity_type,
                "ClientToken": filled(self.options.client_token.as_ref()),
            }),
            timeout: Duration::from_secs(self.options.wait_timeout),
            awaited: Some((Subject::NatGateway.word(), "available")),
            ..NAT_GATEWAY.describe(&name, Repeat::Harmless, self.is_another())
        }
        .living(self.options.state, &ec2::CREATE_NAT_GATEWAY, &ec2::DELETE_NAT_GATEWAY)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let found = match &self.options.nat_gateway_id {
            Some(id) => NAT_GATEWAY.given(reader, id, !self.is_absent()).await?,
            None if self.is_another() => None,
            None => self.in_subnet(reader).await?,
        };
        Ok(self.seen(reader, found))
    }

    async fn find_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        Ok(self.seen(reader, NAT_GATEWAY.by(reader, clue).await?))
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(tagged(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let Options { nat_gateway_id, subnet_id, connectivity_type, tags, purge_tags, .. } =
            &self.options;
        if let Some(id) = nat_gateway_id.as_ref().filter(|_| !held.exists()) {
            return Err(NAT_GATEWAY.missing(id));
        }
        let is_other_type =
            held.member("ConnectivityType").as_str().is_some_and(|it| it != connectivity_type);
        let is_unlike =
            held.exists() && nat_gateway_id.is_none() && (is_other_type || !self.has_address(held));
        let warning = is_unlike.then(|| {
            format!(
                "{} has another address or connectivity than the task gives, and keeps it.",
                held.id
            )
        });
        Ok(vec![
            held.field("subnet_id", "SubnetId", subnet_id.clone()),
            NAT_GATEWAY.tags(held, tags.as_ref(), *purge_tags).warning(warning),
        ])
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let subnet = text(&held.members, "SubnetId");
        let is_elsewhere = self.options.subnet_id.as_ref().is_some_and(|it| it != subnet);
        refuse_if(is_elsewhere, &format!("{} is in {subnet}, and not in `subnet_id`", held.id))?;
        let fault =
            format!("{} does not have the address in `allocation_id` or `eip_address`", held.id);
        refuse_if(!self.has_address(held), &fault)?;
        Ok(Vec::new())
    }

    async fn write(&self, context: &Context<'_>, mut write: Write<'_>) -> Result<Option<Held>> {
        let Options { allocation_id, connectivity_type, .. } = &self.options;
        if !write.is(&ec2::CREATE_NAT_GATEWAY) {
            // The reply to a deletion has only the id.
            return write.send().await.map(|_| None);
        }
        if connectivity_type == "public" && allocation_id.is_none() {
            let id = match self.allocated.take() {
                Some(id) => id,
                None => address::allocate(context).await?,
            };
            write.input.insert("AllocationId".into(), id.as_str().into());
            self.allocated.replace(Some(id));
        }
        let (sent, allocated) = (write.send().await, self.allocated.borrow().clone());
        match (sent, allocated) {
            (Err(refusal), Some(id)) if refusal.refusal().is_some() => {
                self.allocated.take();
                Err(address::take_back(context, &id, refusal).await)
            }
            (sent, _) => {
                // A task that looks for a free address must no longer expect this one.
                allocation_id.iter().for_each(|id| context.doubts().unmade(Thing::Ec2, id));
                sent
            }
        }
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        let last = self.last_seen.borrow().clone().filter(|_| self.is_absent());
        let held = last.unwrap_or(after);
        if !held.members.is_empty() {
            let mut shown = NAT_GATEWAY.shown(held);
            shown.retain(|key, _| !matches!(key.as_str(), "id" | "client_token" | "allocation_id"));
            context.report_all(shown);
        }
    }
}
