//! Makes `.msg`, `.pst` and `.ost` files for tests. They hold what a reader needs, which is not enough for Outlook.

use std::{
    collections::BTreeMap,
    io::{Cursor, Write},
};

use cfb::CompoundFile;

use crate::{
    item::{id, kind},
    pst::{
        cipher,
        database::{ANSI, LARGE_PAGES, Layout, UNICODE, checksum},
    },
};

/// An item, a recipient or an attachment.
#[derive(Clone, Default)]
pub struct Sample {
    properties: BTreeMap<u16, (u16, Vec<u8>)>,
    recipients: Vec<Sample>,
    attachments: Vec<(Sample, Option<Sample>)>,
}

impl Sample {
    /// A mail from Mira to Tomas, sent on 2 March 2026.
    pub fn mail(subject: &str, body: &str) -> Self {
        let sent = (1_772_442_900u64 + 11_644_473_600) * 10_000_000;
        let mail = Self::default().text(0x001A, "IPM.Note").text(0x0037, subject).text(0x1000, body);
        let mail = mail.text(0x0C1A, "Mira").text(0x0C1F, "mira@example.org");
        mail.value(0x0039, kind::TIME, sent.to_le_bytes()).recipient(1, "Tomas", "tomas@example.org")
    }

    /// Sets a property of any type.
    pub fn value(mut self, id: u16, kind: u16, bytes: impl Into<Vec<u8>>) -> Self {
        self.properties.insert(id, (kind, bytes.into()));
        self
    }

    /// Sets a text in Unicode.
    pub fn text(self, id: u16, text: &str) -> Self {
        self.value(id, kind::UNICODE, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>())
    }

    /// Sets an integer.
    pub fn number(self, id: u16, number: u32) -> Self {
        self.value(id, kind::INTEGER, number.to_le_bytes())
    }

    /// Adds someone in To (1), Cc (2) or Bcc (3).
    pub fn recipient(mut self, field: u32, name: &str, address: &str) -> Self {
        self.recipients.push(Self::default().number(0x0C15, field).text(0x3001, name).text(0x3003, address));
        self
    }

    /// Attaches a file.
    pub fn file(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let file = Self::default().number(0x3705, 1).text(0x3707, name).value(0x3701, kind::BINARY, bytes);
        self.attachments.push((file, None));
        self
    }

    /// Attaches an item.
    pub fn item(mut self, name: &str, item: Self) -> Self {
        self.attachments.push((Self::default().number(0x3705, 5).text(0x3001, name), Some(item)));
        self
    }

    /// The item as a `.msg` file.
    pub fn msg(&self) -> Vec<u8> {
        let mut file = CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
        self.store(&mut file, "", 32);
        file.into_inner().into_inner()
    }

    fn store(&self, file: &mut CompoundFile<Cursor<Vec<u8>>>, storage: &str, header_bytes: usize) {
        file.create_storage_all(format!("{storage}/")).unwrap();
        let mut put = |name: &str, bytes: &[u8]| {
            let mut stream = file.create_stream(format!("{storage}/{name}")).unwrap();
            stream.write_all(bytes).and_then(|()| stream.flush()).unwrap();
        };
        let mut fixed = vec![0; header_bytes];
        for (id, (kind, bytes)) in &self.properties {
            if matches!(*kind, kind::INTEGER | kind::TIME) {
                fixed.extend([&pack(&[(*kind).into(), (*id).into(), 0, 0], 2), bytes, &[0; 8][bytes.len()..]].concat());
            } else {
                put(&format!("__substg1.0_{id:04X}{kind:04X}"), bytes);
            }
        }
        put("__properties_version1.0", &fixed);
        for (index, recipient) in self.recipients.iter().enumerate() {
            recipient.store(file, &format!("{storage}/__recip_version1.0_#{index:08X}"), 8);
        }
        for (index, (attachment, item)) in self.attachments.iter().enumerate() {
            let storage = format!("{storage}/__attach_version1.0_#{index:08X}");
            attachment.store(file, &storage, 8);
            item.iter().for_each(|item| item.store(file, &format!("{storage}/__substg1.0_3701000D"), 24));
        }
    }
}

/// A version of the format, with the cipher that it is given here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// Outlook 97's PST, with the cyclic cipher.
    Ansi,
    /// Outlook 2003's PST, with the permuting cipher.
    Unicode,
    /// Outlook 2013's OST, compressed.
    Ost,
}

/// A file with each item in its folder, such as `Inbox/Work`. The folder `Bin bag` is that of deleted items.
pub fn pst<'a>(version: Version, items: impl IntoIterator<Item = (&'a str, Sample)>) -> Vec<u8> {
    const TOP: u64 = 0x8022;
    const TRASH: u64 = 0x8042;
    let (layout, version_number, cipher) = match version {
        Version::Ansi => (&ANSI, 14, 2),
        Version::Unicode => (&UNICODE, 23, 1),
        Version::Ost => (&LARGE_PAGES, 36, 0),
    };
    let mut writer = Writer { layout, cipher, file: vec![0; 4096], blocks: Vec::new(), nodes: BTreeMap::new() };
    let folder = |name: &str| Sample::default().text(id::DISPLAY_NAME as u16, name);
    let entry_id = |node: u64| [vec![0; 20], pack(&[node], 4)].concat();
    let store =
        Sample::default().value(0x35E0, kind::BINARY, entry_id(TOP)).value(0x35E3, kind::BINARY, entry_id(TRASH));
    writer.node(0x21, 0, &store);
    for (node, parent, name) in [(0x122, 0x122, ""), (TOP, 0x122, "Top of Personal Folders"), (TRASH, TOP, "Bin bag")] {
        writer.node(node, parent, &folder(name));
    }
    let mut folders = BTreeMap::from([((TOP, "Bin bag"), TRASH)]);
    for (index, (path, item)) in (0..).zip(items) {
        let mut parent = TOP;
        for name in path.split('/') {
            let unused = TRASH + 32 * folders.len() as u64;
            parent = *folders.entry((parent, name)).or_insert_with(|| {
                writer.node(unused, parent, &folder(name));
                unused
            });
        }
        writer.node(0x20_0024 + 32 * index, parent, &item);
    }
    let (nodes, blocks) = (std::mem::take(&mut writer.nodes), std::mem::take(&mut writer.blocks));
    let roots = [writer.tree(nodes.into_values().collect(), 0), writer.tree(blocks, 0)];
    let mut file = writer.file;
    file[..12].copy_from_slice(&[&b"!BDN\0\0\0\0SM"[..], &[version_number, 0]].concat());
    for (at, root) in layout.header_fields.into_iter().zip(roots) {
        file[at..at + layout.width].copy_from_slice(&pack(&[root], layout.width));
    }
    file[layout.header_fields[2]] = cipher;
    file
}

fn pack(numbers: &[u64], width: usize) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(width)).collect()
}

struct Writer {
    layout: &'static Layout,
    cipher: u8,
    file: Vec<u8>,
    /// The entries of the two trees.
    blocks: Vec<Vec<u8>>,
    nodes: BTreeMap<u64, Vec<u8>>,
}

/// A node's heap, and its subnodes with their two blocks.
#[derive(Default)]
struct Heap {
    allocations: Vec<Vec<u8>>,
    subnodes: BTreeMap<u64, [u64; 2]>,
}

impl Heap {
    fn allocate(&mut self, bytes: Vec<u8>) -> u64 {
        self.allocations.push(bytes);
        32 * self.allocations.len() as u64
    }
}

impl Writer {
    fn node(&mut self, id: u64, parent: u64, sample: &Sample) {
        let [data, subnodes] = self.object(sample, None);
        self.nodes.insert(id, pack(&[id, data, subnodes, parent], self.layout.width));
    }

    fn object(&mut self, sample: &Sample, attached: Option<&Sample>) -> [u64; 2] {
        let (mut heap, mut sample) = (Heap::default(), sample.clone());
        if let Some(item) = attached {
            heap.subnodes.insert(0x24, self.object(item, None));
            sample = sample.value(0x3701, kind::OBJECT, pack(&[0x24, 0], 4));
        }
        if !sample.recipients.is_empty() {
            heap.subnodes.insert(0x692, self.table(&sample.recipients));
        }
        for (index, (attachment, item)) in (0..).zip(&sample.attachments) {
            heap.subnodes.insert(0x8005 + 32 * index, self.object(attachment, item.as_ref()));
        }
        let mut records = Vec::new();
        for (id, value) in &sample.properties {
            records.extend([pack(&[(*id).into(), value.0.into()], 2), self.cell(&mut heap, value)].concat());
        }
        let records = heap.allocate(records);
        self.heap(heap, 0xBC, [vec![0xB5, 2, 6, 0], pack(&[records], 4)].concat())
    }

    /// The rows have the same properties, of which there are up to eight.
    fn table(&mut self, rows: &[Sample]) -> [u64; 2] {
        let (mut heap, mut matrix) = (Heap::default(), Vec::new());
        for row in rows {
            row.properties.values().for_each(|value| matrix.extend(self.cell(&mut heap, value)));
            matrix.push(0xFF);
        }
        let (columns, matrix) = (&rows[0].properties, heap.allocate(matrix));
        let cells = 4 * columns.len() as u64;
        let mut header =
            [vec![0x7C, columns.len() as u8], pack(&[cells, cells, cells, cells + 1], 2), pack(&[0, matrix, 0], 4)]
                .concat();
        for (index, (id, (kind, _))) in (0..).zip(columns) {
            header.extend(pack(&[(*kind).into(), (*id).into(), 4 * index, 4 | index << 8], 2));
        }
        self.heap(heap, 0x7C, header)
    }

    fn cell(&mut self, heap: &mut Heap, (kind, bytes): &(u16, Vec<u8>)) -> Vec<u8> {
        if *kind == kind::INTEGER {
            return bytes.clone();
        }
        if bytes.len() < 1000 {
            return pack(&[heap.allocate(bytes.clone())], 4);
        }
        let subnode = 0x1_001F + 32 * heap.subnodes.len() as u64;
        let mut ids: Vec<u64> = bytes.chunks(8176).map(|piece| self.block(piece.to_vec(), false)).collect();
        for level in 1.. {
            if ids.len() == 1 {
                break;
            }
            let header =
                |count: usize| [vec![1, level], pack(&[count as u64], 2), pack(&[bytes.len() as u64], 4)].concat();
            ids = ids
                .chunks(100)
                .map(|it| self.block([header(it.len()), pack(it, self.layout.width)].concat(), true))
                .collect();
        }
        heap.subnodes.insert(subnode, [ids[0], 0]);
        pack(&[subnode], 4)
    }

    fn heap(&mut self, mut heap: Heap, mark: u8, root: Vec<u8>) -> [u64; 2] {
        let root = heap.allocate(root);
        let mut offsets = vec![12];
        heap.allocations.iter().for_each(|it| offsets.push(offsets[offsets.len() - 1] + it.len() as u64));
        let header = [pack(&offsets[offsets.len() - 1..], 2), vec![0xEC, mark], pack(&[root, 0], 4)].concat();
        let map = [pack(&[heap.allocations.len() as u64, 0], 2), pack(&offsets, 2)].concat();
        let data = self.block([header, heap.allocations.concat(), map].concat(), false);
        if heap.subnodes.is_empty() {
            return [data, 0];
        }
        let mut list = vec![2 | (heap.subnodes.len() as u64) << 16];
        list.extend(heap.subnodes.iter().flat_map(|(id, [data, subnodes])| [id, data, subnodes]));
        [data, self.block(pack(&list, self.layout.width), true)]
    }

    fn block(&mut self, mut bytes: Vec<u8>, is_internal: bool) -> u64 {
        let Layout { width, block_alignment, trailer_bytes, .. } = *self.layout;
        let (id, unpacked) = (4 * (self.blocks.len() as u64 + 1) + 2 * u64::from(is_internal), bytes.len());
        match self.cipher {
            _ if is_internal => {}
            1 => bytes.iter_mut().for_each(|byte| *byte = cipher::FORWARD[usize::from(*byte)]),
            2 => cipher::cycle(&mut bytes, id as u32),
            _ => {
                let packed = miniz_oxide::deflate::compress_to_vec_zlib(&bytes, 1);
                bytes = if packed.len() < unpacked { packed } else { bytes };
            }
        }
        let sizes = pack(&[bytes.len() as u64 | (unpacked as u64) << 16], width);
        self.blocks.push([pack(&[id, self.file.len() as u64], width), sizes].concat());
        let (sum, padded) = (checksum(&bytes), (bytes.len() + trailer_bytes).next_multiple_of(block_alignment));
        bytes.resize(padded, 0);
        bytes[padded - trailer_bytes + if width == 4 { 8 } else { 4 }..][..4].copy_from_slice(&sum.to_le_bytes());
        self.file.extend(bytes);
        id
    }

    /// Returns the offset of the root.
    fn tree(&mut self, entries: Vec<Vec<u8>>, level: u8) -> u64 {
        let Layout { width, page_bytes, page_fields: [count, entry_size, sum], checked_page_bytes, .. } = *self.layout;
        let mut pages = Vec::new();
        for entries in entries.chunks(count / entries[0].len()) {
            let mut page = entries.concat();
            page.resize(page_bytes, 0);
            page[count] = entries.len() as u8;
            page[entry_size..][..2].copy_from_slice(&[entries[0].len() as u8, level]);
            let value = checksum(&page[..checked_page_bytes]);
            page[sum..][..4].copy_from_slice(&value.to_le_bytes());
            pages.push([&entries[0][..width], &pack(&[0, self.file.len() as u64], width)].concat());
            self.file.extend(page);
        }
        if pages.len() == 1 { (self.file.len() - page_bytes) as u64 } else { self.tree(pages, level + 1) }
    }
}
