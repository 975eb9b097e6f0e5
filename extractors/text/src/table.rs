//! CSV and its kin, as one line for each row.

use csv_core::{ReadFieldResult, ReaderBuilder};

/// The rows of `text`, with ` | ` between the cells that are not empty.
pub fn rows(text: &str) -> String {
    let (delimiter, text) = match text.strip_prefix("sep=").map(str::as_bytes) {
        // Excel's way to name the delimiter.
        Some([delimiter, b'\n', ..]) => (*delimiter, &text["sep=,\n".len()..]),
        _ => (guess_delimiter(text), text),
    };
    let mut reader = ReaderBuilder::new().delimiter(delimiter).build();
    let mut input = text.as_bytes();
    let mut cell = vec![0; text.len() + 1];
    let mut filled = 0;
    let mut rows = String::with_capacity(text.len());
    let mut separator = "";
    loop {
        let (result, read, written) = reader.read_field(input, &mut cell[filled..]);
        input = &input[read..];
        filled += written;
        match result {
            ReadFieldResult::InputEmpty => {}
            ReadFieldResult::Field { record_end } => {
                for word in String::from_utf8_lossy(&cell[..filled]).split_whitespace() {
                    rows.extend([separator, word]);
                    separator = " ";
                }
                filled = 0;
                match separator {
                    "" | "\n" => {}
                    _ => separator = if record_end { "\n" } else { " | " },
                }
            }
            // A cell is never longer than the file, so there is always room for it.
            ReadFieldResult::End | ReadFieldResult::OutputFull => return rows,
        }
    }
}

/// The candidate that is on most of the first lines, outside quotes. A comma loses a tie, being common inside cells.
fn guess_delimiter(text: &str) -> u8 {
    let lines_with = |delimiter: &u8| {
        let has_it = |line: &&str| line.split('"').step_by(2).any(|unquoted| unquoted.as_bytes().contains(delimiter));
        text.lines().take(50).filter(has_it).count()
    };
    b",|;\t".iter().copied().filter(|candidate| lines_with(candidate) > 0).max_by_key(lines_with).unwrap_or(b',')
}
