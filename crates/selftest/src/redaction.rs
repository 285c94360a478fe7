//! Takes out of AWS's words whatever could say whose account it is.

use settle_engine::arn::Arn;

use crate::marks::PREFIX;

const MOST_CHARACTERS: usize = 1000;

pub struct Redaction {
    /// Of users, roles, sessions and paths.
    names: Vec<String>,
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "-_+=@.:/%*".contains(letter)
}

impl Redaction {
    /// Each of `principals` is an ARN or a name.
    pub fn of<'a>(principals: impl IntoIterator<Item = &'a str>) -> Self {
        let names = principals.into_iter().flat_map(|principal| match Arn::read(principal) {
            Some(arn) => arn.resource.split('/').skip(1).collect(),
            None => vec![principal],
        });
        Self { names: names.filter(|name| !name.is_empty()).map(str::to_owned).collect() }
    }

    pub fn apply(&self, text: &str) -> String {
        // What follows this decodes to the caller's identity and policies.
        let text = text.split("Encoded authorization failure").next().unwrap_or_default();
        let mut redacted = String::new();
        for piece in text.split_inclusive(|letter| !is_in_word(letter)) {
            let word = piece.trim_end_matches(|letter| !is_in_word(letter));
            let word = word.trim_end_matches(['.', ':']);
            redacted += &self.word(word);
            redacted += &piece[word.len()..];
        }
        // A name may hold a comma, which parts words.
        for name in self.names.iter().filter(|name| !name.chars().all(is_in_word)) {
            redacted = redacted.replace(name, "[name]");
        }
        redacted.chars().take(MOST_CHARACTERS).collect()
    }

    fn word(&self, word: &str) -> String {
        if let Some(arn) = word.find("arn:").and_then(|at| Arn::read(&word[at..])) {
            return match arn.resource.contains(PREFIX) && !["iam", "sts"].contains(&arn.service) {
                true => format!("[{} {}]", arn.service, arn.resource),
                false => format!("[{} ARN]", arn.service),
            };
        }
        if word.contains("://") || word.contains('@') || word.parse::<std::net::IpAddr>().is_ok() {
            return "[address]".into();
        }
        let parts = word.split_inclusive(['/', ':']).map(|piece| {
            let part = piece.trim_end_matches(['/', ':']);
            let mask = match part {
                _ if self.names.iter().any(|name| name.eq_ignore_ascii_case(part)) => "[name]",
                _ if is_id(part) => "[id]",
                _ => return piece.to_owned(),
            };
            format!("{mask}{}", &piece[part.len()..])
        });
        parts.collect()
    }
}

/// An account's id, an access key's or a principal's, S3's id of an owner, or one of EC2's.
fn is_id(word: &str) -> bool {
    let has_run = |least: usize, test: fn(char) -> bool| {
        word.split(|letter| !test(letter)).any(|run| run.len() >= least)
    };
    has_run(12, |it| it.is_ascii_digit())
        || has_run(16, |it| it.is_ascii_uppercase() || it.is_ascii_digit())
        || has_run(64, |it| it.is_ascii_hexdigit())
        || ["vpc-", "vpce-", "subnet-", "sg-", "o-"].iter().any(|start| word.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_names_an_account_or_a_person_goes_and_the_rest_stays() {
        let redaction = Redaction::of(["arn:aws:sts::210987654321:assumed-role/Ops/kim", "a,b"]);
        let cases = [
            ("User: arn:aws:iam::999999999999:user/lee is not.", "User: [iam ARN] is not."),
            ("Role ops (kim) of 210987654321.", "Role [name] ([name]) of [id]."),
            ("role/a,b with ASIAIOSFODNN7EXAMPLE in vpc-0a1b", "role/[name] with [id] in [id]"),
            (
                "'arn:aws:ecs:r:210987654321:cluster/settle-selftest-1'",
                "'[ecs cluster/settle-selftest-1]'",
            ),
            ("https://a.example/b kim@example.com 10.0.0.1", "[address] [address] [address]"),
            ("No. Encoded authorization failure message: abc", "No. "),
            ("NoSuchKey: Die Größe, Operations", "NoSuchKey: Die Größe, Operations"),
        ];
        for (text, redacted) in cases {
            assert_eq!(redaction.apply(text), redacted);
        }
    }
}
