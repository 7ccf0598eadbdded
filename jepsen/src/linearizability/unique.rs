//! A register whose written values are unique, in O(n log n).
//!
//! A value names its writer, so a write, the compare-and-sets that follow from it and all their
//! reads form a chain that nothing else can interrupt. The history is linearizable if each chain
//! agrees with real time and no two chains must each precede the other. (Gibbons and Korach
//! showed this for reads and writes.)

use super::register::{Access, INITIAL, ValueId, never_written};
use super::timed::{Contradiction, NEVER, Timed};

/// More links of a chain than this are left out of a witness.
const MAX_LINKS: usize = 3;

/// A time, and the index of the operation that has it.
type Moment = (u32, Option<u32>);

/// The first return and the last call among some operations.
#[derive(Clone, Copy)]
struct Span {
    first_return: Moment,
    last_call: Moment,
}

impl Span {
    const EMPTY: Self = Self {
        first_return: (NEVER, None),
        last_call: (0, None),
    };

    fn join(self, other: Self) -> Self {
        Self {
            first_return: self.first_return.min(other.first_return),
            last_call: self.last_call.max(other.last_call),
        }
    }
}

#[derive(Clone, Copy)]
struct Slot {
    writer: Option<u32>,
    /// The compare-and-set that replaced the value.
    successor: Option<u32>,
    reads: Span,
    /// An operation which shows that the register held the value.
    proof: Option<u32>,
    chained: bool,
}

pub(super) struct Chains<'o> {
    ops: &'o [Timed<Access>],
    slots: Vec<Slot>,
}

impl<'o> Chains<'o> {
    /// `None` if a value is written twice.
    pub(super) fn new(ops: &'o [Timed<Access>], values: usize) -> Option<Self> {
        let empty = Slot {
            writer: None,
            successor: None,
            reads: Span::EMPTY,
            proof: None,
            chained: false,
        };
        let mut slots = vec![empty; values];
        for (op, index) in ops.iter().zip(0..) {
            if let Some(value) = op.action.writes()
                && (value == INITIAL || slots[value as usize].writer.replace(index).is_some())
            {
                return None;
            }
        }
        Some(Self { ops, slots })
    }

    pub(super) fn check(mut self) -> Result<(), Contradiction> {
        for (op, index) in self.ops.iter().zip(0..).filter(|(op, _)| !op.optional) {
            let (Access::Read(value) | Access::Write(value) | Access::Cas(_, value)) = op.action;
            if op.action == Access::Read(value) {
                let span = self.span(index);
                let reads = &mut self.slots[value as usize].reads;
                *reads = reads.join(span);
            }
            self.hold(value, index)?;
        }
        let start = Span {
            first_return: (0, None),
            ..Span::EMPTY
        };
        let mut chains = vec![self.follow(INITIAL, start)?];
        for (op, index) in self.ops.iter().zip(0..) {
            if let Access::Write(value) = op.action
                && self.slots[value as usize].proof.is_some()
            {
                chains.push(self.follow(value, self.span(index))?);
            }
        }
        let is_in_ring = |slot: &&Slot| slot.proof.is_some() && !slot.chained;
        if let Some(slot) = self.slots.iter().find(is_in_ring) {
            let why = "Compare-and-sets form a ring: each needs the value of the one before";
            return Err(self.contradiction("ring", why, &[slot.writer, slot.successor]));
        }
        self.order(chains)
    }

    fn span(&self, index: u32) -> Span {
        let op = &self.ops[index as usize];
        Span {
            first_return: (op.returned, Some(index)),
            last_call: (op.called, Some(index)),
        }
    }

    /// Operation `proof` shows that `value` was held. So its writer happened, even if its outcome
    /// is unknown, and so on back along the chain.
    fn hold(&mut self, mut value: ValueId, proof: u32) -> Result<(), Contradiction> {
        let mut finder = proof;
        while value != INITIAL && self.slots[value as usize].proof.is_none() {
            self.slots[value as usize].proof = Some(proof);
            let Some(writer) = self.slots[value as usize].writer else {
                let ids = [proof, finder].map(|index| self.ops[index as usize].id);
                return Err(never_written(ids));
            };
            let Access::Cas(old, _) = self.ops[writer as usize].action else {
                break;
            };
            if let Some(rival) = self.slots[old as usize].successor.replace(writer) {
                let why = "Two compare-and-sets replaced the same value, which was written once";
                let ops = [Some(rival), Some(writer)];
                return Err(self.contradiction("replaced-twice", why, &ops));
            }
            (value, finder) = (old, writer);
        }
        Ok(())
    }

    /// Walks the chain that starts at `value`, and gives the span of it all.
    fn follow(&mut self, mut value: ValueId, mut chain: Span) -> Result<Span, Contradiction> {
        loop {
            self.slots[value as usize].chained = true;
            let slot = self.slots[value as usize];
            chain = self.extend(chain, slot.reads)?;
            let Some(cas) = slot.successor else {
                return Ok(chain);
            };
            chain = self.extend(chain, self.span(cas))?;
            value = self.ops[cas as usize].action.writes().unwrap_or(value);
        }
    }

    fn extend(&self, chain: Span, next: Span) -> Result<Span, Contradiction> {
        if next.first_return.0 < chain.last_call.0 {
            let why = "The values put one operation before another, \
                       which had returned before the first was called";
            let ops = [chain.last_call.1, next.first_return.1];
            return Err(self.contradiction("out-of-order", why, &ops));
        }
        Ok(chain.join(next))
    }

    /// Any cycle of chains that must precede each other has a cycle of two inside it.
    fn order(&self, mut chains: Vec<Span>) -> Result<(), Contradiction> {
        chains.sort_by_key(|chain| chain.first_return.0);
        // For each prefix of the chains, the one that is called last.
        let mut latest: Vec<Span> = Vec::with_capacity(chains.len());
        for (index, &chain) in chains.iter().enumerate() {
            let called = |span: &Span| span.last_call.0;
            if latest.last().map(called) > Some(chain.first_return.0) {
                let before =
                    chains[..index].partition_point(|other| other.first_return.0 < called(&chain));
                if let Some(other) = latest[..before].last()
                    && called(other) > chain.first_return.0
                {
                    let why = "A value was found again after another had replaced it";
                    let ops = [other, &chain].map(|span| [span.first_return.1, span.last_call.1]);
                    return Err(self.contradiction("stale", why, ops.as_flattened()));
                }
            }
            let leader = latest.last().filter(|last| called(last) > called(&chain));
            latest.push(*leader.unwrap_or(&chain));
        }
        Ok(())
    }

    /// Adds the writers of the values that the operations found, and the proof that one of
    /// unknown outcome happened.
    fn contradiction(&self, kind: &'static str, why: &str, ops: &[Option<u32>]) -> Contradiction {
        let source = |&index: &u32| {
            let found = self.ops[index as usize].action.expects()?;
            self.slots[found as usize].writer
        };
        let proof = |&index: &u32| {
            let op = Some(&self.ops[index as usize]).filter(|op| op.optional)?;
            self.slots[op.action.writes()? as usize].proof
        };
        let ids = ops
            .iter()
            .flat_map(|&index| std::iter::successors(index, source).take(MAX_LINKS))
            .chain(ops.iter().flatten().filter_map(proof))
            .map(|index| self.ops[index as usize].id);
        Contradiction::new(kind, why, ids)
    }
}
