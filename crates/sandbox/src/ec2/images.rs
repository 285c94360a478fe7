//! Machine images.

use serde::Deserialize;
use serde_json::{Value, json};

use super::listing::{Kind, Listing};
use super::{Ec2, not_found};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::time::{Moment, Seconds};
use crate::world::yaml::Tags;

const AMAZON: &str = "137112412989";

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
    fn owner<'a>(&'a self, context: &'a Context) -> &'a str {
        match self.owner.as_deref() {
            Some("amazon") => AMAZON,
            owner => owner.unwrap_or(&context.identity.account),
        }
    }

    /// Other accounts' images are public, unless they are shared with some.
    fn is_public(&self, context: &Context) -> bool {
        self.owner(context) != context.identity.account && self.shared_with.is_empty()
    }

    fn is_found_by(&self, search: &Search, context: &Context) -> bool {
        let account = |name: &str| match name {
            "self" => context.identity.account.clone(),
            "amazon" => AMAZON.into(),
            id => id.into(),
        };
        let may_launch = |user: &String| match user.as_str() {
            "all" => self.is_public(context),
            user => self.shared_with.contains(&account(user)),
        };
        let Search { owners, executable_users: users } = search;
        (owners.is_empty() || owners.iter().any(|owner| account(owner) == self.owner(context)))
            && (users.is_empty() || users.iter().any(may_launch))
    }
}

impl Ec2 {
    pub fn add_ami(&mut self, mut ami: Ami) -> Result<(), String> {
        self.claim(&ami.id, std::mem::take(&mut ami.tags))?;
        self.amis.insert(ami.id.clone(), ami);
        Ok(())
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
                context.timeline.timestamp(Moment::START - ami.age.unwrap_or(Seconds::HOUR));
            let image = json!({
                "ImageId": id,
                "Name": name,
                "Description": name,
                "ImageLocation": format!("{owner}/{name}"),
                "OwnerId": owner,
                "ImageOwnerAlias": (owner == AMAZON).then_some("amazon"),
                "Public": ami.is_public(context),
                "CreationDate": format!("{created:.3}"),
                "State": "available",
                "Architecture": ami.architecture.as_deref().unwrap_or("x86_64"),
                "ImageType": "machine",
                "PlatformDetails": "Linux/UNIX",
                "Hypervisor": "xen",
                "VirtualizationType": "hvm",
                "EnaSupport": true,
                "RootDeviceType": "ebs",
                "RootDeviceName": "/dev/xvda",
                "BlockDeviceMappings": [{
                    "DeviceName": "/dev/xvda",
                    "Ebs": {
                        "SnapshotId": id.replacen("ami-", "snap-", 1),
                        "VolumeSize": 8,
                        "VolumeType": "gp3",
                        "DeleteOnTermination": true,
                    },
                }],
                "Tags": self.tag_list(id),
            });
            Vec::from_iter(ami.is_found_by(search, context).then_some(image))
        })
    }

    pub(super) fn describe_image_attribute(
        &self,
        request: AttributeRequest,
        context: &Context,
    ) -> Reply {
        let id = request.image_id;
        let ami = self.amis.get(&id).ok_or_else(|| not_found(IMAGES.missing, &id))?;
        if ami.owner(context) != context.identity.account {
            return Err(Fault::new("AuthFailure", format!("Not authorized for image:{id}")));
        }
        if request.attribute != "launchPermission" {
            return Err(Fault::unsupported(format!("the attribute '{}'", request.attribute)));
        }
        let users: Value = ami.shared_with.iter().map(|user| json!({"UserId": user})).collect();
        Ok(json!({"ImageId": id, "LaunchPermissions": users}))
    }
}
