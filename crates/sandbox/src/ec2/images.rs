//! Machine images.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::listing::{Kind, Listing};
use super::{Ec2, not_found};
use crate::context::Context;
use crate::elb::Symptom;
use crate::fault::{Fault, Reply};
use crate::time::{Moment, Seconds};
use crate::world::yaml::Tags;

const AMAZON: &str = "137112412989";
const PENDING: Seconds = Seconds::new(45);

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ami {
    id: String,
    name: Option<String>,
    /// An account's id, or `amazon`.
    owner: Option<String>,
    architecture: Option<String>,
    age: Option<Seconds>,
    #[serde(default)]
    shared_with: Vec<String>,
    #[serde(default)]
    tags: Tags,
    pub dies: Option<String>,
    #[serde(default)]
    pub fails_status_checks: bool,
    pub fails_target_health: Option<Symptom>,
    /// How long an image of one of its instances is pending.
    copies_take: Option<Seconds>,
    /// The reason with which such an image then fails.
    copies_fail: Option<String>,
    #[serde(skip)]
    pub(super) life: Life,
}

/// What calls have made of an image.
#[derive(Clone, Default)]
pub(super) struct Life {
    created: Option<Moment>,
    ready: Option<Moment>,
    failure: Option<String>,
    /// Members of its description, in place of the usual ones.
    pub stored: Map<String, Value>,
    pub permissions: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Search {
    owners: Vec<String>,
    executable_users: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AttributeRequest {
    image_id: String,
    attribute: String,
}

const IMAGES: Kind = Kind {
    member: "Images",
    missing: ("image id", "InvalidAMIID.NotFound"),
    filters: &[
        ("image-id", "ImageId"),
        ("architecture", "Architecture"),
        ("block-device-mapping.volume-type", "BlockDeviceMappings.Ebs.VolumeType"),
        ("creation-date", "CreationDate"),
        ("description", "Description"),
        ("ena-support", "EnaSupport"),
        ("hypervisor", "Hypervisor"),
        ("image-type", "ImageType"),
        ("is-public", "Public"),
        ("name", "Name"),
        ("owner-alias", "ImageOwnerAlias"),
        ("owner-id", "OwnerId"),
        ("root-device-type", "RootDeviceType"),
        ("state", "State"),
        ("virtualization-type", "VirtualizationType"),
    ],
};

impl Ami {
    /// One that a call makes now, of an instance of `source` or else of snapshots.
    pub(super) fn made(
        name: String,
        source: Option<&Self>,
        stored: Map<String, Value>,
        now: Moment,
    ) -> Self {
        let ready = source.map(|it| now + it.copies_take.unwrap_or(PENDING));
        let failure = source.and_then(|it| it.copies_fail.clone());
        let life = Life { created: Some(now), ready, failure, stored, permissions: Vec::new() };
        Self {
            name: Some(name),
            owner: None,
            shared_with: Vec::new(),
            life,
            ..source.cloned().unwrap_or_default()
        }
    }

    pub(super) fn state(&self, now: Moment) -> &'static str {
        match self.life.failure {
            _ if self.life.ready.is_some_and(|ready| now < ready) => "pending",
            Some(_) => "failed",
            None => "available",
        }
    }

    pub(super) fn is_called(&self, name: &str) -> bool {
        self.name.as_deref() == Some(name)
    }

    pub(super) fn is_own(&self, context: &Context) -> bool {
        self.owner(context) == context.identity.account
    }

    pub(super) fn snapshots(&self) -> impl Iterator<Item = &str> {
        let devices = self.life.stored.get("BlockDeviceMappings").and_then(Value::as_array);
        devices.into_iter().flatten().filter_map(|it| it["Ebs"]["SnapshotId"].as_str())
    }

    fn owner<'a>(&'a self, context: &'a Context) -> &'a str {
        match self.owner.as_deref() {
            Some("amazon") => AMAZON,
            owner => owner.unwrap_or(&context.identity.account),
        }
    }

    /// Other accounts' images are public, unless they are shared with some.
    fn is_public(&self, context: &Context) -> bool {
        (!self.is_own(context) && self.shared_with.is_empty())
            || self.life.permissions.contains(&json!({"Group": "all"}))
    }

    fn is_found_by(&self, search: &Search, context: &Context) -> bool {
        let account = |name: &str| match name {
            "self" => context.identity.account.clone(),
            "amazon" => AMAZON.into(),
            id => id.into(),
        };
        let may_launch = |user: &String| match user.as_str() {
            "all" => self.is_public(context),
            user => self.life.permissions.contains(&json!({"UserId": account(user)})),
        };
        let Search { owners, executable_users: users } = search;
        (owners.is_empty() || owners.iter().any(|owner| account(owner) == self.owner(context)))
            && (users.is_empty() || users.iter().any(may_launch))
    }
}

impl Ec2 {
    pub fn add_ami(&mut self, mut ami: Ami) -> Result<(), String> {
        self.claim(&ami.id, std::mem::take(&mut ami.tags))?;
        let snapshot = format!("snap-{}", ami.id.trim_start_matches("ami-"));
        self.tags.entry(snapshot.clone()).or_default();
        let devices = json!([super::imaging::root_device(&snapshot)]);
        ami.life.stored.insert("BlockDeviceMappings".into(), devices);
        ami.life.permissions = ami.shared_with.iter().map(|user| json!({"UserId": user})).collect();
        self.amis.insert(ami.id.clone(), ami);
        Ok(())
    }

    pub(super) fn image(&self, id: &str) -> Result<&Ami, Fault> {
        self.amis.get(id).ok_or_else(|| not_found(IMAGES.missing, id))
    }

    pub(super) fn available_image(&self, id: &str, now: Moment) -> Result<&Ami, Fault> {
        let ami = self.image(id)?;
        match ami.state(now) {
            "available" => Ok(ami),
            state => Err(Fault::new(
                "InvalidAMIID.Unavailable",
                format!("AMI '{id}' is {state}, and is not available"),
            )),
        }
    }

    pub(super) fn describe_images(
        &self,
        listing: &Listing,
        search: &Search,
        context: &Context,
    ) -> Reply {
        listing.reply(&IMAGES, &self.amis, context, |id, ami| {
            let (name, owner) = (ami.name.as_deref().unwrap_or(id), ami.owner(context));
            let created =
                ami.life.created.unwrap_or(Moment::START - ami.age.unwrap_or(Seconds::HOUR));
            let (created, state) = (context.timeline.timestamp(created), ami.state(context.now));
            let reason = ami.life.failure.as_ref().filter(|_| state == "failed").map(|reason| {
                let (code, message) =
                    reason.split_once(": ").unwrap_or(("Server.InternalError", reason));
                json!({"Code": code, "Message": message})
            });
            let mut image = json!({
                "ImageId": id,
                "Name": name,
                "Description": name,
                "ImageLocation": format!("{owner}/{name}"),
                "OwnerId": owner,
                "ImageOwnerAlias": (owner == AMAZON).then_some("amazon"),
                "Public": ami.is_public(context),
                "CreationDate": format!("{created:.3}"),
                "State": state,
                "StateReason": reason,
                "Architecture": ami.architecture.as_deref().unwrap_or("x86_64"),
                "ImageType": "machine",
                "PlatformDetails": "Linux/UNIX",
                "Hypervisor": "xen",
                "VirtualizationType": "hvm",
                "EnaSupport": true,
                "RootDeviceType": "ebs",
                "RootDeviceName": "/dev/xvda",
                "Tags": self.tag_list(id),
            });
            ami.life.stored.iter().for_each(|(member, value)| image[member] = value.clone());
            Vec::from_iter(ami.is_found_by(search, context).then_some(image))
        })
    }

    pub(super) fn describe_image_attribute(
        &self,
        request: AttributeRequest,
        context: &Context,
    ) -> Reply {
        let id = request.image_id;
        let ami = self.image(&id)?;
        if !ami.is_own(context) {
            return Err(Fault::new("AuthFailure", format!("Not authorized for image:{id}")));
        }
        if request.attribute != "launchPermission" {
            return Err(Fault::unsupported(format!("the attribute '{}'", request.attribute)));
        }
        Ok(json!({"ImageId": id, "LaunchPermissions": ami.life.permissions}))
    }
}
