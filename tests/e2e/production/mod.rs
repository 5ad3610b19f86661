//! Security, drop-in use, several clusters and the web side.
