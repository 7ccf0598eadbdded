use std::fmt;

/// A server's reason for refusing a request. Displays as ZooKeeper's name for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ErrorCode(pub i32);

macro_rules! codes {
    ($($constant:ident = $code:literal $name:literal),+ $(,)?) => {
        impl ErrorCode {
            $(pub const $constant: Self = Self($code);)+

            fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($code => Some($name),)+
                    _ => None,
                }
            }
        }
    };
}

codes! {
    OK = 0 "Ok",
    SYSTEM = -1 "SystemError",
    RUNTIME_INCONSISTENCY = -2 "RuntimeInconsistency",
    DATA_INCONSISTENCY = -3 "DataInconsistency",
    CONNECTION_LOSS = -4 "ConnectionLoss",
    MARSHALLING = -5 "MarshallingError",
    UNIMPLEMENTED = -6 "Unimplemented",
    OPERATION_TIMEOUT = -7 "OperationTimeout",
    BAD_ARGUMENTS = -8 "BadArguments",
    UNKNOWN_SESSION = -12 "UnknownSession",
    NEW_CONFIG_NO_QUORUM = -13 "NewConfigNoQuorum",
    RECONFIG_IN_PROGRESS = -14 "ReconfigInProgress",
    API = -100 "APIError",
    NO_NODE = -101 "NoNode",
    NO_AUTH = -102 "NoAuth",
    BAD_VERSION = -103 "BadVersion",
    NO_CHILDREN_FOR_EPHEMERALS = -108 "NoChildrenForEphemerals",
    NODE_EXISTS = -110 "NodeExists",
    NOT_EMPTY = -111 "NotEmpty",
    SESSION_EXPIRED = -112 "SessionExpired",
    INVALID_CALLBACK = -113 "InvalidCallback",
    INVALID_ACL = -114 "InvalidACL",
    AUTH_FAILED = -115 "AuthFailed",
    SESSION_MOVED = -118 "SessionMoved",
    NOT_READ_ONLY = -119 "NotReadOnly",
    EPHEMERAL_ON_LOCAL_SESSION = -120 "EphemeralOnLocalSession",
    NO_WATCHER = -121 "NoWatcher",
    REQUEST_TIMEOUT = -122 "RequestTimeout",
    RECONFIG_DISABLED = -123 "ReconfigDisabled",
    SESSION_CLOSED_REQUIRE_SASL_AUTH = -124 "SessionClosedRequireSaslAuth",
    QUOTA_EXCEEDED = -125 "QuotaExceeded",
    THROTTLED = -127 "Throttled",
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "Error{}", self.0),
        }
    }
}

impl fmt::Debug for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ErrorCode {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_of_zookeeper_3_9_has_a_name() {
        let codes = [
            0..=8,
            12..=14,
            100..=103,
            108..=108,
            110..=115,
            118..=125,
            127..=127,
        ];
        for code in codes.into_iter().flatten() {
            assert!(ErrorCode(-code).name().is_some(), "-{code}");
        }
        assert_eq!(ErrorCode(-120).to_string(), "EphemeralOnLocalSession");
        assert_eq!(ErrorCode(-9).to_string(), "Error-9");
    }
}
