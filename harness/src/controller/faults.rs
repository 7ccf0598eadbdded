//! The course of a fault step: aim, record, apply, and heal when its time is up.

use std::rc::Rc;

use tokio::time::sleep;
use zoobreak_faults::FaultStep;
use zoobreak_history::{Doubt, Event, FaultId, FaultStart, NodeId};

use super::aim::{Aim, Names};
use super::healing::{Active, Undo};
use super::network_faults::Cabling;
use super::{Outcome, Run};

/// What is known of a fault's effect.
pub(super) enum Evidence {
    Seen(String),
    Absent(String),
    /// It shows only at the heal, as with frames dropped.
    Pending,
}

impl Evidence {
    /// Seen if there is anything in `findings`.
    pub(super) fn of(findings: Vec<String>, otherwise: &str) -> Self {
        if findings.is_empty() {
            Self::Absent(otherwise.into())
        } else {
            Self::Seen(findings.join("; "))
        }
    }

    pub(super) fn counted(count: u64, what: &str) -> Self {
        if count == 0 {
            Self::Absent(format!("no {what}"))
        } else {
            Self::Seen(format!("{count} {what}"))
        }
    }
}

impl Run {
    pub(super) async fn inject(self: &Rc<Self>, step: &FaultStep, lent: &Names) -> Outcome {
        let aim = Aim {
            lenient: step.optional,
            ..Aim::exact(lent)
        };
        let nodes = self.aim_optional(step.fault.aim(), aim).await?;
        let cabling = self.cabling(&step.fault, &nodes, aim).await?;
        let (run, owned) = (self.clone(), step.clone());
        let id = self
            .uninterrupted(async move { run.apply(&owned, nodes, cabling).await })
            .await?;
        let Some(lasts) = step.lasts else {
            return Ok(());
        };
        let heal_later = async move |run: &Rc<Self>| {
            sleep(lasts.0).await;
            run.heal_where(|fault| fault.id == id).await
        };
        if step.background {
            self.in_background(heal_later);
            return Ok(());
        }
        heal_later(self).await
    }

    async fn apply(
        self: &Rc<Self>,
        step: &FaultStep,
        nodes: Vec<NodeId>,
        cabling: Option<Cabling>,
    ) -> Outcome<FaultId> {
        let kind = step.fault.kind();
        let (target, nodes) = match &cabling {
            Some(cabling) if nodes.is_empty() || cabling.shows_links => {
                (cabling.to_string(), cabling.nodes())
            }
            _ => (self.ensemble.describe(&nodes), nodes),
        };
        let description = match step.fault.details() {
            details if details.is_empty() => format!("{kind} {target}"),
            details => format!("{kind} {target}: {details}"),
        };
        self.set_mark();
        let mut active = self.begin_fault(FaultStart {
            kind: kind.name().into(),
            description,
            nodes: nodes.clone(),
            outside_model: kind.is_outside_model(),
            passing: step.lasts.is_some() && !kind.ends_process(),
            ..FaultStart::default()
        });
        (active.name, active.optional) = (step.name.clone(), step.optional);
        let (evidence, undo) = match cabling {
            Some(cabling) => self.break_network(&step.fault, cabling),
            None => self.break_nodes(&step.fault, &nodes).await?,
        };
        self.record_evidence(&active, evidence);
        let id = active.id;
        match undo {
            Undo::Nothing => self.recorder.record(Event::FaultHealed { fault: id }),
            undo => self.faults.borrow_mut().add(active, undo),
        }
        Ok(id)
    }

    /// Gives it its number.
    pub(super) fn begin_fault(&self, start: FaultStart) -> Active {
        let (id, description) = (
            self.faults.borrow_mut().next_id(),
            start.description.clone(),
        );
        self.announce(description.clone());
        let start = FaultStart { fault: id, ..start };
        self.recorder.record(Event::FaultStarted(start.into()));
        Active {
            id,
            name: None,
            optional: false,
            description,
            started: self.recorder.now(),
        }
    }

    pub(super) fn record_evidence(&self, fault: &Active, evidence: Evidence) {
        let (took_effect, evidence) = match evidence {
            Evidence::Seen(evidence) => (true, evidence),
            // The nodes were ended before the fault could show.
            Evidence::Absent(_) if self.is_stopping.get() => return,
            Evidence::Absent(evidence) => (false, evidence),
            Evidence::Pending => return,
        };
        if !took_effect && !fault.optional {
            self.doubt(Doubt::Scenario(format!(
                "\"{}\" had no effect: {evidence}",
                fault.description
            )));
        }
        self.recorder.record(Event::FaultEffect {
            fault: fault.id,
            took_effect,
            evidence,
        });
    }
}
