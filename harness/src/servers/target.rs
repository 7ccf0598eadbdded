//! What `--target` names, and the server that it stands for.

use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::builtin::{self, Builtin};
use super::java::{self, Java};
use super::release::Release;
use super::reused::{self, ReusedJava};
use super::{Server, class_path};
use crate::Error;

const BUILTIN: &str = "builtin";
const INSTALLED: &str = "zookeeper";
const INITIAL: &str = "initial";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Builtin,
    Installed,
    Release(Release),
    /// Absolute, so that it means the same from any working directory.
    Folder(PathBuf),
}

/// What a run gives each of its servers, whichever target that is.
#[derive(Clone, Default)]
pub(crate) struct ServerOptions {
    pub defect: Option<String>,
    /// JVM flags on top of the scenario's.
    pub properties: &'static str,
    /// The compiled class that starts a server many times in one JVM, if that is wanted.
    pub restarter: Option<PathBuf>,
}

impl Target {
    /// A number is a release, unless a folder of that name holds ZooKeeper.
    pub(crate) fn named(name: &str) -> Self {
        match name.trim() {
            BUILTIN => Self::Builtin,
            INSTALLED => Self::Installed,
            name => match Release::parse(name) {
                Some(release) if class_path::in_folder(Path::new(name)).is_err() => {
                    Self::Release(release)
                }
                _ => Self::Folder(std::path::absolute(name).unwrap_or_else(|_| name.into())),
            },
        }
    }

    /// `None` for what each node began the run with.
    pub(crate) fn of_step(name: &str) -> Option<Self> {
        (name.trim() != INITIAL).then(|| Self::named(name))
    }

    /// As `--target` and `Spec::target` have them: one, or one for each node.
    pub(crate) fn list(names: &str) -> Vec<Self> {
        names.split(',').map(Self::named).collect()
    }

    /// Asks the jars themselves, which also shows that Java works.
    pub(crate) fn version(&self) -> Result<String, Error> {
        (self.jars()?).map_or(Ok(builtin::VERSION.into()), |jars| java::version(&jars))
    }

    /// `version` is what [`Self::version`] gave, which takes too long to ask again.
    pub(crate) fn server(
        &self,
        version: String,
        options: &ServerOptions,
    ) -> Result<Rc<dyn Server>, Error> {
        let defect = options.defect.clone();
        let Some(jars) = self.jars()? else {
            return Ok(Rc::new(Builtin { defect }));
        };
        let java = Java {
            jars,
            version,
            extra_flags: options.properties.into(),
        };
        Ok(match options.restarter.clone() {
            Some(restarter) => Rc::new(ReusedJava::new(java, restarter)),
            None => Rc::new(java),
        })
    }

    /// `None` for the built-in node, which starts in no time.
    pub(crate) fn compile_restarter(&self) -> Result<Option<PathBuf>, Error> {
        (self.jars()?)
            .map(|jars| reused::compile_restarter(&jars))
            .transpose()
    }

    fn jars(&self) -> Result<Option<Vec<PathBuf>>, Error> {
        Ok(Some(match self {
            Self::Builtin => return Ok(None),
            Self::Installed => class_path::installed()?,
            Self::Release(release) => class_path::in_folder(&release.folder()?)?,
            Self::Folder(folder) => class_path::in_folder(folder)?,
        }))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin => f.write_str(BUILTIN),
            Self::Installed => f.write_str(INSTALLED),
            Self::Release(release) => release.fmt(f),
            Self::Folder(folder) => folder.display().fmt(f),
        }
    }
}
