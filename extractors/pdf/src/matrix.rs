//! The affine maps between a PDF's coordinate systems.

/// `[a b c d e f]`, as in a content stream.
#[derive(Clone, Copy)]
pub struct Matrix(pub [f32; 6]);

impl Matrix {
    pub const IDENTITY: Self = Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);

    /// This map followed by `outer`.
    pub fn then(self, outer: Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        let ([a, b], [c, d], [e, f]) = (outer.vector(a, b), outer.vector(c, d), outer.point(e, f));
        Self([a, b, c, d, e, f])
    }

    /// The same map with its origin at `(x, y)`.
    pub fn moved(self, x: f32, y: f32) -> Self {
        let ([a, b, c, d, ..], [e, f]) = (self.0, self.point(x, y));
        Self([a, b, c, d, e, f])
    }

    /// That of a map which flattens everything has no finite entry.
    pub fn inverse(self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        Self([d, -b, -c, a, c * f - d * e, b * e - a * f].map(|entry| entry / (a * d - b * c)))
    }

    pub fn vector(self, x: f32, y: f32) -> [f32; 2] {
        let [a, b, c, d, ..] = self.0;
        [a * x + c * y, b * x + d * y]
    }

    pub fn point(self, x: f32, y: f32) -> [f32; 2] {
        let [x, y] = self.vector(x, y);
        [x + self.0[4], y + self.0[5]]
    }
}
