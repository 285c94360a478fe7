//! AWS Certificate Manager.

pub(crate) mod certificate_info;
