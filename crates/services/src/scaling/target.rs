//! A scalable target: a resource, and the limits between which policies move it.

use std::cell::RefCell;

use settle_engine::prelude::*;
use settle_wire::api::application_autoscaling as scaling;

use super::Options;

pub(super) struct Target<'o> {
    options: &'o Options,
    /// As AWS last showed it.
    pub shown: RefCell<Item>,
}

impl<'o> Target<'o> {
    pub fn new(options: &'o Options) -> Self {
        Self { options, shown: RefCell::default() }
    }
}

impl Driven for Target<'_> {
    fn describe(&self) -> Description {
        let (name, identity) = (self.options.target_name(), self.options.target().into());
        Description::new("scalable target", &name, Thing::ScalableTarget, identity).living(
            self.options.state,
            &scaling::REGISTER_SCALABLE_TARGET,
            &scaling::DEREGISTER_SCALABLE_TARGET,
        )
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let mut input = self.options.target();
        input.shift_remove("ResourceId");
        input.insert("ResourceIds".into(), json!([self.options.resource_id]));
        let listed = reader.read_all(&scaling::DESCRIBE_SCALABLE_TARGETS, input.into()).await?;
        Ok(listed.into_iter().next().map(Held::new))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let Options { minimum_tasks: least, maximum_tasks: most, .. } = *self.options;
        if !held.exists() && (least.is_none() || most.is_none()) {
            return Err(Finding::refused(format!(
                "{} is no scalable target yet, and a new one needs `minimum_tasks` and `maximum_tasks`",
                self.options.resource_id
            )));
        }
        let is_managed = !held.exists() || self.options.override_task_capacity == Some(true);
        let limit = |(option, member, wanted): (&str, &str, Option<u32>)| {
            let shown = held.member(member);
            let is_ignored = !is_managed && wanted.is_some_and(|wanted| *shown != wanted);
            let warning = is_ignored.then(|| {
                format!("`{option}` stays {shown}: only `override_task_capacity: true` changes it.")
            });
            let field = held.field(option, member, wanted.filter(|_| is_managed));
            field.set_by(&scaling::REGISTER_SCALABLE_TARGET).warning(warning)
        };
        let limits =
            [("minimum_tasks", "MinCapacity", least), ("maximum_tasks", "MaxCapacity", most)];
        Ok(limits.map(limit).into())
    }

    fn report(&self, _: &Context<'_>, _: &Held, after: Held) {
        self.shown.replace(after.members);
    }
}
