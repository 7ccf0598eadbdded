//! Armed traps, and the two places that spring them: the network's gate and each node's disk.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, OnceLock, mpsc};

use tokio::sync::oneshot;
use zoobreak_faults::{Call, DiskError, FileKind, FileTrap, Message, MessageTrap, Moment};
use zoobreak_history::{AppId, NodeId};
use zoobreak_sandbox::{self as sandbox, FileCall, FileEvent, Flow, Gate};

use crate::apps::app_on;
use crate::observers::{Decoder, Dialogue, Said};

/// An empty list of nodes matches any.
pub(crate) enum Pattern {
    Message {
        message: Message,
        from: Vec<NodeId>,
        to: Vec<NodeId>,
    },
    File {
        file: FileKind,
        call: Call,
        when: Moment,
        nodes: Vec<NodeId>,
    },
    /// To a write that one of these copies made, and that took effect.
    Reply(Vec<AppId>),
}

pub(crate) struct Catch {
    pub what: String,
    /// The names that the steps under `then` may use.
    pub parties: Vec<(&'static str, NodeId)>,
    pub hold: Hold,
}

#[derive(Clone)]
pub(crate) enum Hold {
    Message(Flow),
    /// The call goes on when this is dropped, and fails with an error that is sent.
    File(mpsc::Sender<DiskError>),
}

/// What passes the traps, whether or not one waits for it.
pub(crate) enum TrapEvent {
    Message(NodeId, NodeId, Message),
    /// The trap's place among those that were armed together.
    Sprung(usize),
}

type Onlooker = Box<dyn Fn(TrapEvent) + Send + Sync>;

struct Armed {
    place: usize,
    pattern: Pattern,
    remaining: u32,
    optional: bool,
    catcher: oneshot::Sender<Catch>,
}

#[derive(Clone, Default)]
pub(crate) struct Traps {
    armed: Arc<Mutex<Vec<Armed>>>,
    onlooker: Arc<OnceLock<Onlooker>>,
}

impl Traps {
    pub(crate) fn arm(
        &self,
        pattern: Pattern,
        nth: u32,
        optional: bool,
    ) -> oneshot::Receiver<Catch> {
        let (catcher, caught) = oneshot::channel();
        let mut armed = self.armed.lock().unwrap();
        let place = armed.len();
        armed.push(Armed {
            place,
            pattern,
            remaining: nth,
            optional,
            catcher,
        });
        caught
    }

    /// There is room for one.
    pub(crate) fn show_to(&self, onlooker: impl Fn(TrapEvent) + Send + Sync + 'static) {
        self.onlooker.get_or_init(|| Box::new(onlooker));
    }

    fn show(&self, event: TrapEvent) {
        if let Some(onlooker) = self.onlooker.get() {
            onlooker(event);
        }
    }

    pub(crate) fn disarm_all(&self) {
        self.armed.lock().unwrap().clear();
    }

    pub(crate) fn disarm_optional(&self) {
        self.armed.lock().unwrap().retain(|trap| !trap.optional);
    }

    pub(crate) fn gate(&self) -> Box<dyn Gate> {
        Box::new(MessageGate {
            traps: self.clone(),
            flows: HashMap::new(),
            dialogues: HashMap::new(),
        })
    }

    /// Blocks the caller for as long as a trap holds its call.
    pub(crate) fn on_file_call(&self, node: NodeId, event: FileEvent) -> io::Result<()> {
        let Some((kind, made, moment)) = classify(event) else {
            return Ok(());
        };
        let name = event.path.file_name().unwrap_or_default().display();
        let (hold, released) = mpsc::channel();
        self.spring(
            |pattern| {
                matches!(pattern, Pattern::File { file, call, when, nodes }
                    if (*file, *call, *when) == (kind, made, moment) && admits(nodes, node))
            },
            || Catch {
                what: format!("node {node} {moment} its {made} of {name}"),
                parties: vec![(FileTrap::CALLER, node)],
                hold: Hold::File(hold),
            },
        );
        match released.recv() {
            Ok(DiskError::Eio) => Err(io::Error::from_raw_os_error(libc::EIO)),
            Ok(DiskError::Enospc) => Err(io::Error::from_raw_os_error(libc::ENOSPC)),
            Err(mpsc::RecvError) => Ok(()),
        }
    }

    /// Counts one occurrence, and returns whether a trap took the catch.
    fn spring(&self, matches: impl Fn(&Pattern) -> bool, catch: impl FnOnce() -> Catch) -> bool {
        let mut armed = self.armed.lock().unwrap();
        let mut due = None;
        for (index, trap) in armed
            .iter_mut()
            .enumerate()
            .filter(|(_, trap)| matches(&trap.pattern))
        {
            trap.remaining = trap.remaining.saturating_sub(1);
            due = due.or((trap.remaining == 0).then_some(index));
        }
        let Some(trap) = due.map(|index| armed.remove(index)) else {
            return false;
        };
        self.show(TrapEvent::Sprung(trap.place));
        trap.catcher.send(catch()).is_ok()
    }
}

/// In a scenario's words. `None` unless the file is a log, a snapshot or an epoch.
pub(crate) fn classify(event: FileEvent) -> Option<(FileKind, Call, Moment)> {
    let call = match event.call {
        FileCall::Create => Call::Create,
        FileCall::Write => Call::Write,
        FileCall::Sync => Call::Sync,
        FileCall::Truncate => Call::Truncate,
        FileCall::Rename => Call::Rename,
        FileCall::Delete => Call::Delete,
    };
    let moment = match event.moment {
        sandbox::Moment::Before => Moment::Before,
        sandbox::Moment::After => Moment::After,
    };
    Some((
        FileKind::of(event.path.file_name()?.to_str()?)?,
        call,
        moment,
    ))
}

fn admits(nodes: &[NodeId], node: NodeId) -> bool {
    nodes.is_empty() || nodes.contains(&node)
}

/// Follows every flow from its start, since a trap may be armed in the middle of one.
struct MessageGate {
    traps: Traps,
    flows: HashMap<Flow, GatedFlow>,
    /// Of applications, by connection.
    dialogues: HashMap<u64, Dialogue>,
}

struct GatedFlow {
    decoder: Decoder,
    /// Behind what the decoder was given, after a hold.
    admitted: u64,
}

impl MessageGate {
    /// A reply that is held must be cut, since the dialogue has moved past it.
    fn admit_of_app(&mut self, app: AppId, flow: Flow, bytes: &[u8], may_hold: bool) -> usize {
        let dialogue = self.dialogues.entry(flow.connection).or_default();
        let is_caught = |said: &Said| match said {
            Said::Applied(write) if may_hold => self.traps.spring(
                |pattern| matches!(pattern, Pattern::Reply(apps) if apps.contains(&app)),
                || Catch {
                    what: format!("node {}'s reply to {write} by app {app}", flow.from),
                    parties: Vec::new(),
                    hold: Hold::Message(flow),
                },
            ),
            _ => false,
        };
        let mut said = dialogue.push(flow.from_dialler, bytes).into_iter();
        said.find(|(_, said)| is_caught(said))
            .map_or(bytes.len(), |(start, _)| start)
    }
}

impl Gate for MessageGate {
    fn is_armed(&self) -> bool {
        self.traps
            .armed
            .lock()
            .unwrap()
            .iter()
            .any(|trap| matches!(trap.pattern, Pattern::Message { .. } | Pattern::Reply(_)))
    }

    fn admit(&mut self, flow: Flow, bytes: &[u8], may_hold: bool) -> usize {
        if let Some(guest) = flow.guest() {
            return self.admit_of_app(app_on(guest), flow, bytes, may_hold);
        }
        let gated = self.flows.entry(flow).or_insert_with(|| GatedFlow {
            decoder: Decoder::new(flow),
            admitted: 0,
        });
        let (start, end) = (gated.admitted, gated.admitted + bytes.len() as u64);
        gated.decoder.push(
            bytes
                .get((gated.decoder.pushed() - start) as usize..)
                .unwrap_or_default(),
        );
        gated.admitted = end;
        let (sender, receiver) = (NodeId::from(flow.from), NodeId::from(flow.to));
        // The wire observer meets the same errors, and reports them.
        while gated.decoder.position() < end
            && let Ok(Some(decoded)) = gated.decoder.next_message()
        {
            let Some(kind) = decoded.kind else {
                continue;
            };
            self.traps.show(TrapEvent::Message(sender, receiver, kind));
            let caught = may_hold
                && self.traps.spring(
                    |pattern| {
                        matches!(pattern, Pattern::Message { message, from, to }
                        if *message == kind && admits(from, sender) && admits(to, receiver))
                    },
                    || Catch {
                        what: format!("{kind} from node {sender} to node {receiver}"),
                        parties: vec![
                            (MessageTrap::SENDER, sender),
                            (MessageTrap::RECEIVER, receiver),
                        ],
                        hold: Hold::Message(flow),
                    },
                );
            if caught {
                gated.admitted = decoded.offset.clamp(start, end - 1);
                break;
            }
        }
        (gated.admitted - start) as usize
    }

    fn closed(&mut self, flow: Flow) {
        self.flows.remove(&flow);
        self.dialogues.remove(&flow.connection);
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_formats::Jute;
    use zoobreak_formats::quorum::{Packet, PacketKind};

    use super::*;
    use crate::settings::QUORUM_PORT;

    const FLOW: Flow = Flow {
        connection: 0,
        from: 3,
        to: 1,
        port: QUORUM_PORT,
        from_dialler: false,
    };
    const PACKET: usize = 20;

    fn segment(kinds: &[PacketKind]) -> Vec<u8> {
        kinds
            .iter()
            .flat_map(|&kind| Packet::new(kind, 1).to_bytes())
            .collect()
    }

    fn commits(to: NodeId) -> Pattern {
        Pattern::Message {
            message: Message::Commit,
            from: Vec::new(),
            to: vec![to],
        }
    }

    #[test]
    fn the_nth_message_is_held_inside_its_segment_and_passes_once_released() {
        let traps = Traps::default();
        let (mut gate, mut caught, mut other) = (
            traps.gate(),
            traps.arm(commits(1), 2, false),
            traps.arm(commits(2), 1, false),
        );
        let bytes = segment(&[
            PacketKind::Commit,
            PacketKind::Ping,
            PacketKind::Commit,
            PacketKind::Commit,
        ]);
        assert_eq!(gate.admit(FLOW, &bytes, true), 2 * PACKET);
        assert_eq!(
            caught.try_recv().unwrap().what,
            "COMMIT from node 3 to node 1"
        );

        let _next = traps.arm(commits(1), 1, false);
        assert_eq!(gate.admit(FLOW, &bytes[2 * PACKET..], true), PACKET);
        assert_eq!(gate.admit(FLOW, &bytes[3 * PACKET..], true), PACKET);
        assert!(other.try_recv().is_err());
    }

    #[test]
    fn a_message_that_spans_segments_is_never_completed() {
        let traps = Traps::default();
        let (mut gate, _caught) = (traps.gate(), traps.arm(commits(1), 1, false));
        let bytes = segment(&[PacketKind::Commit]);
        assert_eq!(gate.admit(FLOW, &bytes[..7], true), 7);
        assert_eq!(gate.admit(FLOW, &bytes[7..], true), 0);
    }
}
