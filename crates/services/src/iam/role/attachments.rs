//! A role's managed policies.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::iam;

use crate::iam::managed::search::Search;
use crate::iam::naming::check_name;
use crate::iam::view::{each, part};

pub(super) const ATTACHED: &str = "AttachedPolicies";
/// How many a role may have, unless AWS has raised that for the account.
const QUOTA: usize = 10;

pub(super) struct Attachments {
    /// Names and ARNs.
    named: Vec<String>,
    purges: bool,
    /// The ARN of each.
    found: RefCell<BTreeMap<String, String>>,
}

fn attached(held: &Held) -> Vec<&str> {
    each(held.member(ATTACHED), "PolicyArn")
}

fn change(arn: &str, is_wanted: bool) -> Field {
    let call = if is_wanted { &iam::ATTACH_ROLE_POLICY } else { &iam::DETACH_ROLE_POLICY };
    part("managed_policies", arn, !is_wanted, is_wanted).calling(call, json!({"PolicyArn": arn}))
}

pub(super) fn detachments(held: &Held) -> Vec<Field> {
    attached(held).into_iter().map(|arn| change(arn, false)).collect()
}

impl Attachments {
    pub fn new(named: Option<Vec<String>>, purges: bool) -> Result<Self> {
        let (purges, named) = (purges && named.is_some(), named.unwrap_or_default());
        for name in named.iter().filter(|it| Arn::read(it).is_none()) {
            check_name("managed_policies", name, 128)?;
        }
        Ok(Self { named, purges, found: RefCell::default() })
    }

    /// Learns each policy's ARN. One that is attached takes no call.
    pub async fn resolve(&self, reader: &Reader<'_>, held: &Held) -> Result<()> {
        let (mut found, mut unknown) = (self.found.borrow().clone(), Vec::new());
        for name in &self.named {
            let is_it = |arn: &&str| {
                arn.eq_ignore_ascii_case(name) || name_in(arn).eq_ignore_ascii_case(name)
            };
            match Vec::from_iter(attached(held).into_iter().filter(is_it))[..] {
                _ if found.contains_key(name) => {}
                [arn] => drop(found.insert(name.clone(), arn.to_owned())),
                _ => unknown.push(name.clone()),
            }
        }
        let search = Search::new(reader);
        let arns = side_by_side(unknown.iter().map(|name| search.any(name)).collect()).await?;
        found.extend(unknown.into_iter().zip(arns));
        self.found.replace(found);
        Ok(())
    }

    pub fn fields(&self, held: &Held) -> Vec<Field> {
        let (found, attached) = (self.found.borrow(), BTreeSet::from_iter(attached(held)));
        let wanted = BTreeSet::from_iter(found.values().map(String::as_str));
        let mut unwanted = attached.difference(&wanted).filter(|_| self.purges);
        let mut room = QUOTA.max(wanted.len()).saturating_sub(attached.len());
        let mut fields = Vec::new();
        for arn in wanted.difference(&attached) {
            match room {
                0 => fields.extend(unwanted.next().map(|old| change(old, false))),
                _ => room -= 1,
            }
            fields.push(change(arn, true));
        }
        fields.extend(unwanted.map(|old| change(old, false)));
        fields
    }

    /// As IAM would list them for a new role.
    pub fn foreseen(&self) -> Value {
        let entry = |arn: &String| json!({"PolicyName": name_in(arn), "PolicyArn": arn});
        self.found.borrow().values().map(entry).collect()
    }
}
