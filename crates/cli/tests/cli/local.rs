use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::process::{Command, Stdio};

use crate::run::{session, settle};

#[test]
fn the_sandbox_refuses_what_could_leave_it() {
    let tasks = "
  - copy: {dest: made, content: a}
  - command: 'true'
  - shell: 'true'
  - uri: {url: 'http://127.0.0.1:9'}
  - wait_for: {port: 9}
  - wait_for: {path: made}
  - copy: {dest: made, content: a, validate: 'true %s'}";
    insta::assert_snapshot!(session(tasks, &["--sandbox"]));
}

#[test]
fn a_port_that_comes_from_a_template_is_refused_when_it_is_reached() {
    let printed = session("\n  - wait_for: \"{{ {'port': 9, 'timeout': 1} }}\"", &["--sandbox"]);
    assert!(printed.contains("--allow-commands"), "{printed}");
}

#[test]
fn allowed_commands_get_the_sandbox_in_place_of_the_users_aws() {
    let tasks = "
  - shell: export -p
    environment: {AWS_SESSION_TOKEN: real, AWS_ENDPOINT_URL_S3: real, COPY: '{{ ansible_env.AWS_PROFILE | d }}'}
    register: shell
  - assert: {that: [\"'real' not in shell.stdout\", shell.stdout is search('AWS_CONFIG_FILE=./dev/null')]}
  - uri:
      url: '{{ ansible_env.AWS_ENDPOINT_URL }}'
      method: POST
      body: Action=GetCallerIdentity&Version=2011-06-15
      headers: {Authorization: 'AWS4-HMAC-SHA256 Credential=sandbox/20260101/{{ ansible_env.AWS_REGION }}/sts/aws4_request'}
      return_content: true
    register: reply
  - assert: {that: \"'<Account>' in reply.content\"}";
    let (mut command, _folder) = settle(tasks, &["--sandbox", "--allow-commands"]);
    let output = command
        .envs([("AWS_PROFILE", "real"), ("AWS_SECRET_ACCESS_KEY", "real")])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn a_failed_command_shows_what_it_printed() {
    insta::assert_snapshot!(session("\n  - shell: echo one; echo two; echo oh >&2; exit 3", &[]));
}

#[test]
fn bad_options_are_refused_before_the_run() {
    let tasks = "
  - copy: {dest: a, contnet: a, checksum: b, force: perhaps}
  - file: {path: a, state: folder}";
    insta::assert_snapshot!(session(tasks, &[]));
}

#[test]
fn a_missing_option_is_refused_before_the_run() {
    let (mut command, folder) =
        settle("\n  - file: {name: made, state: touch}\n  - template: {src: more.yml}", &[]);
    let complaint = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(complaint.contains("template: `dest` is required"), "{complaint}");
    assert!(!folder.path().join("made").exists());
}

#[test]
fn check_mode_shows_the_diff_and_changes_nothing() {
    let tasks = "
  - template: {src: more.yml, dest: site.yml}
  - copy: {src: more.yml, dest: new/}
  - file: {path: more.yml, state: absent}
  - file: {path: a/b, state: directory}
  - file: {path: touched, state: touch}
  - file: {path: link, src: more.yml, state: link}
  - tempfile: {path: .}
  - shell: ': > ran'";
    let (mut command, folder) = settle(tasks, &["--check", "--diff"]);
    let output = command.output().unwrap();
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
    insta::assert_snapshot!(String::from_utf8(output.stdout).unwrap());
}

#[test]
fn a_file_is_replaced_whole_and_keeps_its_mode() {
    let (mut command, folder) = settle("\n  - copy: {dest: more.yml, content: new}", &[]);
    let path = folder.path().join("more.yml");
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o640)).unwrap();
    let reader = std::fs::File::open(&path).unwrap();
    assert!(command.output().unwrap().status.success());
    assert_eq!(std::io::read_to_string(reader).unwrap(), "- debug: {var: item}");
    assert_eq!(
        (std::fs::read_to_string(&path).unwrap().as_str(), path.metadata().unwrap().mode() & 0o777),
        ("new", 0o640)
    );
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
}

/// The URL of a server that answers one request with this status, and no body.
fn answering(status: u16) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty).unwrap();
        write!(stream, "HTTP/1.1 {status} Status\r\nContent-Length: 0\r\n\r\n").unwrap();
    });
    url
}

#[test]
fn a_download_that_is_not_modified_keeps_the_file() {
    let url = answering(304);
    let tasks = format!("\n  - uri: {{url: '{url}', dest: more.yml, status_code: [200, 304]}}");
    let (mut command, folder) = settle(&tasks, &[]);
    assert!(command.output().unwrap().status.success());
    let kept = std::fs::read_to_string(folder.path().join("more.yml")).unwrap();
    assert_eq!(kept, "- debug: {var: item}");
}

#[test]
fn a_download_does_not_replace_a_pipe_or_a_device() {
    let url = answering(200);
    let (mut command, folder) = settle(&format!("\n  - uri: {{url: '{url}', dest: pipe}}"), &[]);
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert_eq!(command.output().unwrap().status.code(), Some(1));
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
}

#[test]
fn an_empty_path_does_not_mean_the_playbooks_folder() {
    let (mut command, folder) = settle("\n  - file: {path: '', state: absent}", &[]);
    assert_eq!(command.output().unwrap().status.code(), Some(2));
    assert!(folder.path().join("site.yml").exists());
}

#[test]
fn an_interruption_reaches_the_running_command() {
    let script = "trap ': > tidied; exit' TERM; echo > started; while :; do /bin/sleep 1; done";
    let (mut command, folder) = settle(&format!("\n  - shell: \"{script}\""), &[]);
    let started = folder.path().join("started");
    assert!(Command::new("mkfifo").arg(&started).status().unwrap().success());
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    BufReader::new(std::fs::File::open(started).unwrap()).lines().next().unwrap().unwrap();
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(folder.path().join("tidied").exists());
}

#[test]
fn a_command_gets_its_words_as_under_ansible() {
    let tasks = r#"
  - command:
      cmd: printf '%s|' pa$$ ${UNSET:-b} "\$1\`" $SET/é$SETé ~root/x ~no-such-user
    environment: {SET: a}
    register: printed
  - debug: {var: printed.stdout}
  - assert:
      that:
        - printed.stdout.split('|')[:4] == expected
        - printed.stdout is search('[|]/[^|]*x[|]~no-such-user')
        - "'$$' | expandvars == '$$'"
    vars:
      expected: [pa$$, '${UNSET:-b}', '\$1\`', a/éaé]"#;
    let printed = session(tasks, &[]);
    assert!(printed.starts_with("exit status: 0"), "{printed}");
}

#[test]
fn a_new_private_key_and_a_roles_credentials_reach_files_and_commands_unprinted() {
    let tasks = "
  - {ec2_key: {name: deploy}, register: made}
  - sts_assume_role:
      role_arn: arn:aws:iam::123456789012:role/cdk-hnb659fds-lookup-role-123456789012-us-east-1
      role_session_name: release
    register: assumed
  - copy: {dest: '{{ folder }}/key', content: '{{ made.key.private_key }}'}
  - copy: {dest: '{{ folder }}/token', content: 'token={{ assumed.sts_creds.session_token }}'}
  - shell: echo secret={{ assumed.sts_creds.secret_key }} | tee {{ folder }}/secret";
    for form in ["-vvv", "--json"] {
        let saved = tempfile::tempdir().unwrap();
        let folder = format!("folder={}", saved.path().display());
        let flags = ["--sandbox", "--allow-commands", "--diff", form, "-e", &folder];
        let (mut command, _folder) = settle(tasks, &flags);
        let output = command.output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{printed}");
        for file in ["key", "token", "secret"] {
            let text = std::fs::read_to_string(saved.path().join(file)).unwrap();
            let secret = text.split(['=', '\n']).nth(1).unwrap();
            assert!(secret.len() >= 40 && !printed.contains(secret), "{file}: {printed}");
        }
    }
}
