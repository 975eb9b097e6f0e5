//! One file of an export.

use std::{
    fmt,
    io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom},
};

use autorag_sdk::{
    Error, Result, Timestamp,
    files::{self, File},
    text,
};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::unzip::Member;

const STREAM_BUFFER_BYTES: u64 = 64 << 10;

/// A file in an [`Archive`](crate::Archive). It is cheap to clone, and can be read after the archive is dropped.
#[derive(Clone)]
pub struct Entry {
    /// Its path below the root of the archive, with `/`, in NFC.
    pub path: String,
    /// Its unpacked length in bytes.
    pub size: u64,
    /// Changes when the content does. In a ZIP it depends on nothing else, so it is the same in a later export.
    pub version: String,
    /// When it was last modified. A ZIP has no time zone, so its times are taken as UTC.
    pub modified: Option<Timestamp>,
    pub(crate) origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Origin {
    File(String),
    Zip(Member),
}

impl Entry {
    pub(crate) fn of_file(path: String, location: &str, stat: &files::Entry) -> Self {
        let origin = Origin::File(location.to_owned());
        Self { path, size: stat.size, version: stat.version(), modified: stat.modified, origin }
    }

    /// The last segment of its path.
    pub fn name(&self) -> &str {
        self.path.rsplit_once('/').map_or(&self.path, |(_, name)| name)
    }

    /// The folders between the root of the archive and this file.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.path.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'))
    }

    /// What follows the name's last dot, in lower case.
    pub fn extension(&self) -> Option<String> {
        self.name().rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase())
    }

    /// Whether its name ends in `.zip`.
    pub fn is_zip(&self) -> bool {
        self.extension().as_deref() == Some("zip")
    }

    /// Its place in its ZIP. Reading many entries of an inner ZIP is fastest in this order.
    pub fn position(&self) -> usize {
        match &self.origin {
            Origin::File(_) => 0,
            Origin::Zip(member) => member.index,
        }
    }

    /// Whether it is unchanged since it was listed. For an entry of a ZIP this is always true, since a change fails its
    /// checksum.
    pub fn is_current(&self) -> bool {
        match &self.origin {
            Origin::File(location) => files::stat(location).is_ok_and(|stat| stat.version() == self.version),
            Origin::Zip(_) => true,
        }
    }

    /// Whether it lies in a ZIP, where reading from an offset means unpacking all that comes before.
    pub fn is_packed(&self) -> bool {
        matches!(self.origin, Origin::Zip(_))
    }

    /// The text of its first `max_bytes`, as a stream of valid UTF-8. The first 64 KiB decide the encoding. A file
    /// that is not Unicode is read as `legacy`, if the format has such an encoding.
    pub fn open_decoded(&self, max_bytes: u64, legacy: Option<&str>) -> Result<Box<dyn BufRead>> {
        let (stream, detected) = self.open_with_encoding()?;
        let is_unicode = detected.output_encoding() == UTF_8;
        let legacy = legacy.filter(|_| !is_unicode).and_then(|label| Encoding::for_label(label.as_bytes()));
        Ok(transcode(stream.take(max_bytes), legacy.unwrap_or(detected)))
    }

    /// Its text as a stream, from a byte of that text on. A file in UTF-8 is passed on unchecked, so that an offset
    /// can be reached without reading up to it.
    pub fn open_text(&self, offset: u64) -> Result<Box<dyn BufRead>> {
        let (mut stream, encoding) = self.open_with_encoding()?;
        if encoding != UTF_8 {
            let mut text = transcode(stream, encoding);
            io::copy(&mut text.by_ref().take(offset), &mut io::sink())?;
            return Ok(text);
        }
        let start = offset + Encoding::for_bom(stream.fill_buf()?).map_or(0, |(_, length)| length as u64);
        if let Origin::File(location) = &self.origin
            && start > STREAM_BUFFER_BYTES
        {
            let mut file = File::open(location)?;
            file.seek(SeekFrom::Start(start))?;
            return Ok(Box::new(BufReader::with_capacity(STREAM_BUFFER_BYTES as usize, file)));
        }
        io::copy(&mut stream.by_ref().take(start), &mut io::sink())?;
        Ok(Box::new(stream))
    }

    fn open_with_encoding(&self) -> Result<(impl BufRead + use<>, &'static Encoding)> {
        let mut stream = self.open()?;
        let mut opening = Vec::new();
        stream.by_ref().take(STREAM_BUFFER_BYTES).read_to_end(&mut opening)?;
        // The sample must not end inside a character, which would look like a malformed byte.
        let end = match opening.iter().rposition(u8::is_ascii) {
            Some(last_ascii) if opening.len() as u64 == STREAM_BUFFER_BYTES => last_ascii + 1,
            _ => opening.len(),
        };
        let encoding = Encoding::for_label(text::encoding_name(&opening[..end], None).as_bytes()).unwrap_or(UTF_8);
        Ok((Cursor::new(opening).chain(stream), encoding))
    }

    /// The content as a buffered stream. Several may be open at once. `?` on its errors keeps their kind and reason.
    pub fn open(&self) -> Result<impl BufRead + use<>> {
        let stream: Box<dyn Read> = match &self.origin {
            Origin::File(location) => Box::new(File::open(location)?),
            Origin::Zip(member) => Box::new(member.zip.unpack(member.place)?),
        };
        Ok(BufReader::with_capacity(self.size.clamp(512, STREAM_BUFFER_BYTES) as usize, stream))
    }

    /// The whole content, or an error with the reason `too-large` if it has more than `limit` bytes.
    pub fn read(&self, limit: u64) -> Result<Vec<u8>> {
        let too_large = || Error::invalid_data(format!("{} is over {limit} bytes", self.path)).reason("too-large");
        if self.size > limit {
            return Err(too_large());
        }
        // A declared size may be false, so it reserves only so much.
        let mut bytes = Vec::with_capacity(self.size.min(16 << 20) as usize);
        self.open()?.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    }

    /// Like [`read`](Self::read), as text.
    pub fn read_to_string(&self, limit: u64) -> Result<String> {
        Ok(files::decode(&self.read(limit)?))
    }
}

fn transcode(bytes: impl Read + 'static, encoding: &'static Encoding) -> Box<dyn BufRead> {
    Box::new(BufReader::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(bytes)))
}

impl fmt::Debug for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Entry").field("path", &self.path).field("size", &self.size).finish_non_exhaustive()
    }
}
