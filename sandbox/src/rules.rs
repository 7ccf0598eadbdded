//! Which frames are dropped, and when the others are due.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Effect, Flow, Host, Rule, RuleId};

/// A capped link drops what would wait longer, as a router with a full queue does.
const MAX_BACKLOG: Duration = Duration::from_secs(1);

pub(crate) struct Rules {
    active: BTreeMap<RuleId, Active>,
    next_id: RuleId,
    rng: ChaCha8Rng,
    /// When the last delayed frame of each link and port is due: none may overtake it.
    last_due: HashMap<(Host, Host, u16), Instant>,
}

struct Active {
    rule: Rule,
    /// Connections from this number on were opened after the rule.
    first_new_connection: u64,
    frames_hit: u64,
    busy_until: HashMap<(Host, Host), Instant>,
}

impl Rules {
    pub(crate) fn new(seed: u64) -> Self {
        let rng = ChaCha8Rng::seed_from_u64(seed);
        Self {
            active: BTreeMap::new(),
            next_id: 0,
            rng,
            last_due: HashMap::new(),
        }
    }

    pub(crate) fn add(&mut self, rule: Rule, first_new_connection: u64) -> RuleId {
        self.next_id += 1;
        let active = Active {
            rule,
            first_new_connection,
            frames_hit: 0,
            busy_until: HashMap::new(),
        };
        self.active.insert(self.next_id, active);
        self.next_id
    }

    pub(crate) fn frames_hit(&self, id: RuleId) -> u64 {
        self.active.get(&id).map_or(0, |active| active.frames_hit)
    }

    pub(crate) fn remove(&mut self, id: RuleId) -> u64 {
        self.active
            .remove(&id)
            .map_or(0, |active| active.frames_hit)
    }

    pub(crate) fn drops(&mut self, flow: Flow, is_syn: bool) -> bool {
        let mut dropped = false;
        for active in self
            .active
            .values_mut()
            .filter(|active| active.rule.links.carries(flow))
        {
            let hit = match active.rule.effect {
                Effect::Drop => true,
                Effect::DropConnects => is_syn,
                Effect::DropEstablished => flow.connection < active.first_new_connection,
                Effect::Shape(_) => false,
            };
            active.frames_hit += u64::from(hit);
            dropped |= hit;
        }
        dropped
    }

    /// When a frame that arrives `now` is to be delivered, or `None` if it is lost.
    pub(crate) fn due(&mut self, flow: Flow, bytes: usize, now: Instant) -> Option<Instant> {
        let mut due = now;
        for active in self
            .active
            .values_mut()
            .filter(|active| active.rule.links.carries(flow))
        {
            let Effect::Shape(shaping) = active.rule.effect else {
                continue;
            };
            let arrived = due;
            if self.rng.random_bool(shaping.loss) {
                active.frames_hit += 1;
                return None;
            }
            if let Some(rate) = shaping.bits_per_second {
                let busy_until = active.busy_until.entry((flow.from, flow.to)).or_insert(due);
                if *busy_until > due + MAX_BACKLOG {
                    return None;
                }
                due = due.max(*busy_until)
                    + Duration::from_secs_f64(bytes as f64 * 8.0 / rate as f64);
                *busy_until = due;
            }
            due += shaping.delay + shaping.jitter.mul_f64(self.rng.random());
            active.frames_hit += u64::from(due > arrived);
        }
        if due == now && self.last_due.is_empty() {
            return Some(now);
        }
        let last_due = self
            .last_due
            .entry((flow.from, flow.to, flow.port))
            .or_insert(due);
        *last_due = due.max(*last_due);
        Some(*last_due)
    }
}
