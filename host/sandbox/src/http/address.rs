//! Keeps requests off loopback and private networks, unless the config names the origin.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use autorag_model::sync::{ErrorKind, Reason, SourceError};
use reqwest::dns::{Name, Resolve, Resolving};
use url::{Host, Url};

/// Whether the address is one of the public internet's.
pub(crate) fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0 | 2, _]
                | [198, 18 | 19, ..]
                | [198, 51, 100, _]
                | [203, 0, 113, _]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 reach the IPv4 address inside them.
            [0x64, 0xFF9B, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [0x2001, 0 | 0xDB8, ..] => false,
            [first, ..] => matches!(first, 0x2000..=0x3FFF),
        },
    }
}

/// Refuses a URL that spells out a private address, which no resolver would be asked about.
pub(crate) fn check_literal(url: &Url, may_be_private: bool) -> Result<(), SourceError> {
    let is_private = match url.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        _ => false,
    };
    if is_private && !may_be_private { Err(refusal(url)) } else { Ok(()) }
}

pub(super) fn refusal(url: &Url) -> SourceError {
    SourceError::new(
        ErrorKind::Permission,
        Reason::PrivateAddress,
        format!("{} is private", url.origin().ascii_serialization()),
    )
}

#[derive(Debug, thiserror::Error)]
#[error("the name has no public address")]
pub(super) struct NoPublicAddress;

/// The name's public addresses. The connection uses exactly these, so a second look-up cannot answer otherwise.
pub(super) async fn public_addresses(name: &str) -> Result<Vec<SocketAddr>, Box<dyn std::error::Error + Send + Sync>> {
    let addresses: Vec<SocketAddr> =
        tokio::net::lookup_host((name, 0)).await?.filter(|address| is_public(address.ip())).collect();
    if addresses.is_empty() { Err(NoPublicAddress.into()) } else { Ok(addresses) }
}

pub(super) struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(Box::new(public_addresses(name.as_str()).await?.into_iter()) as _) })
    }
}
