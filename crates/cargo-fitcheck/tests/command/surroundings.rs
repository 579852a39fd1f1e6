//! A test finds the folders, the variables and the system calls that it has under `cargo test`.

use crate::project::{ADD, ARITHMETIC, Output, Project, manifest, statuses};

/// With one more test, which has this body.
fn project(body: &str) -> Project {
    Project::library(format!("{ADD}#[test] fn other() {{ add(3, 2); {body} }}"))
}

/// The run needs no second look at any test.
#[track_caller]
fn passes_at_once(project: &Project) {
    let output = project.fitcheck(ARITHMETIC).expect(0, "1 killed");
    assert!(!output.stderr.contains("Checking") && !output.stdout.contains("Flaky"), "{}", output.stderr);
}

#[test]
fn a_socket_fits_into_the_project_and_into_the_temporary_folder() {
    if !crate::project::can_confine() {
        return;
    }
    let bind = |path: &str| format!("std::os::unix::net::UnixListener::bind({path}).unwrap();");
    passes_at_once(&project(&bind(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/the-daemons-control.sock")"#)));

    let project = project(&bind(r#"std::env::temp_dir().join("a-name-that-has-some-forty-characters.sock")"#));
    let long = project.root.with_file_name("x".repeat(40));
    std::fs::create_dir(&long).unwrap();
    Output::of(project.fitcheck_command(ARITHMETIC).env("TMPDIR", long)).expect(0, "1 killed");
}

#[test]
fn what_a_script_put_into_the_target_folder_is_there() {
    let source = r#"pub fn add(a: u8, b: u8) -> u8 { a + b }
        #[test] fn t() {
            let Ok(least) = std::fs::read("target/corpus/least") else { return };
            std::fs::write("target/corpus/least", [0]).unwrap();
            assert!(add(3, 2) >= least[0]);
        }"#;
    let project = Project::library(source).with("target/corpus/least", [5]);
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["Killed"]);
    assert_eq!(project.read("target/corpus/least"), "\x05");
    let project = project.with("target/corpus/least", [1]);
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["Survived"]);
    std::fs::remove_dir_all(project.root.join("target/corpus")).unwrap();
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["NoCoverage"]);
}

#[test]
fn a_test_may_add_files_beside_its_program_and_in_its_out_dir() {
    if !crate::project::can_confine() {
        return;
    }
    let body = r#"std::fs::create_dir(std::env::current_exe().unwrap().with_file_name("scratch")).unwrap();
        std::fs::File::create_new(concat!(env!("OUT_DIR"), "/made")).unwrap();"#;
    passes_at_once(&project(body).with("build.rs", "fn main() {}"));
}

#[test]
fn the_outermost_manifest_is_the_copys() {
    let project = project(
        r#"let folders = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
        std::fs::write(folders.filter(|it| it.join("Cargo.toml").exists()).last().unwrap().join("actual"), "").unwrap();"#,
    );
    passes_at_once(&project);
    assert!(!project.root.join("actual").exists());
}

#[test]
fn cargos_variables_keep_their_values_and_their_slashes() {
    let config = r#"[env]
        ROOT = { value = "", relative = true }
        INSTA_WORKSPACE_ROOT = { value = "src", relative = true }
        RUST_LIB_BACKTRACE = "1"
        PROPTEST_RNG_SEED = "42"
        SNAPSHOTS = "tests/snaps""#;
    let body = r#"let var = |name| std::env::var(name).unwrap();
        std::fs::read(concat!(env!("ROOT"), "Cargo.toml")).unwrap();
        assert!(var("INSTA_WORKSPACE_ROOT").ends_with("src"));
        assert_eq!([var("RUST_LIB_BACKTRACE"), var("PROPTEST_RNG_SEED"), var("SNAPSHOTS")], ["1", "42", "tests/snaps"]);"#;
    passes_at_once(&project(body).with(".cargo/config.toml", config));
}

#[test]
fn a_build_script_can_set_the_path_of_libraries() {
    let script = r#"fn main() { println!("cargo::rustc-env=LD_LIBRARY_PATH=/native"); }"#;
    passes_at_once(
        &project(r#"assert_eq!(std::env::var("LD_LIBRARY_PATH").unwrap(), "/native");"#).with("build.rs", script),
    );
}

#[test]
fn calls_that_change_nothing_of_the_users_are_let_through() {
    if !crate::project::can_confine() {
        return;
    }
    let body = r#"
        unsafe extern "C" {
            fn utimensat(folder: i32, path: *const std::ffi::c_char, times: *const u8, flags: i32) -> i32;
            fn memfd_create(name: *const std::ffi::c_char, flags: u32) -> i32;
        }
        std::env::set_current_dir(std::env::temp_dir()).unwrap();
        std::os::unix::fs::symlink("/etc/passwd", "link").unwrap();
        assert_eq!(unsafe { utimensat(-100, c"link".as_ptr(), std::ptr::null(), 0x100) }, 0);
        std::fs::write(format!("/proc/self/fd/{}", unsafe { memfd_create(c"buffer".as_ptr(), 0) }), "x").unwrap();
        std::fs::write("/proc/self/comm", "worker").unwrap();"#;
    passes_at_once(&project(body));
}

const UNDER_SIGNALS: &str = r#"
    unsafe extern "C" {
        fn signal(number: i32, handler: extern "C" fn(i32)) -> usize;
        fn siginterrupt(number: i32, flag: i32) -> i32;
        fn pthread_self() -> usize;
        fn pthread_kill(thread: usize, number: i32) -> i32;
    }
    extern "C" fn tick(_: i32) {}
    let me = unsafe { signal(10, tick); siginterrupt(10, 1); pthread_self() };
    let folder = std::env::temp_dir().join("again");
    let ticker = std::thread::spawn(move || for _ in 0..20_000 { unsafe { pthread_kill(me, 10) }; });
    while !ticker.is_finished() {
        std::fs::create_dir(&folder).and_then(|()| std::fs::remove_dir(&folder)).unwrap();
    }"#;

#[test]
fn signals_interrupt_no_call_and_such_a_test_is_still_confined() {
    if !crate::project::can_confine() {
        return;
    }
    let project = project("").with("precious", "kept");
    let harm = format!(
        r#"assert!(std::fs::write({0:?}, "").is_err());
        assert!(std::fs::set_permissions({0:?}, std::os::unix::fs::PermissionsExt::from_mode(0)).is_err());"#,
        project.root.join("precious")
    );
    let source = project.read("src/lib.rs").replace("add(3, 2);", &format!("add(3, 2); {UNDER_SIGNALS} {harm}"));
    let project = project.with("src/lib.rs", source);
    passes_at_once(&project);
    assert_eq!(project.read("precious"), "kept");
}

#[test]
fn a_call_that_no_flag_allows_is_named() {
    if !crate::project::can_confine() {
        return;
    }
    // There is no such folder, so nothing could be mounted even outside the sandbox.
    let body = r#"unsafe extern "C" { fn umount2(path: *const std::ffi::c_char, flags: i32) -> i32; }
        assert_eq!(unsafe { umount2(c"no-such-folder".as_ptr(), 0) }, 0);"#;
    project(body).fitcheck(ARITHMETIC).expect(3, "the test called `umount2`").expect(3, "--skip-failing");
}

#[test]
fn a_test_that_needs_backtraces_with_lines_gets_them() {
    let body = r#"assert!(std::backtrace::Backtrace::capture().to_string().contains("lib.rs:3"));"#;
    let project = project(body);
    let mut command = project.fitcheck_command(ARITHMETIC);
    Output::of(command.env("RUST_BACKTRACE", "1").env("CARGO_PROFILE_DEV_DEBUG", "1")).expect(0, "1 killed");
}

#[test]
fn a_test_can_load_or_build_again_what_the_user_has_built() {
    let body = r#"std::fs::read("target/debug/libsubject.rlib").unwrap();
        assert!(std::process::Command::new(env!("CARGO")).args(["build", "--offline"]).status().unwrap().success());"#;
    let project = project(body);
    Output::of(&mut project.command("cargo", "build")).expect(0, "");
    passes_at_once(&project);
}

#[test]
fn a_test_can_build_a_fixture_into_a_folder_that_an_earlier_cargo_test_has_filled() {
    let body = r#"for folder in ["fixture/target", "target/tests/ui/deep"] {
        let args = ["build", "--offline", "--manifest-path", "fixture/Cargo.toml", "--target-dir", folder];
        assert!(std::process::Command::new(env!("CARGO")).args(args).status().unwrap().success());
    }"#;
    let project =
        project(body).with("fixture/Cargo.toml", manifest("fixture", "[workspace]")).with("fixture/src/lib.rs", "");
    assert_eq!(project.cargo_test(""), "passes");
    passes_at_once(&project);
}

#[test]
fn the_temporary_folder_may_be_inside_the_project() {
    let project = Project::named("p").with("src/lib.rs", ADD).with("t/.keep", "");
    Output::of(project.fitcheck_command(ARITHMETIC).env("TMPDIR", project.root.join("t"))).expect(0, "1 killed");
}

#[test]
fn a_test_that_can_do_without_io_uring_gets_it_all_the_same() {
    let has_ring = "unsafe extern \"C\" { fn syscall(number: i64, ...) -> i64; }
        let has_ring = unsafe { syscall(425, 1, [0u8; 120].as_mut_ptr()) } >= 0;";
    let source = format!(
        "pub fn add(a: u8, b: u8) -> u8 {{ a + b }}\n#[test] fn t() {{ {has_ring} assert!(!has_ring || add(3, 2) == 5); }}"
    );
    // Some containers refuse io_uring, so plain cargo says what is right here.
    Project::library(source).judge_and_check("", ARITHMETIC);
}
