//! What AWS's API models say about a service. The tables in [`crate::api`] are static, so no call
//! parses a model.
//!
//! Requests and replies are JSON values keyed by member name. A timestamp is text such as
//! `2026-01-31T09:30:00.250000+00:00`, and a blob is base64 text.

use std::fmt;

pub struct Service {
    /// The name that botocore and the AWS CLI use.
    pub name: &'static str,
    /// The name behind `AWS_ENDPOINT_URL_<SERVICE>`.
    pub id: &'static str,
    /// Also the prefix of its IAM actions.
    pub signing_name: &'static str,
    pub api_version: &'static str,
    pub protocol: Protocol,
    pub operations: &'static [&'static Operation],
    pub partitions: &'static [Partition],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Json { version: &'static str, target: &'static str },
    Query,
    Ec2Query,
}

/// The endpoints of the regions whose names start with `prefix`.
pub struct Partition {
    pub prefix: &'static str,
    /// Plain, FIPS, dual-stack, and both.
    pub variants: [Option<EndpointTemplate>; 4],
}

#[derive(Clone, Copy)]
pub struct EndpointTemplate {
    pub url: &'static str,
    /// Set for global services, which are signed for one region wherever the caller is.
    pub signing_region: Option<&'static str>,
}

pub struct Operation {
    pub service: &'static Service,
    pub name: &'static str,
    /// The member that takes an idempotency token.
    pub token: Option<&'static str>,
    pub input: &'static Structure,
    pub output: &'static Structure,
    pub paging: Option<Paging>,
}

/// The members that carry a page's token and its items.
#[derive(Debug, Clone, Copy)]
pub struct Paging {
    pub request: &'static str,
    pub reply: &'static str,
    pub items: &'static str,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Structure(&'static Structure),
    List(&'static Member),
    /// Keys are always text; the member describes the values.
    Map(&'static Member),
    String,
    Integer,
    Long,
    Double,
    Boolean,
    Timestamp,
    Blob,
    Document,
}

pub struct Structure {
    pub name: &'static str,
    pub members: &'static [Member],
}

pub struct Member {
    pub name: &'static str,
    /// Its name in XML and query strings.
    pub wire_name: &'static str,
    /// Its name in EC2's query strings, when that is not `wire_name` capitalised.
    pub query_name: Option<&'static str>,
    pub shape: Shape,
    pub required: bool,
}

/// The input or output of an operation that has none.
pub static NOTHING: Structure = Structure::new("Nothing", &[]);

impl Service {
    pub fn operation(&self, name: &str) -> Option<&'static Operation> {
        self.operations.iter().copied().find(|operation| operation.name == name)
    }
}

impl Operation {
    /// The IAM action that allows this call.
    pub fn action(&self) -> String {
        format!("{}:{}", self.service.signing_name, self.name)
    }

    pub fn only_reads(&self) -> bool {
        ["Describe", "Get", "List"].iter().any(|verb| self.name.starts_with(verb))
    }
}

impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.action())
    }
}

impl Structure {
    pub(crate) const fn new(name: &'static str, members: &'static [Member]) -> Self {
        Self { name, members }
    }

    pub fn member(&self, name: &str) -> Option<&'static Member> {
        self.members.iter().find(|member| member.name == name)
    }
}

impl Member {
    pub const fn named(self, wire_name: &'static str) -> Self {
        Self { wire_name, ..self }
    }

    pub const fn queried(self, query_name: &'static str) -> Self {
        Self { query_name: Some(query_name), ..self }
    }

    pub(crate) const fn required(self) -> Self {
        Self { required: true, ..self }
    }
}

pub(crate) const fn member(name: &'static str, shape: Shape) -> Member {
    Member { name, wire_name: name, query_name: None, shape, required: false }
}

pub(crate) const fn endpoint(
    url: &'static str,
    signing_region: Option<&'static str>,
) -> EndpointTemplate {
    EndpointTemplate { url, signing_region }
}
