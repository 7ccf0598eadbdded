//! From the lines that begin with `zoobreak:` to events.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use zoobreak_history::{AppEvent, AppId, Event, Micros, Recorder};

const NAME: &str = "zoobreak";
const PREFIX: &str = "zoobreak:";
const PROGRESS: &str = "zoobreak: progress";
const VERBS: [&str; 4] = ["acquired", "released", "progress", "violation"];
const PROGRESS_EVERY: Micros = 100_000;
/// Of one copy, so that a flood of lines cannot fill the history.
const MOST_HOLDS: usize = 100_000;
const MOST_VIOLATIONS: usize = 100;
/// A buffer holds at least a page, and is flushed in one go between two silences.
const BLOCK_BYTES: usize = 4000;
const BLOCK_LASTS: Micros = 20_000;
const SILENCE: Micros = 100_000;

/// What a copy has reported, in all its lives.
#[derive(Default)]
pub(crate) struct Heard {
    pub held: BTreeSet<String>,
    pub has_acquired: bool,
    /// When it last let go of a name, by a line or by its end.
    pub released_at: Option<Micros>,
    pub has_reported: bool,
    pub progress_at: Option<Micros>,
    holds: usize,
    violations: usize,
    is_unclear: bool,
}

enum Line<'l> {
    /// What follows the prefix.
    Report(&'l str),
    /// It may be a report behind a logger's prefix, or only quote one, as a stack trace does.
    Doubtful,
    Other,
}

impl<'l> Line<'l> {
    fn of(line: &'l str) -> Self {
        let line = line.trim_start_matches([' ', '\t', '\u{feff}']);
        let lower = line.to_ascii_lowercase();
        let has_verb = |rest: &&str| {
            let rest = rest.trim_start_matches(|it: char| !it.is_alphanumeric() && it != '/');
            VERBS.iter().any(|verb| rest.starts_with(verb))
        };
        // Another thread's output may cling to either end of this one, and changes nothing.
        let is_progress = lower.starts_with(PROGRESS) || lower.ends_with(PROGRESS);
        match lower.split(NAME).skip(1).filter(has_verb).count() {
            1 if is_progress => Self::Report("progress"),
            0 | 1 if lower.starts_with(PREFIX) => Self::Report(&line[PREFIX.len()..]),
            0 => Self::Other,
            _ => Self::Doubtful,
        }
    }
}

/// Output that came with no silence in it.
#[derive(Default)]
struct Burst {
    began: Micros,
    ended: Micros,
    bytes: usize,
    reports: usize,
}

pub(super) struct Listener {
    app: AppId,
    recorder: Recorder,
    heard: Arc<Mutex<Heard>>,
    burst: Burst,
    /// One may be chance, such as a stack trace between two reports.
    blocks: usize,
}

impl Listener {
    pub(super) fn new(app: AppId, recorder: Recorder, heard: Arc<Mutex<Heard>>) -> Self {
        Self {
            app,
            recorder,
            heard,
            burst: Burst::default(),
            blocks: 0,
        }
    }

    /// Call it before the lines that the bytes complete, and now and then when none came.
    pub(super) fn arrived(&mut self, bytes: usize, now: Micros) {
        let burst = &mut self.burst;
        if now > burst.ended + SILENCE {
            let is_sudden = burst.ended - burst.began < BLOCK_LASTS;
            self.blocks +=
                usize::from(is_sudden && burst.bytes >= BLOCK_BYTES && burst.reports > 2);
            *burst = Burst::default();
        }
        if bytes > 0 {
            burst.began = if burst.bytes == 0 { now } else { burst.began };
            (burst.ended, burst.bytes) = (now, burst.bytes + bytes);
        }
        if self.blocks > 1 {
            self.unclear("its lines come in blocks, so their times mean nothing; flush each line, and put no pipe behind it".into());
        }
    }

    /// It was printed between `after` and `now`.
    pub(super) fn line(&mut self, line: &str, after: Micros, now: Micros) {
        let report = match Line::of(line) {
            Line::Report(report) => report.trim(),
            Line::Other => return,
            Line::Doubtful => {
                self.heard.lock().unwrap().has_reported = true;
                return self.unclear(format!(
                    "`{}` may hold a report; print each on a line of its own, which begins with `{PREFIX}`",
                    line.trim()
                ));
            }
        };
        let (verb, rest) = report.split_once([' ', '\t']).unwrap_or((report, ""));
        let (text, mut heard) = (rest.trim().to_owned(), self.heard.lock().unwrap());
        self.burst.reports += 1;
        heard.has_reported = true;
        let event = match &*verb.to_ascii_lowercase() {
            "progress" if (heard.progress_at).is_some_and(|at| now < at + PROGRESS_EVERY) => return,
            "progress" => {
                heard.progress_at = Some(now);
                Ok(AppEvent::Progress)
            }
            "acquired" if heard.held.contains(&text) => return,
            "acquired" if heard.holds == MOST_HOLDS => {
                Err(format!("it acquired more than {MOST_HOLDS} times"))
            }
            "acquired" if !text.is_empty() => {
                (heard.has_acquired, heard.holds) = (true, heard.holds + 1);
                heard.held.insert(text.clone());
                Ok(AppEvent::Acquired { name: text })
            }
            "released" if heard.held.remove(&text) => {
                heard.released_at = Some(now);
                Ok(AppEvent::Released { name: text, after })
            }
            "released" if !text.is_empty() => return,
            "violation" if heard.violations == MOST_VIOLATIONS => return,
            "violation" => {
                heard.violations += 1;
                Ok(AppEvent::Violation(text))
            }
            _ => Err(format!(
                "`{}` is none of acquired NAME, released NAME, progress and violation TEXT",
                line.trim()
            )),
        };
        drop(heard);
        match event {
            Ok(event) => self.record(event),
            Err(why) => self.unclear(why),
        }
    }

    pub(super) fn exited(self, code: i32, after: Micros, last_output: String) {
        let mut heard = self.heard.lock().unwrap();
        if !std::mem::take(&mut heard.held).is_empty() {
            heard.released_at = Some(after);
        }
        drop(heard);
        self.record(AppEvent::Exited {
            code,
            after,
            last_output,
        });
    }

    fn unclear(&self, why: String) {
        if !std::mem::replace(&mut self.heard.lock().unwrap().is_unclear, true) {
            self.record(AppEvent::Unclear(why));
        }
    }

    fn record(&self, event: AppEvent) {
        let (app, event) = (self.app, event.into());
        self.recorder.record(Event::App { app, event });
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_history::{RunFolder, RunInfo};

    use super::*;

    /// Each text arrives in one read, at its millisecond.
    fn events(reads: &[(Micros, &str)]) -> Vec<AppEvent> {
        let root = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(root.path()).unwrap();
        folder.write_info(&RunInfo::default()).unwrap();
        let recorder = folder.recorder().unwrap();
        let mut listener = Listener::new(1, recorder.clone(), Arc::default());
        for (millis, text) in reads {
            listener.arrived(text.len(), millis * 1000);
            (text.lines()).for_each(|line| listener.line(line, 7, millis * 1000));
        }
        recorder.flush().unwrap();
        let history = folder.read_history().unwrap();
        history.app_events().map(|(.., it)| it.clone()).collect()
    }

    #[test]
    fn only_a_line_that_begins_with_the_prefix_is_a_report() {
        let text = "/opt/zoobreak: not found\n Zoobreak:  ACQUIRED  the lock \n\
            zoobreak: acquired the lock\nzoobreak: released another\nzoobreak: released the lock\n\
            ...zoobreak: progress\nzoobreak: progressLost\nzoobreak: relased x\nzoobreak: acquired";
        let name = || "the lock".to_owned();
        let events = events(&[(0, text)]);
        let expected = [
            AppEvent::Acquired { name: name() },
            AppEvent::Released {
                name: name(),
                after: 7,
            },
            AppEvent::Progress,
        ];
        assert_eq!(events[..3], expected);
        assert!(matches!(&events[3..], [AppEvent::Unclear(why)] if why.contains("relased")));
    }

    #[test]
    fn what_may_be_a_report_is_neither_believed_nor_passed_over() {
        for line in [
            "waiting for the lock... zoobreak: acquired leader",
            "  print('zoobreak: violation quoted')",
            r#"{"message": "zoobreak: released leader"}"#,
            "[zoobreak] acquired leader",
            "zoobreak: progress zoobreak: acquired leader",
            "zoobreak acquired leader",
            "> zoobreak: acquired leader zoobreak: progress",
        ] {
            let events = events(&[(0, line)]);
            let is_quoted = |why: &String| why.contains(line.trim());
            assert!(
                matches!(&events[..], [AppEvent::Unclear(why)] if is_quoted(why)),
                "{line}"
            );
        }
        assert_eq!(events(&[(0, "File /src/zoobreak/progress.py")]), []);
    }

    #[test]
    fn blocks_between_silences_are_buffering_and_a_steady_flood_is_not() {
        let block = "zoobreak: progress\n".repeat(216);
        let is_unclear = |gap: Micros| {
            let mut reads = Vec::from_iter((1..10).map(|nth| (nth * gap, block.as_str())));
            reads.push((60_000, ""));
            (events(&reads).iter()).any(|event| matches!(event, AppEvent::Unclear(_)))
        };
        assert!(is_unclear(2000) && !is_unclear(5));
    }
}
