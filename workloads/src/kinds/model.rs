//! Each session makes all sorts of requests in a subtree of its own. Many are bound to be refused.

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use zoobreak_faults::one_of;
use zoobreak_history::{CreateMode, Extension, Outcome, Request, SessionId, WatchType, paths};

use crate::Stopped;
use crate::ask::Ask;
use crate::worker::Worker;

/// With so few, the requests meet.
const NAMES: usize = 5;
const LONGEST_MULTI: usize = 3;

pub(super) struct Subtree {
    session: SessionId,
    top: Box<str>,
    /// Of the znodes below the top that are asked about. A name is created once at most.
    names: Vec<(Box<str>, Stage)>,
    has_quota: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Planned,
    Created,
    Deleted,
}

pub(super) async fn round(worker: &mut Worker, own: &mut Option<Subtree>) -> Result<(), Stopped> {
    let Some(mut subtree) = own.take() else {
        *own = Subtree::create(worker).await?;
        return Ok(());
    };
    subtree.plan(worker);
    let ask = subtree.draw(worker);
    let Ask { request, extension } = ask.clone();
    let sets_quota = matches!(extension, Some(Extension::SetQuota { .. }));
    match worker.outcome_in(subtree.session, ask).await? {
        // From then on nobody knows what the subtree holds.
        None => return Ok(()),
        Some(Outcome::Unknown { .. }) if request.is_write() || sets_quota => return Ok(()),
        Some(Outcome::Ok { .. }) => {
            worker.note_evidence(worker.load.kind, true);
            subtree.has_quota |= sets_quota;
            request.parts().iter().for_each(|it| subtree.follow(it));
        }
        Some(_) => {}
    }
    *own = Some(subtree);
    Ok(())
}

impl Subtree {
    async fn create(worker: &mut Worker) -> Result<Option<Self>, Stopped> {
        worker.client.ensure(paths::SUBTREES).await?;
        let (session, value) = (worker.client.session().await?, worker.unique_value());
        let top = Box::<str>::from(format!("{}/{value}", paths::SUBTREES));
        let (path, mode, names) = (top.clone(), CreateMode::Persistent, Vec::new());
        let created = worker
            .call_in(session, Request::Create { path, value, mode })
            .await?;
        Ok(created.is_got().then_some(Self {
            session,
            top,
            names,
            has_quota: false,
        }))
    }

    /// Now and then a new name takes the place of one that has no znode.
    fn plan(&mut self, worker: &mut Worker) {
        let is_free = |(_, stage): &(_, Stage)| *stage != Stage::Created;
        if let Some(free) = self.names.iter().position(is_free)
            && worker.client.below(4) == 0
        {
            self.names.remove(free);
        }
        while self.names.len() < NAMES {
            let created = self.names.iter().filter(|it| !is_free(it)).map(|it| &it.0);
            let parent = created.choose(&mut worker.client.rng);
            let parent = parent
                .filter(|_| worker.client.below(3) == 0)
                .unwrap_or(&self.top);
            let path = format!("{parent}/{}", worker.unique_value());
            self.names.push((path.into(), Stage::Planned));
        }
    }

    fn follow(&mut self, done: &Request) {
        let reached = match done {
            Request::Create { .. } => Stage::Created,
            Request::Delete { .. } => Stage::Deleted,
            _ => return,
        };
        let named = self.names.iter_mut().filter(|it| *it.0 == *done.path());
        named.for_each(|(_, stage)| *stage = reached);
    }

    fn draw(&self, worker: &mut Worker) -> Ask {
        let rng = &mut worker.client.rng;
        let count = rng.random_range(1..=LONGEST_MULTI);
        // No znode is twice in a multi, or the other checks could not tell why it was refused.
        let some = Vec::from_iter(self.names.choose_multiple(rng, count));
        let path = one_of(rng, &[&self.top, &some[0].0, &some[0].0, &some[0].0]).clone();
        let kind = one_of(rng, &[WatchType::Children, WatchType::Data, WatchType::Any]);
        let watch = rng.random_bool(0.8);
        match rng.random_range(0..22) {
            0..5 => dressed(write(some[0], false, worker), &mut worker.client.rng),
            5..8 => Request::Multi(some.iter().map(|it| write(it, true, worker)).collect()).into(),
            8 => {
                let read = |(path, _): &&(Box<str>, _)| match (path.clone(), false, rng.random()) {
                    (path, watch, true) => Request::Get { path, watch },
                    (path, watch, false) => Request::Children { path, watch },
                };
                Request::Multi(some.iter().map(read).collect()).into()
            }
            9 | 10 => Request::Get { path, watch }.into(),
            11 | 12 => Request::Exists { path, watch }.into(),
            13 | 14 => dressed(Request::Children { path, watch }, rng),
            15 => Ask::about(&path, Extension::CountDescendants),
            16 => Ask::about(&path, Extension::ListEphemerals),
            17 => Ask::about(&path, Extension::CheckWatches(kind)),
            18 | 19 => Ask::about(&path, Extension::RemoveWatches(kind)),
            _ if self.has_quota => Ask::about(&self.top, Extension::GetQuotaUsage),
            _ => Ask::about(
                &self.top,
                Extension::SetQuota {
                    parents: rng.random(),
                },
            ),
        }
    }
}

fn write((path, stage): &(Box<str>, Stage), in_multi: bool, worker: &mut Worker) -> Request {
    use CreateMode::*;
    let (path, value) = (path.clone(), worker.unique_value());
    let rng = &mut worker.client.rng;
    let version = one_of(rng, &[None, None, Some(0), Some(1)]);
    let creates = match stage {
        Stage::Planned => rng.random_bool(0.9),
        Stage::Created => rng.random_bool(0.1),
        Stage::Deleted => false,
    };
    match version {
        _ if creates => {
            let mode = one_of(rng, &[Persistent, Persistent, Ephemeral]);
            Request::Create { path, value, mode }
        }
        Some(version) if in_multi && rng.random() => Request::Check { path, version },
        _ if rng.random() => Request::Delete { path, version },
        _ => Request::Set {
            path,
            value,
            version,
        },
    }
}

/// In any of the forms that it can take.
fn dressed(request: Request, rng: &mut impl Rng) -> Ask {
    let extension = match (&request, rng.random_range(0..6)) {
        (Request::Create { .. }, 0) => Some(Extension::WithInvalidAcl(rng.random())),
        (Request::Create { .. } | Request::Children { .. }, 0..3) => Some(Extension::WithoutStat),
        _ => None,
    };
    Ask { request, extension }
}
