//! AWS's member names as Ansible's modules return them.

use serde_json::{Map, Value};

/// Turns `TargetGroupARNs` into `target_group_arns`, and `Ipv6CIDRBlock` into `ipv6_cidr_block`.
pub fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    // In a plural abbreviation, the last capital does not start a word.
    let plural =
        matches!(letters[..], [.., a, b, c, 's'] if [a, b, c].iter().all(char::is_ascii_uppercase));
    let mut snake = String::with_capacity(name.len() + 4);
    for (index, letter) in letters.iter().enumerate() {
        if letter.is_ascii_uppercase() && index > 0 {
            let previous = letters[index - 1];
            let ends_word = previous.is_ascii_lowercase() || previous.is_ascii_digit();
            let starts_word = letters.get(index + 1).is_some_and(char::is_ascii_lowercase)
                && !(plural && index + 2 == letters.len());
            if ends_word || starts_word {
                snake.push('_');
            }
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

/// Renames keys at every depth, but for the contents of the members named in `verbatim`.
pub fn snake_keys(object: Map<String, Value>, verbatim: &[&str]) -> Map<String, Value> {
    fn rename(value: Value, verbatim: &[&str]) -> Value {
        match value {
            Value::Object(object) => snake_keys(object, verbatim).into(),
            Value::Array(items) => items.into_iter().map(|item| rename(item, verbatim)).collect(),
            scalar => scalar,
        }
    }
    let entry = |(key, value): (String, Value)| {
        let keep = verbatim.contains(&key.as_str());
        (snake_case(&key), if keep { value } else { rename(value, verbatim) })
    };
    object.into_iter().map(entry).collect()
}

/// Turns options' keys into AWS's at every depth, and drops the options that were left out.
pub fn pascal_keys(object: Map<String, Value>) -> Map<String, Value> {
    fn rename(value: Value) -> Value {
        match value {
            Value::Object(object) => pascal_keys(object).into(),
            Value::Array(items) => items.into_iter().map(rename).collect(),
            scalar => scalar,
        }
    }
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters
            .next()
            .map(|first| first.to_ascii_uppercase())
            .into_iter()
            .chain(letters)
            .collect::<String>()
    };
    let given = object.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(key, value)| (key.split('_').map(capitalised).collect(), rename(value))).collect()
}

#[cfg(test)]
mod tests {
    use super::snake_case;

    #[test]
    fn words_abbreviations_and_plurals_split_as_in_ansible() {
        for (name, expected) in [
            ("taskDefinitionArn", "task_definition_arn"),
            ("TargetGroupARNs", "target_group_arns"),
            ("enableECSManagedTags", "enable_ecs_managed_tags"),
            ("Ipv6CIDRBlock", "ipv6_cidr_block"),
            ("privateIPv4Address", "private_i_pv4_address"),
            ("ARNs", "arns"),
            ("team.Name", "team._name"),
            ("already_snake", "already_snake"),
        ] {
            assert_eq!(snake_case(name), expected);
        }
    }
}
