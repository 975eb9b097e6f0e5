//! What one file may cost.

use autorag_sdk::extractor::Failure;

/// All of a file's parts, unpacked. They are streamed, so this bounds time and not memory.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// One XML tag or run of text, or one HWP record, which is held whole.
pub const MAX_PIECE_BYTES: u64 = 16 << 20;
/// The text of a file. A workbook can repeat one long string in every cell.
pub const MAX_TEXT_BYTES: usize = 64 << 20;

pub fn unpacks_too_far() -> Failure {
    Failure::too_large(format_args!("the file unpacks to over {} MiB", MAX_UNPACKED_BYTES >> 20))
}

pub fn piece_too_long() -> Failure {
    Failure::too_large(format_args!("one piece unpacks to over {} MiB", MAX_PIECE_BYTES >> 20))
}

pub fn too_much_text() -> Failure {
    Failure::too_large(format_args!("over {} MiB of text", MAX_TEXT_BYTES >> 20))
}
