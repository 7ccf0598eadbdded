//! `capture.pcapng`, for Wireshark.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::SystemTime;

use pcap_file::DataLink;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption,
};

use crate::settings::ELECTION_PORT;

/// For election and for quorum traffic each, so that writes cannot crowd out late elections.
const BUDGET_BYTES: usize = 8 << 20;

pub(crate) struct Capture {
    writer: PcapNgWriter<BufWriter<File>>,
    spent: [usize; 2],
    has_users_znodes: bool,
}

impl Capture {
    /// Quorum traffic carries znodes, so where those are the user's own only elections are kept.
    pub(crate) fn create(path: &Path, has_users_znodes: bool) -> io::Result<Self> {
        let mut writer =
            PcapNgWriter::new(BufWriter::new(File::create_new(path)?)).map_err(io::Error::other)?;
        let options = vec![InterfaceDescriptionOption::IfName("switch".into())];
        let interface = InterfaceDescriptionBlock {
            linktype: DataLink::ETHERNET,
            snaplen: 0,
            options,
        };
        writer
            .write_pcapng_block(interface)
            .map_err(io::Error::other)?;
        Ok(Self {
            writer,
            spent: [0; 2],
            has_users_znodes,
        })
    }

    pub(super) fn add(&mut self, port: u16, frame: &[u8]) -> io::Result<()> {
        let spent = &mut self.spent[usize::from(port == ELECTION_PORT)];
        if *spent < BUDGET_BYTES && (port == ELECTION_PORT || !self.has_users_znodes) {
            let timestamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let original_len = frame.len() as u32;
            let packet = EnhancedPacketBlock {
                interface_id: 0,
                timestamp,
                original_len,
                data: frame.into(),
                options: Vec::new(),
            };
            *spent += self
                .writer
                .write_pcapng_block(packet)
                .map_err(io::Error::other)?;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> io::Result<()> {
        self.writer.into_inner().flush()
    }
}
