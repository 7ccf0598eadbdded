//! What steps can do to the copies of an application.

use crate::checked::{require, within};
use crate::{Action, AppPick, Apps, Condition, FaultKind, Selector, Step};

impl Apps {
    /// What can strike a copy.
    pub const FAULTS: &[FaultKind] = &[
        FaultKind::Kill,
        FaultKind::Pause,
        FaultKind::Isolate,
        FaultKind::Slow,
        FaultKind::Reset,
        FaultKind::LoseReply,
    ];

    /// Whether the steps aim at, or wait for, only copies that there are.
    pub fn check_steps(&self, steps: &[Step]) -> Result<(), String> {
        let count = self.copies();
        for step in steps.iter().flat_map(Step::flatten) {
            let picks = match step {
                Step::Fault(step) => step.fault.aim().map(Selector::apps).unwrap_or_default(),
                Step::Action(
                    Action::Wait {
                        until: Some(Condition::AppExpired | Condition::AppReady),
                        ..
                    }
                    | Action::Expect {
                        that: Condition::AppExpired | Condition::AppReady,
                        ..
                    },
                ) => vec![AppPick::Any],
                Step::Action(_) => continue,
            };
            require(
                picks.is_empty() || count > 0,
                "the scenario is for an application; give one with --app 'COMMAND'",
            )?;
            for pick in picks {
                if let AppPick::Copy(id) = pick {
                    within("app", id.into(), 1..=count)?;
                }
            }
        }
        Ok(())
    }
}
