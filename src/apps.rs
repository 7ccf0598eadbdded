//! The options for a user's own application.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use zoobreak_faults::{App, Apps, Span};

use crate::exit::bad_input;

#[derive(Args, Clone)]
pub(crate) struct AppOptions {
    /// A shell command to run under the faults, in place of any [[app]]. It gets ZOOBREAK_CONNECT
    #[arg(long, value_name = "COMMAND", help_heading = "Application")]
    pub app: Option<String>,
    /// [default: 2]
    #[arg(long, value_name = "N", requires = "app", help_heading = "Application")]
    app_copies: Option<u32>,
    /// Runs when the copies have ended, and judges by its exit code
    #[arg(
        long,
        value_name = "COMMAND",
        requires = "app",
        help_heading = "Application"
    )]
    app_finally: Option<String>,
    /// For a copy to connect, for progress after the last heal, and for the final command
    /// [default: 30s]
    #[arg(long, value_name = "D", requires = "app", help_heading = "Application")]
    app_patience: Option<Span>,
}

impl AppOptions {
    pub(crate) fn apps(&self) -> Result<Apps> {
        let Some(mut app) = self.app.clone().map(App::new) else {
            return Ok(Apps::default());
        };
        app.copies = self.app_copies.unwrap_or(app.copies);
        app.finally = self.app_finally.clone();
        app.patience = self.app_patience.unwrap_or(app.patience);
        let mut apps = Apps(vec![app]);
        apps.anchor(Path::new(""))?;
        apps.check().map(|()| apps).map_err(bad_input)
    }

    /// As they were given.
    pub(crate) fn flags(&self) -> [Option<(&'static str, String)>; 4] {
        [
            ("--app", self.app.clone()),
            ("--app-copies", self.app_copies.map(|it| it.to_string())),
            ("--app-finally", self.app_finally.clone()),
            ("--app-patience", self.app_patience.map(|it| it.to_string())),
        ]
        .map(|(flag, value)| Some((flag, value?)))
    }
}

/// The `[[app]]` of a file run in its folder.
pub(crate) fn anchor_beside(file: &str, apps: &mut Apps) -> Result<()> {
    Ok(apps.anchor(Path::new(file).parent().unwrap_or(Path::new("")))?)
}
