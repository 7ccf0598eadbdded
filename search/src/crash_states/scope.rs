//! The ensemble that is searched, and what may be done to it.

use std::hash::{Hash, Hasher};

use zoobreak_faults::{Action, FaultKind, Scenario, Workload, ZooCfg};
use zoobreak_history::NodeId;

#[derive(Clone)]
pub struct Scope {
    pub(super) voters: u8,
    pub(super) observers: u8,
    pub(super) faults: Vec<FaultKind>,
    pub has_log_disk: bool,
}

/// It is part of a corpus's name, beside the settings, which tell of a second disk.
impl Hash for Scope {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.voters, self.observers, &self.faults).hash(state);
    }
}

impl Scope {
    pub const PADDING: &str = "preAllocSize";

    /// `None` unless the faults have a way to crash a node.
    pub fn new(voters: u8, observers: u8, faults: &[FaultKind]) -> Option<Self> {
        use FaultKind::*;
        let faults = Vec::from_iter(
            [Kill, PowerLoss, TrapMessage, TrapFile, Reset]
                .into_iter()
                .filter(|kind| faults.contains(kind)),
        );
        matches!(faults.first(), Some(Kill | PowerLoss)).then_some(Self {
            voters,
            observers,
            faults,
            has_log_disk: false,
        })
    }

    /// What trials and their scenarios share: no node runs, and only the steps write.
    pub fn scenario(&self) -> Scenario {
        let settings = [
            // A process that is still loading its classes must not run into a limit.
            ("tickTime", "500"),
            ("syncLimit", "10"),
            // The expiry of a session would be a transaction at a time that no step fixes.
            ("maxSessionTimeout", "60000"),
            // Each file is copied at each call.
            (Self::PADDING, "16"),
        ];
        Scenario {
            nodes: self.voters,
            observers: self.observers,
            start: Some(Vec::new()),
            steps: vec![Action::Heal { name: None }.into()],
            settings: ZooCfg::from(settings.map(|(key, value)| (key.into(), value.into()))).into(),
            workload: Workload {
                start: false,
                ..Workload::default()
            },
            ..Scenario::default()
        }
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        1..=NodeId::from(self.voters) + NodeId::from(self.observers)
    }
}
