//! ECR.

mod encryption;
mod policies;
pub(crate) mod repository;
