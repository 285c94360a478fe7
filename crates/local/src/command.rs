//! `command` and `shell`.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use jiff::Timestamp;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;

use crate::options::{Declared, Kind, Options};
use crate::outcome::{Explained, Outcome, Result, Verdict};
use crate::{Step, Task};

pub const INLINE_OPTIONS: &[&str] = &[
    "creates",
    "removes",
    "chdir",
    "executable",
    "warn",
    "stdin",
    "stdin_add_newline",
    "strip_empty_ends",
];

/// How long an interrupted command may take to tidy up.
const GRACE: Duration = Duration::from_secs(5);
/// A program that was left in the background holds the pipes open, and is not waited for.
const LAST_WORDS: Duration = Duration::from_secs(1);
const LARGEST_OUTPUT: u64 = 64 << 20;
const NO_TERMINAL: &str = "the command was ended because it asked for the terminal, which a task does not have; \
    give it the answer through 'stdin', a file or its environment, or turn its prompt off";

const SHARED: &[Declared] = &[
    ("cmd", Kind::Text),
    ("chdir", Kind::Path),
    ("creates", Kind::Path),
    ("removes", Kind::Path),
    ("stdin", Kind::Text),
    ("stdin_add_newline", Kind::Switch),
    ("strip_empty_ends", Kind::Switch),
];

pub const COMMAND: Step = Step {
    name: "ansible.builtin.command",
    options: &[
        SHARED,
        &[
            ("argv", Kind::List),
            ("expand_argument_vars", Kind::Switch),
            ("executable", Kind::Unsupported),
        ],
    ],
    run: |options, task| Box::pin(command(options, task)),
};

pub const SHELL: Step = Step {
    name: "ansible.builtin.shell",
    options: &[SHARED, &[("executable", Kind::Text)]],
    run: |options, task| Box::pin(shell(options, task)),
};

async fn command(options: &Options, task: &Task<'_>) -> Result {
    let words = match (options.list("argv"), options.text("cmd")) {
        (Some(_), Some(_)) => return Err(Outcome::refused("give a command or 'argv', not both")),
        (Some(words), None) => words.into_iter().map(str::to_owned).collect(),
        (None, _) => settle_python::split_words(options.required("cmd")?)
            .ok_or_else(|| Outcome::refused("a quote in the command is not closed"))?,
    };
    let expands = options.switch("expand_argument_vars", true);
    let expanded =
        words.iter().map(|word| if expands { task.expanded(word) } else { word.clone() });
    run(expanded.collect(), words.into(), options, task).await
}

async fn shell(options: &Options, task: &Task<'_>) -> Result {
    let script = options.required("cmd")?;
    let words = [options.text("executable").unwrap_or("/bin/sh"), "-c", script];
    run(words.map(str::to_owned).into(), script.into(), options, task).await
}

/// Runs the `validate` command of `copy` and `template`, in which `%s` stands for `file`.
pub async fn validate(line: &str, file: &Path, task: &Task<'_>) -> Result<()> {
    let fields = line.replace("%%", "");
    if !fields.contains("%s") || fields.matches('%').count() > 1 {
        return Err(Outcome::failed("'validate' must hold %s once, and %% for any other %"));
    }
    // The path goes in last, so that it stays one word whatever it holds.
    let with_path = |word: &String| {
        let word = task.expanded(word);
        let parts = word.split("%%").map(|part| part.replace("%s", &file.to_string_lossy()));
        parts.collect::<Vec<_>>().join("%")
    };
    let words = settle_python::split_words(line);
    let words = words.ok_or_else(|| Outcome::refused("a quote in 'validate' is not closed"))?;
    let words = words.iter().map(with_path).collect();
    let whole_output = Map::from_iter([("strip_empty_ends".to_owned(), false.into())]);
    let options = Options::new(&[SHARED], &whole_output, task)
        .map_err(|problem| Outcome::refused(problem.message))?;
    let ran = run(words, line.into(), &options, task).await?;
    if ran.verdict == Verdict::Settled {
        return Ok(());
    }
    let field = |name: &str| ran.result.get(name).cloned().unwrap_or_default();
    let printed =
        ["stdout", "stderr", "stdout_lines", "stderr_lines"].map(|name| (name, field(name)));
    let failure = Outcome::failed("failed to validate").with("exit_status", field("rc"));
    Err(failure.and(Value::from_iter(printed)))
}

async fn run(words: Vec<String>, shown: Value, options: &Options, task: &Task<'_>) -> Result {
    let Some((program, arguments)) = words.split_first() else {
        return Err(Outcome::refused("there is no command"));
    };
    let blank = json!({"cmd": shown, "rc": null, "start": null, "end": null, "delta": null});
    let printing = |outcome: Outcome, stdout: &str, stderr: &str| {
        let lines = |text: &str| {
            text.replace("\r\n", "\n")
                .split_terminator(settle_python::LINE_BREAKS)
                .collect::<Value>()
        };
        outcome.and(json!({"stdout": stdout, "stderr": stderr, "stdout_lines": lines(stdout), "stderr_lines": lines(stderr)}))
    };
    let folder =
        options.text("chdir").map_or_else(|| task.folder.to_owned(), |folder| task.path(folder));
    if !folder.is_dir() {
        return Err(printing(
            Outcome::failed(format!("there is no folder {}", folder.display())).and(blank),
            "",
            "",
        ));
    }
    if let Some(reason) = needless(options, &folder)? {
        let outcome = Outcome::settled(false)
            .and(blank)
            .with("rc", 0)
            .with("msg", format!("not run, since {reason}"));
        return Ok(printing(outcome, &format!("skipped, since {reason}"), ""));
    }
    if task.check_mode {
        let is_decided = options.text("creates").or(options.text("removes")).is_some();
        let outcome = Outcome::settled(is_decided)
            .and(blank)
            .with("rc", 0)
            .with("msg", "not run in check mode");
        return Ok(printing(
            if is_decided { outcome } else { outcome.with("skipped", true) },
            "",
            "",
        ));
    }

    let input = options.text("stdin").filter(|input| !input.is_empty());
    let input = input.map(|input| {
        format!("{input}{}", if options.switch("stdin_add_newline", true) { "\n" } else { "" })
    });
    let mut command =
        Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
    command
        .arg0(program)
        .args(arguments)
        .current_dir(&folder)
        .env_clear()
        .envs(&task.environment)
        .env("PWD", task.folder);
    command
        .stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let start = Timestamp::now();
    // In a group of its own, so that an interruption reaches all that it has started.
    let mut child = command.process_group(0).spawn().map_err(|error| {
        let failure = Outcome::failed(format!("cannot run {program}: {error}"));
        let line = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        printing(failure.with("cmd", line).with("rc", error.raw_os_error()), "", "")
    })?;
    let (status, output) = converse(&mut child, input, task).await?;
    let end = Timestamp::now();

    let code = status.code().or(status.signal().map(|signal| -signal));
    let mut outcome = Outcome::settled(true).and(blank).with("rc", code).with("msg", "");
    if !status.success() {
        outcome =
            Outcome { verdict: Verdict::Failed, ..outcome.with("msg", "non-zero return code") };
    }
    let [stdout, stderr] = output.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let ends: &[char] = if options.switch("strip_empty_ends", true) { &['\r', '\n'] } else { &[] };
    let clock = |moment: Timestamp| moment.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
    let took = end.duration_since(start);
    let delta = format!(
        "{}:{:02}:{:02}.{:06}",
        took.as_hours(),
        took.as_mins() % 60,
        took.as_secs() % 60,
        took.subsec_micros()
    );
    let outcome = outcome.and(json!({"start": clock(start), "end": clock(end), "delta": delta}));
    Ok(printing(outcome, stdout.trim_end_matches(ends), stderr.trim_end_matches(ends)))
}

/// Why `creates` or `removes` spares the command.
fn needless(options: &Options, folder: &Path) -> Result<Option<String>> {
    for (option, state, spared_if) in
        [("creates", "exists", true), ("removes", "does not exist", false)]
    {
        let Some(pattern) = options.text(option).filter(|pattern| !pattern.is_empty()) else {
            continue;
        };
        let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy()))
            .join(pattern.replace("**", "*"));
        let rules =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let mut found = glob::glob_with(&whole.to_string_lossy(), rules)
            .or_cannot("use the pattern", pattern)?;
        if found.next().is_some() == spared_if {
            return Ok(Some(format!("{pattern} {state}")));
        }
    }
    Ok(None)
}

/// Feeds the child and collects its stdout and stderr until it ends.
async fn converse(
    child: &mut Child,
    input: Option<String>,
    task: &Task<'_>,
) -> Result<(ExitStatus, [Vec<u8>; 2])> {
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut printed, mut complained) = (Vec::new(), Vec::new());
    let feed = async {
        if let Some((mut stdin, input)) = stdin.zip(input) {
            // A command need not read its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let mut pipes = Box::pin(async {
        tokio::join!(feed, collect(stdout, &mut printed), collect(stderr, &mut complained))
    });
    let leader = leader(child);
    let finished = async {
        tokio::select! {
            _ = &mut pipes => child.wait().await,
            status = child.wait() => {
                let _ = timeout(LAST_WORDS, &mut pipes).await;
                status
            }
        }
    };
    let ended = task.unless_interrupted(async {
        tokio::select! {
            status = finished => Ok(status),
            Some(()) = prompt(leader) => Err(Outcome::failed(NO_TERMINAL).with("changed", true)),
        }
    });
    let ended = ended.await.flatten();
    if ended.is_err() {
        stop(child).await;
    }
    drop(pipes);
    let status = ended?.or_cannot("wait for", "the command")?;
    if printed.len().max(complained.len()) as u64 > LARGEST_OUTPUT {
        let message = format!(
            "the command ran, but printed more than {} MiB; send its output to a file",
            LARGEST_OUTPUT >> 20
        );
        return Err(Outcome::failed(message).with("changed", true));
    }
    Ok((status, [printed, complained]))
}

/// Keeps reading past the limit, so that the command can finish.
async fn collect(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) {
    if let Some(mut pipe) = pipe {
        let _ = (&mut pipe).take(LARGEST_OUTPUT + 1).read_to_end(bytes).await;
        let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }
}

fn leader(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

/// Returns once the command has asked for the terminal. Its group is in the background, so the
/// system then stops all of it, and nothing would let it go on.
async fn prompt(leader: Option<Pid>) -> Option<()> {
    let (leader, mut changes) = (leader?, signal(SignalKind::child()).ok()?);
    let asking = [Signal::TTIN, Signal::TTOU].map(Signal::as_raw);
    loop {
        let state = waitid(WaitId::Pid(leader), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
        let cause = state.ok()?.and_then(|state| state.stopping_signal());
        if cause.is_some_and(|cause| asking.contains(&cause)) {
            return Some(());
        }
        changes.recv().await?;
    }
}

async fn stop(child: &mut Child) {
    let Some(group) = leader(child) else { return };
    for signal in [Signal::TERM, Signal::KILL] {
        // The group may be gone already.
        let _ = kill_process_group(group, signal);
        // A program that is stopped handles no signal until it goes on.
        let _ = kill_process_group(group, Signal::CONT);
        if timeout(GRACE, child.wait()).await.is_ok() {
            return;
        }
    }
}
