//! The API of release 0.1.0, used as strictly as a user can use it. If this stops compiling, so does
//! someone's code: fix the library, not the test. The wording of messages is no part of the API.
#![allow(deprecated, reason = "a released name must go on working after it is deprecated")]
#![allow(clippy::type_complexity, reason = "signatures are spelled out")]

use std::time::Duration;

/// Builds a struct from all of its fields, or from those of a value, and takes it apart without `..`.
/// It stops compiling if a field is added, removed, made private or given another type.
macro_rules! closed {
    ($name:ident { $($field:ident: $type:ty = $value:expr),+ $(,)? }) => {
        closed!($name { $($field: $value),+ } => $name { $($field: $type),+ })
    };
    ($value:expr => $name:ident { $($field:ident: $type:ty),+ $(,)? }) => {{
        let $name { $($field),+ } = $value;
        $(let $field: $type = $field;)+
        $name { $($field),+ }
    }};
}

/// Requires these public fields of structs that may gain more.
macro_rules! fields {
    ($($name:ty { $($field:ident: $type:ty),+ $(,)? })+) => {
        $($(let _: fn($name) -> $type = |value| value.$field;)+)+
    };
}

/// Requires that each function coerces to this pointer, or that each constant has this type.
macro_rules! signatures {
    ($($item:expr => $type:ty;)+) => { $(let _: $type = $item;)+ };
}

/// Requires these traits of each type.
macro_rules! implements {
    ($([$($bounds:tt)+] $($type:ty),+;)+) => {$({
        fn require<T: $($bounds)+>() {}
        $(require::<$type>();)+
    })+};
}

mod core_live;
mod core_records;
mod files;
mod in_app;
mod phones;

/// What every plain data type has.
trait Data: Clone + std::fmt::Debug + PartialEq + Send + Sync + 'static {}
impl<T: Clone + std::fmt::Debug + PartialEq + Send + Sync + 'static> Data for T {}

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}
