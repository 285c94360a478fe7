//! One source for a module's options: the struct that it reads, and their declaration.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::{Kind, Opt, State};
use crate::tags::Tags;

/// Declares a struct of options, and its `OPTIONS`. A field's comment is its help, and its type
/// gives its [`Kind`]. It is required unless it is an `Option` or has a default.
///
/// ```
/// use settle_engine::options::{Kind, options};
///
/// options! {
///     struct Options {
///         /// The queue's name.
///         name: String,
///         /// Seconds before a message shows.
///         delay: u32 => default("0").aliases(&["delay_seconds"]),
///         /// Who may send to it.
///         policy: Option<String> as (Kind::Json),
///     }
/// }
/// assert!(Options::OPTIONS[0].required && !Options::OPTIONS[1].required);
/// ```
///
/// After `=>` come [`Opt`]'s methods, and after `as` a kind that the type does not give. A field
/// with `= OPT` takes a declaration that several modules share.
#[macro_export]
macro_rules! options {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident {$(
        $(#[doc = $help:literal])*
        $access:vis $field:ident: $type:ty
        $(as ($kind:expr))? $(= $shared:path)? $(=> $($method:ident($($argument:expr),*)).+)?,
    )*}) => {
        $(#[$attribute])*
        #[derive(::serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $visibility struct $name {$($access $field: $type,)*}

        impl $name {
            pub const OPTIONS: &[$crate::options::Opt] = &[$(
                $crate::options!(@start $field: $type, concat!($($help),*), [$($kind)?] [$($shared)?])
                    $($(.$method($($argument),*))+)?
                    .held_in(stringify!($type)),
            )*];
        }

        impl $crate::options::Typed for $name {
            const KIND: $crate::options::Kind = $crate::options::Kind::Options(Self::OPTIONS);
        }
    };
    (@start $field:ident: $type:ty, $help:expr, [] [$shared:path]) => { $shared };
    (@start $field:ident: $type:ty, $help:expr, [] []) => {
        $crate::options!(@start $field: $type, $help, [<$type as $crate::options::Typed>::KIND] [])
    };
    (@start $field:ident: $type:ty, $help:expr, [$kind:expr] []) => {
        $crate::options::Opt::new(stringify!($field), $kind, $help.trim_ascii_start())
    };
}

impl Opt {
    /// For [`options!`], which gives the field's type as it is written.
    pub const fn held_in(self, field_type: &str) -> Self {
        let is_optional = matches!(field_type.as_bytes(), [b'O', b'p', b't', b'i', b'o', b'n', ..]);
        Self { required: self.required || !(is_optional || self.default.is_some()), ..self }
    }
}

/// A type that an option can have.
pub trait Typed {
    const KIND: Kind;
}

macro_rules! typed {
    ($($kind:ident: $($type:ty),+;)+) => {$($(
        impl Typed for $type {
            const KIND: Kind = Kind::$kind;
        }
    )+)+};
}

typed! {
    Text: String, State;
    Path: PathBuf;
    Boolean: bool;
    Integer: i64;
    Count: u16, u32, u64, usize;
    Float: f64;
    Anything: Value;
    Mapping: Map<String, Value>;
    TextMap: Tags, BTreeMap<String, String>;
}

impl<T: Typed> Typed for Option<T> {
    const KIND: Kind = T::KIND;
}

impl<T: Typed> Typed for Vec<T> {
    const KIND: Kind = Kind::List(&T::KIND);
}
