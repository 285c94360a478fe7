//! `on_missing`, `on_denied` and `on_deleted`: what a lookup does about a value it cannot have.

use settle_engine::options::Typed;
use settle_engine::prelude::*;

pub const CHOICES: &[&str] = &["error", "skip", "warn"];

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Leniency {
    Error,
    Skip,
    Warn,
}

impl Typed for Leniency {
    const KIND: Kind = Kind::Text;
}

impl Leniency {
    /// `option` is the one that this came from.
    pub fn about<T>(
        self,
        reader: &Reader<'_>,
        option: &str,
        finding: Finding,
    ) -> Result<Option<T>> {
        match self {
            Self::Error => {
                Err(finding.further_step(format!("To go on without it, give `{option}='skip'`.")))
            }
            Self::Warn => {
                reader.warn(format!("A lookup goes on without a value: {}", finding.cause));
                Ok(None)
            }
            Self::Skip => Ok(None),
        }
    }
}

/// What a read found, unless it is missing or denied and the lookup may go on.
pub fn tolerated<T>(
    reader: &Reader<'_>,
    read: Result<Option<T>>,
    subject: &str,
    [on_missing, on_denied]: [Leniency; 2],
) -> Result<Option<T>> {
    match read {
        Ok(None) => {
            let region = reader.region().unwrap_or("this region");
            let finding = Finding::failed(format!("There is no {subject} in {region}"));
            on_missing.about(reader, "on_missing", finding)
        }
        Err(finding) if finding.is_denied() => on_denied.about(reader, "on_denied", finding),
        read => read,
    }
}
