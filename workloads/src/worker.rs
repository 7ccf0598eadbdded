//! One of the workload's clients: it keeps to its share of the rate, and moves between servers.

use std::time::Duration;

use rand::Rng;
use tokio::time::Instant;
use zoobreak_faults::WorkloadKind;
use zoobreak_history::{CreateMode, Failure, Outcome, Reply, Request, SessionId, Stat, paths};

use crate::ask::Ask;
use crate::kinds::Memory;
use crate::{Client, Load, Stopped};

/// On average, for a client that roams.
const MOVE_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct Worker {
    pub client: Client,
    pub load: Load,
    /// Its place among the workload's clients, from 0.
    pub rank: u32,
    last_call: Instant,
    next_move: Instant,
}

/// An outcome, as far as a workload cares.
pub(crate) enum Answer<T> {
    Got(T),
    Missing,
    /// Refused for another reason, or unknown.
    Other,
}

impl<T> Answer<T> {
    pub(crate) fn is_got(&self) -> bool {
        matches!(self, Self::Got(_))
    }

    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Answer<U> {
        match self {
            Self::Got(found) => Answer::Got(change(found)),
            Self::Missing => Answer::Missing,
            Self::Other => Answer::Other,
        }
    }

    pub(crate) fn of(outcome: Outcome, pick: impl FnOnce(Reply) -> Option<T>) -> Self {
        match outcome {
            Outcome::Ok { reply, .. } => pick(reply).map_or(Self::Other, Self::Got),
            Outcome::Failed {
                error: Failure::NoNode,
                ..
            } => Self::Missing,
            _ => Self::Other,
        }
    }
}

impl Worker {
    pub(crate) fn new(client: Client, load: Load, rank: u32) -> Self {
        let now = Instant::now();
        Self {
            client,
            load,
            rank,
            last_call: now,
            next_move: now,
        }
    }

    pub(crate) async fn run(mut self) {
        let mut memory = Memory::default();
        while crate::kinds::round(self.load.kind, &mut self, &mut memory)
            .await
            .is_ok()
        {}
        self.client.close().await;
    }

    pub(crate) async fn call(&mut self, ask: impl Into<Ask>) -> Result<Outcome, Stopped> {
        self.pace().await?;
        self.client.connect().await?;
        self.pipeline(ask.into()).await
    }

    /// Does nothing if the session has ended.
    pub(crate) async fn outcome_in(
        &mut self,
        session: SessionId,
        ask: Ask,
    ) -> Result<Option<Outcome>, Stopped> {
        self.pace().await?;
        match self.client.session().await? == session {
            true => self.pipeline(ask).await.map(Some),
            false => Ok(None),
        }
    }

    pub(crate) async fn call_in(
        &mut self,
        session: SessionId,
        ask: impl Into<Ask>,
    ) -> Result<Answer<Reply>, Stopped> {
        let outcome = self.outcome_in(session, ask.into()).await?;
        Ok(outcome.map_or(Answer::Other, |outcome| Answer::of(outcome, Some)))
    }

    pub(crate) async fn get(
        &mut self,
        path: &str,
        watch: bool,
    ) -> Result<Answer<(i64, Stat)>, Stopped> {
        let path = path.into();
        let outcome = self.call(Request::Get { path, watch }).await?;
        Ok(Answer::of(outcome, |reply| match reply {
            Reply::Data { value, stat } => Some((value?, stat)),
            _ => None,
        }))
    }

    pub(crate) async fn set(
        &mut self,
        path: &str,
        value: i64,
        version: Option<i32>,
    ) -> Result<Answer<Stat>, Stopped> {
        let path = path.into();
        let outcome = self
            .call(Request::Set {
                path,
                value,
                version,
            })
            .await?;
        Ok(Answer::of(outcome, |reply| match reply {
            Reply::Stat(stat) => Some(stat),
            _ => None,
        }))
    }

    pub(crate) async fn delete(&mut self, path: &str) -> Result<Answer<()>, Stopped> {
        let (path, version) = (path.into(), None);
        let outcome = self.call(Request::Delete { path, version }).await?;
        Ok(Answer::of(outcome, |_| Some(())))
    }

    /// The new znode's path. A missing parent is made, for the next time.
    pub(crate) async fn create(
        &mut self,
        path: &str,
        value: i64,
        mode: CreateMode,
    ) -> Result<Option<Box<str>>, Stopped> {
        let request = Request::Create {
            path: path.into(),
            value,
            mode,
        };
        self.create_by(request.into()).await
    }

    pub(crate) async fn create_by(&mut self, ask: Ask) -> Result<Option<Box<str>>, Stopped> {
        let parent = paths::split(ask.request.path()).0.to_owned();
        match Answer::of(self.call(ask).await?, Some) {
            Answer::Got(Reply::Created { path, .. }) => Ok(Some(path)),
            Answer::Missing => self.client.ensure(&parent).await.map(|()| None),
            _ => Ok(None),
        }
    }

    /// The children's paths, by sequence number if they have one.
    pub(crate) async fn list(&mut self, parent: &str, watch: bool) -> Result<Vec<String>, Stopped> {
        let path = parent.into();
        let Outcome::Ok {
            reply: Reply::Children { names, .. },
            ..
        } = self.call(Request::Children { path, watch }).await?
        else {
            return Ok(Vec::new());
        };
        let mut children = Vec::from_iter(names.iter().map(|name| format!("{parent}/{name}")));
        children.sort_by_key(|path| paths::sequence(path));
        Ok(children)
    }

    pub(crate) fn unique_value(&self) -> i64 {
        self.client.journal.unique_value()
    }

    /// For the operation that the checks of `kind` cannot do without.
    pub(crate) fn note_evidence(&self, kind: WorkloadKind, acknowledged: bool) {
        self.client.journal.note_evidence(kind, acknowledged);
    }

    pub(crate) fn any_key(&mut self) -> u32 {
        self.client.below(self.load.keys)
    }

    async fn pace(&mut self) -> Result<(), Stopped> {
        if self.load.rate > 0 {
            let mean = f64::from(self.load.clients) / f64::from(self.load.rate);
            let pause = self.irregular(Duration::from_secs_f64(mean));
            self.client.idle_until(self.last_call + pause).await?;
            self.last_call = Instant::now();
        }
        let can_move = !self.load.local_sessions || self.client.can_leave_local_session();
        if can_move && self.next_move <= Instant::now() {
            self.client.move_on().await;
            self.next_move = Instant::now() + self.irregular(MOVE_EVERY);
        }
        Ok(())
    }

    /// So that clients overlap in ever new ways.
    fn irregular(&mut self, mean: Duration) -> Duration {
        mean.mul_f64(self.client.rng.random_range(0.0..2.0))
    }
}
