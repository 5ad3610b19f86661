//! Gives the process its Kerberos identity.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::error::StartError;
use crate::config::Config;
use crate::settings::security::{KerberosIdentity, KerberosProof};

pub fn identity(config: &Config) -> Option<&KerberosIdentity> {
    config.clusters.iter().find_map(|cluster| cluster.kafka.kerberos())
}

/// The library takes its files from the environment alone. That cannot be changed safely in a
/// running program, so the process replaces itself, once, and keeps its id.
pub fn assume(config: &Config) -> Result<(), StartError> {
    let mut wanted = identity(config).map(variables).unwrap_or_default();
    wanted.retain(|(name, value)| std::env::var_os(name).as_ref() != Some(value));
    if wanted.is_empty() {
        return Ok(());
    }
    let error = match std::env::current_exe() {
        Ok(program) => Command::new(program).args(std::env::args_os().skip(1)).envs(wanted).exec(),
        Err(error) => error,
    };
    Err(StartError::Kerberos(error))
}

fn variables(identity: &KerberosIdentity) -> Vec<(&'static str, OsString)> {
    // Tickets of our own never touch a disk, nor replace those of the user.
    let in_memory = ("KRB5CCNAME", "MEMORY:offsetwatch".into());
    let mut variables = match &identity.proof {
        KerberosProof::Keytab(path) => vec![in_memory, ("KRB5_CLIENT_KTNAME", path.into())],
        KerberosProof::Password(_) => vec![in_memory],
        KerberosProof::TicketCache(name) => name.iter().map(|name| ("KRB5CCNAME", name.into())).collect(),
    };
    variables.extend(identity.config.iter().map(|path| ("KRB5_CONFIG", path.into())));
    variables
}
