//! A link to another part of the same page.

use askama::Template;
use zoobreak_history::{FaultId, NodeId};

#[derive(Clone, PartialEq, Template)]
#[template(source = r##"<a href="#{{ target }}">{{ text }}</a>"##, ext = "html")]
pub(crate) struct Link {
    pub(crate) target: String,
    pub(crate) text: String,
}

impl Link {
    pub(crate) fn new(target: impl Into<String>, text: impl Into<String>) -> Self {
        let (target, text) = (target.into(), text.into());
        Self { target, text }
    }

    pub(crate) fn fault(id: FaultId) -> Self {
        Self::new(format!("fault-{id}"), format!("fault {id}"))
    }

    pub(crate) fn election(number: usize) -> Self {
        Self::new(format!("election-{number}"), format!("election {number}"))
    }

    pub(crate) fn log(node: NodeId, line: u64) -> Self {
        Self::new(format!("log-{node}-{line}"), format!("log of node {node}"))
    }

    pub(crate) fn saying(self, text: impl Into<String>) -> Self {
        Self::new(self.target, text)
    }
}
