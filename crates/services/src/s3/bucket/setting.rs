//! What all of a bucket's settings have in common: each is read whole, and compared by itself.

use settle_engine::prelude::*;

use super::options::Options;

/// A setting as S3 shows it.
pub(super) trait Setting {
    fn field(&self, options: &Options) -> Result<Field>;

    /// Refuses what only a new bucket can be given.
    fn admit(&self, _: &Options) -> Result<()> {
        Ok(())
    }

    /// Its keys of the result.
    fn report(&self) -> Value;
}

/// One that a single call sets.
pub(super) fn field(
    option: &str,
    held: Value,
    wanted: Value,
    call: (&'static Operation, Value),
) -> Field {
    Field::new(option, held, Some(wanted)).calling(call.0, call.1)
}
