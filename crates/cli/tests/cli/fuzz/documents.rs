use settle_python::{Comments, Config};
use settle_sandbox::World;
use settle_template::Template;

use super::{fuzz_samples, samples};

const FOLDERS: &[&str] = &["examples", "gallery", "tests/upstream"];
const STACK: &str = "
Parameters: {P: {Type: CommaDelimitedList, Default: 'a,b'}}
Mappings: {M: {a: {b: 1}}}
Conditions: {C: !Not [!Equals [!Select [0, !Ref P], !FindInMap [M, a, b]]], D: !And [!Condition C]}
Resources:
  A: &a {Type: AWS::SNS::Topic, Condition: D, Properties: {N: !Sub '${AWS::Region}-${!a}'}}
  B: {<<: *a, DependsOn: [A], Properties: {N: !If [C, !GetAtt A.Arn, !Sub ['${A.b}${c}', {c: 1}]]}}
Outputs: {O: {Value: !Join ['', !Split [',', !Ref B]], Export: {Name: o}}}
";

#[test]
fn cloudformation_templates() {
    let mut texts =
        samples(FOLDERS, |text| text.starts_with('{') && text.contains("\"Resources\""));
    texts.extend(vec![STACK.to_owned(); texts.len().max(1)]);
    Template::parse(STACK, "stack").unwrap();
    let words = "[ ] { } , : - &a *a <<: !Ref !Sub !If !Condition !!int ${ A B C D null";
    fuzz_samples("stacks", &texts, words, |case| {
        if let Err(error) = Template::parse(&String::from_utf8_lossy(case), "stack") {
            assert!(error.to_string().starts_with("stack"));
        }
    });
}

#[test]
fn a_pasted_world_names_the_cause() {
    for (text, cause) in [
        ("```\nalias: a\n```", "Markdown fence"),
        ("alias:\u{a0}a", "no-break space"),
        ("clusters:\n\t- name: a", "not tabs"),
    ] {
        assert!(World::parse("world", text).unwrap_err().message.ends_with(cause), "{text}");
    }
}

#[test]
fn worlds() {
    let texts = samples(FOLDERS, |text| !text.contains("count:") && World::parse("", text).is_ok());
    fuzz_samples("worlds", &texts, "[ ] { } , : - &a *a ~ 1e18 0.0 : / *", |case| {
        if let Err(error) = World::parse("world", &String::from_utf8_lossy(case)) {
            assert!(error.to_string().starts_with("world"));
        }
    });
}

#[test]
fn config_files() {
    let text =
        "[DEFAULT]\nregion: x\n# note\n[profile \"a\"] ; b\n  s3 =\n    c = d ; e\n\n  f = g\n";
    fuzz_samples("configs", &[text], "[ ] = : ; # DEFAULT region \x1c", |case| {
        let text = String::from_utf8_lossy(case);
        for comments in [Comments::WholeLines, Comments::AfterValues] {
            if let Err(error) = Config::parse(&text, comments) {
                assert!((1..=text.lines().count()).contains(&error.line));
            }
        }
    });
}
