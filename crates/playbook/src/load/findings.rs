//! What loading finds. A variable that nothing reads is never rendered, so what is wrong with it
//! waits until a template names it.

use std::cell::Cell;
use std::rc::Rc;

use indexmap::IndexSet;

use super::Loader;
use crate::refusal::{Place, Refusal};
use crate::template::ANY_VARIABLE;
use crate::value::Map;

#[derive(Default, Clone)]
pub struct Findings {
    pub refusals: IndexSet<Refusal>,
    /// The names that templates read.
    pub mentions: Vec<Rc<str>>,
    /// The `!vault` values, which must open if they are read.
    pub vaulted: Vec<(Rc<str>, Place)>,
    /// What counts only once the name is mentioned.
    pub deferred: Vec<(Rc<str>, Findings)>,
}

/// Variables of the inventory. What is wrong with them counts once a play has a host that uses them.
#[derive(Default)]
pub struct Layer {
    pub variables: Map,
    findings: Findings,
    adopted: Cell<bool>,
}

impl Layer {
    pub fn of_data(variables: Map) -> Rc<Self> {
        Rc::new(Self { variables, ..Self::default() })
    }

    /// Why its file could not be read.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.findings.refusals.first()
    }
}

impl Loader<'_> {
    /// Keeps what `read` finds from counting.
    pub(super) fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> (T, Findings) {
        let outer = std::mem::take(&mut self.findings);
        let result = read(self);
        (result, std::mem::replace(&mut self.findings, outer))
    }

    pub(super) fn adopt(&mut self, findings: Findings) {
        self.findings.refusals.extend(findings.refusals);
        self.findings.mentions.extend(findings.mentions);
        self.findings.vaulted.extend(findings.vaulted);
        self.findings.deferred.extend(findings.deferred);
    }

    /// For what can never run: only its mistakes count, which Ansible would not pass over either.
    pub(super) fn forgive(&mut self, findings: Findings) -> Vec<Refusal> {
        let (forgiven, mistakes): (Vec<_>, Vec<_>) =
            (findings.refusals.into_iter().filter(|refusal| self.stands(refusal)))
                .partition(|refusal| refusal.unsupported || refusal.is_gone);
        self.findings.refusals.extend(mistakes);
        self.survey.unreached.extend(forgiven.iter().cloned());
        self.findings.deferred.extend(findings.deferred);
        forgiven
    }

    fn stands(&self, refusal: &Refusal) -> bool {
        self.unless_defined.get(refusal).is_none_or(|name| !self.defined.contains(name))
    }

    pub(super) fn layer_of(&mut self, read: impl FnOnce(&mut Self) -> Map) -> Rc<Layer> {
        let (variables, findings) = self.apart(read);
        Rc::new(Layer { variables, findings, adopted: Cell::new(false) })
    }

    pub(super) fn adopt_layer(&mut self, layer: &Layer) {
        if !layer.adopted.replace(true) || layer.refusal().is_some() {
            self.adopt(layer.findings.clone());
        }
    }

    /// Hands over the refusals so far: files in the order met, and by line in each.
    pub fn verdict(&mut self) -> Result<(), Vec<Refusal>> {
        self.size = 0;
        self.follow_mentions();
        for (text, place) in std::mem::take(&mut self.findings.vaulted) {
            self.accepted(self.store.reveal(&text), &place);
        }
        let mut refusals: Vec<_> = self.findings.refusals.drain(..).collect();
        refusals.retain(|refusal| self.stands(refusal));
        let files: IndexSet<_> =
            refusals.iter().map(|refusal| refusal.place.file.clone()).collect();
        refusals
            .sort_by_key(|refusal| (files.get_index_of(&refusal.place.file), refusal.place.line));
        for refusal in &mut refusals {
            refusal.message = self.store.secrets.text(&refusal.message);
        }
        if refusals.is_empty() { Ok(()) } else { Err(refusals) }
    }

    fn follow_mentions(&mut self) {
        loop {
            let due = if let Some((name, findings)) = self.findings.deferred.pop() {
                self.unread.entry(name.clone()).or_default().push(findings);
                Some(name).filter(|name| self.mentions(name))
            } else if let Some(name) = self.findings.mentions.pop() {
                self.mentioned.insert(name.clone()).then_some(name)
            } else {
                return;
            };
            let due: Vec<_> = match due.as_deref() {
                Some(ANY_VARIABLE) => {
                    self.unread.drain(..).flat_map(|(_, findings)| findings).collect()
                }
                Some(name) => self.unread.swap_remove(name).unwrap_or_default(),
                None => continue,
            };
            due.into_iter().for_each(|findings| self.adopt(findings));
        }
    }
}
