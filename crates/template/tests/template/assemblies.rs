use serde_json::{Value, json};
use settle_template::Template;
use settle_template::concurrency::{Pool, Schedule};

use crate::folder::{graph, manifest, read, stack};

fn empty() -> Value {
    json!({"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}})
}

fn refusal(manifest: Value) -> String {
    read(&[("manifest.json", manifest), ("t.json", empty())]).1.unwrap_err().message
}

#[test]
fn stacks_come_in_dependency_order_with_those_of_stages() {
    let stage = json!({"type": "cdk:cloud-assembly", "properties": {"directoryName": "live"}});
    let mut inner = stack("../t.json", &[]);
    inner["displayName"] = "Live/Web (Live-Web)".into();
    let (_folder, assembly) = read(&[
        (
            "manifest.json",
            manifest(
                json!({"App": stack("t.json", &["Base"]), "Base": stack("t.json", &[]), "Live": stage}),
            ),
        ),
        ("live/manifest.json", manifest(json!({"LiveWeb12": inner}))),
        ("t.json", empty()),
    ]);
    let assembly = assembly.unwrap();
    let ids: Vec<&str> = assembly.stacks.iter().map(|stack| stack.id.as_str()).collect();
    assert_eq!(ids, ["Base", "App", "Live/Web"]);
    assert_eq!(assembly.select(&["App".into()], true).unwrap(), [true, true, false]);
    assert_eq!(
        assembly.select(&["App".into(), "Live/*".into()], false).unwrap(),
        [false, true, true]
    );
    assert!(assembly.select(&["Ap".into()], true).unwrap_err().contains("Base, App, Live/Web"));
}

#[test]
fn an_assembly_that_cannot_be_honoured_is_refused_by_name() {
    let unknown = manifest(json!({"Chart": {"type": "cdk8s:chart"}}));
    assert_eq!(refusal(unknown), "the artifact Chart is of the unknown type cdk8s:chart");
    let cycle = manifest(json!({"A": stack("t.json", &["B"]), "B": stack("t.json", &["A"])}));
    assert_eq!(refusal(cycle), "stacks depend on each other in a cycle: A -> B -> A");
    let mut later = manifest(json!({"A": stack("t.json", &[])}));
    later["missing"] = json!([{"key": "vpc-provider:x"}]);
    assert!(refusal(later.clone()).contains("stand-in for the context vpc-provider:x"));
    later["missing"] = json!([]);
    later["artifacts"]["A"]["properties"]["stackPolicy"] = "x".into();
    assert_eq!(refusal(later), "the properties of A cannot be used: unknown field `stackPolicy`");
}

#[test]
fn providers_are_followed_through_exports_and_parameters_and_nested_templates_are_paced() {
    let base = json!({
        "Resources": {
            "Handler": {"Type": "AWS::Lambda::Function"},
            "Framework": {"Type": "AWS::Lambda::Function", "Properties": {
                "Handler": "framework.onEvent",
                "Environment": {"Variables": {"USER_ON_EVENT_FUNCTION_ARN": {"Fn::GetAtt": ["Handler", "Arn"]}}},
            }},
        },
        "Outputs": {"Token": {"Value": {"Fn::GetAtt": ["Framework", "Arn"]}, "Export": {"Name": "token"}}},
    });
    let app = json!({"Resources": {"Charts": {"Type": "AWS::CloudFormation::Stack", "Properties": {
        "TemplateURL": {"Fn::Sub": "https://s3.${AWS::URLSuffix}/assets/team/abc.json"},
        "Parameters": {"Token": {"Fn::ImportValue": "token"}},
    }}}});
    let chart = json!({"Type": "Custom::Chart", "Properties": {"ServiceToken": {"Ref": "Token"}}});
    let charts =
        json!({"Parameters": {"Token": {"Type": "String"}}, "Resources": {"A": chart, "B": chart}});
    let assets = json!({"version": "55.0.0", "files": {"abc": {
        "source": {"path": "charts.json"},
        "destinations": {"here": {"bucketName": "assets", "objectKey": "team/abc.json"}},
    }}});
    let artifacts = json!({
        "Base": stack("base.json", &[]),
        "Assets": {"type": "cdk:asset-manifest", "properties": {"file": "assets.json"}},
        "One": stack("app.json", &["Base", "Assets"]),
        "Two": stack("app.json", &["Base", "Assets"]),
    });
    let (_folder, assembly) = read(&[
        ("manifest.json", manifest(artifacts)),
        ("assets.json", assets),
        ("base.json", base),
        ("app.json", app),
        ("charts.json", charts),
    ]);
    let assembly = assembly.unwrap();
    let graph = graph(&assembly);
    let mut schedule = Schedule::new(&graph, Default::default());
    assert_eq!(schedule.peak(Pool::Unreserved(0)).executions, 8);

    schedule.fit(Pool::Unreserved(0), 3).unwrap();
    assert_eq!(schedule.added(2).collect::<Vec<_>>(), [1], "the stacks take turns");
    assert!(schedule.templates(0).unwrap().text.is_none());
    let paced = schedule.templates(1).unwrap();
    let [(asset, nested)] = &paced.nested[..] else { panic!("{paced:?}") };
    assert_eq!(Template::parse(nested, "n").unwrap().resources["B"].depends_on, ["A"]);
    let root = paced.text.unwrap();
    assert!(
        asset.key.starts_with("team/") && root.contains(&asset.key) && !root.contains("abc.json")
    );

    let mut next = Schedule::new(&graph, Default::default());
    next.keep(1, &Template::parse(&root, "deployed").unwrap());
    assert_eq!(next.templates(1).unwrap().text, Some(root));
}

#[test]
fn a_name_never_brings_in_a_namesake_from_another_stage() {
    let named = |path: &str, name: &str| {
        let mut artifact = stack("t.json", &[]);
        artifact["displayName"] = path.into();
        artifact["properties"]["stackName"] = name.into();
        artifact
    };
    let artifacts = json!({
        "A": named("Web", "Web"),
        "B": named("Live/Web", "Web"),
        "C": named("Test/Data", "data"),
        "D": named("Live/Data", "data"),
        "E": named("Live/Mail", "mail"),
    });
    let (_folder, assembly) = read(&[("manifest.json", manifest(artifacts)), ("t.json", empty())]);
    let assembly = assembly.unwrap();
    let chosen = |pattern: &str| {
        let selected = assembly.select(&[pattern.into()], true).unwrap();
        let stacks = assembly.stacks.iter().zip(selected).filter(|(_, is_chosen)| *is_chosen);
        stacks.map(|(stack, _)| stack.id.clone()).collect::<Vec<_>>()
    };
    assert_eq!(chosen("Web"), ["Web"]);
    assert_eq!(chosen("mail"), ["Live/Mail"]);
    assert_eq!(
        (chosen("*"), chosen("Live/*").len(), chosen("**").len()),
        (vec!["Web".into()], 3, 5)
    );
    assert_eq!(chosen("**/Web"), ["Web", "Live/Web"]);
    assert!(assembly.select(&["**/L*".into()], true).is_err(), "`*` stays within one level");
    assert_eq!(assembly.needs_a_choice(), Some("This assembly has several stages"));
    let refused = assembly.select(&["data".into()], true).unwrap_err();
    assert!(refused.contains("Test/Data") && refused.contains("Live/Data"), "{refused}");
}
