//! What a group launches its instances from.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::autoscaling::UPDATE_AUTO_SCALING_GROUP;

use super::options::Options;
use crate::autoscaling::view::{Fleet, Instance, Specification};
use crate::ec2::template::view::Summary;

pub(super) enum Launch {
    Configuration(String),
    Template(Specification),
}

impl Launch {
    /// As the task leaves it. `template` is the one that the task names.
    pub fn of(options: &Options, template: Option<&Summary>, fleet: &Fleet) -> Option<Self> {
        if let Some((asked, template)) = options.launch_template.as_ref().zip(template) {
            let version = filled(asked.version.clone());
            return Some(Self::Template(Specification {
                id: template.launch_template_id.clone(),
                name: template.launch_template_name.clone(),
                version: version.unwrap_or_else(|| template.latest_version_number.to_string()),
            }));
        }
        let asked = filled(options.launch_config_name.clone()).map(Self::Configuration);
        asked.or_else(|| Self::held(fleet))
    }

    fn held(fleet: &Fleet) -> Option<Self> {
        let configuration = || fleet.launch_configuration_name.clone().map(Self::Configuration);
        fleet.template().map(Self::Template).or_else(configuration)
    }

    fn shown(&self) -> Value {
        match self {
            Self::Configuration(name) => json!({"launch_config_name": name}),
            Self::Template(Specification { id, name, version }) => {
                json!({"launch_template": {"id": id, "name": name, "version": version}})
            }
        }
    }

    /// Whether an instance was launched from it. `template` says what `$Latest` and `$Default` are.
    pub fn has_made(&self, instance: &Instance, template: Option<&Summary>) -> bool {
        let own = match self {
            Self::Configuration(name) => {
                return instance.launch_configuration_name.as_ref() == Some(name);
            }
            Self::Template(own) => own,
        };
        let number = |version: &str| match (version, template) {
            ("$Latest", Some(it)) => it.latest_version_number.to_string(),
            ("$Default", Some(it)) => it.default_version_number.to_string(),
            _ => version.to_owned(),
        };
        let theirs = instance.launch_template.as_ref();
        theirs.is_some_and(|it| it.id == own.id && number(&it.version) == number(&own.version))
    }

    /// A group keeps its mixed instances policy, and whatever part of it the task leaves out.
    pub fn field(&self, options: &Options, fleet: &Fleet) -> Result<Field> {
        let mut held = Self::held(fleet).map_or(json!({}), |it| it.shown());
        let (mut wanted, asked) = (self.shown(), options.mixed_instances_policy.as_ref());
        let old = &fleet.mixed_instances_policy;
        let input = match self {
            Self::Configuration(name) => {
                refuse_if(asked.is_some(), "`mixed_instances_policy` needs a launch template")?;
                json!({"LaunchConfigurationName": name})
            }
            Self::Template(own) if asked.is_none() && old.is_null() => {
                json!({"LaunchTemplate": own.sent()})
            }
            Self::Template(own) => {
                let mut overrides = old["LaunchTemplate"]["Overrides"].clone();
                let mut distribution = old["InstancesDistribution"].clone();
                let (mut shown, mut mix) = (Item::new(), Item::new());
                if let Some(types) = asked.and_then(|it| it.instance_types.as_ref()) {
                    let listed = overrides.as_array().cloned().unwrap_or_default();
                    // A type that stays keeps its weight.
                    let kept = |kind: &String| {
                        listed.iter().find(|it| it["InstanceType"] == *kind).cloned()
                    };
                    overrides = types
                        .iter()
                        .map(|it| kept(it).unwrap_or(json!({"InstanceType": it})))
                        .collect();
                    shown.insert(
                        "instance_types".into(),
                        listed.iter().map(|it| it["InstanceType"].clone()).collect(),
                    );
                    mix.insert("instance_types".into(), json!(types));
                }
                if let Some(Value::Object(given)) =
                    asked.and_then(|it| it.instances_distribution.as_ref())
                {
                    let set = |it: &Value| if *it == "" { Value::Null } else { it.clone() };
                    shown.extend(given.keys().map(|key| (key.clone(), set(&distribution[key]))));
                    mix.extend(given.iter().map(|(key, value)| (key.clone(), set(value))));
                    distribution = json!(given);
                }
                held["mixed_instances_policy"] =
                    (!old.is_null()).then(|| snake_keys(shown, &[])).into();
                wanted["mixed_instances_policy"] = snake_keys(mix, &[]).into();
                let template = given(
                    json!({"LaunchTemplateSpecification": own.sent(), "Overrides": overrides}),
                );
                json!({"MixedInstancesPolicy": given(json!({"LaunchTemplate": template, "InstancesDistribution": distribution}))})
            }
        };
        Ok(Field::several("launch", held, wanted).sent_as(input).set_by(&UPDATE_AUTO_SCALING_GROUP))
    }
}

impl Specification {
    fn sent(&self) -> Value {
        json!({"LaunchTemplateId": self.id, "Version": self.version})
    }
}
