//! Plain loops, compiled for the widest vector instructions that the processor has.

use rten_simd::{Isa, SimdOp};

/// Runs `work`, which must be `#[inline(always)]` to be compiled once for each instruction set.
pub(crate) fn widest<R>(work: impl FnOnce() -> R) -> R {
    struct Work<F>(F);
    impl<R, F: FnOnce() -> R> SimdOp for Work<F> {
        type Output = R;

        #[inline(always)]
        fn eval<I: Isa>(self, _isa: I) -> R {
            (self.0)()
        }
    }
    Work(work).dispatch()
}

/// The low byte of the nearest whole number. Unlike `round() as u8`, it vectorises.
#[inline(always)]
pub(crate) fn round_to_byte(value: f32) -> u8 {
    // In a sum this large, the last bit of the mantissa is worth one.
    (value + 12_582_912.0).to_bits() as u8
}

/// The largest magnitude, and never zero, so that it can divide.
pub(crate) fn peak(values: &[f32]) -> f32 {
    let (least, most) = rten_vecmath::MinMax::new(values).dispatch();
    most.max(-least).max(1e-20)
}

/// Scales a vector to length 1, unless it is all zeros.
pub(crate) fn normalise(vector: &mut [f32]) {
    let length = rten_vecmath::SumSquare::new(vector).dispatch().sqrt().max(1e-20);
    vector.iter_mut().for_each(|value| *value /= length);
}
