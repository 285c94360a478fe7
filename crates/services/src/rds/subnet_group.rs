//! The `rds_subnet_group` module.

use std::collections::BTreeSet;

use settle_engine::context::READ_ACCOUNT;
use settle_engine::lookup::with_tags;
use settle_engine::prelude::*;
use settle_wire::api::rds;

use super::TAGGING;
use super::view::{Phase, View};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.rds_subnet_group",
    former_names: &[],
    summary: "Creates, changes or deletes a group of subnets that databases can be placed in.",
    notes: &["A deletion waits for the databases in the group that are being deleted, and names the others."],
    options: Options::OPTIONS,
    returns: &[("subnet_group", "With `state: present`: the group as DescribeDBSubnetGroups gives it, in snake case, and its `name`, `description`, `status`, `subnet_ids` and `tags`.")],
    permissions: &[
        Permission::needed(&rds::DESCRIBE_DB_SUBNET_GROUPS, "always"),
        Permission::needed(&rds::CREATE_DB_SUBNET_GROUP, "creating"),
        Permission::needed(&rds::MODIFY_DB_SUBNET_GROUP, "changing `description` or `subnets`"),
        Permission::needed(&rds::DELETE_DB_SUBNET_GROUP, "`state: absent`"),
        Permission::needed(&rds::ADD_TAGS_TO_RESOURCE, "`tags`"),
        Permission::needed(&rds::REMOVE_TAGS_FROM_RESOURCE, "`tags`"),
        Permission::optional(&rds::LIST_TAGS_FOR_RESOURCE, "comparing and returning tags"),
        Permission::optional(&rds::DESCRIBE_DB_INSTANCES, "finding the databases that hold up a deletion"),
        READ_ACCOUNT,
    ],
    example: "\
- amazon.aws.rds_subnet_group:
    name: shop
    state: present
    description: The shop's databases
    subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
    tags: {team: shop}

- amazon.aws.rds_subnet_group:
    name: reports
    state: present
    description: Three zones
    subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1, subnet-0123456789abcdef2]
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The group's name, which RDS keeps in lower case.
        name: String,
        /// Whether the group should exist.
        state: State => choices(&["present", "absent"]),
        /// What it is for. `state: present` needs it.
        description: Option<String>,
        /// The ids of its subnets, in at least two zones. `state: present` needs them.
        subnets: Option<Vec<String>>,
        /// The group's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// With `tags`, remove the tags that it does not have.
        purge_tags: bool => default("true"),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Placement {
    subnets: Vec<Subnet>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Subnet {
    subnet_identifier: String,
}

fn subnet_ids(held: &Held) -> Result<Vec<String>> {
    Ok(held.view::<Placement>()?.subnets.into_iter().map(|it| it.subnet_identifier).collect())
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    options.name.make_ascii_lowercase();
    refuse_if(options.name.is_empty(), "`name` is empty")?;
    let is_whole =
        options.description.is_some() && options.subnets.as_ref().is_some_and(|it| !it.is_empty());
    let lacking = "`state: present` needs `description` and `subnets`";
    refuse_if(options.state == State::Present && !is_whole, lacking)?;
    drive(context, &options).await
}

impl Driven for Options {
    fn describe(&self) -> Description {
        let (name, thing) = (&self.name, Thing::DatabaseSubnetGroup);
        Description {
            id: "DBSubnetGroupArn",
            arn: Some(("rds", format!("subgrp:{name}"))),
            ..Description::new("subnet group", name, thing, json!({"DBSubnetGroupName": name}))
        }
        .living(self.state, &rds::CREATE_DB_SUBNET_GROUP, &rds::DELETE_DB_SUBNET_GROUP)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let input = json!({"DBSubnetGroupName": self.name});
        let listed = reader.find_all(&rds::DESCRIBE_DB_SUBNET_GROUPS, input).await?;
        let Some(held) = listed.into_iter().flatten().next().map(Held::new) else {
            return Ok(None);
        };
        let input = json!({"ResourceName": held.member("DBSubnetGroupArn")});
        let read =
            reader.part::<View>("read the group's tags", &rds::LIST_TAGS_FOR_RESOURCE, input);
        Ok(read.await?.map(|listed| Held { tags: listed.map(|it| it.tag_list), ..held }))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let shown = subnet_ids(held)?;
        let shown = held.exists().then(|| json!(BTreeSet::from_iter(shown)));
        let wanted = self.subnets.as_ref().map(|ids| json!(BTreeSet::from_iter(ids)));
        // The call takes the subnets even if only the description changes.
        let both = json!({"DBSubnetGroupDescription": self.description, "SubnetIds": self.subnets});
        let written = |it: Field| it.sent_as(both.clone()).set_by(&rds::MODIFY_DB_SUBNET_GROUP);
        Ok(vec![
            written(held.field(
                "description",
                "DBSubnetGroupDescription",
                self.description.clone(),
            )),
            written(Field::new("subnets", shown, wanted)),
            TAGGING.field(held, self.tags.as_ref(), self.purge_tags),
        ])
    }

    /// RDS has no filter for a subnet group.
    async fn holders(&self, reader: &Reader<'_>, _: &Held) -> Result<Vec<Holder>> {
        let all: Vec<View> = reader.read_all(&rds::DESCRIBE_DB_INSTANCES, json!({})).await?;
        let holder = |it: &View| Holder {
            name: format!("database {}", it.name),
            is_leaving: it.phase() == Phase::Going,
        };
        Ok(all.iter().filter(|it| it.subnet_group.name == self.name).map(holder).collect())
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if self.state == State::Absent || after.members.is_empty() {
            return;
        }
        let ids = if after.exists() { subnet_ids(&after).ok() } else { self.subnets.clone() };
        let short = given(json!({
            "name": self.name,
            "description": after.member("DBSubnetGroupDescription"),
            "status": after.member("SubnetGroupStatus"),
            "subnet_ids": ids,
        }));
        let mut group =
            with_tags(if after.exists() { after.with_tags("Tags") } else { after.members });
        group.extend(short);
        context.report("subnet_group", group);
    }
}
