//! One secret: its versions, settings and copies, and its deletion.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply, require};
use crate::tag_lists::{self, Tags};
use crate::time::{Moment, Seconds};

/// From the last version backwards.
const STAGES: [&str; 2] = ["AWSCURRENT", "AWSPREVIOUS"];
const OWN_KEY: &str = "alias/aws/secretsmanager";
const REPLICATION: Seconds = Seconds::new(4);
/// How long one that is deleted with no recovery window still shows.
const PURGE: Seconds = Seconds::new(3);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretEntry {
    name: String,
    value: Option<String>,
    description: Option<String>,
    kms_key: Option<String>,
    #[serde(default)]
    tags: Tags,
    /// It is scheduled for deletion.
    #[serde(default)]
    deleted: bool,
    /// The regions in which no copy can be made.
    #[serde(default)]
    taken_in: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Secret {
    pub name: String,
    arn: String,
    /// Members of its description.
    settings: Map<String, Value>,
    /// Each with the member that holds its value, the oldest first.
    versions: Vec<(String, Value)>,
    tags: Tags,
    policy: Option<String>,
    /// By region: the key, and when it was asked for.
    replicas: BTreeMap<String, (String, Moment)>,
    taken_in: Vec<String>,
    created: Moment,
    changed: Moment,
    /// When it was deleted, and how long it stays after that.
    deletion: Option<(Moment, Seconds)>,
}

fn days(count: u32) -> Seconds {
    Seconds::HOUR * (24 * count)
}

impl SecretEntry {
    pub(super) fn build(self, created: Moment, context: &mut Context) -> Secret {
        let mut secret = Secret::new(&self.name, created, context);
        secret.versions.extend(self.value.map(|it| (context.uuid(), json!({"SecretString": it}))));
        secret.settings.insert("Description".into(), self.description.into());
        secret.settings.insert("KmsKeyId".into(), self.kms_key.into());
        let deletion = self.deleted.then(|| (created, days(30)));
        Secret { tags: self.tags, taken_in: self.taken_in, deletion, ..secret }
    }
}

impl Secret {
    pub fn new(name: &str, created: Moment, context: &mut Context) -> Self {
        let resource = format!("secret:{name}-{}", context.hex(6));
        let arn = context.identity.arn("secretsmanager", &resource);
        Self { name: name.into(), arn, created, changed: created, ..Self::default() }
    }

    /// Its name, its ARN, or that without the last seven characters.
    pub fn answers_to(&self, id: &str) -> bool {
        id == self.name || id == self.arn || self.arn.rsplit_once('-').is_some_and(|it| it.0 == id)
    }

    pub fn is_deleted(&self) -> bool {
        self.deletion.is_some()
    }

    pub fn is_gone(&self, now: Moment) -> bool {
        self.deletion.is_some_and(|(at, stays)| at + stays <= now)
    }

    pub fn has_version(&self, token: &Value) -> bool {
        self.versions.iter().any(|(id, _)| token == id)
    }

    pub fn names(&self) -> Value {
        json!({"ARN": self.arn, "Name": self.name})
    }

    fn staged(&self) -> impl Iterator<Item = (&(String, Value), &'static str)> {
        self.versions.iter().rev().zip(STAGES)
    }

    fn replication(&self, context: &Context) -> Vec<Value> {
        let status = |(region, (key, asked)): (&String, &(String, Moment))| {
            let (status, message) = match self.taken_in.contains(region) {
                _ if context.now < *asked + REPLICATION => ("InProgress", None),
                true => ("Failed", Some("Replication failed: Secret name already exists.")),
                false => ("InSync", Some("Replication succeeded")),
            };
            json!({"Region": region, "KmsKeyId": key, "Status": status, "StatusMessage": message})
        };
        self.replicas.iter().map(status).collect()
    }

    pub fn describe(&self, context: &Context) -> Value {
        let mut shown = self.names();
        self.settings.iter().for_each(|(member, value)| shown[member] = value.clone());
        let stages: Map<_, _> =
            self.staged().map(|((id, _), it)| (id.clone(), json!([it]))).collect();
        shown["VersionIdsToStages"] = (!stages.is_empty()).then_some(stages).into();
        shown["Tags"] = (!self.tags.is_empty()).then(|| tag_lists::listed(&self.tags)).into();
        shown["ReplicationStatus"] =
            (!self.replicas.is_empty()).then(|| self.replication(context)).into();
        shown["CreatedDate"] = context.time(self.created).into();
        shown["LastChangedDate"] = context.time(self.changed).into();
        shown["DeletedDate"] = self.deletion.map(|(at, _)| context.time(at)).into();
        shown
    }

    pub fn call(&mut self, operation: &str, input: &Value, context: &mut Context) -> Reply {
        let is_purged = self.deletion.is_some_and(|(_, stays)| stays == PURGE);
        let is_allowed = match operation {
            "DescribeSecret" => return Ok(self.describe(context)),
            "RestoreSecret" => !is_purged,
            _ => !self.is_deleted() || input["ForceDeleteWithoutRecovery"] == true,
        };
        if !is_allowed {
            let message = "You can't perform this operation on the secret because it was marked for deletion.";
            return Err(Fault::new("InvalidRequestException", message));
        }
        let mut reply = self.names();
        match operation {
            "GetSecretValue" => return self.value(input, context),
            "GetResourcePolicy" => {
                reply["ResourcePolicy"] = json!(self.policy);
                return Ok(reply);
            }
            "TagResource" | "UntagResource" => {
                let (added, removed) = (&input["Tags"], &input["TagKeys"]);
                reply =
                    tag_lists::change(&mut self.tags, added, removed, "InvalidRequestException")?;
            }
            "UpdateSecret" => reply["VersionId"] = self.update(input, context)?.into(),
            "PutResourcePolicy" | "DeleteResourcePolicy" => self.policy = policy(input)?,
            "RotateSecret" => {
                let members = ["RotationLambdaARN", "RotationRules"];
                self.settings.extend(members.map(|it| (it.to_owned(), input[it].clone())));
                self.settings.insert("RotationEnabled".into(), true.into());
                let token = &input["ClientRequestToken"];
                let rotated = json!({"ClientRequestToken": token, "SecretString": context.hex(32)});
                reply["VersionId"] = self.update(&rotated, context)?.into();
            }
            "CancelRotateSecret" => {
                drop(self.settings.insert("RotationEnabled".into(), false.into()))
            }
            "ReplicateSecretToRegions" | "RemoveRegionsFromReplication" => {
                self.replicate(input, context)?;
                reply = json!({"ARN": self.arn, "ReplicationStatus": self.replication(context)});
            }
            "DeleteSecret" => {
                reply["DeletionDate"] = context.time(self.delete(input, context.now)?).into()
            }
            "RestoreSecret" => self.deletion = None,
            _ => return Err(Fault::unsupported(format!("secretsmanager:{operation}"))),
        }
        self.changed = context.now;
        Ok(reply)
    }

    fn value(&self, input: &Value, context: &Context) -> Reply {
        let stage = input["VersionStage"].as_str().unwrap_or(STAGES[0]);
        let (found, asked) = match input["VersionId"].as_str() {
            Some(id) => (self.versions.iter().find(|it| it.0 == id), format!("VersionId: {id}")),
            None => {
                let found = self.staged().find(|it| it.1 == stage).map(|it| it.0);
                (found, format!("staging label: {stage}"))
            }
        };
        let message = format!("Secrets Manager can't find the specified secret value for {asked}");
        let (id, value) =
            found.ok_or_else(|| Fault::missing("ResourceNotFoundException", message))?;
        let stages = Vec::from_iter(self.staged().filter(|(it, _)| it.0 == *id).map(|it| it.1));
        Ok(json!({
            "ARN": self.arn, "Name": self.name, "VersionId": id, "VersionStages": stages,
            "SecretString": value["SecretString"], "SecretBinary": value["SecretBinary"],
            "CreatedDate": context.time(self.created),
        }))
    }

    /// Gives the id of the version that holds the input's value, if it has one.
    fn update(&mut self, input: &Value, context: &mut Context) -> Result<Option<String>, Fault> {
        let values = ["SecretString", "SecretBinary"].map(|it| (it, input[it].as_str()));
        let mut given = values.into_iter().filter_map(|(member, it)| Some((member, it?)));
        let value = given.next();
        require(given.next().is_none(), "You can't specify both a binary and a string value.")?;
        let fits = value.is_none_or(|(_, it)| (1..=65_536).contains(&it.len()));
        require(fits, "The value's length must be from 1 to 65536.")?;
        for member in ["Description", "KmsKeyId"].into_iter().filter(|it| !input[it].is_null()) {
            let is_unset =
                input[member] == "" || (member == "KmsKeyId" && input[member] == OWN_KEY);
            self.settings.insert(member.into(), (!is_unset).then(|| input[member].clone()).into());
        }
        let Some((member, value)) = value else { return Ok(None) };
        let token = &input["ClientRequestToken"];
        let id = token.as_str().map_or_else(|| context.uuid(), str::to_owned);
        if !self.has_version(token) {
            self.versions.push((id.clone(), json!({member: value})));
        }
        Ok(Some(id))
    }

    fn replicate(&mut self, input: &Value, context: &Context) -> Result<(), Fault> {
        for copy in input["AddReplicaRegions"].as_array().into_iter().flatten() {
            let region = copy["Region"].as_str().unwrap_or_default();
            require(region != context.identity.region, "Invalid replica region.")?;
            let key = copy["KmsKeyId"].as_str().unwrap_or(OWN_KEY);
            self.replicas.insert(region.into(), (key.into(), context.now));
        }
        let removed = input["RemoveReplicaRegions"].as_array();
        self.replicas.retain(|region, _| !removed.is_some_and(|it| it.contains(&json!(region))));
        Ok(())
    }

    /// Gives the moment at which it is gone.
    fn delete(&mut self, input: &Value, now: Moment) -> Result<Moment, Fault> {
        let regions = Vec::from_iter(self.replicas.keys().map(String::as_str)).join(", ");
        let held = format!(
            "You can't delete secret {} that still has replica regions [{regions}].",
            self.arn
        );
        require(regions.is_empty(), held)?;
        let stays = match (
            input["ForceDeleteWithoutRecovery"] == true,
            input["RecoveryWindowInDays"].as_i64(),
        ) {
            (true, None) => PURGE,
            (false, None) => days(30),
            (false, Some(count @ 7..=30)) => days(count as u32),
            _ => {
                return Err(Fault::invalid(
                    "RecoveryWindowInDays is from 7 to 30, and not for a forced deletion.",
                ));
            }
        };
        self.deletion = Some((now, stays));
        Ok(now + stays)
    }
}

/// A policy comes back in other spacing than it was given.
fn policy(input: &Value) -> Result<Option<String>, Fault> {
    let Some(text) = input["ResourcePolicy"].as_str() else { return Ok(None) };
    match serde_json::from_str::<Value>(text) {
        Ok(policy) if !policy["Statement"].is_null() => Ok(Some(format!("{policy:#}"))),
        _ => Err(Fault::new(
            "MalformedPolicyDocumentException",
            "This resource policy contains a syntax error.",
        )),
    }
}
