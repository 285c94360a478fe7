//! EC2 playbooks from end to end, on the sandbox.

use crate::program::{example, expect, settle};

#[test]
fn instances_in_any_state_are_stopped() {
    expect(&mut example("ec2-stop"), 0, &["i-0123456789abcdef1 is pending", "changed=1"]);
}

#[test]
fn the_default_world_has_the_documented_instances() {
    let run = ["run", "examples/ec2-stop/playbook.yml", "--sandbox"];
    expect(settle().args(run), 0, &["i-0123456789abcdef2 is stopping", "changed=1"]);
}

#[test]
fn spot_instances_are_found_by_their_tags() {
    expect(&mut example("ec2-spot-tags"), 0, &["All assertions passed"]);
}

#[test]
fn a_held_spot_request_is_cancelled() {
    let phrases = ["capacity-not-available", "Cancelled: sir-", "Still billing: i-"];
    expect(&mut example("ec2-spot-held"), 1, &phrases);
}
