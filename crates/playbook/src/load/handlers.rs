//! The handlers of plays and roles.

use std::rc::Rc;

use super::Loader;
use crate::model::{Handler, Step};
use crate::scope::{Keywords, Scope};

impl Loader<'_> {
    pub(super) fn read_handlers(
        &mut self,
        parent: &Rc<Scope>,
        read: impl FnOnce(&mut Self, &Rc<Scope>) -> Vec<Step>,
    ) {
        let scope = Rc::new(parent.child(Keywords { holds_handlers: true, ..Keywords::default() }));
        let steps = read(self, &scope);
        self.handler_lists += 1;
        self.add_handlers(steps, parent);
    }

    fn add_handlers(&mut self, steps: Vec<Step>, scope: &Scope) {
        for step in steps {
            match step {
                Step::Task(task) => {
                    self.handlers.push(Rc::new(Handler { task: *task, list: self.handler_lists }))
                }
                Step::Block { body, rescue, always } if rescue.is_empty() && always.is_empty() => {
                    self.add_handlers(body, scope)
                }
                _ => {
                    if let Some(place) = &scope.play.place {
                        self.unsupported(
                            place,
                            "a role, 'rescue' or 'always' among handlers is not supported",
                        );
                    }
                }
            }
        }
    }
}
