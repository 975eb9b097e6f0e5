//! Dense layers, where nine tenths of a model's arithmetic is.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::MinMax;

use super::{InferenceError, Result, weights::Weights};
use crate::simd::{peak, round_to_byte, widest};

/// The arithmetic of a model's dense layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// 8-bit integers, with a scale for each token and each output.
    Int8,
    /// 32-bit floats.
    Float,
}

type IntegerGemm = GemmExecutor<u8, i8, i32>;

pub(super) struct Linear {
    inputs: usize,
    bias: Vec<f32>,
    weights: Packed,
}

enum Packed {
    Float(PackedBMatrix<f32>),
    /// Output `j` has the weights `scales[j] * matrix[.., j]`, which add up to `sums[j]`.
    Int8 {
        matrix: PackedBMatrix<i8>,
        scales: Vec<f32>,
        sums: Vec<f32>,
    },
}

impl Linear {
    pub(super) fn load(weights: &Weights, name: &str, shape: [usize; 2], precision: Precision) -> Result<Self> {
        let bias = weights.values(&format!("{name}.bias"), &shape[..1])?;
        Ok(Self::new(&weights.values(&format!("{name}.weight"), &shape)?, bias, precision))
    }

    /// `weights` has one row for each output.
    fn new(weights: &[f32], bias: Vec<f32>, precision: Precision) -> Self {
        let shape @ [_, inputs] = [bias.len(), weights.len() / bias.len()];
        let integers = IntegerGemm::new();
        if precision == Precision::Float {
            let packed = GemmExecutor::<f32>::new().prepack_b(Matrix::from_data(shape, weights).transposed());
            return Self { inputs, bias, weights: Packed::Float(packed) };
        }
        // Without VNNI, x86 adds two products in 16 bits. With weights of seven bits, that cannot overflow.
        let largest = if integers.may_saturate() { 63.0 } else { 127.0 };
        let (mut rounded, mut scales, mut sums) = (vec![0_i8; weights.len()], Vec::new(), Vec::new());
        for (row, rounded) in weights.chunks_exact(inputs).zip(rounded.chunks_exact_mut(inputs)) {
            let steps = largest / peak(row);
            let sum: i32 = widest(
                #[inline(always)]
                || {
                    rounded.iter_mut().zip(row).for_each(|(byte, value)| *byte = round_to_byte(value * steps) as i8);
                    rounded.iter().map(|byte| i32::from(*byte)).sum()
                },
            );
            scales.push(1.0 / steps);
            sums.push(sum as f32 / steps);
        }
        let matrix = integers.prepack_b(Matrix::from_data(shape, &rounded[..]).transposed());
        Self { inputs, bias, weights: Packed::Int8 { matrix, scales, sums } }
    }

    /// Maps each row of `input` to a row of outputs.
    pub(super) fn apply(&self, input: &[f32]) -> Result<Vec<f32>> {
        let shape @ [rows, _] = [input.len() / self.inputs, self.inputs];
        match &self.weights {
            Packed::Float(matrix) => {
                let mut output = vec![0.0; rows * self.bias.len()];
                let options = GemmOptions { bias: Some(BiasVector::Row(&self.bias)), ..GemmOptions::default() };
                let input = GemmInputA::Unpacked(Matrix::from_data(shape, input));
                let done = GemmExecutor::<f32>::new().gemm(&mut output, input, GemmInputB::Packed(matrix), options);
                done.map(|()| output).map_err(InferenceError::failed)
            }
            Packed::Int8 { matrix, scales, sums } => {
                let (rounded, ranges) = quantise(input, self.inputs);
                let mut products = vec![0; rows * self.bias.len()];
                let input = GemmInputA::Unpacked(Matrix::from_data(shape, &rounded[..]));
                let done =
                    IntegerGemm::new().gemm(&mut products, input, GemmInputB::Packed(matrix), Default::default());
                done.map_err(InferenceError::failed)?;
                for (row, (least, step)) in products.chunks_exact_mut(self.bias.len()).zip(ranges) {
                    restore(row, least, step, [scales, sums, &self.bias]);
                }
                Ok(products.into_iter().map(|bits| f32::from_bits(bits as u32)).collect())
            }
        }
    }
}

/// Each row as bytes, with the `(least, step)` by which a byte stands for `least + step * byte`.
fn quantise(input: &[f32], width: usize) -> (Vec<u8>, Vec<(f32, f32)>) {
    let mut rounded = vec![0; input.len()];
    let rows = input.chunks_exact(width).zip(rounded.chunks_exact_mut(width));
    let ranges = rows.map(|(row, rounded)| {
        let (least, most) = MinMax::new(row).dispatch();
        let steps = 255.0 / (most - least).max(1e-20);
        widest(
            #[inline(always)]
            move || {
                rounded.iter_mut().zip(row).for_each(|(byte, value)| *byte = round_to_byte((value - least) * steps))
            },
        );
        (least, 1.0 / steps)
    });
    let ranges = ranges.collect();
    (rounded, ranges)
}

/// Replaces a row of integer products with the bits of the outputs that they stand for, which saves a buffer.
fn restore(row: &mut [i32], least: f32, step: f32, [scales, sums, bias]: [&[f32]; 3]) {
    widest(
        #[inline(always)]
        move || {
            for (((product, scale), sum), bias) in row.iter_mut().zip(scales).zip(sums).zip(bias) {
                *product = (*product as f32 * step * scale + least * sum + bias).to_bits() as i32;
            }
        },
    );
}

#[test]
fn both_precisions_agree_with_plain_arithmetic() {
    let wave = |count: usize, pace: f32| (0..count).map(|at| (at as f32 * pace).sin()).collect::<Vec<f32>>();
    let (weights, bias, input) = (wave(37 * 70, 0.37), wave(37, 1.1), wave(3 * 70, 0.83));
    for (precision, tolerance) in [(Precision::Float, 1e-4), (Precision::Int8, 0.1)] {
        let output = Linear::new(&weights, bias.clone(), precision).apply(&input).unwrap();
        assert_eq!(output.len(), 3 * 37);
        for (at, found) in output.iter().enumerate() {
            let products = input[at / 37 * 70..][..70].iter().zip(&weights[at % 37 * 70..]).map(|(x, w)| x * w);
            assert!((products.sum::<f32>() + bias[at % 37] - found).abs() < tolerance, "{precision:?} at {at}");
        }
    }
}
