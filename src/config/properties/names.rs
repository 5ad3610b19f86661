//! What each property and each JAAS option means here.

use super::error::PropertyError;
use crate::config::keys::{self, Key};

pub const MSK_PACKAGE: &str = "software.amazon.msk.auth.iam.";
/// Only librdkafka has these, and to it a backslash is a backslash.
pub const LITERAL: [&str; 3] = ["sasl.username", "sasl.password", "sasl.oauthbearer.client.secret"];
pub const LIBRDKAFKA_STORES: [&str; 2] = ["ssl.key.location", "ssl.key.pem"];

/// Tuning, the brokers' own keys, and what is told from a file's content. None changes who is trusted.
const HARMLESS: &[&str] = &[
    "sasl.enabled.mechanisms",
    "sasl.kerberos.kinit.cmd",
    "sasl.kerberos.min.time.before.relogin",
    "sasl.kerberos.ticket.renew.",
    "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms",
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.mechanism.inter.broker.protocol",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.method",
    "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.sub.claim.name",
    "security.inter.broker.protocol",
    "ssl.client.auth",
    "ssl.keymanager.algorithm",
    "ssl.protocol",
    "ssl.secure.random.implementation",
    "ssl.trustmanager.algorithm",
];

/// Classes whose work is built in.
const KNOWN_CLASSES: &[&str] = &[
    "OAuthBearerLoginCallbackHandler",
    "JaasClientOauthLoginCallbackHandler",
    "IAMClientCallbackHandler",
    "IAMOAuthBearerLoginCallbackHandler",
    "DefaultJwtRetriever",
    "ClientCredentialsJwtRetriever",
    "FileJwtRetriever",
];

pub enum Meaning {
    Set(&'static Key, String),
    Nothing,
    Refused(PropertyError),
    /// About security, and not one that we know.
    Unknown,
}

fn only_if(is_fine: bool, problem: PropertyError) -> Meaning {
    if is_fine { Meaning::Nothing } else { Meaning::Refused(problem) }
}

fn simple_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or_default()
}

fn is_about_security(name: &str) -> bool {
    matches!(
        name.trim_start_matches("enable.").split('.').next(),
        Some("ssl" | "sasl" | "security" | "https")
    )
}

/// Whether it goes with TLS or with SASL.
pub fn is_of_a_layer(name: &str) -> bool {
    is_about_security(name) && !name.starts_with("security.")
}

/// Whether its value can make a difference here.
pub fn matters(name: &str) -> bool {
    is_about_security(name) || matches!(name, "bootstrap.servers" | "metadata.broker.list")
}

pub fn property(name: &str, value: &str) -> Meaning {
    let lower = value.to_lowercase();
    let key = match name {
        "ssl.endpoint.identification.algorithm" => {
            return match lower.as_str() {
                "" | "\"\"" | "none" => Meaning::Set(&keys::VERIFY_HOSTNAME, "false".into()),
                other => only_if(
                    other == "https",
                    PropertyError::Restricted { to: "be https, or empty for no check of the name" },
                ),
            };
        }
        _ if value.is_empty() => return Meaning::Nothing,
        "bootstrap.servers" | "metadata.broker.list" => &keys::KAFKA_SERVER,

        "ssl.ca.location" if value == "probe" => return Meaning::Nothing,
        "ssl.truststore.location" | "ssl.ca.location" => &keys::CA_FILE,
        "ssl.truststore.certificates" | "ssl.ca.pem" => &keys::CA,
        "ssl.truststore.password" => &keys::CA_PASSWORD,
        "ssl.keystore.location" | "ssl.certificate.location" => &keys::CERT_FILE,
        "ssl.keystore.certificate.chain" | "ssl.certificate.pem" => &keys::CERT,
        "ssl.keystore.password" => &keys::CERT_PASSWORD,
        "ssl.key.location" => &keys::KEY_FILE,
        "ssl.keystore.key" | "ssl.key.pem" => &keys::KEY,
        "ssl.key.password" => &keys::KEY_PASSWORD,
        "ssl.keystore.type" | "ssl.truststore.type" => {
            return only_if(
                matches!(lower.as_str(), "jks" | "pkcs12" | "pem"),
                PropertyError::Restricted { to: "be JKS, PKCS12 or PEM" },
            );
        }
        "ssl.enabled.protocols" if lower.contains("1.3") && !lower.contains("1.2") => {
            return Meaning::Set(&keys::MIN_VERSION, "1.3".into());
        }
        "ssl.enabled.protocols" => {
            return only_if(
                lower.contains("1.2"),
                PropertyError::Restricted { to: "have TLSv1.2 or TLSv1.3" },
            );
        }
        "ssl.providers" => {
            return only_if(
                lower.split(',').all(|one| matches!(one.trim(), "default" | "legacy")),
                PropertyError::Provider,
            );
        }
        "enable.ssl.certificate.verification" => {
            return match crate::config::parse::switch(value) {
                Ok(verifies) => Meaning::Set(&keys::SKIP_VERIFY, (!verifies).to_string()),
                Err(problem) => Meaning::Refused(problem.into()),
            };
        }

        "sasl.mechanism" | "sasl.mechanisms" => return Meaning::Set(&keys::MECHANISM, lower),
        "sasl.username"
        | "sasl.kerberos.principal"
        | "sasl.oauthbearer.client.id"
        | "sasl.oauthbearer.client.credentials.client.id" => &keys::USERNAME,
        "sasl.password"
        | "sasl.oauthbearer.client.secret"
        | "sasl.oauthbearer.client.credentials.client.secret" => &keys::PASSWORD,
        "sasl.kerberos.service.name" => &keys::SERVICE_NAME,
        "sasl.kerberos.keytab" => &keys::KEYTAB,
        "sasl.oauthbearer.token.endpoint.url" => match value.strip_prefix("file:") {
            Some(path) => {
                return Meaning::Set(&keys::TOKEN_FILE, path.strip_prefix("//").unwrap_or(path).into());
            }
            None => &keys::TOKEN_URL,
        },
        "sasl.oauthbearer.scope" => &keys::SCOPES,
        "sasl.oauthbearer.extensions" => &keys::EXTENSIONS,
        "https.ca.location" if value != "probe" => &keys::TOKEN_CA_FILE,
        "sasl.oauthbearer.grant.type" => {
            return only_if(
                value == "client_credentials",
                PropertyError::Restricted { to: "be client_credentials" },
            );
        }
        "sasl.login.callback.handler.class"
        | "sasl.client.callback.handler.class"
        | "sasl.oauthbearer.jwt.retriever.class" => {
            return only_if(KNOWN_CLASSES.contains(&simple_name(value)), PropertyError::JavaClass);
        }

        _ if HARMLESS.iter().any(|prefix| name.starts_with(prefix)) => return Meaning::Nothing,
        _ => return if is_about_security(name) { Meaning::Unknown } else { Meaning::Nothing },
    };
    Meaning::Set(key, value.into())
}

/// The mechanism that the module implies, if it implies just one.
pub fn login_module(class: &str) -> Result<Option<&'static str>, PropertyError> {
    match simple_name(class) {
        "PlainLoginModule" => Ok(Some("plain")),
        "ScramLoginModule" => Ok(None),
        "OAuthBearerLoginModule" => Ok(Some("oauthbearer")),
        "Krb5LoginModule" => Ok(Some("gssapi")),
        "IAMLoginModule" => Ok(Some("awsiam")),
        _ => Err(PropertyError::UnknownLoginModule),
    }
}

pub fn login_option(name: &str, value: &str) -> Meaning {
    let key = match name {
        "username" | "principal" | "clientId" | "oauth.client.id" => &keys::USERNAME,
        "password" | "clientSecret" | "oauth.client.secret" => &keys::PASSWORD,
        "scope" | "oauth.scope" => &keys::SCOPES,
        "oauth.token.endpoint.uri" => &keys::TOKEN_URL,
        "oauth.access.token.location" => &keys::TOKEN_FILE,
        "ssl.truststore.location" | "oauth.ssl.truststore.location" => &keys::TOKEN_CA_FILE,
        "ssl.truststore.password" | "oauth.ssl.truststore.password" => &keys::TOKEN_CA_PASSWORD,
        "keyTab" => &keys::KEYTAB,
        "ticketCache" => &keys::TICKET_CACHE,
        "serviceName" => &keys::SERVICE_NAME,
        "awsProfileName" => &keys::AWS_PROFILE,
        "awsRoleArn" => &keys::AWS_ROLE_ARN,
        "awsRoleSessionName" => &keys::AWS_ROLE_SESSION_NAME,
        "awsRoleExternalId" => &keys::AWS_ROLE_EXTERNAL_ID,
        "awsStsRegion" => &keys::AWS_STS_REGION,
        "tokenauth" => {
            return only_if(value.eq_ignore_ascii_case("false"), PropertyError::DelegationToken);
        }
        "useKeyTab"
        | "useTicketCache"
        | "storeKey"
        | "renewTGT"
        | "renewTicket"
        | "doNotPrompt"
        | "refreshKrb5Config"
        | "isInitiator"
        | "client"
        | "debug"
        | "awsDebugCreds"
        | "awsMaxRetries"
        | "awsMaxBackOffTimeMs"
        | "ssl.truststore.type"
        | "oauth.ssl.truststore.type" => return Meaning::Nothing,
        // A broker's list of its users.
        _ if name.starts_with("user_") => return Meaning::Nothing,
        _ => return Meaning::Unknown,
    };
    if value.is_empty() { Meaning::Nothing } else { Meaning::Set(key, value.into()) }
}
