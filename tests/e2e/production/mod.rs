//! Security, foreign settings, several clusters, the doctor, and the web side.

mod ack;
mod clusters;
mod drop_in;
mod failures;
#[cfg(feature = "kerberos")]
mod kerberos;
mod mechanisms;
mod old_sasl;
mod own_connection;
mod pushing;
mod rights;
mod rotation;
mod stage;
mod web;
