//! Task lists, blocks, and the keywords that only a task has.

use std::rc::Rc;

use super::action::{Found, Invocation};
use super::builtin::Builtin;
use super::{Loader, keywords};
use crate::model::{Control, Loop, LoopForm, Step, Task};
use crate::scope::Scope;
use crate::value::Value;
use crate::yaml::Node;

pub const OWN_KEYWORDS: &[&str] = &[
    "register",
    "changed_when",
    "failed_when",
    "until",
    "retries",
    "delay",
    "loop",
    "loop_control",
    "with_items",
    "with_list",
    "with_dict",
    "args",
    "action",
    "local_action",
];

const LOOPS: [(&str, LoopForm); 4] = [
    ("loop", LoopForm::Loop),
    ("with_list", LoopForm::List),
    ("with_items", LoopForm::Items),
    ("with_dict", LoopForm::Dictionary),
];
const LOOP_CONTROLS: &[&str] =
    &["loop_var", "index_var", "label", "pause", "extended", "extended_allitems", "break_when"];
const BLOCK_PARTS: &[&str] = &["block", "rescue", "always"];

/// An include is not itself inherited from, so Ansible takes few keywords on it.
const ON_INCLUDES: &[&str] = &[
    "name",
    "when",
    "tags",
    "vars",
    "ignore_errors",
    "no_log",
    "collections",
    "run_once",
    "register",
    "loop",
    "loop_control",
    "with_items",
    "with_list",
    "with_dict",
    "args",
    "action",
];

impl Loader<'_> {
    pub(super) fn section(&mut self, holder: &Node, key: &str, scope: &Rc<Scope>) -> Vec<Step> {
        holder
            .get(key)
            .map(|tasks| self.steps(tasks, &format!("'{key}'"), scope))
            .unwrap_or_default()
    }

    pub(super) fn steps(&mut self, tasks: &Node, what: &str, scope: &Rc<Scope>) -> Vec<Step> {
        let mut steps = Vec::new();
        for node in self.list(tasks, what) {
            let Some(()) = self.grow(&node.place) else { break };
            match node.entries() {
                None => self.invalid(&node.place, "a task must be a dictionary"),
                Some(entries) if BLOCK_PARTS.iter().any(|part| node.get(part).is_some()) => {
                    steps.extend(self.block(node, entries, scope))
                }
                Some(entries) => steps.extend(self.task(node, entries, scope).unwrap_or_default()),
            }
        }
        steps
    }

    fn block(&mut self, node: &Node, entries: &[(Node, Node)], parent: &Rc<Scope>) -> Option<Step> {
        self.only_keywords(entries, BLOCK_PARTS, "a block");
        if node.get("block").is_none() {
            self.invalid(&node.place, "'rescue' and 'always' need a 'block'");
        }
        if parent.outwards().count() > 4 * crate::limits::INCLUDE_DEPTH {
            return self.too_deep(&node.place);
        }
        let scope = Rc::new(parent.child(self.keywords(entries, Some(parent))));
        let mut part = |key| self.section(node, key, &scope);
        Some(Step::Block { body: part("block"), rescue: part("rescue"), always: part("always") })
    }

    /// One step, or as many as an import brings.
    fn task(
        &mut self,
        node: &Node,
        entries: &[(Node, Node)],
        parent: &Rc<Scope>,
    ) -> Option<Vec<Step>> {
        let scope = Rc::new(parent.child(self.keywords(entries, Some(parent))));
        let control = self.control(node);
        let name = node.get("name").filter(|name| !name.is_null()).map(|name| self.value(name));
        let invocation = self.invocation(node, entries, &scope)?;
        self.check_fit(entries, &invocation);
        match invocation.found {
            Found::Builtin(Builtin::ImportTasks) => return self.import_tasks(&invocation, &scope),
            Found::Builtin(Builtin::ImportRole) => return self.import_role(&invocation, &scope),
            _ => {}
        }
        let name = name.unwrap_or_else(|| {
            match (&invocation.found, invocation.option("name").and_then(Node::text)) {
                (Found::Builtin(Builtin::IncludeRole), Some(role)) => {
                    format!("{} : {role}", invocation.written).into()
                }
                _ => invocation.written.as_str().into(),
            }
        });
        let action = self.action(&invocation)?;
        let task = Task { place: node.place.clone(), name, scope, action, control };
        self.preview(&task);
        Some(vec![Step::Task(Box::new(task))])
    }

    /// Refuses the keywords that this kind of task would not honour.
    fn check_fit(&mut self, entries: &[(Node, Node)], invocation: &Invocation) {
        let Found::Builtin(builtin) = invocation.found else { return };
        for (key, _) in entries {
            let name = key.text().unwrap_or_default();
            let controls = OWN_KEYWORDS.contains(&name);
            let hint = match builtin {
                Builtin::IncludeTasks | Builtin::IncludeRole
                    if (controls || keywords::SHARED.contains(&name))
                        && !ON_INCLUDES.contains(&name) =>
                {
                    "; put it under 'apply', or on a block"
                }
                Builtin::ImportTasks | Builtin::ImportRole | Builtin::Meta
                    if controls && !matches!(name, "args" | "action") =>
                {
                    ""
                }
                _ => continue,
            };
            self.invalid(
                &key.place,
                format!("'{name}' cannot be used on '{}'{hint}", invocation.written),
            );
        }
    }

    fn control(&mut self, task: &Node) -> Control {
        let given = |key| task.get(key).filter(|node| !node.is_null());
        let mut conditions = |key| given(key).map(|node| self.conditions(node)).unwrap_or_default();
        Control {
            changed_when: conditions("changed_when"),
            failed_when: conditions("failed_when"),
            until: conditions("until"),
            register: given("register").map(|name| self.variable_name(name)),
            retries: given("retries").map(|node| self.quantity("retries", node)),
            delay: given("delay").map(|node| self.quantity("delay", node)),
            repeat: self.repeat(task),
        }
    }

    fn repeat(&mut self, task: &Node) -> Option<Loop> {
        let mut loops = LOOPS.into_iter().filter_map(|(key, form)| Some((task.get(key)?, form)));
        let (node, form) = loops.next()?;
        if let Some((second, _)) = loops.next() {
            self.invalid(&second.place, "a task may have only one loop");
        }
        let items = self.value(node);
        if node.is_null()
            || (matches!(form, LoopForm::Loop) && !items.is_lazy() && items.as_sequence().is_none())
        {
            self.invalid(&node.place, "a loop needs a list; write a variable as \"{{ name }}\"");
        }
        let controls = task.get("loop_control");
        for (key, _) in
            controls.map(|node| self.entries(node, "'loop_control'")).unwrap_or_default()
        {
            if !LOOP_CONTROLS.contains(&key.text().unwrap_or_default()) {
                let nearest = crate::refusal::suggestion(
                    key.text().unwrap_or_default(),
                    LOOP_CONTROLS.iter().copied(),
                );
                self.invalid(
                    &key.place,
                    format!("{} is not a keyword of 'loop_control'{nearest}", key.data().quoted()),
                );
            }
        }
        let given = |key| controls?.get(key).filter(|node| !node.is_null());
        Some(Loop {
            form,
            items,
            variable: given("loop_var")
                .map_or_else(|| Value::from("item"), |name| self.variable_name(name)),
            index_variable: given("index_var").map(|name| self.variable_name(name)),
            label: given("label").map(|label| self.value(label)),
            pause: given("pause").map(|pause| self.quantity("pause", pause)),
            extended: given("extended").is_some_and(|node| self.plain_switch(node)),
            all_items: given("extended_allitems").is_none_or(|node| self.plain_switch(node)),
            break_when: given("break_when").map(|node| self.conditions(node)).unwrap_or_default(),
        })
    }

    pub(super) fn plain_switch(&mut self, node: &Node) -> bool {
        node.data().switch().unwrap_or_else(|_| {
            self.unsupported(&node.place, "only a plain true or false is supported here");
            false
        })
    }
}
