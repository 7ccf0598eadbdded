//! A quota has no request of its own. It is a few znodes, which the servers read and keep up.

use zoobreak_formats::client::{Acl, Create, Request};

/// The znodes of a quota on a path are under that path, below this one.
pub(crate) const QUOTAS: &str = "/zookeeper/quota";
const USAGE: &str = "zookeeper_stats";

/// One that nothing reaches.
pub(crate) fn set(path: &str, with_parents: bool) -> Request {
    let parents = (path.match_indices('/').skip(1)).map(|(end, _)| (path[..end].into(), ""));
    let own = [
        (path.into(), ""),
        (format!("{path}/zookeeper_limits"), "count=1000000,bytes=-1"),
        (format!("{path}/{USAGE}"), "count=0,bytes=0"),
    ];
    let create = |(path, data): (String, &str)| {
        Request::Create(Create {
            path: format!("{QUOTAS}{path}"),
            data: Some(data.into()),
            acl: Acl::open(),
            flags: 0,
        })
    };
    let znodes = parents.filter(|_| with_parents).chain(own);
    Request::Multi(znodes.map(create).collect())
}

pub(crate) fn get_usage(path: &str) -> Request {
    let path = format!("{QUOTAS}{path}/{USAGE}");
    Request::GetData { path, watch: false }
}

/// Of the znodes in a reply to [`get_usage`].
pub(crate) fn count(usage: &[u8]) -> Option<i32> {
    let mut fields = str::from_utf8(usage).ok()?.split([',', ';']);
    fields
        .find_map(|it| it.strip_prefix("count="))?
        .parse()
        .ok()
}
