//! JSON as glTF allows it: of two equal keys the last counts, and an integer may be written like `3.0` or `3e0`.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Number, Value};

/// Declares structs that are read from JSON objects. Each field names its key, and has its default if that is absent.
macro_rules! objects {
    ($($(#[$about:meta])* struct $name:ident { $($open:vis $field:ident: $type:ty = $key:literal,)* })*) => {$(
        $(#[$about])*
        #[derive(Default)]
        pub(super) struct $name {
            $($open $field: $type,)*
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_map(Self::default())
            }
        }

        impl<'de> serde::de::Visitor<'de> for $name {
            type Value = Self;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
                while let Some(key) = map.next_key::<String>()? {
                    match key.as_str() {
                        $($key => {
                            let member = super::json::Member::read(map.next_value()?);
                            self.$field = member.map_err(serde::de::Error::custom)?;
                        })*
                        _ => _ = map.next_value::<serde::de::IgnoredAny>()?,
                    }
                }
                Ok(self)
            }
        }

        super::json::as_written!($name);
    )*};
}
pub(super) use objects;

/// The type of a field.
pub(super) trait Member: Sized {
    type Written: DeserializeOwned;

    fn read(written: Self::Written) -> Result<Self, String>;
}

macro_rules! as_written {
    ($($type:ty),*) => {$(
        impl super::json::Member for $type {
            type Written = Self;

            fn read(written: Self) -> Result<Self, String> {
                Ok(written)
            }
        }
    )*};
}
pub(super) use as_written;
as_written!(bool, f64, [f64; 3], [f64; 4], [f64; 16], String, Value, IgnoredAny);

macro_rules! whole {
    ($($type:ty),*) => {$(
        impl Member for $type {
            type Written = Number;

            fn read(number: Number) -> Result<Self, String> {
                let whole = number.as_f64().filter(|&value| value as Self as f64 == value);
                whole.map(|value| value as Self).ok_or_else(|| format!("{number} is no index, count or code"))
            }
        }
    )*};
}
whole!(u32, u64, usize);

impl<T: Member> Member for Box<T> {
    type Written = Box<T::Written>;

    fn read(written: Self::Written) -> Result<Self, String> {
        T::read(*written).map(Box::new)
    }
}

impl<T: Member> Member for Option<T> {
    type Written = Option<T::Written>;

    fn read(written: Self::Written) -> Result<Self, String> {
        written.map(T::read).transpose()
    }
}

impl<T: Member> Member for Vec<T> {
    type Written = Vec<T::Written>;

    fn read(written: Self::Written) -> Result<Self, String> {
        written.into_iter().map(T::read).collect()
    }
}

impl<T: Member> Member for BTreeMap<String, T> {
    type Written = BTreeMap<String, T::Written>;

    fn read(written: Self::Written) -> Result<Self, String> {
        written.into_iter().map(|(key, value)| Ok((key, T::read(value)?))).collect()
    }
}
