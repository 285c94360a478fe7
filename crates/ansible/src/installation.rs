//! The user's Ansible. Its own Python says where it looks, so that ansible.cfg, the environment
//! and site-packages count exactly as they will in the run.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::json;

use crate::Error;
use crate::tree::Tree;

const PROGRAM: &str = "ansible-playbook";
const START: &str = include_str!("../../../ansible/start.py");
/// Python puts the script's folder first in its path, but with `-c` the current one.
const AS_THE_SCRIPT: &str = "import sys\nif sys.path[0] == '': sys.path[0] = sys.argv[1]\n";
const PRINT_SETTINGS: &str = include_str!("../../../ansible/settings.py");
/// Set while a wrapper is asked for its version, in case the wrapper starts settle.
const ASKING: &str = "SETTLE_ASKING_ANSIBLE";

pub struct Ansible {
    /// `ansible-playbook`.
    pub program: PathBuf,
    /// The command that starts its Python.
    python: Vec<String>,
    /// The folder of its Python script, which is first in that Python's path.
    folder: PathBuf,
    is_wrapper: bool,
}

#[derive(Deserialize)]
pub struct Settings {
    pub(crate) collections: Vec<PathBuf>,
    /// Searched after `collections`.
    pub(crate) python: Vec<PathBuf>,
    pub(crate) vars_plugins: Vec<PathBuf>,
}

impl Ansible {
    /// Looks on the PATH, then beside `settle`, as in a virtual environment that is not activated.
    pub fn find(settle: &Path) -> Result<Self, Error> {
        let path = env::var_os("PATH").unwrap_or_default();
        let program = env::split_paths(&path)
            .chain(settle.parent().map(Path::to_owned))
            .map(|folder| Path::new(".").join(folder).join(PROGRAM))
            .find(|file| {
                file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
            })
            .ok_or(Error::NoAnsible)?;
        let script = program.canonicalize().map_err(Error::at(&program))?;
        let own = python_in_first_line(&script);
        let is_wrapper = own.is_none();
        let found = match own {
            Some(words) => Ok((words, script.parent().unwrap_or(&script).to_owned())),
            None => python_in_version(&program),
        };
        match found {
            Ok((python, folder)) => Ok(Self { program, python, folder, is_wrapper }),
            Err(reason) => Err(Error::Settings { program, reason }),
        }
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        let mut python = self.python();
        python.arg("-c").arg([AS_THE_SCRIPT, PRINT_SETTINGS].concat()).arg(&self.folder);
        output_of(&mut python)
            .and_then(|printed| Settings::read(&printed).map_err(|error| error.to_string()))
            .map_err(|reason| Error::Settings { program: self.program.clone(), reason })
    }

    /// A command that takes ansible-playbook's arguments. It first gives the settings to `mirror`
    /// on stdin, and sets the variables which that prints.
    pub fn behind(&self, mirror: &[&OsStr]) -> Result<Command, Error> {
        let plan = json!({
            "mirror": mirror.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>(),
            "program": self.program.to_string_lossy(),
            "folder": self.folder.to_string_lossy(),
            "is_wrapper": self.is_wrapper,
        });
        let mut tree = Tree::default();
        tree.file(PROGRAM.into(), START);
        tree.file("settings.py".into(), PRINT_SETTINGS);
        tree.file("plan.json".into(), plan.to_string());
        let mut python = self.python();
        python.arg(tree.write_in_cache()?.join(PROGRAM));
        Ok(python)
    }

    fn python(&self) -> Command {
        let mut python = Command::new(&self.python[0]);
        python.args(&self.python[1..]);
        python
    }
}

impl Settings {
    pub fn read(printed: &str) -> serde_json::Result<Self> {
        serde_json::from_str(printed.lines().last().unwrap_or_default())
    }
}

fn python_in_first_line(script: &Path) -> Option<Vec<String>> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(4096)).read_line(&mut line).ok()?;
    let words: Vec<_> = line.strip_prefix("#!")?.split_whitespace().map(str::to_owned).collect();
    let is_python =
        |word: &String| word.rsplit('/').next().is_some_and(|it| it.starts_with("python"));
    words.iter().any(is_python).then_some(words)
}

/// pyenv, asdf and some installers put a shell script in front. Asking costs one more start.
fn python_in_version(program: &Path) -> Result<(Vec<String>, PathBuf), String> {
    if env::var_os(ASKING).is_some() {
        return Err("it starts settle, which needs the real one first on the PATH".into());
    }
    let version = output_of(Command::new(program).arg("--version").env(ASKING, "1"))?;
    let field = |name| version.lines().find_map(|line| line.trim().strip_prefix(name));
    let python = field("python version = ")
        .and_then(|line| Some(format!("/{}", line.rsplit_once(" (/")?.1.strip_suffix(')')?)));
    let script = field("executable location = ").and_then(|file| Path::new(file).parent());
    python.zip(script).map(|(python, folder)| (vec![python], folder.to_owned())).ok_or_else(|| {
        "`--version` names no Python. settle needs ansible-core 2.15 or later".into()
    })
}

fn output_of(command: &mut Command) -> Result<String, String> {
    let name = command.get_program().display().to_string();
    let output =
        command.stdin(Stdio::null()).output().map_err(|error| format!("{name}: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    // A traceback ends with its cause.
    let complaint = String::from_utf8_lossy(&output.stderr);
    let cause = complaint.rsplit("Traceback (most recent call last):").next().unwrap_or_default();
    let lines = cause.lines().filter(|line| !line.is_empty() && !line.starts_with(' '));
    Err(format!("{} ({})", lines.collect::<Vec<_>>().join("\n"), output.status))
}
