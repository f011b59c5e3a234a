//! `Debug` for types that are mostly an arena.

/// Implements `Debug` as a few figures, since nobody wants the bytes.
macro_rules! summary {
    ([$($generics:tt)*] $name:ident $(<$($argument:tt),*>)?, $this:ident => $($field:ident = $value:expr),*) => {
        impl<$($generics)*> core::fmt::Debug for $name $(<$($argument),*>)? {
            fn fmt(&$this, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name))$(.field(stringify!($field), &$value))*.finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use summary;
