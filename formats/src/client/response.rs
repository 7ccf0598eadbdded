use super::{ErrorCode, MultiHeader, Stat, opcode};
use crate::jute::{Data, Jute, Reader, Result, malformed, put, whole};

/// What follows a [`super::ReplyHeader`] that holds no error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Response {
    /// Of delete, check, ping, setWatches and close.
    Empty,
    /// Of create and sync.
    Path(String),
    /// Of create2.
    PathAndStat(String, Stat),
    /// Of exists and setData.
    Stat(Stat),
    /// Of getData.
    Data(Data, Stat),
    /// Of getChildren, and of getEphemerals, which gives whole paths.
    Children(Vec<String>),
    /// Of getAllChildrenNumber.
    Count(i32),
    /// Of getChildren2.
    ChildrenAndStat(Vec<String>, Stat),
    /// If a multi of writes failed, every entry is [`MultiResult::Failed`]. Reads fail one by one.
    Multi(Vec<MultiResult>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MultiResult {
    Done {
        opcode: i32,
        response: Response,
    },
    /// `OK` before the entry at fault, its code there, and `RUNTIME_INCONSISTENCY` after it.
    Failed(ErrorCode),
}

impl Response {
    /// Decodes the reply to a request that had `opcode`.
    pub fn from_body(opcode: i32, body: &[u8]) -> Result<Self> {
        whole(body, |reader| Self::read_body(opcode, reader))
    }

    /// Why a multi failed, which its reply's header does not say.
    pub fn multi_error(&self) -> Option<ErrorCode> {
        let Self::Multi(results) = self else {
            return None;
        };
        results.iter().find_map(|result| match result {
            MultiResult::Failed(code) if *code != ErrorCode::OK => Some(*code),
            _ => None,
        })
    }

    fn read_body(opcode: i32, r: &mut Reader<'_>) -> Result<Self> {
        Ok(match opcode {
            opcode::CREATE | opcode::SYNC => Self::Path(r.read()?),
            opcode::CREATE2 | opcode::CREATE_CONTAINER | opcode::CREATE_TTL => {
                Self::PathAndStat(r.read()?, r.read()?)
            }
            opcode::EXISTS | opcode::SET_DATA => Self::Stat(r.read()?),
            opcode::GET_DATA => Self::Data(r.read()?, r.read()?),
            opcode::GET_CHILDREN | opcode::GET_EPHEMERALS => Self::Children(r.read()?),
            opcode::GET_ALL_CHILDREN_NUMBER => Self::Count(r.read()?),
            opcode::GET_CHILDREN2 => Self::ChildrenAndStat(r.read()?, r.read()?),
            opcode::MULTI | opcode::MULTI_READ => Self::read_multi(r)?,
            _ => Self::Empty,
        })
    }

    fn read_multi(reader: &mut Reader<'_>) -> Result<Self> {
        let mut results = Vec::new();
        loop {
            let MultiHeader { opcode, done, .. } = reader.read()?;
            results.push(match opcode {
                _ if done => return Ok(Self::Multi(results)),
                opcode::MULTI | opcode::MULTI_READ => return malformed("a multi inside a multi"),
                opcode::ERROR => MultiResult::Failed(ErrorCode(reader.read()?)),
                _ => MultiResult::Done {
                    opcode,
                    response: Self::read_body(opcode, reader)?,
                },
            });
        }
    }

    pub fn write_body(&self, out: &mut Vec<u8>) {
        match self {
            Self::Empty => {}
            Self::Path(path) => path.write(out),
            Self::PathAndStat(path, stat) => put!(out, path, stat),
            Self::Stat(stat) => stat.write(out),
            Self::Data(data, stat) => put!(out, data, stat),
            Self::Children(children) => children.write(out),
            Self::Count(count) => count.write(out),
            Self::ChildrenAndStat(children, stat) => put!(out, children, stat),
            Self::Multi(results) => {
                results.iter().for_each(|result| result.write(out));
                MultiHeader::END.write(out);
            }
        }
    }
}

impl MultiResult {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Done { opcode, response } => {
                MultiHeader::entry(*opcode, 0).write(out);
                response.write_body(out);
            }
            Self::Failed(code) => put!(out, MultiHeader::entry(opcode::ERROR, code.0), code.0),
        }
    }
}
