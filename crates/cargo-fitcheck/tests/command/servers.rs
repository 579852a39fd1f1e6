//! Tests and mutants reach only their own servers and those that the user allows. Every server here is the test's own, on loopback.

use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use crate::project::{ADD, ARITHMETIC, Project, can_confine, statuses};

/// Counts rows: `+` adds one and `-` removes one, and each request gets the count. It goes away after `requests`.
fn database(requests: usize) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let mut rows = 0;
        for mut link in listener.incoming().flatten().take(requests) {
            let mut request = [0];
            let _ = link.read(&mut request);
            rows += i32::from(request == *b"+") - i32::from(request == *b"-");
            let _ = write!(link, "{rows}");
        }
    });
    port
}

fn shop(port: u16) -> Project {
    Project::library(format!(
        "use std::io::{{Read, Write}};
        // fitcheck: skip
        fn ask(request: &[u8]) -> i32 {{
            let (mut link, mut rows) = (std::net::TcpStream::connect((\"127.0.0.1\", {port})).unwrap(), String::new());
            link.write_all(request).and_then(|()| link.read_to_string(&mut rows)).unwrap();
            rows.parse().unwrap()
        }}
        pub fn cancel() {{ ask(b\"-\"); }}
        pub fn price(count: u32) -> u32 {{ count * 7 + 3 }}
        #[test] fn orders() {{ assert_eq!(ask(b\"+\"), 1); price(9); cancel(); assert_eq!(ask(b\"?\"), 0); }}"
    ))
}

#[test]
fn a_test_that_uses_someone_elses_server_stops_the_run_before_anything_reaches_that() {
    if !can_confine() {
        return;
    }
    let project = Project::library("");
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (path, name) = (project.root.join("db.sock"), format!("fitcheck-test-{}", std::process::id()));
    let _sockets =
        (UnixListener::bind(&path).unwrap(), UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()));
    let [tcp_address, udp_address] = [tcp.local_addr(), udp.local_addr()].map(|it| it.unwrap().to_string());
    let tests = format!(
        "use std::os::{{linux::net::SocketAddrExt, unix::net::*}};
        #[test] fn by_tcp() {{ let _ = std::net::TcpStream::connect({tcp_address:?}); }}
        #[test] fn by_udp() {{ let _ = std::net::UdpSocket::bind(\"127.0.0.1:0\").unwrap().send_to(b\"?\", {udp_address:?}); }}
        #[test] fn by_file() {{ UnixStream::connect({path:?}).unwrap(); }}
        #[test] fn by_name() {{ UnixStream::connect_addr(&SocketAddr::from_abstract_name({name:?}).unwrap()).unwrap(); }}"
    );
    let project = project.with("src/lib.rs", format!("{ADD}{tests}"));
    let uses = [
        (tcp_address, "by_tcp"),
        (udp_address, "by_udp"),
        (path.display().to_string(), "by_file"),
        (format!("@{name}"), "by_name"),
    ];
    let mut output = project.fitcheck("--skip-failing").expect(3, "-- --skip by_");
    for (address, test) in &uses {
        output =
            output.expect(3, &format!("{address} is used by {test}")).expect(3, &format!("--allow-connect {address}"));
    }
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err());

    assert_eq!(statuses(&project.judge(&format!("{ARITHMETIC} -- --skip by_"))), ["Killed"]);
    let flags: String = uses.iter().map(|(address, _)| format!(" --allow-connect {address}")).collect();
    // The killer uses no server, so its verdict is reused. The tests that use one are traced again.
    assert_eq!(statuses(&project.judge(&format!("{ARITHMETIC}{flags}"))), ["Killed"]);
    project
        .fitcheck(&format!("--no-explain -v {ARITHMETIC}{flags}"))
        .expect(0, "give 1 of 5 traces")
        .expect(0, "Reused: 1");
}

#[test]
fn own_servers_and_unanswered_attempts_need_no_flag_and_a_mutant_reaches_no_other() {
    if !can_confine() {
        return;
    }
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [tcp_address, udp_address] = [tcp.local_addr(), udp.local_addr()].map(|it| it.unwrap().to_string());
    let project = Project::library(format!(
        "use std::net::*;
        pub fn purge(really: bool) {{
            if really {{
                let _ = TcpStream::connect({tcp_address:?});
                let _ = UdpSocket::bind(\"127.0.0.1:0\").unwrap().send_to(b\"!\", {udp_address:?});
            }}
        }}
        #[test] fn serves_itself() {{
            purge(false);
            let listener = TcpListener::bind(\"0.0.0.0:0\").unwrap();
            let port = listener.local_addr().unwrap().port();
            TcpStream::connect((\"localhost\", port)).unwrap();
            let [a, b] = [(); 2].map(|()| UdpSocket::bind(\"127.0.0.1:0\").unwrap());
            a.send_to(b\"?\", b.local_addr().unwrap()).unwrap();
            b.recv(&mut [0]).unwrap();
            let path = std::env::temp_dir().join(\"own.sock\");
            assert!(std::os::unix::net::UnixStream::connect(&path).is_err());
            let _own = std::os::unix::net::UnixListener::bind(&path).unwrap();
            std::os::unix::net::UnixStream::connect(&path).unwrap();
            assert!(TcpStream::connect(\"127.0.0.1:0\").is_err());
        }}"
    ));
    assert_eq!(statuses(&project.judge("--operator condition")), ["Survived"; 2]);
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err());
}

#[test]
fn a_test_that_a_mutant_has_broken_for_good_stops_the_run() {
    let port = database(usize::MAX);
    let project = shop(port);
    let flags = format!("--allow-connect localhost:{port}");
    assert_eq!(statuses(&project.judge(&format!("{flags} -j2 --function price"))), ["Survived"; 6]);
    let output =
        project.fitcheck(&format!("{flags} -j1 --no-explain")).expect(3, "orders (src/lib.rs) has begun to fail");
    let note = output.stderr.lines().find(|line| line.contains("the last mutant to run before it broke")).unwrap();
    assert!(note.contains("src/lib.rs:8: "), "{note}");
    assert!(!statuses(&project.mutants()).contains(&"Killed"));
}

#[test]
fn a_server_that_goes_away_kills_nothing() {
    let port = database(12);
    let project = shop(port);
    project
        .fitcheck(&format!("--no-explain --function price --allow-connect 127.0.0.1:{port}"))
        .expect(3, "stays broken");
    assert!(!statuses(&project.mutants()).contains(&"Killed"));
}

#[test]
fn tests_take_turns_on_a_server_unless_each_job_has_its_own() {
    // It holds each connection until the test closes it, and notes the jobs and how many it held at once.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, [open, most, jobs]) = (listener.local_addr().unwrap(), [(); 3].map(|()| Arc::new(AtomicI32::new(0))));
    std::thread::spawn({
        let counters = [&open, &most, &jobs].map(Arc::clone);
        move || {
            for (mut link, [open, most, jobs]) in listener.incoming().flatten().zip(std::iter::repeat(counters)) {
                std::thread::spawn(move || {
                    let mut job = [0];
                    link.read_exact(&mut job).unwrap();
                    jobs.fetch_or(1 << (job[0] - b'0'), SeqCst);
                    most.fetch_max(open.fetch_add(1, SeqCst) + 1, SeqCst);
                    std::thread::sleep(std::time::Duration::from_millis(150));
                    open.fetch_sub(1, SeqCst);
                });
            }
        }
    });
    let project = Project::library(format!(
        "use std::io::{{Read, Write}};
        pub fn price(count: u32) -> u32 {{ count * 7 + 3 }}
        #[test] fn waits() {{
            price(9);
            let mut link = std::net::TcpStream::connect(\"{address}\").unwrap();
            link.write_all(std::env::var(\"FITCHECK_WORKER\").unwrap().as_bytes()).unwrap();
            let _ = link.read(&mut [0]);
        }}"
    ));
    project.judge(&format!("-j2 --allow-connect {address}"));
    assert_eq!(most.load(SeqCst), 1);
    project.judge(&format!("-j2 --allow-connect {address} --server-per-job"));
    assert_eq!([most.load(SeqCst), jobs.load(SeqCst)], [2, 0b11]);
}
