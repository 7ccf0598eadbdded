//! `run --connect`: the options for a cluster that already runs.

use std::io::{self, Write};
use std::path::{Path, PathBuf, absolute};

use anyhow::Result;
use clap::Args;
use zoobreak_faults::Overrides;
use zoobreak_harness::{NetworkKind, Outside, Spec};

use crate::exit::bad_input;
use crate::options::RunOptions;
use crate::progress::say;
use crate::scenarios::Source;

/// Operations a second, unless `--rate` is given. The Java-like clients write as many again.
const GENTLE_RATE: u32 = 20;

#[derive(Args)]
#[command(next_help_heading = "A cluster that already runs")]
pub(crate) struct ConnectOptions {
    /// Use these servers, and start none. Faults come from the deployment file's [commands]
    #[arg(long, value_name = "HOST:PORT,...[/CHROOT]", conflicts_with = "target")]
    connect: Option<String>,
    /// A file that holds user:password, for a digest login
    #[arg(long, value_name = "FILE")]
    digest_file: Option<PathBuf>,
    /// Use TLS, and trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// A PEM file with the client's certificate and key
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// Do not ask before faults on the cluster
    #[arg(long)]
    pub yes: bool,
}

impl ConnectOptions {
    /// `None` for a run on nodes of its own. Call it once the deployment file has been read.
    pub(crate) fn outside(&self, options: &RunOptions) -> Result<Option<Outside>> {
        let file = &options.deployed;
        let Some(connect) = self.connect.as_ref().or(file.connect.as_ref()) else {
            return match self.flags().first() {
                Some((flag, _)) => Err(bad_input(format!("{flag} needs --connect"))),
                None => Ok(None),
            };
        };
        let folder = options
            .deployment
            .as_ref()
            .and_then(|it| Path::new(it).parent());
        let folder = absolute(Path::new(".").join(folder.unwrap_or(Path::new(""))))?;
        let path = |flag: &Option<PathBuf>, key: &Option<PathBuf>| {
            let beside = key.as_ref().map(|path| folder.join(path));
            flag.clone().or(beside).map(absolute).transpose()
        };
        let mut outside = Outside::new(connect, folder.clone())?;
        outside.commands = file.commands.clone();
        outside.digest_file = path(&self.digest_file, &file.digest_file)?;
        outside.tls_ca = path(&self.tls_ca, &file.tls_ca)?;
        outside.tls_cert = path(&self.tls_cert, &file.tls_cert)?;
        Ok(Some(outside))
    }

    fn flags(&self) -> Vec<(&str, String)> {
        let text = |path: &Option<PathBuf>| path.as_ref().map(|it| it.display().to_string());
        let flags = [
            ("--connect", self.connect.clone()),
            ("--digest-file", text(&self.digest_file)),
            ("--tls-ca", text(&self.tls_ca)),
            ("--tls-cert", text(&self.tls_cert)),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(flag, value)| Some((flag, value?)));
        given.collect()
    }

    /// As [`RunOptions::spec`]. Settings only say what the cluster has, so a scenario may have none.
    pub(crate) fn spec(
        &self,
        outside: &Outside,
        options: &RunOptions,
        name: &str,
        source: &Source,
    ) -> Result<Spec> {
        let for_own_nodes = [
            ("--nodes", options.nodes.is_some()),
            ("--jvm-flags", options.jvm_flags.is_some()),
            ("--start-from", !options.start_from.is_empty()),
            ("--profile", options.profile.is_some()),
            ("--defect", options.defect.is_some()),
            ("--network", options.network.is_some()),
            ("--tls", options.tls.is_some()),
            ("--data", options.data.is_some()),
        ];
        let refuse = |what: &str| {
            bad_input(format!(
                "{what} needs servers that zoobreak starts, and not --connect"
            ))
        };
        if let Some((flag, _)) = for_own_nodes.iter().find(|(_, is_given)| *is_given) {
            return Err(refuse(flag));
        }
        let count = outside.node_count() as u8;
        let given = options.overrides()?;
        let listed = given
            .nodes
            .map_or(count, |nodes| nodes + given.observers.unwrap_or(0));
        if listed != count {
            return Err(bad_input(format!(
                "the deployment has {listed} servers, and --connect names {count}"
            )));
        }
        let parameters = options.parameters();
        let alone = source.parse(
            &parameters,
            &Overrides {
                nodes: Some(count),
                ..Overrides::default()
            },
        )?;
        if let Some(key) = alone.settings.zoo_cfg.keys().next() {
            return Err(refuse(&format!("the scenario's setting `{key}`")));
        }
        if alone.start.is_some() || alone.profile.is_some() {
            return Err(refuse("a scenario with `start` or `profile`"));
        }
        let mut scenario = source.parse(
            &parameters,
            &Overrides {
                nodes: Some(count),
                observers: Some(0),
                profile: None,
                clients: given.clients.or(Some(count.into())),
                rate: given.rate.or(Some(GENTLE_RATE)),
                ..given
            },
        )?;
        let settings = &mut scenario.settings;
        (settings.data_bytes, settings.jvm_flags) = (None, None);
        if !settings.apps.is_empty() {
            return Err(refuse("an application"));
        }
        let mut command = options.command(name, false)?;
        for (flag, value) in self.flags() {
            command += &format!(" {flag} {}", shlex::try_quote(&value)?);
        }
        Ok(Spec {
            name: source.name.clone(),
            scenario,
            seed: 0,
            target: String::new(),
            defect: None,
            network: NetworkKind::Proxy,
            strict_reads: options.strict_reads,
            command,
            differences: Default::default(),
        })
    }
}

pub(crate) fn confirm(question: &str) -> Result<()> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        say("");
        return Err(bad_input("nothing was done. Answer yes, or give --yes"));
    }
    Ok(())
}
