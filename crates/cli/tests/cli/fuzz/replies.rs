use fastrand::Rng;
use serde_json::{Value, json};
use settle_wire::api::SERVICES;
use settle_wire::codec;
use settle_wire::model::{Location, Operation, Protocol, Shape};
use settle_wire::transport::Response;

use super::{changed, fuzz};

const WORDS: &str =
    "< > </ <a> <Error> <![CDATA[ <!-- <!DOCTYPE &amp; &#0; [ ] { } , null 1e18 __type";

fn json_of(shape: Shape, depth: usize) -> Value {
    match shape {
        _ if depth > 3 => Value::Null,
        Shape::Structure(structure) => (structure.members.iter())
            .map(|member| (member.wire_name, json_of(member.shape, depth + 1)))
            .collect(),
        Shape::List(item) => json!([json_of(item.shape, depth + 1)]),
        Shape::Map(item) => json!({"a": json_of(item.shape, depth + 1)}),
        _ => json!(1.5),
    }
}

fn xml_of(name: &str, shape: Shape, depth: usize) -> String {
    let inside = match shape {
        _ if depth > 3 => return String::new(),
        Shape::Structure(structure) => (structure.members.iter())
            .map(|member| xml_of(member.wire_name, member.shape, depth + 1))
            .collect(),
        Shape::List(item) | Shape::Map(item) => xml_of(item.wire_name, item.shape, depth + 1),
        Shape::Timestamp => "2026-01-31T09:30:00.25Z".into(),
        _ => "1".into(),
    };
    format!("<{name}>{inside}</{name}>")
}

fn reply_to(operation: &Operation) -> String {
    let (name, shape) = (operation.name, Shape::Structure(operation.output));
    match operation.service.protocol {
        Protocol::Json { .. } | Protocol::RestJson => json_of(shape, 0).to_string(),
        Protocol::Query => format!("<a>{}</a>", xml_of(&format!("{name}Result"), shape, 0)),
        _ => xml_of(&format!("{name}Response"), shape, 0),
    }
}

fn operations() -> Vec<&'static Operation> {
    SERVICES.iter().flat_map(|service| service.operations).copied().collect()
}

/// The body's last bytes also stand in every header.
fn read(operation: &Operation, body: &[u8]) -> Result<Value, String> {
    let mut response = Response::new(body.to_vec().into());
    for member in operation.output.members_at(Location::Header) {
        let name = member.wire_name.parse::<http::HeaderName>().unwrap();
        let value = http::HeaderValue::from_bytes(&body[body.len().saturating_sub(30)..]);
        response.headers_mut().extend(value.ok().map(|value| (name, value)));
    }
    codec::is_error(operation, &response);
    codec::decode_error(operation, &response);
    codec::decode(operation, &response)
}

#[test]
fn replies() {
    let operations = operations();
    let errors = [
        r#"{"__type": "a#Code:b", "message": "c"}"#,
        "<a><Error><Code>b</Code><Message>c</Message></Error></a>",
        "Thu, 31 Dec 2026 09:30:00 GMT",
    ];
    let make = |random: &mut Rng| {
        let index = random.usize(..operations.len());
        let (reply, error) = (reply_to(operations[index]), random.choice(errors).unwrap());
        let sample = if random.u8(..4) == 0 { error } else { &reply };
        [format!("{index:04}").into_bytes(), changed(random, sample, error, WORDS)].concat()
    };
    fuzz("replies", make, |case| {
        let index: usize = str::from_utf8(&case[..4]).unwrap().parse().unwrap();
        assert!(read(operations[index], &case[4..]).ok().is_none_or(|reply| reply.is_object()));
    });
}

#[test]
fn a_reply_that_is_nested_without_end_is_an_error() {
    let has_body = |operation: &&Operation| operation.output.members_at(Location::Body).count() > 0;
    for service in SERVICES {
        let Some(operation) = service.operations.iter().copied().find(has_body) else { continue };
        for opening in ["<a>", "<a b='/>'>", "<a><!-- </a> -->", "{\"a\":"] {
            assert!(read(operation, opening.repeat(50_000).as_bytes()).is_err());
        }
    }
}
