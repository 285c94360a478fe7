//! XML: replies in the query protocols, and both directions in REST XML.
//!
//! The whole document must parse, so that a reply that was cut short never reads as a short list.

use aws_smithy_xml::encode::{ElWriter, ScopeWriter, XmlWriter};
use roxmltree::{Document, Node};
use serde_json::{Map, Value};

use super::{Mismatch, lenient, roots, scalar};
use crate::model::{Location, Member, Operation, Protocol, Shape, Structure};

pub(super) fn decode(operation: &Operation, body: &[u8]) -> Result<Value, String> {
    if operation.output.members.is_empty() {
        return Ok(Map::new().into());
    }
    read_reply(operation, operation.output, body)
}

/// Reads the members of `structure`, from a document that must be the answer to `operation`.
pub(super) fn read_reply(
    operation: &Operation,
    structure: &Structure,
    body: &[u8],
) -> Result<Value, String> {
    parse(body, |root| {
        let result = result_in(operation, structure, root).ok_or_else(|| {
            format!("<{}> is no answer to {}", root.tag_name().name(), operation.name)
        })?;
        read_members(structure, result)
    })?
}

pub(super) fn is_answer_to(operation: &Operation, body: &[u8]) -> bool {
    let structure = match operation.output.members_at(Location::Payload).next() {
        Some(Member { shape: Shape::Structure(payload), .. }) => payload,
        _ => operation.output,
    };
    parse(body, |root| result_in(operation, structure, root).is_some()).unwrap_or(false)
}

fn result_in<'a, 'input>(
    operation: &Operation,
    structure: &Structure,
    root: Node<'a, 'input>,
) -> Option<Node<'a, 'input>> {
    if operation.service.protocol == Protocol::Query && !structure.members.is_empty() {
        return child(root, &format!("{}Result", operation.name));
    }
    roots::fits(operation, structure, root).then_some(root)
}

/// Reads a document whose root element holds the members of `shape`.
pub fn read_document(shape: Shape, body: &[u8]) -> Result<Value, String> {
    parse(body, |root| read(shape, root))?
}

pub(super) fn write_document(root: &Member, value: &Value) -> Result<String, Mismatch> {
    let mut document = String::new();
    let mut writer = XmlWriter::new(&mut document);
    let mut element = writer.start_el(root.wire_name);
    if let Some(namespace) = root.namespace {
        element = element.write_ns(namespace, None);
    }
    write(element.finish(), root, value)?;
    Ok(document)
}

/// Ends an element's start tag, after the attributes of its structure. Their prefix stands for the
/// member's namespace.
pub fn open<'a, 'b>(
    mut element: ElWriter<'a, 'b>,
    member: &Member,
    value: &Value,
) -> ScopeWriter<'a, 'b> {
    let Shape::Structure(structure) = member.shape else { return element.finish() };
    for attribute in structure.members_at(Location::Attribute) {
        if let Some(((prefix, _), namespace)) =
            attribute.wire_name.split_once(':').zip(member.namespace)
        {
            element = element.write_ns(namespace, Some(prefix));
        }
        if let Some(text) = value.get(attribute.name).and_then(Value::as_str) {
            element.write_attribute(attribute.wire_name, text);
        }
    }
    element.finish()
}

fn write(mut scope: ScopeWriter, member: &Member, value: &Value) -> Result<(), Mismatch> {
    match (member.shape, value) {
        (Shape::Structure(structure), Value::Object(fields)) => {
            for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                let member = structure
                    .member(name)
                    .ok_or_else(|| Mismatch::unknown(name, structure.name))?;
                match (member.shape, value) {
                    (Shape::List(item), Value::Array(items)) if member.flattened => {
                        write_items(&mut scope, member.wire_name, item, items)?;
                    }
                    _ if member.location == Location::Attribute => {}
                    _ => {
                        write(open(scope.start_el(member.wire_name), member, value), member, value)?
                    }
                }
            }
        }
        (Shape::List(item), Value::Array(items)) => {
            write_items(&mut scope, item.wire_name, item, items)?;
        }
        _ => scope.data(
            &scalar::to_text(member, value).ok_or_else(|| Mismatch::wrong_type(member.name))?,
        ),
    }
    Ok(())
}

fn write_items(
    scope: &mut ScopeWriter,
    name: &str,
    item: &Member,
    items: &[Value],
) -> Result<(), Mismatch> {
    items.iter().try_for_each(|value| write(scope.start_el(name).finish(), item, value))
}

pub(super) fn is_error(body: &[u8]) -> bool {
    parse(body, |root| root.tag_name().name() == "Error").unwrap_or(false)
}

pub(super) fn decode_error(body: &[u8]) -> Option<(String, String)> {
    let parts = parse(body, |root| {
        // Route 53 has a form of its own for this one, with a message for each fault.
        if root.tag_name().name() == "InvalidChangeBatch" {
            let messages = root.descendants().filter(|node| node.tag_name().name() == "Message");
            let messages: Vec<String> = messages.map(text).collect();
            return Some(("InvalidChangeBatch".to_owned(), messages.join("; ")));
        }
        let error = root.descendants().find(|node| node.tag_name().name() == "Error")?;
        Some((text(child(error, "Code")?), child(error, "Message").map(text).unwrap_or_default()))
    });
    parts.ok()?
}

fn parse<T>(body: &[u8], from_root: impl FnOnce(Node<'_, '_>) -> T) -> Result<T, String> {
    let source = str::from_utf8(body).map_err(|error| format!("it is not UTF-8: {error}"))?;
    let source = lenient::escape_xml(source.trim_start());
    let document = Document::parse(&source).map_err(|error| format!("it is not XML: {error}"))?;
    Ok(from_root(document.root_element()))
}

fn child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    node.children().find(|child| child.tag_name().name() == name)
}

fn text(node: Node<'_, '_>) -> String {
    lenient::unescape_xml(node.text().unwrap_or_default())
}

fn read(shape: Shape, node: Node<'_, '_>) -> Result<Value, String> {
    let elements = || node.children().filter(Node::is_element);
    let not_a_number = || format!("<{}> is not a number", node.tag_name().name());
    match shape {
        Shape::Structure(structure) => read_members(structure, node),
        Shape::List(item) => elements().map(|element| read(item.shape, element)).collect(),
        Shape::Map(item) => elements()
            .filter_map(|entry| child(entry, "key").zip(child(entry, item.wire_name)))
            .map(|(key, value)| Ok((text(key), read(item.shape, value)?)))
            .collect(),
        Shape::Integer | Shape::Long => {
            text(node).trim().parse::<i64>().map(Value::from).map_err(|_| not_a_number())
        }
        Shape::Double => {
            text(node).trim().parse::<f64>().map(Value::from).map_err(|_| not_a_number())
        }
        Shape::Boolean => Ok((text(node) == "true").into()),
        Shape::Timestamp => Ok(scalar::from_text(shape, &text(node))),
        Shape::String | Shape::Blob | Shape::Document => Ok(text(node).into()),
    }
}

fn read_members(structure: &Structure, node: Node<'_, '_>) -> Result<Value, String> {
    let mut fields = Map::new();
    for element in node.children().filter(Node::is_element) {
        let name = element.tag_name().name();
        match structure.members.iter().find(|member| member.wire_name == name) {
            Some(Member { name, shape: Shape::List(item), flattened: true, .. }) => {
                if let Value::Array(items) = fields.entry(*name).or_insert(Value::Array(Vec::new()))
                {
                    items.push(read(item.shape, element)?);
                }
            }
            Some(member) => drop(fields.insert(member.name.into(), read(member.shape, element)?)),
            None => {}
        }
    }
    for member in structure.members_at(Location::Attribute) {
        let name = member.wire_name.rsplit(':').next();
        if let Some(attribute) = node.attributes().find(|it| Some(it.name()) == name) {
            fields.insert(member.name.into(), lenient::unescape_xml(attribute.value()).into());
        }
    }
    Ok(fields.into())
}
