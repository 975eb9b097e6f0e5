use std::{fs, io::ErrorKind, path::Path};

use super::{code::normalise, file::*, index::*};

/// Like a model's vectors, these all lean one way and have one huge dimension.
fn vector(seed: u64, dimension: usize) -> Vec<f32> {
    let noise = |seed, at: usize| xxhash_rust::xxh3::xxh3_64_with_seed(&at.to_le_bytes(), seed) as i64 as f32 / 9.2e18;
    let mut vector: Vec<f32> = (0..dimension).map(|at| noise(seed, at) + noise(0, at)).collect();
    vector[7] += 9.0;
    normalise(&mut vector);
    vector
}

fn write(path: &Path, hashes: &[u64], dimension: usize) {
    for batch in hashes.chunks(700) {
        let rows: Vec<_> = batch.iter().map(|hash| (*hash, vector(*hash, dimension))).collect();
        VectorWriter::open(path).unwrap().append(&rows).unwrap();
    }
}

fn index(path: &Path, hashes: &[u64]) -> VectorIndex {
    VectorIndex::new(VectorFile::open(path).unwrap().unwrap(), hashes)
}

#[test]
fn the_scan_finds_what_exact_arithmetic_finds_among_the_permitted() {
    for dimension in [100, 384] {
        let folder = tempfile::tempdir().unwrap();
        let (path, hashes) = (folder.path().join("v"), (1..=3000).collect::<Vec<u64>>());
        write(&path, &hashes, dimension);
        let (index, query) = (index(&path, &hashes), vector(9999, dimension));
        let cosine =
            |place: u32| vector(hashes[place as usize], dimension).iter().zip(&query).map(|(a, b)| a * b).sum();
        for every in [1, 50] {
            let permitted: Vec<bool> = (0..3000).map(|place| place % every == 0).collect();
            let mut exact: Vec<f32> = (0..3000).step_by(every).map(cosine).collect();
            exact.sort_by(|left, right| right.total_cmp(left));
            let found = index.nearest(&query, Some(&permitted), 10).unwrap().places;
            assert_eq!(found.len(), 10);
            for ((place, score), best) in found.into_iter().zip(exact) {
                assert!(permitted[place as usize] && (score - cosine(place)).abs() < 0.004);
                assert!(best - cosine(place) < 0.004);
            }
        }
        assert!(index.nearest(&query[1..], None, 10).is_none());
    }
}

#[test]
fn chunks_with_one_text_share_a_vector_and_keep_their_own_access() {
    let folder = tempfile::tempdir().unwrap();
    let (path, hashes) = (folder.path().join("v"), [5, 0, 5, 6, 6, 5]);
    write(&path, &[5, 9], 64);
    assert_eq!(VectorWriter::open(&path).unwrap().missing(&hashes).unwrap(), [3]);
    let permitted = [true, true, false, true, false, true];
    let Nearest { places, coverage } = index(&path, &hashes).nearest(&vector(9, 64), Some(&permitted), 1).unwrap();
    assert_eq!(places.iter().map(|(place, _)| *place).collect::<Vec<_>>(), [5, 0]);
    assert_eq!(coverage, Coverage { embedded: 2, pending: 1 });
}

#[test]
fn pruning_keeps_the_live_vectors_and_leaves_open_readers_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, hashes) = (folder.path().join("v"), (1..=2100).collect::<Vec<u64>>());
    write(&path, &hashes, 64);
    let (before, mut writer) = (index(&path, &hashes), VectorWriter::open(&path).unwrap());
    writer.prune(&hashes[100..]).unwrap();
    assert!(before.vectors().is_current(&path));
    writer.prune(&hashes[1000..]).unwrap();
    writer.append(&[(3, vector(3, 64))]).unwrap();
    assert!(!before.vectors().is_current(&path));
    let after = index(&path, &hashes);
    assert_eq!(after.coverage(None), Coverage { embedded: 1101, pending: 999 });
    for (index, hash) in [(&before, 7), (&after, 3), (&after, 2050)] {
        assert_eq!(index.nearest(&vector(hash, 64), None, 1).unwrap().places[0].0, hash as u32 - 1);
    }
}

#[test]
fn a_crash_before_the_header_loses_one_batch_and_a_damaged_file_is_begun_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("v");
    write(&path, &[1, 2], 64);
    let header = fs::read(&path).unwrap()[..64].to_vec();
    write(&path, &[3], 64);
    fs::write(&path, [&header, &fs::read(&path).unwrap()[64..]].concat()).unwrap();
    let mut writer = VectorWriter::open(&path).unwrap();
    assert_eq!(writer.missing(&[1, 2, 3]).unwrap(), [2]);
    assert_eq!(writer.append(&[(3, vector(3, 65))]).unwrap_err().kind(), ErrorKind::InvalidInput);
    for damaged in [&header[..], &header[..9], &[]] {
        fs::write(&path, damaged).unwrap();
        assert_eq!(VectorFile::open(&path).err().unwrap().kind(), ErrorKind::InvalidData);
        assert_eq!(VectorWriter::open(&path).unwrap().missing(&[1]).unwrap(), [0]);
    }
}
