//! A stranger's extractor: one page for each line. Some lines make it fail as real parsers do.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use autorag_sdk::export_extractor;
use autorag_sdk::extractor::{Extraction, Extractor, Failure, File, Location};

static FILES_SEEN: AtomicU32 = AtomicU32::new(0);

struct Cards;

impl Extractor for Cards {
    const MANIFEST: &str = r#"{
        "name": "cards", "version": "0.1.0", "description": "Index cards, one to a line.",
        "accepts": {"startsWithHex": ["4341524453"], "extensions": ["cards"]}
    }"#;

    fn extract(file: File) -> Result<Extraction, Failure> {
        let earlier_files = FILES_SEEN.fetch_add(1, Relaxed);
        let cards = file.bytes.strip_prefix(b"CARDS\n").ok_or(Failure::unsupported("no CARDS line"))?;
        let mut extraction = Extraction::default();
        for (number, card) in (1..).zip(str::from_utf8(cards).map_err(Failure::damaged)?.lines()) {
            let text = match card {
                "panic" => panic!("a torn card"),
                "loop" => loop {
                    std::hint::spin_loop();
                },
                "sleep" => loop {
                    std::thread::sleep(std::time::Duration::from_secs(3600));
                },
                "hoard" => format!("hoarded {}", std::hint::black_box(vec![1_u8; 100 << 20]).len()),
                "surroundings" => {
                    let (variables, folder) = (std::env::vars().count(), std::fs::read_dir(".").is_ok());
                    format!("surroundings: {earlier_files} files, {variables} variables, folder {folder}")
                }
                _ => card.to_uppercase(),
            };
            extraction.push(Some(Location::Page(number)), text);
        }
        Ok(extraction)
    }
}

export_extractor!(Cards);
