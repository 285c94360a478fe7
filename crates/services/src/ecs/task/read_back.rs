//! Holds new tasks against what was asked for. Only their tags can be put right afterwards.

use settle_engine::prelude::*;

use crate::ecs::tagging;
use crate::ecs::task_view::Task;
use crate::ecs::untaken::refuse_untaken;

/// The members of a request that a task shows as they were given.
const ECHOED: &[&str] = &["group", "launchType", "overrides", "startedBy"];
/// Overrides that ECS may give back in other words: a size in its own units, or a role as an ARN.
const RESPELLED: &[&str] = &["cpu", "executionRoleArn", "memory", "taskRoleArn"];

pub(super) async fn complete(
    context: &Context<'_>,
    request: &Map<String, Value>,
    task: &mut Described<Task>,
) -> Result<()> {
    let (mut asked, held) = (request.clone(), Value::from(task.whole.clone()));
    asked.retain(|member, _| ECHOED.contains(&member.as_str()));
    if let Some(Value::Object(overrides)) = asked.get_mut("overrides") {
        overrides.retain(|it, _| !RESPELLED.contains(&&**it) || held["overrides"][it].is_null());
    }
    refuse_untaken(&format!("task {}", task.id()), &asked.into(), &held)
        .map_err(|finding| finding.next_step("Stop the task if it must not run like that."))?;
    let tags = |value: Option<&Value>| value.and_then(|it| Tags::deserialize(it).ok());
    let Some(wanted) = tags(request.get("tags")) else { return Ok(()) };
    let mut shown = tags(held.get("tags")).unwrap_or_default();
    if !shown.changes_to(&wanted, false).is_empty() {
        // A task that was found after a lost reply is described without its tags.
        let read = tagging::tags_of(context, &task.task_arn);
        let Some(read) = context.optional("check the task's tags", read).await? else {
            return Ok(());
        };
        shown = read;
        tagging::add(context, &task.task_arn, &wanted, &mut shown).await?;
        task.whole.insert("tags".into(), shown.to_pairs("key", "value").into());
    }
    Ok(())
}
