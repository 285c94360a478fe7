//! The CIDR blocks of VPCs and subnets.

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::context::Context;
use crate::ec2::invalid;
use crate::fault::Fault;
use crate::time::{Moment, Seconds};

#[derive(Clone)]
pub struct Block {
    pub id: String,
    pub cidr: String,
    pub is_removed: bool,
    /// When it stops `associating`, or `disassociating`.
    pub settles: Moment,
}

/// AWS takes a block with host bits, and clears them.
pub fn parse(text: &str) -> Result<IpNet, Fault> {
    let bad = |_| {
        invalid(format!(
            "Value ({text}) for parameter cidrBlock is invalid. This is not a valid CIDR block."
        ))
    };
    Ok(text.parse::<IpNet>().map_err(bad)?.trunc())
}

/// The same for the IPv4 block of a VPC or a subnet. `code` is the refusal of its size.
pub fn parse_sized(text: &str, code: &str) -> Result<IpNet, Fault> {
    match parse(text)? {
        block @ IpNet::V4(_) if (16..=28).contains(&block.prefix_len()) => Ok(block),
        _ => Err(Fault::new(code, format!("The CIDR '{text}' is invalid."))),
    }
}

pub fn contains(outer: &str, inner: &IpNet) -> bool {
    outer.parse::<IpNet>().is_ok_and(|outer| outer.contains(inner))
}

pub fn overlaps(one: &str, other: &IpNet) -> bool {
    one.parse::<IpNet>().is_ok_and(|one| one.contains(other) || other.contains(&one))
}

pub fn in_force(blocks: &[Block]) -> impl Iterator<Item = &Block> {
    blocks.iter().filter(|it| !it.is_removed)
}

impl Block {
    /// `owner` is `vpc` or `subnet`.
    pub fn new(owner: &str, cidr: String, delay: Seconds, context: &mut Context) -> Self {
        let id = format!("{owner}-cidr-assoc-0{}", context.hex(16));
        Self { id, cidr, is_removed: false, settles: context.now + delay }
    }

    pub fn is_ipv6(&self) -> bool {
        self.cidr.contains(':')
    }

    pub fn describe(&self, now: Moment) -> Value {
        let state = match (self.is_removed, now < self.settles) {
            (false, true) => "associating",
            (false, false) => "associated",
            (true, true) => "disassociating",
            (true, false) => "disassociated",
        };
        let (id, cidr, state) = (&self.id, &self.cidr, json!({"State": state}));
        match self.is_ipv6() {
            true => {
                json!({"AssociationId": id, "Ipv6CidrBlock": cidr, "Ipv6CidrBlockState": state})
            }
            false => json!({"AssociationId": id, "CidrBlock": cidr, "CidrBlockState": state}),
        }
    }

    /// As the reply of a call that adds or removes it has it. `owner` names what it belongs to.
    pub fn reply(&self, mut owner: Value, now: Moment) -> Value {
        let version = if self.is_ipv6() { "Ipv6" } else { "" };
        owner[format!("{version}CidrBlockAssociation")] = self.describe(now);
        owner
    }
}
