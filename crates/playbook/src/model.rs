//! A checked playbook, with its imports and roles expanded.

use std::rc::Rc;
use std::sync::Arc;

use crate::refusal::Place;
use crate::registry::Module;
use crate::scope::Scope;
use crate::template::Template;
use crate::value::{Map, Value};
use crate::yaml::Node;

pub struct Play {
    pub name: Value,
    pub scope: Rc<Scope>,
    pub steps: Vec<Step>,
}

pub enum Step {
    Task(Box<Task>),
    Block {
        body: Vec<Step>,
        rescue: Vec<Step>,
        always: Vec<Step>,
    },
    /// A role's own tasks. Unless it `repeats`, they run once a play for each `identity`.
    Role {
        identity: String,
        repeats: bool,
        steps: Vec<Step>,
    },
}

pub struct Task {
    pub place: Place,
    pub name: Value,
    /// The task's own keywords, and through them all that it inherits.
    pub scope: Rc<Scope>,
    pub action: Action,
    pub control: Control,
}

/// The keywords that only a task has.
#[derive(Default)]
pub struct Control {
    pub register: Option<Value>,
    pub repeat: Option<Loop>,
    pub changed_when: Vec<Condition>,
    pub failed_when: Vec<Condition>,
    pub until: Vec<Condition>,
    pub retries: Option<Value>,
    pub delay: Option<Value>,
}

pub struct Condition {
    pub written: Value,
    /// `None` for a plain `true` or `false`.
    pub test: Option<Template>,
}

pub struct Loop {
    pub form: LoopForm,
    pub items: Value,
    pub variable: Value,
    pub index_variable: Option<Value>,
    pub label: Option<Value>,
    pub pause: Option<Value>,
    pub extended: bool,
    pub all_items: bool,
    pub break_when: Vec<Condition>,
}

#[derive(Clone, Copy)]
pub enum LoopForm {
    Loop,
    List,
    Items,
    Dictionary,
}

pub struct Action {
    /// As the task spells it.
    pub written: String,
    pub full_name: String,
    /// Dictionaries, or templates that give one. A later one overrides an earlier one.
    pub arguments: Vec<Value>,
    pub kind: ActionKind,
}

pub enum ActionKind {
    Module(Arc<dyn Module>),
    Debug {
        variable: Option<Template>,
    },
    Assert {
        that: Vec<Condition>,
    },
    Fail,
    /// `names` holds the template for each name that is computed.
    SetFact {
        names: Map,
    },
    Pause,
    IncludeVariables,
    IncludeTasks {
        apply: Option<Node>,
    },
    IncludeRole {
        apply: Option<Node>,
    },
    Meta {
        ends_play: bool,
    },
    GatherFacts,
}

impl Task {
    pub fn is_include(&self) -> bool {
        matches!(self.action.kind, ActionKind::IncludeTasks { .. } | ActionKind::IncludeRole { .. })
    }
}
