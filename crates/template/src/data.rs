//! Which resources hold data, and what becomes of it when they go.

use serde_json::Value;

use crate::evaluate::{call, items};
use crate::{Evaluator, Resource, Template, Values, resource_type, text};

/// Deleting one of these deletes what was stored in it. Each is a type without its `AWS::`.
/// Compute is left out: an instance is replaced with every new image, and its data belongs on a
/// volume of its own.
#[rustfmt::skip]
const STORES: &[&str] = &[
    "ACMPCA::CertificateAuthority", "APS::Workspace", "AmazonMQ::Broker", "Backup::BackupVault",
    "Backup::LogicallyAirGappedBackupVault", "BedrockAgentCore::Memory", "Cases::Domain",
    "Cassandra::Keyspace", "Cassandra::Table", "CloudFront::KeyValueStore", "CloudHSM::Cluster",
    "CloudTrail::EventDataStore", "CodeArtifact::Domain", "CodeArtifact::Repository",
    "CodeCommit::Repository", "Cognito::IdentityPool", "Cognito::UserPool", "Connect::DataTable",
    "Connect::Instance", "CustomerProfiles::Domain", "DSQL::Cluster",
    "DirectoryService::MicrosoftAD", "DirectoryService::SimpleAD", "DocDB::DBCluster",
    "DocDBElastic::Cluster", "DynamoDB::GlobalTable", "DynamoDB::Table", "EC2::Snapshot",
    "EC2::Volume", "ECR::PublicRepository", "ECR::Repository", "EFS::FileSystem", "EMR::Cluster",
    "ElastiCache::CacheCluster", "ElastiCache::ReplicationGroup", "ElastiCache::ServerlessCache",
    "Elasticsearch::Domain", "Events::Archive", "FSx::FileSystem", "FSx::Snapshot", "FSx::Volume",
    "Forecast::Dataset", "Grafana::Workspace", "HealthImaging::Datastore",
    "HealthLake::FHIRDatastore", "IoTAnalytics::Channel", "IoTAnalytics::Dataset",
    "IoTAnalytics::Datastore", "KMS::Key", "KMS::ReplicaKey", "Kendra::Index", "Kinesis::Stream",
    "KinesisVideo::Stream", "Lightsail::Bucket", "Lightsail::Database", "Lightsail::Disk",
    "Location::GeofenceCollection", "Location::Tracker", "Logs::LogGroup", "MSK::Cluster",
    "MSK::ServerlessCluster", "MediaStore::Container", "MemoryDB::Cluster", "Neptune::DBCluster",
    "NeptuneGraph::Graph", "ODB::AutonomousDatabase", "Omics::AnnotationStore",
    "Omics::ReferenceStore", "Omics::SequenceStore", "Omics::VariantStore",
    "OpenSearchServerless::Collection", "OpenSearchServerless::CollectionIndex",
    "OpenSearchServerless::Index", "OpenSearchService::Domain", "Organizations::Account",
    "PaymentCryptography::Key", "Personalize::Dataset", "Pinpoint::App", "QBusiness::Index",
    "QLDB::Ledger", "RDS::ClusterSnapshot", "RDS::DBCluster", "RDS::DBInstance", "RDS::DBSnapshot",
    "Redshift::Cluster", "Redshift::Snapshot", "RedshiftServerless::Namespace",
    "RedshiftServerless::Snapshot", "Rekognition::Collection", "Rekognition::Dataset", "S3::Bucket",
    "S3Express::DirectoryBucket", "S3Outposts::Bucket", "S3Tables::Table", "S3Tables::TableBucket",
    "S3Vectors::Index", "S3Vectors::VectorBucket", "SDB::Domain", "SES::ContactList",
    "SES::MailManagerArchive", "SMSVOICE::OptOutList", "SQS::Queue", "SageMaker::Domain",
    "SageMaker::FeatureGroup", "SageMaker::NotebookInstance", "SecretsManager::Secret",
    "Serverless::SimpleTable", "StorageGateway::Volume", "Timestream::Database",
    "Timestream::InfluxDBCluster", "Timestream::InfluxDBInstance", "Timestream::Table",
    "VerifiedPermissions::PolicyStore", "VoiceID::Domain", "Wisdom::KnowledgeBase",
    "WorkSpaces::Workspace", "WorkspacesInstances::Volume",
];

pub const DELETION: &str = "DeletionPolicy";
pub const REPLACEMENT: &str = "UpdateReplacePolicy";

/// What a policy leaves of a resource, the least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keeps {
    Nothing,
    Snapshot,
    Resource,
}

/// A custom resource of the CDK's, whose handler destroys data when it is deleted.
pub struct Cleaner {
    kind: &'static str,
    /// The properties that say which data. With other values it is replaced, and the old one deleted.
    pub subject: &'static [&'static str],
    /// It empties the store that its subject names, if that has this tag.
    pub tag: Option<&'static str>,
    /// Given its resolved properties, whether it leaves the data alone.
    is_off: fn(&Value) -> bool,
}

static CLEANERS: &[Cleaner] = &[
    Cleaner {
        kind: "Custom::S3AutoDeleteObjects",
        subject: &["BucketName"],
        tag: Some("aws-cdk:auto-delete-objects"),
        is_off: |_| false,
    },
    Cleaner {
        kind: "Custom::ECRAutoDeleteImages",
        subject: &["RepositoryName"],
        tag: Some("aws-cdk:auto-delete-images"),
        is_off: |_| false,
    },
    Cleaner {
        kind: "Custom::DynamoDBReplica",
        subject: &["TableName", "Region"],
        tag: None,
        is_off: |it| text(&it["SkipReplicaDeletion"]).as_deref() == Some("true"),
    },
    Cleaner {
        kind: "Custom::LogRetention",
        subject: &["LogGroupName"],
        tag: None,
        is_off: |it| it["RemovalPolicy"].is_null() || it["RemovalPolicy"] == "retain",
    },
];

impl Cleaner {
    pub fn of(kind: &str) -> Option<&'static Self> {
        CLEANERS.iter().find(|cleaner| cleaner.kind == kind)
    }

    /// The properties are resolved, here and below.
    pub fn is_off(&self, properties: &Value) -> bool {
        (self.is_off)(properties)
    }

    /// Whether a store with these properties surely lacks the tag.
    pub fn spares(&self, store: &Value) -> bool {
        let is_other = |tag: &Value| tag["Key"].as_str().is_some_and(|key| Some(key) != self.tag);
        call(&store["Tags"]).is_none() && items(&store["Tags"]).iter().all(is_other)
    }
}

pub fn is_store(kind: &str) -> bool {
    kind.strip_prefix("AWS::").is_some_and(|kind| STORES.contains(&kind))
}

/// Whether a loss of data may go by the name of such a resource. A nested stack may hold anything.
pub fn may_hold_data(kind: &str) -> bool {
    kind == resource_type::STACK || is_store(kind) || Cleaner::of(kind).is_some()
}

/// Whether a global table leaves a region, given its resolved properties. No policy keeps a replica.
pub fn drops_a_replica(kind: &str, before: &Value, after: &Value) -> bool {
    fn regions(table: &Value) -> Vec<&Value> {
        let all = &table["Replicas"];
        let all = all.as_array().map_or(std::slice::from_ref(all), Vec::as_slice);
        all.iter().map(|it| it.get("Region").unwrap_or(it)).filter(|it| !it.is_null()).collect()
    }
    kind == "AWS::DynamoDB::GlobalTable"
        && regions(before).iter().any(|region| !regions(after).contains(region))
}

impl Template {
    /// A cluster's member and a read replica hold only a copy.
    pub fn is_copy(&self, resource: &Resource, values: &Values) -> bool {
        let evaluator = Evaluator::new(self, values);
        let is_given = |key| self.is_filled(&evaluator.resolve(&resource.properties[key]));
        resource.kind == "AWS::RDS::DBInstance"
            && (is_given("DBClusterIdentifier") || is_given("SourceDBInstanceIdentifier"))
    }

    /// Whether a resolved value surely comes to some text.
    fn is_filled(&self, value: &Value) -> bool {
        match call(value) {
            Some(("Ref", Value::String(name))) => self.resources.contains_key(name),
            Some(("Fn::Join", parts)) => items(&parts[1]).iter().any(|it| self.is_filled(it)),
            _ => value.as_str().is_some_and(|text| !text.trim().is_empty()),
        }
    }

    /// What the resource's [`DELETION`] or [`REPLACEMENT`] policy keeps. `None` if that rests on a
    /// value that is not known.
    pub fn keeps(&self, resource: &Resource, policy: &str, values: &Values) -> Option<Keeps> {
        let Some(given) = resource.attributes.get(policy) else {
            let is_database =
                ["AWS::RDS::DBCluster", "AWS::RDS::DBInstance"].contains(&&*resource.kind);
            return Some(if is_database && policy == DELETION {
                Keeps::Snapshot
            } else {
                Keeps::Nothing
            });
        };
        Some(match Evaluator::new(self, values).resolve(given).as_str()? {
            "Retain" | "RetainExceptOnCreate" => Keeps::Resource,
            "Snapshot" => Keeps::Snapshot,
            _ => Keeps::Nothing,
        })
    }
}
