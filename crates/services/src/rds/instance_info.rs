//! The `rds_instance_info` module.

use settle_engine::prelude::*;
use settle_wire::api::rds::DESCRIBE_DB_INSTANCES;

use super::view;
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.rds_instance_info",
    former_names: &["rds_instance_facts"],
    summary: "Describes databases in RDS.",
    notes: &["A database that does not exist gives an empty list."],
    options: Options::OPTIONS,
    returns: &[("instances", "Each database as DescribeDBInstances gives it, in snake case, with `tags` as a mapping.")],
    permissions: &[Permission::needed(&DESCRIBE_DB_INSTANCES, "always")],
    example: "\
- amazon.aws.rds_instance_info:
    db_instance_identifier: shop
  register: databases
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only the database of this name or ARN.
        db_instance_identifier: Option<String> => aliases(&["id"]),
        /// RDS's filters, such as `engine` or `db-cluster-id`, each with a value or a list.
        filters: Option<Map<String, Value>>,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { db_instance_identifier, filters } = arguments.parse()?;
    let (name, filters) = (filled(db_instance_identifier), Filters::given(filters)?);
    let lookup = match filters.is_empty() {
        true => Lookup::new(&DESCRIBE_DB_INSTANCES, "DBInstanceArn"),
        false => filters.lookup(&DESCRIBE_DB_INSTANCES, "DBInstanceArn"),
    };
    let lookup = lookup.only("DBInstanceIdentifier", Vec::from_iter(name), "databases");
    lookup.shaped(view::shaped).report(context, "instances").await
}
