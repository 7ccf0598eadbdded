//! Who leads, by the quorum traffic. That shows it sooner than a poll, and with `leaderServes=no`
//! a leader answers `srvr` as a node does that is looking for one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use zoobreak_faults::Message;
use zoobreak_history::{Epoch, Micros, NodeId, Role, RoleSample, Zxid};
use zoobreak_sandbox::Flow;

use crate::settings::QUORUM_PORT;

#[derive(Clone, Default)]
pub(crate) struct Leaders {
    /// The open links to learners, by connection.
    links: Arc<Mutex<HashMap<u64, Link>>>,
    /// How often each learner has greeted a leader since it was last told UPTODATE.
    greetings: Arc<Mutex<HashMap<NodeId, u32>>>,
    /// A leader that is cut off gives up after about this long, which no packet shows.
    patience: Micros,
}

struct Link {
    leader: NodeId,
    learner: NodeId,
    epoch: Epoch,
    up_to_date: Option<Micros>,
    /// When the leader was last heard, from UPTODATE on: it sends that only once it is established.
    heard: Option<Micros>,
}

impl Leaders {
    pub(crate) fn heard_within(&self, patience: Duration) -> Self {
        Self {
            patience: patience.as_micros() as Micros,
            ..self.clone()
        }
    }

    pub(super) fn packet(&self, flow: Flow, kind: Message, zxid: Zxid, now: Micros) {
        let greetings = || self.greetings.lock().unwrap();
        match kind {
            Message::FollowerInfo => *greetings().entry(flow.from.into()).or_default() += 1,
            Message::UpToDate => drop(greetings().remove(&flow.to.into())),
            _ => {}
        }
        if flow.from_dialler || flow.port != QUORUM_PORT {
            return;
        }
        let mut links = self.links.lock().unwrap();
        if kind == Message::NewLeader {
            let link = Link {
                leader: flow.from.into(),
                learner: flow.to.into(),
                epoch: zxid.epoch(),
                up_to_date: None,
                heard: None,
            };
            links.insert(flow.connection, link);
        } else if let Some(link) = links.get_mut(&flow.connection)
            && (link.heard.is_some() || kind == Message::UpToDate)
        {
            link.up_to_date.get_or_insert(now);
            link.heard = Some(now);
        }
    }

    pub(super) fn closed(&self, flow: Flow) {
        self.links.lock().unwrap().remove(&flow.connection);
    }

    pub(crate) fn vain_attempts(&self, node: NodeId) -> u32 {
        let greetings = self.greetings.lock().unwrap();
        greetings.get(&node).copied().unwrap_or(0)
    }

    /// The leader of an open link of `node` that has reached UPTODATE since `time`.
    pub(crate) fn leader_since(&self, node: NodeId, time: Micros) -> Option<NodeId> {
        let links = self.links.lock().unwrap();
        let own = (links.values()).filter(|link| [link.leader, link.learner].contains(&node));
        let latest = own.max_by_key(|link| link.up_to_date)?;
        (latest.up_to_date >= Some(time)).then_some(latest.leader)
    }

    /// The role of a node whose process began at `started`, and that has just given `answer`.
    pub(crate) fn role(&self, answer: RoleSample, started: Micros, now: Micros) -> Role {
        let since = started.max(now.saturating_sub(self.patience));
        let shows_it = |link: &Link| {
            (link.leader, Some(link.epoch)) == (answer.node, answer.epoch)
                && link.heard >= Some(since)
        };
        match answer.role {
            Role::Looking if self.links.lock().unwrap().values().any(shows_it) => Role::Leader,
            role => role,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_leads_from_uptodate_until_it_falls_silent_restarts_or_hangs_up() {
        let leaders = Leaders::default().heard_within(Duration::from_micros(100));
        let flow = Flow {
            connection: 0,
            from: 3,
            to: 1,
            port: QUORUM_PORT,
            from_dialler: false,
        };
        let leads = |node, epoch, started, now| {
            let answer = RoleSample {
                node,
                role: Role::Looking,
                zxid: None,
                epoch: Some(epoch),
            };
            leaders.role(answer, started, now) == Role::Leader
        };
        let send = |kind, now| leaders.packet(flow, kind, Zxid::new(2, 0), now);
        send(Message::NewLeader, 10);
        send(Message::Ping, 20);
        assert!(!leads(3, 2, 0, 20));
        send(Message::UpToDate, 30);
        assert!(leads(3, 2, 0, 40));
        let since = |time| [1, 2, 3].map(|node| leaders.leader_since(node, time));
        assert_eq!(
            (since(25), since(35)),
            ([Some(3), None, Some(3)], [None; 3])
        );
        assert!(!leads(1, 2, 0, 40) && !leads(3, 3, 0, 40) && !leads(3, 2, 35, 40));
        assert!(!leads(3, 2, 0, 200));
        send(Message::Ping, 190);
        assert!(leads(3, 2, 0, 200));
        leaders.closed(flow);
        assert!(!leads(3, 2, 0, 200));
    }
}
