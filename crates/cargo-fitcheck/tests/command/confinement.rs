//! What was there before a run is there after it, also on a poorer kernel. All that is at risk here is made by the tests.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::project::{ADD, ARITHMETIC, Output, Project, can_confine, manifest, statuses};

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn the_whole_repository_is_protected_inside_the_temporary_folder() {
    if !can_confine() {
        return;
    }
    let source =
        format!("{ADD}#[test] fn exports() {{ std::fs::write(\"../web/api.ts\", add(1, 1).to_string()).unwrap(); }}");
    let project = Project::named("mono")
        .with("web/api.ts", "2")
        .with("rust/Cargo.toml", manifest("subject", ""))
        .with("rust/src/lib.rs", source);
    fs::remove_file(project.root.join("Cargo.toml")).unwrap();
    project.commit_all();
    project.fitcheck("--manifest-path rust/Cargo.toml").expect(3, "mono/web/api.ts, by the call");
    assert_eq!(project.read("web/api.ts"), "2");
}

#[test]
fn temporary_files_that_tests_change_are_put_back() {
    if !can_confine() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let [log, cache, entry] = ["log", "cache", "cache/entry"].map(|name| folder.path().join(name));
    fs::create_dir(&cache).and(fs::write(&log, "old")).and(fs::write(&entry, "old")).unwrap();
    let test = format!(
        "#[test] fn logs() {{ std::fs::write({log:?}, add(1, 1).to_string()).and(std::fs::remove_dir_all({cache:?})).unwrap(); }}"
    );
    let project = Project::library(format!("pub fn add(a: u8, b: u8) -> u8 {{ a + b }}\n{test}"));
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["Survived"]);
    assert_eq!([log, entry].map(|path| fs::read_to_string(path).unwrap()), ["old"; 2]);
}

#[test]
fn the_copy_keeps_modes_and_no_link_out_of_the_project_stays_in_the_target_folder() {
    let test = "#[test] fn modes() {
        let mode = |path| std::os::unix::fs::PermissionsExt::mode(&std::fs::metadata(path).unwrap().permissions()) & 0o777;
        assert_eq!([\"locked\", \"locked/key\"].map(mode), [0o550, 0o400]);
        std::fs::write(\"new\", \"\").unwrap();
    }
    pub struct Row(pub [u8; ROW]); const ROW: usize = 2;";
    let project = Project::library(format!("{ADD}{test}")).with("locked/key", "");
    for (path, mode) in [("locked/key", 0o400), ("locked", 0o550)] {
        fs::set_permissions(project.root.join(path), Permissions::from_mode(mode)).unwrap();
    }
    project.explain("");
    fs::set_permissions(project.root.join("locked"), Permissions::from_mode(0o700)).unwrap();

    let mut pending = vec![project.root.join("target")];
    while let Some(folder) = pending.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
            assert!(!path.is_symlink(), "{}", path.display());
            pending.push(path);
        }
    }
}

/// A library that makes the kernel seem poorer, and the folder that holds it.
fn poorer_kernel() -> (PathBuf, Project) {
    let project = Project::named("kernel").with("kernel.rs", include_str!("../fixtures/poorer_kernel.rs"));
    Output::of(&mut project.command("rustc", "--edition=2024 --crate-type=cdylib -O kernel.rs")).expect(0, "");
    (project.root.join("libkernel.so"), project)
}

#[test]
fn a_poorer_kernel_still_protects_or_else_the_run_needs_consent() {
    if !can_confine() {
        return;
    }
    let ((library, _home), bystander) = (poorer_kernel(), tempfile::NamedTempFile::new().unwrap());
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let project = Project::library("").with("own.txt", "");
    let files = [bystander.path().to_owned(), project.root.join("own.txt")];
    let (modes, address) = (files.each_ref().map(|file| mode(file)), server.local_addr().unwrap());
    let source = format!(
        "pub fn clean(really: bool) {{
            if really {{
                for file in {files:?} {{
                    let _ = std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0));
                    let _ = std::fs::remove_file(file);
                }}
                let _ = std::net::TcpStream::connect(\"{address}\");
            }}
        }}
        #[test] fn moves() {{
            clean(false);
            let own = std::env::temp_dir();
            std::fs::create_dir(own.join(\"a\")).and(std::fs::write(own.join(\"b\"), \"\")).unwrap();
            std::fs::rename(own.join(\"b\"), own.join(\"a/b\")).unwrap();
            let server = std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap();
            std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
        }}"
    );
    let project = project.with("src/lib.rs", source);
    let run = |lacks: &str, flags: &str| {
        let mut command =
            project.fitcheck_without_consent(&format!("--operator condition --no-explain --no-doc --fresh {flags}"));
        Output::of(command.env("LD_PRELOAD", &library).env("LACKS", lacks))
    };
    let has_namespaces =
        project.command("unshare", "--map-root-user --mount true").status().is_ok_and(|it| it.success());
    let with_namespaces = ["landlock,continue"].into_iter().filter(|_| has_namespaces);
    for lacks in ["listener", "memory", "landlock-2", "landlock,namespaces", "listener,namespaces"]
        .into_iter()
        .chain(with_namespaces)
    {
        // Consent turns off nothing.
        let output = run(lacks, "--unconfined").expect(0, "2 survived");
        assert_eq!(files.each_ref().map(|file| mode(file)), modes, "{lacks}");
        assert!(!output.stderr.contains("writing outside"), "{lacks}");
        assert!(server.accept().is_err() || output.stderr.contains("cannot keep mutants from the servers"), "{lacks}");
        while server.accept().is_ok() {}
    }
    let reader = "#[test] fn reads() { assert!(std::fs::read_to_string(\"src/lib.rs\").unwrap().contains(concat!(\"if \", \"really\"))); }";
    let harmful = project.read("src/lib.rs");
    fs::write(project.root.join("src/lib.rs"), format!("pub fn f(really: bool) {{ if really {{}} }} {reader}"))
        .unwrap();
    run("listener", "").expect(0, "2 killed");
    fs::write(project.root.join("src/lib.rs"), harmful).unwrap();

    let nothing = "landlock,listener,namespaces";
    run(nothing, "").expect(3, "pass `--unconfined`");
    assert_eq!(files.each_ref().map(|file| mode(file)), modes);
    let configured = manifest("subject", "[package.metadata.fitcheck]\nunconfined = true");
    fs::write(project.root.join("Cargo.toml"), configured).unwrap();
    run(nothing, "").expect(0, "cannot keep them from writing outside");
}

#[test]
fn no_path_that_only_starts_in_the_private_temporary_folder_leads_a_mutant_to_the_project() {
    if !crate::project::can_confine() {
        return;
    }
    let project = Project::library("").with("precious", "precious");
    let source = format!(
        "pub fn add(a: u8, b: u8) -> u8 {{ a + b }}
        #[test] fn t() {{
            let (folder, root) = (std::env::temp_dir(), std::path::Path::new({:?}));
            std::fs::write(folder.join(\"own\"), \"a\").unwrap();
            std::os::unix::fs::symlink(\"own\", folder.join(\"alias\")).unwrap();
            assert_eq!(std::fs::read(folder.join(\"alias\")).unwrap(), b\"a\");
            if add(2, 1) != 3 {{
                std::os::unix::fs::symlink(root, folder.join(\"folder\")).unwrap();
                std::os::unix::fs::symlink(root.join(\"precious\"), folder.join(\"file\")).unwrap();
                let climbing = format!(\"{{}}{{}}/precious\", \"../\".repeat(20), root.display());
                for path in [\"folder/precious\", \"file\", &climbing] {{
                    std::fs::write(folder.join(path), \"\").unwrap_err();
                }}
            }}
        }}",
        project.root
    );
    let project = project.with("src/lib.rs", source);
    assert_eq!(project.judge("--operator arithmetic --no-doc")[0].status(), "Survived");
    assert_eq!(project.read("precious"), "precious");
}
