//! What every operation needs besides its service's own state.

use crate::paging::PageFaults;
use crate::time::{Moment, Timeline};

#[derive(Debug, Clone)]
pub struct Identity {
    pub account: String,
    pub alias: Option<String>,
    pub region: String,
}

impl Identity {
    pub fn partition(&self) -> &'static str {
        match &self.region {
            region if region.starts_with("cn-") => "aws-cn",
            region if region.starts_with("us-gov-") => "aws-us-gov",
            _ => "aws",
        }
    }

    pub fn arn(&self, service: &str, resource: &str) -> String {
        let region = if ["iam", "sts"].contains(&service) { "" } else { &self.region };
        format!("arn:{}:{service}:{region}:{}:{resource}", self.partition(), self.account)
    }

    pub fn caller(&self) -> String {
        self.arn("iam", "user/sandbox")
    }
}

pub struct Context<'a> {
    pub now: Moment,
    pub timeline: Timeline,
    pub identity: &'a Identity,
    pub random: &'a mut fastrand::Rng,
    pub page_faults: PageFaults,
}

impl Context<'_> {
    pub fn hex(&mut self, length: usize) -> String {
        (0..length).map(|_| self.random.digit(16)).collect()
    }

    pub fn digits(&mut self, length: usize) -> String {
        (0..length).map(|_| self.random.digit(10)).collect()
    }

    pub fn uuid(&mut self) -> String {
        [8, 4, 4, 4, 12].map(|length| self.hex(length)).join("-")
    }

    pub fn time(&self, moment: Moment) -> String {
        self.timeline.text(moment)
    }

    /// The time of a moment that has come.
    pub fn past(&self, moment: Option<Moment>) -> Option<String> {
        moment.filter(|moment| *moment <= self.now).map(|moment| self.time(moment))
    }
}
