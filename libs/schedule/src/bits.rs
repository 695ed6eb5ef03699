//! Small sets of numbers, held as one bit each.

/// The members of `set`, ascending.
pub(crate) fn members(set: impl Into<u64>) -> impl Iterator<Item = u32> {
    let mut rest = set.into();
    std::iter::from_fn(move || {
        let lowest = (rest != 0).then(|| rest.trailing_zeros())?;
        rest &= rest - 1;
        Some(lowest)
    })
}

/// Whether `value`, which is under 64, is in `set`.
pub(crate) fn contains(set: impl Into<u64>, value: u32) -> bool {
    set.into() >> value & 1 == 1
}

/// How many members of `set` are less than `value`, which is under 64.
pub(crate) fn count_below(set: u64, value: u32) -> u32 {
    (set & ((1 << value) - 1)).count_ones()
}
