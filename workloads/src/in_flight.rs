//! Pipelining. A workload waits for each answer, so other requests travel with each of its own.

use zoobreak_history::{Failure, Outcome, Request};

use crate::ask::Ask;
use crate::worker::Worker;
use crate::{ROOT, Stopped};

impl Worker {
    /// Sends `ask` among sets and gets of one znode, before it reads any reply.
    pub(crate) async fn pipeline(&mut self, ask: Ask) -> Result<Outcome, Stopped> {
        let in_flight = self.load.in_flight;
        if in_flight <= 1 {
            return self.client.ask(ask).await;
        }
        let path = format!("{ROOT}/in-flight/{}", self.any_key());
        let mut asks = Vec::from_iter((1..in_flight).map(|_| self.companion(&path).into()));
        let place = self.client.below(in_flight) as usize;
        asks.insert(place, ask);
        let mut outcomes = self.client.ask_all(asks).await?;
        let outcome = outcomes.remove(place);
        let is_missing = |outcome: &Outcome| matches!(outcome, Outcome::Failed { error, .. } if *error == Failure::NoNode);
        if outcomes.iter().any(is_missing) {
            self.client.ensure(&path).await?;
        }
        Ok(outcome)
    }

    fn companion(&mut self, path: &str) -> Request {
        let path = path.into();
        match self.client.below(2) {
            0 => Request::Get { path, watch: false },
            _ => Request::Set {
                path,
                value: self.unique_value(),
                version: None,
            },
        }
    }
}
