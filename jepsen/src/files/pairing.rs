//! Joins each invocation with its process's next completion.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{BadLine, Function, Op, Outcome, Place, Value};

/// One map or log line, with whichever fields it has.
#[derive(Default)]
pub(super) struct Event<'t> {
    pub line: u32,
    pub process: Option<Value>,
    pub kind: Option<Cow<'t, str>>,
    pub f: Option<Cow<'t, str>>,
    pub value: Value,
}

#[derive(Default)]
pub(super) struct Pairing {
    ops: Vec<Op>,
    pending: HashMap<Value, usize>,
    events: u32,
}

impl Pairing {
    pub(super) fn add(&mut self, event: Event<'_>) -> Result<(), BadLine> {
        let line = event.line;
        let place = Place {
            index: self.events,
            line,
        };
        self.events += 1;
        let lacks = |field| BadLine::new(line, format!("not a Jepsen event: it has no {field}"));
        let process = event.process.ok_or_else(|| lacks("process"))?;
        if is_nemesis(&process) {
            return Ok(());
        }
        let kind = event.kind.ok_or_else(|| lacks("type"))?;
        // A named process may be a client, or else report what it does, as the nemesis does.
        if kind.trim_start_matches(':') == "info"
            && is_named(&process)
            && !self.pending.contains_key(&process)
        {
            return Ok(());
        }
        let f = event.f.ok_or_else(|| lacks("f"))?;
        let f = Function::named(f.trim_start_matches(':'));
        let op = |outcome| Op {
            names_key: f == Function::Read
                && matches!(event.value.as_pair(), Some((_, Value::Nil))),
            process,
            f,
            value: event.value,
            outcome,
            invoked: place,
            completed: None,
        };
        match kind.trim_start_matches(':') {
            "invoke" => self.invoke(op(Outcome::Info)),
            "ok" => self.complete(op(Outcome::Ok), place),
            "fail" => self.complete(op(Outcome::Fail), place),
            "info" => self.complete(op(Outcome::Info), place),
            other => Err(format!(
                "the type is {other:?}, not invoke, ok, fail or info"
            )),
        }
        .map_err(|cause| BadLine::new(line, cause))
    }

    fn invoke(&mut self, op: Op) -> Result<(), String> {
        if let Some(earlier) = self.pending.insert(op.process.clone(), self.ops.len()) {
            return Err(format!(
                "process {} invokes again, but its operation of line {} has not completed",
                op.process, self.ops[earlier].invoked.line
            ));
        }
        self.ops.push(op);
        Ok(())
    }

    fn complete(&mut self, completion: Op, place: Place) -> Result<(), String> {
        let Op { process, f, .. } = &completion;
        let Some(index) = self.pending.remove(process) else {
            return Err(format!(
                "process {process} completes an operation that it did not invoke"
            ));
        };
        let op = &mut self.ops[index];
        if op.f != *f {
            return Err(format!(
                "process {process} completes a {}, but invoked a {} on line {}",
                f.name(),
                op.f.name(),
                op.invoked.line
            ));
        }
        op.outcome = completion.outcome;
        op.completed = Some(place);
        // Other completions often hold an error in place of the value.
        if op.outcome == Outcome::Ok && (op.f == Function::Read || op.value == Value::Nil) {
            op.value = completion.value;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Vec<Op> {
        self.ops
    }
}

fn is_named(process: &Value) -> bool {
    matches!(process, Value::Atom(_) | Value::Text(_))
}

pub(super) fn is_nemesis(process: &Value) -> bool {
    matches!(process, Value::Atom(name) | Value::Text(name)
        if name.trim_start_matches(':') == "nemesis")
}
