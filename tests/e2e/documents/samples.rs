//! Small files in the formats that are read.

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compress, Compression, Crc, FlushCompress};

pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0";

/// A PDF with one line on each page. `trailer` holds further entries of its trailer.
pub fn pdf_with(pages: &[&str], trailer: &str) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|index| format!("{} 0 R ", 3 + 2 * index)).collect();
    let font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>";
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 612 792]/Resources{font}>>", pages.len()),
    ];
    for line in pages {
        let content = format!("BT /F 10 Tf 50 700 Td ({line}) Tj ET");
        objects.push(format!("<</Type/Page/Parent 2 0 R/Contents {} 0 R>>", objects.len() + 2));
        objects.push(format!("<</Length {}>>stream\n{content}\nendstream", content.len()));
    }
    let (mut file, mut table) = ("%PDF-1.7\n".to_owned(), String::new());
    for (number, object) in (1..).zip(&objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    let end = format!("trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{start}\n%%EOF\n");
    format!("{file}xref\n0 {size}\n0000000000 65535 f \n{table}{end}").into_bytes()
}

pub fn pdf(pages: &[&str]) -> Vec<u8> {
    pdf_with(pages, "")
}

pub fn encrypted_pdf() -> Vec<u8> {
    let key = "5a".repeat(32);
    pdf_with(&["secret"], &format!("/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>"))
}

pub fn docx(text: &str) -> Vec<u8> {
    repeating_docx(&format!("<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"), 1)
}

/// A docx whose body is `xml`, so many times. It is packed only once, so it can expand to gigabytes.
pub fn repeating_docx(xml: &str, times: usize) -> Vec<u8> {
    let opening = r#"<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>"#;
    let (mut packed, mut sum) = (Vec::new(), Crc::new());
    let pieces = [(opening, 1), (xml, times), ("</w:body></w:document>", 1)];
    for ((piece, times), flush) in
        pieces.into_iter().zip([FlushCompress::Full, FlushCompress::Full, FlushCompress::Finish])
    {
        let (mut block, mut own_sum) = (Vec::with_capacity(piece.len() + 1024), Crc::new());
        Compress::new(Compression::best(), false).compress_vec(piece.as_bytes(), &mut block, flush).unwrap();
        own_sum.update(piece.as_bytes());
        (0..times).for_each(|_| sum.combine(&own_sum));
        packed.extend(block.repeat(times));
    }
    let name = b"word/document.xml";
    let numbers = |numbers: &[u32]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>();
    let sizes = numbers(&[0x0021_0000, sum.sum(), packed.len() as u32, sum.amount(), name.len() as u32]);
    let facts = [&[20, 0, 0, 0, 8, 0][..], &sizes].concat();
    let entry = [b"PK\x03\x04", &facts[..], name, &packed].concat();
    let directory = [b"PK\x01\x02\x14\0", &facts[..], &[0; 14], name].concat();
    let end = numbers(&[0x0605_4b50, 0, 0x0001_0001, directory.len() as u32, entry.len() as u32]);
    [entry, directory, end, vec![0, 0]].concat()
}

/// A message with attachments, each a name, a media type and bytes.
pub fn mail(subject: &str, attachments: &[(&str, &str, &[u8])]) -> String {
    let mut message = format!(
        "From: mira@example.org\nSubject: {subject}\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nSee enclosed.\n"
    );
    for (name, media_type, bytes) in attachments {
        let lines: Vec<String> = bytes.chunks(57).map(|line| STANDARD.encode(line)).collect();
        message += &format!(
            "--b\nContent-Type: {media_type}\nContent-Disposition: attachment; filename=\"{name}\"\n\
             Content-Transfer-Encoding: base64\n\n{}\n",
            lines.join("\n")
        );
    }
    message + "--b--\n"
}

/// An archive whose files are stored as they are.
pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let numbers = |numbers: &[usize]| numbers.iter().flat_map(|it| (*it as u32).to_le_bytes()).collect::<Vec<u8>>();
    let (mut entries, mut directory) = (Vec::new(), Vec::new());
    for (name, bytes) in files {
        let sizes = numbers(&[0x0021_0000, checksum(bytes) as usize, bytes.len(), bytes.len(), name.len()]);
        let facts = [&[20, 0, 0, 0, 0, 0][..], &sizes].concat();
        directory
            .extend([b"PK\x01\x02\x14\0", &facts[..], &[0; 10], &numbers(&[entries.len()]), name.as_bytes()].concat());
        entries.extend([b"PK\x03\x04", &facts[..], name.as_bytes(), bytes].concat());
    }
    let end = numbers(&[0x0605_4b50, 0, 0x0001_0001 * files.len(), directory.len(), entries.len()]);
    [entries, directory, end, vec![0, 0]].concat()
}

/// A grey image, 80 pixels high.
pub fn png(width: u32, shade: impl Fn(u32, u32) -> u8) -> Vec<u8> {
    let shade = &shade;
    let rows: Vec<u8> = (0..80).flat_map(|y| [0].into_iter().chain((0..width).map(move |x| shade(x, y)))).collect();
    let mut packed = Vec::with_capacity(rows.len() + 1024);
    Compress::new(Compression::fast(), true).compress_vec(&rows, &mut packed, FlushCompress::Finish).unwrap();
    let chunk = |kind: &[u8], data: &[u8]| {
        [&(data.len() as u32).to_be_bytes(), kind, data, &checksum(&[kind, data].concat()).to_be_bytes()].concat()
    };
    let header = [&width.to_be_bytes()[..], &[0, 0, 0, 80, 8, 0, 0, 0, 0]].concat();
    [&PNG[..8], &chunk(b"IHDR", &header), &chunk(b"IDAT", &packed), &chunk(b"IEND", b"")].concat()
}

fn checksum(bytes: &[u8]) -> u32 {
    let mut sum = Crc::new();
    sum.update(bytes);
    sum.sum()
}
