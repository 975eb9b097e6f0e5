//! Reads a file line by line.

use std::io::{BufRead, BufReader, Read};

use autorag_sdk::{Error, Result, files::File, text};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The host's default limit on a document's text.
pub const MAX_LINE_BYTES: usize = 64 << 20;
const BUFFER_BYTES: usize = 256 << 10;

/// Gives each line that is not blank to `visit` with its number, or an error in place of one that is too long.
pub fn for_each(path: &str, mut visit: impl FnMut(u64, Result<&str>) -> Result<()>) -> Result<()> {
    // Windows PowerShell's `>` writes UTF-16.
    let file = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
    let mut reader = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file));
    let (mut bytes, mut number) = (Vec::new(), 0);
    while reader.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? > 0 {
        if bytes.len() > MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
            number += 1;
            visit(number, Err(Error::invalid_data("it is over 64 MiB")))?;
        } else {
            for line in text::decode(&bytes, None).trim_end().split('\r').map(str::trim) {
                number += 1;
                if !line.is_empty() {
                    visit(number, Ok(line))?;
                }
            }
        }
        bytes.clear();
    }
    Ok(())
}
