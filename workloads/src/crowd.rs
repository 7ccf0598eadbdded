//! The workload's clients, running side by side.

use std::rc::Rc;
use std::time::Duration;

use rand::Rng;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;
use zoobreak_history::{Outcome, Request};

use crate::{Client, Journal, Kind, Route, Stopped};

#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub kind: Kind,
    pub clients: u32,
    /// Operations a second, of all clients together. 0 is as fast as they can.
    pub rate: u32,
    pub keys: u32,
    pub value_size: u32,
    pub session_timeout: Duration,
}

pub struct Crowd {
    stop: watch::Sender<bool>,
    tasks: JoinSet<()>,
}

impl Crowd {
    /// Each server gets one client of its own, and the others roam.
    pub fn start(journal: &Rc<Journal>, load: Load) -> Self {
        let (stop, stopped) = watch::channel(false);
        let mut tasks = JoinSet::new();
        let routes = journal
            .nodes()
            .map(Route::Pinned)
            .chain(std::iter::repeat(Route::Roaming));
        for route in routes.take(load.clients as usize) {
            let mut client = Client::new(journal, route, load.session_timeout);
            client.value_size = load.value_size as usize;
            client.stop = Some(stopped.clone());
            tasks.spawn_local(async move {
                let mut worker = Worker {
                    client,
                    load,
                    last_call: Instant::now(),
                };
                let Err(Stopped) = load.kind.run(&mut worker).await;
                worker.client.close().await;
            });
        }
        Self { stop, tasks }
    }

    /// Lets each client finish its operation and close its session.
    pub async fn stop(self) {
        self.stop.send_replace(true);
        self.tasks.join_all().await;
    }
}

/// A client that keeps to its share of the rate.
pub(crate) struct Worker {
    pub client: Client,
    pub load: Load,
    last_call: Instant,
}

impl Worker {
    pub(crate) async fn call(&mut self, request: Request) -> Result<Outcome, Stopped> {
        if self.load.rate > 0 {
            // Irregular, so that clients overlap in ever new ways.
            let mean = f64::from(self.load.clients) / f64::from(self.load.rate);
            let pause = Duration::from_secs_f64(self.client.rng.random_range(0.0..2.0 * mean));
            self.client.idle_until(self.last_call + pause).await?;
            self.last_call = Instant::now();
        }
        self.client.call(request).await
    }

    pub(crate) fn unique_value(&self) -> i64 {
        self.client.journal.unique_value()
    }
}
