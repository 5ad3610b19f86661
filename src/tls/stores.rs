//! Certificates and keys as PEM, DER, JKS or PKCS12, told apart by their content.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use base64::prelude::*;
use jks::{KeyStore, KeyStoreError};
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;
use regex::Regex;

use super::error::{StoreError, TlsError};
use crate::settings::secret::{FileError, Secret, decode_text};
use crate::settings::security::{Identity, Store};

#[derive(Clone)]
pub struct KeyPair {
    pub certificate: X509,
    pub chain: Vec<X509>,
    pub key: PKey<Private>,
}

#[derive(Default)]
struct Contents {
    certificates: Vec<X509>,
    key: Option<PKey<Private>>,
}

/// Whether a store's key is read, and with which password.
#[derive(Clone, Copy)]
enum Key<'a> {
    Unwanted,
    Wanted(Option<&'a str>),
}

/// Every certificate of every store.
pub fn roots(stores: &[Store]) -> Result<Vec<X509>, TlsError> {
    let mut roots = Vec::new();
    for store in stores {
        let found = match store.content.path().filter(|path| path.is_dir()) {
            // A directory of certificates also has lists and notes in it.
            Some(directory) => files_at(directory)
                .into_iter()
                .filter_map(|file| read(&Secret::File(file).into(), Key::Unwanted).ok())
                .flat_map(|contents| contents.certificates)
                .collect(),
            None => read(store, Key::Unwanted)?.certificates,
        };
        if found.is_empty() {
            return Err(flawed(store, StoreError::NoCertificate));
        }
        roots.extend(found);
    }
    Ok(roots)
}

pub fn key_pair(identity: &Identity) -> Result<KeyPair, TlsError> {
    let store = &identity.certificate;
    let password =
        identity.key_password.as_ref().or(store.password.as_ref()).map(Secret::reveal).transpose()?;
    let wanted = Key::Wanted(password.as_deref());
    let (mut chain, key) = match identity.key.clone().map(Store::from) {
        Some(apart) => {
            let key = read(&apart, wanted)?.key.ok_or_else(|| flawed(&apart, StoreError::NoKey))?;
            (read(store, Key::Unwanted)?.certificates, key)
        }
        None => {
            let Contents { certificates, key } = read(store, wanted)?;
            (certificates, key.ok_or_else(|| flawed(store, StoreError::KeyNotGiven))?)
        }
    };
    let own = chain.iter().position(|found| found.public_key().is_ok_and(|public| public.public_eq(&key)));
    let own = own.ok_or_else(|| flawed(store, StoreError::ForeignKey))?;
    Ok(KeyPair { certificate: chain.remove(own), chain, key })
}

/// The file itself, or those in the directory.
pub fn files_at(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.into()] };
    let mut files: Vec<_> =
        entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort();
    files
}

fn read(store: &Store, key: Key<'_>) -> Result<Contents, TlsError> {
    let password = store.password.as_ref().map(Secret::reveal).transpose()?;
    let password = match key {
        Key::Wanted(of_key) => password.as_deref().or(of_key),
        Key::Unwanted => password.as_deref(),
    };
    let parse = |bytes: Vec<u8>| match bytes.as_slice() {
        [] => Err(FileError::Empty.into()),
        [0xfe, 0xed, 0xfe, 0xed, ..] => from_jks(&bytes, password, key),
        [0xce, 0xce, 0xce, 0xce, ..] => Err(StoreError::Jceks),
        [0x30, 0x80..=0x84, ..] => from_der(&bytes, password),
        _ => from_pem(&decode_text(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into()), key),
    };
    store.content.bytes().map_err(StoreError::File).and_then(parse).map_err(|problem| flawed(store, problem))
}

fn flawed(store: &Store, problem: StoreError) -> TlsError {
    TlsError::Store(store.to_string(), problem)
}

fn locked(password: Option<&str>, what: &'static str) -> StoreError {
    if password.is_some() { StoreError::WrongPassword(what) } else { StoreError::Locked(what) }
}

fn certificate(der: &[u8]) -> Result<X509, StoreError> {
    X509::from_der(der).map_err(StoreError::DamagedCertificate)
}

fn from_jks(bytes: &[u8], password: Option<&str>, key: Key<'_>) -> Result<Contents, StoreError> {
    // The crate takes each byte for one of Java's characters.
    let latin1 = |text: Option<&str>| text.unwrap_or_default().chars().map(|c| c as u8).collect::<Vec<_>>();
    let mut store = KeyStore::new();
    match store.load(bytes, &latin1(password)) {
        Ok(()) => {}
        // The password only guards integrity, so Java reads trust stores without it.
        Err(KeyStoreError::InvalidDigest) if password.is_none() && matches!(key, Key::Unwanted) => {}
        Err(KeyStoreError::InvalidDigest) => return Err(locked(password, "JKS store")),
        Err(_) => return Err(StoreError::DamagedJks),
    }
    let mut aliases = store.aliases();
    aliases.sort();
    let mut contents = Contents::default();
    for alias in aliases {
        let chain = store.get_private_key_entry_certificate_chain(&alias);
        let found = match (key, chain) {
            (Key::Unwanted, Ok(chain)) => chain,
            (Key::Unwanted, Err(_)) => store
                .get_trusted_certificate_entry(&alias)
                .map(|entry| entry.certificate)
                .into_iter()
                .collect(),
            (Key::Wanted(password), Ok(chain)) if contents.key.is_none() => {
                let entry = store.get_private_key_entry(&alias, &latin1(password)).ok();
                let key = entry.and_then(|entry| PKey::private_key_from_der(&entry.private_key).ok());
                contents.key = Some(key.ok_or_else(|| locked(password, "key"))?);
                chain
            }
            (Key::Wanted(_), _) => continue,
        };
        for entry in found {
            contents.certificates.push(certificate(&entry.content)?);
        }
    }
    Ok(contents)
}

fn from_der(bytes: &[u8], password: Option<&str>) -> Result<Contents, StoreError> {
    let Ok(store) = Pkcs12::from_der(bytes) else {
        let (certificate, key) = (X509::from_der(bytes).ok(), PKey::private_key_from_der(bytes).ok());
        if certificate.is_none() && key.is_none() {
            return Err(StoreError::DamagedDer);
        }
        return Ok(Contents { certificates: certificate.into_iter().collect(), key });
    };
    let open = || store.parse2(password.filter(|text| !text.contains('\0')).unwrap_or_default());
    let opened = open().or_else(|_| {
        // Java before 11.0.12 encrypts with RC2, which OpenSSL 3 has moved here.
        static LEGACY: OnceLock<Option<Provider>> = OnceLock::new();
        LEGACY.get_or_init(|| Provider::try_load(None, "legacy", true).ok());
        open()
    });
    let opened = opened.map_err(|stack| {
        match stack.errors().iter().any(|error| error.reason() == Some("unsupported")) {
            true => StoreError::LegacyEncryption,
            false => locked(password, "PKCS12 store"),
        }
    })?;
    let certificates = opened.cert.into_iter().chain(opened.ca.into_iter().flatten()).collect();
    Ok(Contents { certificates, key: opened.pkey })
}

/// Line breaks do not matter, since a properties file or a variable loses them.
fn from_pem(text: &str, key: Key<'_>) -> Result<Contents, StoreError> {
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----")
            .expect("the pattern is valid")
    });
    let text = text.replace("\\n", "\n");
    match (BLOCK.find_iter(&text).count(), text.matches("-----BEGIN ").count()) {
        (0, 0) => return Err(StoreError::UnknownFormat),
        (whole, begun) if whole < begun => return Err(StoreError::UnendedPem),
        _ => {}
    }
    let mut contents = Contents::default();
    for (block, [label, body]) in BLOCK.captures_iter(&text).map(|found| found.extract()) {
        let der = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).unwrap_or_default();
        match key {
            _ if label.ends_with("CERTIFICATE") => contents.certificates.push(certificate(&der)?),
            Key::Wanted(password) if label.ends_with("PRIVATE KEY") && contents.key.is_none() => {
                let phrase = password.filter(|text| !text.contains('\0')).unwrap_or_default().as_bytes();
                let key = if body.contains("Proc-Type:") {
                    PKey::private_key_from_pem_passphrase(block.as_bytes(), phrase)
                        .map_err(|_| locked(password, "key"))
                } else if label.starts_with("ENCRYPTED") {
                    PKey::private_key_from_pkcs8_passphrase(&der, phrase).map_err(|_| locked(password, "key"))
                } else {
                    PKey::private_key_from_der(&der).map_err(StoreError::DamagedKey)
                };
                contents.key = Some(key?);
            }
            _ => {}
        }
    }
    Ok(contents)
}
