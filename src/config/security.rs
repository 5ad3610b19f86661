//! TLS and SASL to Kafka. A security setting is honoured or refused, never ignored.

use std::convert::Infallible;
use std::path::Path;

use super::error::{Built, ConfigError};
use super::keys::{self, Key};
use super::parse::{self, ValueError};
use super::values::{Environment, Values};
use crate::domain::address::Address;
use crate::settings::secret::Secret;
use crate::settings::security::{
    AwsRole, Identity, KerberosIdentity, KerberosProof, PasswordMechanism, Sasl, Store, TlsSettings,
    TokenEndpoint, TokenSource, Verification,
};

pub const PROTOCOLS: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];

#[derive(Debug, thiserror::Error)]
enum SecurityError {
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error("{0} is set as well; keep one of them")]
    AlsoSet(&'static str),
    #[error("{0} turns it off; change one of them")]
    TurnedOff(String),
    #[error("a private key is set, so set its certificate too")]
    NoCertificate,
    #[error("SASL needs it; set it to {value}")]
    Needed { value: &'static str },
    #[error("this sasl.mechanism has no use for it; change one of them")]
    Stray,
    #[error("no variable of that name is set")]
    NoVariable,
    #[error("it has no password; set sasl.password-file")]
    NoPassword,
    #[error("OAuth needs it, or else sasl.oauthbearer-token-file")]
    NoTokenSource,
    #[error("{0:?} is not an extension; a name has letters only")]
    Extension(String),
    #[error("this build has no GSSAPI; build it with the cargo feature kerberos")]
    NoGssapi,
    #[error("it is about a role; set sasl.aws-role-arn too")]
    NoRole,
    #[error("{0:?} is not a role's ARN, such as arn:aws:iam::123456789012:role/offsetwatch")]
    RoleArn(String),
    #[error("keytabAuth needs it")]
    NoKeytab,
    #[error("a Kerberos password needs it")]
    NoPrincipal,
}

/// A secret that is given as a value or in a file.
pub fn secret(values: &Values, value: &Key, file: &Key) -> Built<Option<Secret>> {
    at_most_one(values, &[value, file])?;
    let readable = |path: &str| {
        let secret = Secret::File(path.into());
        secret.reveal().map(|_| secret)
    };
    Ok(values.optional(file, readable)?.or(values.optional(value, parse::text)?.map(Secret::Value)))
}

fn at_most_one(values: &Values, ways: &[&Key]) -> Built<()> {
    let mut given = ways.iter().filter(|key| values.has(key));
    match (given.next(), given.next()) {
        (Some(one), Some(other)) => Err(values.error(other, SecurityError::AlsoSet(one.name))),
        _ => Ok(()),
    }
}

/// Whether a section is on: by its switch, or else by any other of its keys.
pub fn is_on(values: &Values, switch: &Key) -> Built<Option<bool>> {
    let section = switch.name.trim_end_matches("enabled");
    let mut others = keys::all().filter(|key| key.is_under(&[section]) && key.name != switch.name);
    // Templates write out a switch at its default, which asks for nothing.
    let is_default = |key: &Key| {
        key.default
            .is_some_and(|default| values.required(key, parse::text).is_ok_and(|value| value == default))
    };
    let asking = others.find(|key| values.stands_against(key, switch) && !is_default(key));
    match (values.optional(switch, parse::switch)?, asking) {
        (Some(false), Some(key)) => Err(values.error(key, SecurityError::TurnedOff(values.spelt(switch)))),
        (None, Some(_)) => Ok(Some(true)),
        (switched, _) => Ok(switched),
    }
}

pub fn file(value: &str) -> Result<Secret, ValueError> {
    parse::readable_file(value).map(Secret::File)
}

/// A certificate or key that is given as PEM text or in a file.
fn content(values: &Values, text: &Key, path: &Key) -> Built<Vec<Secret>> {
    at_most_one(values, &[text, path])?;
    Ok(values
        .list(path, file)?
        .into_iter()
        .chain(values.optional(text, parse::text)?.map(Secret::Value))
        .collect())
}

fn stores(contents: Vec<Secret>, password: Option<Secret>) -> Vec<Store> {
    contents.into_iter().map(|content| Store { content, password: password.clone() }).collect()
}

pub fn tls(values: &Values, by_default: bool, notices: &mut Vec<String>) -> Built<Option<TlsSettings>> {
    if !is_on(values, &keys::TLS)?.unwrap_or(by_default) {
        return Ok(None);
    }
    let verification = if values.required(&keys::SKIP_VERIFY, parse::switch)? {
        notices
            .push(format!("{}: the brokers' certificates are not checked", values.spelt(&keys::SKIP_VERIFY)));
        Verification::Nothing
    } else if values.required(&keys::VERIFY_HOSTNAME, parse::switch)? {
        Verification::ChainAndName
    } else {
        Verification::Chain
    };
    Ok(Some(TlsSettings {
        roots: stores(
            content(values, &keys::CA, &keys::CA_FILE)?,
            secret(values, &keys::CA_PASSWORD, &keys::CA_PASSWORD_FILE)?,
        ),
        identity: identity(values, notices)?,
        server_name: values.optional(&keys::SERVER_NAME, parse::text)?,
        verification,
        min_version: values.required(&keys::MIN_VERSION, parse::choice)?,
    }))
}

fn identity(values: &Values, notices: &mut Vec<String>) -> Built<Option<Identity>> {
    // kafka_exporter's Helm chart names both files even where its secret holds only a CA.
    let is_absent = |key: &Key| {
        values.is_flag(key)
            && values
                .optional(key, |path| Path::new(path).try_exists())
                .is_ok_and(|exists| exists == Some(false))
    };
    if is_absent(&keys::CERT_FILE) && is_absent(&keys::KEY_FILE) {
        notices.push(
            "neither --tls.cert-file nor --tls.key-file exists, so there is no client certificate".into(),
        );
        return Ok(None);
    }
    let password = secret(values, &keys::CERT_PASSWORD, &keys::CERT_PASSWORD_FILE)?;
    let key_password = secret(values, &keys::KEY_PASSWORD, &keys::KEY_PASSWORD_FILE)?;
    let key = content(values, &keys::KEY, &keys::KEY_FILE)?.pop();
    match stores(content(values, &keys::CERT, &keys::CERT_FILE)?, password).pop() {
        Some(certificate) => Ok(Some(Identity { certificate, key, key_password })),
        None if key.is_some() => Err(values.error(&keys::CERT_FILE, SecurityError::NoCertificate)),
        None => Ok(None),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mechanism {
    Password(PasswordMechanism),
    OAuth,
    Kerberos,
    MskIam,
}

impl Mechanism {
    pub fn parse(value: &str) -> Result<Self, ValueError> {
        Ok(match value.trim().to_lowercase().replace(['-', '_'], "").as_str() {
            "plain" => Self::Password(PasswordMechanism::Plain),
            "scramsha256" => Self::Password(PasswordMechanism::ScramSha256),
            "scramsha512" => Self::Password(PasswordMechanism::ScramSha512),
            "oauthbearer" => Self::OAuth,
            "gssapi" => Self::Kerberos,
            "awsiam" | "awsmskiam" => Self::MskIam,
            _ => return Err(ValueError::NotOneOf(value.into(), keys::MECHANISM.help.into())),
        })
    }

    pub fn uses(self, key: &Key) -> bool {
        let kerberos = ["sasl.service-name", "sasl.realm", "sasl.keytab", "sasl.ticket", "sasl.kerberos"];
        match self {
            _ if key.is_under(&["sasl.enabled", "sasl.mechanism"]) => true,
            Self::MskIam => key.is_under(&["sasl.aws"]),
            _ if key.is_under(&["sasl.username", "sasl.password"]) => true,
            Self::Password(_) => false,
            Self::OAuth => key.is_under(&["sasl.oauthbearer"]),
            Self::Kerberos => key.is_under(&kerberos),
        }
    }
}

pub fn sasl(values: &Values, servers: &[Address], environment: &Environment) -> Built<Option<Sasl>> {
    if is_on(values, &keys::SASL)? != Some(true) {
        return Ok(None);
    }
    let needed = |key: &Key, value| values.error(key, SecurityError::Needed { value });
    let mechanism = values.optional(&keys::MECHANISM, Mechanism::parse)?;
    let mechanism = mechanism.ok_or_else(|| needed(&keys::MECHANISM, keys::MECHANISM.help))?;
    let is_stray = |key: &&Key| {
        key.is_under(&["sasl."]) && !mechanism.uses(key) && values.stands_against(key, &keys::MECHANISM)
    };
    if let Some(key) = keys::all().find(is_stray) {
        return Err(values.error(key, SecurityError::Stray));
    }

    let variable = |name: &str| environment.get(name).filter(|value| !value.is_empty()).cloned();
    at_most_one(values, &[&keys::PASSWORD, &keys::PASSWORD_FILE, &keys::PASSWORD_ENV])?;
    // Not echoed, since it may be the password itself by mistake.
    let named =
        values.optional(&keys::PASSWORD_ENV, |name| variable(name).ok_or(SecurityError::NoVariable))?;
    let password = secret(values, &keys::PASSWORD, &keys::PASSWORD_FILE)?
        .or(named.or_else(|| variable("SASL_USER_PASSWORD")).map(Secret::Value));
    let username = values.optional(&keys::USERNAME, parse::text)?;
    let login = || -> Built<_> {
        let username = username.clone().ok_or_else(|| needed(&keys::USERNAME, "the user or client id"))?;
        let password =
            password.clone().ok_or_else(|| values.error(&keys::USERNAME, SecurityError::NoPassword))?;
        Ok((username, password))
    };
    Ok(Some(match mechanism {
        Mechanism::Password(mechanism) => {
            let (username, password) = login()?;
            Sasl::Password { mechanism, username, password }
        }
        Mechanism::OAuth => Sasl::Bearer {
            source: token_source(values, variable("SASL_OAUTHBEARER_TOKEN_URL"), login)?,
            extensions: values.list(&keys::EXTENSIONS, extensions)?.concat(),
        },
        Mechanism::MskIam => {
            let region = values.optional(&keys::AWS_REGION, parse::text)?;
            let region = region.or_else(|| variable("AWS_REGION")).or_else(|| variable("AWS_DEFAULT_REGION"));
            let region = region.or_else(|| servers.iter().find_map(region_in_name));
            let region =
                region.filter(|region| region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
            let region = region.ok_or_else(|| needed(&keys::AWS_REGION, "a region, such as eu-west-1"))?;
            let profile = values.optional(&keys::AWS_PROFILE, parse::text)?;
            let role = aws_role(values, &region)?;
            Sasl::Bearer { source: TokenSource::MskIam { region, profile, role }, extensions: Vec::new() }
        }
        Mechanism::Kerberos => Sasl::Kerberos {
            identity: kerberos(values, username, password)?,
            service: values.required(&keys::SERVICE_NAME, parse::text)?,
        },
    }))
}

fn aws_role(values: &Values, region: &str) -> Built<Option<AwsRole>> {
    let arn = |arn: &str| match arn.starts_with("arn:") && arn.contains(":role/") {
        true => Ok(arn.to_owned()),
        false => Err(SecurityError::RoleArn(arn.into())),
    };
    let Some(arn) = values.optional(&keys::AWS_ROLE_ARN, arn)? else {
        // Java's files often name the token service's region without a role, to no effect.
        let stray =
            [keys::AWS_ROLE_SESSION_NAME, keys::AWS_ROLE_EXTERNAL_ID].into_iter().find(|key| values.has(key));
        return stray.map_or(Ok(None), |key| Err(values.error(&key, SecurityError::NoRole)));
    };
    Ok(Some(AwsRole {
        arn,
        session_name: values
            .optional(&keys::AWS_ROLE_SESSION_NAME, parse::text)?
            .unwrap_or("offsetwatch".into()),
        external_id: values.optional(&keys::AWS_ROLE_EXTERNAL_ID, parse::text)?,
        region: values.optional(&keys::AWS_STS_REGION, parse::text)?.unwrap_or(region.into()),
    }))
}

fn token_source(
    values: &Values,
    default_url: Option<String>,
    login: impl Fn() -> Built<(String, Secret)>,
) -> Built<TokenSource> {
    // A sidecar may not have written it yet.
    if let Some(path) = values.optional(&keys::TOKEN_FILE, parse::text)? {
        return Ok(TokenSource::File(path.into()));
    }
    let url = match (values.optional(&keys::TOKEN_URL, parse::http_url)?, default_url) {
        (Some(url), _) => Ok(url),
        (None, Some(url)) => parse::http_url(&url).map_err(|problem| {
            values.error(&keys::TOKEN_URL, ConfigError::at("SASL_OAUTHBEARER_TOKEN_URL", problem))
        }),
        (None, None) => Err(values.error(&keys::TOKEN_URL, SecurityError::NoTokenSource)),
    }?;
    let (client_id, client_secret) = login()?;
    let scopes = values.list(&keys::SCOPES, |list| {
        Ok::<_, Infallible>(parse::split_list(list).map(String::from).collect::<Vec<_>>())
    })?;
    let store_password = values.optional(&keys::TOKEN_CA_PASSWORD, parse::text)?.map(Secret::Value);
    let roots = stores(values.list(&keys::TOKEN_CA_FILE, file)?, store_password);
    Ok(TokenSource::ClientCredentials(TokenEndpoint {
        url,
        client_id,
        client_secret,
        scopes: scopes.concat(),
        roots,
    }))
}

fn extensions(value: &str) -> Result<Vec<(String, String)>, SecurityError> {
    let pairs = parse::pairs(value)?;
    let is_valid = |(name, value): &&(String, String)| {
        !matches!(name.as_str(), "" | "auth")
            && name.chars().all(|c| c.is_ascii_alphabetic())
            && !value.contains(char::is_control)
    };
    match pairs.iter().find(|pair| !is_valid(pair)) {
        Some((name, _)) => Err(SecurityError::Extension(name.clone())),
        None => Ok(pairs),
    }
}

/// Such as `b-1.name.abc.c2.kafka.eu-west-1.amazonaws.com`.
fn region_in_name(server: &Address) -> Option<String> {
    Some(server.host.strip_suffix(".amazonaws.com")?.rsplit_once('.')?.1.into())
}

fn kerberos(values: &Values, username: Option<String>, password: Option<Secret>) -> Built<KerberosIdentity> {
    if !cfg!(feature = "kerberos") {
        return Err(values.error(&keys::MECHANISM, SecurityError::NoGssapi));
    }
    let principal = match (username, values.optional(&keys::REALM, parse::text)?) {
        (Some(name), Some(realm)) if !name.contains('@') => Some(format!("{name}@{realm}")),
        (name, _) => name,
    };
    let prefers_keytab = values.optional(&keys::KERBEROS_AUTH_TYPE, |kind| {
        Ok::<_, Infallible>(kind.eq_ignore_ascii_case("keytabAuth"))
    })?;
    let keytab = match prefers_keytab {
        Some(false) => None,
        _ => values.optional(&keys::KEYTAB, parse::readable_file)?,
    };
    let proof = match (keytab, password, prefers_keytab) {
        (Some(keytab), ..) => KerberosProof::Keytab(keytab),
        (None, _, Some(true)) => return Err(values.error(&keys::KEYTAB, SecurityError::NoKeytab)),
        (None, Some(_), _) if principal.is_none() => {
            return Err(values.error(&keys::USERNAME, SecurityError::NoPrincipal));
        }
        (None, Some(password), _) => KerberosProof::Password(password),
        (None, None, Some(false)) => {
            return Err(values.error(&keys::KERBEROS_AUTH_TYPE, SecurityError::NoPassword));
        }
        (None, None, None) => KerberosProof::TicketCache(values.optional(&keys::TICKET_CACHE, parse::text)?),
    };
    Ok(KerberosIdentity {
        principal,
        proof,
        config: values.optional(&keys::KERBEROS_CONFIG, parse::readable_file)?,
    })
}
