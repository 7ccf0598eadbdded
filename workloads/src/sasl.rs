//! A client's side of a SASL login with DIGEST-MD5, as RFC 2831 has it.

/// ZooKeeper fixes the service and the host, whatever the server's name.
const URI: &str = "zookeeper/zk-sasl-md5";
/// It guards against a server that is an impostor, and a run's servers are its own.
const CLIENT_NONCE: &str = "zoobreak";

#[derive(Clone)]
pub struct SaslLogin {
    pub user: String,
    pub password: String,
}

impl SaslLogin {
    /// `None` unless the challenge is one of DIGEST-MD5.
    pub(crate) fn answer(&self, challenge: &[u8]) -> Option<String> {
        let challenge = str::from_utf8(challenge).ok()?;
        let field = |name| {
            let mut fields = challenge.split(',').filter_map(|it| it.split_once('='));
            Some(fields.find(|(key, _)| *key == name)?.1.trim_matches('"'))
        };
        let (user, realm, nonce) = (&self.user, field("realm")?, field("nonce")?);
        let proof = self.proof(realm, nonce, CLIENT_NONCE, URI);
        Some(format!(
            r#"charset=utf-8,username="{user}",realm="{realm}",nonce="{nonce}",nc=00000001,cnonce="{CLIENT_NONCE}",digest-uri="{URI}",response={proof},qop=auth"#
        ))
    }

    fn proof(&self, realm: &str, nonce: &str, client_nonce: &str, uri: &str) -> String {
        let secret = md5::compute(format!("{}:{realm}:{}", self.user, self.password));
        let nonces = format!(":{nonce}:{client_nonce}");
        let key = md5::compute([&secret[..], nonces.as_bytes()].concat());
        let request = md5::compute(format!("AUTHENTICATE:{uri}"));
        let signed = format!("{key:x}:{nonce}:00000001:{client_nonce}:auth:{request:x}");
        format!("{:x}", md5::compute(signed))
    }
}
