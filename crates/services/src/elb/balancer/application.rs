//! The `elb_application_lb` module.

use settle_engine::prelude::*;
use settle_wire::api::{ec2, elbv2};

use super::asked::{self, Asked, balancer_options};
use super::resource;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.elb_application_lb",
    former_names: &[],
    summary: "Creates, updates or deletes an application load balancer, with its listeners and rules.",
    notes: &[
        "It succeeds once the load balancer is active. An option that is left out is not managed, and nor are the rules of a listener that has no `Rules`.",
        "Listeners, rules and certificates are added before any is removed. A rule that only gets another priority is moved.",
        "Actions and conditions are compared by meaning, so there is no need to spell out AWS's defaults.",
        "AWS never shows an OIDC `ClientSecret`, so one that is given is written on every run. With `UseExistingClientSecret: true` beside it, it is written only where there is none yet.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("load_balancer_arn", "Its ARN. The rest of what DescribeLoadBalancers gives is beside it, with snake-case keys such as `dns_name` and `canonical_hosted_zone_id`. In check mode, a new one has stand-ins for these three."),
        ("idle_timeout_timeout_seconds", "An attribute, as text. The others are beside it, with underscores for their dots."),
        ("listeners", "The listeners, each with its `rules` in the order of their priorities."),
        ("tags", "The tags, as a mapping."),
    ],
    permissions: permissions!([
        Permission::needed(&elbv2::DESCRIBE_RULES, "`state: present`"),
        Permission::needed(&elbv2::CREATE_RULE, "`Rules`"),
        Permission::needed(&elbv2::MODIFY_RULE, "`Rules`"),
        Permission::needed(&elbv2::SET_RULE_PRIORITIES, "`Rules`"),
        Permission::needed(&elbv2::DELETE_RULE, "`Rules`"),
        Permission::needed(&elbv2::SET_SECURITY_GROUPS, "changing `security_groups`"),
        Permission::needed(&ec2::DESCRIBE_SUBNETS, "creating"),
        Permission::needed(&ec2::DESCRIBE_SECURITY_GROUPS, "creating, and groups that are given by name"),
    ], asked::PERMISSIONS),
    example: "\
- amazon.aws.elb_application_lb:
    name: shop
    subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
    security_groups: [default]
    listeners:
      - Protocol: HTTP
        Port: 80
        DefaultActions: [{Type: forward, TargetGroupName: storefront}]
        Rules:
          - Priority: 1
            Conditions: [{Field: path-pattern, Values: [/catalog/*]}]
            Actions: [{Type: forward, TargetGroupName: catalog}]

- amazon.aws.elb_application_lb:
    name: shop
    subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
    idle_timeout: 120
    listeners:
      - Protocol: HTTP
        Port: 80
        DefaultActions:
          - {Type: redirect, RedirectConfig: {Protocol: HTTPS, Port: 443, StatusCode: HTTP_301}}
        Rules: []
      - Protocol: HTTPS
        Port: 443
        Certificates:
          - CertificateArn: arn:aws:acm:us-east-1:123456789012:certificate/00000000-0000-4000-8000-000000000001
        DefaultActions: [{Type: forward, TargetGroupName: storefront}]
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

balancer_options! {
    /// Its security groups, by id or by name. An empty list means the VPC's default group.
    security_groups: Option<Vec<String>>,
    /// Whether to delete the rules that a listener's `Rules` leaves out.
    purge_rules: bool => default("true"),
    /// Whether it writes access logs, to `access_logs_s3_bucket`.
    access_logs_enabled: Option<bool>,
    /// The bucket for them. Its policy must let ELB write.
    access_logs_s3_bucket: Option<String>,
    /// The prefix of their keys.
    access_logs_s3_prefix: Option<String>,
    /// Seconds after which it closes an idle connection.
    idle_timeout: Option<u32>,
    /// Whether it speaks HTTP/2.
    http2: Option<bool>,
    /// What it does with a request that servers may read in different ways.
    http_desync_mitigation_mode: Option<String> => choices(&["monitor", "defensive", "strictest"]),
    /// What it does with a request's X-Forwarded-For header.
    http_xff_header_processing_mode: Option<String> => choices(&["append", "preserve", "remove"]),
    /// Whether it drops headers whose names are not valid.
    http_drop_invalid_header_fields: Option<bool>,
    /// Whether it tells targets the TLS version and the cipher, in headers.
    http_x_amzn_tls_version_and_cipher_suite: Option<bool>,
    /// Whether X-Forwarded-For has the client's port.
    http_xff_client_port: Option<bool>,
    /// Whether requests go to the targets while AWS WAF cannot be reached.
    waf_fail_open: Option<bool>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    refuse_if(
        options.access_logs_enabled == Some(true)
            && filled(options.access_logs_s3_bucket.as_ref()).is_none(),
        "`access_logs_enabled` needs `access_logs_s3_bucket`",
    )?;
    let attributes = json!({
        "access_logs.s3.enabled": options.access_logs_enabled,
        "access_logs.s3.bucket": options.access_logs_s3_bucket,
        "access_logs.s3.prefix": options.access_logs_s3_prefix,
        "idle_timeout.timeout_seconds": options.idle_timeout,
        "routing.http2.enabled": options.http2,
        "routing.http.desync_mitigation_mode": options.http_desync_mitigation_mode,
        "routing.http.xff_header_processing.mode": options.http_xff_header_processing_mode,
        "routing.http.drop_invalid_header_fields.enabled": options.http_drop_invalid_header_fields,
        "routing.http.x_amzn_tls_version_and_cipher_suite.enabled": options.http_x_amzn_tls_version_and_cipher_suite,
        "routing.http.xff_client_port.enabled": options.http_xff_client_port,
        "waf.fail_open.enabled": options.waf_fail_open,
    });
    let (security_groups, purge_rules) = (options.security_groups.take(), options.purge_rules);
    let asked = Asked { security_groups, purge_rules, ..options.asked("application", attributes) };
    resource::run(context, asked).await
}
