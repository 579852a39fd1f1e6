//! Which servers a job may contact: those that it started, those that the user allowed, and those that look up names.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;

use super::{Policy, Ruling, is_under};
use crate::Address;

/// Ports from here on are handed out by the system.
const FIRST_EPHEMERAL_PORT: u16 = 32768;
const DNS_PORT: u16 = 53;
/// The C library asks the services here for the names of hosts and users.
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

/// Who is at an address.
#[derive(Debug, PartialEq, Eq)]
pub enum Peer {
    Nobody,
    /// The sockets on this machine with these inodes.
    Sockets(Vec<u64>),
    /// Something listens on a socket's file, or might get a datagram on another machine.
    Someone,
    /// Only trying it shows whether a TCP connection is accepted.
    Unknown,
}

/// Whether some process serves the socket with this file. A datagram socket sends nothing by connecting, and
/// a server of another kind refuses it with another error than a file that nobody serves.
pub fn is_served(socket: &Path) -> bool {
    let attempt = || UnixDatagram::unbound().and_then(|probe| probe.connect(socket));
    socket.metadata().is_ok_and(|it| it.file_type().is_socket())
        && !attempt()
            .is_err_and(|error| matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::PermissionDenied))
}

/// A job's own sockets.
#[derive(Default)]
pub struct Sockets {
    pub inodes: BTreeSet<u64>,
    bound: BTreeSet<Address>,
    has_chosen_port: bool,
    /// Fixed addresses that it tried in vain, and has not since served itself.
    unanswered: BTreeSet<Address>,
}

impl Sockets {
    /// Whether the job could go another way if someone started a server.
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
        // A socket's file is ruled on as a write.
        if is_file { Ruling::Allow } else { self.share() }
    }

    pub(super) fn contact(&mut self, address: Address, peer: Peer) -> Ruling {
        if self.is_own(&address, &peer) {
            self.job.sockets.unanswered.remove(&address);
            self.job.effects.tried_addresses.remove(&address);
            return Ruling::Allow;
        }
        if self.confinement.servers.iter().any(|server| server.covers(&address)) {
            self.job.effects.used_server = true;
            return if self.confinement.has_server_per_job { Ruling::Allow } else { self.share() };
        }
        match (&address, peer) {
            (Address::File(path), _) if NAME_SERVICES.iter().any(|folder| path.starts_with(folder)) => Ruling::Allow,
            (Address::Ip(ip), _) if ip.port() == DNS_PORT => {
                self.job.effects.used_network = true;
                Ruling::Allow
            }
            (Address::Ip(ip), Peer::Nobody | Peer::Unknown) if self.is_by_chance(*ip) => Ruling::Allow,
            (_, Peer::Nobody) => {
                self.job.sockets.unanswered.insert(address);
                Ruling::Allow
            }
            (_, Peer::Unknown) => {
                let precedent = self.job.rights.precedent.as_ref();
                let may_try = precedent.is_none_or(|it| it.tried_addresses.contains(&address));
                self.job.sockets.unanswered.insert(address.clone());
                self.job.effects.tried_addresses.insert(address);
                if may_try { Ruling::Allow } else { Ruling::RefuseContact }
            }
            // It may be another job's, and gone when this one has its turn.
            _ if !self.job.rights.alone => Ruling::NeedsTurn,
            _ => {
                self.job.effects.refused_servers.insert(address);
                Ruling::RefuseContact
            }
        }
    }

    fn is_own(&self, address: &Address, peer: &Peer) -> bool {
        match (address, peer) {
            (Address::File(path), _) => {
                let ours = [&self.confinement.private].into_iter().chain(&self.job.created);
                self.job.sockets.bound.contains(address) || is_under(path, ours)
            }
            (_, Peer::Sockets(inodes)) => inodes.iter().all(|inode| self.job.sockets.inodes.contains(inode)),
            _ => false,
        }
    }

    /// Port 0 is what the C library tries to sort a host's addresses. A high port is likely one that the job has closed.
    fn is_by_chance(&self, address: std::net::SocketAddr) -> bool {
        let may_have_been_own = address.ip().is_loopback() && self.job.sockets.has_chosen_port;
        address.port() == 0 || address.port() >= FIRST_EPHEMERAL_PORT && may_have_been_own
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::super::tests::policy;
    use super::super::{Attempt, Rights};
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
        policy.rule("bind", Attempt::Own(7));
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
    fn a_mutant_tries_only_the_tried_addresses_that_its_tests_tried() {
        let [tried, other] = [1, 2].map(|host| Address::ip(Ipv4Addr::new(192, 0, 2, host).into(), 80));
        let precedent = Precedent { tried_addresses: [tried.clone()].into(), ..Precedent::default() };
        let mut policy = policy(Rights { precedent: Some(precedent), ..alone() });
        assert_eq!(policy.contact(tried, Peer::Unknown), Ruling::Allow);
        assert_eq!(policy.contact(other, Peer::Unknown), Ruling::RefuseContact);
        assert_eq!(policy.contact(Address::ip(Ipv4Addr::new(192, 0, 2, 3).into(), 53), Peer::Someone), Ruling::Allow);
    }
}
