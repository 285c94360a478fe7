//! A token bucket that slows down when AWS throttles, and forgets that within a minute.

use super::limits::Limit;

/// Requests do not arrive as evenly as they leave, so the full published rate would be throttled.
const MARGIN: f64 = 0.95;
const SLOWDOWN: f64 = 0.7;
const LOWEST_SHARE: f64 = 0.05;
const MEMORY_SECONDS: f64 = 60.0;
/// Calls that were already on their way are throttled together; they count as one signal.
const SIGNAL_SECONDS: f64 = 1.0;
/// The longest queue that is believed. It bounds the harm of a damaged file or of killed callers.
const LONGEST_QUEUE_SECONDS: f64 = 300.0;

/// Times are seconds since the epoch. All zeroes is a full bucket.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Bucket {
    /// Tokens taken and not yet refilled. Past the burst, callers are queueing.
    used: f64,
    updated: f64,
    /// The share of the published rate that was left after the last throttle.
    learned_share: f64,
    learned_at: f64,
}

impl Bucket {
    pub const BYTES: usize = 32;

    /// Reserves a call's tokens, and returns the seconds until they may be spent.
    pub fn take(&mut self, limit: &Limit, now: f64) -> f64 {
        let delay = self.delay(limit, now);
        self.used += limit.cost;
        delay
    }

    pub fn give_back(&mut self, limit: &Limit) {
        self.used = (self.used - limit.cost).max(0.0);
    }

    pub fn delay(&mut self, limit: &Limit, now: f64) -> f64 {
        let rate = self.rate(limit, now);
        let refilled = (now - self.updated).max(0.0) * rate;
        self.used = (self.used - refilled).clamp(0.0, limit.burst + LONGEST_QUEUE_SECONDS * rate);
        self.updated = now;
        (self.used + limit.cost - limit.burst).max(0.0) / rate
    }

    pub fn slow_down(&mut self, limit: &Limit, now: f64) {
        self.delay(limit, now);
        // AWS's bucket is empty, whatever ours says.
        self.used = self.used.max(limit.burst);
        let quiet = (now - self.learned_at).abs();
        if quiet >= SIGNAL_SECONDS {
            // A lone throttle says nothing of the rate: a burst that waited for its connections
            // arrives late, with the next calls on its heels.
            self.learned_share =
                if quiet >= MEMORY_SECONDS { 1.0 } else { self.share(now) * SLOWDOWN };
            self.learned_at = now;
        }
    }

    fn rate(&self, limit: &Limit, now: f64) -> f64 {
        limit.refill * MARGIN * self.share(now)
    }

    /// Stays near the learned share at first, then climbs back to the whole rate.
    fn share(&self, now: f64) -> f64 {
        let forgotten = ((now - self.learned_at).abs() / MEMORY_SECONDS).min(1.0).powi(2);
        let learned = self.learned_share.clamp(LOWEST_SHARE, 1.0);
        learned + (1.0 - learned) * forgotten
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [self.used, self.updated, self.learned_share, self.learned_at]
            .map(f64::to_le_bytes)
            .concat()
    }

    /// Anything that is not four finite numbers is a full bucket.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let numbers: Vec<f64> =
            bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
        match numbers[..] {
            [used, updated, learned_share, learned_at] if numbers.iter().all(|n| n.is_finite()) => {
                Self { used, updated, learned_share, learned_at }
            }
            _ => Self::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NOW: f64 = 1.8e9;

    #[test]
    fn a_burst_goes_at_once_and_the_rest_queue_at_the_refill_rate() {
        let (mut bucket, limit) = (Bucket::default(), Limit::new("", 5, 10));
        let delays: Vec<f64> = (0..7).map(|_| bucket.take(&limit, NOW)).collect();
        assert_eq!(delays, [0.0, 0.0, 0.0, 0.0, 0.0, 1.0 / 9.5, 2.0 / 9.5]);
    }

    #[test]
    fn a_lone_throttle_ends_the_burst_and_keeps_the_rate() {
        let (mut bucket, limit) = (Bucket::default(), Limit::new("", 5, 10));
        bucket.slow_down(&limit, NOW);
        assert_eq!(bucket.take(&limit, NOW), 1.0 / 9.5);
    }

    #[test]
    fn more_throttles_that_arrive_together_slow_it_once_and_are_forgotten_in_a_minute() {
        let (mut bucket, limit) = (Bucket::default(), Limit::new("", 5, 10));
        bucket.slow_down(&limit, NOW - 2.0);
        (0..20).for_each(|_| bucket.slow_down(&limit, NOW));
        assert_eq!(bucket.share(NOW), SLOWDOWN);
        assert!(bucket.delay(&limit, NOW) > 0.0);
        assert_eq!(bucket.share(NOW + 60.0), 1.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_stored_bytes_give_a_bounded_delay(bytes in prop::collection::vec(any::<u8>(), 31..34)) {
            let delay = Bucket::from_bytes(&bytes).take(&Limit::new("", 20, 1), NOW);
            prop_assert!((0.0..=LONGEST_QUEUE_SECONDS + 30.0).contains(&delay));
        }

        #[test]
        fn turns_never_outrun_the_published_limit(gaps in prop::collection::vec(0.0..0.3, 1..200)) {
            let (mut bucket, limit) = (Bucket::default(), Limit::new("", 5, 10));
            let (mut now, mut turns) = (NOW, Vec::new());
            for gap in gaps {
                now += gap;
                turns.push(now + bucket.take(&limit, now));
            }
            for (first, start) in turns.iter().enumerate() {
                for (count, end) in (1..).zip(&turns[first..]) {
                    prop_assert!(f64::from(count) <= 5.0 + (end - start) * 10.0 + 1e-3);
                }
            }
        }
    }
}
