//! Writes a run's client history as Jepsen would have.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use serde::Serializer;
use zoobreak_history::{ClientId, Entry, Event, History, Micros, NodeId, OpId, Outcome, RunInfo};

use super::Value;
use super::vocabulary::{Call, Vocabulary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One map a line, as in `history.edn`.
    Edn,
    /// One array.
    Json,
}

pub fn export(
    info: &RunInfo,
    history: &History,
    format: Format,
    out: impl Write,
) -> io::Result<()> {
    let mut exporter = Exporter {
        lines: Lines {
            out,
            format,
            index: 0,
        },
        vocabulary: Vocabulary::of(info, history),
        processes: HashMap::new(),
        next_process: 0,
        pending: HashMap::new(),
    };
    // A server in read-only mode may show what never commits, which no model allows.
    let mut left_out = history.operations();
    left_out.retain(|operation| operation.is_on_read_only_server());
    let left_out: HashSet<OpId> = left_out.iter().map(|it| it.call.op).collect();
    for Entry { at, event } in &history.entries {
        if !matches!(event, Event::Invoke(call) if left_out.contains(&call.op)) {
            exporter.event(*at, event)?;
        }
    }
    exporter.finish(history)
}

struct Exporter<'h, W> {
    lines: Lines<W>,
    vocabulary: Vocabulary<'h>,
    /// Those that are idle. In Jepsen a process ends with its first unknown outcome.
    processes: HashMap<ClientId, i64>,
    next_process: i64,
    pending: HashMap<OpId, (&'h zoobreak_history::Invocation, i64, Call)>,
}

impl<'h, W: Write> Exporter<'h, W> {
    fn event(&mut self, at: Micros, event: &'h Event) -> io::Result<()> {
        match event {
            Event::Invoke(invocation) => {
                let Some(call) = self.vocabulary.call(&invocation.request) else {
                    return Ok(());
                };
                let idle = self.processes.remove(&invocation.client);
                let process = idle.unwrap_or_else(|| self.new_process());
                let client = Some((process, invocation.node));
                self.lines.write(at, client, "invoke", &call)?;
                self.pending
                    .insert(invocation.op, (invocation, process, call));
                Ok(())
            }
            Event::Complete { op, outcome } => {
                let Some((invocation, process, mut call)) = self.pending.remove(op) else {
                    return Ok(());
                };
                let result = self.vocabulary.result(&invocation.request, outcome);
                let kind = match outcome {
                    Outcome::Unknown { .. } => "info",
                    Outcome::Failed { .. } if result.is_none() => "fail",
                    _ => "ok",
                };
                if kind != "info" {
                    self.processes.insert(invocation.client, process);
                }
                call.value = result.unwrap_or(call.value);
                let client = Some((process, invocation.node));
                self.lines.write(at, client, kind, &call)
            }
            Event::FaultStarted(fault) => {
                let value = Value::Text(fault.description.as_str().into());
                self.lines.nemesis(at, "start", value)
            }
            Event::FaultHealed { .. } => self.lines.nemesis(at, "stop", Value::Nil),
            _ => Ok(()),
        }
    }

    fn new_process(&mut self) -> i64 {
        self.next_process += 1;
        self.next_process - 1
    }

    fn finish(mut self, history: &History) -> io::Result<()> {
        if let Some((node, value)) = self.vocabulary.final_read(history) {
            let client = Some((self.new_process(), node));
            for (kind, value) in [("invoke", Value::Nil), ("ok", value)] {
                let call = Call { f: "read", value };
                self.lines.write(history.end(), client, kind, &call)?;
            }
        }
        self.lines.finish()
    }
}

/// Its process, and the node that it talks to.
type Client = (i64, NodeId);

struct Lines<W> {
    out: W,
    format: Format,
    index: i64,
}

impl<W: Write> Lines<W> {
    fn nemesis(&mut self, at: Micros, f: &'static str, value: Value) -> io::Result<()> {
        self.write(at, None, "info", &Call { f, value })
    }

    fn write(
        &mut self,
        at: Micros,
        client: Option<Client>,
        kind: &str,
        call: &Call,
    ) -> io::Result<()> {
        let process = client.map_or_else(|| keyword("nemesis"), |(process, _)| Value::Int(process));
        let fields = [
            ("index", Value::Int(self.index)),
            ("time", Value::Int((at as i64).saturating_mul(1000))),
            ("type", keyword(kind)),
            ("process", process),
            ("f", keyword(call.f)),
            ("value", call.value.clone()),
        ];
        let node = client.map(|(_, node)| ("node", Value::Int(node)));
        let fields = fields.into_iter().chain(node);
        match self.format {
            Format::Edn => {
                for (position, (name, value)) in fields.enumerate() {
                    let before = if position == 0 { "{" } else { ", " };
                    write!(self.out, "{before}:{name} {value}")?;
                }
                writeln!(self.out, "}}")?;
            }
            Format::Json => {
                writeln!(self.out, "{}", if self.index == 0 { "[" } else { "," })?;
                serde_json::Serializer::new(&mut self.out).collect_map(fields)?;
            }
        }
        self.index += 1;
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        if self.format == Format::Json {
            writeln!(self.out, "{}\n]", if self.index == 0 { "[" } else { "" })?;
        }
        self.out.flush()
    }
}

pub(super) fn keyword(name: &str) -> Value {
    Value::Atom(format!(":{name}").into())
}
