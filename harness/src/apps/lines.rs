//! What one line of a program's output says.

use zoobreak_faults::{App, Pattern, Patterns};

const NAME: &str = "zoobreak";
const PREFIX: &str = "zoobreak:";
const PROGRESS: &str = "zoobreak: progress";
const VERBS: [&str; 4] = ["acquired", "released", "progress", "violation"];
const TOKEN: &str = " token=";

#[derive(Debug, PartialEq)]
pub(super) enum Report {
    Ready,
    /// With its fencing token.
    Acquired(String, Option<i64>),
    Released(String),
    Progress,
    Violation(String),
    /// Why it can be neither believed nor passed over.
    Unclear(String),
}

impl Report {
    /// A line may match several of the application's patterns.
    pub(super) fn all_in(line: &str, app: &App) -> Vec<Self> {
        let Patterns {
            ready,
            acquired,
            released,
            progress,
            violation,
        } = &app.lines;
        let found = |pattern: &Option<Pattern>| {
            let groups = pattern.as_ref()?.0.captures(line)?;
            let group = |name| groups.name(name).map(|it| it.as_str());
            let name = group(Patterns::NAME).map_or_else(|| app.title(), String::from);
            Some((name, group(Patterns::TOKEN)))
        };
        let matched = [
            found(ready).map(|_| Self::Ready),
            found(released).map(|(name, _)| Self::Released(name)),
            found(acquired).map(|(name, token)| Self::acquired(name, token, line)),
            found(progress).map(|_| Self::Progress),
            found(violation).map(|_| Self::Violation(line.trim().into())),
        ];
        match matched.iter().any(Option::is_some) {
            true => matched.into_iter().flatten().collect(),
            false => Self::by_prefix(line).into_iter().collect(),
        }
    }

    fn by_prefix(line: &str) -> Option<Self> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let lower = line.to_ascii_lowercase();
        let has_verb = |rest: &&str| {
            let rest = rest.trim_start_matches(|it: char| !it.is_alphanumeric() && it != '/');
            VERBS.iter().any(|verb| rest.starts_with(verb))
        };
        // Another thread's output may cling to either end of this one, and changes nothing.
        let is_progress = lower.starts_with(PROGRESS) || lower.ends_with(PROGRESS);
        match lower.split(NAME).skip(1).filter(has_verb).count() {
            1 if is_progress => Some(Self::Progress),
            0 | 1 if lower.starts_with(PREFIX) => Some(Self::of(line[PREFIX.len()..].trim(), line)),
            0 => None,
            // It may be a report behind a logger's prefix, or only quote one, as a stack trace does.
            _ => Some(Self::Unclear(format!(
                "`{line}` may hold a report; print each on a line of its own, which begins with `{PREFIX}`"
            ))),
        }
    }

    fn of(report: &str, line: &str) -> Self {
        let (verb, text) = report.split_once([' ', '\t']).unwrap_or((report, ""));
        let (name, token) = text.rsplit_once(TOKEN).unzip();
        let name = name.unwrap_or(text).trim().to_owned();
        match &*verb.to_ascii_lowercase() {
            "progress" => Self::Progress,
            "acquired" if !name.is_empty() => Self::acquired(name, token, line),
            "released" if !name.is_empty() => Self::Released(name),
            "violation" => Self::Violation(text.trim().into()),
            _ => Self::Unclear(format!(
                "`{line}` is none of acquired NAME, released NAME, progress and violation TEXT"
            )),
        }
    }

    fn acquired(name: String, token: Option<&str>, line: &str) -> Self {
        match token.map(|it| it.trim().parse()).transpose() {
            Ok(token) => Self::Acquired(name, token),
            Err(_) => Self::Unclear(format!("the token in `{line}` is no whole number")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_follows_the_name_and_must_be_a_number() {
        let read = |line| Report::all_in(line, &App::new("w".into())).remove(0);
        let name = || "the lock".to_owned();
        assert_eq!(
            read("zoobreak: acquired the lock token=7"),
            Report::Acquired(name(), Some(7))
        );
        assert_eq!(
            read("zoobreak: released the lock token=7"),
            Report::Released(name())
        );
        assert!(matches!(
            read("zoobreak: acquired it token=x"),
            Report::Unclear(_)
        ));
    }

    #[test]
    fn patterns_read_a_programs_own_lines_and_the_name_is_by_default_the_applications() {
        let pattern = |text: &str| Some(text.to_owned().try_into().unwrap());
        let mut app = App::new("broker".into());
        app.lines.acquired = pattern(r"elected, epoch (?<token>\d+)");
        app.lines.progress = pattern("elected|wrote");
        let elected = [Report::Acquired("broker".into(), Some(3)), Report::Progress];
        assert_eq!(Report::all_in("INFO elected, epoch 3", &app), elected);
        assert_eq!(Report::all_in("INFO idle", &app), []);
        assert_eq!(
            Report::all_in("zoobreak: violation x", &app),
            [Report::Violation("x".into())]
        );
    }
}
