//! `settle selftest`.

use crate::program::{expect, settle};

#[test]
fn it_needs_consent_and_then_passes_in_the_sandbox() {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("settle-selftest.json");
    let mut command = settle();
    command.current_dir(&folder).args(["selftest", "--sandbox"]);
    expect(&mut command, 2, &["Account 123456789012, region us-east-1", "cent", "Add --yes"]);
    assert!(!report.exists());
    expect(command.arg("--yes"), 0, &[" held, 0 differed", "The report is in"]);
    let report = std::fs::read_to_string(report).unwrap();
    assert!(report.contains(r#""result": "held""#) && !report.contains("123456789012"));
}
