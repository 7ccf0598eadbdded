//! Saying what happens: to the history, and to whoever watches the run.

use anyhow::Result;
use zoobreak_history::{Doubt, Event, Micros, Recorder};

use super::{Halt, StepResult};
use crate::Progress;

#[derive(Clone)]
pub(crate) struct Narrator {
    pub(crate) recorder: Recorder,
    pub(super) report: fn(&Progress),
}

impl Narrator {
    pub(crate) fn now(&self) -> Micros {
        self.recorder.now()
    }

    pub(crate) fn record(&self, event: Event) {
        self.recorder.record(event);
    }

    /// For the progress display alone.
    pub(crate) fn announce(&self, text: String) {
        let at = self.now();
        (self.report)(&Progress::Note { at, text });
    }

    /// For the history too.
    pub(crate) fn note(&self, text: String) {
        self.record(Event::Step(text.clone()));
        self.announce(text);
    }

    pub(crate) fn doubt(&self, doubt: Doubt) {
        if let Doubt::Observer(why) | Doubt::Scenario(why) = &doubt {
            self.announce(format!("inconclusive: {why}"));
        }
        self.record(Event::Doubt(doubt));
    }

    /// Returns whether it went well. Being stuck becomes a doubt.
    pub(crate) fn absorb(&self, result: StepResult) -> Result<bool> {
        match result {
            Ok(()) => Ok(true),
            Err(Halt::Broken(error)) => Err(error),
            Err(Halt::Stuck(why)) => {
                self.doubt(Doubt::Scenario(why));
                Ok(false)
            }
        }
    }
}
