//! A user's folder, and settle run in it.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::program::settle;

pub struct Folder(TempDir);

impl Folder {
    /// With a `world.yml` that holds `world`, at a high speed.
    pub fn with_world(mut world: Value) -> Self {
        world["speed"] = 2000.into();
        Self(tempfile::tempdir().unwrap()).with("world.yml", world)
    }

    pub fn with(self, name: &str, content: impl ToString) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content.to_string()).unwrap();
        self
    }

    /// A cloud assembly in `folder`, with one stack. `more` is laid over its artifact.
    pub fn with_assembly(self, folder: &str, stack: &str, template: &Value, more: Value) -> Self {
        let mut artifact = json!({
            "type": "aws:cloudformation:stack",
            "environment": "aws://unknown-account/unknown-region",
            "properties": {"templateFile": "template.json"},
        });
        artifact.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let assets = json!({"type": "cdk:asset-manifest", "properties": {"file": "assets.json"}});
        let manifest =
            json!({"version": "55.0.0", "artifacts": {stack: artifact, "Assets": assets}});
        self.with(&format!("{folder}/manifest.json"), manifest)
            .with(&format!("{folder}/template.json"), template)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `words` are split at spaces. The folder is also the home.
    pub fn settle(&self, words: &str) -> Command {
        let mut command = settle();
        command.current_dir(self.0.path()).env("HOME", self.0.path()).args(words.split(' '));
        command
    }

    pub fn sandboxed(&self, words: &str) -> Command {
        self.settle(&format!("{words} --sandbox=world.yml"))
    }
}

pub fn template(resources: Value) -> Value {
    json!({"Resources": resources})
}

pub fn topic() -> Value {
    template(json!({"Topic": {"Type": "AWS::SNS::Topic"}}))
}
