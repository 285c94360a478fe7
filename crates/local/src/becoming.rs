//! Runs a program as another user, through `sudo` or `su`, and exchanges lines with it.

use std::process::Stdio;

use futures_util::future::BoxFuture;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

/// The line with which the program says that it has started, and now reads its request.
pub const READY: &str = "settle is ready for its task";
const PROMPT: &str = "[settle] password: ";

pub struct Way<'a> {
    pub user: &'a str,
    /// `sudo` or `su`.
    pub method: &'a str,
    pub program: Option<&'a str>,
    pub flags: Option<&'a str>,
    pub password: Option<&'a str>,
}

impl Way<'_> {
    /// Ansible does not go through `sudo` to stay who it is.
    pub fn is_needless(&self) -> bool {
        uzers::get_current_username().is_some_and(|name| name == self.user)
    }

    /// The program is started by `/bin/sh`, as Ansible's modules are, so the same rules allow it.
    fn words(&self, program: &[&str]) -> Result<Vec<String>, String> {
        let split = |name: &str, text: &str| {
            settle_python::split_words(text).ok_or(format!("a quote in '{name}' is not closed"))
        };
        let script = shlex::try_join(program.iter().copied()).map_err(|it| it.to_string())?;
        let script = format!("exec {script}");
        let mut words = split("become_exe", self.program.unwrap_or(self.method))?;
        if self.user.starts_with('-') {
            return Err("'become_user' is not a user's name".into());
        }
        if self.method == "su" {
            words.extend(split("become_flags", self.flags.unwrap_or_default())?);
            words.extend([self.user, "-c", &script].map(str::to_owned));
            return Ok(words);
        }
        let mut flags = split("become_flags", self.flags.unwrap_or("-H -S -n"))?;
        if self.password.is_some() {
            flags.retain(|flag| !matches!(flag.as_str(), "-n" | "--non-interactive"));
            flags.extend(["-S", "-p", PROMPT].map(str::to_owned));
        }
        words.extend(flags);
        words.extend(["-u", self.user, "/bin/sh", "-c", &script].map(str::to_owned));
        Ok(words)
    }

    /// Gives the program one line, and passes on each line that it prints until it ends. An
    /// interruption closes its input. An error means that it never got the request.
    pub async fn run(
        &self,
        program: &[&str],
        request: &str,
        mut interrupt: BoxFuture<'_, ()>,
        hear: &mut dyn FnMut(&str),
    ) -> Result<String, String> {
        let words = self.words(program)?;
        let (first, rest) = words.split_first().ok_or("'become_exe' is empty")?;
        let mut command = Command::new(first);
        command.args(rest).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| format!("cannot run {first}: {error}"))?;
        let mut input = child.stdin.take();
        let pipes = child.stdout.take().zip(child.stderr.take());
        let (output, mut errors) = pipes.ok_or("its output cannot be read")?;
        let (mut lines, mut complaints) = (BufReader::new(output).lines(), Vec::new());
        let (mut has_started, mut may_complain, mut prompts) = (false, true, 0);
        let mut is_interrupted = false;
        loop {
            let mut answer = None;
            tokio::select! {
                biased;
                read = errors.read_buf(&mut complaints), if may_complain => {
                    may_complain = read.is_ok_and(|count| count > 0);
                    let asked = String::from_utf8_lossy(&complaints).to_lowercase();
                    let asked = asked.matches("password: ").count();
                    if !has_started && asked > prompts {
                        // A second prompt means that the password is wrong.
                        answer = self.password.filter(|_| prompts == 0);
                        input = input.filter(|_| answer.is_some());
                        prompts = asked;
                    }
                }
                line = lines.next_line() => match line {
                    Ok(Some(line)) if has_started => hear(&line),
                    Ok(Some(line)) if line == READY && input.is_some() => {
                        (has_started, answer) = (true, Some(request));
                    }
                    Ok(Some(_)) => {}
                    _ => break,
                },
                () = &mut interrupt, if !is_interrupted => (is_interrupted, input) = (true, None),
            }
            if let Some((input, answer)) = input.as_mut().zip(answer) {
                // If it has ended, its complaint says why.
                let _ = input.write_all(format!("{answer}\n").as_bytes()).await;
            }
        }
        drop(input);
        let status = child.wait().await.map_err(|error| error.to_string())?;
        if !has_started {
            let _ = errors.read_to_end(&mut complaints).await;
        }
        let said = String::from_utf8_lossy(&complaints).replace(PROMPT, "");
        let said = format!("{first} ended with {status}. {}", said.trim());
        match (has_started, self.password) {
            (true, _) => Ok(said),
            (false, Some(_)) if prompts > 1 => Err("the password is wrong".into()),
            (false, None) if said.to_lowercase().contains("password") => {
                Err(format!("{said}\nGive the password in the variable 'ansible_become_password'."))
            }
            (false, _) => Err(said),
        }
    }
}
