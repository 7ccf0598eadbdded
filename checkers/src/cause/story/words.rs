//! Putting a story's moments in words, each with the faults that struck just before it.

use itertools::Itertools;
use zoobreak_elections::{Election, ElectionEnd, listed_elections};
use zoobreak_faults::FaultKind;
use zoobreak_history::links::{Link, Stage};
use zoobreak_history::{
    AppEvent, DiskState, FaultSpan, Micros, NodeId, SessionChange, SyncKind, Unfinished, Zxid,
    words,
};

use super::StoryEvent;
use crate::cause::past::{Past, log_end, logs};
use crate::cause::promise::BrokenPromise;
use crate::contract::Answer;
use crate::observed::Observed;
use crate::{Check, Deed, Sentence, Witness};

/// So many of the faults before one moment are told.
const LATEST_FAULTS: usize = 3;

pub(super) struct Teller<'a, 'h> {
    run: &'a Observed<'h>,
    past: &'a Past<'h>,
    witness: &'a Witness,
    faults: Vec<FaultSpan<'a>>,
    elections: Vec<Election>,
    pub sentences: Vec<Sentence>,
}

impl<'a, 'h> Teller<'a, 'h> {
    pub(super) fn new(run: &'a Observed<'h>, past: &'a Past<'h>, witness: &'a Witness) -> Self {
        Self {
            run,
            past,
            witness,
            faults: run.history.faults(),
            elections: listed_elections(run.info, run.history),
            sentences: Vec::new(),
        }
    }

    pub(super) fn tell(&mut self, event: StoryEvent) {
        match event {
            StoryEvent::Won(link) => self.won(link),
            StoryEvent::Returned(link) => self.returned(link),
            StoryEvent::Synced(link) => self.synced(link, None),
            StoryEvent::Deprived(link, zxid) => {
                self.won(link);
                self.synced(link, Some(zxid));
            }
            StoryEvent::Established(link) => self.established(link),
            StoryEvent::Forgot(promise) => self.forgot(promise),
            StoryEvent::Stopped(at, disk) => self.stopped(at, disk),
            StoryEvent::DiskError(at, node) => self.disk_error(node, at, at),
        }
    }

    fn say(&mut self, at: Micros, by: Option<(NodeId, Deed)>, text: String) -> &mut Sentence {
        let (node, deed) = by.unzip();
        self.sentences.push_mut(Sentence {
            at,
            text,
            node,
            deed,
            ..Sentence::default()
        })
    }

    pub(super) fn violation(&mut self, check: &Check, at: Micros) {
        let text = format!(
            "The check {} fails. In the whole run: {}.",
            check.name, check.summary
        );
        self.say(at, None, text).check = Some(check.name.clone());
    }

    /// The last two holds and the last expiry, and what the application then did.
    pub(super) fn application(&mut self, check: &Check, at: Micros) {
        let earlier = || self.run.history.app_events().filter(|it| it.0 <= at);
        let holds = earlier().filter_map(|(at, id, event)| match event {
            AppEvent::Acquired { name, .. } => Some((at, format!("App {id} acquired `{name}`."))),
            _ => None,
        });
        let expiries = earlier().filter_map(|(at, id, event)| match event {
            AppEvent::Session {
                change: SessionChange::Expired,
                ..
            } => Some((at, format!("A session of app {id} expired."))),
            _ => None,
        });
        for (at, text) in holds.tail(2).chain(expiries.tail(1)) {
            self.say(at, None, text);
        }
        let what = self.witness.text.lines().next().unwrap_or_default();
        let text = format!("The check {} fails for {what}", check.name);
        self.say(at, None, text).check = Some(check.name.clone());
    }

    pub(super) fn latest_faults(&mut self, until: Micros) {
        self.faults_that(|span| span.started <= until);
        self.faults_that(|span| span.started <= until && span.fault.outside_model);
    }

    fn faults_that(&mut self, test: impl Fn(&FaultSpan) -> bool) {
        let struck = |span: &FaultSpan| !matches!(span.effect, Some((false, _))) && test(span);
        let latest = self.faults.iter().copied().filter(struck);
        for FaultSpan { fault, started, .. } in latest.tail(LATEST_FAULTS).collect_vec() {
            let text = format!("Fault {} struck: {}.", fault.fault, fault.description);
            self.say(started, None, text).fault = Some(fault.fault);
        }
    }

    /// The fault that ended the node's life that was over at `at`.
    pub(super) fn ending(&self, node: NodeId, at: Micros) -> Option<FaultSpan<'a>> {
        let life = self.past.starts.last(node, at).unwrap_or(0)..=at;
        self.faults.iter().copied().rfind(|span| {
            life.contains(&span.started)
                && span.fault.nodes.contains(&node)
                && FaultKind::named(&span.fault.kind).is_some_and(FaultKind::ends_process)
        })
    }

    pub(super) fn commit(&mut self) {
        let Some((first, last)) = self.witness.zxids else {
            return;
        };
        let what = match first.epoch() == last.epoch() {
            true => words::zxids((first, last)),
            false => words::zxid(first),
        };
        let on_the_wire = self.run.terms().commits.iter().find(|it| it.zxid == first);
        if let Some(commit) = on_the_wire.filter(|it| it.epoch == first.epoch()) {
            let (leader, epoch) = (commit.leader, commit.epoch);
            let text = format!("Node {leader}, the leader of epoch {epoch}, committed {what}.");
            self.say(commit.at, None, text);
        } else if let Some(write) =
            (self.run.operations().iter()).find(|it| it.own_zxid() == Some(first))
        {
            let (node, zxid) = (write.call.node, words::zxid(first));
            let text = format!("Node {node} told a client that {zxid} had committed.");
            self.say(write.returned(), None, text);
        }
    }

    /// The number of the election that made the link's leader, and that election.
    fn victory(&self, link: &Link) -> Option<(usize, &Election)> {
        let index = self.elections.iter().rposition(|election| {
            let is_won = match election.outcome {
                ElectionEnd::Elected { leader, epoch } => {
                    (leader, epoch) == (link.leader, link.epoch)
                }
                ElectionEnd::Collapsed { leader } => {
                    leader == link.leader && link.opened <= election.ended
                }
                _ => false,
            };
            is_won && election.started <= link.opened
        })?;
        Some((index + 1, &self.elections[index]))
    }

    fn won(&mut self, link: &Link) {
        let Some((number, election)) = self.victory(link) else {
            return;
        };
        let mut text = format!("Node {} won election {number}", link.leader);
        if let Some((epoch, zxid)) = link.leader_rank {
            text += &format!(
                " with currentEpoch {epoch} and last zxid {}",
                words::zxid(zxid)
            );
            let voters = self.past.links.iter().filter(|it| {
                (it.leader, it.epoch) == (link.leader, link.epoch)
                    && (election.started..=election.ended).contains(&it.opened)
            });
            let ahead = voters.filter_map(|it| Some((it.learner, it.learner_rank?)));
            if let Some((node, (its_epoch, had))) = ahead.max_by_key(|(_, (_, had))| *had)
                && had > zxid
            {
                text += &format!(", though node {node} had {}", words::zxid(had));
                if (0..epoch).contains(&its_epoch) {
                    text += &format!(
                        ". Votes compare the epoch first, and that of node {node} was only {its_epoch}"
                    );
                }
            }
        }
        let at = election.decided.unwrap_or(election.started);
        self.say(
            at.min(link.opened),
            Some((link.leader, Deed::Won)),
            text + ".",
        )
        .election = Some(number);
    }

    fn established(&mut self, link: &Link) {
        let Link {
            leader, learner, ..
        } = *link;
        let number = self.victory(link).map(|(number, _)| number);
        let won = number.map_or(String::new(), |it| format!(" won election {it} and"));
        let text = format!(
            "Node {leader}{won} established epoch {} with node {learner}, whose acceptedEpoch was {} until then.",
            link.epoch.unwrap_or_default(),
            link.accepted
        );
        self.say(link.sync_began, Some((leader, Deed::Established)), text)
            .election = number;
        self.faults_that(|span| span.started <= link.opened);
    }

    fn forgot(&mut self, promise: BrokenPromise) {
        let BrokenPromise {
            node,
            given,
            broken,
            ..
        } = promise;
        let [higher, lower] = [given, broken].map(|it| it.epoch.unwrap_or_default());
        let text = match given.leader {
            leader if leader == node => {
                format!("Node {node} accepted epoch {higher} as its leader-elect.")
            }
            leader => format!("Node {node} accepted epoch {higher} from node {leader}."),
        };
        self.say(given.opened, None, text);
        self.faults_that(|span| Some(span.started) == promise.power_loss);
        let text = format!(
            "Node {node} took part in epoch {lower}, though it had accepted epoch {higher}."
        );
        self.say(broken.opened, None, text);
    }

    fn returned(&mut self, link: &Link) {
        let (node, leader) = (link.learner, link.leader);
        let earlier = (self.past.links_of(node, link.opened)).rfind(|it| it.opened < link.opened);
        let is_same_life = |it: &&Link| self.past.starts.last(node, link.opened) < Some(it.opened);
        if let Some(earlier) = earlier.filter(is_same_life) {
            let closed = earlier.closed.map_or(link.opened, |at| at.min(link.opened));
            self.faults_that(|span| {
                let nodes = &span.fault.nodes;
                span.started <= closed
                    && span.healed.is_none_or(|healed| healed >= earlier.opened)
                    && (nodes.contains(&node) || nodes.contains(&earlier.leader))
            });
            self.disk_error(node, earlier.opened, link.opened);
        }
        if let Some((_, zxid)) = link.learner_rank {
            let text = format!(
                "Node {node} connected to node {leader}, and said that its last zxid was {}.",
                words::zxid(zxid)
            );
            self.say(link.opened, Some((node, Deed::Followed)), text)
                .election = self.joining(link);
        }
    }

    fn disk_error(&mut self, node: NodeId, since: Micros, until: Micros) {
        if let Some(at) = (self.past.disk_errors.last(node, until)).filter(|at| *at >= since) {
            self.say(
                at,
                None,
                format!("A file call of node {node} was made to fail."),
            );
        }
    }

    /// The number of the election in which the learner opened the link.
    fn joining(&self, link: &Link) -> Option<usize> {
        let index = self.elections.iter().rposition(|election| {
            (election.started..=election.ended).contains(&link.opened)
                && election.nodes.contains(&link.learner)
        });
        Some(index? + 1)
    }

    fn synced(&mut self, link: &Link, without: Option<Zxid>) {
        let Link {
            leader, learner, ..
        } = *link;
        let (Some(epoch), Some((kind, zxid))) = (link.epoch, link.sync) else {
            return;
        };
        // What was proposed only later came by broadcast, and owes nothing to this synchronisation.
        if (self.witness.zxids)
            .is_some_and(|(first, _)| first.epoch() == epoch && !link.sync_reaches(first))
            && without.is_none()
        {
            return;
        }
        let zxid = words::zxid(zxid);
        let what = match kind {
            SyncKind::Diff => format!("a DIFF up to {zxid}"),
            SyncKind::Trunc => format!("a TRUNC back to {zxid}"),
            SyncKind::Snap => format!("a SNAP of its tree at {zxid}"),
        };
        let is_witnessed = self.witness.at == Some(link.sync_began);
        let end = match (without, self.witness.zxids) {
            (Some(_), Some(all)) if is_witnessed => {
                format!(", which removed {}", words::zxids(all))
            }
            (Some(zxid), _) => format!(", which left it without {}", words::zxid(zxid)),
            _ if link.closed.is_none() || link.stage == Stage::UpToDate => String::new(),
            _ if link.stage == Stage::Opened => ". That connection ended before NEWLEADER".into(),
            _ => ". That connection ended before UPTODATE".into(),
        };
        let text = format!("For epoch {epoch}, node {leader} sent node {learner} {what}{end}.");
        self.say(link.sync_began, Some((learner, Deed::Synced)), text)
            .election = self.joining(link);
    }

    fn stopped(&mut self, at: Micros, disk: &DiskState) {
        let node = disk.node;
        let ending = self.ending(node, at).map(|span| span.fault);
        let link = self.past.links_of(node, at).next_back();
        let started = self.past.starts.last(node, at).unwrap_or(0);
        let since = link.map_or(started, |it| it.opened.max(started));
        self.faults_that(|span| {
            span.started <= at
                && span.healed.is_none_or(|healed| healed >= since)
                && span.fault.nodes.contains(&node)
                && !FaultKind::named(&span.fault.kind).is_some_and(FaultKind::ends_process)
        });
        self.disk_error(node, started, at);
        let how = match ending.map(|it| (FaultKind::named(&it.kind), it.fault)) {
            Some((Some(FaultKind::Kill), id)) => format!("was killed (fault {id})"),
            Some((Some(FaultKind::PowerLoss), id)) => format!("lost power (fault {id})"),
            Some((_, id)) => format!("was stopped (fault {id})"),
            None => "stopped".into(),
        };
        let epoch = (disk.current_epoch)
            .map_or("no currentEpoch".into(), |it| format!("currentEpoch {it}"));
        let text = format!(
            "Node {node} {how} with {epoch} on disk, {}.",
            self.files(at, disk)
        );
        self.say(at, None, text).fault = ending.map(|it| it.fault);
    }

    /// What the files hold of the transactions at issue, or else in all.
    fn files(&self, at: Micros, disk: &DiskState) -> String {
        let snapshot = |zxid| format!("a snapshot at {}", words::zxid(zxid));
        let unfinished = disk.unfinished.iter().map(ToString::to_string);
        let Some((first, last)) = self.witness.zxids else {
            let log = log_end(disk).map(|end| format!("a log up to {}", words::zxid(end)));
            let parts = [
                disk.snapshot.map_or("no whole snapshot".into(), snapshot),
                log.unwrap_or("no logged transaction".into()),
            ];
            let all = parts
                .into_iter()
                .chain(unfinished)
                .chain(disk.damage.clone());
            return all.collect_vec().join(" and ");
        };
        let committed = self.run.terms().committed.range(first..=last);
        let at_issue = committed
            .map(|(zxid, _)| *zxid)
            .chain([first])
            .sorted()
            .dedup();
        let is_logged = logs(disk, first);
        let alike = at_issue.take_while(|zxid| logs(disk, *zxid) == is_logged);
        let range = words::zxids((first, alike.last().unwrap_or(first)));
        let mut text = match (is_logged, disk.snapshot.filter(|it| *it >= first)) {
            (true, _) => return format!("and with {range} in its log"),
            (false, Some(zxid)) => format!("and with {} but no log of {range}", snapshot(zxid)),
            (false, None) => format!("but without {range}"),
        };
        let links = self.past.links_of(disk.node, at);
        let promised = links
            .map(|it| it.acknowledged)
            .rfind(|it| *it >= first && it.epoch() == first.epoch());
        if let Some(end) = log_end(disk).filter(|end| *end > first) {
            text += &format!(", though its log went on to {}", words::zxid(end));
        } else if let Some(promised) = promised.filter(|_| disk.snapshot < Some(first)) {
            text += &format!(", though it had acknowledged {}", words::zxid(promised));
        }
        if disk.unfinished.contains(&Unfinished::Snapshot) {
            text += ". It had begun to write its newest snapshot, and that file is not whole";
        }
        text
    }
}
