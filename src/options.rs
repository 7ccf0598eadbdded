//! The options that say what one run does, which every command that runs shares.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use clap::{Args, ValueEnum};
use zoobreak_faults::{Parameters, Scenario, Span};
use zoobreak_harness::{NetworkKind, Spec};
use zoobreak_node::Defect;

use crate::scenarios::Source;

#[derive(Args, Clone)]
pub(crate) struct RunOptions {
    /// `builtin`, `zookeeper` (the installed one), or the folder of a release or of its jars.
    /// Give several, joined by commas, for one on each node
    #[arg(long, value_name = "T", default_value = "builtin")]
    pub target: String,
    /// Voting nodes, usually 3, 5 or 7
    #[arg(long, value_name = "N")]
    pub nodes: Option<u8>,
    /// Fixes the schedule, though not the execution [default: a random one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Repeat the scenario's steps, or cut them short, to take this long
    #[arg(long, value_name = "D")]
    pub duration: Option<Span>,
    /// A zoo.cfg setting
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub set: Vec<(String, String)>,
    /// One of the scenario's own parameters
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub param: Vec<(String, String)>,
    /// A bug to seed in the built-in node
    #[arg(long, value_name = "NAME")]
    pub defect: Option<Defect>,
    /// What joins the nodes
    #[arg(long, value_enum)]
    pub network: Option<Network>,

    /// What the clients do
    #[arg(long, value_name = "W", help_heading = "Workload")]
    pub workload: Option<String>,
    /// [default: two for each node]
    #[arg(long, value_name = "N", help_heading = "Workload")]
    pub clients: Option<u32>,
    /// Operations a second, of all clients together; 0 is as fast as they can
    #[arg(long, value_name = "N", help_heading = "Workload")]
    pub rate: Option<u32>,
    /// How many znodes the clients contend for
    #[arg(long, value_name = "N", help_heading = "Workload")]
    pub keys: Option<u32>,
    /// Pad each value to this many bytes
    #[arg(long, value_name = "BYTES", help_heading = "Workload")]
    pub value_size: Option<u32>,
    /// Demand linearizable reads too, which ZooKeeper does not promise
    #[arg(long, help_heading = "Workload")]
    pub strict_reads: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Network {
    /// Namespaces and a packet switch
    Switch,
    #[value(hide = true)]
    Bridge,
}

impl RunOptions {
    pub(crate) fn seed(&self) -> u64 {
        // Short enough to read out and type.
        self.seed
            .unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000)
    }

    /// `scenario` is how the user named `source`.
    pub(crate) fn spec(&self, scenario: &str, source: &Source, seed: u64) -> Result<Spec> {
        let parameters = Parameters(self.param.iter().cloned().collect());
        Ok(Spec {
            name: source.name.clone(),
            scenario: Scenario::parse(&source.file, &source.text, &parameters, |scenario| {
                self.adjust(scenario)
            })?,
            seed,
            target: self.target.clone(),
            defect: self.defect.map(|defect| defect.to_string()),
            network: match self.network {
                None | Some(Network::Switch) => NetworkKind::Switch,
                Some(Network::Bridge) => NetworkKind::Bridge,
            },
            strict_reads: self.strict_reads,
            command: self.command(scenario, seed)?,
        })
    }

    fn adjust(&self, scenario: &mut Scenario) {
        scenario.nodes = self.nodes.unwrap_or(scenario.nodes);
        scenario.duration = self.duration.or(scenario.duration);
        scenario.settings.extend(self.set.iter().cloned());
        let workload = &mut scenario.workload;
        workload.kind = self.workload.clone().unwrap_or(workload.kind.clone());
        workload.clients = self.clients.or(workload.clients);
        workload.rate = self.rate.unwrap_or(workload.rate);
        workload.keys = self.keys.unwrap_or(workload.keys);
        workload.value_size = self.value_size.unwrap_or(workload.value_size);
    }

    /// The `zoobreak run` line that does the same.
    fn command(&self, scenario: &str, seed: u64) -> Result<String> {
        fn given(
            flag: &'static str,
            value: Option<impl ToString>,
        ) -> Option<(&'static str, String)> {
            Some((flag, value?.to_string()))
        }
        let network = self.network.and_then(|network| network.to_possible_value());
        let single = [
            given("--target", Some(&self.target)),
            given("--seed", Some(seed)),
            given("--nodes", self.nodes),
            given("--duration", self.duration),
            given("--defect", self.defect),
            given(
                "--network",
                network.as_ref().map(|network| network.get_name()),
            ),
            given("--workload", self.workload.as_ref()),
            given("--clients", self.clients),
            given("--rate", self.rate),
            given("--keys", self.keys),
            given("--value-size", self.value_size),
        ];
        let mut line = format!("zoobreak run {}", shlex::try_quote(scenario)?);
        for (flag, value) in single.into_iter().flatten() {
            line += &format!(" {flag} {}", shlex::try_quote(&value)?);
        }
        for (flag, pairs) in [("--set", &self.set), ("--param", &self.param)] {
            for (key, value) in pairs {
                line += &format!(
                    " {flag} {}={}",
                    shlex::try_quote(key)?,
                    shlex::try_quote(value)?
                );
            }
        }
        Ok(line
            + if self.strict_reads {
                " --strict-reads"
            } else {
                ""
            })
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| !key.trim().is_empty())
        .ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().into(), value.trim().into()))
}
