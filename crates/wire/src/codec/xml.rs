//! Replies in the query protocol and in EC2's dialect of it.
//!
//! The whole document must parse, so that a reply that was cut short never reads as a short list.

use roxmltree::{Document, Node};
use serde_json::{Map, Value};

use super::scalar;
use crate::model::{Operation, Protocol, Shape};

pub(super) fn decode(operation: &Operation, body: &[u8]) -> Result<Value, String> {
    if operation.output.members.is_empty() {
        return Ok(Map::new().into());
    }
    let document = parse(body).map_err(|error| format!("the reply is not XML: {error}"))?;
    let root = document.root_element();
    let result = match operation.service.protocol {
        Protocol::Query => child(root, &format!("{}Result", operation.name)),
        _ => Some(root).filter(|root| root.tag_name().name().ends_with("Response")),
    };
    read(Shape::Structure(operation.output), result.ok_or("the reply holds no result")?)
}

pub(super) fn decode_error(body: &[u8]) -> Option<(String, String)> {
    let document = parse(body).ok()?;
    let error = document.descendants().find(|node| node.tag_name().name() == "Error")?;
    let message = child(error, "Message").map(text).unwrap_or_default();
    Some((text(child(error, "Code")?).to_owned(), message.to_owned()))
}

fn parse(body: &[u8]) -> Result<Document<'_>, Box<dyn std::error::Error>> {
    Ok(Document::parse(str::from_utf8(body)?.trim_start())?)
}

fn child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    node.children().find(|child| child.tag_name().name() == name)
}

fn text<'a>(node: Node<'a, '_>) -> &'a str {
    node.text().unwrap_or_default()
}

fn read(shape: Shape, node: Node<'_, '_>) -> Result<Value, String> {
    let elements = || node.children().filter(Node::is_element);
    let not_a_number = || format!("<{}> is not a number", node.tag_name().name());
    match shape {
        Shape::Structure(structure) => elements()
            .filter_map(|element| {
                let name = element.tag_name().name();
                let member = structure.members.iter().find(|member| member.wire_name == name)?;
                Some(read(member.shape, element).map(|value| (member.name, value)))
            })
            .collect(),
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
        Shape::Timestamp => Ok(scalar::timestamp(text(node).into())),
        Shape::String | Shape::Blob | Shape::Document => Ok(text(node).into()),
    }
}
