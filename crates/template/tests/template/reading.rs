use serde_json::json;
use settle_template::Template;

const YAML: &str = "\
Parameters:
  Account: {Type: String, Default: 012345678901, NoEcho: yes}
Resources:
  Queue:
    Type: AWS::SQS::Queue
  Topic:
    Type: AWS::SNS::Topic
    DependsOn: Queue
    Properties:
      Arn: !GetAtt Queue.Arn
      Name: !Join ['-', [!Ref Account, 1.10, 7]]
      Zones: !GetAZs
";

fn refusal(text: &str) -> String {
    Template::parse(text, "t").unwrap_err().to_string()
}

#[test]
fn short_tags_become_long_functions_and_numbers_keep_their_spelling() {
    let template = Template::parse(YAML, "t").unwrap();
    let expected = json!({
        "Arn": {"Fn::GetAtt": "Queue.Arn"},
        "Name": {"Fn::Join": ["-", [{"Ref": "Account"}, "1.10", 7]]},
        "Zones": {"Fn::GetAZs": ""},
    });
    assert_eq!(template.resources["Topic"].properties, expected);
    assert_eq!(template.parameters["Account"].default.as_deref(), Some("012345678901"));
    assert!(template.parameters["Account"].no_echo);
    assert_eq!(template.line("Resources", "Topic"), Some(6));
}

#[test]
fn a_byte_order_mark_and_crlf_read_like_a_clean_file() {
    for clean in [YAML, "{\n\t\"Resources\": {\n\t\t\"Topic\": {\"Type\": \"T\"}}}"] {
        let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let [clean, saved] = [clean, &saved].map(|text| Template::parse(text, "t").unwrap());
        assert_eq!(clean.resources, saved.resources);
        assert_eq!(clean.line("Resources", "Topic"), saved.line("Resources", "Topic"));
    }
}

#[test]
fn a_broken_template_is_refused_with_its_line() {
    for (text, message) in [
        ("{\n\"Resources\": {,}}", "t:2: broken JSON: key must be a string"),
        ("{\"Resources\": {\n\n\"A\": {}}}", "t:3: A in Resources has no Type"),
        ("Resources:\n  A: {Type: !Rf x}", "t:2: CloudFormation has no tag !Rf"),
        (
            "Resources:\n  A: {Type: T, DependsOn: B}",
            "t:2: A depends on B, which is not a resource",
        ),
        (
            "Resources:\n  A: {Type: T, Condition: C}",
            "t:2: A uses the condition C, which is not in Conditions",
        ),
        (
            "Resources:\n  A: {Type: T, Properties: {P: !Sub '${B.Arn}'}}",
            "t:2: A refers to B, which is no resource or parameter",
        ),
        ("Outputs: {}", "t: this is not a CloudFormation template: it has no Resources"),
        (
            "A:\u{a0}b\nC: d",
            "t:2: broken YAML: mapping values are not allowed in this context; a colon is followed by a no-break space",
        ),
        ("", "t: the file is empty"),
    ] {
        assert_eq!(refusal(text), message);
    }
}

#[test]
fn a_cycle_is_refused_with_its_members() {
    let text = "Resources:
  Outside: {Type: T, DependsOn: A}
  A: {Type: T, DependsOn: [B]}
  B: {Type: T, Properties: {P: !Sub 'x${C}'}}
  C: {Type: T, Properties: {P: !GetAtt [A, Arn]}}";
    assert_eq!(refusal(text), "t:3: resources depend on each other in a cycle: A -> B -> C -> A");
}

#[test]
fn a_macro_may_supply_names() {
    let text = "Transform: AWS::Serverless-2016-10-31
Resources:
  Fn::ForEach::Queues: [Name, [A], {}]
  A: {Type: T, Properties: {P: !Ref ServerlessRestApi}}";
    assert!(Template::parse(text, "t").unwrap().transformed);
}

#[test]
fn deep_nesting_and_alias_bombs_are_refused() {
    assert!(
        refusal(&format!("a: {}", "[".repeat(200) + &"]".repeat(200))).contains("nested more than")
    );
    assert!(refusal(&"{\"a\":".repeat(200)).contains("nested more than"));
    let mut bomb = format!("a0: &a0 {}\n", "x".repeat(10_000));
    for level in 1..12 {
        bomb += &format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    }
    assert!(refusal(&bomb).contains("with aliases expanded"));
}
