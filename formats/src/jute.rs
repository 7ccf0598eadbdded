//! Jute, ZooKeeper's serialisation: big-endian, with no tags or padding.

/// The longest buffer, string or list that any decoder accepts.
pub const MAX_LENGTH: usize = 64 << 20;

/// A znode's content. ZooKeeper tells null from empty.
pub type Data = Option<Vec<u8>>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// More bytes may complete the value.
    #[error("the data ends early")]
    Incomplete,
    /// No further bytes can make this a value.
    #[error("{0}")]
    Malformed(String),
}

pub type Result<T> = std::result::Result<T, DecodeError>;

pub(crate) fn malformed<T>(reason: impl Into<String>) -> Result<T> {
    Err(DecodeError::Malformed(reason.into()))
}

/// A value with a jute encoding.
pub trait Jute: Sized {
    fn read(reader: &mut Reader<'_>) -> Result<Self>;

    fn write(&self, out: &mut Vec<u8>);

    /// The value at the start of `bytes`, and how many bytes it took.
    fn decode(bytes: &[u8]) -> Result<(Self, usize)> {
        let mut reader = Reader::new(bytes);
        Ok((reader.read()?, reader.position()))
    }

    /// The value in `bytes` when no more can follow, as inside a frame. Surplus is ignored.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        whole(bytes, Self::read)
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out);
        out
    }

    /// The encoding behind its length.
    fn to_frame(&self) -> Vec<u8> {
        let mut out = Vec::new();
        write_frame(&mut out, |out| self.write(out));
        out
    }
}

/// Runs `read` on bytes that will not grow, so that running out of them is malformed.
pub(crate) fn whole<'a, T>(
    bytes: &'a [u8],
    read: impl FnOnce(&mut Reader<'a>) -> Result<T>,
) -> Result<T> {
    match read(&mut Reader::new(bytes)) {
        Err(DecodeError::Incomplete) => malformed("a record is cut short"),
        result => result,
    }
}

/// The payload of the length-prefixed frame at the start of `bytes`, and the frame's whole size.
pub fn split_frame(bytes: &[u8], max_payload: usize) -> Result<(&[u8], usize)> {
    let mut reader = Reader::new(bytes);
    Ok((reader.frame(max_payload)?, reader.position()))
}

/// Appends what `payload` writes, behind its length.
pub fn write_frame(out: &mut Vec<u8>, payload: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    0i32.write(out);
    payload(out);
    let length = (out.len() - start - 4) as i32;
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
}

pub(crate) fn write_buffer(out: &mut Vec<u8>, bytes: &[u8]) {
    (bytes.len() as i32).write(out);
    out.extend_from_slice(bytes);
}

/// A length or count: `None` is null.
pub(crate) fn checked_length(length: i32) -> Result<Option<usize>> {
    match usize::try_from(length) {
        Ok(length) if length <= MAX_LENGTH => Ok(Some(length)),
        _ if length == -1 => Ok(None),
        _ => malformed(format!("length {length} is outside -1 to {MAX_LENGTH}")),
    }
}

/// A position in a byte slice.
#[derive(Debug, Clone)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub fn read<T: Jute>(&mut self) -> Result<T> {
        T::read(self)
    }

    /// Reads a trailing field that older versions leave out.
    pub fn read_optional<T: Jute>(&mut self) -> Result<Option<T>> {
        (!self.rest().is_empty()).then(|| self.read()).transpose()
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let taken = self.rest().get(..length).ok_or(DecodeError::Incomplete)?;
        self.position += length;
        Ok(taken)
    }

    /// A length-prefixed buffer, or `None` for null.
    pub fn buffer(&mut self) -> Result<Option<&'a [u8]>> {
        checked_length(self.read()?)?
            .map(|length| self.take(length))
            .transpose()
    }

    /// The payload of a length-prefixed frame.
    pub(crate) fn frame(&mut self, max_payload: usize) -> Result<&'a [u8]> {
        let length: i32 = self.read()?;
        match usize::try_from(length) {
            Ok(length) if length <= max_payload => self.take(length),
            _ => malformed(format!(
                "frame length {length} is outside 0 to {max_payload}"
            )),
        }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    pub fn position(&self) -> usize {
        self.position
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Jute for $type {
            fn read(reader: &mut Reader<'_>) -> Result<Self> {
                let bytes = reader.take(size_of::<Self>())?;
                Ok(Self::from_be_bytes(bytes.try_into().expect("take gives the size asked for")))
            }

            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_be_bytes());
            }
        }
    )*};
}
integers!(u8, i32, i64);

impl Jute for bool {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(reader.take(1)? != [0])
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }
}

/// A trailing flag that older versions leave out.
impl Jute for Option<bool> {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        reader.read_optional()
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.map(u8::from));
    }
}

/// Null reads as empty.
impl Jute for String {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(String::from_utf8_lossy(reader.buffer()?.unwrap_or_default()).into_owned())
    }

    fn write(&self, out: &mut Vec<u8>) {
        write_buffer(out, self.as_bytes());
    }
}

impl Jute for Data {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(reader.buffer()?.map(<[u8]>::to_vec))
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Some(bytes) => write_buffer(out, bytes),
            None => (-1i32).write(out),
        }
    }
}

/// Null reads as empty.
impl<T: Jute> Jute for Vec<T> {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let count = checked_length(reader.read()?)?.unwrap_or(0);
        let mut items = Vec::new();
        for _ in 0..count {
            items.push(reader.read()?);
        }
        Ok(items)
    }

    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as i32).write(out);
        self.iter().for_each(|item| item.write(out));
    }
}

impl<A: Jute, B: Jute> Jute for (A, B) {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok((reader.read()?, reader.read()?))
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }
}

/// Writes each value in turn.
macro_rules! put {
    ($out:expr, $($value:expr),+) => {{ $($value.write($out);)+ }};
}
pub(crate) use put;

/// Declares a struct that is encoded as its fields, in order, after any protocol version. That is
/// written as given, and not looked at when read.
macro_rules! record {
    (
        $(#[$meta:meta])* $vis:vis $name:ident $(after version $version:literal)?
        { $($(#[$doc:meta])* $field:ident: $type:ty),+ $(,)? }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
        $vis struct $name { $($(#[$doc])* $vis $field: $type),+ }

        impl $crate::jute::Jute for $name {
            fn read(reader: &mut $crate::jute::Reader<'_>) -> $crate::jute::Result<Self> {
                $(reader.take(size_of_val::<i32>(&$version))?;)?
                Ok(Self { $($field: reader.read()?),+ })
            }

            fn write(&self, out: &mut Vec<u8>) {
                $(<i32 as $crate::jute::Jute>::write(&$version, out);)?
                $($crate::jute::Jute::write(&self.$field, out);)+
            }
        }
    };
}
pub(crate) use record;

/// Declares an enum that is encoded as an i32, with the names ZooKeeper prints.
macro_rules! coded {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $code:literal $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($variant = $code),+ }

        impl $name {
            pub(crate) fn from_code(code: i32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)+
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl $crate::jute::Jute for $name {
            fn read(reader: &mut $crate::jute::Reader<'_>) -> $crate::jute::Result<Self> {
                let code = reader.read()?;
                Self::from_code(code).ok_or_else(|| {
                    let name = stringify!($name);
                    $crate::jute::DecodeError::Malformed(format!("unknown {name} {code}"))
                })
            }

            fn write(&self, out: &mut Vec<u8>) {
                $crate::jute::Jute::write(&(*self as i32), out);
            }
        }
    };
}
pub(crate) use coded;
