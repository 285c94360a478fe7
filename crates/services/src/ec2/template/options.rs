//! The options of `ec2_launch_template`.

use settle_engine::naming::pascal_keys;
use settle_engine::prelude::*;
use settle_wire::api::ec2::CREATE_LAUNCH_TEMPLATE as CREATE;

const SWITCH: &[&str] = &["enabled", "disabled"];

options! {
    pub(super) struct Options {
        /// The template's name.
        pub template_name: Option<String> => aliases(&["name"]),
        /// The id of a template that exists, in place of its name.
        pub template_id: Option<String> => aliases(&["id"]),
        /// Whether the template should exist.
        pub state: State => default("present").choices(&["present", "absent"]),
        /// With `state: absent`, delete only these versions. One that does not exist is passed
        /// over, and an empty list deletes nothing.
        pub versions_to_delete: Option<Vec<u64>> => narrows(),
        /// The version that is launched when none is named: a number, `latest`, or empty text to
        /// leave it as it is.
        pub default_version: String => default("latest"),
        /// The version from which a new one takes the settings that are left out: a number,
        /// `latest`, or empty text for none.
        pub source_version: String => default("latest"),
        /// The latest version's description.
        pub version_description: Option<String>,
        /// The template's own tags. Those of instances are `tag_specifications`.
        pub tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Whether tags that `tags` does not have are removed.
        pub purge_tags: bool => default("true"),
        /// The machine image.
        image_id: Option<String>,
        /// Such as `t3.micro`.
        instance_type: Option<String>,
        /// The key pair.
        key_name: Option<String>,
        /// An instance profile's name or ARN.
        iam_instance_profile: Option<String>,
        /// The user data, in base64.
        user_data: Option<String> => secret(),
        /// The security groups, by id.
        security_group_ids: Option<Vec<String>>,
        /// The security groups by name, in the default VPC only.
        security_groups: Option<Vec<String>>,
        /// The volumes. This and the other nested options take every member that EC2's API has.
        block_device_mappings: Option<Value> as (Kind::Aws(&CREATE, "LaunchTemplateData.BlockDeviceMappings")),
        /// The network interfaces. Each of `ipv6_addresses` is a mapping with `ipv6_address`.
        network_interfaces: Option<Value> as (Kind::Aws(&CREATE, "LaunchTemplateData.NetworkInterfaces")),
        /// `core_count` and `threads_per_core`.
        cpu_options: Option<Value> as (Kind::Aws(&CREATE, "LaunchTemplateData.CpuOptions")),
        /// `cpu_credits`, for a burstable type.
        credit_specification: Option<Value> as (Kind::Aws(&CREATE, "LaunchTemplateData.CreditSpecification")),
        /// Elastic GPUs, each with its `type`.
        elastic_gpu_specifications: Option<Value> as (Kind::Aws(&CREATE, "LaunchTemplateData.ElasticGpuSpecifications")),
        /// `market_type` and `spot_options`, for spot instances.
        instance_market_options: Option<Value> as (Kind::Aws(&CREATE, "LaunchTemplateData.InstanceMarketOptions")),
        /// `enabled`, for detailed monitoring.
        monitoring: Option<Value> as (Kind::Aws(&CREATE, "LaunchTemplateData.Monitoring")),
        /// The zone, placement group, host and tenancy.
        placement: Option<Value> as (Kind::Aws(&CREATE, "LaunchTemplateData.Placement")),
        /// How instances reach their metadata.
        metadata_options: Option<Metadata>,
        /// The tags of what is launched.
        tag_specifications: Option<Vec<Specification>>,
        /// Whether instances are protected from termination.
        disable_api_termination: Option<bool>,
        /// Whether instances are optimised for EBS.
        ebs_optimized: Option<bool>,
        /// What a shutdown from inside does.
        instance_initiated_shutdown_behavior: Option<String> => choices(&["stop", "terminate"]),
        /// The kernel of a paravirtual image.
        kernel_id: Option<String>,
        /// Its RAM disk.
        ram_disk_id: Option<String>,
    }
}

options! {
    #[derive(Serialize)]
    struct Metadata {
        /// Whether the metadata can be reached at all.
        http_endpoint: String => default("enabled").choices(SWITCH),
        /// The same over IPv6.
        http_protocol_ipv6: String => default("disabled").choices(SWITCH),
        /// How many network hops a token may travel.
        http_put_response_hop_limit: u32 => default("1"),
        /// With `required`, only IMDSv2 works.
        http_tokens: String => default("optional").choices(&["optional", "required"]),
        /// Whether the metadata has the instance's tags.
        instance_metadata_tags: String => default("disabled").choices(SWITCH),
    }
}

options! {
    struct Specification {
        /// What gets the tags.
        resource_type: String => default("instance")
            .choices(&["instance", "volume", "network-interface", "spot-instances-request"]),
        /// The tags.
        tags: Option<Tags>,
    }
}

impl Specification {
    fn sent(&self) -> Option<Value> {
        let pairs = self.tags.as_ref()?.to_pairs("Key", "Value");
        (!pairs.is_empty()).then(|| json!({"ResourceType": self.resource_type, "Tags": pairs}))
    }
}

impl Options {
    /// The settings that are given, as `LaunchTemplateData`.
    pub(super) fn data(&self) -> Item {
        let profile = filled(self.iam_instance_profile.as_deref())
            .map(|it| json!({if it.starts_with("arn:") { "Arn" } else { "Name" }: it}));
        let specifications = (self.tag_specifications.as_ref())
            .map(|all| Vec::from_iter(all.iter().filter_map(Specification::sent)));
        let metadata = self.metadata_options.as_ref().map(|it| pascal_keys(members(json!(it))));
        given(json!({
            "IamInstanceProfile": profile,
            "BlockDeviceMappings": self.block_device_mappings,
            "NetworkInterfaces": self.network_interfaces,
            "ImageId": self.image_id,
            "InstanceType": self.instance_type,
            "KeyName": self.key_name,
            "UserData": self.user_data,
            "SecurityGroupIds": self.security_group_ids,
            "SecurityGroups": self.security_groups,
            "CpuOptions": self.cpu_options,
            "CreditSpecification": self.credit_specification,
            "ElasticGpuSpecifications": self.elastic_gpu_specifications,
            "InstanceMarketOptions": self.instance_market_options,
            "Monitoring": self.monitoring,
            "Placement": self.placement,
            "MetadataOptions": metadata,
            "TagSpecifications": specifications,
            "DisableApiTermination": self.disable_api_termination,
            "EbsOptimized": self.ebs_optimized,
            "InstanceInitiatedShutdownBehavior": self.instance_initiated_shutdown_behavior,
            "KernelId": self.kernel_id,
            "RamDiskId": self.ram_disk_id,
        }))
    }
}
