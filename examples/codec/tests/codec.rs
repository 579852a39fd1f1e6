use codec::{decode, encode};

#[test]
fn each_byte_takes_two_digits() {
    assert_eq!(encode(&[1, 2, 3]).len(), 6);
}

#[test]
fn zero_is_decoded() {
    assert_eq!(decode("00"), Some(vec![0]));
}
