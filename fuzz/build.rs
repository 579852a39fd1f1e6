//! Sets `fuzzing` for the targets alone. With it, proc-macro2 keeps no positions, so run with `--no-cfg-fuzzing`.

fn main() {
    println!("cargo::rustc-cfg=fuzzing");
}
