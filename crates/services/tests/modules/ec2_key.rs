use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, How, with};

const MODULE: &str = "ec2_key";
const OLD: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIATe9tQ92axh454JCxQZ5RqjW3Oz6bNbP6KW9Ppqbcjx";
const NEW: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOoLPobW5FUCb9Zj/J6t5TRrTBBn9onx6YwoXXqZ205R";

fn deploy(more: Value) -> Value {
    with(json!({"name": "deploy"}), more)
}

fn with_old_key(faults: &str) -> Account {
    Account::new(&format!(
        "key_pairs: [{{name: deploy, public_key: {OLD}, tags: {{team: shop}}}}]\nfaults: [{faults}]"
    ))
}

/// Every key pair in the account.
fn keys(account: &Account) -> Vec<Value> {
    account.ask("DescribeKeyPairs", json!({"IncludePublicKey": true}))["KeyPairs"]
        .as_array()
        .unwrap()
        .clone()
}

#[track_caller]
fn assert_only_key(account: &Account, public: &str) {
    let found: Vec<Value> = keys(account).iter().map(|key| key["PublicKey"].clone()).collect();
    assert_eq!(found, [format!("{public} deploy\n")]);
}

#[tokio::test(start_paused = true)]
async fn a_private_key_is_returned_once_and_never_printed() {
    let account = Account::new("");
    let ran = account.converges(MODULE, deploy(json!({"tags": {"Shard": 12}}))).await;
    let private = ran["key"]["private_key"].as_str().unwrap();
    assert!(!ran.printed().contains(private.lines().nth(1).unwrap()), "{}", ran.printed());
    assert_eq!((&ran["msg"], &ran["key"]["type"]), (&json!("key pair created"), &json!("rsa")));
    let again = account.run(MODULE, deploy(json!({}))).await.unchanged();
    assert_eq!(with(again["key"].clone(), json!({"private_key": private})), ran["key"]);

    let ran = account.converges(MODULE, deploy(json!({"key_type": "ed25519"}))).await;
    assert!(ran["key"]["private_key"].is_string());
    assert_eq!(
        (&ran["key"]["type"], &ran["key"]["tags"]),
        (&json!("ed25519"), &json!({"Shard": "12"}))
    );
    let ran = account.converges(MODULE, deploy(json!({"state": "absent"}))).await;
    assert_eq!((&ran["msg"], keys(&account).len()), (&json!("key deleted"), 0));
}

#[tokio::test(start_paused = true)]
async fn the_file_is_private_and_an_earlier_one_is_kept() {
    let (account, folder) = (Account::new(""), tempfile::tempdir().unwrap());
    let (path, link) = (folder.path().join("key.pem"), folder.path().join("link"));
    fs::write(&path, "the only copy").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    symlink(&path, &link).unwrap();
    let ran = account.converges(MODULE, deploy(json!({"file_name": link}))).await;
    assert_eq!(ran["key"].get("private_key"), None);
    assert!(link.is_symlink() && fs::read_to_string(&path).unwrap().contains("PRIVATE KEY"));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let earlier =
        folder.path().join(format!("key.before-{}.pem", ran["key"]["id"].as_str().unwrap()));
    assert_eq!(fs::metadata(&earlier).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_to_string(earlier).unwrap(), "the only copy");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);

    let ran = account
        .run(MODULE, deploy(json!({"file_name": folder.path().join("other")})))
        .await
        .unchanged();
    assert!(ran["warnings"][0].as_str().unwrap().contains("was not written"));
}

#[tokio::test(start_paused = true)]
async fn a_file_that_cannot_be_written_stops_the_task_before_any_change() {
    let (account, folder) = (with_old_key(""), tempfile::tempdir().unwrap());
    for path in [folder.path().join("no/such/folder"), folder.path().to_owned()] {
        let ran = account.run(MODULE, deploy(json!({"key_type": "rsa", "file_name": path}))).await;
        ran.ends(Verdict::Refused, &["Cannot save a private key"]);
    }
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_cannot_be_saved_after_all_is_undone() {
    let (account, folder) = (
        with_old_key("{kind: delay, seconds: 10, operation: CreateKeyPair}"),
        tempfile::tempdir().unwrap(),
    );
    let arguments = deploy(json!({"key_type": "rsa", "file_name": folder.path().join("key.pem")}));
    let (ran, ()) = tokio::join!(account.run(MODULE, arguments), async {
        account.pass(5).await;
        folder.close().unwrap();
    });
    ran.ends(Verdict::Failed, &["could not be saved", "put back"]);
    assert_only_key(&account, OLD);
}

#[tokio::test(start_paused = true)]
async fn a_lost_private_key_is_a_failure_that_deletes_nothing() {
    // In the second, the key pair shows too late, and a second attempt meets it.
    for lag in [0, 35] {
        let lost = "{kind: lose_reply, operation: CreateKeyPair, count: 1}";
        let account = Account::new(&format!("faults: [{lost}, {{kind: stale, seconds: {lag}}}]"));
        let ran = account.run(MODULE, deploy(json!({}))).await;
        let id = keys(&account)[0]["KeyPairId"].as_str().unwrap().to_owned();
        let command = format!("aws ec2 delete-key-pair --key-pair-id {id}");
        assert_eq!(ran.ends(Verdict::Failed, &["was lost", &command])["changed"], true);
        assert_eq!(account.count("DeleteKeyPair"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_request_is_sent_again() {
    let account =
        Account::new("faults: [{kind: lose_request, operation: CreateKeyPair, count: 1}]");
    assert!(
        account.run(MODULE, deploy(json!({}))).await.changed()["key"]["private_key"].is_string()
    );
}

#[tokio::test(start_paused = true)]
async fn a_key_that_a_stale_read_hid_is_left_alone() {
    let account =
        with_old_key("{kind: error, code: InvalidKeyPair.NotFound, message: no, count: 1}");
    account.run(MODULE, deploy(json!({}))).await.unchanged();
    assert_only_key(&account, OLD);
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_back_does_not_cost_the_private_key() {
    let account =
        Account::new("faults: [{kind: expired_token, operation: DescribeKeyPairs, skip: 1}]");
    let ran = account.run(MODULE, deploy(json!({}))).await.changed();
    assert!(ran["key"]["private_key"].is_string() && ran["warnings"][0].is_string());
}

#[tokio::test(start_paused = true)]
async fn the_same_key_costs_no_write_and_still_gets_its_tags() {
    let account = with_old_key("");
    let saved = format!("\u{feff}{OLD} another comment\r\n");
    account.check(MODULE, deploy(json!({"key_material": saved}))).await.unchanged();
    account.run(MODULE, deploy(json!({"key_material": saved}))).await.unchanged();
    assert_eq!(account.writes(), 0);
    let ran =
        account.converges(MODULE, deploy(json!({"key_material": OLD, "tags": {"a": "b"}}))).await;
    assert_eq!((&ran["key"]["tags"], account.count("ImportKeyPair")), (&json!({"a": "b"}), 0));
}

#[tokio::test(start_paused = true)]
async fn a_key_in_another_form_is_compared_by_aws() {
    let account = with_old_key("");
    let body = OLD.split(' ').nth(1).unwrap();
    let material =
        format!("---- BEGIN SSH2 PUBLIC KEY ----\n{body}\n---- END SSH2 PUBLIC KEY ----\n");
    account.run(MODULE, deploy(json!({"key_material": material}))).await.unchanged();
    let tagged = deploy(json!({"key_material": material, "tags": {"team": "web"}}));
    let ran = account.run(MODULE, tagged).await.changed();
    assert_eq!(ran["diff"]["after"], json!({"tags.team": "web"}));
    assert_only_key(&account, OLD);
}

#[tokio::test(start_paused = true)]
async fn a_key_is_replaced_through_lost_replies_and_stale_reads() {
    for faults in [
        "",
        "{kind: lose_reply, operation: ImportKeyPair}, {kind: stale, seconds: 5},
         {kind: lose_reply, operation: DeleteKeyPair, probability: 0.6}",
    ] {
        let account = with_old_key(faults);
        let ran = account.converges(MODULE, deploy(json!({"key_material": NEW}))).await;
        assert_eq!(
            (&ran["msg"], &ran["key"]["tags"]),
            (&json!("key pair updated"), &json!({"team": "shop"}))
        );
        assert_only_key(&account, NEW);
    }
}

#[tokio::test(start_paused = true)]
async fn bad_material_leaves_the_old_key_untouched() {
    let account = with_old_key("");
    let before = keys(&account);
    let ran = account.run(MODULE, deploy(json!({"key_material": &NEW[..50]}))).await;
    assert_eq!(ran.ends(Verdict::Failed, &["InvalidKey.Format", "is as it was"])["changed"], false);
    let private = "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n";
    let (calls, arguments) =
        (account.sandbox.calls().len(), deploy(json!({"key_material": private})));
    account.run(MODULE, arguments.clone()).await.ends(Verdict::Refused, &["private key"]);
    let module = settle_services::catalog::find(MODULE).unwrap();
    let shown = module.shown(arguments.as_object().unwrap().clone());
    assert!(!format!("{shown:?}").contains("hunter2"));
    assert_eq!((keys(&account), account.sandbox.calls().len()), (before, calls));
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_fails_puts_the_old_key_back() {
    let account = with_old_key("{kind: deny, operation: ImportKeyPair, skip: 1, count: 1}");
    let ran = account.run(MODULE, deploy(json!({"key_material": NEW}))).await;
    assert_eq!(
        ran.ends(Verdict::Failed, &["denied", "put back"])["key"]["tags"],
        json!({"team": "shop"})
    );
    assert_only_key(&account, OLD);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_never_leaves_the_name_without_a_key() {
    let account = with_old_key("{kind: delay, seconds: 10, operation: DeleteKeyPair, skip: 1}");
    let how = How { interrupt_after: Some(3), ..How::default() };
    account.run_with(MODULE, deploy(json!({"key_material": NEW})), how).await;
    assert_only_key(&account, NEW);
}

#[tokio::test(start_paused = true)]
async fn without_force_a_different_key_stays_with_a_warning() {
    let account = with_old_key("");
    for more in
        [json!({"key_material": NEW, "force": false}), json!({"key_type": "rsa", "force": false})]
    {
        let ran = account.run(MODULE, deploy(more)).await.unchanged();
        assert!(ran["warnings"][0].as_str().unwrap().contains("`force: false`"));
    }
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_link_to_a_file_that_does_not_exist_yet_is_followed() {
    let (account, folder) = (Account::new(""), tempfile::tempdir().unwrap());
    let link = folder.path().join("link");
    symlink("key.pem", &link).unwrap();
    account.run(MODULE, deploy(json!({"file_name": link}))).await.changed();
    assert!(link.is_symlink() && folder.path().join("key.pem").is_file());
}

#[tokio::test(start_paused = true)]
async fn tags_that_only_aws_may_set_do_not_keep_the_old_key_from_being_put_back() {
    let account = Account::new(&format!(
        "key_pairs: [{{name: deploy, public_key: {OLD}, tags: {{team: shop, 'aws:origin': stack}}}}]
permissions: {{deny: [CreateKeyPair]}}"
    ));
    let ran = account.run(MODULE, deploy(json!({"key_type": "rsa"}))).await;
    let ran = ran.ends(Verdict::Failed, &["The old public key was put back"]);
    assert_eq!(ran["key"]["tags"], json!({"team": "shop"}));
    assert_only_key(&account, OLD);
}

#[tokio::test(start_paused = true)]
async fn a_trial_key_is_deleted_although_a_stale_read_says_that_it_is_gone() {
    let account = with_old_key(
        "{kind: lose_request, operation: DeleteKeyPair, count: 1}, {kind: stale, seconds: 5}",
    );
    account.run(MODULE, deploy(json!({"key_material": NEW}))).await.changed();
    assert_only_key(&account, NEW);
}
