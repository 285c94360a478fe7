//! A file's mode, as a number or as `chmod` spells it.

use serde_json::Value;

/// What `wanted` makes of the `current` mode. `None` when it is no mode.
pub fn resolve(wanted: &Value, current: u32, is_folder: bool) -> Option<u32> {
    let mode = match wanted {
        Value::String(text) => {
            u32::from_str_radix(text.trim_start_matches("0o"), 8).ok().or_else(|| {
                text.split(',').try_fold(current, |mode, clause| apply(clause, mode, is_folder))
            })?
        }
        // YAML has read `0644` as octal already.
        number => number.as_u64()?.try_into().ok()?,
    };
    (mode <= 0o7777).then_some(mode)
}

pub fn umask() -> u32 {
    // The only way to read it is to set it.
    let mask = rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    rustix::process::umask(mask);
    (0..9).filter(|bit| mask.bits() & (1 << bit) != 0).map(|bit| 1 << bit).sum()
}

/// One clause, such as `go-w` or `u=rwX`.
fn apply(clause: &str, mut mode: u32, is_folder: bool) -> Option<u32> {
    let (who, mut rest) = clause.split_at(clause.find(['+', '-', '='])?);
    let classes = |letter| Some([0o4700, 0o2070, 0o1007, 0o7777]["ugoa".find(letter)?]);
    let affected = if who.is_empty() {
        0o7777
    } else {
        who.chars().try_fold(0, |all, letter| Some(all | classes(letter)?))?
    };
    let allowed = if who.is_empty() { affected & !(umask() & 0o777) } else { affected };
    while let Some((operator, tail)) = rest.split_at_checked(1) {
        let (letters, later) = tail.split_at(tail.find(['+', '-', '=']).unwrap_or(tail.len()));
        let bits = |letter| {
            Some(match letter {
                'r' => 0o444,
                'w' => 0o222,
                'X' if !is_folder && mode & 0o111 == 0 => 0,
                'x' | 'X' => 0o111,
                's' => 0o6000,
                't' => 0o1000,
                _ => (mode >> [6, 3, 0]["ugo".find(letter)?] & 0o7) * 0o111,
            })
        };
        let bits = letters.chars().try_fold(0, |all, letter| Some(all | bits(letter)?))? & allowed;
        mode = match operator {
            "+" => mode | bits,
            "-" => mode & !bits,
            _ => mode & !affected | bits,
        };
        rest = later;
    }
    Some(mode)
}
