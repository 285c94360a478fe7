//! Which resources hold data, and what becomes of it when they go.

use crate::{Evaluator, Resource, Template, Values, resource_type};

/// Deleting one of these deletes what was stored in it. Each is a type without its `AWS::`.
/// Compute is left out: an instance is replaced with every new image, and its data belongs on a
/// volume of its own.
#[rustfmt::skip]
const STORES: &[&str] = &[
    "APS::Workspace", "AmazonMQ::Broker", "Backup::BackupVault",
    "Backup::LogicallyAirGappedBackupVault", "Cassandra::Keyspace", "Cassandra::Table",
    "CloudFront::KeyValueStore", "CloudHSM::Cluster", "CloudTrail::EventDataStore",
    "CodeArtifact::Domain", "CodeArtifact::Repository", "CodeCommit::Repository",
    "Cognito::IdentityPool", "Cognito::UserPool", "DSQL::Cluster", "DirectoryService::MicrosoftAD",
    "DirectoryService::SimpleAD", "DocDB::DBCluster", "DocDBElastic::Cluster",
    "DynamoDB::GlobalTable", "DynamoDB::Table", "EC2::Volume", "ECR::PublicRepository",
    "ECR::Repository", "EFS::FileSystem", "EMR::Cluster", "ElastiCache::CacheCluster",
    "ElastiCache::ReplicationGroup", "ElastiCache::ServerlessCache", "Elasticsearch::Domain",
    "Events::Archive", "FSx::FileSystem", "FSx::Volume", "HealthImaging::Datastore",
    "HealthLake::FHIRDatastore", "IoTAnalytics::Datastore", "KMS::Key", "KMS::ReplicaKey",
    "Kendra::Index", "Kinesis::Stream", "KinesisVideo::Stream", "Lightsail::Bucket",
    "Lightsail::Database", "Lightsail::Disk", "Logs::LogGroup", "MSK::Cluster",
    "MSK::ServerlessCluster", "MemoryDB::Cluster", "Neptune::DBCluster", "NeptuneGraph::Graph",
    "OpenSearchServerless::Collection", "OpenSearchServerless::Index", "OpenSearchService::Domain",
    "Organizations::Account", "QLDB::Ledger", "RDS::DBCluster", "RDS::DBInstance",
    "Redshift::Cluster", "RedshiftServerless::Namespace", "Rekognition::Collection", "S3::Bucket",
    "S3Express::DirectoryBucket", "S3Outposts::Bucket", "S3Tables::Table", "S3Tables::TableBucket",
    "S3Vectors::Index", "S3Vectors::VectorBucket", "SDB::Domain", "SQS::Queue",
    "SageMaker::NotebookInstance", "SecretsManager::Secret", "Serverless::SimpleTable",
    "StorageGateway::Volume", "Timestream::Database", "Timestream::InfluxDBInstance",
    "Timestream::Table",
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

/// `declared` is the resource as it is deployed, if its template is at hand.
pub fn holds_data(kind: &str, declared: Option<&Resource>) -> bool {
    // A cluster's member and a read replica hold only a copy. An `Fn::If` may come to no value.
    let names = |key| {
        let value = declared.and_then(|it| it.properties.get(key));
        value.is_some_and(|value| value.get("Fn::If").is_none() && value["Ref"] != "AWS::NoValue")
    };
    let is_copy = kind == "AWS::RDS::DBInstance"
        && (names("DBClusterIdentifier") || names("SourceDBInstanceIdentifier"));
    !is_copy && kind.strip_prefix("AWS::").is_some_and(|kind| STORES.contains(&kind))
}

/// The same, counting a nested stack, which may hold anything.
pub fn may_hold_data(resource: &Resource) -> bool {
    resource.kind == resource_type::STACK || holds_data(&resource.kind, Some(resource))
}

impl Template {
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
