//! A bucket, and the versions of its objects.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::object::{Object, changed_meanwhile};
use super::request::Request;
use super::settings::Settings;
use super::uploads::Upload;
use super::{acl, denied, missing};
use crate::context::Context;
use crate::fault::{Fault, Reply};

/// The id of a version that was made while versioning was off.
const UNVERSIONED: &str = "null";

#[derive(Clone)]
pub struct Bucket {
    pub owner: Option<String>,
    pub region: Option<String>,
    pub settings: Settings,
    /// The versions of each key, oldest first, and never none.
    pub objects: BTreeMap<String, Vec<Version>>,
    /// By key and id.
    pub uploads: BTreeMap<(String, String), Upload>,
}

#[derive(Clone)]
pub struct Version {
    pub id: String,
    /// Nothing, for a delete marker.
    pub object: Option<Object>,
}

impl Bucket {
    pub fn new(owner: Option<String>, region: Option<String>) -> Self {
        let (objects, uploads) = (BTreeMap::new(), BTreeMap::new());
        Self { owner, region, settings: Settings::new(), objects, uploads }
    }

    /// For what a world starts with.
    pub fn hold(&mut self, key: String, object: Object) {
        self.objects.insert(key, vec![Version { id: UNVERSIONED.into(), object: Some(object) }]);
    }

    /// An object and its version's id.
    pub fn find(&self, key: &str, id: Option<&str>) -> Result<(&str, &Object), Fault> {
        let mut versions = self.objects.get(key).into_iter().flatten();
        match (versions.rfind(|version| id.is_none_or(|id| id == version.id)), id) {
            (Some(Version { id, object: Some(object) }), _) => Ok((id, object)),
            (_, None) => Err(missing("NoSuchKey", "key")),
            (None, Some(_)) => Err(missing("NoSuchVersion", "version")),
            (Some(_), Some(_)) => {
                Err(Fault::new("MethodNotAllowed", "That is a delete marker.").with_status(405))
            }
        }
    }

    /// Adds the latest version of the request's key, if the request's conditions hold.
    pub fn store(&mut self, request: &Request, object: Object, context: &mut Context) -> Reply {
        match self.find(&request.key, None) {
            Ok(_) if request.if_none_match.is_some() => return Err(changed_meanwhile()),
            Ok((_, current)) => current.require_tag(request.if_match.as_deref())?,
            Err(fault) if request.if_match.is_some() => return Err(fault),
            Err(_) => {}
        }
        let e_tag = object.e_tag.clone();
        let id = self.push(&request.key, Some(object), context);
        Ok(json!({"ETag": e_tag, "VersionId": id}))
    }

    fn push(&mut self, key: &str, object: Option<Object>, context: &mut Context) -> Option<String> {
        let id = (self.settings.versioning() == Some("Enabled")).then(|| context.hex(32));
        let version = Version { id: id.clone().unwrap_or(UNVERSIONED.into()), object };
        let versions = self.objects.entry(key.to_owned()).or_default();
        versions.retain(|earlier| earlier.id != version.id);
        versions.push(version);
        id
    }

    fn delete(&mut self, key: &str, id: Option<&str>, context: &mut Context) -> Result<(), Fault> {
        let Some(id) = id.or(self.settings.versioning().is_none().then_some(UNVERSIONED)) else {
            self.push(key, None, context);
            return Ok(());
        };
        if self.find(key, Some(id)).is_ok_and(|(_, object)| object.retained) {
            return Err(denied("Access Denied because object protected by object lock."));
        }
        let versions = self.objects.entry(key.to_owned()).or_default();
        versions.retain(|version| version.id != id);
        if versions.is_empty() {
            self.objects.remove(key);
        }
        Ok(())
    }

    pub fn delete_many(&mut self, request: &Request, context: &mut Context) -> Value {
        let (mut deleted, mut errors) = (Vec::new(), Vec::new());
        for deletion in &request.delete.objects {
            let (key, id) = (&deletion.key, deletion.version_id.as_deref());
            match self.delete(key, id, context) {
                Ok(()) if request.delete.quiet => {}
                Ok(()) => deleted.push(json!({"Key": key, "VersionId": id})),
                Err(Fault { code, message, .. }) => errors
                    .push(json!({"Key": key, "VersionId": id, "Code": code, "Message": message})),
            }
        }
        json!({"Deleted": deleted, "Errors": errors})
    }

    pub fn call_on_object(
        &mut self,
        operation: &str,
        request: &Request,
        context: &mut Context,
    ) -> Reply {
        let (key, id) = (&request.key, request.version_id.as_deref());
        if operation == "DeleteObject" {
            return self.delete(key, id, context).map(|()| json!({}));
        }
        let (id, object) = self.find(key, id)?;
        let changed = match operation {
            "HeadObject" | "GetObject" => {
                let mut reply = object.describe(request, operation == "GetObject", context)?;
                reply["VersionId"] = self.settings.versioning().map(|_| id).into();
                return Ok(reply);
            }
            "GetObjectTagging" => return Ok(json!({"TagSet": object.tags})),
            "GetObjectAcl" => return Ok(acl::describe(object.acl.as_deref())),
            "PutObjectTagging" | "DeleteObjectTagging" => {
                Object { tags: request.tags(), ..object.clone() }
            }
            "PutObjectAcl" => {
                self.settings.admit_acl(request.acl.as_deref())?;
                Object { acl: request.acl.clone(), ..object.clone() }
            }
            _ => return Err(Fault::unsupported(format!("s3:{operation}"))),
        };
        let id = id.to_owned();
        if let Some(version) =
            self.objects.get_mut(key).into_iter().flatten().find(|it| it.id == id)
        {
            version.object = Some(changed);
        }
        Ok(json!({}))
    }
}
