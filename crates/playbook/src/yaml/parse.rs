//! Builds nodes from the parser's events: anchors, merge keys, tags and limits.

use std::collections::HashMap;

use granit_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};
use indexmap::IndexMap;

use super::{Kind, Node, broken, json, scalar};
use crate::limits;
use crate::refusal::{Place, Refusal};
use crate::value::Value;

/// Reads one document, and adds a warning for each key that is given twice.
pub fn parse(text: &str, file: &Place, warnings: &mut Vec<String>) -> Result<Node, Refusal> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    // Ansible tries JSON first, where `1e3` is a number.
    if json::is_json(text) {
        read(&json::as_yaml(text), file, true, warnings)
    } else {
        read(text, file, false, warnings)
    }
}

/// Reads text that is YAML even when it looks like JSON.
pub fn parse_yaml(text: &str, file: &Place) -> Result<Node, Refusal> {
    read(text, file, false, &mut Vec::new())
}

/// Reads every document of a stream.
pub fn parse_all(text: &str, file: &Place) -> Result<Vec<Node>, Refusal> {
    documents(text, file, false, true, &mut Vec::new())
}

fn read(
    text: &str,
    file: &Place,
    is_json: bool,
    warnings: &mut Vec<String>,
) -> Result<Node, Refusal> {
    let document = documents(text, file, is_json, false, warnings)?.pop();
    Ok(document.unwrap_or(Node { place: file.clone(), kind: Kind::Literal(Value::Null) }))
}

fn documents(
    text: &str,
    file: &Place,
    is_json: bool,
    several: bool,
    warnings: &mut Vec<String>,
) -> Result<Vec<Node>, Refusal> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = Reader {
        // Like PyYAML, it ignores indentation inside brackets and quotes. Playbooks rely on that.
        parser: Parser::new_from_str(text),
        text,
        file,
        is_json,
        anchors: HashMap::new(),
        values: 0,
        bytes: 0,
        deepest: 0,
        warnings: Vec::new(),
    };
    let documents = reader.documents(several)?;
    warnings.append(&mut reader.warnings);
    Ok(documents)
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    file: &'a Place,
    is_json: bool,
    anchors: HashMap<usize, Anchor>,
    values: usize,
    bytes: usize,
    deepest: usize,
    warnings: Vec<String>,
}

struct Anchor {
    node: Node,
    values: usize,
    bytes: usize,
    height: usize,
}

impl<'a> Reader<'a> {
    fn documents(&mut self, several: bool) -> Result<Vec<Node>, Refusal> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => break,
                (Event::DocumentStart { .. }, place) if !several && !documents.is_empty() => {
                    return Err(place
                        .invalid("a second YAML document starts here; a file may hold only one"));
                }
                (
                    Event::StreamStart { .. }
                    | Event::DocumentStart { .. }
                    | Event::DocumentEnd { .. },
                    _,
                ) => {}
                (event, place) => documents.push(self.node(event, place, 0, false)?),
            }
        }
        Ok(documents)
    }

    fn next(&mut self) -> Result<(Event<'a>, Place), Refusal> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let line = self.line_of(&event, span.start);
                Ok((event, self.file.at(line)))
            }
            Some(Err(error)) => Err(broken::refusal(self.text, self.file, &error)),
            None => Err(self.file.invalid("broken YAML: it ends too early")),
        }
    }

    /// The parser places a block of text at its first letter, and users at its `|` or `>`.
    fn line_of(&self, event: &Event<'_>, start: Marker) -> usize {
        let Some((_, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. })) = event.scalar()
        else {
            return start.line();
        };
        let before = start.byte_offset().and_then(|at| self.text.get(..at)).unwrap_or_default();
        let gap = &before[before.trim_end().len()..];
        start.line().saturating_sub(gap.matches('\n').count().max(gap.matches('\r').count()))
    }

    fn count(
        &mut self,
        values: usize,
        bytes: usize,
        depth: usize,
        place: &Place,
    ) -> Result<(), Refusal> {
        self.bytes += bytes;
        self.values += values;
        self.deepest = self.deepest.max(depth);
        if depth > limits::NESTING {
            return Err(
                place.invalid(format!("values are nested more than {} deep", limits::NESTING))
            );
        }
        if self.values > limits::VALUES || self.bytes > limits::TEXT_BYTES {
            return Err(place.invalid(format!(
                "the file holds more than {} values or {} MiB with its aliases expanded",
                limits::VALUES,
                limits::TEXT_BYTES >> 20
            )));
        }
        Ok(())
    }

    /// `literal` is set under `!unsafe`, where no text is a template.
    fn node(
        &mut self,
        event: Event<'a>,
        place: Place,
        depth: usize,
        literal: bool,
    ) -> Result<Node, Refusal> {
        let (anchor, tag) = match &event {
            Event::Alias { anchor_id: anchor, .. } => {
                return self.alias(*anchor, &place, depth, literal);
            }
            Event::Scalar { anchor_id, tag, .. }
            | Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. } => {
                (*anchor_id, tag.as_deref().map(tag_name))
            }
            _ => return Err(place.invalid("broken YAML: a value is missing")),
        };
        let (values_before, deepest_before) = (self.values, std::mem::take(&mut self.deepest));
        let bytes_before = self.bytes;
        let bytes = written(&event).map_or(0, |(text, _)| text.len());
        self.count(1, bytes, depth, &place)?;
        let literal = literal || tag.as_deref() == Some("!unsafe");
        let kind = match (written(&event), &event, tag.as_deref()) {
            (Some((text, _)), _, Some("!vault")) => Kind::Vaulted(text.into()),
            (Some((text, is_plain)), _, tag) => match self.scalar(text, is_plain, tag, &place)? {
                Some(value) => Kind::Literal(value),
                None if literal => Kind::Literal(text.into()),
                None => Kind::Text(text.into()),
            },
            (_, Event::SequenceStart { .. }, None | Some("!unsafe" | "!!seq")) => {
                self.list(depth, literal)?
            }
            (_, Event::MappingStart { .. }, None | Some("!unsafe" | "!!map")) => {
                self.map(depth, literal)?
            }
            (.., tag) => return Err(unknown_tag(tag.unwrap_or_default(), &place)),
        };
        let node = Node { place, kind };
        if anchor != 0 {
            let (values, height) = (self.values - values_before, self.deepest - depth);
            let bytes = self.bytes - bytes_before;
            self.anchors.insert(anchor, Anchor { node: node.clone(), values, bytes, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn alias(
        &mut self,
        anchor: usize,
        place: &Place,
        depth: usize,
        literal: bool,
    ) -> Result<Node, Refusal> {
        let anchor = self
            .anchors
            .get(&anchor)
            .ok_or_else(|| place.invalid("this alias is inside its own anchor"))?;
        let node = anchor.node.clone();
        self.count(anchor.values, anchor.bytes, depth + anchor.height, place)?;
        Ok(if literal { Node { kind: Kind::Literal(node.data()), ..node } } else { node })
    }

    fn scalar(
        &self,
        text: &str,
        is_plain: bool,
        tag: Option<&str>,
        place: &Place,
    ) -> Result<Option<Value>, Refusal> {
        let resolved = || scalar::resolve(text).map_err(|message| place.invalid(message));
        match tag {
            None | Some("!unsafe") if !is_plain => Ok(None),
            None if self.is_json => {
                Ok(resolved()?.or_else(|| text.parse::<f64>().ok().map(Value::from)))
            }
            None | Some("!unsafe") => resolved(),
            Some("!!str") => Ok(None),
            Some(tag @ ("!!int" | "!!float" | "!!bool" | "!!null")) => match (tag, resolved()?) {
                ("!!float", Some(Value::Integer(whole))) => Ok(Some((whole as f64).into())),
                ("!!int", value @ Some(Value::Integer(_)))
                | ("!!float", value @ Some(Value::Float(_)))
                | ("!!bool", value @ Some(Value::Boolean(_)))
                | ("!!null", value @ Some(Value::Null)) => Ok(value),
                _ => Err(place.invalid(format!("this value does not fit its tag {tag}"))),
            },
            Some(tag) => Err(unknown_tag(tag, place)),
        }
    }

    fn list(&mut self, depth: usize, literal: bool) -> Result<Kind, Refusal> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Kind::List(items.into())),
                (event, place) => items.push(self.node(event, place, depth + 1, literal)?),
            }
        }
    }

    fn map(&mut self, depth: usize, literal: bool) -> Result<Kind, Refusal> {
        let mut own = IndexMap::new();
        let mut merged = IndexMap::new();
        loop {
            let (event, place) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            let merges = written(&event) == Some(("<<", true));
            let key = self.node(event, place, depth + 1, literal)?;
            if matches!(key.kind, Kind::List(_) | Kind::Map(_)) {
                return Err(key.place.invalid(
                    "a key must be a plain value; put a value that starts with '{{' in quotes",
                ));
            }
            if key.text().is_some_and(|key| key.starts_with('\u{a0}')) {
                self.warnings.push(format!(
                    "{}: this line is indented with no-break spaces, which become part of its key",
                    key.place
                ));
            }
            let (event, place) = self.next()?;
            let value = self.node(event, place, depth + 1, literal)?;
            if merges {
                // Of several merged dictionaries, the first wins.
                for source in value.one_or_many().iter().rev() {
                    let entries = source
                        .entries()
                        .ok_or_else(|| key.place.invalid("'<<' merges only dictionaries"))?;
                    merged.extend(entries.iter().map(|entry| (entry.0.data(), entry.clone())));
                }
            } else if let Some((first, _)) = own.insert(key.data(), (key.clone(), value)) {
                self.warnings.push(format!(
                    "{}: the key {} is also on line {}; the last value is used",
                    key.place,
                    key.data().quoted(),
                    first.place.line
                ));
            }
        }
        merged.extend(own);
        Ok(Kind::Map(merged.into_values().collect()))
    }
}

/// A scalar's text, and whether that is plain. The parser spells a value that is left out as `~`.
fn written<'e>(event: &'e Event<'_>) -> Option<(&'e str, bool)> {
    let (text, style) = event.scalar()?;
    Some((if style.is_omitted() { "" } else { text }, matches!(style, ScalarStyle::Plain { .. })))
}

fn tag_name(tag: &Tag) -> String {
    let standard = tag.suffix_in_namespace("tag:yaml.org,2002:");
    standard.map_or_else(|| tag.to_string(), |name| format!("!!{name}"))
}

fn unknown_tag(tag: &str, place: &Place) -> Refusal {
    place.unsupported(format!("the YAML tag {tag} is not supported"))
}
