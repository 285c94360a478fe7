//! Spot requests, as DescribeSpotInstanceRequests gives them.

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use crate::ec2::filters::Filters;
use crate::ec2::view::{Reason, once_shown};

pub(super) type Request = Described<RequestView>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct RequestView {
    #[serde(rename = "SpotInstanceRequestId")]
    pub id: String,
    pub state: State,
    pub status: Reason,
    #[serde(rename = "Type")]
    kind: String,
    instance_id: String,
    pub create_time: Moment,
    pub tags: Tags,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Open,
    Active,
    Disabled,
    Closed,
    Cancelled,
    Failed,
    #[default]
    #[serde(other)]
    Unknown,
}

impl RequestView {
    pub fn instance(&self) -> Option<&String> {
        Some(&self.instance_id).filter(|id| !id.is_empty())
    }

    /// It can never launch anything again.
    pub fn is_over(&self) -> bool {
        matches!(self.state, State::Closed | State::Cancelled | State::Failed)
    }

    pub fn is_persistent(&self) -> bool {
        self.kind == "persistent"
    }

    /// Its status, in AWS's words.
    pub fn standing(&self) -> String {
        format!("{} is {} ({})", self.id, self.status.code, self.status.message)
    }
}

/// Those that AWS shows now.
pub(super) async fn with_ids(context: &Reader<'_>, ids: &[String]) -> Result<Vec<Request>> {
    let filters = Filters::default().and("spot-instance-request-id", ids);
    filters.read(context, &ec2::DESCRIBE_SPOT_INSTANCE_REQUESTS).await
}

/// Those that exist, after giving new ids time to show.
pub(super) async fn existing(context: &Reader<'_>, ids: &[String]) -> Result<Vec<Request>> {
    once_shown(context, ids, async |ids| with_ids(context, ids).await, |it| &it.id).await
}

/// Takes in newer descriptions. A stale one never takes a request's instance away.
pub(super) fn update(requests: &mut [Request], newer: Vec<Request>) {
    for request in newer {
        if let Some(known) = requests.iter_mut().find(|known| known.id == request.id)
            && (request.instance().is_some() || known.instance().is_none())
        {
            *known = request;
        }
    }
}

pub(super) fn ids<'a>(requests: impl IntoIterator<Item = &'a Request>) -> Vec<String> {
    requests.into_iter().map(|request| request.id.clone()).collect()
}

pub(super) fn instance_ids(requests: &[Request]) -> Vec<String> {
    requests.iter().filter_map(|request| request.instance().cloned()).collect()
}
