//! A database's settings that hold several things: groups, logs, processor features and roles.

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::prelude::*;
use settle_wire::api::rds::{
    ADD_ROLE_TO_DB_INSTANCE, MODIFY_DB_INSTANCE, REMOVE_ROLE_FROM_DB_INSTANCE,
};

use super::options::Options;
use super::settings::Comparison;
use crate::rds::view::Membership;

type Names = BTreeSet<String>;

fn names(list: &Value) -> Names {
    Names::deserialize(list).unwrap_or_default()
}

fn merged(asked: &[String], held: &Names, purge: bool) -> Names {
    asked.iter().chain(held.iter().filter(|_| !purge)).cloned().collect()
}

impl Comparison<'_> {
    pub fn sets(&self, options: &Options) -> [Field; 4] {
        let (database, purge) = (self.database, options.purge_security_groups);
        let groups = |option, member, held: &[Membership], asked: &Option<Vec<String>>| {
            let staying = held.iter().filter(|it| it.status != "removing");
            let held = Names::from_iter(staying.map(|it| it.name.clone()));
            let asked = asked.as_deref().filter(|it| !it.is_empty());
            let wanted = asked.map(|asked| json!(merged(asked, &held, purge)));
            Field::new(option, self.shown(json!(held)), wanted).sent_in(member)
        };
        let (in_vpc, classic) = (&options.vpc_security_group_ids, &options.db_security_groups);
        [
            groups(
                "vpc_security_group_ids",
                "VpcSecurityGroupIds",
                &database.vpc_security_groups,
                in_vpc,
            ),
            groups("db_security_groups", "DBSecurityGroups", &database.classic_groups, classic),
            self.logs(options),
            self.processor(options.processor_features.as_ref()),
        ]
        .map(|it| it.set_by(&MODIFY_DB_INSTANCE))
    }

    fn shown(&self, value: Value) -> Option<Value> {
        self.held.exists().then_some(value)
    }

    /// RDS makes this change at once, whatever the task says, so what is pending is on its way.
    fn logs(&self, options: &Options) -> Field {
        let pending =
            self.database.pending.get("PendingCloudwatchLogsExports").unwrap_or(&Value::Null);
        let held = &names(self.held.member("EnabledCloudwatchLogsExports"))
            | &names(&pending["LogTypesToEnable"]);
        let held = &held - &names(&pending["LogTypesToDisable"]);
        let asked = options.enable_cloudwatch_logs_exports.as_deref();
        let asked = asked.filter(|it| self.held.exists() || !it.is_empty());
        let wanted = asked.map(|it| merged(it, &held, options.purge_cloudwatch_logs_exports));
        let option = "enable_cloudwatch_logs_exports";
        let field =
            Field::new(option, self.shown(json!(held)), wanted.as_ref().map(|it| json!(it)));
        let Some(wanted) = wanted.filter(|_| self.held.exists()) else {
            return field.sent_in("EnableCloudwatchLogsExports");
        };
        let change = json!({"EnableLogTypes": &wanted - &held, "DisableLogTypes": &held - &wanted});
        field.sent_as(json!({"CloudwatchLogsExportConfiguration": change}))
    }

    fn processor(&self, asked: Option<&Tags>) -> Field {
        let mapping = |list: &Value| -> Value {
            let pairs = list.as_array().into_iter().flatten();
            pairs.map(|it| (it["Name"].as_str().unwrap_or_default(), it["Value"].clone())).collect()
        };
        let asked = asked.filter(|it| self.held.exists() || !it.0.is_empty());
        let is_met = |held: &Value| match asked {
            Some(Tags(asked)) if asked.is_empty() => *held == json!({}),
            _ => asked.iter().flat_map(|it| &it.0).all(|(name, value)| held[name] == *value),
        };
        let pending = self.database.pending.get("ProcessorFeatures").map(mapping);
        let held =
            self.in_effect((mapping(self.held.member("ProcessorFeatures")), pending), is_met);
        let likeness = Likeness::of(is_met(&held));
        let sent = match asked.map(|it| it.to_pairs("Name", "Value")) {
            Some(pairs) if pairs.is_empty() => json!({"UseDefaultProcessorFeatures": true}),
            pairs => json!({"ProcessorFeatures": pairs}),
        };
        Field::new("processor_features", self.shown(held), asked.map(Value::from))
            .taken_as(likeness)
            .sent_as(sent)
    }

    /// A field for each feature, since RDS takes one change at a time. A feature has at most one
    /// role, so its old one must go first. Features that only lose their role come last.
    pub fn roles(&self, options: &Options) -> Vec<Field> {
        let roles = self.database.associated_roles.iter();
        let held = BTreeMap::from_iter(roles.map(|it| (&it.feature_name, &it.role_arn)));
        let roles = options.iam_roles.iter().flatten();
        let asked = BTreeMap::from_iter(roles.map(|it| (&it.feature_name, &it.role_arn)));
        let input =
            |feature: &String, arn: &String| json!({"FeatureName": feature, "RoleArn": arn});
        let removal = |feature: &String, arn: &String| {
            Field::new(&format!("iam_roles.{feature}.former"), arn.as_str(), Some(Value::Null))
                .calling(&REMOVE_ROLE_FROM_DB_INSTANCE, input(feature, arn))
        };
        let mut fields = Vec::new();
        for (feature, arn) in &asked {
            let old = held.get(feature);
            fields.extend(old.filter(|old| *old != arn).map(|old| removal(feature, old)));
            let shown = old.filter(|old| *old == arn).map(|it| it.as_str());
            let field = Field::new(&format!("iam_roles.{feature}"), shown, Some(arn.as_str()));
            fields.push(field.calling(&ADD_ROLE_TO_DB_INSTANCE, input(feature, arn)));
        }
        let unasked = held.iter().filter(|it| options.purge_iam_roles && !asked.contains_key(it.0));
        fields.extend(unasked.map(|(feature, arn)| removal(feature, arn)));
        fields
    }
}
