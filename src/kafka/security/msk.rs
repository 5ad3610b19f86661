//! Amazon MSK's IAM tokens: a presigned URL for the action `kafka-cluster:Connect`.

use std::time::Duration;

use base64::prelude::*;
use bytes::Bytes;
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sha::{sha1, sha256};
use openssl::sign::Signer;
use reqsign_aws_core::{
    AssumeRoleCredentialProvider, Credential, DefaultCredentialProvider, StaticCredentialProvider,
};
use reqsign_aws_v4::RequestSigner;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, Error, FileRead, HttpSend, OsEnv, ProvideCredential};
use ureq::http::{Request, Response};

use super::bearer::Token;
use super::error::TokenError;
use super::http;
use super::text::url_encoded;
use crate::settings::secret::read_bytes;
use crate::settings::security::AwsRole;

const LIFETIME: Duration = Duration::from_secs(900);

pub fn token(
    region: &str,
    profile: Option<&str>,
    role: Option<&AwsRole>,
    patience: Duration,
) -> Result<Token, TokenError> {
    let system = System { patience: patience / 3 };
    let context =
        Context::new().with_env(OsEnv).with_file_read(system).with_http_send(system).with_crypto(system);
    let mut chain = DefaultCredentialProvider::builder().no_process();
    if let Some(profile) = profile {
        // A profile that is named must not give way to some other identity.
        chain = chain.with_profile(profile).no_env().no_web_identity().no_ecs().no_imds();
    }
    let found = futures_executor::block_on(chain.build().provide_credential(&context));
    let mut credential = found.ok().flatten().ok_or_else(|| {
        profile.map_or(TokenError::NoAwsCredentials, |profile| TokenError::AwsProfile(profile.into()))
    })?;
    if let Some(role) = role {
        credential = assume(role, &credential, &context)
            .map_err(|cause| TokenError::AwsRole { arn: role.arn.clone(), cause: cause.into() })?;
    }
    let now = Timestamp::now();
    let left = credential
        .expires_in
        .map(|end| end.as_system_time().duration_since(now.as_system_time()).unwrap_or_default());
    let url = presign(&credential, region, now)?;
    let url = format!("{url}&User-Agent=offsetwatch%2F{}", env!("CARGO_PKG_VERSION"));
    Token::new(&BASE64_URL_SAFE_NO_PAD.encode(url), Some(left.unwrap_or(LIFETIME).min(LIFETIME)))
}

fn assume(role: &AwsRole, own: &Credential, context: &Context) -> Result<Credential, Error> {
    let mut own_keys = StaticCredentialProvider::new(&own.access_key_id, &own.secret_access_key);
    if let Some(token) = &own.session_token {
        own_keys = own_keys.with_session_token(token);
    }
    let signer =
        reqsign_core::Signer::new(context.clone(), own_keys, RequestSigner::new("sts", &role.region));
    let mut service = AssumeRoleCredentialProvider::new(role.arn.clone(), signer)
        .with_role_session_name(role.session_name.clone())
        .with_region(role.region.clone())
        .with_regional_sts_endpoint();
    if let Some(id) = &role.external_id {
        service = service.with_external_id(id.clone());
    }
    futures_executor::block_on(service.provide_credential(context))?
        .ok_or_else(|| Error::unexpected("it gave no keys"))
}

/// Signature version 4. The crate's signer is for S3, which leaves the payload unsigned.
fn presign(credential: &Credential, region: &str, now: Timestamp) -> Result<String, ErrorStack> {
    let (host, time) = (format!("kafka.{region}.amazonaws.com"), now.format_iso8601());
    let scope = format!("{}/{region}/kafka-cluster/aws4_request", now.format_date());
    let in_order = [
        ("Action", Some("kafka-cluster:Connect".into())),
        ("X-Amz-Algorithm", Some("AWS4-HMAC-SHA256".into())),
        ("X-Amz-Credential", Some(format!("{}/{scope}", credential.access_key_id))),
        ("X-Amz-Date", Some(time.clone())),
        ("X-Amz-Expires", Some(LIFETIME.as_secs().to_string())),
        ("X-Amz-Security-Token", credential.session_token.clone()),
        ("X-Amz-SignedHeaders", Some("host".into())),
    ];
    let pairs =
        in_order.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", url_encoded(&value?))));
    let query = pairs.collect::<Vec<_>>().join("&");
    let request = format!("GET\n/\n{query}\nhost:{host}\n\nhost\n{}", hex::encode(sha256(b"")));
    let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hex::encode(sha256(request.as_bytes())));
    let secret = format!("AWS4{}", credential.secret_access_key).into_bytes();
    let mut parts = scope.split('/').chain([statement.as_str()]);
    let signature =
        parts.try_fold(secret, |key, part| hmac(MessageDigest::sha256(), &key, part.as_bytes()))?;
    Ok(format!("https://{host}/?{query}&X-Amz-Signature={}", hex::encode(signature)))
}

fn hmac(digest: MessageDigest, key: &[u8], input: &[u8]) -> Result<Vec<u8>, ErrorStack> {
    let key = PKey::hmac(key)?;
    Signer::new(digest, &key)?.sign_oneshot_to_vec(input)
}

/// What the credential chain needs from outside. All of it blocks.
#[derive(Clone, Copy, Debug)]
struct System {
    patience: Duration,
}

impl FileRead for System {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>, Error> {
        read_bytes(path.as_ref()).map_err(unexpected)
    }
}

impl HttpSend for System {
    async fn http_send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Error> {
        Ok(http::send(request.map(Vec::from), &[], self.patience).map_err(unexpected)?.map(Bytes::from))
    }
}

impl CryptoProvider for System {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20], Error> {
        Ok(sha1(input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32], Error> {
        Ok(sha256(input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20], Error> {
        sized(hmac(MessageDigest::sha1(), key, input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32], Error> {
        sized(hmac(MessageDigest::sha256(), key, input))
    }
}

fn unexpected(error: impl std::error::Error) -> Error {
    Error::unexpected(error.to_string())
}

fn sized<const N: usize>(code: Result<Vec<u8>, ErrorStack>) -> Result<[u8; N], Error> {
    code.ok().and_then(|code| code.try_into().ok()).ok_or_else(|| Error::unexpected("HMAC failed"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signatures are those of botocore's SigV4QueryAuth, which Amazon's own MSK signer calls.
    #[test]
    fn the_signature_is_the_one_that_amazons_sdk_makes() {
        for (session_token, signature) in [
            (None, "2eebe3d256d1335ab615f520447c68be43db4d28e8af86468b8cc791a27b7879"),
            (Some("a/b+c=="), "9f436ea20fda90e2cdb59d87dd8d8c5b7569cb0cc107e269f9072de09edba164"),
        ] {
            let credential = Credential {
                access_key_id: "AKIDEXAMPLE".into(),
                secret_access_key: "not/a+real=key".into(),
                session_token: session_token.map(Into::into),
                expires_in: None,
            };
            let url =
                presign(&credential, "eu-west-1", Timestamp::from_second(1_700_000_000).unwrap()).unwrap();
            assert!(
                url.starts_with("https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect&")
            );
            assert_eq!(url.rsplit_once("&X-Amz-Signature=").unwrap().1, signature);
        }
    }
}
