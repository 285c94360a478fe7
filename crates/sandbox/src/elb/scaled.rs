//! What Auto Scaling asks of its groups' target groups.

use super::{Elb, Request, Symptom, Target, WantedTarget};
use crate::context::Context;
use crate::time::Moment;

fn request(arn: &str, id: &str) -> Request {
    let targets = vec![WantedTarget { id: id.to_owned(), port: None }];
    Request { target_group_arn: arn.to_owned(), targets, ..Request::default() }
}

impl Elb {
    fn of_instance(&self, arn: &str, id: &str) -> Option<&Target> {
        self.registered.values().find(|it| it.group.arn == arn && it.id == id)
    }

    /// A target group that has been deleted takes none, and that goes unnoticed.
    pub fn enrol(&mut self, arn: &str, id: &str, symptom: Option<Symptom>, context: &Context) {
        if self.of_instance(arn, id).is_some_and(|it| it.deregistered.is_none()) {
            return;
        }
        drop(self.register(&request(arn, id), context));
        let target = self.registered.values_mut().find(|it| it.group.arn == arn && it.id == id);
        if let Some((target, symptom)) = target.zip(symptom) {
            (target.symptom, target.check) = (symptom, target.group.check(context.now, None));
        }
    }

    /// Gives the moment at which it has drained.
    pub fn release(&mut self, arn: &str, id: &str, context: &Context) -> Moment {
        drop(self.deregister(&request(arn, id), std::iter::empty(), context));
        let draining = self.of_instance(arn, id);
        let drained =
            draining.and_then(|it| Some(it.deregistered? + it.group.deregistration_delay));
        drained.unwrap_or(context.now)
    }

    /// Nothing while there is no verdict yet. What no check reaches does not fail.
    pub fn passes(&self, arn: &str, id: &str, now: Moment) -> Option<bool> {
        let Some(target) = self.of_instance(arn, id) else { return Some(true) };
        match target.describe(now)["TargetHealth"]["State"].as_str() {
            Some("initial") => None,
            state => Some(state != Some("unhealthy")),
        }
    }
}
