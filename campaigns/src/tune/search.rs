//! Which timeouts to try next. It starts no run itself, and the same answers lead the same way.
//!
//! 1. `tickTime` becomes a round value of at most a sixteenth of the longest disturbance.
//! 2. `initLimit` keeps its window, since a shorter one does not shorten a failover. It grows to
//!    twice what an empty follower took.
//! 3. `cnxTimeout` is raised if a connect cannot finish, and lowered only if a run is then quicker.
//! 4. `syncLimit` starts just above the disturbance, a round trip and half a tick, since the leader
//!    pings every half tick. After an election it takes growing steps, and then bisects.

use zoobreak_summaries::tuning::{Purpose, Timeouts, TuningRun};

/// Below these, a tick costs more CPU than it gains.
const TICKS_MS: [u64; 7] = [2000, 1000, 500, 250, 200, 100, 50];
/// The tick is the resolution of every limit, and at most this share of the silence to be borne.
const TICKS_IN_A_SILENCE: u64 = 16;
/// A sync may take this share of its window. Real disks and links are seldom as free as a test's.
const SYNC_HEADROOM: f64 = 2.0;
const MOST_DOUBLINGS: usize = 4;
/// Of the window that the source implies. Beyond it, the elections have some other cause.
const MOST_WINDOWS: u64 = 4;
/// Linux sends a lost SYN again after this long.
const SYN_RETRY_MS: u64 = 1000;

pub(super) struct Problem {
    pub present: Timeouts,
    /// The longest disturbance, and a round trip.
    pub silence_ms: u64,
    /// Between the farthest nodes, with a disturbance's latency.
    pub slowest_trip_ms: u64,
    pub confirmations: usize,
    pub rehearses_rollout: bool,
}

/// Why there is no answer.
#[derive(Debug)]
pub(super) enum Halt {
    /// The next run is not done.
    Stopped,
    GaveUp(String),
    Failed(anyhow::Error),
}

pub(super) type Trial<'a> = dyn FnMut(Purpose, Timeouts) -> Result<TuningRun, Halt> + 'a;

impl Problem {
    /// A leader pings every half tick, so its followers may have heard nothing for that long
    /// when the silence begins. With less than this, surviving is luck.
    fn least_sync(&self, tick_ms: u64) -> u64 {
        ((self.silence_ms + tick_ms / 2) / tick_ms + 1).max(2)
    }

    /// One that lets a connect lose its first SYN.
    fn least_connect_ms(&self) -> u64 {
        (SYN_RETRY_MS + 2 * self.slowest_trip_ms).next_multiple_of(500)
    }

    /// What ZooKeeper's source implies.
    pub(super) fn start(&self) -> Timeouts {
        let present = self.present;
        let fine = TICKS_MS
            .into_iter()
            .find(|tick| tick * TICKS_IN_A_SILENCE <= self.silence_ms);
        let ticks = [present.tick_ms, fine.unwrap_or(50).min(present.tick_ms)];
        // Of equals `min_by_key` takes the first.
        let tick_ms = ticks
            .into_iter()
            .min_by_key(|&tick| tick * self.least_sync(tick));
        let tick_ms = tick_ms.expect("there are two");
        let can_connect = |limit: &u64| *limit > self.slowest_trip_ms;
        let mut start = present;
        (start.tick_ms, start.sync_ticks) = (tick_ms, self.least_sync(tick_ms));
        start.init_ticks = present.init_ms().div_ceil(tick_ms);
        start.connect_ms = (present.connect_ms).map(|limit| {
            Some(limit)
                .filter(can_connect)
                .unwrap_or(self.least_connect_ms())
        });
        start
    }

    pub(super) fn solve(&self, trial: &mut Trial) -> Result<Timeouts, Halt> {
        let (mut best, mut seen) = (self.start(), trial(Purpose::Present, self.present)?);
        if seen.sync_ms.is_none() {
            seen = Self::lengthen_init(&mut best, trial)?;
        }
        let needed = seen.sync_ms.unwrap_or(0.0) * SYNC_HEADROOM / best.tick_ms as f64;
        best.init_ticks = best.init_ticks.max(needed.ceil() as u64);
        self.shorten_connect(&mut best, &seen, trial)?;

        let (mut too_short, most) = (best.sync_ticks - 1, best.sync_ticks * MOST_WINDOWS);
        'search: loop {
            let mut survives = |ticks| {
                let mut tried = best;
                tried.sync_ticks = ticks;
                survived(&trial(Purpose::Survival, tried)?)
            };
            best.sync_ticks = least_above(too_short, most, &mut survives)?.ok_or_else(|| {
                Halt::GaveUp(format!(
                    "there was an election even with syncLimit={most} at tickTime={}",
                    best.tick_ms
                ))
            })?;
            for _ in 0..self.confirmations {
                let run = trial(Purpose::Confirmation, best)?;
                if !survived(&run)? {
                    too_short = best.sync_ticks;
                    continue 'search;
                }
                if run.sync_ms.is_none() {
                    return Err(Halt::GaveUp(format!(
                        "an empty follower did not get the data at its first try in {}",
                        run.folder
                    )));
                }
            }
            return self.rehearse_rollout(best, trial).map(|()| best);
        }
    }

    /// Load hides what rare pings do, so this is tried without any.
    fn rehearse_rollout(&self, best: Timeouts, trial: &mut Trial) -> Result<(), Halt> {
        if !self.rehearses_rollout {
            return Ok(());
        }
        let run = trial(Purpose::Rollout, best)?;
        match run.survived {
            Some(true) => Ok(()),
            _ => Err(Halt::GaveUp(format!(
                "the rollout of {best} was not seen to hold on an idle ensemble in {}",
                run.folder
            ))),
        }
    }

    /// Until an empty follower gets the data at its first try.
    fn lengthen_init(best: &mut Timeouts, trial: &mut Trial) -> Result<TuningRun, Halt> {
        for _ in 0..MOST_DOUBLINGS {
            best.init_ticks *= 2;
            let run = trial(Purpose::Failures, *best)?;
            if run.sync_ms.is_some() {
                return Ok(run);
            }
        }
        let (ticks, tick) = (best.init_ticks, best.tick_ms);
        Err(Halt::GaveUp(format!(
            "no empty follower got the data, even with initLimit={ticks} at tickTime={tick}"
        )))
    }

    /// Only where an election seems to wait it out, and a shorter one is seen to help.
    fn shorten_connect(
        &self,
        best: &mut Timeouts,
        seen: &TuningRun,
        trial: &mut Trial,
    ) -> Result<(), Halt> {
        let least = self.least_connect_ms();
        let Some((limit, took)) = best.connect_ms.zip(seen.election_ms) else {
            return Ok(());
        };
        if least < limit && took >= limit as f64 / 2.0 {
            let mut tried = *best;
            tried.connect_ms = Some(least);
            let takes = trial(Purpose::Failures, tried)?.election_ms;
            if takes.is_some_and(|takes| took - takes >= (limit - least) as f64 / 2.0) {
                *best = tried;
            }
        }
        Ok(())
    }
}

fn survived(run: &TuningRun) -> Result<bool, Halt> {
    let why = run.complaint.as_deref().unwrap_or_default();
    (run.survived)
        .ok_or_else(|| Halt::GaveUp(format!("{} could not be judged ({why})", run.folder)))
}

/// The least number up to `most` that `holds`: by steps that double, and then by bisection.
fn least_above(
    mut low: u64,
    most: u64,
    holds: &mut impl FnMut(u64) -> Result<bool, Halt>,
) -> Result<Option<u64>, Halt> {
    let mut step = 1;
    let mut high = loop {
        if low >= most {
            return Ok(None);
        }
        let next = (low + step).min(most);
        if holds(next)? {
            break next;
        }
        (low, step) = (next, step * 2);
    };
    while high - low > 1 {
        let middle = low.midpoint(high);
        *if holds(middle)? { &mut high } else { &mut low } = middle;
    }
    Ok(Some(high))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sample file, and a pause of 8 s across zones.
    fn problem() -> Problem {
        Problem {
            present: Timeouts::new(2000, 5, 10, Some(5000)),
            silence_ms: 8030,
            slowest_trip_ms: 30,
            confirmations: 3,
            rehearses_rollout: true,
        }
    }

    /// Returns the answer and the number of runs. `ensemble` spoils a run in which all went well.
    fn solve(
        problem: &Problem,
        ensemble: impl Fn(&mut TuningRun),
    ) -> (Result<Timeouts, Halt>, usize) {
        let mut runs = 0;
        let found = problem.solve(&mut |purpose, timeouts| {
            runs += usize::from(purpose != Purpose::Rollout);
            let mut run = TuningRun::new(runs, String::new(), purpose, timeouts);
            (run.survived, run.sync_ms, run.election_ms) = (Some(true), Some(900.0), Some(250.0));
            ensemble(&mut run);
            Ok(run)
        });
        (found, runs)
    }

    #[test]
    fn the_least_limit_is_found_in_a_third_of_the_runs_of_a_grid() {
        // From the disturbance to twice that, in syncLimit alone, and as often as a confirmation.
        let grid = 17..=33;
        for least in grid.clone() {
            let (found, runs) = solve(&problem(), |run| {
                run.survived = Some(run.timeouts.sync_ticks >= least)
            });
            assert_eq!(found.unwrap(), Timeouts::new(500, least, 40, Some(5000)));
            assert!(
                3 * runs <= grid.clone().count() * problem().confirmations,
                "{least}: {runs}"
            );
        }
    }

    #[test]
    fn a_limit_that_survived_by_luck_falls_in_its_confirmation() {
        let (found, _) = solve(&problem(), |run| {
            run.survived = Some(run.timeouts.sync_ticks >= 19 || run.number < 4)
        });
        assert_eq!(found.unwrap().sync_ticks, 19);
    }

    #[test]
    fn a_slow_sync_gets_twice_its_time() {
        let (found, _) = solve(&problem(), |run| {
            run.sync_ms = (run.timeouts.init_ms() > 50_000).then_some(50e3)
        });
        assert_eq!(found.unwrap().init_ms(), 100_000);
    }

    #[test]
    fn the_connect_timeout_is_cut_only_if_that_shortens_the_election() {
        let (found, _) = solve(&problem(), |run| {
            run.election_ms = run.timeouts.connect_ms.map(|it| it as f64)
        });
        assert_eq!(found.unwrap().connect_ms, Some(1500));
        let (found, _) = solve(&problem(), |run| run.election_ms = Some(4000.0));
        assert_eq!(found.unwrap().connect_ms, Some(5000));
        let distant = Problem {
            slowest_trip_ms: 6000,
            ..problem()
        };
        assert_eq!(distant.start().connect_ms, Some(13_000));
    }

    #[test]
    fn settings_that_are_as_good_stay_as_they_are() {
        let present = Timeouts::new(400, 21, 50, None);
        assert_eq!(
            solve(
                &Problem {
                    present,
                    ..problem()
                },
                |_| {}
            )
            .0
            .unwrap(),
            present
        );
    }

    #[test]
    fn what_never_works_or_cannot_be_judged_gives_no_answer() {
        let spoilers: [fn(&mut TuningRun); 4] = [
            |run| run.survived = (run.purpose != Purpose::Rollout).then_some(true),
            |run| run.survived = Some(false),
            |run| run.survived = None,
            |run| run.sync_ms = None,
        ];
        for spoil in spoilers {
            assert!(matches!(solve(&problem(), spoil).0, Err(Halt::GaveUp(_))));
        }
    }
}
