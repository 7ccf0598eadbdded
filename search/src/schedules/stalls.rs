//! Steps that hold or fail a file call while the ensemble goes on.

use itertools::chain;
use rand::Rng;
use zoobreak_faults::{
    Action, Call, Condition, DiskError, FileKind, FileTrap, Moment, Pick, Selector, Span, Step,
    one_of,
};

use super::episode::any_time;
use super::outline::Outline;

const STALL: &str = "stall";
const SUCCESSOR: &str = "successor";
/// For a trap to catch its call.
const PATIENCE: Span = Span::millis(1500);
/// For the rest of the file to be written.
const FINISHING: Span = Span::millis(120);
/// So many are held side by side, each at another place.
const SNAPSHOTS: usize = 3;

fn hold(name: &str, node: Option<Selector>, file: FileKind, call: Call, nth: u32) -> Step {
    Step::from(Action::TrapFile(FileTrap {
        name: name.into(),
        file,
        call,
        when: Moment::Before,
        node,
        nth,
        optional: true,
        then: None,
    }))
}

fn trapped(name: &str) -> Step {
    Action::wait_at_most(PATIENCE, Condition::Trapped, Some(name.into())).into()
}

/// No later file of its kind is begun, so the next start has to read this one.
pub(super) fn stall(
    file: FileKind,
    node: Selector,
    outline: &Outline,
    rng: &mut impl Rng,
) -> Vec<Step> {
    let hold = |name, call, nth| hold(name, Some(node.clone()), file, call, nth);
    let meanwhile = outline.writes(Pick::Leader, rng);
    let meanwhile = meanwhile.unwrap_or_else(|| Action::wait_for(any_time(rng)).into());
    let (trap, error) = (STALL.into(), None);
    chain!(
        [hold(STALL, Call::Write, one_of(rng, &[1, 1, 2, 3]))],
        outline.fill_a_log(),
        [trapped(STALL), meanwhile],
        [hold(SUCCESSOR, Call::Create, 1)],
        [Action::Release { trap, error }.into()],
        [Action::wait_for(FINISHING).into()],
    )
    .collect()
}

/// A call on the log fails. The next of its kind is held, so that it cannot make up for that.
pub(super) fn failure(aim: Pick, outline: &Outline, rng: &mut impl Rng) -> Vec<Step> {
    let call = one_of(rng, &[Call::Sync, Call::Sync, Call::Write]);
    let hold = |name| hold(name, Some(aim.clone().into()), FileKind::Log, call, 1);
    let (trap, error) = (STALL.into(), Some(DiskError::Eio));
    chain!(
        [hold(STALL)],
        outline.stray_writes(aim.clone(), rng),
        [trapped(STALL), hold(SUCCESSOR)],
        [Action::Release { trap, error }.into()],
        [Action::wait_for(any_time(rng)).into()],
    )
    .collect()
}

/// A node begins no snapshot while it has one unfinished, so each trap catches another node.
pub(super) fn stall_snapshots_until_the_load_ends(rng: &mut impl Rng) -> Vec<Step> {
    let name = |place| format!("{STALL}-{place}");
    let mut nth = 0;
    let holds = Vec::from_iter((1..=SNAPSHOTS).map(|place| {
        nth += rng.random_range(1..=6);
        hold(&name(place), None, FileKind::Snapshot, Call::Write, nth)
    }));
    let ending = [
        Action::wait_for(Span::millis(rng.random_range(300..=1000))),
        Action::StopClients {},
        Action::Heal { name: None },
        Action::wait_for(FINISHING),
    ];
    chain!(holds, [trapped(&name(SNAPSHOTS))], ending.map(Step::from)).collect()
}
