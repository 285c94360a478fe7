//! Python's literals, which INI inventories and `#jinja2:` headers hold.

use settle_python::Literal;
pub use settle_python::unescaped;

use super::{Map, Value};

/// `None` when the text is not one literal, and so stands for itself.
pub fn python_literal(text: &str) -> Option<Value> {
    Literal::read(text).map(value)
}

fn value(literal: Literal) -> Value {
    match literal {
        Literal::None => Value::Null,
        Literal::Boolean(flag) => flag.into(),
        Literal::Integer(number) => number.into(),
        Literal::Float(number) => number.into(),
        Literal::Text(text) => text.into(),
        Literal::List(items) => items.into_iter().map(value).collect(),
        Literal::Mapping(entries) => {
            let entries = entries.into_iter().map(|(key, item)| (value(key), value(item)));
            entries.collect::<Map>().into()
        }
    }
}
