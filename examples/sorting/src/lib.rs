//! Insertion sort.

pub fn sort(xs: Vec<u8>) -> Vec<u8> {
    let mut sorted = Vec::new();
    for x in xs {
        sorted.insert(sorted.partition_point(|&earlier| earlier <= x), x);
    }
    sorted
}
