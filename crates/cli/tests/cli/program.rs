//! The fixture of every test of the binary.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

/// `settle`, at the top of the repository, with an environment that leads only to loopback.
pub fn settle() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_settle"));
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).env_clear().envs([
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ACCESS_KEY_ID", "testing"),
        ("AWS_SECRET_ACCESS_KEY", "testing"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
    ]);
    command
}

/// Runs it, asserts its exit status and phrases in its output, and returns that output.
#[track_caller]
pub fn expect(command: &mut Command, status: i32, phrases: &[&str]) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
    text
}

/// `settle sandbox`, until this is dropped.
pub struct Served {
    server: Child,
    pub url: String,
}

impl Served {
    pub fn start(world: &str) -> Self {
        let serve = ["sandbox", "--port", "0", "--json", world];
        let server = settle().args(serve).stdout(Stdio::piped()).spawn().unwrap();
        let mut served = Self { server, url: String::new() };
        let line = BufReader::new(served.server.stdout.take().unwrap()).lines().next();
        let address: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        served.url = address["endpoint_url"].as_str().unwrap().to_owned();
        served
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

pub fn example(name: &str) -> Command {
    let mut command = settle();
    let folder = format!("examples/{name}");
    command.args([
        "run",
        &format!("{folder}/playbook.yml"),
        &format!("--sandbox={folder}/world.yml"),
    ]);
    command
}
