//! GSSAPI, through MIT Kerberos. The tickets are kept in memory, where librdkafka finds them too.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use libgssapi::context::{ClientCtx, CtxFlags, SecurityContext};
use libgssapi::credential::{Cred, CredUsage};
use libgssapi::error::Error;
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_KRB5, GSS_NT_HOSTBASED_SERVICE, GSS_NT_KRB5_PRINCIPAL, OidSet};

use super::error::{KerberosError, SaslError};
use super::exchange::{Exchange, Step};
use super::text::quoted;
use crate::settings::security::{KerberosIdentity, KerberosProof};

/// A KDC locks an account that fails often, so a wrong password is not tried at each connection.
const RETRY_AFTER: Duration = Duration::from_secs(30);
/// Those who queued behind a KDC that did not answer share that failure.
const FAILURE_SHARED_FOR: Duration = Duration::from_secs(1);
const NO_SECURITY_LAYER: u8 = 1;

/// When to log in with the password again, and how it went last time.
type PasswordLogin = Option<(Instant, Result<(), KerberosError>)>;

/// Credentials with a ticket that is good for a while yet. It may ask the KDC.
pub fn credentials(identity: &KerberosIdentity) -> Result<Cred, KerberosError> {
    static LAST: Mutex<(PasswordLogin, Option<(Instant, KerberosError)>)> = Mutex::new((None, None));

    let (login, failure) = &mut *LAST.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, problem)) = failure.as_ref().filter(|(at, _)| at.elapsed() < FAILURE_SHARED_FOR) {
        return Err(problem.clone());
    }
    acquire(identity, login).inspect_err(|problem| *failure = Some((Instant::now(), problem.clone())))
}

fn acquire(identity: &KerberosIdentity, login: &mut PasswordLogin) -> Result<Cred, KerberosError> {
    let fail = |error| KerberosError::NoTicket {
        principal: identity.principal.as_deref().unwrap_or("the default principal").into(),
        cause: explain(error),
    };
    let name =
        identity.principal.as_ref().map(|name| Name::new(name.as_bytes(), Some(GSS_NT_KRB5_PRINCIPAL)));
    let (name, mechanisms) =
        (name.transpose().map_err(fail)?, OidSet::singleton(GSS_MECH_KRB5).map_err(fail)?);
    if let KerberosProof::Password(password) = &identity.proof
        && login.as_ref().is_none_or(|(due, _)| Instant::now() >= *due)
    {
        let password = password.reveal().map_err(Arc::new)?;
        let log_in = || {
            let fresh = Cred::acquire_with_password(
                name.as_ref(),
                &password,
                None,
                CredUsage::Initiate,
                Some(&mechanisms),
            )?;
            fresh.store(true, true, CredUsage::Initiate, Some(GSS_MECH_KRB5))?;
            fresh.lifetime()
        };
        let lifetime = log_in().map_err(fail);
        let pause = lifetime.as_ref().map_or(RETRY_AFTER, |lifetime| *lifetime / 2);
        *login = Some((Instant::now() + pause, lifetime.map(drop)));
    }
    // With a keytab, this call logs in, and does so again once half of the ticket's life is gone.
    Cred::acquire(name.as_ref(), None, CredUsage::Initiate, Some(&mechanisms))
        .and_then(|credentials| credentials.lifetime().map(|_| credentials))
        .map_err(|error| {
            login.as_ref().and_then(|(_, outcome)| outcome.clone().err()).unwrap_or_else(|| fail(error))
        })
}

/// Kerberos's own reason, which follows GSSAPI's general one in brackets.
fn explain(error: Error) -> String {
    let text = error.to_string();
    quoted(text.split_once(" (").and_then(|(_, own)| own.strip_suffix(')')).unwrap_or(&text), "")
}

/// RFC 4752.
pub struct Login {
    context: ClientCtx,
    service: String,
    is_finished: bool,
}

impl Login {
    pub fn new(identity: &KerberosIdentity, service: &str, host: &str) -> Result<Self, KerberosError> {
        let target = Name::new(format!("{service}@{host}").as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE))
            .map_err(|error| KerberosError::ServiceName { cause: explain(error) })?;
        let flags = CtxFlags::GSS_C_MUTUAL_FLAG | CtxFlags::GSS_C_INTEG_FLAG;
        let context = ClientCtx::new(Some(credentials(identity)?), target, flags, Some(GSS_MECH_KRB5));
        Ok(Self { context, service: format!("{service}/{host}"), is_finished: false })
    }
}

impl Exchange for Login {
    fn step(&mut self, challenge: Option<&[u8]>) -> Result<Step, SaslError> {
        let fail = |error| KerberosError::NoSession { service: self.service.clone(), cause: explain(error) };
        if self.is_finished {
            return Ok(Step::Done);
        }
        if !self.context.is_complete() {
            let token = self.context.step(challenge, None).map_err(fail)?;
            return Ok(Step::Send(token.map(|token| token.to_vec()).unwrap_or_default()));
        }
        let layers = self.context.unwrap(challenge.unwrap_or_default()).map_err(fail)?;
        if layers.first().is_none_or(|layers| layers & NO_SECURITY_LAYER == 0) {
            return Err(KerberosError::SecurityLayer.into());
        }
        self.is_finished = true;
        Ok(Step::Send(self.context.wrap(false, &[NO_SECURITY_LAYER, 0, 0, 0]).map_err(fail)?.to_vec()))
    }

    fn refused(&self, cause: &str) -> SaslError {
        KerberosError::Refused { service: self.service.clone(), cause: quoted(cause, "") }.into()
    }
}
