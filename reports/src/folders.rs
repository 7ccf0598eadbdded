//! What `zoobreak explain` found in data folders: the top of its page, or all of it.

use askama::Template;
use zoobreak_explain::folders::{Findings, Safety};

#[derive(Template)]
#[template(path = "folders.html")]
pub(crate) struct Folders<'a> {
    pub findings: &'a Findings,
}

impl<'a> Folders<'a> {
    pub(crate) fn of(findings: &'a Findings) -> Self {
        Self { findings }
    }

    fn tone(&self) -> &'static str {
        match self.findings.safety {
            Safety::Safe => "valid",
            Safety::Unproven => "unknown",
            Safety::Unsafe => "invalid",
        }
    }
}

#[derive(Template)]
#[template(path = "folders_page.html")]
struct FoldersPage<'a> {
    folders: Folders<'a>,
}

pub fn folders_report(findings: &Findings) -> String {
    let folders = Folders::of(findings);
    FoldersPage { folders }.to_string()
}
