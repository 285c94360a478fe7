//! A key pair, for the driver.

use std::cell::{Cell, RefCell};
use std::path::Path;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::Options;
use super::calls::{self, Key};
use super::make::Maker;
use super::material::Material;
use crate::ec2::tag::calls::{TAGGING, on_creation};

struct KeyPair {
    maker: Maker,
    is_rehearsal: bool,
    /// What this task has left under the name, once it has begun to make a key.
    made: RefCell<Option<Option<Key>>>,
    /// A trial has shown that `key_material` is the key that AWS has.
    is_proven_same: Cell<bool>,
    is_read_back: Cell<bool>,
}

pub(super) async fn run(
    context: &Context<'_>,
    options: Options,
    material: Option<Material>,
) -> Result<()> {
    let (maker, is_rehearsal) = (Maker { options, material }, context.check_mode());
    let pair = KeyPair {
        maker,
        is_rehearsal,
        made: RefCell::default(),
        is_proven_same: false.into(),
        is_read_back: false.into(),
    };
    match (drive(context, &pair).await, pair.made.take().flatten()) {
        // A failed result is masked, and this is the only copy. The reply itself showed the key.
        (Err(finding), Some(Key { private_key: Some(_), .. })) if !pair.is_read_back.get() => {
            context.go_without("read the new key pair back", &finding);
            Ok(())
        }
        (ending, _) => ending,
    }
}

fn held(key: &Key) -> Held {
    let (id, tags) = (key.id.clone(), Some(key.tags.clone()));
    Held { id, tags, ..Held::new(members(json!(key))) }
}

impl KeyPair {
    /// How `key` compares with the one that the task asks for.
    fn likeness(&self, key: &Key) -> Likeness {
        let Maker { options, material } = &self.maker;
        let shown = key.public_key.as_ref();
        match material.as_ref().map(|it| shown.and_then(|shown| it.is_same_as(shown))) {
            _ if self.is_proven_same.get()
                || self.made.borrow().iter().flatten().any(|it| it.id == key.id) =>
            {
                Likeness::Same
            }
            Some(Some(is_same)) => Likeness::of(is_same),
            Some(None) if options.force => Likeness::Unsure,
            _ => Likeness::of(
                options.key_type.is_none()
                    || key.key_type.is_none()
                    || options.key_type == key.key_type,
            ),
        }
    }
}

impl Driven for KeyPair {
    fn describe(&self) -> Description {
        let Options { name, state, .. } = &self.maker.options;
        let about = Description::new("key pair", name, Thing::Ec2, json!({"KeyName": name}));
        Description { in_turn: true, ..about }.living(
            *state,
            &ec2::CREATE_KEY_PAIR,
            &ec2::DELETE_KEY_PAIR,
        )
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        Ok(calls::find(reader, &self.maker.options.name).await?.as_ref().map(held))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let (Maker { options, material }, key) = (&self.maker, held.view::<Key>()?);
        let (name, likeness) =
            (&options.name, if held.exists() { self.likeness(&key) } else { Likeness::Different });
        let is_kept = held.exists() && (likeness == Likeness::Same || !options.force);
        let unwritten = options.file_name.as_ref().filter(|path| {
            likeness == Likeness::Same
                && material.is_none()
                && self.made.borrow().is_none()
                && !Path::new(path).exists()
        });
        let warnings = [
            (is_kept && likeness != Likeness::Same).then(|| format!("Key pair {name} differs from the task's, and `force: false` keeps it.")),
            (self.is_rehearsal && likeness == Likeness::Unsure).then(|| "`key_material` is not in OpenSSH's form, so check mode takes it for a new key.".into()),
            unwritten.map(|path| format!("{path} was not written: key pair {name} already exists, and AWS gives a private key only once.")),
        ];
        let key = Field::new("key", held.member("KeyFingerprint").clone(), Some("a new key"));
        let key_type =
            held.field("key_type", "KeyType", options.key_type.clone().filter(|_| !is_kept));
        let mut fields = vec![
            key.taken_as(if is_kept { Likeness::Same } else { likeness })
                .warning(warnings.into_iter().flatten()),
            key_type,
        ];
        fields = fields
            .into_iter()
            .map(|it| it.sent_as(json!({"KeyName": name})).set_by(&ec2::CREATE_KEY_PAIR))
            .collect();
        // A key that this task has made must show the tags that it has kept of the old one, too.
        let (mut wanted, purges) =
            (options.tags.clone(), options.purge_tags && options.tags.is_some());
        if let Some(made) = self.made.borrow().iter().flatten().next().filter(|_| !purges) {
            wanted = Some(Tags(
                made.tags.0.clone().into_iter().chain(wanted.unwrap_or_default().0).collect(),
            ));
        }
        let on_creation = options.tags.as_ref().and_then(|tags| on_creation(tags, &["key-pair"]));
        let tags = TAGGING.field(held, wanted.as_ref(), purges);
        fields.push(tags.sent_as(json!({"TagSpecifications": on_creation})));
        Ok(fields)
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        if !write.is(&ec2::CREATE_KEY_PAIR) {
            return write.send().await;
        }
        let mut current = write.held.exists().then(|| write.held.view::<Key>()).transpose()?;
        if let Some((old, material)) = current.as_ref().zip(self.maker.material.as_ref())
            && self.maker.trial(context, material).await? == old.fingerprint
        {
            self.is_proven_same.set(true);
            return Ok(None);
        }
        let made = self.maker.make(context, &mut current).await;
        if current.as_ref().map_or("", |key| &key.id) != write.held.id {
            self.made.replace(Some(current.clone()));
        }
        made.map(|()| current.as_ref().map(held))
    }

    async fn finish(&self, _: &Context<'_>, held: &Held) -> Result<()> {
        self.is_read_back.set(true);
        let (Options { name, key_type, .. }, shown) =
            (&self.maker.options, held.view::<Key>()?.key_type);
        match key_type
            .as_ref()
            .zip(shown)
            .filter(|(wanted, shown)| *wanted != shown && self.made.borrow().is_some())
        {
            Some((wanted, shown)) => Err(Finding::failed(format!(
                "AWS made key pair {name} with the `key_type` {shown}, not {wanted}"
            ))),
            None => Ok(()),
        }
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        let (state, made) = (self.maker.options.state, self.made.borrow().clone());
        let would_be_new = self.is_rehearsal && self.fields(before).is_ok_and(|it| it[0].differs());
        context.report(
            "msg",
            match (state, before.exists()) {
                (State::Absent, true) => "key deleted",
                (State::Absent, false) => "key did not exist",
                (State::Present, false) => "key pair created",
                (State::Present, true) if would_be_new || made.is_some() => "key pair updated",
                (State::Present, true) => "key pair already exists",
            },
        );
        let shown = after.view::<Key>().ok().filter(|_| after.exists());
        let key = match (made, shown) {
            (Some(Some(made)), Some(shown)) if made.id == shown.id => {
                Some(Key { private_key: made.private_key, ..shown })
            }
            (made, shown) => made.unwrap_or(shown),
        };
        let key = key.filter(|_| state == State::Present && !would_be_new).map(|key| {
            given(json!({
                "name": key.name,
                "fingerprint": key.fingerprint,
                "id": key.id,
                "tags": key.tags,
                "private_key": key.private_key,
                "type": key.key_type,
            }))
        });
        context.report("key", key);
    }
}
