//! ZooKeeper's requests in the words of Jepsen's models, where a workload has a model.

use std::collections::{HashMap, HashSet};

use zoobreak_faults::WorkloadKind;
use zoobreak_history::{Event, Failure, History, NodeId, Outcome, Reply, Request, RunInfo, paths};

use super::Value;
use super::export::keyword;

pub(super) struct Call {
    pub f: &'static str,
    pub value: Value,
}

pub(super) enum Vocabulary<'h> {
    Register {
        keyed: bool,
        /// The value of each version that was seen, for a versioned write to compare with.
        values: HashMap<(&'h str, i32), i64>,
    },
    Counter {
        keyed: bool,
    },
    Set,
    /// The API's own words.
    ZooKeeper,
}

impl<'h> Vocabulary<'h> {
    pub(super) fn of(info: &RunInfo, history: &'h History) -> Self {
        let operations = history.operations();
        let keyed = |parent| {
            let paths = operations.iter().map(|op| op.call.request.path());
            let keys: HashSet<_> = paths.filter_map(|path| key(parent, path)).collect();
            keys.len() > 1
        };
        let version =
            |op: &zoobreak_history::Operation<'h>| match (&op.call.request, op.acknowledged()?.1) {
                (Request::Create { path, value, .. }, _) => Some(((&**path, 0), *value)),
                (Request::Set { path, value, .. }, Reply::Stat(stat)) => {
                    Some(((&**path, stat.version), *value))
                }
                (Request::Get { path, .. }, Reply::Data { value, stat }) => {
                    Some(((&**path, stat.version), (*value)?))
                }
                _ => None,
            };
        match info.workload {
            WorkloadKind::Register => Self::Register {
                keyed: keyed(paths::REGISTERS),
                values: operations.iter().filter_map(version).collect(),
            },
            WorkloadKind::Counter => Self::Counter {
                keyed: keyed(paths::COUNTERS),
            },
            WorkloadKind::Set => Self::Set,
            _ => Self::ZooKeeper,
        }
    }

    /// `None` for a request that is no part of the model.
    pub(super) fn call(&self, request: &Request) -> Option<Call> {
        let (f, value) = match (self, request) {
            (Self::ZooKeeper, _) => return Some(in_api_words(request)),
            (Self::Set, Request::Create { path, value, .. }) if is_element(path) => {
                ("add", Value::Int(*value))
            }
            (Self::Set, _) => return None,
            (_, Request::Get { .. }) => ("read", Value::Nil),
            (Self::Counter { .. }, Request::Set { .. }) => ("add", Value::Int(1)),
            (
                Self::Register { values, .. },
                Request::Set {
                    path,
                    value,
                    version: Some(version),
                },
            ) if let Some(old) = values.get(&(&**path, *version)) => {
                ("cas", Value::pair(Value::Int(*old), Value::Int(*value)))
            }
            (Self::Register { .. }, Request::Set { value, .. } | Request::Create { value, .. }) => {
                ("write", Value::Int(*value))
            }
            _ => return None,
        };
        let value = self.with_key(request, value)?;
        Some(Call { f, value })
    }

    /// What the completion holds, if not the invocation's value. In a model, finding no znode
    /// is a read of the initial state.
    pub(super) fn result(&self, request: &Request, outcome: &Outcome) -> Option<Value> {
        let found_none = matches!(request, Request::Get { .. })
            && matches!(outcome, Outcome::Failed { error, .. } if *error == Failure::NoNode);
        let found = match (self, outcome) {
            (Self::ZooKeeper, Outcome::Ok { reply, .. }) => return api_result(request, reply),
            (
                _,
                Outcome::Ok {
                    reply: Reply::Data { value, .. },
                    ..
                },
            ) => value.map_or(Value::Nil, Value::Int),
            (Self::Register { .. }, _) if found_none => Value::Nil,
            (Self::Counter { .. }, _) if found_none => Value::Int(0),
            _ => return None,
        };
        self.with_key(request, found)
    }

    /// The set as the last node that was read to its end had it.
    pub(super) fn final_read(&self, history: &History) -> Option<(NodeId, Value)> {
        let events = history.entries.iter().map(|entry| &entry.event);
        let parts = events.filter_map(|event| match (self, event) {
            (Self::Set, Event::Replica(part)) => Some(part),
            _ => None,
        });
        let last = parts.clone().rfind(|part| part.last && part.settled)?;
        let tree = parts.filter(|part| (part.node, part.round) == (last.node, last.round));
        let elements = tree
            .flat_map(|part| &part.znodes)
            .filter(|znode| is_element(&znode.path));
        let values = elements.filter_map(|znode| znode.value.map(Value::Int));
        Some((last.node, Value::unordered(values.collect())))
    }

    fn with_key(&self, request: &Request, value: Value) -> Option<Value> {
        let (parent, keyed) = match *self {
            Self::Register { keyed, .. } => (paths::REGISTERS, keyed),
            Self::Counter { keyed } => (paths::COUNTERS, keyed),
            Self::Set | Self::ZooKeeper => return Some(value),
        };
        let key = key(parent, request.path())?;
        Some(if keyed {
            Value::pair(Value::Int(key), value)
        } else {
            value
        })
    }
}

fn key(parent: &str, path: &str) -> Option<i64> {
    path.strip_prefix(parent)?.strip_prefix('/')?.parse().ok()
}

fn is_element(path: &str) -> bool {
    key(paths::SET, paths::split(path).0).is_some()
}

fn in_api_words(request: &Request) -> Call {
    let (f, argument) = match request {
        Request::Create { value, .. } => ("create", Value::Int(*value)),
        Request::Set { value, .. } => ("set", Value::Int(*value)),
        Request::Delete { .. } => ("delete", Value::Nil),
        Request::Get { .. } => ("get", Value::Nil),
        Request::Exists { .. } => ("exists", Value::Nil),
        Request::Children { .. } => ("list", Value::Nil),
        Request::Sync { .. } => ("sync", Value::Nil),
        Request::Check { version, .. } => ("check", Value::Int((*version).into())),
        Request::Multi(parts) => {
            let parts = parts.iter().map(in_api_words);
            let parts = parts.map(|part| Value::pair(keyword(part.f), part.value));
            let value = Value::List(parts.collect());
            return Call { f: "multi", value };
        }
    };
    let value = Value::pair(Value::Text(request.path().into()), argument);
    Call { f, value }
}

fn api_result(request: &Request, reply: &Reply) -> Option<Value> {
    let (path, found) = match (request, reply) {
        (Request::Create { value, .. }, Reply::Created { path, .. }) => {
            (&**path, Value::Int(*value))
        }
        (_, Reply::Data { value, .. }) => (request.path(), Value::Int((*value)?)),
        (_, Reply::Children { names, .. }) | (Request::Children { .. }, Reply::Names(names)) => {
            let names = names.iter().cloned().map(Value::Text);
            (request.path(), Value::List(names.collect()))
        }
        _ => return None,
    };
    Some(Value::pair(Value::Text(path.into()), found))
}
