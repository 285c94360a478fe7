//! What the states of NAT gateways, endpoints and peering connections mean.

use settle_engine::lookup::text;
use settle_engine::prelude::*;

use crate::ec2::view::parts;

parts! {
    NatGateway {
        state: String,
        subnet_id: String,
        vpc_id: String,
        connectivity_type: String,
        failure_code: String,
        failure_message: String,
        nat_gateway_addresses: Vec<NatAddress>,
    }
    NatAddress { allocation_id: String, public_ip: String, network_interface_id: String }
    Endpoint { state: String, failure_reason: String, last_error: Remark }
    Peering { status: Remark }
    Remark { code: String, message: String }
}

/// One that has been deleted is `Missing`, although EC2 goes on listing it for a while.
pub(super) type Judge = fn(&Held) -> Condition;

/// Gives it its condition. Unless the task `waits`, what EC2 has begun counts as done.
pub(super) fn judged(reader: &Reader<'_>, held: Held, judge: Judge, waits: bool) -> Option<Held> {
    // A deletion cannot be undone, so a read that shows one as alive after that is stale.
    let (mut condition, end) = (judge(&held), format!("{} is being deleted", held.id));
    if matches!(condition, Condition::Missing | Condition::Going(_)) {
        reader.doubts().claim_for(&end, patience::STALE_READS);
    } else if reader.doubts().is_claimed(&end) {
        condition = Condition::Going(end);
    }
    let condition = match condition {
        Condition::Missing => return None,
        Condition::Going(_) if !waits => return None,
        Condition::Busy(_) if !waits => Condition::Ready,
        failed @ Condition::Failed(_) => {
            // A later task that finds no good one has no cause to doubt that.
            reader.doubts().unmade(Thing::Ec2, &held.id);
            failed
        }
        other => other,
    };
    Some(Held { condition, ..held })
}

pub(super) fn of_nat_gateway(held: &Held) -> Condition {
    let NatGateway { state, failure_code: code, failure_message: message, .. } =
        held.view().unwrap_or_default();
    let step = match code.as_str() {
        "Gateway.NotAttached" => "Attach an internet gateway to the VPC, and create another.",
        "Resource.AlreadyAssociated" => "Create another, with an Elastic IP that is free.",
        "InsufficientFreeAddressesInSubnet" => "Create another, in a subnet with free addresses.",
        _ => "Create another. EC2 removes this one by itself.",
    };
    match state.as_str() {
        "available" => Condition::Ready,
        "deleted" => Condition::Missing,
        "deleting" => Condition::Going("the gateway is being deleted".into()),
        "failed" => Condition::Failed(
            Finding::failed(format!("NAT gateway {} has failed: {message} ({code})", held.id))
                .next_step(step),
        ),
        other => Condition::Busy(format!("the gateway is {other}")),
    }
}

pub(super) const UNACCEPTED: &str = "the service's owner has not accepted it yet";

/// The API's model has these states in capitals, and EC2 sends them without.
pub(super) fn is_unaccepted(endpoint: &Held) -> bool {
    text(&endpoint.members, "State").eq_ignore_ascii_case("pendingAcceptance")
}

/// One that awaits the service's owner is `Ready`, since that can take days.
pub(super) fn of_endpoint(held: &Held) -> Condition {
    let Endpoint { state, failure_reason, last_error } = held.view().unwrap_or_default();
    let failed = |what: &str| {
        let reasons = [&failure_reason, &last_error.message].map(|it| filled(Some(it.clone())));
        let finding = Finding::failed(format!("VPC endpoint {} {what}", held.id));
        let step = "Delete it, and create another once the cause has gone.";
        Condition::Failed(finding.evidence(reasons.into_iter().flatten()).next_step(step))
    };
    match state.to_lowercase().as_str() {
        "available" | "pendingacceptance" => Condition::Ready,
        "deleted" => Condition::Missing,
        "deleting" => Condition::Going("the endpoint is being deleted".into()),
        "rejected" => failed("was rejected by the service's owner"),
        "expired" => failed("expired before the service's owner accepted it"),
        "failed" => failed("has failed"),
        other => Condition::Busy(format!("the endpoint is {other}")),
    }
}

pub(super) fn peering_status(held: &Held) -> String {
    held.view::<Peering>().unwrap_or_default().status.code
}

pub(super) fn of_peering(held: &Held) -> Condition {
    let Remark { code, message } = held.view::<Peering>().unwrap_or_default().status;
    let failed = |cause: String, step: &str| {
        let cause = format!("Peering connection {} {cause}", held.id);
        Condition::Failed(Finding::failed(cause).next_step(step))
    };
    match code.as_str() {
        "active" | "pending-acceptance" => Condition::Ready,
        "deleted" => Condition::Missing,
        "deleting" => Condition::Going("the connection is being deleted".into()),
        "failed" => failed(
            format!("has failed: {message}"),
            "Check the peer's id, account and region, and that the VPCs' CIDR blocks do not overlap.",
        ),
        "rejected" | "expired" => failed(format!("is {code}"), "Request another."),
        other => Condition::Busy(format!("the connection is {other}")),
    }
}
