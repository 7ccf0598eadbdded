//! What serde fills in for a key that is left out, and leaves out again.

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn one() -> u32 {
    1
}

pub(crate) fn is_one(number: &u32) -> bool {
    *number == 1
}

pub(crate) fn yes() -> bool {
    true
}

pub(crate) fn is_true(flag: &bool) -> bool {
    *flag
}
