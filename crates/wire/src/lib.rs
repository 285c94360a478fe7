//! Makes one AWS call: model, endpoint, credentials, signing, pacing, retry and paging.

pub mod api;
pub mod clock;
pub mod model;
pub mod transport;
