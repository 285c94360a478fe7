//! Whether an XML document is the answer to an operation. Any other would read as an empty result.

use roxmltree::Node;

use crate::model::{Operation, Structure};

/// Other stores have names of their own, so a root also fits by holding members of `structure`
/// and nothing else.
pub(super) fn fits(operation: &Operation, structure: &Structure, root: Node<'_, '_>) -> bool {
    let name = root.tag_name().name();
    let is_named = matches!(name.strip_prefix(operation.name), Some("Response" | "Result"))
        || name == structure.name
        || operation.facts.root == Some(name);
    let mut children = (root.children().filter(Node::is_element))
        .map(|child| child.tag_name().name())
        .filter(|child| !matches!(*child, "requestId" | "ResponseMetadata" | "return"))
        .peekable();
    let is_member = |child| structure.members.iter().any(|member| member.wire_name == child);
    match children.peek() {
        _ if is_named => true,
        None => structure.members.is_empty() && name.ends_with("Response"),
        Some(_) => children.all(is_member),
    }
}
