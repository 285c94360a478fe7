use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, json};
use settle_template::concurrency::{Obstacle, Pool, Schedule};
use settle_template::{Template, Values, changed_resources};

use crate::folder::{graph, lone};

const POOL: Pool = Pool::Unreserved(0);

/// A weight, whether it is conditional, and as bits the earlier ones that it depends on.
type Shape = Vec<(u32, bool, u16)>;

fn shapes(conditional: f64) -> impl Strategy<Value = (Shape, Vec<usize>)> {
    let sparse = (any::<u16>(), any::<u16>()).prop_map(|(a, b)| a & b);
    prop::collection::vec((0..3u32, prop::bool::weighted(conditional), sparse), 1..11)
        .prop_flat_map(|shape| {
            let order = Just((0..shape.len()).collect::<Vec<_>>()).prop_shuffle();
            (Just(shape), order)
        })
}

fn template(shape: &Shape, order: &[usize]) -> String {
    let variables = json!({"Variables": {"USER_ON_EVENT_FUNCTION_ARN": "arn"}});
    let framework = json!({"Handler": "framework.onEvent", "Environment": variables});
    let mut resources = Map::new();
    resources.insert("F".into(), json!({"Type": "AWS::Lambda::Function", "Properties": framework}));
    for &at in order {
        let (weight, conditional, bits) = shape[at];
        let earlier: Vec<_> = (0..at)
            .filter(|it| bits >> it & 1 == 1)
            .map(|it| json!({"Ref": format!("R{it}")}))
            .collect();
        let mut resource = json!({
            "Type": if weight == 0 { "AWS::SQS::Queue" } else { "Custom::Thing" },
            "Properties": {"ServiceToken": if weight == 2 { json!({"Ref": "F"}) } else { json!("arn") }, "Uses": earlier},
        });
        if conditional {
            resource["Condition"] = "On".into();
        }
        resources.insert(format!("R{at}"), resource);
    }
    json!({"Conditions": {"On": {"Fn::Equals": [1, 1]}}, "Resources": resources}).to_string()
}

fn brute_force(shape: &Shape) -> u32 {
    let mut ancestors: Vec<u16> = Vec::new();
    for (at, (_, _, bits)) in shape.iter().enumerate() {
        let direct = (0..at).filter(|it| bits >> it & 1 == 1);
        ancestors.push(direct.fold(0, |all, it| all | 1 << it | ancestors[it]));
    }
    let members = |set: u16| (0..shape.len()).filter(move |at| set >> at & 1 == 1);
    let unordered =
        (0..1u16 << shape.len()).filter(|set| members(*set).all(|at| ancestors[at] & set == 0));
    unordered.map(|set| members(set).map(|at| shape[at].0).sum()).max().unwrap()
}

fn peak(template: &str) -> u32 {
    Schedule::new(&graph(&lone(template)), Default::default()).peak(POOL).executions
}

fn paced(template: &str, limit: u32) -> Result<Option<String>, Obstacle> {
    let assembly = lone(template);
    let graph = graph(&assembly);
    let mut schedule = Schedule::new(&graph, Default::default());
    schedule.fit(POOL, limit)?;
    Ok(schedule.templates(0).unwrap().text)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_peak_is_that_of_brute_force((shape, order) in shapes(0.2)) {
        prop_assert_eq!(peak(&template(&shape, &order)), brute_force(&shape));
    }

    #[test]
    fn pacing_fits_the_quota_with_no_cycle_and_no_edge_to_a_conditional_resource(
        (shape, order) in prop_oneof![shapes(0.0), shapes(0.2)],
        limit in 2..6u32,
    ) {
        let original = template(&shape, &order);
        match paced(&original, limit) {
            Ok(None) => prop_assert!(brute_force(&shape) <= limit),
            Ok(Some(text)) => {
                prop_assert!(brute_force(&shape) > limit);
                // Reading refuses a cycle.
                let resources = Template::parse(&text, "paced").unwrap().resources;
                prop_assert!(peak(&text) <= limit);
                for target in resources.values().flat_map(|resource| &resource.depends_on) {
                    prop_assert!(resources[target].condition.is_none());
                }
                prop_assert_eq!(paced(&text, limit), Ok(None));
            }
            Err(_) => prop_assert!(shape.iter().any(|(weight, conditional, _)| *conditional && *weight > 0)),
        }
    }
}

#[test]
fn no_edge_goes_against_a_branch_that_is_not_taken() {
    let text = "Conditions: {Off: !Equals [a, b]}
Resources:
  A: {Type: Custom::T, Properties: {P: !If [Off, !Ref B, x]}}
  B: {Type: Custom::T}"
        .replace("Off", "Never");
    let resources = Template::parse(&paced(&text, 1).unwrap().unwrap(), "t").unwrap().resources;
    assert_eq!(resources["A"].depends_on, ["B"]);
}

#[test]
fn a_paced_template_keeps_every_other_value_as_it_was_spelled() {
    let yaml = "Metadata:
Resources:
  A:
    Type: Custom::T
    Properties: &shared
      Version: 1.10
      Account: 012345678901
      'on': [yes, 'no', ~, [], {}, {a: [b]}, \"\\u0085é\"]
      Zones: !GetAZs
      Script: !Sub |
        echo \"${AWS::Region}\" # kept
  B: {Type: Custom::T, DependsOn: Queue, Properties: *shared}
  Queue: {Type: AWS::SQS::Queue}
";
    let json = r#"{"Resources": {"A": {"Type": "Custom::T", "Properties": {"Version": 1.10}},
        "B": {"Type": "Custom::T", "DependsOn": "Queue"}, "Queue": {"Type": "AWS::SQS::Queue"}}}"#;
    for original in [yaml, json] {
        let text = paced(original, 1).unwrap().unwrap();
        assert!(text.contains("1.10") && !text.contains("\"1.10\""), "{text}");
        let mut expected = Template::parse(original, "t").unwrap().resources;
        expected["B"].depends_on.push("A".into());
        assert_eq!(Template::parse(&text, "t").unwrap().resources, expected);
    }
}

#[test]
fn an_update_counts_only_what_it_can_touch() {
    let text = "Parameters: {Size: {Type: String}}
Resources:
  Queue: {Type: AWS::SQS::Queue, Properties: {Size: !Ref Size}}
  Reads: {Type: Custom::T, Properties: {Queue: !Ref Queue}}
  Waits: {Type: Custom::T, DependsOn: Queue}";
    let assembly = lone(text);
    let template = &*assembly.stacks[0].template;
    let [old, new] = ["1", "2"].map(|size| Values::from([("Size".into(), size.into())]));
    let changed = changed_resources((template, &old), (template, &new), &HashSet::new()).unwrap();
    let mut graph = graph(&assembly);
    graph.update(0, template, &changed);
    assert_eq!(Schedule::new(&graph, Default::default()).peak(POOL).executions, 1);
}
