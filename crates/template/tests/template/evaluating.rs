use serde_json::json;
use settle_template::{Evaluator, Template, Truth, Values};

const TEMPLATE: &str = "
Parameters:
  Stage: {Type: String}
Mappings:
  Sizes: {live: {Count: 3}}
Conditions:
  Live: !Equals [!Ref Stage, live]
  Never: !And [!Condition Live, !Equals [a, b]]
  Always: !Or [!Condition Live, !Not [!Condition Never]]
  Circular: !Not [!Condition Circular]
Resources:
  User:
    Type: T
    Properties:
      Either: !If [Live, [!Ref Alarm, !Ref Queue], !Sub '${Queue.Arn}']
      Count: !FindInMap [Sizes, !Ref Stage, Count]
      Name: !Sub ['${Stage}-${Own}-${!Kept}', {Own: !Select [1, !Split [',', 'a,b']]}]
      Gone: !If [Never, x, !Ref AWS::NoValue]
  Alarm: {Type: T, Condition: Live}
  Queue: {Type: T}
";

fn stage(name: &str) -> Values {
    Values::from([("Stage".into(), name.into())])
}

#[test]
fn a_condition_is_unknown_only_when_the_unknown_part_matters() {
    let (template, values) = (Template::parse(TEMPLATE, "t").unwrap(), Values::new());
    let evaluator = Evaluator::new(&template, &values);
    let truths = ["Live", "Never", "Always", "Circular"].map(|name| evaluator.condition(name));
    assert_eq!(truths, [Truth::Unknown, Truth::False, Truth::True, Truth::Unknown]);
}

#[test]
fn functions_are_evaluated_and_unknown_references_stay() {
    let (template, values) = (Template::parse(TEMPLATE, "t").unwrap(), stage("live"));
    assert_eq!(
        Evaluator::new(&template, &values).resolve(&template.resources["User"].properties),
        json!({"Either": [{"Ref": "Alarm"}, {"Ref": "Queue"}], "Count": 3, "Name": "live-b-${Kept}"})
    );
}

#[test]
fn dependencies_follow_the_branch_that_is_taken() {
    let template = Template::parse(TEMPLATE, "t").unwrap();
    let of_user = |values: Values| {
        let all = Evaluator::new(&template, &values).dependencies().unwrap();
        assert!(all.get_index_of("Queue") < all.get_index_of("User"));
        all["User"].iter().map(|it| (it.on.clone(), it.certain)).collect::<Vec<_>>()
    };
    assert_eq!(of_user(stage("live")), [("Alarm".into(), true), ("Queue".into(), true)]);
    assert_eq!(of_user(stage("test")), [("Queue".into(), true)]);
    assert_eq!(of_user(Values::new()), [("Alarm".into(), false), ("Queue".into(), true)]);
}
