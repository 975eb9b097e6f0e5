//! `model.safetensors`, memory-mapped, so that of a large vocabulary only the rows in use are ever read.

use std::{collections::HashMap, fs::File, ops::Range, path::Path};

use memmap2::Mmap;
use serde_json::Value;

use super::{InferenceError, Result, WEIGHTS};

pub(super) struct Weights {
    map: Mmap,
    tensors: HashMap<String, Tensor>,
}

/// Where a tensor lies in the file.
#[derive(Clone)]
pub(super) struct Tensor {
    pub shape: Vec<usize>,
    number: Number,
    bytes: Range<usize>,
}

#[derive(Clone, Copy)]
enum Number {
    F32,
    F16,
    Bf16,
}

#[allow(unsafe_code)]
pub(super) fn map(folder: &Path) -> Result<Mmap> {
    // SAFETY: a model is replaced by renaming, as downloads here and by Hugging Face's clients do, and not in place.
    let map = File::open(folder.join(WEIGHTS)).and_then(|file| unsafe { Mmap::map(&file) });
    map.map_err(|error| InferenceError::unreadable(WEIGHTS, &error))
}

impl Weights {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let map = map(folder)?;
        let read_header = || {
            let (length, rest) = map.split_first_chunk()?;
            let header = rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
            let Value::Object(entries) = serde_json::from_slice(header).ok()? else { return None };
            let tensors = entries.iter().filter_map(|(name, entry)| {
                let name = name.trim_start_matches("bert.").trim_start_matches("roberta.");
                Some((name.to_owned(), Tensor::read(entry, 8 + header.len())?))
            });
            let tensors: HashMap<_, _> = tensors.collect();
            tensors.values().all(|tensor| tensor.bytes.end <= map.len()).then_some(tensors)
        };
        let tensors = read_header().ok_or_else(|| InferenceError::of(WEIGHTS, "is damaged or cut short"))?;
        Ok(Self { map, tensors })
    }

    /// A table of any number of rows, each of `width` numbers.
    pub(super) fn table(&self, name: &str, width: usize) -> Result<Tensor> {
        self.find(name, |shape| matches!(shape, [_, columns] if *columns == width)).cloned()
    }

    /// All the numbers of a tensor that must have this shape.
    pub(super) fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.find(name, |found| found == shape)?;
        Ok(tensor.number.decode(&self.map[tensor.bytes.clone()]))
    }

    pub(super) fn row(&self, table: &Tensor, row: usize) -> Result<Vec<f32>> {
        let bytes = self.map[table.bytes.clone()].chunks_exact(table.bytes.len() / table.shape[0]).nth(row);
        bytes
            .map(|bytes| table.number.decode(bytes))
            .ok_or_else(|| InferenceError::of(WEIGHTS, "does not fit its tokenizer"))
    }

    fn find(&self, name: &str, fits: impl Fn(&[usize]) -> bool) -> Result<&Tensor> {
        let tensor = self.tensors.get(name).filter(|tensor| fits(&tensor.shape));
        tensor.ok_or_else(|| {
            InferenceError::of(WEIGHTS, format_args!("has no {name} of the shape that its config gives"))
        })
    }
}

impl Tensor {
    /// `None` for what is not a tensor of floats.
    fn read(entry: &Value, data_start: usize) -> Option<Self> {
        let (number, size) = match entry["dtype"].as_str()? {
            "F32" => (Number::F32, 4_usize),
            "F16" => (Number::F16, 2),
            "BF16" => (Number::Bf16, 2),
            _ => return None,
        };
        let whole = |value: &Value| usize::try_from(value.as_u64()?).ok();
        let shape: Vec<usize> = entry["shape"].as_array()?.iter().map(whole).collect::<Option<_>>()?;
        let length = shape.iter().try_fold(size, |length, side| length.checked_mul(*side))?;
        let start = data_start.checked_add(whole(&entry["data_offsets"][0])?)?;
        (length > 0).then_some(Self { shape, number, bytes: start..start.checked_add(length)? })
    }
}

impl Number {
    fn decode(self, bytes: &[u8]) -> Vec<f32> {
        let halves = bytes.as_chunks().0.iter().map(|half| u16::from_le_bytes(*half));
        match self {
            Self::F32 => bytes.as_chunks().0.iter().map(|float| f32::from_le_bytes(*float)).collect(),
            Self::F16 => halves.map(|half| rten_simd::f16::from_bits(half).to_f32()).collect(),
            Self::Bf16 => halves.map(|half| f32::from_bits(u32::from(half) << 16)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(header: &str, data: &[u8]) -> Result<Weights> {
        let folder = tempfile::tempdir().unwrap();
        let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat();
        std::fs::write(folder.path().join(WEIGHTS), file).unwrap();
        Weights::open(folder.path())
    }

    #[test]
    fn each_kind_of_float_is_read_and_a_cut_file_is_refused() {
        let header = r#"{"__metadata__": {}, "bert.a": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]},
            "b": {"dtype": "F16", "shape": [1], "data_offsets": [4, 6]},
            "c": {"dtype": "BF16", "shape": [1], "data_offsets": [6, 8]}}"#;
        let data = [0, 0, 0xC0, 0x3F, 0, 0x3E, 0xC0, 0x3F];
        let weights = open(header, &data).unwrap();
        assert_eq!(["a", "b", "c"].map(|name| weights.values(name, &[1]).unwrap()[0]), [1.5; 3]);
        assert!(weights.values("a", &[2]).is_err());
        assert!(open(header, &data[..7]).is_err() && open("version https://git-lfs", &[]).is_err());
    }
}
