//! The addresses of servers, and the user's permission to use some of them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A server on another machine that takes longer than this to accept a connection counts as absent.
const LONGEST_HANDSHAKE: Duration = Duration::from_secs(3);

/// An address that a job binds or contacts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Address {
    /// A TCP or UDP address.
    Ip(SocketAddr),
    /// The real path of a Unix socket.
    File(PathBuf),
    /// The name of a Unix socket that has no file.
    Abstract(String),
}

impl Address {
    /// An IP address in its one canonical form. For example, `::ffff:10.0.0.1` becomes `10.0.0.1`. And `0.0.0.0`
    /// becomes `127.0.0.1`, since contacting that address reaches this machine.
    pub fn ip(ip: IpAddr, port: u16) -> Self {
        let ip = match ip.to_canonical() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            other => other,
        };
        Self::Ip(SocketAddr::new(ip, port))
    }

    /// Whether a TCP server answers here. This opens a connection, and closes it without sending anything.
    pub fn accepts_connections(&self) -> bool {
        matches!(self, Self::Ip(address) if TcpStream::connect_timeout(address, LONGEST_HANDSHAKE).is_ok())
    }
}

impl fmt::Display for Address {
    /// Writes the address in the form that `--allow-connect` takes.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ip(address) => address.fmt(f),
            Self::File(path) => path.display().fmt(f),
            Self::Abstract(name) => write!(f, "@{name}"),
        }
    }
}

/// One value of `--allow-connect`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AllowedServer {
    /// A host, by all of its addresses. Without a port, every port of the host is allowed.
    Host { ips: Vec<IpAddr>, port: Option<u16> },
    /// A Unix socket.
    Socket(Address),
}

impl AllowedServer {
    /// Whether this permission includes `address`.
    #[cfg_attr(windows, allow(dead_code, reason = "Windows does not show which addresses a test contacts"))]
    pub fn covers(&self, address: &Address) -> bool {
        match (self, address) {
            (Self::Host { ips, port }, Address::Ip(address)) => {
                // A client of `localhost` tries both 127.0.0.1 and ::1, so either address allows the other.
                let is_localhost = |ip: IpAddr| ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST;
                let is_host = |&ip: &IpAddr| ip == address.ip() || is_localhost(ip) && is_localhost(address.ip());
                port.is_none_or(|port| port == address.port()) && ips.iter().any(is_host)
            }
            (Self::Socket(allowed), _) => allowed == address,
            (Self::Host { .. }, _) => false,
        }
    }
}

impl FromStr for AllowedServer {
    type Err = String;

    /// Parses the flag's value. A host's name is looked up now, and never again.
    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str = "expected HOST:PORT, HOST, or the path of a Unix socket";
        if let Some(name) = text.strip_prefix('@') {
            return Ok(Self::Socket(Address::Abstract(name.to_owned())));
        }
        if text.contains("://") || text.is_empty() || text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(FORMS.to_owned());
        }
        if text.contains('/') {
            let path = crate::files::real_so_far(text.as_ref()).map_err(|error| error.to_string())?;
            return Ok(Self::Socket(Address::File(path)));
        }
        // An IPv6 address has colons of its own: `::1` and `[::1]` have no port.
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if text.parse::<Ipv6Addr>().is_err() && !text.ends_with(']') => {
                (host, Some(port.parse().or(Err(format!("`{port}` is not a port; {FORMS}")))?))
            }
            _ => (text, None),
        };
        let found = (host.trim_matches(['[', ']']), 0).to_socket_addrs();
        let found = found.map_err(|error| format!("could not look up `{host}`: {error}"))?;
        let mut ips: Vec<IpAddr> = Vec::new();
        for address in found {
            if let Address::Ip(address) = Address::ip(address.ip(), 0) {
                ips.push(address.ip());
            }
        }
        ips.sort();
        Ok(Self::Host { ips, port })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(allowed: &str, address: &str) -> bool {
        let address: SocketAddr = address.parse().unwrap();
        allowed.parse::<AllowedServer>().unwrap().covers(&Address::ip(address.ip(), address.port()))
    }

    #[test]
    fn a_permission_covers_each_spelling_of_its_address_and_no_other() {
        assert!(covers("127.0.0.1:5432", "[::1]:5432") && covers("[::1]:5432", "0.0.0.0:5432"));
        assert!(covers("10.0.0.1:80", "[::ffff:10.0.0.1]:80"));
        assert!(covers("10.0.0.1", "10.0.0.1:9") && covers("::1", "127.0.0.1:9") && covers("[::1]", "[::1]:9"));
        assert!(!covers("127.0.0.1:5432", "127.0.0.1:5433") && !covers("127.0.0.1", "127.0.0.2:1"));
    }

    #[test]
    fn other_forms_are_refused() {
        for text in ["", "5432", "postgres://127.0.0.1/db", "127.0.0.1:http", "127.0.0.1:70000"] {
            assert!(text.parse::<AllowedServer>().unwrap_err().contains("HOST:PORT"), "{text}");
        }
    }
}
