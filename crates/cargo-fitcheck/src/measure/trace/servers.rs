//! Stops a run whose tests use a server that they did not start, and that the user has not allowed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use fitcheck_sandbox::{Address, Effects};

use super::{Suite, TestName};
use crate::pool::each_on_a_thread;
use crate::text::count;

const NAMED_TESTS: usize = 5;

/// For each server, the tests that use it.
#[derive(Debug)]
pub struct UnallowedServers(BTreeMap<Address, Vec<TestName>>);

/// Fails if any test, passing or failing, was refused a server or tried an address at which a server answers.
pub(super) fn ensure_only_allowed(suite: &Suite) -> Result<(), UnallowedServers> {
    let passed = suite.each_test().map(|(index, test)| (suite.name_of(index), &test.trace.effects));
    let tests: Vec<(TestName, &Effects)> =
        passed.chain(suite.failures.iter().map(|failure| (failure.test.clone(), &failure.effects))).collect();
    let remote: BTreeSet<&Address> = tests.iter().flat_map(|(_, effects)| &effects.tried_addresses).collect();
    let answering = each_on_a_thread(remote, |address| address.accepts_connections().then_some(address));
    let is_answering = |address: &&Address| answering.contains(&Some(address));
    UnallowedServers::of(tests.iter().flat_map(|(test, effects)| {
        let addresses = effects.refused_servers.iter().chain(effects.tried_addresses.iter().filter(is_answering));
        addresses.map(|address| (address.clone(), test.clone()))
    }))
}

/// Checks again after whole programs have run, since a whole program may do what none of its tests does alone.
pub(super) fn ensure_none_refused(suite: &Suite) -> Result<(), UnallowedServers> {
    UnallowedServers::of(suite.each_test().flat_map(|(index, test)| {
        test.trace.effects.refused_servers.iter().map(move |address| (address.clone(), suite.name_of(index)))
    }))
}

impl UnallowedServers {
    fn of(uses: impl Iterator<Item = (Address, TestName)>) -> Result<(), Self> {
        let mut servers: BTreeMap<Address, Vec<TestName>> = BTreeMap::new();
        for (address, test) in uses {
            servers.entry(address).or_default().push(test);
        }
        if servers.is_empty() { Ok(()) } else { Err(Self(servers)) }
    }
}

impl fmt::Display for UnallowedServers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "a test uses a server that it did not start, and a mutant could send anything to that server\n")?;
        for (address, tests) in &self.0 {
            let names: Vec<String> = tests.iter().take(NAMED_TESTS).map(ToString::to_string).collect();
            write!(f, "  {address} is used by {}", names.join(", "))?;
            if tests.len() > NAMED_TESTS {
                write!(f, " and {}", count(tests.len() - NAMED_TESTS, "more test"))?;
            }
            writeln!(f)?;
        }
        let flag = |address: &Address| format!("--allow-connect {}", shell_words::quote(&address.to_string()));
        let flags: Vec<String> = self.0.keys().map(flag).collect();
        writeln!(f, "\nhelp: if you can throw away what is on the server, pass `{}`", flags.join(" "))?;
        let skip = match self.0.values().flatten().next() {
            Some(test) if test.is_doctest() => "`--no-doc`".to_owned(),
            Some(test) if test.is_whole_program() => "flags that choose other targets, such as `--lib`".to_owned(),
            test => format!("`-- --skip {}`", test.map_or("NAME", |test| &test.name)),
        };
        write!(f, "help: otherwise skip the test, with {skip}")
    }
}

impl std::error::Error for UnallowedServers {}
