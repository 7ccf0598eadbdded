//! What `--target` names, and the server that it stands for.

use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Server;
use super::builtin::{self, Builtin};
use super::java::{self, Java};
use crate::Error;

const BUILTIN: &str = "builtin";
const INSTALLED: &str = "zookeeper";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Builtin,
    Installed,
    /// Absolute, so that it means the same from any working directory.
    Folder(PathBuf),
}

/// What a run gives each of its servers, whichever target that is.
#[derive(Clone, Default)]
pub(crate) struct ServerOptions {
    pub defect: Option<String>,
}

impl Target {
    pub(crate) fn named(name: &str) -> Self {
        match name.trim() {
            BUILTIN => Self::Builtin,
            INSTALLED => Self::Installed,
            folder => Self::Folder(
                std::path::absolute(folder).unwrap_or_else(|_| Path::new(folder).into()),
            ),
        }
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
        Ok(match self.jars()? {
            None => Rc::new(Builtin { defect }),
            Some(jars) => Rc::new(Java { jars, version }),
        })
    }

    fn jars(&self) -> Result<Option<Vec<PathBuf>>, Error> {
        let jars = match self {
            Self::Builtin => return Ok(None),
            Self::Installed => vec![java::installed_jar()?],
            Self::Folder(folder) => java::jars_in(folder)?,
        };
        Ok(Some(java::with_logger(jars)))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin => f.write_str(BUILTIN),
            Self::Installed => f.write_str(INSTALLED),
            Self::Folder(folder) => folder.display().fmt(f),
        }
    }
}
