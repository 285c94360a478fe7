//! What `--list-tasks` prints, in Ansible's layout.

use std::collections::BTreeSet;

use settle_playbook::outline::PlayOutline;

use super::{Line, Tone};

pub fn lines(playbook: &str, plays: &[PlayOutline]) -> Vec<Line> {
    let tags = |tags: &BTreeSet<String>| {
        format!("TAGS: [{}]", Vec::from_iter(tags.iter().cloned()).join(", "))
    };
    let mut lines = vec![String::new(), format!("playbook: {playbook}")];
    for (number, play) in (1..).zip(plays) {
        let heading =
            format!("  play #{number} ({}): {}\t{}", play.hosts, play.name, tags(&play.tags));
        lines.extend([String::new(), heading, "    tasks:".into()]);
        lines.extend(
            play.tasks.iter().map(|task| format!("      {}\t{}", task.name, tags(&task.tags))),
        );
    }
    lines.iter().map(|line| Line::new(Tone::Plain, line)).collect()
}
