//! What a scenario's types cannot say: limits, and that every name refers to something.

use std::collections::{BTreeMap, BTreeSet};

use super::location::{Place, Problem};
use crate::checked::{Checked, advice, require, within};
use crate::planner::{MAX_STEP_BYTES, MAX_STEPS, drawn_length, unrolled_bytes};
use crate::{
    Action, Apps, Condition, Fault, FaultKind, FaultStep, FileTrap, MessageTrap, NodeId, Pick,
    Scenario, Selector, Span, Step, WriteKind, Zones,
};

pub(super) fn validate(scenario: &Scenario) -> Result<(), Problem> {
    let top = Place::default();
    let at = |key: &str, checked: Checked| checked.map_err(|message| top.key(key).problem(message));
    let workload = &scenario.workload;
    at("nodes", within("nodes", scenario.nodes, 2..=9))?;
    at("observers", within("observers", scenario.observers, 0..=6))?;
    at(
        "workload",
        within("clients", workload.clients.unwrap_or(1), 1..=500),
    )?;
    at("workload", within("keys", workload.keys, 1..=10_000))?;
    at(
        "workload",
        within("value-size", workload.value_size, 0..=500_000),
    )?;
    at(
        "workload",
        within(
            "session-timeout",
            workload.session_timeout,
            Span::millis(100)..=Span::millis(3_600_000),
        ),
    )?;
    at(
        "profile",
        scenario
            .profile
            .iter()
            .try_for_each(|profile| profile.sites().check()),
    )?;
    let own = &scenario.settings;
    at("settings", own.check())?;
    at("zones", own.zones.check(scenario.node_ids().count()))?;
    let mut scope = Scope {
        last_id: scenario.node_ids().count() as NodeId,
        has_observer: scenario.observers > 0,
        zones: own.zones.or_dealt(scenario.node_ids()),
        nodes: BTreeSet::new(),
        faults: BTreeSet::new(),
        traps: BTreeMap::new(),
    };
    at(
        "start",
        scenario
            .start
            .iter()
            .flatten()
            .try_for_each(|&id| scope.pick(&Pick::Id(id))),
    )?;
    if scenario.steps.is_empty() {
        return Err(top.problem(
            "there are no steps; add steps = [{ do = \"kill\", node = \"leader\", for = \"2s\" }]",
        ));
    }
    if drawn_length(&scenario.steps) > MAX_STEPS {
        return Err(top
            .key("steps")
            .problem(format!("the steps come to more than {MAX_STEPS}")));
    }
    if unrolled_bytes(&scenario.steps) > MAX_STEP_BYTES {
        return Err(top.key("steps").problem(format!(
            "written out, the steps come to more than {} MiB; shorten their names and lists",
            MAX_STEP_BYTES >> 20
        )));
    }
    scope.steps(&scenario.steps, &top.key("steps"))
}

/// The names that earlier steps gave.
struct Scope<'s> {
    /// With the nodes that earlier steps added.
    last_id: NodeId,
    has_observer: bool,
    zones: Zones,
    nodes: BTreeSet<&'s str>,
    faults: BTreeSet<&'s str>,
    traps: BTreeMap<&'s str, FaultKind>,
}

impl<'s> Scope<'s> {
    fn steps(&mut self, steps: &'s [Step], place: &Place) -> Result<(), Problem> {
        for (index, step) in steps.iter().enumerate() {
            let place = place.index(index);
            let action = match step {
                Step::Fault(fault) => {
                    self.fault(fault)
                        .map_err(|message| place.problem(message))?;
                    continue;
                }
                Step::Action(action) => action,
            };
            self.action(action)
                .map_err(|message| place.problem(message))?;
            let Some((key, inner)) = action.inner() else {
                continue;
            };
            let lent: &[&str] = match action {
                Action::TrapMessage(_) => &[MessageTrap::SENDER, MessageTrap::RECEIVER],
                Action::TrapFile(_) => &[FileTrap::CALLER],
                _ => &[],
            };
            let lent: Vec<&str> = lent
                .iter()
                .copied()
                .filter(|name| self.nodes.insert(name))
                .collect();
            self.steps(inner, &place.key(key))?;
            for name in lent {
                self.nodes.remove(name);
            }
        }
        Ok(())
    }

    fn fault(&mut self, step: &'s FaultStep) -> Checked {
        let kind = step.fault.kind();
        if step.fault.aim().is_some_and(|aim| !aim.apps().is_empty()) {
            require(
                Apps::FAULTS.contains(&kind)
                    && !matches!(step.fault, Fault::Slow { peer: Some(_), .. }),
                &format!(
                    "{kind} cannot strike an application; kill, pause, isolate, slow without `peer`, reset and lose-reply can"
                ),
            )?;
        } else {
            require(
                kind != FaultKind::LoseReply,
                "lose-reply needs `app`, such as app = \"holder\"",
            )?;
            self.selectors(step.fault.aim())?;
        }
        self.faults.extend(step.name.as_deref());
        require(
            step.lasts.is_none() || !kind.is_instant(),
            &format!("`for` does not apply: {kind} is over at once"),
        )?;
        require(
            step.lasts.is_some() || !step.background,
            "`background` needs `for`",
        )?;
        step.fault.check(&|selector| self.selectors([selector]))
    }

    fn action(&mut self, action: &'s Action) -> Checked {
        match action {
            Action::Wait {
                lasts: Some(_),
                until: None,
                node: None,
                trap: None,
                timeout: None,
                ..
            } => Ok(()),
            Action::Wait {
                lasts: None,
                until: Some(until),
                node,
                trap,
                ..
            } => self.condition(*until, node, trap),
            Action::Wait { .. } => Err("wait takes either `for` alone, or `until`".into()),
            Action::Expect {
                that: Condition::Trapped,
                ..
            } => Err("use wait for `trapped`".into()),
            Action::Expect { that, node, .. } => self.condition(*that, node, &None),
            Action::Name { node, name, .. } => {
                self.selectors([node])?;
                self.give_name(name)
            }
            Action::AddNode { name, observer, .. } => {
                self.last_id += 1;
                self.has_observer |= observer;
                name.iter().try_for_each(|name| self.give_name(name))
            }
            Action::Configure(edit) => {
                self.selectors([&edit.node])?;
                let mut servers = edit.servers.iter().flatten();
                servers.try_for_each(|&id| self.pick(&Pick::Id(id)))?;
                require(
                    !edit.set.is_empty()
                        || edit.servers.is_some()
                        || edit.wildcard.is_some()
                        || edit.wrong_secret.is_some(),
                    "configure needs `set`, `servers`, `wildcard` or `wrong-secret`",
                )
            }
            Action::Start { node, .. }
            | Action::RemoveNode { node, .. }
            | Action::Promote { node, .. }
            | Action::Resume { node }
            | Action::Connect { node }
            | Action::ShareAcl { node }
            | Action::WriteEphemeral { node }
            | Action::Monitor { node }
            | Action::Read { node, .. } => self.selectors([node]),
            Action::Write {
                kind,
                acknowledged: false,
                ..
            } if *kind != WriteKind::Create => {
                require(false, "a write with `acknowledged = false` can only create")
            }
            Action::Write { node, count, .. } | Action::WriteWithAcl { node, count, .. } => self
                .selectors([node])
                .and(within("count", *count, 1..=10_000)),
            Action::Heal { name: Some(name) } => require(
                self.faults.contains(name.as_str()),
                &format!("`{name}` is not the name of an earlier fault"),
            ),
            Action::Preload { znodes, bytes } => {
                within("znodes", *znodes, 1..=1_000_000).and(within(
                    "bytes",
                    *bytes,
                    0..=500_000,
                ))?;
                require(
                    u64::from(*znodes) * u64::from(*bytes) <= 1 << 28,
                    "a preload may hold at most 256 MiB",
                )
            }
            Action::TrapMessage(trap) => {
                self.traps.insert(&trap.name, FaultKind::TrapMessage);
                self.selectors(trap.from.iter().chain(&trap.to)).and(within(
                    "nth",
                    trap.nth,
                    1..=1_000_000,
                ))
            }
            Action::TrapFile(trap) => {
                self.traps.insert(&trap.name, FaultKind::TrapFile);
                self.selectors(&trap.node)
                    .and(within("nth", trap.nth, 1..=1_000_000))
            }
            Action::Release { trap, error } => require(
                self.trap(trap)? == FaultKind::TrapFile || error.is_none(),
                "`error` is for a trap-file",
            ),
            Action::Cut { trap } => require(
                self.trap(trap)? == FaultKind::TrapMessage,
                "cut is for a trap-message",
            ),
            Action::Repeat { times, steps } => within("times", *times, 1..=MAX_STEPS as u32)
                .and(require(!steps.is_empty(), "`steps` is empty")),
            Action::Random { count, .. } => within("count", *count, 1..=MAX_STEPS as u32),
            Action::Heal { name: None }
            | Action::RollingRestart { .. }
            | Action::StartClients {}
            | Action::StopClients {}
            | Action::Disconnect {}
            | Action::WriteBack {} => Ok(()),
        }
    }

    fn give_name(&mut self, name: &'s str) -> Checked {
        self.nodes.insert(name.trim());
        require(
            matches!(Pick::parse(name), Pick::Name(_) | Pick::Zone(_)),
            &format!("`{name}` is a role or an id; choose another name"),
        )
    }

    fn condition(
        &self,
        condition: Condition,
        node: &Option<Selector>,
        trap: &Option<String>,
    ) -> Checked {
        let mismatch = |wanted: bool, key: &str| {
            format!(
                "`{condition}` {} `{key}`",
                if wanted { "needs a" } else { "takes no" }
            )
        };
        let (wants_node, wants_trap) =
            (condition.is_about_nodes(), condition == Condition::Trapped);
        require(wants_node == node.is_some(), &mismatch(wants_node, "node"))?;
        require(wants_trap == trap.is_some(), &mismatch(wants_trap, "trap"))?;
        trap.as_deref().map(|trap| self.trap(trap)).transpose()?;
        self.selectors(node)
    }

    fn trap(&self, name: &str) -> Result<FaultKind, String> {
        self.traps
            .get(name)
            .copied()
            .ok_or_else(|| format!("`{name}` is not the name of an earlier trap"))
    }

    fn selectors<'a>(&self, selectors: impl IntoIterator<Item = &'a Selector>) -> Checked {
        selectors
            .into_iter()
            .flat_map(|selector| &selector.0)
            .try_for_each(|pick| self.pick(pick))
    }

    fn pick(&self, pick: &Pick) -> Checked {
        match pick {
            Pick::Id(id) if !(1..=self.last_id).contains(id) => Err(format!(
                "there is no node `{id}`: the nodes are 1 to {}",
                self.last_id
            )),
            Pick::App(_) => Err(
                "`app` is for the faults that strike copies, and cannot stand beside nodes".into(),
            ),
            // A step may have given this very name to other nodes.
            Pick::Zone(zone) if !self.nodes.contains(&*pick.to_string()) => {
                self.zones.check_aim(zone)
            }
            Pick::Name(name) if !self.nodes.contains(name.as_str()) => {
                let advice = advice(
                    name,
                    self.nodes
                        .iter()
                        .copied()
                        .chain(Pick::role_words().map(|word| word as &str)),
                );
                Err(format!(
                    "`{name}` is neither a role nor a name from an earlier step; {advice}"
                ))
            }
            Pick::Observer => require(
                self.has_observer,
                "there is no `observer`; set observers = 1",
            ),
            _ => Ok(()),
        }
    }
}
