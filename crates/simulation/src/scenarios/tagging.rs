//! What `ec2_tag` and `ecs_tag` have in common.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::task::Task;

/// `arguments` says which resource, and `thing` is that resource's name in the truth.
pub fn task(dice: &mut Dice, module: &'static str, mut arguments: Value, thing: &str) -> Task {
    let (tags, present) = (dice.tags(), !dice.one_in(3));
    arguments["state"] = if present { "present" } else { "absent" }.into();
    arguments["tags"] = json!(tags);
    let mut task = Task::new(module, arguments).on(thing).leaving("/tags/Name");
    for key in ["team", "shard"] {
        let fact = format!("/tags/{key}");
        task = match tags.get(key).cloned() {
            Some(value) if !present => {
                let thing = thing.to_owned();
                task.until(move |scene| {
                    let stays = scene.truth.of(&thing)["tags"][key] == value;
                    Vec::from_iter(stays.then(|| format!("{thing} still has the tag {key}")))
                })
            }
            wanted => task.managing(thing, &fact, wanted),
        };
    }
    let thing = thing.to_owned();
    task.failing_if(move |truth| !truth.has(&thing))
}
