//! The `ec2_spot_instance_info` module.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_spot_instance_info",
    former_names: &[],
    summary: "Describes spot instance requests.",
    notes: &["With neither ids nor filters it describes every request. An id that does not exist is left out."],
    options: Options::OPTIONS,
    returns: &[("spot_request", "A list of the requests, with snake-case keys, and `tags` as a list of `key` and `value`.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_SPOT_INSTANCE_REQUESTS, "always")],
    example: "\
- amazon.aws.ec2_spot_instance_info:
    filters: {state: open}
  register: held
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only these requests.
        spot_instance_request_ids: Option<Vec<String>> => narrows(),
        /// Filters of DescribeSpotInstanceRequests, each with a value or a list. Nothing passes an
        /// empty list.
        filters: Option<Map<String, Value>> => narrows(),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let ids = options.spot_instance_request_ids.unwrap_or_default();
    let ids = ids.iter().map(|id| id.trim().into()).collect();
    Filters::given(options.filters)?
        .lookup(&ec2::DESCRIBE_SPOT_INSTANCE_REQUESTS, "SpotInstanceRequestId")
        .only("SpotInstanceRequestIds", ids, "spot requests")
        .shaped(|request| snake_keys(request, &[]))
        .report(context, "spot_request")
        .await
}
