//! A counter that starts at 0.

use super::search::Action;
use super::shrink::search_and_explain;
use super::timed::{Conclusion, Contradiction, Timed};
use super::{Algorithm, Limits};

/// A search ends sooner if it knows that no amount is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Count<const ONLY_GROWS: bool = false> {
    Add(i64),
    Read(i64),
}

impl<const ONLY_GROWS: bool> Action for Count<ONLY_GROWS> {
    type State = i128;

    fn step(self, total: i128) -> Option<i128> {
        match self {
            Self::Add(amount) => Some(total + i128::from(amount)),
            Self::Read(seen) => (i128::from(seen) == total).then_some(total),
        }
    }

    fn is_read(self) -> bool {
        matches!(self, Self::Read(_))
    }

    fn is_past(self, total: i128) -> bool {
        ONLY_GROWS && matches!(self, Self::Read(seen) if i128::from(seen) < total)
    }
}

pub(super) fn check(ops: &[Timed<Count>], limits: &Limits<'_>) -> (Conclusion, Algorithm) {
    let only_grows = !ops.iter().any(|op| matches!(op.action, Count::Add(..0)));
    let mut quick = check_bounds(ops);
    if only_grows && quick.is_ok() {
        quick = check_growth(ops);
    }
    if quick.is_err() {
        return (quick.into(), Algorithm::NearLinear);
    }
    if !only_grows {
        return (search_and_explain(ops, limits), Algorithm::Search);
    }
    let growing = ops.iter().map(|op| Timed {
        action: match op.action {
            Count::Add(amount) => Count::<true>::Add(amount),
            Count::Read(seen) => Count::Read(seen),
        },
        id: op.id,
        called: op.called,
        returned: op.returned,
        optional: op.optional,
    });
    let growing: Vec<_> = growing.collect();
    (search_and_explain(&growing, limits), Algorithm::Search)
}

/// The sum of the amounts up to each time.
struct Sums(Vec<(u32, i128)>);

impl Sums {
    fn new(amounts: impl Iterator<Item = (u32, i64)>) -> Self {
        let mut sums: Vec<_> = amounts.map(|(at, amount)| (at, amount.into())).collect();
        sums.sort_unstable();
        for index in 1..sums.len() {
            sums[index].1 += sums[index - 1].1;
        }
        Self(sums)
    }

    fn before(&self, time: u32) -> i128 {
        let count = self.0.partition_point(|&(at, _)| at < time);
        self.0[..count].last().map_or(0, |&(_, sum)| sum)
    }
}

/// Finds a read outside what the adds allow, which needs no search and explains itself.
fn check_bounds(ops: &[Timed<Count>]) -> Result<(), Contradiction> {
    let sums = |sign: i64, time: fn(&Timed<Count>) -> u32| {
        Sums::new(ops.iter().filter_map(|op| match op.action {
            Count::Add(amount) if amount.signum() == sign => Some((time(op), amount)),
            _ => None,
        }))
    };
    let (rises_begun, rises_done) = (sums(1, |op| op.called), sums(1, |op| op.returned));
    let (falls_begun, falls_done) = (sums(-1, |op| op.called), sums(-1, |op| op.returned));
    for op in ops {
        let Count::Read(seen) = op.action else {
            continue;
        };
        let least = rises_done.before(op.called) + falls_begun.before(op.returned);
        let most = rises_begun.before(op.returned) + falls_done.before(op.called);
        if !(least..=most).contains(&seen.into()) {
            let why = format!("The adds before and during a read allow only {least} to {most}");
            return Err(Contradiction::new("out-of-bounds", why, [op.id]));
        }
    }
    Ok(())
}

fn check_growth(ops: &[Timed<Count>]) -> Result<(), Contradiction> {
    let mut reads: Vec<_> = ops.iter().filter(|op| op.action.is_read()).collect();
    reads.sort_by_key(|op| (op.action, op.called));
    let mut latest: Option<&Timed<Count>> = None;
    for read in reads {
        match latest {
            Some(lower) if read.returned < lower.called => {
                let why = "The counter went down, though nothing negative was added";
                return Err(Contradiction::new("went-down", why, [read.id, lower.id]));
            }
            Some(lower) if read.called < lower.called => {}
            _ => latest = Some(read),
        }
    }
    Ok(())
}
