//! CIDR blocks, as tasks give them and as VPCs and subnets have them.

use ipnet::IpNet;
use settle_engine::prelude::*;

/// A block as AWS stores it. AWS clears host bits in silence, so the task is warned of them.
pub(super) fn canonical(reader: &Reader<'_>, option: &str, text: &str) -> Result<IpNet> {
    let block: IpNet = text.trim().parse().map_err(|_| {
        Finding::refused(format!(
            "`{option}` must be a CIDR block such as 10.0.0.0/16, not {text:?}"
        ))
    })?;
    if block != block.trunc() {
        reader.warn(format!(
            "`{option}` has host bits set in {text}, which means {}.",
            block.trunc()
        ));
    }
    Ok(block.trunc())
}

/// The same for an option that takes one version of IP.
pub(super) fn of_version(
    reader: &Reader<'_>,
    option: &str,
    text: &str,
    version: u8,
) -> Result<String> {
    let block = canonical(reader, option, text)?;
    let is_other = matches!(block, IpNet::V6(_)) != (version == 6);
    refuse_if(is_other, &format!("`{option}` must be an IPv{version} block, not {text}"))?;
    Ok(block.to_string())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Block {
    pub association_id: String,
    #[serde(alias = "Ipv6CidrBlock")]
    pub cidr_block: String,
    #[serde(alias = "Ipv6CidrBlockState")]
    cidr_block_state: BlockState,
    pub ipv6_pool: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct BlockState {
    state: String,
}

/// What a VPC and a subnet both have.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Network {
    state: String,
    cidr_block_association_set: Vec<Block>,
    ipv6_cidr_block_association_set: Vec<Block>,
}

impl Network {
    pub fn ipv4(&self) -> impl Iterator<Item = &Block> {
        self.cidr_block_association_set.iter().filter(|it| it.is_in_force())
    }

    pub fn ipv6(&self) -> impl Iterator<Item = &Block> {
        self.ipv6_cidr_block_association_set.iter().filter(|it| it.is_in_force())
    }

    pub fn condition(&self, noun: &str) -> Condition {
        let mut all =
            self.cidr_block_association_set.iter().chain(&self.ipv6_cidr_block_association_set);
        let moving = all.find(|it| it.cidr_block_state.state.ends_with("associating"));
        let state = format!("the {noun} is {}", self.state);
        match (self.state.as_str(), moving) {
            ("pending", _) => Condition::Busy(state),
            ("deleting", _) => Condition::Going(state),
            ("failed" | "failed-insufficient-capacity" | "unavailable", _) => {
                Condition::Failed(Finding::failed(format!("AWS says that {state}")))
            }
            (_, Some(block)) => {
                Condition::Busy(format!("a block is {}", block.cidr_block_state.state))
            }
            _ => Condition::Ready,
        }
    }
}

impl Block {
    /// AWS goes on listing the blocks that were removed, and those that failed.
    fn is_in_force(&self) -> bool {
        !["disassociat", "fail"].iter().any(|it| self.cidr_block_state.state.starts_with(it))
    }
}
