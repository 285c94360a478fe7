//! The quick, fixed set of seeds.

#![cfg(test)]

use settle_engine::module::Action;
use settle_services::catalog;
use settle_simulation::{FAULTS, Failure, STACK_SIZE, Schedule, Totals, play};

const SEEDS: u64 = 100;
/// Rare schedules, each of which needs one safeguard. A change to the scenarios deals them anew.
const RARE: &[u64] = &[
    113, 140, 192, 363, 621, 862, 928, 4446, 6582, 7757, 8623, 10309, 12051, 12177, 12183, 15038,
    19116, 24691, 25692, 27862, 28149, 34203, 36169, 37057, 42868, 46610, 50210, 55205, 55488,
    59102, 60864, 63621, 70573, 71602, 71910, 85319, 88280, 92038, 98917, 99383, 101589, 105564,
    119329, 124579, 137945, 305206, 305506, 400729, 500824, 609096,
];

fn with_room(test: fn()) {
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(test).unwrap().join().unwrap();
}

#[test]
fn the_promises_hold_for_every_writing_module_under_every_fault() {
    with_room(|| {
        let mut totals = Totals::default();
        for schedule in (0..SEEDS).chain(RARE.iter().copied()).map(Schedule::of) {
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
