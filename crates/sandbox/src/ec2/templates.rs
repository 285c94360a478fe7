//! Launch templates and their versions.

use std::collections::BTreeMap;

use base64::Engine;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_wire::api::ec2::CREATE_LAUNCH_TEMPLATE;
use settle_wire::model::Shape;

use super::listing::{Kind, Listing};
use super::tags::{self, Specification};
use super::world::run_members;
use super::{Ec2, invalid, view};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::paging::Page;
use crate::time::{Moment, Seconds};
use crate::world::yaml::{Problem, Tags};

const MOST_TEMPLATES: usize = 5000;
const MOST_VERSIONS: usize = 10_000;
const PAGE_SIZE: usize = 200;
const NO_SUCH_ID: &str = "InvalidLaunchTemplateId.NotFound";

const TEMPLATES: Kind = Kind {
    member: "LaunchTemplates",
    missing: ("launch template", NO_SUCH_ID),
    filters: &[
        ("launch-template-id", "LaunchTemplateId"),
        ("launch-template-name", "LaunchTemplateName"),
        ("create-time", "CreateTime"),
    ],
};

type Data = Map<String, Value>;

/// An entry in a world file.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    id: String,
    name: String,
    with: Data,
    /// What each further version changes.
    #[serde(default)]
    versions: Vec<Data>,
    #[serde(default)]
    tags: Tags,
}

#[derive(Clone)]
pub struct Stored {
    name: String,
    created: Moment,
    versions: BTreeMap<u64, Version>,
    default: u64,
    /// No number is used twice.
    numbered: u64,
}

#[derive(Clone)]
struct Version {
    data: Data,
    description: Option<String>,
    created: Moment,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct TemplateName {
    launch_template_id: Option<String>,
    launch_template_name: Option<String>,
    version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Request {
    launch_template_ids: Vec<String>,
    launch_template_names: Vec<String>,
    launch_template_data: Data,
    version_description: Option<String>,
    source_version: Option<String>,
    default_version: Option<String>,
    versions: Vec<String>,
    tag_specifications: Vec<Specification>,
    next_token: Option<String>,
    max_results: Option<usize>,
}

impl Stored {
    fn latest(&self) -> u64 {
        self.versions.keys().next_back().copied().unwrap_or_default()
    }

    fn version(&self, name: &str) -> Result<(u64, &Version), Fault> {
        let number = match name {
            "$Latest" => Some(self.latest()),
            "$Default" => Some(self.default),
            number => number.parse().ok(),
        };
        number.and_then(|number| Some((number, self.versions.get(&number)?))).ok_or_else(|| {
            let message = format!("Launch template version {name} does not exist.");
            Fault::missing("InvalidLaunchTemplateId.VersionNotFound", message)
        })
    }

    fn add(&mut self, data: Data, description: Option<String>, created: Moment) -> u64 {
        self.numbered += 1;
        self.versions.insert(self.numbered, Version { data, description, created });
        self.numbered
    }

    fn new(name: String, created: Moment) -> Self {
        Self { name, created, versions: BTreeMap::new(), default: 1, numbered: 0 }
    }

    fn describe_version(&self, id: &str, number: u64, context: &Context) -> Value {
        let Some(version) = self.versions.get(&number) else { return Value::Null };
        // A world's template has members of RunInstances, some of which no template shows.
        let shape = CREATE_LAUNCH_TEMPLATE.input.member("LaunchTemplateData").map(|it| it.shape);
        let mut data = version.data.clone();
        data.retain(
            |name, _| matches!(shape, Some(Shape::Structure(it)) if it.member(name).is_some()),
        );
        json!({
            "LaunchTemplateId": id,
            "LaunchTemplateName": self.name,
            "VersionNumber": number,
            "VersionDescription": version.description,
            "CreateTime": context.time(version.created),
            "CreatedBy": context.identity.caller(),
            "DefaultVersion": number == self.default,
            "LaunchTemplateData": data,
        })
    }
}

/// EC2 checks little of a template before something is launched from it.
fn check(data: &Data) -> Result<(), Fault> {
    if data.is_empty() {
        return Err(Fault::new(
            "MissingParameter",
            "The request must contain the parameter LaunchTemplateData",
        ));
    }
    let encoded = data.get("UserData").and_then(Value::as_str).unwrap_or_default();
    match base64::engine::general_purpose::STANDARD.decode(encoded) {
        Ok(decoded) if decoded.len() <= 16_384 => Ok(()),
        Ok(_) => {
            Err(Fault::new("InvalidUserData.Malformed", "User data is limited to 16384 bytes."))
        }
        Err(_) => {
            Err(Fault::new("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data."))
        }
    }
}

impl Ec2 {
    pub fn add_template(&mut self, entry: Template) -> Result<(), Problem> {
        let created = Moment::START - Seconds::HOUR;
        let (mut stored, mut data) = (Stored::new(entry.name, created), Data::new());
        for changes in [entry.with].into_iter().chain(entry.versions) {
            data.extend(changes);
            run_members(data.clone())?;
            stored.add(data.clone(), None, created);
        }
        self.claim(&entry.id, entry.tags)?;
        self.templates.insert(entry.id, stored);
        Ok(())
    }

    fn template_named(&self, name: &str) -> Result<(&String, &Stored), Fault> {
        self.templates.iter().find(|(_, it)| it.name == name).ok_or_else(|| {
            let message = format!(
                "The specified launch template, with template name {name}, does not exist."
            );
            Fault::missing("InvalidLaunchTemplateName.NotFoundException", message)
        })
    }

    fn template(&self, name: &TemplateName) -> Result<(&String, &Stored), Fault> {
        match (&name.launch_template_id, &name.launch_template_name) {
            (Some(id), None) => self.templates.get_key_value(id).ok_or_else(|| {
                let message = format!(
                    "The specified launch template, with template ID {id}, does not exist."
                );
                Fault::missing(NO_SUCH_ID, message)
            }),
            (None, Some(name)) => self.template_named(name),
            _ => Err(Fault::new(
                "InvalidParameterCombination",
                "Give either a launch template's ID or its name.",
            )),
        }
    }

    /// The template's id, and the number and settings of the version that is meant.
    pub(super) fn template_data(&self, name: &TemplateName) -> Result<(String, u64, Data), Fault> {
        let (id, stored) = self.template(name)?;
        let (number, version) = stored.version(name.version.as_deref().unwrap_or("$Default"))?;
        Ok((id.clone(), number, version.data.clone()))
    }

    pub(super) fn template_name(&self, id: &str) -> Option<&str> {
        self.templates.get(id).map(|it| it.name.as_str())
    }

    fn describe_template(&self, id: &str, stored: &Stored, context: &Context) -> Value {
        json!({
            "LaunchTemplateId": id,
            "LaunchTemplateName": stored.name,
            "CreateTime": context.time(stored.created),
            "CreatedBy": context.identity.caller(),
            "DefaultVersionNumber": stored.default,
            "LatestVersionNumber": stored.latest(),
            "Tags": self.tag_list(id),
        })
    }

    pub(super) fn serve_template(
        &mut self,
        operation: &str,
        input: &Value,
        context: &mut Context,
    ) -> Reply {
        let (request, name): (Request, TemplateName) = (view(input)?, view(input)?);
        if request.max_results.is_some_and(|size| !(1..=PAGE_SIZE).contains(&size)) {
            return Err(invalid("MaxResults must be from 1 to 200"));
        }
        let earlier = self.replayed(input)?.and_then(|made| made.into_iter().next());
        let id = match (operation, &earlier) {
            ("DescribeLaunchTemplates", _) => {
                return self.describe_templates(request, view(input)?, context);
            }
            ("CreateLaunchTemplate", Some(id)) => id.clone(),
            ("CreateLaunchTemplate", None) => {
                self.create_template(&request, name, input, context)?
            }
            _ => self.template(&name)?.0.clone(),
        };
        let mut stored = self
            .templates
            .get(&id)
            .cloned()
            .ok_or_else(|| Fault::missing(NO_SUCH_ID, "It was deleted."))?;
        let reply = match (operation, earlier) {
            ("DescribeLaunchTemplateVersions", _) => {
                return describe_versions(&id, &stored, &request, context);
            }
            ("DeleteLaunchTemplate", _) => {
                let described = self.describe_template(&id, &stored, context);
                self.templates.remove(&id);
                self.tags.remove(&id);
                return Ok(json!({"LaunchTemplate": described}));
            }
            ("DeleteLaunchTemplateVersions", _) => {
                delete_versions(&id, &mut stored, &request.versions)?
            }
            ("CreateLaunchTemplateVersion", earlier) => {
                let number = match earlier.and_then(|it| it.parse().ok()) {
                    Some(number) => number,
                    None => create_version(&mut stored, request, context.now)?,
                };
                self.remember_token(input, &[number.to_string()]);
                json!({"LaunchTemplateVersion": stored.describe_version(&id, number, context)})
            }
            (_, earlier) => {
                if let Some(version) = request.default_version.filter(|_| earlier.is_none()) {
                    stored.default = stored.version(&version)?.0;
                }
                self.remember_token(input, std::slice::from_ref(&id));
                json!({"LaunchTemplate": self.describe_template(&id, &stored, context)})
            }
        };
        self.templates.insert(id, stored);
        Ok(reply)
    }

    fn describe_templates(
        &self,
        request: Request,
        mut listing: Listing,
        context: &Context,
    ) -> Reply {
        listing.ids = request.launch_template_ids;
        for name in &request.launch_template_names {
            listing.ids.push(self.template_named(name)?.0.clone());
        }
        listing.reply(&TEMPLATES, &self.templates, context, |id, it| {
            vec![self.describe_template(id, it, context)]
        })
    }

    fn create_template(
        &mut self,
        request: &Request,
        name: TemplateName,
        input: &Value,
        context: &mut Context,
    ) -> Result<String, Fault> {
        let name = name.launch_template_name.unwrap_or_default();
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "()./_-".contains(it);
        if !(3..=128).contains(&name.len()) || !name.chars().all(is_allowed) {
            let message = "A launch template name must be between 3 and 128 characters, and may contain letters, numbers, and the following characters: - ( ) . / _.";
            return Err(Fault::new("InvalidLaunchTemplateName.MalformedException", message));
        } else if self.template_named(&name).is_ok() {
            let message = "Launch template name already in use.";
            return Err(Fault::new("InvalidLaunchTemplateName.AlreadyExistsException", message));
        } else if self.templates.len() >= MOST_TEMPLATES {
            return Err(Fault::new(
                "LaunchTemplateLimitExceeded",
                "You have reached your limit of launch templates.",
            ));
        }
        check(&request.launch_template_data)?;
        tags::allow_only(&request.tag_specifications, &["launch-template"])?;
        let id = self.new_id(
            "lt",
            tags::specified(&request.tag_specifications, "launch-template")?,
            context,
        );
        let mut stored = Stored::new(name, context.now);
        stored.add(
            request.launch_template_data.clone(),
            request.version_description.clone(),
            context.now,
        );
        self.templates.insert(id.clone(), stored);
        self.remember_token(input, std::slice::from_ref(&id));
        Ok(id)
    }
}

fn create_version(stored: &mut Stored, request: Request, now: Moment) -> Result<u64, Fault> {
    check(&request.launch_template_data)?;
    if stored.versions.len() >= MOST_VERSIONS {
        return Err(Fault::new(
            "VersionLimitExceeded",
            "You have reached the limit of versions for this launch template.",
        ));
    }
    let source =
        request.source_version.map(|name| stored.version(&name).map(|it| it.1.data.clone()));
    let mut data = source.transpose()?.unwrap_or_default();
    let devices = data.get_mut("BlockDeviceMappings").and_then(Value::as_array_mut);
    for volume in devices.into_iter().flatten().filter_map(|it| it.get_mut("Ebs")?.as_object_mut())
    {
        volume.shift_remove("SnapshotId");
    }
    data.extend(request.launch_template_data);
    Ok(stored.add(data, request.version_description, now))
}

/// Newest first.
fn describe_versions(id: &str, stored: &Stored, request: &Request, context: &Context) -> Reply {
    let named = request.versions.iter().map(|name| stored.version(name).map(|it| it.0));
    let named: Vec<u64> = named.collect::<Result<_, _>>()?;
    let size = request.max_results.unwrap_or(PAGE_SIZE);
    let page = Page::open(request.next_token.as_deref(), size, context.page_faults)
        .ok_or_else(|| Fault::new("InvalidPaginationToken", "The token is not valid"))?;
    let numbers = stored.versions.keys().filter(|it| named.is_empty() || named.contains(it));
    let (numbers, token) =
        page.cut(numbers.map(|number| (format!("{:020}", u64::MAX - number), *number)));
    let versions: Value =
        numbers.into_iter().map(|it| stored.describe_version(id, it, context)).collect();
    Ok(json!({"LaunchTemplateVersions": versions, "NextToken": token}))
}

fn delete_versions(id: &str, stored: &mut Stored, names: &[String]) -> Reply {
    let numbers: Option<Vec<u64>> = names.iter().map(|name| name.parse().ok()).collect();
    let numbers = numbers.filter(|it| it.len() <= PAGE_SIZE);
    let (mut deleted, mut left) = (Vec::new(), Vec::new());
    for number in numbers.ok_or_else(|| invalid("Versions must be at most 200 numbers"))? {
        let mut entry = json!({"LaunchTemplateId": id, "LaunchTemplateName": stored.name, "VersionNumber": number});
        let (code, message) = if number == stored.default {
            ("unexpectedError", "The default version cannot be deleted.")
        } else if stored.versions.remove(&number).is_none() {
            ("launchTemplateVersionDoesNotExist", "The launch template version does not exist.")
        } else {
            deleted.push(entry);
            continue;
        };
        entry["ResponseError"] = json!({"Code": code, "Message": message});
        left.push(entry);
    }
    Ok(
        json!({"SuccessfullyDeletedLaunchTemplateVersions": deleted, "UnsuccessfullyDeletedLaunchTemplateVersions": left}),
    )
}
