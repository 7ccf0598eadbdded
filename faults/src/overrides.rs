//! What the command line fixes of a scenario, whichever it is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{OwnSettings, Profile, Scenario, Span};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overrides {
    pub nodes: Option<u8>,
    pub observers: Option<u8>,
    pub duration: Option<Span>,
    pub profile: Option<Profile>,
    pub settings: BTreeMap<String, String>,
    pub workload: Option<String>,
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
        let own = OwnSettings::of(&self.settings);
        if own.zones.node_count() > 0 {
            OwnSettings::set_zones(&mut scenario.settings, &own.zones);
        }
        scenario.settings.extend(self.settings.clone());
        let workload = &mut scenario.workload;
        if let Some(timeout) = OwnSettings::of(&scenario.settings).session_timeout {
            scenario.settings.remove(OwnSettings::SESSION_TIMEOUT);
            workload.session_timeout = timeout;
        }
        workload.kind = self.workload.clone().unwrap_or(workload.kind.clone());
        workload.clients = self.clients.or(workload.clients);
        workload.rate = self.rate.unwrap_or(workload.rate);
        workload.keys = self.keys.unwrap_or(workload.keys);
        workload.value_size = self.value_size.unwrap_or(workload.value_size);
    }
}
