//! Histories of two copies, with times in milliseconds.

use zoobreak_faults::Apps;
use zoobreak_history::{AppId, Entry, Event, FaultStart, History, RunInfo};

use super::*;
use crate::{Check, Verdict};

type Line = (Micros, Event);

fn app(millis: Micros, app: AppId, event: AppEvent) -> Line {
    let event = event.into();
    (millis, Event::App { app, event })
}

fn session(millis: Micros, id: AppId, change: SessionChange) -> Line {
    let (session, node) = (0x100 + i64::from(id), 1);
    let event = AppEvent::Session {
        session,
        node,
        change,
    };
    app(millis, id, event)
}

fn acquired(millis: Micros, id: AppId) -> Line {
    holding(millis, id, "L", None)
}

fn holding(millis: Micros, id: AppId, name: &str, token: Option<i64>) -> Line {
    let (name, after) = (name.into(), millis * 1000);
    app(millis, id, AppEvent::Acquired { name, token, after })
}

/// The line is read at `millis`, and the terminal was last seen empty at `after`.
fn released(millis: Micros, id: AppId, after: Micros) -> Line {
    let (name, after) = ("L".into(), after * 1000);
    app(millis, id, AppEvent::Released { name, after })
}

fn exited(millis: Micros, id: AppId) -> Line {
    let event = AppEvent::Exited {
        code: 1,
        after: millis * 1000,
        last_output: "Traceback".into(),
    };
    app(millis, id, event)
}

fn awaited(progressed: bool) -> Line {
    let limit = 30_000_000;
    app(59_000, 1, AppEvent::Awaited { limit, progressed })
}

fn judge(lines: Vec<Line>, finally: Option<&str>) -> Check {
    let mut worker = App::new("w".into());
    worker.finally = finally.map(String::from);
    judge_app(lines, worker)
}

fn judge_app(lines: Vec<Line>, worker: App) -> Check {
    let mut info = RunInfo::default();
    info.settings.apps = Apps(vec![worker]);
    let lines = lines.into_iter().sorted_by_key(|(millis, _)| *millis);
    let entry = |(millis, event): Line| Entry {
        at: millis * 1000,
        event,
    };
    let entries = lines.map(entry).collect();
    let checks = crate::check_run(&info, &History { entries }).checks;
    (checks.into_iter().find(|it| it.name == "application")).unwrap()
}

/// Both copies connect, and app 1 acquires at 1 s and makes progress.
fn beginning() -> Vec<Line> {
    let opened = SessionChange::Opened { timeout_ms: 4000 };
    let both = [1, 2].map(|id| [app(0, id, AppEvent::Started), session(100, id, opened)]);
    let work = vec![acquired(1000, 1), app(1100, 1, AppEvent::Progress)];
    [both.concat(), work].concat()
}

fn after_beginning(lines: &[Line]) -> Check {
    judge([&beginning(), lines, &[awaited(true)]].concat(), None)
}

#[track_caller]
fn assert_kind(check: &Check, kind: &str) -> String {
    assert_eq!(check.verdict, Verdict::Invalid, "{check:?}");
    assert_eq!(check.witnesses[0].kind, kind);
    check.witnesses[0].text.clone()
}

#[test]
fn two_holders_are_told_with_the_session_that_was_lost() {
    let check = after_beginning(&[
        session(4000, 1, SessionChange::Disconnected),
        session(5400, 1, SessionChange::Expired),
        acquired(5500, 2),
        released(10_720, 1, 10_700),
    ]);
    assert_eq!(
        assert_kind(&check, "two-holders"),
        "`w`: App 1 and app 2 both held `L` for 5.20 s. App 1 had acquired it at 1.00 s, and had not released it when app 2 acquired it at 5.50 s.\n\
         App 1's session 0x101, of 4.00 s, was suspended at 4.00 s and expired at 5.40 s."
    );
}

#[test]
fn a_line_that_was_read_late_a_kill_and_another_name_make_no_second_holder() {
    let other = holding(2000, 2, "M", None);
    for lines in [
        vec![acquired(5000, 2), released(8000, 1, 4990)],
        vec![
            app(3000, 1, AppEvent::Ending),
            acquired(3001, 2),
            exited(4000, 1),
        ],
        vec![other],
    ] {
        assert_eq!(after_beginning(&lines).verdict, Verdict::Valid, "{lines:?}");
    }
}

#[test]
fn a_frozen_holder_is_measured_and_is_wrong_only_if_it_holds_on_when_awake() {
    let releasing_at = |millis| {
        after_beginning(&[
            app(2000, 1, AppEvent::Paused),
            acquired(6000, 2),
            app(9000, 1, AppEvent::Resumed),
            released(millis, 1, millis),
        ])
    };
    let prompt = releasing_at(9500);
    assert_eq!(prompt.verdict, Verdict::Valid);
    assert!(
        prompt.summary.contains("for 3.50 s while one was frozen")
            && prompt.summary.contains("fencing")
    );
    assert!(assert_kind(&releasing_at(14_000), "two-holders").contains("for 3.00 s of that"));
}

#[test]
fn an_overlap_is_inconclusive_if_its_times_or_the_host_cannot_be_trusted() {
    for doubt in [
        app(3000, 1, AppEvent::Unclear("blocks".into())),
        (50_000, Event::HostLoad(9.0)),
    ] {
        let check = after_beginning(&[acquired(5000, 2), released(6000, 1, 6000), doubt]);
        assert_eq!(check.verdict, Verdict::Unknown);
    }
}

#[test]
fn an_exit_is_a_violation_unless_a_fault_or_an_expiry_is_near() {
    let fault = FaultStart {
        fault: 1,
        ..FaultStart::default()
    };
    let exiting_at = |millis| {
        after_beginning(&[
            (10_000, Event::FaultStarted(fault.clone().into())),
            (12_000, Event::FaultHealed { fault: 1 }),
            session(40_000, 1, SessionChange::Expired),
            exited(millis, 1),
        ])
    };
    for millis in [9000, 30_000] {
        assert!(assert_kind(&exiting_at(millis), "unprovoked-exit").ends_with("Traceback"));
    }
    for millis in [11_000, 16_000, 41_000] {
        assert_eq!(exiting_at(millis).verdict, Verdict::Valid);
    }
}

#[test]
fn a_reported_violation_and_a_standstill_fail() {
    let reported = after_beginning(&[app(2000, 2, AppEvent::Violation("twice".into()))]);
    assert!(assert_kind(&reported, "violation-reported").ends_with("app 2 reported: twice"));
    let standstill = judge([beginning(), vec![awaited(false)]].concat(), None);
    assert!(assert_kind(&standstill, "no-progress").contains("last was at 1.10 s"));
    assert_eq!(judge(beginning(), None).verdict, Verdict::Unknown);
}

#[test]
fn a_final_command_judges_by_its_code_if_it_ran_and_ended() {
    let verdict = |code| {
        let last_output = String::new();
        let judged = app(60_000, 1, AppEvent::Judged { code, last_output });
        let lines = [beginning(), vec![awaited(true), judged]].concat();
        judge(lines, Some("audit")).verdict
    };
    use Verdict::{Invalid, Unknown, Valid};
    assert_eq!(
        [Some(0), Some(1), Some(127), None].map(verdict),
        [Valid, Invalid, Unknown, Unknown]
    );
}

#[test]
fn a_program_that_never_connects_or_never_reports_is_inconclusive() {
    let absent = judge(vec![app(0, 1, AppEvent::Started), exited(50, 1)], None);
    assert_eq!(absent.verdict, Verdict::Unknown);
    assert!(
        absent
            .summary
            .starts_with("`w`: app 1 never connected or reported. Its last output:\n  Traceback")
    );
    let silent = judge(beginning()[..4].to_vec(), None);
    assert!(silent.verdict == Verdict::Unknown && silent.summary.contains("printed no line"));
}

#[test]
fn a_final_command_does_not_vouch_for_a_program_that_never_reports() {
    let (code, last_output) = (Some(0), String::new());
    let judged = app(60_000, 1, AppEvent::Judged { code, last_output });
    let check = judge([&beginning()[..4], &[judged]].concat(), Some("true"));
    assert!(check.verdict == Verdict::Unknown && check.summary.contains("printed no line"));
}

#[test]
fn a_name_that_was_lost_under_a_fault_must_find_a_holder() {
    let fault = FaultStart {
        fault: 1,
        ..FaultStart::default()
    };
    let releasing_at = |millis| {
        after_beginning(&[
            (3000, Event::FaultStarted(fault.clone().into())),
            released(millis, 1, millis),
            app(50_000, 1, AppEvent::NoHolder { limit: 34_000_000 }),
        ])
    };
    let story = assert_kind(&releasing_at(5000), "no-holder");
    assert!(
        story.contains("App 1 had let go of `L` at 5.00 s"),
        "{story}"
    );
    assert_eq!(releasing_at(2000).verdict, Verdict::Valid);
}

#[test]
fn holding_on_after_an_expiry_is_no_pass_just_because_no_copy_took_over() {
    let releasing_at = |millis, more: &[Line]| {
        let lines = [
            session(5000, 1, SessionChange::Expired),
            released(millis, 1, millis),
        ];
        after_beginning(&[&lines, more].concat())
    };
    let stale = releasing_at(10_000, &[]);
    assert!(stale.verdict == Verdict::Unknown && stale.summary.contains("no other copy acquired"));
    assert_eq!(releasing_at(5500, &[]).verdict, Verdict::Valid);
    let frozen = [
        app(2000, 1, AppEvent::Paused),
        app(9500, 1, AppEvent::Resumed),
    ];
    assert_eq!(releasing_at(10_000, &frozen).verdict, Verdict::Valid);
    let second_session = AppEvent::Session {
        session: 7,
        node: 1,
        change: SessionChange::Opened { timeout_ms: 4000 },
    };
    let with_another = releasing_at(10_000, &[app(500, 1, second_session)]);
    assert_eq!(with_another.verdict, Verdict::Valid);
}

#[test]
fn with_tokens_an_overlap_is_lawful_and_a_shared_or_lower_token_is_not() {
    let second =
        |token| after_beginning(&[holding(2000, 1, "T", Some(5)), holding(6000, 2, "T", token)]);
    let lawful = second(Some(6));
    assert_eq!(lawful.verdict, Verdict::Valid);
    assert!(
        lawful
            .summary
            .contains("both held `T` for 53.0 s with different tokens"),
        "{lawful:?}"
    );
    assert_kind(&second(Some(5)), "token-held-twice");
    assert_eq!(
        assert_kind(&second(Some(4)), "token-went-back"),
        "`w`: At 6.00 s, app 2 acquired `T` with the token 4. App 1 had acquired it with 5 at 2.00 s."
    );
    assert_kind(&second(None), "two-holders");
}

#[test]
fn a_lower_token_that_is_told_on_waking_or_at_the_same_moment_did_not_go_back() {
    let higher = || holding(5000, 1, "T", Some(5));
    let frozen = [
        app(2000, 2, AppEvent::Paused),
        higher(),
        app(9000, 2, AppEvent::Resumed),
        holding(9010, 2, "T", Some(4)),
    ];
    assert_eq!(after_beginning(&frozen).verdict, Verdict::Valid);
    assert_eq!(
        after_beginning(&[higher(), holding(5010, 2, "T", Some(4))]).verdict,
        Verdict::Valid
    );
    assert_kind(
        &after_beginning(&[higher(), holding(5010, 1, "T", Some(4))]),
        "token-went-back",
    );
}

#[test]
fn a_program_needs_no_session_and_a_pattern_that_never_matches_is_a_doubt() {
    let lines = vec![
        app(0, 1, AppEvent::Started),
        app(100, 1, AppEvent::Progress),
        awaited(true),
    ];
    let mut producer = App::new("w".into());
    let check = judge_app(lines.clone(), producer.clone());
    assert_eq!(check.verdict, Verdict::Valid);
    assert_eq!(
        check.summary,
        "`w`: progress after the last heal, no session with the servers"
    );
    producer.lines.acquired = Some("elcted".to_owned().try_into().unwrap());
    let check = judge_app(lines, producer);
    assert!(
        check.verdict == Verdict::Unknown
            && check
                .summary
                .contains("no line matched its pattern `acquired`")
    );
}
