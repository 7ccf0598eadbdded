//! A user's own applications.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::checked::{Checked, require, within};
use crate::defaults::is_default;
use crate::{AppId, Patterns, Span};

const MOST_COPIES: u32 = 32;
const MOST_TITLE_CHARS: usize = 60;
const MOST_COMMAND_BYTES: usize = 10_000;

/// One `[[app]]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    /// For the check's sentences, in place of the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// For `/bin/sh`.
    pub command: String,
    #[serde(default = "two")]
    pub copies: u32,
    /// Runs when the copies have ended, and judges by its exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finally: Option<String>,
    /// Its copies are ended only after every final command.
    #[serde(
        default,
        rename = "keep-running",
        alias = "keep_running",
        skip_serializing_if = "is_default"
    )]
    pub keep_running: bool,
    /// For a copy to be ready, for progress after the last heal, and for the final command.
    #[serde(default = "half_a_minute")]
    pub patience: Span,
    /// Where the commands run.
    #[serde(default)]
    pub dir: PathBuf,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lines: Patterns,
}

/// All of a run's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Apps(pub Vec<App>);

fn two() -> u32 {
    2
}

fn half_a_minute() -> Span {
    Span::millis(30_000)
}

impl App {
    pub fn new(command: String) -> Self {
        Self {
            name: None,
            keep_running: false,
            lines: Patterns::default(),
            command,
            copies: two(),
            finally: None,
            patience: half_a_minute(),
            dir: PathBuf::new(),
        }
    }

    /// What a copy has done once it is up, as it would follow "never".
    pub fn sign_of_start(&self) -> &'static str {
        match self.lines.ready {
            Some(_) => "printed a line that `ready` matches",
            None => "connected or reported",
        }
    }

    /// Its name, or else the start of its command.
    pub fn title(&self) -> String {
        let text = self
            .name
            .as_ref()
            .unwrap_or(&self.command)
            .split_whitespace()
            .join(" ");
        match text.char_indices().nth(MOST_TITLE_CHARS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    pub(crate) fn check(&self) -> Checked {
        self.lines.check()?;
        require(
            self.name.as_ref().is_none_or(|it| !it.trim().is_empty()),
            "`name` is empty",
        )?;
        let commands = [
            ("command", Some(&self.command)),
            ("finally", self.finally.as_ref()),
        ];
        for (key, command) in commands {
            require(
                command.is_none_or(|text| {
                    !text.trim().is_empty()
                        && text.len() <= MOST_COMMAND_BYTES
                        && !text.contains('\0')
                }),
                &format!("`{key}` must be a shell command of at most {MOST_COMMAND_BYTES} bytes"),
            )?;
        }
        let patience = Span::millis(100)..=Span::millis(600_000);
        within("copies", self.copies, 1..=MOST_COPIES).and(within(
            "patience",
            self.patience,
            patience,
        ))
    }
}

impl Apps {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each with the numbers of its copies.
    pub fn numbered(&self) -> impl Iterator<Item = (&App, RangeInclusive<AppId>)> {
        self.0.iter().scan(0, |last: &mut AppId, app| {
            let first = *last + 1;
            *last += app.copies as AppId;
            Some((app, first..=*last))
        })
    }

    pub fn of_copy(&self, id: AppId) -> Option<&App> {
        Some(self.numbered().find(|(_, ids)| ids.contains(&id))?.0)
    }

    /// Makes each `dir` mean the same from anywhere, so that a stored run can be replayed.
    pub fn anchor(&mut self, base: &Path) -> std::io::Result<()> {
        for app in &mut self.0 {
            let dir = std::path::absolute(Path::new(".").join(base).join(&app.dir))?;
            app.dir = dir.components().collect();
            dir.to_str().ok_or(std::io::ErrorKind::InvalidFilename)?;
        }
        Ok(())
    }

    /// As a list of tables. `None` if there is no application.
    pub(crate) fn to_toml(&self) -> Option<toml::Value> {
        (!self.is_empty())
            .then(|| toml::Value::try_from(&self.0).expect("`anchor` allows only text"))
    }

    pub(crate) fn parse(list: &str) -> Result<Self, String> {
        let apps = list.parse::<toml::Value>().and_then(|it| it.try_into());
        let apps = Self(apps.map_err(|_| "`app` is a list of tables; begin each with [[app]]")?);
        apps.check().map(|()| apps)
    }

    pub(crate) fn copies(&self) -> u32 {
        self.0.iter().map(|app| app.copies).sum()
    }

    pub fn check(&self) -> Checked {
        self.0.iter().try_for_each(App::check)?;
        require(
            self.copies() <= MOST_COPIES,
            &format!("there are more than {MOST_COPIES} copies of applications"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Parameters, Scenario};

    fn parse(text: &str) -> Result<Scenario, String> {
        Scenario::parse("s", text, &Parameters::default(), |_| {}).map_err(|it| it.to_string())
    }

    #[test]
    fn a_command_stays_as_it_was_written_through_a_file_and_back() {
        let text = "\u{feff}steps = [{ do = \"pause\", app = [\" Holder\", 3] }]\r\n\
            [[app]]\r\ncommand = '''$HOME/w \"a\\b\"\r\n# ]'''\r\n\
            [[app]]\r\ncommand = 'x'\r\ncopies = 1\r\nfinally = '$CHECK'\r\npatience = '1 min'\r\n";
        let scenario = parse(text).unwrap();
        let apps = &scenario.settings.apps;
        assert_eq!(apps.0[0].command, "$HOME/w \"a\\b\"\n# ]");
        let copies = Vec::from_iter(apps.numbered().map(|(_, copies)| copies));
        assert_eq!(copies, [1..=2, 3..=3]);
        assert_eq!(apps.check_steps(&scenario.steps), Ok(()));
        let written = scenario.to_toml();
        assert!(written.contains("app = [\"holder\", 3]"), "{written}");
        assert_eq!(parse(&written).unwrap(), scenario);
        let without = Apps::default().check_steps(&scenario.steps);
        assert!(without.unwrap_err().contains("--app"));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let step = |keys: &str| format!("# one\nsteps = [{{ {keys} }}]");
        let app = |keys: &str| format!("steps = [{{ do = 'heal' }}]\n[[app]]\n{keys}");
        for (text, words) in [
            (app("comand = 'x'"), "3: unknown `comand`; did you mean"),
            (app("command = ' '"), "3: `command` must be a shell"),
            (app("command = 'x'\ncopies = 99"), "4: `copies` is 99"),
            (step("do = 'kill', app = 'boss'"), "2: `app` takes holder"),
            (step("do = 'wipe', app = 1"), "2: wipe cannot strike an app"),
            (step("do = 'lose-reply', node = 1"), "2: lose-reply needs"),
            (step("do = 'write', app = 1"), "2: `app` is for the faults"),
            (step("do = 'kill', app = 1, node = 1"), "2: a step takes"),
            ("\n[app]\ncommand = 'x'".into(), "2: `app` is a list"),
        ] {
            let error = parse(&text).unwrap_err();
            assert!(error.starts_with(&format!("s:{words}")), "{error}");
        }
    }
}
