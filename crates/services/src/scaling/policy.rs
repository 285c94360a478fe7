//! One policy of a scalable target.

use std::cell::RefCell;

use settle_engine::lookup::text;
use settle_engine::prelude::*;
use settle_wire::api::application_autoscaling as scaling;

use super::Options;

pub(super) const STEPS: &str = "StepScalingPolicyConfiguration";
pub(super) const TRACKING: &str = "TargetTrackingScalingPolicyConfiguration";

/// A configuration that is given the first of a pair does not keep the second.
const RIVALS: &[(&str, &str)] = &[
    ("PredefinedMetricSpecification", "CustomizedMetricSpecification"),
    ("CustomizedMetricSpecification", "PredefinedMetricSpecification"),
    ("AdjustmentType", "MinAdjustmentMagnitude"),
];

pub(super) struct Policy<'o> {
    options: &'o Options,
    /// As AWS last showed it.
    pub shown: RefCell<Item>,
    /// The option and the member that its type is configured by.
    names: (&'static str, &'static str),
    wanted: Map<String, Value>,
}

impl<'o> Policy<'o> {
    pub fn new(options: &'o Options) -> Result<Self> {
        let steps = ("step_scaling_policy_configuration", STEPS);
        let tracking = ("target_tracking_scaling_policy_configuration", TRACKING);
        let mut both = [
            (steps, &options.step_scaling_policy_configuration),
            (tracking, &options.target_tracking_scaling_policy_configuration),
        ]
        .map(|(names, given)| (names, given.clone().unwrap_or_default()));
        (options.policy_type != "StepScaling").then(|| both.reverse());
        let [(names, wanted), ((other, _), misfit)] = both;
        let fault = format!("`policy_type: {}` does not take `{other}`", options.policy_type);
        refuse_if(!misfit.is_empty(), &fault)?;
        Ok(Self { options, shown: RefCell::default(), names, wanted })
    }

    /// Without a configuration it cannot be created.
    pub fn is_configured(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// PutScalingPolicy replaces a configuration, so the keys that the task leaves out are carried over.
    fn laid_over(&self, held: &Value) -> Map<String, Value> {
        let mut whole = members(held.clone());
        for (given, rival) in RIVALS {
            if self.wanted.get(*given).is_some_and(|wanted| *wanted != held[given]) {
                whole.shift_remove(*rival);
            }
        }
        whole.extend(self.wanted.clone());
        whole
    }
}

/// Without order, and without what AWS adds to a metric.
fn meaning(value: &Value) -> Value {
    match value {
        Value::Array(items) => unordered(items.iter().map(meaning).collect()).into(),
        Value::Object(members) => (members.iter())
            .filter(|(key, value)| {
                **value != json!([]) && (*key != "ReturnData" || **value != true)
            })
            .filter(|(key, value)| *key != "DisableScaleIn" || **value != false)
            .map(|(key, value)| (key.clone(), meaning(value)))
            .collect(),
        Value::Number(number) => number.as_f64().into(),
        _ => value.clone(),
    }
}

impl Driven for Policy<'_> {
    fn describe(&self) -> Description {
        let Options { policy_name, state, .. } = self.options;
        let mut identity = self.options.target();
        identity.insert("PolicyName".into(), policy_name.as_str().into());
        let name = format!("{policy_name} of {}", self.options.target_name());
        Description::new("scaling policy", &name, Thing::ScalingPolicy, identity.into()).living(
            *state,
            &scaling::PUT_SCALING_POLICY,
            &scaling::DELETE_SCALING_POLICY,
        )
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let (name, mut input) = (&self.options.policy_name, self.options.target());
        input.insert("PolicyNames".into(), json!([name]));
        let listed = reader.read_all(&scaling::DESCRIBE_SCALING_POLICIES, input.into()).await?;
        Ok(listed.into_iter().find(|it| text(it, "PolicyName") == name).map(Held::new))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let ((option, member), kind) = (self.names, &self.options.policy_type);
        let whole = self.laid_over(held.member(member));
        refuse_if(whole.is_empty(), &format!("A new {kind} policy needs `{option}`"))?;
        let input = json!({"PolicyType": kind, member: whole});
        let fields = [
            held.field("policy_type", "PolicyType", Some(kind.as_str())),
            held.field(option, member, Some(whole))
                .compared(|wanted, held| Likeness::of(meaning(wanted) == meaning(held))),
        ];
        Ok(fields.map(|it| it.sent_as(input.clone()).set_by(&scaling::PUT_SCALING_POLICY)).into())
    }

    fn report(&self, _: &Context<'_>, _: &Held, after: Held) {
        self.shown.replace(after.members);
    }
}
