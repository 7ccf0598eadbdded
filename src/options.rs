//! The options that say what one run does, which every command that runs shares.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use zoobreak_faults::{
    DeploymentFile, Objective, Overrides, OwnKey, Parameters, Profile, Settings, Span, StartFrom,
    WorkloadKind, ZooCfg, parse_size,
};
use zoobreak_harness::{
    DEFAULT_RELEASE, Deployment, NetworkKind, SASL_NOTE, Spec, secrets, uses_sasl,
};
use zoobreak_history::{Differences, RunInfo};
use zoobreak_node::Defect;

use crate::apps::AppOptions;
use crate::exit::bad_input;
use crate::progress::say;
use crate::scenarios::{Source, read_small_file};

#[derive(Args, Clone)]
pub(crate) struct RunOptions {
    /// A TOML file with your target, zoo.cfg, zones, data and objectives. Other options override it
    #[arg(long, value_name = "FILE")]
    pub deployment: Option<String>,
    #[arg(skip)]
    pub deployed: DeploymentFile,
    /// A limit on write-outage, failover, rejoin-time, expired-sessions, needless-elections,
    /// write-latency or app-outage, such as write-outage=10s
    #[arg(long, value_name = "KEY=VALUE", value_parser = crate::deployment::requirement)]
    pub require: Vec<(Objective, String)>,
    /// Set by the commands whose answer is a time.
    #[arg(skip)]
    pub is_measuring: bool,
    #[arg(long, value_name = "T", help = format!(
        "A release's number, `zookeeper` (the installed one), the folder of a release, of Kafka or of a built \
         checkout, or `builtin`. Give several, joined by commas, for one on each node \
         [default: {DEFAULT_RELEASE}, or with --defect builtin]"
    ))]
    pub target: Option<String>,
    /// For Apache ZooKeeper's JVMs [default: those of zkServer.sh where the answer is a time, and
    /// otherwise flags for a quick start]
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub jvm_flags: Option<String>,
    /// Voting nodes, usually 3, 5 or 7
    #[arg(long, value_name = "N")]
    pub nodes: Option<u8>,
    /// Fixes the schedule, though not the execution [default: a random one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Repeat the scenario's steps, or cut them short, to take this long
    #[arg(long, value_name = "D")]
    pub duration: Option<Span>,
    /// Take over this file's settings and its ensemble's shape, but no host, port or folder
    #[arg(long, value_name = "FILE")]
    pub zoo_cfg: Option<PathBuf>,
    /// Start every node from a copy of the snapshots and logs in one server's dataDir. Give its
    /// dataLogDir after a comma. ID=DIR gives one node a folder of its own, and repair=ID first
    /// repairs the copies as `explain` advises, with that node to lead
    #[arg(long, value_name = "[ID=]DIR", value_delimiter = ',')]
    pub start_from: Vec<String>,
    /// A zoo.cfg setting
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub set: Vec<(String, String)>,
    /// Pass on settings that ZooKeeper is not known to have
    #[arg(long, alias = "force")]
    pub force_keys: bool,
    /// One of the scenario's own parameters
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub param: Vec<(String, String)>,
    /// How far apart the nodes are: one-rack, three-zones, across-regions, a round-trip time, or a
    /// TOML file with a matrix of them
    #[arg(long, value_name = "P")]
    pub profile: Option<String>,
    /// A bug to seed in the built-in node
    #[arg(long, value_name = "NAME")]
    pub defect: Option<Defect>,
    /// What joins the nodes [default: switch, or proxy where namespaces are refused]
    #[arg(long, value_enum)]
    pub network: Option<Network>,
    /// Use TLS, with a certificate made for the run. Alone, it means all ports
    #[arg(long, value_enum, value_name = "PORTS", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    pub tls: Option<Tls>,

    /// What the clients do
    #[arg(long, value_name = "W", help_heading = "Workload")]
    pub workload: Option<WorkloadKind>,
    /// [default: two for each node]
    #[arg(long, value_name = "N", help_heading = "Workload")]
    pub clients: Option<u32>,
    /// Operations a second, of all clients together; 0 is as fast as they can
    #[arg(long, value_name = "N", help_heading = "Workload")]
    pub rate: Option<u32>,
    /// Requests that each client sends before it reads a reply. Their order is checked [default: 1]
    #[arg(long, value_name = "N", help_heading = "Workload")]
    pub in_flight: Option<u32>,
    /// How many znodes the clients contend for
    #[arg(long, value_name = "N", help_heading = "Workload")]
    pub keys: Option<u32>,
    /// Pad each value to this size, such as 512, 64kB or 100KiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size::<u32>, help_heading = "Workload")]
    pub value_size: Option<u32>,
    /// What the clients ask for [default: 10s]
    #[arg(long, value_name = "D", help_heading = "Workload")]
    pub session_timeout: Option<Span>,
    /// Start every node with a tree of this size, such as 200MB
    #[arg(long, value_name = "SIZE", value_parser = parse_size::<u64>, help_heading = "Workload")]
    pub data: Option<u64>,
    /// Demand linearizable reads too, which ZooKeeper does not promise
    #[arg(long, help_heading = "Workload")]
    pub strict_reads: bool,

    #[command(flatten)]
    pub apps: AppOptions,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Network {
    /// Namespaces and a packet switch
    Switch,
    /// Proxies on loopback, which cannot lose packets or leave a SYN unanswered
    Proxy,
    #[value(hide = true)]
    Bridge,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Tls {
    All,
    /// The quorum and election ports
    Quorum,
    Clients,
    /// Whatever the zoo.cfg says
    Off,
}

impl Tls {
    fn settings(self) -> [(String, String); 2] {
        let quorum = matches!(self, Self::All | Self::Quorum);
        let clients = matches!(self, Self::All | Self::Clients);
        let port = if clients { "2281" } else { "0" };
        [
            (RunInfo::QUORUM_TLS.into(), quorum.to_string()),
            (RunInfo::CLIENT_TLS.into(), port.into()),
        ]
    }
}

impl From<Network> for NetworkKind {
    fn from(network: Network) -> Self {
        match network {
            Network::Switch => Self::Switch,
            Network::Proxy => Self::Proxy,
            Network::Bridge => Self::Bridge,
        }
    }
}

pub(crate) fn random() -> u64 {
    RandomState::new().hash_one(())
}

impl RunOptions {
    pub(crate) fn seed(&self) -> u64 {
        // Short enough to read out and type.
        self.seed.unwrap_or_else(|| random() % 1_000_000)
    }

    pub(crate) fn target(&self) -> &str {
        let usual = self.defect.map_or(DEFAULT_RELEASE, |_| "builtin");
        self.target.as_deref().unwrap_or(usual)
    }

    pub(crate) fn network(&self) -> NetworkKind {
        self.network.map_or_else(NetworkKind::best, Into::into)
    }

    /// Says on stderr where a run will differ from what was asked, and returns those lines.
    pub(crate) fn warn(&self, source: &Source) -> Result<Vec<String>> {
        let warnings = self.warnings(source)?;
        warnings
            .iter()
            .for_each(|warning| say(format!("note: {warning}")));
        Ok(warnings)
    }

    pub(crate) fn warnings(&self, source: &Source) -> Result<Vec<String>> {
        let mut warnings = self.deployment()?.map_or(Vec::new(), |file| file.warnings);
        if !self.force_keys {
            warnings.extend(source.misspelt_settings(&self.parameters()));
        }
        let scenario = source.parse(&self.parameters(), &self.overrides()?);
        if scenario.is_ok_and(|it| uses_sasl(&it)) {
            warnings.push(SASL_NOTE.into());
        }
        if self.network.is_none() && self.network() == NetworkKind::Proxy {
            warnings.push("This host refuses namespaces, so the proxy network is used; `zoobreak doctor` says more.".into());
        }
        Ok(warnings)
    }

    /// Without a seed. `scenario` is how the user named `source`.
    pub(crate) fn spec(&self, scenario: &str, source: &Source) -> Result<Spec> {
        // Timeouts are measured as well without what a run cannot have.
        let judged = self.deployment()?.filter(|_| !self.is_measuring);
        let mut spec = Spec {
            name: source.name.clone(),
            scenario: source.parse(&self.parameters(), &self.overrides()?)?,
            seed: 0,
            target: self.target().into(),
            defect: self.defect.map(|defect| defect.to_string()),
            network: self.network(),
            strict_reads: self.strict_reads,
            command: self.command(scenario, true)?,
            differences: Differences {
                notes: self.warnings(source)?,
                doubts: judged.map_or(Vec::new(), |file| file.doubts),
            },
        };
        if self.is_measuring || !spec.scenario.settings.objectives.is_empty() {
            spec.use_production_jvm();
        }
        Ok(spec)
    }

    /// The options win over the user's zoo.cfg, and that over the scenario.
    pub(crate) fn overrides(&self) -> Result<Overrides> {
        if !self.force_keys {
            self.set
                .iter()
                .try_for_each(|(key, _)| zoobreak_harness::check_key(key))?;
        }
        let file = self.deployment()?.map(|file| (file.settings, file.shape));
        let (zoo_cfg, shape) = file.unwrap_or_default();
        let mut settings = Settings {
            data_bytes: self.data,
            session_timeout: self.session_timeout,
            ..zoo_cfg.into()
        };
        let required = (self.require.iter())
            .map(|(objective, limit)| (format!("{}.{objective}", OwnKey::Require), limit.clone()));
        let tls = self.tls.into_iter().flat_map(Tls::settings);
        let entries: ZooCfg = required.chain(self.set.clone()).chain(tls).collect();
        settings.set_all(entries).map_err(bad_input)?;
        settings.overlay(&Settings {
            jvm_flags: self.jvm_flags.clone(),
            start_from: self.start_from()?,
            in_flight: self.in_flight,
            apps: self.apps.apps()?,
            ..Settings::default()
        });
        let (nodes, observers) = shape.unzip();
        let mut overrides = self.deploy(Overrides {
            nodes: self.nodes.or(nodes),
            observers,
            duration: self.duration,
            profile: self.profile.as_deref().map(read_profile).transpose()?,
            settings,
            workload: self.workload,
            clients: self.clients,
            rate: self.rate,
            keys: self.keys,
            value_size: self.value_size,
        })?;
        secrets::conceal_in_settings(&mut overrides.settings);
        Ok(overrides)
    }

    pub(crate) fn parameters(&self) -> Parameters {
        Parameters(self.param.iter().cloned().collect())
    }

    pub(crate) fn deployment(&self) -> Result<Option<Deployment>> {
        let read = |file| Deployment::read(file, self.network(), self.force_keys);
        let Some(mut file) = self.zoo_cfg.as_deref().map(read).transpose()? else {
            return Ok(None);
        };
        if self
            .target()
            .split(',')
            .any(|target| target.trim() == "builtin")
        {
            file.drop_groups("the built-in node has none");
        } else if self
            .nodes
            .is_some_and(|nodes| Some(nodes) != file.shape.unzip().0)
        {
            file.drop_groups("--nodes gives other voters");
        }
        Ok(Some(file))
    }

    /// They mean the same from any working directory, so that a stored run can be replayed.
    fn start_from(&self) -> Result<StartFrom> {
        let given = self.start_from.join(",").parse::<StartFrom>();
        let given = given.map_err(|why| bad_input(anyhow::anyhow!("{why}")))?;
        Ok(given.absolute()?)
    }

    /// The `zoobreak run` line that does the same, less the seed.
    pub(crate) fn command(&self, scenario: &str, on_own_nodes: bool) -> Result<String> {
        fn given(
            flag: &'static str,
            value: Option<impl ToString>,
        ) -> Option<(&'static str, String)> {
            Some((flag, value?.to_string()))
        }
        let is_default_network = !on_own_nodes || self.network() == NetworkKind::Switch;
        let folders = self.start_from()?.to_string();
        let single = [
            given("--deployment", self.deployment.as_ref()),
            given("--target", on_own_nodes.then(|| self.target())),
            given(
                "--jvm-flags",
                self.jvm_flags.as_deref().map(secrets::conceal_in_flags),
            ),
            given("--nodes", self.nodes),
            given("--duration", self.duration),
            given("--zoo-cfg", self.zoo_cfg.as_deref().map(Path::display)),
            given("--start-from", Some(folders).filter(|it| !it.is_empty())),
            given("--profile", self.profile.as_ref()),
            given("--defect", self.defect),
            given(
                "--network",
                (!is_default_network).then(|| self.network().name()),
            ),
            given("--workload", self.workload.as_ref()),
            given("--clients", self.clients),
            given("--rate", self.rate),
            given("--in-flight", self.in_flight),
            given("--keys", self.keys),
            given("--value-size", self.value_size),
            given("--session-timeout", self.session_timeout),
            given("--data", self.data),
        ];
        let mut line = format!("zoobreak run {}", shlex::try_quote(scenario)?);
        for (flag, value) in single.into_iter().chain(self.apps.flags()).flatten() {
            line += &format!(" {flag} {}", shlex::try_quote(&value)?);
        }
        for (flag, pairs) in [("--set", &self.set), ("--param", &self.param)] {
            for (key, value) in pairs {
                let value = &secrets::scrub(&secrets::conceal(key, value));
                line += &format!(
                    " {flag} {}={}",
                    shlex::try_quote(key)?,
                    shlex::try_quote(value)?
                );
            }
        }
        for (objective, limit) in &self.require {
            line += &format!(" --require {objective}={}", shlex::try_quote(limit)?);
        }
        if let Some(ports) = self.tls.and_then(|tls| tls.to_possible_value()) {
            line += &format!(" --tls={}", ports.get_name());
        }
        let switches = [
            (self.force_keys, " --force-keys"),
            (self.strict_reads, " --strict-reads"),
        ];
        line.extend(
            switches
                .into_iter()
                .filter_map(|(is_on, flag)| is_on.then_some(flag)),
        );
        Ok(line)
    }
}

fn read_profile(text: &str) -> Result<Profile> {
    match text.parse() {
        Err(_) if Path::new(text).is_file() => Ok(Profile::parse_file(
            text,
            &read_small_file(text, "profile")?,
        )?),
        parsed => parsed.map_err(bad_input),
    }
}

pub(crate) fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| !key.trim().is_empty())
        .ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().into(), value.trim().into()))
}
