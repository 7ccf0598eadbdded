//! Keeping passwords out of every stored file.
//!
//! Where a secret enters, a placeholder takes its place, and only a JVM's command line gets it back.
//! The placeholder names an environment variable. That is how the secret reaches the controller, and
//! how a user gives it again for a stored run.

use std::collections::BTreeMap;
use std::env;
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard};

use itertools::Itertools;
use zoobreak_faults::{OwnKey, Scenario, Settings, ZooCfg};

use crate::Error;

const PREFIX: &str = "ZOOBREAK_SECRET_";

/// A name with one of these, less its punctuation, is that of a secret.
const SECRET_WORDS: &str = "password passwd passphrase pwd secret token superdigest credential apikey \
    accesskey privatekey licensekey";
/// Unless it ends so. ZooKeeper's throttle counts tokens.
const HARMLESS_ENDINGS: &str = "path file location tokens";

/// A JVM takes flags from these too, and prints them.
const JAVA_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
/// A shorter value would be found all over a log, so it is looked for only after an `=`.
const SHORTEST_DISTINCT: usize = 4;

/// By the variable's name.
struct Secrets(BTreeMap<String, String>);

fn known() -> MutexGuard<'static, Secrets> {
    static KNOWN: LazyLock<Mutex<Secrets>> = LazyLock::new(|| {
        let given = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, value)| name.starts_with(PREFIX) && !value.is_empty());
        let mut secrets = Secrets(given.collect());
        for flags in JAVA_VARIABLES.iter().flat_map(env::var) {
            secrets.conceal_in_flags(&flags);
        }
        secrets.into()
    });
    KNOWN.lock().unwrap()
}

impl Secrets {
    fn conceal(&mut self, name: &str, value: &str) -> String {
        if value.is_empty() || has_placeholder(value) {
            return value.into();
        }
        let letter = |c: char| match c.is_ascii_alphanumeric() {
            true => c.to_ascii_uppercase(),
            false => '_',
        };
        let first = format!("{PREFIX}{}", String::from_iter(name.chars().map(letter)));
        let mut variable = first.clone();
        for nth in 2.. {
            if self.0.entry(variable.clone()).or_insert(value.into()) == value {
                break;
            }
            variable = format!("{first}_{nth}");
        }
        format!("<{variable}>")
    }

    fn conceal_in_flags(&mut self, flags: &str) -> String {
        let words = flags.split_inclusive(char::is_whitespace).map(|word| {
            let flag = word.trim_end();
            match secret_in_flag(flag) {
                Some((name, start)) => {
                    let placeholder = self.conceal(name, &flag[start..]);
                    [&flag[..start], &placeholder, &word[flag.len()..]].concat()
                }
                None => word.into(),
            }
        });
        words.collect()
    }

    /// The longest first, since one may hold another.
    fn scrub(&self, text: &str) -> String {
        let secrets = self.0.iter().sorted_by_key(|(_, value)| value.len()).rev();
        // Marked and then named, or a secret could be found in another's placeholder.
        let mark = |nth: usize| String::from_iter(char::from_u32(0xf_0000 + nth as u32));
        let marked =
            (secrets.clone().enumerate()).fold(
                text.to_owned(),
                |text, (nth, secret)| match secret.1 {
                    value if value.len() >= SHORTEST_DISTINCT => text.replace(value, &mark(nth)),
                    value => text.replace(&format!("={value}"), &format!("={}", mark(nth))),
                },
            );
        secrets.enumerate().fold(marked, |text, (nth, (name, _))| {
            text.replace(&mark(nth), &format!("<{name}>"))
        })
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    let name = name
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "");
    let is_named_so = SECRET_WORDS.split(' ').any(|word| name.contains(word))
        && !HARMLESS_ENDINGS.split(' ').any(|end| name.ends_with(end));
    let login = (value.split_once("://")).and_then(|(_, rest)| rest.split_once('@'));
    is_named_so || login.is_some_and(|(login, _)| login.contains(':'))
}

/// Its name, and where it begins. It runs to the flag's end, since it may hold any character.
/// An agent has several names in one flag, as in `-javaagent:a.jar=port=1,token=2`.
fn secret_in_flag(flag: &str) -> Option<(&str, usize)> {
    flag.match_indices('=').find_map(|(at, _)| {
        let name = flag[..at].rsplit(['=', ',', ';', '&', '?', ':']).next()?;
        let name = name.strip_prefix("-D").unwrap_or(name);
        is_secret(name, &flag[at + 1..]).then_some((name, at + 1))
    })
}

pub(crate) fn has_placeholder(text: &str) -> bool {
    variables_in(text).next().is_some()
}

fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let names = text
        .split('<')
        .filter_map(|rest| Some(rest.split_once('>')?.0));
    names.filter(|name| name.starts_with(PREFIX))
}

pub fn conceal_in_flags(flags: &str) -> String {
    known().conceal_in_flags(flags)
}

/// What may be stored of a setting's value.
pub fn conceal(key: &str, value: &str) -> String {
    match OwnKey::of(key) {
        Some(OwnKey::JvmFlags) => conceal_in_flags(value),
        None if is_secret(key, value) => known().conceal(key, value),
        _ => value.into(),
    }
}

fn conceal_in_entries(entries: &mut ZooCfg) {
    for (key, value) in entries {
        *value = conceal(key, value);
    }
}

pub fn conceal_in_settings(settings: &mut Settings) {
    settings.jvm_flags = settings.jvm_flags.as_deref().map(conceal_in_flags);
    conceal_in_entries(&mut settings.zoo_cfg);
}

/// In its settings, and in those that its steps set.
pub fn conceal_in_scenario(mut scenario: Scenario) -> Scenario {
    conceal_in_settings(&mut scenario.settings);
    zoobreak_faults::Configure::edit_all_in(&mut scenario.steps, &mut |edit| {
        conceal_in_entries(&mut edit.set);
    });
    scenario
}

/// The variables that must be given before this can run.
pub fn missing(scenario: &Scenario) -> Vec<String> {
    let text = serde_json::to_string(scenario).expect("a scenario is plain data");
    let known = known();
    let missing = variables_in(&text).filter(|name| !known.0.contains_key(*name));
    missing.unique().map(String::from).collect()
}

pub fn supply(variable: String, value: String) {
    known()
        .0
        .extend((!value.is_empty()).then_some((variable, value)));
}

pub(crate) fn require_all(scenario: &Scenario) -> Result<(), Error> {
    match missing(scenario).join(" and ") {
        missing if missing.is_empty() => Ok(()),
        missing => Err(Error::Input(format!(
            "zoobreak stores no secret, so this run needs its own again. Set {missing} in the environment"
        ))),
    }
}

pub(crate) fn are_known() -> bool {
    !known().0.is_empty()
}

pub(crate) fn reveal(text: &str) -> String {
    let reveal =
        |text: String, (name, value): (_, &String)| text.replace(&format!("<{name}>"), value);
    known().0.iter().fold(text.into(), reveal)
}

/// For text that someone else wrote, and that may quote a secret.
pub fn scrub(text: &str) -> String {
    known().scrub(text)
}

pub(crate) fn pass_to(controller: &mut Command) {
    controller.envs(&known().0);
}

/// For a child of the controller.
pub(crate) fn withhold_from(command: &mut Command) {
    for name in known().0.keys() {
        command.env_remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn concealed(flags: &str) -> String {
        let mut secrets = Secrets(BTreeMap::new());
        let concealed = secrets.conceal_in_flags(flags);
        assert_eq!(secrets.conceal_in_flags(&concealed), concealed);
        concealed.replace(PREFIX, "")
    }

    #[test]
    fn a_secret_is_told_by_its_name_or_by_a_login_in_its_address() {
        for (flags, wanted) in [
            (
                "-Xmx1g  -Da.keyStorePassword=x=,y",
                "-Xmx1g  -Da.keyStorePassword=<A_KEYSTOREPASSWORD>",
            ),
            (
                "-DsuperDigest=super:x -Dtoken=y",
                "-DsuperDigest=<SUPERDIGEST> -Dtoken=<TOKEN>",
            ),
            (
                "-javaagent:a.jar=port=1,api_key=x",
                "-javaagent:a.jar=port=1,api_key=<API_KEY>",
            ),
            ("-Durl=https://me:x@example", "-Durl=<URL>"),
            (
                "-Dtoken=x -Dtoken=y -Dtoken=x",
                "-Dtoken=<TOKEN> -Dtoken=<TOKEN_2> -Dtoken=<TOKEN>",
            ),
        ] {
            assert_eq!(concealed(flags), wanted);
        }
    }

    #[test]
    fn what_is_no_secret_stays() {
        let flags = "-Dzookeeper.connection_throttle_tokens=5 -Dssl.keyStore.passwordPath=/p \
            -Dpassword= -Durl=https://me@example -XX:TieredStopAtLevel=1";
        assert_eq!(concealed(flags), flags);
    }

    #[test]
    fn a_log_line_loses_each_secret_whole() {
        let mut secrets = Secrets(BTreeMap::new());
        secrets.conceal_in_flags("-Dtoken=SECRET -Dpwd=SECRET-too -Dpasswd=7");
        assert_eq!(
            (secrets.scrub("a SECRET-too, SECRET; 7 passwd=7")).replace(PREFIX, ""),
            "a <PWD>, <TOKEN>; 7 passwd=<PASSWD>"
        );
    }
}
