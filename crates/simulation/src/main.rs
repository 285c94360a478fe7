//! Plays a range of seeds on every core.

#![expect(clippy::print_stdout, reason = "this is the simulation's command")]

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{io, thread};

use clap::Parser;
use settle_simulation::{Failure, Named, STACK_SIZE, Schedule, Totals, play};

/// A fifth of a run is otherwise spent in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs settle's engine under seeded faults, and checks its promises.
#[derive(Parser)]
#[command(name = "simulate")]
struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many seeds
    #[arg(long, default_value_t = 100_000)]
    count: u64,
    /// Play only this scenario [default: each in turn]
    #[arg(long, value_parser = |name: &str| Named::try_from(name.to_owned()))]
    scenario: Option<Named>,
    /// Play just this schedule, as a failure prints it
    #[arg(long, value_parser = |text: &str| serde_json::from_str::<Schedule>(text))]
    schedule: Option<Schedule>,
    /// How many at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// How many failures to shrink and show in full; the others take a line each
    #[arg(long, default_value_t = 3)]
    shrink: u64,
    /// Show every seed's schedule and calls
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Default)]
struct Progress {
    begun: AtomicU64,
    failures: AtomicU64,
    totals: Mutex<Totals>,
}

fn main() -> io::Result<ExitCode> {
    let (arguments, progress) = (Arguments::parse(), Progress::default());
    let jobs = arguments.jobs.map_or_else(thread::available_parallelism, Ok)?;
    thread::scope(|scope| {
        (0..jobs.get()).try_for_each(|_| {
            let worker = thread::Builder::new().stack_size(STACK_SIZE);
            worker.spawn_scoped(scope, || work(&arguments, &progress)).map(drop)
        })
    })?;
    let failures = progress.failures.into_inner();
    let totals = progress.totals.into_inner().unwrap_or_else(PoisonError::into_inner);
    println!("{totals}Seeds that failed: {failures}");
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn work(arguments: &Arguments, progress: &Progress) {
    let count = if arguments.schedule.is_some() { 1 } else { arguments.count };
    let offsets = std::iter::repeat_with(|| progress.begun.fetch_add(1, Ordering::Relaxed));
    for offset in offsets.take_while(|offset| *offset < count) {
        let seed = arguments.first.wrapping_add(offset);
        let schedule = (arguments.scenario)
            .map_or_else(|| Schedule::of(seed), |scenario| Schedule::in_scenario(scenario, seed));
        let schedule = arguments.schedule.clone().unwrap_or(schedule);
        let played = play(&schedule, arguments.verbose);
        if let Some(transcript) = played.transcript {
            println!("Seed {seed}: {schedule}\n{transcript}");
        }
        progress.totals.lock().unwrap_or_else(PoisonError::into_inner).add(played.totals);
        let Some(violation) = played.violation else { continue };
        if progress.failures.fetch_add(1, Ordering::Relaxed) < arguments.shrink {
            println!("{}", Failure::shrunk(schedule, violation));
        } else {
            let line = violation.to_string();
            println!(
                "Seed {seed} of {} fails. {}",
                schedule.name(),
                line.lines().next().unwrap_or_default()
            );
        }
    }
}
