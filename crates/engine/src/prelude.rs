//! What nearly every module needs: `use settle_engine::prelude::*`.

pub use std::time::Duration;

pub use jiff::Timestamp;
pub use serde::de::IgnoredAny;
pub use serde::{Deserialize, Serialize};
pub use serde_json::{Map, Value, json};
pub use settle_wire::model::Operation;

pub use crate::arn::Arn;
pub use crate::cause::Cause;
pub use crate::context::{Context, Reader, Thing, unless_absent};
pub use crate::converge::{Plan, Resource, converge};
pub use crate::diff::{Diff, unordered};
pub use crate::driver::{
    Condition, Description, Driven, Field, Held, Holder, Likeness, Tagging, Write, drive,
};
pub use crate::finding::{Confidence, Finding, Result, Verdict, few, refuse_if};
pub use crate::lookup::{Detail, Item, Lookup};
pub use crate::module::{Module, Permission, permissions};
pub use crate::options::{Arguments, Kind, Opt, State, filled, options};
pub use crate::patience;
pub use crate::tags::{TagChanges, Tags};
pub use crate::view::{Described, Moment, given, members, name_in};
pub use crate::wait::{Awaited, Group, Resume, Standings, Status, Wait, Watch};
