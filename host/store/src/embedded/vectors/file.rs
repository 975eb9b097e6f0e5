//! The file of one model's vectors.
//!
//! After the header come blocks of [`BLOCK_ROWS`] rows, each with four columns: hashes, scales, coarse halves and fine
//! halves. Rows are only ever added, and count once the header says so, which is after they are on disk. So a crash
//! loses at most the batch in hand, and a reader needs no lock. Anything else is done in a new file, by renaming.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
    time::SystemTime,
};

use memmap2::Mmap;

use super::code::{Code, encode, half_bytes};

const MAGIC: u64 = u64::from_le_bytes(*b"ARAGVEC1");
const HEADER_BYTES: usize = 64;
const MAX_DIMENSION: usize = 1 << 16;
pub(super) const BLOCK_ROWS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
struct Header {
    dimension: usize,
    /// Tells this file from one that it replaced.
    birth: u64,
    rows: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Column {
    Hash,
    Scale,
    Coarse,
    Fine,
}

impl Header {
    fn read(mut file: &File) -> io::Result<Self> {
        let mut bytes = [0; 32];
        file.read_exact(&mut bytes).map_err(|_| ErrorKind::InvalidData)?;
        let [magic, dimension, birth, rows] = [0, 1, 2, 3].map(|at| u64::from_le_bytes(bytes.as_chunks().0[at]));
        let header = Self { dimension: dimension as usize, birth, rows: rows as usize };
        let is_sound = magic == MAGIC && (1..=MAX_DIMENSION).contains(&header.dimension) && rows < u64::from(u32::MAX);
        if !is_sound || file.metadata()?.len() < header.file_bytes() {
            return Err(ErrorKind::InvalidData.into());
        }
        Ok(header)
    }

    fn write(self, mut file: &File) -> io::Result<()> {
        file.rewind()?;
        file.write_all(
            [MAGIC, self.dimension as u64, self.birth, self.rows as u64].map(u64::to_le_bytes).as_flattened(),
        )
    }

    fn widths(self) -> [usize; 4] {
        [8, 4, half_bytes(self.dimension), half_bytes(self.dimension)]
    }

    fn file_bytes(self) -> u64 {
        self.span(Column::Hash, self.rows.next_multiple_of(BLOCK_ROWS), 0).start as u64
    }

    /// Where a column has `count` rows of one block, from `row` on.
    fn span(self, column: Column, row: usize, count: usize) -> Range<usize> {
        let (widths, column) = (self.widths(), column as usize);
        let block = HEADER_BYTES + row / BLOCK_ROWS * BLOCK_ROWS * widths.iter().sum::<usize>();
        let start = block + BLOCK_ROWS * widths[..column].iter().sum::<usize>() + row % BLOCK_ROWS * widths[column];
        start..start + count * widths[column]
    }
}

/// The vectors that a file held when it was opened.
pub(super) struct VectorFile {
    header: Header,
    map: Mmap,
}

impl VectorFile {
    /// `None` if there is no such file. A damaged one is [`ErrorKind::InvalidData`].
    #[allow(unsafe_code)]
    pub(super) fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        let header = Header::read(&file)?;
        // SAFETY: only the rows that the header counted are read, and no writer changes those or shortens the file.
        Ok(Some(Self { header, map: unsafe { Mmap::map(&file) }? }))
    }

    /// Whether the file still holds just these vectors.
    pub(super) fn is_current(&self, path: &Path) -> bool {
        File::open(path).and_then(|file| Header::read(&file)).is_ok_and(|header| header == self.header)
    }

    /// How many numbers each vector has.
    pub(super) fn dimension(&self) -> usize {
        self.header.dimension
    }

    pub(super) fn rows(&self) -> usize {
        self.header.rows
    }

    /// One column of the block that starts at `first_row`.
    pub(super) fn column(&self, column: Column, first_row: usize) -> &[u8] {
        &self.map[self.header.span(column, first_row, BLOCK_ROWS.min(self.rows() - first_row))]
    }

    pub(super) fn hashes(&self) -> impl Iterator<Item = u64> {
        let blocks = (0..self.rows()).step_by(BLOCK_ROWS);
        blocks.flat_map(|first| self.column(Column::Hash, first).as_chunks().0).map(|hash| u64::from_le_bytes(*hash))
    }

    pub(super) fn hash(&self, row: usize) -> &[u8] {
        &self.map[self.header.span(Column::Hash, row, 1)]
    }

    pub(super) fn code(&self, row: usize) -> Code<&[u8]> {
        let cell = |column| &self.map[self.header.span(column, row, 1)];
        let scale = f32::from_le_bytes(cell(Column::Scale).as_chunks().0[0]);
        Code { scale, coarse: cell(Column::Coarse), fine: cell(Column::Fine) }
    }
}

/// Adds to a file of vectors. The caller sees to it that there is only one.
pub(super) struct VectorWriter {
    path: PathBuf,
    open: Option<(File, Header)>,
}

impl VectorWriter {
    /// Opens the file, which is made by the first [`append`](Self::append). A damaged one is begun again.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let opened = File::options().read(true).write(true).open(path);
        let open = match opened.and_then(|file| Header::read(&file).map(|header| (file, header))) {
            Ok(open) => Some(open),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) if error.kind() == ErrorKind::InvalidData => fs::remove_file(path).map(|()| None)?,
            Err(error) => return Err(error),
        };
        Ok(Self { path: path.to_owned(), open })
    }

    /// The places in `hashes` whose text has no vector, one for each such text. A hash of 0 needs none.
    pub(super) fn missing(&self, hashes: &[u64]) -> io::Result<Vec<u32>> {
        let mut known: HashSet<u64> = VectorFile::open(&self.path)?.iter().flat_map(VectorFile::hashes).collect();
        Ok((0..).zip(hashes).filter(|(_, hash)| **hash != 0 && known.insert(**hash)).map(|(place, _)| place).collect())
    }

    /// Saves vectors by the hashes of their texts. One of another length than the rest is [`ErrorKind::InvalidInput`].
    pub(super) fn append(&mut self, vectors: &[(u64, Vec<f32>)]) -> io::Result<()> {
        let Some((_, first)) = vectors.first() else { return Ok(()) };
        let dimension = self.open.as_ref().map_or(first.len(), |(_, header)| header.dimension);
        if !(1..=MAX_DIMENSION).contains(&dimension) || vectors.iter().any(|(_, vector)| vector.len() != dimension) {
            return Err(ErrorKind::InvalidInput.into());
        }
        let rows: Vec<_> = vectors.iter().map(|(hash, vector)| (*hash, encode(vector))).collect();
        match &mut self.open {
            Some((file, header)) => add(file, header, &rows),
            None => self.replace(dimension, &rows),
        }
    }

    /// Drops the vectors of texts that are not in `hashes`, once they are a quarter of the file.
    pub(super) fn prune(&mut self, hashes: &[u64]) -> io::Result<()> {
        self.retain(hashes, |kept, rows| kept * 4 <= rows * 3)
    }

    /// Drops them however few they are.
    pub(super) fn erase(&mut self, hashes: &[u64]) -> io::Result<()> {
        self.retain(hashes, |_, _| true)
    }

    fn retain(&mut self, hashes: &[u64], is_worth_it: fn(usize, usize) -> bool) -> io::Result<()> {
        let Some(vectors) = VectorFile::open(&self.path)? else { return Ok(()) };
        let live: HashSet<u64> = hashes.iter().copied().collect();
        let kept = || vectors.hashes().enumerate().filter(|(_, hash)| live.contains(hash));
        if !is_worth_it(kept().count(), vectors.rows()) || vectors.rows() == 0 {
            return Ok(());
        }
        self.replace(vectors.dimension(), &kept().map(|(row, hash)| (hash, vectors.code(row))).collect::<Vec<_>>())
    }

    fn replace(&mut self, dimension: usize, rows: &[(u64, Code<impl AsRef<[u8]>>)]) -> io::Result<()> {
        let staged = self.path.with_extension("new");
        let birth = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let (file, mut header) = (File::create(&staged)?, Header { dimension, birth, rows: 0 });
        add(&file, &mut header, rows)?;
        file.sync_data()?;
        autorag_platform::rename(staged, &self.path)?;
        self.open = Some((file, header));
        Ok(())
    }
}

fn add(mut file: &File, header: &mut Header, rows: &[(u64, Code<impl AsRef<[u8]>>)]) -> io::Result<()> {
    let grown = Header { rows: header.rows + rows.len(), ..*header };
    if file.metadata()?.len() < grown.file_bytes() {
        file.set_len(grown.file_bytes())?;
    }
    let mut rest = rows;
    while !rest.is_empty() {
        let first = grown.rows - rest.len();
        let (run, later) = rest.split_at(rest.len().min(BLOCK_ROWS - first % BLOCK_ROWS));
        let mut columns: [Vec<u8>; 4] = Default::default();
        for (hash, Code { scale, coarse, fine }) in run {
            let cells = [&hash.to_le_bytes()[..], &scale.to_le_bytes(), coarse.as_ref(), fine.as_ref()];
            columns.iter_mut().zip(cells).for_each(|(column, cell)| column.extend_from_slice(cell));
        }
        for (column, bytes) in [Column::Hash, Column::Scale, Column::Coarse, Column::Fine].into_iter().zip(columns) {
            file.seek(SeekFrom::Start(grown.span(column, first, 0).start as u64))?;
            file.write_all(&bytes)?;
        }
        rest = later;
    }
    file.sync_data()?;
    grown.write(file)?;
    *header = grown;
    Ok(())
}
