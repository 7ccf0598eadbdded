//! Work that goes on beside the director's own.

use std::cell::RefCell;
use std::rc::Rc;

use tokio::task::{JoinHandle, spawn_local};

use super::{Narrator, StepResult, poll};

pub(crate) struct Background {
    narrator: Narrator,
    tasks: RefCell<Vec<JoinHandle<()>>>,
    /// The first, in any task.
    failure: Rc<RefCell<Option<anyhow::Error>>>,
    /// Each piece of work that must not be left half done holds a clone.
    unfinished: Rc<()>,
}

impl Background {
    pub(super) fn new(narrator: Narrator) -> Self {
        let (tasks, failure, unfinished) = Default::default();
        Self {
            narrator,
            tasks,
            failure,
            unfinished,
        }
    }

    pub(crate) fn spawn(&self, work: impl Future<Output = StepResult> + 'static) {
        let (narrator, first_failure) = (self.narrator.clone(), self.failure.clone());
        let task = spawn_local(async move {
            if let Err(failure) = narrator.absorb(work.await) {
                first_failure.borrow_mut().get_or_insert(failure);
            }
        });
        let mut tasks = self.tasks.borrow_mut();
        tasks.retain(|task| !task.is_finished());
        tasks.push(task);
    }

    /// Finishes `work` even if the caller is cancelled, so that no fault is left half done.
    pub(crate) async fn finish_anyway<T: 'static>(
        &self,
        work: impl Future<Output = StepResult<T>> + 'static,
    ) -> StepResult<T> {
        let unfinished = self.unfinished.clone();
        let task = spawn_local(async move {
            let _unfinished = unfinished;
            work.await
        });
        task.await?
    }

    pub(crate) async fn join(&self) {
        // Left in the list while they run, so that they can still be aborted.
        poll(|| self.is_idle()).await;
    }

    pub(super) fn is_idle(&self) -> bool {
        self.tasks.borrow().iter().all(JoinHandle::is_finished)
    }

    /// At once. The future waits for the work that is finished anyway.
    pub(super) fn abort(&self) -> impl Future<Output = ()> {
        self.tasks.take().iter().for_each(JoinHandle::abort);
        poll(|| Rc::strong_count(&self.unfinished) == 1)
    }

    pub(super) fn take_failure(&self) -> Option<anyhow::Error> {
        self.failure.take()
    }
}
