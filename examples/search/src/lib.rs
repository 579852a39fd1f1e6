//! Binary search.

use std::cmp::Ordering;

/// The index of `target` in a strictly rising list, or -1 if it is not there.
///
/// ```
/// assert_eq!(search::search(&[2, 3, 5, 7], 5), 2);
///
/// // A list of one element holds that element and no other.
/// fitcheck::check(|x: i32, target: i32| (search::search(&[x], target) == 0) == (x == target));
/// ```
pub fn search(xs: &[i32], target: i32) -> isize {
    let (mut low, mut high) = (0, xs.len());
    while low < high {
        let middle = low.midpoint(high);
        match xs[middle].cmp(&target) {
            Ordering::Less => low = middle + 1,
            Ordering::Equal => return middle as isize,
            Ordering::Greater => high = middle,
        }
    }
    -1
}
