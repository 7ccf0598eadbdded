//! A user's own applications: their commands, and how a step aims at their copies.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zoobreak_history::AppId;

use crate::reading::{Checked, require, within};
use crate::{Action, Condition, FaultKind, OwnSettings, Pick, Selector, Span, Step};

type Settings = BTreeMap<String, String>;

/// How a step's `app` key is kept in its `node`.
const AIM: &str = "app ";
const MOST_COPIES: u32 = 32;
const MOST_COMMAND_BYTES: usize = 10_000;

/// One `[[app]]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct App {
    /// For `/bin/sh`.
    pub command: String,
    #[serde(default = "two")]
    pub copies: u32,
    /// Runs when the copies have ended, and judges by its exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finally: Option<String>,
    /// For a copy to connect, for progress after the last heal, and for the final command.
    #[serde(default = "half_a_minute")]
    pub patience: Span,
    /// Where the commands run.
    #[serde(default)]
    pub dir: PathBuf,
}

/// All of a run's, which its settings keep as one TOML list.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Apps(pub Vec<App>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppPick {
    /// One that holds a name, or else the last to make progress.
    Holder,
    Any,
    All,
    Copy(AppId),
}

fn two() -> u32 {
    2
}

fn half_a_minute() -> Span {
    Span::millis(30_000)
}

impl App {
    pub fn new(command: String) -> Self {
        Self {
            command,
            copies: two(),
            finally: None,
            patience: half_a_minute(),
            dir: PathBuf::new(),
        }
    }

    pub(crate) fn check(&self) -> Checked {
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
    /// What can strike a copy.
    pub const FAULTS: &[FaultKind] = &[
        FaultKind::Kill,
        FaultKind::Pause,
        FaultKind::Isolate,
        FaultKind::Slow,
        FaultKind::Reset,
        FaultKind::LoseReply,
    ];

    pub fn of(settings: &Settings) -> Self {
        let list = settings.get(OwnSettings::APP);
        (list.and_then(|list| Self::parse(list).ok())).unwrap_or_default()
    }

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

    /// Makes each `dir` mean the same from anywhere, so that a stored run can be replayed.
    pub fn anchor(&mut self, base: &Path) -> std::io::Result<()> {
        for app in &mut self.0 {
            let dir = std::path::absolute(Path::new(".").join(base).join(&app.dir))?;
            app.dir = dir.components().collect();
        }
        Ok(())
    }

    /// In place of those that `settings` has.
    pub fn store(&self, settings: &mut Settings) -> Result<(), String> {
        settings.remove(OwnSettings::APP);
        if !self.is_empty() {
            self.check()?;
            let list = toml::Value::try_from(&self.0).map_err(|error| error.to_string())?;
            settings.insert(OwnSettings::APP.into(), list.to_string());
        }
        Ok(())
    }

    /// Whether the steps aim at, or wait for, only copies that there are.
    pub fn check_steps(&self, steps: &[Step]) -> Result<(), String> {
        let count = self.copies();
        for step in steps.iter().flat_map(Step::flatten) {
            let picks = match step {
                Step::Fault(step) => step.fault.aim().map(Selector::apps).unwrap_or_default(),
                Step::Action(
                    Action::Wait {
                        until: Some(Condition::AppExpired),
                        ..
                    }
                    | Action::Expect {
                        that: Condition::AppExpired,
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

    pub(crate) fn parse(list: &str) -> Result<Self, String> {
        let apps = list.parse::<toml::Value>().and_then(|it| it.try_into());
        let apps = Self(apps.map_err(|_| "`app` is a list of tables; begin each with [[app]]")?);
        apps.check().map(|()| apps)
    }

    fn copies(&self) -> u32 {
        self.0.iter().map(|app| app.copies).sum()
    }

    fn check(&self) -> Checked {
        self.0.iter().try_for_each(App::check)?;
        require(
            self.copies() <= MOST_COPIES,
            &format!("there are more than {MOST_COPIES} copies of applications"),
        )
    }
}

impl From<AppPick> for Selector {
    fn from(pick: AppPick) -> Self {
        let word = match pick {
            AppPick::Holder => "holder".into(),
            AppPick::Any => "any".into(),
            AppPick::All => "all".into(),
            AppPick::Copy(id) => id.to_string(),
        };
        Pick::Name(format!("{AIM}{word}")).into()
    }
}

impl Pick {
    pub(crate) fn app(&self) -> Option<AppPick> {
        let Self::Name(name) = self else { return None };
        Some(match name.strip_prefix(AIM)? {
            "holder" => AppPick::Holder,
            "any" => AppPick::Any,
            "all" => AppPick::All,
            number => AppPick::Copy(number.parse().ok()?),
        })
    }
}

impl Selector {
    /// Empty unless it aims at copies alone.
    pub fn apps(&self) -> Vec<AppPick> {
        let picks: Option<_> = self.0.iter().map(Pick::app).collect();
        picks.unwrap_or_default()
    }
}

/// Turns a step's `app = "holder"` into its `node = "app holder"`.
pub(crate) fn aim_by_app(step: &mut toml::Table) -> Checked {
    let Some(apps) = step.remove("app") else {
        return Ok(());
    };
    let apps = apps.as_array().cloned().unwrap_or(vec![apps]);
    let words = apps.iter().map(crate::units::plain_text);
    let aims = Vec::from_iter(words.map(|word| format!("{AIM}{}", word.trim().to_lowercase())));
    require(
        aims.iter().all(|aim| Pick::parse(aim).app().is_some()),
        "`app` takes holder, any, all, a copy's number, or a list of them",
    )?;
    let node = step.insert("node".into(), aims.into());
    require(node.is_none(), "a step takes `app` or `node`, not both")
}

/// The reverse of [`aim_by_app`], for a step that is written out.
pub(crate) fn write_aim(step: &mut toml::Table, aim: &Selector) {
    if !aim.apps().is_empty() {
        let words = aim.0.iter().map(|pick| pick.to_string().replace(AIM, ""));
        let words = Selector(words.map(|word| Pick::parse(&word)).collect());
        step.remove("node");
        step.insert("app".into(), words.into());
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
        let apps = Apps::of(&scenario.settings);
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
