//! The `route53_zone` module.

use std::cell::RefCell;

use futures_util::future::{try_join_all, try_join3};
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::route53;

use super::change::{self, Change, Waiting};
use super::{listing, name};
use crate::ec2::selectors::refuse_empty;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.route53_zone",
    former_names: &[],
    summary: "Creates, changes or deletes a hosted zone.",
    notes: &[
        "A task with a VPC means the private zone of that name that serves one of its VPCs, and any other task the public zone. If several zones fit, the task is refused.",
        "A zone that has records beside its own NS and SOA is never deleted: the task fails, and names them. Check mode only warns of that, since earlier tasks may delete them.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("zone_id", "The zone's id. In check mode, a new one has a stand-in."),
        ("name", "Its name, with a final dot."),
        ("comment", "Its comment."),
        ("private_zone", "Whether it is private."),
        ("vpcs", "The `id` and `region` of each VPC that a private zone serves, the task's own first."),
        ("vpc_id", "The first one's id."),
        ("vpc_region", "The first one's region."),
        ("delegation_set_id", "Its reusable delegation set, or null."),
        ("dnssec", "For a public zone: `status`, and `key_signing_keys` if it has any."),
        ("tags", "Its tags."),
        ("result", "All of those as one mapping. With `state: absent`, a sentence."),
    ],
    permissions: &[
        Permission::needed(&route53::LIST_HOSTED_ZONES_BY_NAME, "always"),
        Permission::needed(&route53::GET_HOSTED_ZONE, "always"),
        Permission::needed(&route53::CREATE_HOSTED_ZONE, "creating"),
        Permission::needed(&route53::DELETE_HOSTED_ZONE, "`state: absent`"),
        Permission::needed(&route53::UPDATE_HOSTED_ZONE_COMMENT, "changing `comment`"),
        Permission::needed(&route53::ASSOCIATE_VPC_WITH_HOSTED_ZONE, "more than one VPC"),
        Permission::implied("ec2:DescribeVpcs", "a private zone"),
        Permission::needed(&route53::GET_DNSSEC, "`dnssec`; other tasks only return it, and warn if they cannot"),
        Permission::needed(&route53::ENABLE_HOSTED_ZONE_DNSSEC, "`dnssec: true`"),
        Permission::needed(&route53::DISABLE_HOSTED_ZONE_DNSSEC, "`dnssec: false`"),
        Permission::needed(&route53::CHANGE_TAGS_FOR_RESOURCE, "changing `tags`"),
        Permission::optional(&route53::LIST_TAGS_FOR_RESOURCE, "comparing and returning tags"),
        Permission::optional(&route53::LIST_RESOURCE_RECORD_SETS, "naming the records that keep it from being deleted"),
        change::PERMISSION,
    ],
    example: "\
- amazon.aws.route53_zone:
    zone: shop.example
    comment: The shop's public names
    tags: {team: web}

- amazon.aws.route53_zone:
    zone: staging.shop.example
    comment: For rehearsals
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Vpc {
        /// The VPC's id.
        id: String,
        /// Its region.
        region: String,
    }
}

options! {
    struct Options {
        /// The zone's name.
        zone: String,
        /// Whether the zone should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// Chooses among zones of one name. With `state: absent`, `all` deletes each that fits.
        hosted_zone_id: Option<String> => narrows(),
        /// A note on the zone. If it is left out, it is not managed.
        comment: Option<String>,
        /// The VPCs of a private zone. Those that it lacks are added, and none is ever removed.
        vpcs: Option<Vec<Vpc>> => narrows(),
        /// The one VPC of a private zone. It needs `vpc_region`.
        vpc_id: Option<String> => narrows(),
        /// That VPC's region.
        vpc_region: Option<String> => narrows(),
        /// The reusable delegation set whose name servers a public zone gets. It is fixed at creation.
        delegation_set_id: Option<String>,
        /// Whether a public zone is signed, which needs an active key-signing key. If it is left
        /// out, it is not managed.
        dnssec: Option<bool>,
        /// The zone's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// With `tags`, remove the others.
        purge_tags: bool => default("true"),
        /// Whether to wait until a change of `dnssec`, or an added VPC, is INSYNC. It waits unless
        /// this is false, or is left out while SETTLE_VERIFY is 0.
        wait: Option<bool>,
        /// Seconds after which the outcome of that wait is unknown.
        wait_timeout: u64 => default("300"),
    }
}

/// A zone's own NS and SOA.
const OWN_RECORDS: u64 = 2;
const TAGGING: Tagging =
    Tagging { add: &route53::CHANGE_TAGS_FOR_RESOURCE, remove: &route53::CHANGE_TAGS_FOR_RESOURCE };

struct Zone<'a> {
    options: &'a Options,
    vpcs: &'a [Vpc],
    chosen: Option<String>,
    waiting: Waiting,
    changes: RefCell<Vec<Change>>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    refuse_empty(&[
        ("hosted_zone_id", &options.hosted_zone_id),
        ("vpc_id", &options.vpc_id),
        ("vpc_region", &options.vpc_region),
    ])?;
    refuse_empty(&[("vpcs", &options.vpcs)])?;
    options.zone = name::asked("zone", &options.zone)?;
    options.delegation_set_id = filled(options.delegation_set_id);
    let vpcs = options.take_vpcs()?;
    let is_public_only = options.delegation_set_id.is_some() || options.dnssec == Some(true);
    let rule = "A private zone has neither `delegation_set_id` nor `dnssec`";
    refuse_if(is_public_only && !vpcs.is_empty(), rule)?;
    let waiting = Waiting::new(context, options.wait, options.wait_timeout)?;
    let zone = |chosen| Zone {
        options: &options,
        vpcs: &vpcs,
        chosen,
        waiting,
        changes: RefCell::default(),
    };
    let chosen = options.hosted_zone_id.as_deref();
    if chosen != Some("all") {
        return drive(context, &zone(chosen.map(|it| name_in(it).to_owned()))).await;
    }
    refuse_if(options.state != State::Absent, "`hosted_zone_id: all` needs `state: absent`")?;
    let fitting = zone(None).fitting(context).await?;
    if fitting.is_empty() {
        return drive(context, &zone(None)).await;
    }
    for (id, _) in fitting {
        drive(context, &zone(Some(id))).await?;
    }
    Ok(())
}

impl Options {
    fn take_vpcs(&mut self) -> Result<Vec<Vpc>> {
        let mut vpcs = self.vpcs.take().unwrap_or_default();
        match (self.vpc_id.take(), self.vpc_region.take()) {
            (None, None) => {}
            (Some(id), Some(region)) if vpcs.is_empty() => vpcs.push(Vpc { id, region }),
            _ => return Err(Finding::refused("Give either `vpcs`, or `vpc_id` and `vpc_region`")),
        }
        let is_blank = |it: &Vpc| it.id.is_empty() || it.region.is_empty();
        refuse_if(vpcs.iter().any(is_blank), "Each of `vpcs` needs an `id` and a `region`")?;
        Ok(vpcs)
    }
}

impl Vpc {
    fn input(&self) -> Value {
        json!({"VPCRegion": self.region, "VPCId": self.id})
    }
}

impl Zone<'_> {
    fn is_private(&self) -> bool {
        !self.vpcs.is_empty()
    }

    fn names(&self, vpc: &str) -> bool {
        self.vpcs.iter().any(|it| it.id == vpc)
    }

    /// The one that the driver knows it by comes first. Tasks for records may use any.
    fn labels(&self) -> Vec<String> {
        let vpcs = self.vpcs.iter().map(|it| Some(it.id.as_str())).chain([None]);
        vpcs.map(|vpc| listing::label(&self.options.zone, self.is_private(), vpc)).collect()
    }

    /// Each with its id, as GetHostedZone gives it. That call is made only to see a zone's VPCs.
    async fn fitting(&self, reader: &Reader<'_>) -> Result<Vec<(String, Value)>> {
        let mut zones = listing::zones(reader, &self.options.zone).await?;
        zones.retain(|it| match &self.chosen {
            Some(id) => id == listing::id_of(it),
            None => listing::is_private(it) == self.is_private(),
        });
        let detailed = zones.iter().map(async |zone| {
            let id = listing::id_of(zone);
            let details = match listing::is_private(zone) {
                true => listing::details(reader, id).await?,
                false => Some(json!({"HostedZone": zone})),
            };
            let fits = |it: &Value| {
                self.chosen.is_some()
                    || !self.is_private()
                    || listing::vpcs_in(&it["VPCs"]).any(|(vpc, _)| self.names(vpc))
            };
            Ok::<_, Finding>(details.filter(fits).map(|it| (id.to_owned(), it)))
        });
        Ok(try_join_all(detailed).await?.into_iter().flatten().collect())
    }

    /// Reads the rest of a zone that was just found. `known` is what GetHostedZone has said of it.
    async fn complete(
        &self,
        reader: &Reader<'_>,
        id: &str,
        known: Option<Value>,
        is_private: bool,
    ) -> Result<Option<Held>> {
        reader.saw(Thing::HostedZone, &[id]);
        let details = async {
            match known {
                Some(known) => Ok(Some(known)),
                None => listing::details(reader, id).await,
            }
        };
        let tags =
            reader.part::<Value>("read the tags", &route53::LIST_TAGS_FOR_RESOURCE, tagged(id));
        let signing = async {
            let read = reader.read::<Value>(&route53::GET_DNSSEC, json!({"HostedZoneId": id}));
            let reply = match self.options.dnssec {
                _ if is_private => Ok(None),
                Some(_) => read.await.map(Some),
                None => reader.optional("return `dnssec`", read).await,
            };
            unless_absent(&route53::GET_DNSSEC, reply)
        };
        let (Some(details), Some(tags), Some(signing)) = try_join3(details, tags, signing).await?
        else {
            return Ok(None);
        };
        let mut held = held_of(&details);
        held.members.extend(given(json!({"DNSSEC": signing})));
        held.tags =
            tags.map(|it| Tags::deserialize(&it["ResourceTagSet"]["Tags"]).unwrap_or_default());
        Ok(Some(held))
    }

    fn vpc_fields(&self, held: &Held) -> Vec<Field> {
        let field = |vpc: &Vpc| {
            let serves = listing::vpcs_in(held.member("VPCs")).any(|(id, _)| id == vpc.id);
            let region = vpc.region.as_str();
            Field::new(&format!("vpcs.{}", vpc.id), serves.then_some(region), Some(region))
                .calling(&route53::ASSOCIATE_VPC_WITH_HOSTED_ZONE, json!({"VPC": vpc.input()}))
        };
        self.vpcs.iter().map(field).collect()
    }

    fn tag_field(&self, held: &Held) -> Field {
        let Options { tags, purge_tags, .. } = self.options;
        let shown = held.tags.clone().unwrap_or_default();
        let changes = tags.as_ref().map(|it| shown.changes_to(it, *purge_tags)).unwrap_or_default();
        let removed = Vec::from_iter(changes.remove.iter().map(|key| json!(key)));
        (TAGGING.changing(held, &changes).listing(TAGGING.remove, "RemoveTagKeys", &removed))
            .listing(TAGGING.add, "AddTags", &changes.set.to_pairs("Key", "Value"))
    }

    fn shown(&self, context: &Context<'_>, zone: &Held) -> Map<String, Value> {
        let Options { zone: name, comment, tags, delegation_set_id, .. } = self.options;
        let mut vpcs = Vec::from_iter(listing::vpcs_in(zone.member("VPCs")));
        vpcs.sort_by_key(|(id, _)| (self.vpcs.iter().take_while(|it| it.id != *id).count(), *id));
        let mut shown = if zone.exists() {
            json!({
                "zone_id": zone.id, "tags": &zone.tags.clone().unwrap_or_default(),
                "comment": zone.member("Config")["Comment"].as_str().unwrap_or_default(),
                "delegation_set_id": zone.member("DelegationSet")["Id"].as_str().map(name_in),
            })
        } else {
            vpcs = self.vpcs.iter().map(|it| (it.id.as_str(), it.region.as_str())).collect();
            context.would_make(Thing::HostedZone, &[&self.labels().pop().unwrap_or_default()]);
            json!({
                "zone_id": context.would_make_unnamed(Thing::HostedZone, 1, 20).pop(),
                "tags": tags.clone().unwrap_or_default(), "delegation_set_id": delegation_set_id,
                "comment": comment.as_deref().unwrap_or_default(),
            })
        };
        let mut signing = snake_keys(members(zone.member("DNSSEC").clone()), &[]);
        signing.retain(|_, it| *it != json!([]));
        if !signing.is_empty() {
            shown["dnssec"] = signing.into();
        }
        let listed = Vec::from_iter(vpcs.iter().map(|it| json!({"id": it.0, "region": it.1})));
        let mut shown = members(shown);
        shown.extend(members(json!({
            "name": name, "private_zone": !vpcs.is_empty(),
            "vpc_id": vpcs.first().map(|it| it.0), "vpc_region": vpcs.first().map(|it| it.1),
            "vpcs": (!listed.is_empty()).then_some(listed),
        })));
        shown
    }
}

/// Route 53 allows two zones of one name, but not two of one reference. So tasks share one for as
/// long as a stale read could hide the zone that an earlier task, perhaps killed, has made with it.
fn reference(context: &Context<'_>, key: &str) -> String {
    let (doubts, clock) = (context.doubts(), context.clock());
    match doubts.recall::<(String, i64)>(key) {
        Some((reference, until)) if clock.now().as_second() <= until => reference,
        _ => {
            let reference = context.token();
            doubts.remember(key, &(&reference, clock.after(patience::READ_BACK).as_second()));
            reference
        }
    }
}

fn tagged(id: &str) -> Value {
    json!({"ResourceType": "hostedzone", "ResourceId": id})
}

fn held_of(details: &Value) -> Held {
    let zone = &details["HostedZone"];
    let (id, mut held) = (listing::id_of(zone), Held::new(members(zone.clone())));
    let rest =
        json!({"Id": id, "VPCs": details["VPCs"], "DelegationSet": details["DelegationSet"]});
    held.members.extend(given(rest));
    held.identity = tagged(id);
    held.identity["HostedZoneId"] = id.into();
    held
}

impl Driven for Zone<'_> {
    fn describe(&self) -> Description {
        let Options { zone, comment, state, .. } = self.options;
        let config = json!({"Comment": filled(comment.as_ref()), "PrivateZone": self.is_private()});
        let identity = json!({"Name": zone});
        Description {
            id: "Id",
            creation: json!({
                "HostedZoneConfig": config,
                "VPC": self.vpcs.first().map(Vpc::input),
            }),
            if_fixed: "Leave `delegation_set_id` out, or move the records to a new zone.",
            ..Description::new("hosted zone", &self.labels()[0], Thing::HostedZone, identity)
        }
        .living(*state, &route53::CREATE_HOSTED_ZONE, &route53::DELETE_HOSTED_ZONE)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let found = listing::only(&self.labels()[0], self.fitting(reader).await?)?;
        let Some((id, known)) = found else { return Ok(None) };
        if self.options.state == State::Absent {
            return Ok(Some(held_of(&known)));
        }
        let is_private = listing::is_private(&known["HostedZone"]);
        self.complete(reader, &id, is_private.then_some(known), is_private).await
    }

    /// A reply has either a part of the zone, or only a change.
    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        let held = Held::new(members);
        if held.members.contains_key("Status") {
            self.changes.borrow_mut().push(held.view()?);
            return Ok(Held::default());
        }
        let mut held = held_of(&json!({"HostedZone": held.members}));
        held.members.insert("IsPart".into(), true.into());
        Ok(held)
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let Options { zone, comment, dnssec, delegation_set_id, state, .. } = self.options;
        if held.members.contains_key("IsPart") {
            return Ok(Vec::new());
        }
        if let Some(id) =
            self.chosen.as_ref().filter(|_| !held.exists() && *state == State::Present)
        {
            let cause = format!("There is no hosted zone {zone} with the id {id}");
            return Err(Finding::refused(cause).next_step("To create one, leave the id out."));
        }
        let text =
            |value: &Value| held.exists().then(|| value.as_str().unwrap_or_default().to_owned());
        let set = text(&held.member("DelegationSet")["Id"]).map(|it| name_in(&it).to_owned());
        let status = held.member("DNSSEC")["Status"]["ServeSignature"].as_str();
        let is_signed = !matches!(status, None | Some("NOT_SIGNING" | "DELETING"));
        let switch = match is_signed {
            true => &route53::DISABLE_HOSTED_ZONE_DNSSEC,
            false => &route53::ENABLE_HOSTED_ZONE_DNSSEC,
        };
        let trouble = status.filter(|it| matches!(*it, "ACTION_NEEDED" | "INTERNAL_FAILURE"));
        let settings = [
            Field::new("delegation_set_id", set, delegation_set_id.as_deref().map(name_in))
                .sent_in("DelegationSetId"),
            Field::new("comment", text(&held.member("Config")["Comment"]), comment.as_deref())
                .sent_in("Comment")
                .set_by(&route53::UPDATE_HOSTED_ZONE_COMMENT),
            self.tag_field(held),
            (Field::new("dnssec", is_signed, *dnssec).calling(switch, json!({})))
                .warning(trouble.map(|it| format!("The DNSSEC status of {zone} is {it}."))),
        ];
        Ok(self.vpc_fields(held).into_iter().chain(settings).collect())
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let vpcs = listing::vpcs_in(held.member("VPCs")).map(|(id, _)| id);
        let others = Vec::from_iter(vpcs.filter(|id| !self.names(id))).join(", ");
        if others.is_empty() || !self.is_private() {
            return Ok(Vec::new());
        }
        let cause = format!("The hosted zone {} also serves {others}", self.labels()[0]);
        Err(Finding::refused(cause)
            .next_step("To delete it, give all its VPCs, or its `hosted_zone_id` and none."))
    }

    async fn holders(&self, reader: &Reader<'_>, held: &Held) -> Result<Vec<Holder>> {
        let (list, input) = (&route53::LIST_RESOURCE_RECORD_SETS, json!({"HostedZoneId": held.id}));
        let records = unless_absent(list, reader.first_page::<Value>(list, input).await)?;
        let holder = |record: Value| {
            let (name, kind) = (name::normal(record["Name"].as_str()?), record["Type"].as_str()?);
            let is_own = name == self.options.zone && matches!(kind, "NS" | "SOA");
            let name = format!("{kind} record {}", name.trim_end_matches('.'));
            (!is_own).then_some(Holder { name, is_leaving: false })
        };
        Ok(records.into_iter().flatten().filter_map(holder).collect())
    }

    async fn write(&self, context: &Context<'_>, mut write: Write<'_>) -> Result<Option<Held>> {
        let (is_creation, is_deletion) =
            (write.is(&route53::CREATE_HOSTED_ZONE), write.is(&route53::DELETE_HOSTED_ZONE));
        let key = format!("the reference of {}", self.labels()[0]);
        if is_creation {
            write.input.insert("CallerReference".into(), reference(context, &key).into());
        }
        let zone = write.send().await?.filter(Held::exists);
        if is_deletion {
            context.doubts().remember(&key, &Value::Null);
        }
        if let Some(zone) = zone.as_ref().filter(|_| is_creation) {
            for label in self.labels() {
                context.doubts().made(Thing::HostedZone, &zone.id, &[&label]);
            }
        }
        Ok(zone)
    }

    async fn finish(&self, context: &Context<'_>, _: &Held) -> Result<()> {
        for mut change in self.changes.take() {
            self.waiting.until_in_sync(context, &mut change).await?;
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        let zone = &self.options.zone;
        if self.options.state == State::Present {
            if after.exists() || matches!(after.condition, Condition::Foreseen) {
                let shown = self.shown(context, &after);
                context.report("result", shown.clone());
                context.report_all(shown);
            }
        } else if !before.exists() {
            context.report("result", "No zone to delete.");
        } else if context.check_mode() || !after.exists() {
            context.report("result", format!("Successfully deleted {zone}"));
            if context.check_mode()
                && before.member("ResourceRecordSetCount").as_u64() > Some(OWN_RECORDS)
            {
                context
                    .warn(format!("{zone} has records, and is deleted only once they are gone."));
            }
        }
    }
}
