use std::io::Cursor;

use autorag_sdk::extractor::{Extractor, FailureKind, File, Picture};
use tiff::encoder::{TiffEncoder, colortype::Gray8};

use crate::{Image, orientation::upright};

fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, width, height).write_header().unwrap();
    writer.write_image_data(&vec![7; (width * height) as usize]).unwrap();
    writer.finish().unwrap();
    bytes
}

#[test]
fn an_icon_has_no_text_and_a_larger_image_is_a_scan() {
    assert_eq!(File::new("", png(256, 256)).extract::<Image>().unwrap_err().kind, FailureKind::NoText);
    assert_eq!(File::new("", png(400, 30)).extract::<Image>().unwrap().scans(), [None]);
    assert_eq!(Image::picture(png(400, 30), None), Ok(Picture { width: 400, height: 30, shades: vec![7; 12_000] }));
    assert_eq!(Image::picture(png(400, 30)[..60].to_vec(), None).unwrap_err().kind, FailureKind::Damaged);
}

#[test]
fn each_page_of_a_tiff_is_a_scan() {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
    [1, 2].iter().for_each(|shade| encoder.write_image::<Gray8>(1, 1, &[*shade]).unwrap());
    let bytes = bytes.into_inner();
    assert_eq!(File::new("", bytes.clone()).extract::<Image>().unwrap().scans(), [Some(1), Some(2)]);
    assert_eq!(Image::picture(bytes, Some(2)).unwrap().shades, [2]);
}

#[test]
fn a_photograph_is_turned_as_its_camera_was_held() {
    for (orientation, width, shades) in
        [(6, 2, [4, 1, 5, 2, 6, 3]), (8, 2, [3, 6, 2, 5, 1, 4]), (3, 3, [6, 5, 4, 3, 2, 1])]
    {
        let exif = [&b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"[..], &[orientation]].concat();
        let picture = upright(Picture { width: 3, height: 2, shades: vec![1, 2, 3, 4, 5, 6] }, &exif);
        assert_eq!((picture.width, picture.shades), (width, shades.to_vec()));
    }
}
