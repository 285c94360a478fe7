//! What a release changes in a copy of a revision. Nothing here has an effect.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

const CONTAINERS: &str = "containerDefinitions";

/// Where a container is `None`, the main one is meant.
#[derive(Clone, Default)]
pub struct Edits {
    /// Each with its container.
    pub images: Vec<(String, String)>,
    /// For the main container's image.
    pub tag: Option<String>,
    pub variables: Vec<Variable>,
}

#[derive(Clone)]
pub struct Variable {
    pub container: Option<String>,
    pub name: String,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    Value(String),
    /// The ARN of a secret or a parameter, or a parameter's name.
    Secret(String),
    Unset,
}

/// What RegisterTaskDefinition takes to make the same revision again, without the tags.
pub(in crate::ecs) fn copy_of(revision: &Map<String, Value>) -> Map<String, Value> {
    let mut request = revision.clone();
    request.retain(|name, _| ecs::REGISTER_TASK_DEFINITION.input.member(name).is_some());
    request
}

pub(in crate::ecs) fn containers(request: &Map<String, Value>) -> &[Value] {
    request.get(CONTAINERS).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn name_of(container: &Value) -> &str {
    container["name"].as_str().unwrap_or_default()
}

fn listed(request: &Map<String, Value>) -> String {
    Vec::from_iter(containers(request).iter().map(name_of)).join(", ")
}

/// An image without its tag and its digest. A registry's port is no tag.
pub(in crate::ecs) fn repository_of(image: &str) -> &str {
    let image = image.split('@').next().unwrap_or(image);
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(stem, _)| stem)
}

impl Edits {
    /// The one container that is given an image. Otherwise the only essential one, or else the one
    /// that is called as the service or the family is. A load balancer's may be a mere proxy.
    pub(in crate::ecs) fn main_container(
        &self,
        request: &Map<String, Value>,
        service: &str,
    ) -> Result<String> {
        if let ([(container, _)], None) = (&self.images[..], &self.tag) {
            return Ok(container.clone());
        }
        let essential = containers(request).iter().filter(|it| it["essential"] != false);
        let mut names = Vec::from_iter(essential.map(name_of));
        if names.len() > 1 {
            names.retain(|name| *name == service || request["family"] == *name);
        }
        match names[..] {
            [main] => Ok(main.to_owned()),
            _ => {
                let cause =
                    format!("It is not clear which container is the main one: {}", listed(request));
                let step =
                    "Name it, as in `--image CONTAINER=IMAGE` and `--env CONTAINER:NAME=VALUE`.";
                Err(Finding::refused(cause).next_step(step))
            }
        }
    }

    /// A new image for a sidecar does not move a job there.
    pub(in crate::ecs) fn job_container(
        &self,
        request: &Map<String, Value>,
        service: &str,
    ) -> Result<String> {
        let usual = Self::default().main_container(request, service);
        usual.or_else(|_| self.main_container(request, service))
    }

    pub(in crate::ecs) fn applied_to(
        &self,
        revision: &Map<String, Value>,
        service: &str,
    ) -> Result<Map<String, Value>> {
        let mut request = copy_of(revision);
        let main = self.main_container(&request, service);
        for (name, image) in &self.images {
            let is_one = !image.is_empty() && !image.contains(char::is_whitespace);
            // `repository:$UNSET` would otherwise be registered, and fail minutes later.
            let is_whole =
                is_one && !image.ends_with([':', '@', '/']) && !image.starts_with([':', '/']);
            refuse_if(!is_whole, &format!("{image:?} is no image"))?;
            container(&mut request, name)?["image"] = image.as_str().into();
        }
        if let Some(tag) = &self.tag {
            let is_legal = |it: char| it.is_ascii_alphanumeric() || "_.-".contains(it);
            let is_tag = (1..=128).contains(&tag.len()) && tag.chars().all(is_legal);
            refuse_if(!is_tag || tag.starts_with(['.', '-']), &format!("{tag:?} is no image tag"))?;
            let image = &mut container(&mut request, &main.clone()?)?["image"];
            *image = format!("{}:{tag}", repository_of(image.as_str().unwrap_or_default())).into();
        }
        for variable in &self.variables {
            let name = variable.container.clone().map_or_else(|| main.clone(), Ok)?;
            variable.set_in(container(&mut request, &name)?);
        }
        Ok(request)
    }
}

fn container<'r>(request: &'r mut Map<String, Value>, name: &str) -> Result<&'r mut Value> {
    let cause = format!("There is no container {name}, only: {}", listed(request));
    let mut all = request.get_mut(CONTAINERS).and_then(Value::as_array_mut).into_iter().flatten();
    all.find(|it| name_of(it) == name).ok_or_else(|| Finding::refused(cause))
}

impl Variable {
    /// ECS refuses a name that is both a value and a secret, so each displaces the other.
    fn set_in(&self, container: &mut Value) {
        let entry = match &self.source {
            Source::Value(value) => {
                Some(("environment", json!({"name": self.name, "value": value})))
            }
            Source::Secret(from) => {
                Some(("secrets", json!({"name": self.name, "valueFrom": from})))
            }
            Source::Unset => None,
        };
        for list in ["environment", "secrets"] {
            let own = entry.as_ref().filter(|(home, _)| *home == list).map(|(_, own)| own.clone());
            if own.is_some() || container[list].is_array() {
                let others = container[list].as_array().into_iter().flatten();
                let others = others.filter(|it| it["name"] != *self.name).cloned();
                container[list] = others.chain(own).collect();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_port_is_no_tag() {
        for (image, repository) in [
            ("web", "web"),
            ("web:1", "web"),
            ("registry.example:5000/web", "registry.example:5000/web"),
            ("registry.example:5000/web:1@sha256:00", "registry.example:5000/web"),
        ] {
            assert_eq!(repository_of(image), repository);
        }
    }
}
