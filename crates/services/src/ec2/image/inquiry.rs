//! Machine images that someone else makes: `settle why` and `settle wait`.

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::prelude::*;
use settle_engine::wait::never_seen;

use super::view::{self, View};
use crate::ec2::filters::Filters;
use crate::subject::{Kind, again, answer, missing};

pub(crate) fn is_id(text: &str) -> bool {
    text.strip_prefix("ami-")
        .is_some_and(|id| !id.is_empty() && id.chars().all(|it| it.is_ascii_hexdigit()))
}

/// By each id, or each name of one of the account's own.
async fn read(reader: &Reader<'_>, asked: &[String]) -> Result<BTreeMap<String, Described<View>>> {
    let (ids, names): (Vec<&String>, Vec<&String>) = asked.iter().partition(|it| is_id(it));
    let mut images = view::read(reader, Filters::default().and("image-id", &ids), false).await?;
    let mut found = BTreeMap::from_iter(images.into_iter().map(|it| (it.image_id.clone(), it)));
    images = view::read(reader, Filters::default().and("name", &names), true).await?;
    for name in names {
        let called = images.iter().filter(|it| it.whole.get("Name").is_some_and(|own| own == name));
        found.extend(view::only(called.cloned().collect())?.map(|it| (name.clone(), it)));
    }
    Ok(found)
}

pub(crate) async fn why(reader: &Reader<'_>, name: &str) -> Result<String> {
    let awaited = Awaited::new(Kind::Image, [name.to_owned()], "available");
    let image = read(reader, &awaited.names).await?.remove(name);
    let image =
        image.ok_or_else(|| missing("image", name).left_open(again(reader, Kind::Image, name)))?;
    answer(reader, &awaited, image.standing(reader).map(|state| format!("is {state}")))
}

pub(crate) struct Images {
    state: &'static str,
    seen: BTreeSet<String>,
}

impl Images {
    pub fn new(state: &'static str) -> Self {
        Self { state, seen: BTreeSet::new() }
    }
}

impl Group for Images {
    async fn look(&mut self, reader: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        let open = standings.open();
        let found = read(reader, &open).await?;
        self.seen.extend(found.keys().cloned());
        for name in open {
            let status = match (found.get(&name), self.state) {
                (Some(_), "deleted") => Status::Waiting("it still exists".into()),
                (None, "deleted") if self.seen.contains(&name) => Status::Done("deleted".into()),
                (None, "deleted") => never_seen(reader, &name),
                (Some(image), _) => image.standing(reader),
                (None, _) => standings.unseen(reader, "EC2", missing("image", &name)),
            };
            standings.set(&name, status);
        }
        Ok(())
    }
}
