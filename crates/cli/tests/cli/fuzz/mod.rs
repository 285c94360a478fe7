//! Feeds changed samples to every parser that settle has of its own. Any answer will do but a
//! panic, a hang or an overflowing stack.
//!
//! `SETTLE_FUZZ_CASES` sets the number of cases in each test, and `SETTLE_FUZZ_SEED` picks others.

mod documents;
mod playbooks;
mod replies;

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use fastrand::Rng;

/// What upsets parsers, whatever their language.
const AWKWARD: [&str; 24] = [
    "é",
    "😀",
    "İ",
    "ß",
    "\u{feff}",
    "\u{a0}",
    "\u{2028}",
    "\0",
    "\r",
    "\r\n",
    "\n",
    "\t",
    " ",
    "\\",
    "'",
    "\"",
    "-1",
    "0",
    "1e999",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    ".nan",
    "99999999999999999999",
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Tries what `make` gives. The case in hand is kept in `target/tmp/fuzz-NAME`, since a hang or an
/// overflow cannot report it.
fn fuzz(name: &str, mut make: impl FnMut(&mut Rng) -> Vec<u8>, attempt: impl Fn(&[u8])) {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{name}"));
    let kept = std::fs::File::create(kept).unwrap();
    let mut random = Rng::with_seed(setting("SETTLE_FUZZ_SEED", 1));
    let mut panics = BTreeMap::new();
    for _ in 0..setting("SETTLE_FUZZ_CASES", 300) {
        let case = make(&mut random);
        kept.write_all_at(&case, 0).and_then(|()| kept.set_len(case.len() as u64)).unwrap();
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| attempt(&case))) {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            panics.insert(
                (message.to_owned(), case.len()),
                String::from_utf8_lossy(&case).into_owned(),
            );
        }
    }
    assert!(panics.is_empty(), "{panics:#?}");
}

/// Tries changed samples. `words` are the language's own, with spaces between them.
fn fuzz_samples(name: &str, samples: &[impl AsRef<str>], words: &str, attempt: impl Fn(&[u8])) {
    assert!(!samples.is_empty());
    let make = |random: &mut Rng| {
        let [sample, other] = [(); 2].map(|()| random.choice(samples).unwrap().as_ref());
        changed(random, sample, other, words)
    };
    fuzz(name, make, attempt);
}

fn changed(random: &mut Rng, sample: &str, other: &str, words: &str) -> Vec<u8> {
    let words: Vec<_> = words.split(' ').chain(AWKWARD).collect();
    let mut bytes = sample.as_bytes().to_vec();
    for _ in 0..random.usize(1..=3) {
        let word = random.choice(&words).unwrap().as_bytes();
        let start = random.usize(..=bytes.len());
        let stretch = start..random.usize(start..=bytes.len().min(start + 12));
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric();
        let before = bytes[..start].iter().rev().take_while(is_part).count();
        let whole_word = start - before..start + bytes[start..].iter().take_while(is_part).count();
        let (place, new) = match random.u8(..20) {
            0..7 => (whole_word, word.to_vec()),
            7..11 => (start..start, word.to_vec()),
            11..14 => (stretch, Vec::new()),
            14..16 => {
                (stretch, other.bytes().skip(random.usize(..=other.len())).take(40).collect())
            }
            16 => (start..bytes.len(), Vec::new()),
            17 => (start..start, vec![random.u8(..)]),
            18 => (start..start, word.repeat(1 << random.u8(1..13))),
            _ => (start..start, bytes[stretch].repeat(1 << random.u8(1..13))),
        };
        bytes.splice(place, new);
    }
    bytes
}

/// The text of the small files under these folders of the repository that `is_wanted`.
fn samples(folders: &[&str], is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut open: Vec<PathBuf> = folders.iter().map(|folder| top.join(folder)).collect();
    let mut found = Vec::new();
    while let Some(path) = open.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => open.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => found.extend(std::fs::read_to_string(path).ok()),
        }
    }
    found.retain(|text| text.len() < 50_000 && is_wanted(text));
    found.sort();
    found
}
