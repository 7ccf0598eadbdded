//! What the command line fixes of a scenario, whichever it is.

use serde::{Deserialize, Serialize};

use crate::{Profile, Scenario, Settings, Span, WorkloadKind};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overrides {
    pub nodes: Option<u8>,
    pub observers: Option<u8>,
    pub duration: Option<Span>,
    pub profile: Option<Profile>,
    pub settings: Settings,
    pub workload: Option<WorkloadKind>,
    pub clients: Option<u32>,
    pub rate: Option<u32>,
    pub keys: Option<u32>,
    pub value_size: Option<u32>,
}

impl Overrides {
    pub fn apply(&self, scenario: &mut Scenario) {
        scenario.nodes = self.nodes.unwrap_or(scenario.nodes);
        scenario.observers = self.observers.unwrap_or(scenario.observers);
        scenario.duration = self.duration.or(scenario.duration);
        scenario.profile = self.profile.clone().or(scenario.profile.take());
        scenario.settings.overlay(&self.settings);
        let workload = &mut scenario.workload;
        let session_timeout = scenario.settings.session_timeout.take();
        workload.session_timeout = session_timeout.unwrap_or(workload.session_timeout);
        workload.kind = self.workload.unwrap_or(workload.kind);
        workload.clients = self.clients.or(workload.clients);
        workload.rate = self.rate.unwrap_or(workload.rate);
        workload.keys = self.keys.unwrap_or(workload.keys);
        workload.value_size = self.value_size.unwrap_or(workload.value_size);
    }
}
