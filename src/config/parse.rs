//! Values as people write them. Each error says what to write instead.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use regex::Regex;
use ureq::http::Uri;

use crate::domain::address::Address;
use crate::domain::spelled::Spelled;

const LONGEST_DURATION: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub fn text(value: &str) -> Result<String, String> {
    if value.is_empty() { Err("it is empty; give a value or leave it out".into()) } else { Ok(value.into()) }
}

pub fn switch(value: &str) -> Result<bool, String> {
    match value.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(format!("{value:?} is neither true nor false")),
    }
}

pub fn count(value: &str) -> Result<usize, String> {
    value.trim().parse().map_err(|_| format!("{value:?} is not a count; write digits only, such as 2000"))
}

pub fn duration(value: &str) -> Result<Duration, String> {
    // humantime reads a capital M as months, which nobody means here.
    match humantime::parse_duration(&value.trim().to_lowercase()) {
        Ok(duration) if duration < Duration::from_millis(100) => {
            Err(format!("{value:?} is too short; the least is 100ms"))
        }
        Ok(duration) if duration > LONGEST_DURATION => {
            Err(format!("{value:?} is too long; the most is 100 years"))
        }
        Ok(duration) => Ok(duration),
        Err(_) => {
            Err(format!("{value:?} is not a duration; write a number and a unit, such as 15s, 1m30s or 7d"))
        }
    }
}

pub fn choice<T: Spelled>(value: &str) -> Result<T, String> {
    T::ALL.iter().copied().find(|choice| choice.as_str().eq_ignore_ascii_case(value.trim())).ok_or_else(
        || {
            let choices: Vec<&str> = T::ALL.iter().map(|choice| choice.as_str()).collect();
            format!("{value:?} is not one of {}", choices.join(", "))
        },
    )
}

/// `exclude` names the option that does what a look-ahead is usually after.
pub fn pattern(value: &str, exclude: &str) -> Result<Regex, String> {
    Regex::new(&text(value)?).map_err(|error| {
        if ["(?!", "(?=", "(?<!", "(?<="].iter().any(|look_around| value.contains(look_around)) {
            return format!(
                "look-ahead and look-behind are not supported; to leave names out, use {exclude}"
            );
        }
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("{value:?} is not a regular expression ({cause}); to match any text, write .*")
    })
}

/// The entries of a list of servers.
pub fn split_list(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '，' | '；' | '、'))
        .filter(|item| !item.is_empty())
}

/// `host`, `host:port`, `[::1]` or `[::1]:port`.
pub fn address(value: &str, default_port: u16) -> Result<Address, String> {
    if value.contains('@') {
        return Err("a server has credentials in it; write host:port, and give them as settings".into());
    }
    let fail = |problem: &str| format!("{value:?} {problem}; write host:port, or [::1]:port for IPv6");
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
pub fn kafka_servers(value: &str) -> Result<Vec<(Option<String>, Address)>, String> {
    let server = |item: &str| {
        let (prefix, bare) =
            item.split_once("://").map_or((None, item), |(prefix, bare)| (Some(prefix), bare));
        Ok((prefix.map(str::to_uppercase), address(bare.trim_end_matches('/'), 9092)?))
    };
    split_list(value).map(server).collect()
}

/// `a=1,b=2`.
pub fn pairs(value: &str) -> Result<Vec<(String, String)>, String> {
    let pair = |item: &str| match item.split_once('=') {
        Some((name, value)) => Ok((name.trim().to_owned(), value.trim().to_owned())),
        None => Err(format!("{item:?} has no value; write name=value,name=value")),
    };
    value.split(',').filter(|item| !item.trim().is_empty()).map(pair).collect()
}

pub fn readable_file(value: &str) -> Result<PathBuf, String> {
    std::fs::File::open(text(value)?)
        .map(|_| value.into())
        .map_err(|error| format!("cannot read {value:?}: {error}"))
}

pub fn http_url(value: &str) -> Result<String, String> {
    let uri =
        value.trim().parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    match uri.as_ref().and_then(Uri::authority) {
        None => Err("it is not an http or https URL".into()),
        Some(host) if host.as_str().contains('@') => {
            Err("it has credentials in it; give them as settings".into())
        }
        Some(_) => Ok(value.trim().into()),
    }
}

/// Servers, and the chroot that follows them. As in Java, that starts at the first slash.
pub fn zookeeper_servers(value: &str) -> Result<(Vec<Address>, String), String> {
    if value.contains("://") {
        return Err("a connect string has no scheme; write host:port,host:port/chroot".into());
    }
    let (servers, chroot) = value.trim().split_at(value.trim().find('/').unwrap_or(value.trim().len()));
    if split_list(chroot).nth(1).is_some() {
        return Err(format!("the chroot would be {chroot:?}; write it once, after the last server"));
    }
    let chroot = chroot.trim_end_matches('/');
    if chroot.split('/').skip(1).any(|part| matches!(part, "" | "." | "..")) {
        return Err(format!("{chroot:?} is not a ZooKeeper path; write it like /kafka"));
    }
    Ok((split_list(servers).map(|item| address(item, 2181)).collect::<Result<_, _>>()?, chroot.into()))
}

pub fn listen_address(value: &str) -> Result<Vec<SocketAddr>, String> {
    let value = value.trim();
    let fail = || format!("{value:?} is not an address to listen on; write :9308 or 127.0.0.1:9308");
    match value.strip_prefix(':').map(str::parse::<u16>) {
        // The first takes IPv4 as well; the second is for hosts without IPv6.
        Some(Ok(port)) => {
            Ok(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()])
        }
        Some(Err(_)) => Err(fail()),
        None => Ok(value.to_socket_addrs().map_err(|_| fail())?.collect()),
    }
}
