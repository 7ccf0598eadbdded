//! Writes a history, an event a millisecond. Client N has session N, on node N.

use zoobreak_history::{
    ClientId, CreateMode, Entry, Event, Extension, Failure, FaultStart, History, Invocation,
    Micros, NodeId, OpId, Outcome, Recovery, ReplicaPart, Reply, Request, Round, RunInfo,
    SessionChange, Stat, WatchKind, Znode, Zxid,
};

use crate::contract::Staleness;
use crate::replication::tests::CHECKS as OF_REPLICATION;
use crate::{Check, Verdict};

#[derive(Clone, Default)]
pub(super) struct Script {
    pub history: History,
    now: Micros,
    ops: OpId,
    pub strict_reads: bool,
    pub settings: Vec<(&'static str, &'static str)>,
    /// For the next request.
    extension: Option<Extension>,
}

pub(super) fn stat(czxid: i64, mzxid: i64, version: i32) -> Stat {
    Stat {
        czxid: Zxid(czxid),
        mzxid: Zxid(mzxid),
        pzxid: Zxid(czxid),
        version,
        ..Stat::default()
    }
}

pub(super) fn set(path: &str, value: i64, version: Option<i32>) -> Request {
    let path = path.into();
    Request::Set {
        path,
        value,
        version,
    }
}

pub(super) fn get(path: &str, watch: bool) -> Request {
    let path = path.into();
    Request::Get { path, watch }
}

pub(super) fn exists(path: &str) -> Request {
    let (path, watch) = (path.into(), false);
    Request::Exists { path, watch }
}

pub(super) fn create(path: &str, value: i64, mode: CreateMode) -> Request {
    let path = path.into();
    Request::Create { path, value, mode }
}

pub(super) fn delete(path: &str) -> Request {
    let (path, version) = (path.into(), None);
    Request::Delete { path, version }
}

pub(super) fn data(value: i64, stat: Stat) -> Reply {
    let value = Some(value);
    Reply::Data { value, stat }
}

impl Script {
    /// Starts with each path holding 0, created at zxid 1, 2 and so on.
    pub(super) fn with(paths: &[&str]) -> Self {
        let mut script = Self::default();
        for (path, zxid) in paths.iter().zip(1..) {
            script.create(9, path, 0, CreateMode::Persistent, zxid);
        }
        script
    }

    pub(super) fn event(&mut self, event: Event) -> &mut Self {
        self.wait(1);
        self.history.entries.push(Entry {
            at: self.now,
            event,
        });
        self
    }

    pub(super) fn wait(&mut self, millis: Micros) -> &mut Self {
        self.now += millis * 1000;
        self
    }

    pub(super) fn next_is(&mut self, extension: Extension) -> &mut Self {
        self.extension = Some(extension);
        self
    }

    pub(super) fn strike(&mut self, kind: &str) -> &mut Self {
        let kind = kind.into();
        self.event(Event::FaultStarted(Box::new(FaultStart {
            kind,
            ..FaultStart::default()
        })))
    }

    /// The tree of a node at the end.
    pub(super) fn replica(&mut self, node: NodeId, znodes: &[(&str, Stat)]) -> &mut Self {
        let znode = |&(path, stat): &(&str, Stat)| Znode {
            path: path.into(),
            value: Some(0),
            stat,
        };
        let round = Round::AfterHeal;
        self.event(Event::Recovery(Box::new(Recovery {
            node,
            round,
            waited: 0,
            bound: 1,
            failure: None,
            vain_attempts: None,
        })));
        self.event(Event::Replica(Box::new(ReplicaPart {
            node,
            round,
            znodes: znodes.iter().map(znode).collect(),
            last: true,
            settled: true,
        })))
    }

    /// Unless it is answered, its outcome is unknown.
    pub(super) fn send(&mut self, client: ClientId, request: Request) -> OpId {
        self.ops += 1;
        self.event(Event::Invoke(Invocation {
            op: self.ops,
            client,
            session: client.into(),
            node: client.into(),
            request,
        }));
        if let Some(extension) = self.extension.take() {
            let op = self.ops;
            self.event(Event::Extended { op, extension });
        }
        self.ops
    }

    pub(super) fn answer(
        &mut self,
        op: OpId,
        zxid: i64,
        answer: Result<Reply, Failure>,
    ) -> &mut Self {
        let zxid = Zxid(zxid);
        let outcome = match answer {
            Ok(reply) => Outcome::Ok { zxid, reply },
            Err(error) => Outcome::Failed { zxid, error },
        };
        self.event(Event::Complete { op, outcome })
    }

    pub(super) fn ok(
        &mut self,
        client: ClientId,
        request: Request,
        zxid: i64,
        reply: Reply,
    ) -> &mut Self {
        let op = self.send(client, request);
        self.answer(op, zxid, Ok(reply))
    }

    pub(super) fn fail(
        &mut self,
        client: ClientId,
        request: Request,
        zxid: i64,
        why: Failure,
    ) -> &mut Self {
        let op = self.send(client, request);
        self.answer(op, zxid, Err(why))
    }

    pub(super) fn create(
        &mut self,
        client: ClientId,
        path: &str,
        value: i64,
        mode: CreateMode,
        zxid: i64,
    ) -> &mut Self {
        let owner = if mode.is_ephemeral() {
            client.into()
        } else {
            0
        };
        let reply = Reply::Created {
            path: path.into(),
            stat: Some(Stat {
                owner,
                ..stat(zxid, zxid, 0)
            }),
        };
        self.ok(client, create(path, value, mode), zxid, reply)
    }

    /// Of the znode created at zxid 1.
    pub(super) fn set(
        &mut self,
        client: ClientId,
        path: &str,
        value: i64,
        zxid: i64,
        version: i32,
    ) -> &mut Self {
        let reply = Reply::Stat(stat(1, zxid, version));
        self.ok(client, set(path, value, None), zxid, reply)
    }

    /// Of the znode created at zxid 1, on a server that has applied nothing since `zxid`.
    pub(super) fn read(
        &mut self,
        client: ClientId,
        path: &str,
        value: i64,
        zxid: i64,
        version: i32,
    ) -> &mut Self {
        self.ok(
            client,
            get(path, false),
            zxid,
            data(value, stat(1, zxid, version)),
        )
    }

    pub(super) fn list(
        &mut self,
        client: ClientId,
        path: &str,
        names: &[&str],
        pzxid: i64,
    ) -> &mut Self {
        let request = Request::Children {
            path: path.into(),
            watch: false,
        };
        let reply = Reply::Children {
            names: names.iter().map(|&name| name.into()).collect(),
            stat: Stat {
                pzxid: Zxid(pzxid),
                ..stat(1, 1, 0)
            },
        };
        self.ok(client, request, pzxid, reply)
    }

    pub(super) fn session(&mut self, client: ClientId, change: SessionChange) -> &mut Self {
        let (session, node) = (client.into(), client.into());
        self.event(Event::Session {
            client,
            session,
            node,
            change,
        })
    }

    pub(super) fn notify(&mut self, client: ClientId, kind: WatchKind, path: &str) -> &mut Self {
        let (session, path) = (client.into(), path.into());
        self.event(Event::Watch {
            client,
            session,
            kind,
            path,
        })
    }

    pub(super) fn results(&self) -> (Vec<Check>, Staleness) {
        let settings = [("tickTime", "100")].iter().chain(&self.settings);
        let mut info = RunInfo {
            strict_reads: self.strict_reads,
            ..RunInfo::default()
        };
        info.settings
            .set_all(settings.map(|&(key, value)| (key.into(), value.into())))
            .unwrap();
        let mut results = crate::check_run(&info, &self.history);
        results
            .checks
            .retain(|check| !OF_REPLICATION.contains(&check.name.as_str()));
        (results.checks, results.metrics.staleness)
    }

    #[track_caller]
    pub(super) fn check(&self, name: &str) -> Check {
        let (checks, _) = self.results();
        let found = checks.into_iter().find(|check| check.name == name);
        found.expect("the check should apply")
    }

    #[track_caller]
    pub(super) fn passes(&self, name: &str) {
        let check = self.check(name);
        assert_eq!(check.verdict, Verdict::Valid, "{check:#?}");
    }

    #[track_caller]
    pub(super) fn fails(&self, name: &str, kind: &str) {
        let check = self.check(name);
        let found = check.witnesses.iter().any(|witness| witness.kind == kind);
        assert!(check.verdict == Verdict::Invalid && found, "{check:#?}");
    }
}
