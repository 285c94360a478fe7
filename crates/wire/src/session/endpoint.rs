//! The URL of a service, and the region that its requests are signed for.

use std::fmt;

use http::Uri;

use super::settings::Sourced;
use crate::api::sts;
use crate::error::Error;
use crate::model::Service;
use crate::transport::Request;

/// Services that work without a region, as they do in botocore.
const GLOBAL: &[&str] = &["iam", "route53", "sts"];
const GLOBAL_REGION: &str = "us-east-1";

pub(crate) struct Endpoint {
    pub url: String,
    pub signing_region: String,
    source: String,
    /// S3 on AWS names the bucket in the host.
    hosts_buckets: bool,
}

pub(super) fn resolve(
    service: &Service,
    region: Option<&Sourced<String>>,
    given: Option<Sourced<String>>,
    fips: bool,
    dual_stack: bool,
) -> Result<Endpoint, Error> {
    let global = Sourced::new(GLOBAL_REGION.to_owned(), "the default");
    let Sourced { value: region, source } =
        region.or(GLOBAL.contains(&service.name).then_some(&global)).ok_or_else(|| {
            Error::Settings(
                "no region is set: give the `region` option or --region, set AWS_REGION, or put \
                 one in the AWS profile"
                    .into(),
            )
        })?;
    // The region becomes part of a host name.
    if region.is_empty() || !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    {
        return Err(Error::Settings(format!("{region:?} (from {source}) is not a region's name")));
    }
    if let Some(Sourced { value, source }) = given {
        let usable = value.parse::<Uri>().ok().filter(|url| {
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.authority().is_some_and(|authority| !authority.as_str().contains('@'))
        });
        // The value is left out of the message, since it can hold a password.
        let url = usable.ok_or_else(|| {
            Error::Settings(format!(
                "the endpoint from {source} must be an http:// or https:// URL with no user name"
            ))
        })?;
        // The host is sent in lower case, and must be signed so.
        let host = url.host().unwrap_or_default();
        return Ok(Endpoint {
            url: url.to_string().replacen(host, &host.to_lowercase(), 1),
            signing_region: region.clone(),
            source,
            hosts_buckets: false,
        });
    }
    let template = service
        .partitions
        .iter()
        .find(|partition| region.starts_with(partition.prefix))
        .and_then(|partition| partition.variants[usize::from(fips) + 2 * usize::from(dual_stack)])
        .ok_or_else(|| {
            Error::Settings(format!(
                "{} has no such FIPS or dual-stack endpoint in {region}",
                service.id
            ))
        })?;
    Ok(Endpoint {
        url: format!("{}/", template.url.replace("{region}", region)),
        signing_region: template.signing_region.unwrap_or(region).to_owned(),
        source: format!("region {region}, from {source}"),
        hosts_buckets: service.name == "s3",
    })
}

/// Whether a URL is in the domain of one of AWS's partitions.
pub(super) fn is_on_aws(url: &str) -> bool {
    let host = url.parse::<Uri>().ok().and_then(|url| Some(url.host()?.to_lowercase()));
    let templates = sts::SERVICE.partitions.iter().flat_map(|it| it.variants.iter().flatten());
    let mut domains = templates.filter_map(|template| template.url.split_once("{region}"));
    host.is_some_and(|host| domains.any(|(_, domain)| host.ends_with(domain)))
}

impl Endpoint {
    /// Moves a request's bucket from its path to its host, where that can be done. A name with a
    /// dot stays, since AWS's certificate would not cover it.
    pub fn address(&self, request: &mut Request) {
        if self.hosts_buckets
            && let Some(uri) = virtual_hosted(request.uri())
        {
            *request.uri_mut() = uri;
        }
    }
}

fn virtual_hosted(uri: &Uri) -> Option<Uri> {
    let target = uri.path_and_query()?.as_str().strip_prefix('/')?;
    let (bucket, rest) = target.split_at(target.find(['/', '?']).unwrap_or(target.len()));
    let rest = rest.strip_prefix('/').unwrap_or(rest);
    let is_label = (3..=63).contains(&bucket.len())
        && bucket.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && bucket.trim_matches('-') == bucket;
    format!("https://{bucket}.{}/{rest}", uri.host()?).parse().ok().filter(|_| is_label)
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (set by {})", self.url, self.source)
    }
}
