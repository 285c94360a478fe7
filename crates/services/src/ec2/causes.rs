//! Rules for EC2's state reasons, status checks and spot statuses.

use settle_engine::cause::{Wording, by_wording};
use settle_engine::prelude::*;

use super::view::Instance;

#[rustfmt::skip]
const STATE_REASONS: &[Wording] = &[
    Wording(&["invalidkmskey"], "volume-key", "EC2 cannot use the KMS key of an encrypted volume", "Enable the key, and allow whoever launches the instance kms:CreateGrant on it. For Auto Scaling and spot, that is their service-linked role."),
    Wording(&["insufficientinstancecapacity"], "no-capacity", "the zone has no capacity for its instance type", "Try another zone or type, or try later."),
    Wording(&["volumelimitexceeded"], "volume-quota", "the account has reached a quota of EBS storage", "Delete unused volumes, or raise the quota."),
    Wording(&["invalidsnapshot.notfound"], "snapshot-missing", "a snapshot behind its image is gone", "Use another image."),
    Wording(&["spotinstancetermination", "spotinstanceshutdown"], "spot-interruption", "AWS took its spot capacity back", "Allow more types and zones, or run it on demand."),
    Wording(&["server.scheduledstop"], "retirement", "AWS retired its host", "Start it again, which moves it to another host."),
    Wording(&["instanceinitiatedshutdown"], "shut-down-inside", "its operating system shut it down", "Look for a shutdown in its user data, its timers and its console output."),
    Wording(&["server.internalerror"], "aws-error", "EC2 had an internal error", "Launch or start it again."),
];

#[rustfmt::skip]
const SPOT_STATUSES: &[Wording] = &[
    Wording(&["price-too-low", "by-price"], "spot-price", "its maximum price is below the spot price", "Leave the maximum price out. It is then the on-demand price, and you still pay the spot price."),
    Wording(&["capacity-not-available", "no-capacity", "capacity-oversubscribed"], "spot-capacity", "AWS has no spare capacity of that type in that zone", "Ask for another type or zone, or run on demand."),
    Wording(&["group-constraint", "constraint-not-fulfillable"], "spot-constraint", "AWS cannot meet the request's launch, zone or placement group", "Drop the constraint, or ask for fewer instances together."),
    Wording(&["bad-parameters"], "spot-parameters", "its launch specification is not valid", "Correct what the status names, and make a new request."),
    Wording(&["limit-exceeded"], "volume-quota", "the account has reached a quota of EBS storage", "Delete unused volumes, or raise the quota."),
    Wording(&["schedule-expired"], "spot-expired", "it expired before AWS could fulfil it", "Make a new request, with a later `valid_until`."),
];

/// Adds why an instance is down, if a rule knows its state reason.
pub(super) fn explain(context: &Reader<'_>, finding: Finding, instance: &Instance) -> Finding {
    let reason = &instance.state_reason;
    match of_state(&format!("{} {}", reason.code, reason.message)) {
        Some(cause) if !instance.state().is_up() => cause.explain(context, finding),
        _ => finding,
    }
}

/// From the code of an instance's state reason, and its message.
fn of_state(reason: &str) -> Option<Cause> {
    // EC2 gives no more than this when it may not use a volume's key, and seldom otherwise.
    let key = || {
        reason.contains("Client.InternalError").then(|| {
            let Wording(_, rule, statement, advice) = STATE_REASONS[0];
            Cause::likely(rule, statement).advise(advice)
        })
    };
    by_wording(STATE_REASONS, reason).or_else(key)
}

pub(super) fn of_spot_status(code: &str) -> Option<Cause> {
    by_wording(SPOT_STATUSES, code)
}

/// From the statuses of its checks. A host that fails takes the instance's check down with it.
pub(super) fn of_checks(id: &str, system: &str, volumes: &str, instance: &str) -> Option<Cause> {
    let impaired = "Name=volume-status.status,Values=impaired";
    Some(if system == "impaired" {
        let advice = "Stop it and start it again, which moves it to another host";
        Cause::certain("host-impaired", "AWS's host or its network has a fault")
            .run(advice, &["ec2", "stop-instances", "--instance-ids", id])
    } else if volumes == "impaired" {
        Cause::certain("volume-impaired", "an attached volume does not complete I/O")
            .run("See which", &["ec2", "describe-volume-status", "--filters", impaired])
    } else if instance == "impaired" {
        let advice = "Look for a failed mount, a kernel panic or a lack of memory";
        Cause::certain("system-unreachable", "its operating system does not answer on the network")
            .run(advice, &["ec2", "get-console-output", "--instance-id", id, "--output", "text"])
    } else {
        return None;
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use settle_engine::finding::Confidence;

    #[test]
    fn a_client_error_only_suggests_the_key() {
        let read = |reason| of_state(reason).map(|cause| (cause.rule, cause.confidence));
        assert_eq!(read("Client.InternalError"), Some(("volume-key", Confidence::Likely)));
        assert_eq!(
            read("Client.InvalidKMSKey.InvalidState"),
            Some(("volume-key", Confidence::Certain))
        );
        assert_eq!(read("Server.InternalError"), Some(("aws-error", Confidence::Certain)));
        assert_eq!(read("Client.UserInitiatedShutdown"), None);
    }

    #[test]
    fn the_hosts_check_outranks_the_instances() {
        let rule =
            |system, instance| of_checks("i-1", system, "ok", instance).map(|cause| cause.rule);
        assert_eq!(rule("impaired", "impaired"), Some("host-impaired"));
        assert_eq!(rule("ok", "impaired"), Some("system-unreachable"));
        assert_eq!(rule("initializing", "initializing"), None);
        assert_eq!(of_checks("i-1", "ok", "impaired", "impaired").unwrap().rule, "volume-impaired");
    }

    #[test]
    fn an_interruption_is_read_like_the_holding_status_of_its_kind() {
        let rule = |code| of_spot_status(code).map(|cause| cause.rule);
        assert_eq!(rule("instance-terminated-by-price"), rule("price-too-low"));
        assert_eq!(rule("instance-stopped-no-capacity"), Some("spot-capacity"));
        assert_eq!(rule("fulfilled"), None);
    }
}
