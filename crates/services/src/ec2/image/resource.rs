//! A machine image, for the driver.

use std::cell::RefCell;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::options::Options;
use super::view::{self, PERMISSIONS, View};
use crate::ec2::filters::Filters;
use crate::ec2::tag::calls::{TAGGING, on_creation};

pub(super) struct Image {
    pub options: Options,
    pub waits: bool,
    /// Those that are to be deleted with it.
    pub snapshots: RefCell<Vec<String>>,
}

impl Image {
    fn name(&self) -> &str {
        self.options.image_id.as_deref().or(self.options.name.as_deref()).unwrap_or_default()
    }

    async fn permissions(&self, reader: &Reader<'_>, id: &str) -> Result<Vec<Value>> {
        let input = json!({"ImageId": id, "Attribute": "launchPermission"});
        let read = reader.read_member(&ec2::DESCRIBE_IMAGE_ATTRIBUTE, input, PERMISSIONS);
        match self.options.launch_permissions {
            Some(_) => read.await,
            // Only its owner may read them.
            None => Ok(reader
                .unless_refused("return the launch permissions", read)
                .await?
                .unwrap_or_default()),
        }
    }

    /// What an image of the task's name must have been made from.
    fn origin(&self, held: &Held) -> Result<Field> {
        let options = &self.options;
        if let Some(id) = &options.instance_id {
            let shown = held.member("SourceInstanceId").clone();
            return Ok(Field::new("instance_id", shown, Some(id.as_str())));
        }
        let (asked, shown) = (options.snapshots(), held.view::<View>()?.snapshots());
        refuse_if(
            !held.exists() && asked.is_empty() && options.image_location.is_none(),
            "A new image needs `instance_id`, `image_location`, or a snapshot in `device_mapping`",
        )?;
        let shown = (!shown.is_empty()).then_some(shown);
        Ok(Field::new("snapshots", shown, (!asked.is_empty()).then_some(asked)))
    }

    fn sharing(&self, held: &Held) -> Field {
        let shown = unordered(held.member(PERMISSIONS).as_array().cloned().unwrap_or_default());
        let wanted =
            self.options.launch_permissions.as_ref().map_or(shown.clone(), |it| it.listed());
        let only_in = |these: &[Value], those: &[Value]| {
            Vec::from_iter(these.iter().filter(|it| !those.contains(it)).cloned())
        };
        let change = json!({"Add": only_in(&wanted, &shown), "Remove": only_in(&shown, &wanted)});
        Field::new("launch_permissions", shown, Some(wanted))
            .calling(&ec2::MODIFY_IMAGE_ATTRIBUTE, json!({"LaunchPermission": change}))
    }
}

impl Driven for Image {
    fn describe(&self) -> Description {
        let options = &self.options;
        let create =
            if options.instance_id.is_some() { &ec2::CREATE_IMAGE } else { &ec2::REGISTER_IMAGE };
        Description {
            id: "ImageId",
            creation: options.creation(),
            deletion: json!({"DeleteAssociatedSnapshots": options.delete_snapshot.then_some(true)}),
            timeout: Duration::from_secs(options.wait_timeout),
            awaited: Some(("image", "available")),
            if_fixed: "Give the new image another name, or deregister the old one first.",
            ..Description::new("image", self.name(), Thing::MachineImage, Value::Null)
        }
        .living(options.state, create, &ec2::DEREGISTER_IMAGE)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let is_by_name = self.options.image_id.is_none();
        let filter = if is_by_name { "name" } else { "image-id" };
        let filters = Filters::default().and(filter, [self.name()]);
        let Some(image) = view::only(view::read(reader, filters, is_by_name).await?)? else {
            return Ok(None);
        };
        let mut held = self.in_reply(image.whole.clone())?;
        held.born = image.creation_date.parse::<Timestamp>().ok().map(|it| it.as_second());
        held.condition = match image.standing(reader) {
            Status::Failed(finding) => Condition::Failed(finding),
            Status::Waiting(why) if self.waits => Condition::Busy(why),
            _ => Condition::Ready,
        };
        if self.options.state == State::Present && image.state == "available" {
            held.members.insert(
                PERMISSIONS.into(),
                self.permissions(reader, &image.image_id).await?.into(),
            );
        }
        Ok(Some(held))
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        let tags = members.get("Tags").and_then(|it| Tags::deserialize(it).ok());
        // An image is made once, so no read of its id can show the end of earlier work on it.
        let revision = Some(String::new());
        Ok(Held { tags: Some(tags.unwrap_or_default()), revision, ..Held::new(members) })
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let options = &self.options;
        if let Some(id) = options.image_id.as_ref().filter(|_| !held.exists()) {
            return Err(Finding::refused(format!("There is no image {id}")));
        }
        if let (Condition::Failed(finding), State::Present) = (&held.condition, options.state)
            && held.member("State") != "disabled"
            && !held.is_new
        {
            return Err(finding.clone());
        }
        let description = filled(options.description.as_deref());
        let kinds =
            if options.instance_id.is_some() { &["image", "snapshot"][..] } else { &["image"] };
        let created = options.tags.as_ref().and_then(|tags| on_creation(tags, kinds));
        let mut fields = vec![
            held.field("description", "Description", description).calling(
                &ec2::MODIFY_IMAGE_ATTRIBUTE,
                json!({"Description": {"Value": description}}),
            ),
            (TAGGING.field(held, options.tags.as_ref(), options.purge_tags))
                .sent_as(json!({"TagSpecifications": created})),
            self.sharing(held),
        ];
        if options.image_id.is_none() {
            fields.push(self.origin(held)?);
        }
        Ok(fields)
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        let (options, name) = (&self.options, self.name());
        let old = before.view::<View>().unwrap_or_default();
        if options.state == State::Absent {
            // If the call was refused, the image and its snapshots are as they were.
            if options.delete_snapshot && (context.check_mode() || !after.exists()) {
                self.snapshots.replace(old.snapshots());
            }
        } else if matches!(after.condition, Condition::Foreseen) {
            context.would_make_unnamed(Thing::Ec2, 1, 17);
            let id = context.would_make_unnamed(Thing::MachineImage, 1, 17).concat();
            context.report_all(members(json!({"image_id": format!("ami-{id}"), "name": name})));
        } else if after.exists() {
            if before.exists() && options.image_id.is_none() && options.instance_id.is_some() {
                let made = &old.creation_date;
                context.warn(format!("Image {name} was made at {made}, so no new one was taken."));
            }
            context.report_all(view::result(&after));
        }
    }
}
