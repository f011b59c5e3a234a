//! Matrices, in whatever form the caller has them.

use glam::{Affine3, Mat4, Vec4};

/// A matrix that multiplies column vectors.
///
/// - Whatever converts into glam's [`Affine3`], and a [`Mat4`].
/// - An array of columns, as `to_cols_array` gives in any version of glam: `[f32; 12]`, `[[f32; 3]; 4]`, `[f32; 16]` or
///   `[[f32; 4]; 4]`.
/// - With the `mint` feature, whatever converts into its `ColumnMatrix4`: nalgebra's `Matrix4`, or an older glam's `Mat4`.
///
/// The compiler infers `Via`, which only keeps these apart.
pub trait Transform<Via> {
    /// The whole matrix.
    fn into_matrix(self) -> Mat4;
}

/// The `Via` of what converts into an [`Affine3`].
#[derive(Debug)]
pub enum ViaAffine {}

impl<T: Into<Affine3>> Transform<ViaAffine> for T {
    fn into_matrix(self) -> Mat4 {
        self.into().into()
    }
}

macro_rules! arrays {
    ($($array:ty => $convert:path),*) => {$(
        impl Transform<()> for $array {
            fn into_matrix(self) -> Mat4 {
                $convert(bytemuck::must_cast_ref(&self)).into()
            }
        }
    )*};
}

arrays!([f32; 12] => Affine3::from_cols_array, [[f32; 3]; 4] => Affine3::from_cols_array);
// With `mint`, these convert into its matrix.
#[cfg(not(feature = "mint"))]
arrays!([f32; 16] => Mat4::from_cols_array, [[f32; 4]; 4] => Mat4::from_cols_array, Mat4 => Mat4::from_cols_array);

#[cfg(feature = "mint")]
impl<T: Into<mint::ColumnMatrix4<f32>>> Transform<Mat4> for T {
    fn into_matrix(self) -> Mat4 {
        self.into().into()
    }
}

/// `transform`, or if it has a perspective, one that every call refuses.
#[inline]
pub(crate) fn affine<V>(transform: impl Transform<V>) -> Affine3 {
    let matrix = transform.into_matrix();
    // An inverted matrix may have a last row that is off by a rounding.
    if matrix.row(3).abs_diff_eq(Vec4::W, 4.0 * f32::EPSILON) {
        Affine3::from_mat4(matrix)
    } else {
        Affine3::NAN
    }
}
