//! Values as people write them. Each error says what to write instead.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use regex::Regex;
use ureq::http::Uri;

use crate::domain::address::Address;
use crate::domain::spelled::Spelled;
use crate::verdict::threshold::Unit;

const LONGEST_DURATION: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("it is required")]
    Missing,
    #[error("it is empty; give a value or leave it out")]
    Empty,
    #[error("{0:?} is neither true nor false")]
    NotSwitch(String),
    #[error("{0:?} is not a count; write digits only, such as 2000")]
    NotCount(String),
    #[error("{0:?} is not a duration; write a number and a unit, such as 15s, 1m30s or 7d")]
    NotDuration(String, #[source] humantime::DurationError),
    #[error("{0:?} is not a size; write a number and a unit, such as 512MiB or 2GB")]
    NotSize(String),
    #[error("{0:?} is too small; the least is 1MiB")]
    TooSmall(String),
    #[error("{0:?} is not a share; write a number from 0 to 1, such as 0.25")]
    NotRatio(String),
    #[error("{0:?} is not a number of 0 or more; write it like 1000")]
    NotNumber(String),
    #[error("{0:?} is too short; the least is 100ms")]
    TooShort(String),
    #[error("{0:?} is too long; the most is 100 years")]
    TooLong(String),
    #[error("{0:?} is not one of {1}")]
    NotOneOf(String, String),
    #[error("{0:?} is not a regular expression ({cause}); to match any text, write .*", cause = last_line(.1))]
    NotPattern(String, #[source] regex::Error),
    #[error("look-ahead and look-behind are not supported; to leave names out, use {exclude}")]
    LookAround { exclude: &'static str },
    #[error("{0:?} {1}; write host:port, or [::1]:port for IPv6")]
    NotAddress(String, &'static str),
    #[error("a server has credentials in it; write host:port, and give them as settings")]
    CredentialsInAddress,
    #[error("{0:?} is not an address to listen on; write :9308 or 127.0.0.1:9308")]
    NotListenAddress(String),
    #[error("{0:?} has no value; write name=value,name=value")]
    NotPair(String),
    #[error("cannot read {0:?}: {1}")]
    Unreadable(String, #[source] std::io::Error),
    #[error("it is not an http or https URL")]
    NotUrl,
    #[error("it has credentials in it; give them as settings")]
    CredentialsInUrl,
    #[error("a connect string has no scheme; write host:port,host:port/chroot")]
    SchemeInConnectString,
    #[error("the chroot would be {0:?}; write it once, after the last server")]
    ChrootTwice(String),
    #[error("{0:?} is not a ZooKeeper path; write it like /kafka")]
    NotChroot(String),
}

/// The lines before it draw the pattern.
fn last_line(error: &regex::Error) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").into()
}

pub fn text(value: &str) -> Result<String, ValueError> {
    if value.is_empty() { Err(ValueError::Empty) } else { Ok(value.into()) }
}

pub fn switch(value: &str) -> Result<bool, ValueError> {
    match value.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(ValueError::NotSwitch(value.into())),
    }
}

pub fn count(value: &str) -> Result<usize, ValueError> {
    value.trim().parse().map_err(|_| ValueError::NotCount(value.into()))
}

pub fn duration(value: &str) -> Result<Duration, ValueError> {
    // humantime reads a capital M as months, which nobody means here.
    match humantime::parse_duration(&value.trim().to_lowercase()) {
        Ok(duration) if duration < Duration::from_millis(100) => Err(ValueError::TooShort(value.into())),
        Ok(duration) if duration > LONGEST_DURATION => Err(ValueError::TooLong(value.into())),
        Ok(duration) => Ok(duration),
        Err(error) => Err(ValueError::NotDuration(value.into(), error)),
    }
}

pub fn size(value: &str) -> Result<u64, ValueError> {
    match value.trim().parse::<ByteSize>() {
        Ok(size) if size < ByteSize::mib(1) => Err(ValueError::TooSmall(value.into())),
        Ok(size) => Ok(size.as_u64()),
        Err(_) => Err(ValueError::NotSize(value.into())),
    }
}

pub fn threshold(value: &str, unit: Unit) -> Result<f64, ValueError> {
    let number = value.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    match unit {
        Unit::Ratio => number.filter(|share| *share <= 1.0).ok_or_else(|| ValueError::NotRatio(value.into())),
        Unit::Seconds => number.map_or_else(|| duration(value).map(|time| time.as_secs_f64()), Ok),
        Unit::Count => number.ok_or_else(|| ValueError::NotNumber(value.into())),
    }
}

pub fn choice<T: Spelled>(value: &str) -> Result<T, ValueError> {
    T::ALL.iter().copied().find(|choice| choice.as_str().eq_ignore_ascii_case(value.trim())).ok_or_else(
        || {
            let choices: Vec<&str> = T::ALL.iter().map(|choice| choice.as_str()).collect();
            ValueError::NotOneOf(value.into(), choices.join(", "))
        },
    )
}

/// `exclude` names the option that does what a look-ahead is usually after.
pub fn pattern(value: &str, exclude: &'static str) -> Result<Regex, ValueError> {
    Regex::new(&text(value)?).map_err(|error| {
        if ["(?!", "(?=", "(?<!", "(?<="].iter().any(|look_around| value.contains(look_around)) {
            return ValueError::LookAround { exclude };
        }
        ValueError::NotPattern(value.into(), error)
    })
}

/// The entries of a list of servers.
pub fn split_list(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '，' | '；' | '、'))
        .filter(|item| !item.is_empty())
}

/// `host`, `host:port`, `[::1]` or `[::1]:port`.
pub fn address(value: &str, default_port: u16) -> Result<Address, ValueError> {
    if value.contains('@') {
        return Err(ValueError::CredentialsInAddress);
    }
    let fail = |problem| ValueError::NotAddress(value.into(), problem);
    let (host, port) = match value.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, "")) => (host, None),
        Some((host, port)) => {
            (host, Some(port.strip_prefix(':').ok_or_else(|| fail("has text after the bracket"))?))
        }
        None => value.rsplit_once(':').map_or((value, None), |(host, port)| (host, Some(port))),
    };
    let is_name =
        !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_'));
    if !is_name && host.parse::<Ipv6Addr>().is_err() {
        return Err(fail("has no valid host"));
    }
    let port = port.map_or(Some(default_port), |port| port.parse().ok().filter(|port| *port != 0));
    Ok(Address { host: host.to_lowercase(), port: port.ok_or_else(|| fail("has no valid port"))? })
}

/// Each server, with the listener name that it may start with, in upper case.
pub fn kafka_servers(value: &str) -> Result<Vec<(Option<String>, Address)>, ValueError> {
    let server = |item: &str| {
        let (prefix, bare) =
            item.split_once("://").map_or((None, item), |(prefix, bare)| (Some(prefix), bare));
        Ok((prefix.map(str::to_uppercase), address(bare.trim_end_matches('/'), 9092)?))
    };
    split_list(value).map(server).collect()
}

/// `a=1,b=2`.
pub fn pairs(value: &str) -> Result<Vec<(String, String)>, ValueError> {
    let pair = |item: &str| match item.split_once('=') {
        Some((name, value)) => Ok((name.trim().to_owned(), value.trim().to_owned())),
        None => Err(ValueError::NotPair(item.into())),
    };
    value.split(',').filter(|item| !item.trim().is_empty()).map(pair).collect()
}

pub fn readable_file(value: &str) -> Result<PathBuf, ValueError> {
    std::fs::File::open(text(value)?)
        .map(|_| value.into())
        .map_err(|error| ValueError::Unreadable(value.into(), error))
}

pub fn http_url(value: &str) -> Result<String, ValueError> {
    let uri =
        value.trim().parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    match uri.as_ref().and_then(Uri::authority) {
        None => Err(ValueError::NotUrl),
        Some(host) if host.as_str().contains('@') => Err(ValueError::CredentialsInUrl),
        Some(_) => Ok(value.trim().into()),
    }
}

/// Servers, and the chroot that follows them. As in Java, that starts at the first slash.
pub fn zookeeper_servers(value: &str) -> Result<(Vec<Address>, String), ValueError> {
    if value.contains("://") {
        return Err(ValueError::SchemeInConnectString);
    }
    let (servers, chroot) = value.trim().split_at(value.trim().find('/').unwrap_or(value.trim().len()));
    if split_list(chroot).nth(1).is_some() {
        return Err(ValueError::ChrootTwice(chroot.into()));
    }
    let chroot = chroot.trim_end_matches('/');
    if chroot.split('/').skip(1).any(|part| matches!(part, "" | "." | "..")) {
        return Err(ValueError::NotChroot(chroot.into()));
    }
    Ok((split_list(servers).map(|item| address(item, 2181)).collect::<Result<_, _>>()?, chroot.into()))
}

pub fn listen_address(value: &str) -> Result<Vec<SocketAddr>, ValueError> {
    let value = value.trim();
    let fail = || ValueError::NotListenAddress(value.into());
    match value.strip_prefix(':').map(str::parse::<u16>) {
        // The first takes IPv4 as well; the second is for hosts without IPv6.
        Some(Ok(port)) => {
            Ok(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()])
        }
        Some(Err(_)) => Err(fail()),
        None => Ok(value.to_socket_addrs().map_err(|_| fail())?.collect()),
    }
}
