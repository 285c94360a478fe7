//! What is sure to keep a revision's tasks from starting, as far as the caller may read it.

use std::collections::BTreeSet;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use settle_engine::lookup::{side_by_side, text};
use settle_engine::prelude::*;
use settle_wire::api::{ecr, logs, secretsmanager, ssm};

use crate::ecs::task_definition::edits::{containers, repository_of};
use crate::ecs::task_definition::view::Definition;

pub(super) const READ_IMAGES: Permission = Permission::optional(
    &ecr::BATCH_GET_IMAGE,
    "finding an image that is missing, or is for another architecture",
);
pub(super) const READ_SECRETS: Permission =
    Permission::optional(&secretsmanager::DESCRIBE_SECRET, "finding a secret that is missing");
pub(super) const READ_PARAMETERS: Permission = Permission::optional(
    &ssm::GET_PARAMETER,
    "finding a parameter that is missing; it is never decrypted",
);
pub(super) const READ_LOG_GROUPS: Permission =
    Permission::optional(&logs::DESCRIBE_LOG_GROUPS, "finding a log group that is missing");

const MANIFESTS: [&str; 4] = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
];

/// What is wrong, if anything.
type Fault = Option<String>;

fn there<'r>(reader: &Reader<'r>, region: Option<&str>) -> Reader<'r> {
    let elsewhere = region.filter(|it| reader.region() != Some(it));
    elsewhere.map_or_else(|| reader.clone(), |it| reader.in_region(it, "the task definition"))
}

/// Refuses a revision whose tasks cannot start. `base` is the one that the service runs.
pub(super) async fn check(
    reader: &Reader<'_>,
    request: &Map<String, Value>,
    base: &Definition,
) -> Result<()> {
    let all = containers(request);
    let images = BTreeSet::from_iter(all.iter().filter_map(|it| it["image"].as_str()));
    let lists =
        all.iter().flat_map(|it| [&it["secrets"], &it["logConfiguration"]["secretOptions"]]);
    let sources = lists.filter_map(Value::as_array).flatten().map(|it| &it["valueFrom"]);
    let credentials = all.iter().map(|it| &it["repositoryCredentials"]["credentialsParameter"]);
    let secrets =
        BTreeSet::from_iter(sources.chain(credentials).filter_map(Value::as_str).map(whole_secret));
    let logging = all.iter().filter_map(|it| base.logging(it["name"].as_str()?));
    let groups =
        BTreeSet::from_iter(logging.filter(|it| !it.makes_group).map(|it| (it.group, it.region)));

    let architecture = architecture(request);
    let mut checks: Vec<(&str, LocalBoxFuture<Result<Fault>>)> = Vec::new();
    for name in images {
        let is_known =
            |it: &Value| it["image"].as_str().map(repository_of) == Some(repository_of(name));
        let is_new = !containers(&base.whole).iter().any(is_known);
        checks.push(("check the images", image(reader, name, architecture, is_new).boxed_local()));
    }
    for name in secrets {
        checks.push(match Arn::read(&name).is_some_and(|it| it.service == "secretsmanager") {
            true => ("check the secrets", secret(reader, name).boxed_local()),
            false => ("check the parameters", parameter(reader, name).boxed_local()),
        });
    }
    for (name, region) in groups {
        checks.push(("check the log groups", group(reader, name, region).boxed_local()));
    }
    let checks = checks.into_iter().map(|(loss, check)| reader.diagnostic(loss, check));
    let mut faults = side_by_side(checks.collect()).await?.into_iter().flatten().flatten();
    let Some(first) = faults.next() else { return Ok(()) };
    Err(Finding::refused(format!("Its tasks could not start: {first}")).evidence(faults))
}

/// As images name it. On instances, a revision that names none may run on any.
fn architecture(request: &Map<String, Value>) -> Option<&'static str> {
    let named = request.get("runtimePlatform").and_then(|it| it["cpuArchitecture"].as_str());
    let is_fargate = request.get("requiresCompatibilities") == Some(&json!(["FARGATE"]));
    match named {
        Some("ARM64") => Some("arm64"),
        _ => is_fargate.then_some("amd64"),
    }
}

/// Without the key, stage and version that may follow a secret's ARN.
fn whole_secret(source: &str) -> String {
    let is_secret = Arn::read(source).is_some_and(|it| it.service == "secretsmanager");
    Vec::from_iter(source.split(':').take(if is_secret { 7 } else { usize::MAX })).join(":")
}

/// Only images in ECR are checked. `is_new` says that the service uses no image of its repository,
/// which could otherwise be one that a pull-through cache makes on demand.
async fn image(
    reader: &Reader<'_>,
    image: &str,
    architecture: Option<&str>,
    is_new: bool,
) -> Result<Fault> {
    let Some((host, repository)) = repository_of(image).split_once('/') else { return Ok(None) };
    let [account, "dkr", "ecr" | "ecr-fips", region, "amazonaws", ..] =
        Vec::from_iter(host.split('.'))[..]
    else {
        return Ok(None);
    };
    let rest = &image[repository_of(image).len()..];
    let id = match rest.split_once('@') {
        Some((_, digest)) => json!({"imageDigest": digest}),
        None => json!({"imageTag": rest.strip_prefix(':').unwrap_or("latest")}),
    };
    let input = json!({"registryId": account, "repositoryName": repository, "imageIds": [id], "acceptedMediaTypes": MANIFESTS});
    let Some(reply) =
        there(reader, Some(region)).find::<Value>(&ecr::BATCH_GET_IMAGE, input).await?
    else {
        return Ok(is_new.then(|| format!("ECR has no repository {repository} in {region}")));
    };
    if reply["failures"][0]["failureCode"] == "ImageNotFound" {
        return Ok(Some(format!("ECR has no image {repository}{rest}")));
    }
    let manifest = reply["images"][0]["imageManifest"].as_str().unwrap_or_default();
    let index: Value = serde_json::from_str(manifest).unwrap_or_default();
    let platforms = index["manifests"].as_array().into_iter().flatten();
    let mut built =
        BTreeSet::from_iter(platforms.map(|it| it["platform"]["architecture"].as_str()));
    // That is what an attestation is for.
    built.remove(&Some("unknown"));
    let built = Vec::from_iter(Option::<BTreeSet<&str>>::from_iter(built).unwrap_or_default());
    Ok(architecture.filter(|it| !built.is_empty() && !built.contains(it)).map(|needed| {
        format!(
            "the image {repository}{rest} is built for {}, and the task runs on {needed}",
            built.join(" and ")
        )
    }))
}

async fn secret(reader: &Reader<'_>, arn: String) -> Result<Fault> {
    let reader = there(reader, Arn::read(&arn).map(|it| it.region));
    let look = || reader.find::<Value>(&secretsmanager::DESCRIBE_SECRET, json!({"SecretId": arn}));
    Ok(match reader.insist(Thing::Secret, &arn, look).await? {
        None => Some(format!("there is no secret {arn}")),
        Some(it) => {
            it.get("DeletedDate").map(|_| format!("the secret {arn} is scheduled for deletion"))
        }
    })
}

async fn parameter(reader: &Reader<'_>, name: String) -> Result<Fault> {
    let reader = there(reader, Arn::read(&name).map(|it| it.region));
    let look = || reader.find::<IgnoredAny>(&ssm::GET_PARAMETER, json!({"Name": name}));
    let found = reader.insist(Thing::Parameter, &name, look).await?;
    Ok(found.is_none().then(|| format!("there is no parameter {name}")))
}

/// A group is listed before every other whose name starts with its own.
async fn group(reader: &Reader<'_>, name: String, region: Option<String>) -> Result<Fault> {
    let reader = there(reader, region.as_deref());
    let look = async || {
        let input = json!({"logGroupNamePrefix": name});
        let listed: Vec<Item> = reader.first_page(&logs::DESCRIBE_LOG_GROUPS, input).await?;
        Ok(listed.into_iter().find(|it| text(it, "logGroupName") == name))
    };
    let found = reader.insist(Thing::LogGroup, &name, look).await?;
    Ok(found.is_none().then(|| format!("there is no log group {name}")))
}
