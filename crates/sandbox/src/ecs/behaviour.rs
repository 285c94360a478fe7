//! How long ECS takes, and what each image does when it is run.

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::elb::{Elb, Symptom};
use crate::time::Seconds;

pub struct Behaviour {
    pub timing: Timing,
    pub rollback: Rollback,
    pub images: Vec<Image>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rollback {
    #[default]
    NewDeployment,
    EarlierDeployment,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timing {
    pub schedule: Seconds,
    pub start: Seconds,
    pub steady: Seconds,
    pub replace: Seconds,
    pub stop: Seconds,
    pub placement_retry: Seconds,
    pub bake: Seconds,
    pub linger: Seconds,
    pub delete: Seconds,
    pub attach: Seconds,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            schedule: Seconds::new(2),
            start: Seconds::new(10),
            steady: Seconds::new(40),
            replace: Seconds::new(10),
            stop: Seconds::new(3),
            placement_retry: Seconds::new(30),
            bake: Seconds::new(120),
            linger: Seconds::new(30),
            delete: Seconds::new(15),
            attach: Seconds::new(10),
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    name: String,
    pub starts_in: Option<Seconds>,
    /// The first word of the command that a task must be given.
    command: Option<String>,
    pub ready_after: Seconds,
    fails_target_health: Option<Symptom>,
    only_in: Option<String>,
    pub fails_container_health: bool,
    exits_after: Option<Seconds>,
    exit_code: Option<u8>,
    pub out_of_memory: bool,
    pub evades_breaker: bool,
    pub cannot_pull: bool,
    pub missing_secret: Option<String>,
    pub cannot_start: Option<String>,
    sets_off_alarm: Option<String>,
    alarm_after: Option<Seconds>,
    pub logs: Vec<String>,
    pub logs_when_ready: Vec<String>,
}

impl Behaviour {
    pub fn image(&self, name: &str, command: Option<&str>) -> Image {
        let fits = |image: &&Image| image.command.as_deref().is_none_or(|own| Some(own) == command);
        let listed =
            self.images.iter().filter(fits).find(|image| WildMatch::new(&image.name).matches(name));
        listed.cloned().unwrap_or_default()
    }
}

impl Image {
    pub fn check(&self, elb: &Elb) -> Result<(), String> {
        let mistakes = [
            (self.name.is_empty(), "an image needs a `name`"),
            (
                self.only_in.is_some() && self.fails_target_health.is_none(),
                "`only_in` needs `fails_target_health`",
            ),
            (
                self.exit_code.is_some() && self.exits_after.is_none(),
                "`exit_code` needs `exits_after`",
            ),
            (
                self.exit_code.is_some() && self.out_of_memory,
                "`out_of_memory` always exits with 137",
            ),
            (self.evades_breaker && self.exit().is_none(), "`evades_breaker` needs an exit"),
            (
                self.alarm_after.is_some() && self.sets_off_alarm.is_none(),
                "`alarm_after` needs `sets_off_alarm`",
            ),
        ];
        if let Some((_, mistake)) = mistakes.iter().find(|(made, _)| *made) {
            return Err((*mistake).into());
        }
        self.only_in.iter().try_for_each(|group| elb.named(group).map(drop))
    }

    /// How long it runs, and its exit code.
    pub fn exit(&self) -> Option<(Seconds, u8)> {
        if self.out_of_memory {
            return Some((self.exits_after.unwrap_or(Seconds::new(5)), 137));
        }
        Some((self.exits_after?, self.exit_code.unwrap_or(1)))
    }

    pub fn symptom_in(&self, group: &str) -> Option<Symptom> {
        self.fails_target_health.filter(|_| self.only_in.as_ref().is_none_or(|only| only == group))
    }

    pub fn alarm(&self) -> Option<(String, Seconds)> {
        Some((self.sets_off_alarm.clone()?, self.alarm_after.unwrap_or(Seconds::new(30))))
    }
}
