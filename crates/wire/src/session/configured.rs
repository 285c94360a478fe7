//! Finds a setting, or a service's endpoint, in the task's settings, the environment and the profile.

use super::endpoint::{self, Endpoint};
use super::files::{Profile, SharedFiles};
use super::settings::{Settings, Sourced};
use crate::api::sts;
use crate::error::Error;
use crate::model::Service;

#[derive(Clone, Copy)]
pub(super) struct Configured<'a> {
    pub settings: &'a Settings,
    pub files: &'a SharedFiles,
    pub profile: &'a Profile,
}

impl Configured<'_> {
    pub fn endpoint(
        &self,
        service: &Service,
        region: Option<&Sourced<String>>,
        dual_stack: bool,
    ) -> Result<Endpoint, Error> {
        let given = match &self.settings.endpoint_url {
            None => self.url(service.id).map_err(Error::Settings)?,
            given => given.clone(),
        };
        endpoint::resolve(service, region, given, self.fips(), dual_stack || self.dual_stack())
    }

    /// Where a profile's role or a web identity is assumed. The task's endpoint may be for its own
    /// service alone, so it comes after the configured one, and is passed over if it is AWS's.
    pub fn sts_endpoint(&self) -> Result<Endpoint, String> {
        let own = self.settings.endpoint_url.clone().filter(|url| !endpoint::is_on_aws(&url.value));
        self.issuing_endpoint(&sts::SERVICE, self.settings.region.as_ref(), own)
    }

    /// That of a service which issues credentials. `own` serves if none is configured.
    pub fn issuing_endpoint(
        &self,
        service: &Service,
        region: Option<&Sourced<String>>,
        own: Option<Sourced<String>>,
    ) -> Result<Endpoint, String> {
        let given = self.url(service.id)?.or(own);
        let endpoint = endpoint::resolve(service, region, given, self.fips(), self.dual_stack());
        endpoint.map_err(|error| error.to_string())
    }

    /// The region in which credentials are asked for.
    pub fn region(&self) -> &str {
        self.settings.region.as_ref().map_or("us-east-1", |region| &region.value)
    }

    pub fn fips(&self) -> bool {
        self.settings.use_fips.unwrap_or_else(|| self.switch("use_fips_endpoint"))
    }

    pub fn dual_stack(&self) -> bool {
        self.settings.use_dual_stack.unwrap_or_else(|| self.switch("use_dualstack_endpoint"))
    }

    /// The endpoint that the environment or the profile gives, with a service's own first in each.
    pub fn url(&self, service_id: &str) -> Result<Option<Sourced<String>>, String> {
        let ignored = self.settings.ignore_configured_endpoints;
        if ignored.unwrap_or_else(|| self.switch("ignore_configured_endpoint_urls")) {
            return Ok(None);
        }
        let service = service_id.to_lowercase().replace([' ', '-'], "_");
        let own = format!("AWS_ENDPOINT_URL_{}", service.to_uppercase());
        if let Some(url) = self.settings.environment.first(&[&own, "AWS_ENDPOINT_URL"]) {
            return Ok(Some(url));
        }
        if let Some(Sourced { value, source }) = self.profile.settings.optional("services")? {
            let services = self.files.services.get(&value).ok_or_else(|| {
                format!("{source} names [services {value}], which is not in the AWS config file")
            })?;
            if let Some(url) = services.nested(&service, "endpoint_url")? {
                return Ok(Some(url));
            }
        }
        self.profile.settings.get("endpoint_url")
    }

    /// A variable decides even when it is empty.
    pub fn switch(&self, name: &str) -> bool {
        let in_profile = || self.profile.settings.lines(name).map(|found| &found.value);
        let value = self.settings.environment.0.get(&variable(name)).or_else(in_profile);
        value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// A shared setting, from `AWS_<NAME>` or the profile.
    pub fn setting(&self, name: &str) -> Result<Option<Sourced<String>>, String> {
        match self.settings.environment.first(&[&variable(name)]) {
            None => self.profile.settings.get(name),
            found => Ok(found),
        }
    }
}

fn variable(setting: &str) -> String {
    format!("AWS_{}", setting.to_uppercase())
}
