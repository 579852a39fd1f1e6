use fitcheck::property;
use sorting::sort;

#[property]
fn ordered(xs: Vec<u8>) -> bool {
    sort(xs).is_sorted()
}

#[property]
fn length(xs: Vec<u8>) -> bool {
    sort(xs.clone()).len() == xs.len()
}

#[property]
fn member(x: u8, xs: Vec<u8>) -> bool {
    let (before, after) = (xs.contains(&x), sort(xs).contains(&x));
    before == after
}

#[property]
fn not_member(x: u8, xs: Vec<u8>) -> bool {
    let (before, after) = (!xs.contains(&x), !sort(xs).contains(&x));
    before == after
}

#[property]
fn minimum(xs: Vec<u8>) -> bool {
    sort(xs.clone()).first() == xs.iter().min()
}
