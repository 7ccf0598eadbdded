//! Any model: a depth-first search for an order, after Wing, Gong and Lowe.
//!
//! The operation that returns first, the *due* one, is tried first. These rules cut the search
//! without losing an order:
//!
//! - A read that fits is taken at once.
//! - An operation that needs a state which nothing can bring about in time is a dead end.
//! - Of equal operations, only the one that returns first is tried.
//! - Equal operations of unknown outcome are a stock, and reaching a configuration again with
//!   no more stock left is a dead end.
//! - An overwrite is taken early only if the next operation looks at its value. One that nobody
//!   saw is dropped when it falls due, as if it had happened just before a later overwrite.

use std::hash::Hash;

use itertools::Itertools;

use super::Limits;
use super::memo::Memo;
use super::supply::Supply;
use super::timed::{NEVER, Timed};

const STEPS_BETWEEN_LIMIT_CHECKS: u64 = 1024;

/// An operation of a model, with its result.
pub(super) trait Action: Copy + Ord + Hash {
    /// The default is the initial state.
    type State: Copy + Default + Eq + Hash;

    /// The state afterwards, or `None` if this cannot happen now.
    fn step(self, state: Self::State) -> Option<Self::State>;

    fn is_read(self) -> bool;

    /// Whether it can always happen, and leaves the same state whatever came before.
    fn overwrites(self) -> bool {
        false
    }

    /// An overwrite that leaves the state that this does.
    fn as_overwrite(self) -> Option<Self> {
        None
    }

    /// Whether no further operations can lead from `state` to one in which this can happen.
    fn is_past(self, _state: Self::State) -> bool {
        false
    }

    /// An overwrite that leaves the one state in which this can happen.
    fn needs(self) -> Option<Self> {
        None
    }
}

pub(super) enum Searched {
    Linearizable,
    /// No order gets past the return at this time.
    StuckAt(u32),
    GaveUp(&'static str),
}

#[derive(Clone, Copy, Default)]
struct Position<S> {
    state: S,
    /// The overwrites called before this time could have preceded the last one taken.
    hidden_before: u32,
    /// The last move was an overwrite that was not due.
    unseen: bool,
}

/// The operations taken are known by a hash of 128 bits, too many to collide.
type Key<S> = ([u64; 2], S, u32, bool);

#[derive(Clone, Copy)]
enum Move {
    Take(u32),
    /// It has no effect.
    Drop(u32),
    /// One from the stock of this class.
    Spend(u32),
}

enum Task<S> {
    /// With the position that it leads to.
    Try(Move, Position<S>),
    Undo(Move),
    /// All else failed here, so list the operations of unknown outcome.
    OpenStock(Position<S>),
}

pub(super) struct Search<A: Action> {
    /// Those with a return, by call. The ones not yet taken form a ring through `ops.len()`.
    ops: Vec<Timed<A>>,
    next: Vec<u32>,
    previous: Vec<u32>,
    taken: [u64; 2],
    /// Each distinct action of unknown outcome, and when it was called.
    stock: Vec<(A, Vec<u32>)>,
    supply: Supply<A>,
    memo: Memo<Key<A::State>>,
    tasks: Vec<Task<A::State>>,
    /// The operations that may be next, and the first return among them.
    candidates: Vec<u32>,
    deadline: u32,
    furthest: u32,
}

impl<A: Action> Search<A> {
    /// `ops` are in order of call.
    pub(super) fn new(ops: &[Timed<A>]) -> Self {
        let (unknown, ops): (Vec<Timed<A>>, Vec<_>) =
            ops.iter().partition(|op| op.returned == NEVER);
        let calls = unknown.iter().map(|op| (op.action, op.called));
        let mut stock: Vec<_> = calls.into_group_map().into_iter().collect();
        stock.sort_unstable_by_key(|(action, calls)| (calls[0], *action));
        let ring = ops.len() as u32 + 1;
        Self {
            supply: Supply::new(&ops, &stock),
            ops,
            next: (0..ring).map(|index| (index + 1) % ring).collect(),
            previous: (0..ring).map(|index| (index + ring - 1) % ring).collect(),
            taken: [0; 2],
            memo: Memo::new(stock.len()),
            stock,
            tasks: Vec::new(),
            candidates: Vec::new(),
            deadline: 0,
            furthest: 0,
        }
    }

    /// Counts its work down from `steps`.
    pub(super) fn run(mut self, limits: &Limits<'_>, steps: &mut u64) -> Searched {
        if self.arrive(Position::default()) {
            return Searched::Linearizable;
        }
        while let Some(task) = self.tasks.pop() {
            *steps = steps.saturating_sub(1);
            if steps.is_multiple_of(STEPS_BETWEEN_LIMIT_CHECKS) {
                if *steps == 0 || (limits.out_of_time)() {
                    return Searched::GaveUp("time");
                }
                if self.memo.bytes() + size_of_val(&self.tasks[..]) > limits.memory_bytes {
                    return Searched::GaveUp("memory");
                }
            }
            match task {
                Task::Try(step, position) => {
                    self.apply(step);
                    if self.arrive(position) {
                        return Searched::Linearizable;
                    }
                }
                Task::Undo(step) => self.undo(step),
                Task::OpenStock(position) => self.plan_spending(position),
            }
        }
        Searched::StuckAt(self.furthest)
    }

    /// Plans the moves from a position. True if no operation is left.
    fn arrive(&mut self, mut position: Position<A::State>) -> bool {
        position.unseen &= !self.take_reads(position.state);
        if self.candidates.is_empty() {
            return true;
        }
        self.furthest = self.furthest.max(self.deadline);
        if let Some(returned) = self.stranded(position.state) {
            self.furthest = self.furthest.max(returned);
            return false;
        }
        let hidden = self.open().filter(|op| hides(op, &position)).count() as u32;
        let key = (self.taken, position.state, hidden, position.unseen);
        if self.memo.visit(key) {
            if !self.stock.is_empty() {
                self.tasks.push(Task::OpenStock(position));
            }
            self.plan_moves(position);
        }
        false
    }

    /// Also finds the candidates. True if any read was taken.
    fn take_reads(&mut self, state: A::State) -> bool {
        let mut any = false;
        self.candidates.clear();
        self.deadline = NEVER;
        let mut index = self.next[self.ops.len()];
        while let Some(&op) = self.ops.get(index as usize)
            && op.called <= self.deadline
        {
            if op.action.is_read() && op.action.step(state).is_some() {
                self.apply(Move::Take(index));
                any = true;
            } else {
                self.candidates.push(index);
                self.deadline = self.deadline.min(op.returned);
            }
            index = self.next[index as usize];
        }
        any
    }

    /// The return of a candidate that can no longer happen.
    fn stranded(&self, state: A::State) -> Option<u32> {
        let stranded = |&index: &u32| {
            let op = &self.ops[index as usize];
            if !op.optional && op.action.is_past(state) {
                return Some(op.returned);
            }
            let need = op.action.needs()?;
            let in_stock = |&class: &usize| {
                let next_call = self.stock[class].1.get(self.memo.spent(class));
                next_call.is_some_and(|&called| called <= op.returned)
            };
            let supplies = |other: &Timed<A>| other.action.as_overwrite() == Some(need);
            let classes = || self.supply.classes.get(&need).into_iter().flatten();
            let possible = op.optional
                || self.supply.last_call[index as usize] > self.deadline
                || op.action.step(state).is_some()
                || self.open().any(supplies)
                || classes().any(in_stock);
            (!possible).then_some(op.returned)
        };
        self.candidates.iter().filter_map(stranded).min()
    }

    fn open(&self) -> impl Iterator<Item = &Timed<A>> {
        let ops = &self.ops;
        self.candidates.iter().map(|&index| &ops[index as usize])
    }

    fn plan_moves(&mut self, position: Position<A::State>) {
        let ops = &self.ops;
        self.candidates
            .sort_unstable_by_key(|&index| ops[index as usize].returned);
        let first = self.tasks.len();
        let due = &ops[self.candidates[0] as usize];
        if (due.optional || hides(due, &position)) && !position.unseen {
            let step = Move::Drop(self.candidates[0]);
            self.tasks.push(Task::Try(step, position));
        }
        for (rank, &index) in self.candidates.iter().enumerate() {
            let op = &ops[index as usize];
            let same =
                |other: &Timed<A>| other.action == op.action && other.optional == op.optional;
            if let Some(after) = self.after(op.action, position, rank == 0)
                && !self.open().take(rank).any(same)
            {
                self.tasks.push(Task::Try(Move::Take(index), after));
            }
        }
        if due.action.step(position.state).is_none() {
            self.tasks[first..].sort_by_key(|task| !enables(task, due.action));
        }
        self.tasks[first..].reverse();
    }

    fn plan_spending(&mut self, position: Position<A::State>) {
        self.take_reads(position.state);
        let first = self.tasks.len();
        for (class, (action, calls)) in self.stock.iter().enumerate() {
            if calls[0] > self.deadline {
                break;
            }
            let next_call = calls.get(self.memo.spent(class));
            if next_call.is_some_and(|&called| called <= self.deadline)
                && let Some(after) = self.after(*action, position, false)
                && !self.open().any(|op| op.action == *action && !op.optional)
            {
                self.tasks.push(Task::Try(Move::Spend(class as u32), after));
            }
        }
        if let Some(due) = self.open().min_by_key(|op| op.returned).map(|op| op.action) {
            self.tasks[first..].sort_by_key(|task| enables(task, due));
        }
    }

    fn after(
        &self,
        action: A,
        mut position: Position<A::State>,
        is_due: bool,
    ) -> Option<Position<A::State>> {
        if action.overwrites() {
            if position.unseen {
                return None;
            }
            position.hidden_before = self.deadline + 1;
        }
        position.unseen = action.overwrites() && !is_due;
        position.state = action.step(position.state)?;
        Some(position)
    }

    fn apply(&mut self, step: Move) {
        match step {
            Move::Take(index) | Move::Drop(index) => {
                let (previous, next) = (self.previous[index as usize], self.next[index as usize]);
                self.next[previous as usize] = next;
                self.previous[next as usize] = previous;
                self.toggle(index);
            }
            Move::Spend(class) => self.memo.spend(class as usize),
        }
        self.tasks.push(Task::Undo(step));
    }

    fn undo(&mut self, step: Move) {
        match step {
            Move::Take(index) | Move::Drop(index) => {
                let (previous, next) = (self.previous[index as usize], self.next[index as usize]);
                self.next[previous as usize] = index;
                self.previous[next as usize] = index;
                self.toggle(index);
            }
            Move::Spend(_) => self.memo.refund(),
        }
    }

    fn toggle(&mut self, index: u32) {
        self.taken[0] ^= scramble(2 * u64::from(index) + 1);
        self.taken[1] ^= scramble(2 * u64::from(index) + 2);
    }
}

fn hides<A: Action>(op: &Timed<A>, position: &Position<A::State>) -> bool {
    op.action.overwrites() && op.called < position.hidden_before
}

fn enables<A: Action>(task: &Task<A::State>, due: A) -> bool {
    match task {
        Task::Try(_, after) => due.step(after.state).is_some(),
        _ => false,
    }
}

/// SplitMix64's output for the given step.
fn scramble(step: u64) -> u64 {
    let mut bits = step.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
