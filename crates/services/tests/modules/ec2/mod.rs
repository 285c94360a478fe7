//! The EC2 modules.

mod launching;
mod matching;
mod resizing;
mod settings;
mod spot;
mod states;
mod tags_and_info;

use serde_json::{Value, json};

use crate::account::{Account, with};

const INSTANCE: &str = "ec2_instance";

const NETWORK: &str = "
subnets:
  - {id: subnet-a, default: true}
  - {id: subnet-b, default: true, zone: b}
security_groups:
  - {id: sg-default, name: default}
  - {id: sg-web, name: web}
amis:
  - {id: ami-1}
  - {id: ami-2}
  - {id: ami-locked, dies: 'Client.InvalidKMSKey.InvalidState: The KMS key is disabled'}
  - {id: ami-sick, fails_status_checks: true}
";

fn account(world: &str) -> Account {
    Account::new(&format!("{NETWORK}{world}"))
}

/// The options of a launch called `web`.
fn web(more: Value) -> Value {
    with(json!({"name": "web", "image_id": "ami-1", "instance_type": "t3.micro"}), more)
}

impl Account {
    fn instance(&self, id: &str) -> Value {
        self.ask("DescribeInstances", json!({"InstanceIds": [id]}))["Reservations"][0]["Instances"]
            [0]
        .take()
    }

    /// Of every instance, in the order of their ids.
    fn states(&self) -> Vec<String> {
        let statuses = self.ask("DescribeInstanceStatus", json!({"IncludeAllInstances": true}));
        let statuses = statuses["InstanceStatuses"].as_array().unwrap().iter();
        statuses
            .map(|status| status["InstanceState"]["Name"].as_str().unwrap().to_owned())
            .collect()
    }

    fn attribute(&self, id: &str, name: &str) -> Value {
        self.ask("DescribeInstanceAttribute", json!({"InstanceId": id, "Attribute": name}))
    }

    /// The types of the resources that have a tag, sorted.
    fn tagged(&self, key: &str) -> Vec<String> {
        let tags =
            self.ask("ec2:DescribeTags", json!({"Filters": [{"Name": "key", "Values": [key]}]}));
        let tags = tags["Tags"].as_array().unwrap().iter();
        let mut types: Vec<String> =
            tags.map(|tag| tag["ResourceType"].as_str().unwrap().to_owned()).collect();
        types.sort();
        types
    }
}
