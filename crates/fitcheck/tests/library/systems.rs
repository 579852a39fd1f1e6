//! Fixtures, async properties, fuzzers, and other crates' types.

use fitcheck::generate::range;
use fitcheck::{Arbitrary, Generator, Runner, any, block_on, property, samples};

#[derive(Debug, PartialEq, Arbitrary)]
struct Order {
    customer: String,
    #[from(range(-5..=500).edges([-5]))]
    quantity: i32,
    price: f64,
    codes: Vec<u64>,
}

#[test]
fn samples_repeat_and_can_be_plain_or_overridden() {
    let orders = |seed| samples(any::<Order>()).seed(seed).plain().take(300).collect::<Vec<_>>();
    assert!(orders(1) == orders(1) && orders(1) != orders(2));
    for Order { customer, quantity, price, codes } in orders(1) {
        assert!(
            customer.len() > 2
                && customer.chars().all(|letter| letter.is_ascii_lowercase())
                && (2..500).contains(&quantity)
        );
        assert!(
            price > 0.0 && price < 1e6 && !codes.is_empty() && codes.iter().all(|code| (2..1 << 20).contains(code))
        );
    }
    assert!(samples(any::<Order>()).take(300).any(|order| order.price.is_nan()));
    assert_eq!(samples(any::<Order>()).with(|order| order.quantity = 0).one().quantity, 0);
}

#[property(seed = 1, cases = 50)]
#[example("a")]
async fn an_async_property_runs(text: &str) -> bool {
    #[cfg(feature = "tokio")]
    tokio::task::spawn(tokio::task::yield_now()).await.unwrap();
    std::future::ready(text.len()).await >= text.chars().count()
}

thread_local!(static IS_OURS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

fn own_executor<T>(future: impl Future<Output = T>) -> T {
    IS_OURS.set(true);
    block_on(future)
}

#[property(seed = 1, executor = own_executor)]
async fn an_executor_can_be_given(_: u32) -> bool {
    IS_OURS.replace(false)
}

#[test]
fn a_fuzzers_bytes_drive_a_property_and_its_failure_is_shrunk() {
    let property = |xs: Vec<i32>| xs.iter().all(|&x| x > -1000);
    let bytes = [&[200][..], &7i32.to_le_bytes(), &[200], &(-123_456i32).to_le_bytes()].concat();
    assert_eq!(Runner::new().run_bytes(&bytes, any(), property).unwrap_err().counterexample(), Some(&vec![-1000]));
    let bounded = (range(-3..=900), fitcheck::generate::vec(any::<i128>(), 2..5));
    crate::seeded(1)
        .run(any(), |bytes: Vec<u8>| {
            fitcheck::fuzz(&bytes, bounded, |(x, xs)| (-3..=900).contains(&x) && (2..5).contains(&xs.len()))
        })
        .unwrap();
}

#[cfg(all(feature = "arbitrary", feature = "chrono", feature = "serde_json", feature = "uuid"))]
#[test]
fn other_crates_types_are_generated_and_shrunk() {
    use chrono::Datelike;

    use crate::smallest;
    assert_eq!(smallest(any(), |value: serde_json::Value| !value.to_string().contains("[[")), serde_json::json!([[]]));
    assert_eq!(
        smallest(any(), |date: chrono::NaiveDate| date.day() < 31 || date.month() < 2).to_string(),
        "2000-03-31"
    );
    assert!(
        crate::sample(any::<(uuid::Uuid, chrono::DateTime<chrono::FixedOffset>, chrono::TimeDelta)>())
            .iter()
            .any(|pair| pair.0.is_nil())
    );
    assert_eq!(
        smallest(fitcheck::generate::from_arbitrary(), |(flag, byte): (bool, u8)| !flag || byte < 77),
        (true, 77)
    );
}

#[test]
fn plain_paths_and_system_strings_are_letters() {
    use std::ffi::{CString, OsString};
    let is_word = |bytes: &[u8]| !bytes.is_empty() && bytes.iter().all(u8::is_ascii_lowercase);
    for (path, os, c) in samples(any::<(std::path::PathBuf, OsString, CString)>()).plain().take(300) {
        assert!(path.to_str().unwrap().split(['/', '\\']).all(|name| is_word(name.as_bytes())), "{path:?}");
        assert!(is_word(os.as_encoded_bytes()) && is_word(c.as_bytes()));
    }
}

#[test]
fn plain_values_widen_when_refused() {
    let high = range(1_000_000..2_000_000u32).filter(|x| *x > 1_500_000);
    assert!(samples((high, any::<u64>())).plain().take(50).all(|(_, other)| other < 20_000));
    assert!(samples(any::<i64>().filter(|x| *x < 0)).plain().take(50).all(|x| x > -(1 << 50)));
    assert!(samples(any::<f64>().filter(|x| *x > 1e6)).plain().one().is_finite());
    assert!(
        samples(any::<u64>().map(|x| {
            fitcheck::assume(x > 50_000);
            x
        }))
        .plain()
        .one()
            < 1 << 40
    );
    assert!(samples(any::<char>().filter(char::is_ascii_digit)).plain().one().is_ascii_digit());
}

#[test]
fn a_fuzzers_failure_has_no_seed() {
    let report = Runner::new().run_bytes(&[255; 8], any(), |x: u32| x < 1000).unwrap_err().to_string();
    assert!(report.ends_with("returned false"), "{report}");
}
