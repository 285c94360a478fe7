//! The options of `ec2_ami`.

use settle_engine::prelude::*;

options! {
    pub(super) struct Options {
        /// The image's name. Without `image_id`, it names one of the account's own.
        pub name: Option<String>,
        /// The id of an image that exists.
        pub image_id: Option<String>,
        /// Whether the image should exist.
        pub state: State => default("present").choices(&["present", "absent"]),
        /// With `state: absent`, delete its snapshots too.
        pub delete_snapshot: bool => default("false"),
        /// The instance to make it of. Without one, it is registered from `device_mapping` or
        /// `image_location`.
        pub instance_id: Option<String>,
        /// Do not restart the instance first. Its file systems may then be caught in mid-write.
        no_reboot: bool => default("false"),
        /// The image's description.
        pub description: Option<String>,
        /// Its volumes.
        device_mapping: Option<Vec<Device>>,
        /// Who else may launch it. Whoever is not listed loses that.
        pub launch_permissions: Option<Permissions>,
        /// Its tags. The snapshots that are taken of an instance get them too.
        pub tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Whether tags that `tags` does not have are removed.
        pub purge_tags: bool => default("true"),
        /// With `false`, return while the image is still pending, unless it is to be shared.
        pub wait: Option<bool>,
        /// Seconds after which the outcome is unknown.
        pub wait_timeout: u64 => default("1200"),
        /// The processor's architecture. This and the options after it apply only to an image that
        /// is registered.
        architecture: String => default("x86_64"),
        /// `hvm` or `paravirtual`.
        virtualization_type: String => default("hvm"),
        /// The device that it boots from.
        root_device_name: Option<String>,
        /// The manifest of an image in S3.
        pub image_location: Option<String>,
        /// How it boots.
        pub boot_mode: Option<String> => choices(&["legacy-bios", "uefi", "uefi-preferred"]),
        /// `v2.0` for NitroTPM, which needs `boot_mode: uefi`.
        pub tpm_support: Option<String>,
        /// The UEFI variable store, in base64.
        uefi_data: Option<String> => secret(),
        /// Whether it supports the Elastic Network Adapter.
        enhanced_networking: Option<bool>,
        /// `simple` for the Intel 82599 interface.
        sriov_net_support: Option<String>,
        /// The kernel of a paravirtual image.
        kernel_id: Option<String>,
        /// Its RAM disk.
        ramdisk_id: Option<String>,
        /// Billing codes, for sellers in AWS Marketplace.
        billing_products: Option<Vec<String>>,
    }
}

options! {
    struct Device {
        /// Such as `/dev/xvda`.
        device_name: String,
        /// The snapshot that the volume starts as.
        snapshot_id: Option<String>,
        /// In GiB.
        volume_size: Option<u32> => aliases(&["size"]),
        /// Such as `gp3`.
        volume_type: Option<String>,
        /// The provisioned operations a second.
        iops: Option<u32>,
        /// Whether the volume is encrypted.
        encrypted: Option<bool>,
        /// Whether it goes with its instance.
        delete_on_termination: Option<bool>,
        /// An instance store, such as `ephemeral0`.
        virtual_name: Option<String>,
        /// Leave this device out of the image.
        no_device: Option<bool>,
    }
}

options! {
    pub(super) struct Permissions {
        /// Accounts.
        user_ids: Option<Vec<String>>,
        /// `all` makes the image public.
        group_names: Option<Vec<String>>,
        /// Organisations.
        org_arns: Option<Vec<String>>,
        /// Organisational units.
        org_unit_arns: Option<Vec<String>>,
    }
}

impl Permissions {
    /// As EC2 takes and shows them.
    pub(super) fn listed(&self) -> Vec<Value> {
        let kinds = [
            ("UserId", &self.user_ids),
            ("Group", &self.group_names),
            ("OrganizationArn", &self.org_arns),
            ("OrganizationalUnitArn", &self.org_unit_arns),
        ];
        let mut all = Vec::new();
        for (member, names) in kinds {
            all.extend(names.iter().flatten().map(|name| json!({member: name})));
        }
        all = unordered(all);
        all.dedup();
        all
    }
}

impl Device {
    fn sent(&self) -> Item {
        let volume = given(json!({
            "SnapshotId": self.snapshot_id, "VolumeSize": self.volume_size,
            "VolumeType": self.volume_type, "Iops": self.iops, "Encrypted": self.encrypted,
            "DeleteOnTermination": self.delete_on_termination,
        }));
        given(json!({
            "DeviceName": self.device_name,
            "VirtualName": self.virtual_name,
            "NoDevice": (self.no_device == Some(true)).then_some(""),
            "Ebs": (!volume.is_empty()).then_some(volume),
        }))
    }
}

impl Options {
    /// Those that `device_mapping` names, in order.
    pub(super) fn snapshots(&self) -> Vec<String> {
        let devices = self.device_mapping.iter().flatten();
        let mut ids = Vec::from_iter(devices.filter_map(|it| it.snapshot_id.clone()));
        ids.sort();
        ids
    }

    /// The members of CreateImage, or of RegisterImage.
    pub(super) fn creation(&self) -> Value {
        let devices =
            (self.device_mapping.as_ref()).map(|all| Vec::from_iter(all.iter().map(Device::sent)));
        match &self.instance_id {
            Some(id) => json!({
                "Name": self.name, "BlockDeviceMappings": devices,
                "InstanceId": id, "NoReboot": self.no_reboot,
            }),
            None => json!({
                "Name": self.name, "BlockDeviceMappings": devices,
                "Architecture": self.architecture, "VirtualizationType": self.virtualization_type,
                "RootDeviceName": self.root_device_name, "ImageLocation": self.image_location,
                "BootMode": self.boot_mode, "TpmSupport": self.tpm_support, "UefiData": self.uefi_data,
                "EnaSupport": self.enhanced_networking, "SriovNetSupport": self.sriov_net_support,
                "KernelId": self.kernel_id, "RamdiskId": self.ramdisk_id,
                "BillingProducts": self.billing_products,
            }),
        }
    }
}
