//! Apache ZooKeeper, unmodified, in a JVM of its own for each start.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, mpsc};
use std::{env, fs, io};

use itertools::Itertools;

use super::{Instance, OnExit, Server, WITHOUT_JAVA};
use crate::cluster::Machine;
use crate::cluster::output::Filter;
use crate::cluster::stacks::DumpReader;
use crate::releases::class_path::has_jar;
use crate::{Error, exhaustion, launcher, sasl, secrets};

const LOG_PATTERN: &str = "%d{ISO8601} [myid:%X{myid}] - %-5p [%t:%C{1}@%L] - %m%n";

/// For each start, before its log is thinned.
pub(crate) const LOG_BYTES: u64 = 8 << 20;
const DEBUG_LOG_BYTES: u64 = 256 << 20;

/// Small and quick to start, since a run starts many.
const DEFAULT_FLAGS: &str = "-Xms16m -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1";

/// What zkServer.sh gives a server: that heap, the JVM's own choice of collector and compilers,
/// and an end when the heap is full.
pub(crate) const PRODUCTION_FLAGS: &str = "-Xmx1000m -XX:+ExitOnOutOfMemoryError";

/// They follow the user's flags, and so win over them.
const REQUIRED_FLAGS: &[&str] = &[
    // It would leave a file in /tmp, named by a process id that runs side by side share.
    "-XX:-UsePerfData",
    "-Dzookeeper.jmx.log4j.disable=true",
    "-Djava.net.preferIPv4Stack=true",
    // No name is ever looked up outside the node's folder.
    "-Djdk.net.hosts.file=hosts",
    "-Duser.timezone=UTC",
    // Each is read only by the logger that the release comes with.
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss,SSS",
    "-Dorg.slf4j.simpleLogger.showShortLogName=true",
    "-Dlogback.configurationFile=logback.xml",
    "-Dlog4j.configuration=file:log4j.properties",
];

#[derive(Clone, PartialEq)]
pub(super) struct Java {
    pub jars: Vec<PathBuf>,
    pub version: String,
    /// Follows the flags of the machine's settings.
    pub extra_flags: String,
}

impl Server for Java {
    fn version(&self) -> &str {
        &self.version
    }

    fn launch(&self, machine: &Machine, exited: OnExit) -> io::Result<Box<dyn Instance>> {
        let mut command =
            self.command(machine, "org.apache.zookeeper.server.quorum.QuorumPeerMain")?;
        command.stdin(Stdio::null());
        let (sender, dumps) = mpsc::channel();
        let is_debugged = !machine.config.get().settings.debug.is_empty();
        let filter = Filter {
            limit: if is_debugged {
                DEBUG_LOG_BYTES
            } else {
                LOG_BYTES
            },
            dumps: DumpReader::new(sender),
        };
        let process = machine.spawn(command, Some(filter), exited)?;
        machine.stacks.follow(process.clone(), dumps);
        Ok(Box::new(process))
    }
}

impl Java {
    /// Runs a class whose argument is the machine's zoo.cfg.
    pub(super) fn command(&self, machine: &Machine, main_class: &str) -> io::Result<Command> {
        let config = machine.config.get();
        let loggers = &config.settings.debug;
        write_java_files(&machine.folder, &self.jars, loggers)?;
        let flags = config
            .settings
            .jvm_flags
            .as_deref()
            .unwrap_or(DEFAULT_FLAGS);
        // ZooKeeper makes such a property of each key that it does not know.
        let withheld = (config.secret_settings())
            .map(|(key, placeholder)| format!("-Dzookeeper.{key}={placeholder}"));
        let levels = loggers
            .iter()
            .map(|it| format!("-Dorg.slf4j.simpleLogger.log.{it}=debug"));
        if config.has_sasl {
            sasl::write_for_server(&machine.folder, config.has_wrong_secret)?;
        }
        let sasl = config
            .has_sasl
            .then(|| sasl::java_flags(sasl::JAAS_FILE.as_ref()));
        let flags = format!(
            "{flags} {} {}",
            self.extra_flags,
            withheld
                .chain(levels)
                .chain(sasl.into_iter().flatten())
                .format(" ")
        );
        let mut command = java(Some(&flags), &self.jars, main_class)?;
        command.arg("./zoo.cfg");
        Ok(command)
    }
}

pub(crate) fn version(jars: &[PathBuf]) -> Result<String, Error> {
    static KNOWN: Mutex<BTreeMap<Vec<PathBuf>, String>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap();
    if !known.contains_key(jars) {
        known.insert(jars.into(), ask_version(jars)?);
    }
    Ok(known[jars].clone())
}

pub(crate) fn jdk_tool(name: &str) -> Command {
    let home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
    let program = home.map_or(name.into(), |home| Path::new(&home).join("bin").join(name));
    in_utf8(Command::new(program))
}

/// Without a locale, a JVM cannot open a path with an accent.
pub(crate) fn in_utf8(mut command: Command) -> Command {
    command.env("LC_ALL", "C.UTF-8");
    command
}

/// `flags` replace the default ones. They are split at white space, as zkServer.sh splits JVMFLAGS.
fn bare_java(flags: Option<&str>) -> Command {
    let mut java = jdk_tool("java");
    let flags = flags.unwrap_or(DEFAULT_FLAGS).split_whitespace();
    java.args(flags.map(secrets::reveal)).args(REQUIRED_FLAGS);
    if secrets::are_known() {
        // The file that a crash leaves has the command line.
        java.arg("-XX:+SuppressFatalErrorMessage");
    }
    java
}

fn no_java(error: io::Error) -> Error {
    Error::of_tool(&error, || {
        format!(
            "cannot run Java, which Apache ZooKeeper needs ({error}). Put `java` on PATH or set JAVA_HOME; on Debian and Ubuntu, `sudo apt-get install default-jdk-headless maven` brings all that is needed. {WITHOUT_JAVA}"
        )
    })
}

/// From stdout too, where a JVM says why it cannot start.
pub(crate) fn said(output: &Output) -> String {
    let text = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let lines = text.iter().flat_map(|text| text.lines());
    let mut lines = lines.filter(|line| !line.is_empty() && !line.contains("Picked up "));
    secrets::scrub(&lines.join("\n"))
}

/// Fails if the host, and not what the JVM was given, kept it from running.
fn run(java: Command) -> Result<Output, Error> {
    let output = launcher::output(java).map_err(no_java)?;
    match exhaustion::shortage_in(&said(&output)).filter(|_| !output.status.success()) {
        Some(shortage) => Err(Error::of_controller(&format!(
            "Java cannot start: {shortage}"
        ))),
        None => Ok(output),
    }
}

pub(crate) fn runtime_version() -> Result<String, Error> {
    let mut java = bare_java(None);
    java.arg("-version");
    let output = run(java)?;
    let said = said(&output);
    match output.status.success() {
        true => Ok(said.lines().next().unwrap_or_default().into()),
        false => Err(Error::Host(format!("Java does not start: {said}"))),
    }
}

/// Tried once for each process, in a folder of its own, since a flag may name a file to write.
pub(crate) fn check_flags(flags: Option<&str>) -> Result<(), Error> {
    static ACCEPTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut accepted = ACCEPTED.lock().unwrap();
    let used = flags.unwrap_or(DEFAULT_FLAGS);
    if accepted.contains(used) {
        return Ok(());
    }
    let refuse = |why: String| match flags {
        Some(_) => Error::Input(format!("Java refuses the JVM flags `{used}`: {why}")),
        None => Error::Host(format!(
            "Java refuses the default flags `{used}`, which --jvm-flags replaces: {why}"
        )),
    };
    let folder = tempfile::tempdir().map_err(|error| Error::Host(error.to_string()))?;
    let mut java = bare_java(flags);
    java.arg("-version").current_dir(&folder);
    let output = run(java)?;
    if !output.status.success() {
        return Err(refuse(said(&output)));
    }
    accepted.insert(used.into());
    Ok(())
}

fn java(flags: Option<&str>, jars: &[PathBuf], main_class: &str) -> io::Result<Command> {
    let mut command = bare_java(flags);
    command
        .arg("-cp")
        .arg(env::join_paths(jars).map_err(io::Error::other)?)
        .arg(main_class);
    Ok(command)
}

/// What one of zoobreak's own classes prints.
pub(crate) fn output_of(
    jars: &[PathBuf],
    class: &str,
    arguments: &[&OsStr],
) -> Result<String, Error> {
    let mut java = java(Some("-Xmx256m -XX:TieredStopAtLevel=1"), jars, class).map_err(no_java)?;
    java.args(arguments);
    let output = run(java)?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => {
            let why = String::from_utf8_lossy(&output.stderr);
            Err(Error::Host(format!(
                "{class} failed: {}",
                why.lines().next().unwrap_or_default()
            )))
        }
    }
}

fn ask_version(jars: &[PathBuf]) -> Result<String, Error> {
    // No collector is named, since JAVA_TOOL_OPTIONS may name another.
    let flags = "-Xms16m -Xmx64m -XX:TieredStopAtLevel=1";
    let output = run(java(Some(flags), jars, "org.apache.zookeeper.Version").map_err(no_java)?)?;
    let text = String::from_utf8_lossy(&output.stdout);
    let number = text
        .split([' ', '-', ',', '\n'])
        .find(|word| word.split('.').all(|part| part.parse::<u32>().is_ok()));
    let Some(number) = number.filter(|_| output.status.success()) else {
        let (jar, said) = (jars[0].display(), said(&output));
        let why = too_old(&said).unwrap_or(said);
        return Err(Error::Host(format!(
            "Java cannot load ZooKeeper from {jar}: {why}"
        )));
    };
    if number.split('.').flat_map(str::parse::<u32>).lt([3, 5]) {
        return Err(Error::Input(format!(
            "ZooKeeper {number} is too old: zoobreak runs 3.5 and later"
        )));
    }
    Ok(format!("Apache ZooKeeper {number}"))
}

/// From the two versions of class files in an `UnsupportedClassVersionError`.
fn too_old(said: &str) -> Option<String> {
    /// Java 8 has version 52.
    const OFFSET: u32 = 44;
    let java = |after| {
        said.split_once(after)?
            .1
            .split_once('.')?
            .0
            .parse::<u32>()
            .ok()?
            .checked_sub(OFFSET)
    };
    let (needed, own) = (
        java("(class file version ")?,
        java("class file versions up to ")?,
    );
    Some(format!(
        "it needs Java {needed}, and this is Java {own}. Set JAVA_HOME to a newer JDK"
    ))
}

fn write_java_files(folder: &Path, jars: &[PathBuf], debugged: &[String]) -> io::Result<()> {
    let has = |prefix: &str| has_jar(jars, prefix);
    if has("logback") {
        let appender = format!(
            r#"<appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>{LOG_PATTERN}</pattern></encoder></appender>"#
        );
        let root = r#"<root level="INFO"><appender-ref ref="out"/></root>"#;
        let logger = |name| format!(r#"<logger name="{name}" level="DEBUG"/>"#);
        let loggers = debugged.iter().map(logger).join("");
        fs::write(
            folder.join("logback.xml"),
            format!("<configuration>{appender}{loggers}{root}</configuration>\n"),
        )?;
    }
    if has("log4j") || has("reload4j") {
        let entries = [
            ("log4j.rootLogger", "INFO, out"),
            ("log4j.appender.out", "org.apache.log4j.ConsoleAppender"),
            (
                "log4j.appender.out.layout",
                "org.apache.log4j.PatternLayout",
            ),
            ("log4j.appender.out.layout.ConversionPattern", LOG_PATTERN),
        ];
        let loggers = Vec::from_iter(debugged.iter().map(|name| format!("log4j.logger.{name}")));
        let entries = entries
            .into_iter()
            .chain(loggers.iter().map(|key| (key.as_str(), "DEBUG")));
        fs::write(
            folder.join("log4j.properties"),
            zoobreak_formats::properties::write(entries),
        )?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn too_old_a_java_is_told_which_is_needed() {
        let said = "java.lang.UnsupportedClassVersionError: org/apache/zookeeper/Version has been compiled by a more recent version of the Java Runtime (class file version 61.0), this version of the Java Runtime only recognizes class file versions up to 55.0";
        assert!(
            super::too_old(said)
                .unwrap()
                .starts_with("it needs Java 17, and this is Java 11.")
        );
        assert_eq!(super::too_old("Could not find or load main class"), None);
    }
}
