//! A release of Apache ZooKeeper by its number, and its jars from Maven.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs, io};

use itertools::Itertools;

use super::{WITHOUT_JAVA, cache, java};
use crate::{Error, launcher};

/// What is tested when no target is named.
pub const DEFAULT_RELEASE: &str = "3.9.6";

const POM: &str = include_str!("release.xml");
const GOAL: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release(u32, u32, u32);

/// Debian's Maven prints this colour code even in batch mode.
const RESET: &str = "\x1b[0m";

impl Release {
    /// Those of 3.5 before it were alphas and betas.
    const OLDEST: Self = Self(3, 5, 5);

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (major, minor, patch) = text.split('.').map(str::parse).collect_tuple()?;
        Some(Self(major.ok()?, minor.ok()?, patch.ok()?))
    }

    /// A folder with its jars in `lib`. Maven is run only the first time.
    pub(super) fn folder(self) -> Result<PathBuf, Error> {
        if self < Self::OLDEST {
            return Err(Error::Input(format!(
                "ZooKeeper {self} is too old: zoobreak runs {} and later",
                Self::OLDEST
            )));
        }
        cache::folder("releases", &self.to_string(), |folder| self.fetch(folder))
    }

    fn fetch(self, folder: &Path) -> Result<(), Error> {
        // Maven would blame JAVA_HOME.
        java::runtime_version()?;
        let pom = POM.replace("@RELEASE@", &self.to_string());
        fs::write(folder.join("pom.xml"), pom).map_err(|error| {
            Error::Host(format!("cannot write to {}: {error}", folder.display()))
        })?;
        eprintln!("Fetching ZooKeeper {self} with Maven, once");
        let mut maven = maven();
        // Without `--update-snapshots`, Maven remembers for a day that a release was missing.
        maven
            .current_dir(folder)
            .args(["--batch-mode", "--quiet", "--update-snapshots"])
            .args(["--strict-checksums", GOAL])
            .args(["-DoutputDirectory=lib", "-DincludeScope=runtime"])
            .args((self >= Self(3, 6, 0)).then_some("-Psince-3.6"));
        let output = launcher::output(maven).map_err(no_maven)?;
        let said = [output.stdout, output.stderr].concat();
        match output.status.success() {
            true => Ok(()),
            false => Err(self.failure(&String::from_utf8_lossy(&said).replace(RESET, ""))),
        }
    }

    /// Maven has one exit code for all that can go wrong.
    fn failure(self, said: &str) -> Error {
        if said.contains("Could not find artifact org.apache.zookeeper:parent:") {
            return Error::Input(format!(
                "Maven's repository has no ZooKeeper {self}; check the number"
            ));
        }
        let (advice, reason) = match said.find("Could not transfer") {
            Some(start) => (
                "Check the network, and the mirrors and proxies in Maven's settings.xml, or give --target the folder of an unpacked release. ",
                said[start..].lines().next().unwrap_or_default(),
            ),
            None => ("", said.trim()),
        };
        Error::Host(format!(
            "Maven could not fetch ZooKeeper {self}. {advice}It said: {reason}"
        ))
    }
}

fn maven() -> Command {
    java::in_utf8(Command::new("mvn"))
}

pub(crate) fn maven_version() -> Result<String, Error> {
    let mut maven = maven();
    maven.args(["--batch-mode", "--version"]);
    let output = launcher::output(maven).map_err(no_maven)?;
    let said = java::said(&output).replace(RESET, "");
    match output.status.success() {
        true => Ok(said.lines().next().unwrap_or_default().into()),
        false => Err(Error::Host(format!("Maven does not start: {said}"))),
    }
}

fn no_maven(error: io::Error) -> Error {
    Error::of_tool(&error, || {
        format!(
            "cannot run Maven, which fetches ZooKeeper ({error}). Put `mvn` on PATH, as `sudo apt-get install maven` does on Debian and Ubuntu, or give --target the folder of an unpacked release. {WITHOUT_JAVA}"
        )
    })
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
