//! Reads and changes the arguments of one run of rustc.
//!
//! If an option is given twice, rustc uses the later value. So an option is overridden by adding it at the end.

use camino::Utf8Path;

use super::Flavour;

/// The flag that strips debug information from a program.
///
/// There is none on Apple's systems. Their linker leaves that information out anyway,
/// and stripping can spoil a proc macro.
pub const STRIP: Option<&str> = if cfg!(target_vendor = "apple") { None } else { Some("-Cstrip=debuginfo") };

pub struct RustcFlags(pub Vec<String>);

impl RustcFlags {
    /// The values of `flag` that start with `prefix`, with the prefix removed.
    ///
    /// For example, `values("-C", "opt-level=")` gives `3` for both `-C opt-level=3` and `-Copt-level=3`.
    fn values(&self, flag: &str, prefix: &str) -> impl Iterator<Item = &str> {
        self.0.iter().enumerate().filter_map(move |(at, arg)| {
            let value = match arg.strip_prefix(flag)? {
                "" => self.0.get(at + 1)?,
                joined if flag.starts_with("--") => joined.strip_prefix('=')?,
                joined => joined,
            };
            value.strip_prefix(prefix)
        })
    }

    /// The first of the [values](Self::values).
    pub fn value(&self, flag: &str, prefix: &str) -> Option<&str> {
        self.values(flag, prefix).next()
    }

    fn is_unoptimised(&self) -> bool {
        self.values("-C", "opt-level=").last().is_none_or(|level| level == "0")
    }

    /// Whether arithmetic overflow panics.
    ///
    /// By default, overflow checks are on if debug assertions are, and debug assertions are on in unoptimised code.
    pub fn checks_overflow(&self) -> bool {
        let explicit =
            ["overflow-checks=", "debug-assertions="].iter().find_map(|option| self.values("-C", option).last());
        explicit.map_or(self.is_unoptimised(), |value| matches!(value, "on" | "yes" | "y" | "true"))
    }

    /// Adjusts optimisation and lints for one of fitcheck's builds.
    ///
    /// `opt_level` applies only if the user's profile does not optimise.
    pub fn tune(&mut self, flavour: Flavour, opt_level: u8) {
        if opt_level > 0 && self.is_unoptimised() {
            // Optimising would turn off debug assertions, and overflow checks with them. Keep the profile's choice.
            let assertions = self.values("-C", "debug-assertions=").last().unwrap_or("on");
            self.0.extend([format!("-Cdebug-assertions={assertions}"), format!("-Copt-level={opt_level}")]);
        }
        // No lint may stop a build. But a plain build keeps its warnings: a mutant may make the evaluation of a
        // constant endless, and only a lint shows that.
        let cap = if flavour == Flavour::Plain { "--cap-lints=warn" } else { "--cap-lints=allow" };
        self.0.push(cap.to_owned());
    }

    /// Gives each branch a counter, and links the program with the coverage probe, which is the file `object`.
    pub fn add_coverage(&mut self, object: &Utf8Path) {
        const COUNTING: [&str; 5] = [
            "-Cpasses=sancov-module",
            "-Cllvm-args=-sanitizer-coverage-level=3",
            "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
            "-Cllvm-args=-sanitizer-coverage-trace-compares",
            // Otherwise `a && b` can become one branch, and meeting `a` alone would be no progress.
            "-Cllvm-args=-simplifycfg-branch-fold-threshold=0",
        ];
        // Unoptimised crates are those that run during the build. The library must not count its own search.
        if !self.is_unoptimised() && self.value("--crate-name", "") != Some("fitcheck_core") {
            self.0.extend(COUNTING.map(str::to_owned));
        }
        self.0.push(format!("-Clink-arg={object}"));
        let exported = ["fitcheck_take_features", "fitcheck_read_comparison"];
        self.0.extend(exported.map(|name| format!("-Clink-arg=-Wl,--export-dynamic-symbol={name}")));
    }

    /// Turns incremental compilation off, and says whether it was on.
    pub fn drop_incremental(&mut self) -> bool {
        let at = self.0.windows(2).position(|pair| pair[0] == "-C" && pair[1].starts_with("incremental="));
        at.map(|at| self.0.drain(at..at + 2)).is_some()
    }

    /// Leaves out debug information, which makes programs quicker to link and to start.
    pub fn drop_debug_info(&mut self) {
        self.0.push("-Cdebuginfo=0".to_owned());
        self.0.extend(STRIP.map(str::to_owned));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tuned(flags: &str) -> String {
        let mut flags = RustcFlags(flags.split(' ').map(str::to_owned).collect());
        flags.tune(Flavour::Woven, 1);
        flags.0[..flags.0.len() - 1].join(" ")
    }

    #[test]
    fn optimising_keeps_the_profiles_checks() {
        assert_eq!(tuned("a.rs"), "a.rs -Cdebug-assertions=on -Copt-level=1");
        let off = "-C debug-assertions=off -C overflow-checks=on";
        assert_eq!(tuned(off), format!("{off} -Cdebug-assertions=off -Copt-level=1"));
        assert_eq!(tuned("-Copt-level=3"), "-Copt-level=3");
    }
}
