//! The transformer of BERT and RoBERTa. It runs one text at a time, so nothing is padded or masked.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use serde_json::Value;

use super::{
    CONFIG, InferenceError, Result,
    linear::{Linear, Precision},
    tokens::Token,
    weights::{Tensor, Weights},
};

/// Attention's cost grows with the square of this, so models that allow more are still read in such windows.
const MAX_TOKENS: usize = 512;

/// Whose states are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rows {
    First,
    All,
}

pub(super) struct Encoder {
    weights: Weights,
    words: Tensor,
    positions: Tensor,
    segments: Tensor,
    first_position: usize,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    attended_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Encoder {
    pub(super) fn load(config: &Value, weights: Weights, precision: Precision) -> Result<Self> {
        let first_position = match config["model_type"].as_str() {
            Some("bert") => 0,
            Some("roberta" | "xlm-roberta") => config["pad_token_id"].as_u64().unwrap_or(1).min(8) as usize + 1,
            _ => return Err(InferenceError::of(CONFIG, "has a model_type other than bert, roberta and xlm-roberta")),
        };
        let is = |key: &str, usual: &str| config[key].is_null() || config[key] == usual;
        if !is("hidden_act", "gelu") || !is("position_embedding_type", "absolute") {
            return Err(InferenceError::of(CONFIG, "asks for something other than GELU and absolute positions"));
        }
        let size = |key: &str| match config[key].as_u64() {
            Some(size @ 1..=65_536) => Ok(size as usize),
            _ => Err(InferenceError::of(CONFIG, format_args!("has no usable {key}"))),
        };
        let (width, inner, heads) = (size("hidden_size")?, size("intermediate_size")?, size("num_attention_heads")?);
        if width % heads != 0 {
            return Err(InferenceError::of(CONFIG, "has heads that do not divide hidden_size"));
        }
        let epsilon = config["layer_norm_eps"].as_f64().unwrap_or(1e-12) as f32;
        let norm = |name: &str| -> Result<Norm> {
            let part = |part| weights.values(&format!("{name}.LayerNorm.{part}"), &[width]);
            Ok(Norm { scale: part("weight")?, bias: part("bias")?, epsilon })
        };
        let layer = |number: usize| {
            let name = |part: &str| format!("encoder.layer.{number}.{part}");
            let linear = |part, shape| Linear::load(&weights, &name(part), shape, precision);
            Ok(Layer {
                heads,
                query: linear("attention.self.query", [width, width])?,
                key: linear("attention.self.key", [width, width])?,
                value: linear("attention.self.value", [width, width])?,
                attended: linear("attention.output.dense", [width, width])?,
                attended_norm: norm(&name("attention.output"))?,
                widen: linear("intermediate.dense", [inner, width])?,
                narrow: linear("output.dense", [width, inner])?,
                output_norm: norm(&name("output"))?,
            })
        };
        let table = |kind: &str| weights.table(&format!("embeddings.{kind}_embeddings.weight"), width);
        Ok(Self {
            words: table("word")?,
            positions: table("position")?,
            segments: table("token_type")?,
            first_position,
            norm: norm("embeddings")?,
            layers: (0..size("num_hidden_layers")?).into_par_iter().map(layer).collect::<Result<_>>()?,
            weights,
        })
    }

    pub(super) fn weights(&self) -> &Weights {
        &self.weights
    }

    pub(super) fn width(&self) -> usize {
        self.norm.scale.len()
    }

    pub(super) fn max_tokens(&self) -> usize {
        self.positions.shape[0].saturating_sub(self.first_position).min(MAX_TOKENS)
    }

    /// The last layer's states, one row for each token that is wanted.
    pub(super) fn run(&self, tokens: &[Token], wanted: Rows) -> Result<Vec<f32>> {
        if tokens.is_empty() {
            return Err(InferenceError::failed("the text has no tokens"));
        }
        let (mut states, mut placings) = (Vec::new(), Vec::new());
        for (position, token) in (self.first_position..).zip(tokens) {
            states.extend(self.weights.row(&self.words, token.id as usize)?);
            let segment = self.weights.row(&self.segments, (token.segment as usize).min(self.segments.shape[0] - 1))?;
            let position = self.weights.row(&self.positions, position)?;
            placings.extend(position.into_iter().zip(segment).map(|(position, segment)| position + segment));
        }
        self.norm.apply_to_sum(&mut states, &placings);
        for (number, layer) in (1..).zip(&self.layers) {
            let rows = if wanted == Rows::First && number == self.layers.len() { 1 } else { tokens.len() };
            states = layer.run(&states, rows)?;
        }
        Ok(states)
    }
}

impl Layer {
    /// The next states of the first `rows` tokens.
    fn run(&self, states: &[f32], rows: usize) -> Result<Vec<f32>> {
        let wanted = &states[..rows * self.output_norm.scale.len()];
        let mixed = self.attend(&self.query.apply(wanted)?, &self.key.apply(states)?, &self.value.apply(states)?)?;
        let mut attended = self.attended.apply(&mixed)?;
        self.attended_norm.apply_to_sum(&mut attended, wanted);
        let mut wide = self.widen.apply(&attended)?;
        Gelu {}.map_mut(&mut wide);
        let mut output = self.narrow.apply(&wide)?;
        self.output_norm.apply_to_sum(&mut output, &attended);
        Ok(output)
    }

    fn attend(&self, queries: &[f32], keys: &[f32], values: &[f32]) -> Result<Vec<f32>> {
        let width = self.output_norm.scale.len();
        let (rows, tokens, size) = (queries.len() / width, keys.len() / width, width / self.heads);
        let gemm = GemmExecutor::<f32>::new();
        let multiply = |output: &mut [f32], left: Matrix<'_>, right: Matrix<'_>, alpha: f32| {
            let options = GemmOptions { alpha, ..GemmOptions::default() };
            gemm.gemm(output, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
                .map_err(InferenceError::failed)
        };
        let mut mixed = vec![0.0; queries.len()];
        let (mut attention, mut of_head) = (vec![0.0; rows * tokens], vec![0.0; rows * size]);
        for start in (0..width).step_by(size) {
            let [queries, keys, values] = [queries, keys, values].map(|all| {
                Matrix::from_slice_with_strides([all.len() / width, size], &all[start..], [width, 1])
                    .map_err(InferenceError::failed)
            });
            multiply(&mut attention, queries?, keys?.transposed(), 1.0 / (size as f32).sqrt())?;
            attention.chunks_exact_mut(tokens).for_each(|row| _ = Softmax::new_mut(row).dispatch());
            multiply(&mut of_head, Matrix::from_data([rows, tokens], &attention[..]), values?, 1.0)?;
            for (row, part) in mixed.chunks_exact_mut(width).zip(of_head.chunks_exact(size)) {
                row[start..start + size].copy_from_slice(part);
            }
        }
        Ok(mixed)
    }
}

impl Norm {
    /// Adds `residual` to `states`, and normalises each row.
    fn apply_to_sum(&self, states: &mut [f32], residual: &[f32]) {
        let width = self.scale.len();
        for (row, residual) in states.chunks_exact_mut(width).zip(residual.chunks_exact(width)) {
            row.iter_mut().zip(residual).for_each(|(value, residual)| *value += residual);
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + self.epsilon).sqrt(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
