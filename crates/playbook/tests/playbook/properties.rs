use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::project::Project;

fn data() -> impl Strategy<Value = Value> {
    let text = || "[ -z|~é😀\n\t]{0,8}";
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    scalar.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn soup(words: &'static str) -> impl Strategy<Value = String> {
    let word = prop::sample::select(words.split(' ').collect::<Vec<_>>());
    prop::collection::vec(word, 1..8).prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn encoding_then_decoding_gives_the_value_back(value in data()) {
        let mut project = Project::of_tasks("  - thing: {a: '{{ v | to_json | from_json }}', b: '{{ v | to_nice_json | b64encode | b64decode | from_json }}'}");
        project.options.extra_variables = vec![json!({"v": value}).to_string()];
        prop_assert_eq!(project.run().arguments(), json!([{"a": value, "b": value}]));
    }

    #[test]
    fn no_yaml_panics(text in soup("- \n \t : [ ] { } , ' \" &a *a <<: !unsafe é 0x 1_ : . | > # --- hosts ? \r")) {
        prop_assert!(!Project::new(text.replace(':', ": ")).run().events.is_empty());
    }

    #[test]
    fn no_expression_panics(
        subject in soup("'é' [1,'a'] 9223372036854775807 -1 0 none"),
        rest in soup("[1:] [::-9223372036854775807] [-1] *2 %3 //-1 **63 +1 |sort |int |round(-400) |batch(0) |indent(-1) |first |splitext |title |regex_replace('','\\é') .zfill(3) .rsplit('é',9223372036854775807)"),
    ) {
        let task = json!([{"debug": {"msg": format!("{{{{ ({subject}){rest} }}}}")}}]);
        let project = Project::of_tasks(&format!("    {task}"));
        prop_assert!(!project.run().events.is_empty());
    }
}
