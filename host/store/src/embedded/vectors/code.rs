//! A vector as one byte a dimension, split into a coarse and a fine half.
//!
//! The coarse half holds the high four bits of each byte and is enough for a shortlist, so a scan reads half the
//! memory. In either half, byte `i` holds dimension `i` in its low bits and dimension `i + width / 2` in its high ones.

/// The byte that stands for zero.
const MIDDLE: f32 = 127.5;

/// The bytes of either half. Dimensions are padded to fill whole 32-byte registers.
pub(super) fn half_bytes(dimension: usize) -> usize {
    dimension.next_multiple_of(64) / 2
}

pub(super) struct Code<B> {
    pub scale: f32,
    pub coarse: B,
    pub fine: B,
}

pub(super) fn encode(vector: &[f32]) -> Code<Vec<u8>> {
    let vector = rotated(vector);
    let scale = peak(&vector) / MIDDLE;
    let bytes: Vec<u8> = vector.iter().map(|value| (value / scale + MIDDLE).round_ties_even() as u8).collect();
    // Scaling the rounded vector back to length 1 cancels the error along it, which is where near queries lie.
    let scale = 1.0 / bytes.iter().map(|byte| (f32::from(*byte) - MIDDLE).powi(2)).sum::<f32>().sqrt();
    let (front, back) = bytes.split_at(bytes.len() / 2);
    let half =
        |shift: u8| front.iter().zip(back).map(|(low, high)| (low >> shift) & 15 | (high >> shift) << 4).collect();
    Code { scale, coarse: half(4), fine: half(0) }
}

/// The vector at length 1, turned by a fixed rotation (signs, then Hadamard's) that spreads out the few huge
/// dimensions that models tend to have. Those would otherwise set the scale for all the rest.
fn rotated(vector: &[f32]) -> Vec<f32> {
    let sign = |at: usize| if xxhash_rust::xxh3::xxh3_64(&(at as u32).to_le_bytes()) & 1 == 0 { 1.0 } else { -1.0 };
    let mut turned: Vec<f32> = vector.iter().enumerate().map(|(at, value)| value * sign(at)).collect();
    turned.resize(2 * half_bytes(vector.len()), 0.0);
    for span in (0..turned.len().trailing_zeros()).map(|power| 1 << power) {
        for pair in turned.chunks_exact_mut(2 * span) {
            let (front, back) = pair.split_at_mut(span);
            front.iter_mut().zip(back).for_each(|(left, right)| (*left, *right) = (*left + *right, *left - *right));
        }
    }
    normalise(&mut turned);
    turned
}

/// Scales a vector to length 1, unless it is all zeros.
pub(super) fn normalise(vector: &mut [f32]) {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-20);
    vector.iter_mut().for_each(|value| *value /= length);
}

/// The largest magnitude. It is never zero, so that it can divide.
fn peak(vector: &[f32]) -> f32 {
    vector.iter().fold(1e-20, |peak, value| value.abs().max(peak))
}

/// A query, ready to be compared with codes.
pub(super) struct Probe {
    exact: Vec<f32>,
    values: Vec<i8>,
    scale: f32,
    sum: f32,
}

impl Probe {
    pub(super) fn new(vector: &[f32]) -> Self {
        let vector = rotated(vector);
        let scale = peak(&vector) / 127.0;
        let values: Vec<i8> = vector.iter().map(|value| (value / scale).round_ties_even() as i8).collect();
        Self { sum: values.iter().map(|value| f32::from(*value)).sum(), exact: vector, values, scale }
    }

    /// The cosine, from the coarse half alone.
    #[inline]
    pub(super) fn estimate(&self, scale: f32, coarse: &[u8]) -> f32 {
        (16.0 * dot(coarse, &self.values) as f32 - (MIDDLE - 7.5) * self.sum) * scale * self.scale
    }

    pub(super) fn cosine(&self, code: &Code<&[u8]>) -> f32 {
        let halves = || code.coarse.iter().zip(code.fine);
        let front = halves().map(|(coarse, fine)| (coarse << 4) | (fine & 15));
        let bytes = front.chain(halves().map(|(coarse, fine)| (coarse & 0xF0) | (fine >> 4)));
        bytes.zip(&self.exact).map(|(byte, value)| (f32::from(byte) - MIDDLE) * value).sum::<f32>() * code.scale
    }
}

#[inline]
#[allow(unsafe_code)]
fn dot(half: &[u8], query: &[i8]) -> i32 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { dot_avx2(half, query) };
    }
    dot_portable(half, query)
}

/// In 16-bit products, which compilers vectorise for NEON and SSE2.
fn dot_portable(half: &[u8], query: &[i8]) -> i32 {
    let (front, back) = query.split_at(half.len());
    let products = half.iter().zip(front).zip(back).map(|((byte, front), back)| {
        i32::from(i16::from(byte & 15) * i16::from(*front) + i16::from(byte >> 4) * i16::from(*back))
    });
    products.sum()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[allow(unsafe_code)]
fn dot_avx2(half: &[u8], query: &[i8]) -> i32 {
    use std::{arch::x86_64::*, mem::transmute};
    let (front, back) = query.split_at(half.len());
    let (nibble, one, mut sums) = (_mm256_set1_epi8(15), _mm256_set1_epi16(1), _mm256_setzero_si256());
    for ((bytes, front), back) in half.as_chunks().0.iter().zip(front.as_chunks().0).zip(back.as_chunks().0) {
        // SAFETY: any 32 bytes are a register's value.
        let (bytes, [front, back]) = unsafe {
            (transmute::<[u8; 32], __m256i>(*bytes), transmute::<[[i8; 32]; 2], [__m256i; 2]>([*front, *back]))
        };
        let low = _mm256_maddubs_epi16(_mm256_and_si256(bytes, nibble), front);
        let high = _mm256_maddubs_epi16(_mm256_and_si256(_mm256_srli_epi16::<4>(bytes), nibble), back);
        sums = _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_add_epi16(low, high), one));
    }
    // SAFETY: a register's value is eight integers.
    unsafe { transmute::<__m256i, [i32; 8]>(sums) }.iter().sum()
}

#[test]
fn the_kernels_agree_at_the_extremes() {
    let half: Vec<u8> = (0..192).map(|at| if at < 64 { 255 } else { (at * 37) as u8 }).collect();
    let query: Vec<i8> = (0..384).map(|at| if at % 192 < 64 { -127 } else { (at * 91) as i8 }).collect();
    assert_eq!(dot(&half, &query), dot_portable(&half, &query));
}
