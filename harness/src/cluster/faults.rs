//! The faults that are in force: their evidence, and how each is undone.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use zoobreak_history::{Doubt, Event, FaultId, FaultStart, Micros, NodeId, Role};
use zoobreak_sandbox::RuleId;
use zoobreak_workloads::CutOff;

use super::traps::Hold;
use super::{Cluster, Ensemble, Narrator};

/// What is known of a fault's effect.
pub(crate) enum Evidence {
    Seen(String),
    Absent(String),
    /// It shows at another time: that of a dropped frame at the heal, that of a kill at the strike.
    Elsewhere,
}

impl Evidence {
    /// Seen if there is anything in `findings`.
    pub(crate) fn of(findings: impl IntoIterator<Item = String>, otherwise: &str) -> Self {
        match Vec::from_iter(findings) {
            findings if findings.is_empty() => Self::Absent(otherwise.into()),
            findings => Self::Seen(findings.join("; ")),
        }
    }

    pub(crate) fn counted(count: u64, what: &str) -> Self {
        match count {
            0 => Self::Absent(format!("no {what}")),
            _ => Self::Seen(format!("{count} {what}")),
        }
    }
}

impl From<()> for Evidence {
    fn from((): ()) -> Self {
        Self::Elsewhere
    }
}

type Heal = Box<dyn FnOnce(Rc<Cluster>) -> LocalBoxFuture<'static, Result<Evidence>>>;

/// What a strike leaves.
pub(crate) struct Struck {
    evidence: Evidence,
    heal: Option<Heal>,
    sign: Option<Sign>,
}

/// How a fault that lasts shows to the steps that follow it.
pub(crate) enum Sign {
    /// It is over once none of these nodes has the role.
    Role(Role, Vec<NodeId>),
    Rule(RuleId),
    Hold(Hold),
    /// Says whether the disks have come to where they freeze.
    Frozen(Box<dyn Fn() -> bool>),
}

impl Struck {
    /// There is nothing to heal.
    pub(crate) fn once(evidence: Evidence) -> Self {
        let (heal, sign) = (None, None);
        Self {
            evidence,
            heal,
            sign,
        }
    }

    pub(crate) fn until<E: Into<Evidence>>(
        evidence: Evidence,
        heal: impl AsyncFnOnce(&Cluster) -> Result<E> + 'static,
    ) -> Self {
        let heal: Heal =
            Box::new(|cluster| Box::pin(async move { Ok(heal(&cluster).await?.into()) }));
        let heal = Some(heal);
        Self {
            heal,
            ..Self::once(evidence)
        }
    }

    pub(crate) fn shown_by(self, sign: Sign) -> Self {
        let sign = Some(sign);
        Self { sign, ..self }
    }
}

pub(crate) struct InForce {
    pub id: FaultId,
    /// The step's or the trap's.
    pub name: Option<String>,
    pub nodes: Vec<NodeId>,
    pub optional: bool,
    pub sign: Option<Sign>,
    /// The clients of a lost zone, which come back when this is dropped.
    pub cut_off: Option<CutOff>,
    description: String,
    started: Micros,
    heal: Option<Heal>,
}

pub(crate) struct Faults {
    narrator: Narrator,
    in_force: RefCell<Vec<InForce>>,
    begun: Cell<FaultId>,
    longest_healed: Cell<Micros>,
    is_stopping: Cell<bool>,
}

impl Faults {
    pub(super) fn new(narrator: Narrator) -> Self {
        let (in_force, begun, longest_healed, is_stopping) = Default::default();
        Self {
            narrator,
            in_force,
            begun,
            longest_healed,
            is_stopping,
        }
    }

    /// Records it and gives it its number, just before the strike.
    pub(crate) fn begin(&self, start: FaultStart) -> InForce {
        self.begun.update(|begun| begun + 1);
        let (id, description) = (self.begun.get(), start.description.clone());
        self.narrator.announce(description.clone());
        let nodes = start.nodes.clone();
        let start = FaultStart { fault: id, ..start };
        self.narrator.record(Event::FaultStarted(start.into()));
        InForce {
            id,
            name: None,
            nodes,
            optional: false,
            sign: None,
            cut_off: None,
            description,
            started: self.narrator.now(),
            heal: None,
        }
    }

    pub(crate) fn struck(&self, mut fault: InForce, struck: Struck) -> FaultId {
        let id = fault.id;
        self.record_evidence(&fault, struck.evidence);
        (fault.heal, fault.sign) = (struck.heal, struck.sign);
        match fault.heal {
            Some(_) => self.in_force.borrow_mut().push(fault),
            None => self.narrator.record(Event::FaultHealed { fault: id }),
        }
        id
    }

    /// The caller heals them, or records that they are healed.
    pub(crate) fn take(&self, test: impl Fn(&InForce) -> bool) -> Vec<InForce> {
        let mut in_force = self.in_force.borrow_mut();
        in_force.extract_if(.., |fault| test(fault)).collect()
    }

    pub(super) async fn heal(&self, mut fault: InForce, cluster: Rc<Cluster>) -> Result<()> {
        if let Some(heal) = fault.heal.take() {
            self.record_evidence(&fault, heal(cluster).await?);
        }
        self.record_healed(&fault);
        Ok(())
    }

    /// Kills and pauses whose nodes a step has brought back.
    pub(crate) fn end_what_is_over(&self, ensemble: &Ensemble) {
        let over = self.take(|fault| {
            matches!(&fault.sign, Some(Sign::Role(role, ids))
                if ensemble.each(ids).all(|node| node.role() != *role))
        });
        over.iter().for_each(|fault| self.record_healed(fault));
    }

    pub(crate) fn record_healed(&self, fault: &InForce) {
        let narrator = &self.narrator;
        narrator.announce(format!("healed: {}", fault.description));
        narrator.record(Event::FaultHealed { fault: fault.id });
        let lasted = narrator.now() - fault.started;
        self.longest_healed.update(|longest| longest.max(lasted));
    }

    pub(super) fn any_sign(&self, test: impl Fn(&Sign) -> bool) -> bool {
        self.in_force
            .borrow()
            .iter()
            .flat_map(|fault| &fault.sign)
            .any(test)
    }

    /// The longest that any fault has been in force.
    pub(super) fn longest(&self) -> Duration {
        let (now, in_force) = (self.narrator.now(), self.in_force.borrow());
        let ages = in_force.iter().map(|fault| now - fault.started);
        Duration::from_micros(ages.fold(self.longest_healed.get(), Micros::max))
    }

    /// From now on the nodes may be ended before a fault can show.
    pub(super) fn stop_judging(&self) {
        self.is_stopping.set(true);
    }

    fn record_evidence(&self, fault: &InForce, evidence: Evidence) {
        let (took_effect, evidence) = match evidence {
            Evidence::Seen(evidence) => (true, evidence),
            Evidence::Absent(evidence) if !self.is_stopping.get() => (false, evidence),
            Evidence::Absent(_) | Evidence::Elsewhere => return,
        };
        if !took_effect && !fault.optional {
            let why = format!("\"{}\" had no effect: {evidence}", fault.description);
            self.narrator.doubt(Doubt::Scenario(why));
        }
        self.narrator.record(Event::FaultEffect {
            fault: fault.id,
            took_effect,
            evidence,
        });
    }
}
