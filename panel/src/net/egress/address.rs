//! Tells public addresses from all others, after IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Host;

use crate::base::target::Target;

const V4: &[([u8; 4], u32, &str)] = &[
    ([0, 0, 0, 0], 8, OWN),
    ([10, 0, 0, 0], 8, PRIVATE),
    ([100, 64, 0, 0], 10, PRIVATE),
    ([127, 0, 0, 0], 8, LOOPBACK),
    // Azure's platform services answer on this one public-looking address.
    ([168, 63, 129, 16], 32, "a cloud platform address"),
    ([169, 254, 0, 0], 16, LINK_LOCAL),
    ([172, 16, 0, 0], 12, PRIVATE),
    ([192, 0, 0, 0], 24, RESERVED),
    ([192, 0, 2, 0], 24, RESERVED),
    ([192, 88, 99, 0], 24, RESERVED),
    ([192, 168, 0, 0], 16, PRIVATE),
    ([198, 18, 0, 0], 15, RESERVED),
    ([198, 51, 100, 0], 24, RESERVED),
    ([203, 0, 113, 0], 24, RESERVED),
    ([224, 0, 0, 0], 3, RESERVED),
];

const OWN: &str = "an address of this machine";
const LOOPBACK: &str = "a loopback address";
const PRIVATE: &str = "a private address";
const LINK_LOCAL: &str = "a link-local address";
const RESERVED: &str = "a reserved address";

/// What kind of address this is, unless it is public. The machine's `own` never are, since a
/// firewall does not stand between it and itself.
pub fn non_public(address: IpAddr, own: &[IpAddr]) -> Option<&'static str> {
    let address = unwrapped(address);
    let by_range = match address {
        IpAddr::V4(address) => v4(address),
        IpAddr::V6(address) => v6(address),
    };
    by_range.or_else(|| own.iter().any(|it| unwrapped(*it) == address).then_some(OWN))
}

/// Whether what is sent there cannot cross the internet, judging by its spelling alone.
pub fn stays_inside(target: &Target) -> bool {
    match *target.parsed_host() {
        Host::Domain(_) => target.is_local_by_name(),
        Host::Ipv4(address) => non_public(address.into(), &[]).is_some(),
        Host::Ipv6(address) => non_public(address.into(), &[]).is_some(),
    }
}

/// Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
fn unwrapped(address: IpAddr) -> IpAddr {
    let IpAddr::V6(wrapper) = address else { return address };
    match wrapper.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into(),
        _ => address,
    }
}

fn v4(address: Ipv4Addr) -> Option<&'static str> {
    let within =
        |start, prefix| (address.to_bits() ^ u32::from_be_bytes(start)) >> (32 - prefix) == 0;
    V4.iter().find(|(start, prefix, _)| within(*start, *prefix)).map(|(.., kind)| *kind)
}

fn v6(address: Ipv6Addr) -> Option<&'static str> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 1] => Some(LOOPBACK),
        [0xfc00..=0xfdff, ..] => Some(PRIVATE),
        [0xfe80..=0xfebf, ..] => Some(LINK_LOCAL),
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => Some(RESERVED),
        [0x2000..=0x3fff, ..] => None,
        _ => Some(RESERVED),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn special_ranges_are_not_public() {
        let addresses = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9 \
            168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.168.1.1 \
            198.19.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 \
            64:ff9b::a9fe:a9fe 64:ff9b:1::1 2001::1 2001:db8::1 2002:7f00:1:: fd00:ec2::254 \
            fe80::1 fec0::1 ff02::1";
        for address in addresses.split_whitespace() {
            assert!(non_public(address.parse().unwrap(), &[]).is_some(), "{address}");
        }
    }

    #[test]
    fn their_neighbours_are() {
        let addresses = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 \
            172.32.0.0 192.169.0.0 223.255.255.255 2001:200::1 2606:4700::1 64:ff9b::808:808";
        for address in addresses.split_whitespace() {
            assert_eq!(non_public(address.parse().unwrap(), &[]), None, "{address}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn wrapping_an_address_in_ipv6_changes_nothing(bits: u32) {
            let own = [Ipv4Addr::from(bits | 1).into()];
            let (plain, bits) = (non_public(Ipv4Addr::from(bits).into(), &own), u128::from(bits));
            for wrapped in [0xffff << 32 | bits, 0x64_ff9b << 96 | bits, 0x2002 << 112 | bits << 80] {
                prop_assert_eq!(non_public(Ipv6Addr::from(wrapped).into(), &own), plain);
            }
        }
    }

    #[test]
    fn a_public_address_does_not_stay_inside() {
        let stays = |host| stays_inside(&Target::new(host, 80).unwrap());
        assert_eq!(["10.0.0.1", "[::1]", "git.lan"].map(stays), [true; 3]);
        assert_eq!(["8.8.8.8", "[2600::1]", "a.example"].map(stays), [false; 3]);
    }
}
