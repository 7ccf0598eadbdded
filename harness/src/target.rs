//! What can be launched as a node, and how.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{env, fs, io};

use crate::Error;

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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    Builtin,
    Java { jars: Vec<PathBuf> },
}

impl Target {
    pub(crate) const BUILTIN: &str = "builtin";
    pub(crate) const INSTALLED: &str = "zookeeper";

    /// A name that means the same from any working directory.
    pub(crate) fn absolute_name(name: &str) -> String {
        match std::path::absolute(name) {
            Ok(path) if ![Self::BUILTIN, Self::INSTALLED].contains(&name) => {
                path.display().to_string()
            }
            _ => name.to_owned(),
        }
    }

    pub(crate) fn locate(name: &str) -> Result<Self, Error> {
        let mut jars = match name {
            Self::BUILTIN => return Ok(Self::Builtin),
            Self::INSTALLED => vec![installed_jar()?],
            folder => jars_in(Path::new(folder))?,
        };
        let loggers = [
            "slf4j-simple",
            "logback-classic",
            "slf4j-log4j",
            "slf4j-reload4j",
        ];
        if !jars.iter().any(|jar| {
            loggers
                .iter()
                .any(|logger| file_name(jar).starts_with(logger))
        }) {
            jars.push(Path::new(SYSTEM_JARS).join("slf4j-simple.jar"));
        }
        Ok(Self::Java { jars })
    }

    /// Asks the jars themselves, which also shows that Java works.
    pub(crate) fn version(&self) -> Result<String, Error> {
        static KNOWN: Mutex<BTreeMap<Target, String>> = Mutex::new(BTreeMap::new());
        let Self::Java { jars } = self else {
            return Ok(format!(
                "zoobreak's built-in node {}",
                env!("CARGO_PKG_VERSION")
            ));
        };
        let mut known = KNOWN.lock().unwrap();
        if !known.contains_key(self) {
            known.insert(self.clone(), ask_version(jars)?);
        }
        Ok(known[self].clone())
    }

    /// A command to run in the node's `folder`, which holds its zoo.cfg.
    pub(crate) fn command(&self, folder: &Path, defect: Option<&str>) -> io::Result<Command> {
        let mut command = match self {
            Self::Builtin => {
                let mut command = Command::new(env::current_exe()?);
                command
                    .arg("node")
                    .args(defect.iter().flat_map(|defect| ["--defect", defect]));
                command
            }
            Self::Java { jars } => {
                write_java_files(folder, jars)?;
                java(jars, "org.apache.zookeeper.server.quorum.QuorumPeerMain")?
            }
        };
        command.arg("./zoo.cfg").current_dir(folder);
        Ok(command)
    }
}

fn installed_jar() -> Result<PathBuf, Error> {
    let jar = Path::new(SYSTEM_JARS).join("zookeeper.jar");
    if !jar.exists() {
        return Err(Error::Host(format!(
            "ZooKeeper is not installed: there is no {}. {INSTALL}. Or give --target the folder of an unpacked release",
            jar.display()
        )));
    }
    Ok(jar)
}

fn jars_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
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
    if !jars
        .iter()
        .any(|jar| file_name(jar).starts_with("zookeeper"))
    {
        return Err(refuse("it holds no ZooKeeper jar"));
    }
    // Debian's manifests name the installed jute jar, which must not win over the folder's own.
    jars.sort_by_key(|jar| (!file_name(jar).starts_with("zookeeper-jute"), jar.clone()));
    Ok(jars)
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

pub(crate) fn java_version() -> Result<String, Error> {
    let output = bare_java()
        .args(JVM_OPTIONS)
        .arg("-version")
        .output()
        .map_err(no_java)?;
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
    let output = java(jars, "org.apache.zookeeper.Version")
        .and_then(|mut java| java.stdin(Stdio::null()).output());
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
    let has = |prefix: &str| jars.iter().any(|jar| file_name(jar).starts_with(prefix));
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
