//! The parts of an AWS model that options name.

use settle_wire::model::{Member, Operation, Shape, Structure};

use super::Kind;

pub(super) fn of(operation: &Operation, path: &str) -> Shape {
    fn inside(shape: Shape, name: &str) -> Option<Shape> {
        match shape {
            Shape::Structure(structure) => structure.member(name).map(|member| member.shape),
            Shape::List(item) => inside(item.shape, name),
            _ => None,
        }
    }
    path.split('.').try_fold(Shape::Structure(operation.input), inside).unwrap_or(Shape::Document)
}

/// The kind that takes the same values, whatever is inside them.
pub(super) fn kind_of(shape: Shape) -> Kind {
    match shape {
        Shape::Structure(_) | Shape::Map(_) => Kind::Mapping,
        Shape::List(_) => Kind::List(&Kind::Anything),
        Shape::Integer | Shape::Long => Kind::Integer,
        Shape::Double => Kind::Float,
        Shape::Boolean => Kind::Boolean,
        Shape::Document => Kind::Anything,
        Shape::String | Shape::Timestamp | Shape::Blob => Kind::Text,
    }
}

pub(super) fn member_called(structure: &Structure, key: &str) -> Option<&'static Member> {
    let bare = key.replace('_', "");
    structure.members.iter().find(|member| member.name.eq_ignore_ascii_case(&bare))
}
