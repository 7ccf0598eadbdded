//! Bringing a learner's history into line with the leader's: DIFF, TRUNC or SNAP.

use zoobreak_formats::quorum::{Packet, PacketKind};
use zoobreak_formats::zxid;

use super::follower::Follower;
use crate::database::Entry;
use crate::defect::Defect;
use crate::messages::{Effect, Link};
use crate::server::peer::Peer;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Method {
    Diff,
    Trunc { last_kept: i64 },
    Snap,
}

/// Sends everything from the choice of method to NEWLEADER, and then the open proposals.
pub(super) fn synchronize(
    peer: &mut Peer,
    link: Link,
    follower: &Follower,
    epoch: i64,
    established: bool,
) {
    let applied = peer.db.applied_zxid();
    // A new leader's whole log is the epoch's starting history.
    let decided = if established {
        applied
    } else {
        peer.db.last_zxid()
    };
    let (history, open): (Vec<Entry>, Vec<Entry>) = peer
        .db
        .recent()
        .cloned()
        .partition(|entry| entry.zxid <= decided);
    let zxids: Vec<i64> = history.iter().map(|entry| entry.zxid).collect();
    let (sid, theirs) = (follower.sid, follower.last_zxid);
    let oldest = zxids.first().map_or(applied, |first| applied.min(*first));
    peer.out.info(format!(
        "Synchronizing with Learner sid: {sid} maxCommittedLog={decided:#x} minCommittedLog={oldest:#x} \
         lastProcessedZxid={decided:#x} peerLastZxid={theirs:#x}"
    ));
    let mut method = choose(&zxids, applied, theirs);
    if peer.settings.has(Defect::NoTruncate) && theirs >= oldest {
        method = Method::Diff;
    }
    let resume_after = match method {
        Method::Diff => {
            peer.out.info(format!(
                "Sending DIFF zxid={decided:#x} for peer sid: {sid}"
            ));
            peer.out.send(link, Packet::new(PacketKind::Diff, decided));
            theirs
        }
        Method::Trunc { last_kept } => {
            peer.out.info(format!(
                "Sending TRUNC zxid={last_kept:#x} for peer sid: {sid}"
            ));
            peer.out
                .send(link, Packet::new(PacketKind::Trunc, last_kept));
            last_kept
        }
        Method::Snap => {
            peer.out.info(format!("Sending snapshot last zxid of peer is {theirs:#x}, zxid of leader is {decided:#x}, send zxid of db as {applied:#x}"));
            peer.out
                .push(Effect::SendSnap(link, applied, peer.db.tree.to_snapshot()));
            applied
        }
    };
    for entry in history.iter().filter(|entry| entry.zxid > resume_after) {
        peer.out.send(link, entry.packet(PacketKind::Proposal));
        peer.out
            .send(link, Packet::new(PacketKind::Commit, entry.zxid));
    }
    let membership = peer.settings.membership.clone().into_bytes();
    peer.out.send(
        link,
        Packet::with_data(PacketKind::NewLeader, zxid::new(epoch, 0), membership),
    );
    // After NEWLEADER, since ZooKeeper before 3.9.3 fails on an early COMMIT of a proposal from before it.
    for entry in open.iter().filter(|_| follower.votes) {
        peer.out.send(link, entry.packet(PacketKind::Proposal));
    }
}

/// ZooKeeper's choice, for a learner at `theirs`, given the zxids of the history still in memory.
///
/// A snapshot is only ever sent to a learner behind it, so a crash just after loses nothing.
fn choose(history: &[i64], applied: i64, theirs: i64) -> Method {
    let (earlier, later) = history.split_at(history.partition_point(|zxid| *zxid <= theirs));
    let last_kept = match earlier.last() {
        Some(zxid) => *zxid,
        None if applied <= theirs => applied,
        None => return Method::Snap,
    };
    let crosses_epochs = |next: &i64| *next <= applied && zxid::epoch(*next) != zxid::epoch(theirs);
    if last_kept == theirs || zxid::counter(theirs) == 0 {
        Method::Diff
    } else if later.first().is_some_and(crosses_epochs) {
        Method::Snap
    } else {
        Method::Trunc { last_kept }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_choice_follows_zookeepers_table() {
        let history = [0x1_0000_0003, 0x1_0000_0004, 0x3_0000_0001];
        for (applied, theirs, expected) in [
            (0x3_0000_0001, 0x3_0000_0001, Method::Diff),
            (0x3_0000_0001, 0x1_0000_0003, Method::Diff),
            (0x3_0000_0001, 0x2_0000_0000, Method::Diff),
            (
                0x3_0000_0001,
                0x3_0000_0005,
                Method::Trunc {
                    last_kept: 0x3_0000_0001,
                },
            ),
            (0x3_0000_0001, 0x1_0000_0005, Method::Snap),
            (0x3_0000_0001, 0x1_0000_0001, Method::Snap),
            (
                0x1_0000_0003,
                0x1_0000_0005,
                Method::Trunc {
                    last_kept: 0x1_0000_0004,
                },
            ),
            (0x1_0000_0002, 0x1_0000_0002, Method::Diff),
        ] {
            assert_eq!(choose(&history, applied, theirs), expected, "{theirs:#x}");
        }
    }
}
