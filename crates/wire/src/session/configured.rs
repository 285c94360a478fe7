//! Chooses each service's endpoint from the task's settings, the environment and the profile.

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::EnvConfigValue;
use aws_types::os_shim_internal::Env;

use super::endpoint::{self, Endpoint};
use super::settings::{Settings, Sourced};
use crate::api::sts;
use crate::error::Error;
use crate::model::Service;

pub(super) struct Configured<'a> {
    pub settings: &'a Settings,
    pub environment: &'a Env,
    pub profiles: &'a ProfileSet,
}

impl Configured<'_> {
    pub fn endpoint(
        &self,
        service: &Service,
        region: Option<&Sourced<String>>,
        dual_stack: bool,
    ) -> Result<Endpoint, Error> {
        let given = self.settings.endpoint_url.clone().or_else(|| self.url(service));
        self.resolve(service, region, given, dual_stack)
    }

    /// Where a profile's role or a web identity is assumed. The task's endpoint may be for its own
    /// service alone, so it comes after the configured one, and is passed over if it is AWS's.
    pub fn endpoint_for_credentials(&self) -> Result<Endpoint, Error> {
        let (service, settings) = (&sts::SERVICE, self.settings);
        let own = settings.endpoint_url.clone().filter(|url| !endpoint::is_on_aws(&url.value));
        self.resolve(service, settings.region.as_ref(), self.url(service).or(own), false)
    }

    fn resolve(
        &self,
        service: &Service,
        region: Option<&Sourced<String>>,
        given: Option<Sourced<String>>,
        dual_stack: bool,
    ) -> Result<Endpoint, Error> {
        let fips = self.switch(self.settings.use_fips, "use_fips_endpoint");
        let dual_stack =
            dual_stack || self.switch(self.settings.use_dual_stack, "use_dualstack_endpoint");
        endpoint::resolve(service, region, given, fips, dual_stack)
    }

    fn url(&self, service: &Service) -> Option<Sourced<String>> {
        let given = self.settings.ignore_configured_endpoints;
        let ignored = self.switch(given, "ignore_configured_endpoint_urls");
        self.setting("endpoint_url", Some(service)).filter(|_| !ignored)
    }

    fn switch(&self, given: Option<bool>, name: &str) -> bool {
        given.unwrap_or_else(|| {
            self.setting(name, None).is_some_and(|on| on.value.eq_ignore_ascii_case("true"))
        })
    }

    /// A shared setting, from `AWS_<NAME>` or the profile, with a service's own value first.
    fn setting(&self, name: &str, service: Option<&Service>) -> Option<Sourced<String>> {
        let variable = format!("AWS_{}", name.to_uppercase());
        let mut setting = EnvConfigValue::new().env(&variable).profile(name);
        if let Some(service) = service {
            setting = setting.service_id(service.id);
        }
        let (value, source) = setting.load(self.environment, Some(self.profiles))?;
        Some(Sourced::new(value.into_owned(), source.to_string()))
    }
}
