//! The network interfaces of functions in a VPC. They outlive their function, and show no sign of it.

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::Lambda;
use super::function::Function;
use crate::ec2::Occupant;
use crate::time::Moment;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Network {
    subnet_ids: Vec<String>,
    security_group_ids: Vec<String>,
}

fn interfaces(name: &str, function: &Function) -> Vec<Occupant> {
    let network = Network::deserialize(&function.configuration["VpcConfig"]).unwrap_or_default();
    let interface = |subnet: &String| Occupant {
        id: format!("eni-0{}", hex::encode(&Sha256::digest(format!("{name} {subnet}"))[..8])),
        subnet: subnet.clone(),
        groups: network.security_group_ids.clone(),
        description: format!("AWS Lambda VPC ENI-{name}"),
        kind: Some("lambda"),
        ..Occupant::default()
    };
    network.subnet_ids.iter().map(interface).collect()
}

impl Lambda {
    pub fn occupants(&self, now: Moment) -> Vec<Occupant> {
        let left = self.left_behind.iter().filter(|(_, until)| now < *until).map(|it| it.0.clone());
        left.chain(self.functions.iter().flat_map(|(name, it)| interfaces(name, it))).collect()
    }

    pub(super) fn delete(&mut self, name: &str, now: Moment) {
        let held = self.functions.remove(name).map(|it| interfaces(name, &it));
        let until = now + self.releasing;
        self.left_behind.extend(held.into_iter().flatten().map(|it| (it, until)));
    }
}
