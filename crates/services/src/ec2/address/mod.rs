//! The `ec2_eip` module.

mod resource;
mod reverse_dns;

use std::net::Ipv4Addr;

use settle_engine::driver::Clue;
use settle_engine::lookup::text;
use settle_engine::patience::CLEAN_UP;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::filters::Filters;
use super::holders;
use super::resource_type::ResourceType;
use super::selectors::refuse_empty;
use resource::Address;

static ADDRESS: ResourceType = ResourceType {
    noun: "Elastic IP",
    name: "elastic-ip",
    prefix: "eipalloc",
    id: "AllocationId",
    id_filter: "allocation-id",
    list: &ec2::DESCRIBE_ADDRESSES,
};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_eip",
    former_names: &[],
    summary: "Allocates, associates, disassociates or releases an Elastic IP address.",
    notes: &[
        "A task names its address by `public_ip`, or else by the device that it is associated with. With neither, each run allocates one more, unless `reuse_existing_ip_allowed` finds one that is free.",
        "A new address has the tag `settle-unfinished` until it is as asked, so a lost reply never allocates two. If its device refuses it, it is released again.",
        "With a device, `state: absent` only disassociates the address, unless `release_on_disassociation` is set. Without one it releases the address, and waits for a NAT gateway or an instance that is being deleted to let go of it.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("allocation_id", "With `state: present`: the address's id. In check mode, a new one has a stand-in."),
        ("public_ip", "The address itself, unless check mode would allocate it."),
        ("update_reverse_dns_record_result", "With `domain_name`: under `address`, its reverse DNS record, and any update that is pending."),
        ("disassociated", "With `state: absent`: whether the task took the address from its device."),
        ("released", "With `state: absent`: whether the task released it."),
    ],
    permissions: permissions!([
        Permission::needed(&ec2::DESCRIBE_ADDRESSES, "always"),
        Permission::needed(&ec2::ALLOCATE_ADDRESS, "allocating"),
        Permission::needed(&ec2::RELEASE_ADDRESS, "releasing, and taking back a new address that its device refuses"),
        Permission::needed(&ec2::ASSOCIATE_ADDRESS, "`device_id`"),
        Permission::needed(&ec2::DISASSOCIATE_ADDRESS, "`device_id` with `state: absent`"),
        Permission::needed(&ec2::DESCRIBE_ADDRESSES_ATTRIBUTE, "`domain_name`"),
        Permission::needed(&ec2::MODIFY_ADDRESS_ATTRIBUTE, "`domain_name`"),
        Permission::needed(&ec2::RESET_ADDRESS_ATTRIBUTE, "a `domain_name` that is empty, or given with `state: absent`"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`; other tasks only mark an address as unfinished, and warn if they cannot"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`; other tasks only remove that mark, and warn if they cannot"),
    ], holders::PERMISSIONS),
    example: "\
- amazon.aws.ec2_eip:
    device_id: i-0123456789abcdef0
    tags: {Name: bastion}
  register: bastion

- amazon.aws.ec2_eip:
    device_id: i-0123456789abcdef0
    release_on_disassociation: true
    state: absent
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    #[derive(Default)]
    struct Options {
        /// The id of an instance or a network interface.
        device_id: Option<String> => narrows(),
        /// An address that the account has.
        public_ip: Option<String> => aliases(&["ip"]).narrows(),
        /// Whether the address should exist, or with `device_id` be associated.
        state: Option<State> => default("present").choices(&["present", "absent"]),
        /// Ask for an address for a VPC, which is the only kind that EC2 still has.
        in_vpc: bool => default("false"),
        /// Take an address that is associated with nothing, if there is one, and allocate none.
        reuse_existing_ip_allowed: bool => default("false"),
        /// Reuse only an address that has this tag. A new one gets the tag only from `tags`.
        tag_name: Option<String>,
        /// The value that this tag must have.
        tag_value: Option<String>,
        /// With `state: absent` and `device_id`, release the address too.
        release_on_disassociation: bool => default("false"),
        /// The device's private address that it stands for. Otherwise that is the primary one.
        private_ip_address: Option<String> => narrows(),
        /// Take the address from another device.
        allow_reassociation: bool => default("false"),
        /// The pool of your own addresses that a new one comes from.
        public_ipv4_pool: Option<String>,
        /// The name in its reverse DNS record. Empty text removes the record, as does any name on a
        /// task that releases the address. EC2 publishes a record some time after the task.
        domain_name: Option<String>,
        /// The address's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Remove the tags that `tags` does not list.
        purge_tags: bool => default("true"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    let is_absent = options.state == Some(State::Absent);
    refuse_empty(&[
        ("device_id", &options.device_id),
        ("public_ip", &options.public_ip),
        ("private_ip_address", &options.private_ip_address),
    ])?;
    options.tag_name = filled(options.tag_name);
    let Options { device_id: device, public_ip: ip, tag_name, .. } = &options;
    let is_device = |id: &String| id.starts_with("i-") || id.starts_with("eni-");
    refuse_if(!device.iter().all(is_device), "`device_id` must start with i- or eni-")?;
    refuse_if(
        ip.iter().any(|it| it.parse::<Ipv4Addr>().is_err()),
        "`public_ip` is no IPv4 address",
    )?;
    let is_unnamed = device.is_none() && ip.is_none();
    refuse_if(is_absent && is_unnamed, "`state: absent` needs `public_ip` or `device_id`")?;
    let is_stray = options.private_ip_address.is_some() && device.is_none();
    refuse_if(is_stray, "`private_ip_address` needs `device_id`")?;
    refuse_if(options.tag_value.is_some() && tag_name.is_none(), "`tag_value` needs `tag_name`")?;
    drive(context, &Address::of_task(options)).await
}

fn is_free(held: &Held) -> bool {
    ["AssociationId", "NetworkInterfaceId", "InstanceId"]
        .iter()
        .all(|it| text(&held.members, it).is_empty())
}

async fn at(reader: &Reader<'_>, ip: &str) -> Result<Option<Held>> {
    Ok(ADDRESS.all(reader, &Filters::default().and("public-ip", [ip])).await?.pop())
}

/// The id of an address that a task gives. An earlier task may just have allocated it.
pub(super) async fn id_of(reader: &Reader<'_>, ip: &str) -> Result<Option<String>> {
    Ok(reader.insist(Thing::Ec2, ip, || at(reader, ip)).await?.map(|it| it.id))
}

/// Allocates one for another module's thing, and gives its id.
pub(super) async fn allocate(context: &Context<'_>) -> Result<String> {
    let address = Address::in_passing(Options { in_vpc: true, ..Options::default() });
    drive(context, &address).await?;
    Ok(address.id.take())
}

/// Releases the address of a NAT gateway that has gone, unless something else has it by now.
/// `interface` was the gateway's.
pub(super) async fn release(context: &Context<'_>, id: &str, interface: &str) -> Result<()> {
    let Some(held) = ADDRESS.by(context, Clue::Id(id)).await? else { return Ok(()) };
    if !is_free(&held) && held.member("NetworkInterfaceId") != interface {
        context.warn(format!("{id} is in use by something else, so it was not released."));
        return Ok(());
    }
    let public_ip = Some(text(&held.members, "PublicIp").to_owned());
    let options = Options { public_ip, state: Some(State::Absent), ..Options::default() };
    drive(context, &Address::in_passing(options)).await
}

/// Releases one that this task allocated for what has ended in `failure`, and says so there.
pub(super) async fn take_back(context: &Context<'_>, id: &str, failure: Finding) -> Finding {
    let (cleanup, input) = (context.for_cleanup(CLEAN_UP), json!({"AllocationId": id}));
    match cleanup.write::<IgnoredAny>(&ec2::RELEASE_ADDRESS, input).await {
        Ok(_) => {
            context.doubts().unmade(Thing::Ec2, id);
            failure.evidence([format!("{id}, which the task allocated, has been released.")])
        }
        Err(_) => {
            let command = context.aws_command(&["ec2", "release-address", "--allocation-id", id]);
            failure.further_step(format!("Release the address that the task allocated: {command}"))
        }
    }
}
