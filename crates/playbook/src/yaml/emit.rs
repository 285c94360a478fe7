//! Writes YAML as Ansible does, with a port of the emitter that it uses.
//!
//! Only libyaml's own rules for quotes, folding and brackets give Ansible's bytes. With any other
//! emitter, a file made with `to_yaml` would change each time that the other runner wrote it.

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::scalar;
use crate::value::{Fault, Result, Value};

pub struct YamlStyle {
    pub indent: i32,
    pub width: i32,
    /// `None` puts in brackets just the collections that hold no other.
    pub flow: Option<bool>,
    pub sort_keys: bool,
    pub unicode: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
}

pub fn emit(value: &Value, style: &YamlStyle) -> Result<String> {
    let mut events = vec![
        Event::stream_start(Encoding::Utf8),
        Event::document_start(None, &[], !style.explicit_start),
    ];
    describe(value.whole()?, style, &mut events)?;
    events.extend([Event::document_end(!style.explicit_end), Event::stream_end()]);
    let (mut bytes, mut emitter) = (Vec::new(), Emitter::new());
    emitter.set_output_string(&mut bytes);
    emitter.set_indent(style.indent);
    emitter.set_width(style.width);
    emitter.set_unicode(style.unicode);
    events
        .into_iter()
        .try_for_each(|event| emitter.emit(event))
        .map_err(|error| Fault::new(error.to_string()))?;
    drop(emitter);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn describe(value: &Value, style: &YamlStyle, events: &mut Vec<Event>) -> Result<()> {
    let is_scalar =
        |item: &Value| !matches!(item, Value::List(_) | Value::Tuple(_) | Value::Map(_));
    let text = match value {
        Value::List(items) | Value::Tuple(items) => {
            let flows = style.flow.unwrap_or_else(|| items.iter().all(is_scalar));
            events.push(Event::sequence_start(
                None,
                None,
                true,
                if flows { SequenceStyle::Flow } else { SequenceStyle::Block },
            ));
            items.iter().try_for_each(|item| describe(item, style, events))?;
            events.push(Event::sequence_end());
            return Ok(());
        }
        Value::Map(entries) => {
            let flows = style.flow.unwrap_or_else(|| entries.values().all(is_scalar));
            events.push(Event::mapping_start(
                None,
                None,
                true,
                if flows { MappingStyle::Flow } else { MappingStyle::Block },
            ));
            let written: Vec<_> = entries.iter().collect();
            // Keys that have no order stay as they are.
            let sorted =
                crate::template::sorted(written.clone(), false, |(key, _)| Ok((*key).clone()));
            for (key, item) in sorted.ok().filter(|_| style.sort_keys).unwrap_or(written) {
                describe(key, style, events)?;
                describe(item, style, events)?;
            }
            events.push(Event::mapping_end());
            return Ok(());
        }
        Value::Omit | Value::Span(_) => return value.expected("a value that YAML can hold"),
        Value::Null => "null".to_owned(),
        Value::Boolean(truth) => truth.to_string(),
        Value::Float(number) if !number.is_finite() => {
            value.quoted().replace("inf", ".inf").replace("nan", ".nan")
        }
        Value::Float(_) if !value.quoted().contains('.') => value.quoted().replace('e', ".0e"),
        other => other.to_text()?.to_string(),
    };
    // Text that would be read back as something else needs quotes.
    let is_text = matches!(value, Value::Text(_));
    let plain = !is_text
        || (matches!(scalar::resolve(&text), Ok(None)) && !matches!(text.as_str(), "<<" | "="));
    events.push(Event::scalar(None, None, &text, plain, true, ScalarStyle::Plain));
    Ok(())
}
