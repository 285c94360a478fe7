//! The `ec2_spot_instance` module.

mod cancel;
mod fulfilment;
pub(crate) mod info;
pub(crate) mod inquiry;
mod options;
mod purchase;
mod view;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

pub(super) use cancel::prevent_replacement;
use options::Options;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_spot_instance",
    former_names: &[],
    summary: "Requests spot instances and tags what they launch, or cancels requests.",
    notes: &[
        "With `tags` it waits for fulfilment, and tags the requests, their instances, and the instances' volumes and network interfaces. Without `tags` it returns at once. `wait` overrides either.",
        "At the deadline, or on Ctrl-C, it cancels the one-time requests that it made and that have no instance. It never terminates an instance then. Persistent requests, and those with a `client_token`, stay open.",
        "Every run buys more, unless it repeats a `client_token`. Check mode cannot tell whether a token has been used, and predicts a change.",
        "A persistent request launches replacements after the run has ended, and those get no tags. Prefer `ec2_instance` with `instance_market_options`: it tags at launch, and `exact_count` makes it repeatable.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("spot_request", "With `state: present`: the first request, with snake-case keys and `tags` as a mapping."),
        ("spot_requests", "All of them: AWS makes one for each instance."),
        ("instance_ids", "The instances that the requests are known to have."),
    ],
    permissions: &[
        Permission::needed(&ec2::REQUEST_SPOT_INSTANCES, "`state: present`"),
        Permission::needed(&ec2::DESCRIBE_SPOT_INSTANCE_REQUESTS, "waiting, `client_token` and `state: absent`"),
        Permission::needed(&ec2::CANCEL_SPOT_INSTANCE_REQUESTS, "`state: absent`, and giving up on a request"),
        Permission::needed(&ec2::TERMINATE_INSTANCES, "`terminate_instances`"),
        Permission::implied("iam:PassRole", "`launch_specification.iam_instance_profile`"),
        Permission::optional(&ec2::CREATE_TAGS, "tagging instances, volumes and interfaces"),
        Permission::optional(&ec2::DESCRIBE_INSTANCES, "finding volumes and interfaces, and seeing instances start or terminate"),
        Permission::optional(&ec2::DESCRIBE_TAGS, "reading the tags back"),
    ],
    example: "\
- amazon.aws.ec2_spot_instance:
    count: 2
    launch_specification:
      image_id: ami-0123456789abcdef0
      instance_type: t3.large
      subnet_id: subnet-0123456789abcdef0
    tags: {Name: worker, team: payments}
  register: bought
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    match options.state {
        State::Present => converge(context, options.purchase(context)?).await,
        State::Absent => {
            let cancellation = options.cancellation()?;
            cancellation.ids.iter().try_for_each(|id| context.unless_foreseen(Thing::Ec2, id))?;
            converge(context, cancellation).await
        }
    }
}
