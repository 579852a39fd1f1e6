//! Reads the addresses in a paused call, and finds out which server is at each address.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::path::Path;

use super::paused_call::{LastLink, PausedCall, resolve_links, until_zero};
use super::process_tree::parent_of;
use super::syscalls::SocketCall;
use crate::Address;
use crate::system::policy::{Attempt, Peer, is_served};

/// The programs that may contact any server. They fetch packages and toolchains, or cache compiled code, and no
/// mutant's code runs in them.
const BUILD_TOOLS: [&str; 3] = ["cargo", "rustup", "sccache"];
/// The programs that cargo may start for a fetch. They may contact any server if a build tool started them.
const FETCH_HELPERS: [&str; 4] = ["git", "git-remote-http", "git-remote-https", "ssh"];
/// The subcommands with which cargo changes a registry. With one of these, cargo is as confined as any other program.
const UPLOADS: [&str; 3] = ["publish", "yank", "owner"];
/// The most messages that one `sendmmsg` sends. The kernel has the same limit.
const MOST_MESSAGES: u64 = 1024;
/// How `/proc/net/tcp` gives the state of a listening socket.
const LISTENING: &str = "0A";

/// The place of a `sockaddr` in the paused thread's memory.
struct AddressArgument {
    pointer: u64,
    length: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Protocol {
    Tcp,
    /// Any other protocol. For an IP address, it is taken to be UDP.
    Other,
}

impl PausedCall {
    pub(super) fn socket_attempts(&self, call: SocketCall) -> Vec<Attempt> {
        let arguments = match call {
            SocketCall::Bind | SocketCall::Connect => {
                vec![AddressArgument { pointer: self.args[1], length: self.args[2] }]
            }
            SocketCall::SendTo => vec![AddressArgument { pointer: self.args[4], length: self.args[5] }],
            SocketCall::SendMessage => self.message_addresses(1),
            SocketCall::SendMessages => self.message_addresses(self.args[2].min(MOST_MESSAGES)),
            SocketCall::Listen => Vec::new(),
        };
        let mut addresses: Vec<Address> = arguments.into_iter().filter_map(|argument| self.address(argument)).collect();
        addresses.dedup();
        if addresses.is_empty() && call != SocketCall::Listen {
            return Vec::new();
        }
        let descriptor = format!("/proc/{}/fd/{}", self.thread, self.args[0] as i32);
        let mut attempts = Vec::new();
        if let Some(inode) = inode_of(&descriptor) {
            attempts.push(Attempt::UseSocket(inode));
        }
        for address in addresses {
            match (call, address) {
                // The call fails by itself if the file exists.
                (SocketCall::Bind, Address::File(path)) if path.symlink_metadata().is_ok() => {}
                (SocketCall::Bind, Address::File(path)) => {
                    attempts.push(Attempt::Write { path: path.clone(), exists: false });
                    attempts.push(Attempt::Bind(Address::File(path)));
                }
                (SocketCall::Bind, address) => attempts.push(Attempt::Bind(address)),
                _ if is_build_tool(self.thread) => attempts.push(Attempt::ExpectEvent),
                (_, address) => {
                    let peer = self.peer(&address, protocol_of(&descriptor));
                    attempts.push(Attempt::Contact(address, peer));
                }
            }
        }
        attempts
    }

    /// Finds the addresses in a call that sends `count` messages. Each message's header starts with a pointer to the
    /// address, and the address's length.
    fn message_addresses(&self, count: u64) -> Vec<AddressArgument> {
        let address = |index: u64| {
            let head = self.memory(self.args[1] + index * size_of::<libc::mmsghdr>() as u64, 12);
            let (pointer, rest) = head.split_first_chunk()?;
            let length = u32::from_ne_bytes(*rest.first_chunk()?);
            Some(AddressArgument { pointer: u64::from_ne_bytes(*pointer), length: length.into() })
        };
        (0..count).map_while(address).collect()
    }

    /// Decodes a `sockaddr`. Returns `None` for the address families that lead to no server, such as netlink.
    fn address(&self, AddressArgument { pointer, length }: AddressArgument) -> Option<Address> {
        if pointer == 0 {
            return None;
        }
        let length = (length as u32 as usize).min(size_of::<libc::sockaddr_un>());
        let bytes = self.memory(pointer, length);
        let (family, rest) = bytes.split_first_chunk()?;
        let port = || Some(u16::from_be_bytes(*rest.first_chunk()?));
        match (i32::from(u16::from_ne_bytes(*family)), rest) {
            // The IP address follows the port. For IPv6, four bytes of flow information come between the two.
            (libc::AF_INET, _) => Some(Address::ip((*rest.get(2..)?.first_chunk::<4>()?).into(), port()?)),
            (libc::AF_INET6, _) => Some(Address::ip((*rest.get(6..)?.first_chunk::<16>()?).into(), port()?)),
            // A name that starts with a zero byte is abstract. `/proc/net/unix` shows each zero byte in a name as `@`.
            (libc::AF_UNIX, [0, name @ ..]) => {
                Some(Address::Abstract(String::from_utf8_lossy(name).replace('\0', "@")))
            }
            (libc::AF_UNIX, [_, ..]) => {
                let path = self.absolute(libc::AT_FDCWD, until_zero(rest))?;
                Some(Address::File(resolve_links(&path, LastLink::Follow).unwrap_or(path)))
            }
            _ => None,
        }
    }

    /// Finds out what is at an address, without sending anything there.
    fn peer(&self, address: &Address, protocol: Protocol) -> Peer {
        let inodes = match address {
            Address::File(path) => return if is_served(path) { Peer::Someone } else { Peer::Nobody },
            Address::Abstract(name) => self.abstract_sockets(name),
            Address::Ip(address) if address.port() == 0 => Vec::new(),
            Address::Ip(address) if is_this_machine(*address) => self.listeners(*address, protocol),
            Address::Ip(_) if protocol == Protocol::Tcp => return Peer::Unknown,
            Address::Ip(address) => return if may_get_datagrams(*address) { Peer::Someone } else { Peer::Nobody },
        };
        if !inodes.is_empty() {
            Peer::Sockets(inodes)
        } else if protocol == Protocol::Tcp {
            // A firewall may forward a port on which nothing listens.
            Peer::Unknown
        } else {
            Peer::Nobody
        }
    }

    /// The rows of one of the tables in proc_pid_net(5), each split into its fields.
    fn table(&self, name: &str) -> impl Iterator<Item = Vec<String>> + use<> {
        let file = File::open(format!("/proc/{}/net/{name}", self.thread)).into_iter();
        let lines = file.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok).skip(1));
        lines.map(|line| String::from_utf8_lossy(&line).split_whitespace().map(str::to_owned).collect())
    }

    /// The inodes of the Unix sockets that serve an abstract name.
    fn abstract_sockets(&self, name: &str) -> Vec<u64> {
        // The columns of `/proc/net/unix`.
        const TYPE: usize = 4;
        const STATE: usize = 5;
        const INODE: usize = 6;
        const NAME: usize = 7;
        const DATAGRAM: &str = "0002";
        const UNCONNECTED: &str = "01";

        let name = format!("@{name}");
        let rows = self.table("unix").filter(|row| row.len() > NAME && row[NAME..].join(" ") == name);
        // Each connection that a stream server has accepted also has a row with the server's name.
        let servers = rows.filter(|row| row[STATE] == UNCONNECTED || row[TYPE] == DATAGRAM);
        servers.filter_map(|row| row[INODE].parse().ok()).collect()
    }

    /// The inodes of the sockets that would receive what is sent to an address on this machine.
    fn listeners(&self, address: SocketAddr, protocol: Protocol) -> Vec<u64> {
        // The columns of `/proc/net/tcp` and the tables like it.
        const LOCAL_ADDRESS: usize = 1;
        const STATE: usize = 3;
        const INODE: usize = 9;

        // An IPv6 socket can receive IPv4 too, but an IPv4 socket takes precedence.
        let tables: &[&str] = match (protocol, address) {
            (Protocol::Tcp, SocketAddr::V4(_)) => &["tcp", "tcp6"],
            (Protocol::Tcp, SocketAddr::V6(_)) => &["tcp6"],
            (Protocol::Other, SocketAddr::V4(_)) => &["udp", "udp6"],
            (Protocol::Other, SocketAddr::V6(_)) => &["udp6"],
        };
        let receives = |local: SocketAddr| {
            local.port() == address.port() && (local.ip().is_unspecified() || local.ip().to_canonical() == address.ip())
        };
        for table in tables {
            // A TCP table lists the listening sockets first. Thousands of closed connections may follow, and are not
            // read.
            let rows = self.table(table);
            let rows =
                rows.take_while(|row| row.len() > INODE && (protocol != Protocol::Tcp || row[STATE] == LISTENING));
            let rows = rows.filter(|row| table_address(&row[LOCAL_ADDRESS]).is_some_and(receives));
            let inodes: Vec<u64> = rows.filter_map(|row| row[INODE].parse().ok()).collect();
            if !inodes.is_empty() {
                return inodes;
            }
        }
        Vec::new()
    }
}

/// Parses an address from one of the kernel's tables. The kernel prints it as 32-bit words in the machine's byte order.
/// For example, `0100007F:1538` is `127.0.0.1:5432`.
fn table_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let word = |at: usize| Some(u32::from_str_radix(words.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..words.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let ip = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(&*bytes).map(IpAddr::from));
    Some(SocketAddr::new(ip.ok()?, u16::from_str_radix(port, 16).ok()?))
}

/// The inode of a socket. `descriptor` is a path such as `/proc/7/fd/3`.
fn inode_of(descriptor: &str) -> Option<u64> {
    fs::read_link(descriptor).ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
}

fn protocol_of(descriptor: &str) -> Protocol {
    let mut name = [0; 32];
    let length = rustix::fs::getxattr(descriptor, "system.sockprotoname", &mut name).unwrap_or_default();
    let name = &name[..length];
    if name.starts_with(b"TCP") || name.starts_with(b"MPTCP") { Protocol::Tcp } else { Protocol::Other }
}

/// The local address from which this machine would send to `address`. Connecting a UDP socket sends nothing.
fn source_for(address: SocketAddr) -> io::Result<IpAddr> {
    let any: IpAddr = if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(address)?;
    Ok(socket.local_addr()?.ip())
}

fn is_this_machine(address: SocketAddr) -> bool {
    address.ip().is_loopback() || source_for(address).is_ok_and(|source| source == address.ip())
}

/// Whether another machine might receive a datagram that is sent to `address`.
///
/// Nothing shows whether a datagram arrives. So the answer is yes, unless there is no route to the address, or the
/// address is reserved for documentation.
fn may_get_datagrams(address: SocketAddr) -> bool {
    let is_example = match address.ip() {
        IpAddr::V4(ip) => ip.is_documentation(),
        IpAddr::V6(ip) => ip.segments()[..2] == [0x2001, 0xdb8],
    };
    !is_example && !source_for(address).is_err_and(|error| error.kind() == io::ErrorKind::NetworkUnreachable)
}

/// Whether a process is one of the [`BUILD_TOOLS`], or a helper that such a tool has started for a fetch.
fn is_build_tool(mut process: i32) -> bool {
    loop {
        let program = fs::read_link(format!("/proc/{process}/exe")).unwrap_or_default();
        let is_among = |names: &[&str]| names.iter().any(|name| program.ends_with(Path::new(name)));
        if is_among(&BUILD_TOOLS) {
            let command = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
            return !command.split(|&byte| byte == 0).any(|word| UPLOADS.iter().any(|name| word == name.as_bytes()));
        }
        match parent_of(process) {
            Some(parent) if is_among(&FETCH_HELPERS) => process = parent,
            _ => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn a_listener_is_found_only_at_its_own_port_and_protocol() {
        let call = PausedCall::new(std::process::id() as i32, [0; 6]);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let descriptor = format!("/proc/self/fd/{}", listener.as_raw_fd());
        assert_eq!(protocol_of(&descriptor), Protocol::Tcp);
        assert_eq!(call.listeners(address, Protocol::Tcp), [inode_of(&descriptor).unwrap()]);
        assert!(!call.listeners(address, Protocol::Other).contains(&inode_of(&descriptor).unwrap()));
        assert_eq!(call.listeners((Ipv4Addr::new(127, 0, 0, 2), address.port()).into(), Protocol::Tcp), [0; 0]);
    }
}
