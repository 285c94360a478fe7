//! `lambda`, with a setting that Lambda accepts and then fails on.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use settle_sandbox::Sandbox;
use sha2::{Digest, Sha256};

use super::{Intrusion, Pace, Scripted};
use crate::dice::Dice;
use crate::task::{FOLDER, SECRET, Task};
use crate::truth::{Truth, ask, items, text};

pub static SCENARIO: Scripted = Scripted { name: "functions", world, survey, task, intrusion };

const RESIZE: &str = "function/resize";

fn variables(key: &str) -> Value {
    json!({"KEY": format!("{SECRET}-{key}"), "COMMON": format!("{SECRET}-common")})
}

fn world(dice: &mut Dice, pace: Pace) -> Value {
    let mut functions = vec![json!({"name": "resizer"})];
    let members = json!({"Environment": {"Variables": variables("one")}});
    let resize = json!({"name": "resize", "code": "one", "tags": dice.tags(), "with": members});
    functions.extend((!dice.one_in(3)).then_some(resize));
    let mut lambda = pace.timing(dice, &["pending", "updating", "publishing"]);
    let reason = format!("It cannot start with {SECRET}-common.");
    lambda["failures"] = json!([{"when": "-broken", "code": "InternalError", "reason": reason}]);
    json!({"functions": functions, "lambda": lambda})
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    for name in ["resize", "resizer"] {
        let function = ask(sandbox, "GetFunction", json!({"FunctionName": name}));
        let Some(configuration) = function.get("Configuration") else { continue };
        let facts = json!({
            "state": configuration["State"],
            "update": configuration["LastUpdateStatus"],
            "code": configuration["CodeSha256"],
            "memory": configuration["MemorySize"],
            "description": configuration["Description"],
            "variables": configuration["Environment"]["Variables"],
            "tags": function.get("Tags").unwrap_or(&json!({})),
        });
        truth.add("function", name, facts);
        let versions = ask(sandbox, "ListVersionsByFunction", json!({"FunctionName": name}));
        for version in items(&versions["Versions"]).filter(|it| it["Version"] != "$LATEST") {
            let number = text(&version["Version"]);
            let facts = json!({
                "of": format!("function/{name}"),
                "called": format!("version {number} of"),
                "state": version["State"],
            });
            truth.add("version", &format!("{name}:{number}"), facts);
        }
    }
}

fn task(dice: &mut Dice, _: &Truth) -> Task {
    if dice.one_in(6) {
        return Task::new("lambda", json!({"name": "resize", "state": "absent"}))
            .wanting_gone(RESIZE);
    }
    let (code, memory) = (dice.pick(["one", "two"]), dice.pick([128, 128, 256]));
    let key = dice.pick(["one", "one", "one", "one", "two", "two", "broken"]);
    let variables = variables(key);
    let tags = dice.one_in(2).then(|| dice.tags());
    let arguments = json!({
        "name": "resize", "role": "arn:aws:iam::123456789012:role/lambda", "runtime": "python3.13",
        "handler": "main.handle", "zip_file": format!("{FOLDER}code.zip"), "memory_size": memory,
        "environment_variables": variables, "tags": tags,
    });
    Task::new("lambda", arguments)
        .with_file("code.zip", code)
        .on(RESIZE)
        .making("function", 1)
        .making("version", 1)
        .wanting(RESIZE, "/state", "Active")
        .wanting(RESIZE, "/code", STANDARD.encode(Sha256::digest(code)))
        .wanting(RESIZE, "/memory", memory)
        .wanting(RESIZE, "/variables", variables)
        .managing(RESIZE, "/tags", tags)
        .leaving("/description")
        .failing_if(move |_| key == "broken")
        .failing_if(|truth| {
            truth.of(RESIZE)["state"] == "Failed" || truth.of(RESIZE)["update"] == "Failed"
        })
        .until(|scene| {
            let is_pending = |thing: &&String| scene.truth.of(thing)["state"] == "Pending";
            scene
                .made
                .iter()
                .filter(is_pending)
                .map(|thing| format!("{thing} is Pending"))
                .collect()
        })
        .until(|scene| {
            let update = text(&scene.truth.of(RESIZE)["update"]);
            Vec::from_iter(
                (update != "Successful").then(|| "its last update has not succeeded".into()),
            )
        })
}

fn intrusion(dice: &mut Dice, _: &Truth) -> Option<Intrusion> {
    Some(dice.pick([
        ("UpdateFunctionConfiguration", json!({"FunctionName": "resize", "MemorySize": 512})),
        ("UpdateFunctionConfiguration", json!({"FunctionName": "resize", "Description": "theirs"})),
        ("DeleteFunction", json!({"FunctionName": "resize"})),
    ]))
}
