//! Reads the addresses in a paused call, and finds out who is there.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::path::Path;

use super::caller::{Caller, real, until_zero};
use super::family::parent_of;
use super::syscalls::Socket;
use crate::Address;
use crate::system::policy::{Attempt, Peer, is_served};

/// These fetch packages and toolchains, or cache what is compiled. No mutant's code runs in them.
const BUILD_TOOLS: [&str; 3] = ["cargo", "rustup", "sccache"];
/// Cargo may start these for a fetch.
const FETCH_HELPERS: [&str; 4] = ["git", "git-remote-http", "git-remote-https", "ssh"];
/// With these, cargo changes a registry.
const UPLOADS: [&str; 3] = ["publish", "yank", "owner"];
/// As in the kernel.
const MOST_MESSAGES: u64 = 1024;
/// How `/proc/net/tcp` gives the state of a listening socket.
const LISTENING: &str = "0A";

impl Caller {
    pub(super) fn socket_attempts(&self, call: Socket) -> Vec<Attempt> {
        let addresses = match call {
            Socket::Bind | Socket::Connect => vec![(self.args[1], self.args[2])],
            Socket::SendTo => vec![(self.args[4], self.args[5])],
            Socket::SendMessage => self.message_addresses(1),
            Socket::SendMessages => self.message_addresses(self.args[2].min(MOST_MESSAGES)),
            Socket::Listen => Vec::new(),
        };
        let mut addresses: Vec<Address> =
            addresses.into_iter().filter_map(|(at, length)| self.address(at, length)).collect();
        addresses.dedup();
        if addresses.is_empty() && call != Socket::Listen {
            return Vec::new();
        }
        let descriptor = format!("/proc/{}/fd/{}", self.thread, self.args[0] as i32);
        let mut attempts: Vec<Attempt> = inode_of(&descriptor).map(Attempt::Own).into_iter().collect();
        for address in addresses {
            match (call, address) {
                // The call fails if the file exists.
                (Socket::Bind, Address::File(path)) if path.symlink_metadata().is_ok() => {}
                (Socket::Bind, Address::File(path)) => {
                    attempts.push(Attempt::Write { path: path.clone(), exists: false });
                    attempts.push(Attempt::Bind(Address::File(path)));
                }
                (Socket::Bind, address) => attempts.push(Attempt::Bind(address)),
                _ if is_build_tool(self.thread) => {}
                (_, address) => {
                    let peer = self.peer(&address, is_tcp(&descriptor));
                    attempts.push(Attempt::Contact(address, peer));
                }
            }
        }
        attempts
    }

    /// Where each message's address is, and its length. Each of the structs starts with those two.
    fn message_addresses(&self, count: u64) -> Vec<(u64, u64)> {
        let address = |index: u64| {
            let head = self.memory(self.args[1] + index * size_of::<libc::mmsghdr>() as u64, 12);
            let (pointer, rest) = head.split_first_chunk()?;
            Some((u64::from_ne_bytes(*pointer), u32::from_ne_bytes(*rest.first_chunk()?).into()))
        };
        (0..count).map_while(address).collect()
    }

    /// `None` for the families that lead to no server, such as netlink.
    fn address(&self, pointer: u64, length: u64) -> Option<Address> {
        let length = (length as u32 as usize).min(size_of::<libc::sockaddr_un>());
        let bytes = self.memory(Some(pointer).filter(|&it| it != 0)?, length);
        let (family, rest) = bytes.split_first_chunk()?;
        let port = || Some(u16::from_be_bytes(*rest.first_chunk()?));
        match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_INET, _) => Some(Address::ip((*rest.get(2..)?.first_chunk::<4>()?).into(), port()?)),
            (libc::AF_INET6, _) => Some(Address::ip((*rest.get(6..)?.first_chunk::<16>()?).into(), port()?)),
            // The kernel's own table shows each zero byte in a name as `@`.
            (libc::AF_UNIX, [0, name @ ..]) => {
                Some(Address::Abstract(String::from_utf8_lossy(name).replace('\0', "@")))
            }
            (libc::AF_UNIX, [_, ..]) => {
                let path = self.resolve(libc::AT_FDCWD, until_zero(rest))?;
                Some(Address::File(real(&path, true).unwrap_or(path)))
            }
            _ => None,
        }
    }

    fn peer(&self, address: &Address, is_tcp: bool) -> Peer {
        let inodes = match address {
            Address::File(path) => return if is_served(path) { Peer::Someone } else { Peer::Nobody },
            Address::Abstract(name) => self.abstract_sockets(name),
            Address::Ip(address) if address.port() == 0 => Vec::new(),
            Address::Ip(address) if is_this_machine(*address) => self.listeners(*address, is_tcp),
            Address::Ip(_) if is_tcp => return Peer::Unknown,
            Address::Ip(address) => return if may_get_datagrams(*address) { Peer::Someone } else { Peer::Nobody },
        };
        match (inodes.is_empty(), is_tcp) {
            (false, _) => Peer::Sockets(inodes),
            // A firewall may forward a port on which nothing listens.
            (true, true) => Peer::Unknown,
            (true, false) => Peer::Nobody,
        }
    }

    /// The rows of one of the tables in proc_pid_net(5), each as its fields.
    fn table(&self, name: &str) -> impl Iterator<Item = Vec<String>> + use<> {
        let file = File::open(format!("/proc/{}/net/{name}", self.thread)).into_iter();
        let lines = file.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok).skip(1));
        lines.map(|line| String::from_utf8_lossy(&line).split_whitespace().map(str::to_owned).collect())
    }

    fn abstract_sockets(&self, name: &str) -> Vec<u64> {
        // A connection that a server has accepted shows the server's name too.
        const UNCONNECTED: &str = "01";
        let name = format!("@{name}");
        let rows = self.table("unix").filter(|row| row.len() > 7 && row[7..].join(" ") == name);
        rows.filter(|row| row[5] == UNCONNECTED || row[4] == "0002").filter_map(|row| row[6].parse().ok()).collect()
    }

    /// The inodes of the sockets that would get what is sent to an address on this machine.
    fn listeners(&self, address: SocketAddr, is_tcp: bool) -> Vec<u64> {
        let protocol = if is_tcp { "tcp" } else { "udp" };
        // A socket for IPv6 can take IPv4 too, but one for IPv4 comes first.
        let versions: &[&str] = if address.is_ipv4() { &["", "6"] } else { &["6"] };
        for version in versions {
            // The listening sockets come first, before thousands of closed connections.
            let rows = self.table(&format!("{protocol}{version}"));
            let rows = rows.take_while(|row| row.len() > 9 && (!is_tcp || row[3] == LISTENING));
            let takes_it = |own: SocketAddr| {
                own.port() == address.port() && (own.ip().is_unspecified() || own.ip().to_canonical() == address.ip())
            };
            let rows = rows.filter(|row| table_address(&row[1]).is_some_and(takes_it));
            let inodes: Vec<u64> = rows.filter_map(|row| row[9].parse().ok()).collect();
            if !inodes.is_empty() {
                return inodes;
            }
        }
        Vec::new()
    }
}

/// The kernel prints an address as 32-bit words in the machine's byte order: `0100007F:1538`.
fn table_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let word = |at: usize| Some(u32::from_str_radix(words.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..words.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let ip = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(&*bytes).map(IpAddr::from));
    Some(SocketAddr::new(ip.ok()?, u16::from_str_radix(port, 16).ok()?))
}

fn inode_of(descriptor: &str) -> Option<u64> {
    fs::read_link(descriptor).ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
}

fn is_tcp(descriptor: &str) -> bool {
    let mut name = [0; 32];
    let length = rustix::fs::getxattr(descriptor, "system.sockprotoname", &mut name).unwrap_or_default();
    name[..length].starts_with(b"TCP") || name[..length].starts_with(b"MPTCP")
}

/// The address from which this machine would send to another. To connect a datagram socket sends nothing.
fn source_for(address: SocketAddr) -> io::Result<IpAddr> {
    let any: IpAddr = if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(address)?;
    Ok(socket.local_addr()?.ip())
}

fn is_this_machine(address: SocketAddr) -> bool {
    address.ip().is_loopback() || source_for(address).is_ok_and(|source| source == address.ip())
}

/// Nothing shows whether a datagram arrives. So any other machine may get it, if there is a route and the address
/// is not one of those reserved for examples.
fn may_get_datagrams(address: SocketAddr) -> bool {
    let is_example = match address.ip() {
        IpAddr::V4(ip) => ip.is_documentation(),
        IpAddr::V6(ip) => ip.segments()[..2] == [0x2001, 0xdb8],
    };
    !is_example && !source_for(address).is_err_and(|error| error.kind() == io::ErrorKind::NetworkUnreachable)
}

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

    use super::*;

    #[test]
    fn a_listener_is_found_only_at_its_own_port_and_protocol() {
        let caller = Caller::new(std::process::id() as i32, [0; 6]);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, fd) = (listener.local_addr().unwrap(), std::os::fd::AsRawFd::as_raw_fd(&listener));
        let descriptor = format!("/proc/self/fd/{fd}");
        assert!(is_tcp(&descriptor));
        assert_eq!(caller.listeners(address, true), [inode_of(&descriptor).unwrap()]);
        assert!(!caller.listeners(address, false).contains(&inode_of(&descriptor).unwrap()));
        assert_eq!(caller.listeners((Ipv4Addr::new(127, 0, 0, 2), address.port()).into(), true), [0; 0]);
    }
}
