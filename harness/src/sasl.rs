//! SASL between servers and from clients, with DIGEST-MD5 and a secret that is made for the run.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::LazyLock;

use zoobreak_faults::{Configure, Scenario};
use zoobreak_workloads::SaslLogin;

/// In each node's folder, and in that of the applications.
pub(crate) const JAAS_FILE: &str = "jaas.conf";
pub(crate) const REQUIRED_OF_CLIENTS: &str = "sessionRequireClientSASLAuth";
pub const SASL_NOTE: &str = "SASL uses DIGEST-MD5 with a secret made for the run, and fips-mode=false, which that needs. Your JAAS file is not read, and Kerberos is not tested: DIGEST-MD5 stands in for it.";

pub(crate) const BETWEEN_SERVERS: &str = "quorum.auth.enableSasl";
const JAAS_PROPERTY: &str = "java.security.auth.login.config";
const USER: &str = "zoobreak";

/// A JVM reads its JAAS file once, and may serve several runs of one controller.
static SECRET: LazyLock<String> = LazyLock::new(|| {
    let half = || getrandom::u64().expect("Linux has random numbers");
    format!("{:016x}{:016x}", half(), half())
});

/// For a run in which some node has it at some time.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Sasl {
    /// If not, only the servers log in.
    pub from_clients: bool,
}

pub fn uses_sasl(scenario: &Scenario) -> bool {
    Sasl::of(scenario).is_some()
}

/// Whether this line of zoo.cfg names ZooKeeper's own provider of SASL identities.
pub(crate) fn is_provider(key: &str, value: &str) -> bool {
    key.starts_with("authProvider.")
        && value.trim() == "org.apache.zookeeper.server.auth.SASLAuthenticationProvider"
}

impl Sasl {
    pub(crate) fn of(scenario: &Scenario) -> Option<Self> {
        let settings = &scenario.settings;
        let edits = Configure::all_in(&scenario.steps).flat_map(|edit| &edit.set);
        let lines = (settings.zoo_cfg.iter().chain(edits)).map(|(key, value)| (&**key, &**value));
        let flags = settings
            .jvm_flags
            .iter()
            .flat_map(|it| it.split_whitespace());
        let properties = flags.filter_map(|flag| {
            let property = flag.strip_prefix("-D")?;
            property.trim_start_matches("zookeeper.").split_once('=')
        });
        let mut all = lines.chain(properties);
        let is_on = |value: &str| value.trim().eq_ignore_ascii_case("true");
        let from_clients = all.clone().any(|(key, value)| {
            is_provider(key, value) || key == REQUIRED_OF_CLIENTS && is_on(value)
        });
        let between_servers = all
            .clone()
            .any(|(key, value)| key == BETWEEN_SERVERS && is_on(value));
        // A server takes logins as soon as it has a JAAS file.
        let from_clients =
            from_clients || !between_servers && all.any(|(key, _)| key == JAAS_PROPERTY);
        (from_clients || between_servers).then_some(Self { from_clients })
    }

    pub(crate) fn login(self) -> Option<SaslLogin> {
        self.from_clients.then(|| SaslLogin {
            user: USER.into(),
            password: SECRET.clone(),
        })
    }
}

/// From 3.9.4 on, the default of `fips-mode` forbids DIGEST-MD5.
pub(crate) fn java_flags(jaas_file: &Path) -> [String; 2] {
    [
        format!("-D{JAAS_PROPERTY}={}", jaas_file.display()),
        "-Dzookeeper.fips-mode=false".into(),
    ]
}

/// A wrong secret concerns the other servers, and clients can still log in.
pub(crate) fn write_for_server(folder: &Path, has_wrong_secret: bool) -> io::Result<()> {
    let among_servers = if has_wrong_secret { "wrong" } else { &SECRET };
    let sections = [
        ("Server", accepts(&SECRET)),
        ("QuorumServer", accepts(among_servers)),
        ("QuorumLearner", presents(among_servers)),
    ];
    write(folder, &sections)
}

pub(crate) fn write_for_client(folder: &Path) -> io::Result<()> {
    write(folder, &[("Client", presents(&SECRET))])
}

fn accepts(secret: &str) -> String {
    format!(r#"user_{USER}="{secret}""#)
}

fn presents(secret: &str) -> String {
    format!(r#"username="{USER}" password="{secret}""#)
}

fn write(folder: &Path, sections: &[(&str, String)]) -> io::Result<()> {
    const MODULE: &str = "org.apache.zookeeper.server.auth.DigestLoginModule";
    let mut file = File::options();
    file.write(true).create(true).truncate(true).mode(0o600);
    let mut file = file.open(folder.join(JAAS_FILE))?;
    (sections.iter())
        .try_for_each(|(name, keys)| writeln!(file, "{name} {{ {MODULE} required {keys}; }};"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_asked_for_in_zoo_cfg_in_a_step_or_in_the_jvm_flags() {
        let provider = "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider";
        let jaas = "jvm-flags=-Djava.security.auth.login.config=/etc/jaas.conf";
        for (lines, from_clients) in [
            (vec!["quorum.auth.enableSasl=false"], None),
            (vec!["quorum.auth.enableSasl=true", jaas], Some(false)),
            (vec![provider], Some(true)),
            (
                vec!["jvm-flags=-Dzookeeper.sessionRequireClientSASLAuth=true"],
                Some(true),
            ),
            (vec![jaas], Some(true)),
        ] {
            let mut scenario = Scenario::default();
            for (key, value) in lines.iter().flat_map(|line| line.split_once('=')) {
                scenario.settings.set(key, value).unwrap();
            }
            assert_eq!(
                Sasl::of(&scenario).map(|it| it.from_clients),
                from_clients,
                "{lines:?}"
            );
        }
        let step = "steps = [{ do = 'configure', node = 1, set = 'quorum.auth.enableSasl=true' }]";
        assert!(uses_sasl(
            &Scenario::parse("", step, &Default::default(), |_| {}).unwrap()
        ));
    }
}
