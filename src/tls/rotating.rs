//! A value that is made from files, and made again when they change.

use std::sync::{Mutex, PoisonError};

use openssl::sha::Sha256;

use super::error::TlsError;
use super::stores;
use crate::settings::secret::{Secret, read_bytes};
use crate::settings::security::{Identity, Store};

/// Of the files' contents, since Kubernetes swaps them by a link and copies may keep their times.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub fn of(roots: &[Store], identity: Option<&Identity>, other: Option<&Secret>) -> Self {
        let stores = roots.iter().chain(identity.map(|identity| &identity.certificate));
        let of_stores = stores.flat_map(|store| [&store.content].into_iter().chain(&store.password));
        let of_key =
            identity.into_iter().flat_map(|identity| identity.key.iter().chain(&identity.key_password));
        let mut hash = Sha256::new();
        for file in of_stores.chain(of_key).chain(other).filter_map(Secret::path).flat_map(stores::files_at) {
            hash.update(&read_bytes(&file).unwrap_or_default());
        }
        Self(hash.finish())
    }
}

pub struct Rotating<T>(Mutex<Option<(Fingerprint, T)>>);

impl<T> Default for Rotating<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Rotating<T> {
    /// Files are replaced one by one, so while they do not fit together the last good value stays.
    pub fn get(&self, files: Fingerprint, make: impl FnOnce() -> Result<T, TlsError>) -> Result<T, TlsError> {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let value = match current.take() {
            None => make()?,
            Some((known, value)) if known == files => value,
            Some((_, old)) => match make() {
                Ok(new) => {
                    tracing::info!("took up new TLS files");
                    new
                }
                Err(problem) => {
                    tracing::warn!(
                        problem = problem.to_string(),
                        "cannot use the new TLS files; keeping the old ones"
                    );
                    old
                }
            },
        };
        *current = Some((files, value.clone()));
        Ok(value)
    }
}
