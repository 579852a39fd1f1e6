//! Failures that release 0.1.0 saved must give the same inputs in every later release.

use std::collections::BTreeMap;
use std::fs;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use fitcheck::generate::{btree_set, permutation, range};
use fitcheck::stateful::Machine;
use fitcheck::{Arbitrary, any, for_all};

use crate::harness::{Package, assert_holds};

/// The name of each generator, and the input and the choices that the release saved for it.
const SAVED: [(&str, &str, &str); 11] = [
    ("numbers", "(-77, 1180591620717411303424)", "-77.0.1180591620717411303424"),
    ("float", "3.5", "1.3.0"),
    ("text", r#""aaa\u{80}""#, "1.0.1.0.1.0.1.128.0"),
    ("bytes", "[201, 201, 201]", "1.201.1.201.1.201.0"),
    ("bounded", "{0, 1, 2, 3, 4, 5}", "1.0.1.1.1.2.1.3.1.4.1.5.0"),
    ("map", "{0: Some('a'), 1: Some('a'), 2: Some('a')}", "1.0.1.0.1.1.1.0.1.2.1.0.0"),
    ("tree", "Negate(Negate(Negate(Number(0))))", "1.1.1.0.0"),
    ("addresses", "(172.16.0.1, ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff)", "3.5"),
    ("duration", "90.000000009s", "90.9"),
    ("order", "[4, 1, 2, 3, 5, 0]", "4.0.0.0.1"),
    ("machine", "1 step\ninput 1. add(7)", "0.0.0.1.1.7.0"),
];

#[derive(Debug, Arbitrary)]
#[allow(dead_code, reason = "it is only generated")]
enum Expr {
    Number(i8),
    Negate(Box<Expr>),
    Sum(Vec<Expr>),
}

#[test]
#[ignore = "it fails on purpose"]
fn subject() {
    match std::env::var("KIND").unwrap_or_default().as_str() {
        "numbers" => for_all(any::<(i64, u128)>(), |_| false),
        "float" => for_all(any::<f64>(), |_| false),
        "text" => for_all(any::<String>(), |_| false),
        "bytes" => for_all(any::<Vec<u8>>(), |_| false),
        "bounded" => for_all(btree_set(range(0..500u16), ..=10_000), |_| false),
        "map" => for_all(any::<BTreeMap<u8, Option<char>>>(), |_| false),
        "tree" => for_all(any::<Expr>(), |_| false),
        "addresses" => for_all(any::<(Ipv4Addr, Ipv6Addr)>(), |_| false),
        "duration" => for_all(any::<Duration>(), |_| false),
        "order" => for_all(permutation(0..6u8), |_| false),
        _ => {
            let machine = Machine::new(|| (), || ()).command("clear", |_, _| (), |_, ()| (), |_, ()| ()).command(
                "add",
                |_, source| source.draw(any::<u8>()),
                |_, _| (),
                |_, _| (),
            );
            for_all(machine.steps(), |_| false);
        }
    }
}

#[test]
fn each_saved_failure_gives_its_input() {
    for (kind, input, choices) in SAVED {
        let package = Package::new();
        let folder = package.path().join("fitcheck-failures/library");
        fs::create_dir_all(&folder).unwrap();
        fs::write(
            folder.join("released.subject.txt"),
            format!("version 1\n\ninput input = {input}\nchoices {choices}\n"),
        )
        .unwrap();
        let output = package.run("released::subject", &format!("KIND={kind} FITCHECK_SHRINKS=0"));
        let shown = format!("    input = {}\n", input.replace("\ninput ", "\n      "));
        assert_holds(&output, &["failed on a saved case", &shown]);
        assert!(!output.contains("no longer fits"), "{output}");
    }
}
