//! Apache ZooKeeper, unmodified, in a JVM of its own for each start.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{env, fs, io};

use super::{Instance, OnExit, Server};
use crate::cluster::Machine;
use crate::{Error, launcher};

const SYSTEM_JARS: &str = "/usr/share/java";
const INSTALL: &str =
    "On Debian and Ubuntu, `sudo apt-get install zookeeper` brings ZooKeeper and Java";
const LOG_PATTERN: &str = "%d{ISO8601} [myid:%X{myid}] - %-5p [%t:%C{1}@%L] - %m%n";

const JVM_OPTIONS: &[&str] = &[
    // Small and quick to start, since a run starts many.
    "-Xms16m",
    "-Xmx1g",
    "-Xss256k",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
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

pub(super) struct Java {
    pub jars: Vec<PathBuf>,
    pub version: String,
}

impl Server for Java {
    fn version(&self) -> &str {
        &self.version
    }

    fn launch(&self, machine: &Machine, exited: OnExit) -> io::Result<Box<dyn Instance>> {
        write_java_files(&machine.folder, &self.jars)?;
        let mut command = java(
            &self.jars,
            "org.apache.zookeeper.server.quorum.QuorumPeerMain",
        )?;
        command.arg("./zoo.cfg").stdin(Stdio::null());
        Ok(Box::new(machine.spawn(command, exited)?))
    }
}

pub(super) fn with_logger(mut jars: Vec<PathBuf>) -> Vec<PathBuf> {
    let loggers = [
        "slf4j-simple",
        "logback-classic",
        "slf4j-log4j",
        "slf4j-reload4j",
    ];
    if !loggers.iter().any(|logger| has_jar(&jars, logger)) {
        jars.push(Path::new(SYSTEM_JARS).join("slf4j-simple.jar"));
    }
    jars
}

pub(super) fn version(jars: &[PathBuf]) -> Result<String, Error> {
    static KNOWN: Mutex<BTreeMap<Vec<PathBuf>, String>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap();
    if !known.contains_key(jars) {
        known.insert(jars.into(), ask_version(jars)?);
    }
    Ok(known[jars].clone())
}

pub(super) fn installed_jar() -> Result<PathBuf, Error> {
    let jar = Path::new(SYSTEM_JARS).join("zookeeper.jar");
    if !jar.exists() {
        return Err(Error::Host(format!(
            "ZooKeeper is not installed: there is no {}. {INSTALL}. Or give --target the folder of an unpacked release",
            jar.display()
        )));
    }
    Ok(jar)
}

pub(super) fn jars_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let refuse = |why: &str| {
        Error::Input(format!(
            "target {}: {why}. A target is `builtin`, `zookeeper`, or the folder of an unpacked binary release or of its jars",
            folder.display()
        ))
    };
    let folder = folder
        .canonicalize()
        .map_err(|error| refuse(&error.to_string()))?;
    let entries = [folder.join("lib"), folder.clone()]
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    let mut jars: Vec<PathBuf> = entries
        .map(|entry| entry.path())
        .filter(|path| file_name(path).ends_with(".jar"))
        .collect();
    if !has_jar(&jars, "zookeeper") {
        return Err(refuse("it holds no ZooKeeper jar"));
    }
    // Debian's manifests name the installed jute jar, which must not win over the folder's own.
    jars.sort_by_key(|jar| (!file_name(jar).starts_with("zookeeper-jute"), jar.clone()));
    Ok(jars)
}

fn has_jar(jars: &[PathBuf], prefix: &str) -> bool {
    jars.iter().any(|jar| file_name(jar).starts_with(prefix))
}

fn file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

fn bare_java() -> Command {
    let home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
    Command::new(home.map_or("java".into(), |home| Path::new(&home).join("bin/java")))
}

fn no_java(error: io::Error) -> Error {
    Error::Host(format!(
        "cannot run Java ({error}). {INSTALL}. Or put `java` on PATH, or set JAVA_HOME"
    ))
}

pub(crate) fn runtime_version() -> Result<String, Error> {
    let mut java = bare_java();
    java.args(JVM_OPTIONS).arg("-version");
    let output = launcher::output(java).map_err(no_java)?;
    // The version goes to stderr, and why a JVM cannot start to stdout.
    let said = [output.stderr, output.stdout].concat();
    let said = String::from_utf8_lossy(&said);
    let first_line = said.lines().next().unwrap_or_default().to_owned();
    match output.status.success() {
        true => Ok(first_line),
        false => Err(no_java(io::Error::other(first_line))),
    }
}

fn java(jars: &[PathBuf], main_class: &str) -> io::Result<Command> {
    let mut command = bare_java();
    command
        .args(JVM_OPTIONS)
        .arg("-cp")
        .arg(env::join_paths(jars).map_err(io::Error::other)?)
        .arg(main_class);
    Ok(command)
}

fn ask_version(jars: &[PathBuf]) -> Result<String, Error> {
    let output = java(jars, "org.apache.zookeeper.Version").and_then(launcher::output);
    let output = output.map_err(no_java)?;
    let text = String::from_utf8_lossy(&output.stdout);
    let number = text
        .split([' ', '-', ',', '\n'])
        .find(|word| word.split('.').all(|part| part.parse::<u32>().is_ok()));
    let Some(number) = number.filter(|_| output.status.success()) else {
        let why = String::from_utf8_lossy(&output.stderr);
        return Err(Error::Host(format!(
            "Java cannot load ZooKeeper from {}: {}",
            jars[0].display(),
            why.trim()
        )));
    };
    if number.split('.').flat_map(str::parse::<u32>).lt([3, 5]) {
        return Err(Error::Input(format!(
            "ZooKeeper {number} is too old: zoobreak runs 3.5 and later"
        )));
    }
    Ok(format!("Apache ZooKeeper {number}"))
}

fn write_java_files(folder: &Path, jars: &[PathBuf]) -> io::Result<()> {
    let has = |prefix: &str| has_jar(jars, prefix);
    if has("logback") {
        let appender = format!(
            r#"<appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>{LOG_PATTERN}</pattern></encoder></appender>"#
        );
        let root = r#"<root level="INFO"><appender-ref ref="out"/></root>"#;
        fs::write(
            folder.join("logback.xml"),
            format!("<configuration>{appender}{root}</configuration>\n"),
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
        fs::write(
            folder.join("log4j.properties"),
            zoobreak_formats::properties::write(entries),
        )?;
    }
    fs::write(folder.join("hosts"), "127.0.0.1 localhost\n")
}
