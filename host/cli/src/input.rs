//! Files and streams that the user names, read within a limit.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use autorag_engine::model::config::json::decode;

use crate::output::Failure;

const MAX_BYTES: u64 = 64 << 20;
const MAX_LINES: usize = 1_000_000;

/// How much of each end of a message is kept, which is far more than `context` looks at.
const END_BYTES: usize = 1 << 20;

/// The text of a file of queries or judgments, or with `-` of stdin. Its lines end with LF.
pub fn read_lines(flag: &str, file: &Path) -> Result<String, Failure> {
    let refuse = |why: &str| Failure::Usage(format!("{flag}: cannot read {}: {why}", file.display()));
    let mut bytes = Vec::new();
    let mut read = |input: &mut dyn Read| input.take(MAX_BYTES + 1).read_to_end(&mut bytes);
    let length = if file == "-" { read(&mut io::stdin()) } else { File::open(file).and_then(|mut it| read(&mut it)) };
    if length.map_err(|error| refuse(&error.to_string()))? as u64 > MAX_BYTES {
        return Err(refuse(&format!("it is over {} MiB; split it", MAX_BYTES >> 20)));
    }
    let text = decode(&bytes).map_err(|_| refuse("it is not UTF-8; save it as UTF-8"))?;
    drop(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if text.lines().nth(MAX_LINES).is_some() {
        return Err(refuse(&format!("it has over {MAX_LINES} lines; split it")));
    }
    Ok(text)
}

/// A message of any length from stdin. Of a very long one, the middle is left out.
pub fn read_message() -> io::Result<String> {
    let mut bytes = Vec::new();
    while io::stdin().take(END_BYTES as u64).read_to_end(&mut bytes)? > 0 {
        if bytes.len() > 2 * END_BYTES {
            bytes.drain(END_BYTES..bytes.len() - END_BYTES);
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
