//! Writes the replies and errors of the protocols that answer in XML.

use aws_smithy_xml::encode::{ScopeWriter, XmlWriter};
use serde_json::Value;
use settle_wire::codec::xml::open;
use settle_wire::model::{Location, Member, Operation, Protocol, Shape, Structure};

use crate::fault::Fault;

pub fn reply(operation: &Operation, output: &Value, request_id: &str) -> String {
    let Operation { service, name, .. } = operation;
    let namespace =
        format!("https://{}.amazonaws.com/doc/{}/", service.signing_name, service.api_version);
    let (root, result) = (format!("{name}Response"), format!("{name}Result"));
    let mut document = String::new();
    let mut writer = XmlWriter::new(&mut document);
    let mut root = writer.start_el(&root).write_ns(&namespace, None).finish();
    if service.protocol == Protocol::Ec2Query {
        text(&mut root, "requestId", request_id);
        members(&mut root, operation.output, output);
    } else {
        members(&mut root.start_el(&result).finish(), operation.output, output);
        text(&mut root.start_el("ResponseMetadata").finish(), "RequestId", request_id);
    }
    root.finish();
    document
}

/// The body of a REST reply.
pub fn document(operation: &Operation, root: &str, structure: &Structure, value: &Value) -> String {
    let service = operation.service;
    let namespace = format!("http://{}.amazonaws.com/doc/{}/", service.name, service.api_version);
    let mut document = String::new();
    let mut writer = XmlWriter::new(&mut document);
    members(&mut writer.start_el(root).write_ns(&namespace, None).finish(), structure, value);
    document
}

pub fn error(protocol: Protocol, fault: &Fault, request_id: &str) -> String {
    let details = |parent: &mut ScopeWriter| {
        let mut error = parent.start_el("Error").finish();
        text(&mut error, "Type", if fault.status < 500 { "Sender" } else { "Receiver" });
        text(&mut error, "Code", &fault.code);
        text(&mut error, "Message", &fault.message);
    };
    let mut document = String::new();
    let mut writer = XmlWriter::new(&mut document);
    if protocol == Protocol::RestXml {
        let mut root = writer.start_el("Error").finish();
        text(&mut root, "Code", &fault.code);
        text(&mut root, "Message", &fault.message);
        text(&mut root, "RequestId", request_id);
    } else if protocol == Protocol::Ec2Query {
        let mut root = writer.start_el("Response").finish();
        details(&mut root.start_el("Errors").finish());
        text(&mut root, "RequestID", request_id);
    } else {
        let mut root = writer.start_el("ErrorResponse").finish();
        details(&mut root);
        text(&mut root, "RequestId", request_id);
    }
    document
}

fn text(parent: &mut ScopeWriter, name: &str, content: &str) {
    parent.start_el(name).finish().data(content);
}

fn members(parent: &mut ScopeWriter, structure: &Structure, value: &Value) {
    for member in structure.members_at(Location::Body) {
        match (member.shape, value.get(member.name)) {
            (Shape::List(item), Some(Value::Array(items))) if member.flattened => {
                items.iter().for_each(|value| element(parent, member.wire_name, item, value));
            }
            (_, Some(value)) => element(parent, member.wire_name, member, value),
            (_, None) => {}
        }
    }
}

fn element(parent: &mut ScopeWriter, name: &str, member: &Member, value: &Value) {
    let mut scope = open(parent.start_el(name), member, value);
    match (member.shape, value) {
        (Shape::Structure(structure), _) => members(&mut scope, structure, value),
        (Shape::List(member), Value::Array(items)) => {
            for item in items {
                element(&mut scope, member.wire_name, member, item);
            }
        }
        (Shape::Map(member), Value::Object(entries)) => {
            for (key, value) in entries {
                let mut entry = scope.start_el("entry").finish();
                text(&mut entry, "key", key);
                element(&mut entry, "value", member, value);
            }
        }
        (_, Value::String(content)) => scope.data(content),
        (_, other) => scope.data(&other.to_string()),
    }
}
