//! The server's side of AWS's wire protocols, driven by the API models.

mod query;
mod rest;
mod shapes;
mod xml;

use http::{HeaderValue, StatusCode};
use serde_json::json;
use settle_wire::api::SERVICES;
use settle_wire::model::{Operation, Protocol, Service};
use settle_wire::transport::{Request, Response};

use crate::fault::{Fault, Reply};
pub use shapes::{Timestamps, check_input, check_output};

/// An AWS API call, whether or not the sandbox serves it.
pub struct Envelope {
    pub protocol: Protocol,
    pub operation: Result<&'static Operation, Fault>,
    pub signer: Option<Signer>,
    parameters: query::Parameters,
    request: Request,
}

/// From the credential scope of a SigV4 signature.
#[derive(Clone)]
pub struct Signer {
    pub access_key: String,
    pub region: String,
    service: String,
}

impl Signer {
    fn read(authorization: &str) -> Option<Self> {
        Self::of_scope(authorization.split_once("Credential=")?.1.split(',').next()?)
    }

    fn of_signed_url(query: &str) -> Option<Self> {
        let mut pairs = form_urlencoded::parse(query.as_bytes());
        Self::of_scope(&pairs.find(|(name, _)| name == "X-Amz-Credential")?.1)
    }

    fn of_scope(scope: &str) -> Option<Self> {
        let mut parts = scope.rsplitn(5, '/').map(String::from);
        let (service, region, access_key) = (parts.nth(1)?, parts.next()?, parts.nth(1)?);
        Some(Self { access_key, region, service })
    }
}

impl Envelope {
    /// Gives nothing for a request that is no AWS API call.
    pub fn open(request: &Request) -> Option<Self> {
        let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
        let signer = header("authorization").and_then(Signer::read);
        let signer = signer.or_else(|| Signer::of_signed_url(request.uri().query()?));
        let mut parameters = query::Parameters::new();
        let rest_service = signer.as_ref().and_then(|signer| {
            find_service(|service| {
                service.signing_name == signer.service && rest::is_spoken(service.protocol)
            })
        });
        let (protocol, service, name) = if let Some(service) = rest_service {
            (service.protocol, Some(service), rest::operation_name(service, request))
        } else if let Some(target) = header("x-amz-target") {
            let (prefix, name) = target.rsplit_once('.').unwrap_or(("", target));
            let service = find_service(
                |service| matches!(service.protocol, Protocol::Json { target, .. } if target == prefix),
            );
            (Protocol::Json { version: "1.1", target: "" }, service, name.to_owned())
        } else {
            let in_url = request.uri().query().unwrap_or("").as_bytes();
            parameters.extend(form_urlencoded::parse(in_url).into_owned());
            parameters.extend(form_urlencoded::parse(request.body()).into_owned());
            let version = parameters.remove("Version");
            match (parameters.remove("Action"), &signer) {
                (Some(action), _) => {
                    let service = find_service(|service| match &signer {
                        Some(signer) => service.signing_name == signer.service,
                        None => Some(service.api_version) == version.as_deref(),
                    });
                    // Classic load balancers share ELBv2's signing name.
                    let service = service.filter(|it| Some(it.api_version) == version.as_deref());
                    let ec2 = signer.as_ref().is_some_and(|signer| signer.service == "ec2");
                    (if ec2 { Protocol::Ec2Query } else { Protocol::Query }, service, action)
                }
                (None, Some(_)) => {
                    let name = format!("{} {}", request.method(), request.uri().path());
                    (Protocol::Json { version: "1.1", target: "" }, None, name)
                }
                (None, None) => return None,
            }
        };
        let operation = service.and_then(|service| service.operation(&name)).ok_or_else(|| {
            Fault::unsupported(match &signer {
                Some(signer) => format!("{}:{name}", signer.service),
                None => name,
            })
        });
        let protocol = service.map_or(protocol, |service| service.protocol);
        Some(Self { protocol, operation, signer, parameters, request: request.clone() })
    }

    pub fn input(&self, operation: &Operation) -> Reply {
        let input = match self.protocol {
            Protocol::Json { .. } if self.request.body().is_empty() => json!({}),
            Protocol::Json { .. } => serde_json::from_slice(self.request.body())
                .map_err(|error| Fault::new("SerializationException", error.to_string()))?,
            Protocol::Query | Protocol::Ec2Query => {
                query::decode(operation, self.parameters.clone())?
            }
            Protocol::RestJson | Protocol::RestXml => rest::decode(operation, &self.request)?,
        };
        check_input(operation, input)
    }

    pub fn respond(&self, reply: Reply, request_id: &str) -> Response {
        if rest::is_spoken(self.protocol) {
            let reply = reply.and_then(|output| rest::reply(self.operation.clone()?, output));
            return rest::respond(self.protocol, self.request.method(), reply, request_id);
        }
        let is_json = matches!(self.protocol, Protocol::Json { .. });
        let body = reply.and_then(|output| {
            let operation = self.operation.clone()?;
            Ok(if is_json {
                check_output(operation, output, Timestamps::Epoch)?.to_string()
            } else {
                xml::reply(
                    operation,
                    &check_output(operation, output, Timestamps::Text)?,
                    request_id,
                )
            })
        });
        let (status, body) = match body {
            Ok(body) => (200, body),
            Err(Fault { status, code, message, .. }) if is_json => {
                (status, json!({"__type": code, "message": message}).to_string())
            }
            Err(fault) => (fault.status, xml::error(self.protocol, &fault, request_id)),
        };
        let content_type = match self.protocol {
            Protocol::Json { version, .. } => format!("application/x-amz-json-{version}"),
            _ => "text/xml".into(),
        };
        let mut response = Response::new(body.into());
        *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
        for (name, value) in [("content-type", &*content_type), ("x-amzn-requestid", request_id)] {
            if let Ok(value) = HeaderValue::from_str(value) {
                response.headers_mut().insert(name, value);
            }
        }
        response
    }
}

fn find_service(wanted: impl Fn(&Service) -> bool) -> Option<&'static Service> {
    SERVICES.iter().copied().find(|service| wanted(service))
}

pub fn operations() -> impl Iterator<Item = &'static Operation> {
    SERVICES.iter().flat_map(|service| service.operations.iter().copied())
}

/// A name that only one service had in a release keeps its meaning, since world files have it.
const FIRST_OWNERS: &[(&str, &str)] = &[
    ("cloudformation", "DescribeEvents"),
    ("ec2", "DeleteTags"),
    ("ecs", "ListTagsForResource"),
    ("elbv2", "DescribeLoadBalancers"),
    ("lambda", "GetPolicy"),
];

/// Finds `DescribeTags`, `elbv2:DescribeTags` or `elasticloadbalancing:DescribeTags`.
pub fn operation_named(name: &str) -> Result<&'static Operation, Fault> {
    let (prefix, bare) = name.split_once(':').unwrap_or_else(|| {
        let first = FIRST_OWNERS.iter().find(|(_, operation)| *operation == name);
        first.copied().unwrap_or(("", name))
    });
    let mut found = operations().filter(|operation| {
        operation.name == bare
            && ["", operation.service.name, operation.service.signing_name].contains(&prefix)
    });
    match (found.next(), found.next()) {
        (Some(operation), None) => Ok(operation),
        (Some(one), Some(other)) => {
            Err(Fault::validation(format!("{name} is ambiguous: write {one:?} or {other:?}.")))
        }
        (None, _) => Err(Fault::unsupported(name)),
    }
}
