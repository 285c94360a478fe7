//! Plays one schedule in virtual time: the troubled tasks, and then the calm.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use settle_engine::Verdict;
use settle_sandbox::{Sandbox, World};
use settle_wire::clock::Clock;

use crate::dice::Dice;
use crate::folder::Folder;
use crate::machine::{HURRIED, Machine, Manner, Run, has_deadline};
use crate::oracle::{self, Check, Trial, Violation};
use crate::scenarios::Pace;
use crate::schedule::{Schedule, Staleness};
use crate::seam::Seam;
use crate::task::{DEPLOY, Task};
use crate::totals::Totals;
use crate::trouble::Fault;

const START: Timestamp = Timestamp::constant(1_800_000_000, 0);
/// Long enough for reads to catch up, and for what is in flight to end.
const REST: Duration = Duration::from_secs(150);

#[derive(Default, PartialEq)]
pub struct Played {
    pub totals: Totals,
    pub violation: Option<Violation>,
    /// Each run, call by call, if that was asked for.
    pub transcript: Option<String>,
}

enum Stop {
    Violation(Violation),
    Mishap(String),
}

impl From<Violation> for Stop {
    fn from(violation: Violation) -> Self {
        Self::Violation(violation)
    }
}

impl<E: Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Mishap(error.to_string())
    }
}

pub fn play(schedule: &Schedule, transcribed: bool) -> Played {
    let mut played = Played { transcript: transcribed.then(String::new), ..Played::default() };
    played.totals.seeds = 1;
    let ending = catch_unwind(AssertUnwindSafe(|| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()?;
        runtime.block_on(async { Box::pin(Player::new(schedule, &mut played)?.play()).await })
    }));
    played.violation = match ending.unwrap_or_else(|_| Err(Stop::Mishap("it panicked".into()))) {
        Ok(()) => None,
        Err(Stop::Violation(violation)) => Some(violation),
        Err(Stop::Mishap(detail)) => Some(Violation { check: Check::Completes, detail }),
    };
    played
}

struct Player<'a> {
    schedule: &'a Schedule,
    played: &'a mut Played,
    seam: Arc<Seam>,
    machine: Machine,
    stale: Option<Staleness>,
}

impl<'a> Player<'a> {
    fn new(schedule: &'a Schedule, played: &'a mut Played) -> Result<Self, Stop> {
        let (mut dice, clock) = (Dice::new(!schedule.seed), Clock::simulated(START, 1.0));
        let mut world = schedule.scenario.world(&mut dice, Pace { slow: schedule.slow });
        world["seed"] = dice.number(0..=999_999).into();
        played.transcript.iter_mut().for_each(|it| it.extend(["world ", &world.to_string(), "\n"]));
        let sandbox = Sandbox::new(World::parse("world", &world.to_string())?, clock);
        schedule.scenario.prepare(&mut dice, &sandbox);
        let lag = Duration::from_secs(schedule.stale.map_or(0, |stale| stale.seconds));
        let seam = Arc::new(Seam::new(sandbox, clock, Folder::new()?, schedule.scenario, lag));
        let mut troubles = schedule.steps.iter().flat_map(|step| &step.troubles);
        let renewable = troubles.any(|it| it.fault == Fault::ExpireKeys { renewed: true });
        let machine = Machine::new(seam.clone(), dice.seed(), renewable);
        Ok(Self { schedule, played, seam, machine, stale: schedule.stale })
    }

    async fn play(mut self) -> Result<(), Stop> {
        let mut last = None;
        for step in &self.schedule.steps {
            self.seam.clock.sleep(Duration::from_secs(step.pause)).await;
            let task = self.choose(step.seed);
            let (check_mode, hurried) = (step.check_mode, step.hurried);
            let run = self
                .run(&task, Manner { check_mode, hurried, troubles: step.troubles.clone() })
                .await?;
            if run.report.is_none() {
                self.run(&task, Manner { check_mode, ..Manner::default() }).await?;
            }
            last = Some(task);
        }
        self.stale = None;
        self.seam.sandbox.clear_faults();
        self.seam.clock.sleep(REST).await;
        match self.schedule.closing.map(|seed| self.choose(seed)).or(last) {
            Some(task) => self.calm(&task).await,
            None => Ok(()),
        }
    }

    /// With no faults: check mode, the run that it predicts, and one more.
    async fn calm(&mut self, task: &Arc<Task>) -> Result<(), Stop> {
        let rehearsal = match task.module {
            DEPLOY => None,
            _ if !task.is_foreseeable => None,
            _ => Some(self.run(task, Manner { check_mode: true, ..Manner::default() }).await?),
        };
        let run = self.run(task, Manner::default()).await?;
        oracle::converges(task, &run)?;
        rehearsal.iter().try_for_each(|rehearsal| oracle::predicts(rehearsal, &run))?;
        // A run that changed nothing was a second run already.
        let acted = !run.record.effects.is_empty();
        if run.verdict() == Some(Verdict::Settled) && acted && !task.always_acts {
            oracle::is_idle(&self.run(task, Manner::default()).await?)?;
        }
        Ok(())
    }

    fn choose(&self, seed: u64) -> Arc<Task> {
        Arc::new(self.schedule.scenario.task(&mut Dice::new(seed), &self.seam.survey()))
    }

    async fn run(&mut self, task: &Arc<Task>, manner: Manner) -> Result<Run, Stop> {
        let sandbox = self.seam.sandbox.clone();
        sandbox.clear_faults();
        if let Some(Staleness { seconds, percent }) = self.stale {
            let probability = percent as f64 / 100.0;
            let rule = json!([{"kind": "stale", "seconds": seconds, "probability": probability}]);
            sandbox.add_faults(&rule.to_string())?;
        }
        if self.schedule.respelled > 0 {
            let probability = self.schedule.respelled as f64 / 100.0;
            let rule = json!([{"kind": "respell", "probability": probability}]);
            sandbox.add_faults(&rule.to_string())?;
        }
        if self.schedule.apart {
            self.machine.end_process();
        }
        let hurried = manner.hurried && has_deadline(task);
        let mut run = self.machine.run(task, manner).await?;
        let is_late = hurried && run.took >= Duration::from_secs(HURRIED);
        if is_late && matches!(run.verdict(), Some(Verdict::Unknown | Verdict::Failed)) {
            run.record.met.push("deadline");
        }
        if self.schedule.slow && run.took > Duration::from_secs(5) && !run.record.effects.is_empty()
        {
            run.record.met.push("slow transition");
        }
        run.record.met.extend((self.schedule.respelled > 0).then_some("respelled values"));
        self.played.totals.count(task, &run);
        self.transcribe(task, &run);
        let excused = Trial { task, run: &run, sandbox: &sandbox }.judge()?;
        self.played.totals.misled += usize::from(excused.is_some());
        if let Some((transcript, excused)) = self.played.transcript.as_mut().zip(excused) {
            transcript.push_str(&format!("  Misled by a stale read. {excused}\n"));
        }
        Ok(run)
    }

    fn transcribe(&mut self, task: &Task, run: &Run) {
        let Some(transcript) = &mut self.played.transcript else { return };
        let mode = if run.check_mode { " in check mode" } else { "" };
        let mut lines =
            vec![format!("{}{mode} {}", task.module, Value::from(task.arguments.clone()))];
        for (at, call) in run.record.calls.iter().enumerate() {
            let others = run.record.intrusions.iter().filter(|it| it.after_calls == at);
            lines.extend(others.map(|it| format!("           another actor: {}", it.call)));
            let seconds = call.time.duration_since(START).as_secs_f64();
            let stale = if call.stale { ", stale" } else { "" };
            lines.push(format!(
                "  {seconds:8.3} {} ({:?}{stale}) {}",
                call.operation, call.outcome, call.input
            ));
        }
        lines.push(match &run.report {
            Some(it) => {
                format!("  {:?}, changed: {} {}\n", it.verdict, Value::from(it.changed), it.message)
            }
            None => "  Killed\n".into(),
        });
        transcript.push_str(&self.seam.folder.anonymous(&lines.join("\n")));
    }
}
