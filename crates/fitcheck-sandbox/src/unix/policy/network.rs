//! The rules for sockets.
//!
//! A job may contact the servers that it started, the servers that the user allowed, and the services that look up
//! names. It may also try an address at which nothing answers.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;

use super::{Policy, Ruling, is_under};
use crate::Address;

/// The lowest port that the system hands out to a socket that asks for any port.
const FIRST_EPHEMERAL_PORT: u16 = 32768;
const DNS_PORT: u16 = 53;
/// The folders with the sockets of the services that the C library asks for the names of hosts and users.
const NAME_SERVICES: [&str; 9] = [
    "/var/run/nscd",
    "/run/nscd",
    "/run/nslcd",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/systemd/machine",
    "/run/avahi-daemon",
    "/run/samba/winbindd",
    "/var/lib/sss/pipes",
];

/// What the supervisor can see of the server at an address.
#[derive(Debug, PartialEq, Eq)]
pub enum Peer {
    Nobody,
    /// Sockets on this machine are listening there. The numbers are their inodes.
    Sockets(Vec<u64>),
    /// Some process serves the Unix socket, or some other machine might receive the datagram.
    Someone,
    /// The address is for TCP, and only a connection would show whether a server is there.
    Unknown,
}

/// Whether some process serves the Unix socket at this path.
///
/// The test is to connect a datagram socket, which sends nothing to the server. A stream server rejects that with
/// "wrong protocol", whereas a file that nobody serves gives "connection refused".
pub fn is_served(socket: &Path) -> bool {
    if !socket.metadata().is_ok_and(|file| file.file_type().is_socket()) {
        return false;
    }
    match UnixDatagram::unbound().and_then(|client| client.connect(socket)) {
        Ok(()) => true,
        Err(error) => !matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::PermissionDenied),
    }
}

/// What one job has done with sockets.
#[derive(Default)]
pub struct JobSockets {
    /// The inodes of the sockets that the job has used.
    pub inodes: BTreeSet<u64>,
    bound: BTreeSet<Address>,
    /// Whether the job has bound port 0, which makes the system choose a free port.
    has_chosen_port: bool,
    /// The fixed addresses at which the job found no server, except those where it later reached a server of its own.
    unanswered: BTreeSet<Address>,
}

impl JobSockets {
    /// Whether the job might behave differently if someone started a server.
    pub fn has_missed_a_server(&self) -> bool {
        !self.unanswered.is_empty()
    }
}

impl Policy {
    pub(super) fn bind(&mut self, address: Address) -> Ruling {
        let is_file = matches!(address, Address::File(_));
        if matches!(address, Address::Ip(ip) if ip.port() == 0) {
            self.job.sockets.has_chosen_port = true;
            return Ruling::Allow;
        }
        self.job.sockets.bound.insert(address);
        // A socket's file has a ruling of its own, as a write.
        if is_file {
            return Ruling::Allow;
        }
        self.job.effects.bound_fixed_address = true;
        if self.confinement.has_own_network { Ruling::Allow } else { self.use_fixed_name() }
    }

    pub(super) fn contact(&mut self, address: Address, peer: Peer) -> Ruling {
        if self.is_own(&address, &peer) {
            self.job.sockets.unanswered.remove(&address);
            self.job.effects.tried_addresses.remove(&address);
            return Ruling::Allow;
        }
        let is_vacant = peer == Peer::Nobody
            || peer == Peer::Unknown && matches!(address, Address::Ip(ip) if self.is_incidental(ip));
        self.job.expects_outside_event |= !is_vacant;
        if self.confinement.servers.iter().any(|server| server.covers(&address)) {
            self.job.effects.used_server = true;
            return if self.confinement.has_server_per_job { Ruling::Allow } else { self.use_shared() };
        }
        match (&address, peer) {
            (Address::File(path), _) if NAME_SERVICES.iter().any(|folder| path.starts_with(folder)) => Ruling::Allow,
            (Address::Ip(ip), _) if ip.port() == DNS_PORT => {
                self.job.effects.used_network = true;
                Ruling::Allow
            }
            (Address::Ip(ip), Peer::Nobody | Peer::Unknown) if self.is_incidental(*ip) => Ruling::Allow,
            (_, Peer::Nobody) => {
                self.job.sockets.unanswered.insert(address);
                Ruling::Allow
            }
            (_, Peer::Unknown) => {
                let precedent = self.job.rights.precedent.as_ref();
                let may_try = precedent.is_none_or(|precedent| precedent.tried_addresses.contains(&address));
                self.job.sockets.unanswered.insert(address.clone());
                self.job.effects.tried_addresses.insert(address);
                if may_try { Ruling::Allow } else { Ruling::RefuseContact }
            }
            // The server may belong to another job, and so may be gone when this job runs alone.
            _ if !self.job.rights.alone => Ruling::NeedsTurn,
            _ => {
                self.job.effects.refused_servers.insert(address);
                Ruling::RefuseContact
            }
        }
    }

    /// Whether the server at this address is one that the job itself has started.
    fn is_own(&self, address: &Address, peer: &Peer) -> bool {
        match (address, peer) {
            (Address::File(path), _) => {
                self.job.sockets.bound.contains(address)
                    || path.starts_with(&self.confinement.private)
                    || is_under(path, &self.job.created)
            }
            (_, Peer::Sockets(inodes)) => inodes.iter().all(|inode| self.job.sockets.inodes.contains(inode)),
            _ => false,
        }
    }

    /// Whether an attempt on this address is no sign that the job is looking for someone else's server.
    ///
    /// The C library connects to port 0 in order to sort a host's addresses. And a high port on this machine is
    /// probably one that the system chose for the job, and that the job has closed since.
    fn is_incidental(&self, address: std::net::SocketAddr) -> bool {
        let may_have_been_own = address.ip().is_loopback() && self.job.sockets.has_chosen_port;
        address.port() == 0 || address.port() >= FIRST_EPHEMERAL_PORT && may_have_been_own
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::super::{Attempt, Rights, example_policy as policy};
    use super::*;
    use crate::Precedent;

    fn local(port: u16) -> Address {
        Address::ip(Ipv4Addr::LOCALHOST.into(), port)
    }

    fn alone() -> Rights {
        Rights { alone: true, ..Rights::default() }
    }

    #[test]
    fn a_server_is_the_jobs_own_by_its_socket_and_not_by_its_port() {
        let mut policy = policy(alone());
        policy.rule("bind", Attempt::UseSocket(7));
        policy.bind(local(5432));
        assert_eq!(policy.contact(local(5432), Peer::Sockets(vec![7])), Ruling::Allow);
        assert!(policy.job.effects.refused_servers.is_empty());
        assert_eq!(policy.contact(local(5432), Peer::Sockets(vec![8])), Ruling::RefuseContact);
        assert_eq!(policy.job.effects.refused_servers, [local(5432)].into());
    }

    #[test]
    fn fixed_ports_and_allowed_servers_need_a_turn() {
        let mut policy = policy(Rights::default());
        policy.confinement.servers = vec!["127.0.0.1:5432".parse().unwrap()];
        assert_eq!([policy.bind(local(0)), policy.bind(local(40000))], [Ruling::Allow, Ruling::NeedsTurn]);
        assert_eq!(policy.contact(local(5432), Peer::Sockets(vec![8])), Ruling::NeedsTurn);
        policy.confinement.has_server_per_job = true;
        assert_eq!(policy.contact(local(5432), Peer::Sockets(vec![8])), Ruling::Allow);
    }

    #[test]
    fn a_mutant_tries_only_the_addresses_that_its_tests_tried() {
        let [tried, other] = [1, 2].map(|host| Address::ip(Ipv4Addr::new(192, 0, 2, host).into(), 80));
        let precedent = Precedent { tried_addresses: [tried.clone()].into(), ..Precedent::default() };
        let mut policy = policy(Rights { precedent: Some(precedent), ..alone() });
        assert_eq!(policy.contact(tried, Peer::Unknown), Ruling::Allow);
        assert_eq!(policy.contact(other, Peer::Unknown), Ruling::RefuseContact);
        assert_eq!(policy.contact(Address::ip(Ipv4Addr::new(192, 0, 2, 3).into(), 53), Peer::Someone), Ruling::Allow);
    }
}
