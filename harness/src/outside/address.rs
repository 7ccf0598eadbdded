//! ZooKeeper's connect string.

use std::fmt;
use std::net::Ipv6Addr;

use serde::{Deserialize, Serialize};

const USUAL_PORT: u16 = 2181;

/// The host has no character that means anything to a shell, even to a second one behind ssh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Address {
    pub host: String,
    pub port: u16,
}

/// The servers, and the chroot, which is empty or begins with a slash.
pub(super) fn parse_connect_string(text: &str) -> Result<(Vec<Address>, &str), String> {
    let (servers, chroot) = text.split_at(text.find('/').unwrap_or(text.len()));
    let servers = servers.split(',').filter(|it| !it.trim().is_empty());
    let servers: Result<Vec<Address>, _> = servers.map(|it| it.to_owned().try_into()).collect();
    let (servers, chroot) = (servers?, chroot.trim().trim_end_matches('/'));
    if !(2..=9).contains(&servers.len()) {
        return Err("--connect takes every server of the ensemble, from 2 to 9 of them".into());
    }
    let is_bad = |name: &str| matches!(name, "" | "." | "..") || name.contains(char::is_control);
    match chroot.split('/').skip(1).any(is_bad) {
        true => Err(format!("the chroot {chroot:?} is no path of a znode")),
        false => Ok((servers, chroot)),
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|port| *port > 0)),
            None => (text, Some(USUAL_PORT)),
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let host = match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(inner) => inner.parse::<Ipv6Addr>().is_ok().then_some(inner),
            None => Some(host).filter(|host| {
                host.starts_with(|c: char| c.is_ascii_alphanumeric()) && host.chars().all(is_plain)
            }),
        };
        let (host, port) = host.zip(port).ok_or(format!("{text:?} is no HOST:PORT"))?;
        let host = host.into();
        Ok(Self { host, port })
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn a_connect_string_is_read_as_zookeepers_client_reads_it() {
        let (servers, chroot) = parse_connect_string(" a.b:1 , c,[::1]:3,[::2],/x/y/ ").unwrap();
        assert_eq!(servers.iter().join(" "), "a.b:1 c:2181 [::1]:3 [::2]:2181");
        assert_eq!(chroot, "/x/y");
        assert_eq!(parse_connect_string("a,b/").unwrap().1, "");
    }

    #[test]
    fn a_host_that_a_shell_or_ssh_would_act_on_is_refused() {
        for host in ["$(id)", "a;b", "a b", "-oProxyCommand", "a:0", "a:x", "::1"] {
            let refusal = parse_connect_string(&format!("b,{host}")).unwrap_err();
            assert!(refusal.ends_with("is no HOST:PORT"), "{refusal}");
        }
        assert!(parse_connect_string("a,b/x/../y").is_err());
    }
}
