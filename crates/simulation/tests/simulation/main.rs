//! The quick, fixed set of seeds.

#![cfg(test)]

use settle_engine::module::Action;
use settle_services::catalog;
use settle_simulation::{FAULTS, Failure, STACK_SIZE, Scenario, Schedule, Totals, play};

const SEEDS: u64 = 100;
/// Rare schedules by scenario, each of which needs one safeguard.
const RARE: &[(&str, &[u64])] = &[
    ("instances", &[4446, 10309, 12051, 34203, 85319, 98917, 124579]),
    ("clusters", &[12183, 119329, 137945]),
    ("task definitions", &[27862, 36169]),
    ("services", &[862, 6582, 8623, 24691, 25692, 28149, 50210, 55488, 59102, 105564, 400729]),
    ("tasks", &[928, 46610, 305206]),
    ("target groups", &[19116, 305506, 700030]),
    ("functions", &[37057, 42868, 55205, 71910, 101589, 609096]),
    ("cloud assemblies", &[113, 7757, 12177, 70573]),
    ("buckets", &[140, 192, 621, 15038, 88280]),
    ("log groups", &[60864, 71602, 92038, 99383, 2006730]),
    ("key pairs", &[363, 63621, 500824]),
];

fn with_room(test: fn()) {
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(test).unwrap().join().unwrap();
}

#[test]
fn the_promises_hold_for_every_writing_module_under_every_fault() {
    with_room(|| {
        let mut totals = Totals::default();
        let rare = RARE.iter().flat_map(|(name, seeds)| {
            seeds.iter().map(|seed| Schedule::in_scenario(Scenario::named(name).unwrap(), *seed))
        });
        for schedule in (0..SEEDS).map(Schedule::of).chain(rare) {
            let played = play(&schedule, false);
            if let Some(violation) = played.violation {
                panic!("{}", Failure::shrunk(schedule, violation));
            }
            totals.add(played.totals);
        }
        let writes = |action: &Action| matches!(action, Action::Call(it) if !it.only_reads());
        let writers = (catalog::MODULES.iter())
            .filter(|module| module.permissions.iter().any(|it| writes(&it.action)));
        for module in writers.map(|module| module.short_name()).chain(["deploy"]) {
            assert!(totals.modules.contains_key(module), "no scenario has {module} act\n{totals}");
        }
        for fault in FAULTS {
            assert!(totals.faults.contains_key(fault), "no task met: {fault}\n{totals}");
        }
        for verdict in ["settled", "failed", "refused", "unknown", "interrupted", "killed"] {
            assert!(totals.verdicts.contains_key(verdict), "no task ended {verdict}\n{totals}");
        }
    });
}

#[test]
fn a_seed_gives_the_same_calls_at_the_same_moments() {
    with_room(|| {
        for schedule in (0..14).map(Schedule::of) {
            let (first, second) = (play(&schedule, true), play(&schedule, true));
            assert!(first.totals.calls > 0);
            assert_eq!((first.transcript, first.totals), (second.transcript, second.totals));
        }
    });
}
